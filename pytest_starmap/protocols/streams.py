"""When a stream ends: the one set of rules for every protocol that receives a series of messages."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, NamedTuple, TypeVar

from .. import limits
from ..checks import shapes
from ..errors import Fault
from ..values.data import as_bytes, json_dumps
from .base import BrokeOff, Exchange
from .fields import message_of

T = TypeVar("T")
Write = Callable[[Any], Awaitable[None]]
_SETTLE_SECONDS = 0.5
_TEXT_FIELDS = ("event", "data", "id", "message", "body_text")
_BETWEEN_MESSAGES = b"\xff"  # never part of UTF-8, so no `expect` matches across two messages


class ScriptEntry(NamedTuple):
    """An entry of `sends`: something to write, or text to wait for."""

    is_expect: bool
    data: str | bytes


def check_until(exchange: Exchange, shape: Any, owner: str) -> None:
    """Refuse an `until` that no message of this shape could meet."""
    if until := exchange.request.get("until"):
        try:
            shapes.verify(until.path, shape, owner)
            if isinstance(until.expected, int | float) and any(map(until.path.is_just, _TEXT_FIELDS)):
                value = json_dumps(until.expected)
                raise Fault(f"`{until.path.text}` is always text, so it never equals {value}", f'write "{value}"')
        except Fault as fault:
            raise fault.at(exchange.place("until")) from None


def script_of(exchange: Exchange) -> list[ScriptEntry]:
    """Return the request's `sends` as the entries of a script."""
    sends = exchange.request.get("sends", ())
    return [
        ScriptEntry(True, entry["expect"])
        if isinstance(entry, dict) and "expect" in entry
        else ScriptEntry(False, message_of(entry))
        for entry in (sends if isinstance(sends, list) else ())
    ]


def sought(exchange: Exchange, text: str | bytes) -> bytes:
    """Encode text to look for in the middle of a stream, where UTF-16 has no byte order mark."""
    encoding = exchange.request.get("encoding", "utf-8")
    return text if isinstance(text, bytes) else as_bytes(text, encoding).removeprefix("".encode(encoding))


