"""JSON Schema validation, for the op `schema` and for OpenAPI. It never uses the network."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..checks.differences import Difference
from ..errors import Fault
from ..values.data import MISSING, a_type, child, map_leaves
from ..values.numbers import Written, exact
from ..values.patterns import Pattern, SharedTimeLimit

_MOST_VIOLATIONS = 1000
_PLACEHOLDER = "\0"  # stands for the value in the library's messages, since the value has to pass through masking
_ECMA_TOKEN = re.compile(r"\\.|\[(?:\\.|[^\]\\])*+\]|\$", re.DOTALL)
_ECMA_CLASSES = {r"\d": "0-9", r"\w": "A-Za-z0-9_"}


class Violation(NamedTuple):
    """One way in which a value breaks a schema."""

    difference: Difference  # the place in the value, and a reason that is safe to show
    keyword: str
    schema_keys: tuple[str, ...]  # the place of the keyword, in the document where any `$ref` led


class InvalidSchema(Fault):
    """A schema breaks the rules of JSON Schema."""

    def __init__(self, keys: tuple[str, ...], reason: str) -> None:
        place = f" at {'/'.join(keys)}" if keys else ""
        super().__init__(f"the JSON Schema is not valid{place}: {reason}")
        self.keys = keys
        self.reason = reason


class Schema:
    """A compiled schema, with formats checked. One that is not valid raises Fault."""

    def __init__(self, data: Any, base_uri: str | None = None, retrieve: Callable[[str], Any] | None = None) -> None:
        """`retrieve` gives the document at a URI that a `$ref` names. Without it, no other document can be read."""
        import jsonschema_rs

        self._faults: list[Fault] = []
        options: dict[str, Any] = {
            "validate_formats": True,
            "formats": _newer_formats(),
            "mask": _PLACEHOLDER,
            "base_uri": base_uri,
            "retriever": functools.partial(self._retrieve, retrieve),
        }
        data = _plain(data)
        try:
            try:
                self._validator = jsonschema_rs.validator_for(
                    data, pattern_options=jsonschema_rs.RegexOptions(), **options
                )
            except jsonschema_rs.ValidationError:
                # The linear engine has no lookaround, and the library's other one has no time limit.
                self._validator = jsonschema_rs.validator_for(data, keywords={"pattern": _PatternKeyword}, **options)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise (self._faults[0] if self._faults else _invalid(error)) from None

    def _retrieve(self, retrieve: Callable[[str], Any] | None, uri: str) -> Any:
        try:
            if retrieve is None:
                raise Fault(f"the schema's `$ref` to `{uri}` can't be found", "it must name a local file")
            return _plain(retrieve(uri))
        except Fault as fault:
            self._faults.append(fault)  # the library would keep only its text
            raise

    def violations(self, value: Any) -> list[Violation]:
        """Return what is wrong with the value, which is nothing if it is valid."""
        with SharedTimeLimit():
            try:
                errors = self._errors(value)
            except ValueError:
                # The library refuses subclasses of str and float. They are rare, so only now is the value copied.
                try:
                    errors = self._errors(_plain(value))
                except ValueError as error:
                    raise Fault(f"a schema can't check this value: {error}") from None
        return [violation for error in errors for violation in _explained(error, value)]

    def _errors(self, value: Any) -> list[Any]:
        if self._validator.is_valid(value):
            return []
        return list(itertools.islice(self._validator.iter_errors(value), _MOST_VIOLATIONS))


def _plain(value: Any) -> Any:
    """Return a copy with only the types that the library takes."""

    def leaf(part: Any) -> Any:
        if isinstance(part, str):
            return part.encode(errors="replace").decode()  # JSON can spell half of a surrogate pair
        return exact(part) if isinstance(part, Written) else part

    return map_leaves(value, leaf)


def _invalid(error: Any) -> InvalidSchema:
    message = getattr(error, "message", str(error))
    # What our own keyword raised comes back inside the library's words.
    reason = message.rpartition("Fault: ")[2].replace(_PLACEHOLDER, "it")
    return InvalidSchema(tuple(map(str, getattr(error, "instance_path", ()))), reason)


def _explained(error: Any, whole: Any) -> Iterator[Violation]:
    keyword, keys = error.kind.name, tuple(map(str, error.instance_path))
    if keyword in ("anyOf", "oneOf") and (meant := _branch_meant(error)):
        for inner in meant:
            yield from _explained(inner, whole)
        return
    actual = functools.reduce(child, keys, whole)
    if keyword == "required":
        name = error.kind.property
        differences = [Difference((*keys, name), MISSING, MISSING, f"'{name}' is a required property")]
    elif keyword in ("additionalProperties", "unevaluatedProperties"):
        reason = "the schema allows no such key"
        differences = [Difference((*keys, key), child(actual, key), MISSING, reason) for key in error.kind.unexpected]
    else:
        differences = [Difference(keys, actual, MISSING, error.message.replace(_PLACEHOLDER, "it"))]
    for difference in differences:
        yield Violation(difference, keyword, tuple(map(str, error.schema_path)))


def _branch_meant(error: Any) -> list[Any]:
    """Return the errors of the one branch that is for a value of this type, if all failed and there is just one."""
    branches = error.kind.context
    fitting = [
        errors
        for errors in branches
        if not any(inner.kind.name == "type" and inner.instance_path == error.instance_path for inner in errors)
    ]
    return fitting[0] if len(fitting) == 1 and all(branches) else []


@functools.cache
def _newer_formats() -> dict[str, Any]:
    """Return checks for the formats that older drafts don't know, and would pass in silence."""
    import jsonschema_rs

    return {
        name: jsonschema_rs.validator_for({"format": name}, validate_formats=True).is_valid
        for name in ("uuid", "duration", "date", "time", "uri-reference")
    }


class _PatternKeyword:
    """The keyword `pattern`, under our time limit."""

    def __init__(self, parent_schema: Any, value: Any, schema_path: Any) -> None:
        if not isinstance(value, str):
            raise Fault(f"a pattern is text, not {a_type(value)}")
        self.pattern = Pattern(value, _ECMA_TOKEN.sub(_from_ecma, value))

    def validate(self, instance: Any) -> None:
        if isinstance(instance, str) and not self.pattern.search(instance):
            raise ValueError(f'it does not match "{self.pattern.text}"')


def _from_ecma(token: re.Match[str]) -> str:
    """Translate what JavaScript's patterns, which schemas use, read more narrowly than Python's."""
    text = token[0]
    if text.startswith("["):
        return re.sub(r"\\.", lambda escape: _ECMA_CLASSES.get(escape[0], escape[0]), text)
    if text in (r"\d", r"\D", r"\w", r"\W", r"\b", r"\B"):
        return f"(?a:{text})"
    return r"\Z" if text == "$" else text
