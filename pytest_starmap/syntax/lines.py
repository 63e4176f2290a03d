"""The lines of a text while it is being read."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from typing import Any

from ..errors import Fault
from .fences import Comment
from .inline import refuse_rewritten
from .literals import read_literal
from .located import Text


class Lines:
    """Reads what runs over several lines. `is_fenced` says that the text is code to Markdown."""

    def __init__(self, text: Text, is_fenced: bool) -> None:
        self._lines = list(text.lines)
        self.text = Text(text.where, self._lines)
        self.is_fenced = is_fenced
        self._joined = ""
        self._offsets: Sequence[int] = ()

    def get(self, index: int) -> str:
        """Return the line, or an empty one past the end."""
        return self._lines[index] if index < len(self._lines) else ""

    def remove(self, start: int, comment: Comment) -> None:
        """Take a comment out, and keep each remaining line at its number."""
        blanks = [""] * (comment.last - start)
        kept = (comment.before.rstrip() + " " + comment.after.strip()).rstrip() if comment.before else ""
        replacement = [kept, *blanks] if kept else [*blanks, comment.after.strip()]
        self._lines[start : comment.last + 1] = replacement
        self._offsets = ()

    def literal(self, index: int, column: int) -> tuple[Any, int]:
        """Return the JSON or Python literal that starts here, and the index of the line after it."""
        if not self._offsets:
            self._joined = self.text.joined()
            self._offsets = [0, *itertools.accumulate(len(line) + 1 for line in self.text.lines)]
        start = self._offsets[index] + column
        value, end = read_literal(self._joined, start, self.text.at(index))
        last = index + self._joined.count("\n", start, end)
        if not re.fullmatch(r"[\s,;。]*(#.*)?", self._joined[end : self._offsets[last + 1] - 1]):
            fix = "write one JSON or Python literal; nothing is evaluated, but a string can hold {{ }}"
            raise Fault("more text follows the value", fix, self.text.at(last))
        self.refuse_rewritten(self._joined[start:end])
        return value, last + 1

    def refuse_rewritten(self, step: str) -> None:
        """Raise if a Markdown formatter has been at this part of a step."""
        if not self.is_fenced:
            refuse_rewritten(step)

    def after_broken_step(self, index: int) -> int:
        """Return the index after the rest of a broken step, whose lines would only repeat its fault."""
        index += 1
        while self.get(index)[:1] in (" ", "\t", "}", "]"):
            index += 1
        return index
