"""Conversions that users ask for with `int`, `float` and `bool`. Each fails on what it can't read."""

from __future__ import annotations

import math
from decimal import Decimal, InvalidOperation
from typing import Any

from ..errors import Fault
from .data import a_type, is_number
from .numbers import exact, from_decimal

FALSE_WORDS = frozenset(("false", "no", "n", "off", "0", "0.0", "none", "null", "否", "假"))
_TRUE_WORDS = frozenset(("true", "yes", "y", "on", "1", "1.0", "是", "真"))


def to_int(value: Any, base: int = 10) -> int:
    try:
        if isinstance(value, str):
            return int(value, base)
        if is_number(value) and (isinstance(value, int) or math.isfinite(value)):
            return int(exact(value))
    except ValueError:
        pass
    raise Fault(f"`int` got {a_type(value)} that is not a whole number")


def to_float(value: Any) -> float:
    try:
        if isinstance(value, str) or is_number(value):
            if math.isfinite(number := from_decimal(Decimal(value) if isinstance(value, str) else exact(value))):
                return number
    except (InvalidOperation, ValueError):
        pass
    raise Fault(f"`float` got {a_type(value)} that is not a number")


def truth_of(text: str) -> bool | None:
    """Return what a word such as `False` or `yes` says, or None for any other text."""
    word = text.strip().lower()
    return True if word in _TRUE_WORDS else False if word in FALSE_WORDS else None


def to_bool(value: Any) -> bool:
    if value is None or (isinstance(value, int | float) and value in (0, 1)):
        return bool(value)
    if isinstance(value, str) and (truth := truth_of(value) if value.strip() else False) is not None:
        return truth
    raise Fault(f"`bool` got {a_type(value)} that is neither true nor false", "use true/false, yes/no, on/off or 1/0")
