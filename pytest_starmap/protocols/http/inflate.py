"""Undoes a Content-Encoding without ever holding more than `max_bytes`, which httpx's decoders can't promise."""

from __future__ import annotations

import sys
import zlib
from collections.abc import AsyncIterable, AsyncIterator
from typing import Any

from ..base import BrokeOff, Exchange


class _Brotli:
    unused_data = b""

    def __init__(self) -> None:
        import brotli

        self.inner = brotli.Decompressor()

    def decompress(self, data: bytes, most: int) -> Any:
        return self.inner.process(data, output_buffer_limit=most)

    @property
    def eof(self) -> Any:
        return self.inner.is_finished()


def _decoder(name: str, start: bytes) -> Any:
    if name in ("gzip", "x-gzip"):
        return zlib.decompressobj(16 + zlib.MAX_WBITS)
    if name == "deflate":
        # Servers send it with and without the zlib header.
        return zlib.decompressobj(zlib.MAX_WBITS if start[0] & 0x0F == 8 else -zlib.MAX_WBITS)
    if name == "br":
        return _Brotli()
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd.ZstdDecompressor()


async def _decoded(chunks: AsyncIterable[bytes], name: str, exchange: Exchange) -> AsyncIterator[bytes]:
    decoder = None
    async for chunk in chunks:
        while chunk:
            if decoder is None or decoder.eof:
                decoder = _decoder(name, chunk)
            room = exchange.room
            try:
                data = decoder.decompress(chunk, room + 1)
            except Exception as error:
                raise BrokeOff("protocol", f"the body is not valid {name}: {error}") from None
            if len(data) > room:
                raise exchange.too_large()
            yield data
            chunk = decoder.unused_data if decoder.eof else b""
    if decoder is not None and not decoder.eof:
        raise BrokeOff("protocol", f"the {name} body is cut short")


def inflated(chunks: AsyncIterable[bytes], encoding: str, exchange: Exchange) -> AsyncIterable[bytes]:
    for name in reversed(encoding.lower().replace(",", " ").split()):
        if name in ("gzip", "x-gzip", "deflate", "br", "zstd"):
            chunks = _decoded(chunks, name, exchange)
    return chunks
