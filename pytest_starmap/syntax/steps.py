"""Builds one step from its keys."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from ..checks import shapes
from ..checks.records import Check
from ..errors import Fault, Where, suggest
from ..model import ACTIONS, Extract, Poll, Setting, Step
from ..templates.template import Template
from ..values import coerce
from ..values.data import a_type
from .datafiles import load_list
from .fragments import Fragment
from .grouping import Entry, entries_of, group, refuse_loose
from .keys import SENDERS
from .located import check_size, compiled, place
from .mappings import read_fields, read_security, read_service, read_variables, variable_name
from .parsing import Parsing

_ITEM_KEYS = ("name", "request", "extract", "asserts")
# Keys that only some actions have.
_OWNERS = {
    "kind": SENDERS,
    "env": SENDERS,
    "service": (*SENDERS, "use"),
    "with": ("call", "use"),
    "during": ("request",),
    "foreach": ("request", "use"),
}


def read_checks(entry: Entry, parsing: Parsing) -> tuple[Check, ...]:
    if not isinstance(entry.value, list):
        fix = "start each assert with `- `, as in `- response.status == 200`"
        parsing.fault(entry.where, f"`{entry.key}` must be a list, not {a_type(entry.value)}", fix)
        return ()
    checks = []
    for index, data in enumerate(entry.value):
        at = place(entry.value, index, entry.where)
        checks.append(parsing.attempt(at, parsing.checks.check, data, at))
    return tuple(filter(None, checks))


def _extracts(entry: Entry, parsing: Parsing) -> tuple[Extract, ...]:
    extracts = []
    for alias, text in coerce.mapping(entry.key, entry.value).items():
        at = place(entry.value, alias, entry.where)
        if parsing.attempt(at, variable_name, alias):
            parsing.aliases.add(alias)
        if path := parsing.attempt(at, parsing.checks.path, text, at):
            extracts.append(Extract(alias, path, at, joins=entry.key == "collect"))
    return tuple(extracts)


def _steps(entry: Entry) -> Iterable[Fragment]:
    if not isinstance(entry.value, list):
        raise Fault(f"`{entry.key}` must be a list, not {a_type(entry.value)}", "write it as [{request: {...}}, ...]")
    if not entry.value and entry.key == "during":
        raise Fault("`during` has no steps")
    for index, data in enumerate(entry.value):
        at = place(entry.value, index, entry.where)
        if not isinstance(data, dict):
            raise Fault(f"each of `{entry.key}` must be a mapping, not {a_type(data)}", "write {request: {...}}", at)
        yield Fragment(data, at)


def _items(entry: Entry, parsing: Parsing) -> tuple[Step, ...]:
    items = []
    for data, at in _steps(entry):
        entries = entries_of(data, at, parsing)
        for inner in entries:
            if inner.key not in _ITEM_KEYS:
                fix = f"an item has {', '.join(_ITEM_KEYS)}; other keys go beside `items`"
                parsing.fault(inner.where, f"an item can't have `{inner.key}`", fix)
        if "request" in data:
            items.append(build_step([inner for inner in entries if inner.key in _ITEM_KEYS], parsing, is_item=True))
        elif len(entries) == len(data):
            parsing.fault(at, "the item has no `request`")
    return tuple(items)


def _during(entry: Entry, parsing: Parsing) -> tuple[Step, ...]:
    # Each level is a list and a mapping deep.
    check_size(2 * parsing.nesting, 0)
    listed = entry._replace(value=[entry.value]) if isinstance(entry.value, dict) else entry
    known = len(parsing.faults)
    steps, loose = group(list(_steps(listed)), parsing)
    if len(parsing.faults) == known:
        refuse_loose(loose, parsing)
    parsing.nesting += 1
    try:
        return tuple(build_step(entries, parsing) for entries in steps)
    finally:
        parsing.nesting -= 1


def _setting(check: Callable[[str, Any], Any]) -> Callable[[Entry, Parsing], Setting]:
    def read(entry: Entry, parsing: Parsing) -> Setting:
        value = compiled(entry.value, entry.where)
        if not isinstance(value, Template):
            if isinstance(value, str) and entry.key in ("concurrency", "fail_fast"):
                raise Fault(
                    f"`{entry.key}` must not be text",
                    "write it as `concurrency: 5` or `fail_fast: false`, without quotes",
                )
            check(entry.key, value)
        return Setting(value, entry.where)

    return read


def _poll(entry: Entry, parsing: Parsing) -> Poll:
    data = {"timeout": 30, "interval": 0.5, "abort": [], **coerce.mapping("poll", entry.value)}
    parts = {key: Entry(key, value, entry.where) for key, value in data.items()}
    for key in entry.value:
        parts[key] = parts[key]._replace(where=place(entry.value, key, entry.where))
        if key not in Poll._fields:
            raise Fault(f"`poll` has no key `{key}`", suggest(key, Poll._fields), parts[key].where)
    seconds = _setting(coerce.seconds)
    return Poll(
        seconds(parts["timeout"], parsing), seconds(parts["interval"], parsing), read_checks(parts["abort"], parsing)
    )


def _while(entry: Entry, parsing: Parsing) -> Check:
    if not isinstance(entry.value, str):
        raise Fault(
            "`while` must be a one-line check", "write `while: response.body_json.next != null`, and `max` beside it"
        )
    return parsing.checks.line(entry.value, entry.where)


def _foreach(entry: Entry, parsing: Parsing) -> Setting:
    if isinstance(entry.value, str) and "{{" not in entry.value:
        return Setting(load_list(entry.value, entry.where.source)[0], entry.where)
    if not isinstance(entry.value, str | list):
        raise Fault(f"`foreach` must be a list, a template or a file, not {a_type(entry.value)}")
    return Setting(compiled(entry.value, entry.where), entry.where)


def _reference(entry: Entry, parsing: Parsing) -> str:
    entry.where.source.local(f"`{entry.key}`")
    value, example = entry.value, "common.md::login" if entry.key == "use" else "a_fixture"
    if not isinstance(value, str) or not ("::" in value if entry.key == "use" else value.isidentifier()):
        raise Fault(
            f"`{entry.key}` must name a {'task' if entry.key == 'use' else 'fixture'}",
            f"write `{entry.key}: {example}`",
        )
    return value


def _kind(entry: Entry, parsing: Parsing) -> str:
    if not isinstance(entry.value, str) or entry.value not in parsing.vocabulary.fields:
        raise Fault(f"unknown kind `{entry.value}`", suggest(str(entry.value), parsing.vocabulary.fields))
    return entry.value


def _name(entry: Entry, parsing: Parsing) -> Any:
    if isinstance(entry.value, dict | list):
        raise Fault(f"`name` must be text, not {a_type(entry.value)}")
    return compiled(entry.value, entry.where)


def _with(entry: Entry, parsing: Parsing) -> Any:
    return compiled(entry.value if isinstance(entry.value, list) else coerce.mapping("with", entry.value), entry.where)


def _mapping(read: Callable[[str, Any, Where, Parsing], Any]) -> Callable[[Entry, Parsing], Any]:
    return lambda entry, parsing: read(entry.key.removeprefix("shared_"), entry.value, entry.where, parsing)


# Each key, the field of Step that it fills, and its reader.
_READERS: dict[str, tuple[str, Callable[[Entry, Parsing], Any]]] = {
    **{key: (key, _mapping(read_fields)) for key in ("request", "env", "shared_env")},
    **{key: (key, _reference) for key in ("call", "use")},
    **{key: (key, _setting(check)) for key, check in coerce.STEP_SETTINGS.items()},
    "items": ("items", _items),
    "security": ("security", _mapping(read_security)),
    "template_vars": ("variables", _mapping(read_variables)),
    "later_vars": ("later_variables", _mapping(read_variables)),
    "extract": ("extracts", _extracts),
    "collect": ("extracts", _extracts),
    "service": ("service", _mapping(read_service)),
    "asserts": ("checks", read_checks),
    "name": ("name", _name),
    "kind": ("kind", _kind),
    "with": ("arguments", _with),
    "poll": ("poll", _poll),
    "while": ("repeat_while", _while),
    "during": ("during", _during),
    "foreach": ("foreach", _foreach),
}
# The fields of Step that several keys may add to.
_ADDITIVE = ("variables", "later_variables", "extracts", "checks")


def build_step(entries: list[Entry], parsing: Parsing, is_item: bool = False) -> Step:
    """Return the step that the keys state. `is_item` says that it is one of a batch's `items`."""
    values: dict[str, Any] = {}
    first: dict[str, Entry] = {}
    for entry in entries:
        name, read = _READERS[entry.key]
        if first.setdefault(entry.key, entry) is not entry and name not in _ADDITIVE:
            cause = f"duplicate key `{entry.key.removeprefix('shared_')}`, first on line {first[entry.key].where.line}"
            parsing.fault(entry.where, cause, "keep one")
        elif (value := parsing.attempt(entry.where, read, entry, parsing)) is not None:
            values[name] = values[name] + value if name in values else value
    action, *others = [entry for entry in first.values() if entry.key in ACTIONS] or [entries[0]._replace(key="")]
    for other in others:
        fix = "give each its own fence, or make them a list: `- request: ...`"
        parsing.fault(other.where, f"a step has one action, but this has `{action.key}` and `{other.key}`", fix)
    if len(values.get("extracts", ())) > 1:
        values["extracts"] = _distinct(values["extracts"], parsing)
    step = Step(action.where, action.key, **values)
    _check_keys(step, first, parsing)
    _check_paths(step, is_item, parsing)
    return step


