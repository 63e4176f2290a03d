"""Hooks that conftest.py and other plugins can implement."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping

    import pytest

    from ..protocols.base import Protocol

hookspec = pluggy.HookspecMarker("pytest")


@hookspec
def pytest_starmap_helpers() -> Mapping[str, Callable[..., Any]] | None:
    """Functions that templates can call, by name."""


@hookspec
def pytest_starmap_ops() -> Mapping[str, Callable[..., bool]] | None:
    """Ops by name. Each takes (actual, value), or (actual) alone, and returns True or False."""


@hookspec
def pytest_starmap_protocols() -> Iterable[Protocol] | None:
    """Protocols to add. One with the `kind` of a built-in protocol replaces it."""


@hookspec
def pytest_starmap_before_request(kind: str, request: dict[str, Any], env: Mapping[str, Any]) -> None:
    """Called last before each send, and in dry runs. `request` is as it will be sent; edit it in place."""


@hookspec
def pytest_starmap_after_step(item: pytest.Item, result: dict[str, Any]) -> None:
    """Called with the result of each action, passed or failed."""


@hookspec(firstresult=True)
def pytest_starmap_prose(item: pytest.Item, role: str, text: str) -> list[dict[str, Any]] | None:
    """The steps to run for a body, hook or rule that is only prose, or None to leave it to others."""
