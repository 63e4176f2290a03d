"""From a step's `request` to an Exchange that is ready to send. Real runs and dry runs both come through here."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from ..errors import Fault, Where, suggest
from ..model import Fields, Setting, Step
from ..protocols.base import Exchange, Protocol, Shared
from ..protocols.cookies import Jar
from ..protocols.tables import BODIES
from ..syntax.mappings import unknown_field
from ..templates.expressions import env_view
from ..templates.scope import Scope
from ..templates.template import Dynamic, render
from ..values import coerce
from ..values.data import MISSING, Pending, is_pending
from . import kinds
from .defaults import Layer, normalized, overlay, section_defaults, with_defaults, with_edits
from .toolkit import Toolkit

Place = Callable[[str], Where]


class RunEnv:
    """The run's env as one file sees it, and the request defaults that it offers each protocol."""

    def __init__(self, values: dict[str, Any], toolkit: Toolkit) -> None:
        self.values = values
        self.toolkit = toolkit
        self._defaults: dict[str, Layer] = {}

    def defaults(self, protocol: Protocol) -> Layer:
        if protocol.kind not in self._defaults:
            self._defaults[protocol.kind] = section_defaults(self.values, protocol)
        return self._defaults[protocol.kind]


@dataclass(slots=True)
class Surroundings:
    """All that a request takes from outside its own step."""

    env: RunEnv
    jar: Jar
    shared: Shared
    service: Setting | None  # the nearest `service`: the step's, the task's or the file's
    names_read: Callable[[], Collection[str]]  # gives what the templates of the enclosing script read
    before_request: Callable[[str, dict[str, Any], Any], Any] | None = None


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

    def rendered(self, protocol: Protocol | None, around: Surroundings) -> Layer:
        """Its request fields; before the protocol is known, all of them."""
        merged: Layer = {}
        for fields, values in self.layers:
            layer = render(values, self.scope)
            if protocol is not None:
                for name in layer.keys() - protocol.fields.keys():
                    self._excuse(name, fields, protocol, around)
                layer = normalized({name: value for name, value in layer.items() if name in protocol.fields}, protocol)
            merged = overlay(merged, layer)
        return merged

    def _excuse(self, name: str, fields: Fields, protocol: Protocol, around: Surroundings) -> None:
        """A key that this protocol lacks must serve another protocol, or a template."""
        if fields is self.step.shared_env and name in around.env.toolkit.vocabulary.all_fields:
            return
        if f"env.{name}" not in around.names_read():
            fault = unknown_field(name, protocol.fields, f"`env` holds request fields, and {protocol.kind}")
            raise fault.at(fields.place(name))


def prepare(request: Fields, step_env: StepEnv, scope: Scope, around: Surroundings) -> tuple[Protocol, Exchange]:
    def place(name: str) -> Where:
        for fields in (request, *(fields for fields, _ in reversed(step_env.layers))):
            if name in fields.data:
                return fields.place(name)
        return request.where

    own = None
    try:
        own = render(request.data, scope)
        protocol = _protocol(own, step_env, around)
        for name in own.keys() - protocol.fields.keys():
            raise unknown_field(name, protocol.fields, f"this {protocol.kind} request").at(place(name))
        own = normalized(own, protocol)
        under = step_env.rendered(protocol, around) if step_env.layers else {}
        stated = overlay(under, own)
        for name in protocol.selectors:
            if stated.get(name, "") is None and under.get(name) is None and name not in around.env.defaults(protocol):
                cause = f"`{name}` is null, so the request would act on something else"
                raise Fault(cause, "check where the value comes from, or leave the field out", place(name))
        fields = with_defaults(stated, around.env.defaults(protocol), protocol, scope.with_env(around.env.values))
        if "method" in protocol.fields and fields.get("method") is None:
            fields["method"] = _method(own, fields)
        request_fields = _checked(fields, protocol, place)
        exchange = _finished(protocol, request_fields, own, place, scope, around)
        if around.before_request:
            edited = copy.deepcopy(exchange.request)
            around.before_request(protocol.kind, edited, env_view(scope.env, scope))
            if edited != exchange.request:
                for name in edited.keys() - protocol.fields.keys():
                    raise unknown_field(
                        name, protocol.fields, f"after pytest_starmap_before_request, this {protocol.kind} request"
                    )
                fields = normalized(with_edits(request_fields, exchange.request, edited), protocol)
                exchange = _finished(protocol, _checked(fields, protocol, place), own, place, scope, around)
    except Fault as fault:
        scope.secrets.learn(own)
        raise fault.at(request.where) from None
    return protocol, exchange


def _protocol(own: Layer, step_env: StepEnv, around: Surroundings) -> Protocol:
    protocols = around.env.toolkit.protocols
    if kind := step_env.step.kind:
        return protocols[kind]
    return kinds.infer(own, step_env.rendered(None, around), around.env.defaults(protocols["http"]), around.env.toolkit)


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


def _finished(
    protocol: Protocol, fields: Layer, own: Layer, place: Place, scope: Scope, around: Surroundings
) -> Exchange:
    exchange = Exchange(dict(fields), place, scope, around.jar, around.shared)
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
