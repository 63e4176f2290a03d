"""A file and its rounds as they run, each between its prefix and its suffix."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import PurePath
from typing import Any

from ..errors import Fault, Where
from ..model import Document, Script, Step, Variable
from ..plan.needs import Plan, Planned
from ..protocols.cookies import Changes, Jar
from ..templates.scope import Layers, Scope
from ..templates.template import names_in
from ..values.data import MISSING
from . import verdict
from .cleanup import run_suffix, run_used_suffixes
from .context import Context, Workspace, no_fixture
from .handover import Earlier, Handovers
from .outcome import Outcome, Verdict, unrunnable
from .stage import Stage
from .step import run_script

_BUILT_IN = {"round_index": 1, "loop_index": 1, "attempt": 1, "task_name": None}


def base_context(workspace: Workspace, stage: Stage, dry: bool, setup: Context | None) -> Context:
    """Return a context with the env, and with the aliases and cookies that `starmap_setup` left."""
    layers: Layers = ({}, setup.extracted if setup else {}, _BUILT_IN)
    scope = Scope(layers, workspace.env.values, workspace.library.toolkit.vocabulary.helpers, workspace.session.secrets)
    return Context(workspace, stage, scope, Jar(None, setup.jar.changes if setup else None), dry)


async def assign(variables: Iterable[Variable], scope: Scope, context: Context, role: str) -> list[Outcome]:
    """Evaluate variables that stand outside any step, and return the failure if there is one."""
    if not (step := Step(context.stage.where, variables=tuple(variables))).variables:
        return []
    try:
        await context.compute(context.runs_python(step), verdict.assign, step.variables, scope)
    except Fault as fault:
        return [unrunnable(role, fault.where or step.where, fault)]
    return []


def _is_data(value: Any) -> bool:
    """Return whether a fixture's value is plain data, which a template can read without running users' code."""
    if type(value) in (dict, list, tuple):
        return all(map(_is_data, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, str | bytes | int | float | PurePath)


class Run:
    """What a file, a round and a task have in common: fixtures, and a way out that leaves nothing open inside."""

    enter: Stage | None
    leave: Stage | None

    def __init__(self, parent: Run | None) -> None:
        self.parent = parent
        self.fixture: Callable[[str], Any] = no_fixture
        self.fixture_variables: dict[str, Any] = {}  # the fixtures that templates read
        self._open: dict[Run, None] = {}

    def _opened(self, context: Context) -> Context:
        """Give a new context this run's fixtures, and let the outer run know that there is something to close."""
        context.fixture = self.fixture
        context.has_python_objects |= not _is_data(self.fixture_variables)
        if self.parent and self.leave:
            self.parent._open[self] = None
        return context

    def _closed(self) -> None:
        if self.parent:
            self.parent._open.pop(self, None)

    async def _close_inner(self, context: Context) -> list[Outcome]:
        """Leave the inner runs that nobody has left, as after a KeyboardInterrupt in the middle of a teardown."""
        failed = []
        for inner in reversed(list(self._open)):
            assert inner.leave is not None
            failed += (await context.session.run(inner.leave)).failed
        return failed


