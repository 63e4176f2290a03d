"""Checks that a value is of the type that its key needs. Each takes the key's name, for the message."""

from __future__ import annotations

import math
import re
from typing import Any

from .. import limits
from ..errors import Fault
from .data import Pending, a_type, as_text, is_number

_LINE_BREAK = re.compile("[\r\n\0]")


class NotYetKnown(Fault):
    """In a dry run, a placeholder stands where the value will be."""


def wrong(name: str, wanted: str, value: Any, fix: str = "") -> Fault:
    """Return the fault for a value that is not what its key needs."""
    if isinstance(value, Pending):
        return NotYetKnown(name)
    shown = as_text(value) if is_number(value) else "empty text" if value == "" else a_type(value)
    return Fault(f"`{name}` must be {wanted}, not {shown}", fix)


def boolean(name: str, value: Any, fix: str = "") -> bool:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and value.strip().lower() in ("true", "false"):
        return value.strip().lower() == "true"
    raise wrong(name, "true or false", value, fix)


def _number(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"\s*-?[0-9]{1,18}(\.[0-9]+)?\s*", value):
        return float(value) if "." in value else int(value)
    return value


def seconds(name: str, value: Any) -> float:
    if not is_number(number := _number(value)) or not 0 <= number < 1e9 or math.isnan(number):
        raise wrong(name, "a number of seconds", number, "write it without a unit, such as 2 or 0.5")
    return number  # type: ignore[no-any-return]


def duration(name: str, value: Any) -> float:
    if (number := seconds(name, value)) == 0:
        raise wrong(name, "more than 0 seconds", number)
    return number


def integer(name: str, value: Any, least: int = 0) -> int:
    if not is_number(number := _number(value)) or number < least or number % 1 != 0:
        raise wrong(name, f"a whole number from {least}", number)
    return int(number)


def count(name: str, value: Any) -> int:
    return integer(name, value, 1)


def concurrency(name: str, value: Any) -> int:
    if (number := count(name, value)) > limits.CONCURRENCY:
        raise Fault(f"`{name}` is above the limit of {limits.CONCURRENCY:,}")
    return number


def condition(name: str, value: Any) -> bool:
    return boolean(name, value, 'write a comparison, as in "{{ count > 0 }}", or add `| bool` for yes, no, 1 and 0')


def text(name: str, value: Any) -> str:
    if isinstance(value, dict | list | bytes) or value is None:
        raise wrong(name, "text", value)
    return as_text(value)


def line(name: str, value: Any) -> str:
    """Return text for a header or a command, where a line break would start another."""
    if _LINE_BREAK.search(found := text(name, value)):
        raise Fault(
            f"`{name}` holds a line break or a NUL, which can't be sent there", "remove it, for instance with |trim"
        )
    return found


def mapping(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        fix = "write it without quotes, as {key: value}" if isinstance(value, str) else ""
        raise wrong(name, "a mapping", value, fix)
    return value


STEP_SETTINGS = {"sleep": seconds, "concurrency": concurrency, "fail_fast": boolean, "when": condition, "max": count}
