"""The built-in protocols, each with its request fields and the shape of its response."""

from __future__ import annotations

import dataclasses

from ..checks.shapes import fields as shape
from ..values import coerce
from . import fields
from .base import Field
from .http.tables import WEB_PROTOCOLS
from .tables import FILES, IDLE, LINE, PAYLOADS, SAVING, SENDS, TEXT, built_in

_ADDRESS = {"url": LINE, "host": Field(fields.host, required=True), "port": Field(fields.port)}
_SOCKET = {
    **_ADDRESS,
    "port": Field(fields.port, required=True),
    **PAYLOADS,
    "encoding": Field(fields.encoding, "utf-8"),
}
_LOGIN = {**_ADDRESS, "username": LINE, "password": LINE, "tls": Field(fields.tls)}
_ADDRESSES = Field(fields.listed(coerce.line))

_RAW_RESPONSE = shape("body_text body_hex messages", remote=shape("host port"))
_DOWNLOAD, _UPLOAD = "path size sha256", shape("path size")
_IMPLICIT = {"tls": "implicit"}


def _only(actions: tuple[str, ...], **table: Field) -> dict[str, Field]:
    return {name: dataclasses.replace(field, actions=actions) for name, field in table.items()}


PROTOCOLS = (
    *WEB_PROTOCOLS,
    built_in(
        "sockets.tcp",
        {
            **_SOCKET,
            **SENDS,
            **IDLE,
            "read_until": Field(fields.filled),
            "max_reads": Field(coerce.integer),
            "delimiter": Field(fields.filled),
            "tls": Field(fields.tls),
        },
        shape("ended", **_RAW_RESPONSE),
        schemes={"tcp": {}},
        streams=True,
    ),
    built_in("sockets.udp", {**_SOCKET, "max_reads": Field(coerce.integer, 1)}, _RAW_RESPONSE, schemes={"udp": {}}),
    built_in(
        "mail.smtp",
        {
            **_LOGIN,
            "action": Field(coerce.text, "send", choices=("send", "noop")),
            **_only(
                ("send",),
                from_addr=LINE,
                **dict.fromkeys(("to_addrs", "cc", "bcc"), _ADDRESSES),
                subject=LINE,
                **dict.fromkeys(("body_text", "html_body"), TEXT),
                headers=Field(fields.headers),
                attachments=Field(fields.listed(fields.file_entry)),
            ),
        },
        shape(
            "action code",
            ehlo=shape("code message extensions"),
            noop=shape("code message"),
            send=shape("code message message_id accepted accepted_count refused"),
            attachments=FILES,
        ),
        schemes={"smtp": {}, "smtps": _IMPLICIT},
    ),
    built_in(
        "mail.imap",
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
            **_only(("fetch",), parse_messages=Field(coerce.boolean, True), **SAVING),
        },
        shape(
            "action code list messages",
            login=shape("status"),
            select=shape("status exists"),
            search=shape("ids count"),
            fetch=shape("count"),
            delete=shape("count"),
            parsed_messages=[shape("uid subject from to cc date headers body_text html_body links", attachments=FILES)],
            media=FILES,
        ),
        schemes={"imap": {}, "imaps": _IMPLICIT},
        url_path="mailbox",
        selectors=("mailbox", "criteria", "message_set"),
    ),
    built_in(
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
            **_only(("download_text", "download_binary"), **SAVING),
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
            media=FILES,
        ),
        schemes={"ftp": {}, "ftps": _IMPLICIT},
        url_path="folder",
        selectors=("path", "to"),
    ),
)
