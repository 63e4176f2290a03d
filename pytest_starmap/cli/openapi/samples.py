"""Values for parameters and bodies: the document's own examples, or else the least that a schema accepts."""

from __future__ import annotations

import math

from ...contracts.openapi.nodes import Node
from ...values.data import MISSING, is_number
from ..text import Value

_DEEPEST = 6
_MOST_VALUES = 2000
_LONGEST = 1000
_BY_FORMAT = {
    "date": "2030-01-01",
    "date-time": "2030-01-01T00:00:00Z",
    "time": "00:00:00Z",
    "duration": "P1D",
    "email": "user@example.com",
    "uuid": "00000000-0000-4000-8000-000000000000",
    "uri": "https://example.com",
    "url": "https://example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "byte": "ZXhhbXBsZQ==",
}


def example_of(node: Node) -> Value:
    """Return the example that a parameter, a media type or a schema states, or MISSING."""
    for key in ("example", "x-example"):
        if node[key].exists:
            return node[key].value
    for examples in (node["examples"], node["x-examples"]):
        if isinstance(examples.value, list) and examples.value:
            return examples.value[0]
        for _, example in examples.entries() if isinstance(examples.value, dict) else ():
            if (value := example.resolved()["value"]).exists:
                return value.value
    return MISSING


def stated_value(schema: Node) -> Value:
    """Return a value that the schema itself names, or MISSING."""
    for layer in layers_of(schema):
        if (example := example_of(layer)) is not MISSING:
            return example
        listed = layer["enum"].elements() if isinstance(layer["enum"].value, list) else []
        if named := next((node for node in (layer["const"], layer["default"], *listed) if node.exists), None):
            return named.value
    return MISSING


def layers_of(schema: Node) -> list[Node]:
    """Return the schemas that a value must fit: this one, what it refers to, all of `allOf`, and one alternative."""
    layers, waiting, seen = [], [schema], set()
    while waiting:
        layer = waiting.pop(0)
        if not isinstance(layer.value, dict) or (layer.file, layer.keys) in seen:
            continue
        seen.add((layer.file, layer.keys))
        layers.append(layer)
        if isinstance(layer["$ref"].value, str):
            waiting.append(layer["$ref"].target())
        alternatives = [*layer["oneOf"].elements(), *layer["anyOf"].elements()]
        waiting += layer["allOf"].elements() + [each for each in alternatives if each["type"].value != "null"][:1]
    return layers


def keyword(layers: list[Node], name: str) -> Node:
    """Return a keyword from the first of the layers that has it."""
    return next((layer[name] for layer in layers if layer[name].exists), layers[0][name])


def properties_of(layers: list[Node]) -> dict[str, Node]:
    return {name: schema for layer in reversed(layers) for name, schema in layer["properties"].entries()}


def is_file(schema: Node) -> bool:
    """Return whether the schema is that of an upload, or of a list of them."""
    layers = layers_of(schema)
    if layers and keyword(layers, "items").exists:
        layers = layers_of(keyword(layers, "items"))
    return any(
        layer["type"].value == "file" or layer["format"].value == "binary" or layer["contentMediaType"].exists
        for layer in layers
    )


def sample_of(schema: Node) -> Value:
    """Return a value for the schema."""
    return _Sampler().sample(schema, 0)


class _Sampler:
    """Counts what it makes, since schemas that require each other would make a value without end."""

    def __init__(self) -> None:
        self._made = 0

    def sample(self, schema: Node, depth: int) -> Value:
        self._made += 1
        if (stated := stated_value(schema)) is not MISSING:
            return stated
        if not (layers := layers_of(schema)):
            return "example"
        kind = _type_of(layers)
        is_spent = depth >= _DEEPEST or self._made > _MOST_VALUES
        if kind == "object":
            return {} if is_spent else self._object(layers, depth)
        if kind == "array":
            count = min(max(int(_bound(layers, "minItems", 1)), 1), _LONGEST)
            return [] if is_spent else [self.sample(keyword(layers, "items"), depth + 1)] * count
        if kind in ("integer", "number"):
            return _number(layers)
        return True if kind == "boolean" else _text(layers)

    def _object(self, layers: list[Node], depth: int) -> dict[str, Value]:
        """Return the properties that are required or have an example. With none of those, all that are simple."""
        required = [name for layer in layers if isinstance(names := layer["required"].value, list) for name in names]
        writable = {
            name: schema
            for name, schema in properties_of(layers).items()
            if not any(layer["readOnly"].value is True for layer in layers_of(schema))
        }
        chosen = [name for name, schema in writable.items() if name in required or _shows_example(schema)]
        if not chosen and depth < 2:
            chosen = [
                name for name, schema in writable.items() if _type_of(layers_of(schema)) not in ("object", "array")
            ]
        return {name: self.sample(writable[name], depth + 1) for name in chosen or list(writable)[:1]}


def _shows_example(schema: Node) -> bool:
    return any(example_of(layer) is not MISSING for layer in layers_of(schema))


def _type_of(layers: list[Node]) -> str:
    for layer in layers:
        stated = layer["type"].value
        for name in stated if isinstance(stated, list) else [stated]:
            if isinstance(name, str) and name != "null":
                return name
    if any(layer["properties"].exists or layer["additionalProperties"].exists for layer in layers):
        return "object"
    return "array" if any(layer["items"].exists for layer in layers) else "string"


def _bound(layers: list[Node], name: str, default: float) -> float:
    value = keyword(layers, name).value
    return value if is_number(value) and math.isfinite(value) else default


def _number(layers: list[Node]) -> float:
    """Return 1, or the allowed number that is nearest to it."""
    low, high = _bound(layers, "minimum", -math.inf), _bound(layers, "maximum", math.inf)
    # Before OpenAPI 3.1, the exclusive keywords are booleans about `minimum` and `maximum`.
    above = low if keyword(layers, "exclusiveMinimum").value is True else _bound(layers, "exclusiveMinimum", -math.inf)
    below = high if keyword(layers, "exclusiveMaximum").value is True else _bound(layers, "exclusiveMaximum", math.inf)
    step = _bound(layers, "multipleOf", 1) or 1
    near = min(max(1, low, above), high, below)
    candidates = [step * math.ceil(near / step) + offset for offset in (0, step, -step)]
    candidates.append((max(low, above) + min(high, below)) / 2)
    return next((each for each in candidates if low <= each <= high and above < each < below), near)


def _text(layers: list[Node]) -> str:
    if known := _BY_FORMAT.get(str(keyword(layers, "format").value)):
        return known
    shortest = min(int(_bound(layers, "minLength", 0)), _LONGEST)
    return "example".ljust(shortest, "x")[: int(_bound(layers, "maxLength", _LONGEST))]
