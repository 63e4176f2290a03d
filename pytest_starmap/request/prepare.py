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
from ..templates.expressions import env_view
from ..templates.scope import Scope
from ..templates.urltext import CHANGING, refuse_lost_target
from . import auth, kinds
from .contracts import ContractCheck, Contracts
from .defaults import Defaults, RunEnv, origin_text, with_defaults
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
    own = None
    try:
        own = render(request.data, scope)
        return _prepared(own, request, step_env, scope, around)
    except Fault as fault:
        scope.secrets.learn(own)
        raise fault.at(request.where) from None


@dataclass(slots=True)
class _Places:
    """Finds the line where a field of the merged request was written."""

    request: Fields
    step_env: StepEnv
    defaults: Defaults

    def __call__(self, name: str) -> Where:
        if name in self.request.data:
            return self.request.place(name)
        return self.step_env.place(name) or self.defaults.places.get(name) or self.request.where


def _prepared(own: Layer, request: Fields, step_env: StepEnv, scope: Scope, around: Surroundings) -> Prepared:
    env = around.env
    service = env.services.picked_by(around.service, scope) if around.service else None
    protocol = _protocol(own, step_env, env, service)
    defaults = env.defaults(protocol, service)
    place = _Places(request, step_env, defaults)
    for name in own.keys() - protocol.fields.keys():
        raise unknown_field(name, protocol.fields, f"this {protocol.kind} request").at(place(name))
    rendered, own = own, normalized(own, protocol)
    under = step_env.fields_for(protocol, env.toolkit, around.names_read)
    stated = overlay(under, own)
    for name in protocol.selectors:
        if stated.get(name, "") is None and under.get(name) is None and name not in defaults.fields:
            cause = f"`{name}` is null, so the request would act on something else"
            raise Fault(cause, "check where the value comes from, or leave the field out", place(name))
    merged, is_elsewhere, withheld = with_defaults(stated, defaults, protocol, scope.with_env(env.values))
    if "method" in protocol.fields and merged.get("method") is None:
        merged = {**merged, "method": _method(own, merged)}
    if (verb := str(merged.get("method") or merged.get("action")).upper()) in CHANGING:
        refuse_lost_target(verb, request.data, rendered)
        for written, values in step_env.written_and_rendered():
            refuse_lost_target(verb, written, values)
        if not is_elsewhere:
            inherited = _inherited_params(stated, defaults)
            refuse_lost_target(verb, inherited, render(inherited, scope.with_env(env.values)))
    jar = around.jar.for_service(service.name) if service else around.jar

    def finished(fields: Layer) -> Exchange:
        exchange = Exchange(dict(fields), place, scope, jar, around.resources)
        if protocol.section == "http":
            exchange.request.pop("openapi", None)  # It is about the answer, and reports would list it as sent.
        finish(exchange, protocol, own)
        return exchange

    fields = checked(merged, protocol, place)
    exchange = finished(fields)
    if around.before_request and (edited := _edited_by(around.before_request, protocol, exchange)) is not None:
        fields = checked(normalized(with_edits(fields, exchange.request, edited), protocol), protocol, place)
        exchange = finished(fields)
    if protocol.section != "http":
        return Prepared(protocol, exchange, withheld, None, None)
    login = auth.attach(exchange, env.toolkit.protocols["http"]) if "auth" in exchange.request else None
    contract = around.contracts.named_by(fields["openapi"], place("openapi")) if "openapi" in fields else None
    check = ContractCheck(contract, exchange, applies="openapi" in stated or not is_elsewhere) if contract else None
    return Prepared(protocol, exchange, withheld, login, check)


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
    if "query" in fields or any(own.get(name) is not None for name in BODIES):
        return "POST"
    for name in BODIES:
        if fields.get(name) is not None:
            raise Fault(f"the request inherits `{name}`, but no `method`", f"state the method, or add `{name}: null`")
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
