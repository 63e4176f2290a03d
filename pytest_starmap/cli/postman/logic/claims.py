"""Makes claims with JavaScript's meaning, and decides at once those that need no run."""

from __future__ import annotations

import functools
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from ....values.data import MISSING, equal, is_number, try_json
from .conditions import all_of, any_of, assuming, conjuncts, negated, some, status_in
from .terms import (
    ALL_STATUSES,
    ALWAYS,
    FIRST,
    LENGTH,
    NEVER,
    NULL,
    REASON,
    STATUS,
    UNDEFINED,
    Alias,
    AllOf,
    AnyOf,
    ArrayLiteral,
    Choice,
    Claim,
    Constant,
    ElementFilter,
    Not,
    ObjectLiteral,
    Predicate,
    Reading,
    RegexLiteral,
    Stored,
    Term,
    Untranslatable,
    as_string,
    walk,
)

_MIRRORED = {"eq": "eq", "gt": "lt", "ge": "le", "lt": "gt", "le": "ge"}
_REASONS = {status.value: status.phrase for status in HTTPStatus} | {
    # Python 3.13 renamed these two; servers and Postman still use the older phrases.
    413: "Payload Too Large",
    422: "Unprocessable Entity",
}


@dataclass(frozen=True)
class TypeOf(Term):
    """The result of `typeof`."""

    subject: Term
    kind = "string"


@dataclass(frozen=True)
class Position(Term):
    """The result of `indexOf` or `search`, of which only "found" and "not found" can be told."""

    found: Predicate
    kind = "number"


def claim(subject: Term, op: str, value: Term | None = None) -> Predicate:
    """Return the condition that `subject op value` holds."""
    if isinstance(subject, Choice):
        return _either(subject, lambda branch: claim(branch, op, value))
    if isinstance(value, Choice) and op == "eq":
        return _either(value, lambda branch: claim(subject, op, branch))
    if op in _MIRRORED and value and _rank(value) > _rank(subject):
        return claim(value, _MIRRORED[op], subject)
    if op == "contains" and isinstance(subject, ArrayLiteral) and value:
        return claim(value, "in", subject)
    if op == "in" and isinstance(value, ArrayLiteral):
        if isinstance(subject, TypeOf) or UNDEFINED in value.elements or len(value.elements) < 2:
            return any_of(*(claim(subject, "eq", option) for option in value.elements))
    if op == "eq" and value == UNDEFINED and subject != UNDEFINED:
        return negated(claim(subject, "exists"))
    if op == "schema" and isinstance(value, ObjectLiteral) and _needs_draft_7(value):
        value = ObjectLiteral((("$schema", Constant("http://json-schema.org/draft-07/schema#")), *value.entries))
    decided = _by_value(subject, op, value) or _by_kind(subject, op, value) or _about_result(subject, op, value)
    return decided or Claim(subject, op, value)


def truthy(term: Term) -> Predicate:
    return claim(term, "truthy")


def has_type(subject: Term, name: str) -> Predicate:
    return negated(claim(subject, "exists")) if name == "undefined" else claim(subject, "type", Constant(name))


def includes(subject: Term, part: Term) -> Predicate:
    """Return the condition that text or a list has a part. An assert's `contains` would also find an object's key."""
    if subject.kind == "string":
        part = as_string(part)
    if part == Constant(""):
        return claim(subject, "sized") if subject.kind == "string" else has_type(subject, "string")
    return all_of(claim(subject, "sized"), claim(subject, "contains", part))


def loosely_equal(left: Term, right: Term) -> Predicate:
    """Return the condition of JavaScript's `==`, which takes 5 and "5" as equal, and null and undefined."""
    if isinstance(left, Constant):
        left, right = right, left
    if right in (NULL, UNDEFINED):
        return negated(claim(left, "present"))
    if left.kind and left.kind == right.kind:
        return claim(left, "eq", right)
    if not isinstance(right, Constant):
        return claim(as_string(left), "eq", as_string(right))
    twin = as_string(right) if right.kind == "number" else right
    if right.kind == "boolean":
        twin = Constant(int(right.value))
    elif right.kind == "string" and is_number(number := try_json(right.value)):
        twin = Constant(number)
    return any_of(claim(left, "eq", right), claim(left, "eq", twin))