class FileRun(Run):
    enter: Stage
    leave: Stage

    def __init__(self, document: Document, plan: Plan, workspace: Workspace, dry: bool, setup: Context | None) -> None:
        super().__init__(None)
        self.document = document
        self.plan = plan
        self.session = workspace.session
        self.prefix, self.suffix = document.hooks.get("loop_prefix"), document.hooks.get("loop_suffix")
        self.enter = Stage(self._enter, (self.prefix and self.prefix.where) or Where(document.source, 1))
        self.leave = Stage(self._leave, (self.suffix and self.suffix.where) or self.enter.where, is_cleanup=True)
        self.test: object = None  # the latest to begin, which users' hooks get as `item`
        self.defaults: dict[str, Any] = {}  # those of `template_vars` that the file's own hooks use
        self.latest_round: RoundRun | None = None
        self.context = base_context(workspace, self.enter, dry, setup)
        self.context.service = document.service

    async def _enter(self, stage: Stage) -> list[Outcome]:
        context = self._opened(self.context)
        context.test, outer = self.test, context.scope.child({}, self.fixture_variables)
        context.scope = outer.child({}, self.defaults)
        context.workspace.env.services.verify(self.plan.hook_services)
        for where in self.document.notes:
            context.note("prose", where, "a block that is only prose")
        failed = await assign(self._early_variables(), outer.child(self.defaults), context, "cfg")
        return failed or await run_script(self.prefix, context)

    def _early_variables(self) -> list[Variable]:
        """Return the `template_vars` that the file's own hooks read, and that don't wait for its prefix."""
        library, variables = self.context.library, self.document.template_vars
        if not variables:
            return []
        wanted, late, early = library.usage(self.prefix, self.suffix).free, library.usage(self.prefix).bound, []
        for variable in reversed(variables):
            if variable.name in wanted:
                wanted |= names_in(variable.value)
        for variable in variables:
            if not late.isdisjoint(names_in(variable.value)):
                late.add(variable.name)
            elif variable.name in wanted:
                early.append(variable)
        return early

    async def _leave(self, stage: Stage) -> list[Outcome]:
        if not self.enter.has_begun:
            return []
        context = self.context
        await self.session.run(self.enter)
        failed = await self._close_inner(context)
        context.stage, context.test = stage, self.test
        if self.suffix:
            # A default that a task extracts anew is no id of the prefix's, unless the prefix read it.
            replaced = self.plan.task_aliases - context.library.usage(self.prefix).used
            own = {name: value for name, value in self.defaults.items() if name not in replaced} | context.scope.own
            later = self.latest_round.all_variables() if self.latest_round else {}
            inner_prefix = self.document.hooks.get("round_prefix")
            failed += await self.run_outer_suffix(self.suffix, context, own, later, self.prefix, inner_prefix)
        return failed + await run_used_suffixes(context)

    async def run_outer_suffix(
        self,
        suffix: Script,
        context: Context,
        own: dict[str, Any],
        later: dict[str, Any],
        prefix: Script | None,
        inner_prefix: Script | None = None,
    ) -> list[Outcome]:
        """Run the file's or a round's suffix. It sees what was extracted `later`, but its prefix's ids come first."""
        before = context.library.usage(prefix, inner_prefix)
        before.bound |= self.plan.task_aliases | {variable.name for variable in self.document.template_vars}
        hidden = context.library.usage(prefix).aliases - own.keys()
        return await run_suffix(suffix, context.within({}, own, later), before, hidden)


class RoundRun(Run):
    enter: Stage
    leave: Stage
    context: Context

    def __init__(self, file: FileRun, index: int) -> None:
        super().__init__(file)
        self.file = file
        self.index = index
        self.prefix, self.suffix = file.document.hooks.get("round_prefix"), file.document.hooks.get("round_suffix")
        self.enter = Stage(self._enter, (self.prefix and self.prefix.where) or file.enter.where)
        self.leave = Stage(self._leave, (self.suffix and self.suffix.where) or self.enter.where, is_cleanup=True)
        self.defaults: dict[str, Any] = {}  # `template_vars`, fixtures and `round_index`
        self.handovers = Handovers()
        self.unfound: set[str] = set()  # the aliases of tasks that failed, for which no default may stand in a suffix
        self.cookies: dict[Planned, Changes] = {}
        self.verdicts: dict[Planned, Verdict] = {}

    def _from_tasks(self, over: Mapping[str, Any]) -> dict[str, Any]:
        return {**dict.fromkeys(self.unfound, MISSING), **over, **Earlier(self.handovers, math.inf)}

    def all_variables(self) -> dict[str, Any]:
        return self.defaults | self._from_tasks(self.context.scope.own)

    async def _enter(self, stage: Stage) -> list[Outcome]:
        file, outer = self.file, self.file.context
        self.defaults.update(self.fixture_variables, round_index=self.index)
        context = self.context = self._opened(outer.fork(stage, outer.scope.child({}, self.defaults), Jar(outer.jar)))
        context.test = file.test
        # The first round keeps what the file's prefix saw, so that both use the same random name.
        kept = file.defaults if file.latest_round is None and self.index == 1 else {}
        file.latest_round = self
        fresh = context.scope.child({})
        variables = [variable for variable in file.document.template_vars if variable.name not in kept]
        failed = await assign(variables, fresh, context, "cfg")
        # What loop_prefix extracted outranks a default of the same name.
        self.defaults.update({name: value for name, value in fresh.own.items() if name not in outer.extracted})
        return failed or await run_script(self.prefix, context)

    async def _leave(self, stage: Stage) -> list[Outcome]:
        if not self.enter.has_begun:
            return []
        await self.file.session.run(self.enter)
        context = self.context
        failed = await self._close_inner(context)
        context.stage, context.test = stage, self.file.test
        if self.suffix:
            own, later = context.scope.own, self._from_tasks({})
            failed += await self.file.run_outer_suffix(self.suffix, context, own, later, self.prefix)
        failed += await run_used_suffixes(context)
        self._closed()
        return failed
