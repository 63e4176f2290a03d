"""What the scripts of one request were found to do."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ...records import Todo
from ..logic.claims import claim
from ..logic.conditions import all_of, any_of, assuming, choice, chosen, conjuncts, negated
from ..logic.terms import ALWAYS, NEVER, UNDEFINED, Predicate, Reading, Term, Untranslatable
from ..variables import Slot, Variables


@dataclass(frozen=True)
class Function(Term):
    """A function of the script. `call` follows its body with these arguments."""

    call: Callable[[Sequence[Term]], Term]
    kind = "function"


@dataclass(frozen=True)
class Builtin(Term):
    """An object or a function of Postman's sandbox, by its dotted name."""

    name: str
    kind = "object"


@dataclass(frozen=True)
class Demand:
    """Newman reports a failure if the guard holds and the condition does not."""

    guard: Predicate
    condition: Predicate
    statement: str
    title: str  # of the test
    is_implied: bool = False  # no assertion states it, but the script would throw without it
    is_inherited: bool = False


@dataclass(frozen=True)
class HeaderChange:
    """A header that a pre-request script adds or, with the value UNDEFINED, removes."""

    name: str
    value: Term
    guard: Predicate
    replaces: bool
    statement: str


@dataclass
class Trace:
    """The effects found so far, and the place that the reading has reached."""

    variables: Variables
    request_name: str
    method: str
    # Gives a value that differs each time, such as a random one, a name under which it stays the same.
    hold: Callable[[str, Term], Term]
    demands: list[Demand] = field(default_factory=list)
    todos: list[Todo] = field(default_factory=list)
    headers: list[HeaderChange] = field(default_factory=list)
    setter_guards: list[Predicate] = field(default_factory=list)  # of the request's own script
    skip_if: Predicate = NEVER
    next_request: tuple[Term, str] | None = None  # the argument of `setNextRequest`, and that statement

    has_response: bool = False
    is_inherited: bool = False
    guard: Predicate = ALWAYS
    statement: str = ""
    title: str = ""
    loops: list[Reading] = field(default_factory=list)  # the lists of the response that open loops go through
    # Inside a `try`: the condition that nothing has thrown so far.
    unbroken: Predicate | None = None
    sent_body: Term | None = None  # the raw body, once the request is known
    pause: float = 0  # the seconds that a pre-request script waits

    @contextlib.contextmanager
    def under(self, condition: Predicate) -> Iterator[None]:
        """Let what follows count only where the condition holds."""
        outer = self.guard
        self.guard = all_of(outer, self.given_guard(condition))
        try:
            yield
        finally:
            self.guard = outer

    def given_guard(self, condition: Predicate) -> Predicate:
        return assuming(condition, conjuncts(self.guard))

    def here(self, term: Term) -> Term:
        """Return a term without the choices that the guard decides."""
        return chosen(term, conjuncts(self.guard))

    def demand(self, condition: Predicate, is_implied: bool = False) -> None:
        condition = self.given_guard(condition)
        if condition != ALWAYS and self.guard != NEVER:
            self.demands.append(
                Demand(self.guard, condition, self.statement, self.title, is_implied, self.is_inherited)
            )

    def need(self, term: Term, op: str = "present") -> None:
        """Note that the script throws unless this holds, as it does when it reads a property of null."""
        self.need_that(claim(term, op))

    def need_that(self, condition: Predicate) -> None:
        if self.unbroken is None or self.loops:
            self.demand(condition, is_implied=True)
        else:
            # The error is caught, so it only keeps the rest of the `try` from running.
            condition = self.given_guard(condition)
            unless_skipped = negated(assuming(self.guard, conjuncts(self.unbroken)))
            self.unbroken = all_of(self.unbroken, any_of(unless_skipped, condition))
            self.guard = all_of(self.guard, condition)

    @contextlib.contextmanager
    def catching(self, unbroken: Predicate | None) -> Iterator[None]:
        """Begin a `try` or, with None, a test, in which an error is a failure even inside a `try`."""
        outer, self.unbroken = self.unbroken, unbroken
        try:
            yield
        finally:
            self.unbroken = outer

    def set_variable(self, slot: Slot, value: Term) -> None:
        self.refuse_in_loop("setting a variable")
        value = choice(self.guard, self.variables.cast(slot, value), self.variables.previous(slot))
        self.variables.set(slot, value, self.statement)
        if not self.is_inherited:
            self.setter_guards.append(self.guard)

    def refuse_in_loop(self, what: str) -> None:
        if self.loops:
            raise Untranslatable(f"{what} inside a loop")

    def add_todo(self, what: str, statement: str) -> None:
        if (todo := Todo(f"Not imported: {what}.", statement, "js")) not in self.todos:
            self.todos.append(todo)


def argument(arguments: Sequence[Term], index: int = 0) -> Term:
    """Return an argument of a call, which is undefined if it was left out."""
    return arguments[index] if index < len(arguments) else UNDEFINED
