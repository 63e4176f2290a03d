"""The functions of JavaScript itself, and of the libraries that Postman's sandbox brings along."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ....values.data import MISSING, to_base64, try_json
from ..dynamic import DYNAMIC_VARIABLES
from ..logic.claims import claim, has_type, truthy
from ..logic.terms import (
    BODY_JSON,
    BODY_TEXT,
    UNDEFINED,
    ArrayLiteral,
    Constant,
    Formula,
    ObjectLiteral,
    Opaque,
    PathPiece,
    Reading,
    RegexLiteral,
    Stored,
    Term,
    Untranslatable,
    as_string,
    literal,
    text_of,
    without_cast,
)
from .dates import NOW, instant
from .methods import loop
from .trace import Builtin, Function, Trace, argument

STANDARD_NAMES = {"JSON", "Math", "Date", "Object", "Array", "Number", "String", "Boolean", "RegExp", "Error", "Buffer"}
STANDARD_NAMES |= {"console", "require", "parseInt", "parseFloat", "isNaN", "btoa", "atob", "encodeURIComponent"}
STANDARD_NAMES |= {"decodeURIComponent", "setTimeout", "_", "tv4", "CryptoJS", "xml2Json", "cheerio", "eval"}
_MODULES = {"lodash": "_", "crypto-js": "CryptoJS", "uuid": "uuid", "moment": "moment", "tv4": "tv4", "chai": "chai"}
_MODULES |= {"btoa": "btoa", "atob": "atob", "ajv": "Ajv", "cheerio": "cheerio"}
_FORMULAS = {
    "Math.floor": ("{0} | round(0, 'floor') | int", "number"),
    "Math.ceil": ("{0} | round(0, 'ceil') | int", "number"),
    "Math.round": ("({0} + 0.5) | round(0, 'floor') | int", "number"),
    "Math.trunc": ("{0} | int", "number"),
    "Math.abs": ("{0} | abs", "number"),
    "JSON.stringify": ("json_dumps({0})", "string"),
    "btoa": ("b64encode({0})", "string"),
    "atob": ("b64decode({0})", "string"),
    "encodeURIComponent": ("urlencode({0} ~ '')", "string"),
}
# Functions that change nothing. What they give may be logged, but a starmap can't compute it.
_HARMLESS = re.compile(
    r"(Math|Object|Number|Date|CryptoJS|Buffer)\..+|JSON\.stringify|isNaN|decodeURIComponent|xml2Json"
)


def as_json_text(term: Term) -> Term:
    code, kind = _FORMULAS["JSON.stringify"]
    return Formula(code, (term,), kind)


def parsed_body(trace: Trace) -> Term:
    """Return the body as JSON. The script throws if it is not."""
    trace.need(BODY_JSON, "exists")
    return BODY_JSON


def call_standard(trace: Trace, name: str, arguments: Sequence[Term]) -> Term:
    """Return the result of calling a function by its dotted name."""
    first = argument(arguments)
    if name.startswith("console."):
        return UNDEFINED
    if name == "btoa" and isinstance(first, Constant) and first.kind == "string" and first.value.isascii():
        return Constant(to_base64(first.value.encode()))  # mostly a login, which as a constant goes to the env
    if name in _FORMULAS and len(arguments) == 1:
        code, kind = _FORMULAS[name]
        return Formula(code, (first,), kind)
    match name:
        case "require" if (module := text_of(first, "a module's name")) in _MODULES:
            return Builtin(_MODULES[module])
        case "JSON.parse":
            return _parsed(trace, first)
        case "String":
            return as_string(first)
        case "Boolean":
            return truthy(first)
        case "Number" | "parseFloat" | "parseInt" | "Number.parseFloat" | "Number.parseInt":
            return _number(first, is_whole=name.endswith("Int"))
        case "Array.isArray" | "_.isArray":
            return has_type(first, "array")
        case "Number.isInteger":
            return has_type(first, "integer")
        case "Object.keys" if isinstance(first, Reading):
            trace.need(first)
            return first.then(PathPiece("|keys"), "array")
        case "Object.keys" if isinstance(first, ObjectLiteral):
            return ArrayLiteral(tuple(Constant(key) for key, _ in first.entries))
        case "RegExp" if isinstance(first, Constant):
            return RegexLiteral(text_of(first, "a pattern"), text_of(arguments[1], "a flag") if arguments[1:] else "")
        case "tv4.validate" if isinstance(schema := argument(arguments, 1), ObjectLiteral) and len(arguments) == 2:
            return claim(first, "schema", schema)
        case "Ajv.validate" if isinstance(first, ObjectLiteral):
            return claim(argument(arguments, 1), "schema", first)
        case "Ajv.compile" if isinstance(first, ObjectLiteral):
            return Function(lambda given: claim(argument(given), "schema", first))
        case "Ajv":
            return Builtin("Ajv")
        case "_.each" | "_.forEach" if isinstance(body := argument(arguments, 1), Function):
            return loop(trace, first, "forEach", body.call)
        case "Error":
            return Opaque("an error")
    return _generated(name, arguments)


def _generated(name: str, arguments: Sequence[Term]) -> Term:
    match name:
        case "Date.now":
            return NOW
        case "Date" | "moment" | "moment.utc":
            return instant(arguments)
        case "Math.random":
            return Formula("(nonce(12, '0123456789') | int) / 1e12", kind="number", is_volatile=True)
        case "_.random" if len(arguments) in (1, 2):
            bounds = (Constant(0), *arguments)[-2:]
            return Formula("{0} + (nonce(18, '0123456789') | int) % ({1} - {0} + 1)", bounds, "number", True)
        case "uuid" | "uuid.v4":
            return DYNAMIC_VARIABLES["$guid"]
    if _HARMLESS.fullmatch(name) and name != "Object.assign":
        return Opaque(f"`{name}`")
    raise Untranslatable(f"`{name}`")


def _parsed(trace: Trace, text: Term) -> Term:
    if text in (BODY_TEXT, ArrayLiteral((BODY_TEXT,))):
        return parsed_body(trace)
    if isinstance(text, Stored) and text.kind == "string" and '"type"' in text.constant.value:
        text = text.constant  # a schema, which must be known when the starmap is written
    if isinstance(text, ObjectLiteral) and "raw" in dict(text.entries):
        text = dict(text.entries)["raw"]  # `pm.request.body` turns into its text
    if isinstance(text, Formula) and text.code == _FORMULAS["JSON.stringify"][0]:
        return text.arguments[0]
    if isinstance(text, Constant) and (value := try_json(text_of(text, "JSON"))) is not MISSING:
        return literal(value)
    if isinstance(text, Reading):
        trace.need(parsed := text.then(PathPiece("|json")), "exists")
        return parsed
    if isinstance(text, Opaque):
        raise Untranslatable(text.what)
    return Formula("json_loads({0})", (as_string(text),))


def _number(term: Term, is_whole: bool) -> Term:
    if term.kind == "number" and not is_whole:
        return term
    if isinstance(term, Reading):
        number = without_cast(term).then(PathPiece("|float"), "number")
        return number.then(PathPiece("|int"), "number") if is_whole else number
    # Read as JSON, 5 stays a whole number, and is not sent as 5.0.
    return Formula("{0} | float | int" if is_whole else "json_loads({0} ~ '')", (term,), "number")
