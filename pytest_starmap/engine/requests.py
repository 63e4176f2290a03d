"""One request, from preparing it to its verdict."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Callable, Coroutine
from typing import Any

from ..checks.paths import Check
from ..errors import Fault
from ..model import Extract, Step
from ..protocols.base import Exchange, Protocol
from ..protocols.net import perform
from ..request.prepare import StepEnv, Surroundings, prepare
from ..templates.scope import Scope
from . import verdict
from .context import Context
from .outcome import Outcome, Problem
from .results import Error, RequestResult

During = Callable[[], Coroutine[Any, Any, list[Outcome]]]


class Request:
    """The three stages are apart because a batch and a single step put different things between them."""

    def __init__(self, outcome: Outcome, scope: Scope, context: Context) -> None:
        self.outcome = outcome
        self.scope = scope
        self.context = context
        self.unheard = ""  # why the stream can't have heard what `during` caused

    async def prepare(self, step_env: StepEnv, users: tuple[Extract | Check, ...]) -> Protocol:
        step: Step = self.outcome.step
        assert step.request is not None
        context, hook = self.context, self.context.host.before_request
        around = Surroundings(context.env, context.jar, context.run.shared, None, context.env_reads, hook)
        work = functools.partial(prepare, step.request, step_env, self.scope, around)
        self.protocol, self.exchange = await context.outside(functools.update_wrapper(work, hook)) if hook else work()
        self.outcome.result = self.result = RequestResult(kind=self.protocol.kind, request=self.exchange.request)
        verdict.verify_paths(users, self.protocol, in_batch=True)
        return self.protocol

    async def send(self, during: During | None = None) -> None:
        result, exchange = self.result, self.exchange
        if during and not self.protocol.streams:
            raise Fault(f"`during` needs a stream (sse, ws or tcp), and this request is {self.protocol.kind}")
        if self.context.dry:
            result.ok = True
            self.outcome.items += await during() if during else []
            return
        result.response = exchange.response
        error = await (self._beside(exchange, during) if during else perform(self.protocol, exchange))
        result.ok = not (error or exchange.refusal or self.outcome.items)
        result.elapsed_ms = exchange.finished_ms
        if error:
            result.error = Error(error.type, error.message)

    async def _beside(self, exchange: Exchange, during: During) -> Any:
        """Send, and run `during` once the stream is open. If it fails, nothing is coming, so reading stops."""
        reading = asyncio.create_task(perform(self.protocol, exchange))
        started: list[asyncio.Task[None]] = []

        async def run() -> None:
            self.outcome.items += await during()
            if self.outcome.items:
                reading.cancel()

        def start() -> asyncio.Task[None]:
            started.append(asyncio.create_task(run()))
            return started[0]

        exchange.start_during = start
        try:
            await asyncio.wait([reading])
            cut_short = not all(task.done() for task in started)
            await asyncio.gather(*started)
        finally:
            for task in (reading, *started):
                task.cancel()
            await asyncio.gather(reading, *started, return_exceptions=True)
        error = None if reading.cancelled() else reading.result()
        if not started:
            self.unheard = "the stream never opened, so `during` did not run"
        elif cut_short and error and error.type == "timeout":
            self.unheard = "the stream reached its `timeout` before `during` had finished, so it missed the rest"
        return error

    def conclude(self, checks: tuple[Check, ...]) -> None:
        outcome, exchange = self.outcome, self.exchange
        if outcome.items:
            first = outcome.items[0].problems[0]
            outcome.problems[:] = [Problem(first.kind, outcome.step.where, "a step of `during` failed")]
            return
        verdict.check(outcome, checks, self.scope, self.context.dry)
        verdict.demand_ok(outcome, self.scope, exchange.refusal, () if self.result.error else exchange.refused_in)
        if self.unheard and not outcome.problems:
            outcome.problems.append(Problem("error", outcome.step.where, self.unheard))
