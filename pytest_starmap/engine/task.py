"""A task as it runs: its item hooks, its attempts, and what it leaves to later tasks."""

from __future__ import annotations

from collections.abc import Iterator

from ..model import Row, Script
from ..plan.needs import Planned
from ..protocols.cookies import Jar
from ..values.data import MISSING
from .cleanup import run_suffix, run_used_suffixes
from .context import Context
from .handover import Earlier
from .outcome import Note, Outcome, Verdict, only_checks_failed
from .prose import refused_by_strict, unchecked_notes
from .runs import RoundRun, Run, assign
from .stage import Stage
from .step import run_script


class TaskRun(Run):
    """One task in one round, with one row of its cases. Without item hooks it has only the stage `call`."""

    def __init__(
        self, within: RoundRun, planned: Planned, row: Row | None, position: int, most_attempts: int, test: object
    ) -> None:
        super().__init__(within)
        self.round = within
        self.planned = planned
        self.task = task = planned.task
        self.row = row
        self.position = position  # among the tasks and rows of its file
        self.most_attempts = most_attempts
        self.test = test
        self.hooks = within.file.document.hooks
        has_hooks = "item_prefix" in self.hooks or "item_suffix" in self.hooks
        self.enter = Stage(self._enter, task.where) if has_hooks else None
        self.call = Stage(self._call, task.where)
        self.leave = Stage(self._leave, task.where, is_cleanup=True) if has_hooks else None
        self.attempts = 0
        self.is_idle = False  # `when` skipped every action of the body
        self.outer: Context | None = None  # of the item hooks
        self.latest: Context | None = None  # of the latest attempt
        self._has_passed = False

    def stages(self) -> Iterator[Stage]:
        """Yield the stages on which its verdict rests, in order."""
        yield from filter(None, (self.round.file.enter, self.round.enter, self.enter, self.call, self.leave))

    def unchecked(self) -> list[Note]:
        """Return the stated acceptance that did not run, that of the hooks around it included."""
        prefixes = (self.round.file.enter, self.round.enter, self.enter, self.call)
        notes = [note for stage in prefixes if stage for note in stage.journal.notes if note.kind == "unchecked"]
        for role, script in self.hooks.items():
            if role.endswith("suffix"):
                notes += unchecked_notes(script)
        return list(dict.fromkeys(notes))

    def verdict(self, expects_failure: bool) -> Verdict:
        """Say how the task ended, as pytest will."""
        verdict: Verdict = "skipped" if self.is_idle else "unchecked" if self.unchecked() else "passed"
        if expects_failure and verdict == "passed":
            verdict = "failed"
        for stage in self.stages():
            if stage.escape and len(stage.failed) == 1 and stage.escape.verdict != "failed":
                verdict = stage.escape.verdict
            elif stage is self.call and expects_failure and stage.failed and only_checks_failed(stage.failed):
                verdict = "xfailed"
            elif stage.failed:
                return "failed"
        return verdict

    async def _begin(self, stage: Stage) -> list[Outcome]:
        """Make the context that all attempts start from."""
        within, row = self.round, self.row
        jar = Jar(within.context.jar)
        for need in self.planned.needs:
            jar.changes.update(within.cookies.get(need, ()))
        own = {**(row.values if row else {}), **self.fixture_variables}
        if own:
            within.context.scope.secrets.learn(own)
        own["task_name"] = self.task.name
        scope = within.context.scope.child(own, Earlier(within.handovers, self.position))
        context = self.outer = self.latest = self._opened(within.context.fork(stage, scope, jar))
        context.test = within.file.test = self.test
        context.service = self.task.service or context.service
        context.workspace.env.services.verify(self.planned.services)
        return await assign(row.templates, scope, context, "cases") if row and row.templates else []

    async def _enter(self, stage: Stage) -> list[Outcome]:
        failed = await self._begin(stage)
        assert self.outer is not None
        return failed or await run_script(self.hooks.get("item_prefix"), self.outer)

    async def _call(self, stage: Stage) -> list[Outcome]:
        try:
            failed = await self._begin(stage) if self.enter is None else []
            failed = failed or await self._attempts(stage)
            self._has_passed = not failed and not stage.brake.reason
            if not failed and self.round.file.session.strict:
                failed = refused_by_strict(self.unchecked())
            return failed
        finally:
            if self.leave is None:
                self._hand_over()

    async def _attempts(self, stage: Stage) -> list[Outcome]:
        outer = self.outer
        assert outer is not None
        for attempt in range(1, self.most_attempts + 1):
            self.attempts = attempt
            scope, jar = outer.scope.child({"attempt": attempt}), Jar(outer.jar.parent, outer.jar.changes)
            context = self.latest = outer.fork(stage, scope, jar)
            context.is_read_later, self.is_idle = self.task.rule is not None, True
            for index in range(1, (1 if context.dry else self.task.loop) + 1):
                if failed := await self._pass(context, index):
                    break
            if not failed or stage.brake.reason or any(outcome.is_faulty for outcome in failed):
                break
        return failed

    async def _pass(self, context: Context, index: int) -> list[Outcome]:
        """Run the prefix, body, suffix and rule once."""
        task = self.task
        context.scope.own["loop_index"] = index
        context.bound.clear()
        failed = await run_script(task.prefix, context)
        context.actions, context.last = 0, None
        failed = failed or await run_script(task.body, context)
        has_acted = context.actions > 0
        failed += await self._clean_up(context, task.suffix)
        self.is_idle = self.is_idle and not has_acted
        if has_acted and not failed:
            failed += await run_script(task.rule, context)
        context.last = None
        return failed

    async def _clean_up(self, context: Context, suffix: Script | None, *also_before: Script | None) -> list[Outcome]:
        failed = []
        if suffix:
            before = context.usage(*also_before, self.task.prefix, self.task.body)
            assert self.outer is not None
            hidden = before.bound - context.bound - self.outer.scope.own.keys()
            failed = await run_suffix(suffix, context, before, hidden)
        return failed + await run_used_suffixes(context)

    async def _leave(self, stage: Stage) -> list[Outcome]:
        for earlier in (self.enter, self.call):
            if earlier and earlier.started:
                await self.round.file.session.run(earlier)
        if self.latest is None or self.outer is None:
            return []
        self.latest.stage = self.outer.stage = stage
        try:
            hooks = self.hooks
            failed = await self._clean_up(
                self.latest, hooks.get("item_suffix"), hooks.get("item_prefix"), self.task.suffix
            )
            return failed + await run_used_suffixes(self.outer)
        finally:
            self._hand_over()
            self._closed()

    def _hand_over(self) -> None:
        if self.latest is None or self.outer is None:
            return
        planned, within = self.planned, self.round
        # A renewal that `when` skipped leaves the value that this task itself used.
        kept = planned.renewed if self._has_passed else ()
        withdrawn = {alias: MISSING for alias in planned.aliases if alias not in kept}
        within.handovers.add(self.position, withdrawn | self.outer.extracted | self.latest.extracted)
        if not self._has_passed:
            within.unfound.update(planned.aliases)
        if self.latest.jar.changes and not self.task.cases:
            within.cookies[planned] = self.latest.jar.changes
        self.outer = self.latest = None
