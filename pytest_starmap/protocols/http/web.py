"""Finishes a web request: its URL, headers and body, just as they will be sent."""

from __future__ import annotations

import importlib
from typing import Any
from urllib.parse import quote_from_bytes

from ...errors import Fault
from ...templates.helpers import pairs
from ...values.data import Headers, Pending, as_bytes, is_pending, to_base64
from .. import media, urls
from ..base import Exchange
from ..payloads import body_field
from ..tls import tls_context
from . import body
from .hops import header_text

AGENT = "pytest-starmap"
DEFAULT_HEADERS = {"User-Agent": AGENT, "Accept": "*/*", "Accept-Encoding": "gzip, deflate"}


def prepare(exchange: Exchange, defaults: dict[str, str] = DEFAULT_HEADERS) -> None:
    """Finish an HTTP request, and make its payload."""
    stated, name = stated_headers(exchange), body_field(exchange)
    if name:
        try:
            content_type = body.prepare(exchange, name, stated)
        except Fault as fault:
            raise fault.at(exchange.place(name)) from None
        defaults = {**defaults, "Content-Type": content_type} if content_type else defaults
    if stated:
        body.check_framing(exchange, name, stated)
        if "Range" in stated and "Accept-Encoding" in defaults:
            # As browsers do, since a range of compressed bytes can't be read.
            defaults = {**defaults, "Accept-Encoding": "identity"}
    finish(exchange, defaults, stated)


def stated_headers(exchange: Exchange) -> Headers:
    """Return a copy of the request's `headers`, which a dry run may not know yet."""
    stated = exchange.request.get("headers")
    return Headers(stated) if isinstance(stated, dict) else Headers()


def finish(
    exchange: Exchange, defaults: dict[str, str], stated: Headers, schemes: tuple[str, str] = ("http", "https")
) -> None:
    """Set the request's final `url` and `headers`. A stated header replaces a default one, and null removes it."""
    request = exchange.request
    media.prepare(exchange)
    login = _finish_url(exchange, schemes)
    headers, names = Headers(defaults), set(map(str.lower, stated))
    for name in defaults:
        if name.lower() in names:
            del headers[name]
    headers.update({name: value for name, value in stated.items() if value is not None})
    if "authorization" in names:
        request.pop("auth", None)
    elif (auth := request.get("auth", login and {"basic": login})) and (authorization := authorization_for(auth)):
        headers["Authorization"] = authorization
    if "cookie" in names:
        if request.get("cookies") and "Cookie" in headers:
            raise exchange.fault("cookies", "the request has both `cookies` and a Cookie header", "keep one")
        request["cookies"] = None
    elif cookie := cookie_header(exchange, request["url"], header_text(headers, "Host") if "host" in names else ""):
        headers["Cookie"] = cookie
    request["headers"] = headers


def authorization_for(auth: Any) -> str:
    """Return the Authorization header for `bearer` or `basic`. The other kinds make theirs as the request is sent."""
    if not isinstance(auth, dict):
        return ""
    if "bearer" in auth:
        header = f"Bearer {auth['bearer']}"
        return Pending(header) if is_pending(auth) else header
    if "basic" not in auth:
        return ""
    if is_pending(auth):
        return Pending("Basic <credentials>")
    return "Basic " + to_base64(as_bytes(":".join(auth["basic"])))


def cookie_header(exchange: Exchange, url: str, host_header: str, foreign: bool = False) -> str:
    """Return the jar's cookies for a URL, and the request's own unless it is `foreign`. `cookies: null` sends none."""
    own = exchange.request.get("cookies", {})
    if not isinstance(own, dict):
        return ""
    cookies = [] if isinstance(url, Pending) else exchange.jar.pairs(url, host_header, foreign)
    if own and not foreign:
        cookies = [(name, value) for name, value in cookies if name not in own] + list(own.items())
    return "; ".join(map("=".join, cookies))


def _load_tls(exchange: Exchange) -> None:
    """Load what a secure request needs before its clock starts, since that time is not the server's."""
    if exchange.request.get("http2"):
        importlib.import_module(".http2", __package__)
    tls_context(exchange, "h2" if exchange.request.get("http2") else "")


def _quoted(text: str) -> str:
    return text if isinstance(text, Pending) else quote_from_bytes(as_bytes(text), b"")


def _finish_url(exchange: Exchange, schemes: tuple[str, str]) -> list[str] | None:
    """Make `url` absolute and encoded. A login in it is taken out and returned."""
    request = exchange.request
    url, name = request["url"].strip(), "url"
    pending = isinstance(request["url"], Pending) or is_pending(request.get("params"))
    if not urls.scheme_of(url) and not (pending and url.startswith("<")):
        if not request.get("base_url"):
            fix = "pass --starmap-env base_url=http://..., set it in an env file, or write the whole URL"
            raise exchange.fault("url", "the URL is relative, and there is no `base_url`", fix)
        pending = pending or isinstance(request["base_url"], Pending)
        url, name = urls.join(request["base_url"].strip(), url), "base_url"
    url = url.partition("#")[0]
    if isinstance(params := request.get("params"), dict):
        url = urls.with_query(url, "&".join([f"{_quoted(key)}={_quoted(text)}" for key, text in pairs(params)]))
    if pending and (url.startswith("<") or "<" in url.partition("://")[2].partition("/")[0]):
        # Not even the host is known yet.
        request["url"] = Pending(url)
        return None
    server = urls.origin(url)
    if server is None or server.scheme not in ("http", "https") or not server.host:
        raise exchange.fault(name, f"`{name}` must be {schemes[0]}:// or {schemes[1]}://, then a host and maybe a port")
    secure = server.scheme == "https"
    if secure and not is_pending([request["verify"], request.get("cert")]):
        _load_tls(exchange)
    if pending:
        request["url"] = Pending(url)
        return None
    try:
        request["url"], login = urls.as_sent(url, schemes[1] if secure else schemes[0])
    except ValueError as error:
        raise exchange.fault(name, f"the URL is not valid: {error}") from None
    return login
