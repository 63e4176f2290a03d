"""Merges a request over its defaults, whose credentials go only to the server that they are meant for."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..errors import Fault
from ..protocols import urls
from ..templates.dynamic import render
from ..templates.scope import Scope
from ..values.data import as_text
from .defaults import Defaults
from .layers import Layer, inherited, normalized, overlay, without_login

_FOR_ONE_ORIGIN = ("headers", "params", "auth", "cookies")
_ABOUT_ONE_ORIGIN = frozenset((*_FOR_ONE_ORIGIN, "openapi"))


class Merged(NamedTuple):
    """A request's fields with its defaults."""

    fields: Layer
    is_elsewhere: bool = False  # it goes to another server than the defaults are for
    withheld: str = ""  # says which credentials were left out for that reason


def with_defaults(stated: Layer, defaults: Defaults, scope: Scope) -> Merged:
    """Return the stated fields over the defaults, less the credentials that are meant for another server."""
    if defaults.protocol.section != "http":
        return _with_host_defaults(stated, defaults, scope)
    kept = inherited(defaults.fields, stated)
    is_elsewhere, withheld = False, ""
    if not _ABOUT_ONE_ORIGIN.isdisjoint(kept):
        credentials = [name for name in _FOR_ONE_ORIGIN if kept.get(name)]
        home = _home(defaults, credentials, scope)
        is_elsewhere = home is not None and not _goes_to(home, stated, defaults, scope)
        if is_elsewhere and credentials:
            # They are dropped before they are rendered, so what they read need not be defined.
            kept = {name: value for name, value in kept.items() if name not in _FOR_ONE_ORIGIN}
            withheld = _withheld(credentials, defaults, origin_text(home))
    return Merged(overlay(normalized(render(kept, scope), defaults.protocol), stated), is_elsewhere, withheld)


def _withheld(credentials: list[str], defaults: Defaults, home: str) -> str:
    names = ", ".join(f"`{name}`" for name in credentials)
    return f"this request did not get the {names} of {defaults.owner}, which may go only to {home}"


def _home(defaults: Defaults, credentials: list[str], scope: Scope) -> Any:
    """Return the URL whose origin the defaults are meant for, or None if they name none."""
    for name in defaults.homes:
        home = render(defaults.fields.get(name), scope)
        home = home.strip() if type(home) is str else home
        if urls.scheme_of(home) or (home and name == defaults.homes[-1]):
            return home
    if credentials:
        cause = (
            f"{defaults.owner} has {', '.join(credentials)}, which go only to the origin of `{name}`, and there is none"
        )
        raise Fault(cause, f"set `{name}`")
    return None


def _goes_to(home: Any, stated: Layer, defaults: Defaults, scope: Scope) -> bool:
    url = stated["url"] if "url" in stated else render(defaults.fields.get("url"), scope)
    url = url.strip() if isinstance(url, str) else url
    if urls.scheme_of(url):
        target = url
    else:
        target = stated["base_url"] if "base_url" in stated else render(defaults.fields.get("base_url"), scope)
        target = target.strip() if type(target) is str else target
    return target == home or urls.origin(target) == urls.origin(home)


def origin_text(url: Any) -> str:
    """Return the scheme, host and port of a URL as they are written."""
    return "/".join(without_login(as_text(url)).partition("?")[0].split("/")[:3])


def _with_host_defaults(stated: Layer, defaults: Defaults, scope: Scope) -> Merged:
    """Merge for a protocol whose address is a `host`, which is the only one that gets the defaults' credentials."""
    protocol = defaults.protocol
    # A guest such as grpc logs in with headers, and they are for one port. Mail has several ports on one host.
    credential, parts = ("headers", ("host", "port")) if protocol.guest else ("password", ("host",))
    if defaults.constant is None:
        address = {name: defaults.fields[name] for name in ("url", *parts) if name in defaults.fields}
        offered = normalized(render({**inherited(defaults.fields, stated), **address}, scope), protocol)
    else:
        offered = render(defaults.constant, scope)  # a copy, since a protocol may change what it gets
    if offered.get(credential) in (None, {}) or credential not in inherited(offered, stated):
        return Merged(overlay(offered, stated))
    if "host" not in offered:
        cause = f"the {credential} in {defaults.owner} may go only to the `host` beside it, and there is none"
        raise Fault(cause, "add `host` there")
    home = ":".join(as_text(offered.get(name)).lower() for name in parts)
    if home == ":".join(as_text(stated.get(name, offered.get(name))).lower() for name in parts):
        return Merged(overlay(offered, stated))
    offered = {name: value for name, value in offered.items() if name not in (credential, "username", "url")}
    return Merged(overlay(offered, stated), is_elsewhere=True, withheld=_withheld([credential], defaults, home))
