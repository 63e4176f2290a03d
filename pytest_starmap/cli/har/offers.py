"""The ids and tokens that an answer offers to later requests, each with the path that extracts it."""

from __future__ import annotations

import functools
import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote_plus

from ...masking.names import is_secret_name
from ...values.data import try_json
from ...values.markup import parse_html
from ..names import singular, snake_case
from ..text import Value, path_to, template_source
from .entries import Recorded

_ID_WORDS = ("id", "ids", "uuid", "guid", "uid", "pk", "key", "slug", "number", "no", "ref", "reference", "code", "sku")
_HANDLE_WORDS = ("cursor", "etag", "nonce", "state", "ticket", "handle", "hash", "sha", "rev")
_LINK_WORDS = ("location", "href", "self", "next", "url", "uri", "link", "redirect")
# These words of a path or a key don't say what kind of thing an id belongs to.
_VAGUE = frozenset(
    "api rest data result item list row record payload body content response node edge value graphql json"  # noqa: SIM905
    " create add new save insert get find update edit delete remove detail info query search register signup".split()
)
_TIME = re.compile(r"\d{4}-\d\d-\d\d.*")
_CODE = re.compile(r"(?=.*\d)[\w-]{4,}", re.ASCII)
_LONGEST = 8192


@dataclass(frozen=True, slots=True)
class Offer:
    """A value in an answer."""

    text: str
    path: str
    title: str  # for its alias
    nouns: frozenset[str]  # what it may be the id of
    is_number: bool = False
    is_encoded: bool = False  # the path gives it percent-encoded


@functools.lru_cache(maxsize=10_000)
def nouns_in(name: str) -> frozenset[str]:
    """Return the things that a key or a segment of a path names, in the singular."""
    words = map(singular, snake_case(name).split("_"))
    return frozenset(filter(str.isalpha, words)) - _VAGUE - frozenset(_ID_WORDS)


def nouns_of_path(path: str) -> frozenset[str]:
    """Return what a URL's path is about: its last segment that names something."""
    names = [part for part in path.partition("?")[0].split("/") if not re.search(r"\d", part)]
    return next(filter(None, map(nouns_in, reversed(names))), frozenset())


@functools.lru_cache(maxsize=10_000)
def names_an_id(name: str) -> bool:
    return _last_word(name) in _ID_WORDS + _HANDLE_WORDS or is_secret_name(name)


@functools.lru_cache(maxsize=10_000)
def _last_word(name: str) -> str:
    return snake_case(name).rpartition("_")[2]


def is_unmistakable(text: str) -> bool:
    """Return whether two values with this text must be the same thing, whatever their names."""
    if not 8 <= len(text) <= _LONGEST or re.search(r"\s", text) or _TIME.fullmatch(text):
        return False
    return bool(re.search(r"\d", text)) or (len(text) >= 16 and len(re.findall(r"[a-z][A-Z]", text)) > 2)


def looks_random(text: str) -> bool:
    return len(text) >= 16 and is_unmistakable(text) and re.fullmatch(r"[\w+/=.~|:%-]+", text) is not None


def offers_of(entry: Recorded) -> Iterator[Offer]:
    """Yield what the answer offers in its body, its cookies and its headers. Of equal values, the first is best."""
    about = nouns_of_path(entry.url.removeprefix(entry.origin))
    if isinstance(data := try_json(entry.answer_text), dict | list):
        yield from _in_json(data, about, entry.may_make_values)
    elif type(data) in (str, int):
        yield Offer(str(data), "response.body_json", f"{' '.join(sorted(about))} id", about, isinstance(data, int))
    elif re.fullmatch(r"[\w+/=.~|:-]+\s*", entry.answer_text):
        yield Offer(entry.answer_text.strip(), "response.body_text|trim", f"{' '.join(sorted(about))} id", about)
    elif "html" in entry.answer_type:
        yield from _in_html(entry.answer_text)
    for name, value in entry.answer_cookies:
        path = path_to("response.cookies", [name])
        yield Offer(value, path, name, nouns_in(name))
        if "%" in value:
            yield Offer(unquote_plus(value), path, name, nouns_in(name), is_encoded=True)
    for name, value in entry.answer_headers:
        path = path_to("response.headers", [name.lower()])
        if name.lower() == "location":
            yield from _in_url(value, path, "location")
        elif name.lower() != "set-cookie" and (name.lower() == "etag" or names_an_id(name) or looks_random(value)):
            yield Offer(value, path, name.lower().removeprefix("x-"), nouns_in(name))
            if bearer := re.fullmatch(r"Bearer (\S+)", value):
                yield Offer(bearer[1], f'{path}|regex:"Bearer (.+)"', "token", frozenset())


