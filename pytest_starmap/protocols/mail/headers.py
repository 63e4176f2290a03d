"""Decodes the headers of a received mail."""

from __future__ import annotations

import binascii
import email.policy
import itertools
import re
from collections.abc import Iterator
from email.message import Message
from typing import Any

from ...errors import Fault
from ...values.data import Garbled, from_base64, to_base64
from .. import text

_ENCODED_WORD = re.compile(r"=\?([\w.:-]+)(?:\*[\w-]*)?\?([bq])\?([ ->@-~]*)\?=", re.ASCII | re.IGNORECASE)
_ENCODED_WORDS = re.compile(rf"{_ENCODED_WORD.pattern}(?:\s*{_ENCODED_WORD.pattern})*", _ENCODED_WORD.flags)
_PARAMETER_LABEL = re.compile(r"""(\*(?:0\*)?="?)([\w.:-]+)(?=')""")  # as in filename*=gb2312''%B1%A8


class MailHeaders:
    """The headers of a mail or of one part. `label` is the charset to try for bytes that are not UTF-8."""

    def __init__(self, part: Message, label: str) -> None:
        self._raw = list(part.raw_items())
        self._label = label

    def text(self, name: str) -> str | None:
        return next(map(_as_text, self._named(name)), None)

    def all(self) -> Iterator[tuple[str, str]]:
        return ((name, _as_text(self._parsed(name, raw))) for name, raw in self._raw)

    def addresses(self, name: str) -> list[str]:
        return [address.addr_spec for header in self._named(name) for address in getattr(header, "addresses", ())]

    def date(self) -> str | None:
        moment = getattr(next(self._named("date"), None), "datetime", None)
        return moment.isoformat() if moment else None

    def filename(self) -> str:
        for header, parameter in (("content-disposition", "filename"), ("content-type", "name")):
            for name, raw in self._raw:
                if name.lower() == header and parameter in raw.lower():
                    if found := getattr(self._parsed(name, raw), "params", {}).get(parameter):
                        return _as_text(found)
        return ""

    def _named(self, wanted: str) -> Iterator[Any]:
        return (self._parsed(name, raw) for name, raw in self._raw if name.lower() == wanted)

    def _parsed(self, name: str, raw: str) -> Any:
        """Return the library's header object. It reads charsets by Python's names, so it is given only those."""
        data = re.sub(r"\r?\n", "", raw).encode(errors="surrogateescape")
        line = text.decode(data, "utf-8")
        if "\ufffd" in line and self._label:
            line = text.decode(data, self._label)
        line = _ENCODED_WORDS.sub(_in_utf8, line)
        if name.lower().startswith("content-"):
            line = _PARAMETER_LABEL.sub(lambda match: match[1] + (text.codec_of(match[2]) or "utf-8"), line)
        try:
            return email.policy.default.header_factory(name, line)
        except Exception:  # the standard parser raises all sorts on malformed headers
            return line


def _in_utf8(run: re.Match[str]) -> str:
    """Rewrite adjacent encoded words as one in UTF-8. Senders cut them anywhere, even inside a character."""
    decoded = ""
    try:
        for label, words in itertools.groupby(_ENCODED_WORD.findall(run[0]), lambda word: word[0].lower()):
            decoded += text.decode(b"".join(_bytes_of(encoding, word) for _, encoding, word in words), label)
    except Fault:
        return run[0]
    return f"=?utf-8?b?{to_base64(decoded.encode(errors='replace'))}?="


def _bytes_of(encoding: str, word: str) -> bytes:
    return from_base64(word) if encoding in "bB" else binascii.a2b_qp(word, header=True)


def _as_text(header: Any) -> str:
    value = str(header)
    return Garbled(value) if "\ufffd" in value else value
