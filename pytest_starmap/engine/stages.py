"""The stages of a file, each between its prefix and its suffix: the whole loop, a round, and an item."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..errors import Fault
from ..model import Document, Script, Step, Variable
from ..plan.needs import Planned
from ..protocols.cookies import Changes, Jar
from ..templates.template import names_in
from ..values.data import MISSING
from . import verdict
from .cleanup import run_suffix
from .context import Context, Host
from .outcome import Outcome
from .step import run_script


def _run(script: Script | None, context: Context) -> list[Outcome]:
    return context.wait(run_script(script, context)) if script else []


def _assign(variables: Iterable[Variable], context: Context) -> list[Outcome]:
    try:
        verdict.assign(variables, context.scope)
    except Fault as fault:
        assert fault.where is not None
        return [Outcome(Step(fault.where), "cfg").fail(fault)]
    return []


class Loop:
    """One file. `base` holds the env, and what `starmap_setup` left."""

    def __init__(self, document: Document, tasks: tuple[Planned, ...], base: Context) -> None:
        self.document = document
        self.tasks = tasks
        self.variables: dict[str, Any] = {}  # of `template_vars`, those that the loop's own hooks use
        self.context = base.fork({}, self.variables, jar=Jar(base.jar))
        self.prefix, self.suffix = document.hooks.get("loop_prefix"), document.hooks.get("loop_suffix")
        self.latest: Round | None = None

    def early_variables(self) -> list[Variable]:
        usage = self.context.library.usage(self.prefix, self.suffix)
        wanted, late, early = set(usage.free), set(self.context.library.usage(self.prefix).bound), []
        for variable in reversed(self.document.template_vars):
            if variable.name in wanted:
                wanted |= names_in(variable.value)
        for variable in self.document.template_vars:
            if not late.isdisjoint(names_in(variable.value)):
                late.add(variable.name)
            elif variable.name in wanted:
                early.append(variable)
        return early

    def enter(self) -> list[Outcome]:
        early = self.context.within({})
        failed = _assign(self.early_variables(), early)
        self.variables.update(early.scope.layers[0])
        return failed or _run(self.prefix, self.context)

    def leave(self) -> list[Outcome]:
        later = self.latest.all_variables() if self.latest else {}
        return self.close(self.suffix, self.context, later, self.prefix, self.document.hooks.get("round_prefix"))

    def close(
        self,
        suffix: Script | None,
        context: Context,
        later: dict[str, Any],
        prefix: Script | None,
        *inner: Script | None,
    ) -> list[Outcome]:
        """A suffix sees what was extracted inside it, but its own prefix's ids come first."""
        if suffix is None:
            return []
        library, own = context.library, context.scope.layers[0]
        prefixed = library.usage(prefix)
        aliases = {alias for planned in self.tasks for alias in planned.aliases}
        if context is self.context:
            mere_defaults = aliases - prefixed.used
            own = {**{name: value for name, value in self.variables.items() if name not in mere_defaults}, **own}
        meant = library.usage(prefix, *inner).bound | aliases
        meant.update(variable.name for variable in self.document.template_vars)
        return run_suffix(suffix, context.within({}, own, later), meant, prefixed.aliases - own.keys())


