"""Turns bytes into text as a browser or a mail client does, and text into the bytes that a label promises."""

from __future__ import annotations

import codecs
import re

import webencodings

_XML_DECLARATION = re.compile(rb"""\s*<\?xml\s[^>]*?\bencoding\s*=\s*["']([\w.:-]+)["']""")
# A browser looks for <meta charset> in the head, which is at the start of the page.
_HEAD_BYTES = 16_384


def decode(data: bytes, label: str = "", mime_type: str = "") -> str:
    """Return the text of a body, given the `charset` and the type that came with it.

    A byte order mark decides first, then the label, then the document's own declaration. The default is UTF-8.
    """
    encoding = _encoding(label) or _declared(data, mime_type) or webencodings.UTF8
    if encoding.name == "gbk":
        # The standard reads GBK with the decoder of its superset, which webencodings leaves out.
        encoding = webencodings.lookup("gb18030")
    return str(webencodings.decode(data, encoding)[0])


def codec_of(label: str) -> str | None:
    """Return the name of the Python codec that writes text for a label, or None if the label is unknown."""
    encoding = _encoding(label)
    return str(encoding.codec_info.name) if encoding else None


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
    from lxml import etree

    page = etree.fromstring(head, etree.HTMLParser(encoding="iso-8859-1"))
    for meta in () if page is None else page.iter("meta"):
        label = meta.get("charset", "")
        if not label and meta.get("http-equiv", "").lower() == "content-type":
            label = charset_of(meta.get("content", ""))
        if _encoding(label):
            return label
    return ""


def charset_of(content_type: str) -> str:
    """Return the `charset` parameter of a Content-Type, or an empty text."""
    match = re.search(r"""(?i)\bcharset\s*=\s*["']?([^\s"';,]*)""", content_type)
    return match[1] if match else ""
