"""What an importer produces, and the writer turns into files."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..values.data import MISSING
from .envfile import EnvFile
from .text import Phrase, Value

# The ops that a one-line check spells with a symbol.
SYMBOLS = {"eq": "==", "ne": "!=", "gt": ">", "ge": ">=", "lt": "<", "le": "<="}


@dataclass(frozen=True, slots=True)
class Todo:
    """Something that could not be carried over. It makes its task UNCHECKED."""

    reason: str
    code: str = ""  # the original, as it was written
    language: str = "text"  # of the code, for the fence's label


@dataclass(frozen=True, slots=True)
class NewCheck:
    """An assert. `path` is in a starmap's own syntax, so imported keys go through `path_to`."""

    path: str
    op: str = "eq"
    value: Value = MISSING  # stays MISSING for ops that take none, such as `exists`
    each: bool = False


@dataclass(slots=True)
class NewStep:
    """A step. A request's `url` may be absolute and its credentials literal: the writer moves them to the env."""

    request: dict[str, Value] | None = None
    asserts: list[NewCheck] = field(default_factory=list)
    extract: dict[str, str] = field(default_factory=dict)  # from alias to path
    template_vars: dict[str, Value] = field(default_factory=dict)
    service: str | None = None
    name: str | None = None
    when: Phrase | None = None
    sleep: float | None = None


@dataclass(slots=True)
class NewTask:
    """A task. Its `name` comes from `UniqueNames`, and its `description` may be any text."""

    name: str
    steps: list[NewStep] = field(default_factory=list)
    description: str = ""
    todos: list[Todo] = field(default_factory=list)
    skip: str | None = None
    needs: list[str] = field(default_factory=list)
    pause: float = 0  # the seconds to wait before the steps


@dataclass(slots=True)
class NewFile:
    """A starmap. `path` starts at the output folder, as in `users.star.md`."""

    path: str
    tasks: list[NewTask] = field(default_factory=list)
    description: str = ""
    cfg: dict[str, Value] = field(default_factory=dict)


@dataclass(slots=True)
class NewSuite:
    """All that one import writes."""

    files: list[NewFile] = field(default_factory=list)
    env: EnvFile = field(default_factory=EnvFile)
    data_files: dict[str, bytes] = field(default_factory=dict)  # by their paths from the output folder
    remarks: list[str] = field(default_factory=list)  # lines for the command's output

    def all_tasks(self) -> list[NewTask]:
        return [task for file in self.files for task in file.tasks]
