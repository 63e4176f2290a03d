"""Checks on a request that has already run: a rule's, or those of a `use` step."""

from __future__ import annotations

import copy
from typing import Any

from ..errors import Fault
from ..model import Step
from . import verdict
from .context import Context
from .items import items_failed, split
from .outcome import Outcome
from .results import Result


def recheck(step: Step, last: Outcome | None, context: Context) -> Outcome:
    outcome, scope, dry = Outcome(step, context.role), context.scope, context.dry
    if last is None or last.result is None:
        if any(user.path.keys[:1] != ("vars",) for user in step.path_users()):
            fix = "read a variable as vars.NAME" if step.action else "an empty `# rule:` turns a global rule off"
            return outcome.fail(Fault("no request ran, so there is nothing to check", fix))
        last = Outcome(step, context.role, Result(kind="use", ok=True))
    result = outcome.result = copy.copy(last.result)
    assert result is not None
    try:
        if protocol := context.toolkit.protocols.get(result.kind):
            verdict.verify_paths(step.path_users(), protocol, last.step.is_batch)
    except Fault as fault:
        return outcome.fail(fault)
    extracts, each_extracts = split(step.extracts, with_variables=True) if last.step.is_batch else (step.extracts, ())
    checks, each_checks = split(step.checks, with_variables=True) if last.step.is_batch else (step.checks, ())
    lists: dict[str, list[Any]] = {}
    for item in last.items if each_extracts or each_checks else ():
        again = Outcome(item.step, context.role, copy.copy(item.result) or Result(kind=result.kind), item.name)
        outcome.items.append(again)
        inner = scope.child({})
        for alias, value in verdict.extract(again, each_extracts, inner, dry).items():
            lists.setdefault(alias, []).append(value)
        verdict.check(again, each_checks, inner, dry)
        if not item.problems:
            context.update_snapshots(again, inner)
    context.export(lists | verdict.extract(outcome, extracts, scope, dry))
    verdict.assign(step.later_variables, scope)
    verdict.check(outcome, checks, scope, dry)
    if any(item.problems for item in outcome.items):
        outcome.problems.insert(0, items_failed(outcome))
    context.update_snapshots(outcome, scope)
    return outcome