class Stream:
    """Reads messages while `sends` and `during` run beside it, until one of the request's fields says to stop.

    If the request has no such field, a stream that `settles` ends at the first silence after a message, and any other
    when the server closes it.
    """

    def __init__(
        self,
        exchange: Exchange,
        count_field: str = "max_messages",
        until_field: str = "until",
        settles: bool = True,
        noun: str = "message",
    ) -> None:
        request = exchange.request
        self.exchange = exchange
        self.script = script_of(exchange)
        self.ended = ""  # max, until, idle or closed
        self._noun = noun  # what errors call a message
        self._most: int | None = request.get(count_field)
        self._until_field = until_field if until_field in request else ""
        self._idle: float | None = request.get("idle_timeout")
        self._settles = settles and self._most is None and self._idle is None and not self._until_field
        self._count = 0
        self._anything_came = False
        self._last_traffic = 0.0
        self._during: asyncio.Task[None] | None = None
        # The state of the script.
        self.expecting = False  # an `expect` is still to be met
        self.more_to_send = False  # something is to be written after an `expect`
        self.answer_starts = 0  # where, in all that was heard, the answer to the latest write begins
        self._heard = bytearray()
        self._matched = 0  # where the latest `expect` ended
        self._news: asyncio.Event | None = None

    def check_until(self, shape: Any) -> None:
        """Refuse an `until` that reads a field which messages lack. `shape` is written as a response's is."""
        check_until(self.exchange, shape, f"a {self._noun}")

    def accept(self, message: Any, text: str | bytes = "") -> bool:
        """Return whether a message belongs in the response. `until` is tried on it, and `expect` searches `text`."""
        if self.expecting:
            self.hear(as_bytes(text) + _BETWEEN_MESSAGES)
        if self.ended:
            return False
        until = self.exchange.request.get("until")
        self.message(until is not None and until.holds(message))
        return True

    def message(self, meets_until: bool) -> None:
        """Count a message, which may end the stream."""
        self._count += 1
        if meets_until:
            self.ended = "until"
        elif self._count == self._most:
            self.ended = "max"
        elif self._count >= limits.STREAM_MESSAGES and self._most is None:
            raise BrokeOff("limit", f"the stream has more messages than the limit of {limits.STREAM_MESSAGES:,}")

    def hear(self, data: bytes) -> None:
        """Give `expect` more bytes to search."""
        self._heard += data
        if self._news:
            self._news.set()

    def after_during(self, callback: Callable[[], None]) -> None:
        """Call back once the steps of `during` have ended, which may be after the stream has."""
        if self._during and not self._during.done():
            self._during.add_done_callback(lambda _: callback())
        else:
            callback()

    @property
    def closed_unanswered(self) -> bool:
        """Whether the server closed while we waited for its first word."""
        return self.ended == "closed" and not self._anything_came and self._idle is None

    async def run(
        self,
        source: AsyncIterator[T],
        take: Callable[[T], None],
        write: Write | None = None,
        on_sent: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """Hand each item of `source` to `take` until the stream ends, and set the response's `ended`.

        Meanwhile `write` gets each message of the script, then `on_sent` is awaited, and then `during` starts.
        """
        if self._most == 0:
            self.ended = "max"
        self.expecting = any(entry.is_expect for entry in self.script)
        self.more_to_send = self.expecting and not all(entry.is_expect for entry in self.script)
        self._describe_wait()
        if self.script or on_sent or self.exchange.start_during or self._settles or self._idle or self.ended:
            await self._read_and_talk(source, take, write, on_sent)
        else:
            await self._read(source, take)
        self.exchange.response["ended"] = self.ended
        if self._until_field and self.ended != "until":
            how = {"idle": "went silent", "closed": "was closed", "max": "reached its count"}[self.ended]
            raise BrokeOff("timeout" if self.ended == "idle" else "protocol", f"the stream {how} before {self._goal()}")

    def _goal(self) -> str:
        if self._until_field:
            return f"`{self._until_field}` {json_dumps(self.exchange.request[self._until_field])}"
        if self._settles or self._most == 1:
            return f"a {self._noun}"
        return f"{self._most} {self._noun}s" if self._most else "the stream to end"

    def _describe_wait(self) -> None:
        self.exchange.waiting_for = self._goal()

    async def _read(self, source: AsyncIterator[T], take: Callable[[T], None]) -> None:
        clock = asyncio.get_running_loop().time
        try:
            async for item in source:
                self._last_traffic, self._anything_came = clock(), True
                take(item)
                if self.ended and not self.expecting:
                    return
            self.ended = self.ended or "closed"
        finally:
            if self._news:
                self._news.set()

    async def _read_and_talk(
        self,
        source: AsyncIterator[T],
        take: Callable[[T], None],
        write: Write | None,
        on_sent: Callable[[], Awaitable[None]] | None,
    ) -> None:
        """Read and write in two tasks, so that neither side can block the other."""
        reader = asyncio.create_task(self._read(source, take))
        talker = asyncio.create_task(self._talk(reader, write, on_sent))
        try:
            await self._watch(reader, talker)
        finally:
            reader.cancel()
            talker.cancel()
            await asyncio.gather(reader, talker, return_exceptions=True)

    async def _talk(
        self, reader: asyncio.Task[None], write: Write | None, on_sent: Callable[[], Awaitable[None]] | None
    ) -> None:
        writes_left = sum(not entry.is_expect for entry in self.script)
        for entry in self.script:
            if entry.is_expect:
                await self._expect(entry.data, reader)
            else:
                assert write is not None, "a protocol with `sends` gives Stream.run() a `write`"
                writes_left -= 1
                self.answer_starts = self._matched
                self.more_to_send = self.more_to_send and writes_left > 0
                await write(entry.data)
        self.expecting = False
        if on_sent:
            await on_sent()
        if self.exchange.start_during:
            self._during = self.exchange.start_during()
            self.exchange.waiting_for = "the steps of `during`"
            self._during.add_done_callback(lambda _: self._describe_wait())

    async def _expect(self, text: str | bytes, reader: asyncio.Task[None]) -> None:
        wanted, start = sought(self.exchange, text), self._matched
        self.exchange.waiting_for = goal = f"`expect` {json_dumps(text)}"
        while (at := self._heard.find(wanted, start)) < 0:
            if reader.done():
                raise BrokeOff("protocol", f"the stream was closed before {goal}")
            start = max(start, len(self._heard) - len(wanted))
            self._news = asyncio.Event()
            await self._news.wait()
        self._matched = at + len(wanted)
        self._describe_wait()

    async def _watch(self, reader: asyncio.Task[None], talker: asyncio.Task[None]) -> None:
        """Return once the stream has ended and the script is through, or after enough silence."""
        clock = asyncio.get_running_loop().time
        silence = _SETTLE_SECONDS if self._settles else self._idle
        while True:
            for task in (reader, talker):
                if task.done():
                    task.result()
            if self.ended and talker.done():
                return
            causing_traffic = [task for task in (talker, self._during) if task and not task.done()]
            wait = silence
            if silence and not causing_traffic and (self._anything_came or not self._settles):
                wait = self._last_traffic + silence - clock()
                if wait <= 0:
                    self.ended = "idle"
                    return
            awaited = [task for task in (reader, *causing_traffic) if not task.done()]
            await asyncio.wait(awaited, timeout=wait, return_when=asyncio.FIRST_COMPLETED)
            if causing_traffic:
                # Silence counts only once we have stopped causing traffic.
                self._last_traffic = clock()
