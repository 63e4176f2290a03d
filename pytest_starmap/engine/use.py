"""`use`: runs another task's prefix, body and rule now, and books its suffix."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

from ..model import Script, Setting, Step, Task
from ..plan.library import own_scripts
from ..templates.template import render
from ..values.data import MISSING
from .context import Cleanup, Context, UsedSuffix
from .outcome import Outcome
from .rules import recheck

RunScript = Callable[[Script | None, Context], Awaitable[list[Outcome]]]


async def use_task(
    step: Step, context: Context, runs_python: bool, run_script: RunScript
) -> tuple[Outcome, dict[str, Any]]:
    """Return the step's outcome, and the aliases for the caller to export. The task's other variables end with it."""
    _, task = context.library.find(step.use, step.where)
    service = context.library.service_of_used(step, context.service)
    prefix, suffix, rule = own_scripts(task)
    before = context.library.usage(prefix, task.body, service=service)
    inner = _context_for(task, service, context)
    if context.cleanup:
        inner.cleanup = Cleanup(context.cleanup.expected | before.bound, context.cleanup.aliases | before.aliases)
    given = await context.compute(runs_python, render, step.arguments or {}, context.scope)
    for name, value in given.items():
        inner.scope.bind(name, value)

    failed = await run_script(prefix, inner)
    inner.last, inner.actions = None, 0
    if not failed or context.in_cleanup:
        failed += await run_script(task.body, inner)
    if suffix:
        hidden = before.bound - inner.bound - given.keys()
        context.used_suffixes.append(UsedSuffix(suffix, inner, before, hidden, step.where))
    if inner.actions and not failed:
        failed = await run_script(rule, inner)
    context.last, context.actions = inner.last or context.last, context.actions + inner.actions

    # The step's own paths read the task's last request and, under `vars`, its variables.
    reading = Step(step.where, "use", extracts=step.extracts, checks=step.checks, later_variables=step.later_variables)
    if not step.path_users() or (failed and not step.extracts):
        outcome = Outcome(step, context.role)
    else:
        reader = inner.within({})
        reader.script, reader.extracted, reader.bound = context.script, dict(inner.extracted), set()
        outcome = await context.compute(runs_python, recheck, reading, inner.last, reader)
        inner = reader
        if not failed:
            context.record(outcome)
            context.scope.own.update({each.name: reader.scope.get(each.name) for each in step.later_variables})
    if not failed:
        return outcome, inner.extracted
    first, *others = told_as_used(failed, context.role, step)
    first.problems += [problem for other in others for problem in other.problems]  # in cleanup there may be several
    return first, inner.extracted


def _context_for(task: Task, service: Setting | None, context: Context) -> Context:
    """Return the context of a used task. Its suffix sees the variables as they are now, like a fixture's teardown."""
    _, suffix, _ = own_scripts(task)
    read_later = context.library.usage(suffix, service=service).free if suffix else ()
    held = {name: value for name in read_later if (value := context.scope.get(name)) is not MISSING}
    inner = context.within({}, held)
    inner.extracted, inner.bound, inner.collected = {}, set(), {}
    inner.service, inner.is_read_later = service, True
    return inner


def told_as_used(failed: list[Outcome], role: str, step: Step) -> list[Outcome]:
    for outcome in failed:
        outcome.role = f"{role}, used at {step.where}"
    return failed
