"""The op `schema`."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from ..checks.ops import Mismatch, Op
from ..errors import Fault, Source
from ..syntax.datafiles import load_data
from ..values.data import a_type, json_dumps, try_json


class _Schema(dict[str, Any]):
    validator: Any


@functools.lru_cache(maxsize=256)
def _validator_class(text: str) -> Any:
    import jsonschema

    schema = try_json(text)
    kind = jsonschema.validators.validator_for(schema)
    try:
        kind.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise Fault(f"the JSON Schema is not valid at {error.json_path}: {error.message}") from None
    return kind


def _accepts(value: Any, source: Source) -> _Schema:
    from referencing import Registry, Resource
    from referencing.jsonschema import DRAFT202012

    if isinstance(value, str):
        value = load_data(source := source.sibling(value))
    if not isinstance(value, dict) or not value:
        raise Fault(f"a schema is a mapping with keywords, or a file's name, not {a_type(value) if value else 'empty'}")

    def retrieve(uri: str) -> Any:
        # A `$ref` reads a file beside the schema, and never the network.
        name = unquote(Path(urlsplit(uri).path).name if urlsplit(uri).netloc else uri)
        return Resource.from_contents(load_data(source.sibling(name)), DRAFT202012)

    kind, schema = _validator_class(json_dumps(value)), _Schema(value)
    registry: Any = Registry
    schema.validator = kind(
        value, registry=registry(retrieve=functools.cache(retrieve)), format_checker=kind.FORMAT_CHECKER
    )
    return schema


def _holds(actual: Any, schema: _Schema) -> bool:
    from jsonschema.exceptions import best_match
    from referencing.exceptions import Unresolvable

    try:
        error = best_match(schema.validator.iter_errors(actual))
    except Unresolvable as unresolved:
        raise Fault(f"the schema's `$ref` to `{unresolved.ref}` can't be found", "it must name a local file") from None
    if error is None:
        return True
    # Other messages quote the value, which has to pass through masking first.
    reason = error.message if error.validator in ("required", "additionalProperties") else f"`{error.validator}` fails"
    raise Mismatch(
        reason, (tuple(map(str, error.absolute_path)), error.instance, {error.validator: error.validator_value})
    )


SCHEMA = Op("schema", _holds, _accepts)
