"""From a step's `request` to an exchange that is ready to send. Real runs and dry runs both come through here."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from ..errors import Fault, Where
from ..masking.names import is_secret_name
from ..model import Fields, Setting
from ..protocols.base import BrokeOff, Exchange, Protocol, Resources
from ..protocols.cookies import Jar
from ..protocols.net import perform
from ..protocols.tables import BODIES
from ..protocols.urls import origin
from ..syntax.mappings import unknown_field
from ..templates.dynamic import render
from ..templates.scope import Scope
from ..templates.urltext import CHANGING, refuse_lost_target
from ..templates.variables import env_view
from . import auth, kinds
from .contracts import ContractCheck, Contracts
from .credentials import origin_text, with_defaults
from .defaults import Defaults, RunEnv
from .finishing import checked, finish
from .layers import Layer, normalized, overlay, with_edits
from .oauth2 import Login
from .services import Service
from .stepenv import StepEnv

BeforeRequest = Callable[[str, dict[str, Any], Any], Any]


@dataclass(slots=True)
class Surroundings:
    """All that a request takes from outside its own step."""

    env: RunEnv
    jar: Jar
    resources: Resources
    service: Setting | None  # the nearest `service`: the step's, the task's or the file's
    names_read: Callable[[], Collection[str]]  # gives what the templates of the enclosing script read
    before_request: BeforeRequest | None
    contracts: Contracts


@dataclass(slots=True)
class Prepared:
    """A request that is ready to send."""

    protocol: Protocol
    exchange: Exchange
    left_out: str  # says which of the env's credentials it did not get
    login: Login | None
    contract: ContractCheck | None

    async def send(self) -> BrokeOff | None:
        """Send the request. Getting its token comes first, so that it does not count in `elapsed_ms` or `timeout`."""
        if self.login:
            await self.login.authorize()
        return await perform(self.protocol, self.exchange)

    @property
    def withheld(self) -> str:
        """What the report of a failure should say about credentials that were not sent, if anything."""
        request = self.exchange.request
        hops = dict.get(self.exchange.response, "redirects", ()) if self.protocol.section == "http" else ()
        away = next((hop["location"] for hop in hops if origin(hop["location"]) != origin(request["url"])), None)
        if away and any(map(is_secret_name, request["headers"])):
            home = origin_text(request["url"])
            return f"a redirect led to {origin_text(away)}, where the credentials for {home} were not sent"
        return self.left_out


def prepare_request(request: Fields, step_env: StepEnv, scope: Scope, around: Surroundings) -> Prepared:
    """Render the request, merge it over the step's `env` and the run's defaults, check it and finish it."""
    rendered = None
    try:
        rendered = render(request.data, scope)
        return _Preparation(request, rendered, step_env, scope, around).prepared()
    except Fault as fault:
        scope.secrets.learn(rendered)
        raise fault.at(request.where) from None


class _Places:
    """Finds the line where a field of the merged request was written. It lives as long as the exchange."""

    __slots__ = ("defaults", "request", "step_env")

    def __init__(self, request: Fields, step_env: StepEnv, defaults: Defaults) -> None:
        self.request = request
        self.step_env = step_env
        self.defaults = defaults

    def __call__(self, name: str) -> Where:
        if name in self.request.data:
            return self.request.place(name)
        return self.step_env.place(name) or self.defaults.places.get(name) or self.request.where


class _Preparation:
    """One request on its way through the stages."""

    def __init__(self, request: Fields, rendered: Layer, step_env: StepEnv, scope: Scope, around: Surroundings) -> None:
        self.request = request
        self.rendered = rendered
        self.step_env = step_env
        self.scope = scope
        self.around = around
        service = around.env.services.picked_by(around.service, scope) if around.service else None
        self.jar = around.jar.for_service(service.name) if service else around.jar
        self.protocol = protocol = _protocol(rendered, step_env, around.env, service)
        self.defaults = around.env.defaults(protocol, service)
        self.place = _Places(request, step_env, self.defaults)
        for name in rendered:
            if name not in protocol.fields:
                raise unknown_field(name, protocol.fields, f"this {protocol.kind} request").at(self.place(name))
        self.own = normalized(rendered, protocol)

    def prepared(self) -> Prepared:
        protocol, around = self.protocol, self.around
        stated = self._over_step_env()
        # The defaults' templates read the run's env, and never the step's own.
        run_scope = self.scope if self.scope.env is around.env.values else self.scope.with_env(around.env.values)
        merged, is_elsewhere, withheld = with_defaults(stated, self.defaults, run_scope)
        if "method" in protocol.fields and merged.get("method") is None:
            merged = {**merged, "method": _method(self.own, merged)}
        if (verb := str(merged.get("method") or merged.get("action")).upper()) in CHANGING:
            self._refuse_lost_target(verb, {} if is_elsewhere else _inherited_params(stated, self.defaults), run_scope)
        fields = checked(merged, protocol, self.place)
        exchange = self._finished(fields)
        if around.before_request and (edited := _edited_by(around.before_request, protocol, exchange)) is not None:
            fields = checked(normalized(with_edits(fields, exchange.request, edited), protocol), protocol, self.place)
            exchange = self._finished(fields)
        login = check = None
        if protocol.section == "http":
            if "auth" in exchange.request:
                login = auth.attach(exchange, around.env.toolkit.protocols["http"])
            if "openapi" in fields and (
                contract := around.contracts.named_by(fields["openapi"], self.place("openapi"))
            ):
                check = ContractCheck(contract, exchange, applies="openapi" in stated or not is_elsewhere)
        return Prepared(protocol, exchange, withheld, login, check)

    def _over_step_env(self) -> Layer:
        under = self.step_env.fields_for(self.protocol, self.around.env.toolkit, self.around.names_read)
        stated = overlay(under, self.own)
        for name in self.protocol.selectors:
            if stated.get(name, "") is None and under.get(name) is None and name not in self.defaults.fields:
                cause = f"`{name}` is null, so the request would act on something else"
                raise Fault(cause, "check where the value comes from, or leave the field out", self.place(name))
        return stated

    def _refuse_lost_target(self, verb: str, inherited: Layer, run_scope: Scope) -> None:
        layers = [(self.request.data, self.rendered), *self.step_env.written_and_rendered()]
        for written, rendered in (*layers, (inherited, render(inherited, run_scope))):
            refuse_lost_target(verb, written, rendered)

    def _finished(self, fields: Layer) -> Exchange:
        exchange = Exchange(fields, self.place, self.scope, self.jar, self.around.resources)
        finish(exchange, self.protocol, self.own)
        if self.protocol.section == "http":
            exchange.request.pop("openapi", None)  # It is about the answer, and reports would list it as sent.
        self.step_env.learn_secrets(exchange.request)
        return exchange


def _inherited_params(stated: Layer, defaults: Defaults) -> Layer:
    """Return the env's `params`, as written, that the request leaves in force."""
    own, written = stated.get("params", {}), defaults.fields.get("params")
    if not (isinstance(own, dict) and isinstance(written, dict)):
        return {}
    return {"params": {name: value for name, value in written.items() if name not in own}}


