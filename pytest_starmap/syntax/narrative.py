"""The narrative form: sentences and bullets that state requests, variables, checks and extracts."""

from __future__ import annotations

import re
from typing import Any

from ..errors import Fault, Where
from ..model import Vocabulary
from .literals import load_literal
from .located import Map, Seq
from .lookalikes import begins_step, is_check

_BULLET = re.compile(r"\s*(?:[-*+]\s+(?:\[[ xX]\]\s+)?|[•·]\s*|\d+[.)]\s+|(?:\d+、|[(（]?\d+[)）]|-(?=[a-z`]))\s*)")
# Single `*` and `_` count only round the start of a line: elsewhere they may belong to a path or a value.
# So may a run of `*` inside a word, as in a masked card number.
_MARKUP = re.compile(
    r"""`([^`]*)`(?:\.$)?|"(?:[^"\\]|\\.)*+"|(?<!\w)'[^']*'|\{\{.*?\}\}"""
    r"|(?<![A-Za-z0-9*])\*{2,3}([^\s*].*?)(?<![\s*])\*{2,3}(?!\*)|^(__?|\*)(\S.*?)(?<=\S)\3(?![^\s:：。])"
)
_SECTIONS = {"前置变量": "template_vars", "variables": "template_vars", "断言": "asserts", "asserts": "asserts"}
_SECTIONS |= {"提取": "extract", "extract": "extract"}
_SECTION = re.compile(rf"(?i)#*\s*({'|'.join(_SECTIONS)})\s*[:：]")
_ASSERT = re.compile(r"(?i)(?:断言\s*[:：]?|asserts?\s*[:：]|assert\s)\s*(.*)")
_EXTRACT = re.compile(r"(?:提取\s*[:：]?|Extract(?:\s*[:：]|\s))\s*([\w-]+\s*=.*)")
_BINDING = re.compile(r"([\w-]+)\s*=(?!=)\s*(.*)")
_METHODS = "GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS"
_URL = r"(?P<url>(?:\{\{.*?\}\}|\S)++)(?<![.,;，；])"
_SEND = re.compile(rf"(?:发送\s*|Send\s+)(?P<method>{_METHODS})\s+(?!请求){_URL}")
_SEND_TO = re.compile(rf"发送(?:.*?(?P<method>{_METHODS}))?.*?请求到\s*{_URL}")
_SEND_LIKE = re.compile(
    rf"(?i:发送|Send\s).*?\b(?:{_METHODS})\b|发送.*请求到|(?i:send\s*(?:{_METHODS}))\s+/"
    rf"|(?i:(?:\w+,?\s+)?(?!see)s[end]{{2,4}})\s+(?:{_METHODS})\s+(?=/|https?:|\{{\{{)(?:\{{\{{.*?\}}\}}|\S)++$"
)
_METHOD = re.compile(r"请求方法为\s*([A-Za-z]+)")
_HEADER = re.compile(r"(?:请求头包含\s*|Header\s+)([\w-]+)\s*[:：]\s*(.*)")
BODY = re.compile(r"(?:请求体使用|Body)[*_]*\s*[:：][*_]*\s*")
SENTENCES = (
    "`Send METHOD URL`, `Header Name: value` and `Body:` with JSON (发送…请求到, 请求方法为, 请求头包含, 请求体使用：)"
)


def plain(line: str) -> str:
    """The line without its bullet, backticks, emphasis and final `。`."""
    if bullet := _BULLET.match(line):
        line = line[bullet.end() :]
    return _MARKUP.sub(_unmarked, line.strip().removesuffix("。")).strip()


def _unmarked(match: re.Match[str]) -> str:
    if match[1] is not None:
        return match[1]
    return _MARKUP.sub(_unmarked, inner) if (inner := match[2] or match[4]) else match[0]


def is_bullet(line: str) -> bool:
    return _BULLET.match(line) is not None


def section_of(line: str) -> str | None:
    """The step key that the bullets under this line belong to."""
    return _SECTIONS[match[1].lower()] if (match := _SECTION.fullmatch(line)) else None


def _without_assert(line: str) -> str:
    return match[1] if (match := _ASSERT.fullmatch(line)) else line


def statement(line: str, section: str | None, where: Where, vocabulary: Vocabulary) -> Map | None:
    """The part of a step that a plain line states, if any."""
    if match := _EXTRACT.fullmatch(line):
        section, line = "extract", match[1]
    elif section == "asserts" or is_check(_without_assert(line), vocabulary):
        return Map().put("asserts", Seq().put(_without_assert(line), where.line), where.line)
    if section is None:
        return None
    if not (match := _BINDING.fullmatch(line)):
        form = "alias = path" if section == "extract" else "name = value"
        raise Fault(f"a bullet here must be `{form}`", "write it so, or put a line of prose above it")
    value = match[2] if section == "extract" else _value(match[2], where)
    return Map().put(section, Map().put(match[1], value, where.line), where.line)


def _value(text: str, where: Where) -> Any:
    if re.fullmatch(r"""["'\[].*|\{[^{].*|true|false|null|-?(0|[1-9]\d*)(\.\d+)?""", text):
        return load_literal(text, where)
    return text


def new_request(line: str, where: Where) -> Map | None:
    """The request that a sentence starts."""
    if not (match := _SEND.fullmatch(line) or _SEND_TO.fullmatch(line)):
        return None
    request = Map().put("url", match["url"], where.line)
    return request.put("method", match["method"], where.line) if match["method"] else request


def is_request_sentence(line: str) -> bool:
    return any(pattern.match(line) for pattern in (_SEND_LIKE, _METHOD, _HEADER, BODY))


def would_run(line: str, where: Where, vocabulary: Vocabulary) -> bool:
    """Whether the line begins a step, or a part of one, in any spelling."""
    bare = plain(line)
    return (
        begins_step(_without_assert(bare), vocabulary)
        or new_request(bare, where) is not None
        or any(pattern.match(bare) for pattern in (_EXTRACT, _METHOD, _HEADER))
    )


def names_a_request(line: str) -> bool:
    return (
        not line.startswith("#")
        and re.search(rf"(?:\b(?:{_METHODS})|(?i:\bsend\b.*)|发送.*)\s*(?:/|https?:|\{{\{{)", line) is not None
    )


def add_to_request(request: Map, line: str, where: Where) -> bool:
    """Apply a method or header sentence; False if the line is neither."""
    if match := _METHOD.fullmatch(line):
        if request.get("method") != match[1].upper():
            request.put("method", match[1].upper(), where.line)
    elif match := _HEADER.fullmatch(line):
        if "headers" not in request:
            request.put("headers", Map(), where.line)
        request["headers"].put(match[1], match[2], where.line)
    return match is not None