def with_stored_values(condition: Predicate) -> Predicate:
    """Return the condition with its claims about the env decided by the values that are imported."""
    match condition:
        case Claim(Stored(_, constant), op, value):
            return claim(constant, op, value)
        case Not(inner):
            return negated(with_stored_values(inner))
        case AllOf(parts):
            return all_of(*map(with_stored_values, parts))
        case AnyOf(parts):
            return any_of(*map(with_stored_values, parts))
    return condition


def python_pattern(literal: RegexLiteral) -> str:
    """Return a pattern that means the same in a check: `\\w` stays ASCII, and `$` the very end."""
    flags = "".join(flag for flag in "ims" if flag in literal.flags)
    if re.search(r"\\[wWdDbB]", literal.source) and not re.search(r"\\[pP]", literal.source):
        flags += "a"
    spellings = {r"\/": "/"} if "m" in flags else {r"\/": "/", "$": r"\Z"}
    source = re.sub(r"\\.|\[(?:\\.|[^\]\\])*\]|\$", lambda token: spellings.get(token[0], token[0]), literal.source)
    return f"(?{flags}){source}" if flags else source


def _either(choice: Choice, about: Callable[[Term], Predicate]) -> Predicate:
    """Return the condition that a claim holds for whichever branch is taken."""
    taken, not_taken = choice.condition, negated(choice.condition)
    then = assuming(about(choice.then), conjuncts(taken))
    otherwise = assuming(about(choice.otherwise), conjuncts(not_taken))
    if otherwise == not_taken or then == ALWAYS:
        return any_of(taken, otherwise) if then == ALWAYS else any_of(not_taken, then)
    if otherwise == ALWAYS:
        return any_of(not_taken, then)
    if then == otherwise:
        return then
    return any_of(all_of(taken, then), all_of(not_taken, otherwise))


def _needs_draft_7(schema: ObjectLiteral) -> bool:
    """Return whether a schema names no draft, and has words that only Postman's default draft reads that way."""
    entries = [entry for part in walk(schema) if isinstance(part, ObjectLiteral) for entry in part.entries]
    is_old = any(key in ("$id", "dependencies") or (key == "items" and part.kind == "array") for key, part in entries)
    return is_old and "$schema" not in dict(schema.entries)


def _rank(term: Term) -> int:
    """Return how well a term suits the left of a comparison, where a path must stand."""
    if isinstance(term, Reading | TypeOf | Position):
        return 3
    if isinstance(term, Alias):
        return 2
    return 0 if isinstance(term, Constant | ArrayLiteral | ObjectLiteral) else 1


def _plain(term: Term | None) -> Any:
    """Return the value of a term that is written out. Raises Untranslatable for any other."""
    match term:
        case None:
            return None
        case Constant(value):
            return value
        case RegexLiteral():
            return python_pattern(term)
        case ArrayLiteral(elements):
            return [_plain(element) for element in elements]
        case ObjectLiteral(entries):
            return {key: _plain(part) for key, part in entries}
    raise Untranslatable("a value that is computed")


