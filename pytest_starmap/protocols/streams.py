"""When a stream ends: the one set of rules for sse, ws and tcp."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar

from .. import limits
from ..checks import shapes
from ..errors import Fault
from ..values.data import as_bytes, json_dumps
from .base import BrokeOff, Exchange
from .fields import message_of

T = TypeVar("T")
_SETTLE = 0.5
_ALWAYS_TEXT = ("event", "data", "id", "message")


def check_until(exchange: Exchange, shape: Any, owner: str) -> None:
    if until := exchange.request.get("until"):
        try:
            shapes.verify(until.path, shape, owner)
            if isinstance(until.expected, int | float) and any(map(until.path.is_just, _ALWAYS_TEXT)):
                value = json_dumps(until.expected)
                raise Fault(f"`{until.path.text}` is always text, so it never equals {value}", f'write "{value}"')
        except Fault as fault:
            raise fault.at(exchange.place("until")) from None


def script_of(exchange: Exchange) -> list[tuple[bool, str | bytes]]:
    """`sends` as (is an expectation, text or bytes)."""
    sends = exchange.request.get("sends", ())
    return [
        (True, entry["expect"]) if isinstance(entry, dict) and "expect" in entry else (False, message_of(entry))
        for entry in (sends if isinstance(sends, list) else ())
    ]


def sought(exchange: Exchange, text: str | bytes) -> bytes:
    """Text to look for in the middle of a stream, where UTF-16 has no byte order mark."""
    encoding = exchange.request.get("encoding", "utf-8")
    return text if isinstance(text, bytes) else as_bytes(text, encoding).removeprefix("".encode(encoding))


class Stream:
    """Reads while `sends` and `during` run beside it, so that neither side can block the other."""

    def __init__(self, exchange: Exchange, count_field: str, until_field: str, settles: bool) -> None:
        request = exchange.request
        self.exchange = exchange
        self.most: int | None = request.get(count_field)
        self.until = f"`{until_field}` {json_dumps(request[until_field])}" if until_field in request else ""
        self.idle: float | None = request.get("idle_timeout")
        self.settles = settles and self.most is None and self.idle is None and not self.until
        self.count = 0
        self.ended = "max" if self.most == 0 else ""
        # What `expect` searches, and how far it had matched when the last thing was sent.
        self.heard = bytearray()
        self.answer_starts = 0
        self.expecting = False
        self.more_to_send = False
        self._matched = 0
        self._any = False
        self._news = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        self._last = self._loop.time()
        self._beside: list[asyncio.Task[None]] = []

    def message(self, meets_until: bool) -> None:
        """Count a message, which may end the stream."""
        self.count += 1
        if meets_until:
            self.ended = "until"
        elif self.count == self.most:
            self.ended = "max"
        elif self.count >= limits.STREAM_MESSAGES and self.most is None:
            raise BrokeOff("limit", f"the stream has more messages than the limit of {limits.STREAM_MESSAGES:,}")

    def hear(self, data: bytes) -> None:
        self.heard += data
        self._news.set()

    async def run(
        self,
        source: AsyncIterator[T],
        take: Callable[[T], None],
        script: list[tuple[bool, str | bytes]] | None = None,
        write: Callable[[Any], Awaitable[None]] | None = None,
    ) -> None:
        self.expecting = any(expects for expects, _ in script or ())
        self.more_to_send = self.expecting and any(not expects for expects, _ in script or ())
        self._describe_wait()
        reader = asyncio.create_task(self._read(source, take))
        talker = asyncio.create_task(self._talk(script or [], write, reader))
        self._beside.append(talker)
        try:
            await self._watch(reader, talker)
        finally:
            for task in (reader, talker):
                task.cancel()
            await asyncio.gather(reader, talker, return_exceptions=True)
        self.exchange.response["ended"] = self.ended
        if self.until and self.ended != "until":
            how = {"idle": "went silent", "closed": "was closed", "max": "reached its count"}[self.ended]
            raise BrokeOff("timeout" if self.ended == "idle" else "protocol", f"the stream {how} before {self.until}")

    @property
    def closed_unanswered(self) -> bool:
        """The server closed while we waited for its first word."""
        return self.ended == "closed" and not self._any and self.idle is None

    def _describe_wait(self) -> None:
        if any(task.cancelled() for task in self._beside):
            return
        goal = f"{self.most} messages" if self.most else "a message" if self.settles else "the stream to end"
        self.exchange.waiting_for = self.until or goal

    async def _read(self, source: AsyncIterator[T], take: Callable[[T], None]) -> None:
        try:
            async for item in source:
                self._last, self._any = self._loop.time(), True
                take(item)
                if self.ended and not self.expecting:
                    return
            self.ended = self.ended or "closed"
        finally:
            self._news.set()

    async def _talk(self, script: list[tuple[bool, str | bytes]], write: Any, reader: asyncio.Task[None]) -> None:
        last = max((index for index, (expects, _) in enumerate(script) if not expects), default=0)
        for index, (expects, data) in enumerate(script):
            if expects:
                await self._expect(data, reader)
            else:
                self.answer_starts, self.more_to_send = self._matched, self.more_to_send and index < last
                await write(data)
        self.expecting = False
        if self.exchange.start_during:
            self._beside.append(during := self.exchange.start_during())
            self.exchange.waiting_for = "the steps of `during`"
            during.add_done_callback(lambda _: self._describe_wait())

    async def _expect(self, text: str | bytes, reader: asyncio.Task[None]) -> None:
        wanted, start = sought(self.exchange, text), self._matched
        self.exchange.waiting_for = goal = f"`expect` {json_dumps(text)}"
        while (at := self.heard.find(wanted, start)) < 0:
            if reader.done():
                raise BrokeOff("protocol", f"the stream was closed before {goal}")
            start = max(start, len(self.heard) - len(wanted))
            self._news.clear()
            await self._news.wait()
        self._matched = at + len(wanted)
        self._describe_wait()

    async def _watch(self, reader: asyncio.Task[None], talker: asyncio.Task[None]) -> None:
        quiet = _SETTLE if self.settles else self.idle
        while True:
            for task in (reader, talker):
                if task.done():
                    task.result()
            if self.ended and talker.done():
                return
            busy = [task for task in self._beside if not task.done()]
            wait = quiet
            if quiet and not busy and (self._any or not self.settles):
                # Silence counts only once we have stopped causing traffic.
                if (wait := self._last + quiet - self._loop.time()) <= 0:
                    self.ended = "idle"
                    return
            awaited = [task for task in (reader, *busy) if not task.done()]
            await asyncio.wait(awaited, timeout=wait, return_when=asyncio.FIRST_COMPLETED)
            if busy:
                self._last = self._loop.time()
