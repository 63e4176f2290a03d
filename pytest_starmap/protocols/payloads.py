"""The bytes that a request's fields stand for."""

from __future__ import annotations

import mimetypes
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from ..values.data import Pending, as_bytes, from_base64, from_hex, is_pending
from .base import Exchange
from .tables import BODIES


class File(NamedTuple):
    field: str
    name: str
    content_type: str
    data: bytes


def body_field(exchange: Exchange) -> str | None:
    """The one field that gives the body. `form` can go with `files`."""
    given = [name for name in BODIES if name in exchange.request]
    if given == ["form", "files"]:
        return "files"
    if len(given) > 1:
        raise exchange.fault(
            given[1], f"a request has one body, but this has `{given[0]}` and `{given[1]}`", "keep one"
        )
    return given[0] if given else None


def raw_payload(exchange: Exchange, name: str, encoding: str = "utf-8") -> bytes:
    value = exchange.request[name]
    if name in ("body", "body_text") or isinstance(value, Pending):
        return as_bytes(value, encoding)
    if name == "body_file":
        return exchange.read(name, value)
    return from_hex(value) if name == "body_hex" else from_base64(value)


def guess_type(filename: str) -> str:
    return mimetypes.guess_type(filename)[0] or "application/octet-stream"


def files(exchange: Exchange, name: str) -> Iterator[File]:
    for entry in exchange.request.get(name, ()):
        if isinstance(entry, Pending) or is_pending([entry.get("path"), entry.get("base64")]):
            continue
        if "path" in entry:
            data = exchange.read(name, entry["path"])
        else:
            data = as_bytes(entry["text"]) if "text" in entry else from_base64(entry["base64"])
        filename = entry["filename"] if "filename" in entry else PurePath(entry["path"]).name
        yield File(entry.get("field", "file"), filename, entry.get("content_type") or guess_type(filename), data)
