"""What a step can reach while it runs."""

from __future__ import annotations

import dataclasses
import functools
import traceback
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from ..errors import Fault, describe
from ..masking.secrets import Secrets
from ..model import Script, Step
from ..plan.library import Library
from ..protocols.base import Shared
from ..protocols.cookies import Jar
from ..request.prepare import RunEnv
from ..request.toolkit import Toolkit
from ..templates.scope import Scope
from ..values.data import MISSING
from .outcome import Journal, Note, Outcome
from .runner import Runner, drive

T = TypeVar("T")


@dataclass
class Run:
    """One for each process."""

    secrets: Secrets
    strict: bool = False
    runner: Runner = field(default_factory=Runner)
    shared: Shared = field(default_factory=Shared)
    journal: Journal = field(default_factory=Journal)  # of the item that is running


@dataclass(frozen=True)
class Host:
    """The engine's callbacks. A hook that nobody implements is None."""

    fixture: Callable[[str], Any]
    prose: Callable[[str, str], Any] | None = None
    before_request: Callable[[str, dict[str, Any], Any], Any] | None = None
    after_step: Callable[[dict[str, Any]], Any] | None = None


def raised_by(error: BaseException) -> str:
    """An error in users' Python code, with the line of theirs that raised it."""
    package = str(Path(__file__).parents[1])
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [
        frame for frame in frames if not frame.filename.startswith(package) and "site-packages" not in frame.filename
    ]
    return describe(error) + (f" (at {Path(theirs[-1].filename).name}:{theirs[-1].lineno})" if theirs else "")


@dataclass(slots=True)
class Context:
    run: Run
    library: Library
    host: Host
    scope: Scope
    jar: Jar
    dry: bool
    env: RunEnv
    script: Script | None = None
    extracted: dict[str, Any] = field(default_factory=dict)  # what outlives the task
    bound: set[str] = field(default_factory=set)  # names set since the present pass began
    last: Outcome | None = None  # of the latest request or batch
    acted: int = 0
    meant: set[str] | None = None  # in a suffix: the names that earlier steps set out to bind

    @property
    def toolkit(self) -> Toolkit:
        return self.library.toolkit

    @property
    def role(self) -> str:
        return self.script.role if self.script else "body"

    def fork(self, *layers: dict[str, Any], jar: Jar | None = None, host: Host | None = None) -> Context:
        """A context that sees this one's variables under the new layers, and has extracted nothing yet."""
        scope = self.scope.child(*layers)
        return Context(self.run, self.library, host or self.host, scope, jar or self.jar, self.dry, self.env)

    def within(self, *layers: dict[str, Any]) -> Context:
        """The same context, except that new variables go into a layer of their own."""
        return dataclasses.replace(self, scope=self.scope.child(*layers))

    def export(self, aliases: dict[str, Any]) -> None:
        """Keep aliases, whose secrets are known already, for later steps and tasks."""
        self.scope.layers[0].update(aliases)
        self.extracted.update(aliases)
        self.bound.update(aliases)

    def lacks_an_id(self, step: Step) -> bool:
        """Whether this is cleanup for something that was never made. The items of a batch answer for themselves."""
        if self.meant is None:
            return False
        own = self.library.step_usage(dataclasses.replace(step, items=(), use=""))
        for name in sorted(own.free & self.meant):
            if self.scope.get(name) is MISSING:
                text = f"a step of `{self.role}` was skipped, because `{name}` was never extracted"
                self.run.journal.notes.append(Note("cleanup", step.where, text))
                self.run.journal.record(Outcome(step, self.role, skipped=text))
                return True
        return False

    def env_reads(self) -> set[str]:
        return self.library.usage(self.script).used if self.script else set()

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        return drive(work) if self.dry else self.run.runner.run(work)

    async def outside(self, function: Callable[..., T], *args: Any) -> T:
        """Call a hook or fixture. What it raises is the project's fault, and is told without our frames."""
        try:
            return function(*args) if self.dry else await self.run.runner.outside(functools.partial(function, *args))
        except Fault:
            raise
        except Exception as error:
            raise Fault(f"{function.__name__} raised {raised_by(error)}") from None
