"""The secret values that a run has met, and a search for them whose cost does not grow with their number."""

from __future__ import annotations

import base64
import bisect
import html
import itertools
import json
import re
import threading
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

from .spans import Span

# A shorter secret would match ordinary words, so it is masked only at its own field.
SHORTEST = 8
# Up to about this many beginnings, a search for each is faster than a look at each place of the text.
_FEW_HEADS = 100
_SHORTEST_PIECE, _LONGEST_PIECE = 4, 300
_PLAIN = re.compile(r"[\w.~-]+", re.ASCII)


class KnownValues:
    """A growing set of secrets. One thread may add to it while another searches."""

    def __init__(self) -> None:
        self.values: set[str] = set()
        # The indexes below catch up with this list only when something is written, which a passing run seldom needs.
        self._in_order: list[str] = []
        self._spelled = 0  # how many of them are in `_spellings`
        self._lock = threading.RLock()
        self._spellings: set[str] = set()
        # JWTs all begin alike, so a beginning leads to the few lengths to try, and not to the many values.
        self._lengths_by_head: dict[str, set[int]] = {}
        self._forwards: list[str] = []
        self._backwards: list[str] = []

    def add(self, secret: str) -> None:
        if len(secret) >= SHORTEST and secret not in self.values:
            self._in_order.append(secret)
            self.values.add(secret)

    def find(self, text: str) -> list[Span]:
        """Return where the known secrets stand in a text, in any of their spellings."""
        if len(text) < SHORTEST or not self.values:
            return []
        with self._lock:
            self._index()
            return [
                Span(at, at + length)
                for at in self._heads_in(text)
                for length in self._lengths_by_head[text[at : at + SHORTEST]]
                if at + length <= len(text) and text[at : at + length] in self._spellings
            ]

    def find_pieces(self, text: str) -> list[Span]:
        """Return what is left of the secrets that pytest has shortened, as in `'s3cr...word'`."""
        if "..." not in text or not self.values:
            return []
        spans, at = [], 0
        with self._lock:
            for secret in self._in_order[len(self._forwards) :]:
                bisect.insort(self._forwards, secret)
                bisect.insort(self._backwards, secret[::-1])
            for before, after in itertools.pairwise(text.split("...")):
                at += len(before)
                if size := _longest_start(before[-_LONGEST_PIECE:], self._forwards):
                    spans.append(Span(at - size, at))
                at += len("...")
                if size := _longest_start(after[:_LONGEST_PIECE][::-1], self._backwards):
                    spans.append(Span(at, at + size))
        return spans

    def _index(self) -> None:
        for secret in self._in_order[self._spelled :]:
            self._spelled += 1
            for spelling in _spellings(secret):
                if len(spelling) >= SHORTEST:
                    self._spellings.add(spelling)
                    self._lengths_by_head.setdefault(spelling[:SHORTEST], set()).add(len(spelling))

    def _heads_in(self, text: str) -> Iterable[int]:
        """Return the places where the beginning of some spelling stands."""
        heads = self._lengths_by_head
        if len(heads) > min(len(text), _FEW_HEADS):
            return [at for at in range(len(text) - SHORTEST + 1) if text[at : at + SHORTEST] in heads]
        return [at for head in heads if head in text for at in _places(head, text)]


def _places(part: str, text: str) -> Iterator[int]:
    at = -1
    while (at := text.find(part, at + 1)) >= 0:
        yield at


def _longest_start(text: str, ordered: list[str]) -> int:
    """Return the size of the longest end of `text` that one of the sorted secrets starts with."""
    for size in range(len(text), _SHORTEST_PIECE - 1, -1):
        at = bisect.bisect_left(ordered, piece := text[-size:])
        if at < len(ordered) and ordered[at].startswith(piece):
            return size
    return 0


def _spellings(secret: str) -> set[str]:
    raw = secret.encode(errors="replace")
    found = {secret, raw.hex(), base64.b64encode(raw).decode()}
    for shift in range(3):
        # Inside longer Base64, as in user:password, the secret can start at any of three offsets.
        encoded = base64.b64encode(bytes(shift) + raw).decode()[(shift * 4 + 2) // 3 : (shift + len(raw)) * 4 // 3]
        found |= {encoded, encoded.replace("+", "-").replace("/", "_")}
    return found if _PLAIN.fullmatch(secret) else found | _escaped_spellings(secret, raw)


def _escaped_spellings(secret: str, raw: bytes) -> set[str]:
    in_json = json.dumps(secret)[1:-1]
    found = {in_json, json.dumps(secret, ensure_ascii=False)[1:-1], json.dumps(in_json)[1:-1]}
    found.add(in_json.replace("/", r"\/"))  # as PHP writes it
    found.add(re.sub("[<>&]", lambda match: f"\\u{ord(match[0]):04x}", in_json))  # as Go writes it
    found |= {repr(secret)[1:-1], repr(raw)[2:-1], html.escape(secret), html.escape(secret, quote=False)}
    found.add(secret.rstrip("="))  # a server may echo Base64 without its padding
    # The last is how httpx writes a URL that was typed with the secret in it.
    for encoded in (quote(raw), quote(raw, safe=""), quote_plus(raw), quote(raw, safe="!$%&'()*+,/:;=?@[]^|")):
        found |= {encoded, quote(encoded, safe=""), re.sub(r"%\w\w", lambda escape: escape[0].lower(), encoded)}
    return found
