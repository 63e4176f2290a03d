"""Keeps what templates make within the limits of size."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Coroutine, Iterator, Mapping, Set, ValuesView
from decimal import Decimal
from typing import Any, NoReturn

from .. import limits
from ..errors import Fault
from ..values.data import as_text, is_number
from ..values.headers import Headers
from ..values.numbers import as_json_number

# Methods and filters that take a width or a count, and so can make a large value from a small one.
_PADDING = {"center", "ljust", "rjust", "zfill", "expandtabs", "indent", "batch", "slice", "to_bytes", "tojson"}
_WIDE_FORMAT = re.compile(r"[%:][^%{}\s]{0,3}?(\d{8,}|\*)|:[^{}]{0,3}\{")
MAX_BITS = 14_000  # about the 4,300 digits that Python agrees to print


class Unset:
    """The base of a template's undefined values, which can be told by it without importing Jinja. `str` raises."""

    __slots__ = ()


def too_large() -> NoReturn:
    raise Fault(f"the rendered value is larger than the limit of {limits.RENDERED_BYTES // limits.MIB} MiB")


def allow(size: float) -> None:
    """Refuse a value of this many bytes if that is past the limit."""
    if size > limits.RENDERED_BYTES:
        too_large()


def settle(value: Any) -> tuple[Any, int]:
    """Return a plain copy of the value, and about how many bytes it takes. An undefined part raises."""
    size = 0

    def visit(part: Any, depth: int) -> Any:
        nonlocal size
        size += len(part) if isinstance(part, str | bytes) else 8
        allow(size)
        if part is None or isinstance(part, str | int | float | bytes):
            return part
        if isinstance(part, Decimal):
            return as_json_number(part)
        if isinstance(part, Unset):
            return str(part)
        if depth > limits.NESTING:
            raise Fault(f"the value is nested deeper than the limit of {limits.NESTING}")
        if dataclasses.is_dataclass(part) and not isinstance(part, type):
            part = {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}
        if isinstance(part, Mapping):
            copy = {as_text(visit(key, depth)): visit(item, depth + 1) for key, item in part.items()}
            return Headers(copy) if isinstance(part, Headers) else copy
        if isinstance(part, list | tuple | range | Iterator | ValuesView | Set):
            return [visit(item, depth + 1) for item in part]
        if isinstance(part, Coroutine):
            part.close()
            raise Fault("a template can't wait for an async function", "make the helper a plain one, or use `call`")
        return part

    return visit(value, 0), size


def foresee(name: str, subject: Any, arguments: list[Any]) -> None:
    """Refuse a call that would make too large a value, before it makes it."""
    if name in _PADDING:
        times = len(subject) if name in ("expandtabs", "indent") and isinstance(subject, str) else 1
        allow(8 * times * max((a if is_number(a) else len(str(a)) for a in arguments), default=0))
    elif name == "round":
        allow(max((abs(a) for a in arguments if is_number(a)), default=0) * limits.RENDERED_BYTES / MAX_BITS)
    elif name == "replace" and len(arguments) > 1 and isinstance(subject, str):
        allow(subject.count(str(arguments[0])) * len(str(arguments[1])))
    elif name == "join" and arguments and hasattr(subject, "__len__") and hasattr(arguments[0], "__len__"):
        allow(len(subject) * len(arguments[0]))
    elif name == "format" and isinstance(subject, str) and _WIDE_FORMAT.search(subject):
        too_large()


def foresee_operator(operator: str, left: Any, right: Any) -> None:
    """Refuse arithmetic that would make too large a value, before it makes it."""
    if isinstance(left, int) and isinstance(right, int):
        bits = (left.bit_length() - 1) * right if operator == "**" else left.bit_length() + right.bit_length()
        if bits > MAX_BITS:
            raise Fault(f"the number is larger than the limit of {MAX_BITS:,} bits")
    elif operator == "*" and (isinstance(left, int) or isinstance(right, int)):
        count, repeated = (left, right) if isinstance(left, int) else (right, left)
        if not is_number(repeated):
            allow(count * settle(repeated)[1])
    elif operator == "+":
        allow(settle(left)[1] + settle(right)[1])
    elif operator == "%":
        foresee("format", left, [settle(right)[0]])
