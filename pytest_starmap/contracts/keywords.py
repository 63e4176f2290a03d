"""Finds what in a JSON Schema would check nothing, since a validator ignores every word that it does not know."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urldefrag, urljoin

from ..checks.absence import resembling
from ..errors import Fault
from ..values.data import MISSING, child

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
# Generators put other keywords on any type, but where one of these has no effect, its author meant it to.
_STATED_WITH_INTENT = "properties required items minimum maximum minLength maxLength minItems maxItems pattern"
_SINCE_2019 = "prefixItems dependentRequired dependentSchemas unevaluatedProperties unevaluatedItems minContains"
_TOO_NEW_FOR = {
    "draft-04": f"const contains propertyNames if {_SINCE_2019}",
    "draft-06": f"if {_SINCE_2019}",
    "draft-07": _SINCE_2019,
    "2019-09": "prefixItems",
}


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
    dialect = str(child(target(urldefrag(uri).url), "$schema"))
    too_new = next((words.split() for draft, words in _TOO_NEW_FOR.items() if draft in dialect), [])
    for schema in _schemas(uri, target):
        _refuse_other_types(schema)
        for word in schema:
            if word in too_new and schema.get("$schema", dialect) == dialect:
                raise Fault(f"{dialect} has no keyword `{word}`, so it would check nothing", "remove `$schema`")
            if word not in _KNOWN and not word.startswith("x-"):
                _refuse_unknown(word, schema)
        if isinstance(name := schema.get("format"), str) and name not in (formats := _FORMATS.split()):
            if near := resembling(name, formats):
                raise Fault(
                    f"JSON Schema has no format `{name}`, so it would check nothing", f"did you mean `{near[0]}`?"
                )


def _refuse_other_types(schema: dict[str, Any]) -> None:
    if not isinstance(stated := schema.get("type"), str):
        return
    for word in _STATED_WITH_INTENT.split():
        if schema.get(word) and _TYPE_OF[word] != stated.replace("integer", "number"):
            fix = "move it under `items`" if stated == "array" else "remove it, or correct `type`"
            raise Fault(f"`{word}` has no effect beside `type: {stated}`, so it would check nothing", fix)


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
    asking = [word for word, value in schema.items() if word == "uniqueItems" or not _allows_all(value)]
    types = frozenset(_TYPE_OF[keyword] for keyword in asking if keyword in _TYPE_OF)
    for part in schema.get("allOf", ()):
        types |= types_checked(uri, target, part, depth + 1)
    if "$ref" in schema:
        types |= types_checked(urljoin(uri, schema["$ref"]), target, MISSING, depth + 1)
    return types


def _allows_all(value: Any) -> bool:
    return value is True or value in ({}, [])
