"""Data with parts whose values are known only when a step runs."""

from __future__ import annotations

from typing import Any

from ..values.data import as_text
from .scope import Scope

NO_NAMES: frozenset[str] = frozenset()


class Dynamic:
    """A part of a step whose value is known only when it runs."""

    __slots__ = ()
    uses: frozenset[str]

    def render(self, scope: Scope) -> Any:
        raise NotImplementedError


def render(data: Any, scope: Scope) -> Any:
    """Return a copy of the data with its templates rendered. What they give is never rendered again."""
    if isinstance(data, str):
        return data
    if isinstance(data, dict):
        return {
            key if isinstance(key, str) else as_text(key.render(scope)): render(value, scope)
            for key, value in data.items()
        }
    if isinstance(data, list):
        return [render(value, scope) for value in data]
    return data.render(scope) if isinstance(data, Dynamic) else data


def names_in(data: Any) -> frozenset[str]:
    """Return what the templates in the data use."""
    if isinstance(data, Dynamic):
        return data.uses
    found = NO_NAMES
    if isinstance(data, dict | list | tuple):
        for part in (*data, *data.values()) if isinstance(data, dict) else data:
            if not isinstance(part, str) and not (uses := names_in(part)) <= found:
                found = found | uses if found else uses
    return found


def is_dynamic(data: Any) -> bool:
    """Return whether there is a template anywhere in the data."""
    if isinstance(data, dict):
        return any(map(is_dynamic, data)) or any(map(is_dynamic, data.values()))
    return any(map(is_dynamic, data)) if isinstance(data, list) else isinstance(data, Dynamic)
