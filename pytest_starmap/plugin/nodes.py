"""A starmap as a pytest collector."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping
from typing import Any

import pytest

from ..errors import Fault, Faults, Source, Where, faults_of
from ..model import Row, Task
from ..plan.needs import Planned, plan
from ..report.failure import fault_report
from ..syntax.parser import parse
from ..values.patterns import Pattern
from . import internals
from .driver import Driver
from .failures import warn
from .task import LoadedFile, RoundNode, TaskItem


class StarmapFile(internals.BareModule):
    """It is a Module, so that module-scoped fixtures last for the file."""

    def __init__(self, *args: Any, driver: Driver, text: tuple[bytes, bool] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.driver = driver
        self.text = text  # of a starmap that is no file: its bytes, and whether they came from a URL
        self.loaded: LoadedFile | None = None
        self._fixture_arguments: dict[tuple[str, ...], dict[str, Any]] = {}
        self._marks: dict[str, pytest.MarkDecorator] = {}

    def collect(self) -> list[TaskItem]:
        try:
            # pytest asks again for each argument that names the file.
            self.loaded = self.loaded or self._load()
            return list(self.loaded.tasks)
        except (Fault, Faults) as error:
            report = fault_report(faults_of(error), self.driver.project.reporter().display)
        raise self.CollectError(report)

    def _source(self) -> Source:
        if self.text is None:
            return Source.read(self.path, self.driver.project.shown(self.path))
        data, remote = self.text
        return Source.decode(self.name, data, None if remote else self.config.invocation_params.dir)

    def _load(self) -> LoadedFile:
        project, option = self.driver.project, self.config.getoption
        toolkit = project.toolkit(self.ihook)
        document = parse(self._source(), toolkit.vocabulary)
        library = project.library(toolkit, document)
        rounds = option("starmap_repeat") or document.repeat
        file = LoadedFile(self, document, library, plan(document, library, rounds), self.driver)
        if document.notes and option("starmap_strict"):
            cause = "this block is only prose, so it is not executed"
            fix = "give it a `# name:` and a step, or put it inside <!-- -->"
            raise Faults(Fault(cause, fix, where) for where in document.notes)
        for warning in file.plan.warnings:
            warn(warning)
        if option("loadgroup", False):
            self.add_marker(pytest.mark.xdist_group(re.sub(r"\W", "_", self.nodeid)))
        hidden_ids = project.trace_credentials(document, library)
        for index in range(1, rounds + 1):
            self._add_round(file, index, f"round{index}" if rounds > 1 else "", hidden_ids)
        return file

    def _add_round(self, file: LoadedFile, index: int, label: str, hidden_ids: Mapping[tuple[Task, str], str]) -> None:
        document = file.document
        parent = RoundNode.from_parent(self, name=label or self.name, nodeid=self.nodeid, index=index, file=file)
        stated = self.config.getoption("starmap_pattern")
        pattern = Pattern(text) if (text := document.pattern if stated is None else stated) else None
        for planned in file.plan.tasks:
            task = planned.task
            marks = [self._mark(*named) for named in {**document.marks, **task.marks}.items()]
            is_unmatched = pattern is not None and not pattern.search(task.name)
            rows: tuple[Row | None, ...] = task.cases or (None,)
            for row in rows:
                params = "-".join(filter(None, (label, hidden_ids.get((task, row.id), row.id) if row else "")))
                name = f"{task.name}[{params}]" if params else task.name
                arguments = self._fixture_arguments.get(planned.fixtures) or {"callobj": _callable(planned.fixtures)}
                item = TaskItem.from_parent(parent, name=name, planned=planned, row=row, marks=marks, **arguments)
                if planned.fixtures not in self._fixture_arguments:
                    self._fixture_arguments[planned.fixtures] = internals.sharing_fixtures(item)
                    _check_fixtures(item, {**document.fixtures, **task.fixtures}, planned)
                if is_unmatched:
                    item.left_out_by = "`pattern`"
                parent.tasks[planned] = item
                file.tasks.append(item)

    def _mark(self, name: str, where: Where) -> pytest.MarkDecorator:
        if name not in self._marks:
            unknown = Fault(f"unknown mark `{name}`", "register it under `markers` in pytest's configuration", where)
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                try:
                    self._marks[name] = getattr(pytest.mark, name)
                except (pytest.fail.Exception, pytest.UsageError):
                    raise unknown from None
            if caught:
                warn(unknown, pytest.PytestUnknownMarkWarning)
        return self._marks[name]

    def teardown(self) -> None:
        """Run loop_suffix. Left to pytest, it would wait for the session's end, and be blamed on another file."""
        if (file := self.loaded) is None or file.loop_fixture is None:
            return
        run, fixture = file.run, file.loop_fixture
        file.run = file.loop_fixture = None
        try:
            if run:
                self.driver.complete(run.leave)
        finally:
            internals.finish_fixture(*fixture)


def _callable(fixtures: tuple[str, ...]) -> Any:
    def task(starmap_round: object, starmap_item: object) -> None:
        """Only names the fixtures. TaskItem.runtest does the work."""

    return pytest.mark.usefixtures(*fixtures)(task) if fixtures else task


def _check_fixtures(item: TaskItem, named: Mapping[str, Where], planned: Planned) -> None:
    """Refuse fixtures that a task can't use. pytest would tell these at each set-up, in terms of our functions."""
    faults = []
    for name in (*planned.fixtures, "starmap_env"):
        definition, where = internals.fixture_definition(item, name), named.get(name, planned.task.where)
        if definition is None:
            faults.append(
                Fault(f"there is no fixture `{name}`", "define it in conftest.py; pytest --fixtures lists them", where)
            )
        elif definition.params is not None:
            faults.append(
                Fault(f"the fixture `{name}` has params, which tasks don't take", "use `# cases:` instead", where)
            )
        elif name == "starmap_env" and definition.scope != "session":
            fix = 'declare it with @pytest.fixture(scope="session")'
            faults.append(
                Fault(f"the fixture `starmap_env` has {definition.scope} scope, but serves whole files", fix, where)
            )
    if faults:
        raise Faults(faults)
