"""The assertions that Postman adds to chai for `pm.response`."""

from __future__ import annotations

from collections.abc import Sequence

from ..logic.claims import claim
from ..logic.conditions import status_in
from ..logic.terms import (
    BODY_JSON,
    BODY_TEXT,
    HEADERS,
    NEVER,
    REASON,
    STATUS,
    ObjectLiteral,
    Predicate,
    Reading,
    RegexLiteral,
    Term,
    Untranslatable,
    text_of,
)
from .members import nested_member
from .trace import Builtin, Trace, argument

RESPONSE = Builtin("pm.response")
_STATUSES = {
    "info": range(100, 200),
    "success": range(200, 300),
    "redirection": range(300, 400),
    "clientError": range(400, 500),
    "serverError": range(500, 600),
    "error": range(400, 600),
    "ok": [200],
    "accepted": [202],
    "withoutContent": [204],
    "badRequest": [400],
    "unauthorised": [401],
    "unauthorized": [401],
    "forbidden": [403],
    "notFound": [404],
    "notAcceptable": [406],
    "rateLimited": [429],
}


def header(name: Term) -> Reading:
    return HEADERS.then(text_of(name, "a header's name").lower(), "string")


def response_state(word: str) -> Predicate:
    """Return the condition of `pm.response.to.be.WORD`."""
    if word in _STATUSES:
        return status_in(frozenset(_STATUSES[word]))
    if word == "json":
        return claim(BODY_JSON, "exists")
    if word == "withBody":
        return claim(BODY_TEXT, "truthy")
    raise Untranslatable(f"`pm.response.to.be.{word}`")


def response_assertion(trace: Trace, name: str, arguments: Sequence[Term]) -> Predicate:
    """Return the condition of `pm.response.to.have.NAME(...)`."""
    first = argument(arguments)
    match name, len(arguments):
        case "status" | "statusCode" | "statusReason", _ if arguments:
            return claim(REASON if first.kind == "string" else STATUS, "eq", first)
        case "header", 1:
            return claim(header(first), "exists")
        case "header", _:
            trace.demand(claim(header(first), "exists"))
            return claim(header(first), "eq", arguments[1])
        case "body", 0:
            return response_state("withBody")
        case "jsonBody", 0:
            return response_state("json")
        case "body" | "jsonBody", 1 if first.kind in ("object", "array") and not isinstance(first, RegexLiteral):
            return claim(BODY_JSON, "eq", first)
        case "body", 1:
            return claim(BODY_TEXT, "regex" if isinstance(first, RegexLiteral) else "eq", first)
        case "jsonBody", _:
            with trace.under(NEVER):
                found = nested_member(trace, BODY_JSON, text_of(first, "a path"))
            return claim(found, "eq", arguments[1]) if len(arguments) > 1 else claim(found, "exists")
        case "jsonSchema", _ if isinstance(first, ObjectLiteral):
            if (draft := dict(first.entries).get("$schema")) and "draft-07" not in text_of(draft, "a `$schema`"):
                raise Untranslatable("a `$schema` other than draft-07, with which `jsonSchema` always fails")
            return claim(BODY_JSON, "schema", first)
    raise Untranslatable(f"this use of `pm.response.to.have.{name}`")
