"""Terms stand for the values of a script, most of which only a run can know. Conditions are claims about them."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ....masking.names import is_secret_name
from ....values.data import MISSING, as_text, type_name


class Untranslatable(Exception):
    """A starmap can't say this. The argument names the part, for a todo."""


class Term:
    """A value in a script. `kind` is its JSON type or `undefined`, and empty if only a run can tell."""

    kind: str


@dataclass(frozen=True)
class Constant(Term):
    """Text, a number, a boolean, null, or MISSING for `undefined`."""

    value: Any
    kind: str = field(init=False)  # part of the comparison, since Python takes True for 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", "undefined" if self.value is MISSING else type_name(self.value))


@dataclass(frozen=True)
class ArrayLiteral(Term):
    elements: tuple[Term, ...]
    kind = "array"


@dataclass(frozen=True)
class ObjectLiteral(Term):
    entries: tuple[tuple[str, Term], ...]
    kind = "object"


@dataclass(frozen=True)
class RegexLiteral(Term):
    source: str
    flags: str = ""
    kind = "object"


@dataclass(frozen=True)
class PathPiece:
    """A part of a path that is no key, such as a suffix. `argument` follows a suffix's colon."""

    text: str
    argument: str | None = None


@dataclass(frozen=True)
class ElementFilter:
    """The part of a path that keeps the elements for which a condition on ELEMENT holds."""

    condition: Predicate


PathStep: TypeAlias = str | int | PathPiece | ElementFilter
ELEMENT = PathPiece("the element of a loop")
STAR = PathPiece(".*")
FIRST = PathPiece("|first")
LENGTH = PathPiece("|len")
AS_STRING = PathPiece("|str")


@dataclass(frozen=True)
class Reading(Term):
    """What a path finds in the request's result."""

    steps: tuple[PathStep, ...]
    kind: str = field(default="", compare=False)

    def then(self, step: PathStep, kind: str = "") -> Reading:
        return Reading((*self.steps, step), kind)

    @property
    def parent(self) -> Reading:
        is_list = len(self.steps) > 1 and (isinstance(self.steps[-2], ElementFilter) or STAR in self.steps[:-1])
        if is_list or self.steps[-2:-1] == (PathPiece("|keys"),):
            return Reading(self.steps[:-1], "array")
        return BODY_TEXT if self.steps[:-1] == BODY_TEXT.steps else Reading(self.steps[:-1])

    def is_within(self, other: Reading) -> bool:
        """Return whether this is the other reading, or a part of it."""
        return self.steps[: len(other.steps)] == other.steps


@dataclass(frozen=True)
class Stored(Term):
    """A variable whose value is known before the run, and so stands in the env file. MISSING if nothing defines it."""

    name: str
    constant: Constant

    @property
    def kind(self) -> str:  # type: ignore[override]
        return "" if self.constant == UNDEFINED else self.constant.kind


@dataclass(frozen=True)
class Nested(Term):
    """A variable of the env whose value holds other variables."""

    name: str
    value: Term
    kind = "string"


@dataclass(frozen=True)
class Alias(Term):
    """A variable of the starmap. One that `is_filled` is never empty, such as a generated id."""

    name: str
    task: int  # the position of the task that sets it
    kind: str = ""
    is_filled: bool = False


@dataclass(frozen=True)
class Formula(Term):
    """A Jinja expression with `{0}`, `{1}` and so on for its arguments. A volatile one differs each time."""

    code: str
    arguments: tuple[Term, ...] = ()
    kind: str = ""
    is_volatile: bool = False


@dataclass(frozen=True)
class Concatenation(Term):
    parts: tuple[Term, ...]
    kind = "string"


@dataclass(frozen=True)
class Choice(Term):
    condition: Predicate
    then: Term
    otherwise: Term

    @property
    def kind(self) -> str:  # type: ignore[override]
        return self.then.kind if self.then.kind == self.otherwise.kind else ""


@dataclass(frozen=True)
class Opaque(Term):
    """A value that a starmap can't compute. It does no harm until a check or a variable needs it."""

    what: str
    kind = ""


class Predicate(Term):
    kind = "boolean"


