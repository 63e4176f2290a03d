"""JavaScript's operators on terms."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from ..logic.claims import TypeOf, claim, has_type, loosely_equal, truthy
from ..logic.conditions import choice, negated
from ..logic.terms import (
    UNDEFINED,
    ArrayLiteral,
    Choice,
    Constant,
    Formula,
    ObjectLiteral,
    Term,
    Untranslatable,
    concatenated,
    text_of,
)
from .dates import DateObject
from .members import member
from .trace import Builtin, Trace

_ORDERS = {">": "gt", ">=": "ge", "<": "lt", "<=": "le"}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
}


def unary(symbol: str, operand: Term) -> Term:
    match symbol:
        case "!":
            return negated(truthy(operand))
        case "typeof":
            return TypeOf(operand)
        case "void":
            return UNDEFINED
        case "-":
            return _arithmetic("-", Constant(0), operand)
        case "+":
            return _as_number(operand)
    raise Untranslatable(f"the operator `{symbol}`")


def binary(trace: Trace, symbol: str, left: Term, right: Term) -> Term:
    """Return the result of an operator that always evaluates both sides."""
    if symbol in ("===", "!==", "==", "!="):
        if isinstance(left, ArrayLiteral | ObjectLiteral) or isinstance(right, ArrayLiteral | ObjectLiteral):
            raise Untranslatable(f"`{symbol}` on a list or an object, which does not compare their contents")
        same = claim(left, "eq", right) if len(symbol) == 3 else loosely_equal(left, right)
        return same if symbol[0] == "=" else negated(same)
    if symbol in _ORDERS:
        if "number" in (left.kind, right.kind):
            left, right = (_as_number(side) if side.kind == "string" else side for side in (left, right))
        return claim(left, _ORDERS[symbol], right)
    if symbol == "in":
        return claim(member(trace, right, text_of(left, "a property's name")), "exists")
    if symbol == "instanceof" and right == Builtin("Array"):
        return has_type(left, "array")
    if symbol == "+" and "string" in (left.kind, right.kind):
        return concatenated(left, right)
    if symbol == "+" and isinstance(left, Choice):
        then, otherwise = (binary(trace, "+", branch, right) for branch in (left.then, left.otherwise))
        return choice(left.condition, then, otherwise)
    if symbol in _ARITHMETIC:
        return _arithmetic(symbol, left, right)
    raise Untranslatable(f"the operator `{symbol}`")


def _as_number(term: Term) -> Term:
    if isinstance(term, DateObject):
        return term.milliseconds
    return term if term.kind == "number" else Formula("json_loads({0} ~ '')", (term,), "number")


def _arithmetic(symbol: str, left: Term, right: Term) -> Term:
    left, right = (_as_number(side) if side.kind else side for side in (left, right))
    if isinstance(left, Constant) and isinstance(right, Constant) and (right.value or symbol in "+-*"):
        number = _ARITHMETIC[symbol](left.value, right.value)
        return Constant(int(number) if number % 1 == 0 else number)
    is_number = symbol != "+" or "number" in (left.kind, right.kind)
    return Formula(f"{{0}} {symbol} {{1}}", (left, right), "number" if is_number else "")
