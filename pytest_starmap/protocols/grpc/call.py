"""Makes one gRPC call: unary, or any of the three kinds of stream."""

from __future__ import annotations

import asyncio
import base64
import contextlib
import json
from collections.abc import AsyncIterator, Callable
from typing import Any, TypeVar

import grpc

from pytest_starmap import BrokeOff, Exchange, Headers, Stream

from .channels import Link, linked
from .request import CallPlan, serialized
from .schema import Method, UnknownType
from .status import check_delivery

T = TypeVar("T")
# Many servers send no headers before their first message, so nothing tells us when they have taken a subscription.
_SUBSCRIBE_SECONDS = 0.25


async def send(exchange: Exchange) -> None:
    prepared: CallPlan = exchange.prepared
    async with linked(exchange) as link:
        if prepared.schema is None:
            await link.reflection.learn_service(exchange)
        method = (prepared.schema or link.reflection.schema).method(exchange)
        await _Invocation(exchange, link, method).run()


class _Invocation:
    def __init__(self, exchange: Exchange, link: Link, method: Method) -> None:
        self.exchange = exchange
        self.prepared: CallPlan = exchange.prepared
        self.link = link
        self.method = method
        self.received: list[Any] = []
        self.rpc: Any = None  # the library's call, once it has begun

    async def run(self) -> None:
        exchange, method = self.exchange, self.method
        if exchange.start_during and not method.answers_many:
            cause = f"`during` needs a stream, and {exchange.request['rpc']} answers with one message"
            raise exchange.fault("rpc", cause, "put those steps before or after this one")
        messages = self.prepared.messages or await self._with_types(lambda: serialized(exchange, method))
        exchange.response["messages_json"] = self.received
        exchange.waiting_for = "the server's answer"
        self._begin(messages)
        try:
            if method.sends_many or method.answers_many:
                await self._stream(messages)
            else:
                self.received.append(await self._parsed(await self.rpc))
                exchange.response["ended"] = "closed"
        except grpc.aio.AioRpcError as error:
            check_delivery(exchange, self.link.channel, error)
            exchange.response["ended"] = "closed"
        await self._conclude()

    def _begin(self, messages: list[bytes]) -> None:
        channel, path = self.link.channel, self.method.path
        options = {"metadata": self.prepared.metadata or None, "timeout": self.exchange.seconds_left()}
        if self.method.sends_many:
            self.rpc = channel.stream_stream(path)(**options)
        elif self.method.answers_many:
            self.rpc = channel.unary_stream(path)(messages[0], **options)
        else:
            self.rpc = channel.unary_unary(path)(messages[0], **options)
        self.exchange.cleanup.callback(self.rpc.cancel)

    async def _conclude(self) -> None:
        """Fill in the status. A stream that we ended ourselves has none, and must not claim to be OK."""
        response, rpc = self.exchange.response, self.rpc
        has_headers = self.received or rpc.done()
        response["headers"] = _headers(await rpc.initial_metadata() if has_headers else None)
        if response["ended"] != "closed":
            response.update(code=None, message="", trailers=Headers())
            return
        code = (await rpc.code()).name
        response.update(code=code, message=await rpc.details() or "", trailers=_headers(await rpc.trailing_metadata()))
        if code != "OK":
            self.exchange.refuse(f"the server answered {code} {response['message']}".strip(), "code")
        elif not self.method.answers_many:
            if len(self.received) != 1:
                raise BrokeOff("protocol", f"the server sent {len(self.received)} messages where the method has one")
            response["body_json"] = self.received[0]

    async def _stream(self, messages: list[bytes]) -> None:
        exchange, request = self.exchange, self.exchange.request
        # Many servers end a two-way stream once the client has ended its half, so for `during` ours stays open.
        stays_open = self.method.sends_many and exchange.start_during is not None
        stream = Stream(exchange, settles=stays_open)
        unsent = iter(messages if self.method.sends_many else ())
        needs_text = "until" in request or any(entry.is_expect for entry in stream.script)

        def take(value: Any) -> None:
            text = json.dumps(value, ensure_ascii=False, separators=(",", ":")) if needs_text else ""
            if stream.accept({"message": text, "message_json": value}, text):
                self.received.append(value)

        async def write(_as_text: str) -> None:
            if (message := next(unsent, None)) is not None:
                await self._write(message)

        async def on_sent() -> None:
            for message in unsent:  # the one in `json`, which is not part of the script
                await self._write(message)
            if self.method.sends_many and not stays_open:
                with contextlib.suppress(grpc.aio.InternalError):
                    await self.rpc.done_writing()
            if exchange.start_during:
                await self._wait_until_subscribed()

        await stream.run(self._messages(), take, write=write, on_sent=on_sent)

    async def _write(self, message: bytes) -> None:
        """Send a message, unless the server has ended the call; the reader then learns why."""
        await self.rpc.wait_for_connection()
        # When a write crosses the server's refusal, the public write() replaces that status with INTERNAL.
        with contextlib.suppress(grpc.aio.InternalError):
            await self.rpc._cython_call.send_serialized_message(message)

    async def _wait_until_subscribed(self) -> None:
        # Not wait_for(), whose cancellation would reach a future that the library still means to complete.
        headers = asyncio.ensure_future(self.rpc.initial_metadata())
        await asyncio.wait([headers], timeout=_SUBSCRIBE_SECONDS)

    async def _messages(self) -> AsyncIterator[Any]:
        while (data := await self.rpc.read()) is not grpc.aio.EOF:
            yield await self._parsed(data)

    async def _parsed(self, data: bytes | None) -> Any:
        if data is None:
            raise BrokeOff("protocol", "the server answered OK without a message")
        self.exchange.count(len(data))
        return await self._with_types(lambda: self.method.parse(data))

    async def _with_types(self, convert: Callable[[], T]) -> T:
        """Convert messages, asking the server for each type that turns up inside an Any."""
        asked = set()
        while True:
            try:
                return convert()
            except UnknownType as unknown:
                if self.prepared.schema or unknown.name in asked:
                    raise
                asked.add(unknown.name)
                await self.link.reflection.learn(self.exchange, unknown.name)


def _headers(metadata: Any) -> Headers:
    """Return received metadata, with binary values as Base64."""
    if not metadata:
        return Headers()
    return Headers.joined(
        (name, base64.b64encode(value).decode() if isinstance(value, bytes) else value) for name, value in metadata
    )
