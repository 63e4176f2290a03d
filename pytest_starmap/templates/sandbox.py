"""Jinja, shut in: no way out to Python, no silent undefined, and no value past the size limit."""

from __future__ import annotations

import dataclasses
import functools
import math
import re
from collections.abc import Callable, Coroutine, Iterator, Mapping, Set, ValuesView
from typing import Any, NoReturn

from jinja2 import ChainableUndefined, StrictUndefined, Undefined
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from .. import limits
from ..errors import Fault, suggest
from ..values.data import MISSING, Headers, Lazy, a_type, as_text, is_number

# Methods and filters that take a width or a count, and so can make a large value from a small one.
_PADDING = {"center", "ljust", "rjust", "zfill", "expandtabs", "indent", "batch", "slice", "to_bytes", "tojson"}
_WIDE_FORMAT = re.compile(r"[%:][^%{}\s]{0,3}?(\d{8,}|\*)|:[^{}]{0,3}\{")
_MAX_BITS = 14_000  # about the 4,300 digits that Python agrees to print


class Unknown(ChainableUndefined, StrictUndefined):
    """`a.b.c` can be tested even if `a` is undefined; any other use raises."""

    __slots__ = ()


def too_large() -> NoReturn:
    raise Fault(f"the rendered value is larger than the limit of {limits.RENDERED_BYTES // limits.MIB} MiB")


def allow(size: float) -> None:
    if size > limits.RENDERED_BYTES:
        too_large()


def settle(value: Any) -> tuple[Any, int]:
    """A plain copy of the value, and about how many bytes it takes. An undefined part raises."""
    size = 0

    def visit(part: Any, depth: int) -> Any:
        nonlocal size
        size += len(part) if isinstance(part, str | bytes) else 8
        allow(size)
        if part is None or isinstance(part, str | int | float | bytes):
            return part
        if isinstance(part, Undefined):
            str(part)
            raise Fault("the expression gives no value", "give `if` an `else`")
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


def _foresee(name: str, subject: Any, arguments: list[Any]) -> None:
    """Refuse a call that would make too large a value, before it makes it."""
    if name in _PADDING:
        times = len(subject) if name in ("expandtabs", "indent") and isinstance(subject, str) else 1
        allow(8 * times * max((a if is_number(a) else len(str(a)) for a in arguments), default=0))
    elif name == "round":
        allow(max((abs(a) for a in arguments if is_number(a)), default=0) * limits.RENDERED_BYTES / _MAX_BITS)
    elif name == "replace" and len(arguments) > 1 and isinstance(subject, str):
        allow(subject.count(str(arguments[0])) * len(str(arguments[1])))
    elif name == "join" and arguments and hasattr(subject, "__len__") and hasattr(arguments[0], "__len__"):
        allow(len(subject) * len(arguments[0]))
    elif name == "format" and isinstance(subject, str) and _WIDE_FORMAT.search(subject):
        too_large()


def _strict(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """A filter or test that refuses undefined and oversized input."""
    skip = int(hasattr(function, "jinja_pass_arg"))

    @functools.wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        given = [_defined(value) for value in args[skip:]]
        _foresee(name, given[0], [*given[1:], *map(_defined, kwargs.values())])
        return function(*args[:skip], *given, **kwargs)

    return guarded


def _defined(value: Any) -> Any:
    return value if isinstance(value, Lazy) else settle(value)[0]


def to_int(value: Any, base: int = 10) -> int:
    try:
        if isinstance(value, str):
            return int(value, base)
        if is_number(value):
            return int(value)
    except (ValueError, OverflowError):
        pass
    raise Fault(f"`int` got {a_type(value)} that is not a whole number")


def to_float(value: Any) -> float:
    try:
        if (isinstance(value, str) or is_number(value)) and math.isfinite(number := float(value)):
            return number
    except (ValueError, OverflowError):
        pass
    raise Fault(f"`float` got {a_type(value)} that is not a number")


def concat(*parts: Any) -> str:
    """Jinja's `~`, which writes values as a longer string would."""
    texts = [as_text(_defined(part)) for part in parts]
    allow(sum(map(len, texts)))
    return "".join(texts)


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "%", "+"})

    def __init__(self) -> None:
        super().__init__(undefined=Unknown, optimized=False)
        self.filters.update(int=to_int, float=to_float)
        for table in (self.filters, self.tests):
            for name, function in list(table.items()):
                if name not in ("default", "d", "defined", "undefined"):
                    table[name] = _strict(name, function)  # type: ignore[arg-type]

    def getattr(self, obj: Any, attribute: str) -> Any:
        if not isinstance(obj, dict):
            return super().getattr(obj, attribute)
        # Keys only, so that `obj.items` is never a method.
        if (value := obj.get(attribute, MISSING)) is not MISSING:
            return value
        keys = [*dict.keys(obj), *getattr(obj, "makers", ())]
        return Unknown(hint=f"there is no key `{attribute}`\n{suggest(str(attribute), map(str, keys), 'there are')}")

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(argument, Undefined):
            return argument
        if isinstance(obj, dict):
            return self.getattr(obj, as_text(argument))
        return super().getitem(obj, argument)

    def wrap_str_format(self, value: Any) -> Callable[..., str] | None:
        if (wrapped := super().wrap_str_format(value)) is not None:
            _foresee("format", value.__self__, [])
        return wrapped

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not getattr(function, "takes_undefined", False):
            args = tuple(map(_defined, args))
            kwargs = {name: _defined(value) for name, value in kwargs.items()}
        if isinstance(subject := getattr(function, "__self__", None), str | bytes | int):
            _foresee(function.__name__, subject, [*args, *kwargs.values()])
        return super().call(context, function, *args, **kwargs)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int):
            bits = (left.bit_length() - 1) * right if operator == "**" else left.bit_length() + right.bit_length()
            if bits > _MAX_BITS:
                raise Fault(f"the number is larger than the limit of {_MAX_BITS:,} bits")
        elif operator == "*" and (isinstance(left, int) or isinstance(right, int)):
            count, repeated = (left, right) if isinstance(left, int) else (right, left)
            if not is_number(repeated):
                allow(count * settle(repeated)[1])
        elif operator == "+":
            allow(settle(left)[1] + settle(right)[1])
        elif operator == "%":
            _foresee("format", left, [_defined(right)])
        return super().call_binop(context, operator, left, right)
