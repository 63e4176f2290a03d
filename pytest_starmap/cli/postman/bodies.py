"""A request's body in each of Postman's modes."""

from __future__ import annotations

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from ...protocols.payloads import guess_type
from ..envfile import EnvFile
from ..fields import FORM, grouped
from ..records import Todo
from ..text import Phrase, Value
from .collection import Json, enabled_at, object_at, text_at
from .filling import Filler

MULTIPART = "multipart/form-data"
_RAW_TYPES = {
    "json": "application/json",
    "xml": "application/xml",
    "html": "text/html",
    "javascript": "application/javascript",
}
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*+")|//[^\r\n]*|/\*.*?\*/', re.DOTALL)


@dataclass(frozen=True)
class Payload:
    """A body: a text that may hold variables, or finished request fields."""

    content_type: str = ""  # what Postman sends unless the request states one
    text: str | None = None
    fields: dict[str, Value] = field(default_factory=dict)


@dataclass(frozen=True)
class BodyReader:
    """Reads bodies. The files that they name start at `folder`."""

    filler: Filler
    env: EnvFile
    folder: Path

    def payload(self, body: Json, stated_type: str) -> Payload:
        mode = text_at(body, "mode")
        if body.get("disabled") or not body.get(mode):
            return Payload()
        match mode:
            case "raw":
                return _raw(body, stated_type)
            case "graphql":
                return _graphql(object_at(body, mode))
            case "urlencoded":
                form = self._form(enabled_at(body, mode))
                return Payload(FORM, fields={"form": form}) if form else Payload()
            case "formdata":
                return self._multipart(enabled_at(body, mode))
            case "file":
                return self._whole_file(body[mode] if isinstance(body[mode], dict) else {"src": body[mode]})
        self.filler.todos.append(Todo(f"Not imported: a body in the mode `{mode}`."))
        return Payload()

    def _form(self, entries: list[Json]) -> dict[str, Value]:
        pairs = grouped((text_at(entry, "key"), self.filler.phrase(text_at(entry, "value"))) for entry in entries)
        return self._with_filled_keys(pairs)

    def _with_filled_keys(self, pairs: dict[str, Value]) -> dict[Value, Value]:
        return {self.filler.phrase(key): value for key, value in pairs.items() if key or value}

    def _multipart(self, entries: list[Json]) -> Payload:
        plain = [entry for entry in entries if entry.get("type") != "file" and not entry.get("contentType")]
        files = [part for entry in entries if entry not in plain for part in self._parts(entry)]
        fields = {name: value for name, value in (("form", self._form(plain)), ("files", files)) if value}
        return Payload(MULTIPART, fields=fields) if fields else Payload()

    def _parts(self, entry: Json) -> list[dict[str, Value]]:
        part = {"field": self.filler.phrase(text_at(entry, "key"))}
        if entry.get("contentType"):
            part["content_type"] = text_at(entry, "contentType")
        if entry.get("type") != "file":
            return [part | {"text": self.filler.phrase(text_at(entry, "value"))}]
        sources = entry["src"] if isinstance(entry.get("src"), list) and entry["src"] else [entry.get("src")]
        paths = [self._path(str(source or ""), text_at(entry, "key")) for source in sources]
        return [part | {"path": path} for path in paths if path]

    def _whole_file(self, file: Json) -> Payload:
        if file.get("content") and not file.get("src"):
            return Payload("text/plain", text_at(file, "content"))
        path = self._path(text_at(file, "src"), "body")
        return Payload(guess_type(text_at(file, "src")), fields={"body_file": path}) if path else Payload()

    def _path(self, source: str, field_name: str) -> Phrase:
        """Return what reads a file's path from the env. An export holds only the path, so the file may be elsewhere."""
        if source and os.path.isfile(path := self.folder / source):
            return self.env.keep(f"{field_name} file", str(path))
        name = PureWindowsPath(source).name
        cause = f"`{name}` was not found beside the collection" if name else "the collection names none"
        self.filler.todos.append(Todo(f"Add the file for `{field_name}` to the request: {cause}."))
        return ""


def _raw(body: Json, stated_type: str) -> Payload:
    text, language = text_at(body, "raw"), text_at(object_at(object_at(body, "options"), "raw"), "language")
    if language == "json" or (not language and "json" in stated_type):
        text = _STRING_OR_COMMENT.sub(lambda token: token[1] or "", text)
    return Payload(_RAW_TYPES.get(language, "text/plain"), text)


def _graphql(document: Json) -> Payload:
    """Return the JSON that Postman sends. As a plain request it passes with `errors` in its answer, as in Newman."""
    members = [f'"query":{json.dumps(text_at(document, "query"), ensure_ascii=False)}']
    if name := text_at(document, "operationName"):
        members.append(f'"operationName":{json.dumps(name)}')
    if variables := text_at(document, "variables").strip():
        members.append(f'"variables":{variables}')
    return Payload(_RAW_TYPES["json"], "{" + ",".join(members) + "}")
