"""The parts of steps that a text holds, as data, before they are joined into steps."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..errors import Fault, Where
from ..model import ACTIONS
from ..values.data import a_type
from .located import place


class Fragment(NamedTuple):
    """A mapping of step keys: a whole step, or a part such as one check."""

    data: dict[str, Any]
    where: Where


def fragments_in(data: Any, where: Where) -> list[Fragment]:
    """Return the fragments of data that is a step, or a list of them."""
    if isinstance(data, list) and data:
        return [_fragment(step, place(data, index, where)) for index, step in enumerate(data)]
    return [_fragment(data, where)]


def _fragment(step: Any, where: Where) -> Fragment:
    if not isinstance(step, dict) or not step:
        found = "nothing" if step in (None, {}, []) else a_type(step)
        fix = "write a step such as `request: {url: /health}`, or add `example` to the fence's label"
        raise Fault(f"expected a step, found {found}", fix, where)
    return Fragment(step, where)


def has_action(data: dict[str, Any], actions: tuple[str, ...] = ACTIONS) -> bool:
    wrapped = data.get("args")
    return any(key in actions for key in data) or (isinstance(wrapped, dict) and has_action(wrapped, actions))
