"""One JSON file for each item, with all that it did."""

from __future__ import annotations

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from ..checks.paths import Checked
from ..engine.outcome import Journal, Outcome, learn_result
from ..engine.results import BatchResult
from ..model import Script
from ..values.data import MISSING
from .failure import Reporter

FORMAT = 1


def write_evidence(
    folder: Path, head: dict[str, Any], rule: Script | None, journal: Journal, reporter: Reporter
) -> None:
    """`head` holds the item's `id`, and what else pytest knows of it."""
    secrets = reporter.display.secrets
    for outcome in journal.outcomes:
        _learn(outcome, reporter)
    document = {
        "format": FORMAT,
        **head,
        "rule": rule and "\n".join(map(secrets.source, rule.text.split("\n"))),
        "steps": [_step(outcome, reporter) for outcome in journal.outcomes],
        "notes": [{"at": str(note.where), "text": secrets.text(note.text)} for note in journal.notes],
    }
    # The digest keeps apart ids that differ only in case, or in what a file name can't hold.
    readable = re.sub(r"[^\w.-]+", "_", head["id"]).encode()[-150:].decode(errors="ignore").strip("._")
    path = folder / f"{readable}-{hashlib.sha256(head['id'].encode(errors='replace')).hexdigest()[:8]}.json"
    # Renamed into place, so that Ctrl-C never leaves half a file.
    partial = path.with_suffix(".partial")
    try:
        partial.write_text(json.dumps(document, ensure_ascii=False, indent=1), "utf-8", "backslashreplace")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _learn(outcome: Outcome, reporter: Reporter) -> None:
    learn_result(outcome.result, reporter.display.secrets, most=None)
    reporter.learn(outcome)
    for item in outcome.items:
        _learn(item, reporter)


def _step(outcome: Outcome, reporter: Reporter) -> dict[str, Any]:
    secrets = reporter.display.secrets
    result = outcome.result and {key: value for key, value in outcome.result.mapping().items() if key != "items"}
    step = {
        "at": str(outcome.step.where),
        "role": outcome.role,
        "name": secrets.text(outcome.name) or None,
        "attempt": outcome.attempt,
        "outcome": "skipped" if outcome.skipped else "failed" if outcome.problems else "passed",
        "result": secrets.value(result),
        "asserts": [_assert(checked, reporter) for checked in outcome.checks],
        "problems": ["\n".join(reporter.problem(problem)) for problem in outcome.problems],
    }
    if isinstance(outcome.result, BatchResult):
        step["items"] = [_step(item, reporter) for item in outcome.items]
    return step


def _assert(checked: Checked, reporter: Reporter) -> dict[str, Any]:
    secrets, check = reporter.display.secrets, checked.check
    name = "secret" if secrets.is_secret_path(check.path.keys) else "".join(check.path.keys[-1:])
    values = {"expected": checked.expected if check.op.accepts else MISSING, "actual": checked.actual}
    return {
        "at": str(check.where),
        "path": secrets.source(check.path.text),
        "op": check.op.name,
        "passed": checked.passed,
        **{key: secrets.value(value, name) for key, value in values.items() if value is not MISSING},
    }
