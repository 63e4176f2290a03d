"""Runs scripts and their steps: `when`, variables, the action, `poll` and `while`."""

from __future__ import annotations

import asyncio
import functools
import time
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from ..checks.evaluation import evaluate, rehearse_check
from ..checks.records import Check, Checked
from ..errors import Fault, Faults
from ..model import Script, Step
from ..plan.usage import when_comes_last
from ..request.stepenv import StepEnv
from ..values import coerce
from ..values.data import MISSING
from . import settings, verdict
from .actions import local_action
from .activity import Activity
from .batch import Batch
from .context import Context
from .outcome import Outcome, Problem, unrunnable
from .prose import resolved
from .requests import Sending
from .results import BatchResult
from .rules import recheck
from .use import use_task

T = TypeVar("T")


async def run_script(script: Script | None, context: Context) -> list[Outcome]:
    """Run a body, hook or rule, and return the outcomes that failed."""
    if script is None:
        return []
    try:
        script = context.script = await resolved(script, context)
        if script.checks:
            rule = Step(script.where, checks=script.checks)
            outcome = await context.compute(context.runs_python(rule), recheck, rule, context.last, context)
            if context.record(outcome).problems:
                return [outcome]
    except (Fault, Faults) as error:
        return [unrunnable(script.role, script.where, error)]
    return await run_steps(script.steps, context)


async def run_steps(steps: Iterable[Step], context: Context) -> list[Outcome]:
    """Return the outcomes that failed. Only cleanup goes on after the first."""
    failed = []
    for step in steps:
        if not context.lacks_an_id(step) and (outcome := await StepRun(step, context).run()).problems:
            failed.append(outcome)
            if not context.in_cleanup:
                break
        if context.in_cleanup:
            # What a cleanup step did not find must not be taken from an outer layer by the next.
            for alias in context.step_usage(step).aliases:
                context.scope.own.setdefault(alias, MISSING)
    return failed


