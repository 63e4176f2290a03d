"""Finds the operation that a method and a URL's path belong to."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from ...values.data import as_text
from .document import ApiDocument, Operation
from .nodes import Node

Segments = tuple[str, ...]
_PARAMETER = re.compile(r"\{[^{}]*\}")
_ORIGIN = re.compile(r"[^/]*//[^/]*")


def segments_of(path: str) -> Segments:
    """Split a path. A slash at its end leaves an empty segment, since servers tell /a/ from /a."""
    return tuple(map(unquote, path.removeprefix("/").split("/"))) if path.strip("/") else ()


def fits(template: Segments, segments: Segments) -> bool:
    """Return whether the segments are the template's, with a value for each {parameter}."""
    return len(template) == len(segments) and all(map(_segment_fits, template, segments))


def _segment_fits(template: str, segment: str) -> bool:
    if "{" not in template:
        return template == segment
    if _PARAMETER.fullmatch(template):
        return segment != ""
    return re.fullmatch(".+".join(map(re.escape, _PARAMETER.split(template))), segment, re.DOTALL) is not None


def _vagueness(template: Segments) -> list[int]:
    """Rank each segment: plain text comes before text with a parameter, and that before a bare parameter."""
    return [0 if "{" not in segment else 2 if _PARAMETER.fullmatch(segment) else 1 for segment in template]


class _Route(NamedTuple):
    template: Segments
    operation: Operation


class Router:
    """The operations of one document, by the base path that they stand under."""

    def __init__(self, document: ApiDocument) -> None:
        self._routes: dict[Segments, dict[tuple[str, int], list[_Route]]] = {}
        routes = [_Route(segments_of(operation.path), operation) for operation in document.operations]
        for route in sorted(routes, key=lambda route: _vagueness(route.template)):
            for base in _base_paths(document, route.operation):
                key = route.operation.method, len(route.template)
                self._routes.setdefault(base, {}).setdefault(key, []).append(route)

    @property
    def base_paths(self) -> list[str]:
        return ["/" + "/".join(base) for base in self._routes]

    def find(self, method: str, path: str, mount: str) -> Operation | None:
        """Return the operation. `mount` is the path of the request's `base_url`."""
        for base, rest in self.readings(path, mount):
            for template, operation in self._routes[base].get((method, len(rest)), ()):
                if fits(template, rest):
                    return operation
        return None

    def readings(self, path: str, mount: str) -> Iterator[tuple[Segments, Segments]]:
        """Yield each base path that the path may stand under, with the segments that follow it.

        A deployment may put the API under a path of its own, either above the base path or in its place.
        """
        whole, mounted = segments_of(path), segments_of(mount.rstrip("/"))
        below_mount = whole[len(mounted) :] if mounted and whole[: len(mounted)] == mounted else None
        for segments in (whole, below_mount):
            for base in self._routes:
                if segments is not None and fits(base, segments[: len(base)]):
                    yield base, _without_lone_slash(segments[len(base) :])
        if below_mount is not None and not any(fits(base, whole[: len(base)]) for base in self._routes if base):
            yield from ((base, _without_lone_slash(below_mount)) for base in self._routes)


def _without_lone_slash(segments: Segments) -> Segments:
    return () if segments == ("",) else segments


def _base_paths(document: ApiDocument, operation: Operation) -> dict[Segments, None]:
    servers = [] if document.version == "2.0" else document.servers(operation)
    urls = [url for server in servers for url in _server_urls(server)] or [document.root["basePath"].text()]
    paths = (url[origin.end() :] if (origin := _ORIGIN.match(url)) else url.removeprefix(".") for url in urls)
    return dict.fromkeys(segments_of(path.rstrip("/")) for path in paths)


def _server_urls(server: Node) -> list[str]:
    """Return the server's URL with each listed value of its variables. One without a list may have any value."""
    urls = [server["url"].text()]
    for name, variable in server["variables"].entries():
        marker = f"{{{name}}}"
        values = [as_text(value.value) for value in variable["enum"].elements()]
        if not values:
            default = as_text(variable["default"].value) if variable["default"].exists else marker
            # A variable that holds a whole URL or path is no single segment, so only its default can be known.
            values = [default] if "/" in default else [default, marker]
        urls = list(dict.fromkeys(url.replace(marker, value) for url in urls for value in values))
    return urls
