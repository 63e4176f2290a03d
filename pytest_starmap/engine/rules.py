"""Checks on a request that has already run: a rule's, or those of a `use` step."""

from __future__ import annotations

import copy
from typing import Any

from ..errors import Fault
from ..model import Step
from . import verdict
from .batch import items_failed, split
from .context import Context
from .outcome import Outcome


def recheck(step: Step, last: Outcome | None, context: Context) -> Outcome:
    outcome, scope, dry = Outcome(step, context.role), context.scope, context.dry
    if last is None or last.result is None:
        return outcome.fail(
            Fault("no request ran, so there is nothing to check", "an empty `# rule:` turns a global rule off")
        )
    result = outcome.result = copy.copy(last.result)
    try:
        verdict.verify_paths(step.path_users(), context.toolkit.protocols[result.kind], last.step.is_batch)
    except Fault as fault:
        return outcome.fail(fault)
    extracts, each_extracts = split(step.extracts) if last.step.is_batch else (step.extracts, ())
    checks, each_checks = split(step.checks) if last.step.is_batch else (step.checks, ())
    lists: dict[str, list[Any]] = {}
    for item in last.items if each_extracts or each_checks else ():
        outcome.items.append(again := Outcome(item.step, context.role, copy.copy(item.result), item.name))
        inner = scope.child({})
        for alias, value in verdict.extract(again, each_extracts, inner, dry).items():
            lists.setdefault(alias, []).append(value)
        verdict.check(again, each_checks, inner, dry)
    context.export(lists | verdict.extract(outcome, extracts, scope, dry))
    verdict.assign(step.later_variables, scope)
    verdict.check(outcome, checks, scope, dry)
    if any(item.problems for item in outcome.items):
        outcome.problems.insert(0, items_failed(outcome))
    return outcome
