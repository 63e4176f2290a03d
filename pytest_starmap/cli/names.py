"""Names for tasks, files and variables, made from imported titles."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from ..templates.scope import BUILT_IN

_LONGEST = 60
_JINJA_WORDS = ("and", "or", "not", "in", "is", "if", "else", "true", "false", "none", "null")
_PATH_ROOTS = ("ok", "kind", "request", "response", "error", "elapsed_ms", "extract", "value", "vars", "items")


def snake_case(title: str) -> str:
    """Return the title's words in lower case with `_` between them, which no Markdown formatter changes."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", unicodedata.normalize("NFKC", title))
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))[:_LONGEST].rstrip("_")


def singular(word: str) -> str:
    """Return an English plural without its ending. That is right often enough for a name."""
    return re.sub(r"(?<=ss)es\Z|(?<!s)s\Z", "", re.sub(r"ies\Z", "y", word))


class UniqueNames:
    """Hands out names, each only once. `fallback` stands in for a title that has no letter or digit."""

    def __init__(self, fallback: str, taken: Iterable[str] = ()) -> None:
        self._fallback = fallback
        self._taken = set(taken)
        self._uses: Counter[str] = Counter()

    def new(self, title: str) -> str:
        """Return the title in snake case, with a number after it if that name is taken."""
        name = stem = self._stem(title)
        while name in self._taken:
            self._uses[stem] += 1
            name = f"{stem}_{self._uses[stem] + 1}"
        self._taken.add(name)
        return name

    def _stem(self, title: str) -> str:
        return snake_case(title) or self._fallback


class VariableNames(UniqueNames):
    """Hands out names that a template can read and that hide nothing built in."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        super().__init__("variable", (*BUILT_IN, *_JINJA_WORDS, *_PATH_ROOTS, "item", "summary", *taken))

    def _stem(self, title: str) -> str:
        stem = super()._stem(title)
        return stem if stem.isidentifier() else f"v_{stem}"


def listed(names: Sequence[str]) -> str:
    """Return names for a line of output, which a long list would flood."""
    return ", ".join(names) if len(names) <= 12 else f"{', '.join(names[:10])} and {len(names) - 10} more"


def request_title(method: str, url: str) -> str:
    """Return a title such as `GET api orders`. It has none of the path's ids, which may be secret and say little."""
    path = re.sub(r"\A\w+://[^/?#]*|[?#].*", "", url)
    words = [part for part in unquote(path).split("/") if re.fullmatch(r"[^\W\d](?:[^\W\d]|[.-]){0,29}\d{0,2}", part)]
    return " ".join([method, *words[-4:]])