def _distinct(extracts: tuple[Extract, ...], parsing: Parsing) -> tuple[Extract, ...]:
    kept: dict[str, Extract] = {}
    for extract in extracts:
        other = kept.setdefault(extract.alias, extract)
        if other.joins != extract.joins:
            parsing.fault(extract.where, f"`{extract.alias}` is an alias of both `extract` and `collect`", "rename one")
        elif other.path.text != extract.path.text:
            parsing.fault(
                extract.where, f"the alias `{extract.alias}` has another path on line {other.where.line}", "rename one"
            )
    return tuple(kept.values())


def _check_keys(step: Step, given: dict[str, Entry], parsing: Parsing) -> None:
    is_batch = "items" in given or "foreach" in given
    for key, entry in given.items():
        if key in _OWNERS and step.action not in _OWNERS[key]:
            cause = f"`{key}` goes with {' or '.join(f'`{owner}`' for owner in _OWNERS[key])}, not with `{step.action}`"
        elif key in ("concurrency", "fail_fast") and not is_batch:
            cause = f"`{key}` is for a batch, and this step has no `items` or `foreach`"
        elif key == "max" and "while" not in given:
            cause = "`max` limits `while`, which this step doesn't have"
        elif key == "collect" and "while" not in given:
            cause = "`collect` joins the runs of `while`, which this step doesn't have"
        elif key == "during" and is_batch:
            cause = "`during` can't be used in a batch"
        elif key == "with" and step.action == "use" and isinstance(entry.value, list):
            cause = "for `use`, `with` must be a mapping of variables"
        else:
            continue
        parsing.fault(entry.where, cause, "remove it, or move it to the step that it is meant for")


