"""Joins the parts found in a text into its steps."""

from __future__ import annotations

import dataclasses
from typing import Any

from ..errors import Where
from ..model import ACTIONS, Script, Step
from .fragments import Found, find, find_in_role_fence
from .located import Text
from .parsing import Parsing
from .steps import Entry, build_step, entries_of, read_checks

_JOINS = ("extract", "collect", "asserts")


def read_script(role: str, text: Text, where: Where, parsing: Parsing, fenced: bool = False) -> tuple[Script, Found]:
    known = len(parsing.faults)
    found = find_in_role_fence(role, text, parsing) if fenced else find(text, parsing)
    passages = tuple(found.passages)
    unchecked = tuple(where.to(lines.start) for lines in passages) if role == "rule" else tuple(found.unchecked)
    if not found.fragments:
        prose = "\n".join(line for line in text.lines if line != "#").strip() if found.prose else ""
        return Script(role, where, prose=prose, text=prose, unchecked=unchecked, passages=passages), found
    script = assemble(role, found, where, parsing, complete=len(parsing.faults) == known)
    if passages:
        script = dataclasses.replace(script, unchecked=unchecked, passages=passages)
    if role == "rule" and script.steps:
        parsing.fault(script.steps[0].where, "a rule holds only checks and prose", "put other steps in `suffix`")
    return (dataclasses.replace(script, text=text.joined().strip()) if role == "rule" else script), found


def script_from_data(role: str, data: Any, where: Where, parsing: Parsing) -> Script:
    """Steps that Python code gave."""
    found = Found()
    if data != []:
        parsing.attempt(where, found.add, data, where)
    script = assemble(role, found, where, parsing)
    parsing.finish()
    return script


def assemble(role: str, found: Found, where: Where, parsing: Parsing, complete: bool = True) -> Script:
    known = len(parsing.faults)
    parts = [entries_of(data, at, parsing) for data, at in found.fragments]
    actions = [any(entry.key in ACTIONS for entry in part) for part in parts]
    sentences = tuple(found.unheard)
    loose = [entry for part in parts for entry in part]
    if sum(actions) == 1:
        return Script(role, where, (build_step(loose, parsing),), sentences=sentences)
    if any(actions):
        return Script(role, where, tuple(_several(parts, actions, parsing)), sentences=sentences)
    checks = [entry for entry in loose if entry.key == "asserts" and role == "rule"]
    variables = [entry for entry in loose if entry.key == "template_vars"]
    # If a step was unreadable, it may well have been the action that these lack.
    if complete and len(parsing.faults) == known:
        for entry in loose:
            if entry not in checks and entry not in variables:
                _no_action(entry, parsing)
    steps = (build_step(variables, parsing),) if variables else ()
    return Script(role, where, steps, tuple(check for entry in checks for check in read_checks(entry, parsing)))


def _no_action(entry: Entry, parsing: Parsing) -> None:
    what = "this check" if entry.key == "asserts" else f"`{entry.key}`"
    fix = "put a `request` above it; if this is prose, start the line with `> `, or label its fence `example`"
    parsing.fault(entry.where, f"{what} has no action to belong to", fix)


def _several(parts: list[list[Entry]], actions: list[bool], parsing: Parsing) -> list[Step]:
    groups: list[list[Entry]] = []
    current: list[Entry] | None = None
    shared: list[Entry] = []
    variables: list[Entry] = []
    for part, is_action in zip(parts, actions, strict=True):
        if is_action:
            groups += [variables, current := list(part)]
            variables = []
            continue
        for entry in part:
            if entry.key == "template_vars":
                variables.append(entry)
            elif entry.key in _JOINS and current is not None:
                current += [*(variable._replace(key="later_vars") for variable in variables), entry]
                variables = []
            elif entry.key in _JOINS:
                _no_action(entry, parsing)
            elif entry.key == "env" and current is None:
                shared.append(entry._replace(key="shared_env"))
            else:
                fix = "write it in one mapping with its action: one yaml fence, or one JSON object"
                parsing.fault(entry.where, f"the text has several actions, so `{entry.key}` belongs to none", fix)
    senders = [group for group in groups if any(entry.key in ("request", "items") for entry in group)]
    for group in senders:
        group += shared
    if shared and not senders:
        _no_action(shared[0]._replace(key="env"), parsing)
    return [build_step(group, parsing) for group in [*groups, variables] if group]
