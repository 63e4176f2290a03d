"""The fields that a result has, so that a path to one it lacks is an error and not just missing.

A shape is None (anything goes), a mapping of names to shapes, or a list that holds its elements' shape.
In a mapping, the name `*` stands for any name.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..errors import Fault, suggest
from ..values.data import list_index
from .records import Path


def fields(names: str, **nested: Any) -> dict[str, Any]:
    """Return a shape with these names, which may hold anything, and the nested ones."""
    return {**dict.fromkeys(names.split()), **nested}


PLAIN = fields("ok kind elapsed_ms extract vars", error=fields("type message"))
WITH_VALUE = fields("value", **PLAIN)
BATCH_ROOTS = ("summary", "items")
ROOTS = (*WITH_VALUE, "request", "response", "name", *BATCH_ROOTS)


def of_request(response: Any) -> dict[str, Any]:
    return {**PLAIN, "request": None, "response": response}


def of_batch(response: Any) -> dict[str, Any]:
    item = {**of_request(response), "name": None}
    return {**item, "summary": fields("total pass fail skipped"), "items": [item]}


def verify(path: Path, shape: Any, owner: str) -> None:
    """Raise if the path names a field that the shape lacks. `owner` is what the message calls the shape."""
    for part in path.parts:
        if isinstance(shape, list):
            if part.kind == "filter":
                verify(part.argument.path, shape[0], owner)
            elif part.kind == "suffix" or (isinstance(part.argument, str) and list_index(part.argument) is None):
                return
            shape = shape[0]
        elif not isinstance(shape, Mapping) or part.kind != "key" or not isinstance(part.argument, str):
            return
        elif part.argument in shape:
            shape = shape[part.argument]
        elif "*" in shape:
            shape = shape["*"]
        else:
            response = shape.get("response")
            misplaced = isinstance(response, Mapping) and part.argument in response
            fix = f"did you mean `response.{part.argument}`?" if misplaced else suggest(part.argument, shape, "it has")
            holder = f"`{path.text[: part.start]}` of {owner}" if part.start else owner
            raise Fault(f"{holder} has no field `{part.argument}`", fix)
