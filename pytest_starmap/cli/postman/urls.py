"""A request's URL, split into the server's address, which goes to the env, and the rest."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..names import snake_case
from .collection import Json, enabled_at, text_at
from .filling import Filler, known_text
from .logic.terms import Alias, Constant, Formula, Nested, Stored, Term, walk

_ADDRESS = re.compile(r"(?:(?:\w+|\{\{[^{}]*\}\})://)?(?:\{\{[^{}]*\}\}|[^/?#])*")


@dataclass(frozen=True)
class SplitUrl:
    """`address` is empty if the URL must stay whole. `variables` are those that it was made from."""

    address: str
    rest: list[Term]
    variables: tuple[str, ...] = ()
    is_placeholder: bool = False


def url_text(request: Json) -> str:
    """Return a request's URL as one text. Like Newman, it goes by the parts, where there are any."""
    url = request.get("url")
    if not isinstance(url, dict):
        return text_at(request, "url").strip()
    if not url.get("host") and not url.get("path"):
        start, mark, query = text_at(url, "raw").strip().partition("?")
        return _with_path_variables(start, url) + mark + query
    start = f"{url['protocol']}://" if url.get("protocol") else ""
    start += _joined(url, "host", ".") + (f":{url['port']}" if url.get("port") else "")
    if url.get("path"):
        start += "/" + _joined(url, "path", "/").removeprefix("/" if isinstance(url["path"], str) else "")
    pairs = [
        _escaped(text_at(pair, "key")) + ("" if pair.get("value") is None else "=" + _escaped(text_at(pair, "value")))
        for pair in enabled_at(url, "query")
    ]
    return _with_path_variables(start.strip(), url) + ("?" + "&".join(pairs) if pairs else "")


def _joined(url: Json, key: str, separator: str) -> str:
    parts = url.get(key)
    if not isinstance(parts, list):
        return text_at(url, key)
    return separator.join(text_at(part if isinstance(part, dict) else {"value": part}, "value") for part in parts)


def _escaped(text: str) -> str:
    return text.replace("&", "%26").replace("#", "%23")


def _with_path_variables(start: str, url: Json) -> str:
    """Replace each `/:name` that has a value."""
    values = {
        text_at(each, "key") or text_at(each, "id"): text_at(each, "value") for each in enabled_at(url, "variable")
    }
    return re.sub(r"(?<=/):([^/.]+)", lambda found: values.get(found[1]) or found[0], start)


def split_url(text: str, filler: Filler) -> SplitUrl:
    match = _ADDRESS.match(text)
    assert match is not None
    head, rest = filler.terms(match[0]), filler.terms(text[match.end() :])
    if any(isinstance(part, Alias | Formula) for part in walk(tuple(head))):
        lacks_scheme = isinstance(head[0], Constant) and "://" not in match[0]
        return SplitUrl("", [Constant("http://" if lacks_scheme else ""), *head, *rest])
    if len(head) > 1 and _ends_the_address(head[0], head[1]):
        head, rest = head[:1], [*head[1:], *rest]
    texts = [known_text(term) for term in head]
    names = tuple(part.name for part in walk(tuple(head)) if isinstance(part, Stored | Nested))
    if None in texts or not "".join(map(str, texts)).strip():
        # `.invalid` is reserved, so that no request can reach a server before the address is filled in.
        word = snake_case(names[0] if names else "").replace("_", "-").encode("ascii", "ignore").decode()
        return SplitUrl(f"http://{word or 'server'}.invalid", rest, names, is_placeholder=True)
    address = "".join(map(str, texts)).strip()
    address = address if "://" in address else f"http://{address}"
    if names and (re.search("[?#]", address) or (not rest and address.count("/") > 2)):
        return SplitUrl("", [Stored(names[0], Constant(address)), *rest])
    return SplitUrl(address.rstrip("/"), rest, names)


def _ends_the_address(first: Term, second: Term) -> bool:
    """Return whether what follows a variable belongs to the path, as in `{{base}}users` and `{{base}}{{path}}`."""
    text = known_text(first)
    if text is None:
        return isinstance(second, Constant) and second.value[0].isalnum()
    return (text.endswith("/") and not text.endswith("://")) or (known_text(second) or "").startswith("/")
