"""An FTP session on aioftp, made to get along with the servers that curl gets along with."""

from __future__ import annotations

import asyncio
import contextlib
import re
import ssl
from typing import Any, NamedTuple

import aioftp
from aioftp.common import SSLSessionBoundContext

from ...values.data import decode_as
from ..base import BrokeOff, Exchange
from ..net import abort, hush
from ..tls import tls_context, wants_starttls

hush("aioftp.client")

_CHUNK = 1 << 20
_REPLY_START = re.compile(rb"([1-6]\d\d)(-| |\r?\n)")
_EPSV_PORT = re.compile(r"\((\D)\1\1(\d{1,5})\1\)")
_PASV_PORT = re.compile(r"(?:\d{1,3}, *){4}(\d{1,3}), *(\d{1,3})")
_Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class FtpReply(NamedTuple):
    code: int
    text: str


class Refused(Exception):
    """The server gave a reply that the command's success would not."""

    def __init__(self, code: int, text: str, command: str | None) -> None:
        super().__init__(code, text)
        self.code = code
        self.text = text
        self.command = command  # None for a reply that came later, such as the one that ends a transfer


class FtpClient(aioftp.Client):
    def __init__(self, exchange: Exchange) -> None:
        super().__init__(encoding=exchange.request["encoding"])
        self.exchange = exchange
        self.latest = FtpReply(0, "")
        self._has_epsv = True

    async def _open_connection(self, host: str, port: int) -> _Connection:
        implicit = self._stream is None and self.exchange.request.get("tls") == "implicit"
        context = tls_context(self.exchange) if implicit else None
        reader, writer = await asyncio.open_connection(host, port, ssl=context, limit=_CHUNK)
        self.exchange.cleanup.callback(lambda: abort(writer.transport))
        return reader, writer

    async def parse_response(self) -> Any:
        """Read a reply by RFC 959, 4.2. The library fails on text in another encoding, and on lines with digits."""
        line = await self._line()
        if not (start := _REPLY_START.match(line)):
            raise BrokeOff("protocol", f"the {'answer' if self.latest.code else 'greeting'} is not FTP")
        code, lines = start[1], [line[4:]]
        goes_on = start[2] == b"-"
        while goes_on:
            line = await self._line()
            goes_on = line[:4].rstrip() != code
            lines.append(line.removeprefix(code + b"-") if goes_on else line[4:])
        text = decode_as(b"\n".join(each.strip() for each in lines).strip(), self.encoding)
        self.latest = FtpReply(int(code), text)
        return aioftp.Code(code.decode()), [text]

    async def _line(self) -> bytes:
        try:
            line: bytes = await self.stream.readline()
        except ValueError:
            raise BrokeOff("limit", "a line of the server's reply is longer than our limit of 1 MiB") from None
        if not line:
            raise BrokeOff("protocol", "the server closed the connection")
        self.exchange.count(len(line))
        return line

    async def ask(self, command: str | None, success: str | tuple[str, ...] = "2xx") -> None:
        """Send a command, or with None only read the next reply. Raise Refused unless it is one of success."""
        try:
            await self.command(command, success, () if success == "1xx" else "1xx")
        except aioftp.StatusCodeError:
            raise Refused(*self.latest, command) from None

    async def accepts(self, command: str, success: str = "2xx") -> bool:
        try:
            await self.ask(command, success)
        except Refused as refused:
            if refused.code == 421:  # the server is about to close the connection
                raise
            return False
        return True

    async def greeting(self) -> str:
        """Connect, and return the server's welcome."""
        try:
            await self.connect(self.exchange.request["host"], self.exchange.request["port"])
        except aioftp.StatusCodeError:
            raise Refused(*self.latest, None) from None
        return self.latest.text

    async def log_in(self) -> None:
        exchange, request = self.exchange, self.exchange.request
        may_upgrade = request.get("tls") not in ("implicit", False)
        if upgrade := wants_starttls(exchange, may_upgrade and await self.accepts("AUTH TLS", "234")):
            await self.stream.writer.start_tls(tls_context(exchange), server_hostname=request["host"])
        await self.ask(f"USER {request.get('username', aioftp.DEFAULT_USER)}", ("2xx", "331"))
        if self.latest.code == 331:
            await self.ask(f"PASS {request.get('password', '' if 'username' in request else aioftp.DEFAULT_PASSWORD)}")
        if upgrade or request.get("tls") == "implicit":
            await self.ask("PBSZ 0")
            await self.ask("PROT P")
        if request["encoding"] == "utf-8":
            await self.accepts("OPTS UTF8 ON")

    async def transfer(self, command: str, payload: bytes | None = None) -> bytes:
        """Run a command that needs a data connection. Send the payload over it, or else return what comes."""
        await self.ask("TYPE I")
        reader, writer = await self._data_connection()
        try:
            await self.ask(command, "1xx")
            data = await self._move_data(reader, writer, payload)
        except ConnectionError:
            # A server that gives up, say on a full disk, drops the data connection first and then says why.
            await self.ask(None)
            raise
        finally:
            writer.close()
        await self.ask(None)
        return data

    async def _data_connection(self) -> _Connection:
        """Connect by EPSV, or else by PASV. Only the port is taken from the reply, so no server sends us elsewhere."""
        host = self.stream.writer.get_extra_info("peername")[0]
        if self._has_epsv and await self.accepts("EPSV", "229"):
            if (match := _EPSV_PORT.search(self.latest.text)) and int(match[2]) <= 65535:
                with contextlib.suppress(OSError):
                    return await self._open_connection(host, int(match[2]))
        self._has_epsv = False
        await self.ask("PASV", "227")
        if not (match := _PASV_PORT.search(self.latest.text)) or max(map(int, match.groups())) > 255:
            raise BrokeOff("protocol", f"the answer to PASV names no port: {self.latest.text}")
        return await self._open_connection(host, int(match[1]) * 256 + int(match[2]))

    async def _move_data(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, payload: bytes | None
    ) -> bytes:
        if secured := self.stream.writer.get_extra_info("ssl_object"):
            # vsftpd demands that TLS starts only now, after its 1xx, and with the session of the control connection.
            context = SSLSessionBoundContext(ssl.PROTOCOL_TLS_CLIENT, context=secured.context, session=secured.session)
            await writer.start_tls(context, server_hostname=self.server_host)
        chunks = []
        if payload is None:
            while chunk := await reader.read(_CHUNK):
                self.exchange.count(len(chunk))
                chunks.append(chunk)
        else:
            for start in range(0, len(payload), _CHUNK):
                writer.write(payload[start : start + _CHUNK])
                await writer.drain()
        return b"".join(chunks)
