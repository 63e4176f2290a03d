"""Mends the head of an HTTP/1 response before a library reads it, so that one odd line does not fail the answer."""

from __future__ import annotations

import abc
import re
from typing import Any

from ..base import BrokeOff

MOST_BYTES = 1024 * 1024
_ODD = b"malformed-line"
_NAME = rb"[!#$%&'*+.^_`|~0-9A-Za-z-]+"
_SOUND = re.compile(rb"[^\r\n]*\r\n(?:%s:[^\r\n\0]*\r\n)*\r\n" % _NAME)
_FIELD = re.compile(rb"(%s)[ \t]*:(.*)" % _NAME)
_END = re.compile(rb"\n\r?\n")
_INTERIM = re.compile(rb"HTTP/\S+ +1(?!01)\d\d")


class HeadFilter(abc.ABC):
    """Stands in for an asyncio protocol's `data_received` until the next final response head has gone through.

    Neither aiohttp nor websockets has a hook for this, so the method is shadowed on that one connection.
    """

    def __init__(self, protocol: Any) -> None:
        self.protocol = protocol
        self._deliver = protocol.data_received
        self._waiting = b""
        protocol.data_received = self._receive

    @abc.abstractmethod
    def rewrite(self, raw: bytes) -> bytes:
        """Return what the library gets in place of a whole head."""

    @abc.abstractmethod
    def fail(self, error: BrokeOff) -> None:
        """End the exchange with this error."""

    def _receive(self, data: bytes) -> None:
        end = _END.search(data := self._waiting + data, max(len(self._waiting) - 2, 0))
        while end and _INTERIM.match(data):
            self._deliver(self.rewrite(data[: end.end()]))
            end = _END.search(data := data[end.end() :])
        size = end.end() if end else len(data)
        is_http = b"HTTP/".startswith(data[:5])
        if is_http and not end and size <= MOST_BYTES:
            self._waiting = data
            return
        del self.protocol.data_received
        if not is_http:
            self._deliver(data)
        elif size > MOST_BYTES:
            self.fail(BrokeOff("limit", "the response's headers are larger than our limit of 1 MiB"))
        else:
            self._deliver(self.rewrite(data[:size]) + data[size:])


def mended(head: bytes) -> bytes:
    """Return a head that a strict parser accepts."""
    lowered = head.lower()
    lengths = lowered.count(b"content-length:") + lowered.count(b"transfer-encoding:")
    return head if lengths <= 1 and _SOUND.fullmatch(head) else joined(*taken_apart(head))


def taken_apart(head: bytes) -> tuple[bytes, list[tuple[bytes, bytes]]]:
    """Return the status line and the headers, as browsers read them.

    A line that is no header, or a length that another header overrules, becomes the header `malformed-line`.
    """
    status, *lines = re.split(rb"\r?\n", re.sub(rb"\r?\n[ \t]+|\0|\r(?!\n)", b" ", head).rstrip(b"\r\n"))
    fields = [field.groups() if (field := _FIELD.fullmatch(line)) else (_ODD, line) for line in lines]
    chunked = any(name.lower() == b"transfer-encoding" and b"chunked" in value.lower() for name, value in fields)
    headers, lengths = [], set()
    for name, value in fields:
        is_length, value = name.lower() == b"content-length", value.strip()
        overruled = is_length and (chunked or value in lengths)
        if is_length:
            lengths.add(value)
        if overruled or (name.lower(), value.lower()) == (b"transfer-encoding", b"identity"):
            name, value = _ODD, b"%s: %s" % (name, value)
        headers.append((name, value))
    return status, headers


def joined(status: bytes, headers: list[tuple[bytes, bytes]]) -> bytes:
    """Return a head made of a status line and headers."""
    return b"\r\n".join([status, *map(b": ".join, headers), b"", b""])
