"""The only module that touches aioimaplib, which is under GPL-3.0."""

from __future__ import annotations

import asyncio
import re
import ssl
from typing import Any, NamedTuple

from aioimaplib import aioimaplib

from ...errors import describe
from ..base import BrokeOff, Exchange
from ..net import hush
from .imap_answers import Untagged

hush("aioimaplib.aioimaplib")

_SLICE = 2048  # the library recurses once a line, so a large read would overflow the stack
_ENDS_IN_LITERAL = re.compile(rb"\{\d+\}$")
_STATE_AFTER = {"LOGIN": aioimaplib.AUTH, "SELECT": aioimaplib.SELECTED, "EXAMINE": aioimaplib.SELECTED}


class Completion(NamedTuple):
    """How a command ended, and the responses that came while it ran."""

    status: str
    text: str
    responses: list[Untagged]


class ImapClient(aioimaplib.IMAP4ClientProtocol):  # type: ignore[misc]
    """Adds what the library lacks: STARTTLS, literals in commands, and noticing a dead connection."""

    transport: Any

    def __init__(self, exchange: Exchange) -> None:
        super().__init__(asyncio.get_running_loop(), lambda error: self._break(error))
        self.exchange = exchange
        self.greeting: asyncio.Future[str] = self.loop.create_future()
        self.broken: asyncio.Future[BaseException] = self.loop.create_future()
        self.literals: list[bytes] = []  # still to be sent, each when the server asks
        # The library drops responses whose name is not the command's, and deletes every "* " from the others. So each
        # response is collected in a Command of its own, to which the library adds the literals.
        self.responses: list[Any] = []
        self.in_response = False
        self.farewell = ""

    def _break(self, error: BaseException | None) -> None:
        if not self.broken.done():
            self.broken.set_result(error or BrokeOff("protocol", f"the server closed the connection{self.farewell}"))

    def data_received(self, data: bytes) -> None:
        try:
            self.exchange.count(len(data))
            for start in range(0, len(data), _SLICE):
                super().data_received(data[start : start + _SLICE])
        except Exception as error:  # on junk, the library raises built-in errors of all kinds
            junk = BrokeOff("protocol", f"the answer is not IMAP: {describe(error)}")
            self._break(error if isinstance(error, BrokeOff) else junk)
            self.transport.abort()

    def _handle_line(self, line: bytes, current_cmd: Any) -> Any:
        if not self.greeting.done():
            self.state = aioimaplib.AUTH if line.upper().startswith(b"* PREAUTH") else aioimaplib.NONAUTH
            self.greeting.set_result(line.decode(errors="replace"))
        elif self.in_response or line.startswith(b"*"):
            return self._collect(line)
        elif line.startswith(b"+") and self.literals:
            self.transport.write(self.literals.pop(0) + b"\r\n")
        elif line.startswith(self.tagpre.encode()):
            tag, status, *text = line.split(b" ", 2)
            if status.upper() not in (b"OK", b"NO", b"BAD"):
                raise BrokeOff("protocol", "the answer is not IMAP")
            super()._handle_line(b" ".join([tag, status.upper(), *(text or [b""])]), None)
        elif line:
            raise BrokeOff("protocol", "the answer is not IMAP")
        return None

    def _collect(self, line: bytes) -> Any:
        """Keep a line of an untagged response. Return where the library is to put a literal that follows."""
        if not self.in_response:
            self.responses.append(aioimaplib.Command("untagged", "*", loop=self.loop))
            if line.upper().startswith(b"* BYE"):
                self.farewell = f" after {line[2:].decode(errors='replace')}"
        self.responses[-1].append_to_resp(line)
        self.in_response = bool(_ENDS_IN_LITERAL.search(line[-20:]))
        return self.responses[-1]

    async def _unless_broken(self, work: Any) -> Any:
        """Await the work, or raise as soon as the connection breaks."""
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

    async def command(self, name: str, *words: str | bytes) -> Completion:
        """Run a command, with `UID ` in front of its name if wanted. A word in bytes is sent as a literal."""
        pieces = [b""]
        for word in words:
            pieces[-1] += b" " + (word.encode() if isinstance(word, str) else b"{%d}" % len(word))
            if isinstance(word, bytes):
                pieces.append(word)
        prefix, _, name = name.rpartition(" ")
        first, *self.literals = pieces
        arguments = [first.decode().lstrip()] if first else []
        # A response that the server began on its own may still be arriving.
        self.responses = self.responses[-1:] if self.in_response else []
        command = aioimaplib.Command(name, self.new_tag(), *arguments, prefix=prefix, loop=self.loop)
        status, lines = await self._unless_broken(self.execute(command))
        if status == "OK":
            self.state = _STATE_AFTER.get(name, self.state)
        return Completion(status, lines[-1].decode(errors="replace"), [each.response.lines for each in self.responses])

    async def secure(self, context: ssl.SSLContext, host: str) -> None:
        # Anything the server sent after its OK came unencrypted, and must not count as part of the session.
        self.incomplete_line = b""
        self.transport = await self.loop.start_tls(self.transport, self, context, server_hostname=host)

    def hang_up(self) -> None:
        if not self.transport.is_closing():
            self.transport.write(f"{self.new_tag()} LOGOUT\r\n".encode())
        self.transport.abort()
