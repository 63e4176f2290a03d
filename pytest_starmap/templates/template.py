"""Strings with `{{ }}` in them."""

from __future__ import annotations

import enum
import re
import sys
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from ..errors import Fault, Where
from ..values.data import Garbled, Pending, as_bytes, as_text
from .dynamic import NO_NAMES, Dynamic, names_in, render
from .expressions import Expression, expression
from .scope import Scope
from .sizes import allow
from .urltext import GAP, Encoded, Gapped, Raw, gapped, joined, outline_of

__all__ = ["Dynamic", "Template", "names_in", "render", "template_end"]

_TOKEN = re.compile(r"""\\.|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[{}]""", re.DOTALL)


class _UrlPlace(enum.Enum):
    """Where in a URL an expression stands, which decides how its value is written."""

    FREE = "the scheme, the host or a whole query, where the value is a piece of URL"
    PATH = "the path"
    VALUE = "the value of a param"


def template_end(text: str, start: int, stop: int = sys.maxsize) -> int:
    """Return the index after the `}}` that closes the `{{` at `start`, or -1."""
    depth = 0
    for token in _TOKEN.finditer(text, start + 2, stop):
        if token[0] == "{":
            depth += 1
        elif token[0] == "}":
            if depth == 0:
                return token.end() + 1 if text.startswith("}", token.end()) else -1
            depth -= 1
    return -1


class Template(Dynamic):
    """Text with expressions in it. The text never passes through Jinja, which would change line ends and read `{%`."""

    __slots__ = ("_places", "is_url", "parts", "text", "uses", "where")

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
        self._places = _url_places(self.parts) if is_url else {}

    def __repr__(self) -> str:
        return f"Template({self.text!r})"

    def render(self, scope: Scope) -> Any:
        try:
            if len(self.parts) == 1 and isinstance(only := self.parts[0], Expression):
                value = only.evaluate(scope, self.where.source)
                return _in_url(value, _UrlPlace.PATH, only) if self.is_url and value in ("", ".", "..") else value
            return self._join(scope)
        except Fault as fault:
            raise fault.at(self.where) from None

    def _join(self, scope: Scope) -> str:
        pieces: list[Any] = []
        size, is_plain = 0, True
        for position, part in enumerate(self.parts):
            if isinstance(part, str):
                pieces.append(part)
                continue
            value = part.evaluate(scope, self.where.source)
            if self.is_url:
                value = _in_url(value, self._places[position], part)
            if value is not None:
                value = as_text(value)
                allow(size := size + len(value))
            is_plain = is_plain and type(value) is str and value != ""
            pieces.append(value)
        if is_plain:
            return "".join(pieces)
        for mark in (Pending, Garbled):
            if any(isinstance(piece, mark) for piece in pieces):
                return mark(joined(pieces))
        return joined(pieces)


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


def _url_places(parts: tuple[str | Expression, ...]) -> dict[int, _UrlPlace]:
    """Return the place of each expression, by its position among the parts. The literal text before it tells."""
    places, before = {}, ""
    for position, part in enumerate(parts):
        if isinstance(part, str):
            before += part
        elif "?" in before:
            places[position] = _UrlPlace.VALUE if "=" in re.split("[?&]", before)[-1] else _UrlPlace.FREE
        else:
            places[position] = _UrlPlace.PATH if "/" in before.replace("://", "", 1) else _UrlPlace.FREE
    return places


def _in_url(value: Any, place: _UrlPlace, part: Expression) -> Any:
    """Return a value as it goes into a URL, where it stays one value whatever it holds."""
    if type(value) is str and value.isascii() and value.isalnum():
        return value
    if place is _UrlPlace.FREE or type(value) is int or isinstance(value, Raw | Pending):
        return value
    text, outline = as_text(value), outline_of(value)
    if place is _UrlPlace.PATH and (outline == GAP or not text.strip("/") or {".", ".."} & set(text.split("/"))):
        shown = "empty" if not text else "null" if outline == GAP else f"`{text}`"
        raise Fault(
            f"{{{{ {part.text} }}}} is {shown}, so the URL would name another resource",
            f"check where the value comes from; raw({part.text}) sends it anyway",
        )
    if isinstance(value, Encoded):
        return text
    safe = "/" if place is _UrlPlace.PATH else ""
    encoded = quote(as_bytes(text), safe)
    has_gap = value is None or isinstance(value, Gapped)
    return gapped(encoded, quote(as_bytes(outline), safe)) if has_gap else encoded
