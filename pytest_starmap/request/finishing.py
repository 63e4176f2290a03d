"""The last two stages of preparing: checking the merged fields, and letting the protocol finish the request."""

from __future__ import annotations

from collections.abc import Callable

from ..errors import Fault, Where, suggest
from ..protocols.base import Exchange, Protocol
from ..values import coerce
from ..values.data import Pending, is_pending
from .layers import Layer

Place = Callable[[str], Where]


def checked(fields: Layer, protocol: Protocol, place: Place) -> Layer:
    """Return the fields with the values that their checks give, and with the protocol's defaults."""
    request: Layer = {}
    for name, value in fields.items():
        field = protocol.fields[name]
        if value is None:
            if name == "cookies":  # Null does not just remove these: it also holds back the jar's.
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


def finish(exchange: Exchange, protocol: Protocol, own: Layer) -> None:
    """Let the protocol turn the checked fields into what it will send. `own` has those that the step wrote."""
    exchange.stated = own
    fields = exchange.request
    if "action" in fields and not is_pending(fields["action"]):
        for name in own:
            if (actions := protocol.fields[name].actions) and name in fields and fields["action"] not in actions:
                cause = f"`{name}` is not used by the action `{fields['action']}`"
                raise exchange.fault(name, cause, f"remove it, or set `action` to {' or '.join(actions)}")
    # The protocol changes a copy, so that a hook's edits can start again from the fields.
    exchange.request = fields.copy()
    try:
        if protocol.prepare:
            protocol.prepare(exchange)
    except coerce.NotYetKnown:
        pass
    except Exception as error:
        # A dry run can leave a placeholder where a mapping or a number will be.
        if isinstance(error, Fault) or not is_pending(fields):
            exchange.variables.secrets.learn(exchange.request)
            raise
