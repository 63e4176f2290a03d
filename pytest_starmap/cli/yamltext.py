"""Data as YAML in the manual's style: short collections on one line, and quotes only where they are needed.

A YAML library's emitter would fold long lines, leave tabs for markdownlint to replace, and quote by other rules than
those that starmaps are read by.
"""

from __future__ import annotations

import json
import re

from ..values.data import as_text
from .text import Expr, Interpolated, Value, template_source

_WIDTH = 100
# Text that no YAML version reads as a number, a date, a boolean or null, and that no formatter rewrites.
_WORD = re.compile(r"(?!(?i:true|false|null|yes|no|on|off|y|n)\Z)(?:[^\W\d]|/)[\w./+@=%*-]*(?:(?: |::?)[\w./+@=%*-]+)*")
_UNSAFE_IN_PLAIN = re.compile(r"^\W|: | #|[: ]\Z|  ")


class Verbatim(str):
    """Text that is in a starmap's syntax already, such as a path or a one-line check."""


def yaml_lines(data: Value, indent: int = 0) -> list[str]:
    """Return a mapping or a list in block style."""
    margin = " " * indent
    lines = []
    if isinstance(data, dict):
        for key, value in data.items():
            lines += _entry(f"{margin}{_scalar(key, in_flow=False)}:", value, indent + 2)
        return lines
    for element in data:
        if isinstance(element, dict | list) and _one_line(element, _WIDTH - indent - 2) is None:
            first, *rest = yaml_lines(element, indent + 2)
            lines += [f"{margin}- {first.lstrip(' ')}", *rest]
        else:
            lines += _entry(f"{margin}-", element, indent + 2)
    return lines


def _entry(head: str, value: Value, indent: int) -> list[str]:
    if isinstance(value, dict | list):
        line = _one_line(value, _WIDTH - len(head) - 1)
        return [head, *yaml_lines(value, indent)] if line is None else [f"{head} {line}"]
    text = _text_of(value)
    if text is not None and _suits_block(text):
        lines = text.removesuffix("\n").split("\n")
        mark = "|" if text.endswith("\n") else "|-"
        return [f"{head} {mark}", *(" " * indent + line if line else "" for line in lines)]
    return [f"{head} {_scalar(value, in_flow=False)}"]


def _one_line(data: Value, room: int) -> str | None:
    """Return the data in flow style, or None if that takes more room or would be hard to read."""
    if not isinstance(data, dict | list):
        is_awkward = isinstance(data, Verbatim) or _suits_block(_text_of(data) or "")
        return None if is_awkward else _scalar(data, in_flow=True)
    pieces = []
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        label = f"{_scalar(key, in_flow=True)}: " if isinstance(data, dict) else ""
        piece = _one_line(value, room - len(label) - 2) if room > 0 else None
        if piece is None or (room := room - len(label) - len(piece) - 2) < 0:
            return None
        pieces.append(label + piece)
    return f"{{{', '.join(pieces)}}}" if isinstance(data, dict) else f"[{', '.join(pieces)}]"


def _text_of(value: Value) -> str | None:
    if isinstance(value, Verbatim):
        return value
    return template_source(value) if isinstance(value, str | Expr | Interpolated) else None


def _suits_block(text: str) -> bool:
    """Return whether the text has several lines that a `|` block keeps as they are, whatever formats the file."""
    lines = text.removesuffix("\n").split("\n")
    if len(lines) < 2 or not lines[-1] or not lines[0][:1].strip() or "\n\n\n" in text:
        return False
    return all(line.isprintable() and not line.endswith(" ") for line in lines)


def is_plain(line: str) -> bool:
    """Return whether a one-line check or a path can stand in block style without quotes."""
    return line.isprintable() and not _UNSAFE_IN_PLAIN.search(line)


def _scalar(value: Value, in_flow: bool) -> str:
    text = _text_of(value)
    if text is None:
        return as_text(value)
    if isinstance(value, Verbatim) and is_plain(text):
        return text
    if _WORD.fullmatch(text) and not (in_flow and ":" in text):
        return text
    if text.isprintable() and text.count("'") < text.count('"') + text.count("\\"):
        return "'" + text.replace("'", "''") + "'"
    quoted = json.dumps(text, ensure_ascii=False)
    return quoted if quoted.isprintable() else "".join(map(_escaped, quoted))


def _escaped(character: str) -> str:
    if character.isprintable():
        return character
    return f"\\u{ord(character):04x}" if ord(character) <= 0xFFFF else f"\\U{ord(character):08x}"
