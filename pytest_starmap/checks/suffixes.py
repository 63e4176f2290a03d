"""What can follow a `|` in a path. A function raises Fault when its input is of no use to it."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..errors import Fault
from ..templates.helpers import decoded, json_loads
from ..values.convert import to_float, to_int
from ..values.data import MISSING, a_type, as_text, child, from_base64, identity, is_number
from ..values.numbers import total
from ..values.ordering import ranks, sizes
from ..values.patterns import Pattern
from ..values.tokens import jwt_claims
from .jsonpath import JsonPath
from .xpath import XPath


@dataclass(frozen=True)
class Suffix:
    """A function on the value that a path has reached."""

    apply: Callable[..., Any]
    takes: tuple[type, ...] = (object,)
    whole_list: bool = False  # after `*` or a filter: applies to the list, not to each element
    lookup: bool = False  # after `*` or a filter: elements that it can't read drop out
    argument: Callable[[str], Any] | None = None  # checks and converts the text after the colon
    optional: bool = False  # the argument may be left out


def _numbers(values: list[Any]) -> list[Any]:
    for value in values:
        if not is_number(value):
            raise Fault(f"it needs numbers, and the list holds {a_type(value)}")
    return values


def _sorted(values: list[Any], order: Callable[[list[Any]], list[Any]] = ranks) -> list[Any]:
    return [value for _, value in sorted(zip(order(values), values, strict=True), key=lambda ranked: ranked[0])]


def _unique(values: list[Any]) -> list[Any]:
    first: dict[Any, Any] = {}
    for value in values:
        first.setdefault(identity(value), value)
    return list(first.values())


def _rank(text: str) -> float:
    if not 0 <= (rank := to_float(text)) <= 100:
        raise Fault("a percentile lies between 0 and 100")
    return rank


def _percentile(values: list[Any], rank: float) -> Any:
    """Return the value at the nearest rank, so that the answer is one that was really seen."""
    ordered = sorted(_numbers(values))
    return ordered[max(math.ceil(rank * len(ordered) / 100), 1) - 1] if ordered else MISSING


def _regex(value: Any, pattern: Pattern) -> Any:
    match = pattern.search(as_text(value))
    found = match and match[min(len(match.groups()), 1)]
    return MISSING if found is None else found


def _join(values: list[Any], glue: str = "") -> str:
    return glue.join(map(as_text, values))


def _separator(text: str) -> str:
    if not text:
        raise Fault("the separator is empty")
    return text


_LIST, _TEXT = (list,), (str,)

# `|pick:` is not here, since the parser splices its path in. Nor is `|default:`, which acts when there is no value.
SUFFIXES: dict[str, Suffix] = {
    "json": Suffix(json_loads, _TEXT, lookup=True),
    "len": Suffix(len, (list, dict, str), whole_list=True),
    "first": Suffix(lambda values: child(values, "first"), _LIST, whole_list=True),
    "last": Suffix(lambda values: child(values, "last"), _LIST, whole_list=True),
    "int": Suffix(to_int),
    "float": Suffix(to_float),
    "str": Suffix(as_text),
    "lower": Suffix(str.lower, _TEXT),
    "upper": Suffix(str.upper, _TEXT),
    "trim": Suffix(str.strip, _TEXT),
    "keys": Suffix(list, (dict,)),
    "sort": Suffix(_sorted, _LIST, whole_list=True),
    "unique": Suffix(_unique, _LIST, whole_list=True),
    "sum": Suffix(lambda values: total(_numbers(values)), _LIST, whole_list=True),
    "min": Suffix(lambda values: child(_sorted(values, sizes), "first"), _LIST, whole_list=True),
    "max": Suffix(lambda values: child(_sorted(values, sizes), "last"), _LIST, whole_list=True),
    "percentile": Suffix(_percentile, _LIST, whole_list=True, argument=_rank),
    "join": Suffix(_join, _LIST, whole_list=True, argument=str, optional=True),
    "split": Suffix(str.split, _TEXT, argument=_separator),
    "regex": Suffix(_regex, (str, int, float), lookup=True, argument=Pattern),
    "b64decode": Suffix(lambda text: decoded(from_base64(text)), _TEXT),
    "jwt": Suffix(jwt_claims, _TEXT),
    "jsonpath": Suffix(lambda value, query: query.find(value), (dict, list), lookup=True, argument=JsonPath),
    "xpath": Suffix(lambda text, query: query.find(text), _TEXT, lookup=True, argument=XPath),
}
