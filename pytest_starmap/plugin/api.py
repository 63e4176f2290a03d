"""The `starmap` fixture: the engine for Python tests."""

from __future__ import annotations

import dataclasses
import sys
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ..engine.context import Context
from ..engine.outcome import learn_result
from ..engine.step import run_step, unrunnable
from ..errors import Fault, Faults, Source, Where
from ..model import Script
from ..plan.needs import batch_warnings
from ..protocols.cookies import Jar
from ..report.failure import as_plain_text
from ..syntax.parsing import Parsing
from ..syntax.scripts import script_from_data
from ..templates.expressions import env_view
from .echoes import Echoes
from .failures import CheckFailed, StarmapError, StarmapWarning

if TYPE_CHECKING:
    from .runtime import Runtime

Data = Mapping[str, Any]
Result = dict[str, Any]


class Starmap:
    """Keyword arguments are a step's keys; write `while_` for `while`. Extracts and cookies last for one test.

    A step that fails raises AssertionError. One that is written wrongly raises StarmapError.
    """

    def __init__(self, runtime: Runtime, base: Context) -> None:
        self._runtime = runtime
        self._base = base
        self._parsing = Parsing(base.toolkit.vocabulary)
        self._test: tuple[pytest.Item | None, Context] = None, base
        self._echoes = Echoes()
        self._sources: dict[str, Source] = {}

    @property
    def env(self) -> Mapping[str, Any]:
        """The run's env."""
        return env_view(self._base.scope.env, self._base.scope)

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
        runtime, where = self._runtime, self._caller()
        if self._test[0] is not runtime.item:
            self._test = runtime.item, self._base.fork({"task_name": runtime.item.name}, jar=Jar(self._base.jar))
            self._echoes = Echoes()
        context = dataclasses.replace(self._test[1].fork({}), dry=True) if dry else self._test[1].within()
        data = {
            key.removesuffix("_"): list(value) if isinstance(value, tuple) else value for key, value in keys.items()
        }
        self._parsing.faults = []
        try:
            script = context.script = script_from_data("body", self._echoes.escaped(data), where, self._parsing)
            (step,) = script.steps
            if step.is_batch and (step.env or step.variables):
                for warning in batch_warnings(step, context.library.usage(script).used):
                    warnings.warn(f"{warning.cause}; {warning.fix}", StarmapWarning, stacklevel=3)
            outcome = context.wait(run_step(step, context))
        except (Fault, Faults) as error:
            outcome = unrunnable(Script("body", where), error)
        if outcome.problems:
            blocks = runtime.reporter().blocks([outcome])
            raise StarmapError(as_plain_text(blocks)) if outcome.is_faulty else CheckFailed(blocks)
        if outcome.skipped or (runtime.dry and not dry):
            pytest.skip(outcome.skipped or "dry run: nothing was sent")
        for each in (outcome, *outcome.items):
            learn_result(each.result, runtime.run.secrets)
        self._echoes.hear(result := outcome.result.mapping() if outcome.result else {})
        return result

    def _caller(self) -> Where:
        frame = sys._getframe(3)
        if (name := frame.f_code.co_filename) not in self._sources:
            self._sources[name] = Source(self._runtime.shown(Path(name)), (), Path(name).parent)
        return Where(self._sources[name], frame.f_lineno)
