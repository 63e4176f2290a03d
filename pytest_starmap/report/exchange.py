"""A request and its response, cut to a readable size."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..engine.outcome import Outcome
from ..engine.results import RequestResult, ValueResult
from ..protocols.tables import COMMON
from ..values.data import MISSING, as_text
from .curl import curl
from .display import Display, cut, printable

_BODY = 2000
# Already part of the URL, the headers or the body.
_FOLDED = ("method", "url", "base_url", "params", "headers", "cookies", "auth", "query", "variables", "operation_name")
_REPEATS = ("body_hex", "messages_json", "body_base64", "size", "content_type", "cookies", "http_version")


def _headers(headers: Any, display: Display) -> Iterator[str]:
    for name, values in display.secrets.value(headers).items() if isinstance(headers, dict) else ():
        for value in values if isinstance(values, list) else [values]:
            yield printable(cut(f"{name}: {as_text(value)}", 300 * display.scale))


def _fields(data: dict[str, Any], hidden: tuple[str, ...], display: Display) -> Iterator[str]:
    for name, value in data.items():
        if name in hidden or (name in COMMON and value == COMMON[name].default):
            continue
        if name in ("events", "messages", "parsed_messages") and value:
            # How a stream ended matters as much as how it began.
            shown = 8 * display.scale
            yield f"{name}: {len(value):,}"
            for index in sorted({*range(min(len(value), shown)), *range(max(len(value) - shown, 0), len(value))}):
                part = value[index]
                if isinstance(part, dict):
                    part = {
                        key: inner
                        for key, inner in part.items()
                        if key not in ("data_json", "headers") and inner not in (None, "", [])
                    }
                yield f"  {index}: {display.json(part, size=500)}"
        elif value != [] or name not in ("media", "redirects"):
            yield f"{name}: {display.json(value, name, 600)}"


def request_lines(request: dict[str, Any], display: Display) -> list[str]:
    if "headers" not in request or "url" not in request or "host" in request:
        return list(_fields(request, ("url",), display))
    lines = [display.text(f"{request.get('method', 'GET')} {request['url']}"), *_headers(request["headers"], display)]
    shown = [name for name in ("json", "body", "body_text") if name in request and not isinstance(request[name], bytes)]
    unused = () if str(request["url"]).startswith(("https", "wss")) else ("verify", "cert")
    lines += _fields(request, (*_FOLDED, *shown, *unused), display)
    for name in shown:
        body = display.json(request[name], size=_BODY) if name == "json" else display.text(request[name], _BODY)
        lines += ["", *body.split("\n")]
    return lines


def _response_lines(response: dict[str, Any], display: Display) -> list[str]:
    if "status" not in response or "headers" not in response:
        unreadable = "\ufffd" in str(response.get("body_text", ""))[:1000]
        return list(_fields(response, ("body_text",) if unreadable else _REPEATS, display)) or ["nothing arrived"]
    lines = [
        f"{response.get('http_version', 'HTTP/1.1')} {response['status']}",
        *_headers(response["headers"], display),
    ]
    ready = dict(dict.items(response))
    hidden = (*_REPEATS, "status", "headers", "body_text", "body_json", *["url"] * (not ready.get("redirects")))
    lines += _fields(ready, hidden, display)
    if (data := response.get("body_json", MISSING)) is not MISSING:
        return [*lines, "", display.json(data, size=_BODY)]
    if "\0" in (text := response.get("body_text", ""))[:1000] or text[:1000].count("\ufffd") > 20:
        return [*lines, "", f"<{response.get('size', len(text)):,} bytes>"]
    return [*lines, "", *display.text(text, _BODY).split("\n")] if text else lines


def exchange_lines(outcome: Outcome, display: Display) -> list[str]:
    sections: dict[str, list[str]] = {}
    if outcome.variables:
        sections["variables"] = [f"{name} = {display.json(value, name)}" for name, value in outcome.variables.items()]
    result = outcome.result
    if isinstance(result, RequestResult):
        sections[f"{result.kind} request"] = request_lines(result.request, display)
        if result.response is not None:
            sections[f"response, after {result.elapsed_ms or 0:.0f} ms"] = _response_lines(result.response, display)
            if "method" in result.request and "headers" in result.request:
                sections["to repeat it"] = [curl(result.request, outcome.step.where.source, display.secrets)]
    elif isinstance(result, ValueResult) and result.value is not MISSING:
        output = outcome.step.security.data.get("output", "") if outcome.step.security else ""
        sections["value"] = [display.json(result.value, output, _BODY)]
    return [
        line
        for title, lines in sections.items()
        for line in ("", f"{title}:", *(f"    {line}".rstrip() for line in lines))
    ]


def rendered_lines(outcome: Outcome, display: Display) -> list[str]:
    """For --starmap-render: each request that a step would send."""
    lines = []
    if isinstance(outcome.result, RequestResult) and outcome.step.request:
        label = " ".join(filter(None, [str(outcome.step.where), outcome.role * (outcome.role != "body"), outcome.name]))
        lines += [display.text(f"{label} ({outcome.result.kind})")]
        lines += [f"    {line}".rstrip() for line in request_lines(outcome.result.request, display)]
    return lines + [line for item in outcome.items if outcome.step.is_batch for line in rendered_lines(item, display)]
