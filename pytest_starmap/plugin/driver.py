"""Where pytest's thread meets the engine: it waits for stages, serves users' code, and stops on a signal."""

from __future__ import annotations

import asyncio
import contextlib
import os
import threading
import time
from collections.abc import Callable, Coroutine, Generator
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar

import pytest

from ..engine.outcome import Note, Outcome, Verdict, only_checks_failed
from ..engine.session import Session, run_without_loop
from ..engine.stage import Stage
from ..errors import describe
from . import internals
from .failures import CheckFailed, StepFailed
from .held import HeldOutput
from .portal import Portal
from .progress import Progress
from .project import Project
from .signals import Signals

T = TypeVar("T")


@dataclass(eq=False)
class Turn:
    """The test that pytest is at, and the stages that it has waited for."""

    item: pytest.Item
    phase: str = "setup"  # the next to be reported; empty after the teardown
    stages: list[Stage] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)  # those that belong to no stage
    seconds_ahead: float = 0.0  # the own time of this phase's stages that ran ahead, less pytest's wait for them
    is_interrupted: bool = False


class Driver:
    def __init__(self, project: Project, keeps_outcomes: bool) -> None:
        self.config = config = project.config
        self.project = project
        self.session = Session(project.secrets, self, config.getoption("starmap_strict"), keeps_outcomes)
        self.portal = Portal()
        self.signals = Signals(self._on_signal)
        self.held: HeldOutput | None = None
        self.turn: Turn | None = None
        self.session_values: dict[object, object] = {}  # of the session fixtures that are set up, by definition
        self.fixture_request: pytest.FixtureRequest | None = None  # of the hook fixture that pytest sets up now
        self.stop_reason = ""
        self.pytest_session: pytest.Session | None = None
        # Users' code may block, so there a signal raises KeyboardInterrupt. Elsewhere it only asks to stop.
        self.is_in_users_code = False
        self._is_waiting = False
        is_live = internals.writes_to_terminal(config) and os.environ.get("TERM") != "dumb"
        self._progress = Progress(config, self.session.activities) if is_live else None
        config.add_cleanup(self._close)

    def _close(self) -> None:
        self.portal.close(self.session.resources.close)
        self.signals.release()

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: pytest.FixtureRequest) -> Generator[None, object, object]:
        if fixturedef.argname in ("starmap_loop", "starmap_round", "starmap_item"):
            self.fixture_request = request
            return (yield)
        outer, self.is_in_users_code = self.is_in_users_code, True
        try:
            value = yield
        finally:
            self.is_in_users_code = outer
        if fixturedef.scope == "session":
            self.session_values[fixturedef] = value
        return value

    def run(self, stage: Stage, dry: bool = False) -> Stage:
        """Wait for a stage, and make it part of the present test."""
        assert self.turn is not None
        turn, clock = self.turn, time.perf_counter()
        try:
            if not stage.is_done:
                work = self.session.run(stage)
                run_without_loop(work) if dry or self.project.dry else self.wait(work, stage)
        finally:
            if stage.is_done and not stage.is_reported:
                stage.is_reported = True
                turn.stages.append(stage)
                turn.is_interrupted |= bool(self.stop_reason) and stage.brake.reason == self.stop_reason
                if self.held and stage.is_ahead:
                    turn.seconds_ahead += stage.seconds - stage.seconds_queued - (time.perf_counter() - clock)
                    self.held.release(stage, turn.item, turn.phase)
        return stage

    def complete(self, stage: Stage, is_test: bool = False) -> None:
        """Wait for a stage, and raise what pytest should report of it."""
        __tracebackhide__ = True
        if not self.run(stage).failed:
            return
        if stage.escape and isinstance(stage.escape.error, KeyboardInterrupt):
            self.stop("interrupted by SIGINT")
        elif stage.escape and stage.escape.verdict != "failed" and len(stage.failed) == 1:
            raise stage.escape.error
        self.fail(stage.failed, is_test)

    def fail(self, failed: list[Outcome], is_test: bool = False) -> NoReturn:
        __tracebackhide__ = True
        blocks = self.project.reporter(self.turn.item if self.turn else None).blocks(failed)
        raise (CheckFailed if is_test and only_checks_failed(failed) else StepFailed)(blocks) from None

    def wait(self, work: Coroutine[Any, Any, T], stage: Stage | None = None) -> T:
        """Run work on the loop. After a timeout or Ctrl-C it still ends in order, and only then is that raised."""
        interrupts: list[BaseException] = []

        def on_interrupt(error: BaseException) -> None:
            interrupts.append(error)
            if isinstance(error, KeyboardInterrupt | SystemExit):
                if self.signals.count > 2 or len(interrupts) > 2:
                    raise error
                self.stop("interrupted by SIGINT", abandon=len(interrupts) > 1)
            elif stage:
                self.portal.soon(stage.brake.pull, describe(error).removeprefix("Failed: "))

        if threading.current_thread() is not threading.main_thread():
            return self.portal.wait(work, on_interrupt)
        outer = self.is_in_users_code, self._is_waiting
        self.is_in_users_code, self._is_waiting = False, True
        try:
            result = self.portal.wait(work, on_interrupt, self._progress.draw if self._progress else None)
        finally:
            self.is_in_users_code, self._is_waiting = outer
            if self._progress:
                self._progress.erase()
        # A task's report tells of the interrupt. Users' own code, which may go on after a failure, must get it.
        if interrupts and (self.is_in_users_code or not (stage and stage.brake.reason)):
            raise interrupts[0]
        if self.stop_reason and self.is_in_users_code and stage and stage.brake.reason == self.stop_reason:
            raise KeyboardInterrupt(self.stop_reason)
        return result

    def call(self, function: Callable[[], Any], stage: Stage, in_cleanup: bool) -> asyncio.Future[Any]:
        asked_at = time.perf_counter()

        def serve() -> Any:
            stage.seconds_queued += time.perf_counter() - max(asked_at, stage.served_at)
            outer = self.is_in_users_code, self._is_waiting
            self.is_in_users_code, self._is_waiting = not in_cleanup, False
            try:
                with self.held.holding(stage) if self.held and stage.is_ahead else contextlib.nullcontext():
                    return function()
            finally:
                self.is_in_users_code, self._is_waiting = outer
                stage.served_at = time.perf_counter()

        def serve_or_call() -> Any:
            return serve() if threading.current_thread() is threading.main_thread() else function()

        return self.portal.errand(serve_or_call)

    def verdict_of(self, error: BaseException) -> Verdict:
        if isinstance(error, pytest.xfail.Exception):
            return "xfailed"
        return "skipped" if isinstance(error, pytest.skip.Exception) else "failed"

    def stop(self, reason: str, abandon: bool = False) -> None:
        """Fail what is running, and end the run once it is cleaned up. With `abandon`, give up the cleanup too."""
        if not self.stop_reason:
            self.stop_reason = reason
            internals.outlive_terminal(self.config)
        if self.pytest_session:
            self.pytest_session.shouldstop = self.pytest_session.shouldstop or self.stop_reason
        self.portal.soon(self.session.stop, self.stop_reason)
        if abandon:
            self.portal.soon(self.session.abandon)

    def _on_signal(self, reason: str, count: int) -> None:
        self.stop(reason, abandon=count > 1)
        if self.is_in_users_code or count > 2 or (count > 1 and not self._is_waiting):
            raise KeyboardInterrupt(reason)
