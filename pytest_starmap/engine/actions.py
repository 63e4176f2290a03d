"""The actions that send nothing: `security`, `call` and `sleep`. Each fills the outcome's result."""

from __future__ import annotations

import asyncio
import functools
import inspect
import time
from typing import Any

from ..errors import Fault
from ..templates.sandbox import settle
from ..templates.scope import Scope
from ..templates.template import render
from ..values.data import Pending, a_type, is_pending
from . import settings
from .context import Context, raised_by
from .outcome import Outcome, Problem
from .results import ValueResult


async def local_action(outcome: Outcome, scope: Scope, context: Context) -> str:
    """Gives the reason if the result is not `ok`."""
    started, action = time.perf_counter(), outcome.step.action
    result = outcome.result = ValueResult(kind=action, ok=True)
    refusal = await {"security": _security, "call": _call, "sleep": _sleep}[action](outcome, result, scope, context)
    result.ok, result.elapsed_ms = not refusal, round((time.perf_counter() - started) * 1000, 3)
    return refusal or ""


async def _sleep(outcome: Outcome, result: ValueResult, scope: Scope, context: Context) -> None:
    seconds = settings.value_of("sleep", outcome.step.sleep, 0, scope)
    if not context.dry:
        await asyncio.sleep(seconds)


async def _security(outcome: Outcome, result: ValueResult, scope: Scope, context: Context) -> str | None:
    from ..crypto import Rejected, operation_for

    assert outcome.step.security is not None
    given = render(outcome.step.security.data, scope)
    fields = {name: value for name, value in given.items() if value is not None}
    scope.secrets.learn(fields)
    scope.secrets.add(fields.get("key"))
    for name in ("audience", "issuer"):
        if name in given.keys() - fields.keys():
            raise Fault(f"`{name}` is null, so it would not be checked", "give it a value, or remove it")
    output, unknown = fields.get("output"), {name for name, value in fields.items() if is_pending(value)}
    try:
        # A dry run tries the placeholder as input, which shows a bad key or mode.
        if unknown <= {"input_value", "token", "signature"}:
            result.value = operation_for(fields.get("kind"), fields).run(fields)
    except Rejected as rejected:
        if not unknown:
            return str(rejected)
    if unknown:
        result.value = Pending(f"<{output or 'value'}>")
    if output:
        scope.bind(output, result.value)
        context.export({output: result.value})
    return None


async def _call(outcome: Outcome, result: ValueResult, scope: Scope, context: Context) -> str | None:
    name, given = outcome.step.call, render(outcome.step.arguments or {}, scope)
    scope.secrets.learn(given)
    function = await context.outside(context.host.fixture, name)
    if not callable(function):
        raise Fault(
            f"the fixture `{name}` gives {a_type(function)}, not a function",
            f"for its value, write `# fixtures: {name}`",
        )
    call = functools.partial(function, *given) if isinstance(given, list) else functools.partial(function, **given)
    try:
        inspect.signature(function).bind(*call.args, **call.keywords)
    except TypeError as error:
        raise Fault(f"`with` does not fit the function `{name}`: {error}") from None
    except ValueError:
        pass  # some built-in functions have no signature
    if context.dry:
        return None
    try:
        value = await context.run.runner.outside(call)
        result.value = settle(await value if inspect.isawaitable(value) else value)[0]
    except Fault:
        raise
    except Exception as error:
        kind: Any = "check" if isinstance(error, AssertionError) else "error"
        outcome.problems.append(Problem(kind, outcome.step.where, f"`{name}` raised {raised_by(error)}"))
    return None
