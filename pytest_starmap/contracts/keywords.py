"""Finds what in a JSON Schema would check nothing, since a validator ignores every word that it does not know."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urljoin

from ..checks.absence import resembling
from ..errors import Fault
from ..values.data import MISSING

# Gives the part of a schema that a URI names, or MISSING if that is not known.
Target = Callable[[str], Any]

_FOR_TYPE = {
    "object": "properties patternProperties additionalProperties unevaluatedProperties propertyNames required "
    "minProperties maxProperties dependencies dependentRequired dependentSchemas",
    "array": "items prefixItems additionalItems unevaluatedItems contains minContains maxContains minItems maxItems "
    "uniqueItems",
    "string": "minLength maxLength pattern format contentEncoding contentMediaType contentSchema",
    "number": "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf",
}
_TYPE_OF = {keyword: name for name, keywords in _FOR_TYPE.items() for keyword in keywords.split()}
_ALL_TYPES = frozenset((*_FOR_TYPE, "boolean", "null"))
_FOR_ANY_TYPE = ("type", "enum", "const", "not", "if", "then", "else", "anyOf", "oneOf", "$dynamicRef", "$recursiveRef")
_CHECKING = (*_TYPE_OF, *_FOR_ANY_TYPE, "allOf", "$ref")
_DESCRIBING = (
    "$schema $id id $anchor $dynamicAnchor $recursiveAnchor $vocabulary $comment $defs definitions title description "
    "default example examples deprecated readOnly writeOnly nullable discriminator xml externalDocs"
)
_KNOWN = frozenset((*_CHECKING, *_DESCRIBING.split()))
_HOLD_SCHEMAS = (
    "additionalProperties unevaluatedProperties propertyNames items prefixItems additionalItems unevaluatedItems "
    "contains not if then else allOf anyOf oneOf"
)
_HOLD_NAMED_SCHEMAS = ("properties", "patternProperties", "dependentSchemas")
_FORMATS = "date-time date time duration email idn-email hostname ipv4 ipv6 uri uri-reference iri uuid regex"
# What the words of other schema languages are called here.
_FOREIGN = {"min": "minimum", "max": "maximum", "regex": "pattern", "length": "minLength", "unique": "uniqueItems"}


def _schemas(uri: str, target: Target) -> Iterator[dict[str, Any]]:
    """Yield the schema at the URI, and each one that it holds or refers to."""
    waiting, seen = [(target(uri), uri)], set()
    while waiting:
        schema, base = waiting.pop()
        if isinstance(schema, list):
            waiting += [(part, base) for part in schema]
        elif isinstance(schema, dict) and id(schema) not in seen:
            seen.add(id(schema))
            yield schema
            waiting += [(schema[keyword], base) for keyword in _HOLD_SCHEMAS.split() if keyword in schema]
            for keyword in _HOLD_NAMED_SCHEMAS:
                if isinstance(named := schema.get(keyword), dict):
                    waiting.append((list(named.values()), base))
            if isinstance(reference := schema.get("$ref"), str):
                waiting.append((target(there := urljoin(base, reference)), there))


def refuse_slips(uri: str, target: Target) -> None:
    """Raise Fault for a word that was meant to check something and would not. Other tools' own words may stay."""
    for schema in _schemas(uri, target):
        for word in schema:
            if word not in _KNOWN and not word.startswith("x-"):
                _refuse_unknown(word, schema)
        if isinstance(name := schema.get("format"), str) and name not in (formats := _FORMATS.split()):
            if near := resembling(name, formats):
                raise Fault(
                    f"JSON Schema has no format `{name}`, so it would check nothing", f"did you mean `{near[0]}`?"
                )


def _refuse_unknown(word: str, schema: dict[str, Any]) -> None:
    near = resembling(word, _CHECKING) or ([_FOREIGN[word]] if word in _FOREIGN else [])
    fixes = [f"did you mean `{near[0]}`?"] if near else []
    holds_a_schema = isinstance(schema[word], dict) and isinstance(schema[word].get("type"), str | list)
    if holds_a_schema or (not near and _KNOWN.isdisjoint(schema)):
        fixes.append("an object's keys go under `properties`, and a word of your own starts with x-")
    if fixes:
        raise Fault(f"JSON Schema has no keyword `{word}`, so it would check nothing", " If not: ".join(fixes))


def types_checked(uri: str, target: Target, schema: Any = MISSING, depth: int = 0) -> frozenset[str]:
    """Return the types of value on which the schema has any effect. `required`, for one, lets every list pass."""
    schema = target(uri) if schema is MISSING else schema
    if not isinstance(schema, dict) or depth > 10 or any(keyword in schema for keyword in _FOR_ANY_TYPE):
        return _ALL_TYPES
    types = frozenset(_TYPE_OF[keyword] for keyword in schema if keyword in _TYPE_OF)
    for part in schema.get("allOf", ()):
        types |= types_checked(uri, target, part, depth + 1)
    if "$ref" in schema:
        types |= types_checked(urljoin(uri, schema["$ref"]), target, MISSING, depth + 1)
    return types
