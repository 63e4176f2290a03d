"""Extracts from a result, checks it, and says whether it passes."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable
from typing import Any

from ..checks import shapes
from ..checks.evaluation import evaluate, extracted, rehearse_check, rehearse_path
from ..checks.records import Check, Checked, Miss, Path
from ..contracts.recording import Recorder
from ..contracts.snapshots import Snapshot
from ..errors import Fault, Where
from ..model import Extract, Variable
from ..protocols.base import Protocol
from ..templates.dynamic import render
from ..templates.scope import Scope
from ..values.data import MISSING, Pending, json_dumps, nested
from .outcome import Outcome, Problem, learn_result
from .results import RequestResult

# The paths under `response` at which a protocol shows that the server refused.
Refusals = tuple[tuple[str, ...], ...]


def verify_paths(users: Iterable[Extract | Check], protocol: Protocol, in_batch: bool) -> None:
    """Raise if a path names a field that this protocol's results never have."""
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
                rehearse_path(wanted.path, scope)
                value = Pending(f"<{wanted.alias}>")
            elif isinstance(at := extracted(wanted.path, root, scope), Miss):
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
    """Render and bind variables in order, so that each can use those before it."""
    for variable in variables:
        value = render(variable.value, scope)
        scope.secrets.learn_variable(value, variable.name, variable.where)
        scope.bind(variable.name, value)


def check(outcome: Outcome, checks: Iterable[Check], scope: Scope, dry: bool) -> None:
    """Evaluate every check, so that the report shows all that fail."""
    assert outcome.result is not None
    root = outcome.result.mapping()
    unfound = [problem.unfound[0].alias for problem in outcome.problems if problem.unfound] if outcome.problems else ()
    for each in checks:
        if unfound and not each.uses.isdisjoint(unfound):
            continue  # the step has failed on the alias already; "undefined" would make it look like a typo
        try:
            if dry:
                rehearse_check(each, scope)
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
    """Fail a result that is not `ok`, unless an assert expects just that."""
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


def update_snapshots(outcome: Outcome, scope: Scope, recorder: Recorder, may_rewrite: bool) -> list[tuple[Where, str]]:
    """Make the snapshots fit, unless something else failed. Return the files written, with their checks' places."""
    recordable = [
        checked
        for checked in outcome.checks
        if isinstance(checked.prepared, Snapshot) and _values_to_record(checked)
        if checked.passed or may_rewrite or checked.prepared.expected() is MISSING
    ]
    if not all(any(problem.checked is checked for checked in recordable) for problem in outcome.problems):
        return []
    outcome.problems.clear()
    written = []
    for checked in recordable:
        check, mask = checked.check, functools.partial(_without_secrets, checked.check.path, outcome, scope)
        try:
            if recorder.update(checked.prepared, _values_to_record(checked), check.any_order, mask):
                written.append((check.where, checked.prepared.name))
        except Fault as fault:
            outcome.problems.append(Problem.of(fault, check.where))
        else:
            checked.passed, checked.reason, checked.differences = True, "", []
    return written


def _values_to_record(checked: Checked) -> list[Any]:
    if not checked.check.each:
        return [] if checked.miss else [checked.actual]
    return checked.actual if isinstance(checked.actual, list) and not checked.dropped else []


def _without_secrets(path: Path, outcome: Outcome, scope: Scope, value: Any) -> Any:
    """Return the value with its secrets masked, even if the run shows secrets, since a snapshot is committed."""
    secrets = scope.secrets.always_masking()
    for key, written in scope.env.items():
        with contextlib.suppress(Fault):  # it may need a variable that only other tasks have
            secrets.learn_env({key: render(written, scope)})
    learn_result(outcome.result, secrets, most=None)
    return secrets.value_at(value, path.trail)


def excuses_failures(outcome: Outcome) -> bool:
    """Return whether an assert on a batch's summary bounds its failures, and so allows those that there were."""
    return any(checked.passed and _bounds_failures(checked) for checked in outcome.checks)


def _bounds_failures(checked: Checked) -> bool:
    path, op = checked.check.path, checked.check.op
    if path.is_just("summary", "fail"):
        return op.name in ("eq", "in", "lt", "le")
    if path.is_just("summary", "pass"):
        # A least number of passes is a bound only if a batch with none would miss it.
        return op.name in ("eq", "in") or (op.name in ("gt", "ge", "ne") and not op.holds(0, checked.prepared))
    return False


def _read_something(problem: Problem) -> bool:
    return problem.checked is not None and problem.checked.miss is None


def _expects(checked: Checked, refused_in: Refusals, scope: Scope) -> bool:
    """Return whether a check states that the result is not `ok`, as against merely allowing it."""
    path, op = checked.check.path, checked.check.op.name
    for keys in refused_in:
        field = ("response", *keys)
        if len(keys) > 1 and path.keys[: len(field)] == field:
            # A refusal in the body, such as GraphQL's errors, is expected by any check that needs it to be there.
            without = nested(field, [])
            return op == "exists" or (op != "not_exists" and not evaluate(checked.check, without, scope).passed)
        # So is a list with nothing in it, such as the calls of a webhook.
        if (path.is_just(*field) and op == "empty") or (path.trail == (*field, "|len") and op == "eq"):
            return checked.actual in ([], 0)
    spots = (("ok",), ("error", "type"), *(("response", *keys) for keys in refused_in))
    return op in ("eq", "in") and any(path.is_just(*keys) for keys in spots)
