"""The `starmap` fixture: the engine for Python tests."""

from __future__ import annotations

import dataclasses
import sys
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest

from ..engine.cleanup import run_used_suffixes
from ..engine.context import Context
from ..engine.outcome import Outcome, learn_result, unrunnable
from ..engine.runs import base_context
from ..engine.stage import Stage
from ..engine.step import StepRun
from ..errors import Fault, Faults, Source, Where
from ..model import Script
from ..plan.needs import batch_warnings
from ..protocols.cookies import Jar
from ..report.failure import as_plain_text
from ..syntax.parsing import Parsing
from ..syntax.scripts import script_from_data
from ..templates.variables import env_view
from . import internals
from .driver import Turn
from .failures import CheckFailed, StarmapError, StarmapWarning
from .runs import fixtures_of
from .runtime import Runtime
from .server_text import ServerText

Data = Mapping[str, Any]
Result = dict[str, Any]


async def _nothing(stage: Stage) -> list[Outcome]:
    return []


@dataclasses.dataclass
class _TestState:
    """What lasts for one test."""

    item: pytest.Item
    context: Context
    parsing: Parsing
    server_text: ServerText = dataclasses.field(default_factory=ServerText)


class Starmap:
    """Keyword arguments are a step's keys; write `while_` for `while`. Extracts and cookies last for one test.

    A step that fails raises AssertionError. One that is written wrongly raises StarmapError.
    """

    def __init__(self, runtime: Runtime, request: pytest.FixtureRequest) -> None:
        self._runs = runtime.runs
        self._driver = driver = runtime.driver
        self._fixture = fixtures_of(request)
        # By folder and `starmap_env`, since a conftest.py brings its own hooks, and any module its own env.
        self._bases: dict[tuple[Path, int], tuple[Context, Parsing]] = {}
        self._sources: dict[str, Source] = {}
        # In a run without starmaps, the engine loads only now, in the middle of a test's set-up.
        if driver.turn is None:
            driver.turn, driver.is_in_users_code = Turn(internals.item_of(request)), True
        runtime.ending.begin(request.session, is_needed=True)
        self._runs.prepare_process(request)
        self._latest = self._new_state(driver.turn.item, request)

    @property
    def env(self) -> Mapping[str, Any]:
        """The run's env."""
        scope = self._state().context.scope
        return env_view(scope.env, scope)

    def _state(self) -> _TestState:
        """Return the state of the present test. Fixtures that end after their last test keep that test's."""
        assert self._driver.turn is not None
        item = self._driver.turn.item
        if item is not self._latest.item and (request := internals.request_of(item)):
            if "starmap" in request.fixturenames:
                self._latest = self._new_state(item, request)
        return self._latest

    def _new_state(self, item: pytest.Item, request: pytest.FixtureRequest) -> _TestState:
        if (key := (item.path.parent, id(request.getfixturevalue("starmap_env")))) not in self._bases:
            base = self._new_base(item, request)
            self._bases[key] = base, Parsing(base.toolkit.vocabulary)
        base, parsing = self._bases[key]
        context = base.fork(base.stage, base.scope.child({"task_name": item.name}), Jar(base.jar))
        context.test = item
        return _TestState(item, context, parsing)

    def _new_base(self, item: pytest.Item, request: pytest.FixtureRequest) -> Context:
        project = self._runs.project
        where = Where(Source(project.shown(item.path), (), item.path.parent), 1)
        try:
            library = project.library(project.toolkit(item.ihook), None)
            self._runs.set_up(item, library, fixtures_of(request))
            workspace = self._runs.workspace(item, library, None, request.getfixturevalue("starmap_env"))
        except (Fault, Faults) as error:
            self._driver.fail([unrunnable("set-up", where, error)])
        context = base_context(workspace, Stage(_nothing, where), bool(project.dry), self._runs.after_setup())
        context.fixture = self._fixture
        return context

    def request(self, request: Data, **step_keys: Any) -> Result:
        """Send one request and give its result."""
        __tracebackhide__ = True
        return self._step({"request": request, **step_keys}, dry=False)

    def batch(self, items: Sequence[Data], **step_keys: Any) -> Result:
        """Send a batch and give its result."""
        __tracebackhide__ = True
        return self._step({"items": items, **step_keys}, dry=False)

    def render(self, request: Data | Sequence[Data] | None = None, **step_keys: Any) -> Result:
        """Send nothing, and give a result that has only `request`, or `items` for a list of them."""
        __tracebackhide__ = True
        action = {} if request is None else {"request" if isinstance(request, Mapping) else "items": request}
        return self._step({**action, **step_keys}, dry=True)

    validate = render

    def _step(self, keys: dict[str, Any], dry: bool) -> Result:
        __tracebackhide__ = True
        driver, state, where = self._driver, self._state(), self._caller()
        outcomes: list[Outcome] = []

        async def work(stage: Stage) -> list[Outcome]:
            if dry:
                context = state.context.fork(stage, state.context.scope.child({}), state.context.jar)
                context.dry = True
            else:
                context = dataclasses.replace(state.context, stage=stage)
            context.script = script
            outcomes.append(await StepRun(script.steps[0], context).run())
            return [outcome for outcome in outcomes if outcome.problems]

        try:
            script = self._script(keys, where, state)
        except (Fault, Faults) as error:
            raise StarmapError(self._report([unrunnable("body", where, error)])) from None
        # After a signal, a fixture's teardown must still be able to clean up.
        is_teardown = bool(driver.turn and driver.turn.phase == "teardown")
        stage = Stage(work, where, is_cleanup=is_teardown or bool(driver.stop_reason), is_teardown=is_teardown)
        try:
            driver.run(stage, dry)
        finally:
            if state.context.used_suffixes and is_teardown:  # too late for a finalizer
                self._run_used_suffixes(state, where)
            elif state.context.used_suffixes:
                state.item.addfinalizer(lambda: self._run_used_suffixes(state, where))
        if stage.escape:
            raise stage.escape.error
        if any(outcome.is_faulty for outcome in stage.failed):
            raise StarmapError(self._report(stage.failed))
        if stage.failed:
            raise CheckFailed(driver.project.reporter(state.item).blocks(stage.failed))
        outcome = outcomes.pop()  # the stage lasts until the test ends, and must not keep the response
        if outcome.skipped or (driver.project.dry and not dry):
            pytest.skip(outcome.skipped or "dry run: nothing was sent")
        for each in (outcome, *outcome.items):
            learn_result(each.result, driver.project.secrets)
        state.server_text.remember(result := outcome.result.mapping() if outcome.result else {})
        return result

    def _script(self, keys: dict[str, Any], where: Where, state: _TestState) -> Script:
        data = {
            key.removesuffix("_"): list(value) if isinstance(value, tuple) else value for key, value in keys.items()
        }
        state.parsing.faults = []
        script = script_from_data("body", state.server_text.escaped(data), where, state.parsing)
        (step,) = script.steps
        if step.is_batch and (step.env or step.variables):
            for warning in batch_warnings(step, state.context.library.usage(script).used):
                warnings.warn(f"{warning.cause}; {warning.fix}", StarmapWarning, stacklevel=4)
        return script

    def _report(self, failed: list[Outcome]) -> str:
        return as_plain_text(self._driver.project.reporter(self._latest.item).blocks(failed))

    def _run_used_suffixes(self, state: _TestState, where: Where) -> None:
        async def work(stage: Stage) -> list[Outcome]:
            return await run_used_suffixes(dataclasses.replace(state.context, stage=stage))

        self._driver.complete(Stage(work, where, is_cleanup=True))

    def _caller(self) -> Where:
        frame = sys._getframe(3)
        if (name := frame.f_code.co_filename) not in self._sources:
            self._sources[name] = Source(self._runs.project.shown(Path(name)), (), Path(name).parent)
        return Where(self._sources[name], frame.f_lineno)
