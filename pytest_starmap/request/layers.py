"""How layers of request fields merge: the env's defaults, a step's `env`, its `request` and a hook's edits."""

from __future__ import annotations

import re
from typing import Any
from urllib.parse import unquote, urlsplit

from ..errors import Fault
from ..protocols.base import Protocol
from ..protocols.tables import ALIASES, BODIES, MERGED
from ..protocols.urls import scheme_of
from ..values.data import Headers, Pending, as_text, merge

Layer = dict[str, Any]
# The fields that another layer can change other than by replacing them.
_ENTANGLED = frozenset((*MERGED, *BODIES, "auth", "cookies"))


def written_scheme(url: Any) -> str:
    """Return the scheme of a URL, which may be a template that is not yet rendered."""
    return scheme_of(getattr(url, "text", url))


def without_login(url: str) -> str:
    return re.sub(r"(?<=://)[^/?#]*@", "", url, count=1)


def normalized(layer: Layer, protocol: Protocol) -> Layer:
    """Return the layer with one name for each field, and with a non-web `url` taken apart into its fields."""
    for alias in ALIASES.keys() & layer.keys():
        if (name := ALIASES[alias]) in protocol.fields:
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
    if stated.keys() - protocol.fields.keys():
        raise Fault(f"{protocol.kind} can't use a user name or password in `url`", "remove it")
    for name in stated.keys() & layer.keys():
        if as_text(stated[name]) != as_text(layer[name]):
            raise Fault(f"`url` and `{name}` disagree", "keep one")
    return {"port": None, **protocol.schemes[parts.scheme], **stated, **layer}


def inherited(under: Layer, over: Layer) -> Layer:
    """Return the part of `under` that `over` leaves standing. The rest is never rendered, so it may be undefined."""
    if _ENTANGLED.isdisjoint(under):
        return {name: value for name, value in under.items() if name not in over}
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
    """Return the fields of both layers. Mappings such as `headers` merge, and other fields are replaced."""
    if not under:
        return over
    merged = inherited(under, over)
    for name, value in over.items():
        if name not in merged:
            merged[name] = value
        elif name == "headers" and isinstance(value, dict) and isinstance(merged[name], dict):
            merged[name] = Headers(merged[name]).under(value)
        else:
            merged[name] = merge(merged[name], value)
    return merged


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
