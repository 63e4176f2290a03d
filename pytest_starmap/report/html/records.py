"""What the page shows, as JSON. All text in it is masked. Times are in seconds, and moments count from the epoch."""

from __future__ import annotations

from typing import Literal, NotRequired, TypedDict

# A step is `retried` if it failed and a later try or attempt took its place.
StepEnding = Literal["passed", "failed", "retried", "skipped"]
Bar = tuple[float, float, StepEnding]  # when it started, how long it took, and how it ended


class Histogram(TypedDict):
    """The latencies of a batch's items, in milliseconds. Bin n reaches from `edges[n]` to `edges[n + 1]`."""

    edges: list[float]
    passed: list[int]
    failed: list[int]
    percentiles: dict[str, float]


class StepDetail(TypedDict):
    """What opens below a step."""

    source: list[tuple[int, str, bool]]  # each line's number, its text, and whether a problem points at it
    problems: list[str]
    checks: list[tuple[bool, str]]
    sections: dict[str, str]  # the request, the response and the command that repeats it, by title


class StepRow(TypedDict):
    """One row of a test's waterfall: a step, all the tries of a poll, or an item of a batch."""

    title: str
    at: str
    ending: StepEnding
    bars: list[Bar]
    tags: list[str]
    detail: NotRequired[StepDetail]
    histogram: NotRequired[Histogram]
    rows: NotRequired[list[StepRow]]
    left_out: NotRequired[int]  # how many more rows there were


class TestRow(TypedDict):
    """One test: a task, a Python test, or a file that could not be collected."""

    id: str
    outcome: str
    started: float
    seconds: float
    message: NotRequired[str]  # the report of its failure, or why it was skipped
    notes: NotRequired[list[str]]
    tags: NotRequired[list[str]]
    is_uncollected: NotRequired[bool]
    worker: NotRequired[str]
    rows: NotRequired[list[StepRow]]
    left_out: NotRequired[int]


class OperationRow(TypedDict):
    """One operation of an API document."""

    name: str
    answered: bool
    statuses: dict[str, bool]  # whether each documented status was seen


class DocumentRow(TypedDict):
    """The coverage of one API document."""

    name: str
    operations: list[OperationRow]
    accepted: list[str]  # the breaches that `accept` lets through


class RunRecord(TypedDict):
    """The whole page."""

    title: str
    started: float
    seconds: float
    facts: list[str]
    notices: list[str]  # what the reader must know to trust the rest, such as that the run was stopped
    is_complete: bool
    tests: list[TestRow]
    coverage: list[DocumentRow]
