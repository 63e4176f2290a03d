"""Runs scripts and their steps: `when`, variables, the action, `poll` and `while`."""

from __future__ import annotations

import asyncio
import functools
import time
from collections.abc import Iterable

from ..checks.paths import Check, Checked, evaluate, expected_of
from ..errors import Fault, Faults
from ..model import Script, Step
from ..plan.library import faults_of
from ..plan.usage import when_comes_last
from ..request.prepare import StepEnv
from ..syntax.parsing import Parsing
from ..syntax.scripts import script_from_data
from ..templates.scope import Scope
from ..templates.template import render
from ..values import coerce
from ..values.data import MISSING
from . import settings, verdict
from .actions import local_action
from .batch import Batch
from .context import Context
from .outcome import Note, Outcome, Problem
from .requests import Request
from .results import BatchResult
from .rules import recheck


async def resolved(script: Script, context: Context) -> Script:
    """The script itself or, if it is only prose, the steps that a hook gives for it."""
    journal = context.run.journal
    journal.notes += [Note("prose", where, "a narrative request beside another action") for where in script.sentences]
    if script.sentences and context.run.strict:
        raise Fault("this sentence is not executed, because the text has another action", where=script.sentences[0])
    if script.prose and context.host.prose:
        if (given := await context.outside(context.host.prose, script.role, script.prose)) is not None:
            script = script_from_data(script.role, given, script.where, Parsing(context.toolkit.vocabulary))
            context.library.usage(script)
    if script.role == "body" and not any(step.action for step in script.steps):
        if script.prose:
            journal.notes.append(Note("prose", script.where, "the body is only prose"))
        fix = "add a step, such as `request: {url: /health}`; prose runs only through the hook pytest_starmap_prose"
        raise Fault("nothing to run: the task has no action", fix)
    if script.prose:
        if context.run.strict:
            raise Fault(
                f"`{script.role}` is only prose, so it is not executed", "give it a step, or drop --starmap-strict"
            )
        journal.notes.append(Note("prose", script.where, f"`{script.role}` is only prose"))
    return script


def unrunnable(script: Script, error: Fault | Faults) -> Outcome:
    return Outcome(
        Step(script.where), script.role, problems=[Problem.of(fault, script.where) for fault in faults_of(error)]
    )


async def run_script(script: Script | None, context: Context) -> list[Outcome]:
    """Run to the first step that fails, and give its outcome."""
    if script is None:
        return []
    try:
        script = context.script = await resolved(script, context)
    except (Fault, Faults) as error:
        return [unrunnable(script, error)]
    if script.checks:
        outcome = _record(recheck(Step(script.where, checks=script.checks), context.last, context), context)
        if outcome.problems:
            return [outcome]
    return await run_steps(script.steps, context)


async def run_steps(steps: Iterable[Step], context: Context) -> list[Outcome]:
    """Give the outcomes that failed. Only cleanup goes on after the first."""
    failed = []
    for step in steps:
        if not context.lacks_an_id(step) and (outcome := await run_step(step, context)).problems:
            failed.append(outcome)
            if context.meant is None:
                break
        if context.meant is not None:
            for alias in context.library.step_usage(step).aliases:
                context.scope.layers[0].setdefault(alias, MISSING)
    return failed


async def run_step(step: Step, context: Context) -> Outcome:
    context.run.journal.running = step.where
    try:
        step_env = StepEnv(step, context.scope)
        if early := when_comes_last(step):
            _assign(step, step_env.scope, context)
        if not settings.value_of("when", step.when, True, step_env.scope):
            context.run.journal.notes.append(Note("when", step.where, "skipped, because `when` is false"))
            return _record(Outcome(step, context.role, skipped="`when` is false"), context)
        if not early:
            _assign(step, step_env.scope, context)
        if not step.action:
            return Outcome(step, context.role)
        context.acted += step.action != "use"
        outcome = await (_repeated if step.repeat_while else _polled)(step, step_env, context)
    except Fault as fault:
        outcome = _record(Outcome(step, context.role).fail(fault), context)
    if outcome.problems and not outcome.variables:
        names = sorted(name for name in context.library.step_usage(step).used if name.isidentifier())
        outcome.variables = {name: value for name in names if (value := context.scope.get(name)) is not MISSING}
    return outcome


def _assign(step: Step, scope: Scope, context: Context) -> None:
    if step.variables:
        verdict.assign(step.variables, scope)
        context.bound.update(variable.name for variable in step.variables)


def _record(outcome: Outcome, context: Context) -> Outcome:
    outcome.attempt = context.scope.get("attempt")
    context.run.journal.record(outcome)
    return outcome


def _condition(check: Check, outcome: Outcome, scope: Scope) -> Checked:
    """Evaluate `while` or `abort`."""
    assert outcome.result is not None
    if isinstance(outcome.result, BatchResult) and check.path.keys[:1] in (("request",), ("response",), ("error",)):
        fix = f"start the path at `summary` or `items`, as in items.last.{check.path.text}"
        raise Fault("`while` and `abort` read a batch as a whole, not each item", fix, check.where)
    return evaluate(check, outcome.result.mapping(), scope)


