"""Tells the status that a server sent from one that the library made up because the call broke off."""

from __future__ import annotations

import re
from typing import Any

import grpc

from pytest_starmap import BrokeOff, Exchange

# The library has no flag for a status of its own making. It has these wordings, which tests/test_grpc.py pins.
_TOO_LARGE = re.compile(r"(Stream removed \()?(CLIENT: )?Received message larger than max")
_BROKEN = re.compile(r"Stream removed|Socket closed|Received RST_STREAM|Received http2 header with status")
_NOT_CONNECTED = "failed to connect to all addresses"
# The server's clock for the deadline runs beside ours, so its notice may come a moment before our timeout.
_DEADLINE_MARGIN = 0.02
_GAVE_UP = (grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.CANCELLED)


class NoConnection(BrokeOff):
    """The channel could not connect. The library does not say well why."""


def check_delivery(exchange: Exchange, channel: Any, error: Any) -> None:
    """Raise unless the status is the server's answer. Otherwise a dead server would meet `code == UNAVAILABLE`."""
    code, details = error.code(), error.details() or ""
    if code in _GAVE_UP and exchange.seconds_left() < _DEADLINE_MARGIN:
        raise TimeoutError
    if code == grpc.StatusCode.RESOURCE_EXHAUSTED and _TOO_LARGE.match(details):
        raise exchange.too_large()
    if _BROKEN.match(details):
        raise BrokeOff("protocol", f"the server hung up or broke the protocol: {details}")
    # A gateway may pass on its own library's words, and then our channel is sound.
    if details.startswith(_NOT_CONNECTED) and channel.get_state() != grpc.ChannelConnectivity.READY:
        is_tls = re.search("(?i)ssl|tls|handshake|peer name|alpn", details)
        raise NoConnection("tls" if is_tls else "connect", f"gRPC could not connect: {details.rpartition(': ')[2]}")
