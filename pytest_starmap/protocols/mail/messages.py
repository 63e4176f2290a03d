"""Writes and reads mail messages."""

from __future__ import annotations

import contextlib
import email
import email.policy
import re
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from html.parser import HTMLParser
from typing import Any

from ...values.data import Headers, Lazy, decode_as
from .. import media
from ..base import Exchange
from ..payloads import File

POLICY = email.policy.SMTP.clone(cte_type="7bit")
_LINK = re.compile(r"https?://[!#-;=?-~]+")
_HEADER_OF = {"from_addr": "From", "to_addrs": "To", "cc": "Cc", "subject": "Subject"}


def addresses(exchange: Exchange, name: str) -> list[Address]:
    """Each entry may hold several, separated by commas."""
    value, found = exchange.request.get(name, ()), []
    for text in [value] if isinstance(value, str) else value:
        try:
            header = email.policy.default.header_factory("To", text)
            invalid = any(type(defect).__name__ == "InvalidHeaderDefect" for defect in header.defects)
            parsed = [] if invalid else list(header.addresses)
        except (ValueError, IndexError, AttributeError, email.errors.MessageError):
            parsed = []
        if not parsed or not all(address.username and address.domain for address in parsed):
            raise exchange.fault(
                name, f"`{text}` is not a mail address", "write ada@example.com or Ada <ada@example.com>"
            )
        found += parsed
    return found


def compose(exchange: Exchange, attachments: list[File]) -> EmailMessage:
    request, message = exchange.request, EmailMessage(POLICY)
    stated = request.get("headers", Headers())
    made: dict[str, Any] = {"Date": formatdate(localtime=True), "Message-ID": make_msgid(domain="starmap.invalid")}
    for name, header in _HEADER_OF.items():
        if request.get(name):
            made[header] = request[name] if name == "subject" else addresses(exchange, name)
    if "html_body" in request and "body_text" not in request:
        message.set_content(request["html_body"], subtype="html")
    else:
        message.set_content(request.get("body_text", ""))
        if "html_body" in request:
            message.add_alternative(request["html_body"], subtype="html")
    try:
        for file in attachments:
            maintype, _, subtype = file.content_type.partition(";")[0].strip().partition("/")
            params = dict(POLICY.header_factory("Content-Type", file.content_type).params)
            message.add_attachment(file.data, maintype=maintype, subtype=subtype, filename=file.name, params=params)
        for header, value in made.items():
            if header not in stated:
                message[header] = value
        for header, values in stated.items():
            del message[header]
            for value in values if isinstance(values, list) else [values] * (values is not None):
                message[header] = value
    except (ValueError, IndexError, email.errors.MessageError) as error:
        raise exchange.fault("headers", f"the mail's headers can't be written: {error}") from None
    return message


def parse(exchange: Exchange, uid: int, raw: bytes) -> Lazy:
    """Headers are decoded one at a time, when asked for: that is most of the cost of reading a mail."""
    message = email.message_from_bytes(raw)
    bodies: dict[str, str] = {}
    attachments = []
    for part in _leaves(message):
        data = part.get_payload(0).as_bytes() if part.is_multipart() else part.get_payload(decode=True) or b""
        kind, name = part.get_content_type(), _filename(part)
        if kind in ("text/plain", "text/html") and not name and part.get_content_disposition() != "attachment":
            bodies[kind] = bodies.get(kind, "") + _decoded(data, part.get_content_charset("utf-8"))
        else:
            attachments.append(media.entry(exchange, data, kind, name))
    texts = {"body_text": bodies.get("text/plain"), "html_body": bodies.get("text/html")}
    parsed = Lazy({"uid": uid, **texts, "attachments": attachments}, _VIEWS)
    parsed.raw = list(message.raw_items())
    return parsed


def _leaves(part: Any) -> list[Any]:
    if part.get_content_maintype() == "multipart" and part.is_multipart():
        return [leaf for inner in part.get_payload() for leaf in _leaves(inner)]
    return [part]


def _decoded(data: bytes, charset: str) -> str:
    # Mail that says gb2312 or us-ascii is routinely written in a superset.
    return decode_as(data, {"gb2312": "gb18030", "us-ascii": "utf-8"}.get(charset, charset)).replace("\r\n", "\n")


def _header(name: str, raw: str) -> Any:
    text = re.sub(r"\r?\n", "", raw).encode(errors="surrogateescape").decode(errors="replace")
    with contextlib.suppress(Exception):  # the standard parser raises all sorts on malformed headers
        return email.policy.default.header_factory(name, text)
    return text


def _filename(part: Any) -> str:
    for name, raw in sorted(part.raw_items()):
        param = {"content-disposition": "filename", "content-type": "name"}.get(name.lower())
        if param and param in raw.lower() and (found := getattr(_header(name, raw), "params", {}).get(param)):
            return str(found)
    return ""


def _first(mail: Lazy, name: str) -> Any:
    return next((_header(key, raw) for key, raw in mail.raw if key.lower() == name), None)


def _addresses(mail: Lazy, name: str) -> list[str]:
    return [address.addr_spec for address in getattr(_first(mail, name), "addresses", ())]


class _Hrefs(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.links: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.links += [
            url.strip() for name, url in attrs if tag == "a" and name == "href" and url and _LINK.match(url.strip())
        ]

    def handle_data(self, data: str) -> None:
        self.links += _in_text(data)


def _in_text(text: str) -> list[str]:
    return [link.rstrip(".,;:!?'" + ")" * ("(" not in link) + "]" * ("[" not in link)) for link in _LINK.findall(text)]


def _links(mail: Lazy) -> list[str]:
    hrefs = _Hrefs()
    hrefs.feed(mail["html_body"] or "")
    hrefs.close()
    return list(dict.fromkeys(_in_text(mail["body_text"] or "") + hrefs.links))


_VIEWS = {
    "subject": lambda mail: None if (subject := _first(mail, "subject")) is None else str(subject),
    "from": lambda mail: next(iter(_addresses(mail, "from")), None),
    "to": lambda mail: _addresses(mail, "to"),
    "cc": lambda mail: _addresses(mail, "cc"),
    "date": lambda mail: (moment := getattr(_first(mail, "date"), "datetime", None)) and moment.isoformat(),
    "headers": lambda mail: Headers.joined((name, str(_header(name, raw))) for name, raw in mail.raw),
    "links": _links,
}
