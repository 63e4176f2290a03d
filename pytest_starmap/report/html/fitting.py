"""Cuts a large run's records until the page is small enough to open at once. Failures are cut last."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator

from ..display import cut
from .records import StepRow, TestRow

MOST_BYTES = 16_000_000
FAILURES = ("failed", "error", "interrupted")
_SHORT_TEXT = 300


def as_json(value: object) -> str:
    """Return JSON that is safe inside a <script> element, which only `<` could end."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _size(test: TestRow) -> int:
    return len(as_json(test).encode(errors="replace"))


def _all_rows(rows: list[StepRow]) -> Iterator[StepRow]:
    for row in rows:
        yield row
        yield from _all_rows(row.get("rows", []))


def _shorten_exchanges(test: TestRow) -> None:
    for row in _all_rows(test.get("rows", [])):
        if detail := row.get("detail"):
            detail["sections"] = {title: cut(text, _SHORT_TEXT) for title, text in detail["sections"].items()}


def _drop_details(test: TestRow) -> None:
    for row in _all_rows(test.get("rows", [])):
        row.pop("detail", None)


def _drop_steps(test: TestRow) -> None:
    test["left_out"] = test.get("left_out", 0) + len(test.pop("rows", []))
    if "message" in test:
        test["message"] = cut(test["message"], 2 * _SHORT_TEXT)


_CUTS: dict[str, Callable[[TestRow], None]] = {
    "requests and responses are cut short": _shorten_exchanges,
    "steps have no details": _drop_details,
    "steps are left out": _drop_steps,
}


def fit(tests: list[TestRow], most_bytes: int = MOST_BYTES) -> str:
    """Cut the tests in place, the last ones first. Return a sentence that says what went, if anything did."""
    sizes = [_size(test) for test in tests]
    excess = sum(sizes) - most_bytes
    deepest_cuts: dict[int, str] = {}
    for of_failures in (False, True):
        chosen = [index for index, test in enumerate(tests) if (test["outcome"] in FAILURES) == of_failures]
        for what, apply in _CUTS.items():
            for index in reversed(chosen):
                if excess <= 0:
                    break
                apply(tests[index])
                if (saved := sizes[index] - _size(tests[index])) > 0:
                    sizes[index], excess, deepest_cuts[index] = sizes[index] - saved, excess - saved, what
    counts = {what: list(deepest_cuts.values()).count(what) for what in _CUTS}
    told = "; ".join(f"in {count:,} tests {what}" for what, count in counts.items() if count)
    return told and f"To keep this page small, {told}. --starmap-evidence keeps everything."
