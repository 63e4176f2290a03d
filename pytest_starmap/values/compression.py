"""Undoes gzip, deflate, Brotli and Zstandard without ever holding more than a given number of bytes."""

from __future__ import annotations

import sys
import zlib
from typing import Any

CODINGS = ("gzip", "x-gzip", "deflate", "br", "zstd")


class Corrupt(Exception):
    """The data is not what its coding promises. The message reads on after "the data" or "the body"."""


class TooLarge(Exception):
    """The data inflates to more bytes than were allowed."""


class Inflater:
    """Inflates data that comes in pieces, and that may be several compressed members in a row."""

    def __init__(self, coding: str) -> None:
        self.coding = coding
        self._member: Any = None

    def feed(self, data: bytes, most: int) -> bytes:
        """Return what these bytes inflate to, which may be at most `most` bytes."""
        pieces = []
        while data:
            if self._member is None or self._member.eof:
                # Some servers pad the end, and gzip itself passes over that.
                if self._member is not None and not data.strip(b"\0\r\n "):
                    break
                self._member = _decompressor(self.coding, data)
            try:
                pieces.append(self._member.decompress(data, most + 1))
            except Exception as error:  # Each library has an error class of its own.
                raise Corrupt(f"is not valid {self.coding}: {error}") from None
            most -= len(pieces[-1])
            if most < 0:
                raise TooLarge
            data = self._member.unused_data if self._member.eof else b""
        return b"".join(pieces)

    def finish(self) -> None:
        """Raise Corrupt if the data has stopped in the middle of a member."""
        if self._member is not None and not self._member.eof:
            raise Corrupt(f"is {self.coding} that is cut short")


def inflate(data: bytes, coding: str, most: int) -> bytes:
    """Return the whole of compressed data, inflated."""
    inflater = Inflater(coding)
    inflated = inflater.feed(data, most)
    inflater.finish()
    return inflated


class _Brotli:
    """Gives Brotli the interface that zlib and Zstandard share."""

    unused_data = b""

    def __init__(self) -> None:
        import brotli

        self.inner = brotli.Decompressor()

    def decompress(self, data: bytes, most: int) -> Any:
        return self.inner.process(data, output_buffer_limit=most)

    @property
    def eof(self) -> Any:
        return self.inner.is_finished()


def _decompressor(coding: str, start: bytes) -> Any:
    if coding in ("gzip", "x-gzip"):
        return zlib.decompressobj(16 + zlib.MAX_WBITS)
    if coding == "deflate":
        # Servers send it with and without the zlib header.
        return zlib.decompressobj(zlib.MAX_WBITS if start[0] & 0x0F == 8 else -zlib.MAX_WBITS)
    if coding == "br":
        return _Brotli()
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd.ZstdDecompressor()
