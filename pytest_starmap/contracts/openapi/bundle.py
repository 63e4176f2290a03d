"""Turns a schema of an API document into a JSON Schema 2020-12 for responses, with all that it refers to."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ...errors import Fault
from ...values.data import is_number
from ..validation import InvalidSchema, Schema
from .breaches import Breach
from .document import ApiDocument
from .nodes import DocumentFile, Node

_ONE_SCHEMA = (
    *("items", "contains", "additionalProperties", "propertyNames", "unevaluatedItems", "unevaluatedProperties"),
    *("not", "if", "then", "else"),
)
_SCHEMA_LISTS = ("allOf", "anyOf", "oneOf", "prefixItems")
_SCHEMA_MAPS = ("properties", "patternProperties", "dependentSchemas")
_PLAIN = (
    *("type", "enum", "const", "format", "pattern", "minLength", "maxLength"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minItems", "maxItems", "uniqueItems", "minContains", "maxContains"),
    *("required", "minProperties", "maxProperties", "dependentRequired"),
)
_TYPES = "string, number, integer, boolean, array, object and null"
_INTEGER_BITS = {"int32": 32, "int64": 64}


class Bundle:
    """A compiled, self-contained JSON Schema, which remembers where in the document each of its parts stands."""

    def __init__(self, node: Node, document: ApiDocument, is_accepted: Callable[[Node], bool]) -> None:
        self._document = document
        self._is_accepted = is_accepted
        self._origins: dict[int, Node] = {}  # by the id of each mapping in the bundle
        self._kept: list[Any] = []  # those mappings, so that no id is used again
        self._numbers: dict[tuple[DocumentFile, tuple[str, ...]], int] = {}
        self._targets: list[Node] = []
        self._node = node
        reference = self._reference(node)
        # The list grows while it is read, as each schema refers to others.
        definitions = {str(number): self._schema(target) for number, target in enumerate(self._targets)}
        self._data = {"$schema": "https://json-schema.org/draft/2020-12/schema", **reference, "$defs": definitions}
        try:
            self.schema = Schema(self._data)
        except InvalidSchema as invalid:
            raise self._fault(invalid) from None

    def _fault(self, invalid: InvalidSchema) -> Fault:
        origin = self._origin(invalid.keys)
        keyword = next((key for key in reversed(invalid.keys) if origin[key].exists), "")
        if keyword == "type":
            reason = f"`type` must be one of {_TYPES}"
        else:
            reason = f"in `{keyword}`, {invalid.reason}" if keyword else invalid.reason
        cause = f"the schema at `{origin.pointer}` is not valid: {reason}"
        return origin[keyword].fault(cause, "correct the document, or list that place under `accept`")

    def breaches(self, value: Any, path: tuple[str, ...]) -> list[Breach]:
        """Return how a value, which stands at this path of the response, breaks the schema."""
        found = []
        for difference, keyword, schema_keys in self.schema.violations(value):
            origin = self._origin(schema_keys)
            if keyword == "type":
                # A null where an object should be is a matter of this property, not of all that share its schema.
                holder = _schema_at(self._node, difference.keys)
                origin = holder if holder.resolved().value is origin.value else origin
            is_write_only = keyword == "not" and _is_write_only(origin)
            reason = "it is `writeOnly`, so no response may have it" if is_write_only else difference.reason
            found.append(Breach(reason, origin, path + difference.keys, difference.actual, keyword))
        return found

    def _origin(self, keys: Sequence[str]) -> Node:
        """Return the schema in the document that a path in the bundle leads to, or into."""
        value: Any = self._data
        found = self._node
        for key in keys:
            try:
                value = value[int(key) if isinstance(value, list) else key]
            except (LookupError, TypeError, ValueError):
                break
            found = self._origins.get(id(value), found)
        return found

    def _reference(self, target: Node) -> dict[str, Any]:
        place = target.file, target.keys
        if place not in self._numbers:
            self._numbers[place] = len(self._targets)
            self._targets.append(target)
        return {"$ref": f"#/$defs/{self._numbers[place]}"}

    def _from(self, node: Node, schema: dict[str, Any]) -> dict[str, Any]:
        self._origins[id(schema)] = node
        self._kept.append(schema)
        return schema

    def _schema(self, node: Node, write_only: frozenset[str] = frozenset()) -> Any:
        """Translate one schema. `write_only` has such properties of the schemas that apply to the same value."""
        if self._is_accepted(node):
            return True
        if isinstance(node.value, bool):
            return node.value
        keys = dict(node.entries())
        if "$dynamicRef" in keys:
            raise keys["$dynamicRef"].fault("`$dynamicRef` is not supported", "use `$ref`")
        # Before OpenAPI 3.1, the keywords beside a `$ref` mean nothing.
        has_keywords = "$ref" not in keys or self._document.version == "3.1"
        schema = self._keywords(node, keys, write_only | _write_only_names(node)) if has_keywords else {}
        if "$ref" in keys:
            node.resolved()  # A circle of references would never end.
            schema |= self._reference(keys["$ref"].target())
        self._from(node, schema)
        if node["nullable"].value is True or node["x-nullable"].value is True:
            return self._from(node, {"if": {"type": "null"}, "else": schema})
        return schema

    def _keywords(self, node: Node, keys: dict[str, Node], write_only: frozenset[str]) -> dict[str, Any]:
        schema = _plain_keywords(node, keys)
        for key, part in keys.items():
            if key == "items" and isinstance(part.value, list):
                schema["prefixItems"] = [self._schema(element) for element in part.elements()]
            elif key in _ONE_SCHEMA:
                schema[key] = self._schema(part)
            elif key in _SCHEMA_LISTS:
                shared = frozenset() if key == "prefixItems" else write_only
                schema[key] = [self._schema(element, shared) for element in part.elements()]
            elif key in _SCHEMA_MAPS:
                schema[key] = {name: self._schema(inner) for name, inner in part.entries()}
        for name, inner in node["properties"].entries():
            if _is_write_only(inner) and not self._is_accepted(inner):
                schema["properties"][name] = self._from(inner, {"not": {}})
        if "required" in schema:
            schema["required"] = [name for name in schema["required"] if name not in write_only]
        return self._discriminated(node, schema)

    def _discriminated(self, node: Node, schema: dict[str, Any]) -> dict[str, Any]:
        """Replace a choice that has a `discriminator` by the one schema that the value's property names."""
        name = node["discriminator"]["propertyName"].value
        choice = "oneOf" if "oneOf" in schema else "anyOf"
        options = node[choice].elements()
        if not isinstance(name, str) or not options or not all(option["$ref"].exists for option in options):
            return schema
        targets = {option["$ref"].target().keys[-1:]: option["$ref"].target() for option in options}
        by_label = {keys[0]: target for keys, target in targets.items() if keys}
        for label, mapped in node["discriminator"]["mapping"].entries():
            is_name = mapped.text() in by_label or self._document.root["components"]["schemas"][mapped.text()].exists
            named = by_label.get(mapped.text(), self._document.root["components"]["schemas"][mapped.text()])
            by_label[label] = named if is_name else mapped.target()
        # Any other label, such as one that only the options' own `const` gives, leaves the choice as it is.
        picks: list[Any] = [
            {"if": _labelled(name, [label]), "then": self._reference(target)} for label, target in by_label.items()
        ]
        picks.append({"if": _labelled(name, list(by_label)), "else": {choice: schema.pop(choice)}})
        return {**schema, "allOf": [*schema.get("allOf", ()), *picks]}


