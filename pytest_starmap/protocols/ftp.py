"""FTP and FTPS."""

from __future__ import annotations

import asyncio
import contextlib
import posixpath
import re
import ssl
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

import aioftp
from aioftp.common import SSLSessionBoundContext

from ..values.data import Lazy, as_bytes, to_base64
from . import media
from .base import BrokeOff, Exchange
from .net import abort, hush, settle_tls, tls_context, wants_starttls
from .payloads import body_field, guess_type, raw_payload

hush("aioftp.client")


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
    for name in ["path"] * (action != "list") + ["to"] * (action == "rename"):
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


class _Client(aioftp.Client):
    """Starts a data connection's TLS after the server's 1xx, reusing the session, as vsftpd demands."""

    def __init__(self, exchange: Exchange) -> None:
        super().__init__(encoding=exchange.request["encoding"])
        self.exchange = exchange
        self.code = 0

    async def _open_connection(self, host: str, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        implicit = self._stream is None and self.exchange.request.get("tls") == "implicit"
        context = tls_context(self.exchange) if implicit else None
        reader, writer = await asyncio.open_connection(host, port, ssl=context, limit=1 << 20)
        self.exchange.cleanup.callback(lambda: abort(writer.transport))
        return reader, writer

    async def parse_line(self) -> Any:
        code, rest = await super().parse_line()
        self.exchange.count(len(rest))
        if code.isdigit():
            self.code = int(code)
        elif not self.code:
            raise BrokeOff("protocol", "the greeting is not FTP")
        return code, rest

    async def tried(self, command: str, expected: str = "2xx") -> bool:
        code, _ = await self.command(command, (expected, "4xx", "5xx"))
        return code.matches(expected)

    async def transfer(self, command: str, payload: bytes | None = None) -> bytes:
        reader, writer = await self.get_passive_connection("I")
        await self.command(command, "1xx")
        if secured := self.stream.writer.get_extra_info("ssl_object"):
            context = SSLSessionBoundContext(ssl.PROTOCOL_TLS_CLIENT, context=secured.context, session=secured.session)
            await writer.start_tls(context, server_hostname=self.server_host)
        chunks = []
        if payload is None:
            while chunk := await reader.read(1 << 20):
                self.exchange.count(len(chunk))
                chunks.append(chunk)
        else:
            for start in range(0, len(payload), 1 << 20):
                writer.write(payload[start : start + (1 << 20)])
                await writer.drain()
        writer.close()
        await self.command(None, "2xx", "1xx")
        return b"".join(chunks)


async def send(exchange: Exchange) -> None:
    request, response, client = exchange.request, exchange.response, _Client(exchange)
    action = response["action"] = request["action"]
    exchange.waiting_for = "the server's reply"
    try:
        response["welcome"] = _told(await client.connect(request["host"], request["port"]))
        await _log_in(exchange, client)
        response["media"] = []
        response[action] = await _ACTIONS[action.partition("_")[0]](exchange, client)
        response["code"] = client.code
    except aioftp.StatusCodeError as error:
        if not 400 <= client.code < 600:
            raise BrokeOff("protocol", f"the server's answer {client.code} was not expected here") from None
        response["code"] = client.code
        exchange.refuse(f"the server answered {client.code} {_told(error.info)}", "code")
    with contextlib.suppress(ConnectionError):
        await client.command("QUIT")


def _told(lines: Any) -> str:
    return "\n".join(line.removeprefix("-").strip() for line in lines).strip()


async def _log_in(exchange: Exchange, client: _Client) -> None:
    request = exchange.request
    may_upgrade = request.get("tls") not in ("implicit", False)
    if upgrade := wants_starttls(exchange, may_upgrade and await client.tried("AUTH TLS", "234")):
        await client.stream.writer.start_tls(tls_context(exchange), server_hostname=request["host"])
    if "username" in request:
        await client.login(request["username"], request.get("password", ""))
    else:
        await client.login()
    if upgrade or request.get("tls") == "implicit":
        await client.command("PBSZ 0", "200")
        await client.command("PROT P", "200")
    if request["encoding"] == "utf-8":
        await client.tried("OPTS UTF8 ON")


async def _list(exchange: Exchange, client: _Client) -> dict[str, Any]:
    if "path" in exchange.request:
        # LIST shows a missing folder as an empty one; CWD tells them apart.
        await client.command(f"CWD {exchange.request['path']}", "2xx")
    parse: Callable[[bytes], Any] = client.parse_mlsx_line
    try:
        listing = await client.transfer("MLSD")
    except aioftp.StatusCodeError:
        if client.code not in (500, 502):
            raise
        listing, parse = await client.transfer("LIST -a"), client.parse_list_line
    entries = []
    for line in listing.splitlines():
        if line.strip() and not line.startswith(b"total "):
            path, facts = parse(line)
            if str(path) not in (".", "..") and facts.get("type") not in ("cdir", "pdir"):
                stamp = re.sub(
                    r"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d).*", r"\1-\2-\3T\4:\5:\6Z", facts.get("modify", "")
                )
                size = int(facts["size"]) if "size" in facts else None
                entries.append({"name": path.name, "type": facts.get("type"), "size": size, "modified": stamp or None})
    entries.sort(key=lambda entry: entry["name"])
    return {"names": [entry["name"] for entry in entries], "entries": entries}


async def _download(exchange: Exchange, client: _Client) -> dict[str, Any]:
    request = exchange.request
    data, name = await client.transfer(f"RETR {request['path']}"), PurePosixPath(request["path"]).name
    exchange.response["media"] = [file := media.entry(exchange, data, guess_type(name), name)]
    as_text = {"text": lambda _: data.decode(request["encoding"], "replace")}
    views = as_text if request["action"] == "download_text" else {"base64": lambda _: to_base64(data)}
    return Lazy({"path": request["path"], "size": len(data), "sha256": file["sha256"]}, views)


async def _upload(exchange: Exchange, client: _Client) -> dict[str, Any]:
    payload = exchange.payload or b""
    await client.transfer(f"STOR {exchange.request['path']}", payload)
    return {"path": exchange.request["path"], "size": len(payload)}


async def _mkdir(exchange: Exchange, client: _Client) -> dict[str, Any]:
    await client.command(f"MKD {exchange.request['path']}", "2xx")
    return {"path": exchange.request["path"]}


async def _rename(exchange: Exchange, client: _Client) -> dict[str, Any]:
    await client.rename(exchange.request["path"], exchange.request["to"])
    return {"path": exchange.request["path"], "to": exchange.request["to"]}


async def _delete(exchange: Exchange, client: _Client) -> dict[str, Any]:
    """A file, or an empty folder. Never a tree: one wrong path should not cost a server its contents."""
    if not await client.tried(f"DELE {exchange.request['path']}"):
        await client.command(f"RMD {exchange.request['path']}", "2xx")
    return {"path": exchange.request["path"]}


_ACTIONS = {
    "list": _list,
    "download": _download,
    "upload": _upload,
    "mkdir": _mkdir,
    "rename": _rename,
    "delete": _delete,
}
