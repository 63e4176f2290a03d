"""The request for one operation: its path, its parameters and its body."""

from __future__ import annotations

import re
from urllib.parse import quote

from ...contracts.openapi.document import ApiDocument, Operation
from ...contracts.openapi.nodes import Node
from ...values.data import MISSING, as_text, try_json
from ..envfile import EnvFile
from ..fields import FORM
from ..names import singular, snake_case
from ..records import Todo
from ..text import Expr, Phrase, Value, replaced
from .samples import example_of, is_file, keyword, layers_of, properties_of, sample_of, stated_value

_FIELD_FOR = {"query": "params", "header": "headers", "cookie": "cookies"}
_SEPARATORS = {"ssv": " ", "spaceDelimited": " ", "tsv": "\t", "pipes": "|", "pipeDelimited": "|"}
_MULTIPART = "multipart/form-data"


class MadeUpValues:
    """Values in the env for the parts of paths that have no example, so that the user fills in each only once."""

    def __init__(self, env: EnvFile) -> None:
        self.readers: dict[str, Expr] = {}
        self._env = env

    def reader(self, placeholder: re.Match[str], schema: Node | None) -> Expr:
        """Return what reads the value for a `{name}` in a path."""
        title = snake_case(placeholder[0])
        if title in ("id", "name", "key", "slug", "uuid", "index", "number"):
            # The `id` of a pet is not the `id` of an order.
            owner = placeholder.string[: placeholder.start()].rstrip("/").rpartition("/")[2]
            title = snake_case(f"{singular(owner)} {title}")
        elif title in ("username", "password", "token", "client_id"):
            title = f"path_{title}"  # and not the login that the requests are made with
        if title not in self.readers:
            self.readers[title] = self._env.keep(title, _as_one_text(sample_of(schema), ",") if schema else "1")
        return self.readers[title]


