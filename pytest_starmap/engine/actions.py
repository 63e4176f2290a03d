"""The actions that send nothing: `security`, `call` and `sleep`."""

from __future__ import annotations

import asyncio
import functools
import inspect
import time
from typing import Any

from ..errors import Fault
from ..model import Fields
from ..templates.scope import Scope
from ..templates.sizes import settle
from ..templates.template import render
from ..values.data import Pending, a_type, is_pending
from . import settings
from .context import Context, raised_by, told_as_theirs
from .outcome import Outcome, Problem, ProblemKind
from .results import ValueResult


async def local_action(outcome: Outcome, scope: Scope, context: Context, runs_python: bool) -> str:
    """Fill the outcome's result. Return the reason if that is not `ok`."""
    started, step, refusal = time.perf_counter(), outcome.step, ""
    result = outcome.result = ValueResult(kind=step.action, ok=True)
    if step.security:
        refusal = await context.compute(runs_python, _security, step.security, result, scope, context)
    elif step.call:
        await _call(outcome, result, scope, context)
    else:
        seconds = await context.compute(runs_python, settings.value_of, "sleep", step.sleep, 0, scope)
        if not context.dry:
            with context.stage.brake.wait(context.in_cleanup):
                await asyncio.sleep(seconds)
    result.ok, result.elapsed_ms = not refusal, round((time.perf_counter() - started) * 1000, 3)
    return refusal


def _security(stated: Fields, result: ValueResult, scope: Scope, context: Context) -> str:
    from ..crypto import Rejected, operation_for

    given = render(stated.data, scope)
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
    scope.secrets.learn_derived(result.value, fields.get("input_value"))
    if output:
        scope.secrets.learn_variable(result.value, output, stated.where)
        scope.bind(output, result.value)
        context.export({output: result.value})
    return ""


async def _call(outcome: Outcome, result: ValueResult, scope: Scope, context: Context) -> None:
    name = outcome.step.call
    call = await context.compute(
        True, told_as_theirs("a fixture", _bound_call), name, outcome.step.arguments, scope, context
    )
    if context.dry:
        return
    try:
        value = await context.compute(True, _settled_call, call)
        if inspect.isawaitable(value):
            with context.stage.brake.wait(context.in_cleanup, may_create=True):
                value = settle(await value)[0]
        result.value = value
    except Fault:
        raise
    except Exception as error:
        kind: ProblemKind = "check" if isinstance(error, AssertionError) else "error"
        outcome.problems.append(Problem(kind, outcome.step.where, f"`{name}` raised {raised_by(error)}"))


def _bound_call(name: str, arguments: Any, scope: Scope, context: Context) -> functools.partial[Any]:
    """Return the fixture's function with the arguments of `with`, once they are sure to fit it."""
    given = render(arguments or {}, scope)
    scope.secrets.learn(given)
    if not callable(function := context.fixture(name)):
        cause = f"the fixture `{name}` gives {a_type(function)}, not a function"
        raise Fault(cause, f"for its value, write `# fixtures: {name}`")
    call = functools.partial(function, *given) if isinstance(given, list) else functools.partial(function, **given)
    try:
        inspect.signature(function).bind(*call.args, **call.keywords)
    except TypeError as error:
        raise Fault(f"`with` does not fit the function `{name}`: {error}") from None
    except ValueError:
        pass  # some built-in functions have no signature
    return call


def _settled_call(call: functools.partial[Any]) -> Any:
    """Call users' function. A generator or a cursor that it returns is their code too, so it is read right here."""
    return value if inspect.isawaitable(value := call()) else settle(value)[0]
