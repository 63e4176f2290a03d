"""Describes the files in a response, and saves them when asked."""

from __future__ import annotations

import hashlib
import itertools
import re
from collections.abc import Iterable
from email.message import Message
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote_to_bytes

from ..checks.records import Found
from ..checks.records import Path as ResultPath
from ..checks.resolving import resolve
from ..errors import Fault
from ..syntax.checks import plain_path
from ..values.data import Lazy, from_base64, is_pending
from .base import BrokeOff, Exchange
from .payloads import guess_suffix

_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"|?*\ud800-\udfff]')
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


def prepare(exchange: Exchange) -> None:
    """Refuse the fields on media that would have no effect."""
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
    """Return the Content-Type of received headers without its parameters. Of a repeated one, the first counts."""
    return dict.get(headers, "content-type", "").partition(";")[0].partition(",")[0].strip().lower()


def kind_of(mime_type: str) -> str:
    """Return image, audio, video, pdf or file."""
    family = mime_type.partition("/")[0]
    if family in ("image", "audio", "video"):
        return family
    return "pdf" if mime_type == "application/pdf" else "file"


def filename(headers: dict[str, str], url_path: str) -> str:
    """Return the name that the server gives a download."""
    message, stated = Message(), headers.get("content-disposition", "")
    # `filename*` is the real name, and a plain `filename` beside it only stands in for old clients.
    message["Content-Disposition"] = (
        re.sub(r'(?i);\s*filename=("[^"]*"|[^;]*)', "", stated) if "filename*=" in stated else stated
    )
    return message.get_filename() or PurePosixPath(url_path).name


def entry(exchange: Exchange, data: bytes, mime_type: str, name: str) -> dict[str, Any]:
    """Return an element of `media`, and save its bytes if the request asks for that."""
    mime_type = mime_type or "application/octet-stream"
    name = name or "response" + guess_suffix(mime_type)
    return {
        "kind": kind_of(mime_type),
        "mime_type": mime_type,
        "filename": name,
        "size": len(data),
        "sha256": hashlib.sha256(data).hexdigest(),
        "path": str(_save(exchange, data, name)) if exchange.request.get("save_response") else None,
    }


def _save(exchange: Exchange, data: bytes, name: str) -> Path:
    """Write a new file. The server chose the name, so only its last part is used."""
    name = _UNSAFE.sub("_", re.split(r"[/\\]", name)[-1]).strip(". ") or "response"
    safe = PurePosixPath(f"_{name}" if _DEVICE.fullmatch(name) else name)
    if "save_dir" in exchange.request:
        folder = exchange.path("save_dir", exchange.request["save_dir"])
    else:
        assert exchange.resources.temporary_folder is not None
        folder = exchange.resources.temporary_folder()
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
    """Refuse `save_response` on a stream that has nothing to save."""
    if (
        exchange.request.get("save_response")
        and "save_response" in exchange.stated
        and "media_path" not in exchange.request
    ):
        raise exchange.fault(
            "save_response", "on a stream, `save_response` saves what `media_path` finds", "add `media_path`"
        )


def _path(exchange: Exchange) -> ResultPath:
    try:
        return plain_path(exchange.request["media_path"], exchange.place("media_path"))
    except Fault as fault:
        raise fault.at(exchange.place("media_path")) from None


def in_stream(parts: list[Lazy], name: str) -> list[list[Any]]:
    """Return where `media_path` may start in events or messages, whose text is at `name`. JSON text is no URL."""
    parsed = f"{name}_json"
    above = [{parsed: part[parsed]} if parsed in part else {name: part[name]} for part in parts]
    return [[part.get(parsed) for part in parts], above]


def links(exchange: Exchange, documents: Iterable[list[Any]]) -> list[str]:
    """Return the URLs at `media_path`, which may start inside the JSON or above it. Finding none is not `ok`."""
    path = _path(exchange)

    def urls_in(start: list[Any]) -> list[str]:
        found = [at.value for part in start if isinstance(at := resolve(path, part, exchange.variables), Found)]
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
    """Return the element of `media` that a data URI holds."""
    head, comma, body = uri.removeprefix("data:").partition(",")
    try:
        if comma:
            data = from_base64(unquote_to_bytes(body)) if head.endswith(";base64") else unquote_to_bytes(body)
            return entry(exchange, data, head.partition(";")[0].lower() or "text/plain", "")
    except Fault as fault:
        if fault.where:
            raise
    raise BrokeOff("protocol", "the data URI at `media_path` is malformed")
