"""Combines conditions, and simplifies them by what is known already."""

from __future__ import annotations

from collections.abc import Sequence

from .terms import (
    ALL_STATUSES,
    ALWAYS,
    ELEMENT,
    LENGTH,
    NEVER,
    NULL,
    AllOf,
    AnyOf,
    ArrayLiteral,
    Choice,
    Claim,
    Constant,
    Every,
    Not,
    Predicate,
    Reading,
    StatusIn,
    Term,
    without_cast,
)

_OF_ANY_HOLDER = ("exists", "present", "truthy", "container")


def status_in(codes: frozenset[int]) -> Predicate:
    if codes >= ALL_STATUSES:
        return ALWAYS
    return StatusIn(codes) if codes else NEVER


def negated(condition: Predicate) -> Predicate:
    """Return the opposite, with `Not` only around a single claim or loop."""
    match condition:
        case Not(inner):
            return inner
        case StatusIn(codes):
            return status_in(ALL_STATUSES - codes)
        case AllOf(parts):
            return any_of(*map(negated, parts))
        case AnyOf(parts):
            return all_of(*map(negated, parts))
    return Not(condition)


def conjuncts(condition: Predicate) -> tuple[Predicate, ...]:
    """Return the conditions that must all hold for this one to hold."""
    return condition.conditions if isinstance(condition, AllOf) else (condition,)


def all_of(*conditions: Predicate) -> Predicate:
    parts = list(dict.fromkeys(part for condition in conditions for part in conjuncts(condition)))
    codes = ALL_STATUSES.intersection(*(part.codes for part in parts if isinstance(part, StatusIn)))
    parts = [*conjuncts(status_in(codes)), *(part for part in parts if not isinstance(part, StatusIn))]
    if NEVER in parts or any(isinstance(part, Not) and part.condition in parts for part in parts):
        return NEVER
    return parts[0] if len(parts) == 1 else AllOf(tuple(parts))


def any_of(*conditions: Predicate) -> Predicate:
    nested = (condition.conditions if isinstance(condition, AnyOf) else (condition,) for condition in conditions)
    parts: list[Predicate] = []
    for part in dict.fromkeys(part for group in nested for part in group):
        if parts and (merged := _as_one(parts[-1], part)):
            parts[-1] = merged
        else:
            parts.append(part)
    if ALWAYS in parts or any(isinstance(part, Not) and part.condition in parts for part in parts):
        return ALWAYS
    return parts[0] if len(parts) == 1 else AnyOf(tuple(parts))


def _as_one(first: Predicate, second: Predicate) -> Predicate | None:
    """Return two alternatives as one, if both list values for the same subject."""
    if isinstance(first, StatusIn) and isinstance(second, StatusIn):
        return status_in(first.codes | second.codes)
    if isinstance(first, Claim) and isinstance(second, Claim) and first.subject == second.subject:
        if _options(first) and _options(second):
            return Claim(first.subject, "in", ArrayLiteral(_options(first) + _options(second)))
    return None


def _options(claim: Claim) -> tuple[Term, ...]:
    if claim.op == "in" and isinstance(claim.value, ArrayLiteral):
        return claim.value.elements
    return (claim.value,) if claim.op == "eq" and claim.value else ()


def every(elements: Reading, condition: Predicate) -> Predicate:
    return ALWAYS if condition == ALWAYS else Every(elements, condition)


def some(elements: Reading, condition: Predicate) -> Predicate:
    return negated(every(elements, negated(condition)))


def choice(condition: Predicate, then: Term, otherwise: Term) -> Term:
    if condition == ALWAYS or then == otherwise:
        return then
    return otherwise if condition == NEVER else Choice(condition, then, otherwise)


def assuming(condition: Predicate, facts: Sequence[Predicate]) -> Predicate:
    """Return what is left of a condition where all the facts hold."""
    if condition in facts:
        return ALWAYS
    if isinstance(condition, AllOf | AnyOf):
        join = all_of if isinstance(condition, AllOf) else any_of
        return join(*(assuming(part, facts) for part in condition.conditions))
    if any(implies(fact, condition) for fact in facts):
        return ALWAYS
    opposite = negated(condition)
    return NEVER if any(implies(fact, opposite) for fact in facts) else condition


