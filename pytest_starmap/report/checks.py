"""Explains a check that failed, or an alias that was not found."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

from ..checks.absence import OTHER_ACCENTS, differ_only_in_accents, keys_of
from ..checks.differences import Difference
from ..checks.placeholders import KINDS, Placeholder
from ..checks.records import Checked, Miss, Path
from ..engine.outcome import Problem
from ..errors import suggest
from ..masking.secrets import MASK
from ..values.data import MISSING, Lazy, a_type, as_text, type_name
from .display import Display, Keys, cut, printable

# pytest's explanation of how two texts differ.
Diff = Callable[[Any, Any], list[str]]
_DIFFABLE = 5000
_LISTED = 100
_SHOWN = 100  # characters of each side of a difference
_PLAIN_KEY = re.compile(r"""[^\s.\[\]|=!<>{}"'()]+""")


def fix_lines(fix: str, display: Display) -> list[str]:
    return [f"  fix: {display.text(fix)}"] if fix else []


def _spelled(keys: Keys) -> str:
    """Return keys as they are written in a path."""
    return "".join(f".{key}" if _PLAIN_KEY.fullmatch(key) else f'["{key}"]' for key in keys).removeprefix(".")


class Explainer:
    """Words what went wrong with one check or extract."""

    def __init__(self, display: Display, diff: Diff) -> None:
        self.display = display
        self.diff = diff

    def source(self, problem: Problem) -> str:
        """Return the line that the problem is on. A short secret that it states as the expected value is masked."""
        checked, secret = problem.checked, ""
        if checked and isinstance(checked.check.value, str | int | float):
            shown = self.display.expected(checked.expected, checked.check.path.trail, checked.check.op.name)
            secret = as_text(checked.check.value) if MASK in shown else ""
        return self.display.source(problem.where, secret)

    def path(self, path: Path) -> str:
        return printable(cut(self.display.secrets.source(path.text), 300))

    def check(self, checked: Checked) -> list[str]:
        display, check, keys = self.display, checked.check, checked.check.path.trail
        claim = self._claim(checked)
        reason = [f"  {display.text(checked.reason)}"] if checked.reason else []
        if checked.passed:
            return [f"  {claim}"]
        if checked.expected is MISSING:
            return [f"{claim}, but the result does not have that value", *reason]
        if miss := checked.miss:
            verdict = "the path is missing"
            if reason or (miss.broken and check.op.name in ("not_exists", "empty")):
                verdict = "that could not have been seen"
            elif miss.broken and check.path.parts[miss.position].kind == "filter":
                verdict = "the filter could not have matched"
            return [f"{claim}, but {verdict}", *(reason or self.miss(miss, check.path))]
        if any(difference.keys or difference.reason for difference in checked.differences):
            return [f"{claim}, but {self._tally(checked)}", *self.differences(checked.differences, keys)]
        # For a snapshot, this is what the file holds and not its name.
        expected = checked.differences[0].expected if checked.differences else checked.expected
        lines = [
            f"{claim}, but it is {display.at(checked.actual, keys, 60)}",
            f"  actual:   {display.typed(checked.actual, keys)}",
        ]
        if check.op.accepts:
            lines.append(f"  expected: {self._expected(expected, keys, check.op.name)}")
        if check.op.name == "eq":
            lines += self._text_diff(checked.actual, expected, keys)
        return lines + reason

    def _claim(self, checked: Checked) -> str:
        check = checked.check
        words = ["each"] if check.each else []
        words += [self.path(check.path), check.op.name]
        if checked.expected is MISSING:
            words.append(self.display.secrets.source(getattr(check.value, "text", "a value from the result")))
        elif check.op.accepts:
            words.append(self.display.expected(checked.expected, check.path.trail, check.op.name, 60))
        if check.any_order:
            words.append("in any order")
        return " ".join(words)

    def _tally(self, checked: Checked) -> str:
        count = len(checked.differences)
        return "there is 1 difference" if count == 1 else f"there are {count:,} differences"

    def _expected(self, value: Any, keys: Keys, op: str) -> str:
        if isinstance(value, Placeholder):
            return printable(self.display.secrets.pattern(str(value)))
        return self.display.typed(value, keys, op)

    def differences(self, differences: Sequence[Difference], keys: Keys) -> list[str]:
        """Return a line for each difference in the value at these keys."""
        most = _LISTED * self.display.scale
        lines = [line for difference in differences[:most] for line in self._difference(difference, keys)]
        if len(differences) > most:
            lines.append(f"  ... and {len(differences) - most:,} more; -vv lists 20 times as many")
        return lines

    def _difference(self, difference: Difference, outer_keys: Keys) -> list[str]:
        display, (own_keys, actual, expected, reason) = self.display, difference
        keys = outer_keys + own_keys
        place = f"  at {display.text(_spelled(own_keys), 200) or 'the top'}"
        start = f"{place}: {self._side(actual, keys)}"
        if reason:
            return [f"{start}; {display.text(reason, 300)}"]
        if expected is MISSING:
            return [f"{start}, which is not expected"]
        line = f"{start}, expected {self._side(expected, keys)}"
        if not isinstance(expected, str) or isinstance(expected, Placeholder):
            return [line]
        if re.fullmatch(r"<\w+\??>", expected):
            return [line, f"    that is text, and no placeholder of `matches`; {suggest(expected.strip('<?>'), KINDS)}"]
        if differ_only_in_accents(actual, expected):
            return [line, f"    {OTHER_ACCENTS}"]
        if len(expected) > _SHOWN and (diff := self._text_diff(actual, expected, keys, 0)):
            return [f"{place}: the text differs", *(f"  {line}" for line in diff)]
        return [line]

    def _side(self, value: Any, keys: Keys) -> str:
        if isinstance(value, Placeholder):
            return self._expected(value, keys, "matches")
        shown = self.display.at(value, keys, _SHOWN)
        is_typed = value is MISSING or value is None or isinstance(value, dict | list)
        return shown if is_typed else f"{shown} ({type_name(value)})"

    def _text_diff(self, actual: Any, expected: Any, keys: Keys, whole_up_to: int = _DIFFABLE) -> list[str]:
        """Return lines that point to where two texts differ."""
        if not (isinstance(actual, str) and isinstance(expected, str)):
            return []
        if differ_only_in_accents(actual, expected):
            return [f"  {OTHER_ACCENTS}"]
        sides, lines = [self.display.secrets.value_at(side, keys) for side in (actual, expected)], []
        if sides[0] == sides[1] or self.display.secrets.is_secret_path(keys):
            return []
        if max(map(len, sides)) > whole_up_to:
            # difflib takes minutes on long text, so it gets only the part where the two differ.
            at = next((i for i, (a, b) in enumerate(zip(*sides, strict=False)) if a != b), min(map(len, sides)))
            sides, lines = [side[at : at + 60] for side in sides], [f"from character {at:,}:"]
        lines += [
            line for line in self.diff(*sides)[1:] if line.strip() and not line.startswith(("Skipping", "Use -v"))
        ]
        most = 20 * self.display.scale
        shown = [f"  {printable(cut(line, 300))}" for line in lines[:most]]
        return [*shown, "  ..."] if len(lines) > most else shown

    def miss(self, miss: Miss, path: Path) -> list[str]:
        display, there = self.display, miss.there
        reached = printable(display.secrets.source(miss.reached)) or "the result"
        keys = tuple(key for key in path.trail if key in miss.reached)
        if miss.wanted.endswith("_json") and isinstance(there, Lazy):
            arrived = "what arrived is not JSON" if there else "nothing arrived"
            return [f"  {reached} has no {miss.wanted}: {arrived}"]
        if miss.broken:
            lines = [f"  {reached} is {display.typed(there, keys)}", f"  {display.text(miss.broken)}"]
            return lines + fix_lines(miss.fix, display)
        if there is None:
            return [f"  {reached} is null"]
        if miss.many:
            line = f"  no element of {reached} has `{miss.wanted}`: {display.at(there, keys)}"
            return [line, *self._near(miss.wanted, [key for element in there[:100] for key in keys_of(element)])]
        if isinstance(there, dict) and there:
            names = [str(name) for name in there]
            listed = display.text(", ".join([*names[:30], "..."] if len(names) > 30 else names))
            return [f"  {reached} has no `{miss.wanted}`; it has {listed}", *self._near(miss.wanted, names)]
        return [f"  {reached} is {a_type(there)} with no `{miss.wanted}`: {display.at(there, keys)}"]

    def _near(self, wanted: str, names: list[str]) -> list[str]:
        hint = suggest(wanted, names, "")
        return fix_lines(hint, self.display) if hint.startswith("did") else []
