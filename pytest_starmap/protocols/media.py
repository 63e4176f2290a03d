"""Describes the files in a response, and saves them when asked."""

from __future__ import annotations

import hashlib
import itertools
import mimetypes
import re
from collections.abc import Iterable
from email.message import Message
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote_to_bytes

from ..checks import paths
from ..errors import Fault
from ..syntax.checks import plain_path
from ..values.data import Lazy, from_base64, is_pending
from .base import BrokeOff, Exchange

_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"|?*\ud800-\udfff]')
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


def prepare(exchange: Exchange) -> None:
    request = exchange.request
    if "media_index" in request and "media_path" not in request:
        raise exchange.fault("media_index", "`media_index` picks among what `media_path` finds, and there is none")
    if "media_path" in request and not is_pending(request["media_path"]):
        _path(exchange)
    if "save_dir" in request and "save_dir" in exchange.stated and "save_response" not in request:
        raise exchange.fault("save_dir", "`save_dir` alone saves nothing", "add `save_response: true`")
    if request.get("save_response") and "save_dir" in request:
        exchange.place("save_dir").source.local("`save_dir`")


def mime_type(headers: dict[str, str]) -> str:
    return dict.get(headers, "content-type", "").partition(";")[0].strip().lower()


def kind_of(mime_type: str) -> str:
    family = mime_type.partition("/")[0]
    return family if family in ("image", "audio", "video") else "pdf" if mime_type == "application/pdf" else "file"


def filename(headers: dict[str, str], url_path: str) -> str:
    message, stated = Message(), headers.get("content-disposition", "")
    # `filename*` is the real name, and a plain `filename` beside it only stands in for old clients.
    message["Content-Disposition"] = (
        re.sub(r'(?i);\s*filename=("[^"]*"|[^;]*)', "", stated) if "filename*=" in stated else stated
    )
    return message.get_filename() or PurePosixPath(url_path).name


def entry(exchange: Exchange, data: bytes, mime_type: str, name: str) -> dict[str, Any]:
    mime_type = mime_type or "application/octet-stream"
    name = name or "response" + (mimetypes.guess_extension(mime_type) or "")
    return {
        "kind": kind_of(mime_type),
        "mime_type": mime_type,
        "filename": name,
        "size": len(data),
        "sha256": hashlib.sha256(data).hexdigest(),
        "path": str(_save(exchange, data, name)) if exchange.request.get("save_response") else None,
    }


def _save(exchange: Exchange, data: bytes, name: str) -> Path:
    """The server chose the name, so only its last part is used, and only to make a new file."""
    name = _UNSAFE.sub("_", re.split(r"[/\\]", name)[-1]).strip(". ") or "response"
    safe = PurePosixPath(f"_{name}" if _DEVICE.fullmatch(name) else name)
    if "save_dir" in exchange.request:
        folder = exchange.path("save_dir", exchange.request["save_dir"])
    else:
        assert exchange.shared.temporary_folder is not None
        folder = exchange.shared.temporary_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for number in itertools.count():
            path = folder / f"{safe.stem[:50]}{f'-{number}' if number else ''}{safe.suffix[:10]}"
            try:
                with path.open("xb") as file:
                    file.write(data)
                break
            except FileExistsError:
                continue
    except OSError as error:
        raise exchange.fault("save_dir", f"can't save the response in {folder}: {error.strerror}") from None
    return path


def require_path(exchange: Exchange) -> None:
    if (
        exchange.request.get("save_response")
        and "save_response" in exchange.stated
        and "media_path" not in exchange.request
    ):
        raise exchange.fault(
            "save_response", "on a stream, `save_response` saves what `media_path` finds", "add `media_path`"
        )


def _path(exchange: Exchange) -> paths.Path:
    try:
        return plain_path(exchange.request["media_path"], exchange.place("media_path"))
    except Fault as fault:
        raise fault.at(exchange.place("media_path")) from None


def in_stream(parts: list[Lazy], name: str) -> list[list[Any]]:
    """Where `media_path` may start in events or messages, whose text is at `name`. Text that is JSON is no URL."""
    parsed = f"{name}_json"
    above = [{parsed: part[parsed]} if parsed in part else {name: part[name]} for part in parts]
    return [[part.get(parsed) for part in parts], above]


def links(exchange: Exchange, documents: Iterable[list[Any]]) -> list[str]:
    """The URLs at `media_path`, which may start inside the JSON or above it. Finding none is not `ok`."""
    path = _path(exchange)

    def urls_in(start: list[Any]) -> list[str]:
        found = [at.value for part in start if isinstance(at := paths.resolve(path, part, exchange.scope), paths.Found)]
        while any(isinstance(value, list) for value in found):
            found = [element for value in found for element in (value if isinstance(value, list) else [value])]
        return [value for value in found if isinstance(value, str) and value]

    urls = next(filter(None, map(urls_in, (*documents, [{"response": exchange.response}]))), [])
    if "media_index" in exchange.request:
        urls = urls[exchange.request["media_index"] :][:1]
    if not urls:
        exchange.refuse(f"there is no URL or data URI at `media_path` ({path.text})")
    return urls


def from_data_uri(exchange: Exchange, uri: str) -> dict[str, Any]:
    head, comma, body = uri.removeprefix("data:").partition(",")
    try:
        if comma:
            data = from_base64(unquote_to_bytes(body)) if head.endswith(";base64") else unquote_to_bytes(body)
            return entry(exchange, data, head.partition(";")[0].lower() or "text/plain", "")
    except Fault as fault:
        if fault.where:
            raise
    raise BrokeOff("protocol", "the data URI at `media_path` is malformed")
