"""Fences, comments and `<<<` literals: the spans of lines inside which nothing has its usual meaning."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import Fault, one_typo_from
from ..model import HOOKS
from .inline import comment_start, without_bullet
from .keys import ROLE_KEYS
from .located import Text

YAML_LABELS = ("yaml", "yml")
_FENCE = re.compile(r"(\s*(?:(?:[-*+]|\d+[.)]) +)?)(?:(`{3,})([^`]*)|(~{3,})(.*))")
_ATTRIBUTE = re.compile(r"""(?:\w+=)?(?:"[^"]*"|'[^']*')|\w+=\S*""")


class Fence(NamedTuple):
    """The line that opens a fence. `words` are those of its label, without attributes such as `title="..."`."""

    indent: int
    marker: str
    language: str
    words: tuple[str, ...]

    @property
    def is_shown_only(self) -> bool:
        """Whether the label says that nothing in the fence runs."""
        return "example" in self.words or "todo" in self.words


class Comment(NamedTuple):
    """An HTML comment: the index of its last line, and the text before and after it."""

    last: int
    before: str
    after: str


def opener(line: str) -> Fence | None:
    """Return the fence that the line opens or closes, if any."""
    return _fence(line) if "```" in line or "~~~" in line else None


@functools.lru_cache(maxsize=64)
def _fence(line: str) -> Fence | None:
    if not (match := _FENCE.fullmatch(line)):
        return None
    label = (match[3] or match[5] or "").strip().lower()
    words = tuple(re.findall(r"[^\s,:(){}\[\]]+", _ATTRIBUTE.sub(" ", label)))
    return Fence(len(match[1]), match[2] or match[4], label.split()[0] if label else "", words)


def role_of(fence: Fence) -> str | None:
    """Return the meta key that the fence states. A label that nearly states one is a fault."""
    if fence.words in ((), ("yaml",)) or fence.is_shown_only:
        return None
    roles = [word for word in fence.words if word in ROLE_KEYS]
    if len(roles) > 1:
        raise Fault(f"the label names both `{roles[0]}` and `{roles[1]}`", "give each its own fence")
    if roles and fence.language in YAML_LABELS:
        return roles[0]
    if fence.language in (*YAML_LABELS, "json", "text", "python", *ROLE_KEYS):
        for word in fence.words:
            if word in ("cfg", *HOOKS) or word.removeprefix("global_") in set(ROLE_KEYS) - {word}:
                raise Fault(f"`{word}` can't be part of this label", "the file's settings go in a fence labelled `cfg`")
            if near := word if word in ROLE_KEYS else one_typo_from(word, ROLE_KEYS):
                fix = f"did you mean `yaml {near}`? If not, remove `{word}`"
                raise Fault(f"this label does not make the fence the task's `{near}`", fix)
    return None


def fence_end(text: Text, start: int, fence: Fence) -> int:
    """Return the index of the line that closes the fence."""
    lines, marker = text.lines, fence.marker
    for index in range(start + 1, len(lines)):
        if marker in lines[index] and (other := opener(lines[index])):
            if other.indent > fence.indent + 3 or not lines[index].lstrip().startswith(marker):
                continue
            if other.language:
                # Markdown would read on, and swallow the next step as this fence's content.
                break
            return index
    fix = f"close it with {marker}"
    if not fence.language:
        fix += ", or put back the line that opened the one above"
    raise Fault("the fence is never closed", fix, text.at(start))


def comment_at(lines: Sequence[str], start: int, unread: str) -> Comment | None:
    """Return the comment that starts in `unread`, which is what remains of the line at `start`.

    As in Markdown, a comment that follows text must end within its paragraph.
    """
    if (column := comment_start(unread)) is None:
        return None
    before = unread[:column]
    follows_text = bool(without_bullet(before).strip())
    for index in range(start, len(lines)):
        line = unread[column + 2 :] if index == start else lines[index]
        if index > start and (
            line.lstrip().startswith("<!--") or (follows_text and (not line.strip() or "<!--" in line))
        ):
            break
        if "-->" in line:
            return Comment(index, before if follows_text else "", line.partition("-->")[2])
    return None


def literal_end(text: Text, start: int, closer: re.Pattern[str], reopener: re.Pattern[str]) -> int:
    """Return the index of the `>>>` that closes a `<<<`."""
    for index in range(start + 1, len(text.lines)):
        if closer.fullmatch(text.lines[index]):
            return index
        if reopener.fullmatch(text.lines[index]):
            break
    raise Fault("`<<<` is never closed", "end the value with a line `>>>` (`# >>>` in a meta value)", text.at(start))
