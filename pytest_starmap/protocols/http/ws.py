"""WebSocket."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator

from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from ...checks import shapes
from ...values.data import MISSING, Lazy, as_bytes, to_base64, try_json
from .. import media
from ..base import BrokeOff, Exchange
from ..net import abort
from ..streams import Stream, check_until, script_of
from . import web
from .handshake import open_socket
from .response import COOKIE_VIEWS

_ORDERLY = (CloseCode.NORMAL_CLOSURE, CloseCode.GOING_AWAY, CloseCode.NO_STATUS_RCVD)
_MESSAGE_VIEWS = {"message_json": lambda message: try_json(message["message"])}
_VIEWS = {
    **COOKIE_VIEWS,
    "messages_json": lambda response: [
        None if (data := try_json(text)) is MISSING else data for text in response["messages"]
    ],
}


def prepare(exchange: Exchange) -> None:
    """Finish the request for the handshake."""
    check_until(exchange, shapes.fields("message message_json"), "a message")
    request, stated = exchange.request, web.stated_headers(exchange)
    if "digest" in request.get("auth", ()):
        raise exchange.fault("auth", "ws has no digest auth", "use `bearer` or `basic`")
    if request.get("subprotocols") and stated.get("Sec-WebSocket-Protocol") is not None:
        raise exchange.fault("subprotocols", "the request has both `subprotocols` and that header", "keep one")
    media.require_path(exchange)
    script_of(exchange)
    web.finish(exchange, {"User-Agent": web.AGENT}, stated, ("ws", "wss"))


async def send(exchange: Exchange) -> None:
    """Open the connection, and talk until the stream ends."""
    response = exchange.response
    socket = await open_socket(exchange)
    if socket is None:
        exchange.refuse(f"the server answered the handshake with {response['status']}", "status")
        return
    exchange.cleanup.callback(abort, socket.transport)
    response.update(subprotocol=socket.subprotocol, messages=[], media=[])
    response.makers = _VIEWS
    try:
        await _converse(exchange, socket)
    finally:
        response.update(close_code=socket.close_code and int(socket.close_code), close_reason=socket.close_reason)
    if "media_path" in exchange.request:
        from .client import linked_media

        messages = [Lazy({"message": text}, _MESSAGE_VIEWS) for text in response["messages"]]
        await linked_media(exchange, *media.in_stream(messages, "message"))


async def _converse(exchange: Exchange, socket: ClientConnection) -> None:
    stream, messages = Stream(exchange), exchange.response["messages"]

    def take(message: str | bytes) -> None:
        raw = as_bytes(message)
        exchange.count(len(raw))
        text = message if isinstance(message, str) else to_base64(message)
        if stream.accept(Lazy({"message": text}, _MESSAGE_VIEWS), raw):
            messages.append(text)

    async def write(message: str | bytes) -> None:
        try:
            await socket.send(message)
        except ConnectionClosed:
            # The reader tells a proper close from a broken connection.
            exchange.refuse("the server closed the connection before all of `sends` went out", "close_code", "ended")

    await stream.run(_received(exchange, socket), take, write=write)
    if stream.closed_unanswered or (stream.ended == "closed" and socket.close_code not in _ORDERLY):
        told = f"the server closed with code {socket.close_code} {socket.close_reason}".strip()
        exchange.refuse(told if messages else f"{told}, without a message", "close_code", "ended")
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
