"""Reads an exported collection or environment into typed records."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ...values.data import a_type, as_text, is_number, try_json
from ..inputs import InputFile

_EXPORT = "in Postman, choose Export on the collection, and the format Collection v2.1"
_EXPORT_ENV = "in Postman, choose Export on the environment"
Json = dict[str, Any]


class Malformed(Exception):
    """A part of the collection has a type that the format does not allow."""


@dataclass(frozen=True)
class Definition:
    """A variable as the collection or the environment defines it."""

    name: str
    value: Any
    type: str


@dataclass(frozen=True)
class ScriptText:
    code: str
    is_inherited: bool  # from the collection or a folder


@dataclass(frozen=True)
class Inheritance:
    """What the collection and its folders hand down to a request, the outermost first."""

    folders: tuple[str, ...] = ()
    auth: Json = field(default_factory=dict)
    behaviour: Json = field(default_factory=dict)
    variables: tuple[Definition, ...] = ()
    before: tuple[ScriptText, ...] = ()
    after: tuple[ScriptText, ...] = ()


@dataclass(frozen=True)
class SavedRequest:
    """A request of the collection. `settings` include its own."""

    name: str
    id: str
    description: str
    request: Json
    settings: Inheritance
    group: int  # which entry at the collection's top level it is, or is in
    example_sets_cookie: bool


@dataclass(frozen=True)
class Collection:
    name: str
    description: str
    variables: tuple[Definition, ...]
    requests: tuple[SavedRequest, ...]
    folder_descriptions: dict[str, str]  # of the folders at the top level


def object_at(holder: Json, key: str) -> Json:
    """Return the object under a key, which may be missing or null."""
    value = holder.get(key) or {}
    if not isinstance(value, dict):
        raise Malformed(f"`{key}` is {a_type(value)}, not an object")
    return value


def objects_at(holder: Json, key: str) -> list[Json]:
    """Return the list of objects under a key, which may be missing or null."""
    value = holder.get(key) or []
    if not isinstance(value, list) or not all(isinstance(entry, dict | None) for entry in value):
        raise Malformed(f"`{key}` is not a list of objects")
    return list(filter(None, value))


def enabled_at(holder: Json, key: str) -> list[Json]:
    """Return the entries under a key that are not switched off."""
    return [entry for entry in objects_at(holder, key) if not entry.get("disabled") and entry.get("enabled", True)]


def text_at(holder: Json, key: str) -> str:
    """Return the value under a key as text, which is empty for a missing one or null."""
    value = holder.get(key)
    return "" if value is None else as_text(value)


def read_collection(file: InputFile) -> Collection:
    data = file.json(_EXPORT)
    if isinstance(data, dict) and isinstance(data.get("collection"), dict):
        data = data["collection"]  # as Postman's API returns it
    if not isinstance(data, dict) or not isinstance(data.get("item"), list):
        raise file.fault(*_other_format(data))
    try:
        info = object_at(data, "info")
        root = replace(_inherited(Inheritance(), data, data), variables=())
        entries = objects_at(data, "item")
        requests = [request for group, entry in enumerate(entries) for request in _requests(entry, root, group)]
        folders = {text_at(entry, "name"): _description(entry) for entry in entries if "item" in entry}
        variables = _definitions(data, "variable")
    except Malformed as error:
        raise file.fault(f"the collection is damaged: {error}", _EXPORT) from None
    if not requests:
        raise file.fault("the collection has no request", "check that you exported the right one")
    return Collection(text_at(info, "name"), _description(info), variables, tuple(requests), folders)


def read_environment(file: InputFile) -> tuple[Definition, ...]:
    data = file.json(_EXPORT_ENV)
    if isinstance(data, dict) and isinstance(data.get("environment"), dict):
        data = data["environment"]
    if not isinstance(data, dict) or not isinstance(data.get("values"), list):
        raise file.fault("the file is not a Postman environment: it has no list `values`", _EXPORT_ENV)
    try:
        return _definitions(data, "values")
    except Malformed as error:
        raise file.fault(f"the environment is damaged: {error}", _EXPORT_ENV) from None


def _other_format(data: Any) -> tuple[str, str]:
    """Return the cause and the fix for JSON that is not a collection."""
    keys = data if isinstance(data, dict) else {}
    if "requests" in keys:
        return "the collection has the old format 1", f"import it into Postman again; then, {_EXPORT}"
    if "values" in keys:
        return "the file is an environment, not a collection", "name the collection, and give this file with --env"
    for key, command in (("openapi", "openapi"), ("swagger", "openapi"), ("log", "har")):
        if key in keys:
            return "the file is not a Postman collection", f"try `starmap import {command}`"
    return "the file is not a Postman collection: it has no list `item`", _EXPORT


def _requests(entry: Json, outer: Inheritance, group: int) -> Iterator[SavedRequest]:
    name = text_at(entry, "name")
    try:
        if "item" in entry:
            inner = replace(_inherited(outer, entry, entry), folders=(*outer.folders, name))
            for child in objects_at(entry, "item"):
                yield from _requests(child, inner, group)
            return
        request = {"url": entry["request"]} if isinstance(entry.get("request"), str) else object_at(entry, "request")
        settings = _inherited(outer, entry, request, is_own=True)
    except Malformed as error:
        raise Malformed(f"in `{name}`, {error}") from None
    description = _description(request) or _description(entry)
    sets_cookie = "'set-cookie'" in repr(entry.get("response")).lower()
    yield SavedRequest(name, text_at(entry, "id"), description, request, settings, group, sets_cookie)


def _inherited(outer: Inheritance, entry: Json, auth_holder: Json, is_own: bool = False) -> Inheritance:
    auth = object_at(auth_holder, "auth")
    return Inheritance(
        outer.folders,
        outer.auth if auth.get("type") in (None, "inherit") else auth,
        outer.behaviour | object_at(entry, "protocolProfileBehavior"),
        outer.variables + _definitions(entry, "variable"),
        outer.before + tuple(ScriptText(code, not is_own) for code in _scripts(entry, "prerequest")),
        outer.after + tuple(ScriptText(code, not is_own) for code in _scripts(entry, "test")),
    )


def _scripts(entry: Json, moment: str) -> Iterator[str]:
    for event in enabled_at(entry, "event"):
        script = event.get("script")
        lines = script.get("exec") if isinstance(script, dict) else script
        code = "\n".join(as_text(line or "") for line in lines) if isinstance(lines, list) else as_text(lines or "")
        if event.get("listen") == moment and code.strip():
            yield code.replace("\r\n", "\n").replace("\r", "\n")


def _definitions(holder: Json, key: str) -> tuple[Definition, ...]:
    definitions = []
    for entry in enabled_at(holder, key):
        value, declared = entry.get("value"), text_at(entry, "type").lower()
        if declared == "number" and isinstance(value, str) and is_number(number := try_json(value)):
            value = number
        elif declared == "string" or value is None:
            value = text_at(entry, "value")
        if name := text_at(entry, "key") or text_at(entry, "id"):
            definitions.append(Definition(name, value, declared))
    return tuple(definitions)


def _description(holder: Json) -> str:
    description = holder.get("description")
    return text_at(description, "content") if isinstance(description, dict) else text_at(holder, "description")
