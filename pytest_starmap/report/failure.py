"""The report of a failure: each problem at its own line, then the exchange."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..engine.outcome import Outcome, Problem, learn_result
from ..engine.results import BatchResult
from ..errors import Fault, Where
from .checks import Diff, Explainer, fix_lines
from .display import Display, states_the_value
from .exchange import exchange_lines

_ITEMS_IN_FULL, _ITEMS_LISTED = 3, 30
_LABELS = {"check": "AssertionError", "error": "Failed", "fault": "StarmapError"}


class Block(NamedTuple):
    """A part of a report. With a place, it is a problem, laid out as pytest lays out a frame. Otherwise it is text."""

    where: Where | None
    label: str
    lines: list[str]

    @property
    def errors(self) -> list[str]:
        return [line[4:] for line in self.lines if line.startswith("E   ")]


def as_plain_text(blocks: Iterable[Block]) -> str:
    lines = []
    for block in blocks:
        if block.where:
            lines.append(f"{block.where}: {block.label}".rstrip(": "))
        lines += block.lines
    return "\n".join(lines)


def _block(where: Where, label: str, source: str, errors: list[str]) -> Block:
    lines = [f"    {source}"] if source else []
    lines += [f"E   {line}" for text in errors for line in text.split("\n")]
    return Block(where, label, lines)


def _named(label: str, outcome: Outcome) -> str:
    return f"{label} ({outcome.name})" if outcome.name else label


def _position(fault: Fault) -> tuple[str, int]:
    return (fault.where.source.name, fault.where.line) if fault.where else ("", 0)


def fault_report(faults: list[Fault], display: Display) -> str:
    """Return all the faults of a file, in the order of its lines."""
    for source in {fault.where.source for fault in faults if fault.where}:
        display.secrets.learn_source("\n".join(source.lines))
    distinct = {(str(fault.where), fault.cause): fault for fault in faults}.values()
    parts = []
    for fault in sorted(distinct, key=_position):
        cause = display.text(fault.cause)
        lines = [f"{fault.where}: {cause}" if fault.where else cause]
        if fault.where and (source_line := display.source(fault.where)):
            lines.append(f"    {source_line}")
        parts.append("\n".join([*lines, *fix_lines(fault.fix, display)]))
    return "\n\n".join(parts)


class Reporter:
    """Turns outcomes into masked text."""

    def __init__(self, display: Display, diff: Diff) -> None:
        self.display = display
        self.explain = Explainer(display, diff)

    def blocks(self, outcomes: list[Outcome]) -> list[Block]:
        """Return the report of the outcomes that failed."""
        for outcome in outcomes:
            self.learn(outcome)
        blocks = [block for outcome in outcomes for block in self._outcome(outcome, f"in {outcome.role}")]
        return blocks[:-1] if blocks[-1].lines == [""] else blocks

    def learn(self, outcome: Outcome, whole: bool = False) -> None:
        """Look for secrets in what a step received, which is put off until it is shown.

        Unless `whole`, the look ends where a failure's report does: in long lists, and at items that passed.
        """
        secrets = self.display.secrets
        learn_result(outcome.result, secrets, most=None if whole else 100)
        for checked in outcome.checks:
            if secrets.is_secret_path(trail := checked.check.path.trail):
                secrets.learn_at(checked.actual, trail)
                if states_the_value(checked.check.op.name, checked.expected):
                    secrets.learn_at(checked.expected, trail)
        for item in outcome.items if whole else [item for item in outcome.items if item.problems][:_ITEMS_LISTED]:
            self.learn(item, whole)

    def problem(self, problem: Problem) -> list[str]:
        """Return the lines that tell one problem."""
        # A cause of several lines, such as the breaches of a contract, gets room for each.
        lines = [self.display.text(problem.cause, 1000 + 500 * problem.cause.count("\n"))] if problem.cause else []
        if problem.checked:
            lines += self.explain.check(problem.checked)
        elif problem.unfound:
            extract, miss = problem.unfound
            lines.append(f"can't extract `{extract.alias}`: {self.explain.path(extract.path)} is missing")
            lines += self.explain.miss(miss, extract.path)
        if problem.note:
            lines.append(f"  note: {self.display.text(problem.note)}")
        return [f"{_LABELS[problem.kind]}: {lines[0]}", *lines[1:], *fix_lines(problem.fix, self.display)]

    def _outcome(self, outcome: Outcome, label: str) -> Iterator[Block]:
        label = self.display.text(_named(label, outcome), 200)
        for problem in outcome.problems:
            yield _block(problem.where, label, self.explain.source(problem), self.problem(problem))
        failed = [(index, item) for index, item in enumerate(outcome.items) if item.problems]
        is_batch = isinstance(outcome.result, BatchResult)
        if is_batch and len(failed) > 1:
            yield Block(None, "", ["", "failed items:", *self._listed(failed)])
        yield Block(None, "", [*exchange_lines(outcome, self.display), ""])
        for index, item in failed[:_ITEMS_IN_FULL]:
            yield from self._outcome(item, f"in items.{index}" if is_batch else "in during")

    def _listed(self, failed: list[tuple[int, Outcome]]) -> Iterator[str]:
        for index, item in failed[:_ITEMS_LISTED]:
            yield f"    {self.display.text(_named(f'items.{index}', item), 200)}: {self.problem(item.problems[0])[0]}"
        if len(failed) > _ITEMS_LISTED:
            yield f"    ... and {len(failed) - _ITEMS_LISTED:,} more"