@dataclass(frozen=True)
class Claim(Predicate):
    """One comparison, which is false where its subject is missing.

    `op` is that of an assert, or `truthy`, `present` (there and not null), `sized` (a list or text) or `container`
    (one of those, or an object).
    """

    subject: Term
    op: str
    value: Term | None = None


@dataclass(frozen=True)
class StatusIn(Predicate):
    codes: frozenset[int]


@dataclass(frozen=True)
class Not(Predicate):
    condition: Predicate


@dataclass(frozen=True)
class AllOf(Predicate):
    conditions: tuple[Predicate, ...]


@dataclass(frozen=True)
class AnyOf(Predicate):
    conditions: tuple[Predicate, ...]


@dataclass(frozen=True)
class Every(Predicate):
    """The condition holds for each element of a list, which it reads as the list's path with ELEMENT after it."""

    elements: Reading
    condition: Predicate


ALWAYS = AllOf(())
NEVER = AnyOf(())
UNDEFINED = Constant(MISSING)
NULL = Constant(None)
STATUS = Reading(("response", "status"), "number")
# A result has no reason phrase, so claims about it become claims about the status.
REASON = Reading(("response", "reason"), "string")
HEADERS = Reading(("response", "headers"), "object")
BODY_TEXT = Reading(("response", "body_text"), "string")
BODY_JSON = Reading(("response", "body_json"))
ALL_STATUSES = frozenset(range(100, 600))
SUCCESSES = frozenset(range(200, 300))


def walk(node: object) -> Iterator[Term]:
    """Yield a term and all the terms in it."""
    if isinstance(node, Term):
        yield node
    if isinstance(node, tuple):
        for part in node:
            yield from walk(part)
    elif dataclasses.is_dataclass(node) and not isinstance(node, Constant | Stored):
        for each in dataclasses.fields(node):
            yield from walk(getattr(node, each.name))


def literal(value: Any) -> Term:
    """Return the term for a JSON value."""
    if isinstance(value, dict):
        return ObjectLiteral(tuple((key, literal(part)) for key, part in value.items()))
    return ArrayLiteral(tuple(map(literal, value))) if isinstance(value, list) else Constant(value)


def stored_if_secret(name: str, term: Term) -> Term:
    """Return a credential as a value of the env. Inside an expression, the writer could no longer move it there."""
    is_text = isinstance(term, Constant) and term.kind == "string" and term.value
    return Stored(name, term) if isinstance(term, Constant) and is_text and is_secret_name(name) else term


def as_string(term: Term) -> Term:
    """Return the term as JavaScript's `String()` gives it."""
    if term.kind == "string" or isinstance(term, Opaque):
        return term
    if isinstance(term, Constant):
        return Constant("undefined" if term == UNDEFINED else as_text(term.value))
    if isinstance(term, Reading):
        return term.then(AS_STRING, "string")
    if isinstance(term, Choice):
        return Choice(term.condition, as_string(term.then), as_string(term.otherwise))
    if isinstance(term, ArrayLiteral | ObjectLiteral):
        return Opaque("a list or an object as text")
    return Concatenation((term,))


def concatenated(*terms: Term) -> Term:
    """Return the terms as one text."""
    parts: list[Term] = []
    for term in terms:
        for part in term.parts if isinstance(term, Concatenation) else (term,):
            if isinstance(part, Constant | ArrayLiteral | ObjectLiteral):
                part = as_string(part)
            if isinstance(part, Constant) and parts and isinstance(last := parts[-1], Constant):
                parts[-1] = Constant(last.value + part.value)
            elif part != Constant(""):
                parts.append(part)
    if len(parts) > 1:
        return Concatenation(tuple(parts))
    return as_string(parts[0]) if parts else Constant("")


def without_cast(reading: Reading) -> Reading:
    """Return a reading without the `|str` at its end."""
    return reading.parent if reading.steps[-1] == AS_STRING else reading


def text_of(term: Term, what: str) -> str:
    """Return the text of a term that must be written out in the script."""
    if isinstance(term, Constant) and term.kind in ("string", "number"):
        return as_text(term.value)
    raise Untranslatable(f"{what} that is computed")
