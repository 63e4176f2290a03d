"""A batch: `items`, or a `request` with `foreach`."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator
from typing import Any, TypeVar

from ..checks import shapes
from ..checks.paths import Check
from ..errors import Fault
from ..model import Extract, Step
from ..request.prepare import StepEnv
from ..templates.scope import Scope
from ..templates.template import names_in
from ..values import coerce
from ..values.data import Pending
from . import settings, verdict
from .context import Context
from .outcome import Outcome, Problem
from .requests import Request
from .results import BatchResult, Result, Summary

U = TypeVar("U", Extract, Check)


def split(users: tuple[U, ...]) -> tuple[tuple[U, ...], tuple[U, ...]]:
    """Those for the batch as a whole, and those for each item."""
    whole = tuple(user for user in users if user.path.keys[:1] and user.path.keys[0] in shapes.BATCH_ROOTS)
    return whole, tuple(user for user in users if not any(user is other for other in whole))


def _a_list(name: str, value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise coerce.wrong(name, "a list", value)
    return value


class Batch:
    def __init__(self, outcome: Outcome, step_env: StepEnv, context: Context) -> None:
        step, scope = outcome.step, step_env.scope
        self.outcome = outcome
        self.step = step
        self.step_env = step_env
        self.scope = scope
        self.context = context
        self.concurrency = settings.value_of("concurrency", step.concurrency, 1, scope)
        self.fail_fast = (
            settings.value_of("fail_fast", step.fail_fast, context.meant is None, scope) and not context.dry
        )
        self.whole_extracts, self.each_extracts = split(step.extracts)
        self.whole_checks, self.each_checks = split(step.checks)
        self.kind = step.kind
        self.latest: dict[str, Any] = {}  # what the batch's own extracts found in the item before
        self.stopped = False
        self.workers: list[asyncio.Task[None]] = []
        if step.foreach:
            values = settings.value_of("foreach", step.foreach, [Pending("<item>")], scope, _a_list)
            each = Step(
                step.where, "request", step.request, name=step.name if settings.names_each_item(step.name) else None
            )
            self.members = [(each, {"item": value}) for value in values]
            scope.secrets.learn(values)
        else:
            self.members = [(item, {}) for item in step.items if not context.lacks_an_id(item)]
        outcome.items = [Outcome(item, outcome.role, skipped="not started") for item, _ in self.members]

    async def run(self) -> None:
        if self.concurrency > 1:
            self._refuse_chaining()
        started, waiting = time.perf_counter(), iter(range(len(self.members)))
        try:
            if self.concurrency == 1 or self.context.dry:
                await self._work(waiting)
            else:
                await self._work_together(waiting)
        finally:
            # Also after Ctrl-C, so that cleanup gets the ids that the finished items found.
            self._sum_up(started)
        self._conclude()

    def _refuse_chaining(self) -> None:
        extracted: set[str] = set()
        each = {extract.alias for extract in self.each_extracts}
        for item in self.step.items or (self.step,):
            names = each & names_in(item.request.data) if each and item.request else set()
            if names or (extracted and (names := extracted & self.context.library.step_usage(item).free)):
                cause = f"the item uses `{min(names)}`, which an earlier item extracts, but `concurrency` is above 1"
                raise Fault(
                    cause, "set `concurrency: 1`, or use another name for a value from before the batch", item.where
                )
            extracted.update(extract.alias for extract in item.extracts)

    async def _work_together(self, waiting: Iterator[int]) -> None:
        self.workers = [asyncio.create_task(self._work(waiting)) for _ in self.members[: self.concurrency]]
        try:
            await asyncio.wait(self.workers, return_when=asyncio.FIRST_EXCEPTION)
        finally:
            self._stop()
            await asyncio.gather(*self.workers, return_exceptions=True)
        for worker in self.workers:
            if not worker.cancelled():
                worker.result()

    def _stop(self) -> None:
        self.stopped = True
        for worker in self.workers:
            if worker is not asyncio.current_task():
                worker.cancel()

    async def _work(self, waiting: Iterator[int]) -> None:
        while not self.stopped and (index := next(waiting, None)) is not None:
            outcome = self.outcome.items[index]
            outcome.skipped = "cancelled"
            try:
                await self._item(outcome, self.scope.child(self.members[index][1], self.latest))
            except Fault as fault:
                outcome.fail(fault)
            outcome.skipped = ""
            if outcome.problems and self.fail_fast:
                self._stop()

    async def _item(self, outcome: Outcome, scope: Scope) -> None:
        item, request = outcome.step, Request(outcome, scope, self.context)
        outcome.name = settings.label(item.name, scope)
        shared = self.step.path_users() if self.kind is None or outcome is self.outcome.items[0] else ()
        protocol = await request.prepare(self.step_env, item.path_users() + shared)
        self.kind = self.kind or protocol.kind
        if protocol.kind != self.kind:
            raise Fault(
                f"a batch has one protocol, but this item is {protocol.kind}, not {self.kind}",
                "set `kind`, or split it",
            )
        await request.send()
        assert outcome.result is not None
        outcome.result.name = outcome.name or None
        own = verdict.extract(outcome, item.extracts, scope, self.context.dry)
        common = verdict.extract(outcome, self.each_extracts, scope, self.context.dry)
        if self.concurrency == 1:
            self.context.export(own)
            self.latest.update(common)
        verdict.assign(self.step.later_variables, scope)
        request.conclude(item.checks + self.each_checks)

    def _sum_up(self, started: float) -> None:
        items, aliases = self.outcome.items, {}
        kind = self.kind or ""
        results = [
            Result(kind=kind, name=item.name or None) if item.skipped or not item.result else item.result
            for item in items
        ]
        for item, result in zip(items, results, strict=True):
            found = result.extract
            aliases.update(
                {extract.alias: found[extract.alias] for extract in item.step.extracts if extract.alias in found}
            )
        for extract in self.each_extracts:
            if values := [found[extract.alias] for result in results if extract.alias in (found := result.extract)]:
                aliases[extract.alias] = values[0] if self.context.dry else values
        self.context.export(aliases)
        skipped, failed = sum(bool(item.skipped) for item in items), sum(bool(item.problems) for item in items)
        self.outcome.result = BatchResult(
            kind=kind,
            ok=bool(items) and not (skipped or failed),
            summary=Summary(len(items), len(items) - skipped - failed, failed, skipped),
            items=results,
            elapsed_ms=round((time.perf_counter() - started) * 1000, 3),
            extract=aliases,
        )

    def _conclude(self) -> None:
        outcome, dry = self.outcome, self.context.dry
        assert isinstance(outcome.result, BatchResult)
        self.context.export(verdict.extract(outcome, self.whole_extracts, self.scope, dry))
        if self.whole_checks and not self.step.foreach:
            verdict.assign(self.step.later_variables, self.scope)
        verdict.check(outcome, self.whole_checks, self.scope, dry)
        summary, allowed = outcome.result.summary, verdict.excuses_failures(outcome)
        if not outcome.items and not self.step.items:
            outcome.problems.insert(0, Problem("check", self.step.where, "the batch is empty, so nothing was checked"))
        elif summary.skipped or (summary.failed and not allowed) or any(item.is_faulty for item in outcome.items):
            outcome.problems.insert(
                0, items_failed(outcome, "set `fail_fast: false` to run them all" * bool(summary.skipped))
            )


def items_failed(outcome: Outcome, fix: str = "") -> Problem:
    failed = [item for item in outcome.items if item.problems]
    kinds = {problem.kind for item in failed for problem in item.problems}
    skipped = sum(bool(item.skipped) for item in outcome.items)
    cause = f"{len(failed)} of {len(outcome.items)} items failed" + f", and {skipped} did not finish" * bool(skipped)
    return Problem(
        "fault" if "fault" in kinds else "error" if "error" in kinds else "check", outcome.step.where, cause, fix
    )
