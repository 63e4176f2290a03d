"""A parsed starmap. Everything carries the place where it was written."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from .checks.ops import Op
from .checks.records import Check, Path
from .errors import Source, Where

ACTIONS = ("request", "items", "security", "call", "use", "sleep")
HOOKS = ("loop_prefix", "loop_suffix", "round_prefix", "round_suffix", "item_prefix", "item_suffix")


class Extract(NamedTuple):
    """An alias, and the path in a step's result that gives its value."""

    alias: str
    path: Path
    where: Where
    joins: bool = False  # written under `collect`: the values of all runs of `while` form one list


class Variable(NamedTuple):
    """A name, and a value whose templates are rendered when it is set."""

    name: str
    value: Any
    where: Where


class Setting(NamedTuple):
    """A value that may be a template, and so is checked when it is used."""

    value: Any
    where: Where


class Fields(NamedTuple):
    """A `request`, `env` or `security` mapping."""

    data: dict[str, Any]
    lines: Mapping[str, int]
    where: Where

    def place(self, name: str) -> Where:
        return self.where.to(self.lines.get(name, self.where.line))


class Poll(NamedTuple):
    """How a step is repeated until it passes."""

    timeout: Setting
    interval: Setting
    abort: tuple[Check, ...]


class Row(NamedTuple):
    """One of a task's `cases`."""

    id: str
    values: dict[str, Any]  # plain data
    templates: tuple[Variable, ...] = ()  # the columns that are rendered when the task starts, in written order


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """One action with all that belongs to it. Without an action it only sets variables."""

    where: Where
    action: str = ""
    request: Fields | None = None
    items: tuple[Step, ...] = ()
    security: Fields | None = None
    call: str = ""
    use: str = ""
    sleep: Setting | None = None
    name: Any = None
    kind: str | None = None
    env: Fields | None = None
    shared_env: Fields | None = None  # written above several actions, which may be of several protocols
    variables: tuple[Variable, ...] = ()
    later_variables: tuple[Variable, ...] = ()  # written between the action and its checks
    extracts: tuple[Extract, ...] = ()
    checks: tuple[Check, ...] = ()
    arguments: Any = None
    concurrency: Setting | None = None
    fail_fast: Setting | None = None
    when: Setting | None = None
    poll: Poll | None = None
    repeat_while: Check | None = None
    max: Setting | None = None
    during: tuple[Step, ...] = ()
    foreach: Setting | None = None
    service: Setting | None = None

    @property
    def is_batch(self) -> bool:
        return self.action == "items" or self.foreach is not None

    def all_checks(self) -> tuple[Check, ...]:
        """Return the asserts, and the checks of `poll` and `while`."""
        aborts = self.poll.abort if self.poll else ()
        repeats = (self.repeat_while,) if self.repeat_while else ()
        return self.checks + aborts + repeats

    def path_users(self) -> tuple[Extract | Check, ...]:
        """Return all of this step that reads its result."""
        return self.extracts + self.all_checks()


@dataclass(frozen=True, slots=True, eq=False)
class Script:
    """A body, hook or rule. `prose` is set only when that is all there is."""

    role: str
    where: Where
    steps: tuple[Step, ...] = ()
    checks: tuple[Check, ...] = ()  # of a rule
    prose: str = ""
    text: str = ""  # of a rule, as written
    sentences: tuple[Where, ...] = ()  # narrative requests that count as prose beside another action
    unchecked: tuple[Where, ...] = ()  # acceptance that is stated as prose or in a `todo` fence, and so does not run
    passages: tuple[range, ...] = ()  # the line numbers of each line or fence of prose, apart from quotes
    is_global: bool = False  # it comes from a `global_` key of `cfg`, not from the task itself


@dataclass(frozen=True, slots=True, eq=False)
class Task:
    """A block that is a test. Its prefix, suffix and rule are the file's global ones unless it states its own."""

    name: str
    where: Where
    body: Script
    prefix: Script | None = None
    suffix: Script | None = None
    rule: Script | None = None
    loop: int = 1
    attempts: int | None = None
    skip: str | None = None
    xfail: str | None = None
    marks: Mapping[str, Where] = field(default_factory=dict)
    fixtures: Mapping[str, Where] = field(default_factory=dict)
    needs: Mapping[str, Where] = field(default_factory=dict)
    cases: tuple[Row, ...] = ()
    service: Setting | None = None  # the task's own, not the file's


@dataclass(frozen=True, slots=True, eq=False)
class Document:
    """A starmap: its tasks, and what its `cfg` states."""

    source: Source
    tasks: tuple[Task, ...] = ()
    hooks: Mapping[str, Script] = field(default_factory=dict)
    repeat: int = 1
    attempts: int = 1
    pattern: str | None = None
    stop_on_fail: bool = False
    chain: bool = False
    overlap: Literal["files", "tasks", "never"] = "files"
    service: Setting | None = None
    env: Fields | None = None
    template_vars: tuple[Variable, ...] = ()
    marks: Mapping[str, Where] = field(default_factory=dict)
    fixtures: Mapping[str, Where] = field(default_factory=dict)
    notes: tuple[Where, ...] = ()  # nameless prose blocks after the first task


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The names that exist, built in or from plugins. `shapes` gives each protocol's response fields."""

    ops: Mapping[str, Op]
    helpers: Mapping[str, Callable[..., Any]]
    fields: Mapping[str, frozenset[str]]
    shapes: Mapping[str, Mapping[str, Any]]
    all_fields: frozenset[str]
    any_response: Mapping[str, Any]
