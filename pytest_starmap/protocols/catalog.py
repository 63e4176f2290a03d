"""The field tables of the built-in protocols. A protocol's module, and its library, load when it is first used."""

from __future__ import annotations

import dataclasses
import functools
import importlib
from collections.abc import Callable
from typing import Any

from .. import limits
from ..values import coerce
from ..values.shapes import fields as shape
from . import fields
from .base import Exchange, Field, Protocol


def _later(module: str, function: str) -> Callable[[Exchange], Any]:
    load = functools.cache(lambda: getattr(importlib.import_module(f"{__package__}.{module}"), function))
    return lambda exchange: load()(exchange)


COMMON = {
    "timeout": Field(coerce.duration, 30),
    "max_bytes": Field(coerce.count, limits.RESPONSE_BYTES),
    "verify": Field(fields.verify, True),
    "cert": Field(fields.cert),
}
PAYLOADS = {
    "body_text": Field(fields.content),
    "body_hex": Field(fields.encoded),
    "body_base64": Field(fields.encoded),
    "body_file": Field(fields.argument),
}
# A request that states one of these replaces whichever of the others it inherits.
BODIES = ("json", "form", "files", "body", *PAYLOADS, "sends")
ALIASES = {"json_body": "json", "payload_text": "body_text", "payload_base64": "body_base64"}
MERGED = ("headers", "json", "params", "form", "variables")
PATHS = ("verify", "cert", "save_dir", "body_file")

_TEXT, _LINE, _FLAG = Field(coerce.text), Field(coerce.line), Field(coerce.boolean)
_SAVING = {"save_response": _FLAG, "save_dir": Field(fields.argument)}
_MEDIA = {**_SAVING, "media_path": Field(fields.filled), "media_index": Field(coerce.integer)}
_WEB = {
    "url": Field(coerce.line, required=True),
    "base_url": _LINE,
    "params": Field(fields.pairs),
    "headers": Field(fields.headers),
    "cookies": Field(fields.cookies),
    "auth": Field(fields.auth),
    "proxy": Field(fields.proxy),
    **_MEDIA,
}
_HTTP = {"method": Field(fields.method), **_WEB, "json": Field(), "json_body": Field()}
_HTTP |= {"follow_redirects": _FLAG, "http2": _FLAG}
_BODY = {"form": Field(fields.pairs), "files": Field(fields.listed(fields.file_entry)), "body": Field(fields.content)}
_IDLE = {"idle_timeout": Field(coerce.duration)}
_SENDS = {"sends": Field(fields.listed(fields.send_entry))}
_ADDRESS = {"url": _LINE, "host": Field(fields.host, required=True), "port": Field(fields.port)}
_SOCKET = {
    **_ADDRESS,
    "port": Field(fields.port, required=True),
    **PAYLOADS,
    "encoding": Field(fields.encoding, "utf-8"),
}
_LOGIN = {**_ADDRESS, "username": _LINE, "password": _LINE, "tls": Field(fields.tls)}
_ADDRESSES = Field(fields.listed(coerce.line))

_FILES = [shape("kind mime_type filename size sha256 path")]
_HTTP_RESPONSE = shape(
    "status headers cookies content_type url http_version size body_text body_json body_base64",
    redirects=[shape("status url location")],
    media=_FILES,
)
EVENT = shape("event data data_json id retry elapsed_ms")
_RAW_RESPONSE = shape("body_text body_hex messages", remote=shape("host port"))
_DOWNLOAD, _UPLOAD = "path size sha256", shape("path size")
_IMPLICIT = {"tls": "implicit"}


def _only(actions: tuple[str, ...], **table: Field) -> dict[str, Field]:
    return {name: dataclasses.replace(field, actions=actions) for name, field in table.items()}


def _protocol(kind: str, own: dict[str, Field], response: dict[str, Any], prepare: str = "", **more: Any) -> Protocol:
    return Protocol(kind, own, response, _later(kind, "send"), _later(prepare or kind, "prepare"), **more)


