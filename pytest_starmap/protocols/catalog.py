"""The built-in protocols, each with its request fields and the shape of its response."""

from __future__ import annotations

import dataclasses
from typing import Any

from ..checks.shapes import fields as shape
from ..values import coerce
from . import fields
from .base import Field, Values
from .grpc import GRPC
from .http.tables import WEB_PROTOCOLS
from .tables import FILES, IDLE, LINE, PAYLOADS, SAVING, SENDS, TEXT, built_in, standard_fields

_ADDRESS = standard_fields("url", "host", "port")
_SOCKET = {
    **_ADDRESS,
    "port": Field(fields.port, required=True),
    **PAYLOADS,
    "encoding": Field(fields.encoding, "utf-8"),
}
_LOGIN = {**_ADDRESS, **standard_fields("username", "password", "tls")}
_ADDRESSES = Field(fields.listed(coerce.line))

_RAW_RESPONSE = shape("body_text body_hex messages", remote=shape("host port"))
_DOWNLOAD, _UPLOAD = "path size sha256", shape("path size")
_IMPLICIT = {"tls": "implicit"}
WEBHOOK_CALL = shape("method path params headers body_text body_json body_base64")


def _listening_port(name: str, value: Any) -> int:
    """Check a port to listen on, where 0 means any free one."""
    return 0 if coerce.integer(name, value) == 0 else fields.port(name, value)


def _shown_listener(request: Values) -> Values:
    return {name: value for name, value in request.items() if name not in ("verify", "max_bytes")}


def _shown_calls(response: Values) -> Values:
    """Show each call's body once, with JSON as JSON."""
    calls = []
    for call in response.get("requests", ()):
        body = "body_json" if "body_json" in call else "body_text"
        calls.append({name: call[name] for name in ("method", "path", "params", body, "headers")})
    return {**response, "requests": calls}


def _only(actions: tuple[str, ...], **table: Field) -> dict[str, Field]:
    """Return the fields, each marked as used by these actions alone."""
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
        "ftp.actions",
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
        kind="ftp",
        schemes={"ftp": {}, "ftps": _IMPLICIT},
        url_path="folder",
        selectors=("path", "to"),
    ),
    built_in(
        "webhook.listener",
        {
            "host": Field(fields.host, "127.0.0.1"),
            "port": Field(_listening_port),
            "public_url": Field(fields.argument),
            "max_requests": Field(coerce.count),
            **standard_fields("until", "idle_timeout"),
            "reply": Field(coerce.mapping),
        },
        shape("ended", requests=[WEBHOOK_CALL]),
        kind="webhook",
        streams=True,
        during_variables=("webhook_url",),
        guest=True,
        show_request=_shown_listener,
        show_response=_shown_calls,
    ),
    GRPC,
)
