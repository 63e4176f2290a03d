"""Listens for HTTP calls while the steps of `during` cause them."""

from __future__ import annotations

import asyncio
import errno
import ipaddress
import socket
from collections.abc import AsyncIterator

from ...errors import Fault
from ...values.data import Lazy, Pending
from ..base import Exchange
from ..catalog import WEBHOOK_CALL
from ..streams import Stream, check_until
from .caller import Caller
from .reply import read_reply

_OK = read_reply({})
_BAD_REQUEST = read_reply({"status": 400})


def prepare(exchange: Exchange) -> None:
    request = exchange.request
    exchange.during_variables["webhook_url"] = Pending("<webhook_url>")
    check_until(exchange, WEBHOOK_CALL, "a call")
    for name in ("cert", "verify"):
        if name in exchange.stated:
            cause = f"a webhook listens without TLS, so it can't use `{name}`"
            raise exchange.fault(name, cause, "for https, put a proxy in front, and give its address in `public_url`")
    if "public_url" in request and exchange.is_known("public_url"):
        if not request["public_url"].lower().startswith(("http://", "https://")):
            raise exchange.fault("public_url", "`public_url` must start with http:// or https://")
    if "until" not in request and "idle_timeout" not in request:
        request.setdefault("max_requests", 1)
    try:
        exchange.prepared = read_reply(request["reply"]) if "reply" in request else _OK
    except Fault as fault:
        raise fault.at(exchange.place("reply")) from None


async def send(exchange: Exchange) -> None:
    request = exchange.request
    if not exchange.start_during and not request.get("port"):
        cause = "nobody can call this webhook: it takes any free port, and has no `during` to pass on `webhook_url`"
        raise exchange.fault("port", cause, "add the steps that cause the call under `during`, or a fixed `port`")
    calls: list[Lazy] = []
    exchange.response["requests"] = calls
    stream = Stream(exchange, "max_requests", settles=False, noun="call")
    listener = _Listener(exchange)
    # A step of `during` may be waiting for a sender that calls again, so it must find the port open.
    exchange.cleanup.callback(stream.after_during, listener.close)
    own_url = await listener.open()
    exchange.during_variables["webhook_url"] = request.get("public_url", own_url).rstrip("/")

    def take(call: Lazy) -> None:
        if stream.accept(call):
            calls.append(call)

    await stream.run(listener.calls(), take)
    if not calls:
        exchange.refuse(f"no call came to {own_url}", "requests")


async def _bound_socket(exchange: Exchange) -> socket.socket:
    """Bind one address. A name that has two would otherwise get a different free port on each."""
    host, port = exchange.request["host"], exchange.request.get("port", 0)
    try:
        try:
            family = socket.AF_INET6 if ipaddress.ip_address(host).version == 6 else socket.AF_INET
        except ValueError:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
            family, host = min((entry[0], entry[4][0]) for entry in found)  # IPv4 first, which every sender has
        return socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, UnicodeError) as error:
        # This is no `error.type`: an assert that expects a silent sender must not hold because we were deaf.
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            fix = "stop what uses it, or leave `port` out to take any free one"
            raise exchange.fault("port", f"can't listen on port {port} of {host}: it is in use", fix) from None
        fix = "`host` is an address of this machine; give the one that callers use in `public_url`"
        reason = getattr(error, "strerror", None) or error
        raise exchange.fault("host", f"can't listen on port {port} of {host}: {reason}", fix) from None


class _Listener:
    """A small HTTP/1.1 server that answers each call and then closes its connection."""

    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange
        self.arrived: asyncio.Queue[Lazy | Exception] = asyncio.Queue()
        self.server: asyncio.Server | None = None
        self.answering: set[asyncio.Task[None]] = set()

    async def open(self) -> str:
        """Start to listen, and return the URL at which this machine reaches us."""
        bound = await _bound_socket(self.exchange)
        try:
            self.server = await asyncio.start_server(self._connected, sock=bound, backlog=1024)
        except BaseException:
            bound.close()
            raise
        host, port = bound.getsockname()[:2]
        self.exchange.request["port"] = port  # so that a failure shows where we listened
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    def close(self) -> None:
        if self.server:
            self.server.close()
        for task in self.answering:
            task.cancel()

    async def calls(self) -> AsyncIterator[Lazy]:
        while True:
            call = await self.arrived.get()
            if isinstance(call, Exception):
                raise call
            yield call

    def _connected(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(self._answer(reader, writer))
        self.answering.add(task)
        task.add_done_callback(self.answering.discard)
        task.add_done_callback(lambda _: writer.close())

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        caller, reply = Caller(reader, writer), self.exchange.prepared
        try:
            if call := await caller.read_call(self.exchange):
                caller.answer(reply)
                self.arrived.put_nowait(call)
        except Exception as error:  # calls() raises it in the exchange's own task
            self.arrived.put_nowait(error)
            # A call that is only too large for us is answered as usual, so that the failure names our limit.
            caller.answer(reply if await caller.skip_rest() else _BAD_REQUEST)
