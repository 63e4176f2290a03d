"""The run's env: where its layers come from, and how they merge."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from ..errors import Fault, LocalPath, Source, Where, suggest
from ..model import Fields
from ..protocols.tables import PATHS
from ..protocols.urls import scheme_of
from ..syntax.datafiles import DATA_SUFFIXES, load_data, load_dotenv
from ..syntax.located import Map, compiled
from ..values import coerce
from ..values.data import Headers, merge, nested
from .toolkit import Toolkit

TOP_DEFAULTS = ("base_url", "timeout", "verify")
# Request fields that, at the top of an env, could only be meant as defaults. Others, such as `username`, are data.
MISPLACED = (
    *("headers", "params", "auth", "cookies", "method", "json", "json_body", "form"),
    *("follow_redirects", "proxy", "http2", "cert", "max_bytes", "openapi"),
)
_PATHS = (*PATHS, "openapi")
_PREFIX = "STARMAP_"


class MergedEnv(dict[str, Any]):
    """The values of all layers. `places` has the line of each key down to a service's fields, by its dotted path."""

    def __init__(self, values: dict[str, Any], places: dict[str, Where]) -> None:
        super().__init__(values)
        self.places = places


def _given(name: str, data: dict[str, Any], folder: Path) -> Fields:
    return Fields(data, {}, Where(Source(name, (), folder), 0))


def from_file(path: Path, name: str) -> Fields:
    """Read an env file: YAML or JSON by its name, and otherwise dotenv."""
    where = Where(source := Source.read(path, name), 1)
    if name.lower().endswith(DATA_SUFFIXES):
        try:
            data = coerce.mapping("the env file", {} if (data := load_data(source)) is None else data)
        except Fault as fault:
            raise fault.at(where) from None
        return Fields(compiled(data, where), dict(_lines_in(data)), where)
    found = load_dotenv(source)
    keys = {key: key.removeprefix(_PREFIX).lower().replace("__", ".").split(".") for key in found}
    data = reduce(merge, (nested(keys[key], value) for key, value in found.items() if value), {})
    return Fields(data, {keys[key][0]: line for key, line in found.lines.items()}, where)


def _lines_in(data: Any, prefix: str = "", depth: int = 3) -> Iterator[tuple[str, int]]:
    if isinstance(data, Map) and depth:
        for key, line in data.lines.items():
            yield prefix + key, line
            yield from _lines_in(data[key], f"{prefix}{key}.", depth - 1)


def from_variables(folder: Path) -> Fields:
    """Read the STARMAP_ environment variables."""
    found = sorted((name, value) for name, value in os.environ.items() if name.startswith(_PREFIX) and value)
    parts = (nested(name.removeprefix(_PREFIX).lower().split("__"), value) for name, value in found)
    return _given(f"the {_PREFIX} environment variables", reduce(merge, parts, {}), folder)


def from_pairs(pairs: Iterable[str], folder: Path) -> Fields:
    """Read the KEY=VALUE pairs of the command line."""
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
    """Take what the fixture `starmap_env` returned."""
    if not isinstance(data, Mapping):
        raise coerce.wrong("starmap_env", "a fixture that returns a mapping", data)
    return _given("the fixture starmap_env", dict(data), folder)


def merged(layers: Iterable[Fields | None], toolkit: Toolkit) -> MergedEnv:
    """Return the env that the layers make, each over those before it."""
    env: dict[str, Any] = {}
    places: dict[str, Where] = {}
    for layer in filter(None, layers):
        data = _checked(layer, toolkit)
        if "base_url" in data and "http" in env:
            # Or --starmap-env base_url=... would lose to a file's `http: {base_url}`, and test the wrong server.
            env["http"] = {key: value for key, value in env["http"].items() if key != "base_url"}
        earlier = dict(_field_groups(env, toolkit))
        env = merge(env, data)
        both = dict(_field_groups(env, toolkit))
        places.update((path, layer.place(path)) for path in (*data, *layer.lines))
        for path, fields in _field_groups(data, toolkit):
            both[path].update(_merged_by_meaning(earlier.get(path, {}), fields))
            places[path] = _place(layer, path)
            places.update((f"{path}.{name}", _place(layer, f"{path}.{name}")) for name in fields)
    return MergedEnv(env, places)


def _merged_by_meaning(under: dict[str, Any], over: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the request fields that merging two layers key by key would get wrong."""
    for name in under.keys() & over.keys():
        earlier, later = under[name], over[name]
        if not isinstance(later, dict):
            continue
        if name == "headers" and isinstance(earlier, dict):
            yield name, dict(Headers(earlier).under(later))
        elif name == "auth" and isinstance(earlier, dict) and earlier.keys() != later.keys():
            yield name, later
        elif name == "openapi" and earlier and not isinstance(earlier, dict):
            yield name, {"file": earlier, **later}


def _field_groups(env: dict[str, Any], toolkit: Toolkit) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each mapping of request fields with its dotted path: the protocols' sections, and the services."""
    for name in toolkit.sections.keys() & env.keys():
        if isinstance(env[name], dict):
            yield name, env[name]
    if isinstance(services := env.get("services"), dict):
        yield from ((f"services.{name}", fields) for name, fields in services.items() if isinstance(fields, dict))


def _place(layer: Fields, path: str) -> Where:
    """Return the line of a dotted path. Some layers know only the lines of their top keys."""
    return layer.place(path if path in layer.lines else path.partition(".")[0])


def _checked(layer: Fields, toolkit: Toolkit) -> dict[str, Any]:
    """Return the layer's data with its paths anchored. A service is checked only once a request picks it."""
    folder = layer.where.source.folder
    data = _anchored(layer.data, folder, ("verify",))
    for key, value in layer.data.items():
        if key in MISPLACED:
            fix = f"to apply it to every request, put it under `http:`, as http: {{{key}: ...}}; otherwise rename it"
            raise Fault(f"`{key}` at the top of the env is not a request default", fix, layer.place(key))
        if key in toolkit.guest_sections:
            data[key] = _anchored(value, folder, _PATHS) if isinstance(value, dict) else value
        elif key in toolkit.sections:
            data[key] = _anchored(_section(layer, key, toolkit), folder, _PATHS)
        elif key == "services" and isinstance(value, dict):
            data[key] = {
                name: _anchored(fields, folder, _PATHS) if isinstance(fields, dict) else fields
                for name, fields in value.items()
            }
    return data


def _section(layer: Fields, key: str, toolkit: Toolkit) -> dict[str, Any]:
    try:
        fields = coerce.mapping(key, {} if layer.data[key] is None else layer.data[key])
    except Fault as fault:
        raise fault.at(layer.place(key)) from None
    for name in fields:
        if name not in toolkit.sections[key]:
            cause = f"the section `{key}:` holds request fields, and `{name}` is not one"
            fix = suggest(str(name), sorted(toolkit.sections[key]), "keep other data at the top; it has")
            raise Fault(cause, fix, _place(layer, f"{key}.{name}"))
    return fields


def _anchored(data: dict[str, Any], folder: Path | None, names: tuple[str, ...]) -> dict[str, Any]:
    """Return the data with absolute paths. They start at the env's folder, since one env serves starmaps in many."""

    def anchor(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [anchor(part) for part in value]
        if isinstance(value, dict):
            return _anchored(value, folder, ("file",))
        is_path = isinstance(value, str | Path) and str(value).lower() not in ("true", "false", "")
        return LocalPath(folder / value) if is_path and folder and not scheme_of(value) else value

    return {key: anchor(value) if key in names else value for key, value in data.items()}
