"""Sorts what a request's scripts demand into the conditions that its task must check."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .logic.conditions import all_of, any_of, assuming, conjuncts, negated
from .logic.terms import ALWAYS, NEVER, SUCCESSES, Claim, Predicate, StatusIn
from .scripts.trace import Demand, Trace

# Above this, a guard such as `code !== 200` names no status that the script's author expects.
_FEW = 5


def settled(trace: Trace) -> tuple[list[Demand], list[Predicate]]:
    """Return the demands, each with a single condition, and the facts that hold whenever the task passes."""
    demands = [part for demand in trace.demands for part in _single(demand)]
    stated = [each.condition for each in demands if each.guard == ALWAYS and isinstance(each.condition, StatusIn)]
    status = all_of(*stated) if stated else StatusIn(_expected_statuses(trace))
    if not stated and status != StatusIn(SUCCESSES):
        demands.insert(0, Demand(ALWAYS, status, "", ""))
    facts: list[Predicate] = [] if status == NEVER else [status]
    for index, demand in enumerate(demands):
        demands[index] = demand = replace(demand, guard=assuming(demand.guard, facts))
        if demand.guard == ALWAYS and demand.condition != NEVER and not _is_side_condition(demand):
            facts.append(demand.condition)
    return [each for demand in demands if (each := replace(demand, guard=_left(demand, facts))).guard != NEVER], facts


def without_implied(demands: Sequence[Demand], facts: Sequence[Predicate]) -> list[Demand]:
    """Return the demands without repeats, and without those side conditions that others make sure of."""
    kept: list[Demand] = []
    for index, demand in enumerate(demands):
        neighbours = [other for other in (*kept, *demands[index + 1 :]) if _applies_whenever(other, demand)]
        if _is_side_condition(demand):
            known = [*facts, *conjuncts(demand.guard), *(other.condition for other in neighbours)]
            if assuming(demand.condition, known) != ALWAYS:
                kept.append(demand)
        elif not any(other.condition == demand.condition and _applies_whenever(other, demand) for other in kept):
            kept.append(demand)
    return kept


def _applies_whenever(other: Demand, demand: Demand) -> bool:
    return set(conjuncts(other.guard)) <= set(conjuncts(demand.guard))


def _left(demand: Demand, facts: Sequence[Predicate]) -> Predicate:
    return ALWAYS if demand.guard == ALWAYS else assuming(demand.guard, facts)


def _is_side_condition(demand: Demand) -> bool:
    """Return whether no assertion states the demand in so many words."""
    return demand.is_implied or (isinstance(demand.condition, Claim) and demand.condition.op in ("sized", "container"))


def _single(demand: Demand) -> Iterator[Demand]:
    """Yield a demand's parts. A guard that only leads to a failure is itself what must not hold."""
    for condition in conjuncts(demand.condition):
        if condition == NEVER or (isinstance(condition, StatusIn) and isinstance(demand.guard, StatusIn)):
            for part in conjuncts(any_of(negated(demand.guard), condition)):
                yield replace(demand, guard=ALWAYS, condition=part)
        else:
            yield replace(demand, condition=condition)


def _expected_statuses(trace: Trace) -> frozenset[int]:
    """Return the statuses that pass where no assertion is about the status, going by the script's own guards."""
    guards = [each.guard for each in trace.demands if not each.is_inherited and not each.is_implied]
    with_checks = frozenset().union(*map(_named_statuses, guards))
    with_setters = frozenset().union(*map(_named_statuses, trace.setter_guards))
    if with_checks - SUCCESSES:
        named = with_checks | with_setters
        return named if named & SUCCESSES else named | {200, 201, 204}
    if with_setters & SUCCESSES:
        return (with_checks | with_setters) & SUCCESSES
    return SUCCESSES


def _named_statuses(guard: Predicate) -> frozenset[int]:
    named = (part.codes for part in conjuncts(guard) if isinstance(part, StatusIn) and len(part.codes) <= _FEW)
    return next(named, frozenset())