PROTOCOLS = (
    _protocol("http", {**_HTTP, **_BODY, **PAYLOADS}, _HTTP_RESPONSE, "web", schemes={"http": {}, "https": {}}),
    _protocol(
        "graphql",
        {
            **_HTTP,
            "query": Field(fields.filled, required=True),
            "variables": Field(coerce.mapping),
            "operation_name": _TEXT,
        },
        _HTTP_RESPONSE,
        schemes={"http": {}, "https": {}},
        section="http",
    ),
    _protocol(
        "sse",
        {**_HTTP, **_BODY, **PAYLOADS, "max_events": Field(coerce.count), "until": Field(fields.until), **_IDLE},
        shape("first_event_ms ended", events=[EVENT], **_HTTP_RESPONSE),
        schemes={"http": {}, "https": {}},
        section="http",
        streams=True,
    ),
    _protocol(
        "ws",
        {
            **_WEB,
            **_SENDS,
            **_IDLE,
            "subprotocols": Field(fields.listed(fields.header_text)),
            "max_messages": Field(coerce.count),
            "until": Field(fields.until),
        },
        shape(
            "status headers subprotocol messages messages_json close_code close_reason ended body_text", media=_FILES
        ),
        schemes={"ws": {}, "wss": {}},
        section="http",
        streams=True,
    ),
    _protocol(
        "tcp",
        {
            **_SOCKET,
            **_SENDS,
            **_IDLE,
            "read_until": Field(fields.filled),
            "max_reads": Field(coerce.integer),
            "delimiter": Field(fields.filled),
            "tls": Field(fields.tls),
        },
        shape("ended", **_RAW_RESPONSE),
        schemes={"tcp": {}},
        streams=True,
    ),
    _protocol("udp", {**_SOCKET, "max_reads": Field(coerce.integer, 1)}, _RAW_RESPONSE, schemes={"udp": {}}),
    _protocol(
        "smtp",
        {
            **_LOGIN,
            "action": Field(coerce.text, "send", choices=("send", "noop")),
            **_only(
                ("send",),
                from_addr=_LINE,
                **dict.fromkeys(("to_addrs", "cc", "bcc"), _ADDRESSES),
                subject=_LINE,
                **dict.fromkeys(("body_text", "html_body"), _TEXT),
                headers=Field(fields.headers),
                attachments=Field(fields.listed(fields.file_entry)),
            ),
        },
        shape(
            "action code",
            ehlo=shape("code message extensions"),
            noop=shape("code message"),
            send=shape("code message message_id accepted accepted_count refused"),
            attachments=_FILES,
        ),
        schemes={"smtp": {}, "smtps": _IMPLICIT},
    ),
    _protocol(
        "imap",
        {
            **_LOGIN,
            "action": Field(coerce.text, "fetch", choices=("fetch", "search", "list", "delete")),
            **_only(
                ("fetch", "search", "delete"),
                mailbox=Field(fields.argument, "INBOX"),
                criteria=Field(),
                message_set=Field(fields.listed(coerce.line)),
                limit=Field(coerce.count),
            ),
            **_only(("fetch",), parse_messages=Field(coerce.boolean, True), **_SAVING),
        },
        shape(
            "action code list messages",
            login=shape("status"),
            select=shape("status exists"),
            search=shape("ids count"),
            fetch=shape("count"),
            delete=shape("count"),
            parsed_messages=[
                shape("uid subject from to cc date headers body_text html_body links", attachments=_FILES)
            ],
            media=_FILES,
        ),
        schemes={"imap": {}, "imaps": _IMPLICIT},
        url_path="mailbox",
        selectors=("mailbox", "criteria", "message_set"),
    ),
    _protocol(
        "ftp",
        {
            **_LOGIN,
            "action": Field(
                coerce.text,
                "list",
                choices=(
                    *("list", "download_text", "download_binary", "upload_text", "upload_binary"),
                    *("mkdir", "rename", "delete"),
                ),
            ),
            "path": Field(fields.argument),
            "to": Field(fields.argument, actions=("rename",)),
            "folder": Field(fields.argument),
            "encoding": Field(fields.encoding, "utf-8"),
            **_only(("upload_text", "upload_binary"), **PAYLOADS, payload_text=Field(), payload_base64=Field()),
            **_only(("download_text", "download_binary"), **_SAVING),
        },
        shape(
            "action code welcome",
            list=shape("names", entries=[shape("name type size modified")]),
            download_text=shape(f"{_DOWNLOAD} text"),
            download_binary=shape(f"{_DOWNLOAD} base64"),
            upload_text=_UPLOAD,
            upload_binary=_UPLOAD,
            mkdir=shape("path"),
            rename=shape("path to"),
            delete=shape("path"),
            media=_FILES,
        ),
        schemes={"ftp": {}, "ftps": _IMPLICIT},
        url_path="folder",
        selectors=("path", "to"),
    ),
)
