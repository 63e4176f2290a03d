"""A curl command that repeats an HTTP request."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from ..errors import Source
from ..masking.secrets import MASK, Secrets
from ..protocols.payloads import guess_type
from ..templates.helpers import pairs
from ..values.data import as_bytes, from_hex, json_dumps, to_base64

_LONGEST = 4000
_IMPLIED = {("user-agent", "pytest-starmap"), ("accept", "*/*"), ("accept-encoding", "gzip, deflate")}


def _quote(text: str) -> str:
    if text.isprintable():
        return shlex.quote(text)
    escaped = (
        c if c.isprintable() and c not in "\\'" else "".join(f"\\x{b:02x}" for b in c.encode(errors="replace"))
        for c in text
    )
    return f"$'{''.join(escaped)}'"


def _from_base64(encoded: str) -> str:
    return f"<(echo {_quote(encoded)} | base64 -d)" if len(encoded) <= _LONGEST and encoded != MASK else "FILE"


def _in_form(text: str) -> str:
    """Inside -F, only quoted text is safe from curl's `;`, `@` and `<`."""
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def curl(request: dict[str, Any], source: Source, secrets: Secrets) -> str:
    """A body too long or too binary for a command line is named FILE."""
    request = {**secrets.value({**request, "body": None}), "body": request.get("body")}
    if isinstance(request["body"], str):
        request["body"] = secrets.text(request["body"])
    body, method = list(_body(request, source)), request["method"]
    words = ["curl"]
    if method == "POST" and not body:
        body = ["--data-raw ''"]  # with -X POST, curl would also POST to where a 302 points
    if method != ("POST" if body else "GET"):
        words.append("--head" if method == "HEAD" else f"-X {_quote(method)}")
    words += ["--globoff"] * bool(re.search(r"[\[\]{}]", request["url"])) + [_quote(request["url"])]
    for name, value in pairs(request["headers"]):
        if name.lower() == "content-type" and "files" in request:
            value = re.sub(r";\s*boundary=[^;]*", "", value)  # curl adds its own
            if value == "multipart/form-data":
                continue
        if (name.lower(), value) not in _IMPLIED:
            words.append("-H " + _quote(f"{name}: {value}" if value else f"{name};"))
    added = ["User-Agent", "Accept"] + ["Content-Type"] * bool(body and "files" not in request)
    words += [f"-H {name}:" for name in added if name.lower() not in map(str.lower, request["headers"])]
    return " ".join([*words, *body, *_options(request, source)])


def _body(request: dict[str, Any], source: Source) -> Iterator[str]:
    if "files" in request:
        yield from (f"--form-string {_quote(f'{name}={value}')}" for name, value in pairs(request.get("form", {})))
        yield from (_file(entry, source) for entry in request["files"])
    elif "body_file" in request:
        yield "--data-binary " + _quote(f"@{source.path(request['body_file'])}")
    elif "body_hex" in request:
        encoded = request["body_hex"]
        yield "--data-binary @" + _from_base64(MASK if "*" in encoded else to_base64(from_hex(encoded)))
    elif "body_base64" in request:
        yield "--data-binary @" + _from_base64(request["body_base64"])
    else:
        text = request.get("body_text", request["body"])
        if "json" in request:
            text = json_dumps(request["json"])
        elif "form" in request:
            text = urlencode(list(pairs(request["form"])), safe="*")
        if text is not None:
            fits = isinstance(text, str) and len(text) <= _LONGEST and "\0" not in text
            yield f"--data-raw {_quote(text)}" if fits else "--data-binary @FILE"


def _file(entry: dict[str, Any], source: Source) -> str:
    name = entry.get("filename") or entry["path"].rpartition("/")[2]
    field, rest = (
        entry.get("field", "file"),
        f";filename={_in_form(name)};type={entry.get('content_type') or guess_type(name)}",
    )
    if "path" in entry:
        return "-F " + _quote(f"{field}=@{_in_form(str(source.path(entry['path'])))}{rest}")
    if "text" in entry and len(as_bytes(entry["text"])) <= _LONGEST:
        return "-F " + _quote(f"{field}={_in_form(entry['text'])}{rest}")
    return f"-F {_quote(f'{field}=@')}{_from_base64(entry.get('base64', MASK))}{_quote(rest)}"


def _options(request: dict[str, Any], source: Source) -> Iterator[str]:
    if "digest" in request.get("auth", ()):
        yield "--digest -u " + _quote(":".join(request["auth"]["digest"]))
    yield from (flag for name, flag in (("follow_redirects", "-L"), ("http2", "--http2")) if request.get(name))
    if request.get("proxy"):
        yield f"--proxy {_quote(request['proxy'])}"
    if request["url"].startswith("https"):
        if request["verify"] is not True:
            yield f"--cacert {_quote(str(source.path(request['verify'])))}" if request["verify"] else "--insecure"
        for flag, path in zip(("--cert", "--key"), request.get("cert", ()), strict=False):
            yield f"{flag} {_quote(str(source.path(path)))}"
    if any(name.lower() == "accept-encoding" for name in request["headers"]):
        yield "--compressed"
