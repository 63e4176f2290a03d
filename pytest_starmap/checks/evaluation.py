"""Makes a check on a result, or on each message of a stream."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..errors import Fault, suggest
from ..templates.dynamic import Dynamic, render
from ..templates.scope import Scope
from ..templates.template import Template
from ..values.data import MISSING, Pending
from ..values.patterns import SharedTimeLimit
from .ops import Incomparable, Mismatch
from .records import Check, Checked, Expected, Found, Miss, Path
from .resolving import expected_of, passes, resolve

# The fields of a result that a check's templates can read. `ok`, `kind` and `name` are left out: as they are always
# there, a variable of that name that was never set would go unnoticed.
_READABLE = frozenset(("request", "response", "error", "elapsed_ms", "value", "summary", "items"))


def _result_names(check: Check, scope: Scope) -> list[str]:
    """Return the fields of the result that the check's templates read. A variable of the same name comes first."""
    return [name for name in check.uses & _READABLE if scope.get(name) is MISSING]


def evaluate(check: Check, root: Mapping[str, Any], scope: Scope) -> Checked:
    """Make a check on a result. Raises Fault if the mistake is in the starmap."""
    try:
        if check.path.is_plain and not check.each and check.op.name != "matches":
            return _evaluate(check, root, scope)  # it has one pattern at most, which has its own limit
        with SharedTimeLimit():
            return _evaluate(check, root, scope)
    except Fault as fault:
        raise fault.at(check.where) from None
    except RecursionError:
        raise Fault("the value is nested too deeply to compare", where=check.where) from None


def _evaluate(check: Check, root: Mapping[str, Any], scope: Scope) -> Checked:
    if _READABLE.isdisjoint(check.uses) or not (names := _result_names(check, scope)):
        return _compared(check, expected_of(check, scope), root, scope)
    if isinstance(check.value, Template) and check.value.text.strip("{} ") == check.path.text:
        raise Fault(f"the check compares `{check.path.text}` with itself, so it would prove nothing")
    inner = scope.child({name: root[name] for name in names if name in root})
    try:
        return _compared(check, expected_of(check, inner), root, inner)
    except Fault as fault:
        if not any(name in root for name in names):
            raise
        # What the template lacks is the answer's doing, so `poll` may try again.
        return Checked(check, False, MISSING, reason=f"{fault.cause}; {fault.fix}" if fault.fix else fault.cause)


def _compared(check: Check, expected: Expected, root: Any, scope: Scope) -> Checked:
    found = resolve(check.path, root, scope, check.each)
    checked = Checked(check, False, expected.value, expected.prepared)
    if isinstance(found, Found):
        checked.actual, checked.dropped = found.value, found.dropped
    else:
        checked.miss = found
    try:
        # Pairing long lists is slow, so under `any_order` it is done only once, to find the differences.
        if checked.miss or check.each or not check.any_order:
            checked.passed = passes(check, found, expected, scope)
        if not checked.passed and check.op.differences and not checked.miss:
            checked.differences = list(check.op.differences(checked.actual, expected.prepared))
            checked.passed = check.any_order and not checked.differences
    except Mismatch as mismatch:
        checked.reason, checked.differences = mismatch.reason, mismatch.differences
        checked.incomparable = isinstance(mismatch, Incomparable)
    return checked


def extracted(path: Path, root: Mapping[str, Any], scope: Scope) -> Found | Miss:
    """Follow the path of an extract."""
    try:
        with SharedTimeLimit():
            return resolve(path, root, scope)
    except RecursionError:
        raise Fault("the value is nested too deeply to read") from None


def rehearse_path(path: Path, scope: Scope) -> None:
    """Render the templates inside a path, to find their faults without a result."""
    for part in path.parts:
        if isinstance(part.argument, Check):
            rehearse_check(part.argument, scope)
        else:
            render(part.argument, scope)


def rehearse_check(check: Check, scope: Scope) -> None:
    """Render the templates of a check, to find their faults without a result."""
    inner = scope.child({name: Pending(f"<{name}>") for name in _result_names(check, scope)})
    rehearse_path(check.path, inner)
    may_be_unset = check.op.name == "not_exists" or "|default" in check.path.trail
    if (name := check.path.variable) and scope.get(name) is MISSING and not may_be_unset:
        fix = suggest(name, scope.variables(), "set it with `template_vars` or `extract`; defined here")
        raise Fault(f"`{name}` is undefined", fix, check.where)
    expected_of(check, inner)


class Test(str):
    """A Condition that is ready to be tried. It reads as its text in reports."""

    __test__ = False
    path: Path
    expected: Any
    holds: Callable[[Any], bool]


class Condition(Dynamic):
    """A one-line check in a request field (`until`). Its value is compared, never pasted into its text."""

    __slots__ = ("check", "text", "uses")

    def __init__(self, check: Check, text: str) -> None:
        self.check = check
        self.text = text
        self.uses = check.uses

    def render(self, scope: Scope) -> Test:
        check, expected = self.check, expected_of(self.check, scope)

        def holds(message: Any) -> bool:
            try:
                with SharedTimeLimit():
                    return passes(check, resolve(check.path, message, scope), expected, scope)
            except Mismatch:
                return False
            except Fault as fault:
                raise fault.at(check.where) from None

        test = Test(self.text)
        test.path, test.expected, test.holds = check.path, expected.value, holds
        return test
