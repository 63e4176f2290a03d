"""`Date` and `moment()`, for the present and times counted from it. All are taken as UTC."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..logic.terms import Constant, Formula, Opaque, Term
from .trace import argument

NOW = Formula("now_ms()", kind="number", is_volatile=True)
_DAY = 86_400_000
_UNITS = {"second": 1000, "minute": 60_000, "hour": 3_600_000, "day": _DAY, "week": 7 * _DAY}
_UNITS |= {name[0]: size for name, size in _UNITS.items()}
_TOKENS = {"YYYY": "%Y", "YY": "%y", "MM": "%m", "DD": "%d", "HH": "%H", "hh": "%I", "mm": "%M", "ss": "%S"}
_TOKENS |= {"SSS": "000", "Z": "+00:00", "T": "T", "%": "%%"}


@dataclass(frozen=True)
class DateObject(Term):
    milliseconds: Term
    kind = "object"


def instant(arguments: Sequence[Term]) -> Term:
    """Return `new Date(...)` or `moment(...)`."""
    if not arguments:
        return DateObject(NOW)
    if len(arguments) == 1 and arguments[0].kind == "number":
        return DateObject(arguments[0])
    return Opaque("a date that is read from text")


def instant_method(moment: DateObject, name: str, arguments: Sequence[Term]) -> Term | None:
    """Return the result of a method, or None for one that is not known."""
    time, first = moment.milliseconds, argument(arguments)
    match name:
        case "getTime" | "valueOf":
            return time
        case "unix":
            return Formula("{0} // 1000", (time,), "number")
        case "utc":
            return moment
        case "getFullYear":
            return Formula("{0} | int", (_formatted(time, "%Y"),), "number")
        case "toISOString" | "toJSON":
            return _formatted(time, "%Y-%m-%dT%H:%M:%S.000Z")
        case "toUTCString":
            return _formatted(time, "%a, %d %b %Y %H:%M:%S GMT")
        case "format":
            pattern = _strftime(
                str(first.value) if isinstance(first, Constant) and arguments else "YYYY-MM-DDTHH:mm:ssZ"
            )
            is_written_out = isinstance(first, Constant)
            return _formatted(time, pattern) if pattern and is_written_out else Opaque("this format of a date")
        case "add" | "subtract" if isinstance(unit := argument(arguments, 1), Constant) and first.kind == "number":
            if size := _UNITS.get(str(unit.value)) or _UNITS.get(re.sub(r"(?<=\w\w)s$", "", str(unit.value))):
                sign = "+" if name == "add" else "-"
                return DateObject(Formula(f"{{0}} {sign} {{1}} * {size}", (time, first), "number"))
    return Opaque(f"`{name}` of a date") if re.match("to|get", name) else None


def _formatted(time: Term, pattern: str) -> Term:
    return Formula("format_ts({0}, {1})", (time, Constant(pattern)), "string")


def _strftime(pattern: str) -> str:
    """Return a format of moment.js as one of strftime, or nothing if it has a token that is not known."""
    pieces = []
    for token in re.finditer(r"\[([^\]%]*)\]|([A-Za-z])\2*|.", pattern):
        if token[2] and token[0] not in _TOKENS:
            return ""
        pieces.append(_TOKENS.get(token[0], token[1] or token[0]))
    return "".join(pieces)
