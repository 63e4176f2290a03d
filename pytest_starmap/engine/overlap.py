"""Runs files ahead of pytest, several at once. pytest then finds each stage done, or waits for it."""

from __future__ import annotations

import asyncio
import bisect
import heapq
import itertools
from collections import deque
from dataclasses import dataclass, field

from .outcome import MEETS_NEEDS
from .runs import FileRun
from .session import Session
from .stage import Stage
from .task import TaskRun


@dataclass(eq=False)
class Job:
    """A selected task, with what pytest would make of its marks."""

    run: TaskRun
    is_skipped: bool  # pytest will skip it for its marks
    expects_failure: bool
    timeout: float  # pytest-timeout's, or 0
    times_hooks: bool  # that timeout also covers set-up and teardown
    has_run: bool = False
    order: int = 0  # among all the jobs of the process
    waits_for: int = 0  # how many jobs must end before it may start
    awaited_by: list[Job] = field(default_factory=list)

    def __lt__(self, other: Job) -> bool:
        return self.order < other.order


class Lane:
    """The jobs of one file. A round's jobs start only when the round before has been left."""

    def __init__(self, file: FileRun, jobs: list[Job], has_failed: bool) -> None:
        self.file = file
        self.has_failed = has_failed
        self.rounds = deque(list(group) for _, group in itertools.groupby(jobs, lambda job: job.run.round))
        self.ready: list[Job] = []  # a heap
        self.unfinished = 0  # in the present round

    def open_next_round(self) -> None:
        jobs, document = self.rounds.popleft(), self.file.document
        # Under `stop_on_fail`, whether a task runs depends on all before it.
        together = document.overlap == "tasks" and not document.stop_on_fail
        by_task = {job.run.planned: job for job in jobs}
        for index, job in enumerate(jobs):
            needs = job.run.planned.needs
            before = [by_task[need] for need in needs if need in by_task] if together else jobs[index - 1 : index]
            job.waits_for = len(before)
            for earlier in before:
                earlier.awaited_by.append(job)
        self.ready = [job for job in jobs if not job.waits_for]
        self.unfinished = len(jobs)

    def finish(self, job: Job) -> None:
        self.unfinished -= 1
        for later in job.awaited_by:
            later.waits_for -= 1
            if not later.waits_for:
                heapq.heappush(self.ready, later)


class Overlap:
    """Free places go to the earliest jobs that are ready, so the test that pytest waits for is always running."""

    def __init__(self, session: Session, most_jobs: int, most_failures: int) -> None:
        self.session = session
        self.most_jobs = most_jobs
        self.most_failures = most_failures  # pytest's --maxfail, or 0
        self._lanes: list[Lane] = []
        self._orders = itertools.count()
        self._failures: list[int] = []  # the orders of the jobs that failed, sorted
        self._running: set[asyncio.Task[None]] = set()
        self._is_halted = False

    async def add(self, lanes: list[Lane]) -> None:
        """Take files, in the order of the report."""
        for lane in lanes:
            for job in itertools.chain.from_iterable(lane.rounds):
                job.order = next(self._orders)
            lane.open_next_round()
        self._lanes += lanes
        self._dispatch()

    async def halt(self) -> None:
        """Start nothing more, let the running tasks end, and clean up the files that have begun."""
        self._is_halted = True
        while self._running:
            await asyncio.wait(self._running)
        await asyncio.gather(*(self._close(lane.file) for lane in self._lanes if lane.file.enter.started))
        self._lanes.clear()

    async def _close(self, file: FileRun) -> None:
        if file.latest_round:
            await self._run_ahead(file.latest_round.leave)
        await self._run_ahead(file.leave)

    def _may_start(self, job: Job) -> bool:
        """After the failure that stops the run, only the tasks that a serial run would have reached still start."""
        if self._is_halted or self.session.stop_reason:
            return False
        return not 0 < self.most_failures <= len(self._failures) or job.order < self._failures[self.most_failures - 1]

    def _dispatch(self) -> None:
        for lane in self._lanes:
            while lane.ready and len(self._running) < self.most_jobs and self._may_start(lane.ready[0]):
                work = asyncio.create_task(self._work(lane, heapq.heappop(lane.ready)))
                self._running.add(work)
                work.add_done_callback(self._on_done)
            if len(self._running) >= self.most_jobs:
                return

    def _on_done(self, work: asyncio.Task[None]) -> None:
        self._running.discard(work)
        self._dispatch()

    async def _work(self, lane: Lane, job: Job) -> None:
        run, within = job.run, job.run.round
        if not job.is_skipped:
            stops = lane.has_failed and lane.file.document.stop_on_fail
            if stops or not all(within.verdicts.get(need) in MEETS_NEEDS for need in run.planned.needs):
                within.verdicts[run.planned] = "skipped"
            else:
                await self._run_task(job)
                within.verdicts[run.planned] = verdict = run.verdict(job.expects_failure)
                if verdict == "failed":
                    self._count_failure(lane, job)
        lane.finish(job)
        if lane.unfinished:
            return
        for outer in (within,) if lane.rounds else (within, lane.file):
            if outer.enter.started and (await self._run_ahead(outer.leave)).failed:
                self._count_failure(lane, job)
        if lane.rounds:
            lane.open_next_round()
        else:
            self._lanes.remove(lane)

    def _count_failure(self, lane: Lane, job: Job) -> None:
        lane.has_failed = True
        bisect.insort(self._failures, job.order)

    async def _run_task(self, job: Job) -> None:
        run, job.has_run = job.run, True
        run.round.file.test = run.round.file.test or run.test
        timer = None
        for stage in run.stages():
            if stage.is_cleanup:
                break
            # pytest-timeout's own clock starts only when pytest comes to the test. A shared prefix counts only once.
            if job.timeout and not timer and (stage is run.call or (job.times_hooks and not stage.started)):
                timer = asyncio.get_running_loop().call_later(job.timeout, _time_out, job)
            if (await self._run_ahead(stage)).failed:
                break
        if timer and not job.times_hooks:
            timer.cancel()
        if run.enter and run.leave and run.enter.started:
            await self._run_ahead(run.leave)
        if timer:
            timer.cancel()

    async def _run_ahead(self, stage: Stage) -> Stage:
        stage.is_ahead = stage.is_ahead or not stage.started
        return await self.session.run(stage)


def _time_out(job: Job) -> None:
    for stage in job.run.stages():
        if stage.started and not stage.is_done:
            stage.brake.pull(f"Timeout (>{job.timeout}s) from pytest-timeout.")
