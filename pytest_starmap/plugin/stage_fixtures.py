"""The three fixtures that hold a starmap's hooks. They exist only in a run that has starmaps."""

from __future__ import annotations

import types
from typing import TYPE_CHECKING, Any

import pytest

from ..engine.stages import Item, Loop, Round
from .task import Task

if TYPE_CHECKING:
    from .stages import Stages


def stage_fixtures(stages: Stages) -> types.ModuleType:
    """A plugin. A hook hands over `request`, which as an argument would be built anew for each fixture and task."""
    current: pytest.FixtureRequest

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(fixturedef: Any, request: pytest.FixtureRequest) -> None:
        nonlocal current
        current = request
        if fixturedef.argname == "starmap_loop" and isinstance(task := stages.runtime.item, Task):
            task.file.open_fixtures.append((fixturedef, request))

    @pytest.fixture(scope="session")
    def starmap_loop(starmap_env: dict[str, Any]) -> Loop:
        """Runs a starmap's loop_prefix, and its loop_suffix as soon as that file's last task ends."""
        return stages.loop(current, starmap_env)

    @pytest.fixture(scope="class")
    def starmap_round(starmap_loop: Loop) -> Round:
        """Runs round_prefix and round_suffix around each round of a starmap."""
        return stages.round(current, starmap_loop)

    @pytest.fixture
    def starmap_item() -> Item:
        """Runs item_prefix and item_suffix around each task."""
        return stages.item(current)

    plugin = types.ModuleType(__name__)
    for part in (pytest_fixture_setup, starmap_loop, starmap_round, starmap_item):
        setattr(plugin, part.__name__, part)
    return plugin
