"""A task as a pytest item, and what the tasks of a round or a file share."""

from __future__ import annotations

import traceback
from dataclasses import dataclass, field
from typing import Any, cast

import pytest

from ..engine.outcome import MEETS_NEEDS, Verdict, failure_at
from ..engine.runs import FileRun, RoundRun
from ..engine.task import TaskRun
from ..errors import describe
from ..model import Document, Row
from ..plan.library import Library
from ..plan.needs import Plan, Planned
from . import internals
from .driver import Driver
from .failures import CheckFailed, Reported


@dataclass(eq=False)
class LoadedFile:
    """A starmap that was collected without faults."""

    node: pytest.Collector
    document: Document
    library: Library
    plan: Plan
    driver: Driver
    tasks: list[TaskItem] = field(default_factory=list)
    failed: set[TaskItem] = field(default_factory=set)
    run: FileRun | None = None
    loop_fixture: tuple[Any, pytest.FixtureRequest] | None = None  # its definition and request, while it is set up


class RoundNode(internals.BareClass):
    """The tasks' parent, so that class scope ends with each round. It is never yielded, which keeps ids flat."""

    def __init__(self, *args: Any, index: int, file: LoadedFile, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.index = index
        self.file = file
        self.tasks: dict[Planned, TaskItem] = {}
        self.run: RoundRun | None = None

    def teardown(self) -> None:
        self.run = None


class TaskItem(internals.FlatFunction):
    left_out_by = ""  # what the user excluded it with
    verdict: Verdict | None = None  # as pytest has reported it
    word = ""  # what the terminal says in place of SKIPPED
    is_brought_along = False
    attempts = 0
    run: TaskRun | None = None

    def __init__(self, *, planned: Planned, row: Row | None, marks: list[pytest.MarkDecorator], **kwargs: Any) -> None:
        self.planned = planned
        self.row = row
        self.round = cast(RoundNode, kwargs["parent"])
        self.file = self.round.file
        self.position = len(self.file.tasks)
        super().__init__(originalname=planned.task.name, **kwargs)
        for mark in marks:
            self.add_marker(mark)
        if planned.task.skip is not None:
            self.add_marker(pytest.mark.skip(reason=planned.task.skip))
        if planned.task.xfail is not None:
            self.add_marker(pytest.mark.xfail(reason=planned.task.xfail, strict=True, raises=CheckFailed))

    @property
    def needs(self) -> list[TaskItem]:
        return [self.round.tasks[need] for need in self.planned.needs]

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, self.planned.task.where.line - 1, self.name

    def setup(self) -> None:
        self.file.failed.discard(self)  # a rerun starts clean
        if self.file.failed and self.file.document.stop_on_fail:
            pytest.skip(f"stop_on_fail: {next(iter(self.file.failed)).name} failed")
        for need in self.needs:
            if need.left_out_by:
                cause = f"`{self.name}` needs `{need.name}`, which {need.left_out_by} left out"
                self._refuse(cause, "select both, or neither")
            if not need.verdict:
                self._refuse(f"`{self.name}` needs `{need.name}`, which did not run in this process", "rerun the file")
        for need in self.needs:
            if need.verdict not in MEETS_NEEDS:
                pytest.skip(f"needs {need.name}, which {'was skipped' if need.verdict == 'skipped' else 'failed'}")
        super().setup()

    def _refuse(self, cause: str, fix: str) -> None:
        self.file.driver.fail([failure_at(self.planned.task.where, "set-up", "fault", cause, fix)])

    def runtest(self) -> None:
        run, driver = self.run, self.file.driver
        assert run is not None
        try:
            driver.complete(run.call, is_test=True)
        finally:
            self.attempts = run.attempts
            if run.attempts > 1:
                self.user_properties.append(("starmap_attempts", run.attempts))
        if run.is_idle:
            pytest.skip("`when` skipped every action")
        if driver.project.dry:
            self.word = driver.project.dry
            pytest.skip("dry run: nothing was sent")
        if unchecked := run.unchecked():
            self.word = "UNCHECKED"
            places = ", ".join(str(note.where) for note in unchecked)
            pytest.skip(f"UNCHECKED: its steps passed, but the acceptance at {places} did not run")

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: object = None) -> Any:
        error = excinfo.value
        if isinstance(error, Reported):
            return internals.failure_repr(error.blocks)
        # Another plugin raised it, or we have a bug. pytest's traceback would show the secrets in our frames.
        told = describe(error).removeprefix("Failed: ")
        if isinstance(error, Exception):
            told += "\n" + "".join(traceback.format_tb(error.__traceback__)[-3:]).rstrip()
        failed = failure_at(self.planned.task.where, "the task", "error", told)
        return internals.failure_repr(self.file.driver.project.reporter(self).blocks([failed]))
