"""What a step can reach while it runs."""

from __future__ import annotations

import dataclasses
import functools
import traceback
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ..errors import Fault, Where, describe
from ..model import Script, Setting, Step
from ..plan.library import Library
from ..plan.usage import Usage
from ..protocols.cookies import Jar
from ..request.defaults import RunEnv
from ..request.toolkit import Toolkit
from ..templates.scope import Scope
from ..values.data import MISSING, is_empty
from . import verdict
from .outcome import Note, NoteKind, Outcome
from .session import Raised, Session
from .stage import Stage

T = TypeVar("T")


@dataclass(frozen=True)
class UserHooks:
    """The hooks that a file's conftest.py files and plugins implement. `test` is Context.test."""

    prose: Callable[[object, str, str], Any] | None = None  # (test, role, text)
    before_request: Callable[[str, dict[str, Any], Any], Any] | None = None  # (kind, request, env)
    after_step: Callable[[object, dict[str, Any]], Any] | None = None  # (test, result)
    helpers: frozenset[str] = frozenset()  # the template functions that they add, as `name()`
    ops: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class Workspace:
    """What is the same for all the steps of one file."""

    session: Session
    library: Library
    env: RunEnv
    hooks: UserHooks
    aliases: Collection[str] = ()  # every name that the file, or `starmap_setup`, extracts


class Cleanup(NamedTuple):
    """What the steps of a suffix may count on."""

    expected: set[str]  # the names that the steps before them set out to bind
    aliases: set[str]  # the names that count as never extracted if they are null or empty


class UsedSuffix(NamedTuple):
    """The suffix of a task that `use` ran. It waits for the end of the stage that used it."""

    script: Script
    context: Context
    before: Usage  # of the used task's prefix and body
    hidden: set[str]  # the names that those never bound, and whose outer values must not show
    used_at: Where


def raised_by(error: BaseException) -> str:
    """Describe an error in users' Python code, with the line of theirs that raised it."""
    package = str(Path(__file__).parents[1])
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [
        frame for frame in frames if not frame.filename.startswith(package) and "site-packages" not in frame.filename
    ]
    return describe(error) + (f" (at {Path(theirs[-1].filename).name}:{theirs[-1].lineno})" if theirs else "")


def told_as_theirs(name: str, function: Callable[..., T]) -> Callable[..., T]:
    """Wrap users' function, so that what it raises becomes a Fault without our frames."""

    def wrapped(*args: Any) -> T:
        try:
            return function(*args)
        except Fault:
            raise
        except Exception as error:
            raise Fault(f"{name} raised {raised_by(error)}") from None

    return wrapped


def no_fixture(name: str) -> Any:
    raise Fault(f"there is no fixture `{name}`", "define it in conftest.py")