class StepRun:
    """One step, with all its runs under `while` and all its tries under `poll`."""

    def __init__(self, step: Step, context: Context) -> None:
        self.step = step
        self.context = context
        self.env = StepEnv(step, context.scope)
        self.runs_python = context.runs_python(step)
        self.tries = 0

    async def run(self) -> Outcome:
        step, context = self.step, self.context
        context.stage.where = step.where
        try:
            context.stage.brake.check(context.in_cleanup)
            if (step.when or step.variables) and not await self._compute(self._begin):
                context.note("when", step.where, "skipped, because `when` is false")
                return context.record(Outcome(step, context.role, skipped="`when` is false"))
            if not step.action:
                return Outcome(step, context.role)
            if not step.use:
                context.actions += 1
            outcome = await (self._repeated(step.repeat_while) if step.repeat_while else self._polled())
        except Fault as fault:
            outcome = context.record(Outcome(step, context.role).fail(fault))
        except BaseException as error:
            outcome = context.record(Outcome(step, context.role).fail(context.session.stopped_by(error, context.stage)))
        if outcome.problems and not outcome.variables:
            names = sorted(name for name in context.step_usage(step).used if name.isidentifier())
            outcome.variables = {name: value for name in names if (value := context.scope.get(name)) is not MISSING}
        return outcome

    async def _compute(self, function: Callable[..., T], *args: Any) -> T:
        return await self.context.compute(self.runs_python, function, *args)

    def _begin(self) -> bool:
        """Set the step's variables, and return whether `when` lets it run."""
        if variables_first := when_comes_last(self.step):
            self._assign()
        if not settings.value_of("when", self.step.when, True, self.env.scope):
            return False
        if not variables_first:
            self._assign()
        return True

    def _assign(self) -> None:
        verdict.assign(self.step.variables, self.env.scope)
        self.context.bound.update(variable.name for variable in self.step.variables)

    def _condition(self, check: Check, outcome: Outcome) -> Checked:
        """Evaluate `while` or `abort`."""
        assert outcome.result is not None
        if isinstance(outcome.result, BatchResult) and check.path.keys[:1] in (("request",), ("response",), ("error",)):
            fix = f"start the path at `summary` or `items`, as in items.last.{check.path.text}"
            raise Fault("`while` and `abort` read a batch as a whole, not each item", fix, check.where)
        return evaluate(check, outcome.result.mapping(), self.env.scope)

    async def _repeated(self, check: Check) -> Outcome:
        context = self.context
        most = await self._compute(settings.value_of, "max", self.step.max, 100, self.env.scope)
        outer, collected = context.collected, {each.alias: list[Any]() for each in self.step.extracts if each.joins}
        for number in range(most):
            context.collected = collected
            try:
                outcome = await self._polled()
            finally:
                context.collected = outer
            if outcome.problems or context.dry or outcome.result is None:
                return outcome
            collected = {alias: outcome.result.extract.get(alias, values) for alias, values in collected.items()}
            if not (checked := await self._compute(self._condition, check, outcome)).passed:
                # A path that was never there, or a value of the wrong type, would end paging early, unnoticed.
                never = checked.could_never_hold or (checked.miss and check.op.accepts)
                if checked.reason or (checked.miss and checked.miss.is_unreadable) or (never and number == 0):
                    fix = "`while` could not be evaluated; for a field that may be absent, use `exists` or `not_empty`"
                    outcome.problems.append(Problem("check", check.where, fix=fix, checked=checked))
                return outcome
        cause = f"`while` still holds after {most} runs"
        outcome.problems.append(Problem("check", check.where, cause, "raise `max` if more are right"))
        return outcome

    async def _polled(self) -> Outcome:
        poll, context = self.step.poll, self.context
        if poll is None:
            return await self._once()
        timeout = await self._compute(settings.value_of, "timeout", poll.timeout, 0, self.env.scope, coerce.seconds)
        interval = await self._compute(settings.value_of, "interval", poll.interval, 0, self.env.scope, coerce.seconds)
        deadline = time.monotonic() + timeout
        with Activity("poll", self.step.where, timeout=timeout).listed_in(context.session.activities) as activity:
            while True:
                is_waiting = bool(context.session.recorder) and time.monotonic() < deadline
                outer, context.is_waiting = context.is_waiting, context.is_waiting or is_waiting
                try:
                    outcome = await self._once()
                finally:
                    context.is_waiting = outer
                activity.done = activity.failed = activity.done + 1
                if outcome.is_beyond_excuse or context.dry or context.stage.brake.holds(context.in_cleanup):
                    return outcome
                for check in poll.abort if outcome.result else ():
                    if (checked := await self._compute(self._condition, check, outcome)).passed:
                        cause = "`poll` was aborted, because this holds"
                    elif checked.could_never_hold:
                        cause = "`abort` could never hold"
                    else:
                        continue
                    outcome.problems.insert(0, Problem("check", check.where, cause, checked=checked))
                    return outcome
                if not outcome.problems:
                    return outcome
                if (left := deadline - time.monotonic()) <= 0 and not is_waiting:
                    cause = f"`poll` gave up after {activity.done} tries in {timeout:g} s; the last is shown"
                    outcome.problems.append(Problem("check", poll.timeout.where, cause))
                    return outcome
                with context.stage.brake.wait(context.in_cleanup):
                    await asyncio.sleep(min(interval, left))

    async def _once(self) -> Outcome:
        step, context = self.step, self.context
        if self.tries:
            self.env = StepEnv(step, context.scope)  # so that a nonce in `env` is new for each try
        self.tries += 1
        outcome, clock = Outcome(step, context.role, started=time.time()), time.perf_counter()
        try:
            if step.name is not None and not (step.foreach and settings.names_each_item(step.name)):
                outcome.name = await self._compute(settings.label, step.name, self.env.scope)
            if step.use and not step.is_batch:
                return await self._use()
            context.record(outcome)
            await self._act(outcome)
            outcome.seconds = time.perf_counter() - clock
            if context.dry:
                for check in step.all_checks()[len(step.checks) :]:
                    rehearse_check(check, self.env.scope)
            elif (hook := context.workspace.hooks.after_step) and outcome.result:
                await context.compute(True, hook, context.test, outcome.result.mapping())
        except Fault as fault:
            outcome.seconds = time.perf_counter() - clock
            outcome.fail(fault)
        return outcome

    async def _use(self) -> Outcome:
        outcome, found = await use_task(self.step, self.context, self.runs_python, run_script)
        self.context.export_from(outcome, found)
        return outcome

    async def _act(self, outcome: Outcome) -> None:
        step, context = self.step, self.context
        if step.is_batch:
            await Batch(outcome, self.env, context, self.runs_python, run_script).run()
            context.last = outcome
        elif step.request:
            sending = Sending(outcome, self.env.scope, context, self.runs_python)
            await sending.prepare(self.env, step.path_users())
            during = functools.partial(run_steps, step.during) if step.during else None
            await sending.send(bool(step.extracts), during)
            await self._compute(self._judge_request, outcome, sending)
            context.last = outcome
        else:
            refusal = await local_action(outcome, self.env.scope, context, self.runs_python)
            if not outcome.problems:
                await self._compute(self._judge_value, outcome, refusal)

    def _extract(self, outcome: Outcome) -> None:
        step, context = self.step, self.context
        if step.extracts:
            context.export_from(outcome, verdict.extract(outcome, step.extracts, self.env.scope, context.dry))
        if not outcome.problems:
            verdict.assign(step.later_variables, self.env.scope)

    def _judge_request(self, outcome: Outcome, sending: Sending) -> None:
        self._extract(outcome)
        sending.conclude(self.step.checks)

    def _judge_value(self, outcome: Outcome, refusal: str) -> None:
        self._extract(outcome)
        verdict.check(outcome, self.step.checks, self.env.scope, self.context.dry)
        verdict.demand_ok(outcome, self.env.scope, refusal)
        self.context.update_snapshots(outcome, self.env.scope)
