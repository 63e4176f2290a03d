"""The collection tree: a file, its rounds, and their tasks."""

from __future__ import annotations

import gc
import re
import types
import warnings
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import pytest

from ..errors import Fault, Faults, Source, Where
from ..memory import RareCollections
from ..model import Document, Row
from ..plan.library import Library, faults_of
from ..plan.needs import Plan, Planned, plan
from ..report.failure import fault_report
from ..syntax.parser import parse
from . import internals
from .entry import runtime_of
from .failures import warn

if TYPE_CHECKING:
    from .task import Task


class StarmapFile(pytest.Module):
    """A Module, so that module-scoped fixtures last for the file."""

    document: Document
    library: Library
    plan: Plan
    task_hooks: Any = None

    def __init__(self, *args: Any, text: tuple[bytes, bool] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.obj = types.ModuleType(self.path.name)
        self.obj.__file__ = str(self.path)
        self.text = text
        self.tasks: list[Task] = []
        self.failed: set[Task] = set()
        self.open_fixtures: list[tuple[Any, Any]] = []
        self._callables: dict[tuple[str, ...], tuple[Any, Any]] = {}
        self._marks: dict[str, pytest.MarkDecorator] = {}

    def collect(self) -> list[Task]:
        runtime = runtime_of(self.config)
        try:
            # pytest asks again for each argument that names the file.
            with RareCollections():
                self.tasks = self.tasks or self._collect()
                # Modules, items and parsed starmaps last until the run ends, so scanning them for cycles finds nothing.
                gc.freeze()
            return list(self.tasks)
        except (Fault, Faults) as error:
            report = fault_report(faults_of(error), runtime.reporter().display)
        raise self.CollectError(report)

    def _source(self) -> Source:
        if self.text is None:
            return Source.read(self.path, runtime_of(self.config).shown(self.path))
        data, remote = self.text
        return Source.decode(self.name, data, None if remote else self.config.invocation_params.dir)

    def _collect(self) -> list[Task]:
        runtime, option = runtime_of(self.config), self.config.getoption
        toolkit = runtime.toolkit(self.ihook)
        self.document = document = parse(self._source(), toolkit.vocabulary)
        self.library = runtime.library(toolkit, document)
        rounds = option("starmap_repeat") or document.repeat
        self.plan = plan(document, self.library, rounds)
        if document.notes and option("starmap_strict"):
            fix = "give it a `# name:` and a step, or put it inside <!-- -->"
            raise Faults(
                Fault("this block is only prose, so it is not executed", fix, where) for where in document.notes
            )
        for warning in self.plan.warnings:
            warn(warning)
        if option("loadgroup", False):
            self.add_marker(pytest.mark.xdist_group(re.sub(r"\W", "_", self.nodeid)))
        return [task for index in range(1, rounds + 1) for task in self._round(index, rounds)]

    def _round(self, index: int, rounds: int) -> Iterator[Task]:
        from .task import Task

        label = [f"round{index}"] * (rounds > 1)
        parent = Round.from_parent(self, name="".join(label) or self.name, nodeid=self.nodeid, index=index)
        pattern = self.config.getoption("starmap_pattern")
        pattern = self.document.pattern if pattern is None else pattern
        for planned in self.plan.tasks:
            task = planned.task
            marks = [self._mark(*named) for named in {**self.document.marks, **task.marks}.items()]
            rows: tuple[Row | None, ...] = task.cases or (None,)
            for row in rows:
                params = "-".join([*label, row.id] if row else label)
                function, info = self._callables.get(planned.fixtures) or (_callable(planned.fixtures), None)
                name = f"{task.name}[{params}]" if params else task.name
                item = Task.from_parent(
                    parent, name=name, callobj=function, fixtureinfo=info, planned=planned, row=row, marks=marks
                )
                if info is None:
                    self._callables[planned.fixtures] = function, internals.fixture_info(item)
                    _check_fixtures(internals.fixture_info(item), {**self.document.fixtures, **task.fixtures}, planned)
                if pattern and not re.search(pattern, task.name):
                    item.left_out_by = "`pattern`"
                parent.tasks[planned] = item
                yield item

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

    def setup(self) -> None:
        # Only now are all conftest.py files known, and so which of them to leave out.
        self.task_hooks = self.ihook

    def teardown(self) -> None:
        # Left to pytest, loop_suffix would wait for the end of the session, and be blamed on another file's test.
        while self.open_fixtures:
            internals.finish_fixture(*self.open_fixtures.pop())


class Round(pytest.Class):
    """The tasks' parent, so that class scope ends with each round. It is never yielded, which keeps ids flat."""

    obj = None

    def __init__(self, *args: Any, index: int, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.index = index
        self.tasks: dict[Planned, Task] = {}
        self.fixture_values: dict[str, object] = {}  # of ours that last the round

    def teardown(self) -> None:
        self.fixture_values = {}

    def newinstance(self) -> None:
        return None


def _callable(fixtures: tuple[str, ...]) -> Any:
    def task(starmap_round: object, starmap_item: object) -> None:
        """Only names the fixtures. Task.runtest does the work."""

    return pytest.mark.usefixtures(*fixtures)(task) if fixtures else task


def _check_fixtures(info: Any, named: Mapping[str, Where], planned: Planned) -> None:
    """pytest would tell these at each task's set-up, in terms of our own functions."""
    faults = []
    for name in (*planned.fixtures, "starmap_env"):
        definition, where = internals.fixture_definition(info, name), named.get(name, planned.task.where)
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
