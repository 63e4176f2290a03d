"""Which variables steps use and set, read from the model without running it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..model import Setting, Step, Variable
from ..templates.template import names_in


@dataclass(slots=True)
class Usage:
    free: set[str] = field(default_factory=set)  # used before it is set here; also `env.NAME` and `helper()`
    used: set[str] = field(default_factory=set)
    bound: set[str] = field(default_factory=set)
    sure: set[str] = field(default_factory=set)  # the part of `bound` that no `when` can skip
    aliases: set[str] = field(default_factory=set)  # the part of `bound` that later tasks can see
    fixtures: set[str] = field(default_factory=set)  # named by `call`
    ops: set[str] = field(default_factory=set)  # of the checks
    sure_if: dict[str, set[str]] = field(default_factory=dict)  # the same, for steps with this `when`
    services: list[Setting] = field(default_factory=list)  # of the requests that no `when` can skip

    def use(self, names: Iterable[str]) -> None:
        self.used.update(names)
        self.free.update(name for name in names if name not in self.sure)

    def export(self, names: Collection[str]) -> None:
        for found in (self.aliases, self.bound, self.sure):
            found.update(names)

    def then(self, other: Usage) -> None:
        self.use(other.free)
        self.used |= other.used
        self.bound |= other.bound
        self.sure |= other.sure
        self.aliases |= other.aliases
        self.fixtures |= other.fixtures

    def assign(self, variables: Iterable[Variable]) -> None:
        for variable in variables:
            self.use(names_in(variable.value))
            self.bound.add(variable.name)
            self.sure.add(variable.name)


class Lookups(NamedTuple):
    """What a step uses beyond its own text."""

    used_task: Callable[[Step, Setting | None], Usage]  # gives the usage behind a `use`
    defaults: Callable[[Step, Step, Setting | None], Iterable[str]]  # gives what a request's inherited fields use
    during_variables: set[str]  # what protocols offer to the steps of `during`
    service: Setting | None = None  # of the task or the file


def when_comes_last(step: Step) -> bool:
    """`when` guards the step's own variables, unless it needs one of them."""
    return step.when is not None and any(variable.name in names_in(step.when.value) for variable in step.variables)


def _settings(step: Step) -> list[Setting | None]:
    polling = [step.poll.timeout, step.poll.interval] if step.poll else []
    return [step.sleep, step.concurrency, step.fail_fast, step.max, step.foreach, step.service, *polling]


def add_step(usage: Usage, step: Step, lookups: Lookups, batch: Step | None = None) -> None:
    """Add what a step uses and sets. `batch` is the step that it is an item of."""
    if step.when and not when_comes_last(step):
        usage.use(names_in(step.when.value))
    sure = usage.sure.copy() if step.when else usage.sure
    usage.assign(step.variables)
    if when_comes_last(step):
        sure = usage.sure.copy()
    if step.when:
        usage.sure |= usage.sure_if.get(repr(step.when.value), set())
    own = [step.name, step.arguments, step.when and step.when.value]
    own += [fields.data for fields in (step.shared_env, step.env, step.security) if fields]
    own += [setting.value for setting in _settings(step) if setting]
    each = {"item"} if step.foreach else set()
    usage.use(names_in(own) - each)
    services_before = len(usage.services)
    if step.request:
        service = (batch or step).service or lookups.service
        usage.use(names_in(step.request.data).union(lookups.defaults(step, batch or step, service)) - each)
        if service:
            usage.services.append(service)
    for item in step.items:
        add_step(usage, item, lookups, step)
    if step.during:
        offered = lookups.during_variables - usage.sure
        usage.sure |= offered
        for inner in step.during:
            add_step(usage, inner, lookups)
        usage.sure -= offered
    if step.call:
        usage.fixtures.add(step.call)
    if step.use:
        task = lookups.used_task(step, lookups.service)
        usage.services += task.services
        free = task.free - set(step.arguments or ()) - each
        usage.then(Usage(free, task.used, task.aliases, task.sure & task.aliases, task.aliases, task.fixtures))
        # The step's own paths also see the used task's variables.
        each = each | task.bound | set(step.arguments or ())
    if step.security and "output" in step.security.data:
        usage.export([step.security.data["output"]])
    if step.extracts:
        usage.use({name for extract in step.extracts for name in extract.path.uses} - each)
        usage.export([extract.alias for extract in step.extracts])
    usage.assign(step.later_variables)
    for check in step.all_checks():
        usage.ops.add(check.op.name)
        if check.uses:
            usage.use(check.uses - each)
    if step.when:
        usage.sure_if[repr(step.when.value)], usage.sure = usage.sure, sure
        del usage.services[services_before:]
