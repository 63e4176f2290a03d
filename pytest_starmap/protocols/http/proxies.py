"""Which proxy a request goes through."""

from __future__ import annotations

import functools
import ipaddress
import os
import re
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from ...errors import Fault
from ...values.data import Pending
from ..base import BrokeOff
from ..fields import argument
from ..net import broken_by_server
from ..urls import Origin, ip_address, is_loopback, scheme_of

_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
_VARIABLES = [name for kind in ("http", "https", "all", "no") for name in (f"{kind}_proxy", f"{kind.upper()}_PROXY")]


class ProxyAddress(NamedTuple):
    """A proxy, in the one spelling that all of our libraries read alike."""

    scheme: str
    address: str  # host and port
    url: str  # with the login, if there is one


def check_field(name: str, value: Any) -> str | bool:
    """Return the URL that the field `proxy` gives, or false."""
    if value in (False, "false"):
        return False
    text = argument(name, value)
    return text if isinstance(text, Pending) else parse_proxy(text.strip()).url


@functools.lru_cache(maxsize=32)
def parse_proxy(text: str, name: str = "`proxy`") -> ProxyAddress:
    """Return the proxy that a URL or a bare `host:port` names."""
    try:
        parts = urlsplit(text if scheme_of(text) else f"http://{text}")
        if parts.scheme in _PORTS and parts.hostname:
            host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
            address = f"{host}:{parts.port or _PORTS[parts.scheme]}"
            login = f"{parts.username}:{parts.password or ''}@" if parts.username else ""
            return ProxyAddress(parts.scheme, address, f"{parts.scheme}://{login}{address}")
    except ValueError:
        pass
    cause = f"{name} must be an http://, https://, socks5:// or socks5h:// URL with a host and maybe a port"
    raise Fault(cause, "`proxy: false` sends the request directly")


def proxy_for(stated: str | Literal[False] | None, server: Origin) -> ProxyAddress | None:
    """Return the stated proxy, or else the one that the environment names for this server."""
    if stated is not None:
        return parse_proxy(stated) if stated else None
    if is_loopback(server.host):
        return None
    return _from_environment(server, tuple(map(os.environ.get, _VARIABLES)))


def proxy_failure(error: Exception) -> BrokeOff:
    """Return what a library's proxy error means: that the proxy can't be reached, or that it refused."""
    broke_off = broken_by_server(error)
    if broke_off.type != "protocol":
        return broke_off
    return BrokeOff("connect", f"could not connect: {error.__cause__ or error}")


def naming_proxy(error: BrokeOff, proxy: ProxyAddress | None) -> BrokeOff:
    """Return the error with the proxy in its message, since one from the environment is easily forgotten."""
    return BrokeOff(error.type, f"{error.message} (through the proxy {proxy.address})") if proxy else error


@functools.lru_cache(maxsize=256)
def _from_environment(server: Origin, variables: tuple[str | None, ...]) -> ProxyAddress | None:
    """Ask urllib, which reads the whole environment. `variables` is only here to keep the cached answer fresh."""
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    proxy = proxies.get(server.scheme) or proxies.get("all")
    if not proxy:
        return None
    if "no" in proxies:
        direct = any(_covers(entry, server) for entry in re.findall(r"[^\s,]+", proxies["no"].lower()))
    else:
        direct = proxy_bypass(server.host)  # macOS and Windows keep a list in their settings
    return None if direct else parse_proxy(proxy.strip(), "the proxy variable")


def _covers(entry: str, server: Origin) -> bool:
    """Return whether an entry of NO_PROXY names the server, by domain, address or network, and maybe port."""
    name = entry.removesuffix(f":{server.port}").strip("[]")
    if name == "*":
        return True
    if address := ip_address(server.host):
        try:
            return address in ipaddress.ip_network(name, strict=False)
        except ValueError:
            return False
    return f".{server.host.rstrip('.')}".endswith(f".{name.strip('*.')}")
