"""The variables that steps send as credentials. They are noted before anything runs, and so before they have values."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from ..errors import Where
from ..values.data import MISSING, child

Keys = tuple[str, ...]


def _place(where: Where | None) -> tuple[str, int] | None:
    # A file that is both collected and named by `use` is read twice, under names that may differ.
    if where is None:
        return None
    source = where.source
    return os.path.normpath(os.path.join(source.folder or "", os.path.basename(source.name))), where.line


class Uses:
    """A variable is told by the place that sets it, since another file's `id` or `code` is another thing."""

    def __init__(self) -> None:
        self._parts: dict[str, dict[tuple[str, int] | None, frozenset[Keys]]] = {}

    def note(self, name: str, where: Where | None, keys: Keys) -> None:
        """Note that the variable set at `where` holds a credential under these keys. The env has no place."""
        by_place, place = self._parts.setdefault(name, {}), _place(where)
        by_place[place] = by_place.get(place, frozenset()) | {keys}

    def credentials_in(self, value: Any, name: str, where: Where | None) -> Iterator[tuple[str, Any]]:
        """Yield the parts of a variable's value that are credentials, each with the name that it goes by."""
        if name in self._parts:
            for keys in self._parts[name].get(_place(where), ()):
                yield from ((key, part) for key, part, _ in parts_at(value, name, keys))


def parts_at(value: Any, name: str, keys: Keys) -> Iterator[tuple[str, Any, Keys]]:
    """Follow the keys as far as they lead, and yield each part's name, the part, and the keys that are left.

    `*` stands for any key.
    """
    if not keys or not isinstance(value, dict | list):
        yield name, value, keys
    elif keys[0] == "*":
        for key, part in value.items() if isinstance(value, dict) else ((name, part) for part in value):
            yield from parts_at(part, str(key), keys[1:])
    elif (part := child(value, keys[0])) is not MISSING:
        yield from parts_at(part, keys[0], keys[1:])
