"""Values as readable text. Masking always comes first, so that a cut can't leave half a secret."""

from __future__ import annotations

import itertools
import json
import re
from dataclasses import dataclass
from typing import Any

from ..errors import Where
from ..masking.secrets import MASK, Secrets
from ..values.data import MISSING, type_name

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Keeps a server's text from steering the terminal or breaking XML."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def cut(text: str, size: int) -> str:
    return text if len(text) <= size else f"{text[:size]}... ({len(text) - size:,} more characters)"


def _pruned(value: Any, budget: list[int], depth: int = 0) -> Any:
    """The start of a large structure. Strings stay whole, for masking to see."""
    budget[0] -= len(value) if isinstance(value, str) else 4
    if not isinstance(value, dict | list):
        return value
    if depth > 30:
        return "..."
    parts = itertools.takewhile(lambda _: budget[0] > 0, value.items() if isinstance(value, dict) else enumerate(value))
    kept = {key: _pruned(part, budget, depth + 1) for key, part in parts}
    if len(kept) < len(value):
        kept["..."] = f"... ({len(value) - len(kept):,} more)"
    return kept if isinstance(value, dict) else list(kept.values())


@dataclass(frozen=True)
class Display:
    secrets: Secrets
    scale: int = 1  # of all sizes

    def text(self, text: str, size: int = 1000) -> str:
        return printable(cut(self.secrets.text(text), size * self.scale))

    def masked(self, value: Any, name: str = "", size: int = 300) -> Any:
        return self.secrets.value(_pruned(value, [size * self.scale]), name)

    def json(self, value: Any, name: str = "", size: int = 300) -> str:
        masked = self.masked(value, name, size)
        return (
            MASK if masked is MASK else printable(cut(json.dumps(masked, ensure_ascii=False), size * self.scale + 40))
        )

    def at(self, value: Any, keys: tuple[str, ...], size: int = 300) -> str:
        """A value that was found at a path, or is expected there."""
        if value is MISSING:
            return "nothing"
        return self.json(value, "secret" if self.secrets.is_secret_path(keys) else keys[-1] if keys else "", size)

    def typed(self, value: Any, keys: tuple[str, ...]) -> str:
        return self.at(value, keys) + f" ({type_name(value)})" * (value is not MISSING and value is not None)

    def source(self, where: Where) -> str:
        return printable(cut(self.secrets.source(where.text().strip()), 200 * self.scale))
