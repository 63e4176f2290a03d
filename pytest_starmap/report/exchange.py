"""Shows a request and its response, cut to a readable size."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterator
from typing import Any

from ..engine.outcome import Outcome
from ..engine.results import RequestResult, ValueResult
from ..errors import Source, describe
from ..protocols.base import Values
from ..protocols.tables import COMMON
from ..values.data import MISSING, as_text
from .curl import curl, shell_word
from .display import Display, cut, printable

_BODY = 2000
_SERIES_ENDS = 8  # how many messages are shown from the start of a stream, and from its end
_SERIES = ("events", "messages", "parsed_messages")
# Request fields that are already part of the URL, the headers or the body.
_FOLDED = ("method", "url", "base_url", "params", "headers", "cookies", "auth", "query", "variables", "operation_name")
# Response fields that say again what others do.
_REPEATS = (
    *("body_hex", "messages_json", "body_base64", "size"),
    *("content_type", "cookies", "set_cookies", "links", "http_version"),
)


def exchange_lines(outcome: Outcome, display: Display) -> list[str]:
    sections = exchange_sections(outcome, display)
    return [line for title, lines in sections.items() for line in ("", f"{title}:", *_indented(lines))]


def exchange_sections(outcome: Outcome, display: Display) -> dict[str, list[str]]:
    """Return a step's variables, and its request and response or its value, as lines by their titles."""
    sections: dict[str, list[str]] = {}
    if outcome.variables:
        sections["variables"] = [f"{name} = {display.json(value, name)}" for name, value in outcome.variables.items()]
    result = outcome.result
    if isinstance(result, RequestResult):
        sections[f"{result.kind} request"] = request_lines(result, display)
        if result.response is not None:
            sections[f"response, after {result.elapsed_ms or 0:.0f} ms"] = response_lines(result, display)
            if command := repeating_command(result, outcome.step.where.source, display):
                sections["to repeat it"] = [command]
    elif isinstance(result, ValueResult) and result.value is not MISSING:
        output = outcome.step.security.data.get("output", "") if outcome.step.security else ""
        sections["value"] = [display.json(result.value, output, _BODY)]
    return sections


def rendered_lines(outcome: Outcome, display: Display) -> list[str]:
    """Return each request that a step would send, for --starmap-render."""
    lines = []
    if isinstance(outcome.result, RequestResult) and outcome.step.request:
        role = "" if outcome.role == "body" else outcome.role
        label = " ".join(filter(None, [str(outcome.step.where), role, outcome.name]))
        lines = [display.text(f"{label} ({outcome.result.kind})"), *_indented(request_lines(outcome.result, display))]
    for item in outcome.items if outcome.step.is_batch else ():
        lines += rendered_lines(item, display)
    return lines


def repeating_command(result: RequestResult, source: Source, display: Display) -> str:
    """Return a masked shell command that sends the request again, or an empty text if its protocol has none."""
    if repeat := result.protocol.repeat:
        try:
            return " ".join(map(shell_word, repeat(display.secrets.value(result.request), source.path)))
        except Exception as error:  # a bug in a plugin must not cost the report of the failure
            return display.text(f"# {result.kind} gave no command: {describe(error)}")
    if "method" in result.request and "headers" in result.request:
        return curl(result.request, source, display.secrets)
    return ""


def request_lines(result: RequestResult, display: Display) -> list[str]:
    request = result.request
    if show := result.protocol.show_request:
        return _chosen_fields(show, request, display)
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


def response_lines(result: RequestResult, display: Display) -> list[str]:
    response = result.response or {}
    if show := result.protocol.show_response:
        lines = _chosen_fields(show, response, display)
    elif "status" in response and "headers" in response:
        lines = _http_response_lines(response, display)
    else:
        is_binary = "\ufffd" in str(response.get("body_text", ""))[:1000]
        lines = list(_fields(response, ("body_text",) if is_binary else _REPEATS, display))
    return lines or ["nothing arrived"]


def _http_response_lines(response: dict[str, Any], display: Display) -> list[str]:
    status_line = f"{response.get('http_version', 'HTTP/1.1')} {response['status']}"
    ready = dict(dict.items(response))  # without the fields that are computed only when asked for
    hidden = [*_REPEATS, "status", "headers", "body_text", "body_json"]
    if not ready.get("redirects"):
        hidden.append("url")
    lines = [status_line, *_headers(response["headers"], display), *_fields(ready, hidden, display)]
    if (data := response.get("body_json", MISSING)) is not MISSING:
        return [*lines, "", display.json(data, size=_BODY)]
    text = response.get("body_text", "")
    if "\0" in text[:1000] or text[:1000].count("\ufffd") > 20:
        return [*lines, "", f"<{response.get('size', len(text)):,} bytes>"]
    return [*lines, "", *display.text(text, _BODY).split("\n")] if text else lines


def _indented(lines: list[str]) -> Iterator[str]:
    return (f"    {line}".rstrip() for line in lines)


def _headers(headers: Any, display: Display) -> Iterator[str]:
    for name, values in display.secrets.value(headers).items() if isinstance(headers, dict) else ():
        for value in values if isinstance(values, list) else [values]:
            yield printable(cut(f"{name}: {as_text(value)}", 300 * display.scale))


def _fields(data: Values, hidden: Collection[str], display: Display) -> Iterator[str]:
    """Show each field on a line, but for those that say nothing."""
    for name, value in data.items():
        if name in hidden or (name in COMMON and value == COMMON[name].default):
            continue
        if name in _SERIES and value:
            yield f"{name}: {len(value):,}"
            for index in _ends(value, display):
                yield f"  {index}: {display.json(_essentials(value[index]), size=500)}"
        elif value != [] or name not in ("media", "redirects"):
            yield f"{name}: {display.json(value, name, 600)}"


def _chosen_fields(show: Callable[[Values], Values], data: Values, display: Display) -> list[str]:
    """Show the fields that a protocol chooses, and each element of a list on a line of its own."""
    lines = []
    # The protocol's function may trip over a response that broke off. Then all the fields are shown.
    with contextlib.suppress(Exception):
        data = show(data)
    for name, value in data.items():
        if isinstance(value, list) and value:
            lines.append(f"{name}: {len(value):,}")
            lines += [f"  {index}: {display.json(value[index], name, 1000)}" for index in _ends(value, display)]
        else:
            lines.append(f"{name}: {display.json(value, name, _BODY)}")
    return lines


def _ends(series: list[Any], display: Display) -> list[int]:
    """Return the first indexes and the last, since how a stream ended matters as much as how it began."""
    indexes, shown = range(len(series)), _SERIES_ENDS * display.scale
    return sorted({*indexes[:shown], *indexes[-shown:]})


def _essentials(message: Any) -> Any:
    if not isinstance(message, dict):
        return message
    return {
        name: value
        for name, value in message.items()
        if name not in ("data_json", "headers") and value not in (None, "", [])
    }
