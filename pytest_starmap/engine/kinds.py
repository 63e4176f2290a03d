"""Works out which protocol a request is for."""

from __future__ import annotations

from typing import Any

from ..errors import Fault
from ..protocols.base import Protocol
from ..protocols.urls import scheme_of
from ..values.data import Headers
from .toolkit import Toolkit


def infer(
    request: dict[str, Any], step_env: dict[str, Any], http_defaults: dict[str, Any], toolkit: Toolkit
) -> Protocol:
    """Narrows the protocols by each clue in turn. A clue that fits none is left for validation to explain."""
    merged = {**step_env, **request} if step_env else request
    url = merged.get("url")
    scheme = scheme_of(getattr(url, "text", url))
    found = list(toolkit.protocols.values())
    if scheme and scheme not in ("http", "https"):
        found = [protocol for protocol in found if scheme in protocol.schemes]
        if not found:
            schemes = dict.fromkeys(name for protocol in toolkit.protocols.values() for name in protocol.schemes)
            raise Fault(f"no protocol has the URL scheme `{scheme}`", f"use one of: {', '.join(schemes)}")
    elif scheme or "url" in request or (url is not None and "host" not in merged):
        found = [protocol for protocol in found if "base_url" in protocol.fields or scheme in protocol.schemes]
    for fields in (request, step_env):
        if fields and len(found) > 1:
            scores = [_fit(protocol, fields) for protocol in found]
            best = max(scores)
            found = [protocol for protocol, score in zip(found, scores, strict=True) if score == best]
    if scheme:
        # ws takes an http URL too, but only its own fields can say so.
        found = [protocol for protocol in found if scheme in protocol.schemes] or found
    if len(found) > 1:
        kinds = [protocol.kind for protocol in found]
        base_url = merged.get("base_url", http_defaults.get("base_url"))
        if "sse" in kinds and _accepts_events(http_defaults, step_env, request):
            return toolkit.protocols["sse"]
        if "ws" in kinds and scheme_of(getattr(base_url, "text", base_url)) in ("ws", "wss"):
            return toolkit.protocols["ws"]
        if "http" in kinds:
            return toolkit.protocols["http"]
        raise Fault(
            f"the request could be {' or '.join(kinds)}", f"add `kind: {kinds[0]}`, or another, beside `request`"
        )
    return found[0]


def _fit(protocol: Protocol, fields: dict[str, Any]) -> int:
    known = protocol.fields
    score = len(known.keys() & fields.keys())
    if "action" in fields and "action" in known and fields["action"] in known["action"].choices:
        score += 1
    return score


def _accepts_events(*layers: dict[str, Any]) -> bool:
    accept = None
    for layer in layers:
        if isinstance(headers := layer.get("headers"), dict):
            accept = Headers({str(name): value for name, value in headers.items()}).get("Accept", accept)
    # `application/json, text/event-stream` lets the server choose, which is plain HTTP.
    return isinstance(accept, str) and accept.strip().lower().startswith("text/event-stream")
