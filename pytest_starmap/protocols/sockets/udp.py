"""UDP: sends one datagram, and waits for those that answer it."""

from __future__ import annotations

import asyncio
import contextlib
import os
import socket
from typing import Any

from ...values.data import decode_as
from ..base import Exchange
from .raw import prepare_payload, start_response

_LARGEST = 65_507
_RECEIVE_BYTES = 65_536


def prepare(exchange: Exchange) -> None:
    prepare_payload(exchange)
    if not exchange.payload:
        raise exchange.fault("body_text", "udp needs a payload", "add body_text, body_hex, body_base64 or body_file")
    if len(exchange.payload) > _LARGEST:
        raise exchange.fault("body_text", f"a datagram holds at most {_LARGEST:,} bytes")
    if exchange.request.get("cert"):
        raise exchange.fault("cert", "udp has no TLS")


async def send(exchange: Exchange) -> None:
    """Try the host's addresses in turn. UDP has no handshake, so only a refused datagram shows that one is wrong."""
    *earlier, last = await _addresses(exchange.request["host"], exchange.request["port"])
    for family, address in earlier:
        try:
            return await _send_to(exchange, family, address)
        except OSError:
            if exchange.response.get("messages"):
                raise
    return await _send_to(exchange, *last)


async def _addresses(host: str, port: int) -> list[tuple[socket.AddressFamily, Any]]:
    # An address needs no look-up, which would cost a trip to another thread.
    with contextlib.suppress(OSError):
        socket.inet_pton(socket.AF_INET, host)
        return [(socket.AF_INET, (host, port))]
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_DGRAM)
    return list(dict.fromkeys((entry[0], entry[4]) for entry in found))


async def _send_to(exchange: Exchange, family: socket.AddressFamily, address: Any) -> None:
    request, loop, body = exchange.request, asyncio.get_running_loop(), bytearray()
    messages = start_response(exchange, address, body)
    exchange.waiting_for = "a datagram" if request["max_reads"] == 1 else f"{request['max_reads']} datagrams"
    with socket.socket(family, socket.SOCK_DGRAM) as connection:
        connection.setblocking(False)
        connection.connect(address)
        await loop.sock_sendall(connection, exchange.payload or b"")
        # On this machine a refusal is known at once, so it counts even if nothing is to be read.
        if number := connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            raise OSError(number, os.strerror(number))
        while len(messages) < request["max_reads"]:
            data = await loop.sock_recv(connection, _RECEIVE_BYTES)
            exchange.count(len(data))
            body += data
            messages.append(decode_as(data, request["encoding"]))
