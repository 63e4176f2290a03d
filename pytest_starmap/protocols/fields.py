"""Checks for the kinds of request fields that protocols share."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable
from typing import Any

from ..checks.evaluation import Test
from ..errors import Fault, suggest
from ..values import coerce
from ..values.data import Headers, Pending, as_bytes, from_base64, from_hex, is_pending, json_dumps

FieldCheck = Callable[[str, Any], Any]
_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")


def _token(what: str, text: str) -> str:
    if not _TOKEN.fullmatch(text):
        raise Fault(f"{text!r} is not a valid {what}", "use ASCII letters, digits and `-`")
    return text


def method(name: str, value: Any) -> str:
    """Check an HTTP method, and return it in upper case."""
    return _token("method", coerce.text(name, value)).upper()


def header_text(name: str, value: Any) -> str:
    """Check text that goes into a header."""
    if _CONTROL.search(text := coerce.line(name, value)):
        raise Fault(f"`{name}` holds a control character or half a character, which a header can't carry")
    return text if isinstance(text, Pending) else text.strip(" \t")


def headers(name: str, value: Any) -> Headers:
    """Check a mapping of headers. Null stays, because it also removes a default header."""
    checked = Headers()
    for key, part in coerce.mapping(name, value).items():
        if _token("header name", key) in checked:
            raise Fault(f"the header {key} is given twice", "a list of values repeats a header")
        if isinstance(part, list):
            checked[key] = [header_text(key, element) for element in part]
        else:
            checked[key] = None if part is None else header_text(key, part)
    return checked


def pairs(name: str, value: Any) -> dict[str, Any]:
    """Check a mapping, and leave out its nulls."""
    return {key: part for key, part in coerce.mapping(name, value).items() if part is not None}


def cookies(name: str, value: Any) -> dict[str, str]:
    """Check a mapping of cookies."""
    checked = {_token("cookie name", key): header_text(key, part) for key, part in pairs(name, value).items()}
    for key, text in checked.items():
        if ";" in text:
            raise Fault(f"the cookie {key} holds `;`, which would start another", "encode it with urlencode()")
    return checked


def one_of(name: str, value: Any, keys: tuple[str, ...], also: tuple[str, ...] = ()) -> str:
    """Return the one key of `keys` that a mapping has."""
    for key in coerce.mapping(name, value):
        if key not in keys + also:
            raise Fault(f"`{name}` has no key `{key}`", suggest(key, keys + also))
    if len(given := [key for key in keys if key in value]) != 1:
        raise Fault(f"`{name}` needs exactly one of {', '.join(keys)}")
    return given[0]


def auth(name: str, value: Any) -> dict[str, Any]:
    """Check `auth`. The keys of `oauth2` and `aws_sigv4` are checked where those are used."""
    kind = one_of(name, value, ("bearer", "basic", "digest", "oauth2", "aws_sigv4"))
    if kind in ("oauth2", "aws_sigv4"):
        return {kind: coerce.mapping(kind, value[kind])}
    if kind == "bearer":
        if not (token := header_text(kind, value[kind])):
            raise Fault("`bearer` is empty")
        return {kind: token}
    if not isinstance(value[kind], list) or len(value[kind]) != 2:
        raise coerce.wrong(kind, "[username, password]", value[kind])
    user, password = (coerce.text(kind, part) for part in value[kind])
    if ":" in user and kind == "basic":
        raise Fault("in Basic auth, a user name can't hold `:`")
    return {kind: [user, password]}


def listed(check: FieldCheck) -> FieldCheck:
    """Return a check that takes one value or a list of them, and gives a list."""
    return lambda name, value: [check(name, part) for part in (value if isinstance(value, list) else [value])]


def content(name: str, value: Any) -> str | bytes:
    """Check a payload, which is text or bytes."""
    if isinstance(value, dict | list):
        raise coerce.wrong(name, "text or bytes", value, "for JSON, use `json` or json_dumps()")
    return value if isinstance(value, bytes) else coerce.text(name, value)


def encoded(name: str, value: Any) -> str:
    """Check hex or Base64. YAML may have read it as a number, whose spelling is kept."""
    text = coerce.text(name, value)
    if not isinstance(text, Pending):
        (from_hex if name.endswith("hex") else from_base64)(text)
    return text


def file_entry(name: str, value: Any) -> dict[str, Any]:
    """Check an upload or an attachment."""
    source = one_of(name, value, ("text", "base64", "path"), ("field", "filename", "content_type"))
    if "filename" not in value and source != "path" and not value.keys() >= {"field", "content_type"}:
        fix = "for a part that is no file, give its `field` and `content_type`" if name == "files" else ""
        raise Fault(f"each of `{name}` needs a `filename`", fix)
    checks = {"text": content, "base64": encoded}
    return {key: checks.get(key, coerce.line)(key, part) for key, part in value.items()}


def send_entry(name: str, value: Any) -> Any:
    """Check an entry of `sends`."""
    if not isinstance(value, dict):
        return content(name, value)
    try:
        kind = one_of(name, value, ("json", "hex", "base64", "expect"))
    except Fault as fault:
        raise Fault(fault.cause, "an entry is text, {json: ...}, {hex: ...}, {base64: ...} or {expect: ...}") from None
    checks: dict[str, FieldCheck] = {"json": lambda _, data: data, "expect": filled}
    return {kind: checks.get(kind, encoded)(kind, value[kind])}


def message_of(entry: Any) -> str | bytes:
    """Return what an entry of `sends` puts on the wire."""
    if not isinstance(entry, dict):
        return entry  # type: ignore[no-any-return]
    ((kind, value),) = entry.items()
    if kind == "json":
        return json_dumps(value)
    return as_bytes(value) if is_pending(value) else (from_hex if kind == "hex" else from_base64)(value)


def filled(name: str, value: Any) -> str:
    """Check text that may not be empty."""
    if not (text := coerce.text(name, value)):
        raise Fault(f"`{name}` is empty")
    return text


def argument(name: str, value: Any) -> str:
    """Check one line of text that may not be empty."""
    return filled(name, coerce.line(name, value))


def host(name: str, value: Any) -> str:
    """Check a host's name or address, and return it without brackets."""
    text = argument(name, value).strip()
    if re.search(r"[\s/@]", text) or text.count(":") == 1:
        raise Fault(f"`{name}` must be only a name or an address", "give the port in `port`, or use `url`")
    return text.strip("[]")


