"""A source to a Document, or to the list of all its faults."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable
from typing import Any

from ..checks.suffixes import compile_regex
from ..errors import Fault, Source, Where, suggest
from ..model import HOOKS, Document, Row, Script, Task, Variable, Vocabulary
from ..values import coerce
from ..values.data import MISSING, a_type, as_text
from .datafiles import ROW_SUFFIXES, load_list, mappings
from .fragments import Found
from .keys import CFG_KEYS, TEXT_META_KEYS
from .located import Text, compiled, place
from .mappings import read_fields, read_service, read_variables, variable_name
from .parsing import Parsing
from .scanner import Block, Entry, scan
from .scripts import read_script
from .yamldata import load_yaml

Reader = Callable[[Entry, Parsing], Any]
_MARKS_WITH_KEYS = {
    "skip": "skip",
    "skipif": "skip",
    "xfail": "xfail",
    "usefixtures": "fixtures",
    "parametrize": "cases",
}


def parse(source: Source, vocabulary: Vocabulary) -> Document:
    parsing = Parsing(vocabulary)
    settings: dict[str, Any] | None = None
    tasks: dict[str, Task] = {}
    notes = []
    for block in scan(source, parsing):
        lines = [] if block.broken else block.lines
        known = len(parsing.faults)
        body, found = read_script("body", Text(block.where, lines), block.where, parsing)
        first_step = found.fragments[0][1] if found.fragments else None
        starts = [entry.where for entry in block.meta[:1]] + [first_step] * bool(first_step)
        start = min(starts, key=lambda where: where.line, default=None)  # type: ignore[union-attr]
        for where, entries in block.cfg:
            if settings is not None or tasks or (start and start.line < where.line):
                cause = "a second `cfg`" if settings is not None else "`cfg` stands below a task"
                parsing.fault(where, cause, "a file has one `cfg`, above its first task")
            settings = _read(entries, _CFG, parsing)
        _refuse_steps_under_empty_meta(block, found, parsing)
        if start:
            task = _task(block, body, start, first_step, len(tasks) + 1, settings or {}, parsing)
            if (other := tasks.setdefault(task.name, task)) is not task:
                parsing.fault(
                    task.where, f"duplicate task name `{task.name}`, first on line {other.where.line}", "rename one"
                )
        elif tasks and found.prose and len(parsing.faults) == known:
            notes.append(found.prose[0])
    if not tasks and not parsing.faults:
        parsing.fault(Where(source, 1), "the file has no task", "write `# name: health` and `request: {url: /health}`")
    parsing.finish()
    settings = {key: value for key, value in (settings or {}).items() if not key.startswith("global_")}
    hooks = {key: script for key in HOOKS if (script := settings.pop(key, None))}
    return Document(source, tuple(tasks.values()), hooks, notes=tuple(notes), **settings)


def _refuse_steps_under_empty_meta(block: Block, found: Found, parsing: Parsing) -> None:
    """Between steps, `# suffix:` reads as a heading over cleanup, but would mean that there is none."""
    for entry in block.meta:
        if entry.key in ("rule", "suffix") and not entry.value.lines and not entry.fenced and found.fragments:
            if found.fragments[0][1].line < entry.where.line < found.fragments[-1][1].line:
                fix = f"start each of its lines with `#`, or put them between `# {entry.key}: <<<` and `# >>>`"
                parsing.fault(entry.where, f"`# {entry.key}:` is empty, and the steps below it belong to the body", fix)


def _task(
    block: Block,
    body: Script,
    start: Where,
    first_step: Where | None,
    number: int,
    cfg: dict[str, Any],
    parsing: Parsing,
) -> Task:
    names = [entry for entry in block.meta if entry.key == "name"]
    if len(names) > 1:
        parsing.fault(names[1].where, "a second `# name:` in one block", "put a line `---` between two tasks")
        return Task(f"task_{number}", start, body)
    for entry in block.meta:
        if (
            first_step
            and entry.where.line > first_step.line
            and entry.key not in ("rule", "suffix")
            and not entry.fenced
        ):
            fix = "move it above the first step; if it starts a new task, put a line `---` above it"
            parsing.fault(entry.where, f"`# {entry.key}:` stands below the first step", fix)
    meta = {key: cfg.get(f"global_{key}") for key in TEXT_META_KEYS} | _read(block.meta, _META, parsing)
    where = names[0].where if names else start
    body = dataclasses.replace(body, where=where)
    return Task(meta.pop("name", None) or f"task_{number}", where, body, **meta)  # type: ignore[arg-type]


def _read(entries: list[Entry], readers: dict[str, Reader], parsing: Parsing) -> dict[str, Any]:
    values: dict[str, Any] = {}
    first: dict[str, Entry] = {}
    for entry in entries:
        if entry.key not in readers:
            parsing.fault(entry.where, f"unknown `cfg` key `{entry.key}`", suggest(entry.key, CFG_KEYS))
        elif (other := first.setdefault(entry.key, entry)) is not entry:
            parsing.fault(entry.where, f"duplicate key `{entry.key}`, first on line {other.where.line}", "keep one")
        else:
            values[entry.key] = parsing.attempt(entry.where, readers[entry.key], entry, parsing)
    return values


def _yaml(entry: Entry) -> Any:
    return load_yaml(entry.value.joined() + "\n", entry.value.where)


def _scalar(check: Callable[[str, Any], Any]) -> Reader:
    return lambda entry, parsing: check(entry.key, _yaml(entry))


def _unquoted(entry: Entry) -> str:
    text = entry.value.joined().strip()
    return text[1:-1] if re.fullmatch(r"\"[^\"]*\"|'[^']*'", text) else text


def _name(entry: Entry, parsing: Parsing) -> str:
    if not (name := _unquoted(entry)):
        raise Fault("the name is empty", "write one, or remove the line")
    if "\n" in name:
        raise Fault("the name runs on over the next line", "put just one space after the `#` of that line")
    if re.search(r"::|[\[\]\x00-\x1f]", name):
        raise Fault(
            "a task's name can't hold `::`, brackets or control characters", "pytest uses them in ids; rename it"
        )
    return name


def _reason(entry: Entry, parsing: Parsing) -> str:
    if (reason := _unquoted(entry)).lower() in ("", "false", "no"):
        raise Fault(f"`# {entry.key}:` takes the reason", "write why, or remove the line to run the task as usual")
    return reason


def _pattern(entry: Entry, parsing: Parsing) -> str | None:
    text = re.sub(r"\s+#\s.*", "", entry.value.joined().strip())
    if re.fullmatch(r"\"[^\"]*\"|'[^']*'", text):
        text = text[1:-1].replace("\\\\", "\\") if text[0] == '"' else text[1:-1]
    return compile_regex(text).pattern or None


def _names(entry: Entry, parsing: Parsing) -> dict[str, Where]:
    text = re.sub(r"(?m)\s+#\s.*|^\s*- ", "", entry.value.joined()).strip().removeprefix("[").removesuffix("]")
    names = [name for part in re.split("[,，\n]", text) if (name := part.strip().strip("\"'"))]
    if entry.key == "fixtures" and names:
        entry.where.source.local("fixtures")
    for name in names:
        if entry.key != "needs" and (not name.isidentifier() or name.startswith("_")):
            raise Fault(f"`{name}` is not a name", f"`{entry.key}` takes plain names, separated by commas")
        if entry.key == "marks" and name in _MARKS_WITH_KEYS:
            raise Fault(f"`{name}` can't be a mark here", f"write `# {_MARKS_WITH_KEYS[name]}: ...`")
        if entry.key == "fixtures":
            variable_name(name)
    return dict.fromkeys(names, entry.where)


def _script(entry: Entry, parsing: Parsing) -> Script | None:
    script, _ = read_script(entry.key.removeprefix("global_"), entry.value, entry.where, parsing, entry.fenced)
    if entry.key.startswith("global_"):
        script = dataclasses.replace(script, is_global=True)
    return script if script.steps or script.checks or script.prose else None


def _cases(entry: Entry, parsing: Parsing) -> tuple[Row, ...]:
    data, where = _yaml(entry), entry.value.where
    if from_file := isinstance(data, str):
        data, where = load_list(data, entry.where.source)
    elif not isinstance(data, list) or not data:
        found = "empty" if not data else a_type(data)
        raise Fault(f"`cases` is {found}", f"give a list of mappings, or a file: {', '.join(ROW_SUFFIXES)}")
    rows: dict[str, Row] = {}
    for number, (values, at) in enumerate(mappings(data, where), 1):
        templates = () if from_file else _row_templates(values, at)
        rendered = {variable.name for variable in templates}
        plain = {name: value for name, value in values.items() if name not in rendered}
        # Tests are named before anything is rendered, so a template in `id` leaves the row its number.
        label = (as_text(plain["id"]).strip() if plain.get("id") is not None else "") or str(number)
        for name in values:
            parsing.attempt(at, variable_name, name)
        if label in rows or re.search(r"::|[\x00-\x1f]", label):
            cause = "is used twice" if label in rows else "holds `::` or a control character"
            parsing.fault(at, f"the row's id `{label}` {cause}", "give each row a plain id of its own")
        rows[label] = Row(label, plain, templates)
    # A column that a row lacks is undefined there, and never some other variable of that name.
    columns = dict.fromkeys(name for values in data for name in values)
    for row, values in zip(rows.values(), data, strict=False):
        row.values.update((name, MISSING) for name in columns if name not in values)
    return tuple(rows.values())


def _row_templates(values: dict[str, Any], where: Where) -> tuple[Variable, ...]:
    places = {name: place(values, name, where) for name, value in values.items() if "{{" in repr(value)}
    return tuple(Variable(name, compiled(values[name], at), at) for name, at in places.items())


def _overlap(entry: Entry, parsing: Parsing) -> str:
    choices = ("files", "tasks", "never")
    if (value := as_text(_yaml(entry))) not in choices:
        raise Fault(f"`overlap` can't be `{value}`", suggest(value, choices))
    return value


def _mapping(read: Callable[[str, Any, Where, Parsing], Any]) -> Reader:
    return lambda entry, parsing: read(entry.key, {} if (data := _yaml(entry)) is None else data, entry.where, parsing)


_SHARED: dict[str, Reader] = {
    "attempts": _scalar(coerce.count),
    "marks": _names,
    "fixtures": _names,
    "service": _mapping(read_service),
}
_META: dict[str, Reader] = {
    **_SHARED,
    **dict.fromkeys(TEXT_META_KEYS, _script),
    "name": _name,
    "loop": _scalar(coerce.count),
    "skip": _reason,
    "xfail": _reason,
    "needs": _names,
    "cases": _cases,
}
_CFG: dict[str, Reader] = {
    **dict.fromkeys(CFG_KEYS, _script),
    **_SHARED,
    **dict.fromkeys(("stop_on_fail", "chain"), _scalar(coerce.boolean)),
    "repeat": _scalar(coerce.count),
    "pattern": _pattern,
    "overlap": _overlap,
    "env": _mapping(read_fields),
    "template_vars": _mapping(read_variables),
}
