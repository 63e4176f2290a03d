"""HTTP/2 over httpx, which falls back on HTTP/1.1 where the server does not take it up."""

from __future__ import annotations

import functools
import ssl
from typing import Any

import httpcore  # noqa: F401 (httpx would import it during the first request, and so on the server's time)
import httpx
from h2.exceptions import H2Error

from ...errors import Fault
from ...values.data import as_bytes
from ..base import BrokeOff
from ..net import blaming_server, hush
from .hops import KEEP_ALIVE, Hop, HopAnswer
from .proxies import ProxyAddress

hush(
    "hpack.hpack", "hpack.table", *(f"httpcore.{name}" for name in ("connection", "http11", "http2", "proxy", "socks"))
)


class Http2Pool:
    """The connections that share a TLS context and a proxy."""

    def __init__(
        self, context: ssl.SSLContext, proxy: ProxyAddress | None, proxy_context: ssl.SSLContext | None
    ) -> None:
        self._new_transport = functools.partial(
            httpx.AsyncHTTPTransport,
            context,
            http2=True,
            proxy=httpx.Proxy(proxy.url, ssl_context=proxy_context) if proxy else None,
            limits=httpx.Limits(max_connections=None, keepalive_expiry=KEEP_ALIVE),
        )
        self._transport = self._new_transport()
        self._sockets: set[Any] = set()
        self.busy = 0  # how many requests are under way

    async def send(self, hop: Hop) -> HopAnswer:
        """Send a request, and return once the head of its answer has arrived."""
        await self._drop_if_stale()
        headers = [(name.encode(), as_bytes(value)) for name, value in hop.header_pairs()]
        self.busy += 1
        try:
            request = httpx.Request(hop.method, hop.url, headers=headers, content=hop.payload)
            if "Transfer-Encoding" in hop.headers:
                request.headers.pop("Content-Length", None)
            response = await self._response_to(request)
        except BaseException:
            self.busy -= 1
            raise
        self._sockets.add(response.extensions["network_stream"])
        return _Http2Answer(response, self)

    async def _response_to(self, request: httpx.Request) -> httpx.Response:
        with blaming_server(httpx.TransportError, H2Error):
            try:
                return await self._transport.handle_async_request(request)
            except httpx.ProxyError as error:
                raise BrokeOff("connect", f"the proxy answered {error}") from None
            except httpx.LocalProtocolError as error:
                raise Fault(f"the request can't be sent with `http2`: {error}") from None

    async def _drop_if_stale(self) -> None:
        """Start afresh if a server closed an idle connection, which httpx notices only for HTTP/1.1."""
        if not self.busy and any(socket.get_extra_info("is_readable") for socket in self._sockets):
            stale, self._transport = self._transport, self._new_transport()
            self._sockets.clear()
            await stale.aclose()

    async def aclose(self) -> None:
        await self._transport.aclose()


class _Http2Answer(HopAnswer):
    def __init__(self, response: httpx.Response, pool: Http2Pool) -> None:
        super().__init__(response.status_code, response.http_version, response.headers.raw)
        self._response = response
        self._pool = pool
        self._chunks = response.aiter_raw()

    async def read(self) -> bytes:
        with blaming_server(httpx.TransportError):
            return await anext(self._chunks, b"")

    async def aclose(self) -> None:
        self._pool.busy -= 1
        await self._response.aclose()