class Round:
    def __init__(self, loop: Loop, index: int, host: Host, fixtures: dict[str, Any]) -> None:
        self.loop = loop
        self.index = index
        self.context = loop.context.fork({}, {**fixtures, "round_index": index}, jar=Jar(loop.context.jar), host=host)
        self.prefix, self.suffix = loop.document.hooks.get("round_prefix"), loop.document.hooks.get("round_suffix")
        self.from_tasks: dict[str, Any] = {}
        self.unfound: dict[str, Any] = {}  # hides from the suffixes the aliases of tasks that failed
        self.cookies: dict[Planned, Changes] = {}

    def all_variables(self) -> dict[str, Any]:
        return {**self.context.scope.layers[1], **self.unfound, **self.context.scope.layers[0], **self.from_tasks}

    def enter(self) -> list[Outcome]:
        loop, fresh = self.loop, self.context.within({})
        # The first round keeps what the loop's prefix saw, so both use the same random name.
        kept = loop.variables if loop.latest is None and self.index == 1 else {}
        loop.latest = self
        failed = _assign([variable for variable in loop.document.template_vars if variable.name not in kept], fresh)
        # What loop_prefix extracted outranks a default of the same name.
        values = {name: value for name, value in fresh.scope.layers[0].items() if name not in loop.context.extracted}
        self.context.scope.layers[1].update(values)
        return failed or _run(self.prefix, self.context)

    def leave(self) -> list[Outcome]:
        return self.loop.close(self.suffix, self.context, self.unfound | self.from_tasks, self.prefix)


class Item:
    """One task in one round, with one row of its cases."""

    def __init__(self, within: Round, planned: Planned, given: dict[str, Any], host: Host) -> None:
        self.round = within
        self.planned = planned
        self.task = planned.task
        self.hooks = within.loop.document.hooks
        jar = Jar(within.context.jar)
        for need in planned.needs:
            jar.changes.update(within.cookies.get(need, ()))
        self.own = {**given, "task_name": self.task.name}
        self.outer = self.context = within.context.fork(self.own, within.from_tasks, jar=jar, host=host)
        self.attempts = 0
        self.passed = False
        self.idle = False  # `when` skipped every action of the body

    def enter(self) -> list[Outcome]:
        return _run(self.hooks.get("item_prefix"), self.outer)

    def call(self, attempts: int) -> list[Outcome]:
        for self.attempts in range(1, attempts + 1):
            jar = Jar(self.outer.jar.parent, self.outer.jar.changes)
            self.context, self.idle = self.outer.fork({"attempt": self.attempts}, jar=jar), True
            for index in range(1, (1 if self.context.dry else self.task.loop) + 1):
                if failed := self._pass(index):
                    break
            if not failed or any(outcome.is_faulty for outcome in failed):
                break
        self.passed = not failed
        return failed

    def _pass(self, index: int) -> list[Outcome]:
        context, task = self.context, self.task
        context.scope.layers[0]["loop_index"] = index
        context.bound.clear()
        failed: list[Outcome] = []
        try:
            failed += context.wait(self._prefix_and_body())
        except BaseException:
            context.run.journal.interrupted += self._suffix(task.suffix)
            raise
        acted = context.acted
        failed += self._suffix(task.suffix)
        self.idle = self.idle and not acted
        if acted and not failed:
            failed += _run(task.rule, context)
        context.last = None
        return failed

    async def _prefix_and_body(self) -> list[Outcome]:
        context = self.context
        failed = await run_script(self.task.prefix, context)
        context.acted, context.last = 0, None
        return failed or await run_script(self.task.body, context)

    def _suffix(self, script: Script | None, *outer: Script | None) -> list[Outcome]:
        if script is None:
            return []
        meant = self.context.library.usage(*outer, self.task.prefix, self.task.body).bound
        return run_suffix(script, self.context, meant, meant - self.context.bound - self.own.keys())

    def leave(self) -> list[Outcome]:
        try:
            return self._suffix(self.hooks.get("item_suffix"), self.hooks.get("item_prefix"), self.task.suffix)
        finally:
            self._hand_over()

    def _hand_over(self) -> None:
        from_tasks = self.round.from_tasks
        for alias in self.planned.aliases:
            # A renewal that `when` skipped leaves the value that this task itself used.
            if not (self.passed and alias in self.planned.renewed):
                from_tasks.pop(alias, None)
            if not self.passed:
                self.round.unfound[alias] = MISSING
        from_tasks.update(self.outer.extracted | self.context.extracted)
        if self.context.jar.changes and not self.task.cases:
            self.round.cookies[self.planned] = self.context.jar.changes
