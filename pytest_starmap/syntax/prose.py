"""Keeps track of a text's prose, and of the part of it that states acceptance."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..errors import Where

_ACCEPTANCE = r"""(?ix)
    [\W_]*+ (?: [\d.一二三四五六七八九十]+ [、)）]? \s* )?       # decoration, and a section number
    (?: 验收要求 | 逐项验收 | 整体验收 | 通过标准 | Acceptance (?:\ criteria)? ) (?:如下)?
    (?: \s* [(（] [^()（）]* [)）] )? [\]*_]*                    # a remark in brackets
    (?: (?: 】?\s*[:：] | 】 | \ [-–—]\  | (?P<space>(?<![a-z])\s) ) [*_\s]* (?P<statement>.*)
      | \s* \{\#[\w-]+\} | [^\w.。,，;；]+ )?                      # or else an anchor, or decoration
    """
_EMPHASIS_TAG = r"</?(?:h[1-6]|b|strong|summary)>"
# A label such as `Acceptance:` ranks below all headings.
LABEL_LEVEL = 7


class ProseLine(NamedTuple):
    """A line that does not run, and so must state no comparison. `language` is that of the fence around it."""

    text: str
    where: Where
    language: str | None = None
    is_heading: bool = False


def after_acceptance_label(text: str, is_heading: bool = False) -> str | None:
    """Return what follows a label such as `Acceptance:`, or None if the text doesn't start with one."""
    match = re.fullmatch(_ACCEPTANCE, re.sub(_EMPHASIS_TAG, "", text))
    # A sentence may start with the same words, as in 通过标准 HTTP 接口, so only a heading can do without the colon.
    if not match or (match["space"] and not is_heading):
        return None
    return match["statement"] or ""


class Prose:
    """Is told of all that a text holds, in order. Passages are ranges of line numbers."""

    def __init__(self) -> None:
        self.first: Where | None = None
        self.lines: list[ProseLine] = []
        self.passages: list[range] = []
        self.unchecked: list[range] = []
        self._level: int | None = None  # of the heading over the acceptance that is being read
        # Headings, and lines that end in a colon, state nothing of their own if checks follow them.
        self._headings: list[range] = []
        self._captions: list[range] = []

    @property
    def in_acceptance(self) -> bool:
        return self._level is not None

    def add(self, where: Where, length: int = 1, is_caption: bool = False, is_todo: bool = False) -> None:
        """Take a line or a fence of prose."""
        self.first = self.first or where
        self.passages.append(passage := range(where.line, where.line + length))
        if self.in_acceptance and is_caption:
            self._captions.append(passage)
        elif self.in_acceptance or is_todo:
            self.unchecked += [*self._captions, passage]
            self._captions, self._headings = [], []

    def add_shown(self, where: Where) -> None:
        """Take a quote or an example, by which the author says that it is not meant to run."""
        self.first = self.first or where
        self.meet_step()

    def meet_heading(self, where: Where, level: int, is_acceptance: bool) -> None:
        if self._level is not None and level <= self._level:
            self.end_acceptance()
        if is_acceptance:
            self.first = self.first or where
            self._level = level if self._level is None else self._level
        if self.in_acceptance and (is_acceptance or level > 1):
            self._headings.append(range(where.line, where.line + 1))

    def meet_step(self, is_action: bool = False) -> None:
        """Note a step or check, which is what the headings and captions above it introduce."""
        self._captions, self._headings = [], []
        if is_action and self._level == LABEL_LEVEL:
            self._level = None

    def end_acceptance(self) -> None:
        self.passages += self._headings
        self.unchecked += [*self._headings, *self._captions]
        self._captions, self._headings, self._level = [], [], None
