"""Quotes are prose. Markdown joins the line below a quote to it, and formatters then give that line a `> ` too."""

from __future__ import annotations

import re

from ..errors import Fault, Where
from ..model import Vocabulary
from .inline import is_bullet, unescaped, without_bullet
from .narrative import would_run


def is_quoted(line: str) -> bool:
    return without_bullet(line).lstrip().startswith(">") and line.strip() != ">>>"


class Quotes:
    """Makes sure that no step vanishes into a quote: it is a fault either before or after the formatter has run.

    In a quote of plain sentences, a step is taken to have been joined. Other quotes may show steps on purpose.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._last_line = -1  # the number of the quote's last line so far
        self._is_open = False  # whether the next line would continue a paragraph of the quote
        self._shows_steps = False

    def read_quoted(self, line: str, where: Where) -> None:
        text = unescaped(without_bullet(line).lstrip("> \t").rstrip())
        if where.line != self._last_line + 1:
            self._is_open = self._shows_steps = False
        runs = would_run(text, self.vocabulary)
        was_joined = runs and self._is_open and not self._shows_steps and not is_bullet(text)
        self._shows_steps |= runs or re.search("[:：]$|^#|```|~~~", text) is not None
        self._last_line, self._is_open = where.line, bool(text)
        if was_joined:
            fix = "to run it, remove its `> ` and put a blank line above it; to keep it prose, put a line `>` above it"
            raise Fault("a Markdown formatter may have joined this step to the quote above, where it does not run", fix)

    def read_unquoted(self, line: str, where: Where, in_acceptance: bool) -> None:
        if where.line != self._last_line + 1 or not self._is_open or is_bullet(line) or line.lstrip().startswith("#"):
            return
        runs = would_run(line, self.vocabulary)
        if (runs and self._shows_steps) or (in_acceptance and not runs):
            raise Fault("Markdown joins this line to the quote above", "put a blank line between them")
        if not runs:
            self._last_line = where.line
            self._shows_steps |= line.rstrip().endswith((":", "："))
