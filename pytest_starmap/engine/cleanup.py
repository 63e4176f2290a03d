"""Runs a suffix: every step is tried, and none runs with an id that its prefix or task never got."""

from __future__ import annotations

from collections.abc import Collection

from ..errors import Fault, Faults
from ..model import Script
from ..values.data import MISSING
from .context import Context
from .outcome import Outcome
from .step import resolved, run_steps, unrunnable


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
    inner.meant, failed, interrupt = {*meant, *context.library.usage(script).bound}, [], None
    for step in script.steps:
        try:
            failed += inner.wait(run_steps([step], inner))
        except BaseException as error:
            # The first Ctrl-C or timeout costs only the step that it hit. A second one ends the cleanup.
            if interrupt is not None:
                raise
            interrupt = error
    context.scope.layers[0].update({name: value for name, value in own.items() if value is not MISSING})
    if interrupt is not None:
        raise interrupt
    return failed