def _holds(actual: Any, op: str, expected: Any) -> bool:
    if op in ("gt", "ge", "lt", "le"):
        return is_number(actual) and is_number(expected) and bool(getattr(operator, op)(actual, expected))
    both_text = isinstance(actual, str) and isinstance(expected, str)
    answers: dict[str, Callable[[], object]] = {
        "eq": lambda: actual is expected or equal(actual, expected),
        "in": lambda: isinstance(expected, list) and any(equal(actual, option) for option in expected),
        "truthy": lambda: actual is not MISSING and (isinstance(actual, list | dict) or actual),
        "exists": lambda: actual is not MISSING,
        "present": lambda: actual is not MISSING and actual is not None,
        "empty": lambda: actual in ("", [], {}, None),
        "contains": lambda: both_text and expected in actual,
        "starts_with": lambda: both_text and actual.startswith(expected),
        "ends_with": lambda: both_text and actual.endswith(expected),
        "regex": lambda: re.search(expected, str(actual)),
    }
    if op not in answers:
        raise Untranslatable(f"`{op}` on a constant")
    return bool(answers[op]())


@functools.lru_cache(maxsize=1024)
def _by_value(subject: Term, op: str, value: Term | None) -> Predicate | None:
    """Decide a claim about constants, or turn one about the status into the statuses that it allows."""
    try:
        expected = _plain(value)
        if subject == STATUS:
            return status_in(frozenset(code for code in ALL_STATUSES if _holds(code, op, expected)))
        if subject == REASON:
            return status_in(frozenset(code for code, text in _REASONS.items() if _holds(text, op, expected)))
        if isinstance(subject, Position) and op in _MIRRORED | {"truthy": ""}:
            absent, *found = (_holds(position, op, expected) for position in (-1, 0, 1, 10**9))
            if len(set(found)) > 1 or (op == "eq" and expected != -1):
                return None
            return any_of(negated(subject.found) if absent else NEVER, subject.found if found[0] else NEVER)
        return ALWAYS if _holds(_plain(subject), op, expected) else NEVER
    except (Untranslatable, re.error):
        return None


def _by_kind(subject: Term, op: str, value: Term | None) -> Predicate | None:
    """Decide a claim by its subject's type, where the subject is sure to be there."""
    if isinstance(subject, Predicate):
        if op == "truthy" or (op == "eq" and isinstance(value, Constant) and value.kind == "boolean"):
            return negated(subject) if value == Constant(False) else subject
    if isinstance(subject, TypeOf) and op == "eq" and isinstance(value, Constant):
        names = ("object", "array", "null") if value.value == "object" else (value.value,)
        known = ("object", "array", "null", "string", "number", "boolean", "undefined")
        if value.value in ("array", "null") or value.value not in known:
            return NEVER
        return any_of(*(has_type(subject.subject, name) for name in names))
    if isinstance(subject, Alias) and subject.is_filled and op in ("truthy", "present", "exists"):
        return ALWAYS
    kind = subject.kind
    if kind and op == "sized":
        return ALWAYS if kind in ("array", "string") else NEVER
    if kind and op == "container":
        return ALWAYS if kind in ("array", "object", "string") else NEVER
    if not kind or isinstance(subject, Stored) or (isinstance(subject, Reading) and len(subject.steps) > 2):
        return None
    answers = {
        "exists": kind != "undefined",
        "present": kind not in ("undefined", "null"),
        "type": value == Constant(kind),
    }
    if kind in ("array", "object"):
        answers["truthy"] = True
    if op not in answers or (kind == "number" and value == Constant("integer")):
        return None
    return ALWAYS if answers[op] else NEVER


def _about_result(subject: Term, op: str, value: Term | None) -> Predicate | None:
    """Return the claim for paths whose plain reading would differ from JavaScript's."""
    if not isinstance(subject, Reading) or len(subject.steps) < 3:
        return None
    *start, before, last = subject.steps
    if last == LENGTH:
        # `|len` also counts an object's keys, where `.length` is undefined.
        counted = Claim(subject, "gt", Constant(0)) if op == "truthy" else Claim(subject, op, value)
        return all_of(claim(subject.parent, "sized"), counted)
    if last == FIRST and isinstance(before, ElementFilter):
        if op in ("exists", "present", "truthy"):
            return some(Reading(tuple(start)), before.condition)
    return None
