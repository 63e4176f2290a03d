"""What each task of a file needs, worked out before anything runs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from .. import limits
from ..errors import Fault, Faults, Where, faults_of, suggest
from ..model import Document, Script, Setting, Step, Task
from ..templates.template import names_in
from .library import Library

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
    faults: list[Fault] = []
    warnings: list[Fault] = []
    planned: dict[str, Planned] = {}
    providers: dict[str, Planned] = {}
    hooks = document.hooks
    if rounds * sum(len(task.cases) or 1 for task in document.tasks) > limits.FILE_ITEMS:
        cause = f"rounds and rows make more items than the limit of {limits.FILE_ITEMS:,} in a file"
        raise Fault(cause, "lower `repeat`, or split the file", Where(document.source, 1))
    previous: list[Planned] = []
    for task in document.tasks:
        scripts = (hooks.get("item_prefix"), task.prefix, task.body, task.suffix, task.rule, hooks.get("item_suffix"))
        try:
            usage = library.usage(*scripts, service=task.service)
        except (Fault, Faults) as error:
            faults += faults_of(error)
            usage = library.usage()
        given = {*document.fixtures, *task.fixtures, *(task.cases[0].values if task.cases else ())}
        reasons = {providers[name]: (task.where, name) for name in sorted(usage.free - given) if name in providers}
        reasons |= {need: (task.where, "") for need in previous if document.chain}
        for name, where in task.needs.items():
            if name in planned:
                reasons[planned[name]] = (where, "")
            else:
                faults.append(_unknown_need(name, where, document, planned))
        faults += [_needs_rows(task, need, *why) for need, why in reasons.items() if need.task.cases]
        needs = tuple(sorted(reasons, key=lambda need: need.task.where.line))
        fixtures = (*document.fixtures, *task.fixtures, *sorted(usage.fixtures))
        previous = [
            planned.setdefault(
                task.name,
                Planned(
                    task,
                    needs,
                    tuple(usage.aliases),
                    tuple(usage.aliases & usage.free),
                    fixtures,
                    tuple(usage.services),
                ),
            )
        ]
        providers.update(dict.fromkeys(usage.aliases, previous[0]))
        warnings += _batch_warnings(scripts, usage.used)
    try:
        outer = [script for role, script in hooks.items() if not role.startswith("item")]
        of_hooks = library.usage(*outer)
        warnings += _batch_warnings(tuple(outer), None)
    except (Fault, Faults) as error:
        faults += faults_of(error)
    if faults:
        raise Faults(faults)
    distinct = {(warning.where, warning.cause): warning for warning in warnings}
    return Plan(
        tuple(planned.values()), tuple(distinct.values()), set(providers), of_hooks.aliases, tuple(of_hooks.services)
    )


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
