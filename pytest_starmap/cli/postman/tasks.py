"""Turns the collection's requests into tasks, in the order in which Newman would send them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..records import NewStep, NewTask, Todo
from ..text import Expr
from .collection import Malformed, SavedRequest, ScriptText
from .filling import Filler
from .logic.conditions import negated
from .logic.spelling import obstacle_in
from .logic.terms import ALWAYS, NEVER, NULL, UNDEFINED, Constant, Reading, Term
from .naming import Naming
from .requests import fill_request, method_of
from .scripts.scopes import LocalNames
from .scripts.standard import as_json_text
from .scripts.statements import follow_script
from .scripts.trace import Trace
from .steps import StepBuilder
from .urls import url_text
from .variables import Variables

_SESSION_WORDS = re.compile(r"(?i)(?:log|sign)[ _-]?(?:in|on|out|off)\b|authenticate|session|cookie|[cx]srf")


@dataclass(frozen=True)
class ImportedTask:
    """A task, still without its name."""

    saved: SavedRequest
    task: NewTask
    may_set_cookies: bool


@dataclass(frozen=True)
class TaskMaker:
    variables: Variables
    naming: Naming
    folder: Path

    def in_order(self, requests: Sequence[SavedRequest]) -> Iterator[ImportedTask]:
        """Yield the tasks of a run, and after them, as skipped ones, those that `setNextRequest` passes by."""
        waiting = dict(enumerate(requests))
        position: int | None = 0
        while position is not None and position in waiting:
            imported, trace = self._task(waiting.pop(position), len(requests) - len(waiting) - 1)
            position = _next_position(position, requests, waiting, trace)
            yield imported
        for number, saved in enumerate(waiting.values(), len(requests) - len(waiting)):
            imported, _ = self._task(saved, number)
            imported.task.skip = "Newman never gets here, because of setNextRequest"
            yield imported

    def _task(self, saved: SavedRequest, number: int) -> tuple[ImportedTask, Trace]:
        self.variables.define("folder", saved.settings.variables)
        builder, shared = StepBuilder(number, self.naming, self.variables), LocalNames()
        trace = Trace(self.variables, saved.name, method_of(saved.request), builder.hold)
        task = NewTask("", todos=trace.todos)
        _follow(saved.settings.before, trace, shared)
        builder.finish_before(trace)
        speller = self.naming.speller(number)
        try:
            filler = Filler(self.variables, speller, trace.todos)
            fill_request(builder.main, saved, trace, filler, self.naming, self.folder)
        except Malformed as error:
            raise Malformed(f"in `{saved.name}`, {error}") from None
        if not url_text(saved.request):
            task.todos.append(Todo("The request has no URL."))
            task.skip = "the request has no URL"
        if trace.skip_if == ALWAYS:
            task.skip = "its script calls skipRequest"
        elif trace.skip_if != NEVER and (obstacle := obstacle_in(trace.skip_if)):
            trace.add_todo(obstacle, "pm.execution.skipRequest();")
            task.skip = "its script may call skipRequest"
        elif trace.skip_if != NEVER:
            builder.main.when = Expr(speller.code(negated(trace.skip_if)))
        trace.has_response, trace.sent_body = True, _sent_body(builder.main)
        if trace.skip_if != ALWAYS:
            _follow(saved.settings.after, trace, shared)
        builder.finish_after(trace)
        task.steps = [builder.main, *builder.later]
        task.pause = trace.pause
        return ImportedTask(saved, task, _may_set_cookies(saved, task)), trace


def _follow(scripts: Sequence[ScriptText], trace: Trace, shared: LocalNames) -> None:
    for script in scripts:
        trace.is_inherited = script.is_inherited
        follow_script(script.code, trace, shared)


def _sent_body(step: NewStep) -> Term | None:
    """Return a request's raw body, as a test script reads it."""
    if "json" in (step.request or {}):
        return as_json_text(Reading(("request", "json")))
    return Reading(("request", "body_text"), "string") if "body_text" in (step.request or {}) else None


def _next_position(
    position: int, requests: Sequence[SavedRequest], waiting: dict[int, SavedRequest], trace: Trace
) -> int | None:
    """Return the position of the request that runs next, or None if the run ends."""
    following = next((each for each in waiting if each > position), None)
    if trace.next_request is None:
        return following
    target, statement = trace.next_request
    if target in (NULL, UNDEFINED, Constant("null")):
        return following if target == UNDEFINED else None
    if isinstance(target, Constant):
        found = [index for index, saved in enumerate(requests) if target.value in (saved.name, saved.id)]
        if not found or found[-1] in waiting:
            return found[-1] if found else None
    trace.add_todo("`setNextRequest` under a condition or in a circle; `poll`, `while` or `when` may say it", statement)
    return following


def _may_set_cookies(saved: SavedRequest, task: NewTask) -> bool:
    """Return whether a request looks like one that starts or ends a session. Only a run could tell for sure."""
    if saved.example_sets_cookie or any("cookie" in script.code.lower() for script in saved.settings.after):
        return True
    statuses = [check.value for check in task.steps[0].asserts if (check.path, check.op) == ("response.status", "eq")]
    is_refused = any(isinstance(status, int) and status >= 400 for status in statuses)
    return not is_refused and bool(_SESSION_WORDS.search(f"{saved.name} {url_text(saved.request)}"))
