"""What a request takes along when a server sends it to another URL."""

from __future__ import annotations

from urllib.parse import urljoin

from ...values.data import Headers
from .. import urls
from ..base import BrokeOff, Exchange
from .hops import Hop, header_text
from .web import authorization_for, cookie_header

STATUSES = (301, 302, 303, 307, 308)
# Any other header may be a credential, whatever its name.
_HARMLESS = (
    *("accept", "accept-encoding", "accept-language", "user-agent", "cache-control", "range"),
    *("content-type", "content-encoding", "content-language"),
)
_ABOUT_THE_BODY = ("content-", "transfer-encoding", "expect")


def keeps_body(status: int, method: str) -> bool:
    """Return whether a redirect repeats the method and the body, or else turns the request into a GET."""
    return status in (307, 308) or method == "HEAD" or (status != 303 and method != "POST")


def moved(exchange: Exchange, hop: Hop, reference: str, keep_body: bool) -> Hop:
    """Return the same request to where a link leads. Credentials stay with the origin that they were meant for."""
    try:
        target = urljoin(hop.url, reference.strip())
        if (scheme := urls.scheme_of(target)) not in ("http", "https"):
            raise ValueError("it is not HTTP")
        url, login = urls.as_sent(target, scheme)
    except ValueError as error:
        raise BrokeOff("protocol", f"the server pointed to a URL that can't be used: {reference} ({error})") from None
    foreign = hop.foreign or urls.origin(url) != urls.origin(hop.url)
    headers = Headers(
        (name, value)
        for name, value in hop.headers.items()
        if (name.lower() in _HARMLESS or not foreign) and (keep_body or not name.lower().startswith(_ABOUT_THE_BODY))
    )
    if login:
        headers["Authorization"] = authorization_for({"basic": login})
    if exchange.request.get("cookies", {}) is not None:
        headers.pop("Cookie", None)
        if cookie := cookie_header(exchange, url, header_text(headers, "Host"), foreign):
            headers["Cookie"] = cookie
    if keep_body:
        return Hop(hop.method, url, headers, hop.payload, foreign)
    return Hop("GET", url, headers, None, foreign)


def body_holds_secret(exchange: Exchange, payload: bytes) -> bool:
    """Return whether the body has a secret: by its name or shape, or because the step itself knows it as one."""
    request, scope = exchange.request, exchange.variables
    body = [request.get("json"), request.get("form"), payload.decode(errors="replace")]
    # Cookies are left out: they come from earlier answers, and often hold a plain name.
    headers = {name: value for name, value in request["headers"].items() if name.lower() != "cookie"}
    credentials = {"auth": request.get("auth"), "headers": headers}
    return scope.secrets.holds_any(body, beside=[scope.env, scope.variables(), credentials])
