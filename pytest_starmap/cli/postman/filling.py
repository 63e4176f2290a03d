"""Fills `{{variables}}` into the texts of a request."""

from __future__ import annotations

import re
import secrets
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from ..records import Todo
from ..text import Expr, Phrase, Value, joined
from .logic.spelling import Speller
from .logic.terms import UNDEFINED, Concatenation, Constant, Nested, Stored, Term, as_string
from .variables import Variables


class Filler:
    """Turns texts into phrases.

    A text that must be parsed first, such as a URL or JSON, is `marked`: each variable becomes a plain word. The parsed
    data is then `restored`.
    """

    def __init__(self, variables: Variables, speller: Speller, todos: list[Todo]) -> None:
        self.speller = speller
        self.todos = todos
        self._variables = variables
        self._word = f"x{secrets.token_hex(8)}x"
        self._marks: list[Term] = []

    def terms(self, text: str) -> list[Term]:
        """Return the literal pieces and the variables of a text."""
        substitution = self._variables.substituted(text)
        for name in substitution.lost:
            todo = Todo(f"The request uses `{name}`, whose value comes from something that was not imported.")
            if todo not in self.todos:
                self.todos.append(todo)
        return list(map(_as_sent, substitution.parts))

    def phrase(self, text: str) -> Phrase:
        phrase: Phrase = self.restored(self.marked(self.terms(text)))
        return phrase

    def marked(self, terms: list[Term]) -> str:
        pieces = []
        for term in terms:
            if isinstance(term, Constant):
                pieces.append(term.value)
            else:
                pieces.append(f"{self._word}{len(self._marks)}x")
                self._marks.append(term)
        return "".join(pieces)

    def restored(self, data: Any, spell: Callable[[Term], str] | None = None) -> Value:
        """Return the data with expressions in place of the marks."""
        if isinstance(data, dict):
            return {self.restored(key, spell): self.restored(value, spell) for key, value in data.items()}
        if isinstance(data, list):
            return [self.restored(value, spell) for value in data]
        if not isinstance(data, str):
            return data
        pieces = re.split(rf"{self._word}(\d+)x", data)
        # An expression that stands alone keeps its value's type, where Postman would paste text.
        is_alone = len(pieces) == 3 and not pieces[0] and not pieces[2]
        code = spell if spell and (is_alone or spell != self.code_of_text) else self.speller.code
        return joined(*(Expr(code(self._marks[int(p)])) if index % 2 else p for index, p in enumerate(pieces)))

    def code_of_text(self, term: Term) -> str:
        return self.speller.code(as_string(term))

    def code_in_url(self, term: Term) -> str:
        """Return a variable for a URL. Postman pastes a stored value as it is, so `a=1&b=2` stays two params."""
        code = self.speller.code(term)
        return f"raw({code})" if needs_encoding(term) else code


def known_text(term: Term) -> str | None:
    """Return the text of a term whose value is known before the run."""
    if isinstance(term, Stored) and term.constant in (UNDEFINED, Constant(f"{{{{{term.name}}}}}")):
        return None
    if isinstance(term, Constant | Stored):
        text = as_string(term.constant if isinstance(term, Stored) else term)
        return text.value if isinstance(text, Constant) else None
    if isinstance(term, Nested):
        return known_text(term.value)
    texts = list(map(known_text, term.parts)) if isinstance(term, Concatenation) else [None]
    return None if None in texts else "".join(map(str, texts))


def needs_encoding(term: Term) -> bool:
    """Return whether a template in a URL would encode more of a stored value than Postman does."""
    text = known_text(term) or ""
    return not isinstance(term, Constant) and quote(text, errors="replace") != text


def _as_sent(term: Term) -> Term:
    """Return a term with the text that Newman sends for a variable that nothing defines: its name in braces."""
    if isinstance(term, Stored) and term.constant == UNDEFINED:
        return Stored(term.name, Constant(f"{{{{{term.name}}}}}"))
    if isinstance(term, Nested):
        return Nested(term.name, _as_sent(term.value))
    return Concatenation(tuple(map(_as_sent, term.parts))) if isinstance(term, Concatenation) else term
