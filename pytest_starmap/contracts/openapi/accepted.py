"""The breaches of a contract that a team knows of, and has listed under `accept`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from ...errors import Fault
from .document import METHODS, Operation
from .nodes import Node
from .routes import Segments, fits, segments_of

_OPERATION = re.compile(rf"(?i)({'|'.join(METHODS)}) +(/\S*)(?: +([1-5]\d\d))?")


class _OperationEntry(NamedTuple):
    text: str
    method: str
    path: str
    status: int | None


class Accepted:
    """Each entry is an operation, an operation with one status, or the place of a schema in the document."""

    def __init__(self, entries: Iterable[str]) -> None:
        self.places: list[str] = []
        self._operations: list[_OperationEntry] = []
        for entry in entries:
            if match := _OPERATION.fullmatch(entry.strip()):
                method, path, status = match.groups()
                self._operations.append(_OperationEntry(entry, method.upper(), path, int(status) if status else None))
            elif "#" in entry and not entry.startswith("# "):
                self.places.append(entry.strip())
            else:
                fix = "write it as 'GET /users/{id}', 'GET /users/{id} 404' or '#/components/schemas/User'"
                raise Fault(f"`{entry}` in `accept` is neither an operation nor a place in the document", fix)

    def for_operation(self, operation: Operation, status: int) -> str | None:
        """Return the entry that accepts this answer of a documented operation."""
        entries = self._matching(operation.method, status)
        return next((entry.text for entry in entries if entry.path == operation.path), None)

    def for_undocumented(self, method: str, paths: list[Segments], status: int) -> str | None:
        """Return the entry that accepts this answer, for a path as it reads with and without its base."""
        for entry in self._matching(method, status):
            if any(fits(segments_of(entry.path), path) for path in paths):
                return entry.text
        return None

    def _matching(self, method: str, status: int) -> list[_OperationEntry]:
        return [entry for entry in self._operations if entry.method == method and entry.status in (None, status)]

    def nodes(self, root: Node) -> list[Node]:
        """Return the accepted places. They are written as a `$ref` in the document's main file would be."""
        try:
            return [Node(place, root.file, ()).target() for place in self.places]
        except Fault as fault:
            raise Fault(f"in `accept`, {fault.cause}", fault.fix) from None
