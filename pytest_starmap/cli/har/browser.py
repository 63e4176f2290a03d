"""What a browser does by itself, and a test therefore leaves out: fetching assets, and adding headers."""

from __future__ import annotations

import re

from ...protocols.urls import scheme_of
from .entries import Pairs, Recorded

_ASSET_KINDS = ("image", "stylesheet", "style", "script", "font", "media", "audio", "video", "manifest", "texttrack")
_ASSET_TYPE = re.compile(
    r"(?:image|font|audio|video)/|text/css|[\w/.-]*(?:[/-](?:java|ecma)script|font|wasm|manifest\+json)"
)
_ASSET_NAME = re.compile(
    r"(?i)\.(?:m?js|css|map|ico|png|jpe?g|gif|svg|webp|avif|woff2?|ttf|otf|eot|wasm|webmanifest)\Z"
)
_OWN_HEADERS = re.compile(
    r":|sec-|proxy-|x-browser-|(?:host|connection|keep-alive|content-length|transfer-encoding|te|accept-encoding|cookie"
    r"|accept-language|user-agent|origin|referer|priority|pragma|cache-control|dnt|upgrade-insecure-requests|alt-used"
    r"|x-client-data|purpose)\Z"
)


def reason_to_leave_out(entry: Recorded) -> str | None:
    """Return what kind of entry this is, in the plural, if it is not one to test."""
    if entry.resource_type == "websocket" or scheme_of(entry.url) in ("ws", "wss") or entry.status == 101:
        return "WebSockets"
    if scheme_of(entry.url) not in ("http", "https") or (entry.method in ("GET", "HEAD") and _is_asset(entry)):
        return "static assets"
    if entry.resource_type == "preflight" or entry.header("access-control-request-method"):
        return "CORS preflights"
    if entry.resource_type in ("ping", "beacon", "report", "cspviolationreport"):
        return "beacons"
    return "requests without an answer" if entry.status < 100 else None


def _is_asset(entry: Recorded) -> bool:
    if entry.resource_type in _ASSET_KINDS:
        return True
    path = entry.url.removeprefix(entry.origin).partition("?")[0]
    # A script that fetches `/api/users/7/avatar` calls the API, whatever the answer is.
    is_called = entry.resource_type in ("xhr", "fetch", "empty")
    return bool(_ASSET_NAME.search(path) or (not is_called and _ASSET_TYPE.match(entry.answer_type)))


def headers_of_the_page(entry: Recorded) -> Pairs:
    """Return the headers that the page's own code set, and the few of the browser's that change the answer."""
    sent = f"{entry.headers} {entry.body!r}".lower()
    # Frameworks that want a CSRF token also check where the request comes from.
    needs_origin = entry.method != "GET" and re.search(r"[cx]srf|authenticity_token", sent)
    kept = []
    for name, value in entry.headers:
        key = name.lower()
        if key == "accept" and value.startswith("text/html,application/xhtml+xml"):
            kept.append((name, "text/html"))
        elif (key == "origin" and needs_origin) or not _is_the_browsers(key, value, entry.method):
            kept.append((name, value))
    return kept


def _is_the_browsers(name: str, value: str, method: str) -> bool:
    if name in ("if-none-match", "if-modified-since"):
        return method in ("GET", "HEAD")
    return (name, value) == ("accept", "*/*") or _OWN_HEADERS.match(name) is not None


def expected_status(entry: Recorded) -> int:
    """Return the recorded status. A 304 came from the browser's cache, without which the answer is a 200."""
    return 200 if entry.status == 304 else entry.status
