"""What a batch and the checks on a finished batch share."""

from __future__ import annotations

from typing import TypeVar

from ..checks import shapes
from ..checks.paths import Check
from ..model import Extract
from .outcome import Outcome, Problem, ProblemKind

U = TypeVar("U", Extract, Check)


def split(users: tuple[U, ...], more_roots: tuple[str, ...] = ()) -> tuple[tuple[U, ...], tuple[U, ...]]:
    """Return those that read the batch as a whole, and those that read each item."""
    roots = [(root,) for root in (*shapes.BATCH_ROOTS, *more_roots)]
    whole = tuple(user for user in users if user.path.keys[:1] in roots)
    return whole, tuple(user for user in users if user.path.keys[:1] not in roots)


def items_failed(outcome: Outcome, fix: str = "") -> Problem:
    """Sum up the items that failed in one problem, of the gravest kind among theirs."""
    failed = [item for item in outcome.items if item.problems]
    kinds = {problem.kind for item in failed for problem in item.problems}
    kind: ProblemKind = "fault" if "fault" in kinds else "error" if "error" in kinds else "check"
    cause = f"{len(failed)} of {len(outcome.items)} items failed"
    if unfinished := sum(bool(item.skipped) for item in outcome.items):
        cause += f", and {unfinished} did not finish"
    return Problem(kind, outcome.step.where, cause, fix)
