"""Places in a text that hold a secret, and their covering."""

from __future__ import annotations

import bisect
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

MASK = "***"


class Span(NamedTuple):
    """Where a secret stands in a text."""

    start: int
    end: int


def last_group(match: re.Match[str]) -> Span:
    """Return the span of the last group that matched, which is where our patterns keep the secret."""
    return Span(*match.span(match.lastindex or 0))


def shifted(spans: Iterable[Span], start: int) -> list[Span]:
    """Turn spans of a part that begins at `start` into spans of the whole text."""
    return [Span(start + span.start, start + span.end) for span in spans]


def cover(text: str, spans: list[Span]) -> str:
    """Put the mask in place of each span. Spans that overlap or touch share one."""
    if not spans:
        return text
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def by_line(lines: Sequence[str], spans: Iterable[Span]) -> dict[int, list[Span]]:
    """Turn spans of the joined lines into spans of each line, under its number. Indentation is left out."""
    found: dict[int, list[Span]] = {}
    offsets = list(itertools.accumulate((len(line) + 1 for line in lines), initial=0))
    for start, end in spans:
        for index in range(bisect.bisect_right(offsets, start) - 1, bisect.bisect_left(offsets, end)):
            line, offset = lines[index], offsets[index]
            first = start - offset if start >= offset else len(line) - len(line.lstrip())
            if first < (last := min(end - offset, len(line))):
                found.setdefault(index + 1, []).append(Span(first, last))
    return found
