"""The three fixtures that hold a starmap's hooks. They exist only in a run that has starmaps."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import pytest

from ..engine.outcome import unrunnable
from ..engine.runs import FileRun, RoundRun
from ..engine.task import TaskRun
from ..errors import Fault, Faults, Where
from . import internals
from .ahead import Ahead
from .runs import Runs, fixtures_of
from .task import TaskItem


class Entrances:
    """The bodies of the fixtures. Each finds its run, if that went ahead, or makes it; then it waits for the prefix."""

    def __init__(self, runs: Runs, ahead: Ahead | None) -> None:
        self.runs = runs
        self.driver = runs.driver
        self.ahead = ahead

    def _task(self) -> TaskItem:
        if not self.driver.turn or not isinstance(task := self.driver.turn.item, TaskItem):
            pytest.fail("starmap_loop, starmap_round and starmap_item are for starmaps; use `starmap`", pytrace=False)
        return task

    def _request(self) -> pytest.FixtureRequest:
        """The fixtures don't ask for `request`, since pytest would then define that anew for every task."""
        assert self.driver.fixture_request is not None
        return self.driver.fixture_request

    @contextlib.contextmanager
    def _failing_at(self, where: Where) -> Iterator[None]:
        try:
            yield
        except (Fault, Faults) as error:
            self.driver.fail([unrunnable("set-up", where, error)])

    def enter_file(self) -> FileRun:
        task, request = self._task(), self._request()
        file = task.file
        # The file's node ends this fixture, and runs the suffix.
        file.loop_fixture = internals.fixture_definition(task, "starmap_loop"), request
        self.runs.prepare_process(request)
        if file.run is None or file.run.enter.is_reported:
            fixture = fixtures_of(request)
            if file.document.source.folder:
                self.runs.set_up(task, file.library, fixture)
            with self._failing_at(Where(file.document.source, 1)):
                file.run = self.runs.file(file, fixture)
            file.run.test = task
        if self.ahead:
            self.ahead.launch(task)
        self.driver.complete(file.run.enter)
        return file.run

    def enter_round(self, file: FileRun) -> RoundRun:
        node, request = self._task().round, self._request()
        if node.run is None or node.run.enter.is_reported:
            with self._failing_at(Where(node.file.document.source, 1)):
                node.run = self.runs.round(node, file, fixtures_of(request))
        run = node.run
        # On the node, since pytest may drop a fixture's own finalizers if its set-up is interrupted.
        node.addfinalizer(lambda: self.driver.complete(run.leave))
        self.driver.complete(run.enter)
        return run

    def enter_task(self) -> TaskRun:
        task = self._task()
        within = task.round.run
        assert within is not None
        if task.run is None:
            may_use_fixtures = task.planned.fixtures or within.file.context.workspace.hooks.prose
            request = internals.request_of(task) if may_use_fixtures else None
            task.run = self.runs.task(task, within, fixtures_of(request) if request else None)
        run = task.run
        if run.enter and (leave := run.leave):
            task.addfinalizer(lambda: self.driver.complete(leave))
            self.driver.complete(run.enter)
        return run


def stage_fixtures(entrances: Entrances) -> ModuleType:
    """Return a plugin with the three fixtures."""

    @pytest.fixture(scope="session")
    def starmap_loop(starmap_env: dict[str, Any]) -> FileRun:
        """Runs a starmap's loop_prefix, and its loop_suffix as soon as that file's last task ends."""
        return entrances.enter_file()

    @pytest.fixture(scope="class")
    def starmap_round(starmap_loop: FileRun) -> RoundRun:
        """Runs round_prefix and round_suffix around each round of a starmap."""
        return entrances.enter_round(starmap_loop)

    @pytest.fixture
    def starmap_item() -> TaskRun:
        """Runs item_prefix and item_suffix around each task."""
        return entrances.enter_task()

    plugin = ModuleType(__name__)
    vars(plugin).update(starmap_loop=starmap_loop, starmap_round=starmap_round, starmap_item=starmap_item)
    return plugin
