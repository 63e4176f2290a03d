"""Learns secrets from data, and masks them in data and text."""

from __future__ import annotations

import copy
import functools
import math
import re
from collections.abc import Collection, Sequence
from typing import Any
from urllib.parse import unquote, unquote_plus

from .. import limits
from ..errors import Fault, Source, Where
from ..values.data import Pending, as_text, from_base64, from_hex, is_number, to_base64, try_json
from .fields import AMBIGUOUS_KEYS, LABELLED, is_secret_field
from .known import SHORTEST, KnownValues
from .names import BUILT_IN_NAMES, SECRET_WORDS, Names, is_login, is_ordinary_value
from .shapes import PLACEHOLDER, find_in_secret, find_secrets, looks_generated
from .spans import MASK as MASK
from .spans import Span, by_line, cover
from .uses import Uses
from .written import find_assigned, find_in_table, find_written

_SHORT_TEXT = 200
_MOST_LEARNED_FIELDS = 2_000
# `password: required` from a server is a message. Remembering it would hide that word everywhere.
_MESSAGE = re.compile(r"[A-Za-z][a-z]{0,14}|[^\W\d]++[,:]? [^\n]*")
_OTHER_SCHEME = re.compile(r"[A-Za-z][\w-]*+ ++(\S++)")


class Secrets:
    """The secrets of one process: one that is learned in any task is masked in all later output.

    The engine's thread learns while pytest's thread masks. When `enabled` is false, nothing is masked.
    """

    def __init__(self, extra_names: Collection[str] = (), enabled: bool = True) -> None:
        self.enabled = enabled
        self.extra_names = tuple(extra_names)
        self.names = Names(extra_names) if extra_names else BUILT_IN_NAMES
        self.uses = Uses()
        self._known = KnownValues()
        self._learned_fields: set[tuple[Any, Any]] = set()  # most fields are the same in every request
        # Short secrets under ordinary names, as (name, text). They are masked only at a field of that name.
        self._short_fields: set[tuple[str, str]] = set()
        self._found_in_short_text = functools.lru_cache(2_000)(functools.partial(find_secrets, names=self.names))
        self._written_in_file = functools.lru_cache(100)(self._find_in_file)

    # Judging. These answers depend neither on what was learned nor on `enabled`.

    def holds_any(self, value: Any, beside: Any) -> bool:
        """Return whether a value holds a secret, going by names, by shapes, and by the secrets in the data `beside`."""
        judge = Secrets(self.extra_names)
        judge.learn(beside)
        return bool(judge.value(value) != Secrets(enabled=False).value(value))

    def _found_in(self, text: str) -> list[Span]:
        # Requests and responses repeat the same short values.
        return self._found_in_short_text(text) if len(text) < _SHORT_TEXT else find_secrets(text, self.names)

    # Learning

    def add(self, value: Any, *names: str) -> None:
        """Remember that a value, and all that is in it, is secret. A short one is masked at fields of these names."""
        self._learn(value, "", True, False, None, 0)
        self._add_short(value, *names)

    def _add_short(self, value: Any, *names: str) -> None:
        if isinstance(value, str | int) and len(text := str(value)) < SHORTEST:
            self._short_fields.update((name, text) for name in names if name)

    def learn(self, value: Any, name: str = "") -> None:
        """Remember the secrets in a value of the user's that goes by this name."""
        self._learn(value, name, self.names.is_secret(name), False, None, 0)

    def learn_answer(self, value: Any, name: str = "", most: int | None = None) -> None:
        """Remember the secrets in what a server said. `most` bounds the look at each list."""
        self._learn(value, name, self.names.is_secret(name), True, most, 0)

    def learn_at(self, value: Any, path: Sequence[str]) -> None:
        """Remember the secrets in what a check found, or expected, at a path."""
        self._learn(value, _last_name(path), self.names.is_secret_path(path), True, None, 0)

    def learn_variable(self, value: Any, name: str, where: Where, path: Sequence[str] = ()) -> None:
        """Remember a variable's value if some step uses it as a credential, or if `path` took it from a secret."""
        if self.names.is_secret_path(path):
            self._learn(value, _last_name(path), True, False, None, 0)
            self._add_short(value, name)
        for key, part in self.uses.credentials_in(value, name, where):
            self.add(part, key, _last_name(path))

    def learn_derived(self, value: Any, origin: Any) -> None:
        """Remember a digest or a cipher's output if it was made of a secret, since it can often stand in for that."""
        text = origin.decode(errors="replace") if isinstance(origin, bytes) else origin
        if isinstance(text, str) and (self._known.find(text) or self._found_in(text)):
            self.add(value)

    def learn_env(self, env: dict[str, Any]) -> None:
        """Remember the secrets of an env: those with a secret's name, and those that steps use as credentials."""
        self.learn(env)
        for key, part in self.uses.credentials_in(env, "env", None):
            self.add(part, key)

    def learn_source(self, text: str) -> None:
        """Remember the secrets that are written out in a starmap or an env file."""
        found = [text[start:end] for start, end in find_written(text, self.names)]
        self.add([*found, *map(unquote_plus, found)])

    def _learn(self, value: Any, name: str, is_secret: bool, is_answer: bool, most: int | None, depth: int) -> None:
        if isinstance(value, str):
            self._learn_text(value, name, is_secret, is_answer, depth)
        elif depth > limits.NESTING:
            return
        elif isinstance(value, dict):
            self._learn_fields(value, name, is_secret, is_answer, most, depth + 1)
        elif isinstance(value, (list, tuple)):
            for part in value[:most]:
                self._learn(part, name, is_secret, is_answer, most, depth + 1)
        elif is_secret and isinstance(value, bytes) and len(value) >= SHORTEST:
            for text in (value.decode(errors="replace"), value.hex(), to_base64(value), repr(value)[2:-1]):
                self._remember(text, is_answer)
        elif is_secret and is_number(value) and not is_ordinary_value(name, text := _spelled(value)):
            self._remember(text, is_answer)

    def _learn_fields(
        self, mapping: dict[Any, Any], name: str, is_secret: bool, is_answer: bool, most: int | None, depth: int
    ) -> None:
        learned = self._learned_fields
        if len(learned) > _MOST_LEARNED_FIELDS:
            learned.clear()
        # dict.items leaves out the fields of a response that have not been computed yet.
        for key, part in list(dict.items(mapping)):
            if not (is_secret or is_answer or key in AMBIGUOUS_KEYS) and type(part) in (str, int, bool):
                if (key, part) in learned:
                    continue
                if not isinstance(part, str) or len(part) < _SHORT_TEXT:
                    learned.add((key, part))
            if not isinstance(key, str) or (key == "body_text" and dict.__contains__(mapping, "body_json")):
                continue
            is_secret_part = is_secret_field(self.names, mapping, key, name, is_secret)
            if is_secret_part and key in LABELLED and isinstance(part, str):
                self._add_short(part, key)  # a path to it does not show its label
            if is_secret_part and isinstance(part, list) and is_login(key, "auth"):
                part = part[-1:]
            self._learn(part, key, is_secret_part, is_answer, most, depth)

    def _learn_text(self, text: str, name: str, is_secret: bool, is_answer: bool, depth: int) -> None:
        if len(text) < SHORTEST:
            return
        if is_secret and not is_ordinary_value(name, text) and not PLACEHOLDER.fullmatch(text):
            for start, end in find_in_secret(text, name):
                self._remember(text[start:end].strip('"'), is_answer)
        for start, end in self._found_in(text):
            for spelling in {text[start:end], unquote(text[start:end]), unquote_plus(text[start:end])}:
                self._remember(spelling, is_answer)
        if text.startswith(("{", "[")):  # as a stream's messages do; only parsing shows what lies inside `tokens`
            self._learn(try_json(text), "", is_secret, is_answer, None, depth + 1)

    def _remember(self, text: str, is_answer: bool) -> None:
        if len(text) < SHORTEST or text in self._known.values or text.lower() in SECRET_WORDS:
            return
        if (other := _OTHER_SCHEME.fullmatch(text)) and looks_generated(other[1]):
            self._known.add(text)
            self._known.add(other[1])
        elif not PLACEHOLDER.fullmatch(text) and not (is_answer and _MESSAGE.fullmatch(text)):
            self._known.add(text)
            # A key may be quoted line by line.
            for line in text.splitlines() if "\n" in text else ():
                self._remember("" if "-----" in line else line.strip(), is_answer)

    # Masking

    def always_masking(self) -> Secrets:
        """Return these same secrets, masked even if the run shows them. That is for files that will be committed."""
        view = copy.copy(self)
        view.enabled = True
        return view

    def is_secret_path(self, keys: Sequence[str]) -> bool:
        """Return whether what a path leads to is masked for the path's sake."""
        return self.enabled and self.names.is_secret_path(keys)

    def text(self, text: str) -> str:
        """Mask free text."""
        if not self.enabled:
            return text
        return cover(text, self._known.find(text) + self._found_in(text))

    def pattern(self, text: str) -> str:
        """Mask a user's regex, where `sid=\\w+` is no secret, but a value that a template put in may be."""
        return cover(text, self._known.find(text)) if self.enabled else text

    def traceback(self, text: str) -> str:
        """Mask what pytest wrote about Python code, where long values are already cut."""
        if not self.enabled:
            return text
        found = find_secrets(text, self.names, is_code=True)
        return cover(text, self._known.find(text) + self._known.find_pieces(text) + found)

    def source(self, text: str) -> str:
        """Mask text from a starmap or an env file. Its lines stay where they are."""
        if not self.enabled:
            return text
        lines = text.split("\n")
        spans = by_line(lines, [*self._known.find(text), *find_written(text, self.names)])
        return "\n".join(cover(line, spans.get(number, [])) for number, line in enumerate(lines, 1))

    def source_line(self, where: Where) -> str:
        """Mask one line of a file. The lines around it tell, for one, whether it holds a password or a path."""
        line = where.text()
        if not (self.enabled and line):
            return line
        short = [span for name, span in find_assigned(line) if (name, line[slice(*span)]) in self._short_fields]
        return cover(line, self._known.find(line) + short + self._written_in_file(where.source).get(where.line, []))

    def _find_in_file(self, source: Source) -> dict[int, list[Span]]:
        find = find_in_table if source.name.lower().endswith((".csv", ".tsv")) else find_written
        return by_line(source.lines, find("\n".join(source.lines), self.names))

    def value(self, value: Any, name: str = "") -> Any:
        """Return a masked copy of a value that goes by this name, fit to be written as JSON."""
        return self._masked(value, name, self.enabled and self.names.is_secret(name), 0)

    def value_at(self, value: Any, keys: Sequence[str]) -> Any:
        """Return a masked copy of the value that a path leads to."""
        return self._masked(value, _last_name(keys), self.is_secret_path(keys), 0)

    def _masked(self, value: Any, name: str, is_secret: bool, depth: int) -> Any:
        if value is None or isinstance(value, bool):
            return value
        if not isinstance(value, dict | list | tuple):
            return self._masked_leaf(value, name, is_secret)
        if depth >= limits.NESTING:
            return "..."
        if not isinstance(value, dict):
            return [self._masked(part, name, is_secret, depth + 1) for part in value]
        masked = {}
        for key, part in value.items():
            is_secret_part = (
                self.enabled and isinstance(key, str) and is_secret_field(self.names, value, key, name, is_secret)
            )
            if is_secret_part and is_login(key, name) and isinstance(part, list) and len(part) == 2:
                masked[key] = [self._masked(part[0], "", False, depth + 1), MASK]
            else:
                masked[self.text(str(key))] = self._masked(part, str(key), is_secret_part, depth + 1)
        return masked

    def _masked_leaf(self, value: Any, name: str, is_secret: bool) -> Any:
        if isinstance(value, bytes):
            return MASK if is_secret else f"<{len(value)} bytes>"
        text = value if isinstance(value, str) else _spelled(value)
        is_secret = is_secret or (self.enabled and (name, text) in self._short_fields)
        if is_secret and not is_ordinary_value(name, text):
            return text if _is_placeholder(value) else cover(text, find_in_secret(text, name) + self._known.find(text))
        if self.enabled and name.endswith(("base64", "hex")) and self._encodes_secret(name, text):
            return MASK
        masked = self.text(text)
        return value if is_number(value) and masked == text and abs(value) != math.inf else masked

    def _encodes_secret(self, name: str, text: str) -> bool:
        try:
            plain = (from_hex if name.endswith("hex") else from_base64)(text).decode(errors="replace")
        except Fault:
            return False
        return self.text(plain) != plain


def _last_name(keys: Sequence[str]) -> str:
    """Return the name of the field that a path ends in."""
    return next((key for key in reversed(keys) if not key.startswith("|") and not key.isdigit()), "")


def _spelled(value: Any) -> str:
    return str(getattr(value, "text", value)) if is_number(value) else as_text(value)


def _is_placeholder(value: Any) -> bool:
    return isinstance(value, Pending) and PLACEHOLDER.fullmatch(value) is not None
