"""Runs suffixes: every step is tried, and none runs with an id that its prefix or task never got."""

from __future__ import annotations

from collections.abc import Collection

from ..model import Script
from ..plan.usage import Usage
from ..values.data import MISSING
from .context import Cleanup, Context
from .outcome import Outcome
from .step import run_script


async def run_suffix(script: Script, context: Context, before: Usage, hidden: Collection[str]) -> list[Outcome]:
    """`before` is what the steps before it set out to bind, and `hidden` the names whose older values must not show."""
    own: dict[str, object] = {}
    inner = context.within(own, dict.fromkeys(hidden, MISSING))
    usage = context.usage(script)
    aliases = {*context.workspace.aliases, *before.aliases, *usage.aliases}
    inner.cleanup = Cleanup(before.bound | usage.bound, aliases)
    failed = await run_script(script, inner)
    context.scope.own.update({name: value for name, value in own.items() if value is not MISSING})
    return failed


async def run_used_suffixes(context: Context) -> list[Outcome]:
    """Run the suffixes of the tasks that this context has used, last first."""
    failed = []
    while context.used_suffixes:
        used = context.used_suffixes.pop()
        used.context.stage, used.context.test = context.stage, context.test
        for outcome in await run_suffix(used.script, used.context, used.before, used.hidden):
            outcome.role = f"suffix, used at {used.used_at}"
            failed.append(outcome)
    return failed
