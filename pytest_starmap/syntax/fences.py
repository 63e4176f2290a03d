"""Markdown's multi-line constructs, inside which nothing else has its usual meaning."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..errors import Fault
from .keys import ROLE_KEYS
from .located import Text

_FENCE = re.compile(r"(\s*(?:(?:[-*+]|\d+[.)]) +)?)(?:(`{3,})([^`]*)|(~{3,})(.*))")


class Fence(NamedTuple):
    indent: int
    marker: str
    label: str
    example: bool
    todo: bool
    role: str  # the meta key that the fence states, if any


def opener(line: str) -> Fence | None:
    if ("```" not in line and "~~~" not in line) or not (match := _FENCE.fullmatch(line)):
        return None
    words = (match[3] or match[5] or "").lower().split()
    label, example, todo = words[0] if words else "", "example" in words, "todo" in words
    roles = [word for word in words if word in ROLE_KEYS and label in ("yaml", "yml") and not example and not todo]
    return Fence(len(match[1]), match[2] or match[4], label, example, todo, roles[0] if roles else "")


def fence_end(text: Text, start: int, fence: Fence) -> int:
    """The index of the line that closes the fence."""
    for index in range(start + 1, len(text.lines)):
        if fence.marker in text.lines[index] and (other := opener(text.lines[index])):
            is_bare = text.lines[index].lstrip().startswith(fence.marker)
            if other.indent > fence.indent + 3 or not is_bare:
                continue
            if other.label:
                # Markdown would read on, and swallow the next step as this fence's content.
                break
            return index
    fix = f"close it with {fence.marker}" + ", or put back the line that opened the one above" * (not fence.label)
    raise Fault("the fence is never closed", fix, text.at(start))


def comment_end(text: Text, start: int) -> int:
    """The index of the line on which the `<!--` comment ends."""
    for index in range(start, len(text.lines)):
        if index > start and text.lines[index].startswith("<!--"):
            break
        if "-->" in text.lines[index]:
            return index
    raise Fault("the `<!--` comment is never closed", "end it with -->", text.at(start))


def literal_end(text: Text, start: int, closer: re.Pattern[str], reopener: re.Pattern[str]) -> int:
    """The index of the `>>>` that closes a `<<<`."""
    for index in range(start + 1, len(text.lines)):
        if closer.fullmatch(text.lines[index]):
            return index
        if reopener.fullmatch(text.lines[index]):
            break
    raise Fault("`<<<` is never closed", "end the value with a line `>>>` (`# >>>` in a meta value)", text.at(start))
