"""One connection to a webhook: reads its call, and answers it."""

from __future__ import annotations

import asyncio
import contextlib
from urllib.parse import parse_qs, unquote, urlsplit

import h11

from ...values.data import Headers, Lazy, decode_as, to_base64, try_json
from .. import text
from ..base import BrokeOff, Exchange
from ..http.codings import ContentDecoder
from .reply import WebhookReply

_HEAD_BYTES = 256 * 1024
_TLS_HANDSHAKE = b"\x16\x03"


class Caller:
    """One connection to the listener."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader = reader
        self.writer = writer
        self.parser = h11.Connection(h11.SERVER, _HEAD_BYTES)
        self.first_bytes = b""
        self.hung_up = False
        self.wants_body = True

    async def read_call(self, exchange: Exchange) -> Lazy | None:
        """Return the call, or None if the caller left without a word, as a health check does."""
        head = await self._next_event()
        if not isinstance(head, h11.Request):
            return None
        self.wants_body = head.method != b"HEAD"
        headers = Headers.joined((name.decode(), decode_as(value)) for name, value in head.headers)
        body = await self._body(exchange, headers.get("content-encoding", ""))
        target = head.target.decode()
        path, _, query = target.partition("?")
        if not path.startswith("/"):
            path = urlsplit(target).path  # a sender that takes us for a proxy gives the whole URL
        params = {
            name: values if len(values) > 1 else values[0]
            for name, values in parse_qs(query, keep_blank_values=True).items()
        }
        call = Lazy(
            {"method": head.method.decode(), "path": unquote(path), "params": params, "headers": headers}, _BODY_VIEWS
        )
        call.raw = body
        return call

    def answer(self, reply: WebhookReply) -> None:
        self.writer.write(reply.head + reply.body if self.wants_body else reply.head)

    async def skip_rest(self) -> bool:
        """Read what is left of the call without keeping it, and return whether it was sound HTTP."""
        with contextlib.suppress(BrokeOff):
            while self.parser.their_state is h11.SEND_BODY:
                await self._next_event()
        return self.parser.their_state is not h11.ERROR

    async def _body(self, exchange: Exchange, content_encoding: str) -> bytes:
        decoder = ContentDecoder(exchange, content_encoding, noun="the call's body")
        pieces = []
        while isinstance(event := await self._next_event(), h11.Data):
            pieces.append(decoder.feed(bytes(event.data)))
        decoder.finish()
        return b"".join(pieces)

    async def _next_event(self) -> object:
        try:
            while (event := self.parser.next_event()) is h11.NEED_DATA:
                if self.parser.they_are_waiting_for_100_continue:
                    go_on = h11.InformationalResponse(status_code=100, headers=[], reason="Continue")
                    self.writer.write(self.parser.send(go_on) or b"")
                self.parser.receive_data(await self._read())
        except h11.RemoteProtocolError as error:
            raise self._explained(error) from None
        return event

    async def _read(self) -> bytes:
        try:
            data = await self.reader.read(1 << 18)
        except OSError:
            data = b""
        self.first_bytes = self.first_bytes or data[:2]
        self.hung_up = not data
        return data

    def _explained(self, error: h11.RemoteProtocolError) -> BrokeOff:
        if self.first_bytes == _TLS_HANDSHAKE:
            return BrokeOff("tls", "the caller used https, but a webhook listens without TLS")
        if error.error_status_hint == 431:
            return BrokeOff("limit", f"a call's headers are larger than our limit of {_HEAD_BYTES // 1024} KiB")
        if self.hung_up:
            return BrokeOff("protocol", "the caller hung up in the middle of its call")
        return BrokeOff("protocol", f"the call is not HTTP/1: {error}")


def _body_text(call: Lazy) -> str:
    content_type = call["headers"].get("content-type", "")
    return text.decode(call.raw, text.charset_of(content_type), content_type.partition(";")[0].strip().lower())


_BODY_VIEWS = {
    "body_text": _body_text,
    "body_json": lambda call: try_json(call["body_text"]),
    "body_base64": lambda call: to_base64(call.raw),
}
