"""Reads a received mail as a mail client does."""

from __future__ import annotations

import email
import re
from collections.abc import Iterator
from email.message import Message
from typing import Any

from ...values.data import Headers, Lazy, derived_from
from .. import media, text
from ..base import BrokeOff, Exchange
from .headers import MailHeaders
from .links import links_in

# The parts of a bounce, a read receipt and a spam report that say what happened. A mail client shows them as text.
_REPORT = re.compile(r"message/(global-)?(delivery-status|disposition-notification|feedback-report)")
_BLANK_LINE = re.compile(rb"(?m)^\r?\n")
_SPACED_NAME = re.compile(rb"(?m)^([!-9;-~]+)[ \t]+:")
_NO_HEADER = re.compile(rb"(?m)^(?![!-9;-~]+:)(?=\S)")


class _MimePart(Message):
    """A part whose message/* content stays as it came. The library would take it apart, and lose some."""

    @property
    def stated_type(self) -> str:
        return super().get_content_type()

    def get_content_type(self) -> str:
        return "application/octet-stream" if self.stated_type.startswith("message/") else self.stated_type

    def set_raw(self, name: str, value: str) -> None:
        # The library leaves a body undecoded if there is a space after `base64`.
        super().set_raw(name, value.strip() if name.lower() == "content-transfer-encoding" else value)


def _mended(raw: bytes) -> bytes:
    """Make a header of each odd line among the headers, or the library would take it for the start of the body."""
    end = blank.start() if (blank := _BLANK_LINE.search(raw)) else 0
    return _NO_HEADER.sub(b"malformed-line: ", _SPACED_NAME.sub(rb"\1:", raw[:end])) + raw[end:]


def parse(exchange: Exchange, uid: int, raw: bytes) -> Lazy:
    """Return a mail's fields. Its headers are decoded when asked for, since that is most of the cost."""
    try:
        message = email.message_from_bytes(_mended(raw), _MimePart)
        parts = list(_leaves(message))
    except RecursionError:
        raise BrokeOff("limit", f"the parts of the mail with UID {uid} are nested deeper than we can read") from None
    label = next(filter(None, map(_label, parts)), "")
    bodies: dict[str, list[str]] = {"text/plain": [], "text/html": []}
    attachments = []
    for part in parts:
        data = part.get_payload(decode=True) or b""
        kind, name = part.stated_type, MailHeaders(part, label).filename()
        if kind in bodies and not name and part.get_content_disposition() != "attachment":
            bodies[kind].append(_text_of(part, data))
            continue
        attachments.append(media.entry(exchange, data, kind, name))
        if _REPORT.fullmatch(kind):
            bodies["text/plain"].append(_text_of(part, data))
    texts = {"body_text": _joined(bodies["text/plain"]), "html_body": _joined(bodies["text/html"])}
    mail = Lazy({"uid": uid, **texts, "attachments": attachments}, _VIEWS)
    mail.raw = MailHeaders(message, label)
    return mail


def _leaves(part: Any) -> Iterator[Any]:
    if part.is_multipart():
        for inner in part.get_payload():
            yield from _leaves(inner)
    else:
        yield part


def _label(part: _MimePart) -> str:
    label = part.get_content_charset("")
    # Mail that claims to be ASCII, and is not, is nearly always UTF-8.
    return "" if label in ("us-ascii", "ascii") else label


def _text_of(part: _MimePart, data: bytes) -> str:
    decoded = text.decode(data, _label(part), part.stated_type)
    plain = decoded.replace("\r\n", "\n")
    if part.stated_type == "text/plain" and str(part.get_param("format", "")).lower() == "flowed":
        plain = _unflowed(plain, delete_space=str(part.get_param("delsp", "")).lower() == "yes")
    marked: str = derived_from(decoded, plain)
    return marked


def _unflowed(body: str, delete_space: bool) -> str:
    """Join the lines that the sender only wrapped, which end in a space (RFC 3676, 4)."""
    paragraphs: list[list[str]] = []
    open_depth = None  # the quote depth of the paragraph that goes on in the next line
    for line in body.split("\n"):
        unquoted = line.lstrip(">")
        depth = len(line) - len(unquoted)
        content = unquoted.removeprefix(" ")
        is_signature = content == "-- "
        flows = content.endswith(" ") and not is_signature
        if depth != open_depth or is_signature:
            paragraphs.append([f"{line[:depth]} " if depth and content else line[:depth]])
        paragraphs[-1].append(content[:-1] if flows and delete_space else content)
        open_depth = depth if flows else None
    return "\n".join(map("".join, paragraphs))


def _joined(texts: list[str]) -> str | None:
    """Join the parts of one type, each on a line of its own, so that a link can't run into the next part."""
    if not texts:
        return None
    whole = "".join(part if part.endswith("\n") else f"{part}\n" for part in texts[:-1]) + texts[-1]
    for part in texts:
        whole = derived_from(part, whole)
    return whole


_VIEWS = {
    "subject": lambda mail: mail.raw.text("subject"),
    "from": lambda mail: next(iter(mail.raw.addresses("from")), None),
    "to": lambda mail: mail.raw.addresses("to"),
    "cc": lambda mail: mail.raw.addresses("cc"),
    "date": lambda mail: mail.raw.date(),
    "headers": lambda mail: Headers.joined(mail.raw.all()),
    "links": lambda mail: links_in(mail["body_text"] or "", mail["html_body"] or ""),
}
