"""Turns a test's outcomes into the rows of its waterfall."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TypeVar

from ...checks.records import Checked
from ...engine.outcome import Outcome
from ...engine.results import BatchResult, RequestResult
from ...errors import Where
from ...model import Step
from ...values.data import MISSING
from ..display import cut, printable
from ..exchange import exchange_sections
from ..failure import Reporter
from .histogram import histogram
from .records import Bar, StepDetail, StepEnding, StepRow

T = TypeVar("T")
_MOST_STEPS, _MOST_TRIES, _MOST_BARS = 200, 6, 100
_FAILED_ITEMS, _SLOWEST_ITEMS, _ALL_ITEMS_UP_TO = 20, 5, 20
_MOST_SOURCE_LINES, _MOST_CHECKS = 40, 100


class Waterfall:
    """The rows of one test. `attempts` counts the attempts that it took."""

    def __init__(self, outcomes: list[Outcome], attempts: int, reporter: Reporter) -> None:
        self._reporter = reporter
        self._display = reporter.display
        self._attempts = attempts
        for outcome in outcomes:
            reporter.learn(outcome)
        groups = _grouped(outcomes)
        shown = _ends(groups, _MOST_STEPS)
        shown += [tries for tries in groups if tries[-1].problems and tries not in shown][:_MOST_STEPS]
        self.rows = [self._step_row(tries) for tries in sorted(shown, key=lambda tries: tries[0].started)]
        self.left_out = len(groups) - len(shown)
        self.tags = [f"{attempts} attempts"] if attempts > 1 else []
        if polls := [len(tries) for tries in groups if len(tries) > 1 and tries[0].step.poll]:
            self.tags.append(f"polled {sum(polls):,}×")
        if items := sum(len(outcome.items) for outcome in outcomes if outcome.step.is_batch):
            self.tags.append(f"{items:,} items" if items > 1 else "1 item")

    def _step_row(self, tries: list[Outcome]) -> StepRow:
        last = tries[-1]
        # Hooks around the test belong to no attempt, and cleanup that fails ends the test.
        was_replaced = last.attempt < self._attempts and last.role.startswith(("body", "prefix", "rule", "item_prefix"))
        tags = [] if last.role == "body" else [self._display.text(last.role, 80)]
        if self._attempts > 1 and not last.role.startswith(("loop", "round", "starmap_setup")):
            tags.append(f"attempt {last.attempt}")
        if len(tries) == 1:
            return self._row(last, tags, was_replaced)
        word = "try" if last.step.poll else "run"
        tags.append(f"polled {len(tries):,}×" if last.step.poll else f"{len(tries):,} runs")
        numbered = _ends(list(enumerate(tries, 1)), _MOST_TRIES)
        return StepRow(
            title=self._title(last),
            at=str(last.step.where),
            ending=_ending(last, was_replaced),
            bars=[_bar(each, was_replaced or each is not last) for each in _thinned(tries, _MOST_BARS)],
            tags=tags,
            rows=[self._row(each, [f"{word} {n:,}"], was_replaced or each is not last) for n, each in numbered],
            left_out=len(tries) - len(numbered),
        )

    def _row(self, outcome: Outcome, tags: list[str], was_replaced: bool) -> StepRow:
        self._reporter.learn(outcome)
        row = StepRow(
            title=self._title(outcome),
            at=str(outcome.step.where),
            ending=_ending(outcome, was_replaced),
            bars=[_bar(outcome, was_replaced)] if outcome.started else [],
            tags=[*tags, outcome.skipped] if outcome.skipped else tags,
            detail=self._detail(outcome),
        )
        if isinstance(outcome.result, BatchResult):
            shown = _notable_items(outcome.items)
            row["rows"] = [self._row(outcome.items[index], tags, was_replaced) for index, tags in shown.items()]
            row["left_out"] = len(outcome.items) - len(shown)
            if spread := histogram(outcome.items):
                row["histogram"] = spread
        return row

    def _title(self, outcome: Outcome) -> str:
        step, result = outcome.step, outcome.result
        if isinstance(result, RequestResult):
            title = self._request_title(result)
        elif isinstance(result, BatchResult):
            title = f"batch: {result.summary.passed:,} of {result.summary.total:,} passed"
        elif step.security:
            title = f"security {step.security.data.get('kind', '')}"
        else:
            title = f"{step.action} {step.call or step.use}".strip() or ("checks" if step.checks else outcome.role)
        return self._display.text(f"{outcome.name}: {title}" if outcome.name else title, 150)

    def _request_title(self, result: RequestResult) -> str:
        fields, response = result.request, {} if result.response is None else result.response
        # The URL is masked whole, since a secret's name may stand in the part that is left out.
        address = self._display.secrets.text(str(fields.get("url") or ""))
        if "method" in fields:
            words = [fields["method"], _without_origin(address)]
        else:
            words = [result.kind, fields.get("action") or fields.get("rpc") or _without_origin(address)]
        answer = result.error.type if result.error else response.get("status", response.get("code"))
        title = " ".join(str(word) for word in words if word)
        return cut(title, 120) if answer is None else f"{cut(title, 120)} → {answer}"

    def _detail(self, outcome: Outcome) -> StepDetail:
        blamed = {problem.where: self._reporter.explain.source(problem) for problem in outcome.problems}
        sections = exchange_sections(outcome, self._display)
        return StepDetail(
            source=[self._source_line(where, blamed) for where in _lines_of(outcome.step)],
            problems=["\n".join(self._reporter.problem(problem)) for problem in outcome.problems[:_MOST_CHECKS]],
            checks=[(checked.passed, self._claim(checked)) for checked in outcome.checks[:_MOST_CHECKS]],
            sections={title: "\n".join(lines) for title, lines in sections.items()},
        )

    def _source_line(self, where: Where, blamed: dict[Where, str]) -> tuple[int, str, bool]:
        line = where.text()
        indent = line[: len(line) - len(line.lstrip(" "))]
        return where.line, indent + (blamed.get(where) or self._display.source(where)), where in blamed

    def _claim(self, checked: Checked) -> str:
        check, display = checked.check, self._display
        words = [self._reporter.explain.path(check.path), check.op.name]
        if check.each:
            words.insert(0, "each")
        if check.op.accepts:
            words.append(display.expected(checked.expected, check.path.trail, check.op.name, 60))
        if checked.actual is not MISSING and not (checked.passed and check.op.name == "eq"):
            words.append(f"(it is {display.at(checked.actual, check.path.trail, 60)})")
        return printable(" ".join(words))


def _grouped(outcomes: list[Outcome]) -> list[list[Outcome]]:
    """Put the tries of each poll, and the runs of each `while`, together. Other steps stand alone."""
    groups: list[list[Outcome]] = []
    for (step, _, _), same in itertools.groupby(outcomes, lambda each: (each.step, each.role, each.attempt)):
        if step.poll or step.repeat_while:
            groups.append(list(same))
        else:
            groups += [[outcome] for outcome in same]
    return groups


def _ends(parts: Sequence[T], most: int) -> list[T]:
    return list(parts) if len(parts) <= most else [*parts[: most // 2], *parts[-most // 2 :]]


def _thinned(tries: list[Outcome], most: int) -> list[Outcome]:
    """Return at most about `most` tries, evenly spread and ending in the last."""
    return tries[:: -(len(tries) // most + 1)][::-1]


def _notable_items(items: list[Outcome]) -> dict[int, list[str]]:
    """Return the items to show, as tags by position: all of a small batch, else some that failed and the slowest."""
    positions = range(len(items))
    if len(items) <= _ALL_ITEMS_UP_TO:
        return {index: [f"items.{index}"] for index in positions}
    failed = [index for index in positions if items[index].problems][:_FAILED_ITEMS]
    slowest = sorted(positions, key=lambda index: -items[index].seconds)[:_SLOWEST_ITEMS]
    shown = {index: [f"items.{index}"] for index in sorted({*failed, *slowest})}
    for index in slowest:
        shown[index].append("among the slowest")
    return shown


def _ending(outcome: Outcome, was_replaced: bool) -> StepEnding:
    if outcome.skipped:
        return "skipped"
    if not outcome.problems:
        return "passed"
    return "retried" if was_replaced else "failed"


def _bar(outcome: Outcome, was_replaced: bool) -> Bar:
    return round(outcome.started, 4), round(outcome.seconds, 4), _ending(outcome, was_replaced)


def _without_origin(url: str) -> str:
    _, scheme_end, rest = url.partition("://")
    return "/" + rest.partition("/")[2] if scheme_end and "/" in rest else url


def _lines_of(step: Step) -> list[Where]:
    """Return the lines that a step is written on: from its first part to its last, and what is indented below that."""
    where, lines = step.where, step.where.source.lines
    if not 0 < where.line <= len(lines):
        return []
    places = [where, *(user.where for user in step.path_users()), *(inner.where for inner in step.items + step.during)]
    places += [variable.where for variable in step.variables]
    places += [fields.where for fields in (step.request, step.security, step.env) if fields]
    settings = (step.when, step.foreach, step.concurrency, step.fail_fast, step.max, step.poll and step.poll.timeout)
    places += [setting.where for setting in settings if setting]
    numbers = [place.line for place in places if place.source is where.source and 0 < place.line <= len(lines)]
    last, depth = max(numbers), _indent(where.text())
    while last < len(lines) and lines[last].strip() and _indent(lines[last]) > depth:
        last += 1
    first = min(numbers)
    return [where.to(number) for number in range(first, min(last + 1, first + _MOST_SOURCE_LINES))]


def _indent(line: str) -> int:
    # Hooks may stand in comment lines, as in `#   request: ...`.
    return len(line) - len(line.lstrip("# "))
