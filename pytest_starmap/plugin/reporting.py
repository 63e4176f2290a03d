"""Finishes each report. This is the one place that output passes through, so masking ends here."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

from ..engine.outcome import Journal
from ..errors import Fault
from ..report.display import Display
from ..report.evidence import write_evidence
from ..report.exchange import rendered_lines
from ..report.failure import Block, as_plain_text
from . import internals
from .failures import Reported
from .task import Task

if TYPE_CHECKING:
    from .runtime import Runtime


def _blocks_of(error: BaseException) -> list[Block] | None:
    """Our report, if the error is all ours. Several suffixes that fail together come as a group."""
    if isinstance(error, Reported):
        return error.blocks
    if not isinstance(error, BaseExceptionGroup):
        return None
    parts = [_blocks_of(inner) for inner in error.exceptions]
    return None if None in parts else [block for part in parts for block in (*(part or ()), Block(None, "", [""]))][:-1]


class Reporting:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.config = config = runtime.config
        self.run = runtime.run
        self.is_ending = False
        folder = config.getoption("starmap_evidence")
        self.evidence = config.invocation_params.dir / folder if folder else None
        self.run.journal = Journal(bool(folder or config.getoption("starmap_render")))
        self._unfinished: pytest.Item | None = None
        self._logs_masked = False

    def make_evidence_folder(self) -> None:
        try:
            if self.evidence:
                self.evidence.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise Fault(f"--starmap-evidence: can't make the folder {self.evidence}: {error.strerror}") from None

    def mask_live_logs(self) -> None:
        def mask(record: logging.LogRecord) -> bool:
            if (masked := self.run.secrets.text(text := record.getMessage())) != text:
                record.msg, record.args = masked, ()
            if record.exc_info:
                record.exc_text = self.run.secrets.traceback(logging.Formatter().formatException(record.exc_info))
            return True

        if not self._logs_masked:
            self._logs_masked = True
            for handler in internals.live_log_handlers(self.config):
                handler.addFilter(mask)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        if isinstance(item, Task):
            self._follow(item, report, call)
        elif "starmap_env" not in getattr(item, "fixturenames", ()):
            return report
        blocks = _blocks_of(call.excinfo.value) if call.excinfo else None
        if blocks and call.when != "call":
            report.longrepr = internals.failure_repr(blocks)
        elif report.longrepr is not None and not (blocks and isinstance(item, Task)):
            report.longrepr = internals.masked_repr(report.longrepr, self.run.secrets.traceback)
        if hasattr(report, "wasxfail"):
            report.wasxfail = self.run.secrets.text(report.wasxfail)
        if report.user_properties:
            report.user_properties = [self._masked_property(*pair) for pair in report.user_properties]
        if report.sections:
            report.sections = [(title, self.run.secrets.text(text)) for title, text in report.sections]
        self._unfinished = None if call.when == "teardown" else item
        if call.when == "teardown":
            self._close(item, report)
        return report

    def _masked_property(self, name: str, value: object) -> tuple[str, object]:
        masked = self.run.secrets.value(text := str(value), str(name))
        return name, value if masked == text else masked

    @pytest.hookimpl(tryfirst=True)
    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage) -> None:
        if (masked := self.run.secrets.text(text := str(warning_message.message))) != text:
            warning_message.message = masked

    def _follow(self, task: Task, report: Any, call: pytest.CallInfo[None]) -> None:
        """Keep the verdict that later tasks ask about."""
        if report.failed:
            task.verdict = "failed"
            task.file.failed.add(task)
        elif task.verdict == "rehearsed":
            task.verdict, report.starmap_dry = "passed", self.runtime.dry
        elif report.skipped:
            task.verdict = "failed" if hasattr(report, "wasxfail") else "skipped"
        elif call.when == "setup":
            task.verdict = "passed"
        if report.skipped and isinstance(report.longrepr, tuple):
            report.longrepr = (str(task.path), task.planned.task.where.line, report.longrepr[2])

    def _close(self, item: pytest.Item, report: Any) -> None:
        journal = self.run.journal
        self.run.journal = Journal(journal.keeps_outcomes)
        if self.evidence and (isinstance(item, Task) or journal.outcomes):
            try:
                self._write_evidence(item, journal, getattr(item, "verdict", None))
            except OSError as error:
                report.outcome, report.longrepr = (
                    "failed",
                    f"can't write the evidence in {self.evidence}: {error.strerror}",
                )
        if notes := list(self._notes(item, journal)):
            report.starmap_notes = notes
            if lines := [text for kind, text in notes if kind in ("prose", "when", "cleanup")]:
                report.sections.append(("starmap notes", "\n".join(lines)))
                report.user_properties += [("starmap_note", line) for line in lines]

    def _notes(self, item: pytest.Item, journal: Journal) -> Iterator[tuple[str, str]]:
        for note in dict.fromkeys(journal.notes):
            yield note.kind, f"{note.where}: {note.text}"
        if isinstance(item, Task):
            if item.attempts > 1 and item.verdict == "passed":
                yield "attempts", f"{item.nodeid} (attempt {item.attempts})"
            if item.is_brought_along and hasattr(self.config, "workerinput"):
                yield "needed", item.nodeid
        if journal.outcomes and self.config.getoption("starmap_render"):
            display = Display(self.run.secrets, 1000)
            if lines := [line for outcome in journal.outcomes for line in rendered_lines(outcome, display)]:
                yield "render", "\n".join(lines)

    def _write_evidence(self, item: pytest.Item, journal: Journal, outcome: str | None) -> None:
        assert self.evidence is not None
        head = {
            "id": item.nodeid,
            "outcome": "skipped" if self.runtime.dry else outcome,
            "attempts": getattr(item, "attempts", 1),
        }
        rule = item.planned.task.rule if isinstance(item, Task) else None
        write_evidence(self.evidence, head, rule, journal, self.runtime.reporter())

    def pytest_keyboard_interrupt(self) -> None:
        """Without a report, JUnit would list the item that was running as a nameless pass."""
        item = self._unfinished = self._unfinished or (self.runtime.item if self.run.journal.running else None)
        if isinstance(item, Task) and not hasattr(self.config, "workerinput"):
            told = f"{self.run.journal.running or item.planned.task.where}: interrupted"
            item.ihook.pytest_runtest_logreport(
                report=pytest.TestReport(item.nodeid, item.location, {}, "failed", told, "call")
            )

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self) -> Generator[None]:
        """After Ctrl-C, pytest runs the remaining suffixes inside this hook."""
        self.is_ending = True
        try:
            return (yield)
        finally:
            if self._unfinished and self.evidence:
                self._write_evidence(self._unfinished, self.run.journal, "interrupted")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if failed := self.run.journal.interrupted:
            terminalreporter.write_sep("=", "cleanup that failed after the run was stopped", red=True)
            terminalreporter.write_line(as_plain_text(self.runtime.reporter().blocks(failed)))
