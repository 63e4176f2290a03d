"""Undoes a body's Content-Encoding, and counts the body against `max_bytes`."""

from __future__ import annotations

from ...values import compression
from ..base import BrokeOff, Exchange


class ContentDecoder:
    """Takes a body piece by piece. A coding that we don't know is left as it is."""

    def __init__(self, exchange: Exchange, content_encoding: str, noun: str = "the body") -> None:
        self._exchange = exchange
        self._noun = noun  # what errors call the body
        self._inflaters: list[compression.Inflater] = []
        for name in content_encoding.lower().replace(",", " ").split():
            if name in compression.CODINGS:
                self._inflaters.insert(0, compression.Inflater(name))

    def feed(self, piece: bytes) -> bytes:
        """Return what a piece decodes to, which may be nothing yet."""
        try:
            for inflater in self._inflaters:
                piece = inflater.feed(piece, self._exchange.room)
        except compression.Corrupt as error:
            raise BrokeOff("protocol", f"{self._noun} {error}") from None
        except compression.TooLarge:
            raise self._exchange.too_large() from None
        self._exchange.count(len(piece))
        return piece

    def finish(self) -> None:
        """Break off if the body has ended in the middle of its compressed data."""
        try:
            for inflater in self._inflaters:
                inflater.finish()
        except compression.Corrupt as error:
            raise BrokeOff("protocol", f"{self._noun} {error}") from None
