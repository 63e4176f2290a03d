"""The bytes that a request's fields stand for, and the media types of files."""

from __future__ import annotations

import functools
import mimetypes
from collections.abc import Iterator
from pathlib import PurePath, PurePosixPath
from typing import Any, NamedTuple

from ..values.data import Pending, as_bytes, from_base64, from_hex, is_pending
from . import text
from .base import Exchange
from .tables import BODIES

_OFFICE = "application/vnd.openxmlformats-officedocument"
_OPEN_DOCUMENT = "application/vnd.oasis.opendocument"
# Those that Python's own table lacks in some version, or has in several spellings.
_TYPES = {
    ".7z": "application/x-7z-compressed",
    ".apk": "application/vnd.android.package-archive",
    ".avi": "video/x-msvideo",
    ".bz2": "application/x-bzip2",
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".epub": "application/epub+zip",
    ".flac": "audio/flac",
    ".gz": "application/gzip",
    ".ics": "text/calendar",
    ".jar": "application/java-archive",
    ".js": "text/javascript",
    ".m4a": "audio/mp4",
    ".md": "text/markdown",
    ".mjs": "text/javascript",
    ".mkv": "video/matroska",
    ".ndjson": "application/x-ndjson",
    ".odp": f"{_OPEN_DOCUMENT}.presentation",
    ".ods": f"{_OPEN_DOCUMENT}.spreadsheet",
    ".odt": f"{_OPEN_DOCUMENT}.text",
    ".ogg": "audio/ogg",
    ".otf": "font/otf",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".rar": "application/vnd.rar",
    ".rtf": "application/rtf",
    ".tgz": "application/gzip",
    ".ttf": "font/ttf",
    ".wav": "audio/x-wav",
    ".webp": "image/webp",
    ".woff": "font/woff",
    ".woff2": "font/woff2",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".xml": "text/xml",
    ".xz": "application/x-xz",
    ".yaml": "application/yaml",
    ".yml": "application/yaml",
    ".zst": "application/zstd",
}


class File(NamedTuple):
    """An upload or an attachment. A part that is no file has an empty name."""

    field: str
    name: str
    content_type: str
    data: bytes


def body_field(exchange: Exchange) -> str | None:
    """Return the one field that gives the body. `form` can go with `files`."""
    if exchange.request.keys().isdisjoint(BODIES):
        return None
    given = [name for name in BODIES if name in exchange.request]
    if given == ["form", "files"]:
        return "files"
    if len(given) > 1:
        raise exchange.fault(
            given[1], f"a request has one body, but this has `{given[0]}` and `{given[1]}`", "keep one"
        )
    return given[0]


def raw_payload(exchange: Exchange, name: str, encoding: str = "utf-8") -> bytes:
    """Return the bytes of `body`, or of one of the `body_` fields."""
    value = exchange.request[name]
    if name in ("body", "body_text") or isinstance(value, Pending):
        return as_bytes(value, encoding)
    if name == "body_file":
        return exchange.read(name, value)
    return from_hex(value) if name == "body_hex" else from_base64(value)


def files(exchange: Exchange, name: str) -> Iterator[File]:
    """Yield the entries of `files` or `attachments`, except those that a dry run can't know."""
    for entry in exchange.request.get(name, ()):
        if isinstance(entry, Pending) or is_pending([entry.get("path"), entry.get("base64")]):
            continue
        if "path" in entry:
            data = exchange.read(name, entry["path"])
        elif "text" in entry:
            data = text_of(entry)
        else:
            data = from_base64(entry["base64"])
        yield File(entry.get("field", "file"), filename_of(entry), content_type_of(entry), data)


def filename_of(entry: dict[str, Any]) -> str:
    """Return the name under which an entry of `files` is sent."""
    return str(entry.get("filename", PurePath(entry.get("path", "")).name))


def content_type_of(entry: dict[str, Any]) -> str:
    """Return the type under which an entry of `files` is sent."""
    return entry.get("content_type") or guess_type(filename_of(entry))


def text_of(entry: dict[str, Any]) -> bytes:
    """Return the `text` of an entry of `files`, in the charset that the entry states."""
    content = entry["text"]
    if isinstance(content, bytes):
        return content
    return text.encode(content, text.label_for(content, entry.get("content_type", "")))


@functools.cache
def _table() -> mimetypes.MimeTypes:
    """Return a table of our own, since the module's global one is mixed with the machine's."""
    table = mimetypes.MimeTypes()
    for suffix, mime_type in _TYPES.items():
        table.add_type(mime_type, suffix)
    return table


def guess_type(filename: str) -> str:
    """Return the type of a file by its last suffix, so that `a.json.gz` is gzip."""
    return _table().types_map[True].get(PurePosixPath(filename).suffix.lower(), "application/octet-stream")


def guess_suffix(mime_type: str) -> str:
    """Return the usual suffix for a type, with its dot, or an empty text."""
    return _table().guess_extension(mime_type) or ""
