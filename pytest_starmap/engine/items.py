"""What a batch and the checks on a finished batch share."""

from __future__ import annotations

import re
from typing import TypeVar

from ..checks import shapes
from ..checks.records import Check
from ..model import Extract, Step
from .outcome import Outcome, Problem, ProblemKind

U = TypeVar("U", Extract, Check)
_ONLY_BRIEF_FIELDS = re.compile(r"items(\|len\b|\.(\*|\w+)\.(elapsed_ms|ok|name|kind|extract)\b)")


def split(users: tuple[U, ...], with_variables: bool) -> tuple[tuple[U, ...], tuple[U, ...]]:
    """Return those that read the batch as a whole, and those that read each item."""

    def reads_whole(user: U) -> bool:
        root = next(iter(user.path.keys), "")
        return root in shapes.BATCH_ROOTS or (with_variables and root == "vars" and user.path.variable != "item")

    return tuple(filter(reads_whole, users)), tuple(user for user in users if not reads_whole(user))


def reads_exchanges(step: Step) -> bool:
    """Return whether a batch's own paths may read its items' requests and responses, once it has ended."""
    for user in step.path_users():
        if isinstance(user, Check) and "items" in user.uses:
            return True
        if user.path.keys[:1] == ("items",) and not _ONLY_BRIEF_FIELDS.match(user.path.text):
            return True
    return False


def items_failed(outcome: Outcome, fix: str = "") -> Problem:
    """Sum up the items that failed in one problem, of the gravest kind among theirs."""
    failed = [item for item in outcome.items if item.problems]
    kinds = {problem.kind for item in failed for problem in item.problems}
    kind: ProblemKind = "fault" if "fault" in kinds else "error" if "error" in kinds else "check"
    cause = f"{len(failed)} of {len(outcome.items)} items failed"
    if unfinished := sum(bool(item.skipped) for item in outcome.items):
        cause += f", and {unfinished} did not finish"
    return Problem(kind, outcome.step.where, cause, fix)
