"""Makes the engine's runs for pytest's nodes, with their env, hooks and fixtures."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

import pytest

from ..contracts.recording import Recorder
from ..engine.context import Context, Workspace, no_fixture
from ..engine.outcome import unrunnable
from ..engine.runs import FileRun, RoundRun, Run
from ..engine.setup import ROLE, SetupRun
from ..engine.task import TaskRun
from ..errors import Fault, Faults, Where
from ..model import Document, Task
from ..plan.library import Library
from ..request import env
from ..request.defaults import RunEnv
from ..templates.template import names_in
from .driver import Driver
from .failures import StepFailed
from .task import LoadedFile, RoundNode, TaskItem

Fixtures = Callable[[str], Any]  # gives a fixture's value by its name


def fixtures_of(request: pytest.FixtureRequest) -> Fixtures:
    """Return a lookup that remembers, since pytest hands out no fixture during a teardown."""

    @functools.cache
    def fixture(name: str) -> Any:
        try:
            return request.getfixturevalue(name)
        except pytest.FixtureLookupError:
            return no_fixture(name)
        except pytest.fail.Exception as error:
            if "ScopeMismatch" not in str(error):
                raise
            fix = f'declare it with @pytest.fixture(scope="{request.scope}"), or use it in a task'
            raise Fault(f"the fixture `{name}` ends too soon for a hook of {request.scope} scope", fix) from None

    return fixture


def hook_fixtures(file: LoadedFile, level: str) -> tuple[list[str], list[str]]:
    """Return the fixtures that the `loop` or `round` hooks read as variables, and those that they call."""
    document = file.document
    usage = file.library.usage(document.hooks.get(f"{level}_prefix"), document.hooks.get(f"{level}_suffix"))
    for variable in reversed(document.template_vars):
        if level == "round" or variable.name in usage.free:
            usage.free |= names_in(variable.value)
    return [name for name in document.fixtures if name in usage.free], sorted(usage.fixtures)


def _provide(run: Run, fixture: Fixtures, variables: Iterable[str], called: Iterable[str]) -> None:
    """Set the fixtures up now, so that they outlast the run's suffix."""
    run.fixture = fixture
    run.fixture_variables = {name: fixture(name) for name in variables}
    for name in called:
        fixture(name)


class Runs:
    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.project = driver.project
        self.config = driver.config
        self.setup: SetupRun | None = None
        self._setup_failure: StepFailed | None = None

    def workspace(
        self,
        node: pytest.Item | pytest.Collector,
        library: Library,
        document: Document | None,
        given: Any,
        *aliases: Any,
    ) -> Workspace:
        """`given` is the value of `starmap_env`."""
        project = self.project
        values = project.env(library.toolkit, document, env.from_fixture(given, self.config.rootpath))
        return Workspace(
            self.driver.session, library, RunEnv(values, library.toolkit), project.hooks(node), set().union(*aliases)
        )

    def file(self, file: LoadedFile, fixture: Fixtures) -> FileRun:
        # A starmap from a URL gets nothing from this machine.
        setup = self.after_setup() if file.document.source.folder else None
        aliases = file.plan.task_aliases, file.plan.hook_aliases, setup.extracted if setup else ()
        workspace = self.workspace(file.node, file.library, file.document, fixture("starmap_env"), *aliases)
        run = FileRun(file.document, file.plan, workspace, bool(self.project.dry), setup)
        _provide(run, fixture, *hook_fixtures(file, "loop"))
        return run

    def round(self, node: RoundNode, file: FileRun, fixture: Fixtures) -> RoundRun:
        run = RoundRun(file, node.index)
        _provide(run, fixture, *hook_fixtures(node.file, "round"))
        return run

    def task(self, item: TaskItem, within: RoundRun, fixture: Fixtures | None) -> TaskRun:
        document, task = item.file.document, item.planned.task
        run = TaskRun(within, item.planned, item.row, item.position, self._attempts(document, task), item)
        if fixture:
            _provide(run, fixture, (*document.fixtures, *task.fixtures), ())
        return run

    def _attempts(self, document: Document, task: Task) -> int:
        # A task's own `attempts` stands, so that one which must not be repeated never is.
        return task.attempts or self.config.option.starmap_attempts or document.attempts

    @property
    def is_set_up(self) -> bool:
        return not self.config.getini(ROLE) or (self.setup is not None and self._setup_failure is None)

    def after_setup(self) -> Context | None:
        return self.setup.context if self.setup else None

    def set_up(self, item: pytest.Item, library: Library, fixture: Fixtures) -> None:
        """Run `starmap_setup`, unless that has been done. If it failed, fail every test that comes here."""
        __tracebackhide__ = True
        if self._setup_failure:
            raise self._setup_failure
        if self.is_set_up:
            return
        where = self.project.ini
        try:
            try:
                setup = self._new_setup(where, item, library, fixture)
            except (Fault, Faults) as error:
                self.driver.fail([unrunnable("set-up", where, error)])
            # Booked after its fixtures were set up, so that the suffix runs before they end.
            item.session.addfinalizer(lambda: self.driver.complete(setup.leave))
            self.driver.complete(setup.enter)
            self.setup = setup
        except StepFailed as failure:
            self._setup_failure = failure
            raise

    def _new_setup(self, where: Where, item: pytest.Item, library: Library, fixture: Fixtures) -> SetupRun:
        if "::" not in (reference := self.config.getini(ROLE)):
            raise Fault(f"`{ROLE}` must name a task", f"write {ROLE} = common.md::login", where)
        document, task = library.find(reference, where)
        library = self.project.library(library.toolkit, document)
        workspace = self.workspace(item, library, document, fixture("starmap_env"))
        setup = SetupRun(document, task, workspace, bool(self.project.dry), self._attempts(document, task))
        setup.file.test = item
        _provide(setup.file, fixture, (*document.fixtures, *task.fixtures), setup.planned.fixtures)
        return setup

    def prepare_process(self, request: pytest.FixtureRequest) -> None:
        """Do what can only be done once tests are running."""
        resources = self.driver.session.resources
        if resources.temporary_folder is None:
            factory = request.getfixturevalue("tmp_path_factory")
            resources.temporary_folder = functools.cache(lambda: factory.mktemp("starmap-media"))
            if request.config.getoption("starmap_update"):
                # pytest makes this folder anew for each run, and xdist gives each worker a folder inside it.
                own = factory.getbasetemp()
                shared = own.parent if hasattr(request.config, "workerinput") else own
                self.driver.session.recorder = Recorder(shared / "starmap-snapshots")
            self.project.mask_live_logs()
