"""The httpx transports. HTTP/1.1 goes over aiohttp, which takes a third of the time of httpx's own."""

from __future__ import annotations

import asyncio
import io
import ssl
from collections.abc import AsyncIterator
from typing import Any

import aiohttp
import httpx
import yarl

from ..base import BrokeOff, Exchange
from ..net import hush, tls_context
from ..urls import origin, proxy_for

hush("aiohttp.client", "aiohttp.internal", "hpack.hpack", "hpack.table")
hush(*(f"httpcore.{name}" for name in ("connection", "http11", "http2", "proxy")))

# Servers drop idle connections after a second or more. Dropping ours first means never sending as one closes.
_KEEP_ALIVE = 0.9


def transport_for(exchange: Exchange, url: str, with_cert: bool) -> httpx.AsyncBaseTransport:
    scheme, host, port = origin(url) or ("http", "", 80)
    http2 = scheme == "https" and bool(exchange.request.get("http2"))
    context = tls_context(exchange, "h2" * http2, with_cert) if scheme == "https" else None
    proxy = proxy_for(exchange.request.get("proxy"), scheme, host, port)
    pools, key = exchange.shared.pools, (context, proxy)
    if key not in pools:
        pools[key] = _Http2(context, proxy) if context and http2 else _Aiohttp(context, proxy)
    return pools[key]  # type: ignore[no-any-return]


class _Http2(httpx.AsyncHTTPTransport):
    """Unlike for HTTP/1.1, httpcore would reuse a connection that the server closed while it was idle."""

    def __init__(self, context: ssl.SSLContext, proxy: str | None) -> None:
        limits = httpx.Limits(max_connections=None, keepalive_expiry=_KEEP_ALIVE)
        super().__init__(context, http2=True, proxy=proxy, limits=limits)
        self.streams: set[Any] = set()

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if all(connection.is_idle() for connection in self._pool.connections):
            if any(stream.get_extra_info("is_readable") for stream in self.streams):
                self.streams.clear()
                await self.aclose()
        whole = httpx.Request(request.method, request.url, headers=request.headers, content=request.read())
        response = await super().handle_async_request(whole)
        self.streams.add(response.extensions["network_stream"])
        return response


class _Aiohttp(httpx.AsyncBaseTransport):
    """Only moves bytes. httpx-aiohttp is not used because it lets aiohttp send a request twice."""

    def __init__(self, context: ssl.SSLContext | None, proxy: str | None) -> None:
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE, ssl=context or True),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            skip_auto_headers=("User-Agent", "Accept", "Accept-Encoding", "Content-Type"),
            auto_decompress=False,
            proxy=proxy,
            max_line_size=65536,
            max_field_size=65536,
        )
        # It would repeat a GET, PUT or DELETE whose connection drops, though the server may have acted on it.
        self.session._retry_connection = False

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        # The loop rests between steps; this turn lets it notice the connections that were closed meanwhile.
        await asyncio.sleep(0)
        body = request.read()
        try:
            response = await self.session.request(
                request.method,
                yarl.URL(str(request.url), encoded=True),
                headers=[(name.decode(), value.decode()) for name, value in request.headers.raw],
                data=io.BytesIO(body) if len(body) > 1_000_000 else body or None,
                allow_redirects=False,
            )
        except aiohttp.ClientHttpProxyError as error:
            raise BrokeOff("connect", f"the proxy answered {error.status}") from None
        except aiohttp.ClientResponseError as error:
            raise BrokeOff("protocol", f"the answer is not HTTP: {error.message.partition(':')[0]}") from None
        version = response.version or aiohttp.HttpVersion11
        extensions = {"http_version": b"HTTP/%d.%d" % version}
        return httpx.Response(
            response.status, headers=response.raw_headers, stream=_Body(response), extensions=extensions
        )

    async def aclose(self) -> None:
        await self.session.close()


class _Body(httpx.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self.response = response

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self.response.content.iter_any()

    async def aclose(self) -> None:
        self.response.release()
