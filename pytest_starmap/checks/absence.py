"""Tells whether not finding something is evidence that it is not there.

A search that could not have succeeded proves nothing. Each `why_` function returns the reason for that, or "".
"""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

from ..errors import Fault, one_typo_from
from ..values.data import GARBLED, MISSING, Garbled, Lazy, a_type, equal, is_empty, try_json, type_name

OTHER_ACCENTS = "they look the same, but one has its accents as separate characters (Unicode NFD)"
ONLY_KEYS = "on an object it looks only at the keys, and this is one of the values"
_JSON_ESCAPES = re.compile(r"(?:\\[\\/]|\\u(?!00[0-7])[0-9a-fA-F]{4})++")
_COMPARED_WHOLE = "objects are compared whole, and these have other keys; check one key, or filter with [?key == value]"


class NoEvidence(Fault):
    """A filter or query found nothing, and could not have. It makes the path a broken miss, not the starmap faulty."""


def is_blank(value: Any) -> bool:
    """Return whether the value is one that servers put where a value of any type is lacking."""
    return value is False or is_empty(value)


def is_garbled(value: Any) -> bool:
    """Return whether any text in the value could not be decoded."""
    if isinstance(value, dict):
        return any(map(is_garbled, value)) or any(map(is_garbled, value.values()))
    return any(map(is_garbled, value)) if isinstance(value, list) else isinstance(value, Garbled)


def resembling(name: str, known: Iterable[str]) -> list[str]:
    """Return the known names of which this one may be a misspelling."""
    plain = _plain_name(name)
    return [other for other in known if other != name and _one_slip_apart(plain, _plain_name(other))]


def respelled(name: str, known: Iterable[str]) -> list[str]:
    """Return the known names that are this one in another style, as `userId` is `user_id`. `_id` is not `id`."""
    alike = (other for other in known if other != name and _plain_name(other) == _plain_name(name))
    return [other for other in alike if other[:1].lower() == name[:1].lower()]


def _plain_name(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def _one_slip_apart(left: str, right: str) -> bool:
    if left in (right, right[::-1]):
        return True
    # `x` and `y` are names of their own, and so are `line1` and `line2`.
    if max(len(left), len(right)) < 3 or re.sub(r"\d", "", left) == re.sub(r"\d", "", right):
        return False
    return one_typo_from(left, [right]) is not None


def keys_of(value: Any) -> list[str]:
    """Return an object's keys without computing its lazy fields. Any other value has none."""
    if not isinstance(value, dict):
        return []
    return [
        key for key in (*dict.keys(value), *(value.makers if isinstance(value, Lazy) else ())) if isinstance(key, str)
    ]


def _same_but_for_type(left: Any, right: Any) -> bool:
    """Return whether two values say the same, as 1, "1", true and [1] do."""
    if isinstance(left, dict) and isinstance(right, dict):
        return len(left) == len(right) and _covers(left, right)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_same_but_for_type, left, right))
    if type_name(left) == type_name(right):
        return equal(left, right)
    return left is not None and right is not None and bool(_untyped(left) == _untyped(right))


def _untyped(value: Any) -> Any:
    if isinstance(value, list) and len(value) == 1:
        return _untyped(value[0])
    if isinstance(value, str) and (parsed := try_json(value.lower())) is not MISSING:
        return parsed
    return value


def _covers(whole: dict[str, Any], part: dict[str, Any]) -> bool:
    return all(key in whole and _same_but_for_type(whole[key], value) for key, value in part.items())


def differ_only_in_accents(left: Any, right: Any) -> bool:
    """Return whether two texts look the same, one with composed letters and one with separate accents."""
    if not (isinstance(left, str) and isinstance(right, str)) or left.isascii() or left == right:
        return False
    return normalize("NFC", left) == normalize("NFC", right)


