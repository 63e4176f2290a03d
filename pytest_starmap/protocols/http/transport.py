"""Finds the pool of connections that fits a hop's TLS settings and proxy."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .. import urls
from ..base import Exchange
from ..tls import tls_context
from .hops import Hop
from .http1 import Http1Pool
from .proxies import ProxyAddress, proxy_for

if TYPE_CHECKING:
    from .http2 import Http2Pool


def route(exchange: Exchange, hop: Hop) -> tuple[Http1Pool | Http2Pool, ProxyAddress | None]:
    """Return the pool that sends a hop, and the proxy that it goes through."""
    server = urls.origin(hop.url)
    assert server is not None
    proxy = proxy_for(exchange.request.get("proxy"), server)
    return _pool(exchange, hop, server.scheme == "https", proxy), proxy


def _pool(exchange: Exchange, hop: Hop, secure: bool, proxy: ProxyAddress | None) -> Http1Pool | Http2Pool:
    secure_proxy = proxy is not None and proxy.scheme == "https"
    if secure and exchange.request.get("http2"):
        from .http2 import Http2Pool

        h2_context = tls_context(exchange, "h2", with_cert=not hop.foreign)
        proxy_context = tls_context(exchange, "proxy", with_cert=False) if secure_proxy else None
        return exchange.pooled((h2_context, proxy), lambda: Http2Pool(h2_context, proxy, proxy_context))
    context = tls_context(exchange, with_cert=secure and not hop.foreign) if secure or secure_proxy else None
    return exchange.pooled((context, proxy), lambda: Http1Pool(context, proxy))
