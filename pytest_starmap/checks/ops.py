"""The comparisons that an assert can make."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ..errors import Fault, Source, describe, suggest
from ..values.data import GARBLED, Garbled, a_type, as_text, equal, is_empty, is_number, type_name
from ..values.ordering import sizes
from ..values.patterns import Pattern
from .absence import ONLY_KEYS, why_disguised, why_never_among, why_never_equal, why_not_in_text
from .differences import Comparison, Difference
from .placeholders import KINDS

_TYPES = ("string", "number", "integer", "boolean", "null", "array", "object")


class Mismatch(Exception):
    """A comparison fails for a reason worth telling."""

    def __init__(self, reason: str, differences: Iterable[Difference] = ()) -> None:
        super().__init__(reason)
        self.reason = reason
        self.differences = list(differences)


class Incomparable(Mismatch):
    """The op can't tell anything about these values, so its opposite would not hold either."""


@dataclass(frozen=True)
class Op:
    """A comparison. `holds` and `differences` take the actual value, and the expected one as `accepts` returned it."""

    name: str
    holds: Callable[[Any, Any], bool]
    # Raises Fault if the expected value is of no use to the op. None if the op takes no value.
    accepts: Callable[[Any, Source], Any] | None = lambda value, source: value
    differences: Callable[[Any, Any], Iterable[Difference]] | None = None  # none, exactly if it holds
    in_any_order: Op | None = None  # what runs in its place under `any_order: true`


def _demand_evidence(reason: str) -> bool:
    """Return True, unless there is a reason why finding nothing proves nothing."""
    if reason:
        raise Incomparable(reason)
    return True


def _ne(actual: Any, expected: Any) -> bool:
    return not equal(actual, expected) and _demand_evidence(why_never_equal(actual, expected))


def _ordering(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def holds(actual: Any, expected: Any) -> bool:
        try:
            return compare(*sizes([actual, expected]))
        except Fault as fault:
            raise Incomparable(fault.cause) from None

    return holds


def _contains(actual: Any, expected: Any) -> bool:
    if isinstance(actual, list):
        return any(equal(element, expected) for element in actual)
    if isinstance(actual, str | dict) and isinstance(expected, str):
        return expected in actual
    raise Incomparable(f"can't look for {a_type(expected)} in {a_type(actual)}")


def _not_contains(actual: Any, expected: Any) -> bool:
    if _contains(actual, expected):
        return False
    if isinstance(actual, list):
        return _demand_evidence(why_never_among(expected, actual))
    if isinstance(actual, str):
        return _demand_evidence(why_not_in_text(expected, actual))
    if expected in actual.values():
        raise Incomparable(ONLY_KEYS)
    return _demand_evidence(why_disguised(expected, list(actual)))


def _not_in(actual: Any, options: list[Any]) -> bool:
    if _contains(options, actual):
        return False
    # Options of several types, as in [null, false, ""], are meant for a value of any type.
    spans_types = len({type_name(option) for option in options if option is not None}) > 1
    return _demand_evidence((why_disguised if spans_types else why_never_among)(actual, options))


def _on_text(test: Callable[[str, str], bool]) -> Callable[[Any, Any], bool]:
    def holds(actual: Any, expected: Any) -> bool:
        if isinstance(actual, str) and isinstance(expected, str):
            return test(actual, expected)
        raise Incomparable(f"can't compare {a_type(actual)} with {a_type(expected)}")

    return holds


def _regex(actual: Any, pattern: Pattern) -> bool:
    if not (isinstance(actual, str) or is_number(actual)):
        raise Incomparable(f"can't search {a_type(actual)} for a pattern")
    if isinstance(actual, Garbled) and ("(?!" in pattern.text or "(?<!" in pattern.text):
        raise Incomparable(GARBLED)
    return pattern.search(as_text(actual)) is not None


def _has_type(actual: Any, name: str) -> bool:
    return KINDS["integer"](actual) if name == "integer" else type_name(actual) == name


def _filled(value: Any, source: Source) -> Any:
    if is_empty(value):
        raise Fault("the value is empty, so the check would prove nothing", "give a value, or use `exists`")
    return value


def _some_keys(value: Any, source: Source) -> Any:
    if value == {}:
        raise Fault("every object has the subset {}, so the check would prove nothing", "give keys, or use `type`")
    return value


def _a_list(value: Any, source: Source) -> Any:
    if not isinstance(value, list):
        raise Fault(f"the value must be a list, not {a_type(value)}", 'write it as [200, 201] or ["a", "b"]')
    return value


def _a_pattern(value: Any, source: Source) -> Pattern:
    if isinstance(_filled(value, source), list | dict):
        raise Fault(f"a pattern is text, not {a_type(value)}", "put it in single quotes")
    return Pattern(as_text(value))


def _a_type_name(value: Any, source: Source) -> str:
    if (name := as_text(value)) not in _TYPES:
        raise Fault(f"unknown type `{name}`", suggest(name, _TYPES))
    return name


def _whole_value_op(name: str, accepts: Callable[[Any, Source], Any], comparison: Comparison) -> Op:
    unordered = comparison._replace(any_order=True)
    return Op(
        name, comparison.fits, accepts, comparison.differences, Op(name, unordered.fits, accepts, unordered.differences)
    )


def custom_op(name: str, function: Callable[..., Any]) -> Op:
    """Return the op for a plugin's function of (actual, value), or of (actual) alone."""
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


# `schema` and `matches` read files, so they are added in `contracts`, where files can be read.
OPS = (
    _whole_value_op("eq", lambda value, source: value, Comparison()),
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
    _whole_value_op("subset", _some_keys, Comparison(allows_more_keys=True)),
)