class OperationRequest:
    """Builds `fields`, and `todos` for what they lack. `provided` are the parameters that hold the credentials."""

    def __init__(
        self, document: ApiDocument, operation: Operation, made_up: MadeUpValues, provided: set[tuple[str, str]]
    ) -> None:
        self.todos: list[Todo] = []
        self._document = document
        self._operation = operation
        self._made_up = made_up
        self._parameters = operation.parameters()
        self.fields: dict[str, Value] = {} if operation.method == "GET" else {"method": operation.method}
        # Some documents tell operations on one path apart by a fragment.
        self.fields["url"] = replaced(re.compile(r"\{[^{}/]+\}"), operation.path.partition("#")[0], self._path_value)
        for parameter in self._parameters:
            if (parameter["in"].text(), parameter["name"].text().lower()) not in provided:
                self._add_parameter(parameter)
        self._add_accept()
        if document.version == "2.0":
            self._add_swagger_body()
        else:
            self._add_body()

    def _schema(self, parameter: Node) -> Node:
        """Return a parameter's schema. In Swagger 2.0, the parameter is its own."""
        media = [media for _, media in parameter["content"].entries()]
        return next((node["schema"] for node in (parameter, *media) if node["schema"].exists), parameter)

    def _example(self, parameter: Node) -> Value:
        holders = [
            parameter,
            *(media for _, media in parameter["content"].entries()),
            *layers_of(self._schema(parameter)),
        ]
        return next((example for holder in holders if (example := example_of(holder)) is not MISSING), MISSING)

    def _path_value(self, placeholder: re.Match[str]) -> Phrase:
        name = placeholder[0][1:-1]
        found = [each for each in self._parameters if each["in"].value == "path" and each["name"].value == name]
        value = self._example(found[0]) if found else MISSING
        if value is MISSING and found:
            value = stated_value(self._schema(found[0]))
        if value is not MISSING and value != "":
            return quote(_as_one_text(value, ","), safe=",:@", errors="replace")
        return self._made_up.reader(placeholder, self._schema(found[0]) if found else None)

    def _add_parameter(self, parameter: Node) -> None:
        """Add a parameter of the query, the headers or the cookies, if it is required or has an example."""
        place, name = parameter["in"].text(), parameter["name"].text()
        value = self._example(parameter) if place in _FIELD_FOR else MISSING
        if place not in _FIELD_FOR or (value is MISSING and parameter["required"].value is not True):
            return
        if place == "header" and name.lower() in ("content-type", "content-length", "accept", "host"):
            return
        if value is MISSING:
            value = sample_of(self._schema(parameter))
        self.fields.setdefault(_FIELD_FOR[place], {}).update(self._serialized(parameter, name, value))

    def _serialized(self, parameter: Node, name: str, value: Value) -> dict[str, Value]:
        """Return the names and values that a parameter's style makes of a list or an object."""
        if not isinstance(value, dict | list):
            return {name: value}
        if parameter["content"].exists:
            return {name: as_text(value)}
        if self._document.version == "2.0":
            style = parameter["collectionFormat"].text("csv")
            explodes = style == "multi"
        else:
            style = parameter["style"].text("form" if parameter["in"].value == "query" else "simple")
            explodes = style == "form" and parameter["explode"].value is not False
        if style == "deepObject":
            return _flattened({name: value})
        if not explodes:
            return {name: _as_one_text(value, _SEPARATORS.get(style, ","))}
        return _flattened(value if isinstance(value, dict) else {name: value})

    def _listed(self, name: str) -> list[str]:
        """Return Swagger's `consumes` or `produces` for the operation."""
        holder = self._operation.node if self._operation.node[name].exists else self._document.root
        return [node.text() for node in holder[name].elements()]

    def _add_accept(self) -> None:
        """Ask for JSON where the answer may also come in another type."""
        offered = self._listed("produces")
        for status, response in self._operation.responses().items():
            if status.startswith("2"):
                offered += [name for name, _ in response.resolved()["content"].entries()]
        if "application/json" in offered and len(set(offered)) > 1:
            self.fields.setdefault("headers", {})["Accept"] = "application/json"

    def _add_swagger_body(self) -> None:
        types = self._listed("consumes")
        if body := next((each for each in self._parameters if each["in"].value == "body"), None):
            self._set_body(_best_type(types or ["application/json"]), body["schema"], example_of(body))
        fields = [each for each in self._parameters if each["in"].value == "formData"]
        wanted = [each for each in fields if each["required"].value is True or self._example(each) is not MISSING]
        form: dict[str, Value] = {}
        for field in wanted or fields:
            if not is_file(field):
                form |= self._serialized(field, field["name"].text(), sample_of(field))
        if fields:
            files = [field["name"].text() for field in wanted or fields if is_file(field)]
            self._set_form(form, files, is_multipart=_MULTIPART in types and FORM not in types)

    def _add_body(self) -> None:
        content = dict(self._operation.node["requestBody"].resolved()["content"].entries())
        if content:
            media_type = _best_type(list(content))
            self._set_body(media_type, content[media_type]["schema"], example_of(content[media_type]))

    def _set_body(self, media_type: str, schema: Node, example: Value) -> None:
        layers = layers_of(schema)
        value = (sample_of(schema) if layers else {}) if example is MISSING else example
        is_text = bool(layers) and keyword(layers, "type").value == "string"
        if "*" in media_type:
            media_type = "application/octet-stream" if is_file(schema) else "application/json"
        if media_type.startswith((FORM, _MULTIPART)) and isinstance(value, dict):
            files = [name for name, inner in properties_of(layers).items() if is_file(inner)]
            form = {name: inner for name, inner in value.items() if name not in files}
            is_multipart = media_type.startswith(_MULTIPART)
            if is_multipart:
                form = {name: as_text(inner) if isinstance(inner, dict) else inner for name, inner in form.items()}
            self._set_form(_flattened(form), [name for name in files if name in value] or files[:1], is_multipart)
            return
        if media_type != "application/json":
            self.fields.setdefault("headers", {})["Content-Type"] = media_type
        if "json" in media_type:
            # Authors often give a JSON example as text.
            parsed = try_json(value) if isinstance(value, str) and not is_text else MISSING
            self.fields["json"] = value if parsed is MISSING else parsed
        elif isinstance(value, str) and not is_file(schema):
            self.fields["body_text"] = value
        else:
            self.todos.append(
                Todo(f"The request needs a body of the type {media_type}, and the document has no example.")
            )

    def _set_form(self, form: dict[str, Value], files: list[str], is_multipart: bool) -> None:
        if form:
            self.fields["form"] = form
        if files:
            self.fields["files"] = [{"field": name, "filename": "example.txt", "text": "example"} for name in files]
        elif is_multipart and form:
            self.fields.setdefault("headers", {})["Content-Type"] = _MULTIPART


def _best_type(media_types: list[str]) -> str:
    """Return the type that a starmap states most easily."""
    order = (r"application/json", r".*json", FORM, _MULTIPART, "")
    return next(name for pattern in order for name in media_types if re.match(pattern, name))


def _as_one_text(value: Value, separator: str) -> str:
    if isinstance(value, dict):
        value = [part for pair in value.items() for part in pair]
    return separator.join(map(as_text, value)) if isinstance(value, list) else as_text(value)


def _flattened(data: dict[str, Value]) -> dict[str, Value]:
    """Return nested data under names such as `address[city]`. A list of single values repeats its name."""
    flat: dict[str, Value] = {}
    for name, value in data.items():
        if isinstance(value, list) and any(isinstance(inner, dict | list) for inner in value):
            value = dict(enumerate(value))
        if isinstance(value, dict):
            flat |= _flattened({f"{name}[{key}]": inner for key, inner in value.items()})
        else:
            flat[name] = value
    return flat
