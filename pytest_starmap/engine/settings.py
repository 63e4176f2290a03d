"""The values of a step's own keys, such as `concurrency`, once their templates are rendered."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..errors import Fault
from ..model import Setting
from ..templates.scope import Scope
from ..templates.template import names_in, render
from ..values import coerce
from ..values.data import Pending, as_text


def value_of(
    name: str, setting: Setting | None, default: Any, scope: Scope, check: Callable[..., Any] | None = None
) -> Any:
    """The default also stands in for a value that a dry run can't know."""
    if setting is None or isinstance(value := render(setting.value, scope), Pending):
        return default
    try:
        return (check or coerce.STEP_SETTINGS[name])(name, value)
    except Fault as fault:
        raise fault.at(setting.where) from None


def label(name: Any, scope: Scope) -> str:
    return "" if name is None else as_text(render(name, scope))


def names_each_item(name: Any) -> bool:
    return "item" in names_in(name)
