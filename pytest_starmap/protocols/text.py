"""Turns bytes into text as a browser or a mail client does, and text into the bytes that a label promises."""

from __future__ import annotations

import codecs
import contextlib
import re

import webencodings

from ..errors import Fault
from ..values.data import Garbled
from ..values.markup import parse_html
from . import charsets

_XML_DECLARATION = re.compile(rb"""\s*<\?xml\s[^>]*?\bencoding\s*=\s*["']([\w.:-]+)["']""")
_CHARSET = re.compile(r"""(?i)\bcharset\s*=\s*["']?([^\s"';,]*)""")
# A browser looks for <meta charset> in the head, which is at the start of the page.
_HEAD_BYTES = 16_384
# The standard reads these with a wider decoder than the one that webencodings gives.
_SUPERSETS = {"gbk": "gb18030", "iso-2022-jp": "iso2022_jp_ext"}
_WIDE_XML = {b"<\0?\0": "utf-16le", b"\0<\0?": "utf-16be"}


def decode(data: bytes, label: str = "", mime_type: str = "") -> str:
    """Return the text of a body, given the `charset` and the type that came with it.

    A byte order mark decides first, then the label, then the document's own declaration. The default is UTF-8.
    If the bytes don't fit, the text is Garbled.
    """
    encoding = _encoding(label) or _declared(data, mime_type) or webencodings.UTF8
    if superset := _SUPERSETS.get(encoding.name):
        encoding = webencodings.Encoding(encoding.name, codecs.lookup(superset))
    try:
        return str(webencodings.decode(data, encoding, "strict")[0])
    except UnicodeError:
        decoded = str(webencodings.decode(data, encoding, charsets.error_handler(encoding.name))[0])
        return Garbled(decoded) if "\ufffd" in decoded else decoded


def encode(text: str, label: str = "") -> bytes:
    """Return text as the bytes that a label promises, which are UTF-8 if there is none."""
    codec = codec_of(label) if label else "utf-8"
    if codec is None and not text.isascii():
        raise Fault(f"the text can't be written in the unknown charset `{label}`", "use one such as utf-8 or gbk")
    try:
        return text.encode(codec or "ascii")
    except UnicodeEncodeError as error:
        cause = f"the text has the character U+{ord(text[error.start]):04X}, which {label or 'utf-8'} can't hold"
        raise Fault(cause, "state `charset=utf-8`, or leave the character out") from None


def label_for(document: str, content_type: str) -> str:
    """Return the charset that a document is said to be in, by its Content-Type or else by its XML declaration."""
    declared = _XML_DECLARATION.match(document[:200].encode("ascii", "replace"))
    return charset_of(content_type) or (declared[1].decode() if declared else "")


def codec_of(label: str) -> str | None:
    """Return the name of the Python codec that writes text for a label, or None if the label is unknown."""
    encoding = _encoding(label)
    if encoding is None:
        return None
    # Browsers read these labels generously, but servers take them at their word.
    with contextlib.suppress(LookupError):
        if (exact := codecs.lookup(label).name) in ("ascii", "iso8859-1", "utf-16"):
            return exact
    return str(encoding.codec_info.name)


def _encoding(label: str) -> webencodings.Encoding | None:
    """Look a label up in the WHATWG table, and then among Python's names, such as `cp936` and `latin-1`."""
    if not label or not label.isascii():
        return None
    encoding = webencodings.lookup(label)
    # The table's "replacement" stands for charsets that browsers refuse to read, though mail uses them.
    if encoding and encoding.name != "replacement":
        return encoding
    try:
        b"a".decode(label, "replace")
    except (LookupError, ValueError):
        return None
    codec = codecs.lookup(label)
    return webencodings.Encoding(codec.name, codec)


def _declared(data: bytes, mime_type: str) -> webencodings.Encoding | None:
    """Return the encoding that an XML or HTML document states for itself."""
    if data[:4] in _WIDE_XML:
        return _encoding(_WIDE_XML[data[:4]])
    label = ""
    if match := _XML_DECLARATION.match(data):
        label = match[1].decode()
    elif mime_type in ("text/html", "application/xhtml+xml", ""):
        label = _meta_charset(data[:_HEAD_BYTES])
    encoding = _encoding(label)
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    return None if encoding and encoding.name.startswith(("utf-16", "utf-32")) else encoding


def _meta_charset(head: bytes) -> str:
    if b"<meta" not in head.lower():
        return ""
    for meta in parse_html(head.decode("latin-1")).iter("meta"):
        label: str = meta.get("charset", "")
        if not label and meta.get("http-equiv", "").lower() == "content-type":
            label = charset_of(meta.get("content", ""))
        if _encoding(label):
            return label
    return ""


def charset_of(content_type: str) -> str:
    """Return the `charset` parameter of a Content-Type, or an empty text."""
    match = _CHARSET.search(content_type)
    return match[1] if match else ""
