"""Users' text as IMAP arguments, and mailbox names back."""

from __future__ import annotations

import re
from datetime import date
from typing import Any

from ...errors import Fault, suggest
from ...values import coerce
from ...values.data import as_bytes, decode_as, derived_from, from_base64, is_pending, to_base64
from .. import fields

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_CRITERIA = ("subject", "from", "to", "body", "since", "unseen")
_WORD = re.compile(r'"((?:[^"\\]|\\.)*)"|[^\s"()]+|\S')


def quoted(text: str) -> str | bytes:
    """Return a quoted string, or bytes for a literal if the text is not ASCII."""
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"' if text.isascii() else as_bytes(text)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)


def mailbox(name: str) -> str | bytes:
    """Encode a mailbox's name as modified UTF-7 (RFC 3501, 5.1.3)."""

    def shifted(run: re.Match[str]) -> str:
        return "&" + to_base64(as_bytes(run[0], "utf-16-be")).rstrip("=").replace("/", ",") + "-"

    return quoted(re.sub(r"[^ -~]+", shifted, name.replace("&", "&-")))


def mailbox_name(encoded: bytes) -> str:
    """Decode a name that the server listed. A part that is not modified UTF-7 stays as it is."""

    def unshifted(run: re.Match[str]) -> str:
        try:
            return from_base64(run[1].replace(",", "/")).decode("utf-16-be") if run[1] else "&"
        except (Fault, UnicodeError):
            return run[0]

    name = decode_as(encoded, "utf-8")
    decoded: str = derived_from(name, re.sub(r"&([A-Za-z0-9+,]*)-", unshifted, name))
    return decoded


def search_words(criteria: Any) -> list[str | bytes]:
    """Return the arguments of SEARCH for `criteria`, which is IMAP's own search text or a mapping."""
    if not isinstance(criteria, dict):
        return _text_words(coerce.line("criteria", criteria))
    words: list[str | bytes] = []
    for key, value in criteria.items():
        if key not in _CRITERIA:
            raise Fault(f"`criteria` has no key `{key}`", suggest(key, _CRITERIA))
        if is_pending(value):
            words.append(key.upper())
        elif key == "unseen":
            words.append("UNSEEN" if coerce.boolean(key, value) else "SEEN")
        elif key == "since":
            words += ["SINCE", _date(coerce.line(key, value))]
        else:
            # An empty text would match every mail.
            words += [key.upper(), quoted(fields.argument(key, value))]
    return words


def _text_words(text: str) -> list[str | bytes]:
    if re.match(r"(?i)\s*RETURN\b", text):
        raise Fault("`criteria` can't start with RETURN: the action needs the UIDs themselves", "remove that option")
    words: list[str | bytes] = []
    for match in _WORD.finditer(text):
        if match[0] in ('"', '""') or re.fullmatch(r"\{\d+\+?\}", match[0]):
            cause = "`criteria` has an empty or unclosed string, or a literal"
            raise Fault(cause, "for text that varies, use the mapping form: {subject: ...}")
        word = match[0] if match[0].isascii() else as_bytes(match[0] if match[1] is None else _unescaped(match[1]))
        touches = words and not text[match.start() - 1].isspace()
        if touches and isinstance(word, str) and isinstance(words[-1], str):
            words[-1] += word
        else:
            words.append(word)
    return words


def _date(text: str) -> str:
    if re.fullmatch(r"\d\d?-[A-Za-z]{3}-\d{4}", text):
        return text
    try:
        day = date.fromisoformat(text[:10])
    except ValueError:
        raise Fault("`since` must be a date", "write it as 2027-01-02") from None
    return f"{day.day}-{_MONTHS[day.month - 1]}-{day.year}"


def uid_set(uids: list[int]) -> str:
    return ",".join(map(str, uids))
