"""Gives Postman's variables their names in the starmaps and in the env file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from ...masking.names import is_secret_name
from ..envfile import EnvFile
from ..names import VariableNames
from ..records import NewStep
from ..text import Value
from .logic.spelling import Speller
from .logic.terms import UNDEFINED, Alias, Nested, Reading, Stored, Term
from .variables import Variables


@dataclass
class _Postponed:
    """A value that goes into its step's `template_vars` only once something reads it."""

    step: NewStep
    term: Term


class Naming:
    """The names of one import. It also notes which tasks read which, since those must share a file."""

    def __init__(self, env: EnvFile, variables: Variables) -> None:
        self.env = env
        self.links: set[tuple[int, int]] = set()  # from a task that sets a value to one that reads it
        self.blanks: dict[str, None] = {}  # the keys of the env that requests use, but that have no value yet
        self.used: set[str] = set()  # the names of Postman's variables that are in the env by now
        self._variables = variables
        self._names = VariableNames()
        self._names_by_title: defaultdict[str, list[str]] = defaultdict(list)
        self._postponed: dict[Alias, _Postponed] = {}

    def free_name(self, title: str, taken: Collection[str]) -> str:
        """Return a name for an alias. One that nothing needs any more is used again."""
        names = self._names_by_title[title]
        if all(name in taken for name in names):
            names.append(self._names.new(title))
        return next(name for name in names if name not in taken)

    def postpone(self, alias: Alias, step: NewStep, term: Term) -> None:
        self._postponed[alias] = _Postponed(step, term)

    def speller(self, task: int) -> Speller:
        """Return a speller for what a task computes before its request."""
        return Speller(lambda term: self.name_of(term, task))

    def name_of(self, term: Reading | Stored | Nested | Alias, task: int) -> str:
        """Return the name under which a task's templates read a variable, and see to it that the variable is there."""
        assert not isinstance(term, Reading)
        if isinstance(term, Nested):
            return self.kept(term.name, self.speller(task).data(term.value))
        if isinstance(term, Stored):
            return self.kept(term.name, None if term.constant == UNDEFINED else term.constant.value)
        if postponed := self._postponed.get(term):
            if term.name not in postponed.step.template_vars:
                value = self.speller(term.task).data(postponed.term)
                postponed.step.template_vars[term.name] = value
            if term.task != task:
                postponed.step.extract[term.name] = f"vars.{term.name}"
        self.links.add((term.task, task))
        return term.name

    def kept(self, name: str, value: Value) -> str:
        """Put a variable's value into the env, and return the name that reads it."""
        self.used.add(name)
        is_secret = name in self._variables.secret_names or is_secret_name(name)
        is_placeholder = value == f"{{{{{name}}}}}"
        reader = self.env.keep_secret(name, value) if is_secret and not is_placeholder else self.env.keep(name, value)
        if is_placeholder or value in (None, ""):
            self.blanks[reader.code.removeprefix("env.")] = None
        return reader.code
