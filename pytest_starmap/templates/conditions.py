"""Keeps text from passing for a boolean or a number in a template's conditions.

The command line, the environment and CSV files give only text, and to Jinja the text "False" is true.
"""

from __future__ import annotations

import operator
from typing import Any

from ..errors import Fault
from ..values.convert import truth_of
from ..values.data import is_number, try_json
from ..values.ordering import sizes

# By Jinja's names for them.
ORDERINGS = {"gt": operator.gt, "gteq": operator.ge, "lt": operator.lt, "lteq": operator.le}


def as_condition(value: Any) -> Any:
    """Return a value whose truth is about to be asked. Guessing would be wrong for a country "NO" or a code "0"."""
    if isinstance(value, str) and truth_of(value) is False:
        fix = "add `| bool` to read it as true or false; to ask whether text is there, use != '' or coalesce()"
        raise Fault(f'the text "{value}" is used as a condition, where any text would count as true', fix)
    return value


def are_equal(left: Any, right: Any) -> bool:
    _refuse_disguise(left, right)
    _refuse_disguise(right, left)
    return bool(left == right)


def is_in(value: Any, container: Any) -> bool:
    if value in container:
        return True
    if isinstance(container, list | tuple) and not any(type(option) is type(value) for option in container):
        return any(are_equal(value, option) for option in container)
    return False


def is_ordered(left: Any, comparison: str, right: Any) -> bool:
    """Compare as the ops `gt` and `lt` do, so that dates in text are instants."""
    sides = sizes([left, right]) if isinstance(left, str) and isinstance(right, str) else (left, right)
    return bool(ORDERINGS[comparison](*sides))


def _refuse_disguise(text: Any, other: Any) -> None:
    if not isinstance(text, str):
        return
    if isinstance(other, bool) and truth_of(text) is not None:
        raise Fault("text is compared with a boolean, which it never equals", "add `| bool` to the text")
    if is_number(other) and is_number(try_json(text)):
        raise Fault("a number in text is compared with a number, which it never equals", "add `| int` or `| float`")
