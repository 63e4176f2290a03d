"""Extracts from a result, checks it, and says whether it passes."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

from ..checks import shapes
from ..checks.paths import Check, Checked, Miss, Path, evaluate, expected_of, rehearse, resolve
from ..errors import Fault
from ..model import Extract, Variable
from ..protocols.base import Protocol
from ..templates.scope import Scope
from ..templates.template import render
from ..values.data import Pending, json_dumps, nested
from .outcome import Outcome, Problem, learn_result
from .results import RequestResult

_TALLYING = ("eq", "ne", "gt", "ge", "lt", "le", "in")
Refusals = tuple[tuple[str, ...], ...]


def verify_paths(users: Iterable[Extract | Check], protocol: Protocol, in_batch: bool) -> None:
    for user in users:
        try:
            _verify(user.path, protocol, in_batch)
        except Fault as fault:
            raise fault.at(user.where) from None


@functools.lru_cache(maxsize=1024)
def _verify(path: Path, protocol: Protocol, in_batch: bool) -> None:
    shape = (shapes.of_batch if in_batch else shapes.of_request)(protocol.response)
    shapes.verify(path, shape, f"this {protocol.kind} result")


def extract(outcome: Outcome, extracts: Iterable[Extract], scope: Scope, dry: bool) -> dict[str, Any]:
    """Bind each alias that is found, whatever else failed, so that cleanup gets its ids."""
    assert outcome.result is not None
    found, root = {}, outcome.result.mapping()
    for wanted in extracts:
        try:
            if dry:
                rehearse(wanted.path, scope)
                value = Pending(f"<{wanted.alias}>")
            elif isinstance(at := resolve(wanted.path, root, scope), Miss):
                outcome.problems.append(Problem("check", wanted.where, unfound=(wanted, at)))
                continue
            else:
                value = at.value
        except Fault as fault:
            outcome.problems.append(Problem.of(fault, wanted.where))
            continue
        scope.secrets.learn_variable(value, wanted.alias, wanted.where, wanted.path.trail)
        scope.bind(wanted.alias, value)
        found[wanted.alias] = value
    if any(isinstance(value, str | list | dict) for value in found.values()):
        # A link may hold the token that stood beside it, and a later failure would show it.
        learn_result(outcome.result, scope.secrets)
    outcome.result.extract = {**outcome.result.extract, **found}
    return found


def assign(variables: Iterable[Variable], scope: Scope) -> None:
    for variable in variables:
        value = render(variable.value, scope)
        scope.secrets.learn_variable(value, variable.name, variable.where)
        scope.bind(variable.name, value)


def check(outcome: Outcome, checks: Iterable[Check], scope: Scope, dry: bool) -> None:
    """Evaluate every check, so that the report shows all that fail."""
    assert outcome.result is not None
    root = outcome.result.mapping()
    unfound = {problem.unfound[0].alias for problem in outcome.problems if problem.unfound}
    for each in checks:
        if not unfound.isdisjoint(each.uses):
            continue  # the step has failed on the alias already; "undefined" would make it look like a typo
        try:
            if dry:
                rehearse(each.path, scope)
                expected_of(each, scope)
                continue
            outcome.checks.append(checked := evaluate(each, root, scope))
        except Fault as fault:
            outcome.problems.append(Problem.of(fault, each.where))
            continue
        if not checked.passed:
            outcome.problems.append(Problem("check", each.where, checked=checked))
    if unfound:
        # An alias is mostly missing because of what an assert found, so that comes first.
        outcome.problems.sort(key=lambda problem: problem.unfound is not None)


def demand_ok(outcome: Outcome, scope: Scope, refusal: str, refused_in: Refusals = ()) -> None:
    """A result that is not `ok` fails, unless an assert expects just that."""
    result = outcome.result
    assert result is not None
    if result.ok or any(checked.passed and _expects(checked, refused_in, scope) for checked in outcome.checks):
        return
    if isinstance(result, RequestResult) and (error := result.error):
        fix = f"if that is what you expect, assert `error.type == {error.type}`"
        # What the checks missed follows from this, and would only bury it.
        kept = [problem for problem in outcome.problems if problem.kind == "fault" or _read_something(problem)]
        outcome.problems[:] = [
            Problem("error", outcome.step.where, f"{error.type} error: {error.message}", fix),
            *kept,
        ]
    elif not any(problem.checked and _expects(problem.checked, refused_in, scope) for problem in outcome.problems):
        keys = refused_in[0] if refused_in else ()
        if len(keys) == 1:
            expectation = f"response.{keys[0]} == {json_dumps(result.mapping()['response'].get(keys[0]))}"
        else:
            expectation = f"response.{'.'.join(keys)} not_empty" if keys else "ok == false"
        fix = f"if that is what you expect, assert `{expectation}`"
        outcome.problems.insert(0, Problem("check", outcome.step.where, refusal, fix))


def excuses_failures(outcome: Outcome) -> bool:
    """Return whether an assert on a batch's summary allows the items that failed."""
    return any(
        checked.passed and checked.check.op.name in _TALLYING and checked.check.path.is_just("summary", tally)
        for checked in outcome.checks
        for tally in ("fail", "pass")
    )


def _read_something(problem: Problem) -> bool:
    return problem.checked is not None and problem.checked.miss is None


def _expects(checked: Checked, refused_in: Refusals, scope: Scope) -> bool:
    path, op = checked.check.path, checked.check.op.name
    for keys in refused_in:
        # A refusal in the body, such as GraphQL's errors, is expected by any check that needs it to be there.
        if len(keys) > 1 and path.keys[: len(keys) + 1] == ("response", *keys):
            without = nested(("response", *keys), [])
            return op == "exists" or (op != "not_exists" and not evaluate(checked.check, without, scope).passed)
    spots = (("ok",), ("error", "type"), *(("response", *keys) for keys in refused_in))
    return op in ("eq", "in") and any(path.is_just(*keys) for keys in spots)
