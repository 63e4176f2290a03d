"""Spells terms and conditions as a starmap's values, templates, paths and asserts."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from ....values.data import MISSING, as_text
from ...records import SYMBOLS, NewCheck
from ...text import Expr, Interpolated, Value, jinja_string, joined, path_to, template_source
from .claims import claim, python_pattern
from .conditions import all_of, conjuncts, negated, without_repeats
from .phrases import JINJA_CLAIMS, JINJA_FALSY, JINJA_TYPES, OPPOSITES
from .schemas import FALSY, SCHEMAS_WITHOUT_VALUE, schema_check
from .terms import (
    ALL_STATUSES,
    BODY_JSON,
    BODY_TEXT,
    ELEMENT,
    LENGTH,
    NULL,
    REASON,
    STAR,
    STATUS,
    Alias,
    AllOf,
    AnyOf,
    ArrayLiteral,
    Choice,
    Claim,
    Concatenation,
    Constant,
    ElementFilter,
    Every,
    Formula,
    Nested,
    Not,
    ObjectLiteral,
    Opaque,
    PathPiece,
    PathStep,
    Predicate,
    Reading,
    RegexLiteral,
    StatusIn,
    Stored,
    Term,
    Untranslatable,
    stored_if_secret,
    without_cast,
)

_SHORT_LIST = 12


@dataclass(frozen=True)
class Speller:
    """Spells for one step. `name_of` gives the name under which a template reads a variable or a part of the result.

    A step that follows the request reads the result through variables, and so `is_later`.
    """

    name_of: Callable[[Reading | Stored | Nested | Alias], str]
    is_later: bool = False

    def data(self, term: Term) -> Value:
        """Return a term as JSON data, with templates for what only a run knows."""
        match term:
            case Constant(value):
                return None if value is MISSING else value
            case ArrayLiteral(elements):
                return [self.data(element) for element in elements]
            case ObjectLiteral(entries):
                return {key: self.data(part) for key, part in entries}
            case Concatenation(parts) if len(parts) > 1:
                return joined(*(part.value if isinstance(part, Constant) else Expr(self.code(part)) for part in parts))
        return Expr(self.code(term))

    def code(self, term: Term) -> str:
        """Return a term as a Jinja expression."""
        match term:
            case Constant(value):
                return jinja_string(value) if isinstance(value, str) else as_text(self.data(term))
            case ArrayLiteral(elements):
                return f"[{', '.join(map(self.code, elements))}]"
            case ObjectLiteral(entries):
                pairs = (f"({jinja_string(key)}, {self.code(stored_if_secret(key, part))})" for key, part in entries)
                return f"dict([{', '.join(pairs)}])"
            case Reading(steps) if steps[-1] == LENGTH:
                return f"{self._operand(term.parent)} | length"
            case Reading() | Stored() | Nested() | Alias():
                return self.name_of(term)
            case Formula(code, arguments):
                # An argument that stands alone between brackets needs no others.
                spellers = [self.code if f"({{{n}}})" in code else self._operand for n in range(len(arguments))]
                return code.format(*(spell(each) for spell, each in zip(spellers, arguments, strict=True)))
            case Concatenation(parts):
                return " ~ ".join(map(self._operand, parts if len(parts) > 1 else (*parts, Constant(""))))
            case Choice(Claim(Stored() as stored, "truthy"), then, otherwise) if then == stored:
                return f"coalesce({self.code(stored)}, {self.code(otherwise)})"
            case Choice(condition, then, otherwise):
                return f"{self._operand(then)} if {self.code(condition)} else {self._operand(otherwise)}"
            case Predicate():
                return self._condition_code(term)
        raise Untranslatable(term.what if isinstance(term, Opaque) else "a value that is not data")

    def _operand(self, term: Term) -> str:
        code = self.code(term)
        is_atom = isinstance(term, Constant | ArrayLiteral) or re.fullmatch(r"[\w.]+(\([^()]*\))?", code)
        return code if is_atom else f"({code})"

    def _condition_code(self, condition: Predicate) -> str:
        match condition:
            case StatusIn(codes):
                status = self.name_of(STATUS)
                limits = (f"{status} {SYMBOLS.get(op, op.replace('_', ' '))} {v}" for op, v in _status_limits(codes))
                return " and ".join(limits)
            case Not(Claim(subject, "truthy")):
                return f"{self._operand(subject)} in {JINJA_FALSY}"
            case Not(inner):
                return f"not {self._operand(inner)}"
            case AllOf(parts):
                needed = without_repeats(parts)
                spelled = (self._operand(part) if isinstance(part, AnyOf) else self.code(part) for part in needed)
                return " and ".join(spelled) or "true"
            case AnyOf(parts):
                return " or ".join(map(self.code, parts)) or "false"
            case Claim():
                return self._claim_code(condition)
        raise Untranslatable("a loop with such a comparison, or as a condition")

    def _claim_code(self, claimed: Claim) -> str:
        subject, op, value = claimed.subject, claimed.op, claimed.value
        if (op, value) in (("eq", NULL), ("type", Constant("null"))):
            return self.code(all_of(claim(subject, "exists"), negated(claim(subject, "present"))))
        if op == "exists" and isinstance(subject, Reading) and len(subject.steps) > 2:
            if isinstance(key := subject.steps[-1], str):
                return "{0} is mapping and {1} in {0}".format(self._operand(subject.parent), jinja_string(key))
        if op == "type" and isinstance(value, Constant):
            return JINJA_TYPES[value.value].format(self._operand(subject))
        if op == "eq" and isinstance(value, Constant) and value.kind == "boolean":
            return f"{self._operand(subject)} is {as_text(value.value)}"
        if op not in JINJA_CLAIMS:
            self.code(subject)  # an opaque subject is the better reason
            raise Untranslatable(f"`{op}` as a condition, or on a computed value")
        return JINJA_CLAIMS[op].format(self._operand(subject), value and self._operand(value))

    def path(self, reading: Reading) -> str:
        """Return the path of a reading."""
        if reading.is_within(REASON):
            raise Untranslatable("the status line's text")
        if self.is_later and reading.is_within(BODY_JSON):
            # The text, since extracting `body_json` would fail on an answer that these checks are not meant for.
            return self._extended(f"vars.{self.name_of(BODY_TEXT)}|json", reading.steps[2:])
        if self.is_later:
            return self._extended(f"vars.{self.name_of(Reading(reading.steps[:2]))}", reading.steps[2:])
        return self._extended(str(reading.steps[0]), reading.steps[1:])

    def _extended(self, path: str, steps: tuple[PathStep, ...]) -> str:
        for step in steps:
            if isinstance(step, ElementFilter):
                path += f"[?{self._filter(step.condition)}]"
            elif step == ELEMENT:
                raise Untranslatable("a loop that compares its elements with something else")
            elif isinstance(step, PathPiece):
                argument = "" if step.argument is None else ":" + _json_text(step.argument)
                path += step.text + argument
            else:
                path = path_to(path, [step])
        return path

    def _filter(self, condition: Predicate) -> str:
        """Return a condition on a list's element as a one-line check."""
        claimed = condition.condition if isinstance(condition, Not) else condition
        if isinstance(claimed, Claim) and isinstance(claimed.subject, Reading) and ELEMENT in claimed.subject.steps:
            steps = claimed.subject.steps[claimed.subject.steps.index(ELEMENT) + 1 :]
            if check := self._single(condition, self._extended("@", steps).removeprefix("@.")):
                return f"{check.path} {SYMBOLS.get(check.op, check.op)} {_one_line(check.value)}".rstrip()
        raise Untranslatable("`find` or `filter` with more than one comparison")

    def checks(self, condition: Predicate) -> list[NewCheck]:
        """Return asserts that all hold only if the condition does."""
        return [check for part in conjuncts(condition) for check in self._checks(part)]

    def _checks(self, condition: Predicate) -> list[NewCheck]:
        if isinstance(condition, StatusIn):
            return [NewCheck(self.path(STATUS), op, value) for op, value in _status_limits(condition.codes)]
        claimed = condition.condition if isinstance(condition, Not) else condition
        if isinstance(claimed, Claim) and isinstance(claimed.subject, Reading | Alias):
            subject = claimed.subject
            path = self.path(subject) if isinstance(subject, Reading) else f"vars.{self.name_of(subject)}"
            if check := self._single(condition, path):
                return [check]
        try:
            return [schema_check(condition, self.path, self.data)]
        except Untranslatable:
            if isinstance(claimed, Every):
                return self._loop_checks(claimed, is_denied=claimed != condition)
            raise

    def _loop_checks(self, loop: Every, is_denied: bool) -> list[NewCheck]:
        """Return asserts for a loop that no schema can say, such as one that compares changed text."""
        if is_denied:
            return [NewCheck(self.path(loop.elements.then(ElementFilter(negated(loop.condition)))), "exists")]
        checks = []
        for part in conjuncts(loop.condition):
            steps = part.subject.steps if isinstance(part, Claim) and isinstance(part.subject, Reading) else ()
            if steps.count(ELEMENT) == 1 and isinstance(steps[-1], PathPiece) and steps[-1] not in (LENGTH, ELEMENT):
                starred = Reading(tuple(STAR if step == ELEMENT else step for step in steps))
                if check := self._single(part, self.path(starred)):
                    checks.append(replace(check, each=True))
                    continue
            checks.append(schema_check(Every(loop.elements, part), self.path, self.data))
        return checks

    def _single(self, condition: Predicate, path: str) -> NewCheck | None:
        """Return a claim or its opposite as one assert at the path, if there is an op for it."""
        match condition:
            case Claim(_, "present"):
                return NewCheck(path, "ne", None)
            case Claim(_, "truthy"):
                return NewCheck(path, "not_in", FALSY)
            case Claim(_, "sized" | "container" as op):
                return NewCheck(path, "schema", SCHEMAS_WITHOUT_VALUE[op])
            case Claim(_, "regex", RegexLiteral() as pattern):
                return NewCheck(path, "regex", python_pattern(pattern))
            case Claim(_, op, value):
                return NewCheck(path, op, self.data(value) if value else MISSING)
            case Not(Claim(Reading() as subject, "present" | "exists")) if subject != without_cast(subject):
                return None
            case Not(Claim(_, "present")):
                return NewCheck(f"{path}|default:null", "eq", None)
            case Not(Claim(_, "truthy")):
                return NewCheck(f"{path}|default:null", "in", FALSY)
            case Not(Claim(_, "eq", Constant(""))):
                # `!= ""` would refuse a number, as a comparison that can never be equal.
                return NewCheck(path, "not_empty")
            case Not(Claim(_, op, value)) if op in OPPOSITES:
                return NewCheck(path, OPPOSITES[op], self.data(value) if value else MISSING)
        return None


