"""Words that stand for values which are not known until the task runs, such as a shell variable's.

They are letters and digits only, so they come through curl's options, URLs, forms and JSON unchanged.
"""

from __future__ import annotations

import re
import secrets
from typing import NamedTuple

from ..envfile import EnvFile
from ..text import Expr, Phrase, Value, jinja_string, joined, parts_of, replaced


class _Meaning(NamedTuple):
    value: Expr | str
    env_name: str  # if it has one, the value goes into the env file under this name


class StandIns:
    """Hands out such words, and turns them into expressions in the end."""

    def __init__(self, env: EnvFile) -> None:
        self._env = env
        self._prefix = f"x{secrets.token_hex(6)}x"
        self._meanings: list[_Meaning] = []
        self.pattern = re.compile(rf"{self._prefix}\d+[xe]")

    def new(self, code: str, env_name: str = "") -> str:
        """Return a word for the expression."""
        return self._word_for(_Meaning(Expr(code), env_name))

    def for_secret(self, name: str, value: str) -> str:
        """Return a word for a credential, which goes into the env file under this name if it is used."""
        return self._word_for(_Meaning(value, name))

    def _word_for(self, meaning: _Meaning) -> str:
        self._meanings.append(meaning)
        return f"{self._prefix}{len(self._meanings) - 1}x"

    def trimmed(self, text: str) -> str:
        """Return a command's output without the line ends that `$(...)` drops."""
        reader = self._call_of("read_file", text)
        return self.new(f"{reader.code}.rstrip('\\n')") if reader else text.rstrip("\n")

    def without_line_ends(self, text: str) -> str:
        """Return a file's content as `-d @FILE` sends it."""
        reader = self._call_of("read_file", text)
        return self.new(f"{reader.code}.splitlines() | join") if reader else re.sub(r"[\r\n]", "", text)

    def _call_of(self, helper: str, text: str) -> Expr | None:
        """Return the expression that the whole text stands for, if it is a call of this helper."""
        value = self._meaning(text).value if self.pattern.fullmatch(text) else None
        return value if isinstance(value, Expr) and value.code.startswith(f"{helper}(") else None

    def url_encoded(self, text: str) -> str:
        """Return the text with its stand-ins marked as ones whose values curl would percent-encode."""
        return self.pattern.sub(lambda word: word[0][:-1] + "e", text)

    def restored_request(self, request: dict[str, Value]) -> dict[str, Value]:
        """Return a request's fields with expressions for their stand-ins."""
        # In `$BASE_URL/users` the variable is the server's address, which the writer moves to `base_url`.
        start, slash, path = request["url"].partition("/")
        if slash and (address := self._call_of("getenv", start)):
            request = request | {"url": joined(address, self.restored(slash + path))}
        fields: dict[str, Value] = self.restored(request)
        return fields

    def restored(self, value: Value, is_raw_text: bool = False) -> Value:
        """Return the value with expressions for its stand-ins. In raw text, nothing else would encode them."""
        if isinstance(value, dict):
            return {self.restored(key): self.restored(inner, key == "body_text") for key, inner in value.items()}
        if isinstance(value, list):
            return [self.restored(inner) for inner in value]
        if not isinstance(value, str):
            return value
        return replaced(self.pattern, value, lambda word: self._expression(word[0], is_raw_text))

    def as_code(self, text: str) -> str:
        """Return a Jinja expression that gives the text, with the values of its stand-ins."""
        parts = parts_of(self.restored(text))
        return " ~ ".join(f"({part.code})" if isinstance(part, Expr) else jinja_string(part) for part in parts)

    def _meaning(self, word: str) -> _Meaning:
        return self._meanings[int(word[len(self._prefix) : -1])]

    def _expression(self, word: str, is_raw_text: bool) -> Phrase:
        value, env_name = self._meaning(word)
        expression = value if isinstance(value, Expr) and not env_name else self._env.keep_secret(env_name, value)
        if is_raw_text and word.endswith("e"):
            return Expr(f"urlencode({expression.code}) | replace('%20', '+')")
        return expression
