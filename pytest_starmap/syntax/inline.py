"""The Markdown within a line: bullets, emphasis, code spans, and what formatters do to the text between them."""

from __future__ import annotations

import re

from ..errors import Fault

AS_PROSE = "if this is prose, start the line with `> `"
_AS_CODE = "Markdown formatters leave code alone: write the line as it was meant, in a yaml fence or in backticks"

_BULLET = r"\s*(?:(?:[-*+]\s+|\d+[.)]\s+)+(?:\\?\[[ xX]\\?\]\s+)?|[•·]\s*|(?:\d+、|[(（]?\d+[)）]|-(?=[a-z`]))\s*)"
_CODE = r"(?<!\\)`[^`]*`"
_QUOTED = r""""(?:[^"\\]|\\.)*+"|(?<!\w)'[^']*'"""
# Single `*` and `_` count only round the start of a line: elsewhere they may belong to a path or a value.
# So may a run of `*` inside a word, as in a masked card number.
_MARKUP = (
    rf"`(?P<code>[^`]*)`(?:\.$)?|{_QUOTED}|\{{\{{(?:(?!\{{\{{).)*?\}}\}}"
    r"|(?<![A-Za-z0-9*])\*{2,3}(?P<bold>[^\s*].{0,2000}?)(?<![\s*])\*{2,3}(?!\*)"
    r"|^(?P<mark>__?|\*)(?P<emphasis>\S.*?)(?<=\S)(?P=mark)(?![^\s:：。])"
)
_DEEPEST_EMPHASIS = 5
_COMMENT_START = rf"{_CODE}|{_QUOTED}|(?P<start><!--)"
# Formatters escape these characters, and write the line break of two trailing spaces as a backslash.
_ESCAPE = rf"(?m){_CODE}|\\\\|\\(?P<escaped>[*_<`\[\]]|#?$)"
_PATTERN_WORD = "regex|pattern"
# The brackets are the author's in a Link header and after a name, as in `Ada <ada@example.com>`.
_BRACKETED_ADDRESS = r"<(?:\w+://|www\.)[^\s<>]+>(?!;)|(?:[^\w\s\"']|[a-z]_[a-z]+|contains)[\s\"']*<[\w.+-]+@[^\s<>]+>"
# What formatters make of text that they took for Markdown, where what was written can't be told for sure.
_REWRITTEN = {
    r"\._[.|\s]|\[_\]": "a Markdown formatter seems to have turned a `*` into `_`",
    r"\w\.\*\*\w+\*\*": "a Markdown formatter seems to have turned `__` into `**`",
    r"""regex (?!["'])\S*\\\\[dws]""": "a Markdown formatter seems to have doubled the backslashes",
    _BRACKETED_ADDRESS: "a Markdown formatter seems to have put `<` and `>` round this address",
}


def is_bullet(line: str) -> bool:
    return re.match(_BULLET, line) is not None


def without_bullet(line: str) -> str:
    return line[bullet.end() :] if (bullet := re.match(_BULLET, line)) else line


def plain(line: str) -> str:
    """Return the line without its bullet, backticks, emphasis and final `。`."""
    return _unmarked(without_bullet(line).strip().removesuffix("。"), _DEEPEST_EMPHASIS).strip()


def _unmarked(text: str, depth: int) -> str:
    def content(match: re.Match[str]) -> str:
        if match["code"] is not None:
            return match["code"]
        inner = match["bold"] or match["emphasis"]
        return _unmarked(inner, depth - 1) if inner and depth else match[0]

    return re.sub(_MARKUP, content, text)


def comment_start(line: str) -> int | None:
    """Return the column of the first `<!--` that is not in backticks or quotes."""
    if "<!--" not in line:
        return None
    return next((match.start() for match in re.finditer(_COMMENT_START, line) if match["start"]), None)


def unescaped(line: str) -> str:
    """Return the line without the backslashes that formatters add. In a pattern they may be the author's, and stay."""
    if "\\" not in line or re.search(_PATTERN_WORD, line):
        return line
    return re.sub(_ESCAPE, lambda match: match[0] if match["escaped"] is None else match["escaped"], line)


def refuse_rewritten(text: str) -> None:
    """Raise if a step that stands outside a fence shows the marks of a Markdown formatter."""
    for match in re.finditer(_ESCAPE, text):
        # Patterns are full of escaped brackets, which formatters hardly ever add.
        if match["escaped"] not in (None, "[", "]"):
            raise Fault(f"`{match[0]}` may be a Markdown formatter's escape, or part of the text", _AS_CODE)
    outside_code = re.sub(_CODE, "``", text)
    for mark, cause in _REWRITTEN.items():
        if re.search(mark, outside_code):
            raise Fault(cause, _AS_CODE)
