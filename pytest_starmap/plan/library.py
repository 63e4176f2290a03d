"""Finds the tasks that `use` and `starmap_setup` name, and reads what scripts use through them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .. import limits
from ..errors import Fault, Source, Where, suggest
from ..model import Document, Script, Setting, Step, Task
from ..request.defaults import RunEnv
from ..request.toolkit import Toolkit
from ..syntax.parser import parse
from ..templates.template import names_in
from .usage import Lookups, Usage, add_step

Documents = dict[tuple[Path, Toolkit], Document]


def own_scripts(task: Task) -> tuple[Script | None, Script | None, Script | None]:
    """Return the prefix, suffix and rule that `use` runs: those that the task states itself, not the `global_` ones."""
    prefix, suffix, rule = (
        None if script is None or script.is_global else script for script in (task.prefix, task.suffix, task.rule)
    )
    return prefix, suffix, rule


class Library:
    """One for each starmap. `env` is as much of the run's env as can hold templates; `parsed` is shared by all."""

    def __init__(self, toolkit: Toolkit, env: dict[str, Any], parsed: Documents, own: Document | None = None) -> None:
        self.toolkit = toolkit
        self._env = env
        self._run_env = RunEnv(env, toolkit)
        self._env_has_variables = bool(names_in(env))
        self._parsed = parsed
        self._own = own
        self._found: dict[tuple[Source, str], tuple[Document, Task]] = {}
        self._used: dict[tuple[Task, Setting | None], Usage] = {}
        self._chain: list[Task] = []
        offered = {name for protocol in toolkit.protocols.values() for name in protocol.during_variables}
        self._lookups = Lookups(self._used_task, self._default_names, offered, own.service if own else None)

    def find(self, reference: str, where: Where) -> tuple[Document, Task]:
        key = where.source, reference
        if key not in self._found:
            try:
                self._found[key] = self._find(reference, where.source)
            except Fault as fault:
                raise fault.at(where) from None
        return self._found[key]

    def _find(self, reference: str, source: Source) -> tuple[Document, Task]:
        name, _, task_name = (part.strip() for part in reference.partition("::"))
        if not name and self._own and source is self._own.source:
            document = self._own
        else:
            name = name or Path(source.name).name
            key = Path(os.path.normpath(source.path(name))), self.toolkit
            if key not in self._parsed:
                self._parsed[key] = parse(source.sibling(name), self.toolkit.vocabulary)
            document = self._parsed[key]
        tasks = {task.name: task for task in document.tasks}
        if task_name not in tasks:
            raise Fault(f"{document.source.name} has no task `{task_name}`", suggest(task_name, tasks, "it has"))
        return document, tasks[task_name]

    def usage(self, *scripts: Script | None, service: Setting | None = None) -> Usage:
        """Raises Fault or Faults if a `use` leads nowhere, or in a circle. `service` goes over the file's."""
        usage = Usage()
        lookups = self._lookups._replace(service=service) if service else self._lookups
        for script in filter(None, scripts):
            for step in script.steps:
                add_step(usage, step, lookups)
            for check in script.checks:
                usage.use(check.uses)
                usage.ops.add(check.op.name)
        if self._env_has_variables:
            usage.use(self._through_env(usage.used))
        return usage

    def service_of_used(self, step: Step, callers: Setting | None) -> Setting | None:
        """Return the service for the task that a step uses: its own, the step's, its own file's or the caller's."""
        document, task = self.find(step.use, step.where)
        of_other_file = document.service if document.source is not step.where.source else None
        return task.service or step.service or of_other_file or callers

    def _used_task(self, step: Step, callers: Setting | None) -> Usage:
        _, task = self.find(step.use, step.where)
        service = self.service_of_used(step, callers)
        if task in self._chain or len(self._chain) >= limits.NESTING:
            names = " -> ".join(link.name for link in [*self._chain[-10:], task])
            what = "goes in a cycle" if task in self._chain else f"is nested deeper than the limit of {limits.NESTING}"
            raise Fault(f"`use` {what}: {names}", "remove one of these `use` steps", step.where)
        if (task, service) not in self._used:
            self._chain.append(task)
            try:
                prefix, suffix, rule = own_scripts(task)
                self._used[task, service] = self.usage(prefix, task.body, rule, suffix, service=service)
            finally:
                self._chain.pop()
        usage = self._used[task, service]
        if not task.body.prose and "template_vars" not in usage.used:
            for name in step.arguments or ():
                if isinstance(name, str) and name not in usage.free:
                    raise _unread(name, task, usage, step.where)
        return usage

    def _default_names(self, step: Step, holder: Step, service: Setting | None) -> Iterable[str]:
        if self._env_has_variables:
            return self._run_env.inherited_names(step, holder, service)
        return names_in(service.value) if service else ()

    def _through_env(self, names: set[str]) -> set[str]:
        found: set[str] = set()
        waiting = list(names)
        while waiting:
            if (name := waiting.pop()).startswith("env."):
                waiting += names_in(self._env.get(name[4:])) - found
                found |= names_in(self._env.get(name[4:]))
        return found


def _unread(name: str, task: Task, usage: Usage, where: Where) -> Fault:
    if name in usage.bound:
        fix = f'there, write `{name}: "{{{{ {name} | default(...) }}}}"`'
        return Fault(f"`with` gives `{name}`, but `{task.name}` sets it before reading it", fix, where)
    fix = suggest(name, sorted(filter(str.isidentifier, usage.free)), "remove it; the task reads")
    return Fault(f"`with` gives `{name}`, but `{task.name}` never reads it", fix, where)
