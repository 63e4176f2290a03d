"""A task as a pytest item."""

from __future__ import annotations

import functools
import traceback
from typing import TYPE_CHECKING, Any, cast

import pytest

from ..engine.outcome import Outcome, Problem
from ..engine.stages import Item
from ..errors import describe
from ..model import Row, Step
from ..plan.needs import Planned
from . import internals
from .entry import runtime_of
from .failures import CheckFailed, Reported

if TYPE_CHECKING:
    from .nodes import Round, StarmapFile


_LASTING = ("starmap_env", "starmap_loop", "starmap_round")


class _FlatId(pytest.Item):
    """Passes the id as plain text. pytest 9.2 would otherwise miss a name with brackets under --lf."""

    def __init__(self, name: str, parent: pytest.Collector, **kwargs: Any) -> None:
        super().__init__(name, parent, **{**kwargs, "nodeid": f"{parent.nodeid}::{name}"})


class Task(pytest.Function, _FlatId):
    left_out_by = ""  # what the user excluded it with
    verdict = ""  # passed, failed or skipped, once it has run
    is_brought_along = False
    attempts = 0

    def __init__(self, *, planned: Planned, row: Row | None, marks: list[pytest.MarkDecorator], **kwargs: Any) -> None:
        self.planned = planned
        self.row = row
        self.round = cast("Round", kwargs["parent"])
        self.file = cast("StarmapFile", self.round.parent)
        super().__init__(originalname=planned.task.name, **kwargs)
        for mark in marks:
            self.add_marker(mark)
        if planned.task.skip is not None:
            self.add_marker(pytest.mark.skip(reason=planned.task.skip))
        if planned.task.xfail is not None:
            self.add_marker(pytest.mark.xfail(reason=planned.task.xfail, strict=True, raises=CheckFailed))

    @property
    def needs(self) -> list[Task]:
        return [self.round.tasks[need] for need in self.planned.needs]

    @property
    def ihook(self) -> Any:
        """pytest would work it out anew at each of its nine uses."""
        return self.file.task_hooks or super().ihook

    @functools.cached_property
    def location(self) -> tuple[str, int | None, str]:
        """The file's relative path is worked out for its first task only."""
        first = self.file.tasks[0]
        return super().location if self is first else (first.location[0], *self.reportinfo()[1:])

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, self.planned.task.where.line - 1, self.name

    def setup(self) -> None:
        self.file.failed.discard(self)  # a rerun starts clean
        if self.file.failed and self.file.document.stop_on_fail:
            pytest.skip(f"stop_on_fail: {next(iter(self.file.failed)).name} failed")
        for need in self.needs:
            if need.left_out_by:
                self._unmet(
                    f"`{self.name}` needs `{need.name}`, which {need.left_out_by} left out", "select both, or neither"
                )
            if not need.verdict:
                self._unmet(f"`{self.name}` needs `{need.name}`, which did not run in this process", "rerun the file")
        for need in self.needs:
            if need.verdict != "passed":
                pytest.skip(f"needs {need.name}, which {'failed' if need.verdict == 'failed' else 'was skipped'}")
        # pytest looks up only the fixtures that are not here yet.
        self.funcargs.update(self.round.fixture_values)
        super().setup()
        self.round.fixture_values = {name: self.funcargs[name] for name in _LASTING}

    def _unmet(self, cause: str, fix: str) -> None:
        where = self.planned.task.where
        runtime_of(self.config).fail([Outcome(Step(where), "set-up", problems=[Problem("fault", where, cause, fix)])])

    def runtest(self) -> None:
        runtime, stage = runtime_of(self.config), cast(Item, self.funcargs["starmap_item"])
        # A task's own `attempts` stands, so that one which must not be repeated never is.
        most = self.planned.task.attempts or self.config.option.starmap_attempts or self.file.document.attempts
        try:
            failed = stage.call(most)
        finally:
            self.attempts = stage.attempts
        if self.attempts > 1:
            self.user_properties.append(("starmap_attempts", self.attempts))
        if failed:
            runtime.fail(failed, in_call=True)
        if stage.idle:
            pytest.skip("`when` skipped every action")
        if runtime.dry:
            self.verdict = "rehearsed"
            pytest.skip("dry run: nothing was sent")

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: object = None) -> Any:
        error = excinfo.value
        if isinstance(error, Reported):
            return internals.failure_repr(error.blocks)
        # pytest-timeout, pytest.fail() in a hook, or a bug of ours. pytest's traceback would show our frames' secrets.
        runtime = runtime_of(self.config)
        journal, told = runtime.run.journal, describe(error).removeprefix("Failed: ")
        if isinstance(error, Exception):
            told += "\n" + "".join(traceback.format_tb(error.__traceback__)[-3:]).rstrip()
        where = journal.running or self.planned.task.where
        outcomes = [
            Outcome(Step(where), "the step that was running", problems=[Problem("error", where, told)]),
            *journal.interrupted,
        ]
        journal.interrupted.clear()
        return internals.failure_repr(runtime.reporter().blocks(outcomes))
