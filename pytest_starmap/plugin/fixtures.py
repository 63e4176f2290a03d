"""The fixtures. The three stages hold a starmap's hooks; a project overrides only `starmap_env`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pytest

from .entry import runtime_of

if TYPE_CHECKING:
    from ..engine.stages import Item, Loop, Round
    from .api import Starmap


@pytest.fixture(scope="session")
def starmap_env() -> dict[str, Any]:
    """Values for the run's env. Override it in conftest.py, with session scope, for instance to start a server."""
    return {}


@pytest.fixture(scope="session")
def starmap_loop(request: pytest.FixtureRequest, starmap_env: dict[str, Any]) -> Loop:
    """Runs a starmap's loop_prefix, and its loop_suffix as soon as that file's last task ends."""
    return runtime_of(request.config).stages.loop(request, starmap_env)


@pytest.fixture(scope="class")
def starmap_round(request: pytest.FixtureRequest, starmap_loop: Loop) -> Round:
    """Runs round_prefix and round_suffix around each round of a starmap."""
    return runtime_of(request.config).stages.round(request, starmap_loop)


@pytest.fixture
def starmap_item(request: pytest.FixtureRequest, starmap_round: Round) -> Item:
    """Runs item_prefix and item_suffix around each task."""
    return runtime_of(request.config).stages.item(request, starmap_round)


@pytest.fixture(scope="session")
def starmap(request: pytest.FixtureRequest, starmap_env: dict[str, Any]) -> Starmap:
    """The starmap engine for Python tests: request(), batch(), render(), validate() and env."""
    from .api import Starmap

    runtime = runtime_of(request.config)
    return Starmap(runtime, runtime.stages.for_python(request, starmap_env))
