"""One request, from preparing it to its verdict."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable

from ..checks.records import Check
from ..errors import Fault
from ..model import Extract
from ..protocols.base import BrokeOff, Exchange, Protocol
from ..request.prepare import Prepared, Surroundings, prepare_request
from ..request.stepenv import StepEnv
from ..templates.scope import Scope
from . import verdict
from .activity import Activity
from .brake import Stopped
from .context import Context
from .outcome import Outcome, Problem
from .results import Error, RequestResult

During = Callable[[Context], Awaitable[list[Outcome]]]
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")


class Sending:
    """Preparing, sending and concluding are apart, because a batch puts other things between them than a step does."""

    prepared: Prepared
    protocol: Protocol
    exchange: Exchange
    result: RequestResult

    def __init__(self, outcome: Outcome, scope: Scope, context: Context, runs_python: bool) -> None:
        self.outcome = outcome
        self.scope = scope
        self.context = context
        self.runs_python = runs_python
        self.unheard = ""  # why the stream can't have heard what `during` caused

    async def prepare(self, step_env: StepEnv, users: tuple[Extract | Check, ...]) -> Protocol:
        request, context = self.outcome.step.request, self.context
        assert request is not None
        workspace, service = context.workspace, step_env.step.service or context.service
        session, hook = workspace.session, workspace.hooks.before_request
        around = Surroundings(
            workspace.env, context.jar, session.resources, service, context.names_read, hook, session.contracts
        )
        runs_python = self.runs_python or hook is not None
        self.prepared = await context.compute(runs_python, prepare_request, request, step_env, self.scope, around)
        self.protocol, self.exchange = self.prepared.protocol, self.prepared.exchange
        self.result = RequestResult(kind=self.protocol.kind, protocol=self.protocol, request=self.exchange.request)
        self.outcome.result = self.result
        verdict.verify_paths(users, self.protocol, in_batch=True)
        return self.protocol

    async def send(self, has_extracts: bool, during: During | None = None) -> None:
        result, exchange, context = self.result, self.exchange, self.context
        if during and not self.protocol.streams:
            streams = ", ".join(kind for kind, protocol in context.toolkit.protocols.items() if protocol.streams)
            raise Fault(f"`during` needs a stream ({streams}), and this request is {self.protocol.kind}")
        if context.dry:
            result.ok = True
            if during:
                await self._run_during(during)
            return
        result.response = exchange.response
        if during:
            error = await self._perform_beside(during)
        else:
            error = await self._perform(has_extracts or self._may_change_data())
        result.ok = not (error or exchange.refusal or self.outcome.items)
        result.elapsed_ms = exchange.finished_ms
        if error:
            result.error = Error(error.type, error.message)

    def _may_change_data(self) -> bool:
        method = self.exchange.request.get("method")
        return method not in _SAFE_METHODS if method else not self.protocol.streams

    async def _perform(self, may_create: bool) -> BrokeOff | None:
        """Send. If `may_create`, a signal lets it finish, or cleanup could miss what it leaves on the server."""
        context, exchange = self.context, self.exchange
        with context.stage.brake.wait(context.in_cleanup, may_create):
            if not self.protocol.streams:
                return await self.prepared.send()
            where, timeout = self.outcome.step.where, exchange.request["timeout"]
            with Activity("stream", where, 0, timeout, exchange.response).listed_in(context.session.activities):
                return await self.prepared.send()

    async def _run_during(self, during: During) -> None:
        """Run the steps of `during`, which also see the protocol's own variables, such as `webhook_url`."""
        context, own = self.context, self.context.scope.own
        offered = self.exchange.during_variables
        shadowed, collected = {name: own[name] for name in offered if name in own}, context.collected
        own.update(offered)
        context.collected = {}
        try:
            self.outcome.items += await during(context)
        finally:
            context.collected = collected
            for name in offered:
                del own[name]
            own.update(shadowed)

    async def _perform_beside(self, during: During) -> BrokeOff | None:
        """Send, and run `during` once the stream is open. If that fails, nothing is coming, so reading stops."""
        reading = asyncio.create_task(self._perform(may_create=False))
        started: list[asyncio.Task[None]] = []

        async def run() -> None:
            await self._run_during(during)
            if self.outcome.items:
                reading.cancel()

        def start() -> asyncio.Task[None]:
            started.append(asyncio.create_task(run()))
            return started[0]

        self.exchange.start_during = start
        try:
            await asyncio.wait([reading])
            cut_short = not all(task.done() for task in started)
            await asyncio.gather(*started)
        finally:
            for task in (reading, *started):
                task.cancel()
            await asyncio.gather(reading, *started, return_exceptions=True)
        if reading.cancelled() or (self.outcome.items and isinstance(reading.exception(), Stopped)):
            return None
        error = reading.result()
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
        if contract := self.prepared.contract:
            if self.context.dry:
                contract.rehearse()
            elif broken := contract.judge(is_complete=not self.result.error):
                outcome.problems.append(
                    Problem("check", outcome.step.where, broken.cause(self.scope.secrets), broken.fix())
                )
                outcome.breaks_contract = not broken.may_pass_off
        if outcome.problems and (withheld := self.prepared.withheld):
            outcome.problems[0] = outcome.problems[0]._replace(note=withheld)
        self.context.update_snapshots(outcome, self.scope)
