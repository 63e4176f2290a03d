"""Postman's variables at each point of a run through the collection, as terms."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .collection import Definition
from .dynamic import DYNAMIC_VARIABLES
from .logic.terms import UNDEFINED, Constant, Nested, Opaque, Stored, Term, as_string, concatenated, literal

# Nearest first. Newman ignores the variables of folders and requests, so they count only where no others do.
Level = Literal["local", "environment", "collection", "globals", "folder"]
LEVELS: tuple[Level, ...] = ("local", "environment", "collection", "globals", "folder")
REFERENCE = re.compile(r"\{\{([^{}]*)\}\}")
_DEEPEST = 10


class Slot(NamedTuple):
    level: Level
    name: str


@dataclass(frozen=True)
class Substitution:
    """A text with its `{{variables}}` replaced. `lost` names those whose true value a starmap can't know."""

    parts: tuple[Term, ...]
    lost: tuple[str, ...]


class Variables:
    """The value of each variable. Scripts change them, and `changed` says with which statement."""

    def __init__(self) -> None:
        self.values: dict[Slot, Term] = {}
        self.changed: dict[Slot, str] = {}
        self.lost: set[str] = set()  # last set by a statement that stands in a todo
        self.secret_names: set[str] = set()
        self._text_only: set[Slot] = set()

    def define(self, level: Level, definitions: Iterable[Definition]) -> None:
        """Replace all variables of a level."""
        self.values = {slot: value for slot, value in self.values.items() if slot.level != level}
        for definition in definitions:
            slot, value = Slot(level, definition.name), literal(definition.value)
            self.values[slot] = Stored(definition.name, value) if isinstance(value, Constant) else value
            if definition.type == "string":
                self._text_only.add(slot)
            elif definition.type == "secret":
                self.secret_names.add(definition.name)

    def get(self, name: str, level: Level | None = None) -> Term:
        """Return a variable as a script reads it: from one level, or from the nearest that has it."""
        if name in self.lost:
            return Opaque(f"`{name}`, which is set by code in a todo")
        return self._known(name, level)

    def _known(self, name: str, level: Level | None = None) -> Term:
        for each in (level,) if level else LEVELS:
            if (value := self.values.get(Slot(each, name), UNDEFINED)) != UNDEFINED:
                return value
        return Stored(name, UNDEFINED)

    def previous(self, slot: Slot) -> Term:
        """Return what requests see of a variable if a setter does not run."""
        value = self._known(slot.name, slot.level if slot in self.values else None)
        return UNDEFINED if value == Stored(slot.name, UNDEFINED) else value

    def cast(self, slot: Slot, value: Term) -> Term:
        """Return the value as the variable would keep it: one that is declared as a string turns all into text."""
        return as_string(value) if slot in self._text_only and value != UNDEFINED else value

    def set(self, slot: Slot, value: Term, statement: str) -> None:
        self.values[slot] = value
        self.changed[slot] = statement
        self.lost.discard(slot.name)

    def substituted(self, text: str, outer: tuple[str, ...] = ()) -> Substitution:
        """Replace each `{{name}}`, also inside the values. `outer` holds the names that are being replaced."""
        parts: list[Term] = []
        lost: list[str] = []
        for index, piece in enumerate(REFERENCE.split(text)):
            if index % 2 == 0:
                parts.append(Constant(piece))
                continue
            value = self._known(piece)
            if value == Stored(piece, UNDEFINED):
                value = DYNAMIC_VARIABLES.get(piece, value)
            is_unknown_dynamic = piece.startswith("$random") and value == Stored(piece, UNDEFINED)
            if piece in self.lost or is_unknown_dynamic:
                lost.append(piece)
            inner = value.constant.value if isinstance(value, Stored) else None
            if not isinstance(inner, str) or not REFERENCE.search(inner):
                parts.append(value)
            elif piece in outer or len(outer) >= _DEEPEST:
                parts.append(Constant(f"{{{{{piece}}}}}"))
            else:
                nested = self.substituted(inner, (*outer, piece))
                parts.append(Nested(piece, concatenated(*nested.parts)))
                lost += nested.lost
        return Substitution(tuple(part for part in parts if part != Constant("")), tuple(lost))
