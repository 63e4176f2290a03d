"""The kinds of `auth` that act when a request is sent: their keys, and how they attach to an exchange."""

from __future__ import annotations

import re
from typing import Any

from ..errors import Fault, suggest
from ..protocols.base import Exchange, Protocol
from ..values import coerce
from ..values.data import Pending, as_text, is_pending
from .oauth2 import Grant, Login
from .sigv4 import Signer

_IN_CREDENTIAL = re.compile(r"[!-~]+")


def attach(exchange: Exchange, http: Protocol) -> Login | None:
    """Check the request's `auth`. Give the exchange its signer, or return the login that will get its token."""
    auth = exchange.request.get("auth")
    if not isinstance(auth, dict) or _is_placeholder(auth):
        return None
    try:
        if "oauth2" in auth:
            grant = _grant(auth["oauth2"])
            exchange.request["headers"]["Authorization"] = Pending("Bearer <token>")
            return Login(grant, exchange, http)
        if "aws_sigv4" in auth:
            exchange.sign = _signer(auth["aws_sigv4"], exchange.request["headers"]).sign
            exchange.request["headers"]["Authorization"] = Pending("<signature>")
    except Fault as fault:
        raise fault.at(exchange.place("auth")) from None
    return None


def _is_placeholder(auth: dict[str, Any]) -> bool:
    return any(isinstance(value, Pending) for value in auth.values())


def _texts(kind: str, data: Any, required: tuple[str, ...], optional: tuple[str, ...]) -> dict[str, str]:
    """Return the values of a mapping as text. An optional key that is null is left out."""
    for key in coerce.mapping(kind, data):
        if key not in required + optional:
            raise Fault(f"`{kind}` has no key `{key}`", suggest(key, required + optional))
    texts = {key: coerce.line(key, value) for key, value in data.items() if value is not None}
    for key in required:
        if not texts.get(key):
            state = "empty" if key in texts else "null" if key in data else "missing"
            raise Fault(f"`{kind}` needs `{key}`, which is {state}", f"give {', '.join(required)}")
    return texts


def _grant(data: Any) -> Grant:
    if isinstance(data, dict) and isinstance(scopes := data.get("scope"), list):
        data = {**data, "scope": " ".join(coerce.line("scope", scope) for scope in scopes)}
    required: tuple[str, ...] = ("token_url", "client_id")
    # A null user name must not turn a user's login into the client's own, which may have more rights.
    is_for_user = isinstance(data, dict) and ("username" in data or "password" in data)
    required += ("username", "password") if is_for_user else ("client_secret",)
    return Grant(**_texts("oauth2", data, required, ("client_secret", "username", "password", "scope")))


def _signer(data: Any, headers: dict[str, Any]) -> Signer:
    texts = _texts("aws_sigv4", data, ("access_key", "secret_key", "region", "service"), ("session_token",))
    for key in ("access_key", "region", "service", "session_token"):
        if texts.get(key) and not _IN_CREDENTIAL.fullmatch(texts[key]) and not is_pending(texts[key]):
            raise Fault(f"`{key}` holds a space or a character that is not ASCII", "look for a slip in pasting it")
    stated_time, stated_hash = (as_text(headers.get(name, "")) for name in ("X-Amz-Date", "X-Amz-Content-Sha256"))
    return Signer(**texts, stated_time=stated_time, stated_hash=stated_hash)
