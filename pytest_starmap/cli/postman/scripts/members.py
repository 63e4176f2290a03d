"""The properties of values."""

from __future__ import annotations

import re
from collections.abc import Callable

from ..logic.conditions import choice, negated
from ..logic.terms import (
    AS_STRING,
    LENGTH,
    UNDEFINED,
    ArrayLiteral,
    Choice,
    Constant,
    Formula,
    ObjectLiteral,
    Opaque,
    Reading,
    Term,
)
from .trace import Function, Trace


def each_branch(trace: Trace, term: Choice, follow: Callable[[Term], Term]) -> Term:
    """Follow both branches of a choice, each under its condition."""
    with trace.under(term.condition):
        then = follow(term.then)
    with trace.under(negated(term.condition)):
        return choice(term.condition, then, follow(term.otherwise))


def length_of(term: Term) -> Term:
    match term:
        case Reading():
            return term.then(LENGTH, "number")
        case ArrayLiteral(elements):
            return Constant(len(elements))
        case Constant(value):
            return Constant(len(value)) if isinstance(value, str) else UNDEFINED
        case Choice(condition, then, otherwise):
            return choice(condition, length_of(then), length_of(otherwise))
        case Opaque():
            return term
    return Formula("{0} | length", (term,), "number")


def member(trace: Trace, holder: Term, key: str | int) -> Term:
    """Return `holder[key]`, and note that the script throws if the holder is null or missing."""
    if isinstance(holder, Choice):
        return each_branch(trace, holder, lambda branch: member(trace, branch, key))
    if isinstance(holder, Opaque):
        return holder
    if isinstance(holder, Function):
        return Opaque("a property of a function")
    trace.need(holder)
    if isinstance(holder, ObjectLiteral):
        return dict(holder.entries).get(str(key), UNDEFINED)
    if key == "length":
        return length_of(holder)
    match holder:
        case Reading() if holder.steps[-1] != AS_STRING:
            return holder.then(key)
        case ArrayLiteral(elements) if isinstance(key, int) and 0 <= key < len(elements):
            return elements[key]
        case ArrayLiteral() | Constant():
            return UNDEFINED
    return Formula("{0}[{1}]", (holder, Constant(key)))


def nested_member(trace: Trace, holder: Term, path: str) -> Term:
    """Return the member at a path such as `a.b[0].c`."""
    for key in re.findall(r"[^.\[\]]+", path):
        holder = member(trace, holder, int(key) if key.isdecimal() else key)
    return holder