def _check_paths(step: Step, is_item: bool, parsing: Parsing) -> None:
    for check in step.checks:
        for extract in step.extracts if isinstance(check.value, Template) else ():
            if extract.alias in check.uses and extract.path.text == check.path.text:
                cause = f"this step extracts `{extract.alias}` from the same path, so the check compares it with itself"
                parsing.fault(check.where, cause, "extract it under another alias")
    result = step.action, step.kind, step.is_batch, is_item
    for user in step.path_users():
        # Suites repeat the same few paths, so each is verified once for a kind of result.
        if (user.path, result) in parsing.sound_paths:
            continue
        try:
            shapes.verify(user.path, _result_shape(step, is_item, parsing), "the result")
            parsing.sound_paths.add((user.path, result))
        except Fault as fault:
            parsing.faults.append(fault.at(user.where))


def _result_shape(step: Step, is_item: bool, parsing: Parsing) -> dict[str, Any]:
    if step.action == "use":
        return dict.fromkeys(shapes.ROOTS)
    if step.action not in SENDERS:
        return shapes.PLAIN if step.action == "sleep" else shapes.WITH_VALUE
    response = parsing.vocabulary.shapes[step.kind] if step.kind else parsing.vocabulary.any_response
    shape = shapes.of_batch(response) if step.is_batch else shapes.of_request(response)
    return {**shape, "name": None} if is_item else shape
