"""Decides which step each key of a text belongs to."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from ..errors import Where
from ..model import ACTIONS
from ..values import coerce
from .fragments import Fragment
from .keys import SENDERS, STEP_KEYS, unknown_key
from .located import place
from .parsing import Parsing

_RESULT_READERS = ("extract", "collect", "asserts")
_DEEPEST_ARGS = 5


class Entry(NamedTuple):
    """One key of a step, with its value still as data."""

    key: str
    value: Any
    where: Where


class Groups(NamedTuple):
    """The keys of each step, and those that have no action to belong to."""

    steps: list[list[Entry]]
    loose: list[Entry]


def entries_of(data: dict[str, Any], where: Where, parsing: Parsing, depth: int = 0) -> list[Entry]:
    """Return the step keys of a mapping, with those inside `args`."""
    entries = []
    for key, value in data.items():
        at = place(data, key, where)
        if key == "args" and depth < _DEEPEST_ARGS:
            entries += entries_of(parsing.attempt(at, coerce.mapping, "args", value) or {}, at, parsing, depth + 1)
        elif key in STEP_KEYS and key != "args":
            entries.append(Entry(key, value, at))
        else:
            parsing.faults.append(unknown_key(str(key), parsing.vocabulary).at(at))
    return entries


def group(fragments: Iterable[Fragment], parsing: Parsing) -> Groups:
    parts = [entries_of(data, where, parsing) for data, where in fragments]
    actions = sum(map(_has_action, parts))
    if actions > 1:
        return _group_several(parts, parsing)
    entries = [entry for part in parts for entry in part]
    if actions:
        return Groups([entries], [])
    variables = [entry for entry in entries if entry.key == "template_vars"]
    return Groups([variables] if variables else [], [entry for entry in entries if entry.key != "template_vars"])


def refuse_loose(entries: Iterable[Entry], parsing: Parsing) -> None:
    for entry in entries:
        what = "this check" if entry.key == "asserts" else f"`{entry.key}`"
        fix = "put a `request` above it; if this is prose, start the line with `> `, or label its fence `example`"
        parsing.fault(entry.where, f"{what} has no action to belong to", fix)


def _has_action(entries: list[Entry]) -> bool:
    return any(entry.key in ACTIONS for entry in entries)


def _group_several(parts: list[list[Entry]], parsing: Parsing) -> Groups:
    steps: list[list[Entry]] = []
    current: list[Entry] | None = None
    shared: list[Entry] = []
    variables: list[Entry] = []
    for part in parts:
        if _has_action(part):
            current = list(part)
            steps += [variables, current]
            variables = []
            continue
        for entry in part:
            if entry.key == "template_vars":
                variables.append(entry)
            elif entry.key in _RESULT_READERS and current is not None:
                current += [*(variable._replace(key="later_vars") for variable in variables), entry]
                variables = []
            elif entry.key in _RESULT_READERS:
                refuse_loose([entry], parsing)
            elif entry.key == "env" and current is None:
                shared.append(entry)
            else:
                fix = "write it in one mapping with its action: one yaml fence, or one JSON object"
                parsing.fault(entry.where, f"the text has several actions, so `{entry.key}` belongs to none", fix)
    senders = [step for step in steps if any(entry.key in SENDERS for entry in step)]
    for step in senders:
        step += [entry._replace(key="shared_env") for entry in shared]
    return Groups([step for step in [*steps, variables] if step], [] if senders else shared[:1])