async def _repeated(step: Step, step_env: StepEnv, context: Context) -> Outcome:
    assert step.repeat_while is not None
    most, check = settings.value_of("max", step.max, 100, step_env.scope), step.repeat_while
    for number in range(most):
        outcome = await _polled(step, StepEnv(step, context.scope) if number else step_env, context)
        if outcome.problems or context.dry or outcome.result is None:
            return outcome
        if not (checked := _condition(check, outcome, step_env.scope)).passed:
            # A path that was never there, or a value of the wrong type, would end the loop after one page unnoticed.
            never = checked.could_never_hold or (checked.miss and check.op.accepts)
            if checked.reason or (checked.miss and checked.miss.is_unreadable) or (never and number == 0):
                fix = "`while` could not be evaluated; for a field that may be absent, use `exists` or `not_empty`"
                outcome.problems.append(Problem("check", check.where, fix=fix, checked=checked))
            return outcome
    outcome.problems.append(
        Problem("check", check.where, f"`while` still holds after {most} runs", "raise `max` if more are right")
    )
    return outcome


async def _polled(step: Step, step_env: StepEnv, context: Context) -> Outcome:
    if step.poll is None:
        return await _once(step, step_env, context)
    scope = step_env.scope
    timeout = settings.value_of("timeout", step.poll.timeout, 0, scope, coerce.seconds)
    interval = settings.value_of("interval", step.poll.interval, 0, scope, coerce.seconds)
    deadline, tries = time.monotonic() + timeout, 0
    while True:
        outcome, tries = await _once(step, StepEnv(step, context.scope) if tries else step_env, context), tries + 1
        if outcome.is_faulty or context.dry:
            return outcome
        for check in step.poll.abort:
            if (checked := _condition(check, outcome, scope)).passed or checked.could_never_hold:
                cause = "`poll` was aborted, because this holds" if checked.passed else "`abort` could never hold"
                outcome.problems.insert(0, Problem("check", check.where, cause, checked=checked))
                return outcome
        if not outcome.problems:
            return outcome
        if (left := deadline - time.monotonic()) <= 0:
            cause = f"`poll` gave up after {tries} tries in {timeout:g} s; the last is shown"
            outcome.problems.append(Problem("check", step.poll.timeout.where, cause))
            return outcome
        await asyncio.sleep(min(interval, left))


async def _once(step: Step, step_env: StepEnv, context: Context) -> Outcome:
    outcome, scope = Outcome(step, context.role), step_env.scope
    try:
        if not (step.foreach and settings.names_each_item(step.name)):
            outcome.name = settings.label(step.name, scope)
        if step.use:
            return await _use(step, context)
        _record(outcome, context)
        if step.is_batch:
            await Batch(outcome, step_env, context).run()
        elif step.request:
            await _request(outcome, step_env, context)
        else:
            refusal = await local_action(outcome, scope, context)
            if not outcome.problems:
                _extract(outcome, scope, context)
                verdict.check(outcome, step.checks, scope, context.dry)
                verdict.demand_ok(outcome, scope, refusal)
        if step.action in ("request", "items"):
            context.last = outcome
        if context.dry:
            for check in step.all_checks()[len(step.checks) :]:
                expected_of(check, scope)
        elif context.host.after_step and outcome.result:
            await context.outside(context.host.after_step, outcome.result.mapping())
    except Fault as fault:
        outcome.fail(fault)
    return outcome


def _extract(outcome: Outcome, scope: Scope, context: Context) -> None:
    context.export(verdict.extract(outcome, outcome.step.extracts, scope, context.dry))
    if not outcome.problems:
        verdict.assign(outcome.step.later_variables, scope)


async def _request(outcome: Outcome, step_env: StepEnv, context: Context) -> None:
    step, request = outcome.step, Request(outcome, step_env.scope, context)
    await request.prepare(step_env, step.path_users())
    await request.send(functools.partial(run_steps, step.during, context) if step.during else None)
    _extract(outcome, step_env.scope, context)
    request.conclude(step.checks)


async def _use(step: Step, context: Context) -> Outcome:
    """Run another task's body. Its own variables end with it; what it extracts stays."""
    _, task = context.library.find(step.use, step.where)
    inner = context.within({})
    inner.extracted, inner.bound, inner.last, inner.acted = {}, set(), None, 0
    if context.meant is not None:
        inner.meant = context.meant | context.library.usage(task.body).bound
    for name, value in render(step.arguments or {}, context.scope).items():
        inner.scope.bind(name, value)
    try:
        failed = await run_script(task.body, inner)
    finally:
        context.export(inner.extracted)
        context.last, context.acted = inner.last or context.last, context.acted + inner.acted
    for outcome in failed:
        outcome.role = f"{context.role}, used at {step.where}"
    if failed:
        # In cleanup there may be several.
        failed[0].problems += [problem for outcome in failed[1:] for problem in outcome.problems]
        return failed[0]
    if not step.path_users():
        return Outcome(step, context.role)
    return _record(recheck(step, inner.last, context), context)
