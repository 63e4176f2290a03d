"""Users' regular expressions, which are stopped when they take too long."""

from __future__ import annotations

import functools
import re
import threading
import time
from typing import Any

from .. import limits
from ..errors import Fault

# An escape, a count such as {2,5}, or any other opening brace.
_BRACES = re.compile(r"\\[pPN]\{[^{}]*\}|\\.|\{\d*,?\d*\}|(?P<plain>\{)", re.DOTALL)
_GROUPS = re.compile(r"\\.|\[(?:\\.|[^\]\\])*+\]|[()]|\{(\d{1,12}),?\d*\}|.", re.DOTALL)
_MOST_REPEATS = 200_000


class _Clock(threading.local):
    """The time that is left for the patterns of the check that this thread is making."""

    left: float | None = None  # None outside a check, where each search has the whole limit
    overrun: Fault | None = None


_clock = _Clock()


class SharedTimeLimit:
    """Gives all the searches inside it one time limit, so that a long list can't multiply a slow pattern."""

    __slots__ = ("_is_outermost",)

    def __enter__(self) -> None:
        self._is_outermost = _clock.left is None
        if self._is_outermost:
            _clock.left = limits.PATTERN_SECONDS

    def __exit__(self, *_: object) -> None:
        overrun = _clock.overrun
        if self._is_outermost:
            _clock.left = _clock.overrun = None
        # Code in between, such as a schema's `not`, may have taken the fault for a mere mismatch.
        if overrun:
            raise overrun


class Pattern:
    """A regular expression in Python's syntax. A bad one raises Fault, and so does a search that takes too long."""

    __slots__ = ("_compiled", "text")

    def __init__(self, text: str, translated: str | None = None) -> None:
        """`translated` is what runs in place of a text that is written in another dialect."""
        self.text = text
        try:
            self._compiled = _compile(text if translated is None else translated)
        except Fault as fault:
            raise Fault(f"`{text}` is not a valid regular expression: {fault.cause}") from None

    def search(self, text: str) -> re.Match[str] | None:
        """Return the first match anywhere in the text."""
        left, started = _clock.left, time.thread_time()
        try:
            if left is not None and left <= 0:
                raise TimeoutError
            match: re.Match[str] | None = self._compiled.search(text, timeout=left or limits.PATTERN_SECONDS)
        except (TimeoutError, MemoryError):
            fault = Fault(
                f"the regular expression `{self.text}` was stopped at the limit of {limits.PATTERN_SECONDS} s",
                "remove repeats that overlap, as in (a+)+ or .*.*, or search less text",
            )
            if left is not None:
                _clock.left, _clock.overrun = 0, _clock.overrun or fault
            raise fault from None
        if left is not None:
            _clock.left = left - (time.thread_time() - started)
        return match


@functools.lru_cache(maxsize=1024)
def _compile(text: str) -> Any:
    import regex

    # To this library `{e}` asks for a fuzzy match. To Python, and so to users, it is text.
    text = _BRACES.sub(lambda found: r"\{" if found["plain"] else found[0], text)
    if _unrolled_size(text) > _MOST_REPEATS + len(text):
        raise Fault(f"its counts repeat more than the limit of {_MOST_REPEATS:,} times")
    try:
        return regex.compile(text, regex.VERSION0)
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        raise Fault(str(error)) from None


def _unrolled_size(text: str) -> int:
    """Return about how large the pattern is with its counts written out, which the library does in memory."""
    sizes, last = [0], 0
    for token in _GROUPS.finditer(text):
        if token[0] == "(":
            sizes.append(0)
        elif token[1]:
            sizes[-1] += last * max(int(token[1]) - 1, 0)
        else:
            last = sizes.pop() if token[0] == ")" and len(sizes) > 1 else 1
            sizes[-1] += last
    return sum(sizes)
