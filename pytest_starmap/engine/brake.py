"""Stops a stage early, on a signal or a timeout, without losing what its cleanup needs."""

from __future__ import annotations

import asyncio
from types import TracebackType

from ..errors import Fault

# How long a request that may be making something can go on. CI systems kill a job about ten seconds after their signal.
GRACE = 5.0


class Stopped(Fault):
    """The stage was stopped. As a Fault it fails the step, after which the suffixes run as usual."""


class Brake:
    """A stage waits for the outside world only inside `wait()`, which is where pulling the brake ends it."""

    __slots__ = ("_waits", "is_final", "reason")

    def __init__(self) -> None:
        self.reason = ""  # empty until it is pulled
        self.is_final = False  # cleanup stops too
        self._waits: set[Wait] = set()

    def pull(self, reason: str, is_final: bool = False) -> None:
        if self.reason and not is_final:
            return
        self.reason, self.is_final = self.reason or reason, is_final
        for wait in self._waits:
            wait.end_after(0 if is_final else wait.grace)

    def holds(self, in_cleanup: bool) -> bool:
        """Return whether nothing new may start."""
        return bool(self.reason) and (self.is_final or not in_cleanup)

    def check(self, in_cleanup: bool) -> None:
        if self.holds(in_cleanup):
            raise Stopped(self.reason)

    def wait(self, in_cleanup: bool, may_create: bool = False) -> Wait:
        self.check(in_cleanup)
        return Wait(self, GRACE if in_cleanup or may_create else 0)


class Wait:
    """A context manager that turns the brake's cancellation of its task into Stopped."""

    __slots__ = ("_brake", "_cancelled", "_task", "_timer", "grace")

    def __init__(self, brake: Brake, grace: float) -> None:
        task = asyncio.current_task()
        assert task is not None
        self.grace = grace
        self._brake = brake
        self._task = task
        self._timer: asyncio.TimerHandle | None = None
        self._cancelled = False

    def __enter__(self) -> None:
        self._brake._waits.add(self)

    def end_after(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        if not self._cancelled:
            self._timer = self._task.get_loop().call_later(seconds, self._cancel)

    def _cancel(self) -> None:
        self._cancelled = True
        self._task.cancel()

    def __exit__(self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None) -> None:
        self._brake._waits.discard(self)
        if self._timer:
            self._timer.cancel()
        # If somebody else has cancelled the task as well, their cancellation goes on.
        if self._cancelled and self._task.uncancel() == 0 and kind is asyncio.CancelledError:
            raise Stopped(self._brake.reason) from None
