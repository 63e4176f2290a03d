"""What all the starmaps of a process share, and the running of their stages."""

from __future__ import annotations

import asyncio
import contextvars
import time
import traceback
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from ..contracts.recording import Recorder
from ..errors import Fault, Faults, describe
from ..masking.secrets import Secrets
from ..protocols.base import Resources
from ..request.contracts import Contracts
from .activity import Activity
from .brake import Stopped
from .outcome import Outcome, Verdict, failure_at, unrunnable
from .stage import Escape, Stage

T = TypeVar("T")
# The stage on whose behalf code is running, so that what it logs can go into the right test's report.
CURRENT_STAGE: contextvars.ContextVar[Stage | None] = contextvars.ContextVar("stage", default=None)


class UsersThread(Protocol):
    """The thread on which users' Python code runs, so that it can block while the event loop goes on."""

    def call(self, function: Callable[[], Any], stage: Stage, in_cleanup: bool) -> Awaitable[Any]:
        """Give the function's value. Raise what it raises, but Raised for what is not an Exception."""

    def verdict_of(self, error: BaseException) -> Verdict:
        """Say what becomes of a test whose code raised this."""


class Raised(Exception):
    """Carries a KeyboardInterrupt or the like, which would end the event loop if it were raised there."""

    def __init__(self, error: BaseException) -> None:
        self.error = error


def run_without_loop(work: Coroutine[Any, Any, T]) -> T:
    """Run a dry run's work, which never waits. So a dry run opens not even an event loop's own sockets."""
    try:
        work.send(None)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]
    raise RuntimeError("a dry run waited for something")


@dataclass(eq=False)
class Session:
    """Free of pytest. Its coroutines, `stop` and `abandon` are for the event loop's thread."""

    secrets: Secrets
    users_thread: UsersThread
    strict: bool = False
    keeps_outcomes: bool = False  # without it, responses are freed as soon as they are checked
    resources: Resources = field(default_factory=Resources)
    contracts: Contracts = field(default_factory=Contracts)
    activities: list[Activity] = field(default_factory=list)
    recorder: Recorder | None = None  # set if snapshots are to be brought up to date
    stop_reason: str = ""
    is_abandoned: bool = False
    _running: set[Stage] = field(default_factory=set)

    async def run(self, stage: Stage) -> Stage:
        """Run a stage, or wait for it if it has begun."""
        if stage.started:
            if not stage.is_done:
                stage.on_done = stage.on_done or asyncio.Event()
                await stage.on_done.wait()
            return stage
        stage.started, clock = time.time(), time.perf_counter()
        stage.journal.keeps_outcomes = self.keeps_outcomes
        if self.is_abandoned or (self.stop_reason and not stage.is_cleanup):
            stage.brake.pull(self.stop_reason, self.is_abandoned)
        # Cleanup that was given up still goes through its steps, to name each of them as not done.
        stage.has_begun = stage.is_cleanup or not self.stop_reason
        self._running.add(stage)
        outer = CURRENT_STAGE.set(stage)
        try:
            stage.failed = _with_stop_told(stage, await self._failures_of(stage) if stage.has_begun else [])
        finally:
            CURRENT_STAGE.reset(outer)
            self._running.discard(stage)
            stage.seconds, stage.is_done = time.perf_counter() - clock, True
            if stage.on_done:
                stage.on_done.set()
        return stage

    async def _failures_of(self, stage: Stage) -> list[Outcome]:
        try:
            return await stage.work(stage)
        except (Fault, Faults) as error:
            return [unrunnable("set-up", stage.where, error)]
        except BaseException as error:
            return [unrunnable("set-up", stage.where, self.stopped_by(error, stage))]

    def stopped_by(self, error: BaseException, stage: Stage) -> Stopped:
        """End a stage for an exception that no step expects: pytest.fail() in a hook, say, or a bug of ours."""
        if _ends_this_coroutine(error):
            raise error
        told = describe(error).removeprefix("Failed: ")
        if isinstance(error, Exception):
            # pytest's own traceback would show the secrets among our frames' variables.
            told += "\n" + "".join(traceback.format_tb(error.__traceback__)[-3:]).rstrip()
        if not stage.brake.reason:
            stage.escape = Escape(error, self.users_thread.verdict_of(error))
            stage.brake.pull(told)
        return Stopped(told if stage.escape else stage.brake.reason)

    def stop(self, reason: str) -> None:
        """Fail the stages that are running, and from now on let only cleanup start."""
        self.stop_reason = self.stop_reason or reason
        for stage in self._running:
            if not stage.is_teardown:
                stage.brake.pull(reason)

    def abandon(self) -> None:
        """After `stop`: give up the cleanup too."""
        self.is_abandoned = True
        for stage in self._running:
            stage.brake.pull(self.stop_reason, is_final=True)


def _ends_this_coroutine(error: BaseException) -> bool:
    """Tell our own cancellation from that of something which users' code awaited, after which cleanup is due."""
    if not isinstance(error, asyncio.CancelledError):
        return isinstance(error, GeneratorExit)
    try:
        task = asyncio.current_task()
    except RuntimeError:  # a dry run has no loop
        return False
    return bool(task and task.cancelling())


def _with_stop_told(stage: Stage, failed: list[Outcome]) -> list[Outcome]:
    """Make a stage that was stopped fail for that reason, even if its last step came through."""
    reason = stage.brake.reason
    if not reason or any(problem.cause == reason for outcome in failed for problem in outcome.problems):
        return failed
    return [failure_at(stage.where, "the step that was running", "error", reason), *failed]
