"""The run's env: where its layers come from, and how they merge."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from ..errors import Fault, LocalPath, Source, Where, suggest
from ..model import Fields
from ..protocols.tables import PATHS
from ..syntax.datafiles import DATA_SUFFIXES, load_data, load_dotenv
from ..syntax.located import compiled
from ..values import coerce
from ..values.data import Headers, merge, nested
from .toolkit import Toolkit

TOP_DEFAULTS = ("base_url", "timeout", "verify")
# Request fields that, at the top of an env, could only be meant as defaults. Others, such as `username`, are data.
_MISPLACED = ("headers", "params", "auth", "cookies", "method", "json", "json_body", "form")
_MISPLACED += ("follow_redirects", "proxy", "http2", "cert", "max_bytes")  # type: ignore[assignment]
_PREFIX = "STARMAP_"


def _given(name: str, data: dict[str, Any], folder: Path) -> Fields:
    return Fields(data, {}, Where(Source(name, (), folder), 0))


def from_file(path: Path, name: str) -> Fields:
    where = Where(source := Source.read(path, name), 1)
    if name.lower().endswith(DATA_SUFFIXES):
        try:
            data = coerce.mapping("the env file", {} if (data := load_data(source)) is None else data)
        except Fault as fault:
            raise fault.at(where) from None
        return Fields(compiled(data, where), getattr(data, "lines", {}), where)
    found = load_dotenv(source)
    keys = {key: key.removeprefix(_PREFIX).lower().replace("__", ".").split(".") for key in found}
    data = reduce(merge, (nested(keys[key], value) for key, value in found.items() if value), {})
    return Fields(data, {keys[key][0]: line for key, line in found.lines.items()}, where)


def from_variables(folder: Path) -> Fields:
    found = sorted((name, value) for name, value in os.environ.items() if name.startswith(_PREFIX) and value)
    parts = (nested(name.removeprefix(_PREFIX).lower().split("__"), value) for name, value in found)
    return _given(f"the {_PREFIX} environment variables", reduce(merge, parts, {}), folder)


def from_pairs(pairs: Iterable[str], folder: Path) -> Fields:
    data: dict[str, Any] = {}
    for number, pair in enumerate(pairs, 1):
        key, equals, value = pair.partition("=")
        if not equals or not all(key.strip().split(".")):
            # The text itself is not shown: it may be a secret that lost its key.
            raise Fault(f"--starmap-env number {number} is not KEY=VALUE", "write it as base_url=http://127.0.0.1:8000")
        if key != "base_url" and key.strip().lower().replace("-", "").replace("_", "") == "baseurl":
            raise Fault(f"--starmap-env {key} would not change where requests go", "did you mean `base_url`?")
        data = merge(data, nested(key.strip().split("."), value))
    return _given("--starmap-env", data, folder)


def from_fixture(data: Any, folder: Path) -> Fields:
    if not isinstance(data, Mapping):
        raise coerce.wrong("starmap_env", "a fixture that returns a mapping", data)
    return _given("the fixture starmap_env", dict(data), folder)


def merged(layers: Iterable[Fields | None], toolkit: Toolkit) -> dict[str, Any]:
    env: dict[str, Any] = {}
    for layer in filter(None, layers):
        data = _checked(layer, toolkit)
        if "base_url" in data and "http" in env:
            # Or --starmap-env base_url=... would lose to a file's `http: {base_url}`, and test the wrong server.
            env["http"] = {key: value for key, value in env["http"].items() if key != "base_url"}
        headers = {name: _headers(env[name], data[name]) for name in toolkit.sections if name in env and name in data}
        env = merge(env, data)
        for name, both in headers.items():
            if both:
                env[name]["headers"] = both
    return env


def _headers(*sections: dict[str, Any]) -> dict[str, Any] | None:
    under, over = (section.get("headers") for section in sections)
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return None
    return dict(Headers(under).under(over))


def _checked(layer: Fields, toolkit: Toolkit) -> dict[str, Any]:
    folder = layer.where.source.folder
    data = _anchored(layer.data, folder, ("verify",))
    for key, value in layer.data.items():
        try:
            if key in _MISPLACED:
                fix = (
                    f"to send it with every request, put it under `http:`, as http: {{{key}: ...}}; otherwise rename it"
                )
                raise Fault(f"`{key}` at the top of the env is not a request default", fix)
            if key in toolkit.sections:
                for name in coerce.mapping(key, {} if value is None else value):
                    if name not in toolkit.sections[key]:
                        fix = suggest(str(name), sorted(toolkit.sections[key]), "keep other data at the top; it has")
                        raise Fault(f"the section `{key}:` holds request fields, and `{name}` is not one", fix)
                data[key] = _anchored(value or {}, folder, PATHS)
        except Fault as fault:
            raise fault.at(layer.place(key)) from None
    return data


def _anchored(data: dict[str, Any], folder: Path | None, names: tuple[str, ...]) -> dict[str, Any]:
    """A path in an env starts at the env's own folder, since one env serves starmaps in many."""

    def anchor(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [anchor(part) for part in value]
        is_path = isinstance(value, str | Path) and str(value).lower() not in ("true", "false", "")
        return LocalPath(folder / value) if is_path and folder else value

    return {key: anchor(value) if key in names else value for key, value in data.items()}
