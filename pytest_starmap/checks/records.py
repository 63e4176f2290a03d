"""Paths and checks as they are parsed, and what following and making them gives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from ..errors import Where
from ..values.data import MISSING, child, is_empty, type_name
from .absence import is_blank
from .differences import Difference
from .ops import Op


class Part(NamedTuple):
    """One step of a path."""

    kind: Literal["key", "star", "filter", "suffix"]
    start: int  # its offset in the path's text
    argument: Any = None  # the key, the filter's check, or the suffix's argument
    suffix: str = ""


@dataclass(frozen=True, slots=True, eq=False)
class Path:
    """A way into a result, or from `vars` into a variable."""

    text: str
    parts: tuple[Part, ...]
    keys: tuple[str, ...]  # the literal keys, in order
    trail: tuple[str, ...]  # the keys with the suffixes among them, as in ("token", "|len"); masking judges by this
    uses: frozenset[str]
    is_plain: bool  # it is only literal keys
    variable: str | None  # NAME, if the path starts at `vars.NAME`

    def is_just(self, *keys: str) -> bool:
        return self.keys == keys and self.is_plain


class Expected(NamedTuple):
    """A check's value, ready to be compared."""

    value: Any  # rendered, as reports show it
    prepared: Any  # as the op's `accepts` returned it


@dataclass(frozen=True, slots=True)
class Check:
    """An assert, or the condition of a filter, `while`, `abort` or `until`."""

    path: Path
    op: Op
    value: Any  # as written, with its templates
    where: Where
    uses: frozenset[str]
    constant: Expected | None = None  # the value, prepared once, if it has no template
    each: bool = False
    any_order: bool = False
    word: bool = False  # the value was written as a bare word


@dataclass(slots=True, eq=False)
class Found:
    """What a path led to."""

    value: Any
    many: bool = False  # it is a list made by `*` or a filter
    dropped: int = 0  # how many of its elements lacked the rest of the path


class Miss(NamedTuple):
    """How far a path got, and what is there."""

    position: int  # of the part that could not be followed
    reached: str  # the path's text before that part
    there: Any
    wanted: str
    broken: str = ""  # why what is there can't be read that way; not even `not_exists` accepts that
    many: bool = False  # `there` is a list made by `*` or a filter, and none of its elements had the part
    fix: str = ""

    @property
    def is_unreadable(self) -> bool:
        """Whether something is there that the path can't read, as against nothing."""
        return bool(self.broken) and not is_empty(self.there) and child(self.there, "body_text") != ""


@dataclass(slots=True, eq=False)
class Checked:
    """A check that was made, and how it came out."""

    check: Check
    passed: bool
    expected: Any  # MISSING if the value could not be rendered from the result
    prepared: Any = None  # the expected value as the op took it
    actual: Any = MISSING
    dropped: int = 0  # as in Found
    miss: Miss | None = None
    reason: str = ""
    differences: Sequence[Difference] = ()
    incomparable: bool = False

    @property
    def could_never_hold(self) -> bool:
        """Whether it failed on the types, and not on the values. Null, false and empty may stand for "not yet"."""
        if self.actual is MISSING or is_blank(self.actual):
            return False
        types = {type_name(self.actual), type_name(self.expected)}
        are_unlike_scalars = len(types) == 2 and types <= {"string", "number", "boolean"}
        return self.incomparable or (self.check.op.name == "eq" and are_unlike_scalars)
