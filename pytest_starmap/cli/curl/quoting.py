"""Bash's quotes and escapes. A byte that is not UTF-8 stays in a word as a lone surrogate."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ...errors import Fault

_EXPANSION = r"\$(?P<name>[A-Za-z_]\w*|\d)|\$\{(?P<braced>(?:[^{}]|\{[^{}]*\})*)\}|(?P<opener>\$\()|`(?P<ticked>[^`]*)`"
_UNQUOTED = re.compile(
    rf"""{_EXPANSION}|(?P<file><\()|\$'(?P<ansi>(?:[^'\\]|\\.)*+)'|'(?P<raw>[^']*)'|(?P<quote>\$?")"""
    r"""|\\(?P<escaped>.)|[^$`<'"\\]+|.""",
    re.DOTALL | re.ASCII,
)
_QUOTED = re.compile(rf'{_EXPANSION}|(?P<quote>")|\\(?P<escaped>[$`"\\\n])|[^$`"\\]+|.', re.DOTALL | re.ASCII)
_HEREDOC = re.compile(rf"{_EXPANSION}|\\(?P<escaped>[$`\\\n])|[^$`\\]+|.", re.DOTALL | re.ASCII)
_IN_PARENTHESES = re.compile(r"""[()]|'[^']*'|"(?:[^"\\]|\\.)*+"|\\.""", re.DOTALL)
_STRUCTURE = re.compile(
    r"""(?P<kept>(?<![^\s;|&(])[A-Za-z_]\w*=|\w+|<<<|<<-? *['"\\]?(?P<closer>\w+)['"]?|[ \t\n|&;>()]|<(?!\())""",
    re.ASCII,
)
_ANSI_ESCAPE = re.compile(
    rb"\\(?:x([0-9a-fA-F]{1,2})|([0-7]{1,3})|(?:u([0-9a-fA-F]{1,4})|U([0-9a-fA-F]{1,8}))|(.))", re.DOTALL
)
_ANSI_LETTERS = dict(zip(b"abeEfnrtv\\'\"?", b"\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


class Piece(NamedTuple):
    """A part of a word: plain text, `${NAME}`, the output of `$(code)`, or the file `<(code)`."""

    kind: Literal["text", "variable", "output", "file"]
    text: str


def as_bytes(word: str) -> bytes:
    return word.encode(errors="surrogateescape")


def as_word(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def pieces_of(source: str, in_heredoc: bool = False) -> Iterator[Piece]:
    """Yield the pieces of one word, or of a here-document, with its quotes taken off."""
    tokens, at = _HEREDOC if in_heredoc else _UNQUOTED, 0
    while token := tokens.match(source, at):
        kind, at = token.lastgroup or "", token.end()
        if kind == "quote":
            tokens = _QUOTED if tokens is _UNQUOTED else _UNQUOTED
        elif kind in ("name", "braced"):
            yield Piece("variable", token[kind])
        elif kind == "ticked":
            yield Piece("output", token[kind])
        elif kind in ("opener", "file"):
            start, at = at, _after_parentheses(source, at)
            yield Piece("output" if kind == "opener" else "file", source[start : at - 1])
        elif kind == "ansi":
            yield Piece("text", as_word(_ANSI_ESCAPE.sub(_ansi_character, as_bytes(token[kind]))))
        elif token[0] != "\\\n":
            yield Piece("text", token[kind or 0])


def skeleton(code: str) -> str:
    """Return the code with an `x` for each character that is only part of a word, so that positions hold.

    tree-sitter's grammar splits many valid words in the wrong place, such as `$BASE/users/$ID/posts` and `a[\\ b]`.
    """
    pieces, at, closer = [], 0, ""
    while at < len(code):
        if kept := _STRUCTURE.match(code, at):
            piece, closer = kept[0], kept["closer"] or closer
            if piece == "\n" and closer and (last := re.compile(rf"(?m)^\t*{closer}$").search(code, at + 1)):
                piece, closer = re.sub(".", "x", code[at : last.start()]) + last[0], ""
        else:
            piece = "x" * (_end_of_piece(code, at) - at)
        pieces.append(piece)
        at += len(piece)
    return "".join(pieces)


def _end_of_piece(code: str, at: int) -> int:
    """Return the end of the quotation, the expansion or else the character that starts here."""
    tokens = _UNQUOTED
    while token := tokens.match(code, at):
        if token.lastgroup == "quote":
            tokens = _QUOTED if tokens is _UNQUOTED else _UNQUOTED
        at = token.end() if token.lastgroup or tokens is _QUOTED else at + 1
        if token.lastgroup in ("opener", "file"):
            at = _after_parentheses(code, at)
        if tokens is _UNQUOTED:
            break
    return at


def _after_parentheses(source: str, start: int) -> int:
    depth = 1
    for token in _IN_PARENTHESES.finditer(source, start):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    raise Fault("a `(` is never closed", "close it, or put the text in single quotes")


def _ansi_character(escape: re.Match[bytes]) -> bytes:
    hexadecimal, octal, short, long, letter = escape.groups()
    if letter:
        return bytes([_ANSI_LETTERS[letter[0]]]) if letter[0] in _ANSI_LETTERS else escape[0]
    if hexadecimal or octal:
        return bytes([int(hexadecimal, 16) if hexadecimal else int(octal, 8) % 256])
    return chr(min(int(short or long, 16), 0x10FFFF)).encode(errors="surrogatepass")
