"""What each task of a file needs, worked out before anything runs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from .. import limits
from ..errors import Fault, Faults, Where, faults_of, suggest
from ..model import Document, Script, Setting, Step, Task
from ..templates.template import names_in
from .library import Library
from .usage import Usage

_CHANGING = frozenset({"now_ms()", "uuid4()", "nonce()"})


@dataclass(frozen=True, slots=True, eq=False)
class Planned:
    task: Task
    needs: tuple[Planned, ...]
    aliases: tuple[str, ...]
    renewed: tuple[str, ...]  # the aliases that it also reads from an earlier task
    fixtures: tuple[str, ...]  # to set up for it: those it names, and those it calls
    services: tuple[Setting, ...]  # checked before it sends anything


@dataclass(frozen=True)
class Plan:
    tasks: tuple[Planned, ...]
    warnings: tuple[Fault, ...]
    task_aliases: set[str]  # what the tasks and the item hooks extract
    hook_aliases: set[str]  # what the hooks of the file and its rounds extract
    hook_services: tuple[Setting, ...]


def plan(document: Document, library: Library, rounds: int) -> Plan:
    if rounds * sum(len(task.cases) or 1 for task in document.tasks) > limits.FILE_ITEMS:
        cause = f"rounds and rows make more items than the limit of {limits.FILE_ITEMS:,} in a file"
        raise Fault(cause, "lower `repeat`, or split the file", Where(document.source, 1))
    planner = _Planner(document, library)
    for task in document.tasks:
        planner.add(task)
    outer_hooks = tuple(script for role, script in document.hooks.items() if not role.startswith("item"))
    of_hooks = planner.usage(outer_hooks, None)
    if planner.faults:
        raise Faults(planner.faults)
    warnings = [*planner.warnings, *_batch_warnings(outer_hooks, None)]
    return Plan(
        tasks=tuple(planner.planned.values()),
        warnings=tuple({(warning.where, warning.cause): warning for warning in warnings}.values()),
        task_aliases=set(planner.providers),
        hook_aliases=of_hooks.aliases,
        hook_services=tuple(of_hooks.services),
    )


class _Planner:
    """Takes a file's tasks in order, and gathers their faults."""

    def __init__(self, document: Document, library: Library) -> None:
        self.document = document
        self.library = library
        self.planned: dict[str, Planned] = {}
        self.providers: dict[str, Planned] = {}  # for each alias, the latest task that extracts it
        self.previous: Planned | None = None
        self.faults: list[Fault] = []
        self.warnings: list[Fault] = []

    def usage(self, scripts: tuple[Script | None, ...], service: Setting | None) -> Usage:
        try:
            return self.library.usage(*scripts, service=service)
        except (Fault, Faults) as error:
            self.faults += faults_of(error)
            return Usage()

    def add(self, task: Task) -> None:
        document, hooks = self.document, self.document.hooks
        scripts = (hooks.get("item_prefix"), task.prefix, task.body, task.suffix, task.rule, hooks.get("item_suffix"))
        usage = self.usage(scripts, task.service)
        planned = Planned(
            task=task,
            needs=self._needs(task, self._from_outside(task, usage)),
            aliases=tuple(usage.aliases),
            renewed=tuple(usage.aliases & usage.free),
            fixtures=(*document.fixtures, *task.fixtures, *sorted(usage.fixtures)),
            services=tuple(usage.services),
        )
        self.planned[task.name] = self.previous = planned
        self.providers.update(dict.fromkeys(usage.aliases, planned))
        self.warnings += _batch_warnings(scripts, usage.used)

    def _from_outside(self, task: Task, usage: Usage) -> set[str]:
        """Return the names that a task reads, and that neither it nor its rows and fixtures set."""
        names = set(usage.free)
        if task.cases:
            names -= {*task.cases[0].values, *(column.name for column in task.cases[0].templates)}
        for row in task.cases:
            if row.templates:
                columns = Script("cases", task.where, (Step(task.where, variables=row.templates),))
                names |= self.library.usage(columns).free - row.values.keys()
        return names.difference(self.document.fixtures, task.fixtures)

    def _needs(self, task: Task, names: set[str]) -> tuple[Planned, ...]:
        # For each need: where it is stated, and the variable that implies it, if one does.
        reasons = {self.providers[name]: (task.where, name) for name in sorted(names) if name in self.providers}
        if self.previous and self.document.chain:
            reasons[self.previous] = (task.where, "")
        for name, where in task.needs.items():
            if name in self.planned:
                reasons[self.planned[name]] = (where, "")
            else:
                self.faults.append(_unknown_need(name, where, self.document, self.planned))
        self.faults += [_needs_rows(task, need, *why) for need, why in reasons.items() if need.task.cases]
        return tuple(sorted(reasons, key=lambda need: need.task.where.line))


def _unknown_need(name: str, where: Where, document: Document, earlier: dict[str, Planned]) -> Fault:
    if any(task.name == name for task in document.tasks):
        return Fault(f"`{name}` does not come before this task", "a task can need only earlier ones: move it up", where)
    return Fault(f"there is no task `{name}` in this file", suggest(name, earlier, "earlier tasks are"), where)


def _needs_rows(task: Task, need: Planned, where: Where, variable: str) -> Fault:
    why = f", for `{variable}`," if variable else ""
    fix = "let a task without `cases` do that part, or use `foreach` in it instead"
    return Fault(f"`{task.name}` needs `{need.task.name}`{why} which has `cases` and so is not one run", fix, where)


def _batch_warnings(scripts: tuple[Script | None, ...], used: set[str] | None) -> Iterator[Fault]:
    """`used` is None for hooks whose variables any task may read."""
    for script in filter(None, scripts):
        for step in script.steps:
            if step.is_batch:
                yield from batch_warnings(step, used)


def batch_warnings(step: Step, used: set[str] | None) -> Iterator[Fault]:
    for env in filter(None, (step.shared_env, step.env)):
        for name, value in env.data.items():
            for call in sorted(names_in(value) & _CHANGING):
                cause = f"{call} in a batch's `env` is rendered once, so all items share one value"
                yield Fault(cause, "move it into each item's `request`", env.place(name))
    for variable in step.variables:
        if used is not None and variable.name not in used:
            cause = f"nothing uses `{variable.name}`; a batch's `template_vars` are not sent, and don't vary by item"
            yield Fault(cause, "put the value in each item's `request`, or use `foreach`", variable.where)
