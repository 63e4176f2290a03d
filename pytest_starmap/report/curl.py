"""A curl command that repeats an HTTP request."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from typing import Any

from ..errors import Source
from ..masking.secrets import MASK, Secrets
from ..protocols import payloads, text
from ..protocols.http.body import form_parts, form_text, is_multipart
from ..protocols.http.hops import header_text
from ..protocols.http.web import DEFAULT_HEADERS
from ..templates.helpers import pairs
from ..values.data import Headers, from_hex, json_dumps, to_base64

_LONGEST = 4000


def curl(request: dict[str, Any], source: Source, secrets: Secrets) -> str:
    """Return the command, with its secrets masked. A body too long for a command line is named FILE."""
    request = secrets.value(_without_bytes(request))
    request["headers"] = Headers(request["headers"])
    method, body = request["method"], list(_body(request, source))
    if method == "POST" and not body:
        body = ["--data-raw ''"]  # With -X POST, curl would also POST to where a 302 points.
    words = ["curl"]
    if method != ("POST" if body else "GET"):
        words.append("--head" if method == "HEAD" else f"-X {shell_word(method)}")
    if re.search(r"[\[\]{}]", request["url"]):
        words.append("--globoff")
    words += [shell_word(request["url"]), *_headers(request, bool(body)), *body]
    return " ".join([*words, *_auth(request), *_options(request), *_connection(request, source)])


def _without_bytes(request: dict[str, Any]) -> dict[str, Any]:
    """Return the request with its bytes spelled as Base64, in which masking can look for secrets."""
    request = dict(request)
    for name in ("body", "body_text"):
        if isinstance(request.get(name), bytes):
            request["body_base64"] = to_base64(request.pop(name))
    if "files" in request:
        request["files"] = entries = [dict(entry) for entry in request["files"]]
        for entry in entries:
            if isinstance(entry.get("text"), bytes):
                entry["base64"] = to_base64(entry.pop("text"))
    return request


def shell_word(word: str | bytes) -> str:
    """Return text or bytes as one word for bash or zsh."""
    raw = word if isinstance(word, bytes) else word.encode(errors="replace")
    spelled = raw.decode(errors="surrogateescape")
    if spelled.isprintable():
        return shlex.quote(spelled)
    return f"$'{''.join(map(_escaped, spelled))}'"


def _escaped(character: str) -> str:
    if character.isprintable() and character not in "\\'":
        return character
    return "".join(f"\\x{byte:02x}" for byte in character.encode(errors="surrogateescape"))


def _fits(data: bytes) -> bool:
    return len(data) <= _LONGEST and b"\0" not in data


def _from_base64(encoded: str) -> str:
    """Return what stands for a file with these bytes."""
    return f"<(echo {shell_word(encoded)} | base64 -d)" if len(encoded) <= _LONGEST and "*" not in encoded else "FILE"


def _headers(request: dict[str, Any], has_body: bool) -> Iterator[str]:
    headers, multipart = request["headers"], is_multipart(request)
    signed_by_curl = ("authorization", "x-amz-date") if "aws_sigv4" in request.get("auth", ()) else ()
    for name, value in pairs(headers):
        if multipart and name.lower() == "content-type":
            value = re.sub(r";\s*boundary=[^;]*", "", value)  # curl adds its own.
            if value == "multipart/form-data":
                continue
        if Headers(DEFAULT_HEADERS).get(name) != value and name.lower() not in signed_by_curl:
            yield "-H " + shell_word(f"{name}: {value}" if value else f"{name};")
    # A name without a value keeps curl from adding that header.
    added = ("User-Agent", "Accept", "Content-Type") if has_body and not multipart else ("User-Agent", "Accept")
    yield from (f"-H {name}:" for name in added if name not in headers)


def _body(request: dict[str, Any], source: Source) -> Iterator[str]:
    content_type = header_text(request["headers"], "Content-Type")
    if is_multipart(request):
        yield from _form_parts(request.get("form", {}), text.charset_of(content_type))
        yield from (_file_part(entry, source) for entry in request.get("files", ()))
    elif "form" in request:
        yield _data(form_text(request["form"], content_type, safe="*").encode())
    elif "json" in request:
        yield _data(text.encode(json_dumps(request["json"]), text.charset_of(content_type)))
    elif "body_file" in request:
        yield "--data-binary " + shell_word(f"@{source.path(request['body_file'])}")
    elif "body_hex" in request:
        encoded = request["body_hex"]
        yield "--data-binary @" + _from_base64(MASK if "*" in encoded else to_base64(from_hex(encoded)))
    elif "body_base64" in request:
        yield "--data-binary @" + _from_base64(request["body_base64"])
    elif (document := request.get("body_text", request.get("body"))) is not None:
        yield _data(text.encode(document, text.label_for(document, content_type)))


def _data(data: bytes) -> str:
    return f"--data-raw {shell_word(data)}" if _fits(data) else "--data-binary @FILE"


def _in_form(value: str | bytes) -> bytes:
    """Return a value for -F, where only quoted text is safe from curl's `;`, `@` and `<`."""
    raw = value if isinstance(value, bytes) else value.encode(errors="replace")
    return b'"' + re.sub(rb'["\\]', rb"\\\g<0>", raw) + b'"'


