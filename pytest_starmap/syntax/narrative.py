"""The sentences and bullets that state requests, variables, checks and extracts."""

from __future__ import annotations

import re
from typing import Any

from ..errors import Fault, Where
from ..model import Vocabulary
from .comparisons import is_check
from .inline import plain
from .literals import load_literal
from .located import Map, Seq
from .lookalikes import holds_step

_SECTIONS = {"前置变量": "template_vars", "variables": "template_vars", "断言": "asserts", "asserts": "asserts"}
_SECTIONS |= {"提取": "extract", "extract": "extract"}
_SECTION = rf"(?i)#*\s*({'|'.join(_SECTIONS)})\s*[:：]"
_ASSERT = r"(?i)(?:断言\s*[:：]?|asserts?\s*[:：]|assert\s)\s*(.*)"
_EXTRACT = r"(?:提取\s*[:：]?|Extract(?:\s*[:：]|\s))\s*([\w-]+\s*=.*)"
BINDING = r"([\w-]+)\s*=(?!=)\s*(.*)"
_METHODS = "GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS"
_URL = r"(?P<url>(?:\{\{.*?\}\}|\S)++)(?<![.,;，；])"
_SEND = rf"(?:发送\s*|Send\s+)(?P<method>{_METHODS})\s+(?!请求){_URL}"
_SEND_TO = rf"发送(?:.*?(?P<method>{_METHODS}))?.*?请求到\s*{_URL}"
_SEND_LIKE = (
    rf"(?i:发送|Send\s).*?\b(?:{_METHODS})\b|发送.*请求到|(?i:send\s*(?:{_METHODS}))\s+/"
    rf"|(?i:(?:\w+,?\s+)?(?!see)s[end]{{2,4}})\s+(?:{_METHODS})\s+(?=/|https?:|\{{\{{)(?:\{{\{{.*?\}}\}}|\S)++$"
)
_METHOD = r"请求方法为\s*([A-Za-z]+)"
_HEADER = r"(?:请求头包含\s*|Header\s+)([\w-]+)\s*[:：]\s*(.*)"
BODY = r"(?:请求体使用|Body)[*_]*\s*[:：][*_]*\s*"
SENTENCES = (
    "`Send METHOD URL`, `Header Name: value` and `Body:` with JSON (发送…请求到, 请求方法为, 请求头包含, 请求体使用：)"
)


def section_of(text: str) -> str | None:
    """Return the step key that the bullets under this line belong to."""
    return _SECTIONS[match[1].lower()] if (match := re.fullmatch(_SECTION, text)) else None


def _without_assert(text: str) -> str:
    return match[1] if (match := re.fullmatch(_ASSERT, text)) else text


def statement(line: str, text: str, section: str | None, where: Where, vocabulary: Vocabulary) -> Map | None:
    """Return the part of a step that `text`, the plain text of `line`, states."""
    if match := re.fullmatch(_EXTRACT, text):
        section, text = "extract", match[1]
    elif section == "asserts" or _states_check(line, text, vocabulary):
        return Map().put("asserts", Seq().put(_without_assert(text), where.line), where.line)
    if section is None:
        return None
    if not (match := re.fullmatch(BINDING, text)):
        form = "alias = path" if section == "extract" else "name = value"
        raise Fault(f"a bullet here must be `{form}`", "write it so, or put a line of prose above it")
    value = match[2] if section == "extract" else _value(match[2], where)
    return Map().put(section, Map().put(match[1], value, where.line), where.line)


def _states_check(line: str, text: str, vocabulary: Vocabulary) -> bool:
    claim = _without_assert(text)
    # After `Assert`, a path is meant as a check whatever follows it.
    is_asserted = claim != text and re.match(r"(?:response|summary|items)\.\w", claim) is not None
    return is_asserted or is_check(line, claim, vocabulary)


def _value(text: str, where: Where) -> Any:
    if re.fullmatch(r"""["'\[].*|\{[^{].*|true|false|null|-?(0|[1-9]\d*)(\.\d+)?""", text):
        return load_literal(text, where)
    return text


def new_request(line: str, where: Where) -> Map | None:
    """Return the request that a sentence starts."""
    if not (match := re.fullmatch(_SEND, line) or re.fullmatch(_SEND_TO, line)):
        return None
    # markdownlint puts a bare URL between < and >.
    request = Map().put("url", re.sub("^<(.*)>$", r"\1", match["url"]), where.line)
    return request.put("method", match["method"], where.line) if match["method"] else request


def is_request_sentence(line: str) -> bool:
    """Tell whether the line sets out to state a request or a part of one."""
    return any(re.match(pattern, line) for pattern in (_SEND_LIKE, _METHOD, _HEADER, BODY))


def would_run(line: str, vocabulary: Vocabulary) -> bool:
    """Tell whether the line begins a step, or a part of one, in any spelling."""
    text = plain(line)
    return (
        holds_step(text)
        or re.fullmatch("(?:request|items|asserts|extract|security):|call: \\w+", text) is not None
        or _states_check(line, text, vocabulary)
        or is_sentence(text)
    )


def is_sentence(text: str) -> bool:
    """Tell whether the text is a well-formed sentence of a request, or an extract."""
    return any(re.fullmatch(pattern, text) for pattern in (_SEND, _SEND_TO, _EXTRACT, _METHOD, _HEADER))


def joins_sentences(text: str) -> bool:
    """Tell whether the text holds a told request or an extract among other sentences, as a joined paragraph does."""
    sends = (match for pattern in (_SEND, _SEND_TO) for match in re.finditer(pattern, text))
    rests = [text[match.end() :].strip() for match in sends]
    return any(not rest or is_request_sentence(rest) for rest in rests) or re.search(_EXTRACT, text) is not None


def names_a_request(line: str) -> bool:
    """Tell whether the line mentions a request, which the checks below it would be taken to test."""
    return re.search(rf"(?:\b(?:{_METHODS})|(?i:\bsend\b.*)|发送.*)\s*(?:/|https?:|\{{\{{)", line) is not None


def add_to_request(request: Map, line: str, where: Where) -> bool:
    """Apply a method or header sentence; False if the line is neither."""
    if match := re.fullmatch(_METHOD, line):
        if request.get("method") != match[1].upper():
            request.put("method", match[1].upper(), where.line)
    elif match := re.fullmatch(_HEADER, line):
        if "headers" not in request:
            request.put("headers", Map(), where.line)
        request["headers"].put(match[1], match[2], where.line)
    return match is not None
