"""The report of a failure: each problem at its own line, then the exchange."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from ..checks.ops import first_difference
from ..checks.paths import Checked, Miss, Path
from ..engine.outcome import Outcome, Problem, learn_result
from ..errors import Fault, Where, suggest
from ..masking.secrets import MASK
from ..values.data import MISSING, a_type, as_text, list_index
from .display import Display, cut, printable
from .exchange import exchange_lines

Diff = Callable[[Any, Any], list[str]]
_ITEMS_IN_FULL, _ITEMS_LISTED, _DIFFABLE = 3, 30, 5000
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


def _fix(fix: str, display: Display) -> list[str]:
    return [f"  fix: {display.text(fix)}"] if fix else []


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
        parts.append("\n".join([*lines, *_fix(fault.fix, display)]))
    return "\n\n".join(parts)


class Reporter:
    def __init__(self, display: Display, diff: Diff) -> None:
        self.display = display
        self.diff = diff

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
            yield _block(problem.where, label, self._source(problem), self.problem(problem))
        failed = [(index, item) for index, item in enumerate(outcome.items) if item.problems]
        is_batch = outcome.result is not None and "summary" in outcome.result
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

    def _source(self, problem: Problem) -> str:
        line, checked = self.display.source(problem.where), problem.checked
        if (
            checked
            and self._hides(checked)
            and isinstance(checked.check.value, str | int | float)
            and checked.expected != ""
        ):
            # A short secret, written as the value that is expected.
            before, found, after = line.rpartition(as_text(checked.check.value))
            return before + MASK + after if found else line
        return line

    def _hides(self, checked: Checked) -> bool:
        return self.display.secrets.is_secret_path(checked.check.path.keys) and checked.check.op.name != "type"

    def problem(self, problem: Problem) -> list[str]:
        lines = [self.display.text(problem.cause)] * bool(problem.cause)
        if problem.checked:
            lines += self._check(problem.checked)
        elif problem.unfound:
            extract, miss = problem.unfound
            lines += [
                f"can't extract `{extract.alias}`: {self._path(extract.path)} is missing",
                *self._miss(miss, extract.path),
            ]
        return [f"{_LABELS[problem.kind]}: {lines[0]}", *lines[1:], *_fix(problem.fix, self.display)]

    def _path(self, path: Path) -> str:
        return printable(cut(self.display.secrets.source(path.text), 300))

    def _check(self, checked: Checked) -> list[str]:
        display, check = self.display, checked.check
        keys, takes_value = check.path.keys, check.op.accepts is not None
        wanted_keys = keys if check.op.name != "type" else ()
        claim = f"{'each ' * check.each}{self._path(check.path)} {check.op.name}"
        claim += f" {display.at(checked.expected, wanted_keys, 60)}" * takes_value
        if checked.passed:
            return [f"  {claim}"]
        if checked.miss:
            return [f"{claim}, but the path is missing", *self._miss(checked.miss, check.path)]
        lines = [
            f"{claim}, but it is {display.at(checked.actual, keys, 60)}",
            f"  actual:   {display.typed(checked.actual, keys)}",
        ]
        lines += [f"  expected: {display.typed(checked.expected, wanted_keys)}"] * takes_value
        inner = checked.inner
        if check.op.name == "eq" and not check.each and isinstance(checked.actual, dict | list):
            inner = first_difference(checked.actual, checked.expected, exact=True)
        if inner and (inner[0] or checked.reason):
            inner_keys, actual, expected = keys + inner[0], inner[1], inner[2]
            wanted = f", expected {display.typed(expected, inner_keys)}" * takes_value
            lines.append(
                f"  at {display.text('.'.join(inner[0])) or 'the top'}: {display.typed(actual, inner_keys)}{wanted}"
            )
        lines += [f"  {display.text(checked.reason)}"] * bool(checked.reason)
        if check.op.name == "eq" and not self._hides(checked):
            lines += self._diff(*(inner[1:] if check.each and inner else (checked.actual, checked.expected)))
        return lines

    def _diff(self, actual: Any, expected: Any) -> list[str]:
        if not any(isinstance(actual, kind) and isinstance(expected, kind) for kind in (str, list, dict)):
            return []
        sides = [self.display.masked(side, size=_DIFFABLE) for side in (actual, expected)]
        if isinstance(actual, str) and max(map(len, sides)) > _DIFFABLE:
            # difflib takes minutes on long text, so it gets only the part where the two differ.
            at = next((i for i, (a, b) in enumerate(zip(*sides, strict=False)) if a != b), min(map(len, sides)))
            return [f"  from character {at:,}:", *self._diff(*(side[at : at + 60] for side in sides))]
        if sides[0] == sides[1] or len(json.dumps(sides)) > 2 * _DIFFABLE:
            return []
        lines = [line for line in self.diff(*sides)[1:] if line.strip() and not line.startswith(("Omitting", "Use -v"))]
        most = 20 * self.display.scale
        return [f"  {printable(cut(line, 300))}" for line in lines[:most]] + ["  ..."] * (len(lines) > most)

    def _miss(self, miss: Miss, path: Path) -> list[str]:
        there, reached = miss.there, printable(self.display.secrets.source(miss.reached)) or "the result"
        keys = tuple(key for key in path.keys if key in miss.reached)
        if miss.wanted.endswith("_json") and isinstance(there, dict) and "makers" in dir(there):
            return [
                f"  {reached} has no {miss.wanted}: " + ("what arrived is not JSON" if there else "nothing arrived")
            ]
        if miss.broken:
            return [f"  {reached} is {self.display.typed(there, keys)}", f"  {self.display.text(miss.broken)}"]
        if isinstance(there, dict) and there:
            hint = suggest(miss.wanted, map(str, there), "")
            names = self.display.text(", ".join(map(str, list(there)[:30])) + ", ..." * (len(there) > 30))
            return [
                f"  {reached} has no `{miss.wanted}`; it has {names}",
                *_fix(hint * hint.startswith("did"), self.display),
            ]
        lines = [f"  {reached} is {a_type(there)} with no `{miss.wanted}`: {self.display.at(there, keys)}"]
        if there is None or there is MISSING:
            return [f"  {reached} is null"]
        if miss.many:
            lines = [f"  no element of {reached} has `{miss.wanted}`: {self.display.at(there, keys)}"]
            lines += _fix(
                "to take one of the matches, write |first or |last" * (list_index(miss.wanted) is not None),
                self.display,
            )
        return lines
