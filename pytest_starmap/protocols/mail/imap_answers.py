"""Reads the untagged responses of an IMAP server (RFC 3501, 7, and RFC 4731)."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ..base import BrokeOff
from .imap_words import mailbox_name

# A response as it arrives: lines, with a bytearray for each literal between them.
Untagged = list[bytes | bytearray]
_TOKEN = re.compile(rb'"((?:[^"\\]|\\.)*)"|([()])|(\{\d+\}$)|[^\s()"]+', re.DOTALL)
_UID_RANGE = re.compile(r"(\d{1,10})(?::(\d{1,10}))?")
_MOST_UIDS = 10_000_000


def _parsed(pieces: Untagged) -> list[Any]:
    """Return a response as nested lists, in which an atom is a str, and a quoted string or a literal is bytes."""
    open_lists: list[list[Any]] = [[]]
    for piece in pieces:
        if isinstance(piece, bytearray):
            open_lists[-1][-1:] = [bytes(piece)]
            continue
        for token in _TOKEN.finditer(piece):
            quoted, bracket, literal_size = token.groups()
            if bracket == b"(":
                open_lists[-1].append([])
                open_lists.append(open_lists[-1][-1])
            elif bracket:
                open_lists = open_lists[:-1] or open_lists
            elif literal_size:
                open_lists[-1].append(b"")  # the next piece takes its place, unless the literal is empty
            elif quoted is not None:
                open_lists[-1].append(re.sub(rb"\\(.)", rb"\1", quoted))
            else:
                open_lists[-1].append(token[0].decode(errors="replace"))
    return open_lists[0]


def _keyword(word: Any) -> str:
    return word.upper() if isinstance(word, str) else ""


def _named(responses: list[Untagged], name: str) -> Iterator[list[Any]]:
    """Yield what follows the name in each response of that name, such as `* LIST ...` or `* 7 FETCH ...`."""
    start = re.compile(rb"(?i)\* +(?:\d+ +)?%b\b" % name.encode())
    for first, *rest in responses:
        if match := start.match(first):
            yield _parsed([first[match.end() :], *rest])


def _unreadable(name: str) -> BrokeOff:
    return BrokeOff("protocol", f"the server's {name} response is not one that IMAP defines")


def capabilities(responses: list[Untagged]) -> set[str]:
    return {_keyword(word) for words in _named(responses, "CAPABILITY") for word in words}


def message_count(responses: list[Untagged]) -> int | None:
    counts = [int(match[1]) for first, *_ in responses if (match := re.match(rb"(?i)\* +(\d+) +EXISTS", first))]
    return counts[-1] if counts else None


def mailbox_names(responses: list[Untagged]) -> list[str]:
    names = []
    for words in _named(responses, "LIST"):
        # After the flags and the separator comes the name, and then perhaps a list of extended data.
        parts = [word if isinstance(word, bytes) else word.encode() for word in words[2:] if not isinstance(word, list)]
        if not parts:
            raise _unreadable("LIST")
        names.append(mailbox_name(b" ".join(parts)))
    return names


def found_uids(responses: list[Untagged]) -> list[int]:
    """Return the result of UID SEARCH. A word that can't be read is an error, or it would count as no match."""
    uids: set[int] = set()
    for words in _named(responses, "SEARCH"):
        for word in words:
            if not isinstance(word, list):  # a list holds extras, such as (MODSEQ 9)
                uids.update(_uid_range(_keyword(word), "SEARCH"))
    for words in _named(responses, "ESEARCH"):
        told = [_keyword(word) for word in words if not isinstance(word, list)]
        results = dict(zip(told[1::2], told[2::2], strict=False)) if told[:1] == ["UID"] else {}
        if "ALL" in results:
            for part in results["ALL"].split(","):
                uids.update(_uid_range(part, "ESEARCH"))
        elif told not in ([], ["UID"]) and results.get("COUNT") != "0":
            raise BrokeOff("protocol", f"the server's ESEARCH response lists no UIDs: {' '.join(told)[:100]}")
    return sorted(uids)


def _uid_range(text: str, response_name: str) -> range:
    if not (match := _UID_RANGE.fullmatch(text)):
        raise _unreadable(response_name)
    low, high = sorted((int(match[1]), int(match[2] or match[1])))
    if high - low > _MOST_UIDS:
        raise BrokeOff("limit", f"the search found more mails than our limit of {_MOST_UIDS:,}")
    return range(low, high + 1)


def fetched_mails(responses: list[Untagged]) -> dict[int, bytes]:
    """Return the mails by UID. A server may put in FETCH responses of its own, which only tell of changed flags."""
    mails = {}
    for words in _named(responses, "FETCH"):
        if not words or not isinstance(words[0], list):
            raise _unreadable("FETCH")
        items = dict(zip(map(_keyword, words[0][::2]), words[0][1::2], strict=False))
        uid, mail = _keyword(items.get("UID")), items.get("BODY[]")
        if uid.isdecimal() and isinstance(mail, bytes):
            mails[int(uid)] = mail
    return mails
