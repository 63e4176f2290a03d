"""The bodies of the fixtures: each makes a stage of the engine, runs its prefix, and books its suffix."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar, cast

import pytest

from ..engine.context import Context, Host
from ..engine.outcome import Note, Outcome
from ..engine.stages import Item, Loop, Round
from ..engine.step import unrunnable
from ..errors import Fault, Faults, Source, Where
from ..model import Document, Script
from ..plan.library import Library
from ..plan.needs import plan
from ..protocols.cookies import Jar
from ..request import env
from ..request.prepare import RunEnv
from ..templates.scope import Scope
from ..templates.template import names_in
from .task import Task

if TYPE_CHECKING:
    from .runtime import Runtime

S = TypeVar("S", Loop, Round, Item)


def _fixture(request: pytest.FixtureRequest, name: str) -> Any:
    try:
        return request.getfixturevalue(name)
    except pytest.FixtureLookupError:
        raise Fault(f"there is no fixture `{name}`", "define it in conftest.py") from None
    except pytest.fail.Exception as error:
        if "ScopeMismatch" not in str(error):
            raise
        fix = f'declare it with @pytest.fixture(scope="{request.scope}"), or use it in a task'
        raise Fault(f"the fixture `{name}` ends too soon for a hook of {request.scope} scope", fix) from None


class Stages:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self._setup: tuple[dict[str, Any], Jar, list[Outcome]] | None = None

    def _task(self) -> Task:
        if not isinstance(task := self.runtime.item, Task):
            pytest.fail("starmap_loop, starmap_round and starmap_item are for starmaps; use `starmap`", pytrace=False)
        return task

    @contextmanager
    def _telling(self, role: str, where: Where) -> Iterator[None]:
        try:
            yield
        except (Fault, Faults) as error:
            self.runtime.fail([unrunnable(Script(role, where), error)])

    def _enter(self, stage: S, request: pytest.FixtureRequest) -> S:
        # Booked first: a suffix runs whenever its prefix began.
        request.addfinalizer(lambda: self.runtime.fail_in_cleanup(stage.leave()))
        if failed := stage.enter():
            self.runtime.fail(failed)
        return stage

    def _host(self, request: pytest.FixtureRequest, hooks: Host, names: Iterable[str] = ()) -> Host:
        """The named fixtures are set up now, so that they outlast the suffix."""
        fixture: Callable[[str], Any] = functools.cache(functools.partial(_fixture, request))
        fixture.__name__ = "a fixture"
        for name in names:
            fixture(name)
        return dataclasses.replace(hooks, fixture=fixture)

    def _for_hooks(
        self, request: pytest.FixtureRequest, library: Library, hooks: Host, document: Document, stage: str
    ) -> tuple[Host, dict[str, Any]]:
        """The host for a loop's or round's hooks, and the fixtures that they use as variables."""
        usage = library.usage(document.hooks.get(f"{stage}_prefix"), document.hooks.get(f"{stage}_suffix"))
        for variable in reversed(document.template_vars):
            if stage == "round" or variable.name in usage.free:
                usage.free |= names_in(variable.value)
        names = [name for name in document.fixtures if name in usage.free]
        host = self._host(request, hooks, [*names, *sorted(usage.fixtures)])
        return host, {name: host.fixture(name) for name in names}

    def _base(
        self, request: pytest.FixtureRequest, library: Library, host: Host, document: Document | None, given: Any
    ) -> Context:
        """A context with the run's env."""
        runtime = self.runtime
        runtime.reporting.mask_live_logs()
        if runtime.run.shared.temporary_folder is None:
            factory = request.getfixturevalue("tmp_path_factory")
            runtime.run.shared.temporary_folder = functools.cache(lambda: factory.mktemp("starmap-media"))
        merged = runtime.env(library.toolkit, document, env.from_fixture(given, runtime.config.rootpath))
        built_in = {"round_index": 1, "loop_index": 1, "attempt": 1, "task_name": None}
        scope = Scope((built_in,), merged, library.toolkit.vocabulary.helpers, runtime.run.secrets)
        return Context(runtime.run, library, host, scope, Jar(), bool(runtime.dry), RunEnv(merged, library.toolkit))

    def _after_setup(self, base: Context, request: pytest.FixtureRequest, given: Any) -> Context:
        if reference := self.runtime.config.getini("starmap_setup"):
            if self._setup is None:
                self._setup = self._run_setup(reference, base, request, given)
            variables, jar, failed = self._setup
            if failed:
                self.runtime.fail(failed)
            return base.fork(variables, jar=jar)
        return base

    def _run_setup(
        self, reference: str, base: Context, request: pytest.FixtureRequest, given: Any
    ) -> tuple[dict[str, Any], Jar, list[Outcome]]:
        config = self.runtime.config
        ini = config.inipath or config.rootpath / "pytest.ini"
        where = Where(Source(self.runtime.shown(ini), (), ini.parent), 0)
        if "::" not in reference:
            raise Fault("`starmap_setup` must name a task", "write starmap_setup = common.md::login", where)
        document, task = base.library.find(reference, where)
        library = self.runtime.library(base.toolkit, document)
        planned = next(each for each in plan(document, library, 1).tasks if each.task is task)
        if planned.needs or task.cases or task.skip or task.xfail:
            raise Fault(
                "the task of `starmap_setup` runs alone, so it can't have needs, cases, skip or xfail", where=task.where
            )
        notes = self.runtime.run.journal.notes
        notes += [
            Note("prose", hook.where, f"starmap_setup does not run `{role}`") for role, hook in document.hooks.items()
        ]
        host = self._host(request, base.host, planned.fixtures)
        fixtures = {name: host.fixture(name) for name in (*document.fixtures, *task.fixtures)}
        context = self._base(request, library, host, document, given).fork(fixtures)
        within = Round(Loop(dataclasses.replace(document, hooks={}), (), context), 1, host, {})
        failed = within.enter()
        item = Item(within, planned, {}, host)
        failed = failed or item.call(task.attempts or config.getoption("starmap_attempts") or document.attempts)
        for outcome in failed:
            outcome.role = "starmap_setup"
        return item.context.extracted, Jar(None, item.context.jar.changes), failed

    def loop(self, request: pytest.FixtureRequest, given: Any) -> Loop:
        file = self._task().file
        document = file.document
        self.runtime.run.journal.notes += [
            Note("prose", where, "a block that is only prose") for where in document.notes
        ]
        with self._telling("set-up", Where(document.source, 1)):
            host, fixtures = self._for_hooks(request, file.library, self.runtime.hooks(file.ihook), document, "loop")
            base = self._base(request, file.library, host, document, given)
            if document.source.folder is not None:
                base = self._after_setup(base, request, given)
        return self._enter(Loop(document, file.plan.tasks, base.fork(fixtures)), request)

    def round(self, request: pytest.FixtureRequest, loop: Loop) -> Round:
        with self._telling("set-up", Where(loop.document.source, 1)):
            host, fixtures = self._for_hooks(request, loop.context.library, loop.context.host, loop.document, "round")
        return self._enter(Round(loop, self._task().round.index, host, fixtures), request)

    def item(self, request: pytest.FixtureRequest) -> Item:
        task = self._task()
        within = cast(Round, task.funcargs["starmap_round"])
        hooks = within.context.host
        given = dict(task.row.values) if task.row else {}
        host = self._host(request, hooks) if task.planned.fixtures or hooks.prose else hooks
        for name in (*within.loop.document.fixtures, *task.planned.task.fixtures):
            given[name] = host.fixture(name)
        self.runtime.run.secrets.learn(given)
        return self._enter(Item(within, task.planned, given, host), request)

    def for_python(self, request: pytest.FixtureRequest, given: Any) -> Context:
        item = self.runtime.item
        with self._telling("set-up", Where(Source(self.runtime.shown(item.path), (), item.path.parent), 1)):
            library = self.runtime.library(self.runtime.toolkit(item.ihook), None)
            base = self._base(request, library, self._host(request, self.runtime.hooks(item.ihook)), None, given)
            return self._after_setup(base, request, given)
