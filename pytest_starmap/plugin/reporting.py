"""Finishes each report. This is the one place that output passes through, so masking ends here."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Generator, Iterator
from typing import Any

import pytest

from ..engine.outcome import Journal, Verdict
from ..errors import Fault
from ..report.display import Display
from ..report.evidence import write_evidence
from ..report.exchange import rendered_lines
from ..report.failure import Block
from ..report.record import TestRecord
from . import internals
from .driver import Driver, Turn
from .failures import Reported
from .task import TaskItem

# The notes that also go into a test's own report, and into JUnit.
_OF_THE_TEST = ("prose", "unchecked", "when", "cleanup")
_VERDICT = pytest.StashKey[Verdict]()


def _blocks_of(error: BaseException) -> list[Block] | None:
    """Return our report, if the error is all ours. Several suffixes that fail together come as a group."""
    if isinstance(error, Reported):
        return error.blocks
    if not isinstance(error, BaseExceptionGroup):
        return None
    parts = [_blocks_of(inner) for inner in error.exceptions]
    return None if None in parts else [block for part in parts for block in (*(part or ()), Block(None, "", [""]))][:-1]


def _verdict_after(report: pytest.TestReport, before: Verdict | None, word: str) -> Verdict:
    if report.failed or before == "failed":
        return "failed"
    if hasattr(report, "wasxfail") and report.skipped:
        return "xfailed"
    if word and report.when == "call":
        return "unchecked" if word == "UNCHECKED" else "passed"
    return "skipped" if report.skipped else before or "passed"


class Reporting:
    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.project = driver.project
        self.config = config = driver.config
        self.secrets = driver.project.secrets
        folder = config.getoption("starmap_evidence")
        self.evidence = config.invocation_params.dir / folder if folder else None
        # Each is told of every test that has ended, with its teardown report, on which it may send data to xdist.
        self.listeners: list[Callable[[TestRecord, pytest.TestReport], None]] = []
        if self.evidence:
            self.listeners.append(self._write_evidence)

    def make_evidence_folder(self) -> None:
        try:
            if self.evidence:
                self.evidence.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise Fault(f"--starmap-evidence: can't make the folder {self.evidence}: {error.strerror}") from None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        turn = self.driver.turn
        if turn is None or turn.item is not item:
            return report
        turn.phase = {"setup": "call" if report.passed else "teardown", "call": "teardown", "teardown": ""}[call.when]
        if isinstance(item, TaskItem):
            self._follow(item, report, turn)
        elif "starmap_env" in getattr(item, "fixturenames", ()) or turn.stages:
            before = item.stash.get(_VERDICT, None) if call.when != "setup" else None
            item.stash[_VERDICT] = _verdict_after(report, before, "")
        else:
            return report
        self._mask(report, item, call)
        if call.when == "teardown":
            self._close(turn, report)
            self.driver.is_in_users_code = False
        return report

    def _follow(self, task: TaskItem, report: Any, turn: Turn) -> None:
        """Keep the verdict that later tasks ask about, and give the report the task's own time and place."""
        task.verdict = _verdict_after(report, None if report.when == "setup" else task.verdict, task.word)
        if report.failed:
            task.file.failed.add(task)
        elif task.word and report.when == "call":
            report.starmap_word = task.word
        if report.skipped and isinstance(report.longrepr, tuple):
            report.longrepr = (str(task.path), task.planned.task.where.line, report.longrepr[2])
        if turn.seconds_ahead:
            report.duration = max(report.duration + turn.seconds_ahead, 0)
            report.start, turn.seconds_ahead = report.stop - report.duration, 0

    def _mask(self, report: Any, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        error = call.excinfo.value if call.excinfo else None
        blocks = _blocks_of(error) if error else None
        if blocks and call.when != "call":
            report.longrepr = internals.failure_repr(self._told_once(error, blocks, report))
        elif report.longrepr is not None and not (blocks and isinstance(item, TaskItem)):
            report.longrepr = internals.masked_repr(report.longrepr, self.secrets.traceback)
        if hasattr(report, "wasxfail"):
            report.wasxfail = self.secrets.text(report.wasxfail)
        if report.user_properties:
            report.user_properties = [self._masked_property(*pair) for pair in report.user_properties]
        if report.sections:
            report.sections = [(title, self.secrets.text(text)) for title, text in report.sections]

    def _told_once(self, error: BaseException | None, blocks: list[Block], report: pytest.TestReport) -> list[Block]:
        """Cut the report of a prefix that has failed an earlier test already to one line."""
        if not isinstance(error, Reported) or not report.failed:
            return blocks
        if error.told_at in ("", report.nodeid):
            error.told_at = report.nodeid
            return blocks
        return [blocks[0]._replace(lines=[f"E   Failed: as told under {error.told_at}"])]

    def _masked_property(self, name: str, value: object) -> tuple[str, object]:
        masked = self.secrets.value(text := str(value), str(name))
        return name, value if masked == text else masked

    @pytest.hookimpl(tryfirst=True)
    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage) -> None:
        if (masked := self.secrets.text(text := str(warning_message.message))) != text:
            warning_message.message = masked

    def _close(self, turn: Turn, report: Any) -> None:
        item, journal = turn.item, Journal(notes=turn.notes)
        for stage in turn.stages:
            journal.outcomes += stage.journal.outcomes
            journal.notes += stage.journal.notes
        if isinstance(item, TaskItem) and item.run and item.verdict == "unchecked":
            journal.notes += item.run.unchecked()
        journal.notes = list(dict.fromkeys(journal.notes))
        if self.listeners and (isinstance(item, TaskItem) or journal.outcomes):
            record = self._record(turn, journal)
            for listener in self.listeners:
                listener(record, report)
        if notes := list(self._notes(turn, journal)):
            report.starmap_notes = notes
            if lines := [text for kind, text in notes if kind in _OF_THE_TEST]:
                report.sections.append(("starmap notes", "\n".join(lines)))
                report.user_properties += [("starmap_note", line) for line in lines]
        for stage in turn.stages:
            stage.journal.outcomes.clear()
        turn.stages, turn.notes = [], []
        if isinstance(item, TaskItem):
            item.run, item.word = None, ""

    def _record(self, turn: Turn, journal: Journal) -> TestRecord:
        item = turn.item
        task = item if isinstance(item, TaskItem) else None
        verdict = (task.verdict if task else item.stash.get(_VERDICT, None)) or "skipped"
        started = min((stage.started for stage in turn.stages), default=0)
        ended = max((stage.started + stage.seconds for stage in turn.stages), default=0)
        return TestRecord(
            id=item.nodeid,
            outcome="interrupted" if turn.is_interrupted else "skipped" if self.project.dry else verdict,
            attempts=task.attempts if task else 1,
            started=started,
            seconds=ended - started,
            rule=task.planned.task.rule if task else None,
            journal=journal,
        )

    def _notes(self, turn: Turn, journal: Journal) -> Iterator[tuple[str, str]]:
        item = turn.item
        for note in journal.notes:
            yield note.kind, f"{note.where}: {note.text}"
        if isinstance(item, TaskItem):
            if item.attempts > 1 and item.verdict == "passed":
                yield "attempts", f"{item.nodeid} (attempt {item.attempts})"
            if item.is_brought_along and hasattr(self.config, "workerinput"):
                yield "needed", item.nodeid
        if self.driver.stop_reason:
            yield from self._leftovers(turn)
        if journal.outcomes and self.config.getoption("starmap_render"):
            display = Display(self.secrets, 1000)
            if lines := [line for outcome in journal.outcomes for line in rendered_lines(outcome, display)]:
                yield "render", "\n".join(lines)

    def _leftovers(self, turn: Turn) -> Iterator[tuple[str, str]]:
        """List the cleanup that failed, since whoever stopped the run may not read its failures."""
        reporter = self.project.reporter()
        for outcome in (outcome for stage in turn.stages for outcome in stage.failed if "suffix" in outcome.role):
            reporter.learn(outcome)
            yield "leftover", f"{outcome.step.where}: {reporter.problem(outcome.problems[0])[0]}"

    def _write_evidence(self, record: TestRecord, report: Any) -> None:
        assert self.evidence is not None
        head = {"id": record.id, "outcome": record.outcome, "attempts": record.attempts}
        try:
            write_evidence(self.evidence, head, record.rule, record.journal, self.project.reporter())
        except OSError as error:
            report.outcome, report.longrepr = "failed", f"can't write the evidence in {self.evidence}: {error.strerror}"
