"""Reads the entries of a HAR file, as browsers and proxies write them."""

from __future__ import annotations

import base64
import contextlib
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import unquote_plus, urlencode

from ...errors import Fault
from ...protocols import urls
from ..fields import FORM
from ..inputs import InputFile

_HOW_TO_GET_ONE = "export it from the Network tab of a browser's developer tools, as HAR"
Pairs = list[tuple[str, str]]


@dataclass(frozen=True, slots=True)
class Upload:
    """A part of a multipart body. Browsers leave out the content of files."""

    field: str
    text: str
    filename: str | None = None
    content_type: str = ""


@dataclass(frozen=True, slots=True, eq=False)
class Recorded:
    """One request and its answer."""

    method: str
    url: str
    headers: Pairs
    cookies: Pairs
    body: bytes | None
    uploads: list[Upload]  # only if the file has a multipart body in parts, and not as text
    lost_body: bool  # the request had a body that the file does not hold
    resource_type: str  # what the browser wanted it for, such as `image` or `fetch`
    status: int
    answer_headers: Pairs
    answer_cookies: Pairs
    answer_type: str
    answer_text: str

    def header(self, name: str) -> str:
        return _first(self.headers, name)

    @property
    def may_make_values(self) -> bool:
        """Whether the request changes data, so that the values in its answer are likely new on each run."""
        return self.method not in ("GET", "HEAD") or self.status // 100 == 3

    @property
    def origin(self) -> str:
        """The scheme, host and port, as the URL spells them."""
        return urls.scheme_of(self.url) + "://" + self.url.partition("://")[2].split("/")[0].split("?")[0]


def read_entries(file: InputFile) -> list[Recorded]:
    """Return the entries in the order in which their requests began."""
    data = file.json(_HOW_TO_GET_ONE)
    log = data.get("log") if isinstance(data, dict) else None
    if not isinstance(log, dict) or not isinstance(entries := log.get("entries"), list):
        raise file.fault("the file is not a HAR: it has no list `log.entries`", _HOW_TO_GET_ONE)
    found = []
    for number, entry in enumerate(entries, 1):
        try:
            found.append((_recorded(entry), entry.get("startedDateTime")))
        except Fault as fault:
            raise file.fault(f"entry {number}: {fault.cause}", _HOW_TO_GET_ONE) from None
    # Without a usable time in every entry, the order in the file is the best that there is.
    with contextlib.suppress(TypeError, ValueError):
        found = sorted(found, key=lambda pair: datetime.fromisoformat(pair[1]))
    return [recorded for recorded, _ in found]


def _part(holder: Any, key: str, kind: type) -> Any:
    """Return a field, or an empty value of its type if the field is left out or null."""
    if not isinstance(holder, dict):
        raise Fault(f"an object with `{key}` is expected")
    if (value := holder.get(key)) is None:
        return kind()
    if not isinstance(value, kind):
        raise Fault(f"`{key}` has the wrong type")
    return value


def _pairs(holder: Any, key: str) -> Pairs:
    return [(_part(pair, "name", str), str(pair.get("value", ""))) for pair in _part(holder, key, list)]


def _first(pairs: Pairs, name: str) -> str:
    return next((value for key, value in pairs if key.lower() == name), "")


def _recorded(entry: Any) -> Recorded:
    request, response = _part(entry, "request", dict), _part(entry, "response", dict)
    if not (url := _part(request, "url", str)):
        raise Fault("its request has no `url`")
    headers, answer_headers = _pairs(request, "headers"), _pairs(response, "headers")
    posted, content = _part(request, "postData", dict), _part(response, "content", dict)
    if not _first(headers, "content-type") and "/" in _part(posted, "mimeType", str):
        headers.append(("Content-Type", posted["mimeType"]))
    is_form = _first(headers, "content-type").lower().startswith(FORM)
    body = _content(posted) or (_form(_pairs(posted, "params")) if is_form else None) or None
    uploads = [] if body else list(map(_upload, _part(posted, "params", list)))
    sent_cookies = [pair for name, value in headers if name.lower() == "cookie" for pair in value.split(";")]
    # Firefox joins the Set-Cookie headers with line ends.
    set_cookies = [line for name, value in answer_headers if name.lower() == "set-cookie" for line in value.split("\n")]
    status = re.match(r"[0-9]{3}\b", str(response.get("status")))
    return Recorded(
        method=_part(request, "method", str).upper() or "GET",
        url=url,
        headers=headers,
        cookies=_cookies(sent_cookies) or _pairs(request, "cookies"),
        body=body,
        uploads=uploads,
        lost_body=not (body or uploads) and _first(headers, "content-length") not in ("", "0"),
        resource_type=_part(entry, "_resourceType", str).lower() or _first(headers, "sec-fetch-dest"),
        status=int(status[0]) if status else 0,
        answer_headers=answer_headers,
        answer_cookies=_cookies([line.partition(";")[0] for line in set_cookies]) or _pairs(response, "cookies"),
        answer_type=(_first(answer_headers, "content-type") or _part(content, "mimeType", str)).lower(),
        answer_text=_content(content).decode(errors="replace"),
    )


def _cookies(texts: list[str]) -> Pairs:
    return [(name.strip(), value.strip()) for name, equals, value in (text.partition("=") for text in texts) if equals]


def _content(holder: dict[str, Any]) -> bytes:
    text: str = _part(holder, "text", str)
    if holder.get("encoding") == "base64":
        # Tools that redact a HAR leave the label on text that no longer is Base64.
        with contextlib.suppress(ValueError):
            return base64.b64decode(text)
    return text.encode(errors="replace")


def _form(params: Pairs) -> bytes:
    """Return a form's body from its params, which some programs record percent-encoded and others do not."""
    plain = [(unquote_plus(name), unquote_plus(value) if "%" in value else value) for name, value in params]
    return urlencode(plain, errors="replace").encode()


def _upload(param: Any) -> Upload:
    name, text = _part(param, "name", str), _part(param, "value", str)
    return Upload(name, text, _part(param, "fileName", str) or None, _part(param, "contentType", str))
