"""UDP."""

from __future__ import annotations

import asyncio
from typing import Any

from ..base import Exchange
from .raw import prepare_payload, start_response

_LARGEST = 65_507


def prepare(exchange: Exchange) -> None:
    prepare_payload(exchange)
    if not exchange.payload:
        raise exchange.fault("body_text", "udp needs a payload", "add body_text, body_hex, body_base64 or body_file")
    if len(exchange.payload) > _LARGEST:
        raise exchange.fault("body_text", f"a datagram holds at most {_LARGEST:,} bytes")
    if exchange.request.get("cert"):
        raise exchange.fault("cert", "udp has no TLS")


class _Inbox(asyncio.DatagramProtocol):
    def __init__(self) -> None:
        self.queue: asyncio.Queue[bytes | Exception] = asyncio.Queue()

    def datagram_received(self, data: bytes, addr: Any) -> None:
        self.queue.put_nowait(data)

    def error_received(self, exc: Exception) -> None:
        self.queue.put_nowait(exc)


async def send(exchange: Exchange) -> None:
    request, body = exchange.request, bytearray()
    address = request["host"], request["port"]
    transport, inbox = await asyncio.get_running_loop().create_datagram_endpoint(_Inbox, remote_addr=address)
    exchange.cleanup.callback(transport.abort)
    messages = start_response(exchange, transport.get_extra_info("peername"), body)
    transport.sendto(exchange.payload or b"")
    exchange.waiting_for = f"{request['max_reads']} datagram(s)"
    # A send that failed at once is in the queue already, even if nothing is to be read.
    while len(messages) < request["max_reads"] or not (messages or inbox.queue.empty()):
        if isinstance(data := await inbox.queue.get(), Exception):
            raise data
        exchange.count(len(data))
        body += data
        messages.append(data.decode(request["encoding"], "replace"))
