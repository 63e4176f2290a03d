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
from ..masking.fields import is_secret_field
from ..masking.names import Names, is_login
from ..masking.secrets import MASK, Secrets
from ..masking.shapes import find_secrets
from ..masking.uses import Keys, parts_at
from ..model import Document, Row, Script, Step, Task, Variable
from ..templates.expressions import Expression
from ..templates.template import Template
from .library import Library
from .references import GETENV, Reference, plain_reference, references_in, references_under_secret_keys

_STAND_IN = "Zq0stand0in0"  # takes an expression's place, so that the text around it can be judged
_MOST_KEYS = 10  # a variable that is set from a part of itself would make a reference grow without end


class Site(NamedTuple):
    """Where a template stands, which decides what its names mean."""

    task: Task | None = None  # None in a hook, the cfg or the env, which serve every task
    item: str = ""  # the name under which the list of the nearest `foreach` is defined


class VariableRead(NamedTuple):
    """A part of a variable, as some task reads it."""

    reference: Reference
    task: Task | None


class Assignment(NamedTuple):
    """One place that sets a variable."""

    data: Any  # as written; None if only the run can know it
    site: Site
    where: Where | None = None  # given if the run will tell masking the value


@dataclass(frozen=True)
class _Copy:
    """The data of an alias that is extracted from a variable, as `vars.access` is."""

    reference: Reference


class Credentials:
    """The credentials of one starmap, with those of the tasks that it uses and of `starmap_setup`."""

    def __init__(self, document: Document, library: Library, env: dict[str, Any], names: Names) -> None:
        self.env = env
        self._library = library
        self._names = names
        # By name, and then by the one task that can see them, or by None if all can.
        self._assignments: dict[str, dict[Task | None, list[Assignment]]] = defaultdict(lambda: defaultdict(list))
        self._sent: list[VariableRead] = []
        self._shared_tasks: set[Task] = set()
        self._define("env", Assignment(env, Site()))
        self._define_all(document.template_vars, Site())
        self._read_scripts(document.hooks.values(), Site())
        for task in document.tasks:
            self._read_task(task, Site(task))

    def read_shared_task(self, document: Document, task: Task) -> None:
        """Take in a task that `use` or `starmap_setup` names, and that may thus run with any task's variables."""
        if task not in self._shared_tasks:
            self._shared_tasks.add(task)
            self._define_all(document.template_vars, Site())
            self._read_task(task, Site())

    def teach(self, secrets: Secrets) -> None:
        """Give `secrets` the credentials that are written out, and the variables that will hold the others."""
        waiting, traced = list(self._sent), set()
        while waiting:
            reference, reader = waiting.pop()
            name, keys = reference[0], reference[1:_MOST_KEYS]
            if name == GETENV:
                secrets.add(os.environ.get(keys[0]))
            elif name == "env" and keys[:1] in ((), ("*",)):
                continue  # one value of the env is meant, and the others, such as `base_url`, must stay readable
            by_owner = self._assignments.get(name, {})
            for owner in (None, reader) if reader else by_owner:
                if (name, keys, owner) not in traced:
                    traced.add((name, keys, owner))
                    for assignment in by_owner.get(owner, ()):
                        waiting += _teach(secrets, name, keys, assignment)

    def _read_task(self, task: Task, site: Site) -> None:
        self._read_scripts((task.prefix, task.body, task.suffix, task.rule), site)
        for row in task.cases:
            for name, value in row.values.items():
                self._assignments[name][site.task].append(Assignment(value, site))
            self._define_all(row.templates, site)

    def _read_scripts(self, scripts: Iterable[Script | None], site: Site) -> None:
        for script in filter(None, scripts):
            for step in script.steps:
                self._read_step(step, site)

    def _read_step(self, step: Step, site: Site) -> None:
        if step.foreach:
            outer, site = site, Site(site.task, f"the list of step {id(step)}")
            self._define(site.item, Assignment(step.foreach.value, outer))
        for fields in (step.request, step.env, step.shared_env):
            if fields:
                self._find_sent(fields.data, "", False, site)
        if step.security:
            self._find_sent(step.security.data.get("key"), "", True, site)
            self._find_sent(step.security.data, "", False, site)
            if isinstance(output := step.security.data.get("output"), str):
                self._assignments[output][None].append(Assignment(None, site, step.security.where))
        self._define_all(step.variables + step.later_variables, site)
        for name, value in step.arguments.items() if isinstance(step.arguments, dict) else ():
            self._define(str(name), Assignment(value, site))
        for extract in step.extracts:
            keys = extract.path.keys
            data = _Copy(keys[1:]) if len(keys) > 1 and keys[0] == "vars" else None
            self._assignments[extract.alias][None].append(Assignment(data, site, extract.where))
        for inner in step.items + step.during:
            self._read_step(inner, site)
        if step.use:
            with contextlib.suppress(Fault):  # planning tells of a `use` that leads nowhere
                self.read_shared_task(*self._library.find(step.use, step.where))

    def _define_all(self, variables: Iterable[Variable], site: Site) -> None:
        for variable in variables:
            self._define(variable.name, Assignment(variable.value, site, variable.where))

    def _define(self, name: str, assignment: Assignment) -> None:
        self._assignments[name][assignment.site.task].append(assignment)
        self._find_sent(assignment.data, name, self._names.is_secret(name), assignment.site)

    def _find_sent(self, data: Any, name: str, is_secret: bool, site: Site) -> None:
        """Note what the templates in a credential's place read."""
        if isinstance(data, dict):
            for key, part in data.items():
                if isinstance(key, str) and not isinstance(part, str | int):
                    is_secret_part = is_secret_field(self._names, data, key, name, is_secret)
                    is_pair = is_login(key, name) and isinstance(part, list)
                    self._find_sent(part[-1:] if is_pair else part, key, is_secret_part, site)
        elif isinstance(data, list):
            for part in data:
                self._find_sent(part, name, is_secret, site)
        elif isinstance(data, Template) and is_secret:
            self._sent += _sources(data, (), site)
        elif isinstance(data, Template):
            self._sent += (_reading(reference, site) for reference in self._sent_inside(data))

    def _sent_inside(self, template: Template) -> Iterator[Reference]:
        """Yield what is read where the template's own text names a secret, as in `/a?token={{ x }}`."""
        pieces = [part if isinstance(part, str) else _STAND_IN for part in template.parts]
        spans = find_secrets("".join(pieces), self._names) if len(pieces) > 1 else []
        at = 0
        for part, piece in zip(template.parts, pieces, strict=True):
            if isinstance(part, Expression):
                if any(start <= at < end for start, end in spans):
                    yield from references_in(part.text)
                elif ":" in part.text:
                    yield from references_under_secret_keys(part.text, self._names)
            at += len(piece)


