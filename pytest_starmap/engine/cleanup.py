"""Runs a suffix: every step is tried, and none runs with an id that its prefix or task never got."""

from __future__ import annotations

from collections.abc import Collection

from ..errors import Fault, Faults
from ..model import Script
from ..values.data import MISSING
from .context import Context
from .outcome import Note, Outcome
from .step import resolved, run_step, unrunnable


def run_suffix(
    script: Script | None, context: Context, meant: Collection[str], hidden: Collection[str] = ()
) -> list[Outcome]:
    """`meant` names what the steps before it set out to bind; `hidden`, those whose older values must not show."""
    if script is None:
        return []
    own: dict[str, object] = {}
    inner = context.within(own, dict.fromkeys(hidden, MISSING))
    try:
        script = inner.script = inner.wait(resolved(script, inner))
    except (Fault, Faults) as error:
        return [unrunnable(script, error)]
    expected, failed, interrupt = set(meant), [], None
    for step in script.steps:
        usage = context.library.step_usage(step)
        if lacking := sorted(name for name in usage.free & expected if inner.scope.get(name) is MISSING):
            text = f"a step of `{script.role}` was skipped, because `{lacking[0]}` was never extracted"
            context.run.journal.notes.append(Note("cleanup", step.where, text))
            context.run.journal.record(Outcome(step, script.role, skipped=text))
        else:
            try:
                failed += [outcome] if (outcome := inner.wait(run_step(step, inner))).problems else []
            except BaseException as error:
                # The first Ctrl-C or timeout costs only the step that it hit. A second one ends the cleanup.
                if interrupt is not None:
                    raise
                interrupt = error
        own.update(dict.fromkeys(usage.aliases - own.keys(), MISSING))
        expected |= usage.bound
    context.scope.layers[0].update({name: value for name, value in own.items() if value is not MISSING})
    if interrupt is not None:
        raise interrupt
    return failed
