"""The answer that a webhook gives to every call."""

from __future__ import annotations

import http
from dataclasses import dataclass
from typing import Any

from ...errors import Fault, suggest
from ...templates.helpers import pairs
from ...values import coerce
from ...values.data import Headers, as_bytes, json_dumps
from .. import fields

_REPLY_KEYS = ("status", "headers", "json")
_FRAMING = ("content-length", "transfer-encoding", "connection")


@dataclass(frozen=True)
class WebhookReply:
    head: bytes  # the status line and the headers
    body: bytes


def read_reply(stated: dict[str, Any]) -> WebhookReply:
    """Check the request's `reply`, and make it ready to send."""
    for key in coerce.mapping("reply", stated):
        if key not in _REPLY_KEYS:
            raise Fault(f"`reply` has no key `{key}`", suggest(str(key), _REPLY_KEYS))
    status = coerce.integer("status", stated.get("status", 200), 200)
    if status > 599:
        raise coerce.wrong("status", "at most 599", status)
    headers = fields.headers("headers", stated.get("headers", {}))
    for name in _FRAMING:
        if name in headers:
            raise Fault(f"`reply` can't state {headers.spelling(name)}, which the listener sets itself", "remove it")
    own = Headers({"Connection": "close"})
    body = b""
    if "json" in stated:
        body = as_bytes(json_dumps(stated["json"]))
        own["Content-Type"] = "application/json"
    if status not in (204, 304):
        own["Content-Length"] = str(len(body))
    elif body:
        raise Fault(f"a reply with the status {status} has no body", "remove `json`, or use 200")
    lines = [f"HTTP/1.1 {status} {_reason(status)}", *(f"{name}: {value}" for name, value in pairs(own.under(headers)))]
    return WebhookReply(as_bytes("\r\n".join(lines) + "\r\n\r\n"), body)


def _reason(status: int) -> str:
    try:
        return http.HTTPStatus(status).phrase
    except ValueError:
        return ""
