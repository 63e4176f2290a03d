"""`starmap_setup`: one task that runs before all others, and whose suffix runs after them."""

from __future__ import annotations

import dataclasses

from ..errors import Fault
from ..model import Document, Task
from ..plan.needs import plan
from ..protocols.cookies import Jar
from .cleanup import run_suffix, run_used_suffixes
from .context import Context, Workspace
from .outcome import Outcome
from .prose import refused_by_strict
from .runs import FileRun, RoundRun
from .stage import Stage
from .step import run_script

ROLE = "starmap_setup"


class SetupRun:
    """Runs the task without the six hooks of its file."""

    def __init__(self, document: Document, task: Task, workspace: Workspace, dry: bool, most_attempts: int) -> None:
        whole = plan(document, workspace.library, 1)
        self.planned = next(each for each in whole.tasks if each.task is task)
        if self.planned.needs or task.cases or task.skip or task.xfail:
            cause = "the task of `starmap_setup` runs alone, so it can't have needs, cases, skip or xfail"
            raise Fault(cause, where=task.where)
        self.document = document
        self.task = task
        self.most_attempts = most_attempts
        self.file = FileRun(dataclasses.replace(document, hooks={}, notes=()), whole, workspace, dry, None)
        self.enter = Stage(self._enter, task.where)
        self.leave = Stage(self._leave, task.where, is_cleanup=True)
        self.context: Context | None = None  # of the latest attempt, whose aliases and cookies hold everywhere
        self._owes_cleanup = False

    async def _enter(self, stage: Stage) -> list[Outcome]:
        within = RoundRun(self.file, 1)
        within.fixture = self.file.fixture
        failed = (await self.file.session.run(self.file.enter)).failed
        failed = failed or (await self.file.session.run(within.enter)).failed
        for attempt in () if failed else range(1, self.most_attempts + 1):
            # What a failed attempt made goes before the next begins.
            left_behind = await self._leave(stage)
            scope = within.context.scope.child({"attempt": attempt, "task_name": self.task.name})
            context = self.context = within.context.fork(stage, scope, Jar())
            context.service = self.task.service or context.service
            for role, hook in self.document.hooks.items():
                context.note("prose", hook.where, f"{ROLE} does not run `{role}`")
            failed = left_behind or await self._attempt(context)
            if not failed or left_behind or stage.brake.reason or any(outcome.is_faulty for outcome in failed):
                break
        if not failed and self.file.session.strict:
            failed = refused_by_strict(stage.journal.notes)
        for outcome in failed:
            outcome.role = ROLE
        return failed

    async def _attempt(self, context: Context) -> list[Outcome]:
        task = self.task
        for index in range(1, (1 if context.dry else task.loop) + 1):
            context.scope.own["loop_index"] = index
            if index > 1 and (failed := await self._leave(context.stage)):
                return failed
            self._owes_cleanup = True
            failed = await run_script(task.prefix, context)
            context.actions, context.last = 0, None
            failed = failed or await run_script(task.body, context)
            if failed := failed or (await run_script(task.rule, context) if context.actions else []):
                return failed
        return []

    async def _leave(self, stage: Stage) -> list[Outcome]:
        if (context := self.context) is None or not self._owes_cleanup:
            return []
        self._owes_cleanup = False
        context.stage, context.test = stage, self.file.test
        failed = []
        if self.task.suffix:
            before = context.usage(self.task.prefix, self.task.body)
            failed = await run_suffix(self.task.suffix, context, before, before.bound - context.bound)
        return failed + await run_used_suffixes(context)
