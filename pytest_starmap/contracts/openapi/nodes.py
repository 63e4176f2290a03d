"""The values of an API document, each with its place, and the `$ref`s between them."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlsplit

from ...errors import Fault, Source, Where, suggest
from ...syntax.datafiles import load_data
from ...syntax.located import place
from ...syntax.yamldata import load_yaml
from ...values.data import MISSING, a_type


class DocumentFile:
    """One file of an API document. `others` holds the files that have been read with it, by path."""

    def __init__(self, source: Source, others: dict[str, DocumentFile]) -> None:
        self.source = source
        self.others = others
        try:
            # Finding the lines takes fifty times as long, so that waits until a message needs one.
            data = json.loads("\n".join(source.lines))
        except (ValueError, RecursionError):
            data = self._with_lines
        self.root = Node(data, self, ())

    @functools.cached_property
    def _with_lines(self) -> Any:
        if self.source.name.lower().endswith(".json"):
            return load_data(self.source)
        return load_yaml("\n".join(self.source.lines), Where(self.source, 1), refuses_slips=False)

    def where(self, keys: tuple[str, ...]) -> Where:
        """Return the line of the value at these keys, or of the nearest value around it."""
        where = Where(self.source, 1)
        try:
            value = self._with_lines
        except Fault:
            # The file is JSON that only the plain reader accepts, as with a repeated key.
            return where.to(0)
        for key in keys:
            if (inner := _child(value, key)) is MISSING:
                break
            where, value = place(value, int(key) if isinstance(value, list) else key, where), inner
        return where

    def sibling(self, name: str) -> DocumentFile:
        path = os.path.normpath(self.source.path(name))
        if path not in self.others:
            self.others[path] = DocumentFile(self.source.sibling(name), self.others)
        return self.others[path]


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """A value in an API document. Where the document has nothing, `value` is MISSING."""

    value: Any
    file: DocumentFile
    keys: tuple[str, ...]

    def __getitem__(self, key: str) -> Node:
        return Node(_child(self.value, key), self.file, (*self.keys, key))

    @property
    def exists(self) -> bool:
        return self.value is not MISSING and self.value is not None

    @property
    def where(self) -> Where:
        return self.file.where(self.keys)

    @property
    def pointer(self) -> str:
        return "#" + "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in self.keys)

    def fault(self, cause: str, fix: str = "") -> Fault:
        return Fault(cause, fix, self.where)

    def entries(self) -> Iterator[tuple[str, Node]]:
        """Yield the keys and values of a mapping, which may be left out."""
        for key in self._expect(dict, "a mapping") or ():
            yield key, self[key]

    def elements(self) -> list[Node]:
        """Return the elements of a list, which may be left out."""
        return [self[str(index)] for index in range(len(self._expect(list, "a list") or ()))]

    def text(self, default: str = "") -> str:
        return self._expect(str, "text") or default

    def _expect(self, kind: type, wanted: str) -> Any:
        if not self.exists:
            return None
        if not isinstance(self.value, kind):
            raise self.fault(f"`{self.pointer}` must be {wanted}, not {a_type(self.value)}", "correct the document")
        return self.value

    def resolved(self) -> Node:
        """Return what this node's `$ref` leads to in the end, or the node itself if it has none."""
        node, seen = self, set()
        while isinstance(node["$ref"].value, str):
            if (node.file, node.keys) in seen:
                raise self["$ref"].fault("this `$ref` goes in a circle", "make one of the references a definition")
            seen.add((node.file, node.keys))
            node = node["$ref"].target()
        return node

    def target(self) -> Node:
        """Return the node that this text refers to. Only local files are read."""
        reference = self.text()
        name, _, pointer = reference.partition("#")
        if name.startswith("//") or urlsplit(name).scheme:
            fix = "save that file beside the document, and refer to it by its path"
            raise self.fault(f"the reference `{reference}` is a URL, and none is fetched", fix)
        if pointer and not pointer.startswith("/"):
            raise self.fault(f"the reference `{reference}` is not a JSON Pointer", "write it as #/components/...")
        try:
            node = self.file.sibling(unquote(name)).root if name else self.file.root
        except Fault as fault:
            if fault.where:
                raise
            raise self.fault(fault.cause, "a reference's path starts at the folder of the file that holds it") from None
        for escaped in unquote(pointer).split("/")[1:]:
            parent, node = node, node[escaped.replace("~1", "/").replace("~0", "~")]
            if node.value is MISSING:
                known = parent.value if isinstance(parent.value, dict) else ()
                fix = suggest(node.keys[-1], known, f"`{parent.pointer}` has")
                raise self.fault(f"the reference `{reference}` leads nowhere", fix)
        return node


def _child(value: Any, key: str) -> Any:
    if isinstance(value, dict):
        return value.get(key, MISSING)
    if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
        return value[int(key)]
    return MISSING
