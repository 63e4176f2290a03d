"""Raw TCP."""

from __future__ import annotations

import asyncio
import codecs
from collections.abc import AsyncIterator

from ...values.data import Garbled, as_bytes
from ..base import Exchange
from ..net import abort
from ..streams import ScriptEntry, Stream, script_of, sought
from ..tls import tls_context
from .raw import prepare_payload, start_response


def prepare(exchange: Exchange) -> None:
    if exchange.request.get("tls") == "starttls":
        raise exchange.fault("tls", "raw TCP has no STARTTLS command", "use `tls: implicit`")
    for name in ("cert", "verify"):
        if name in exchange.stated and exchange.request.get(name) and not exchange.request.get("tls"):
            raise exchange.fault(name, f"`{name}` is for TLS, which tcp uses only when asked", "add `tls: implicit`")
    prepare_payload(exchange)
    script_of(exchange)


async def send(exchange: Exchange) -> None:
    request = exchange.request
    exchange.waiting_for = "the connection"
    context = tls_context(exchange) if request.get("tls") else None
    reader, writer = await asyncio.open_connection(request["host"], request["port"], ssl=context)
    exchange.cleanup.callback(abort, writer.transport)
    # With no buffering, `drain` returns only once the data is the kernel's, which the final abort can't lose.
    writer.transport.set_write_buffer_limits(1, 0)

    async def write(data: str | bytes) -> None:
        writer.write(as_bytes(data, request["encoding"]))
        await writer.drain()

    stream = Stream(exchange, "max_reads", "read_until", settles=True)
    splitter = _Splitter(exchange, stream, writer.get_extra_info("peername"))
    if exchange.payload is not None:
        writer.write(exchange.payload)
        if writer.transport.get_write_buffer_size() or context:
            # The rest goes out while we read, or a server that answers as it goes would block. This entry waits for it.
            stream.script.append(ScriptEntry(False, b""))
    try:
        await stream.run(_reads(reader), splitter.take, write=write)
    finally:
        splitter.finish()
    if stream.closed_unanswered:
        exchange.refuse("the server closed the connection without sending anything", "ended")
    writer.close()


async def _reads(reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
    while chunk := await reader.read(1 << 18):
        yield chunk


class _Splitter:
    """Cuts what arrives into messages: at the delimiter, or else one a read."""

    def __init__(self, exchange: Exchange, stream: Stream, peer: object) -> None:
        request = exchange.request
        self.exchange = exchange
        self.stream = stream
        self.body = bytearray()
        self.messages = start_response(exchange, peer, self.body)
        self.delimiter, self.until = (sought(exchange, request.get(name, b"")) for name in ("delimiter", "read_until"))
        self.decoder = codecs.getincrementaldecoder(request["encoding"])("replace")
        self.start = 0  # of the message that is still arriving

    def take(self, chunk: bytes) -> None:
        stream, body = self.stream, self.body
        self.exchange.count(len(chunk))
        if stream.expecting:
            stream.hear(chunk)
        if stream.ended:
            return
        old = len(body)
        body += chunk
        # While an `expect` is open, a prompt that we are about to answer is not the end.
        since = max(stream.answer_starts, old - len(self.until))
        met = body.find(self.until, since) if self.until and not stream.more_to_send else -1
        stop = met + len(self.until) if met >= 0 else None
        if not self.delimiter:
            self.cut(len(body), 0, stop is not None)
        search = max(self.start, old - len(self.delimiter))
        while self.delimiter and not stream.ended and (end := body.find(self.delimiter, search)) >= 0:
            self.cut(end, len(self.delimiter), stop is not None and end + len(self.delimiter) >= stop)
            search = self.start
        if stream.ended:
            del body[self.start :]
        elif stop is not None:
            stream.ended = "until"

    def cut(self, end: int, skip: int, meets_until: bool) -> None:
        self.add_message(end, is_whole=skip > 0)
        self.start = end + skip
        self.stream.message(meets_until)

    def finish(self) -> None:
        if self.start < len(self.body):
            self.add_message(len(self.body), is_whole=True)

    def add_message(self, end: int, is_whole: bool) -> None:
        """Decode up to `end`. A character that is cut in two goes to the next message, unless this one is whole."""
        text = self.decoder.decode(bytes(self.body[self.start : end]), is_whole)
        self.messages.append(Garbled(text) if "\ufffd" in text else text)
