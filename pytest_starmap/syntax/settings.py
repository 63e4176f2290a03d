"""Reads the values of meta keys and of `cfg`."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from ..errors import Fault, Where, suggest
from ..values import coerce
from ..values.data import as_text
from ..values.patterns import Pattern
from .cases import read_cases
from .keys import CFG_KEYS, SCRIPT_KEYS
from .mappings import read_fields, read_service, read_variables, variable_name
from .meta import Stated
from .parsing import Parsing
from .scripts import read_hook
from .yamldata import load_yaml

Reader = Callable[[Stated, Parsing], Any]
# Marks that have a meta key of their own.
_MARKS_WITH_KEYS = {
    "skip": "skip",
    "skipif": "skip",
    "xfail": "xfail",
    "usefixtures": "fixtures",
    "parametrize": "cases",
}


def read_meta_values(keys: list[Stated], parsing: Parsing) -> dict[str, Any]:
    """Return the fields of a Task that its meta keys state."""
    return _read(keys, _META, parsing)


def read_cfg_values(keys: list[Stated], parsing: Parsing) -> dict[str, Any]:
    """Return the value of each key of `cfg`."""
    return _read(keys, _CFG, parsing)


def _read(keys: list[Stated], readers: dict[str, Reader], parsing: Parsing) -> dict[str, Any]:
    values: dict[str, Any] = {}
    first: dict[str, Stated] = {}
    for stated in keys:
        if stated.key not in readers:
            parsing.fault(stated.where, f"unknown `cfg` key `{stated.key}`", suggest(stated.key, CFG_KEYS))
        elif (other := first.setdefault(stated.key, stated)) is not stated:
            parsing.fault(stated.where, f"duplicate key `{stated.key}`, first on line {other.where.line}", "keep one")
        else:
            values[stated.key] = parsing.attempt(stated.where, readers[stated.key], stated, parsing)
    return values


def _yaml(stated: Stated) -> Any:
    return load_yaml(stated.value.joined() + "\n", stated.value.where)


def _scalar(check: Callable[[str, Any], Any]) -> Reader:
    return lambda stated, parsing: check(stated.key, _yaml(stated))


def _unquoted(stated: Stated) -> str:
    text = stated.value.joined().strip()
    return text[1:-1] if re.fullmatch(r"\"[^\"]*\"|'[^']*'", text) else text


def _name(stated: Stated, parsing: Parsing) -> str:
    if not (name := _unquoted(stated)):
        raise Fault("the name is empty", "write one, or remove the line")
    if "\n" in name:
        raise Fault("the name runs on over the next line", "put just one space after the `#` of that line")
    if re.search(r"::|[\[\]\x00-\x1f]", name):
        raise Fault(
            "a task's name can't hold `::`, brackets or control characters", "pytest uses them in ids; rename it"
        )
    return name


def _reason(stated: Stated, parsing: Parsing) -> str:
    if (reason := _unquoted(stated)).lower() in ("", "false", "no"):
        raise Fault(f"`# {stated.key}:` takes the reason", "write why, or remove the line to run the task as usual")
    return reason


def _pattern(stated: Stated, parsing: Parsing) -> str | None:
    text = re.sub(r"\s+#\s.*", "", stated.value.joined().strip())
    if re.fullmatch(r"\"[^\"]*\"|'[^']*'", text):
        text = text[1:-1].replace("\\\\", "\\") if text[0] == '"' else text[1:-1]
    return Pattern(text).text or None


def _names(stated: Stated, parsing: Parsing) -> dict[str, Where]:
    text = re.sub(r"(?m)\s+#\s.*|^\s*- ", "", stated.value.joined()).strip().removeprefix("[").removesuffix("]")
    names = [name for part in re.split("[,，\n]", text) if (name := part.strip().strip("\"'"))]
    if stated.key == "fixtures" and names:
        stated.where.source.local("fixtures")
    for name in names:
        if stated.key != "needs" and (not name.isidentifier() or name.startswith("_")):
            raise Fault(f"`{name}` is not a name", f"`{stated.key}` takes plain names, separated by commas")
        if stated.key == "marks" and name in _MARKS_WITH_KEYS:
            raise Fault(f"`{name}` can't be a mark here", f"write `# {_MARKS_WITH_KEYS[name]}: ...`")
        if stated.key == "fixtures":
            variable_name(name)
    return dict.fromkeys(names, stated.where)


def _overlap(stated: Stated, parsing: Parsing) -> str:
    choices = ("files", "tasks", "never")
    if (value := as_text(_yaml(stated))) not in choices:
        raise Fault(f"`overlap` can't be `{value}`", suggest(value, choices))
    return value


def _mapping(read: Callable[[str, Any, Where, Parsing], Any]) -> Reader:
    return lambda stated, parsing: read(
        stated.key, {} if (data := _yaml(stated)) is None else data, stated.where, parsing
    )


_SHARED: dict[str, Reader] = {
    "attempts": _scalar(coerce.count),
    "marks": _names,
    "fixtures": _names,
    "service": _mapping(read_service),
}
_META: dict[str, Reader] = {
    **_SHARED,
    **dict.fromkeys(SCRIPT_KEYS, read_hook),
    "name": _name,
    "loop": _scalar(coerce.count),
    "skip": _reason,
    "xfail": _reason,
    "needs": _names,
    "cases": lambda stated, parsing: read_cases(_yaml(stated), stated.value.where, parsing),
}
_CFG: dict[str, Reader] = {
    **dict.fromkeys(CFG_KEYS, read_hook),
    **_SHARED,
    **dict.fromkeys(("stop_on_fail", "chain"), _scalar(coerce.boolean)),
    "repeat": _scalar(coerce.count),
    "pattern": _pattern,
    "overlap": _overlap,
    "env": _mapping(read_fields),
    "template_vars": _mapping(read_variables),
}
