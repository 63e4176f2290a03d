"""Ends a run in order, however it was stopped: all that began is cleaned up, and every task that ran is reported."""

from __future__ import annotations

import signal
from collections.abc import Callable
from typing import Literal

import pytest

from ..engine.outcome import failure_at
from ..engine.stage import Stage
from . import internals
from .ahead import Ahead, Candidate
from .driver import Driver, Turn
from .task import TaskItem

Phase = Literal["setup", "call", "teardown"]


class Ending:
    def __init__(self, driver: Driver, ahead: Ahead | None) -> None:
        self.driver = driver
        self.ahead = ahead
        self.is_worker = hasattr(driver.config, "workerinput")
        self.has_begun = False

    def begin(self, session: pytest.Session, is_needed: bool = False) -> None:
        """Listen for signals, if this process has tests that use the engine."""
        if self.has_begun or not (is_needed or any(map(_uses_engine, session.items))):
            return
        self.has_begun, self.driver.pytest_session = True, session
        self.driver.signals.take()
        if self.is_worker:
            from .distribution import listen_for_stop, queued_items

            listen_for_stop(session.config, self._stop_from_controller)
            if self.ahead:
                self.ahead.queued = lambda: queued_items(session)

    def _stop_from_controller(self, reason: str, is_signal: bool) -> None:
        if not is_signal:
            assert self.driver.pytest_session is not None
            self.driver.pytest_session.shouldstop = reason
        elif not self.driver.signals.send_first(reason.rpartition(" ")[2]):
            self.driver.stop(reason)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        """Note whose turn it is. A test that does not use the engine has Python's own Ctrl-C."""
        self.driver.turn = Turn(item)
        self.driver.is_in_users_code = not isinstance(item, TaskItem)
        if self.has_begun and _uses_engine(item):
            self.driver.signals.take(signal.SIGINT)
        else:
            self.driver.signals.release(signal.SIGINT)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        """Fixtures that may clean up through the engine get to finish, as suffixes do."""
        if _uses_engine(item):
            self.driver.is_in_users_code = False

    def end(self, session: pytest.Session, error: BaseException | None) -> bool:
        """Finish after pytest's loop, which may have raised. Return whether that error is dealt with."""
        driver = self.driver
        if not self.has_begun:
            return False
        driver.is_in_users_code = False
        driver.signals.take()
        was_cut = error is not None and not isinstance(error, session.Interrupted | session.Failed)
        is_signal = was_cut and isinstance(error, KeyboardInterrupt)
        if is_signal:
            driver.signals.note()
        if was_cut:
            driver.stop("interrupted by SIGINT" if is_signal else "the run was ended")
        if self.ahead:
            self.ahead.halt()
        if (turn := driver.turn) and (is_signal or not turn.phase or isinstance(turn.item, TaskItem)):
            self._finish_turn(turn)
        for candidate in self.ahead.launched if self.ahead else ():
            self._report_unreached(candidate)
        if driver.stop_reason and not session.testsfailed:
            self._fail_next(session)
        # A worker that lets the interrupt through would be reported as crashed.
        return is_signal and self.is_worker

    def _finish_turn(self, turn: Turn) -> None:
        """Report the test that was cut off, and tear down what pytest would leave to the very end, unreported."""
        item = turn.item
        if not turn.phase and not internals.has_fixtures_left(item.session):
            return
        self._speak_for(item)
        if turn.phase in ("setup", "call"):
            turn.is_interrupted = True
            self._report(item, "call", lambda: self._fail_as_interrupted(item))
        teardown = pytest.CallInfo.from_call(lambda: internals.tear_down_all(item.session), "teardown")
        if turn.phase or teardown.excinfo:
            self._log(item, teardown)

    def _report_unreached(self, candidate: Candidate) -> None:
        """Report the tasks that ran ahead, and that pytest stopped short of."""
        tasks = [task for task, job in candidate.jobs.items() if job.has_run and task.verdict is None]
        for task, following in zip(tasks, [*tasks[1:], None], strict=False):
            run = candidate.jobs[task].run
            suffixes = [run.leave]
            if following is None or following.round is not task.round:
                suffixes.append(run.round.leave)
            if following is None:
                suffixes.append(run.round.file.leave)
            self._report_task(task, [run.round.file.enter, run.round.enter, run.enter], suffixes)

    def _report_task(self, task: TaskItem, prefixes: list[Stage | None], suffixes: list[Stage | None]) -> None:
        driver = self.driver

        def set_up() -> None:
            internals.evaluate_marks(task)
            for stage in filter(None, prefixes):
                driver.complete(stage)

        def tear_down() -> None:
            stages = [stage for stage in suffixes if stage and stage.is_done and not stage.is_reported]
            if failed := [outcome for stage in stages for outcome in driver.run(stage).failed]:
                driver.fail(failed)

        driver.turn = Turn(task)
        self._speak_for(task)
        task.ihook.pytest_runtest_logstart(nodeid=task.nodeid, location=task.location)
        if self._report(task, "setup", set_up):
            self._report(task, "call", task.runtest)
        self._report(task, "teardown", tear_down)
        task.ihook.pytest_runtest_logfinish(nodeid=task.nodeid, location=task.location)

    def _fail_next(self, session: pytest.Session) -> None:
        """Fail the test that was about to start, so that a run stopped between two tests does not look green."""
        turn = self.driver.turn
        if self.is_worker:
            from .distribution import queued_items

            item = next(iter(queued_items(session)), None)
        else:
            following = session.items[session.items.index(turn.item) + 1 :] if turn else session.items
            item = next((each for each in following if not getattr(each, "verdict", None)), None)
        if item is not None:
            self.driver.turn = Turn(item, "call", is_interrupted=True)
            self._speak_for(item)
            self._report(item, "call", lambda: self._fail_as_interrupted(item))
            self._report(item, "teardown", lambda: None)

    def _fail_as_interrupted(self, item: pytest.Item) -> None:
        if isinstance(item, TaskItem):
            self.driver.fail([failure_at(item.planned.task.where, "the task", "error", self.driver.stop_reason)])
        raise pytest.fail.Exception(self.driver.stop_reason, pytrace=False) from None

    def _speak_for(self, item: pytest.Item) -> None:
        if self.is_worker:
            from .distribution import speak_for

            speak_for(item)

    def _report(self, item: pytest.Item, phase: Phase, work: Callable[[], None]) -> bool:
        return self._log(item, pytest.CallInfo.from_call(work, phase))

    def _log(self, item: pytest.Item, call: pytest.CallInfo[None]) -> bool:
        report = item.ihook.pytest_runtest_makereport(item=item, call=call)
        item.ihook.pytest_runtest_logreport(report=report)
        return bool(report.passed)


def _uses_engine(item: pytest.Item) -> bool:
    return isinstance(item, TaskItem) or "starmap" in getattr(item, "fixturenames", ())
