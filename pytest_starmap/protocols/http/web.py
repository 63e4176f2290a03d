"""Finishes a web request: its URL, headers and body, just as they will be sent."""

from __future__ import annotations

from typing import Any
from urllib.parse import quote, urlencode

import httpx

from ...templates.helpers import pairs
from ...values.data import Headers, Pending, as_bytes, is_pending, json_dumps, to_base64
from .. import media, urls
from ..base import Exchange
from ..net import tls_context
from ..payloads import body_field, files, raw_payload

AGENT = "pytest-starmap"
_DEFAULT_HEADERS = {"User-Agent": AGENT, "Accept": "*/*", "Accept-Encoding": "gzip, deflate"}


def prepare(exchange: Exchange, defaults: dict[str, str] = _DEFAULT_HEADERS) -> None:
    request = exchange.request
    content_type = _body(exchange)
    finish(exchange, {**defaults, "Content-Type": content_type} if content_type else defaults)
    if content_type.startswith("multipart/") and "boundary=" not in (
        given := request["headers"].get("Content-Type", "")
    ):
        # A Content-Type inherited for JSON would make the upload unreadable.
        fits = str(given).lower().startswith("multipart/")
        request["headers"]["Content-Type"] = (
            content_type.replace("multipart/form-data", given) if fits else content_type
        )


def finish(exchange: Exchange, defaults: dict[str, str], schemes: tuple[str, str] = ("http", "https")) -> None:
    """Set the request's final `url` and `headers`. `exchange.wire` gets the URL as parsed."""
    request = exchange.request
    media.prepare(exchange)
    login = _url(exchange, schemes)
    stated = stated if isinstance(stated := request.get("headers"), dict) else {}
    headers = Headers(pair for pair in Headers(defaults).under(stated).items() if pair[1] is not None)
    if "Authorization" in stated:
        request.pop("auth", None)
    elif isinstance(auth := request.get("auth", login), dict) and "digest" not in auth:
        headers["Authorization"] = _authorization(auth)
    if "Cookie" in stated:
        if request.get("cookies") and stated["Cookie"] is not None:
            raise exchange.fault("cookies", "the request has both `cookies` and a Cookie header", "keep one")
        request["cookies"] = None
    elif cookie := cookie_header(exchange, request["url"]):
        headers["Cookie"] = cookie
    request["headers"] = headers


def _authorization(auth: dict[str, Any]) -> str:
    if "bearer" in auth:
        return (Pending if is_pending(auth) else str)(f"Bearer {auth['bearer']}")
    return (
        Pending("Basic <credentials>") if is_pending(auth) else "Basic " + to_base64(as_bytes(":".join(auth["basic"])))
    )


def cookie_header(exchange: Exchange, url: str) -> str:
    """The jar's cookies and the request's own. `cookies: null` sends none."""
    own = exchange.request.get("cookies", {})
    if not isinstance(own, dict):
        return ""
    kept = exchange.jar.header(url) if exchange.wire else ""
    if not own:
        return kept
    others = [pair for pair in kept.split("; ") if pair and pair.partition("=")[0] not in own]
    return "; ".join([*others, *(f"{name}={value}" for name, value in own.items())])


def _quoted(text: str) -> str:
    return text if isinstance(text, Pending) else quote(as_bytes(text), safe="")


def _url(exchange: Exchange, schemes: tuple[str, str]) -> dict[str, Any] | None:
    """Make `url` absolute and encoded. A login in it is taken out and given back as `auth`."""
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
        url = urls.with_query(url, "&".join(f"{_quoted(name)}={_quoted(text)}" for name, text in pairs(params)))
    origin = urls.origin(url)
    if not (pending and "<" in url.partition("://")[2].partition("/")[0] + url[:1]):
        if origin is None or origin[0] not in ("http", "https") or not origin[1]:
            raise exchange.fault(
                name, f"`{name}` must be {schemes[0]}:// or {schemes[1]}://, then a host and maybe a port"
            )
        if origin[0] == "https" and not is_pending([request["verify"], request.get("cert")]):
            tls_context(exchange)  # loading it takes time that is not the server's
    if pending or origin is None:
        request["url"] = Pending(url)
        return None
    try:
        parsed = httpx.URL(schemes[origin[0] == "https"] + url[url.index("://") :])
    except (httpx.InvalidURL, UnicodeError) as error:
        raise exchange.fault(name, f"the URL is not valid: {error}") from None
    login = None
    if parsed.userinfo:
        login = {"basic": [parsed.username, parsed.password]}
        parsed = parsed.copy_with(userinfo=b"")
    exchange.wire, request["url"] = parsed, str(parsed)
    return login


def _body(exchange: Exchange) -> str:
    """Set the payload, and give its content type if it has one."""
    request, name = exchange.request, body_field(exchange)
    if name is None or (name in ("form", "files") and isinstance(request.get("form", request[name]), Pending)):
        return ""
    if name == "json":
        exchange.payload = as_bytes(json_dumps(request["json"]))
        return "application/json"
    if name == "form":
        exchange.payload = urlencode(list(pairs(request["form"]))).encode()
        return "application/x-www-form-urlencoded"
    if name != "files":
        exchange.payload = raw_payload(exchange, name)
        return ""
    parts: list[Any] = [(key, (None, value)) for key, value in pairs(request.get("form", {}))]
    parts += [(file.field, (file.name, file.data, file.content_type)) for file in files(exchange, "files")]
    stated = request.get("headers", {}).get("Content-Type")
    encoded = httpx.Request(
        "POST", "", files=parts, headers={"Content-Type": stated} if "boundary=" in str(stated) else {}
    )
    exchange.payload = encoded.read()
    return str(encoded.headers.get("Content-Type", ""))


def header_pairs(headers: dict[str, Any]) -> list[tuple[str, str]]:
    return [
        (name, part) for name, value in headers.items() for part in (value if isinstance(value, list) else (value,))
    ]
