"""JSON numbers, which keep all their digits although a float holds only about sixteen."""

from __future__ import annotations

import decimal
import functools
import operator
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

# Wide enough that sums and products of real amounts are exact, and bounded so that 1e999999 + 1 stays cheap.
_CONTEXT = decimal.Context(prec=4000, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN, traps=[])
ARITHMETIC = {"+": _CONTEXT.add, "-": _CONTEXT.subtract, "*": _CONTEXT.multiply}


def _exactly(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def method(self: Any, other: Any) -> Any:
        if not isinstance(other, int | float | Decimal):
            return NotImplemented
        # A float's NaN is merely unordered, but a Decimal's raises.
        return compare(exact(self), exact(other)) if other == other else compare(0.0, other)

    return method


class Written(float):
    """A number whose spelling a float would lose, such as `1.10` or one of twenty digits. It compares exactly."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Written:
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __reduce__(self) -> tuple[Any, ...]:
        return Written, (self.text,)

    def __repr__(self) -> str:
        return self.text

    def __neg__(self) -> float:
        return Written(self.text[1:] if self.text.startswith("-") else f"-{self.text}")

    def __abs__(self) -> float:
        return Written(self.text.removeprefix("-"))

    def __eq__(self, other: object) -> bool:
        return exact(self) == exact(other) if isinstance(other, int | float | Decimal) else NotImplemented

    def __ne__(self, other: object) -> bool:
        return not self == other

    __lt__ = _exactly(operator.lt)
    __le__ = _exactly(operator.le)
    __gt__ = _exactly(operator.gt)
    __ge__ = _exactly(operator.ge)
    __hash__ = float.__hash__


def parse_float(text: str) -> float:
    """Return the JSON number with a fraction or an exponent that the text spells."""
    number = float(text)
    return number if repr(number) == text else Written(text)


def exact(number: float | Decimal) -> Decimal:
    """Return the number as it is written, so that 0.1 is one tenth and not the float nearest to that."""
    return _CONTEXT.create_decimal(repr(number)) if isinstance(number, float) else Decimal(number)


def from_decimal(number: Decimal) -> float:
    """Return a plain float if that holds all the digits, and a Written otherwise."""
    rounded = float(number)
    return rounded if not number.is_finite() or exact(rounded) == number else Written(str(number))


def as_json_number(number: Decimal) -> float:
    """Return a Decimal from users' Python code as the number that its text would be in JSON."""
    if not number.is_finite():
        return float(number)
    return int(number) if number.as_tuple().exponent == 0 else parse_float(str(number))


def is_whole(number: float) -> bool:
    return isinstance(number, int) or ((digits := exact(number)).is_finite() and digits == digits.to_integral_value())


def total(numbers: Iterable[float]) -> float:
    """Add numbers as decimals, so that 0.1 and 0.2 make 0.3."""
    addends = list(numbers)
    if all(isinstance(number, int) for number in addends):
        return sum(addends)
    return from_decimal(functools.reduce(_CONTEXT.add, map(exact, addends)))