def _protocol(own: Layer, step_env: StepEnv, env: RunEnv, service: Service | None) -> Protocol:
    protocols, step = env.toolkit.protocols, step_env.step
    if step.kind:
        protocol = protocols[step.kind]
    else:
        http_defaults = env.defaults(protocols["http"], service).fields
        protocol = kinds.infer(own, step_env.everything(), http_defaults, env.toolkit, service)
    # A task's service leaves its steps of other protocols alone, but a step's own can only be meant for that step.
    if service and step.service and protocol.section not in service.sections:
        cause = f"the service `{service.name}` has fields that {protocol.kind} requests can't use"
        raise Fault(cause, "pick another service, or set `kind`", step.service.where)
    return protocol


def _method(own: Layer, fields: Layer) -> str:
    """Return the method of a request that states none."""
    bodies = [name for name in fields if name in BODIES and fields[name] is not None]
    if "query" in fields or (bodies and any(own.get(name) is not None for name in bodies)):
        return "POST"
    if bodies:
        cause = f"the request inherits `{bodies[0]}`, but no `method`"
        raise Fault(cause, f"state the method, or add `{bodies[0]}: null`")
    return "GET"


def _edited_by(hook: BeforeRequest, protocol: Protocol, exchange: Exchange) -> Layer | None:
    """Show the hook a copy of the finished request, and return that copy if it changed."""
    edited, scope = copy.deepcopy(exchange.request), exchange.variables
    hook(protocol.kind, edited, env_view(scope.env, scope))
    for name in edited.keys() - protocol.fields.keys():
        if name not in exchange.request:
            owner = f"after pytest_starmap_before_request, this {protocol.kind} request"
            raise unknown_field(name, protocol.fields, owner)
    return None if edited == exchange.request else edited
