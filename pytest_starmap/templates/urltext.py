"""Text on its way into a URL: what is encoded already, and where an empty value left a gap."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import quote

from ..errors import Fault
from ..values.data import Pending, as_text, is_empty
from .dynamic import Dynamic

# Marks a gap in an outline. Neither percent-encoding nor a change of case alters it.
GAP = "~0~"
# The HTTP methods and FTP actions that change or delete what they name.
CHANGING = ("DELETE", "PUT", "PATCH", "RENAME")

_LOST_SEGMENT = re.compile(rf"(?<=/)(?:{GAP})++(?![^/#.;,])|://[^/]*{GAP}$")
_LOST_WORD = re.compile(rf"(?<![^\W_])(?:{GAP})++(?![^\W_])")


class Raw(str):
    """Text from raw(), which goes into a URL as it is, even if it is empty."""


class Encoded(str):
    """Text that is percent-encoded already, and so must not be encoded again."""


class Gapped(str):
    """Text that was put together from parts, of which one was empty or null."""

    outline: str  # the same text with GAP in place of each such part


def outline_of(value: Any) -> Any:
    """Return the value with GAP for each part that is empty or null. If there is none, return the value itself."""
    if isinstance(value, str):
        return value.outline if isinstance(value, Gapped) else value if value or isinstance(value, Raw) else GAP
    if isinstance(value, list | tuple):
        parts = [outline_of(part) for part in value]
        if any(part is not old for part, old in zip(parts, value, strict=True)):
            return tuple(parts) if isinstance(value, tuple) else parts
    elif isinstance(value, dict) and (parts := outline_of(old_parts := list(value.values()))) is not old_parts:
        return dict(zip(value, parts, strict=True))
    return GAP if value is None else value


def gapped(text: str, outline: str) -> str:
    """Return the text, marked if its outline has a gap."""
    if GAP not in outline:
        return text
    marked = Gapped(text)
    marked.outline = outline
    return marked


def keeping_gaps(function: Callable[..., Any], *parts: Any) -> Any:
    """Call a function that builds text from parts. To see where an empty one went, call it again on their outlines."""
    result = function(*parts)
    if not isinstance(result, str) or (outlines := outline_of(parts)) is parts:
        return result
    try:
        outline = function(*outlines)
    except Exception:
        return result  # it can't take text there, so the part was not one of the text's
    return gapped(result, outline) if isinstance(outline, str) else result


def joined(values: list[Any]) -> str:
    """Return the values as one text, which keeps the marks that they have."""
    text: str = keeping_gaps(lambda *parts: "".join(map(as_text, parts)), *values)
    if not isinstance(text, Gapped) and any(isinstance(value, Encoded) for value in values):
        plain = "".join(as_text(value) for value in values if not isinstance(value, Encoded))
        if plain.isascii() and quote(plain) == plain:
            return Encoded(text)
    return text


def refuse_lost_target(method: str, written: Mapping[str, Any], rendered: Mapping[str, Any]) -> None:
    """Raise if a template left a path segment or a param of these fields without a value."""
    consequence = f"so the {method} would act on something else"
    if isinstance(written.get("url"), Dynamic) and rendered["url"] is None:
        raise Fault(f"`url` is null, {consequence}", "check where the value comes from")
    for name in ("url", "path"):
        if isinstance(text := rendered.get(name), Gapped) and _lost_in_url(text.outline):
            cause = f"a value in `{name}` is empty or null, {consequence}: {text.outline.replace(GAP, '<empty>')}"
            raise Fault(cause, "check where the value comes from; put it in raw() to send it anyway")
    for field in ("params", "form") if method == "DELETE" else ("params",):
        for name in _lost_params(field, written.get(field), rendered.get(field)):
            fix = "check where the value comes from; raw('') sends an empty one, and a plain null leaves one out"
            raise Fault(f"`{name}` is empty or null, {consequence}", fix)


def _lost_in_url(outline: str) -> bool:
    path, _, query = outline.partition("?")
    return bool(_LOST_SEGMENT.search(path) or _LOST_WORD.search(query))


def _lost_params(name: str, written: Any, value: Any) -> Iterator[str]:
    """Yield the name of each param that was left without a value, or without a word of it."""
    is_templated = isinstance(written, Dynamic)
    if is_templated and not isinstance(value, Raw | Pending):
        if is_empty(value) or (isinstance(value, Gapped) and _LOST_WORD.search(value.outline)):
            yield name
    if isinstance(value, dict):
        names, values = [f"{name}.{key}" for key in value], list(value.values())
    elif isinstance(value, list):
        names, values = [name for _ in value], value
    else:
        return
    sources = [written for _ in values] if is_templated else written.values() if isinstance(written, dict) else written
    for lost in map(_lost_params, names, sources or (), values):
        yield from lost
