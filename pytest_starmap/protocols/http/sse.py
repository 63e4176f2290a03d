"""Server-sent events."""

from __future__ import annotations

import codecs
import contextlib
import re
from collections.abc import AsyncIterable, AsyncIterator

import httpx
from httpx_sse import EventSource, ServerSentEvent

from ...values.data import Lazy, try_json
from .. import media
from ..base import Exchange
from ..streams import Stream, check_until
from . import client, web
from .tables import EVENT

_TYPE = "text/event-stream"
_EVENT_VIEWS = {"data_json": lambda event: try_json(event["data"])}
_DATA = re.compile(rb"(?m)^data(?::|$)")
_LASTING = re.compile(rb"(?m)^(?:id(?::.*)?|retry: ?\d+)$")
_BAD_RETRY = re.compile(rb"(?m)^retry:(?! ?\d+$).*$")


def prepare(exchange: Exchange) -> None:
    check_until(exchange, EVENT, "an event")
    media.require_path(exchange)
    web.prepare(exchange, {"User-Agent": web.AGENT, "Accept": _TYPE, "Cache-Control": "no-store"})


async def send(exchange: Exchange) -> None:
    response = exchange.response
    events: list[Lazy] = []
    async with contextlib.aclosing(await client.opened(exchange)) as hop:
        response.update(events=events, media=[])
        status, content_type = response["status"], media.mime_type(hop.received)
        if status != 200 or content_type != _TYPE:
            await client.read_body(exchange, hop)
            if status != 200:
                return exchange.refuse(f"the server answered {status} {hop.response.reason_phrase}", "status")
            return exchange.refuse(f"the content type is {content_type or 'missing'}, not {_TYPE}")
        response.makers = {
            name: make for name, make in response.makers.items() if name in ("content_type", "http_version")
        }
        await _listen(exchange, client.body_of(exchange, hop), events)
    if not events and "idle_timeout" not in exchange.request:
        exchange.refuse("the stream closed without an event")
    if "media_path" in exchange.request:
        await client.linked_media(exchange, *media.in_stream(events, "data"))
    return None


async def _listen(exchange: Exchange, body: AsyncIterable[bytes], events: list[Lazy]) -> None:
    stream, until = Stream(exchange, "max_events", "until", settles=False), exchange.request.get("until")

    elapsed = 0.0

    async def timed() -> AsyncIterator[bytes]:
        # An event's time is when its bytes came, however long those before it took to parse.
        nonlocal elapsed
        async for blocks in _blocks(exchange, body):
            elapsed = exchange.elapsed_ms()
            yield blocks

    def take(sse: ServerSentEvent) -> None:
        fields = {"event": sse.event, "data": sse.data, "id": sse.id, "retry": sse.retry, "elapsed_ms": elapsed}
        if not events:
            exchange.response["first_event_ms"] = elapsed
        events.append(event := Lazy(fields, _EVENT_VIEWS))
        stream.message(until is not None and until.holds(event))

    cleaned = httpx.Response(200, headers={"Content-Type": f"{_TYPE}; charset=utf-8"}, content=timed())
    async with contextlib.aclosing(EventSource(cleaned).aiter_sse()) as source:
        await stream.run(source, take)


async def _blocks(exchange: Exchange, body: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    """Whole blocks that have data, with LF line ends: the input on which httpx-sse agrees with browsers."""
    pending, carried, first, after_cr = bytearray(), b"", True, False
    async for chunk in body:
        exchange.count(len(chunk))
        if not chunk:
            continue
        searched = max(len(pending) - 1, 0)
        pending += chunk.removeprefix(b"\n" * after_cr).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        after_cr = chunk.endswith(b"\r")
        if (end := pending.rfind(b"\n\n", searched)) < 0:
            continue
        whole, pending = bytes(pending[:end]).removeprefix(codecs.BOM_UTF8 * first), pending[end + 2 :]
        first, kept = False, []
        for block in _BAD_RETRY.sub(b":", whole).split(b"\n\n"):
            if _DATA.search(block):
                kept += [carried, block.strip(b"\n"), b"\n\n"]
                carried = b""
            else:
                # A block without data is no event, but its id and retry hold for the next.
                lasting = {line[:2]: line + b"\n" for line in _LASTING.findall(carried + block)}
                carried = b"".join(lasting.values())
        yield b"".join(kept)