def why_never_equal(actual: Any, expected: Any) -> str:
    """Return why it means nothing that two values differ. Null may stand in for any type."""
    if actual is None or expected is None:
        return ""
    if type_name(actual) != type_name(expected):
        return f"can't compare {a_type(actual)} with {a_type(expected)}"
    if not is_empty(expected) and (is_garbled(actual) or is_garbled(expected)):
        return GARBLED
    if differ_only_in_accents(actual, expected):
        return OTHER_ACCENTS
    if isinstance(actual, dict | list) and _same_but_for_type(actual, expected):
        return "they differ only in the types of their parts"
    if expected and isinstance(expected, dict) and _covers(actual, expected):
        return _COMPARED_WHOLE
    return ""


def why_not_in_text(wanted: str, text: str) -> str:
    """Return why it means nothing that a text lacks another."""
    if isinstance(text, Garbled) or isinstance(wanted, Garbled):
        return GARBLED
    if not wanted.isascii():
        if normalize("NFC", wanted) in normalize("NFC", text):
            return OTHER_ACCENTS
        if _as_latin1(wanted) in text:
            return "it is there in UTF-8, but the server declared Latin-1"
        if html.escape(wanted) == wanted and wanted in html.unescape(text):
            return "it is there in character references such as &#233;; check the text that |xpath gives"
    if wanted in text.replace("\0", ""):
        return "it is there with zero bytes in it, as in UTF-16 that the server did not declare"
    # An escaped `<` is left alone, since that escape may be just what the check is about.
    if "\\" in text and ("/" in wanted or not wanted.isascii()):
        if wanted in _JSON_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text):
            return "it is there in JSON's escapes; check the parsed value, as under `body_json`"
    return ""


def _as_latin1(text: str) -> str:
    """Return what the text's UTF-8 looks like under the label Latin-1, which on the web means Windows-1252."""
    return "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in text.encode(errors="replace"))


def why_disguised(wanted: Any, values: list[Any]) -> str:
    """Return why a value may be among others that don't equal it: under another type, or undecoded."""
    if wanted is None:
        return ""
    if not is_empty(wanted) and (is_garbled(values) or is_garbled(wanted)):
        return GARBLED
    for value in values:
        is_plainly_other = type(value) is type(wanted) and not isinstance(value, dict | list)
        if differ_only_in_accents(wanted, value) or (not is_plainly_other and _same_but_for_type(value, wanted)):
            return why_never_equal(wanted, value)
    return ""


def why_never_among(wanted: Any, values: list[Any]) -> str:
    """Return why it means nothing that none of the values equals the wanted one."""
    present = [value for value in values if value is not None]
    if wanted is None or not present:
        return ""
    if reason := why_disguised(wanted, present):
        return reason
    kind = type_name(wanted)
    alike = [value for value in present if type_name(value) == kind]
    if not alike:
        return why_never_equal(wanted, present[0])
    if isinstance(wanted, dict):
        has_same_keys = any(value.keys() == wanted.keys() for value in alike)
        if not has_same_keys or (wanted and any(_covers(value, wanted) for value in alike)):
            return _COMPARED_WHOLE
    return ""


def why_never_selected(op: str, expected: Any, values: list[Any]) -> str:
    """Return why it means nothing that a filter passed none of the values that its path found."""
    if op == "in":
        disguised = next(filter(None, (why_disguised(option, values) for option in expected)), "")
        reasons = [why_never_among(option, values) for option in expected if option is not None]
        return disguised or (reasons[0] if reasons and all(reasons) else "")
    if op == "contains":
        elements = [element for value in values if isinstance(value, list) for element in value]
        if reason := why_never_among(expected, elements):
            return reason
        if any(expected in value.values() for value in values if isinstance(value, dict)):
            return ONLY_KEYS
    if op in ("subset", "matches") and isinstance(expected, dict):
        for key, part in expected.items():
            if not (parts := [value[key] for value in values if isinstance(value, dict) and key in value]):
                return f"finds no element that has `{key}`"
            if op == "subset" and (reason := why_never_selected(op, part, parts)):
                return reason
        if op == "matches" and not any(isinstance(value, dict) and value.keys() <= expected.keys() for value in values):
            return _COMPARED_WHOLE
    elif op in ("eq", "subset"):
        return why_never_among(expected, values)
    return GARBLED if op not in ("type", "empty", "not_exists") and is_garbled(values) else ""