# Spells without storing anything, to find out whether a term can be spelled at all.
TRIAL: Speller = Speller(lambda term: TRIAL.path(term) if isinstance(term, Reading) else "name")


def obstacle_in(term: Term) -> str:
    """Return what keeps a term from being spelled as a value, or nothing."""
    try:
        TRIAL.data(term)
    except Untranslatable as error:
        return str(error)
    return ""


def _status_limits(codes: frozenset[int]) -> list[tuple[str, Value]]:
    """Return the ops and values that together allow just these statuses."""
    if len(codes) <= _SHORT_LIST:
        return [("in", sorted(codes))] if len(codes) > 1 else [("eq", min(codes))]
    limits: list[tuple[str, Value]] = []
    if min(codes) > min(ALL_STATUSES):
        limits.append(("ge", min(codes)))
    if max(codes) < max(ALL_STATUSES):
        limits.append(("lt", max(codes) + 1))
    if gaps := sorted(set(range(min(codes), max(codes))) - codes):
        limits.append(("not_in", gaps) if len(gaps) > 1 else ("ne", gaps[0]))
    return limits


def _json_text(text: str) -> str:
    return json.dumps(template_source(text), ensure_ascii=False)


def _one_line(value: Value) -> str:
    """Return the value of a check as it stands in one line."""
    if value is MISSING:
        return ""
    if isinstance(value, Expr):
        return template_source(value)
    if isinstance(value, str | Interpolated):
        return json.dumps(template_source(value), ensure_ascii=False)
    if isinstance(value, dict) or (isinstance(value, list) and any(isinstance(part, Expr) for part in value)):
        raise Untranslatable("`find` or `filter` with such a value")
    return f"[{', '.join(map(_one_line, value))}]" if isinstance(value, list) else as_text(value)
