"""Mends the head of an HTTP/1 response before a library reads it, so that one odd line does not fail the answer."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from ..base import BrokeOff

MOST_BYTES = 1024 * 1024
_ODD = b"malformed-line"
_NAME = rb"[!#$%&'*+.^_`|~0-9A-Za-z-]+"
_SOUND = re.compile(rb"[^\r\n]*\r\n(?:%s:[^\r\n\0]*\r\n)*\r\n" % _NAME)
_FIELD = re.compile(rb"(%s)[ \t]*:(.*)" % _NAME)
_END = re.compile(rb"\n\r?\n")
_INTERIM = re.compile(rb"HTTP/\S+ +1(?!01)\d\d")


def rewrite_next_head(protocol: Any, rewrite: Callable[[bytes], bytes], fail: Callable[[BrokeOff], None]) -> None:
    """Pass the next final response head through `rewrite` on its way into an asyncio protocol.

    Neither aiohttp nor websockets has a hook for this, so the one connection's `data_received` is shadowed until then.
    """
    deliver = type(protocol).data_received
    waiting = bytearray()

    def data_received(data: bytes) -> None:
        searched = max(len(waiting) - 2, 0)
        waiting.extend(data)
        while (end := _END.search(waiting, searched)) and _INTERIM.match(waiting):
            deliver(protocol, rewrite(bytes(waiting[: end.end()])))
            del waiting[: end.end()]
            searched = 0
        if not b"HTTP/".startswith(waiting[:5]):
            del protocol.data_received
            deliver(protocol, bytes(waiting))
        elif (end.end() if end else len(waiting)) > MOST_BYTES:
            del protocol.data_received
            fail(BrokeOff("limit", "the response's headers are larger than our limit of 1 MiB"))
        elif end:
            del protocol.data_received
            deliver(protocol, rewrite(bytes(waiting[: end.end()])) + waiting[end.end() :])

    protocol.data_received = data_received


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
