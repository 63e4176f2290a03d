"""Parsed data and text that remember their lines."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from .. import limits
from ..errors import Fault, Where
from ..templates.template import Template
from ..values.numbers import as_json_number, parse_float

NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")


class Text(NamedTuple):
    """Consecutive lines of a source; `where` is the first."""

    where: Where
    lines: Sequence[str]

    def at(self, index: int) -> Where:
        return Where(self.where.source, self.where.line + index)

    def cut(self, start: int, end: int) -> Text:
        return Text(self.at(start), self.lines[start:end])

    def joined(self) -> str:
        return "\n".join(self.lines)


def dedent(lines: Sequence[str]) -> list[str]:
    """Remove the first line's indent. A later line with less, such as a heading, loses what it has."""
    first = next((line for line in lines if line.strip()), "")
    width = len(first) - len(first.lstrip(" \t"))
    return [line[:width].lstrip(" \t") + line[width:] if line.strip() else "" for line in lines]


class Map(dict[str, Any]):
    """A mapping that knows the line of each key."""

    __slots__ = ("lines",)

    def __init__(self) -> None:
        self.lines: dict[str, int] = {}

    def put(self, key: str, value: Any, line: int) -> Map:
        if key in self.lines:
            raise Fault(f"duplicate key `{key}`, first on line {self.lines[key]}", _on_duplicate(key))
        self[key] = value
        self.lines[key] = line
        return self


def _on_duplicate(key: str) -> str:
    if key in ("request", "items"):
        return "give each step its own fence, or make them a list: `- request: ...`"
    return "keep one; a list repeats a header, param or form field"


class Seq(list[Any]):
    """A list that knows the line of each element."""

    __slots__ = ("lines",)

    def __init__(self) -> None:
        self.lines: list[int] = []

    def put(self, value: Any, line: int) -> Seq:
        self.append(value)
        self.lines.append(line)
        return self


def place(container: Any, key: Any, default: Where) -> Where:
    """Return where a key or element was written. Data from Python has no lines of its own."""
    if isinstance(container, Map | Seq) and (line := container.lines[key]) != default.line:
        return Where(default.source, line)
    return default


def number(match: re.Match[str]) -> int | float:
    text = match[0]
    if len(text) > 4000 or (match.lastindex and not math.isfinite(float(text))):
        raise Fault("the number is too large", "put it in quotes to keep it as text")
    if not match.lastindex and text != "-0":
        return int(text)
    return parse_float(text)


def check_size(depth: int, values: int) -> None:
    if depth > limits.NESTING:
        raise Fault(f"the data is nested deeper than the limit of {limits.NESTING}")
    if values > limits.STEP_VALUES:
        raise Fault(f"the data has more than the limit of {limits.STEP_VALUES:,} values, with its aliases expanded")


def compiled(data: Any, where: Where, depth: int = 0) -> Any:
    """Return a plain copy of the data in which each string with `{{` is a Template."""
    if isinstance(data, str):
        return Template(data, where) if "{{" in data else data
    if not isinstance(data, dict | list | tuple):
        return as_json_number(data) if isinstance(data, Decimal) else data
    check_size(depth, 0)
    if isinstance(data, dict):
        copy = {}
        for key, value in data.items():
            at = place(data, key, where)
            copy[compiled(str(key), at)] = compiled(value, at, depth + 1)
        return copy
    return [compiled(value, place(data, index, where), depth + 1) for index, value in enumerate(data)]
