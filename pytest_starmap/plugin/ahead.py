"""--starmap-jobs: hands the files that come next to the engine before pytest reaches them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import pytest

from ..engine.outcome import Note
from ..engine.overlap import Job, Lane, Overlap
from ..errors import Fault, Faults, Where
from . import internals, turns
from .held import HeldOutput
from .runs import Runs, hook_fixtures
from .task import LoadedFile, TaskItem


@dataclass(eq=False)
class Candidate:
    """A file with selected tasks."""

    file: LoadedFile
    tasks: list[TaskItem] = field(default_factory=list)
    following: Candidate | None = None  # the next file, unless a Python test comes between
    definitions: dict[str, Any] = field(default_factory=dict)  # of the fixtures that its tasks and hooks use
    keeps_its_turn: bool | None = None  # None until it has been examined
    jobs: dict[TaskItem, Job] = field(default_factory=dict)  # filled once it has gone ahead


class Ahead:
    def __init__(self, runs: Runs, most_jobs: int) -> None:
        self.runs = runs
        self.driver = runs.driver
        self.config = config = runs.config
        self.overlap = Overlap(self.driver.session, most_jobs, config.getoption("maxfail") or 0)
        self.candidates: dict[LoadedFile, Candidate] = {}
        self.launched: list[Candidate] = []
        # Under xdist, this gives the tests that the worker has been sent.
        self.queued: Callable[[], Iterable[pytest.Item]] | None = None

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.driver.held = HeldOutput(self.config)
        previous = None
        for item in session.items:
            if not isinstance(item, TaskItem):
                previous = None
                continue
            if item.file not in self.candidates:
                candidate = self.candidates[item.file] = Candidate(item.file)
                if previous:
                    previous.following = candidate
            previous = self.candidates[item.file]
            previous.tasks.append(item)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> None:
        """A file that lacked a session fixture at its start may have it now."""
        if isinstance(item, TaskItem) and not self.candidates[item.file].jobs:
            self.launch(item)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        """When the run stops, pytest ends the session's fixtures here, so the files ahead must be cleaned up first."""
        if item.session.shouldfail or item.session.shouldstop:
            self.halt()

    def halt(self) -> None:
        if self.launched:
            self.driver.wait(self.overlap.halt())

    def launch(self, current: TaskItem) -> None:
        """Start the present file and those after it, up to the first that can't go ahead."""
        lanes = []
        for task in self._from(current):
            if not (candidate := self.candidates[task.file]).jobs:
                if not self._may_go(candidate, task) or not (lane := self._lane(candidate)):
                    break
                lanes.append(lane)
                self.launched.append(candidate)
        if lanes:
            self.driver.wait(self.overlap.add(lanes))

    def _from(self, current: TaskItem) -> Iterable[TaskItem]:
        """Yield the next task of each file, and perhaps more of them, up to the first Python test."""
        yield current
        if self.queued is None:
            following = self.candidates[current.file].following
            while following:
                yield following.tasks[0]
                following = following.following
            return
        for item in self.queued():
            if not isinstance(item, TaskItem):
                return
            yield item

    def _may_go(self, candidate: Candidate, first: TaskItem) -> bool:
        if candidate.keeps_its_turn is None:
            # After an xdist worker has crashed, another gets only the rest of its file.
            is_whole = first is candidate.tasks[0] or candidate.tasks[0].verdict
            candidate.keeps_its_turn = not is_whole or self._examine(candidate)
        if candidate.keeps_its_turn or not self.runs.is_set_up:
            return False
        # pytest sets a session fixture up when it comes to the first test that uses it, and not before.
        return all(definition in self.driver.session_values for definition in candidate.definitions.values())

    def _examine(self, candidate: Candidate) -> bool:
        """Return whether the file must keep its turn, and note why."""
        file, tasks = candidate.file, [task for task in candidate.tasks if not turns.is_skipped(task)]
        if file.document.overlap == "never":
            return True
        for_hooks = [name for level in ("loop", "round") for names in hook_fixtures(file, level) for name in names]
        one_of_each = {tuple(task.fixturenames): task for task in tasks}
        for item in (*one_of_each.values(), internals.item_using(for_hooks, candidate.tasks[0])):
            for name in item.fixturenames:
                if name not in turns.OWN_FIXTURES:
                    candidate.definitions[name] = internals.fixture_definition(item, name)
        if "starmap_env" not in candidate.definitions:
            candidate.definitions["starmap_env"] = internals.fixture_definition(candidate.tasks[0], "starmap_env")
        reason = turns.run_obstacle(self.config) or turns.file_obstacle(file, tasks, candidate.definitions)
        if reason and self.driver.turn:
            self.driver.turn.notes.append(Note("turn", Where(file.document.source, 0), reason))
        return bool(reason)

    def _lane(self, candidate: Candidate) -> Lane | None:
        """Make the runs that the fixtures have not made yet."""
        file, runs = candidate.file, self.runs
        fixture = functools.partial(self._session_value, candidate)
        jobs = {}
        try:
            file.run = file.run or runs.file(file, fixture)
            for task in candidate.tasks:
                if task.verdict and not (self.driver.turn and task is self.driver.turn.item):
                    if task.round.run:
                        task.round.run.verdicts[task.planned] = task.verdict
                    continue
                within = task.round.run = task.round.run or runs.round(task.round, file.run, fixture)
                is_skipped = turns.is_skipped(task)
                task.run = task.run or runs.task(task, within, None if is_skipped else fixture)
                expects_failure = task.planned.task.xfail is not None and not self.config.getoption("runxfail")
                jobs[task] = Job(task.run, is_skipped, expects_failure, *turns.timeout_of(task))
        except (Fault, Faults):
            candidate.keeps_its_turn = True  # where the fault will be told
            return None
        candidate.jobs = jobs
        return Lane(file.run, list(jobs.values()), has_failed=bool(file.failed))

    def _session_value(self, candidate: Candidate, name: str) -> Any:
        return self.driver.session_values[candidate.definitions[name]]
