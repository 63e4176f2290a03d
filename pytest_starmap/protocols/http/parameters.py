"""Reads the headers whose values have parameters: Content-Type, Link and WWW-Authenticate."""

from __future__ import annotations

import contextlib
import re
from urllib.parse import urljoin

from ...values.headers import Headers

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_PARAMETER = re.compile(rf'(?<![^\s,;])([^\s,;="]+)(?:\s*=\s*({_QUOTED}|[^\s,;]*))?')
_LINK = re.compile(rf'<([^<>]*)>((?:[^"<]|{_QUOTED})*)')


def _unquoted(value: str) -> str:
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if value.startswith('"') else value


def parameters(text: str) -> dict[str, str]:
    """Return each `name=value` by its name in lower case. The first of a name counts."""
    return {name.lower(): _unquoted(value) for name, value in reversed(_PARAMETER.findall(text))}


def links(header: str, base: str) -> Headers:
    """Return the absolute URL of each relation in a Link header, in any letter case. The first of a relation counts."""
    found = Headers()
    for reference, rest in _LINK.findall(header):
        stated = parameters(rest)
        # With an anchor, the link is about some other resource.
        if "anchor" not in stated:
            with contextlib.suppress(ValueError):
                reference = urljoin(base, reference.strip())
            for relation in stated.get("rel", "").strip("'").lower().split():
                found.setdefault(relation, reference)
    return found


def challenges(header: str) -> list[tuple[str, dict[str, str]]]:
    """Return the schemes that a WWW-Authenticate header offers, in lower case, each with its parameters."""
    found: list[tuple[str, dict[str, str]]] = []
    for match in _PARAMETER.finditer(header):
        name, value = match.groups()
        if value is None:
            found.append((name.lower(), {}))
        elif found:
            found[-1][1][name.lower()] = _unquoted(value)
    return found
