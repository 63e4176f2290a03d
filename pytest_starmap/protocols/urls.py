"""Web URLs: their origins, how they are joined, and the one spelling in which they are sent."""

from __future__ import annotations

import functools
import ipaddress
import re
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

_ABSOLUTE = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://[^/?#]*")
_WEB_SCHEMES = {"http": "http", "ws": "http", "https": "https", "wss": "https"}
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
# What browsers percent-encode in a path and in a query. All else, and so an escape too, goes out as it was written.
_UNSAFE_IN_PATH = re.compile(r'[^!-~]+|["<>`{}]')
_UNSAFE_IN_QUERY = re.compile(r'[^!-~]+|["<>]')
_NEEDS_WORK = re.compile(rf"{_UNSAFE_IN_PATH.pattern}|/\.")


class Origin(NamedTuple):
    """A server. A WebSocket URL has the origin of its HTTP twin."""

    scheme: str
    host: str
    port: int


def scheme_of(url: object) -> str:
    """Return the scheme of an absolute URL in lower case, and an empty text for anything else."""
    return match[1].lower() if isinstance(url, str) and (match := _ABSOLUTE.match(url)) else ""


def origin(url: object) -> Origin | None:
    """Return the origin of an absolute URL, and None for anything else."""
    return _origin(match[0]) if isinstance(url, str) and (match := _ABSOLUTE.match(url)) else None


@functools.lru_cache(maxsize=256)
def _origin(start: str) -> Origin | None:
    try:
        parts = urlsplit(start)
        scheme = _WEB_SCHEMES.get(parts.scheme, parts.scheme)
        default = 443 if scheme == "https" else 80
        return Origin(scheme, parts.hostname or "", default if parts.port is None else parts.port)
    except ValueError:
        return None


def join(base_url: str, url: str) -> str:
    """Return a relative URL appended to the base's path. The base's query is kept."""
    base, _, base_query = base_url.partition("?")
    path, _, query = url.partition("#")[0].partition("?")
    joined = f"{base.rstrip('/')}/{path.lstrip('/')}" if path else base
    return with_query(with_query(joined, base_query), query) if base_query or query else joined


def with_query(url: str, query: str) -> str:
    """Return the URL with more parameters at the end of its query."""
    if not query:
        return url
    if url.endswith(("?", "&")):
        return url + query
    return f"{url}&{query}" if "?" in url else f"{url}?{query}"


def as_sent(url: str, scheme: str) -> tuple[str, list[str] | None]:
    """Return an absolute URL as it goes out under `scheme`, and the user and password that were taken out of it.

    Raises ValueError with the reason if it can't be sent.
    """
    if not (start := _ABSOLUTE.match(url)):
        raise ValueError("it has no host")
    if not url.isprintable() and (control := _CONTROL.search(url)):
        raise ValueError(f"it holds the control character {control[0]!r}")
    server, login = _server(start[0], scheme)
    target = url[start.end() :].partition("#")[0]
    if _NEEDS_WORK.search(target):
        path, mark, query = target.partition("?")
        path = _without_dot_segments(path) if "/." in path else path
        target = _UNSAFE_IN_PATH.sub(_escaped, path) + mark + _UNSAFE_IN_QUERY.sub(_escaped, query)
    return server + target, list(login) if login else None


def _without_dot_segments(path: str) -> str:
    import yarl

    # The prefix keeps a path that starts with two slashes from being read as a host.
    return yarl.URL("/").join(yarl.URL(f"/.{path}", encoded=True)).raw_path


def _escaped(match: re.Match[str]) -> str:
    return quote(match[0])


@functools.lru_cache(maxsize=256)
def _server(start: str, scheme: str) -> tuple[str, tuple[str, str] | None]:
    """Return the start of a URL with its host in ASCII and without a default port, and its login."""
    import yarl

    parts = urlsplit(start)
    server = yarl.URL.build(scheme=scheme, host=parts.hostname or "", port=parts.port)
    login = unquote(parts.username or ""), unquote(parts.password or "")
    return str(server), login if any(login) else None


@functools.lru_cache(maxsize=256)
def ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """Return the address that a host spells, or None if it is a name."""
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    """Return whether a host is this machine."""
    address = ip_address(host)
    return address.is_loopback if address else host.lower() == "localhost"
