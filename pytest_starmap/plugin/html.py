"""Gathers the HTML report from pytest's reports. An xdist worker masks its own part, and sends it on those reports."""

from __future__ import annotations

import json
import platform
import re
import time
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ..report.display import cut, printable
from ..report.html.page import DOCTYPE, write_page
from ..report.html.records import DocumentRow, OperationRow, RunRecord, TestRow
from ..report.html.steps import Waterfall
from ..report.record import TestRecord
from .coverage import coverage_report
from .driver import Driver
from .task import TaskItem

if TYPE_CHECKING:
    from ..contracts.openapi.coverage import Coverage

_LONGEST_MESSAGE = 20_000
_ENDED_WELL = (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class HtmlReport:
    """A plugin that is there only with --starmap-html."""

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.config = config = driver.config
        self.path: Path = config.invocation_params.dir / config.getoption("starmap_html")
        self.is_worker = hasattr(config, "workerinput")
        self.started = time.time()
        self.tests: list[TestRow] = []
        self._running: dict[tuple[str, str], TestRow] = {}  # by worker and id
        self._stop_reason = ""
        self._last_word = ""  # for the terminal
        self._check_path()

    def _check_path(self) -> None:
        """Refuse a bad path now, and not after the run. A forgotten FILE would make a starmap's name the value."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            is_free = not self.path.exists() or _is_a_page(self.path)
        except OSError as error:
            raise pytest.UsageError(f"--starmap-html: can't write {self.path}: {error.strerror}") from None
        if not is_free:
            fix = "name a file for the page, as in --starmap-html=report.html"
            raise pytest.UsageError(f"--starmap-html: {self.path} exists, and is no HTML file\n  fix: {fix}")

    # In the process that ran the test, which alone knows its secrets

    def describe(self, record: TestRecord, report: Any) -> None:
        """Put a test's steps on its last report."""
        reporter = self.driver.project.reporter()
        waterfall = Waterfall(record.journal.outcomes, record.attempts, reporter)
        own: dict[str, Any] = {"rows": waterfall.rows, "left_out": waterfall.left_out, "tags": waterfall.tags}
        own["notes"] = [reporter.display.text(f"{note.where}: {note.text}") for note in record.journal.notes[:50]]
        if record.started and self._is_a_task(report):
            # A task may have run ahead of its turn, so pytest's times are not its own.
            own |= {"started": round(record.started, 4), "seconds": round(record.seconds, 4)}
        if record.outcome == "interrupted":
            own["outcome"] = record.outcome
        # As one string, it is compact, and xdist can send it even if a server's text is not valid Unicode.
        report.starmap_html = json.dumps({key: value for key, value in own.items() if value})

    def _is_a_task(self, report: pytest.TestReport | pytest.CollectReport) -> bool:
        turn = self.driver.turn
        return turn is not None and isinstance(turn.item, TaskItem) and turn.item.nodeid == report.nodeid

    def _message(self, report: pytest.TestReport | pytest.CollectReport) -> str:
        if isinstance(report.longrepr, tuple):
            text = report.longrepr[2].removeprefix("Skipped: ")
        else:
            text = _COLOUR.sub("", report.longreprtext)
        if reason := getattr(report, "wasxfail", ""):
            text = f"Expected to fail: {reason}\n\n{text}".strip()
        # A task's failure is masked already, and with more care. That of a plain Python test is not.
        if not (self._is_a_task(report) and report.failed):
            text = self.driver.project.secrets.traceback(text)
        return printable(cut(text, _LONGEST_MESSAGE))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        if (report.longrepr or hasattr(report, "wasxfail")) and not hasattr(report, "starmap_message"):
            report.starmap_message = self._message(report)
        if not self.is_worker:
            self._take(report)

    # In the process that the user started

    def _take(self, report: Any) -> None:
        node = getattr(report, "node", None)  # xdist's name for a worker
        key = node.gateway.id if node else "", report.nodeid
        if key not in self._running:
            # It stays `interrupted` unless a report says how it ended.
            test = TestRow(id=report.nodeid, outcome="interrupted", started=report.start or time.time(), seconds=0)
            self.tests.append(self._running.setdefault(key, test))
            if key[0]:
                test["worker"] = key[0]
        test = self._running[key]
        test["outcome"] = _outcome_after(report, test["outcome"])
        test["seconds"] = round(max(report.stop - test["started"], test["seconds"]), 4)
        if message := getattr(report, "starmap_message", ""):
            test["message"] = f"{test['message']}\n\n{message}" if "message" in test else message
        # Taken off the report, since the terminal keeps every report to the end.
        test.update(json.loads(vars(report).pop("starmap_html", "{}")))
        if report.when == "teardown" and report.outcome != "rerun":
            del self._running[key]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed and not self.is_worker:
            outcome = "error" if report.failed else "skipped"
            test = TestRow(id=report.nodeid or "collection", outcome=outcome, started=time.time(), seconds=0)
            test["message"], test["is_uncollected"] = self._message(report), True
            self.tests.append(test)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._stop_reason = str(excinfo.value) or "interrupted by SIGINT"

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.is_worker or self.config.getoption("collectonly"):
            return
        run = RunRecord(
            title=self.config.rootpath.name,
            started=self.started,
            seconds=time.time() - self.started,
            facts=[f"pytest-starmap {version('pytest-starmap')}", f"Python {platform.python_version()}"],
            notices=self._notices(session),
            is_complete=session.exitstatus in _ENDED_WELL,
            tests=self.tests,
            coverage=[_document_row(coverage) for coverage in coverage_report(self.config).whole()],
        )
        try:
            write_page(self.path, run)
            self._last_word = f"HTML report: {self.path.resolve().as_uri()}"
        except OSError as error:
            self._last_word = f"--starmap-html: can't write {self.path}: {error.strerror}"
            session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._last_word:
            terminalreporter.write_sep("-", self._last_word)

    def _notices(self, session: pytest.Session) -> list[str]:
        notices = []
        if reason := self.driver.stop_reason or self._stop_reason or session.shouldstop or session.shouldfail:
            notices.append(f"The run was stopped: {self.driver.project.secrets.text(str(reason))}.")
        elif session.exitstatus not in (*_ENDED_WELL, pytest.ExitCode.TESTS_FAILED):
            notices.append(f"pytest ended with exit code {int(session.exitstatus)}; its output tells why.")
        reported = sum("is_uncollected" not in test for test in self.tests)
        if (unreached := session.testscollected - reported) > 0:
            notices.append(f"{unreached:,} of {session.testscollected:,} tests did not run.")
        if self.driver.project.dry:
            notices.append("This was a dry run, so nothing was sent or checked.")
        if not self.driver.project.secrets.enabled:
            notices.append("Secrets are not masked on this page, because of --starmap-show-secrets.")
        return notices


def _document_row(coverage: Coverage) -> DocumentRow:
    operations = []
    for name, documented in coverage.documented.items():
        statuses = {status: status in coverage.seen.get(name, ()) for status in documented}
        operations.append(OperationRow(name=name, answered=name in coverage.seen, statuses=statuses))
    return DocumentRow(name=coverage.document, operations=operations, accepted=sorted(coverage.accepted))


def _is_a_page(path: Path) -> bool:
    """Return whether an existing file may be replaced by the page."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix.lower() in (".html", ".htm") or file.read(len(DOCTYPE)) in (b"", DOCTYPE.encode())


def _outcome_after(report: Any, before: str) -> str:
    """Return how a test stands after one more report, in the words of pytest's last line."""
    if before in ("failed", "error"):
        return before
    if report.failed:
        return "error" if report.when in ("setup", "teardown") else "failed"
    if word := getattr(report, "starmap_word", ""):
        return str(word).lower()
    if hasattr(report, "wasxfail"):
        return "xfailed" if report.skipped else "xpassed"
    if report.skipped:
        return "skipped"
    return "passed" if report.passed and report.when == "call" else before
