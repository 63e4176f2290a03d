"""WebSocket."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidProxyStatus, InvalidStatus
from websockets.frames import CloseCode

from ...checks import shapes
from ...values.data import MISSING, Headers, Lazy, as_bytes, to_base64, try_json
from .. import media, urls
from ..base import BrokeOff, Exchange
from ..net import abort, hush, tls_context
from ..streams import Stream, check_until, script_of
from . import web

hush("websockets.client")

_ORDERLY = (CloseCode.NORMAL_CLOSURE, CloseCode.GOING_AWAY, CloseCode.NO_STATUS_RCVD)
_MESSAGE_VIEWS = {"message_json": lambda message: try_json(message["message"])}
_VIEWS = {
    "messages_json": lambda response: [
        None if (data := try_json(text)) is MISSING else data for text in response["messages"]
    ]
}


class _Connect(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        """A redirect is the server's answer. Following it would take the headers along."""
        return exc


class _Connection(ClientConnection):
    async def handshake(self, additional_headers: Any = None, user_agent_header: str | None = None) -> None:
        """The library would send a stated Host beside its own, which servers refuse."""
        if any(name.lower() == "host" for name, _ in additional_headers):
            request = self.protocol.connect()
            del request.headers["Host"]
            self.protocol.connect = lambda: request  # type: ignore[method-assign]
        await super().handshake(additional_headers, user_agent_header)

    def data_received(self, data: bytes) -> None:
        """After an answer that is not HTTP, the library would wait for the server to close."""
        super().data_received(data)
        if self.protocol.handshake_exc is not None and self.response is None:
            self.transport.abort()


def prepare(exchange: Exchange) -> None:
    check_until(exchange, shapes.fields("message message_json"), "a message")
    if "digest" in exchange.request.get("auth", ()):
        raise exchange.fault("auth", "ws has no digest auth", "use `bearer` or `basic`")
    media.require_path(exchange)
    script_of(exchange)
    web.finish(exchange, {"User-Agent": web.AGENT}, ("ws", "wss"))


async def send(exchange: Exchange) -> None:
    request, response = exchange.request, exchange.response
    scheme, host, port = urls.origin(request["url"]) or ("", "", 0)
    exchange.waiting_for = "the handshake"
    try:
        socket = await _Connect(
            request["url"],
            # websockets writes headers as Latin-1.
            additional_headers=[
                (name, as_bytes(text).decode("latin-1")) for name, text in web.header_pairs(request["headers"])
            ],
            user_agent_header=None,
            subprotocols=request.get("subprotocols") or None,
            ssl=tls_context(exchange) if scheme == "https" else None,
            proxy=urls.proxy_for(request.get("proxy"), scheme, host, port),
            max_size=request["max_bytes"],
            create_connection=_Connection,
            open_timeout=None,
            ping_interval=None,
            close_timeout=min(1, request["timeout"] / 4),
        )
    except InvalidProxyStatus as error:
        raise BrokeOff("connect", f"the proxy answered {error.response.status_code}") from None
    except InvalidStatus as error:
        _note_handshake(exchange, error.response)
        response["body_text"] = bytes(error.response.body or b"").decode(errors="replace")
        return exchange.refuse(f"the server answered the handshake with {response['status']}", "status")
    exchange.cleanup.callback(abort, socket.transport)
    _note_handshake(exchange, socket.response)
    response.update(subprotocol=socket.subprotocol, messages=[], media=[])
    response.makers = _VIEWS
    try:
        await _converse(exchange, socket)
    finally:
        response.update(close_code=socket.close_code and int(socket.close_code), close_reason=socket.close_reason)
    if "media_path" in request:
        from .client import linked_media

        messages = [Lazy({"message": text}, _MESSAGE_VIEWS) for text in response["messages"]]
        await linked_media(exchange, *media.in_stream(messages, "message"))
    return None


def _note_handshake(exchange: Exchange, answer: Any) -> None:
    exchange.response.update(status=answer.status_code, headers=Headers.joined(answer.headers.raw_items()))
    if set_cookies := answer.headers.get_all("Set-Cookie"):
        exchange.scope.secrets.add(exchange.jar.store(exchange.request["url"], set_cookies))


async def _converse(exchange: Exchange, socket: ClientConnection) -> None:
    stream, until = Stream(exchange, "max_messages", "until", settles=True), exchange.request.get("until")
    messages = exchange.response["messages"]

    def take(message: str | bytes) -> None:
        raw = as_bytes(message)
        exchange.count(len(raw))
        if stream.expecting:
            stream.hear(raw + b"\xff")  # never part of UTF-8, so no match spans two messages
        if not stream.ended:
            messages.append(text := message if isinstance(message, str) else to_base64(message))
            stream.message(until is not None and until.holds(Lazy({"message": text}, _MESSAGE_VIEWS)))

    async def write(message: str | bytes) -> None:
        try:
            await socket.send(message)
        except ConnectionClosed:
            # The reader tells a proper close from a broken connection.
            exchange.refuse("the server closed the connection before all of `sends` went out", "close_code", "ended")

    await stream.run(_received(exchange, socket), take, script_of(exchange), write)
    if stream.closed_unanswered or (stream.ended == "closed" and socket.close_code not in _ORDERLY):
        told = f"the server closed with code {socket.close_code} {socket.close_reason}".strip()
        exchange.refuse(told + ", without a message" * (not messages), "close_code", "ended")
    # Unread messages would keep the server's half of the closing handshake from being read.
    draining = asyncio.create_task(_drain(socket))
    try:
        await socket.close()
    finally:
        draining.cancel()


async def _drain(socket: ClientConnection) -> None:
    with contextlib.suppress(ConnectionClosed):
        async for _ in socket:
            pass


async def _received(exchange: Exchange, socket: ClientConnection) -> AsyncIterator[str | bytes]:
    try:
        while True:
            yield await socket.recv()
    except ConnectionClosed as closed:
        if closed.sent and closed.sent.code == CloseCode.MESSAGE_TOO_BIG and not closed.rcvd_then_sent:
            raise exchange.too_large() from None
        if not (closed.rcvd and (closed.rcvd_then_sent or not closed.sent)):
            raise BrokeOff("protocol", f"the connection broke: {closed}") from None
