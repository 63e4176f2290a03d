"""The only module that touches aioimaplib, which is under GPL-3.0."""

from __future__ import annotations

import asyncio
import ssl
from typing import Any, NamedTuple

from aioimaplib import aioimaplib

from ...errors import describe
from ..base import BrokeOff, Exchange
from ..net import hush

hush("aioimaplib.aioimaplib")

_SLICE = 2048  # the library recurses once a line, so a large read would overflow the stack
_STATE_AFTER = {"LOGIN": aioimaplib.AUTH, "SELECT": aioimaplib.SELECTED, "EXAMINE": aioimaplib.SELECTED}


class Reply(NamedTuple):
    """`lines` holds the untagged answers; a literal is a bytearray."""

    status: str
    text: str
    lines: list[bytes | bytearray]


class Client(aioimaplib.IMAP4ClientProtocol):  # type: ignore[misc]
    """Adds what the library lacks: STARTTLS, literals in commands, and noticing a dead connection."""

    transport: Any

    def __init__(self, exchange: Exchange) -> None:
        super().__init__(asyncio.get_running_loop(), lambda error: self._break(error))
        self.exchange = exchange
        self.greeting: asyncio.Future[str] = self.loop.create_future()
        self.broken: asyncio.Future[BaseException] = self.loop.create_future()
        self.literals: list[bytes] = []

    def _break(self, error: BaseException | None) -> None:
        if not self.broken.done():
            self.broken.set_result(error or BrokeOff("protocol", "the server closed the connection"))

    def data_received(self, data: bytes) -> None:
        try:
            self.exchange.count(len(data))
            for start in range(0, len(data), _SLICE):
                super().data_received(data[start : start + _SLICE])
        except Exception as error:
            self._break(
                error
                if isinstance(error, BrokeOff)
                else BrokeOff("protocol", f"the answer is not IMAP: {describe(error)}")
            )
            self.transport.abort()

    def _handle_line(self, line: bytes, current_cmd: Any) -> Any:
        if not self.greeting.done():
            self.state = aioimaplib.AUTH if line.upper().startswith(b"* PREAUTH") else aioimaplib.NONAUTH
            self.greeting.set_result(line.decode(errors="replace"))
        elif current_cmd is not None:
            # The rest of a line with a literal in it; the library would take " UID 5 OK" for a new one.
            current_cmd.append_to_resp(line)
            return current_cmd
        elif line.startswith(b"+") and self.literals:
            self.transport.write(self.literals.pop(0) + b"\r\n")
        elif line and not line.startswith((b"*", self.tagpre.encode())):
            raise BrokeOff("protocol", "the answer is not IMAP")
        else:
            return super()._handle_line(line, None)
        return None

    async def _unless_broken(self, work: Any) -> Any:
        task = asyncio.ensure_future(work)
        try:
            await asyncio.wait([task, self.broken], return_when=asyncio.FIRST_COMPLETED)
            if not task.done():
                raise self.broken.result()
            return task.result()
        finally:
            task.cancel()

    async def welcomed(self) -> str:
        return str(await self._unless_broken(self.greeting))

    async def command(self, name: str, *words: str | bytes) -> Reply:
        """Run a command, with `UID ` in front of its name if wanted. A word in bytes is sent as a literal."""
        pieces = [b""]
        for word in words:
            pieces[-1] += b" " + (word.encode() if isinstance(word, str) else b"{%d}" % len(word))
            if isinstance(word, bytes):
                pieces.append(word)
        prefix, _, name = name.rpartition(" ")
        first, *self.literals = pieces
        arguments = [first.decode().lstrip()] * bool(first)
        command = aioimaplib.Command(name, self.new_tag(), *arguments, prefix=prefix, loop=self.loop)
        status, lines = await self._unless_broken(self.execute(command))
        if status == "OK":
            self.state = _STATE_AFTER.get(name, self.state)
        return Reply(status, lines[-1].decode(errors="replace"), lines[:-1])

    async def secure(self, context: ssl.SSLContext, host: str) -> None:
        # Anything the server sent after its OK came unencrypted, and must not count as part of the session.
        self.incomplete_line = b""
        self.transport = await self.loop.start_tls(self.transport, self, context, server_hostname=host)

    def hang_up(self) -> None:
        if not self.transport.is_closing():
            self.transport.write(f"{self.new_tag()} LOGOUT\r\n".encode())
        self.transport.abort()
