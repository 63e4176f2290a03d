"""Which values a file sends as credentials, worked out before anything runs.

A login's answer may call its token `access`. Only a later step's `auth: {bearer: "{{ access }}"}` tells that it is
secret, and by then the login's evidence has been written. So each credential is traced back to what sets it.
"""

from __future__ import annotations

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..errors import Fault, Where
from ..masking.names import Names, is_login
from ..masking.secrets import Secrets
from ..masking.shapes import find_secrets
from ..masking.uses import Keys, parts_at
from ..model import Document, Script, Step, Task, Variable
from ..templates.expressions import Expression
from ..templates.template import Template
from .library import Library
from .references import GETENV, Reference, plain_reference, references_in

_STAND_IN = "Zq0stand0in0"  # takes an expression's place, so that the text around it can be judged


class Definition(NamedTuple):
    """One place that sets a variable."""

    where: Where | None
    data: Any = None  # as written; None if only the run can know it
    item: str = ""  # the name that stands for `item` in its templates


class Credentials:
    """The credentials of one starmap, with those of the tasks that it uses and of `starmap_setup`."""

    def __init__(self, document: Document, library: Library, env: dict[str, Any], names: Names) -> None:
        self._library = library
        self._names = names
        self._definitions: dict[str, list[Definition]] = defaultdict(list)
        self._sent: list[Reference] = []
        self._tasks_read: set[Task] = set()
        self._define("env", Definition(None, env))
        self.read_tasks(document, document.tasks)
        self._read_scripts(document.hooks.values())

    def read_tasks(self, document: Document, tasks: Iterable[Task]) -> None:
        """Take in tasks whose variables this file can see, or that can see its own."""
        if unread := [task for task in tasks if task not in self._tasks_read]:
            self._tasks_read.update(unread)
            self._define_all(document.template_vars)
        for task in unread:
            self._read_scripts((task.prefix, task.body, task.suffix, task.rule))
            for row in task.cases:
                for name, value in row.values.items():
                    self._definitions[name].append(Definition(None, value))
                self._define_all(row.templates)

    def teach(self, secrets: Secrets) -> None:
        """Give `secrets` the credentials that are written out, and the variables that will hold the others."""
        waiting, traced = list(self._sent), set()
        while waiting:
            # A variable that is set from a part of itself would grow the reference without end.
            if (reference := waiting.pop()[:10]) in traced:
                continue
            traced.add(reference)
            name, keys = reference[0], reference[1:]
            if name == "env" and keys[:1] in ((), ("*",)):
                continue  # one value of the env is meant, and the others, such as `base_url`, must stay readable
            if name == GETENV:
                secrets.add(os.environ.get(keys[0]))
            for where, data, item in self._definitions.get(name, ()):
                if where or name == "env":
                    secrets.uses.note(name, where, keys)
                for key, part, rest in parts_at(data, name, keys):
                    secrets.add(part, key)
                    waiting += _sources(part, rest, item)

    def _read_scripts(self, scripts: Iterable[Script | None]) -> None:
        for script in filter(None, scripts):
            for step in script.steps:
                self._read_step(step, "")

    def _read_step(self, step: Step, item: str) -> None:
        if step.foreach:
            # Each `foreach` has an `item` of its own, which is any element of its list.
            outer, item = item, f"item of {id(step)}"
            self._define(f"list of {item}", Definition(None, step.foreach.value, outer))
        for fields in (step.request, step.env, step.shared_env):
            if fields:
                self._find_sent(fields.data, "", False, item)
        if step.security:
            self._find_sent(step.security.data.get("key"), "", True, item)
            self._find_sent(step.security.data, "", False, item)
            if isinstance(output := step.security.data.get("output"), str):
                self._define(output, Definition(step.where))
        if step.variables or step.later_variables:
            self._define_all(step.variables + step.later_variables, item)
        for name, value in step.arguments.items() if isinstance(step.arguments, dict) else ():
            self._define(str(name), Definition(None, value, item))
        for extract in step.extracts:
            keys = extract.path.keys
            is_copy = len(keys) > 1 and keys[0] == "vars"
            self._define(extract.alias, Definition(extract.where, _Copy(keys[1:]) if is_copy else None))
        for inner in step.items + step.during:
            self._read_step(inner, item)
        if step.use:
            with contextlib.suppress(Fault):  # planning tells of a `use` that leads nowhere
                document, task = self._library.find(step.use, step.where)
                self.read_tasks(document, [task])

    def _define_all(self, variables: Iterable[Variable], item: str = "") -> None:
        for variable in variables:
            self._define(variable.name, Definition(variable.where, variable.value, item))

    def _define(self, name: str, definition: Definition) -> None:
        self._definitions[name].append(definition)
        self._find_sent(definition.data, name, self._names.is_secret(name), definition.item)

    def _find_sent(self, data: Any, name: str, is_secret: bool, item: str) -> None:
        """Note what the templates in a credential's place read."""
        if isinstance(data, dict):
            for key, part in data.items():
                if isinstance(key, str) and not isinstance(part, str | int):
                    is_secret_part = self._names.is_secret_key(key, name, is_secret)
                    is_pair = is_login(key, name) and isinstance(part, list)
                    self._find_sent(part[-1:] if is_pair else part, key, is_secret_part, item)
        elif isinstance(data, list):
            for part in data:
                self._find_sent(part, name, is_secret, item)
        elif isinstance(data, Template):
            self._sent += _sources(data, (), item) if is_secret else self._sent_inside(data, item)

    def _sent_inside(self, template: Template, item: str) -> Iterator[Reference]:
        """Yield what is read where the template's own text names a secret, as in `/a?token={{ x }}`."""
        pieces = [part if isinstance(part, str) else _STAND_IN for part in template.parts]
        spans = find_secrets("".join(pieces), self._names) if len(pieces) > 1 else []
        at = 0
        for part, piece in zip(template.parts, pieces, strict=True):
            if isinstance(part, Expression):
                if any(start <= at < end for start, end in spans):
                    yield from (_renamed(reference, item) for reference in references_in(part.text))
                elif ":" in part.text:
                    yield from (_renamed(reference, item) for reference in references_in(part.text, self._names))
            at += len(piece)


@dataclass(frozen=True)
class _Copy:
    """The data of an alias that is extracted from a variable, as `vars.access` is."""

    reference: Reference


def _renamed(reference: Reference, item: str) -> Reference:
    return (f"list of {item}", "*", *reference[1:]) if item and reference[0] == "item" else reference


def _sources(data: Any, keys: Keys, item: str) -> Iterator[Reference]:
    """Yield what the data reads to make its value, or only the part of that value under `keys`."""
    if isinstance(data, _Copy):
        yield (*data.reference, *keys)
    elif isinstance(data, dict | list):
        for part in data.values() if isinstance(data, dict) else data:
            yield from _sources(part, (), item)
    elif isinstance(data, Template):
        for part in data.parts:
            if isinstance(part, Expression):
                whole = plain_reference(part.text) if len(data.parts) == 1 else None
                found = [(*whole, *keys)] if whole else references_in(part.text)
                yield from (_renamed(reference, item) for reference in found)


def safe_row_ids(task: Task, file_secrets: Secrets) -> list[str]:
    """Return the ids of a task's rows, with `rowN` in place of each one that holds a secret.

    `file_secrets` knows only this file and its env, so that the ids are the same in every run and on every worker.
    """
    for row in task.cases:
        file_secrets.learn_answer(row.values)
    return [row.id if file_secrets.text(row.id) == row.id else f"row{n}" for n, row in enumerate(task.cases, 1)]