def _labelled(name: str, labels: list[str]) -> dict[str, Any]:
    return {"type": "object", "required": [name], "properties": {name: {"enum": labels}}}


def _plain_keywords(node: Node, keys: dict[str, Node]) -> dict[str, Any]:
    """Return the keywords that hold no schema, in their 2020-12 spelling."""
    schema = {key: part.value for key, part in keys.items() if key in _PLAIN and (part.exists or key == "const")}
    if schema.get("type") == "file":
        del schema["type"]
    elif isinstance(schema.get("type"), list):
        # YAML reads an unquoted null as no value.
        schema["type"] = ["null" if name is None else name for name in schema["type"]]
    if isinstance(schema.get("required"), bool):
        # A Swagger 2.0 header has this flag, and many documents put it on a property, where it means nothing.
        del schema["required"]
    elif "required" in schema:
        schema["required"] = list(dict.fromkeys(name.text() for name in node["required"].elements()))
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and is_number(schema.get(bound)):
            schema[exclusive] = schema.pop(bound)
    if bits := _INTEGER_BITS.get(str(schema.get("format"))):
        schema = {"minimum": -(2 ** (bits - 1)), "maximum": 2 ** (bits - 1) - 1, **schema}
    return schema


def _schema_at(node: Node, keys: tuple[str, ...]) -> Node:
    """Return the schema of the value at these keys, if `properties` and `items` alone lead to it."""
    for key in keys:
        inner = (schema for part in _parts(node, []) for schema in (part["properties"][key], part["items"]))
        node = next((schema for schema in inner if schema.exists), node["properties"][key])
    return node


def _is_write_only(node: Node) -> bool:
    return any(part["writeOnly"].value is True for part in _parts(node, []))


def _write_only_names(node: Node) -> frozenset[str]:
    """Return the properties that a response must not have, and so can't be required to have."""
    properties = (entry for part in _parts(node, []) for entry in part["properties"].entries())
    return frozenset(name for name, inner in properties if _is_write_only(inner))


def _parts(node: Node, seen: list[Any]) -> Iterator[Node]:
    """Yield a schema, and those that it takes in through `$ref` and `allOf`."""
    if isinstance(node.value, dict) and not any(node.value is value for value in seen):
        seen.append(node.value)
        yield node
        try:
            references = [node["$ref"].target()] if "$ref" in node.value else []
        except Fault:
            return  # Translating that schema reports it, unless its place is accepted.
        for inner in (*references, *node["allOf"].elements()):
            yield from _parts(inner, seen)
