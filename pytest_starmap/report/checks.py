"""Explains a check that failed, or an alias that was not found."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from ..checks.ops import first_difference
from ..checks.paths import Checked, Miss, Path
from ..engine.outcome import Problem
from ..errors import suggest
from ..masking.secrets import MASK
from ..values.data import MISSING, a_type, as_text, list_index
from .display import Display, cut, printable, states_the_value

Diff = Callable[[Any, Any], list[str]]
_DIFFABLE = 5000


def fix_lines(fix: str, display: Display) -> list[str]:
    return [f"  fix: {display.text(fix)}"] if fix else []


class Explainer:
    def __init__(self, display: Display, diff: Diff) -> None:
        self.display = display
        self.diff = diff

    def source(self, problem: Problem) -> str:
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
        is_secret = self.display.secrets.is_secret_path(checked.check.path.trail)
        return is_secret and states_the_value(checked.check.op.name, checked.expected)

    def path(self, path: Path) -> str:
        return printable(cut(self.display.secrets.source(path.text), 300))

    def check(self, checked: Checked) -> list[str]:
        display, check = self.display, checked.check
        keys, takes_value = check.path.trail, check.op.accepts is not None
        claim = f"{'each ' * check.each}{self.path(check.path)} {check.op.name}"
        claim += f" {display.expected(checked.expected, keys, check.op.name, 60)}" * takes_value
        if checked.passed:
            return [f"  {claim}"]
        if checked.miss:
            return [f"{claim}, but the path is missing", *self.miss(checked.miss, check.path)]
        lines = [
            f"{claim}, but it is {display.at(checked.actual, keys, 60)}",
            f"  actual:   {display.typed(checked.actual, keys)}",
        ]
        lines += [f"  expected: {display.typed(checked.expected, keys, check.op.name)}"] * takes_value
        inner = checked.inner
        if check.op.name == "eq" and not check.each and isinstance(checked.actual, dict | list):
            inner = first_difference(checked.actual, checked.expected, exact=True)
        if inner and (inner[0] or checked.reason):
            inner_keys, actual, expected = keys + inner[0], inner[1], inner[2]
            wanted = f", expected {display.typed(expected, inner_keys, check.op.name)}" * takes_value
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

    def miss(self, miss: Miss, path: Path) -> list[str]:
        there, reached = miss.there, printable(self.display.secrets.source(miss.reached)) or "the result"
        keys = tuple(key for key in path.trail if key in miss.reached)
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
                *fix_lines(hint * hint.startswith("did"), self.display),
            ]
        lines = [f"  {reached} is {a_type(there)} with no `{miss.wanted}`: {self.display.at(there, keys)}"]
        if there is None or there is MISSING:
            return [f"  {reached} is null"]
        if miss.many:
            lines = [f"  no element of {reached} has `{miss.wanted}`: {self.display.at(there, keys)}"]
            lines += fix_lines(
                "to take one of the matches, write |first or |last" * (list_index(miss.wanted) is not None),
                self.display,
            )
        return lines
