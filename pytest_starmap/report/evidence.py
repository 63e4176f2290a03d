"""One JSON file for each test, with all that it did."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path
from typing import Any

from ..checks.records import Checked
from ..engine.outcome import Journal, Outcome
from ..engine.results import BatchResult, RequestResult, ValueResult
from ..model import Script
from ..values.data import MISSING, Garbled, Lazy, dumps, map_leaves
from .display import cut, pruned
from .failure import Reporter

FORMAT = 2
# The forms of one body, best first. Only the first that a response has is stored.
_BODY_FORMS = (
    *("parsed_messages", "events", "messages"),
    *("body_json", "messages_json", "body_text", "body_base64", "body_hex"),
)
_PARSED_TWINS = {"data_json": "data", "messages_json": "messages"}
# An assert on a whole body would otherwise store that body again.
_LONGEST_ACTUAL = 2000
# Indenting is ten times as slow, and nobody reads a larger file without a tool.
_LARGEST_INDENTED = 100_000


def write_evidence(
    folder: Path, head: dict[str, Any], rule: Script | None, journal: Journal, reporter: Reporter
) -> None:
    """Write one test's file. `head` holds its `id`, `outcome` and `attempts`."""
    secrets = reporter.display.secrets
    for outcome in journal.outcomes:
        reporter.learn(outcome, whole=True)
    document = {
        "format": FORMAT,
        **head,
        "rule": rule and secrets.source(rule.text),
        "steps": [_step(outcome, reporter) for outcome in journal.outcomes],
        "notes": [{"at": str(note.where), "text": secrets.text(note.text)} for note in journal.notes],
    }
    text = dumps(document, ensure_ascii=False, separators=(",", ":"))
    if len(text) <= _LARGEST_INDENTED:
        text = dumps(document, ensure_ascii=False, indent=1)
    # The digest keeps apart ids that differ only in case, or in what a file name can't hold.
    readable = re.sub(r"[^\w.-]+", "_", head["id"]).encode()[-150:].decode(errors="ignore").strip("._")
    digest = hashlib.sha256(head["id"].encode(errors="replace")).hexdigest()[:8]
    write_whole(folder / f"{readable}-{digest}.json", text)


def write_whole(path: Path, text: str) -> None:
    """Write a file under another name and rename it, so that Ctrl-C never leaves half of it."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        partial.write_text(text, "utf-8", "backslashreplace")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _step(outcome: Outcome, reporter: Reporter) -> dict[str, Any]:
    step = {
        "at": str(outcome.step.where),
        "role": outcome.role,
        "name": reporter.display.secrets.text(outcome.name) or None,
        "attempt": outcome.attempt,
        "outcome": outcome_word(outcome),
        "result": _result(outcome, reporter),
        "asserts": [_assert(checked, reporter) for checked in outcome.checks],
        "problems": ["\n".join(reporter.problem(problem)) for problem in outcome.problems],
    }
    if isinstance(outcome.result, BatchResult):
        step["items"] = [_step(item, reporter) for item in outcome.items]
    return step


def outcome_word(outcome: Outcome) -> str:
    """Return how a step ended."""
    if outcome.skipped:
        return "skipped"
    return "failed" if outcome.problems else "passed"


def _result(outcome: Outcome, reporter: Reporter) -> Any:
    result, secrets = outcome.result, reporter.display.secrets
    if result is None:
        return None
    fields = {key: value for key, value in result.mapping().items() if key != "items"}
    if isinstance(result, RequestResult) and result.response is not None:
        fields["response"] = _once(result.response)
    masked = secrets.value(fields)
    if isinstance(result, ValueResult) and outcome.step.security and "value" in fields:
        masked["value"] = secrets.value(result.value, str(outcome.step.security.data.get("output", "")))
    return masked


def _once(message: Any) -> Any:
    """Return a response, or an event or a request inside one, with its body in one form only."""
    if not isinstance(message, dict):
        return message
    # Naming the fields this way computes none of those that are dropped.
    names = dict.fromkeys([*dict.keys(message), *(message.makers if isinstance(message, Lazy) else ())])
    dropped = {twin for twin, original in _PARSED_TWINS.items() if original in names}
    forms = [name for name in _BODY_FORMS if name in names]
    if best := next((name for name in forms if _tells_all(name, message)), "body_text" if "body_text" in names else ""):
        dropped.update(name for name in forms if name != best and (name.startswith("body_") or message.get(name)))
    kept = {
        name: value for name in names if name not in dropped and (value := message.get(name, MISSING)) is not MISSING
    }
    for name in ("events", "requests"):
        if isinstance(kept.get(name), list):
            kept[name] = [_once(part) for part in kept[name]]
    return kept


def _tells_all(form: str, message: dict[str, Any]) -> bool:
    """Return whether this form of the body is there, and has lost nothing."""
    value = message.get(form, MISSING)
    if form in ("messages", "body_text"):
        text = message.get("body_text", "")
        if isinstance(text, Garbled) or (isinstance(text, str) and ("\0" in text or "\ufffd" in text)):
            return False
    return value is not MISSING and (form.startswith("body_") or bool(value))


def _assert(checked: Checked, reporter: Reporter) -> dict[str, Any]:
    secrets, check = reporter.display.secrets, checked.check
    trail, op = check.path.trail, check.op.name
    stored = {"at": str(check.where), "path": secrets.source(check.path.text), "op": op, "passed": checked.passed}
    if check.op.accepts and checked.expected is not MISSING:
        stored["expected"] = reporter.display.masked_expectation(checked.expected, trail, op)
    if checked.actual is not MISSING:
        actual = secrets.value_at(pruned(checked.actual, _LONGEST_ACTUAL), trail)
        stored["actual"] = map_leaves(
            actual, lambda leaf: cut(leaf, _LONGEST_ACTUAL) if isinstance(leaf, str) else leaf
        )
    return stored
