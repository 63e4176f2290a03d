"""Strings with `{{ }}` in them, and the data that holds such strings."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from ..errors import Fault, Where
from ..values.data import Pending, as_bytes, as_text
from .expressions import Expression, expression
from .helpers import Raw
from .sandbox import allow
from .scope import Scope

_TOKEN = re.compile(r"""\\.|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[{}]""", re.DOTALL)
NO_NAMES: frozenset[str] = frozenset()


def template_end(text: str, start: int, stop: int = sys.maxsize) -> int:
    """The index after the `}}` that closes the `{{` at `start`, or -1."""
    depth = 0
    for token in _TOKEN.finditer(text, start + 2, stop):
        if token[0] == "{":
            depth += 1
        elif token[0] == "}":
            if depth == 0:
                return token.end() + 1 if text.startswith("}", token.end()) else -1
            depth -= 1
    return -1


class Dynamic:
    """A part of a step whose value is known only when it runs."""

    __slots__ = ()
    uses: frozenset[str]

    def render(self, scope: Scope) -> Any:
        raise NotImplementedError


class Template(Dynamic):
    """Literal text never passes through Jinja, which would change its line ends and read `{%` in it."""

    __slots__ = ("is_url", "parts", "text", "uses", "where")

    def __init__(self, text: str, where: Where, is_url: bool = False) -> None:
        self.text = text
        self.where = where
        self.is_url = is_url
        try:
            self.parts = tuple(part for part in _split(text) if part)
        except Fault as fault:
            raise fault.at(where) from None
        used = [part.uses for part in self.parts if isinstance(part, Expression)]
        self.uses = used[0] if len(used) == 1 else NO_NAMES.union(*used)

    def __repr__(self) -> str:
        return f"Template({self.text!r})"

    def render(self, scope: Scope) -> Any:
        try:
            if len(self.parts) == 1 and isinstance(self.parts[0], Expression):
                value = self.parts[0].evaluate(scope, self.where.source)
                if self.is_url and value in ("", ".", ".."):
                    return _in_url(value, "/", self.parts[0])
                return value
            return self._join(scope)
        except Fault as fault:
            raise fault.at(self.where) from None

    def _join(self, scope: Scope) -> str:
        pieces, literal, size, pending = [], "", 0, False
        for part in self.parts:
            if isinstance(part, str):
                piece = part
                literal += part
            else:
                value = part.evaluate(scope, self.where.source)
                pending = pending or isinstance(value, Pending)
                piece = _in_url(value, literal, part) if self.is_url else as_text(value)
            allow(size := size + len(piece))
            pieces.append(piece)
        return Pending("".join(pieces)) if pending else "".join(pieces)


def _split(text: str) -> Iterator[str | Expression]:
    done = 0
    while (start := text.find("{{", done)) >= 0:
        # In `{"a":{{{ x }}` the first brace is text.
        while text.startswith("{{{", start) and template_end(text, start) < 0:
            start += 1
        if (end := template_end(text, start)) < 0:
            raise Fault("`{{` is never closed", "end the template with }}, or write {{ '{{' }} to send the braces")
        yield text[done:start]
        yield expression(text[start + 2 : end - 2].strip())
        done = end
    yield text[done:]


def _in_url(value: Any, before: str, part: Expression) -> str:
    """A value in a URL stays one value, whatever it holds. `before` is the literal text to its left."""
    text = as_text(value)
    if isinstance(value, Raw | Pending):
        return text
    if "?" in before:
        return quote(as_bytes(text), safe="") if "=" in re.split("[?&]", before)[-1] else text
    if "/" not in before.replace("://", "", 1):
        return text
    if value is None or not text.strip("/") or not {".", ".."}.isdisjoint(text.split("/")):
        shown = "null" if value is None else "empty" if not text else f"`{text}`"
        raise Fault(
            f"{{{{ {part.text} }}}} is {shown}, so the URL would name another resource",
            f"check where the value comes from; raw({part.text}) sends it anyway",
        )
    return quote(as_bytes(text), safe="/")


def render(data: Any, scope: Scope) -> Any:
    """A copy of the data with its templates rendered. What they give is never rendered again."""
    if isinstance(data, str):
        return data
    if isinstance(data, dict):
        return {
            key if isinstance(key, str) else as_text(key.render(scope)): render(value, scope)
            for key, value in data.items()
        }
    if isinstance(data, list):
        return [render(value, scope) for value in data]
    return data.render(scope) if isinstance(data, Dynamic) else data


def names_in(data: Any) -> frozenset[str]:
    """What the templates in the data use."""
    if isinstance(data, Dynamic):
        return data.uses
    found = NO_NAMES
    if isinstance(data, dict | list | tuple):
        for part in (*data, *data.values()) if isinstance(data, dict) else data:
            if not isinstance(part, str) and not (uses := names_in(part)) <= found:
                found = found | uses if found else uses
    return found
