"""The placeholders of `matches`, such as `<uuid>`, which stand for any value of a kind."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from ..errors import Fault
from ..values.data import MISSING, is_number
from ..values.numbers import is_whole
from ..values.patterns import Pattern
from ..values.times import is_datetime

UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
KINDS: dict[str, Callable[[Any], bool]] = {
    "any": lambda value: True,
    "string": lambda value: isinstance(value, str),
    "number": is_number,
    "integer": lambda value: is_number(value) and is_whole(value),
    "boolean": lambda value: isinstance(value, bool),
    "array": lambda value: isinstance(value, list),
    "object": lambda value: isinstance(value, dict),
    "uuid": lambda value: isinstance(value, str) and UUID.fullmatch(value) is not None,
    "datetime": lambda value: isinstance(value, str) and is_datetime(value),
}
_SPELLING = re.compile(rf"<(?:(?P<kind>{'|'.join(KINDS)})(?P<mark>\?)?|regex(?P<early>\?)?(?: (?P<regex>.*))?)>", re.S)


class Placeholder(str):
    """A placeholder that was read. It is still its own text, so that reports and snapshots can write it."""

    is_optional: bool
    _test: Callable[[Any], bool]

    def admits(self, value: Any) -> bool:
        if self.is_optional and (value is None or value is MISSING):
            return True
        return value is not MISSING and self._test(value)


def is_placeholder(text: str) -> bool:
    return _SPELLING.fullmatch(text) is not None


def with_placeholders(data: Any) -> Any:
    """Return a copy of the data in which each text that spells a placeholder is one."""
    if isinstance(data, dict):
        return {key: with_placeholders(part) for key, part in data.items()}
    if isinstance(data, list):
        return [with_placeholders(part) for part in data]
    if not (isinstance(data, str) and (spelled := _SPELLING.fullmatch(data))):
        return data
    placeholder = Placeholder(data)
    if spelled["kind"]:
        placeholder.is_optional, placeholder._test = bool(spelled["mark"]), KINDS[spelled["kind"]]
        return placeholder
    if not (text := spelled["regex"]):
        raise Fault(f"`{data}` has no pattern, so it would prove nothing", "write it as <regex ^A-[0-9]+$>")
    # A `?` at the end belongs to the pattern, as in `https?`. Only after `$` would it make no sense there.
    has_late_mark = text.endswith("$?") and not text.endswith("\\$?")
    pattern = Pattern(text[:-1] if has_late_mark else text)
    placeholder.is_optional = has_late_mark or bool(spelled["early"])
    placeholder._test = lambda value: isinstance(value, str) and pattern.search(value) is not None
    return placeholder
