"""HTTP. Requests go straight to an httpx transport, since cookies, redirects and URLs follow rules of our own."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterable
from dataclasses import dataclass, field
from typing import Any

import httpx

from ... import limits
from ...values.data import Headers, Lazy, as_bytes, decode_as, to_base64, try_json
from .. import media
from ..base import BrokeOff, Exchange
from ..urls import origin
from .inflate import inflated
from .transport import transport_for
from .web import cookie_header, header_pairs

# Any other header may be a credential, whatever its name.
_HARMLESS = ("accept", "accept-encoding", "accept-language", "user-agent", "content-type", "cache-control")


@dataclass(slots=True)
class Hop:
    """One request of a chain of redirects, and then its answer."""

    method: str
    url: httpx.URL
    address: str
    headers: Headers
    payload: bytes | None = None
    foreign: bool = False  # the chain has left the origin that the request named
    response: Any = None
    received: Headers = field(default_factory=Headers)
    chunks: list[bytes] = field(default_factory=list)

    @property
    def body(self) -> bytes:
        self.chunks[:] = [b"".join(self.chunks)]
        return self.chunks[0]

    async def aclose(self) -> None:
        await self.response.stream.aclose()


def _text(response: Lazy) -> str:
    hop: Hop = response.raw
    charset = hop.response.encoding if "charset" in hop.received.get("content-type", "").lower() else "utf-8"
    return decode_as(hop.body, "utf-8-sig" if charset == "utf-8" else charset)


_VIEWS = {
    "content_type": lambda response: media.mime_type(response["headers"]) or None,
    "http_version": lambda response: response.raw.response.http_version,
    "size": lambda response: len(response.raw.body),
    "body_text": _text,
    "body_json": lambda response: try_json(response["body_text"]),
    "body_base64": lambda response: to_base64(response.raw.body),
}


async def send(exchange: Exchange) -> None:
    await fetch(exchange)
    await collect_media(exchange)


async def fetch(exchange: Exchange) -> None:
    async with contextlib.aclosing(await opened(exchange)) as hop:
        await read_body(exchange, hop)
    if not 200 <= (status := hop.response.status_code) < 300:
        exchange.refuse(
            exchange.refusal or f"the server answered {status} {hop.response.reason_phrase}".strip(), "status"
        )


def body_of(exchange: Exchange, hop: Hop) -> AsyncIterable[bytes]:
    return inflated(hop.response.stream, dict.get(hop.received, "content-encoding", ""), exchange)


async def read_body(exchange: Exchange, hop: Hop) -> None:
    exchange.waiting_for = "the rest of the body"
    async for chunk in body_of(exchange, hop):
        exchange.count(len(chunk))
        hop.chunks.append(chunk)


async def collect_media(exchange: Exchange) -> None:
    response = exchange.response
    hop: Hop = response.raw
    if "media_path" in exchange.request:
        # Not the whole response: its `url` would stand in for one that the body lacks.
        above = {name: response[name] for name in ("body_json", "body_text", "headers") if name in response}
        await linked_media(exchange, [response.get("body_json")], [above])
    elif media.kind_of(mime_type := media.mime_type(hop.received)) != "file" or exchange.request.get("save_response"):
        response["media"] = [media.entry(exchange, hop.body, mime_type, media.filename(hop.received, hop.url.path))]
    else:
        response["media"] = []


async def linked_media(exchange: Exchange, *documents: list[Any]) -> None:
    """Fetch what `media_path` finds in the body, the events or the messages."""
    request, found = exchange.request, exchange.response.setdefault("media", [])
    start = Hop("GET", exchange.wire, request["url"], request["headers"])
    for link in [] if exchange.refusal else media.links(exchange, documents):
        if link.startswith("data:"):
            found.append(media.from_data_uri(exchange, link))
            continue
        base = httpx.URL("http" + request["url"][2:]) if request["url"].startswith("ws") else exchange.wire
        hop = _moved(exchange, start, base.join(link), keep_body=False)
        hop.headers["Accept"] = "*/*"
        async with contextlib.aclosing(await _followed(exchange, hop, follow=True, trail=[])) as hop:
            if not 200 <= hop.response.status_code < 300:
                return exchange.refuse(f"the URL at `media_path` answered {hop.response.status_code}")
            await read_body(exchange, hop)
        found.append(
            media.entry(exchange, hop.body, media.mime_type(hop.received), media.filename(hop.received, hop.url.path))
        )
    return None


async def opened(exchange: Exchange) -> Hop:
    """Send the request, and give the last hop with its body still to be read."""
    request, response = exchange.request, exchange.response
    hop = Hop(request["method"], exchange.wire, request["url"], request["headers"], exchange.payload)
    trail: list[dict[str, Any]] = []
    hop = await _followed(exchange, hop, request.get("follow_redirects", False), trail)
    response.update(status=hop.response.status_code, headers=hop.received, url=hop.address, redirects=trail)
    response.setdefault("cookies", {})
    response.raw, response.makers = hop, _VIEWS
    return hop


async def _followed(exchange: Exchange, hop: Hop, follow: bool, trail: list[dict[str, Any]]) -> Hop:
    challenged = False
    while True:
        await _send(exchange, hop)
        try:
            _receive(exchange, hop)
            following = None if challenged else _answer_digest(exchange, hop)
            challenged = following is not None
            if not following and follow and hop.response.has_redirect_location:
                following = _redirected(exchange, hop, trail)
        except BaseException:
            await hop.aclose()
            raise
        if not following:
            return hop
        await hop.aclose()
        hop = following


async def _send(exchange: Exchange, hop: Hop) -> None:
    exchange.waiting_for = "the response"
    headers = [(name.encode(), as_bytes(value)) for name, value in header_pairs(hop.headers)]
    # Given a stream, httpx leaves Host and Content-Length to the transport.
    request = httpx.Request(hop.method, hop.url, headers=headers, stream=httpx.ByteStream(hop.payload or b""))
    hop.response = await transport_for(exchange, hop.address, not hop.foreign).handle_async_request(request)
    hop.response.request = request


def _receive(exchange: Exchange, hop: Hop) -> None:
    headers, encoding = hop.response.headers.raw, hop.response.headers.encoding
    received = [(name.decode(encoding).lower(), value.decode(encoding)) for name, value in headers]
    hop.received = Headers.joined(received)
    if dict.__contains__(hop.received, "set-cookie"):
        cookies = exchange.jar.store(hop.address, [value for name, value in received if name == "set-cookie"])
        exchange.scope.secrets.add(cookies)
        exchange.response.setdefault("cookies", {}).update(cookies)


def _answer_digest(exchange: Exchange, hop: Hop) -> Hop | None:
    if hop.response.status_code != 401 or hop.foreign or "digest" not in (auth := exchange.request.get("auth", ())):
        return None
    flow = httpx.DigestAuth(*auth["digest"]).auth_flow(hop.response.request)
    next(flow)
    try:
        answer = flow.send(hop.response)
    except StopIteration:
        return None
    following = _moved(exchange, hop, hop.url, keep_body=True)
    following.headers["Authorization"] = answer.headers["Authorization"]
    return following


def _redirected(exchange: Exchange, hop: Hop, trail: list[dict[str, Any]]) -> Hop | None:
    status, target = hop.response.status_code, hop.url.join(hop.received["location"]).copy_with(fragment=None)
    if len(trail) >= limits.REDIRECTS:
        raise BrokeOff("limit", f"there are more redirects than the limit of {limits.REDIRECTS}")
    keep_body = status in (307, 308) or (status != 303 and hop.method != "POST") or hop.method == "HEAD"
    following = _moved(exchange, hop, target, keep_body)
    if following.foreign and following.payload:
        fields = [exchange.request.get(name) for name in ("json", "form")]
        if exchange.scope.secrets.holds_any([*fields, following.payload.decode(errors="replace")]):
            exchange.refuse(f"the {status} to another origin was not followed, because the body holds a secret")
            return None
    trail.append({"status": status, "url": hop.address, "location": following.address})
    return following


def _moved(exchange: Exchange, hop: Hop, url: httpx.URL, keep_body: bool) -> Hop:
    """The same request to another URL. Credentials stay with the origin that they were meant for."""
    if url.scheme not in ("http", "https") or not url.host:
        raise BrokeOff("protocol", f"the server pointed to a URL that is not HTTP: {url}")
    address = str(url)
    foreign = hop.foreign or origin(address) != origin(hop.address)
    headers = Headers(
        (name, value)
        for name, value in hop.headers.items()
        if (name.lower() in _HARMLESS or not foreign) and (keep_body or not name.lower().startswith("content-"))
    )
    if exchange.request.get("cookies", True) is not None:
        headers.pop("Cookie", None)
        if (
            cookie := exchange.jar.header(address, own_origin_only=True)
            if foreign
            else cookie_header(exchange, address)
        ):
            headers["Cookie"] = cookie
    return Hop(hop.method if keep_body else "GET", url, address, headers, hop.payload if keep_body else None, foreign)