def _form_parts(form: dict[str, Any], charset: str) -> Iterator[str]:
    for name, value, content_type in form_parts(form):
        start, data = f"{name}=".encode(), text.encode(value, "" if content_type else charset)
        end = f";type={content_type}".encode() if content_type else b""
        if not _fits(data):
            yield "-F " + shell_word(start + b"<FILE" + end)
        elif content_type:
            yield "-F " + shell_word(start + _in_form(data) + end)
        else:
            yield "--form-string " + shell_word(start + data)


def _file_part(entry: dict[str, Any], source: Source) -> str:
    start, filename = f"{entry.get('field', 'file')}=".encode(), payloads.filename_of(entry)
    end = f";type={payloads.content_type_of(entry)}".encode()
    if filename:
        end = b";filename=" + _in_form(filename) + end
    # curl uploads `@FILE` as a file, and `<FILE` as a plain part.
    from_file = start + (b"@" if filename else b"<")
    if "path" in entry:
        return "-F " + shell_word(from_file + _in_form(str(source.path(entry["path"]))) + end)
    if "text" in entry and _fits(data := payloads.text_of(entry)):
        return "-F " + shell_word(start + _in_form(data) + end)
    return f"-F {shell_word(from_file)}{_from_base64(entry.get('base64', MASK))}{shell_word(end)}"


def _auth(request: dict[str, Any]) -> Iterator[str]:
    auth = request.get("auth", {})
    if "digest" in auth:
        yield "--digest -u " + shell_word(":".join(auth["digest"]))
    if aws := auth.get("aws_sigv4"):
        yield "--aws-sigv4 " + shell_word(f"aws:amz:{aws.get('region')}:{aws.get('service')}")
        yield "-u " + shell_word(f"{aws.get('access_key')}:{aws.get('secret_key')}")


def _options(request: dict[str, Any]) -> Iterator[str]:
    if request.get("follow_redirects"):
        yield "-L"
    has_chain = request.get("follow_redirects") or "digest" in request.get("auth", ())
    if has_chain and request.get("cookies", {}) is not None:
        yield "-b ''"  # This makes curl send back the cookies that it gets on the way.
    if request.get("http2") and request["url"].startswith("https"):
        yield "--http2"
    if "Accept-Encoding" in request["headers"]:
        yield "--compressed"


def _connection(request: dict[str, Any], source: Source) -> Iterator[str]:
    proxy, verify = request.get("proxy"), request["verify"]
    if proxy is not None:
        yield f"--proxy {shell_word(proxy)}" if proxy else "--noproxy '*'"
    for url, prefix in ((proxy or "", "--proxy-"), (request["url"], "--")):
        if url.startswith("https") and verify is False:
            yield f"{prefix}insecure"
        elif url.startswith("https") and verify is not True:
            path = source.path(verify)
            yield f"{prefix}{'capath' if path.is_dir() else 'cacert'} {shell_word(str(path))}"
    if request["url"].startswith("https"):
        for flag, name in zip(("--cert", "--key"), request.get("cert", ()), strict=False):
            yield f"{flag} {shell_word(str(source.path(name)))}"
