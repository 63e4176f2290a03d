"""Writes the mail that an SMTP request describes."""

from __future__ import annotations

import email.errors
import email.policy
import re
import textwrap
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from typing import Any

from ...values.data import Headers, as_bytes
from .. import text
from ..base import Exchange
from ..payloads import File

# The library would refold a long header, and turn each word that does not fit a line into RFC 2047's encoding.
_POLICY = email.policy.SMTP.clone(cte_type="7bit", refold_source="none")
_LONGEST_LINE = 998
_PLAIN_TEXT = re.compile(r"[\t -~]*")
_HEADER_OF = {"from_addr": "From", "to_addrs": "To", "cc": "Cc", "subject": "Subject"}
# Programs read these, and know no RFC 2047 there.
_NEVER_ENCODED = re.compile(r"(?i)list-(?!id$).*|in-reply-to|references|(message|content)-id|dkim-signature")
_TRANSFER_ENCODINGS = ("7bit", "8bit", "base64", "quoted-printable")


def addresses(exchange: Exchange, name: str) -> list[Address]:
    """Return the addresses in a field. Each of its entries may hold several, separated by commas."""
    value, found = exchange.request.get(name, ()), []
    for entry in [value] if isinstance(value, str) else value:
        try:
            header = email.policy.default.header_factory("To", entry)
            invalid = any(type(defect).__name__ == "InvalidHeaderDefect" for defect in header.defects)
            parsed = [] if invalid else list(header.addresses)
        except (ValueError, IndexError, AttributeError, email.errors.MessageError):
            parsed = []
        if not parsed or not all(address.username and address.domain for address in parsed):
            raise exchange.fault(
                name, f"`{entry}` is not a mail address", "write ada@example.com or Ada <ada@example.com>"
            )
        found += parsed
    return found


def compose(exchange: Exchange, attachments: list[File]) -> EmailMessage:
    request, message = exchange.request, EmailMessage(_POLICY)
    stated = request.get("headers", Headers())
    made: dict[str, Any] = {"Date": formatdate(localtime=True), "Message-ID": make_msgid(domain="starmap.invalid")}
    for name, header in _HEADER_OF.items():
        if request.get(name):
            made[header] = request[name] if name == "subject" else addresses(exchange, name)
    try:
        _set_bodies(exchange, message, attachments)
        for header, value in made.items():
            if header not in stated:
                _add_header(exchange, message, header, value)
        for header, values in stated.items():
            del message[header]
            for value in values if isinstance(values, list) else [values]:
                if value is not None:
                    _add_header(exchange, message, header, value)
    except (ValueError, IndexError, email.errors.MessageError) as error:
        raise exchange.fault("headers", f"the mail's headers can't be written: {error}") from None
    return message


def serialized(message: EmailMessage, utf8_headers: bool) -> bytes:
    # The bodies are encoded by now. With 7bit, the library would encode again one that the request wants as 8bit.
    return message.as_bytes(policy=_POLICY.clone(utf8=utf8_headers, cte_type="8bit"))


def _set_bodies(exchange: Exchange, message: EmailMessage, attachments: list[File]) -> None:
    request = exchange.request
    stated = request.get("headers", Headers())
    is_html = "html_body" in request and "body_text" not in request
    body, subtype = (request["html_body"], "html") if is_html else (request.get("body_text", ""), "plain")
    has_alternative = "html_body" in request and not is_html
    if described_by := [name for name in ("Content-Type", "Content-Transfer-Encoding") if name in stated]:
        if has_alternative or attachments:
            cause = f"a mail of several parts can't state {described_by[0]}, which would not describe them"
            raise exchange.fault("headers", cause, "remove it, or send one body and no attachments")
        _set_described_body(exchange, message, body, subtype)
        return
    message.set_content(body, subtype=subtype)
    if has_alternative:
        message.add_alternative(request["html_body"], subtype="html")
    for file in attachments:
        maintype, _, subtype = file.content_type.partition(";")[0].strip().partition("/")
        params = dict(_POLICY.header_factory("Content-Type", file.content_type).params)
        message.add_attachment(file.data, maintype=maintype, subtype=subtype, filename=file.name, params=params)


def _set_described_body(exchange: Exchange, message: EmailMessage, body: str, subtype: str) -> None:
    """Encode the one body as the request's own Content-Type and Content-Transfer-Encoding say."""
    stated = exchange.request["headers"]
    content_type, transfer = (stated.get(name, "") for name in ("Content-Type", "Content-Transfer-Encoding"))
    if not (isinstance(content_type, str) and isinstance(transfer, str)):
        raise exchange.fault("headers", "a mail has one Content-Type and one Content-Transfer-Encoding")
    label = text.charset_of(content_type)
    if not (codec := text.codec_of(label or "utf-8")):
        raise exchange.fault("headers", f"Content-Type names the unknown charset `{label}`")
    if content_type.lower().startswith("text/") and label.lower() in ("", "us-ascii") and not body.isascii():
        cause = "the body is not ASCII, which is what its Content-Type says"
        raise exchange.fault("headers", cause, "give Content-Type `; charset=utf-8`")
    transfer = transfer.lower()
    if not transfer and content_type.lower().startswith(("multipart/", "message/")):
        transfer = "7bit" if body.isascii() else "8bit"  # the parts inside must stay readable
    if transfer and transfer not in _TRANSFER_ENCODINGS:
        fix = f"use one of: {', '.join(_TRANSFER_ENCODINGS)}"
        raise exchange.fault("headers", f"a mail can't be sent with the Content-Transfer-Encoding `{transfer}`", fix)
    if not as_bytes(body, codec).isascii() and transfer == "7bit":
        raise exchange.fault("headers", "the body is not ASCII, so it can't be sent as 7bit", "use base64")
    message.set_content(body, subtype=subtype, charset=codec, cte=transfer or None)


def _add_header(exchange: Exchange, message: EmailMessage, name: str, value: Any) -> None:
    """Write ASCII text as it is stated, and leave addresses and other text to the library, which encodes them."""
    # The library breaks a line at some control characters, which would start another header.
    if isinstance(value, str) and _PLAIN_TEXT.fullmatch(value):
        room = _LONGEST_LINE - len(name) - 2
        lines = [value]
        if len(value) > room:
            lines = textwrap.wrap(value, room, replace_whitespace=False, break_long_words=False, break_on_hyphens=False)
        if all(len(line) <= room for line in lines):
            message.set_raw(name, "\r\n ".join(lines))
            return
    if _NEVER_ENCODED.fullmatch(name):
        cause = f"{name} holds a character that is not ASCII, or a word too long for a line of mail"
        raise exchange.fault("headers", cause, "percent-encode it, or shorten it")
    message[name] = value
