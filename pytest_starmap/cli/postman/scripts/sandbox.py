"""Postman's own objects: `pm`, and the older `postman`, `responseCode` and their like."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..logic.claims import claim
from ..logic.conditions import any_of, choice
from ..logic.terms import (
    ALWAYS,
    BODY_TEXT,
    NEVER,
    REASON,
    STATUS,
    UNDEFINED,
    Alias,
    Constant,
    ObjectLiteral,
    Opaque,
    Reading,
    Stored,
    Term,
    Untranslatable,
    as_string,
    concatenated,
    text_of,
)
from ..variables import Level, Slot
from .chai import Expectation
from .responses import RESPONSE, header
from .standard import STANDARD_NAMES, call_standard, parsed_body
from .trace import Builtin, Function, HeaderChange, Trace, argument

_GLOBALS = {"pm", "postman", "tests", "responseCode", "responseBody", "responseTime", "responseHeaders", "request"}
_GLOBALS |= {"environment", "globals", *STANDARD_NAMES}
_LEVELS: dict[str, Level] = {
    "pm.variables": "local",
    "pm.environment": "environment",
    "pm.collectionVariables": "collection",
    "pm.globals": "globals",
}
_OLD_LEVELS: dict[str, Level] = {"Environment": "environment", "Global": "globals"}
_OF_RESPONSE: dict[str, Term] = {
    **dict.fromkeys(("pm.response.code", "responseCode.code"), STATUS),
    **dict.fromkeys(("pm.response.status", "responseCode.name"), REASON),
    **dict.fromkeys(("pm.response.responseTime", "responseTime"), Reading(("elapsed_ms",), "number")),
    "pm.response.responseSize": Reading(("response", "size"), "number"),
    "responseBody": BODY_TEXT,
    "pm.response.to": Expectation(RESPONSE),
    "pm.response.not": Expectation(RESPONSE, frozenset({"not"})),
}
_COOKIES = Reading(("response", "cookies"), "object")
_ONLY_FOR_LOGS = re.compile(
    r"(pm\.)?request\.(url|body|data|name)|pm\.(info\.\w+|environment\.name)|tv4\.error|Ajv\.errors"
)
_HARMLESS = re.compile(
    r".*\.(toString|toObject|toJSON|all)|Ajv\.errorsText|pm\.response\.size|pm\.request\.headers\.(get|has)"
)


class UnknownName(Untranslatable):
    """A script uses a name that it has not defined, which makes it throw even in a `console.log`."""


def global_value(trace: Trace, name: str) -> Term:
    """Return what a name means that the script does not define."""
    if name not in _GLOBALS:
        raise UnknownName(f"`{name}`, which this request's scripts don't define")
    return _named(trace, name)


def builtin_member(trace: Trace, holder: Builtin, key: str) -> Term:
    if holder.name in ("environment", "globals"):
        return trace.variables.get(key, _LEVELS[f"pm.{holder.name}"])
    if holder.name == "responseHeaders":
        return header(Constant(key))
    return _named(trace, f"{holder.name}.{key}")


def _named(trace: Trace, name: str) -> Term:
    if name in _OF_RESPONSE:
        _need_response(trace)
        return _OF_RESPONSE[name]
    if name in ("pm.request.method", "request.method"):
        return Constant(trace.method)
    if name == "pm.info.requestName":
        return Constant(trace.request_name)
    if name in ("pm.request.body.raw", "request.data") and trace.sent_body:
        return trace.sent_body
    if name == "pm.request.body" and trace.sent_body:
        return ObjectLiteral((("raw", trace.sent_body), ("mode", Constant("raw"))))
    return Opaque(f"`{name}`") if _ONLY_FOR_LOGS.fullmatch(name) else Builtin(name)


def _need_response(trace: Trace) -> None:
    if not trace.has_response:
        raise Untranslatable("reading the response before the request")


def call_builtin(trace: Trace, name: str, arguments: Sequence[Term]) -> Term:
    """Return the result of calling a function of the sandbox, and note what it does."""
    holder, _, method = name.rpartition(".")
    first = argument(arguments)
    if holder in _LEVELS and method != "toObject":
        return _variable_call(trace, _LEVELS[holder], method, arguments)
    if old := re.fullmatch(r"postman\.(get|set|clear)(Environment|Global)Variable", name):
        # The old setters keep only text.
        given = [first, as_string(argument(arguments, 1))]
        return _variable_call(trace, _OLD_LEVELS[old[2]], old[1].replace("clear", "unset"), given)
    if holder == "pm.request.headers" and method in ("add", "upsert", "remove") and not trace.has_response:
        return _change_header(trace, method, arguments)
    match name:
        case "pm.test" if isinstance(body := argument(arguments, 1), Function):
            return _test(trace, first, body)
        case "pm.expect" | "chai.expect":
            return Expectation(first)
        case "pm.iterationData.get":
            return Stored(text_of(first, "a column's name"), UNDEFINED)
        case "pm.expect.fail":
            trace.demand(NEVER)
        case "postman.setNextRequest" | "pm.execution.setNextRequest":
            trace.refuse_in_loop("`setNextRequest`")
            before = trace.next_request[0] if trace.next_request else UNDEFINED
            trace.next_request = choice(trace.guard, first, before), trace.statement
        case "pm.execution.skipRequest" if not trace.has_response:
            trace.skip_if = any_of(trace.skip_if, trace.guard)
        case "setTimeout" if isinstance(first, Function) and isinstance(delay := argument(arguments, 1), Constant):
            if trace.has_response or trace.guard != ALWAYS or delay.kind != "number":
                raise Untranslatable("this use of `setTimeout`; a `sleep` step waits")
            trace.pause = max(trace.pause, delay.value / 1000)
            first.call([])
        case "pm.test.skip" | "pm.visualizer.set":
            pass
        case _ if _HARMLESS.fullmatch(name):
            return Opaque(f"`{name}`")
        case _:
            return _response_call(trace, name, first) or call_standard(trace, name, arguments)
    return UNDEFINED


def _response_call(trace: Trace, name: str, first: Term) -> Term | None:
    found: Term
    match name:
        case "pm.response.json":
            found = parsed_body(trace)
        case "pm.response.text":
            found = BODY_TEXT
        case "pm.response.reason":
            found = REASON
        case "pm.response.headers.get" | "postman.getResponseHeader":
            found = header(first)
        case "pm.response.headers.has" | "responseHeaders.hasOwnProperty":
            found = claim(header(first), "exists")
        case "pm.cookies.get" | "pm.response.cookies.get":
            found = _cookie(first)
        case "pm.cookies.has" | "pm.response.cookies.has":
            found = claim(_cookie(first), "exists")
        case "postman.getResponseCookie":
            found = choice(claim(_cookie(first), "exists"), ObjectLiteral((("value", _cookie(first)),)), UNDEFINED)
        case _:
            return None
    _need_response(trace)
    return found


def _cookie(name: Term) -> Reading:
    return _COOKIES.then(text_of(name, "a cookie's name"), "string")


def _test(trace: Trace, title: Term, body: Function) -> Term:
    outer, trace.title = trace.title, str(title.value) if isinstance(title, Constant) else ""
    try:
        with trace.catching(None):
            body.call([Function(lambda _: UNDEFINED)])  # the argument is `done`
    finally:
        trace.title = outer
    return UNDEFINED


def _variable_call(trace: Trace, level: Level, method: str, arguments: Sequence[Term]) -> Term:
    if method == "clear":
        for slot in [slot for slot in trace.variables.values if slot.level == level]:
            trace.set_variable(slot, UNDEFINED)
        return UNDEFINED
    name = text_of(argument(arguments), "a variable's name")
    if method == "replaceIn":
        substitution = trace.variables.substituted(name)
        return Opaque(f"`{substitution.lost[0]}`") if substitution.lost else concatenated(*substitution.parts)
    if method in ("set", "unset"):
        value = argument(arguments, 1) if method == "set" else UNDEFINED
        trace.set_variable(Slot(level, name), trace.hold(name, value))
        return UNDEFINED
    value = trace.here(trace.variables.get(name, None if level == "local" else level))
    if method == "get":
        return value
    if method == "has":
        return ALWAYS if isinstance(value, Alias) and value.kind else claim(value, "present")
    raise Untranslatable(f"`{method}` on variables")


def _change_header(trace: Trace, method: str, arguments: Sequence[Term]) -> Term:
    trace.refuse_in_loop("changing a header")
    first = argument(arguments)
    if isinstance(first, ObjectLiteral):
        entries = dict(first.entries)
        name, value = entries.get("key", UNDEFINED), entries.get("value", Constant(""))
    elif method == "remove":
        name, value = first, UNDEFINED
    else:
        before, _, after = text_of(first, "a header").partition(":")
        name, value = Constant(before), Constant(after.strip())
    text = text_of(name, "a header's name")
    trace.headers.append(HeaderChange(text, trace.hold(text, value), trace.guard, method != "add", trace.statement))
    return UNDEFINED
