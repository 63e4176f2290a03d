"""Request defaults: which of them a request inherits, and how layers of fields merge."""

from __future__ import annotations

from typing import Any
from urllib.parse import unquote, urlsplit

from ..errors import Fault
from ..protocols import urls
from ..protocols.base import Protocol
from ..protocols.tables import ALIASES, BODIES, MERGED
from ..templates.scope import Scope
from ..templates.template import render
from ..values.data import Headers, Pending, as_text, merge
from .env import TOP_DEFAULTS

Layer = dict[str, Any]
_FOR_ONE_ORIGIN = ("headers", "params", "auth", "cookies")


def section_defaults(env: dict[str, Any], protocol: Protocol) -> Layer:
    """What the run's env offers this protocol, not yet rendered."""
    offered = {**{name: env[name] for name in TOP_DEFAULTS if name in env}, **env.get(protocol.section, {})}
    return {name: value for name, value in offered.items() if name in protocol.fields}


def normalized(layer: Layer, protocol: Protocol) -> Layer:
    """One name for each field, and a non-web `url` taken apart, so that layers can override each other's parts."""
    for alias, name in ALIASES.items():
        if alias in layer and name in protocol.fields:
            if name in layer:
                raise Fault(f"`{alias}` is another name for `{name}`", "keep one")
            layer = {name if key == alias else key: value for key, value in layer.items()}
    url = layer.get("url")
    if "host" not in protocol.fields or not isinstance(url, str):
        return layer
    if isinstance(url, Pending):
        return {"host": url, "port": url, **layer}
    try:
        parts = urlsplit(url)
        if parts.scheme not in protocol.schemes or not parts.hostname:
            raise ValueError
        found = {"host": parts.hostname, "port": parts.port, "username": parts.username, "password": parts.password}
    except ValueError:
        raise Fault(f"`url` must be {next(iter(protocol.schemes), protocol.kind)}://host:port") from None
    if parts.query or parts.fragment or (parts.path.strip("/") and not protocol.url_path):
        raise Fault(f"{protocol.kind} can't use what follows the host in `url`", "percent-encode ? and # in a path")
    if parts.path[1:]:
        # A mailbox has no leading slash; a folder does.
        found[protocol.url_path] = parts.path if protocol.url_path == "folder" else parts.path[1:]
    stated = {
        name: unquote(part) if isinstance(part, str) else part for name, part in found.items() if part is not None
    }
    for name in stated.keys() & layer.keys():
        if as_text(stated[name]) != as_text(layer[name]):
            raise Fault(f"`url` and `{name}` disagree", "keep one")
    return {"port": None, **protocol.schemes[parts.scheme], **stated, **layer}


def inherited(under: Layer, over: Layer) -> Layer:
    """The part of `under` that `over` leaves standing. What is overridden is never rendered, so it may be undefined."""
    replaced = {name for name in over if name not in MERGED or over[name] is None}
    bodies = [name for name in BODIES if over.get(name) is not None]
    if bodies:
        replaced.update(name for name in BODIES if name not in bodies and not {name, *bodies} <= {"form", "files"})
    stated = over.get("headers")
    gone = {str(name).lower() for name in stated} if isinstance(stated, dict) else set()
    if "authorization" in gone:
        replaced.add("auth")
    elif "auth" in over:
        gone.add("authorization")
    if "cookies" in over:
        gone.add("cookie")
    elif "cookie" in gone:
        replaced.add("cookies")
    kept = {name: value for name, value in under.items() if name not in replaced}
    for name in MERGED:
        if isinstance(mine := kept.get(name), dict):
            if name == "headers":
                kept[name] = {key: value for key, value in mine.items() if str(key).lower() not in gone}
            elif isinstance(theirs := over.get(name), dict):
                kept[name] = {
                    key: None if key in theirs and not isinstance(theirs[key], dict) else value
                    for key, value in mine.items()
                }
    return kept


def overlay(under: Layer, over: Layer) -> Layer:
    if not under:
        return over
    merged = inherited(under, over)
    for name, value in over.items():
        if name == "headers" and isinstance(value, dict) and isinstance(merged.get(name), dict):
            merged[name] = Headers(merged[name]).under(value)
        else:
            merged[name] = merge(merged.get(name), value) if name in MERGED else value
    return merged


def with_defaults(stated: Layer, offered: Layer, protocol: Protocol, scope: Scope) -> Layer:
    """The stated fields over the run's defaults, less the credentials that are meant for another server."""
    if not offered:
        return stated
    kept = inherited(offered, stated)
    if protocol.section == "http":
        if not kept.keys().isdisjoint(_FOR_ONE_ORIGIN) and not _at_home(stated, offered, scope):
            kept = {name: value for name, value in kept.items() if name not in _FOR_ONE_ORIGIN}
        return overlay(normalized(render(kept, scope), protocol), stated)
    address = {name: offered[name] for name in ("url", "host") if name in offered}
    defaults = normalized(render({**kept, **address}, scope), protocol)
    if defaults.get("password") is not None and "password" not in stated:
        if "host" not in defaults:
            fix = "add `host` to the section"
            raise Fault(
                f"the password in `{protocol.section}:` goes only to that section's `host`, and it has none", fix
            )
        if as_text(stated.get("host", defaults["host"])).lower() != as_text(defaults["host"]).lower():
            defaults = {name: value for name, value in defaults.items() if name not in ("username", "password", "url")}
    return overlay(defaults, stated)


def with_edits(fields: Layer, shown: Layer, edited: Layer) -> Layer:
    """Carry a hook's edits of the finished request back to the fields that it was made from."""

    def changes(before: Layer, after: Layer) -> Layer:
        return {name: after.get(name) for name in (*before, *after) if before.get(name) != after.get(name)}

    changed = changes(shown, edited)
    if "url" in changed and "params" in fields:
        # The URL that the hook saw has the params in it already.
        changed["params"] = changes(shown["params"], edited.get("params") or {})
    if isinstance(changed.get("headers"), dict) and "headers" in shown:
        changed["headers"] = Headers(fields.get("headers", {})).under(changes(shown["headers"], edited["headers"]))
    return {**fields, **changed}


def _at_home(stated: Layer, offered: Layer, scope: Scope) -> bool:
    """Whether the request goes to the origin of the run's base_url."""
    if not (home := render(offered.get("base_url"), scope)):
        names = ", ".join(name for name in _FOR_ONE_ORIGIN if name in offered)
        raise Fault(
            f"`http:` has {names}, which go only to the origin of `base_url`, and there is none", "set `base_url`"
        )
    url = stated["url"] if "url" in stated else render(offered.get("url"), scope)
    url = url.strip() if isinstance(url, str) else url
    target = url if urls.scheme_of(url) else stated.get("base_url", home)
    return target is home or urls.origin(target) == urls.origin(home)
