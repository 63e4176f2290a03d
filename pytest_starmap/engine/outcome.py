"""What running gave, as data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ..checks.records import Checked, Miss
from ..errors import Fault, Faults, Where, faults_of
from ..masking.secrets import Secrets
from ..model import Extract, Step
from ..request.oauth2 import NoToken
from .brake import Stopped
from .results import RequestResult, Result, ValueResult

ProblemKind = Literal["check", "error", "fault"]
NoteKind = Literal["prose", "unchecked", "when", "cleanup", "turn", "snapshot"]
Verdict = Literal["passed", "unchecked", "failed", "xfailed", "skipped"]
MEETS_NEEDS: tuple[Verdict, ...] = ("passed", "unchecked")


class Problem(NamedTuple):
    """`check`: the answer was wrong. `error`: there was none. `fault`: the starmap is wrong, so no retry can help."""

    kind: ProblemKind
    where: Where
    cause: str = ""
    fix: str = ""
    checked: Checked | None = None
    unfound: tuple[Extract, Miss] | None = None
    note: str = ""  # a circumstance that may explain it

    @classmethod
    def of(cls, fault: Fault, where: Where) -> Problem:
        is_error = isinstance(fault, Stopped) or (isinstance(fault, NoToken) and not fault.is_final)
        return cls("error" if is_error else "fault", fault.where or where, fault.cause, fault.fix)


@dataclass(slots=True, eq=False)
class Outcome:
    """One run of a step, or of an item of a batch."""

    step: Step
    role: str
    result: Result | None = None
    name: str = ""
    checks: list[Checked] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    items: list[Outcome] = field(default_factory=list)
    skipped: str = ""
    variables: dict[str, Any] = field(default_factory=dict)  # those it used, kept only if it failed
    attempt: int = 1
    started: float = 0.0  # seconds since the epoch
    seconds: float = 0.0  # how long it took, with preparing and checking
    breaks_contract: bool = False

    @property
    def is_faulty(self) -> bool:
        return any(problem.kind == "fault" for problem in self.problems)

    @property
    def is_beyond_excuse(self) -> bool:
        """Whether neither a later try of `poll` nor a batch's bound on failures may let it pass."""
        return self.is_faulty or self.breaks_contract or any(item.breaks_contract for item in self.items)

    def fail(self, fault: Fault) -> Outcome:
        self.problems.append(Problem.of(fault, self.step.where))
        return self


def failure_at(where: Where, role: str, kind: ProblemKind, cause: str, fix: str = "") -> Outcome:
    """Return the outcome of a failure that belongs to no step."""
    return Outcome(Step(where), role, problems=[Problem(kind, where, cause, fix)])


def unrunnable(role: str, where: Where, error: Fault | Faults) -> Outcome:
    """Return the outcome of something that could not begin."""
    return Outcome(Step(where), role, problems=[Problem.of(fault, where) for fault in faults_of(error)])


def only_checks_failed(failed: list[Outcome]) -> bool:
    """Return whether all that failed is checks of a body or a rule, which is all that `xfail` excuses."""
    return all(
        problem.kind == "check" and outcome.role.startswith(("body", "rule"))
        for outcome in failed
        for problem in outcome.problems
    )


def learn_result(result: Result | None, secrets: Secrets, most: int | None = 100) -> None:
    """Look for secrets in an answer. That is put off until some of it may be shown, which spares most tasks."""
    if isinstance(result, RequestResult) and result.response is not None:
        secrets.learn_answer([result.response.get("body_json"), result.response], most=most)
    elif isinstance(result, ValueResult):
        secrets.learn_answer(result.value, most=most)


class Note(NamedTuple):
    """Something that did not run, which the report must say."""

    kind: NoteKind
    where: Where
    text: str


@dataclass(slots=True)
class Journal:
    """What happened during a stage. Outcomes are kept only when asked for, so that responses can be freed."""

    keeps_outcomes: bool = False
    outcomes: list[Outcome] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
