"""What the terminal adds. It reads only reports, whose attributes xdist carries over from its workers."""

from __future__ import annotations

from typing import Any

import pytest

_TITLES = {
    "leftover": "cleanup that failed after the run was stopped",
    "attempts": "passed only on a later attempt",
    "needed": "run because a selected task needs it",
    "snapshot": "written as a snapshot; review before you commit",
    "when": "skipped by `when`",
    "cleanup": "skipped in cleanup",
    "unchecked": "stated as acceptance, but not checked",
    "prose": "not executed",
    "turn": "not overlapped",
}
_LISTED = 10


def pytest_report_teststatus(report: pytest.TestReport) -> tuple[str, str, tuple[str, dict[str, bool]]] | None:
    word = report.__dict__.get("starmap_word")
    return (word.lower(), word[0], (word, {"yellow" if word == "UNCHECKED" else "cyan": True})) if word else None


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    reports = [
        report for group in terminalreporter.stats.values() for report in group if hasattr(report, "starmap_notes")
    ]
    notes: dict[str, dict[str, None]] = {}
    for report in reports:
        for kind, text in report.starmap_notes:
            if kind == "render":
                terminalreporter.write_sep("_", report.nodeid, cyan=True)
                # Line by line, since pytest escapes all of a text that the terminal can't encode, even its line ends.
                for line in text.split("\n"):
                    terminalreporter.write_line(line)
            else:
                notes.setdefault(kind, {})[text] = None
    if notes:
        terminalreporter.write_sep("=", "starmap summary")
    for kind, title in _TITLES.items():
        if lines := list(notes.get(kind, ())):
            shown = lines if config.getoption("verbose") > 0 or kind == "snapshot" else lines[:_LISTED]
            terminalreporter.write_line(f"{len(lines)} {title}:", yellow=True)
            for line in shown:
                terminalreporter.write_line(f"  {line}")
            if len(lines) > len(shown):
                terminalreporter.write_line(f"  ... and {len(lines) - len(shown)} more (-v lists them)")
