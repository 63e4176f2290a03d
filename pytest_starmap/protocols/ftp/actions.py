"""The actions of an FTP request: listing, moving files both ways, and changing the tree."""

from __future__ import annotations

import contextlib
import posixpath
from pathlib import PurePosixPath
from typing import Any

from ...values.data import Lazy, as_bytes, decode_as, to_base64
from .. import media
from ..base import BrokeOff, Exchange
from ..payloads import body_field, guess_type, raw_payload
from ..tls import settle_tls
from . import listing
from .client import FtpClient, Refused

_NEEDED = {"list": (), "rename": ("path", "to")}  # every other action needs a `path`
_NOT_UNDERSTOOD = (202, 500, 501, 502, 503, 504)
_NOT_FOUND = (450, 451, 550, 553)
_UNAVAILABLE = 550  # the refusal that gives no reason


def prepare(exchange: Exchange) -> None:
    request, action = exchange.request, exchange.request["action"]
    settle_tls(exchange, 21, 990)
    media.prepare(exchange)
    if "folder" in request:
        # A URL's path is where `path` and `to` start, or, without `path`, the target itself.
        folder = request.pop("folder")
        request["path"] = posixpath.join(folder, request["path"]) if "path" in request else folder
        if "to" in request:
            request["to"] = posixpath.join(
                folder if request["path"] != folder else posixpath.dirname(folder), request["to"]
            )
    for name in _NEEDED.get(action, ("path",)):
        if name not in request:
            raise exchange.fault("action", f"`{action}` needs `{name}`")
    if action in ("delete", "rename") and request["path"].endswith("/"):
        fix = "check for a template that gave no name; to mean the folder, leave out the `/`"
        raise exchange.fault("path", f"`path` ends in `/`, so `{action}` would act on the folder", fix)
    for name in ("path", "to", "username", "password"):
        as_bytes(request.get(name, ""), request["encoding"])  # failing on the wire would be blamed on the server
    if action.startswith("upload"):
        if (source := body_field(exchange)) is None:
            raise exchange.fault(
                "action", f"`{action}` needs a payload", "add body_text, body_hex, body_base64 or body_file"
            )
        exchange.payload = raw_payload(exchange, source, request["encoding"])


async def send(exchange: Exchange) -> None:
    request, response, client = exchange.request, exchange.response, FtpClient(exchange)
    action = response["action"] = request["action"]
    exchange.waiting_for = "the server's reply"
    try:
        response["welcome"] = await client.greeting()
        await client.log_in()
        response["media"] = []
        response[action] = await _ACTIONS[action.partition("_")[0]](exchange, client)
        response["code"] = client.latest.code
    except Refused as refused:
        if not 400 <= refused.code < 600:
            raise BrokeOff("protocol", f"the server's answer {refused.code} was not expected here") from None
        response["code"] = refused.code
        exchange.refuse(f"the server answered {refused.code} {refused.text}", "code")
    with contextlib.suppress(ConnectionError):
        await client.command("QUIT")


async def _list(exchange: Exchange, client: FtpClient) -> dict[str, Any]:
    encoding = exchange.request["encoding"]
    if "path" in exchange.request:
        # LIST shows a missing folder as an empty one; CWD tells them apart.
        await client.ask(f"CWD {exchange.request['path']}")
    if (data := await _listing_if_known(client, "MLSD", _NOT_UNDERSTOOD)) is not None:
        entries = listing.from_mlsd(data, encoding)
    else:
        # `-a` brings out hidden files, but some servers refuse it, and some take it for the name of an empty folder.
        data = await _listing_if_known(client, "LIST -a", _NOT_FOUND + _NOT_UNDERSTOOD) or await client.transfer("LIST")
        entries = listing.from_list(data, encoding)
    return {"names": [entry.name for entry in entries], "entries": [entry._asdict() for entry in entries]}


async def _listing_if_known(client: FtpClient, command: str, excuses: tuple[int, ...]) -> bytes | None:
    """Return the listing, or None if the server refuses the command with one of these codes."""
    try:
        return await client.transfer(command)
    except Refused as refused:
        if refused.command != command or refused.code not in excuses:
            raise
        return None


async def _download(exchange: Exchange, client: FtpClient) -> dict[str, Any]:
    request = exchange.request
    data, name = await client.transfer(f"RETR {request['path']}"), PurePosixPath(request["path"]).name
    exchange.response["media"] = [file := media.entry(exchange, data, guess_type(name), name)]
    as_text = {"text": lambda _: decode_as(data, request["encoding"])}
    views = as_text if request["action"] == "download_text" else {"base64": lambda _: to_base64(data)}
    return Lazy({"path": request["path"], "size": len(data), "sha256": file["sha256"]}, views)


async def _upload(exchange: Exchange, client: FtpClient) -> dict[str, Any]:
    payload = exchange.payload or b""
    await client.transfer(f"STOR {exchange.request['path']}", payload)
    return {"path": exchange.request["path"], "size": len(payload)}


async def _mkdir(exchange: Exchange, client: FtpClient) -> dict[str, Any]:
    await client.ask(f"MKD {exchange.request['path']}")
    return {"path": exchange.request["path"]}


async def _rename(exchange: Exchange, client: FtpClient) -> dict[str, Any]:
    await client.ask(f"RNFR {exchange.request['path']}", "350")
    await client.ask(f"RNTO {exchange.request['to']}")
    return {"path": exchange.request["path"], "to": exchange.request["to"]}


async def _delete(exchange: Exchange, client: FtpClient) -> dict[str, Any]:
    """Delete a file or an empty folder. Never a tree: one wrong path should not cost a server its contents."""
    path = exchange.request["path"]
    try:
        await client.ask(f"DELE {path}")
    except Refused as as_file:
        if as_file.code < 500:
            raise  # a passing failure, such as a file that is busy, is no sign of a folder
        if not await client.accepts(f"RMD {path}"):
            as_folder = client.latest
            code = as_folder.code if as_file.code == _UNAVAILABLE else as_file.code
            both = f"(DELE: {as_file.code} {as_file.text}; RMD: {as_folder.code} {as_folder.text})"
            raise Refused(code, both, "DELE") from None
    return {"path": path}


_ACTIONS = {
    "list": _list,
    "download": _download,
    "upload": _upload,
    "mkdir": _mkdir,
    "rename": _rename,
    "delete": _delete,
}
