"""The fields of an HTTP response. Most are computed on first use, so that a big batch holds little."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...values.data import Lazy, to_base64, try_json
from .. import media, text
from ..base import Exchange
from ..cookies import SetCookie
from .hops import Hop, header_text
from .parameters import links


@dataclass(slots=True)
class Received:
    """All that a finished response keeps, beside its status, headers and URL."""

    method: str = "GET"  # of the last request
    version: str = "HTTP/1.1"
    body: bytes = b""
    cookies: tuple[SetCookie, ...] = ()  # those set on the way too


def take_cookies(exchange: Exchange, hop: Hop, headers: list[tuple[str, str]]) -> tuple[SetCookie, ...]:
    """Put an answer's cookies into the jar and among the secrets, and return them."""
    parsed = [SetCookie.parse(value) for name, value in headers if name == "set-cookie"]
    cookies = tuple(filter(None, parsed))
    if cookies:
        exchange.jar.store(hop.url, cookies, header_text(hop.headers, "Host"))
        exchange.variables.secrets.add([cookie.value for cookie in cookies])
    return cookies


def body_text(response: Lazy) -> str:
    headers = response["headers"]
    label = text.charset_of(dict.get(headers, "content-type", ""))
    return text.decode(response.raw.body, label, media.mime_type(headers))


Views = dict[str, Callable[[Lazy], Any]]
COOKIE_VIEWS: Views = {
    "cookies": lambda response: {cookie.name: cookie.value for cookie in response.raw.cookies},
    "set_cookies": lambda response: {cookie.name: cookie.mapping() for cookie in response.raw.cookies},
}
HEAD_VIEWS: Views = {
    **COOKIE_VIEWS,
    "redirects": lambda response: [],
    "media": lambda response: [],
    "links": lambda response: links(response["headers"].get("link", ""), response["url"]),
    "content_type": lambda response: media.mime_type(response["headers"]) or None,
    "http_version": lambda response: response.raw.version,
}
VIEWS: Views = {
    **HEAD_VIEWS,
    "size": lambda response: len(response.raw.body),
    "body_text": body_text,
    # Not by way of the field `body_text`, which would then be kept as well.
    "body_json": lambda response: try_json(body_text(response)),
    "body_base64": lambda response: to_base64(response.raw.body),
}
