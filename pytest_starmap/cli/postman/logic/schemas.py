"""Spells a condition as a JSON Schema, which can say what single asserts can't: "or", "not" and "each"."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from ...records import NewCheck
from ...text import Value
from .conditions import negated
from .terms import (
    ELEMENT,
    LENGTH,
    AllOf,
    AnyOf,
    Claim,
    Constant,
    Every,
    Not,
    PathStep,
    Predicate,
    Reading,
    RegexLiteral,
    Term,
    Untranslatable,
)

Schema: TypeAlias = dict[str, Any]
FALSY = [None, False, 0, ""]
_KEYWORDS = {"eq": "const", "in": "enum", "type": "type"}
_BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum"}
SCHEMAS_WITHOUT_VALUE: dict[str, Schema] = {
    "exists": {},
    "present": {"not": {"type": "null"}},
    "truthy": {"not": {"enum": FALSY}},
    "sized": {"type": ["array", "string"]},
    "container": {"type": ["array", "object", "string"]},
    "empty": {"enum": [None, "", [], {}]},
}


def schema_check(condition: Predicate, path: Callable[[Reading], str], data: Callable[[Term], Value]) -> NewCheck:
    """Return one `schema` assert, at the longest path that all of the condition's subjects share."""
    subjects = list(_subjects(condition))
    anchor = subjects[0]
    while not all(subject.is_within(anchor) for subject in subjects):
        anchor = anchor.parent
    if len(anchor.steps) > 2 and isinstance(anchor.steps[-1], str | int) and _may_hold_without(condition, anchor):
        anchor = anchor.parent
    if len(anchor.steps) < 2:
        raise Untranslatable("a condition on several parts of the response")
    return NewCheck(path(anchor), "schema", _schema(condition, anchor, data))


def _subjects(condition: Predicate) -> Iterator[Reading]:
    match condition:
        case Claim(Reading() as subject):
            yield subject.parent if subject.steps[-1] == LENGTH else subject
        case Every(elements):
            yield elements
        case Not(inner):
            yield from _subjects(inner)
        case AllOf(parts) | AnyOf(parts):
            for part in parts:
                yield from _subjects(part)
        case _:
            raise Untranslatable("a condition that is not about the response's content")


def _may_hold_without(condition: Predicate, anchor: Reading) -> bool:
    """Return whether the condition can hold where the anchor is missing, which would fail an assert at it."""
    if isinstance(condition, AllOf | AnyOf):
        join = all if isinstance(condition, AllOf) else any
        return join(_may_hold_without(part, anchor) for part in condition.conditions)
    return isinstance(condition, Not) and isinstance(condition.condition, Claim) and anchor in _subjects(condition)


def _schema(condition: Predicate, anchor: Reading, data: Callable[[Term], Value]) -> Schema:
    match condition:
        case AllOf(parts):
            schema: Schema = {}
            for part in parts:
                schema = _both(schema, _schema(part, anchor, data))
            return schema
        case AnyOf(parts) if parts:
            return {"anyOf": [_schema(part, anchor, data) for part in parts]}
        case AnyOf():
            return {"not": {}}
        case Every(elements, inner):
            return _below(anchor, elements, {"type": "array", "items": _schema(inner, elements.then(ELEMENT), data)})
        case Not(Every(elements, inner)):
            wanted = _schema(negated(inner), elements.then(ELEMENT), data)
            return _below(anchor, elements, {"type": "array", "contains": wanted})
        case Not(inner):
            return {"not": _schema(inner, anchor, data)}
        case Claim(Reading() as subject) if subject.steps[-1] == LENGTH:
            return _below(anchor, subject.parent, _length(condition))
        case Claim(Reading() as subject):
            return _below(anchor, subject, _own(condition, data))
    raise Untranslatable("a loop that compares its elements with something else")


def _below(anchor: Reading, subject: Reading, schema: Schema) -> Schema:
    """Return the schema for the anchor that demands `schema` of a part of it."""
    if not subject.is_within(anchor):
        raise Untranslatable("a loop that reads more than its elements")
    steps: tuple[PathStep, ...] = subject.steps[len(anchor.steps) :]
    for step in reversed(steps):
        if isinstance(step, str):
            schema = {"type": "object", "required": [step]} | ({"properties": {step: schema}} if schema else {})
        elif isinstance(step, int) and 0 <= step < 20:
            schema = {"type": "array", "minItems": step + 1, "prefixItems": [*(True for _ in range(step)), schema]}
        else:
            raise Untranslatable("a changed value inside a loop or an alternative")
    return schema


def _own(claim: Claim, data: Callable[[Term], Value]) -> Schema:
    op, value = claim.op, claim.value
    if value is None:
        return SCHEMAS_WITHOUT_VALUE[op]
    if op in _KEYWORDS:
        return {_KEYWORDS[op]: data(value)}
    if op in _BOUNDS:
        return {"type": "number", _BOUNDS[op]: data(value)}
    if isinstance(value, RegexLiteral):
        flags = "".join(flag for flag in "ims" if flag in value.flags)
        return {"type": "string", "pattern": f"(?{flags}){value.source}" if flags else value.source}
    if op == "schema" and isinstance(given := data(value), dict) and "$ref" not in repr(given):
        return given
    in_list = {"type": "array", "contains": {"const": data(value)}}
    if op == "contains" and value.kind in ("array", "object", "number", "boolean"):
        return in_list
    if isinstance(value, Constant) and value.kind == "string":
        text = re.sub(r"[\\^$.*+?()\[\]{}|]", r"\\\g<0>", value.value)
        in_text = {"type": "string", "pattern": {"starts_with": f"^{text}", "ends_with": f"{text}$"}.get(op, text)}
        return {"anyOf": [in_text, in_list]} if op == "contains" and claim.subject.kind != "string" else in_text
    raise Untranslatable("a search for a variable's text inside a loop or an alternative")


def _length(claim: Claim) -> Schema:
    op, value = claim.op, claim.value
    if op in ("exists", "present"):
        return {}
    if op not in (*_BOUNDS, "eq") or not isinstance(value, Constant) or not isinstance(value.value, int):
        raise Untranslatable("a computed length inside a loop or an alternative")
    least = {"gt": value.value + 1, "ge": value.value, "eq": value.value}.get(op, 0)
    most = {"lt": value.value - 1, "le": value.value, "eq": value.value}.get(op)
    if most is not None and most < 0:
        return {"not": {}}
    schema = {"minItems": least, "minLength": least} if least > 0 else {}
    return schema if most is None else schema | {"maxItems": most, "maxLength": most}


def _both(first: Schema, second: Schema) -> Schema:
    """Return a schema that demands both, merged key by key where that means the same."""
    plain = {"type", "required", "properties", "not", "const", "enum", "anyOf", "allOf", "pattern", "contains", "items"}
    plain |= {*_BOUNDS.values(), "minItems", "minLength", "maxItems", "maxLength"}
    if not first or not second:
        return first or second
    if not plain.issuperset(first | second):
        return {"allOf": [first, second]}
    merged = dict(first)
    for key, value in second.items():
        mine = merged.setdefault(key, value)
        if mine == value:
            continue
        if key == "required":
            merged[key] = list(dict.fromkeys(mine + value))
        elif key == "properties":
            merged[key] = {name: _both(mine.get(name, {}), value.get(name, {})) for name in mine | value}
        elif key == "type" and isinstance(value, list) and mine in value:
            continue
        else:
            merged["allOf"] = [*merged.get("allOf", ()), {key: value}]
    return merged
