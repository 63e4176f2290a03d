"""Makes a Script of a body, hook or rule."""

from __future__ import annotations

import dataclasses
from typing import Any

from ..checks.records import Check
from ..errors import Fault, Where
from ..model import Script, Step
from .comparisons import is_check
from .finder import Findings, find
from .fragments import Fragment, fragments_in
from .grouping import group, refuse_loose
from .headings import META_PLACEHOLDER, ROLE_PLACEHOLDER
from .keys import STEP_KEYS
from .located import Map, Text
from .meta import Stated
from .parsing import Parsing
from .prose import Prose
from .steps import build_step, read_checks
from .yamldata import load_yaml


def read_hook(stated: Stated, parsing: Parsing) -> Script | None:
    """Return the hook or rule that a key of a task or of `cfg` states, or None if it is empty."""
    role, known = stated.key.removeprefix("global_"), len(parsing.faults)
    fragments = _all_as_yaml(role, stated.value, parsing) if stated.is_fenced else None
    findings = find(stated.value, parsing, stated.is_fenced) if fragments is None else Findings(fragments, Prose())
    script = build_script(role, stated.value, stated.where, findings, parsing, is_whole=len(parsing.faults) == known)
    if role == "rule" and script.steps:
        parsing.fault(script.steps[0].where, "a rule holds only checks and prose", "put other steps in `suffix`")
    if not (script.steps or script.checks or script.prose):
        return None
    return script if role == stated.key else dataclasses.replace(script, is_global=True)


def _all_as_yaml(role: str, text: Text, parsing: Parsing) -> list[Fragment] | None:
    """Return the fragments of a text that is all YAML: steps or, in a rule, a list of checks."""
    try:
        data = load_yaml(text.joined() + "\n", text.where)
    except Fault:
        return None
    elements = data if isinstance(data, list) else [data]
    if all(isinstance(element, dict) and not element.keys().isdisjoint(STEP_KEYS) for element in elements):
        return fragments_in(data, text.where) if elements else []
    if role == "rule" and isinstance(data, list) and all(_is_assert(element, parsing) for element in data):
        return [Fragment(Map().put("asserts", data, text.where.line), text.where)]
    return None


def _is_assert(data: Any, parsing: Parsing) -> bool:
    if isinstance(data, dict):
        return not data.keys().isdisjoint(("path", "op", "value"))
    return isinstance(data, str) and not data.endswith("。") and is_check(data, data, parsing.vocabulary)


def build_script(role: str, text: Text, where: Where, findings: Findings, parsing: Parsing, is_whole: bool) -> Script:
    """Return the script that was found in the text. `is_whole` says that all of the text could be read."""
    steps, checks = _steps_and_checks(role, findings.fragments, parsing, is_whole)
    prose = findings.prose
    parsing.prose += prose.lines
    if prose.first is None and role != "rule":
        return Script(role, where, steps, sentences=findings.unsent)
    written = "\n".join(line for line in text.lines if line not in (META_PLACEHOLDER, ROLE_PLACEHOLDER)).strip()
    is_only_prose = prose.first is not None and not findings.fragments
    starts = {passage.start for passage in prose.unchecked}
    if role == "rule" and is_only_prose:
        starts = {passage.start for passage in prose.passages} or {where.line}
    return Script(
        role,
        where,
        steps,
        checks,
        prose=written if is_only_prose else "",
        text=written if is_only_prose or role == "rule" else "",
        sentences=findings.unsent,
        unchecked=tuple(map(where.to, sorted(starts))),
        passages=tuple(sorted(set(prose.passages), key=lambda passage: passage.start)),
    )


def script_from_data(role: str, data: Any, where: Where, parsing: Parsing) -> Script:
    """Return the script for steps that Python code gave, or raise their faults."""
    fragments = [] if data == [] else parsing.attempt(where, fragments_in, data, where) or []
    steps, checks = _steps_and_checks(role, fragments, parsing, is_whole=True)
    parsing.finish()
    return Script(role, where, steps, checks)


def _steps_and_checks(
    role: str, fragments: list[Fragment], parsing: Parsing, is_whole: bool
) -> tuple[tuple[Step, ...], tuple[Check, ...]]:
    known = len(parsing.faults)
    steps, loose = group(fragments, parsing)
    checks: tuple[Check, ...] = ()
    if role == "rule":
        checks = tuple(check for entry in loose if entry.key == "asserts" for check in read_checks(entry, parsing))
        loose = [entry for entry in loose if entry.key != "asserts"]
    # If a step was unreadable, it may well have been the action that the loose keys lack.
    if is_whole and len(parsing.faults) == known:
        refuse_loose(loose, parsing)
    return tuple([build_step(entries, parsing) for entries in steps]), checks
