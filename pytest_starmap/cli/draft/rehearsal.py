"""Validates a starmap as `--starmap-validate` does, without pytest.

The project's env, fixtures and helpers are out of reach here, so placeholders stand in for those that the file names.
"""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ...engine.context import UserHooks, Workspace
from ...engine.outcome import Outcome, Verdict
from ...engine.results import RequestResult
from ...engine.runs import FileRun, RoundRun
from ...engine.session import Session, run_without_loop
from ...engine.stage import Stage
from ...engine.task import TaskRun
from ...errors import Fault, Source
from ...masking.secrets import Secrets
from ...model import Document
from ...plan.library import Library
from ...plan.needs import Plan, plan
from ...protocols.catalog import PROTOCOLS
from ...request import env
from ...request.defaults import RunEnv
from ...request.toolkit import Toolkit
from ...values.data import Pending, merge, nested
from ..vocabulary import built_in_toolkit

UNKNOWN_HOST = "unknown.invalid"


@dataclass(frozen=True)
class Rehearsal:
    faults: list[Fault]
    requests: list[dict[str, Any]]  # as they would be sent


class _NoUsersCode:
    def call(self, function: Callable[[], Any], stage: Stage, in_cleanup: bool) -> Awaitable[Any]:
        raise Fault("a draft can't run the project's Python code")

    def verdict_of(self, error: BaseException) -> Verdict:
        return "failed"


def _unknown(*args: Any, **kwargs: Any) -> Pending:
    return Pending("<unknown>")


class Rehearser:
    """Rehearses edited versions of one file. `given` are the variables that come from outside it."""

    def __init__(self, original: Source, given: set[str]) -> None:
        text = "\n".join(original.lines)
        called = {name for template in re.findall(r"\{\{.*?\}\}", text) for name in re.findall(r"(\w+)\(", template)}
        unknown = called - built_in_toolkit().vocabulary.helpers.keys() - {"range", "dict"}
        # The shell that drafts need not be the one that runs the tests.
        self.toolkit = Toolkit(dict.fromkeys((*unknown, "getenv"), _unknown), {}, PROTOCOLS)
        self._services = re.findall(r"(?i)\bservice\W+([\w-]+)", text)
        self._given = {name: Pending(f"<{name}>") for name in given}

    def rehearse(self, document: Document, task: int | None) -> Rehearsal:
        """Rehearse the file's hooks and one task with those it needs, or all tasks. Raises Fault or Faults."""
        values = self._env(document)
        library = Library(self.toolkit, values, {}, document)
        planned = plan(document, library, 1)
        session = Session(Secrets(enabled=False), _NoUsersCode(), keeps_outcomes=True)
        aliases = planned.task_aliases | planned.hook_aliases
        workspace = Workspace(session, library, RunEnv(values, self.toolkit), UserHooks(), aliases)
        faults, requests = [], []
        for stage in self._stages(FileRun(document, planned, workspace, dry=True, setup=None), planned, task):
            run_without_loop(session.run(stage))
            faults += [Fault(p.cause, p.fix, p.where) for outcome in _all(stage.failed) for p in outcome.problems]
            results = (outcome.result for outcome in _all(stage.journal.outcomes))
            requests += [result.request for result in results if isinstance(result, RequestResult)]
        return Rehearsal(faults, requests)

    def _stages(self, file: FileRun, planned: Plan, task: int | None) -> Iterator[Stage]:
        within = RoundRun(file, 1)
        file.fixture_variables = self._given
        file.fixture = within.fixture = lambda name: _unknown
        yield from (file.enter, within.enter)
        wanted = set(planned.tasks) if task is None else {planned.tasks[task]}
        for each in reversed(planned.tasks):
            wanted.update(each.needs if each in wanted else ())
        for position, each in enumerate(planned.tasks):
            if each in wanted:
                run = TaskRun(within, each, next(iter(each.task.cases), None), position, 1, None)
                run.fixture = file.fixture
                yield from filter(None, (run.enter, run.call, run.leave))
        yield from (within.leave, file.leave)

    def _env(self, document: Document) -> dict[str, Any]:
        """Return the file's own env, over placeholders for the servers and for each `env.NAME` that it reads."""
        assumed: dict[str, Any] = {"base_url": f"http://{UNKNOWN_HOST}"}
        for section, fields in self.toolkit.sections.items():
            if "host" in fields and section not in self.toolkit.guest_sections:
                assumed[section] = {"host": UNKNOWN_HOST, "port": 1}
        assumed["services"] = {name: {} for name in self._services}
        values = env.merged([env.from_fixture(assumed, document.source.local("a draft")), document.env], self.toolkit)
        read: dict[str, Any] = {}
        for path in sorted(re.findall(r"\benv\.(\w+(?:\.\w+)*)", "\n".join(document.source.lines)), key=len):
            read = merge(read, nested(path.split("."), Pending(f"<env.{path}>")))
        values.update(merge(read, values))
        return values


def _all(outcomes: list[Outcome]) -> Iterator[Outcome]:
    for outcome in outcomes:
        yield outcome
        yield from _all(outcome.items)
