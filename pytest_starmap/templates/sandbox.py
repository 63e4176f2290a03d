"""Jinja, shut in: no way out to Python, no silent undefined, and no value past the size limit."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from jinja2 import ChainableUndefined, StrictUndefined, Undefined
from jinja2.filters import make_attrgetter
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ..errors import suggest
from ..values.convert import to_bool, to_float, to_int
from ..values.data import MISSING, Lazy, as_text, derived_from, dumps, is_number
from ..values.numbers import ARITHMETIC, exact, from_decimal, total
from ..values.ordering import ranks, sizes
from .conditions import are_equal, as_condition, is_in, is_ordered
from .sizes import Unset, allow, foresee, foresee_operator, settle
from .urltext import Encoded, Gapped, joined, keeping_gaps

# The test that `select` and its kin are given when the template names none.
TRUTH_TEST = "truthy"
_TESTS: dict[str, Callable[..., bool]] = {
    **dict.fromkeys(("eq", "==", "equalto"), are_equal),
    **dict.fromkeys(("ne", "!="), lambda left, right: not are_equal(left, right)),
    **dict.fromkeys(("gt", ">", "greaterthan"), lambda left, right: is_ordered(left, "gt", right)),
    **dict.fromkeys(("ge", ">="), lambda left, right: is_ordered(left, "gteq", right)),
    **dict.fromkeys(("lt", "<", "lessthan"), lambda left, right: is_ordered(left, "lt", right)),
    **dict.fromkeys(("le", "<="), lambda left, right: is_ordered(left, "lteq", right)),
    "in": is_in,
    "true": lambda value: are_equal(value, True) and value is True,
    "false": lambda value: are_equal(value, False) and value is False,
    TRUTH_TEST: lambda value: bool(as_condition(value)),
}


class Unknown(Unset, ChainableUndefined, StrictUndefined):
    """An undefined value. `a.b.c` can be tested even if `a` is one; any other use raises."""

    __slots__ = ()


def _strict(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a filter or test that refuses undefined and oversized input, and keeps the marks that text has."""
    skip = int(hasattr(function, "jinja_pass_arg"))

    @functools.wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        passed, (subject, *rest) = args[:skip], [_defined(value) for value in args[skip:]]
        foresee(name, subject, [*rest, *map(_defined, kwargs.values())])
        if name == "format":
            return keeping_gaps(lambda text, values, named: function(text, *values, **named), subject, rest, kwargs)
        if name == "replace" and len(rest) == 2:
            return keeping_gaps(lambda text, new: function(*passed, text, rest[0], new), subject, rest[1])
        if isinstance(subject, Lazy):
            return function(*passed, subject, *rest, **kwargs)
        result = derived_from(subject, keeping_gaps(lambda value: function(*passed, value, *rest, **kwargs), subject))
        return Encoded(result) if name == "urlencode" and isinstance(subject, str) and subject else result

    return guarded


def _by_meaning(jinja_filter: Callable[..., Any], order: Callable[[list[Any]], list[Any]]) -> Callable[..., Any]:
    """Return `min`, `max` or `sort` that orders a list of texts as the suffix does, so that dates are instants."""

    @functools.wraps(jinja_filter)
    def ordered(environment: Any, values: Any, *args: Any, **kwargs: Any) -> Any:
        if args or "attribute" in kwargs or not (isinstance(values, list) and values):
            return jinja_filter(environment, values, *args, **kwargs)
        if not all(isinstance(value, str) for value in values):
            return jinja_filter(environment, values, **kwargs)
        chosen = jinja_filter(environment, list(zip(order(values), values, strict=True)), attribute=0, **kwargs)
        return [value for _, value in chosen] if isinstance(chosen, list) else chosen[1]

    return ordered


def _defined(value: Any) -> Any:
    return value if isinstance(value, Lazy) else settle(value)[0]


def concat(*parts: Any) -> str:
    """Return what Jinja's `~` does, with values written as they would be in a longer string."""
    values = [part if part is None else as_text(part) for part in map(_defined, parts)]
    allow(sum(len(value) for value in values if value))
    return joined(values)


class Sandbox(ImmutableSandboxedEnvironment):
    """The Jinja environment in which every expression runs."""

    intercepted_binops = frozenset({"*", "**", "%", "+", "-"})

    def __init__(self) -> None:
        super().__init__(undefined=Unknown, optimized=False)
        self.filters.update(int=to_int, float=to_float, bool=to_bool, sum=self._sum)
        for name, order in (("min", sizes), ("max", sizes), ("sort", ranks)):
            self.filters[name] = _by_meaning(self.filters[name], order)
        self.tests.update(_TESTS)
        self.policies["json.dumps_function"] = dumps
        for table in (self.filters, self.tests):
            for name, function in list(table.items()):
                if name not in ("default", "d", "defined", "undefined"):
                    table[name] = _strict(name, function)  # type: ignore[arg-type]

    def _sum(self, values: Any, attribute: str | int | None = None, start: Any = 0) -> Any:
        addends = [start, *(values if attribute is None else map(make_attrgetter(self, attribute), values))]
        return total(addends) if all(map(is_number, addends)) else sum(addends[1:], start)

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
        if (wrapped := super().wrap_str_format(value)) is None:
            return None
        foresee("format", value.__self__, [])
        return lambda *args, **kwargs: keeping_gaps(lambda values, named: wrapped(*values, **named), args, kwargs)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not getattr(function, "takes_undefined", False):
            args = tuple(map(_defined, args))
            kwargs = {name: _defined(value) for name, value in kwargs.items()}
        if isinstance(subject := getattr(function, "__self__", None), str | bytes | int):
            name = function.__name__
            foresee(name, subject, [*args, *kwargs.values()])
            if name == "join":
                return keeping_gaps(function, *args)
            if name == "replace" and len(args) == 2:
                return keeping_gaps(lambda text, new: text.replace(args[0], new), subject, args[1])
            if isinstance(subject, Gapped):
                return keeping_gaps(lambda text: getattr(text, name)(*args, **kwargs), subject)
        return derived_from(subject, super().call(context, function, *args, **kwargs))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        foresee_operator(operator, left, right)
        if operator in ARITHMETIC and is_number(left) and is_number(right):
            if isinstance(left, float) or isinstance(right, float):
                return from_decimal(ARITHMETIC[operator](exact(left), exact(right)))
        if operator == "+" and isinstance(left, str) and isinstance(right, str):
            return joined([left, right])
        if operator == "%" and isinstance(left, str):
            return keeping_gaps(self.binop_table[operator], left, right)
        return super().call_binop(context, operator, left, right)
