"""The comparisons that an assert can make."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..errors import Fault, Source, describe, suggest
from ..values.data import MISSING, a_type, as_text, equal, is_empty, is_number, type_name
from .suffixes import compile_regex

_TYPES = ("string", "number", "integer", "boolean", "null", "array", "object")


class Mismatch(Exception):
    """A comparison fails for a reason worth telling. `inner` is (keys, actual, expected) of the part at fault."""

    def __init__(self, reason: str, inner: tuple[tuple[str, ...], Any, Any] | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.inner = inner


class Incomparable(Mismatch):
    """The op does not apply to values of these types."""


@dataclass(frozen=True)
class Op:
    name: str
    holds: Callable[[Any, Any], bool]
    # Checks the expected value and gives it in the form that `holds` takes. None: the op takes no value.
    accepts: Callable[[Any, Source], Any] | None = lambda value, source: value


def _incomparable(actual: Any, expected: Any) -> Mismatch:
    return Incomparable(f"can't compare {a_type(actual)} with {a_type(expected)}")


def clash(left: Any, right: Any) -> bool:
    """Text against a number or boolean: they always differ, so the check would prove nothing."""
    return any(isinstance(a, str) and isinstance(b, int | float) for a, b in ((left, right), (right, left)))


def _ne(actual: Any, expected: Any) -> bool:
    if clash(actual, expected):
        raise _incomparable(actual, expected)
    return not equal(actual, expected)


def _ordering(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def holds(actual: Any, expected: Any) -> bool:
        if (is_number(actual) and is_number(expected)) or (isinstance(actual, str) and isinstance(expected, str)):
            return compare(actual, expected)
        raise _incomparable(actual, expected)

    return holds


def _contains(actual: Any, expected: Any) -> bool:
    if isinstance(actual, list):
        return any(equal(element, expected) for element in actual)
    if isinstance(actual, str | dict) and isinstance(expected, str):
        return expected in actual
    raise Incomparable(f"can't look for {a_type(expected)} in {a_type(actual)}")


def _not_in(actual: Any, options: list[Any]) -> bool:
    if all(type_name(option) != type_name(actual) for option in options):
        for option in options:
            _ne(actual, option)
    return not _contains(options, actual)


def _not_contains(actual: Any, expected: Any) -> bool:
    return _not_in(expected, actual) if isinstance(actual, list) else not _contains(actual, expected)


def _on_text(test: Callable[[str, str], bool]) -> Callable[[Any, Any], bool]:
    def holds(actual: Any, expected: Any) -> bool:
        if isinstance(actual, str) and isinstance(expected, str):
            return test(actual, expected)
        raise _incomparable(actual, expected)

    return holds


def _regex(actual: Any, pattern: str) -> bool:
    if not (isinstance(actual, str) or is_number(actual)):
        raise Incomparable(f"can't search {a_type(actual)} for a pattern")
    return compile_regex(pattern).search(as_text(actual)) is not None


def _has_type(actual: Any, name: str) -> bool:
    return is_number(actual) and actual % 1 == 0 if name == "integer" else type_name(actual) == name


def first_difference(actual: Any, expected: Any, exact: bool) -> tuple[tuple[str, ...], Any, Any] | None:
    """Where two values part. Unless `exact`, the actual objects may have more keys."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        parts = [(key, actual.get(key, MISSING), value) for key, value in expected.items()]
        if exact:
            parts += [(key, value, MISSING) for key, value in actual.items() if key not in expected]
    elif isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        parts = [(str(index), *pair) for index, pair in enumerate(zip(actual, expected, strict=True))]
    else:
        return None if equal(actual, expected) else ((), actual, expected)
    for key, mine, theirs in parts:
        if found := first_difference(mine, theirs, exact):
            return (key, *found[0]), found[1], found[2]
    return None


def _subset(actual: Any, expected: Any) -> bool:
    if found := first_difference(actual, expected, exact=False):
        raise Mismatch("", found)
    return True


def _filled(value: Any, source: Source) -> Any:
    if is_empty(value):
        raise Fault("the value is empty, so the check would prove nothing", "give a value, or use `exists`")
    return value


def _a_list(value: Any, source: Source) -> Any:
    if not isinstance(value, list):
        raise Fault(f"the value must be a list, not {a_type(value)}", 'write it as [200, 201] or ["a", "b"]')
    return value


def _a_pattern(value: Any, source: Source) -> str:
    if isinstance(_filled(value, source), list | dict):
        raise Fault(f"a pattern is text, not {a_type(value)}", "put it in single quotes")
    return compile_regex(as_text(value)).pattern


def _a_type_name(value: Any, source: Source) -> str:
    if (name := as_text(value)) not in _TYPES:
        raise Fault(f"unknown type `{name}`", suggest(name, _TYPES))
    return name


def custom_op(name: str, function: Callable[..., Any]) -> Op:
    """An op from a plugin: a function of (actual, value), or of (actual) alone."""
    takes_value = len(inspect.signature(function).parameters) != 1

    def holds(actual: Any, expected: Any) -> bool:
        try:
            answer = function(actual, expected) if takes_value else function(actual)
        except AssertionError as error:
            raise Mismatch(str(error)) from None
        except Exception as error:
            raise Fault(f"the op `{name}` raised {describe(error)}") from None
        if not isinstance(answer, bool):
            raise Fault(f"the op `{name}` returned {a_type(answer)}", "make it return True or False")
        return answer

    return Op(name, holds) if takes_value else Op(name, holds, None)


# `schema` reads files, so it is added where files can be read.
OPS = (
    Op("eq", equal),
    Op("ne", _ne),
    *(Op(name, _ordering(getattr(operator, name))) for name in ("gt", "ge", "lt", "le")),
    Op("contains", _contains, _filled),
    Op("not_contains", _not_contains, _filled),
    Op("in", lambda actual, options: _contains(options, actual), _a_list),
    Op("not_in", _not_in, _a_list),
    Op("exists", lambda actual, _: True, None),
    Op("not_exists", lambda actual, _: False, None),
    Op("empty", lambda actual, _: is_empty(actual), None),
    Op("not_empty", lambda actual, _: not is_empty(actual), None),
    Op("regex", _regex, _a_pattern),
    Op("starts_with", _on_text(str.startswith), _filled),
    Op("ends_with", _on_text(str.endswith), _filled),
    Op("type", _has_type, _a_type_name),
    Op("subset", _subset),
)