def _in_json(data: Value, about: frozenset[str], is_made: bool) -> Iterator[Offer]:
    """Go through the data level by level, so that an object's own id comes before those of its parts."""
    level: list[tuple[tuple[str | int, ...], str, frozenset[str], Value]] = [((), "id", about, data)]
    while level:
        deeper = []
        for keys, name, owner, holder in level:
            for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
                own_name = key if isinstance(key, str) else name
                if isinstance(value, dict | list):
                    deeper.append(((*keys, key), own_name, nouns_in(own_name) or owner, value))
                elif type(value) in (str, int):
                    yield from _json_value(value, (*keys, key), own_name, owner, is_made)
        level = deeper


def _json_value(
    value: str | int, keys: tuple[str | int, ...], name: str, owner: frozenset[str], is_made: bool
) -> Iterator[Offer]:
    text = str(value)
    if re.match(r"https?://|/\w", text) and ("?" in text or _last_word(name) in _LINK_WORDS):
        yield from _in_url(text, path_to("response.body_json", keys), name)
    # Many APIs wrap each answer in a `code` that tells success, and use 0 for "no such thing".
    is_no_id = text in ("", "0") or (_last_word(name) == "code" and len(text) <= 3)
    # What a request has just made may go by any name, as in `"invoice": 4711`.
    may_be_new = is_made and _CODE.fullmatch(text) and not _TIME.fullmatch(text)
    if not is_no_id and (names_an_id(name) or looks_random(text) or may_be_new):
        is_bare = not nouns_in(name) and not is_secret_name(name)
        title = f"{' '.join(sorted(owner))} {name}" if is_bare else name
        yield Offer(text, path_to("response.body_json", keys), title, nouns_in(name) or owner, isinstance(value, int))


def _in_url(url: str, path: str, name: str) -> Iterator[Offer]:
    """Yield the ids in a URL's path, and the values of its query."""
    start, _, query = re.sub(r"\A\w+://[^/?#]*", "", url).replace("#", "?", "?" not in url).partition("?")
    segments = start.split("/")
    for before, segment in itertools.pairwise(segments):
        if (
            re.search(r"\d", segment)
            and not re.fullmatch(r"v\d[\d.]*|oauth2", segment)
            and not re.search(r"\d", before)
        ):
            pattern = f"/{re.escape(before)}/([^/?#]+)" if before else r"^(?:\w+://[^/]+)?/([^/?#]+)"
            title = f"{' '.join(sorted(nouns_in(before))) or name} id"
            yield Offer(unquote_plus(segment), _by_regex(path, pattern), title, nouns_in(before), False, "%" in segment)
    for key, value in re.findall(r"([^&#=]+)=([^&#]+)", query):
        if names_an_id(key) or looks_random(value):
            pattern = f"[?&#]{re.escape(key)}=([^&#]+)"
            yield Offer(unquote_plus(value), _by_regex(path, pattern), key, nouns_in(key), is_encoded=True)


def _by_regex(path: str, pattern: str) -> str:
    return f"{path}|regex:{json.dumps(template_source(pattern), ensure_ascii=False)}"


def _in_html(text: str) -> Iterator[Offer]:
    """Yield the hidden fields of forms, and tokens in `meta` tags."""
    seen: dict[tuple[str, str], int] = {}
    for element in parse_html(text).iter("input", "meta"):
        name, attribute = element.get("name", ""), "value" if element.tag == "input" else "content"
        if (value := element.get(attribute)) is None or not re.fullmatch(r"[\w.:$\[\]-]+", name):
            continue
        number = seen[element.tag, name] = seen.get((element.tag, name), 0) + 1
        if value and (names_an_id(name) or is_unmistakable(value)):
            query = f"(//{element.tag}[@name='{name}']/@{attribute})[{number}]"
            yield Offer(value, f'response.body_text|xpath:"{query}"', name, nouns_in(name))


def offer_in_text(text: str, value: str, title: str) -> Offer | None:
    """Return an offer for a value that stands anywhere in a page or a document, found by the text before it."""
    start = text.find(value)
    if start < 0:
        return None
    # The lead-in stops at a digit, since that may belong to another value that changes.
    lead_in = re.split(r"[\d\n]", text[max(start - 30, 0) : start])[-1].lstrip()
    symbols = re.escape("".join(sorted(set(re.sub(r"[\w-]", "", value)) | set("+/=" if "=" in value else ""))))
    pattern = rf"{re.escape(lead_in)}([\w{symbols}-]+)"
    found = re.search(pattern, text)
    if len(lead_in) < 3 or not found or found[1] != value:
        return None
    return Offer(value, _by_regex("response.body_text", pattern), title, frozenset())
