"""JSON and Python literals. `json` and `ast` decode the strings; neither gives lines, duplicates or where data ends."""

from __future__ import annotations

import ast
import json
import re
import warnings
from typing import Any, NoReturn

from ..errors import Fault, Where
from ..templates.template import template_end
from ..values.data import as_text
from .located import NUMBER, Map, Seq, check_size, number

_GAP = re.compile(r"(?:\s+|#[^\n]*)*+")
_STRING = re.compile(
    r'''[rRbB]{0,2}(?:"""(?:[^\\]|\\.)*?"""|\'\'\'(?:[^\\]|\\.)*?\'\'\'|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')''',
    re.DOTALL,
)
_WORD = re.compile(r"[\w.+-]+")
_WORDS = {"true": True, "false": False, "null": None, "True": True, "False": False, "None": None}
_CLOSERS = {"{": "}", "[": "]", "(": ")"}


def string(token: str) -> Any:
    """Return the value of a JSON or Python string, given with its quotes."""
    if token[0] == '"' and "\\" not in token and token[:3] != '"""':
        return token[1:-1]
    try:
        return json.loads(token, strict=False)
    except ValueError:
        pass
    try:
        with warnings.catch_warnings():
            # "\d" stays a backslash and a d, as whoever typed a pattern meant.
            warnings.simplefilter("ignore")
            return ast.literal_eval(token)
    except (ValueError, SyntaxError):
        raise Fault("the string has a bad escape", "write a backslash as \\\\") from None


class _LiteralReader:
    """Reads one literal from an offset of a text, and counts the lines that it passes."""

    def __init__(self, text: str, at: int, where: Where) -> None:
        self.text = text
        self.at = at
        self.line = where.line
        self.values = 0

    def skip(self) -> str:
        """Move past blanks and comments, and return the next character."""
        end = _GAP.match(self.text, self.at).end()  # type: ignore[union-attr]
        if end > self.at:
            self.move(end)
        return self.text[end : end + 1]

    def move(self, end: int) -> None:
        self.line += self.text.count("\n", self.at, end)
        self.at = end

    def value(self, depth: int) -> Any:
        self.values += 1
        check_size(depth, self.values)
        first = self.skip()
        if self.text.startswith("{{", self.at) and (end := template_end(self.text, self.at)) > 0:
            template = self.text[self.at : end]
            self.move(end)
            return template
        if first in _CLOSERS:
            return self.container(first, depth)
        if token := _STRING.match(self.text, self.at):
            value = string(token[0])
        elif (token := _WORD.match(self.text, self.at)) and token[0] in _WORDS:
            value = _WORDS[token[0]]
        elif token and (digits := NUMBER.fullmatch(token[0].replace("_", "") if first.isdigit() else token[0])):
            value = number(digits)
        else:
            self.fail("a value")
        self.move(token.end())
        return value

    def container(self, opener: str, depth: int) -> Any:
        opened, closer = self.line, _CLOSERS[opener]
        result: Any = Map() if opener == "{" else Seq()
        self.at += 1
        comma = False
        while (char := self.skip()) != closer:
            line = self.line
            if not char:
                self.line = opened
                raise Fault(f"`{opener}` is never closed", f"add the `{closer}`")
            if result and not comma:
                self.fail(f"`,` or `{closer}`")
            value = self.value(depth + 1)
            if isinstance(result, Seq):
                result.put(value, line)
            elif self.skip() != ":" or isinstance(value, dict | list):
                self.fail("`:` after the key")
            else:
                self.at += 1
                result.put(as_text(value), self.value(depth + 1), line)
            comma = self.skip() == ","
            self.at += comma
        self.at += 1
        return result[0] if opener == "(" and len(result) == 1 and not comma else result

    def fail(self, wanted: str) -> NoReturn:
        rest = self.text[self.at : self.at + 1]
        if rest and rest in "“”‘’，：｛｝":
            fix = f"replace the typographic {rest} with its plain form"
        elif self.text.startswith(("//", "/*"), self.at):
            fix = "start a comment with #, or remove it"
        elif wanted == "a value":
            fix = "write JSON or a Python literal: text goes in quotes, and nothing is evaluated"
        else:
            fix = "look for a missing comma, colon, quote or bracket just before this"
        raise Fault(f"expected {wanted}" if rest else f"expected {wanted} before the end", fix)


def read_literal(text: str, at: int, where: Where) -> tuple[Any, int]:
    """Return the literal that starts at an offset on the line `where`, and the offset after it."""
    reader = _LiteralReader(text, at, where)
    try:
        return reader.value(0), reader.at
    except Fault as fault:
        raise fault.at(where.to(reader.line)) from None


def load_literal(text: str, where: Where) -> Any:
    """Return the value of a text that is one literal and nothing else."""
    value, end = read_literal(text, 0, where)
    if (rest := _GAP.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        raise Fault(
            "more text follows the value", "keep to one value", where.to(where.line + text.count("\n", 0, rest))
        )
    return value