def _teach(secrets: Secrets, name: str, keys: Keys, assignment: Assignment) -> Iterator[VariableRead]:
    """Tell `secrets` that this part of a variable is a credential, and yield what it is made from in turn."""
    if assignment.where or name == "env":
        secrets.uses.note(name, assignment.where, keys)
    for key, part, rest in parts_at(assignment.data, name, keys):
        secrets.add(part, key)
        yield from _sources(part, rest, assignment.site)


def _reading(reference: Reference, site: Site) -> VariableRead:
    if site.item and reference[0] == "item":
        reference = (site.item, "*", *reference[1:])
    return VariableRead(reference, site.task)


def _sources(data: Any, keys: Keys, site: Site) -> Iterator[VariableRead]:
    """Yield what the data reads to make its value, or only the part of that value under `keys`."""
    if isinstance(data, _Copy):
        yield VariableRead((*data.reference, *keys), None)
    elif isinstance(data, dict | list):
        for part in data.values() if isinstance(data, dict) else data:
            yield from _sources(part, (), site)
    elif isinstance(data, Template):
        for part in data.parts:
            if isinstance(part, Expression):
                whole = plain_reference(part.text) if len(data.parts) == 1 else None
                found = [(*whole, *keys)] if whole else references_in(part.text)
                yield from (_reading(reference, site) for reference in found)


def hidden_row_ids(document: Document, credentials: Credentials, secrets: Secrets) -> dict[tuple[Task, str], str]:
    """Return `rowN` for each row whose id holds a secret, by the row's task and that id."""
    tables = [task for task in document.tasks if any("id" in row.values for row in task.cases)]
    if not tables:
        return {}
    # Ids must be the same in every run and on every worker, so only this file's own secrets count.
    own = Secrets(secrets.extra_names)
    own.learn(credentials.env)
    credentials.teach(own)
    own.learn_answer([row.values for task in tables for row in task.cases])
    numbered = ((task, row, number) for task in tables for number, row in enumerate(task.cases, 1))
    return {(task, row.id): f"row{number}" for task, row, number in numbered if _shows_secret(row, own)}


def _shows_secret(row: Row, secrets: Secrets) -> bool:
    """Return whether a row's id holds a secret. A short one counts if it is the row's own, and more than a word."""
    quoted = ((name, text) for name, text in row.values.items() if isinstance(text, str) and text in row.id)
    return secrets.text(row.id) != row.id or any(
        len(text) > 4 and not text.isalpha() and secrets.value(text, name) == MASK for name, text in quoted
    )
