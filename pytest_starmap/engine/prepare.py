"""From a step's `request` to an Exchange that is ready to send. Real runs and dry runs both come through here."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from ..errors import Fault, Where, suggest
from ..model import Fields, Step
from ..protocols.base import Exchange, Protocol
from ..protocols.catalog import BODIES
from ..syntax.mappings import unknown_field
from ..values import coerce
from ..values.data import MISSING, Pending, is_pending
from ..values.expressions import env_view
from ..values.scope import Scope
from ..values.templates import Dynamic, render
from . import kinds
from .context import Context
from .defaults import Layer, normalized, overlay, with_defaults, with_edits

Place = Callable[[str], Where]


class _Once(Dynamic):
    """A value of a step's `env`. It is rendered once, over the run's env, whoever asks first."""

    uses = frozenset[str]()

    def __init__(self, data: Any, scope: Scope) -> None:
        self.data = data
        self.scope = scope
        self.value = MISSING

    def render(self, scope: Scope) -> Any:
        if self.value is MISSING:
            self.value = render(self.data, self.scope)
        return self.value


class StepEnv:
    """The `env` of one step, or of all the items of a batch."""

    def __init__(self, step: Step, scope: Scope) -> None:
        self.step = step
        self.scope = scope
        self.layers: list[tuple[Fields, dict[str, _Once]]] = []
        for fields in (step.shared_env, step.env):
            if fields:
                values = {name: _Once(value, self.scope) for name, value in fields.data.items()}
                self.layers.append((fields, values))
                self.scope = self.scope.with_env({**self.scope.env, **values})

    def rendered(self, protocol: Protocol | None, context: Context) -> Layer:
        """Its request fields; before the protocol is known, all of them."""
        merged: Layer = {}
        for fields, values in self.layers:
            layer = render(values, self.scope)
            if protocol is not None:
                for name in layer.keys() - protocol.fields.keys():
                    self._excuse(name, fields, protocol, context)
                layer = normalized({name: value for name, value in layer.items() if name in protocol.fields}, protocol)
            merged = overlay(merged, layer)
        return merged

    def _excuse(self, name: str, fields: Fields, protocol: Protocol, context: Context) -> None:
        """A key that this protocol lacks must serve another protocol, or a template."""
        if fields is self.step.shared_env and name in context.toolkit.vocabulary.all_fields:
            return
        if f"env.{name}" not in context.env_reads():
            fault = unknown_field(name, protocol.fields, f"`env` holds request fields, and {protocol.kind}")
            raise fault.at(fields.place(name))


async def prepare(request: Fields, step_env: StepEnv, scope: Scope, context: Context) -> tuple[Protocol, Exchange]:
    def place(name: str) -> Where:
        for fields in (request, *(fields for fields, _ in reversed(step_env.layers))):
            if name in fields.data:
                return fields.place(name)
        return request.where

    own = None
    try:
        own = render(request.data, scope)
        protocol = _protocol(own, step_env, context)
        for name in own.keys() - protocol.fields.keys():
            raise unknown_field(name, protocol.fields, f"this {protocol.kind} request").at(place(name))
        own = normalized(own, protocol)
        under = step_env.rendered(protocol, context) if step_env.layers else {}
        stated = overlay(under, own)
        for name in protocol.selectors:
            if stated.get(name, "") is None and under.get(name) is None and name not in context.defaults(protocol):
                cause = f"`{name}` is null, so the request would act on something else"
                raise Fault(cause, "check where the value comes from, or leave the field out", place(name))
        fields = with_defaults(stated, context.defaults(protocol), protocol, scope.with_env(context.scope.env))
        if "method" in protocol.fields and fields.get("method") is None:
            fields["method"] = _method(own, fields)
        request_fields = _checked(fields, protocol, place)
        exchange = _finished(protocol, request_fields, own, place, scope, context)
        if context.host.before_request:
            edited = copy.deepcopy(exchange.request)
            await context.outside(context.host.before_request, protocol.kind, edited, env_view(scope.env, scope))
            if edited != exchange.request:
                for name in edited.keys() - protocol.fields.keys():
                    raise unknown_field(
                        name, protocol.fields, f"after pytest_starmap_before_request, this {protocol.kind} request"
                    )
                fields = normalized(with_edits(request_fields, exchange.request, edited), protocol)
                exchange = _finished(protocol, _checked(fields, protocol, place), own, place, scope, context)
    except Fault as fault:
        scope.secrets.learn(own)
        raise fault.at(request.where) from None
    return protocol, exchange


def _protocol(own: Layer, step_env: StepEnv, context: Context) -> Protocol:
    protocols = context.toolkit.protocols
    if kind := step_env.step.kind:
        return protocols[kind]
    return kinds.infer(own, step_env.rendered(None, context), context.defaults(protocols["http"]), context.toolkit)


def _method(own: Layer, fields: Layer) -> str:
    if "query" in fields or any(own.get(name) is not None for name in BODIES):
        return "POST"
    for name in BODIES:
        if fields.get(name) is not None:
            raise Fault(f"the request inherits `{name}`, but no `method`", f"state the method, or add `{name}: null`")
    return "GET"


def _checked(fields: Layer, protocol: Protocol, place: Place) -> Layer:
    request: Layer = {}
    for name, value in fields.items():
        field = protocol.fields[name]
        if value is None:
            if name == "cookies":  # not just removed: it also holds back the jar's
                request[name] = None
            continue
        try:
            request[name] = value = field.check(name, value)
            if field.choices and value not in field.choices:
                raise Fault(f"{protocol.kind} has no {name} `{value}`", suggest(value, field.choices))
        except Fault as fault:
            if not isinstance(value, Pending) and not isinstance(fault, coerce.NotYetKnown):
                raise fault.at(place(name)) from None
            request[name] = value
    for name, field in protocol.implied.items():
        if name not in request:
            if field.required:
                fix = "give it, or a `url`" if name in ("host", "port") else "add it; a null value counts as missing"
                raise Fault(f"this {protocol.kind} request needs `{name}`", fix, place(name))
            request[name] = field.default
    return request


def _finished(protocol: Protocol, fields: Layer, own: Layer, place: Place, scope: Scope, context: Context) -> Exchange:
    exchange = Exchange(dict(fields), place, scope, context.jar, context.run.shared)
    exchange.stated = own
    for name in own if "action" in fields else ():
        if (actions := protocol.fields[name].actions) and name in fields and fields["action"] not in actions:
            if not is_pending(fields["action"]):
                cause = f"`{name}` is not used by the action `{fields['action']}`"
                raise Fault(cause, f"remove it, or set `action` to {' or '.join(actions)}", place(name))
    try:
        if protocol.prepare:
            protocol.prepare(exchange)
    except coerce.NotYetKnown:
        pass
    except Exception as error:
        # A dry run can leave a placeholder where a mapping or a number will be.
        if isinstance(error, Fault) or not is_pending(fields):
            raise
    finally:
        scope.secrets.learn(exchange.request)
    return exchange
