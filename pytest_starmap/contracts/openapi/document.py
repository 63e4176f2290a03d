"""Reads a Swagger 2.0, OpenAPI 3.0 or OpenAPI 3.1 document, and lists its operations."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...errors import Source
from ...values.data import as_text
from .nodes import DocumentFile, Node

METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
Version = Literal["2.0", "3.0", "3.1"]


@dataclass(frozen=True, slots=True, eq=False)
class Operation:
    """One method on one path."""

    method: str  # in upper case
    path: str  # as written, such as /users/{id}
    node: Node
    path_item: Node

    @property
    def name(self) -> str:
        return f"{self.method} {self.path}"

    def parameters(self) -> list[Node]:
        """Return the operation's parameters and those that it inherits from its path, with `$ref`s followed."""
        listed = [*self.path_item["parameters"].elements(), *self.node["parameters"].elements()]
        resolved = [parameter.resolved() for parameter in listed]
        return list({(parameter["in"].text(), parameter["name"].text()): parameter for parameter in resolved}.values())

    def responses(self) -> dict[str, Node]:
        """Return the responses by their status, such as `200`, `4XX` or `default`. Each may still be a `$ref`."""
        return {
            status if status == "default" else status.upper(): response
            for status, response in self.node["responses"].resolved().entries()
            if not status.startswith("x-")
        }


class ApiDocument:
    """An API's description. Other files are read when a reference to them is first followed."""

    def __init__(self, source: Source) -> None:
        file = DocumentFile(source, {})
        if source.folder:
            file.others[os.path.normpath(source.folder / Path(source.name).name)] = file
        self.source = source
        self.root = file.root
        self.version = _version(self.root)

    @functools.cached_property
    def operations(self) -> list[Operation]:
        """Every operation. Asking raises Fault if there is none, as in a file that only holds shared schemas."""
        if operations := list(self._operations()):
            return operations
        raise self.root["paths"].fault("the document describes no operation", "list them under `paths`")

    def _operations(self) -> Iterator[Operation]:
        for path, item in self.root["paths"].resolved().entries():
            if path.startswith("x-"):
                continue
            path_item = item.resolved()
            for method, node in path_item.entries():
                if method in METHODS:
                    yield Operation(method.upper(), path, node.resolved(), path_item)

    def servers(self, operation: Operation | None = None) -> list[Node]:
        """Return the nearest OpenAPI 3 `servers`: the operation's, its path's or the document's."""
        holders = [operation.node, operation.path_item, self.root] if operation else [self.root]
        return next((servers for holder in holders if (servers := holder["servers"].elements())), [])

    def server_urls(self, operation: Operation | None = None) -> list[str]:
        """Return the URLs that paths are appended to, with variables at their defaults. A URL may be relative."""
        if self.version == "2.0":
            base_path, host = self.root["basePath"].text("/"), self.root["host"].text()
            schemes = [scheme.text() for scheme in self.root["schemes"].elements()] or ["https"]
            return [f"{scheme}://{host}{base_path}" for scheme in schemes] if host else [base_path]
        return [_default_url(server) for server in self.servers(operation)] or ["/"]


def _default_url(server: Node) -> str:
    url = server["url"].text("/")
    for name, variable in server["variables"].entries():
        if variable["default"].exists:
            url = url.replace(f"{{{name}}}", as_text(variable["default"].value))
    return url


def _version(root: Node) -> Version:
    stated = root["openapi"] if root["openapi"].exists else root["swagger"]
    if not stated.exists:
        fix = "it must start with `openapi: 3.x` or `swagger: '2.0'`"
        raise root.fault("the file is not an OpenAPI or Swagger document", fix)
    text = as_text(stated.value)
    known: tuple[Version, ...] = ("2.0", "3.0", "3.1")
    for version in known:
        if re.match(rf"{re.escape(version)}(?!\d)", text):
            return version
    raise stated.fault(f"version {text} of OpenAPI is not supported", "use Swagger 2.0, OpenAPI 3.0 or OpenAPI 3.1")