@dataclass(slots=True)
class Context:
    workspace: Workspace
    stage: Stage
    scope: Scope
    jar: Jar
    dry: bool
    test: object = None  # what users' hooks get as `item`
    fixture: Callable[[str], Any] = no_fixture  # gives a fixture's value, on the users' thread
    service: Setting | None = None  # the task's or the file's
    has_python_objects: bool = False  # a variable holds a fixture that is more than data
    script: Script | None = None
    cleanup: Cleanup | None = None  # set only in a suffix
    extracted: dict[str, Any] = field(default_factory=dict)  # what outlives the task
    bound: set[str] = field(default_factory=set)  # the names set since the present pass began
    collected: Mapping[str, list[Any]] = field(default_factory=dict)  # by `collect`, in the earlier runs of a step
    used_suffixes: list[UsedSuffix] = field(default_factory=list)
    last: Outcome | None = None  # of the latest request or batch
    is_read_later: bool = True  # a rule, a `use` step or Python code may yet read that
    actions: int = 0  # how many have run
    is_waiting: bool = False  # `poll` will try again, so a snapshot that differs may yet be met

    @property
    def session(self) -> Session:
        return self.workspace.session

    @property
    def library(self) -> Library:
        return self.workspace.library

    @property
    def toolkit(self) -> Toolkit:
        return self.workspace.library.toolkit

    @property
    def role(self) -> str:
        return self.script.role if self.script else "body"

    @property
    def in_cleanup(self) -> bool:
        return self.cleanup is not None

    def usage(self, *scripts: Script | None) -> Usage:
        """Return what scripts use if they run here, with this context's service."""
        return self.library.usage(*scripts, service=self.service)

    def step_usage(self, step: Step) -> Usage:
        return self.usage(Script("", step.where, (step,)))

    def fork(self, stage: Stage, scope: Scope, jar: Jar) -> Context:
        """Return a context for an inner stage, which has run nothing and extracted nothing yet."""
        return Context(
            self.workspace, stage, scope, jar, self.dry, self.test, self.fixture, self.service, self.has_python_objects
        )

    def within(self, own: dict[str, Any], *behind: dict[str, Any]) -> Context:
        """Return the same context with more layers of variables. New variables go into the first."""
        return dataclasses.replace(self, scope=self.scope.child(own, *behind))

    def export(self, aliases: dict[str, Any]) -> None:
        """Keep aliases, whose secrets are known already, for later steps and tasks."""
        self.scope.own.update(aliases)
        self.extracted.update(aliases)
        self.bound.update(aliases)

    def export_from(self, outcome: Outcome, found: dict[str, Any]) -> None:
        """Export what a step found. For `collect`, that comes after what its earlier runs found."""
        for alias in found.keys() & self.collected.keys() if self.collected else ():
            assert outcome.result is not None
            values = found[alias] if isinstance(found[alias], list) else [found[alias]]
            found[alias] = outcome.result.extract[alias] = found[alias] if self.dry else self.collected[alias] + values
        self.export(found)

    def note(self, kind: NoteKind, where: Where, text: str) -> None:
        self.stage.journal.notes.append(Note(kind, where, text))

    def update_snapshots(self, outcome: Outcome, scope: Scope) -> None:
        """Under --starmap-update, make the outcome's snapshots fit. A dry run makes no checks, and so writes none."""
        if self.session.recorder:
            for where, name in verdict.update_snapshots(outcome, scope, self.session.recorder, not self.is_waiting):
                self.note("snapshot", where, name)

    def record(self, outcome: Outcome) -> Outcome:
        if self.stage.journal.keeps_outcomes:
            outcome.attempt = self.scope.get("attempt")
            self.stage.journal.outcomes.append(outcome)
        return outcome

    def lacks_an_id(self, step: Step) -> bool:
        """Return whether this is cleanup for something that was never made, and note that."""
        if self.cleanup is None:
            return False
        # The items of a batch, and the steps of a used task, answer for themselves.
        needed = self.step_usage(dataclasses.replace(step, items=(), use="")).free
        for name in sorted(needed):
            value = self.scope.get(name)
            if value is MISSING and name in self.cleanup.expected:
                self.skip_cleanup(step, f"`{name}` was never extracted")
                return True
            if is_empty(value) and name in self.cleanup.aliases:
                self.skip_cleanup(step, f"`{name}` is {'null' if value is None else 'empty'}")
                return True
        return False

    def skip_cleanup(self, step: Step, reason: str) -> None:
        text = f"a step of `{self.role}` was skipped, because {reason}"
        self.note("cleanup", step.where, text)
        self.record(Outcome(step, self.role, skipped=text))

    def names_read(self) -> set[str]:
        """Return what the templates of the present script read."""
        return self.usage(self.script).used if self.script else set()

    def runs_python(self, step: Step) -> bool:
        """Return whether rendering or checking this step may call users' code."""
        hooks = self.workspace.hooks
        if self.has_python_objects or not (hooks.helpers or hooks.ops):
            return self.has_python_objects
        usage = self.step_usage(step)
        return not (usage.used.isdisjoint(hooks.helpers) and usage.ops.isdisjoint(hooks.ops))

    async def compute(self, runs_python: bool, function: Callable[..., T], *args: Any) -> T:
        """Call a function that never waits: on the users' thread if it may run their code, or else right here."""
        if not runs_python or self.dry:
            return function(*args)
        try:
            value: T = await self.session.users_thread.call(
                functools.partial(function, *args), self.stage, self.in_cleanup
            )
        except Raised as raised:
            raise self.session.stopped_by(raised.error, self.stage) from None
        return value
