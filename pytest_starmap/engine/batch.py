"""A batch: `items`, or a `request` or `use` with `foreach`."""

from __future__ import annotations

import asyncio
import dataclasses
import time
from collections.abc import Iterator
from typing import Any

from ..errors import Fault
from ..model import Step
from ..request.stepenv import StepEnv
from ..templates.scope import Scope
from ..templates.template import names_in
from ..values import coerce
from ..values.data import Pending, is_empty
from . import settings, verdict
from .activity import Activity
from .context import Context
from .items import items_failed, reads_exchanges, split
from .outcome import Outcome, Problem
from .requests import Sending
from .results import BatchResult, Result, Summary
from .use import RunScript, use_task


def _a_list(name: str, value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise coerce.wrong(name, "a list", value)
    return value


class Batch:
    def __init__(
        self, outcome: Outcome, step_env: StepEnv, context: Context, runs_python: bool, run_script: RunScript
    ) -> None:
        self.outcome = outcome
        self.step = step = outcome.step
        self.step_env = step_env
        self.scope = step_env.scope
        self.context = context
        self.runs_python = runs_python
        self.run_script = run_script
        self.whole_extracts, self.each_extracts = split(step.extracts, with_variables=False)
        self.whole_checks, self.each_checks = split(step.checks, with_variables=not step.use)
        self.kind = step.kind
        has_readers = context.is_read_later or context.session.keeps_outcomes or context.workspace.hooks.after_step
        self.keeps_exchanges = bool(has_readers or step.use or reads_exchanges(step))
        self.lists_items = any(user.path.keys[:1] == ("items",) for user in step.path_users())
        self.any_passed = Outcome(step, outcome.role, Result(kind="", ok=True))  # stands for those that nobody reads
        self.concurrency = 1
        self.fail_fast = False
        self.elements: list[Any] = []  # of `foreach`
        self.gaps = 0  # in cleanup, the elements that were left out for being null or empty
        self.latest: dict[str, Any] = {}  # what the batch's own extracts found in the item before
        self.activity = Activity("batch", step.where)
        self.is_stopped = False
        self.cancellable: set[asyncio.Task[Any] | None] = set()  # the workers whose item has nothing to hand over

    async def run(self) -> None:
        await self.context.compute(self.runs_python, self._list_items)
        if self.concurrency > 1:
            self._refuse_chaining()
        started, waiting = time.perf_counter(), iter(range(len(self.outcome.items)))
        self.activity.total = len(self.outcome.items)
        try:
            with self.activity.listed_in(self.context.session.activities):
                await (self._work(waiting) if self.concurrency == 1 or self.context.dry else self._share(waiting))
        finally:
            # Whatever ended the batch, cleanup gets the ids that the finished items found.
            self._sum_up(started)
        await self.context.compute(self.runs_python, self._conclude)

    def _list_items(self) -> None:
        step, scope, context = self.step, self.scope, self.context
        self.concurrency = settings.value_of("concurrency", step.concurrency, 1, scope)
        fail_fast = settings.value_of("fail_fast", step.fail_fast, not context.in_cleanup, scope)
        self.fail_fast = fail_fast and not context.dry
        if step.foreach:
            self.elements = settings.value_of("foreach", step.foreach, [Pending("<item>")], scope, _a_list)
            self.gaps = sum(map(is_empty, self.elements)) if context.in_cleanup else 0
            if self.gaps:
                context.skip_cleanup(step, f"the id is null or empty in {self.gaps} of {len(self.elements)} items")
                self.elements = [element for element in self.elements if not is_empty(element)]
            scope.secrets.learn(self.elements)
            # One stands for all until they start, since the cycle collector would scan each again and again.
            self.outcome.items = [self._not_started(self._step_for_each())] * len(self.elements)
        else:
            self.outcome.items = [self._not_started(item) for item in step.items if not context.lacks_an_id(item)]

    def _not_started(self, item: Step) -> Outcome:
        return Outcome(item, self.outcome.role, skipped="not started")

    def _step_for_each(self) -> Step:
        step = self.step
        each = Step(step.where, step.action, step.request, use=step.use, arguments=step.arguments, service=step.service)
        if settings.names_each_item(step.name):
            each = dataclasses.replace(each, name=step.name)
        return dataclasses.replace(each, extracts=self.each_extracts, checks=self.each_checks) if step.use else each

    def _refuse_chaining(self) -> None:
        extracted: set[str] = set()
        each = {extract.alias for extract in self.each_extracts}
        for item in self.step.items or (self.step,):
            names = each & names_in(item.request.data) if each and item.request else set()
            if names or (extracted and (names := extracted & self.context.step_usage(item).free)):
                cause = f"the item uses `{min(names)}`, which an earlier item extracts, but `concurrency` is above 1"
                fix = "set `concurrency: 1`, or use another name for a value from before the batch"
                raise Fault(cause, fix, item.where)
            extracted.update(extract.alias for extract in item.extracts)

    async def _share(self, waiting: Iterator[int]) -> None:
        """Work through the items with several workers."""
        workers = [asyncio.create_task(self._work(waiting)) for _ in self.outcome.items[: self.concurrency]]
        try:
            await asyncio.wait(workers, return_when=asyncio.FIRST_EXCEPTION)
        finally:
            self._stop()
            await asyncio.gather(*workers, return_exceptions=True)
        for worker in workers:
            if not worker.cancelled():
                worker.result()

    def _stop(self) -> None:
        """Start no more items, and cancel those in flight that could not give cleanup an id."""
        self.is_stopped = True
        while self.cancellable:
            if worker := self.cancellable.pop():
                worker.cancel()

    async def _work(self, waiting: Iterator[int]) -> None:
        context, items, role = self.context, self.outcome.items, self.outcome.role
        brake, in_cleanup = context.stage.brake, context.in_cleanup
        worker = asyncio.current_task() if self.concurrency > 1 and not context.dry else None
        while not (self.is_stopped or brake.holds(in_cleanup)) and (index := next(waiting, None)) is not None:
            outcome = items[index] = Outcome(items[index].step, role, skipped="cancelled", started=time.time())
            clock = time.perf_counter()
            scope = self.scope.child({"item": self.elements[index]} if self.elements else {}, self.latest)
            hands_over = bool(outcome.step.use or outcome.step.extracts or self.step.extracts)
            if not hands_over:
                self.cancellable.add(worker)
            try:
                if outcome.step.name is not None:
                    outcome.name = await context.compute(self.runs_python, settings.label, outcome.step.name, scope)
                await (self._use(outcome, scope) if outcome.step.use else self._request(outcome, scope, hands_over))
            except Fault as fault:
                outcome.fail(fault)
            self.cancellable.discard(worker)
            outcome.skipped, outcome.seconds = "", time.perf_counter() - clock
            self.activity.done += 1
            if outcome.problems:
                self.activity.failed += 1
                if self.fail_fast:
                    self._stop()
            elif not self.keeps_exchanges:
                items[index] = self._in_brief(outcome)

    def _in_brief(self, passed: Outcome) -> Outcome:
        """Return as much of an item that passed as later paths can read."""
        assert passed.result is not None
        if self.lists_items or passed.result.extract:
            return Outcome(passed.step, passed.role, passed.result.brief())
        return self.any_passed

    async def _request(self, outcome: Outcome, scope: Scope, hands_over: bool) -> None:
        sending = Sending(outcome, scope, self.context, self.runs_python)
        shared = self.step.path_users() if self.kind is None or outcome is self.outcome.items[0] else ()
        protocol = await sending.prepare(self.step_env, outcome.step.path_users() + shared)
        self.kind = self.kind or protocol.kind
        if protocol.kind != self.kind:
            cause = f"a batch has one protocol, but this item is {protocol.kind}, not {self.kind}"
            raise Fault(cause, "set `kind`, or split it")
        sending.result.name = outcome.name or None
        await sending.send(hands_over)
        await self.context.compute(self.runs_python, self._judge, outcome, scope, sending)

    def _judge(self, outcome: Outcome, scope: Scope, sending: Sending) -> None:
        item, dry = outcome.step, self.context.dry
        own = verdict.extract(outcome, item.extracts, scope, dry) if item.extracts else {}
        common = verdict.extract(outcome, self.each_extracts, scope, dry) if self.each_extracts else {}
        if self.concurrency == 1 and (own or common):
            self.context.export(own)
            self.latest.update(common)
        if self.step.later_variables:
            verdict.assign(self.step.later_variables, scope)
        sending.conclude(item.checks + self.each_checks)

    async def _use(self, outcome: Outcome, scope: Scope) -> None:
        """Run the used task for one element. The item's result is that of its last request."""
        context = dataclasses.replace(self.context, scope=scope, last=None, actions=0)
        used, found = await use_task(outcome.step, context, self.runs_python, self.run_script)
        self.context.actions += context.actions
        result = used.result or (context.last and context.last.result) or Result(kind="use", ok=not used.problems)
        outcome.result = dataclasses.replace(result, name=outcome.name or None, extract=found)
        outcome.checks, outcome.problems, outcome.items = used.checks, used.problems, used.items
        outcome.variables = used.variables
        self.kind = self.kind or result.kind

    def _sum_up(self, started: float) -> None:
        items, kind = self.outcome.items, self.kind or ""
        results = [
            Result(kind=kind, name=item.name or None) if item.skipped or not item.result else item.result
            for item in items
        ]
        skipped, failed = sum(bool(item.skipped) for item in items), sum(bool(item.problems) for item in items)
        aliases = self._aliases(results)
        self.outcome.result = BatchResult(
            kind=kind,
            ok=bool(items) and not (skipped or failed),
            summary=Summary(len(items), len(items) - skipped - failed, failed, skipped),
            items=results,
            elapsed_ms=round((time.perf_counter() - started) * 1000, 3),
            extract=aliases,
        )
        self.context.export_from(self.outcome, dict(aliases))

    def _aliases(self, results: list[Result]) -> dict[str, Any]:
        """Return what the items found. An item's own alias is one value, and any other a list."""
        single: dict[str, Any] = {}
        lists: dict[str, list[Any]] = {}
        for item, result in zip(self.outcome.items, results, strict=True):
            for alias, value in result.extract.items():
                if self.step.items and any(alias == own.alias for own in item.step.extracts):
                    single[alias] = value
                else:
                    lists.setdefault(alias, []).append(value)
        return single | {alias: values[0] if self.context.dry else values for alias, values in lists.items()}

    def _conclude(self) -> None:
        outcome, context = self.outcome, self.context
        assert isinstance(outcome.result, BatchResult)
        if self.whole_extracts:
            context.export_from(outcome, verdict.extract(outcome, self.whole_extracts, self.scope, context.dry))
        if self.whole_checks:
            if not self.step.foreach:
                verdict.assign(self.step.later_variables, self.scope)
            verdict.check(outcome, self.whole_checks, self.scope, context.dry)
        summary = outcome.result.summary
        if not outcome.items and not self.step.items and not self.gaps:
            outcome.problems.insert(0, Problem("check", self.step.where, "the batch is empty, so nothing was checked"))
        elif summary.skipped:
            fix = "" if context.stage.brake.reason else "set `fail_fast: false` to run them all"
            outcome.problems.insert(0, items_failed(outcome, fix))
        elif summary.failed and (
            not verdict.excuses_failures(outcome) or any(i.is_beyond_excuse for i in outcome.items)
        ):
            outcome.problems.insert(0, items_failed(outcome))
        context.update_snapshots(outcome, self.scope)
