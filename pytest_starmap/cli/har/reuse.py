"""Finds the values that a request repeats from an earlier answer, and makes that answer's step extract them."""

from __future__ import annotations

import re
from collections import deque
from dataclasses import dataclass
from urllib.parse import unquote, unquote_plus

from ...masking.names import is_secret_name
from ..fields import FORM, header_value
from ..names import VariableNames
from ..records import NewStep
from ..text import Expr, Phrase, Value, joined, replaced
from .entries import Recorded
from .offers import Offer, is_unmistakable, looks_random, names_an_id, nouns_in, nouns_of_path, offer_in_text, offers_of

_PAGES_SEARCHED = 20
_WORD = re.compile(r"[\w+/~-](?:[\w+/.~-]*[\w+/~-])?=*")
_SHORT_WORD = re.compile(r"[\w-]{8,}")
_PAIR = re.compile(r"(?:\A|&)([^&=]*)=([^&]+)")


@dataclass(slots=True)
class _Supply:
    """An offer, the step that can extract it, and its alias once that is needed."""

    offer: Offer
    step: NewStep
    is_made: bool  # it is likely new on each run
    alias: str = ""


class Reuse:
    """Is shown each request and then its answer, in order."""

    def __init__(self) -> None:
        self._supplies: dict[str, dict[frozenset[str], _Supply]] = {}  # by text, and then by what it is the id of
        self._pages: deque[tuple[str, NewStep]] = deque(maxlen=_PAGES_SEARCHED)
        self._the_clients: set[str] = set()  # values that a request held before any answer did
        self._aliases = VariableNames()

    def learn(self, entry: Recorded, step: NewStep) -> None:
        """Remember what an answer offers."""
        own_ids = entry.url.partition("?")[0].split("/")
        for offer in offers_of(entry):
            if offer.text not in self._the_clients and offer.text not in own_ids:
                supply = _Supply(offer, step, entry.may_make_values)
                self._supplies.setdefault(offer.text, {}).setdefault(offer.nouns, supply)
        if re.search(r"html|xml|plain", entry.answer_type) and entry.answer_text:
            self._pages.appendleft((entry.answer_text, step))

    def extracted(self, offer: Offer, step: NewStep) -> Expr:
        """Make the step extract the offer, and return what reads it."""
        known = next((alias for alias, path in step.extract.items() if path == offer.path), "")
        return self._reader(_Supply(offer, step, True, known))

    def refreshed(self, request: dict[str, Value]) -> dict[str, Value]:
        """Return the request's fields with an expression for each value that an earlier answer gave."""
        about = nouns_of_path(request["url"])
        fields = dict(request)
        for name, value in request.items():
            if name == "url":
                fields[name] = self._in_url(value, about)
            elif name == "body_text" and header_value(request.get("headers", {}), "content-type").startswith(FORM):
                fields[name] = self._in_pairs(value, about, "urlencode({} | string)")
            elif name in ("params", "form", "json", "headers", "cookies", "auth", "body_text"):
                fields[name] = self._in_data(value, "", about, is_typed=name == "json")
        return fields

    def _in_url(self, url: str, about: frozenset[str]) -> Phrase:
        path, mark, query = url.partition("?")
        pieces: list[Phrase] = []
        for match in re.finditer(r"/([^/]*?)(\.(?:json|xml|html|pdf|csv))?(?![^/])", path):
            owner = nouns_of_path(path[: match.start()])
            supply = self._supply(unquote(match[1]), "id", owner) if match[1] else None
            pieces += ["/", self._reader(supply) if supply else self._in_words(match[1], "id"), match[2] or ""]
        return joined(*pieces, mark, self._in_pairs(query, about, "{}"))

    def _in_pairs(self, text: str, about: frozenset[str], encoder: str) -> Phrase:
        """Refresh a query or a form that stays encoded text."""

        def reader(pair: re.Match[str]) -> Expr | None:
            supply = self._supply(unquote_plus(pair[2]), unquote_plus(pair[1]), about)
            return Expr(encoder.format(self._reader(supply).code)) if supply else None

        return replaced(_PAIR, text, reader)

    def _in_data(self, value: Value, name: str, about: frozenset[str], is_typed: bool) -> Value:
        if isinstance(value, dict):
            owner = nouns_in(name) or about
            return {key: self._in_data(inner, key, owner, is_typed) for key, inner in value.items()}
        if isinstance(value, list):
            return [self._in_data(inner, name, about, is_typed) for inner in value]
        if type(value) not in (str, int):
            return value
        if not (supply := self._supply(str(value), name, about)):
            return self._in_text(value, name) if isinstance(value, str) else value
        reader = self._reader(supply)
        if is_typed and supply.offer.is_number != isinstance(value, int):
            return Expr(f"{reader.code} | {'int' if isinstance(value, int) else 'string'}")
        return reader

    def _in_text(self, text: str, name: str) -> Phrase:
        """Refresh text that holds an id or a token beside something else."""
        if re.fullmatch(r"(?:/[\w.~-]+)+/?", text):
            return self._in_url(text, frozenset())
        scheme, space, token = text.partition(" ")
        if is_secret_name(name) and token and (supply := self._supply(token, name, frozenset())):
            return joined(scheme, space, self._reader(supply))
        return self._in_words(text, name)

    def _in_words(self, text: str, name: str) -> Phrase:
        """Refresh longer text, such as XML, where only an unmistakable word can be told."""

        def whole(word: re.Match[str]) -> Phrase:
            if is_unmistakable(word[0]) and word[0] != text and (supply := self._supply(word[0], name, frozenset())):
                return self._reader(supply)
            return replaced(_SHORT_WORD, word[0], part)

        def part(word: re.Match[str]) -> Expr | None:
            supplies = self._supplies.get(word[0]) if is_unmistakable(word[0]) else None
            return self._reader(next(iter(supplies.values()))) if supplies else None

        return replaced(_WORD, text, whole)

    def _supply(self, text: str, name: str, about: frozenset[str]) -> _Supply | None:
        """Return where a request's value came from. `name` is its key, and `about` what its object or path names."""
        supplies = list(self._supplies.get(text, {}).values())
        if is_unmistakable(text):
            return supplies[0] if supplies else self._supply_in_pages(text, name)
        # A short value, such as 2, may be equal by chance. So both ends must say that it is the id of the same thing.
        wanted = nouns_in(name) or (about if names_an_id(name) else frozenset())
        fitting = [each for each in supplies if _is_same_thing(each.offer, wanted, name)]
        if not fitting and names_an_id(name):
            is_rare = len(text) >= (3 if re.search(r"\d", text) else 8)
            fitting = [each for each in supplies if each.is_made and (is_rare or not each.offer.nouns or not wanted)]
        return max(fitting, key=lambda supply: supply.is_made, default=None)

    def _supply_in_pages(self, text: str, name: str) -> _Supply | None:
        if text not in self._the_clients and looks_random(text):
            for page, step in self._pages:
                if offer := offer_in_text(page, text, name.lower().removeprefix("x-")):
                    self._supplies[text] = {offer.nouns: (supply := _Supply(offer, step, True))}
                    return supply
        self._the_clients.add(text)
        return None

    def _reader(self, supply: _Supply) -> Expr:
        if not supply.alias:
            supply.alias = self._aliases.new(supply.offer.title)
            supply.step.extract[supply.alias] = supply.offer.path
        return Expr(f"urldecode({supply.alias})" if supply.offer.is_encoded else supply.alias)


def _is_same_thing(offer: Offer, wanted: frozenset[str], name: str) -> bool:
    """Return whether a key such as `order_id` or `order` takes this id. `order_count` does not."""
    if (is_secret_name(name) and is_secret_name(offer.title)) or (name.lower(), offer.title) == ("if-match", "etag"):
        return True
    return bool(offer.nouns & wanted) and (names_an_id(name) or wanted <= offer.nouns)
