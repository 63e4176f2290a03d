"""The report of a failure: each problem at its own line, then the exchange."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..engine.outcome import Outcome, Problem, learn_result
from ..engine.results import BatchResult
from ..errors import Fault, Where
from .checks import Diff, Explainer, fix_lines
from .display import Display
from .exchange import exchange_lines

_ITEMS_IN_FULL, _ITEMS_LISTED = 3, 30
_LABELS = {"check": "AssertionError", "error": "Failed", "fault": "StarmapError"}


class Block(NamedTuple):
    """A problem if it has a place, laid out as pytest lays out a frame. Otherwise plain text."""

    where: Where | None
    label: str
    lines: list[str]

    @property
    def errors(self) -> list[str]:
        return [line[4:] for line in self.lines if line.startswith("E   ")]


def as_plain_text(blocks: Iterable[Block]) -> str:
    return "\n".join(
        line
        for block in blocks
        for line in [f"{block.where}: {block.label}".rstrip(": ")] * bool(block.where) + block.lines
    )


def _block(where: Where, label: str, source: str, errors: list[str]) -> Block:
    return Block(
        where, label, [f"    {source}"] * bool(source) + [f"E   {line}" for text in errors for line in text.split("\n")]
    )


def fault_report(faults: list[Fault], display: Display) -> str:
    """All the faults of a file, in the order of its lines."""
    for source in {fault.where.source for fault in faults if fault.where}:
        display.secrets.learn_source("\n".join(source.lines))
    distinct = {(str(fault.where), fault.cause): fault for fault in faults}.values()
    parts = []
    for fault in sorted(
        distinct, key=lambda fault: (fault.where.source.name, fault.where.line) if fault.where else ("", 0)
    ):
        lines = [f"{fault.where}: " * bool(fault.where) + display.text(fault.cause)]
        if fault.where and (source_line := display.source(fault.where)):
            lines.append(f"    {source_line}")
        parts.append("\n".join([*lines, *fix_lines(fault.fix, display)]))
    return "\n\n".join(parts)


class Reporter:
    def __init__(self, display: Display, diff: Diff) -> None:
        self.display = display
        self.explain = Explainer(display, diff)

    def blocks(self, outcomes: list[Outcome]) -> list[Block]:
        for outcome in outcomes:
            self.learn(outcome)
        blocks = [block for outcome in outcomes for block in self._outcome(outcome, f"in {outcome.role}")]
        return blocks[:-1] if blocks[-1].lines == [""] else blocks

    def learn(self, outcome: Outcome) -> None:
        """Secrets in responses are looked for only now, which spares every task that passes."""
        secrets = self.display.secrets
        learn_result(outcome.result, secrets)
        for checked in outcome.checks:
            if secrets.is_secret_path(checked.check.path.keys) and checked.check.op.name not in ("type", "regex"):
                secrets.learn_answer([checked.expected, checked.actual], "secret")
        for item in [item for item in outcome.items if item.problems][:_ITEMS_LISTED]:
            self.learn(item)

    def _outcome(self, outcome: Outcome, label: str) -> Iterator[Block]:
        display = self.display
        label = display.text(label + f" ({outcome.name})" * bool(outcome.name), 200)
        for problem in outcome.problems:
            yield _block(problem.where, label, self.explain.source(problem), self.problem(problem))
        failed = [(index, item) for index, item in enumerate(outcome.items) if item.problems]
        is_batch = isinstance(outcome.result, BatchResult)
        if is_batch and len(failed) > 1:
            named = (
                (f"items.{index}" + f" ({item.name})" * bool(item.name), item) for index, item in failed[:_ITEMS_LISTED]
            )
            lines = [f"    {display.text(name, 200)}: {self.problem(item.problems[0])[0]}" for name, item in named]
            more = [f"    ... and {len(failed) - _ITEMS_LISTED:,} more"] * (len(failed) > _ITEMS_LISTED)
            yield Block(None, "", ["", "failed items:", *lines, *more])
        yield Block(None, "", [*exchange_lines(outcome, display), ""])
        for index, item in failed[:_ITEMS_IN_FULL]:
            yield from self._outcome(item, f"in items.{index}" if is_batch else "in during")

    def problem(self, problem: Problem) -> list[str]:
        lines = [self.display.text(problem.cause)] * bool(problem.cause)
        if problem.checked:
            lines += self.explain.check(problem.checked)
        elif problem.unfound:
            extract, miss = problem.unfound
            lines += [
                f"can't extract `{extract.alias}`: {self.explain.path(extract.path)} is missing",
                *self.explain.miss(miss, extract.path),
            ]
        return [f"{_LABELS[problem.kind]}: {lines[0]}", *lines[1:], *fix_lines(problem.fix, self.display)]
