"""What running gave, as data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ..checks.paths import Checked, Miss
from ..errors import Fault, Where
from ..masking.secrets import Secrets
from ..model import Extract, Step
from .results import RequestResult, Result, ValueResult


class Problem(NamedTuple):
    """`check`: the answer was wrong. `error`: there was none. `fault`: the starmap is wrong, so no retry can help."""

    kind: Literal["check", "error", "fault"]
    where: Where
    cause: str = ""
    fix: str = ""
    checked: Checked | None = None
    unfound: tuple[Extract, Miss] | None = None

    @classmethod
    def of(cls, fault: Fault, where: Where) -> Problem:
        return cls("fault", fault.where or where, fault.cause, fault.fix)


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

    @property
    def is_faulty(self) -> bool:
        return any(problem.kind == "fault" for problem in self.problems)

    def fail(self, fault: Fault) -> Outcome:
        self.problems.append(Problem.of(fault, self.step.where))
        return self


def learn_result(result: Result | None, secrets: Secrets, most: int | None = 100) -> None:
    """Look for secrets in an answer. That is put off until some of it may be shown, which spares most tasks."""
    if isinstance(result, RequestResult) and result.response is not None:
        secrets.learn_answer([result.response.get("body_json"), result.response], most=most)
    elif isinstance(result, ValueResult):
        secrets.learn_answer(result.value, most=most)


class Note(NamedTuple):
    """Something that did not run, which the report must say."""

    kind: Literal["prose", "when", "cleanup"]
    where: Where
    text: str


@dataclass
class Journal:
    """What happened during one pytest item. Outcomes are kept only when asked for, so responses can be freed."""

    keeps_outcomes: bool = False
    outcomes: list[Outcome] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    interrupted: list[Outcome] = field(default_factory=list)  # cleanup that failed after Ctrl-C or a timeout
    running: Where | None = None

    def record(self, outcome: Outcome) -> None:
        if self.keeps_outcomes:
            self.outcomes.append(outcome)
