"""Server-sent events."""

from __future__ import annotations

import codecs
import contextlib
import re
from collections.abc import AsyncIterator

import httpx
from httpx_sse import EventSource, ServerSentEvent

from ...values.data import Garbled, Lazy, try_json
from .. import media, text
from ..base import Exchange
from ..streams import Stream, check_until
from . import client, web
from .response import HEAD_VIEWS
from .tables import EVENT

_TYPE = "text/event-stream"
_EVENT_VIEWS = {"data_json": lambda event: try_json(event["data"])}
_DATA = re.compile(rb"(?m)^data(?::|$)")
_LASTING = re.compile(rb"(?m)^(?:id(?::.*)?|retry: ?\d+)$")
_BAD_RETRY = re.compile(rb"(?m)^retry:(?! ?\d+$).*$")


def prepare(exchange: Exchange) -> None:
    """Finish the request as a browser's EventSource would send it."""
    check_until(exchange, EVENT, "an event")
    media.require_path(exchange)
    web.prepare(exchange, {"User-Agent": web.AGENT, "Accept": _TYPE, "Cache-Control": "no-store"})


async def send(exchange: Exchange) -> None:
    """Collect events until the stream ends. Any other answer is read as for http, and is not `ok`."""
    response = exchange.response
    events: list[Lazy] = []
    async with contextlib.aclosing(await client.opened(exchange)) as answer:
        response.update(events=events, media=[])
        content_type = media.mime_type(answer.headers)
        if answer.status != 200 or content_type != _TYPE:
            await client.read_body(exchange, answer, response.raw)
            if answer.status != 200:
                client.refuse_status(exchange)
            else:
                exchange.refuse(f"the content type is {content_type or 'missing'}, not {_TYPE}")
            return
        response.makers = HEAD_VIEWS
        await _listen(exchange, client.AnswerBody(exchange, answer), events)
    if not events and "idle_timeout" not in exchange.request:
        why = ": no blank line followed its data" if "unfinished" in response else ""
        exchange.refuse(f"the stream closed without an event{why}")
    if "media_path" in exchange.request:
        await client.linked_media(exchange, *media.in_stream(events, "data"))


async def _listen(exchange: Exchange, body: client.AnswerBody, events: list[Lazy]) -> None:
    stream = Stream(exchange, "max_events", settles=False, noun="event")
    blocks, elapsed = _Blocks(), 0.0

    async def whole_blocks() -> AsyncIterator[bytes]:
        nonlocal elapsed
        while piece := await body.read():
            # An event's time is when its bytes came, however long those before it take to parse.
            elapsed = exchange.elapsed_ms()
            yield blocks.feed(piece)
        if _DATA.search(blocks.pending):
            exchange.response["unfinished"] = text.decode(bytes(blocks.pending))

    def take(sse: ServerSentEvent) -> None:
        data = Garbled(sse.data) if blocks.garbled and "\ufffd" in sse.data else sse.data
        fields = {"event": sse.event, "data": data, "id": sse.id, "retry": sse.retry, "elapsed_ms": elapsed}
        if not events:
            exchange.response["first_event_ms"] = elapsed
        event = Lazy(fields, _EVENT_VIEWS)
        if stream.accept(event):
            events.append(event)

    cleaned = httpx.Response(200, headers={"Content-Type": f"{_TYPE}; charset=utf-8"}, content=whole_blocks())
    async with contextlib.aclosing(EventSource(cleaned).aiter_sse()) as source:
        await stream.run(source, take)


class _Blocks:
    """Cuts a stream into whole blocks that have data, with LF line ends: on these, httpx-sse agrees with browsers."""

    def __init__(self) -> None:
        self.pending = bytearray()  # what has come since the last blank line
        self.garbled = False  # some bytes were not UTF-8
        self._carried = b""  # the `id` and `retry` of blocks without data, which hold for the next event
        self._at_start = True
        self._after_cr = False

    def feed(self, piece: bytes) -> bytes:
        """Return the blocks that these bytes complete."""
        searched = max(len(self.pending) - 1, 0)
        fresh = piece.removeprefix(b"\n") if self._after_cr else piece
        self.pending += fresh.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        self._after_cr = piece.endswith(b"\r")
        end = self.pending.rfind(b"\n\n", searched)
        if end < 0:
            return b""
        whole, self.pending = bytes(self.pending[:end]), self.pending[end + 2 :]
        if self._at_start:
            whole, self._at_start = whole.removeprefix(codecs.BOM_UTF8), False
        self.garbled = self.garbled or isinstance(text.decode(whole, "utf-8"), Garbled)
        kept = []
        for block in _BAD_RETRY.sub(b":", whole).split(b"\n\n"):
            if _DATA.search(block):
                kept += [self._carried, block.strip(b"\n"), b"\n\n"]
                self._carried = b""
            else:
                lasting = {line[:2]: line + b"\n" for line in _LASTING.findall(self._carried + block)}
                self._carried = b"".join(lasting.values())
        return b"".join(kept)
