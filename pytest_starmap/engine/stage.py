"""A stage is what pytest waits for at one time: a hook, or the test itself."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..errors import Where
from .brake import Brake
from .outcome import Journal, Outcome, Verdict


class Escape(NamedTuple):
    """An exception by which users' code ended a test, such as that of pytest.skip()."""

    error: BaseException
    verdict: Verdict


@dataclass(slots=True, eq=False)
class Stage:
    """Some work and, once that is done, its record. It runs once, however many wait for it."""

    work: Callable[[Stage], Awaitable[list[Outcome]]]  # gives the outcomes that failed
    where: Where  # of the step that is running, or that ran last
    is_cleanup: bool = False
    is_teardown: bool = False  # a step in a fixture's teardown, whose later lines a failure would lose
    brake: Brake = field(default_factory=Brake)
    journal: Journal = field(default_factory=Journal)
    failed: list[Outcome] = field(default_factory=list)
    escape: Escape | None = None
    started: float = 0.0  # seconds since the epoch; 0 until somebody runs it
    has_begun: bool = False  # its work began, which after a signal it does not
    seconds: float = 0.0
    seconds_queued: float = 0.0  # the part of those in which it waited for the users' thread to be free
    served_at: float = 0.0  # when that thread last finished something for it, by time.perf_counter()
    is_done: bool = False
    is_ahead: bool = False  # it began before pytest came to it
    is_reported: bool = False  # a test has taken it into its report
    on_done: asyncio.Event | None = None  # made only if somebody has to wait
