"""RFC 9535 JSONPath."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Iterator
from typing import Any

from ..errors import Fault
from ..values.data import MISSING, a_type
from ..values.numbers import parse_float
from ..values.ordering import sizes
from ..values.patterns import Pattern
from .absence import NoEvidence, is_blank, keys_of, resembling, why_never_among, why_never_equal

_DOT = re.compile(r"\\.|\[(?:\\.|[^\]\\])*+\]|\.", re.DOTALL)


class Matches(list[Any]):
    """What a query found. Like the list that a filter gives, it exists only if it has an element."""


class Unnamed(Matches):
    """What `..name` finds if nothing has that name. It shows that the name is absent, and nothing about its values."""


@functools.cache
def _environment() -> Any:
    """Return the library's environment, with match() and search() under our time limit."""
    from jsonpath_rfc9535 import JSONPathEnvironment
    from jsonpath_rfc9535.function_extensions import Match

    class TimedMatch(Match):
        def __init__(self, frame: str) -> None:
            self.frame = frame

        def __call__(self, string: Any, pattern: Any) -> bool:
            if not (isinstance(string, str) and isinstance(pattern, str)):
                return False
            # In JSONPath's patterns, a dot matches neither kind of line break.
            translated = _DOT.sub(lambda token: r"[^\r\n]" if token[0] == "." else token[0], pattern)
            return Pattern(pattern, self.frame.format(translated)).search(string) is not None

    environment = JSONPathEnvironment()
    environment.function_extensions.update(match=TimedMatch(r"\A(?:{})\Z"), search=TimedMatch("{}"))
    return environment


def _inner_expressions(expression: Any) -> Iterator[Any]:
    """Yield a filter's expression and all that it is made of."""
    yield expression
    operands = [getattr(expression, name, None) for name in ("expression", "left", "right")]
    for operand in (*operands, *getattr(expression, "args", ())):
        if operand is not None:
            yield from _inner_expressions(operand)


def _filter_parts(segment: Any) -> list[Any]:
    filters = [selector.expression for selector in segment.selectors if hasattr(selector, "expression")]
    return [part for expression in filters for part in _inner_expressions(expression)]


def _children(value: Any, at_any_depth: bool) -> Iterator[Any]:
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield part
        if at_any_depth:
            yield from _children(part, at_any_depth)


class JsonPath:
    """A compiled query."""

    def __init__(self, text: str) -> None:
        from jsonpath_rfc9535.filter_expressions import FloatLiteral

        try:
            self._query = _environment().compile(text)
        except Exception as error:
            raise Fault(f"`{text}` is not valid JSONPath: {error}") from None
        self.text = text
        self._is_singular = self._query.singular_query()
        for segment in self._query.segments:
            for part in _filter_parts(segment):
                if isinstance(part, FloatLiteral):
                    part.value = parse_float(part.token.value)  # the library has rounded it

    def find(self, value: Any) -> Any:
        """Return the one value if the query can name only one, and else a list. A name that nothing has is MISSING."""
        from jsonpath_rfc9535 import JSONPathError

        try:
            if found := self._query.find(value).values():
                return found[0] if self._is_singular else Matches(found)
            return self._nothing(value)
        except JSONPathError as error:
            raise Fault(str(error)) from None

    def _nothing(self, root: Any) -> Any:
        """Return what an empty answer means, going by the first segment that found nothing."""
        from jsonpath_rfc9535.selectors import IndexSelector, NameSelector

        segments = self._query.segments
        position, reached = _dead_end(segments, [root])
        segment, rest = segments[position], segments[position + 1 :]
        at_any_depth = str(segment).startswith("..")
        elements = [part for value in reached for part in _children(value, at_any_depth)]
        filled = [value for value in reached if not is_blank(value)]
        if not all(isinstance(selector, NameSelector | IndexSelector) for selector in segment.selectors):
            if filled and not any(isinstance(value, list | dict) for value in filled):
                raise NoEvidence(f"{a_type(filled[0])} has no elements")
            for expression in _filter_parts(segment) if elements else ():
                _demand_evidence(expression, elements, root)
            return Matches()
        if any(map(_filter_parts, rest)) or (not at_any_depth and filled and "[*]" in map(str, rest)):
            raise NoEvidence(f"there is no {segment} to look in")
        if rest:
            _refuse_slip(segment, reached)
        if at_any_depth:
            return Unnamed()
        if hasattr(segment.selectors[0], "name") and filled and not any(isinstance(value, dict) for value in filled):
            raise NoEvidence(f"{a_type(filled[0])} has no keys")
        return MISSING


def _dead_end(segments: Any, values: list[Any]) -> tuple[int, list[Any]]:
    """Return the position of the first segment that finds nothing, and the values that it looked in."""
    from jsonpath_rfc9535 import JSONPathQuery

    reached = values
    for position in range(len(segments)):
        query = JSONPathQuery(env=_environment(), segments=segments[: position + 1])
        if not (found := [part for value in values for part in query.find(value).values()]):
            break
        reached = found
    return position, reached


def _refuse_slip(segment: Any, holders: list[Any]) -> None:
    name = getattr(segment.selectors[0], "name", "")
    if near := resembling(name, dict.fromkeys(key for holder in holders for key in keys_of(holder))):
        raise NoEvidence(f"no element has `{name}`", f"did you mean `{near[0]}`?")


def _demand_evidence(expression: Any, elements: list[Any], root: Any) -> None:
    """Raise if this part of a filter that passed no element could not have passed one."""
    from jsonpath_rfc9535 import filter_expressions as parts

    def values_of(operand: Any) -> list[Any]:
        starts = elements if isinstance(operand, parts.RelativeFilterQuery) else [root]
        return [value for start in starts for value in operand.query.find(start).values()]

    if isinstance(expression, parts.RelativeFilterQuery) and not values_of(expression):
        position, reached = _dead_end(expression.query.segments, elements)
        _refuse_slip(expression.query.segments[position], reached)
    is_comparison = isinstance(expression, parts.ComparisonExpression)
    operands = [expression.left, expression.right] if is_comparison else getattr(expression, "args", [])
    literals = [operand.value for operand in operands if isinstance(operand, parts.FilterExpressionLiteral)]
    for operand in operands:
        if not isinstance(operand, parts.FilterQuery) or not operand.query.singular_query():
            continue
        if not (values := values_of(operand)):
            raise NoEvidence(f"no element has {operand}")
        if not literals:
            continue
        if is_comparison and expression.operator in ("==", "!="):
            others = [] if literals[0] in values and type(literals[0]) in map(type, values) else values
            reasons = [why_never_among(literals[0], others)]
        else:
            reasons = [why_never_equal(value, literals[0]) for value in values if not is_blank(value)]
            reasons += [_why_misordered(value, literals[0]) for value in values if is_comparison]
        if reason := next(filter(None, reasons), ""):
            raise NoEvidence(reason)


def _why_misordered(value: Any, bound: Any) -> str:
    """Return why JSONPath, which orders all text by its characters, misjudges these two."""
    if not (value and isinstance(value, str) and isinstance(bound, str)):
        return ""
    try:
        left, right = sizes([value, bound])
    except Fault:
        left, right = value, bound  # `|float` is not to be had here, so only a wrong answer is refused
        with contextlib.suppress(ValueError):
            left, right = float(value), float(bound)
    if (left < right, left > right) == (value < bound, value > bound):
        return ""
    return "JSONPath orders text by its characters, which misleads here; filter with [?key > value] in the path"