def without_repeats(parts: Sequence[Predicate]) -> list[Predicate]:
    """Return the parts of an "and" without those on the way to a later one, as `a` is in `a && a.b`."""

    def is_on_the_way(part: Predicate, later: Sequence[Predicate]) -> bool:
        is_plain = isinstance(part, Claim) and part.op in ("truthy", "present", "exists")
        return is_plain and any(isinstance(each, Claim) and implies(each, part) for each in later)

    return [part for index, part in enumerate(parts, 1) if not is_on_the_way(part, parts[index:])]


def chosen(term: Term, facts: Sequence[Predicate]) -> Term:
    """Return the term without the choices that the facts decide."""
    if not isinstance(term, Choice):
        return term
    condition = assuming(term.condition, facts)
    then = chosen(term.then, [*facts, *conjuncts(condition)])
    return choice(condition, then, chosen(term.otherwise, [*facts, *conjuncts(negated(condition))]))


def implies(fact: Predicate, condition: Predicate) -> bool:
    """Return whether the condition holds wherever the fact does. False may also mean that it is hard to tell."""
    if fact == condition:
        return True
    if isinstance(fact, StatusIn) and isinstance(condition, StatusIn):
        return fact.codes <= condition.codes
    if isinstance(fact, Every):
        fact = Claim(fact.elements, "type", Constant("array"))
    if isinstance(fact, Claim) and isinstance(condition, Not) and isinstance(condition.condition, Claim):
        return _excludes(fact, condition.condition)
    if not isinstance(fact, Claim) or not isinstance(condition, Claim):
        return False
    if fact.subject == condition.subject:
        return fact == condition or _implies_of_same(fact, condition)
    if not isinstance(fact.subject, Reading) or not isinstance(condition.subject, Reading):
        return False
    known, asked = without_cast(fact.subject), condition.subject
    if known == asked:
        return condition.op == "exists"
    if known.is_within(asked):
        below = known.steps[len(asked.steps)]
        if isinstance(below, int) or below == ELEMENT:
            return condition.op in (*_OF_ANY_HOLDER, "sized") or _type_of(condition) == "array"
        if isinstance(below, str):
            return condition.op in _OF_ANY_HOLDER or _type_of(condition) == "object"
        return condition.op in ("exists", "present")
    if _says_not_empty(fact):
        return asked == known.parent.then(0) and condition.op in ("exists", "present")
    return _says_not_empty(condition, exactly=True) and known.is_within(asked.parent.then(0))


def _excludes(fact: Claim, other: Claim) -> bool:
    """Return whether the other claim is an equality that the fact rules out."""
    if fact.subject != other.subject or other.op != "eq" or not isinstance(other.value, Constant):
        return False
    if fact.op == "truthy":
        return not other.value.value
    return other.value == NULL and implies(fact, Claim(fact.subject, "present"))


def _implies_of_same(fact: Claim, condition: Claim) -> bool:
    if condition.op == "present":
        may_be_null = (fact.value == NULL) or _type_of(fact) == "null" or fact.op in ("exists", "empty", "schema", "in")
        return not may_be_null and (fact.op != "eq" or bool(fact.value and fact.value.kind))
    if condition.op == "sized":
        return _type_of(fact) in ("array", "string")
    if condition.op == "container":
        return _type_of(fact) in ("array", "object", "string") or fact.op == "sized"
    if condition.op == "truthy":
        return _type_of(fact) in ("array", "object") or (fact.op == "eq" and fact.value == Constant(True))
    if condition.op == "type":
        return _type_of(fact) == _type_of(condition) != ""
    return condition.op == "exists" or (_says_not_empty(fact) and _says_not_empty(condition, exactly=True))


def _type_of(claim: Claim) -> str:
    """Return the type that the claim's subject has if the claim holds, or nothing."""
    if claim.op == "type" and isinstance(claim.value, Constant):
        return str(claim.value.value)
    return claim.value.kind if claim.op == "eq" and claim.value else ""


def _says_not_empty(claim: Claim, exactly: bool = False) -> bool:
    """Return whether the claim is that a length is above 0, or unless `exactly`, one that goes further."""
    if not isinstance(claim.subject, Reading) or claim.subject.steps[-1] != LENGTH:
        return False
    if (claim.op, claim.value) in (("gt", Constant(0)), ("ge", Constant(1))):
        return True
    is_positive = isinstance(claim.value, Constant) and claim.value.kind == "number" and claim.value.value > 0
    return not exactly and is_positive and claim.op in ("eq", "gt", "ge")
