"""Hosts, origins and proxies."""

from __future__ import annotations

import functools
import ipaddress
import re
from urllib.parse import urlsplit

from ..errors import Fault

_ABSOLUTE = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://[^/?#]*")
_WEB_SCHEMES = {"http": "http", "ws": "http", "https": "https", "wss": "https"}


def scheme_of(url: object) -> str:
    return match[1].lower() if isinstance(url, str) and (match := _ABSOLUTE.match(url)) else ""


def origin(url: object) -> tuple[str, str, int] | None:
    """A WebSocket URL has the origin of its HTTP twin."""
    return _origin(match[0]) if isinstance(url, str) and (match := _ABSOLUTE.match(url)) else None


@functools.lru_cache(maxsize=256)
def _origin(start: str) -> tuple[str, str, int] | None:
    try:
        parts = urlsplit(start)
        scheme = _WEB_SCHEMES.get(parts.scheme, parts.scheme)
        return scheme, parts.hostname or "", parts.port or (443 if scheme == "https" else 80)
    except ValueError:
        return None


def join(base_url: str, url: str) -> str:
    """A relative URL goes after the base's path, and the base's query is kept."""
    base, _, base_query = base_url.partition("?")
    path, _, query = url.partition("#")[0].partition("?")
    joined = f"{base.rstrip('/')}/{path.lstrip('/')}" if path else base
    return with_query(with_query(joined, base_query), query)


def with_query(url: str, query: str) -> str:
    if not query:
        return url
    return f"{url}{'' if url.endswith(('?', '&')) else '&' if '?' in url else '?'}{query}"


@functools.lru_cache(maxsize=256)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def proxy_for(stated: str | None, scheme: str, host: str, port: int) -> str | None:
    """The stated proxy, or else the one that the environment names for this host."""
    if stated is not None or is_loopback(host):
        return stated or None
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or proxy_bypass(f"{host}:{port}"):
        return None
    return http_proxy("the proxy variable", proxy)


def http_proxy(name: str, proxy: str) -> str:
    proxy = proxy if scheme_of(proxy) else f"http://{proxy}"
    if scheme_of(proxy) not in ("http", "https") or origin(proxy) is None:
        raise Fault(f"{name} must be an http:// or https:// URL", "`proxy: false` sends the request directly")
    return proxy