def port(name: str, value: Any) -> int:
    """Check a port number."""
    if (number := coerce.count(name, value)) > 65535:
        raise coerce.wrong(name, "at most 65535", number)
    return number


def _flag_or(check: FieldCheck) -> FieldCheck:
    def either(name: str, value: Any) -> Any:
        is_flag = isinstance(value, bool) or (isinstance(value, str) and value.lower() in ("true", "false"))
        return coerce.boolean(name, value) if is_flag else check(name, value)

    return either


def _tls_mode(name: str, value: Any) -> str:
    if value not in ("implicit", "starttls"):
        raise Fault(f"`{name}` must be implicit, starttls or false")
    return str(value)


def cert(name: str, value: Any) -> list[str]:
    """Check a client certificate: one file, or the certificate and its key."""
    if len(paths := listed(argument)(name, value)) not in (1, 2):
        raise coerce.wrong(name, "a file or [certificate, key]", value)
    return paths  # type: ignore[no-any-return]


def encoding(name: str, value: Any) -> str:
    """Check the name of a text encoding, and return Python's name for it."""
    try:
        b"".decode(text := codecs.lookup(coerce.text(name, value)).name)
        "a".encode(text)
    except (LookupError, ValueError):
        raise Fault(f"unknown encoding `{value}`", "use one such as utf-8, gbk or latin-1") from None
    return text


def until(name: str, value: Any) -> Test:
    """Check that `until` is a check that the parser has read."""
    if not isinstance(value, Test):
        raise Fault(f"`{name}` must be a one-line check, written in the step", "write `until: event == done`")
    return value


verify = _flag_or(argument)
tls = _flag_or(_tls_mode)
