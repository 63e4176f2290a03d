"""Text in an import: a `str` is always literal, and only an `Expr` becomes a template."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias


@dataclass(frozen=True, slots=True)
class Expr:
    """A Jinja expression that the importer means, without its braces: `Expr("uuid4()")`."""

    code: str


@dataclass(frozen=True, slots=True)
class Interpolated:
    """Literal text with expressions in it. `joined` makes one."""

    parts: tuple[str | Expr, ...]


Phrase: TypeAlias = str | Expr | Interpolated
# JSON data in which any string, and any key, may be a Phrase.
Value: TypeAlias = Any


def parts_of(phrase: Phrase) -> tuple[str | Expr, ...]:
    """Return the literal pieces and the expressions of a phrase, in order."""
    return phrase.parts if isinstance(phrase, Interpolated) else (phrase,)


def joined(*phrases: Phrase) -> Phrase:
    """Return the phrases as one, in its simplest form. An expression that stands alone keeps its value's type."""
    parts: list[str | Expr] = []
    for phrase in phrases:
        for part in filter(None, parts_of(phrase)):
            if isinstance(part, str) and parts and isinstance(last := parts[-1], str):
                parts[-1] = last + part
            else:
                parts.append(part)
    if len(parts) > 1:
        return Interpolated(tuple(parts))
    return parts[0] if parts else ""


def jinja_string(text: str) -> str:
    """Return the text as a string literal for use inside an `Expr`."""
    escaped = (c if c.isprintable() and c not in "'\"\\" else f"\\U{ord(c):08x}" for c in text)
    return "'" + "".join(escaped).replace("\\U000000", "\\x") + "'"


def template_source(phrase: Phrase) -> str:
    """Return the phrase as a starmap spells it. Literal braces that would open a template are escaped."""
    parts = parts_of(phrase)
    pieces = []
    for number, part in enumerate(parts, 1):
        if isinstance(part, Expr):
            pieces.append(f"{{{{ {part.code} }}}}")
        else:
            # A single brace is harmless, unless the braces of an expression follow it.
            braces = r"\{{2,}" if number == len(parts) else r"\{{2,}|\{\Z"
            pieces.append(re.sub(braces, r"{{ '\g<0>' }}", part))
    return "".join(pieces)


def path_to(root: str, keys: Iterable[str | int]) -> str:
    """Return the path from `root` through imported keys and list positions, such as `response.body_json["a b"].0`."""
    steps = [root]
    for key in keys:
        if isinstance(key, int) or re.fullmatch(r"\w+(?:-\w+)*", key):
            steps.append(f".{key}")
        else:
            steps.append(f"[{json.dumps(template_source(key), ensure_ascii=False)}]")
    return "".join(steps)


def replaced(pattern: re.Pattern[str], text: str, replacement: Callable[[re.Match[str]], Phrase | None]) -> Phrase:
    """Return the text with a phrase in place of each match, unless `replacement` gives None for it.

    If the pattern has groups, only the last one that took part is replaced.
    """
    pieces: list[Phrase] = []
    done = 0
    for match in pattern.finditer(text):
        if (phrase := replacement(match)) is not None:
            start, end = match.span(match.lastindex or 0)
            pieces += [text[done:start], phrase]
            done = end
    return joined(*pieces, text[done:]) if pieces else text


def with_literals(value: Value, change: Callable[[str], Phrase]) -> Value:
    """Return a copy of the value in which `change` has been applied to each piece of literal text, but not to keys."""
    if isinstance(value, dict):
        return {key: with_literals(inner, change) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_literals(inner, change) for inner in value]
    if isinstance(value, Interpolated):
        return joined(*(with_literals(part, change) for part in value.parts))
    return change(value) if isinstance(value, str) else value
