"""Builds a task's steps from what its scripts do.

Most checks and setters fit into the request's own step. Those under a condition, and values that are computed from
the response, go into steps after it, which send nothing and read what the request's step extracted.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterable, Sequence

from ..records import NewCheck, NewStep
from ..text import Expr
from .expectations import settled, without_implied
from .logic.claims import truthy, with_stored_values
from .logic.conditions import any_of, assuming, choice, chosen, conjuncts, negated
from .logic.spelling import TRIAL, Speller, obstacle_in
from .logic.terms import (
    ALWAYS,
    NEVER,
    SUCCESSES,
    UNDEFINED,
    Alias,
    ArrayLiteral,
    Choice,
    Claim,
    Concatenation,
    Constant,
    Formula,
    Nested,
    ObjectLiteral,
    Opaque,
    Predicate,
    Reading,
    StatusIn,
    Stored,
    Term,
    Untranslatable,
    stored_if_secret,
    walk,
    without_cast,
)
from .naming import Naming
from .scripts.trace import Demand, Trace
from .variables import Slot, Variables


class StepBuilder:
    """The steps of the task at position `task`. `main` is the one that sends the request."""

    def __init__(self, task: int, naming: Naming, variables: Variables) -> None:
        self.main = NewStep()
        self.later: list[NewStep] = []
        self._task = task
        self._naming = naming
        self._variables = variables
        self._before = dict(variables.values)
        self._own_names: set[str] = set()
        self._read: dict[str, str] = {}  # from a path to its alias

    def hold(self, title: str, term: Term) -> Term:
        """Return a name for a value that would differ each time, or for a credential, and any other value as it is."""
        if not isinstance(term, Formula | Concatenation | Choice | ArrayLiteral | ObjectLiteral):
            return stored_if_secret(title, term) if self.main.request is None else term
        parts = list(walk(term))
        if not any(isinstance(part, Formula) and part.is_volatile for part in parts):
            return term
        if any(isinstance(part, Reading | StatusIn) for part in parts) or obstacle_in(term):
            return term
        return self._postponed(title, _with_stored_values(term))

    def _postponed(self, title: str, term: Term) -> Alias:
        is_filled = isinstance(term, Concatenation) or (isinstance(term, Formula) and term.is_volatile)
        alias = Alias(self._new_name(title, self._before.values()), self._task, term.kind, is_filled)
        self._naming.postpone(alias, self.main, term)
        return alias

    def _new_name(self, title: str, still_needed: Iterable[Term]) -> str:
        # Most are plain aliases, and a collection may have thousands, so only the others are walked.
        parts = [
            part for term in still_needed for part in ((term,) if isinstance(term, (Alias, Stored)) else walk(term))
        ]
        needed = {part.name for part in parts if isinstance(part, Alias)}
        self._own_names.add(name := self._naming.free_name(title, needed | self._own_names))
        return name

    def finish_before(self, trace: Trace) -> None:
        """Name the values that the pre-request scripts have set."""
        self._commit(trace, self._changes([]), lambda slot, term: self._postponed(slot.name, term))

    def finish_after(self, trace: Trace) -> None:
        """Add the checks and extracts of the test scripts."""
        demands, facts = settled(trace)
        changes = self._changes(facts)
        if trace.next_request:
            trace.next_request = chosen(trace.next_request[0], facts), trace.next_request[1]
        # An extract that is not found fails the step, so it needs no check beside it.
        found = [Claim(without_cast(term), "exists") for term in changes.values() if isinstance(term, Reading)]
        demands = without_implied(demands, [*facts, *found])
        needed: list[Term] = [part for demand in demands for part in (demand.guard, demand.condition)]
        needed += [term for slot, term in self._variables.values.items() if slot not in changes]

        def store(slot: Slot, term: Term) -> Alias:
            others = [other for other in changes.values() if other != term]
            return self._extracted(self._new_name(slot.name, [*needed, *others]), term, facts)

        self._commit(trace, changes, store)
        setters, self.later = self.later, []
        for guard, group in itertools.groupby(demands, lambda demand: demand.guard):
            self._add_checks(guard, list(group), trace)
        self.later += setters
        if facts and isinstance(status := facts[0], StatusIn) and status.codes - SUCCESSES:
            self._allow_refusals(status)

    def _changes(self, facts: Sequence[Predicate]) -> dict[Slot, Term]:
        values = self._variables.values
        return {slot: chosen(_with_stored_values(values[slot]), facts) for slot in self._variables.changed}

    def _commit(self, trace: Trace, changes: dict[Slot, Term], store: Callable[[Slot, Term], Alias]) -> None:
        variables, stored = self._variables, dict[tuple[str, Term], Alias]()
        for slot, term in changes.items():
            if obstacle := obstacle_in(term):
                trace.add_todo(obstacle, variables.changed[slot])
                variables.lost.add(slot.name)
                term = self._before.get(slot, UNDEFINED)
            if term == UNDEFINED:
                del variables.values[slot]
            elif isinstance(term, Constant):
                variables.values[slot] = Stored(slot.name, term)
            elif isinstance(term, Stored | Nested | Alias):
                variables.values[slot] = term
            else:
                # Scripts often set the same variable at two levels.
                if (slot.name, term) not in stored:
                    stored[slot.name, term] = store(slot, term)
                variables.values[slot] = stored[slot.name, term]
        variables.changed.clear()

    def _extracted(self, name: str, term: Term, facts: Sequence[Predicate]) -> Alias:
        if isinstance(term, Reading):
            self.main.extract[name] = self._speller(must_exist=True).path(term)
            return Alias(name, self._task, term.kind)
        speller = self._speller(must_exist=not any(isinstance(part, Predicate) for part in walk(term)))
        if isinstance(term, Choice) and isinstance(term.then, Reading) and _is_set_if_there(term, term.then):
            if assuming(Claim(without_cast(term.then), "exists"), facts) == ALWAYS:
                return self._extracted(name, term.then, facts)
            previous = "null" if term.otherwise == UNDEFINED else f"{{{{ {speller.code(term.otherwise)} }}}}"
            self.main.extract[name] = f"{speller.path(term.then)}|default:{previous}"
        else:
            self.later = self.later or [_idle_step()]
            self.later[0].template_vars[name] = speller.data(term)
            self.later[0].extract[name] = f"vars.{name}"
        return Alias(name, self._task, term.kind)

    def _speller(self, must_exist: bool, is_later: bool = False) -> Speller:
        """Return a speller whose templates read the response through extracts of the request's step."""

        def name_of(term: Reading | Stored | Nested | Alias) -> str:
            if not isinstance(term, Reading):
                return self._naming.name_of(term, self._task)
            is_sure = must_exist or (len(term.steps) <= 2 and term.steps[-1] != "body_json")
            path = self._speller(must_exist).path(term) + ("" if is_sure else "|default:null")
            if path not in self._read:
                title = next(step for step in reversed(term.steps) if isinstance(step, str))
                in_use = [*self._before.values(), *self._variables.values.values()]
                self._read[path] = self._new_name(f"got {title.removesuffix('_json')}", in_use)
                self.main.extract[self._read[path]] = path
            return self._read[path]

        return Speller(name_of, is_later)

    def _add_checks(self, guard: Predicate, demands: list[Demand], trace: Trace) -> None:
        """Add demands that share a guard, each in the plainest form that can say it."""
        step = self.main
        if guard != ALWAYS and not obstacle_in(guard):
            step = _idle_step()
        for demand in demands:
            condition = demand.condition if step is not self.main else any_of(negated(guard), demand.condition)
            if obstacle := self._add_check(condition, demand, step):
                if not (demand.is_implied and any(isinstance(part, Opaque) for part in walk((guard, condition)))):
                    trace.add_todo(f'{obstacle}, in "{demand.title}"' if demand.title else obstacle, demand.statement)
        if step is not self.main and step.asserts:
            step.when = Expr(self._speller(must_exist=False).code(guard))
            self.later.append(step)

    def _add_check(self, condition: Predicate, demand: Demand, step: NewStep) -> str:
        """Add a condition as asserts, or else as a template that must be true. Return why neither can be done."""
        is_later = step is not self.main
        if condition == NEVER:
            return "an assertion that fails whatever the server answers"
        with contextlib.suppress(Untranslatable):
            TRIAL.checks(condition)
            step.asserts += self._speller(must_exist=not is_later, is_later=is_later).checks(condition)
            return ""
        if obstacle := obstacle_in(condition):
            return obstacle
        if not is_later:
            self.later.append(step := _idle_step())
            step.name = demand.title or None
        name = self._new_name("holds", self._before.values())
        step.template_vars[name] = Expr(self._speller(must_exist=False).code(condition))
        step.asserts.append(NewCheck(f"vars.{name}", "eq", True))
        return ""

    def _allow_refusals(self, status: StatusIn) -> None:
        """Let a status outside 2xx pass where the script expects a range of them, as only `==` and `in` would."""
        if not any(check.path == "response.status" and check.op in ("eq", "in") for check in self.main.asserts):
            may_succeed = status.codes & SUCCESSES
            self.main.asserts.append(
                NewCheck("ok", "in", [True, False]) if may_succeed else NewCheck("ok", "eq", False)
            )


def _idle_step() -> NewStep:
    """Return a step that sends nothing. Checks and extracts need an action, and `sleep: 0` is the least."""
    return NewStep(sleep=0)


def _with_stored_values(term: Term) -> Term:
    """Decide choices such as "unless the variable is set" by the imported values, which spares a chain of aliases."""
    if not isinstance(term, Choice):
        return term
    return choice(with_stored_values(term.condition), *map(_with_stored_values, (term.then, term.otherwise)))


def _is_set_if_there(term: Choice, value: Reading) -> bool:
    """Return whether a setter's guard only asks whether its value is there."""
    is_plain_fallback = term.otherwise == UNDEFINED or isinstance(term.otherwise, Stored | Alias)
    return is_plain_fallback and assuming(term.condition, conjuncts(truthy(without_cast(value)))) == ALWAYS
