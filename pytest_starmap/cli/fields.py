"""From a request as it goes over the wire to the fields that a person would write for it.

A readable field (`params`, `form`, `json`, `auth`) is chosen only if it sends the same again.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from urllib.parse import parse_qsl, quote, quote_plus

from .. import limits
from ..errors import Fault
from ..values.data import MISSING, json_dumps, to_base64, try_json
from .text import Value

FORM = "application/x-www-form-urlencoded"
# With such a header, even the white space in a JSON body counts.
_SIGNS_THE_BODY = re.compile(r"(?i)sign|digest|hmac|md5|sha-?\d|checksum")


def http_fields(
    method: str, url: str, headers: Iterable[tuple[str, str | None]], body: bytes | None = None
) -> dict[str, Value]:
    """Return the fields of a request. A header whose value is None is one that must not be sent."""
    stated = _without_repeated_names(headers)
    fields: dict[str, Value] = {"method": method, **_url_fields(url)}
    if method == "GET" and body is None:
        del fields["method"]
    _take(stated, "content-length")
    if bearer := re.fullmatch(r"Bearer (\S+)", header_value(stated, "authorization")):
        _take(stated, "authorization")
        fields["auth"] = {"bearer": bearer[1]}
    content = {} if body is None else _body_fields(body, stated)
    return fields | ({"headers": stated} if stated else {}) | content


def header_value(headers: dict[str, Value], name: str) -> str:
    """Return the text of the header with this lower-case name, or nothing."""
    return next((value for key, value in headers.items() if key.lower() == name and isinstance(value, str)), "")


def grouped(pairs: Iterable[tuple[str, Value]]) -> dict[str, Value]:
    """Return the pairs as a mapping, with a list for a name that repeats."""
    lists: dict[str, list[Value]] = {}
    for name, value in pairs:
        lists.setdefault(name, []).append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in lists.items()}


def _without_repeated_names(headers: Iterable[tuple[str, str | None]]) -> dict[str, Value]:
    spelling: dict[str, str] = {}
    return grouped((spelling.setdefault(name.lower(), name), value) for name, value in headers)


def _take(headers: dict[str, Value], name: str) -> None:
    for key in [key for key in headers if key.lower() == name]:
        del headers[key]


def _url_fields(url: str) -> dict[str, Value]:
    url = url.partition("#")[0]
    start, _, query = url.partition("?")
    params = _exact_pairs(query, spaces="%20")
    return {"url": start, "params": params} if params else {"url": url}


def _exact_pairs(encoded: str, spaces: str) -> dict[str, Value] | None:
    """Return the pairs of a query or a form, if encoding them gives the same text again."""
    encode = quote_plus if spaces == "+" else quote
    pairs = grouped(parse_qsl(encoded, keep_blank_values=True))
    again = (
        f"{encode(name, safe='', errors='replace')}={encode(value, safe='', errors='replace')}"
        for name, values in pairs.items()
        for value in (values if isinstance(values, list) else [values])
    )
    if not pairs or "&".join(again) != encoded:
        return None
    return {
        name: list(map(_unquoted, value)) if isinstance(value, list) else _unquoted(value)
        for name, value in pairs.items()
    }


def _unquoted(text: str) -> Value:
    """Return a whole number or a boolean for text that spells one, since that is sent alike and needs no quotes."""
    return json.loads(text) if re.fullmatch(r"true|false|0|[1-9][0-9]{0,14}", text) else text


def _body_fields(body: bytes, headers: dict[str, Value]) -> dict[str, Value]:
    """Return the field for a body, and take a Content-Type that the field implies out of the headers."""
    try:
        text = body.decode()
    except UnicodeDecodeError:
        return {"body_base64": to_base64(body)}
    content_type = header_value(headers, "content-type")
    if header_value(headers, "content-encoding") or _would_be_recoded(text, content_type):
        return {"body_base64": to_base64(body)}
    is_signed = any(_SIGNS_THE_BODY.search(name) for name in headers)
    if "json" in content_type.lower() and (data := _same_json(text, is_signed)) is not MISSING:
        field, implied = {"json": data}, "application/json"
    elif content_type.lower().startswith(FORM) and (form := _exact_pairs(text, spaces="+")):
        field, implied = {"form": form}, FORM
    else:
        return {"body_text": text}
    if content_type == implied:
        _take(headers, "content-type")
    return field


def _would_be_recoded(text: str, content_type: str) -> bool:
    """Return whether the text would be sent as other bytes, in the charset that the request or the text declares."""
    declared = re.search(r'(?i)charset="?([\w-]+)', content_type) or re.match(r"<\?xml[^>]*encoding=.([\w-]+)", text)
    charset = declared[1].lower().replace("-", "") if declared else "utf8"
    return charset.startswith(("utf16", "utf32")) or (charset != "utf8" and not text.isascii())


def _same_json(text: str, byte_for_byte: bool) -> Value:
    """Return the object or list in the text, or MISSING if `json` would send other keys or other digits."""
    data = try_json(text)
    if not isinstance(data, dict | list) or _depth(data) > limits.NESTING // 2:
        return MISSING
    try:
        sent = json_dumps(data).encode().decode()
        is_same = sent == text if byte_for_byte else _spelled(sent) == _spelled(text)
    except (Fault, ValueError):
        return MISSING
    return data if is_same else MISSING


def _spelled(text: str) -> object:
    """Return JSON as it is written, but for its white space and its escapes."""
    return json.loads(text, object_pairs_hook=tuple, parse_float=str.encode, parse_int=str.encode)


def _depth(data: Value) -> int:
    depth, level = 0, [data]
    while level := [each for each in level if isinstance(each, dict | list)]:
        level = [inner for each in level for inner in (each.values() if isinstance(each, dict) else each)]
        depth += 1
    return depth
