"""One request on the wire and its answer, whichever library carries them."""

from __future__ import annotations

import abc
import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ...values.data import Headers
from ..base import Exchange

# Servers drop idle connections after a second or more. Dropping ours first means never sending as one closes.
KEEP_ALIVE = 0.9


@dataclass(slots=True)
class Hop:
    """One request of a chain of redirects."""

    method: str
    url: str
    headers: Headers
    payload: bytes | None = None
    foreign: bool = False  # the chain has left the origin that the request named

    def sign_for(self, exchange: Exchange) -> None:
        """Add the exchange's signature, if it has one, unless the hop goes to a foreign origin."""
        if exchange.sign and not self.foreign:
            exchange.sign(self.method, self.url, self.headers, self.payload)

    def header_pairs(self) -> list[tuple[str, str]]:
        """Return the headers with one pair for each value of a repeated one."""
        pairs: list[tuple[str, str]] = []
        for name, value in self.headers.items():
            if isinstance(value, list):
                pairs += [(name, part) for part in value]
            else:
                pairs.append((name, value))
        return pairs


class HopAnswer(abc.ABC):
    """A response whose head has arrived, and whose body is still to be read."""

    def __init__(self, status: int, version: str, headers: Iterable[tuple[bytes, bytes]]) -> None:
        self.status = status
        self.version = version
        self.pairs = decoded_headers(headers)
        self.headers = Headers(self.pairs)
        if len(self.headers) < len(self.pairs):
            self.headers = Headers.joined(self.pairs)

    def all(self, name: str) -> list[str]:
        """Return each value of a header, given its name in lower case."""
        return [value for key, value in self.pairs if key == name]

    @abc.abstractmethod
    async def read(self) -> bytes:
        """Return the next piece of the body, which is empty at its end."""

    @abc.abstractmethod
    async def aclose(self) -> None:
        """Give the connection back, or close it if the body was not read to its end."""


def decoded_headers(headers: Iterable[tuple[bytes, bytes]]) -> list[tuple[str, str]]:
    """Return received headers as text, with their names in lower case."""
    return list(map(_decoded, headers))


# The cache lets the responses of a batch share the text of the headers that they have in common.
@functools.lru_cache(maxsize=256)
def _decoded(header: tuple[bytes, bytes]) -> tuple[str, str]:
    name, value = header[0].decode("latin-1").lower(), header[1].strip(b" \t")
    try:
        return name, value.decode()
    except UnicodeDecodeError:
        return name, value.decode("latin-1")


def header_text(headers: Any, name: str) -> str:
    """Return the value of a request header, with the values of a repeated one joined. An absent one is empty."""
    value = headers.get(name) if isinstance(headers, dict) else None
    return ", ".join(value) if isinstance(value, list) else value or ""
