"""Makes a request's body, so that its bytes are what its headers say."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from ...templates.helpers import pairs
from ...values import compression
from ...values.data import Headers, Pending, as_bytes, as_text, is_pending, json_dumps
from .. import text
from ..base import Exchange
from ..payloads import files, raw_payload
from .hops import header_text
from .parameters import parameters

_JSON, _FORM, _MULTIPART = "application/json", "application/x-www-form-urlencoded", "multipart/form-data"
_FRAMING = frozenset(("content-length", "transfer-encoding", "content-encoding"))
_ON_PURPOSE = "to send a mismatch on purpose, give the bytes in `body_base64`"


def prepare(exchange: Exchange, name: str, headers: Headers) -> str:
    """Make the payload from the field `name`. Return its Content-Type, or make the one in `headers` fit."""
    request = exchange.request
    given = content_type = header_text(headers, "Content-Type")
    if name in ("form", "files") and isinstance(request.get("form", request[name]), Pending):
        return ""
    if name in ("json", "form", "files"):
        content_type = _with_boundary(_fitting_type(exchange, name, given))
        exchange.payload = _encoded(exchange, name, content_type)
    elif name in ("body", "body_text") and isinstance(request[name], str):
        exchange.payload = text.encode(request[name], text.label_for(request[name], given))
    else:
        exchange.payload = raw_payload(exchange, name)
    # Parts can't be read without their boundary, so for `files` even null gives way.
    if content_type != given and (given or (name == "files" and "Content-Type" in headers)):
        headers["Content-Type"] = content_type
    return "" if given else content_type


def is_multipart(request: dict[str, Any]) -> bool:
    """Return whether we write a finished request's body as parts."""
    return "files" in request or (
        "form" in request and _family(header_text(request["headers"], "Content-Type")) == _MULTIPART
    )


def form_parts(form: dict[str, Any]) -> Iterator[tuple[str, str, str | None]]:
    """Yield the name, text and type of each part that `form` gives. A mapping is a JSON part."""
    for name, values in form.items():
        for value in values if isinstance(values, list) else [values]:
            if value is not None:
                yield name, as_text(value), _JSON if isinstance(value, dict) else None


def _family(content_type: str) -> str:
    """Return which of the three kinds of body that we write a Content-Type announces, if any."""
    mime_type = content_type.partition(";")[0].strip().lower()
    if mime_type.startswith("multipart/"):
        return _MULTIPART
    if mime_type == _JSON or mime_type.endswith("+json"):
        return _JSON
    return _FORM if mime_type == _FORM else ""


def _fitting_type(exchange: Exchange, name: str, given: str) -> str:
    """Return the Content-Type for `json`, `form` or `files`: the given one if it fits, or else ours."""
    ours = {"json": _JSON, "form": _FORM, "files": _MULTIPART}[name]
    if not given:
        return ours
    family = _family(given)
    if name == "files":
        return given if family == _MULTIPART else ours
    if family in ("", ours) or (name == "form" and family == _MULTIPART):
        return given
    own = exchange.stated.get("headers")
    if isinstance(own, dict) and "Content-Type" in Headers(own):
        cause = f"the Content-Type is {given}, but `{name}` is sent as {ours}"
        raise exchange.fault(
            "headers", cause, f"remove the header, or use `{'form' if name == 'json' else 'json'}`; {_ON_PURPOSE}"
        )
    # The type was inherited, and meant for requests with another kind of body.
    return ours


def _with_boundary(content_type: str) -> str:
    if _family(content_type) != _MULTIPART or parameters(content_type).get("boundary"):
        return content_type
    return f"{content_type.rstrip('; ')}; boundary={os.urandom(16).hex()}"


def _encoded(exchange: Exchange, name: str, content_type: str) -> bytes:
    if name == "json":
        return text.encode(json_dumps(exchange.request["json"]), text.charset_of(content_type))
    if _family(content_type) == _MULTIPART:
        return _multipart(exchange, content_type, parameters(content_type)["boundary"])
    return form_text(exchange.request["form"], content_type).encode()


def form_text(form: dict[str, Any], content_type: str, safe: str = "") -> str:
    """Return a form as URL-encoded text, in the charset that its Content-Type names."""
    label = text.charset_of(content_type)
    encoded = [(text.encode(name, label), text.encode(value, label)) for name, value in pairs(form)]
    return urlencode(encoded, safe=safe)


def _multipart(exchange: Exchange, content_type: str, boundary: str) -> bytes:
    import httpx

    parts: list[Any] = [
        (name, (None, text.encode(value, text.charset_of(own_type or content_type)), own_type))
        for name, value, own_type in form_parts(exchange.request.get("form", {}))
    ]
    parts += [(file.field, (file.name, file.data, file.content_type)) for file in files(exchange, "files")]
    delimiter = as_bytes(f"--{boundary}")
    if not boundary.isascii() or any(b"\n" + delimiter in b"\n" + data for _, (_, data, _) in parts):
        cause = "the boundary in the Content-Type is not ASCII, or starts a line in one of the parts"
        raise exchange.fault("headers", cause, "leave the boundary out, and one is chosen")
    if not parts:
        return delimiter + b"--\r\n"
    return httpx.Request("POST", "", files=parts, headers={"Content-Type": f"{_MULTIPART}; boundary={boundary}"}).read()


def check_framing(exchange: Exchange, name: str | None, headers: Headers) -> None:
    """Refuse a stated length or coding that the body would not have."""
    if _FRAMING.isdisjoint(map(str.lower, headers)) or is_pending(exchange.request):
        return
    length, transfer = header_text(headers, "Content-Length"), header_text(headers, "Transfer-Encoding")
    coding = header_text(headers, "Content-Encoding").lower()
    raw = "`kind: tcp` sends any bytes"
    if headers.get("Transfer-Encoding") is not None and transfer.lower() != "chunked":
        raise exchange.fault("headers", "the only Transfer-Encoding that can be sent is chunked", f"remove it; {raw}")
    if transfer and length:
        raise exchange.fault("headers", "the request has both Transfer-Encoding and Content-Length", f"keep one; {raw}")
    if headers.get("Content-Length") is not None and length != str(size := len(exchange.payload or b"")):
        cause = f"the Content-Length is {length}, but the body has {size} bytes"
        raise exchange.fault("headers", cause, f"remove the header, and the right one is sent; {raw}")
    is_text = name in ("json", "form", "files") or (
        name in ("body", "body_text") and isinstance(exchange.request[name], str)
    )
    if is_text and coding in compression.CODINGS:
        cause = f"the Content-Encoding is {coding}, but `{name}` is not compressed"
        raise exchange.fault("headers", cause, "remove the header, or give the bytes in `body_file` or `body_base64`")
