"""Works out which protocol a request is for."""

from __future__ import annotations

import functools

from ..errors import Fault
from ..protocols.base import Protocol
from .layers import Layer, written_scheme
from .services import Service
from .toolkit import Toolkit

_Clues = tuple[frozenset[str], str]  # the names of the fields, and the action


def infer(
    request: Layer, step_env: Layer, http_defaults: Layer, toolkit: Toolkit, service: Service | None = None
) -> Protocol:
    """Return the protocol that the fields point to. The env's defaults and the service only settle a tie."""
    merged = {**step_env, **request} if step_env else request
    url = merged.get("url")
    scheme = written_scheme(url)
    is_web = bool(scheme) or "url" in request or (url is not None and "host" not in merged)
    found = _candidates(scheme, is_web, _clues(request), _clues(step_env) if step_env else None, toolkit)
    if len(found) > 1 and service and not is_web and "http" not in service.sections:
        found = {kind: protocol for kind, protocol in found.items() if protocol.section in service.sections} or found
    if len(found) == 1:
        return next(iter(found.values()))
    if "sse" in found and _accepts_events(request, step_env, http_defaults):
        return found["sse"]
    if "ws" in found and written_scheme(merged.get("base_url", http_defaults.get("base_url"))) in ("ws", "wss"):
        return found["ws"]
    if "http" in found:
        return found["http"]
    fix = f"add `kind: {next(iter(found))}`, or another, beside `request`"
    raise Fault(f"the request could be {' or '.join(found)}", fix)


def _clues(fields: Layer) -> _Clues:
    action = fields.get("action")
    return frozenset(fields), action if isinstance(action, str) else ""


@functools.lru_cache(maxsize=256)
def _candidates(
    scheme: str, is_web: bool, request: _Clues, step_env: _Clues | None, toolkit: Toolkit
) -> dict[str, Protocol]:
    """Narrow the protocols by each clue in turn. A clue that fits none is left for validation to explain."""
    found = _admitted(scheme, request[0], toolkit)
    if scheme and scheme not in ("http", "https"):
        found = [protocol for protocol in found if scheme in protocol.schemes]
        if not found:
            schemes = dict.fromkeys(name for protocol in toolkit.protocols.values() for name in protocol.schemes)
            raise Fault(f"no protocol has the URL scheme `{scheme}`", f"use one of: {', '.join(schemes)}")
    elif is_web:
        found = [protocol for protocol in found if _takes_web_url(protocol, scheme)]
    for names, action in filter(None, (request, step_env)):
        scores = [_fit(protocol, names, action) for protocol in found]
        found = [protocol for protocol, score in zip(found, scores, strict=True) if score == max(scores)]
    # ws takes an http URL too, but only its own fields can say so.
    found = [protocol for protocol in found if scheme in protocol.schemes] or found
    return {protocol.kind: protocol for protocol in found}


def _admitted(scheme: str, names: frozenset[str], toolkit: Toolkit) -> list[Protocol]:
    """Return the protocols to choose from. A guest is one only by a scheme or a field that no regular one has."""
    regulars = [protocol for protocol in toolkit.protocols.values() if not protocol.guest]
    own_names = names.difference(*(protocol.fields for protocol in regulars))
    is_own_scheme = not any(scheme in protocol.schemes for protocol in regulars)
    guests = [protocol for protocol in toolkit.protocols.values() if protocol.guest]
    return regulars + [
        guest for guest in guests if own_names & guest.fields.keys() or (is_own_scheme and scheme in guest.schemes)
    ]


def _takes_web_url(protocol: Protocol, scheme: str) -> bool:
    # In a dry run, a guest's URL may be a placeholder without a scheme.
    return "base_url" in protocol.fields or scheme in protocol.schemes or (protocol.guest and "url" in protocol.fields)


def _fit(protocol: Protocol, names: frozenset[str], action: str) -> int:
    known = protocol.fields
    return len(names & known.keys()) + ("action" in known and action in known["action"].choices)


def _accepts_events(*nearest_first: Layer) -> bool:
    for layer in nearest_first:
        headers = layer.get("headers")
        for name, value in headers.items() if isinstance(headers, dict) else ():
            if str(name).lower() == "accept":
                # `application/json, text/event-stream` lets the server choose, which is plain HTTP.
                return isinstance(value, str) and value.strip().lower().startswith("text/event-stream")
    return False
