"""The fixtures for a project's own Python code."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pytest

from .lazy import runtime_of

if TYPE_CHECKING:
    from .api import Starmap


@pytest.fixture(scope="session")
def starmap_env() -> dict[str, Any]:
    """Values for the run's env. Override it in conftest.py, with session scope, for instance to start a server."""
    return {}


@pytest.fixture(scope="session")
def starmap(request: pytest.FixtureRequest, starmap_env: dict[str, Any]) -> Starmap:
    """The starmap engine for Python tests: request(), batch(), render(), validate() and env."""
    from .api import Starmap

    return Starmap(runtime_of(request.config), request)
