"""Values as readable text. Masking always comes first, so that a cut can't leave half a secret."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from ..errors import Where
from ..masking.secrets import MASK, Secrets
from ..masking.shapes import looks_generated
from ..values.data import MISSING, dumps, type_name

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\ud800-\udfff\ufffe\uffff]")
_DEEPEST = 30
# What these ops expect is a description or a bound, and never the value itself.
_DESCRIBING_OPS = ("type", "regex", "schema", "gt", "ge", "lt", "le")
_PARTIAL_OPS = ("contains", "not_contains", "starts_with", "ends_with")

Keys = tuple[str, ...]


def printable(text: str) -> str:
    """Escape the characters with which a server could steer the terminal or break XML."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def cut(text: str, size: int) -> str:
    return text if len(text) <= size else f"{text[:size]}... ({len(text) - size:,} more characters)"


def pruned(value: Any, size: int) -> Any:
    """Return about the first `size` characters of a large structure. Strings stay whole, for masking to see."""
    left = size

    def start_of(value: Any, depth: int) -> Any:
        nonlocal left
        left -= len(value) if isinstance(value, str) else 4
        if not isinstance(value, dict | list):
            return value
        if depth > _DEEPEST:
            return "..."
        kept: dict[Any, Any] = {}
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            if left <= 0:
                kept["..."] = f"... ({len(value) - len(kept):,} more)"
                break
            kept[key] = start_of(part, depth + 1)
        return kept if isinstance(value, dict) else list(kept.values())

    return start_of(value, 0)


def states_the_value(op: str, expected: Any) -> bool:
    """Return whether what a check expects would give away the value that it checks, as against describing it."""
    if op in _PARTIAL_OPS and isinstance(expected, str):
        return looks_generated(expected)
    return op not in _DESCRIBING_OPS and not isinstance(expected, bool)


@dataclass(frozen=True)
class Display:
    """Masks, cuts and escapes all that a report shows."""

    secrets: Secrets
    scale: int = 1  # multiplies all sizes

    def text(self, text: str, size: int = 1000) -> str:
        return printable(cut(self.secrets.text(text), size * self.scale))

    def masked(self, value: Any, name: str = "", size: int = 300) -> Any:
        return self.secrets.value(pruned(value, size * self.scale), name)

    def json(self, value: Any, name: str = "", size: int = 300) -> str:
        return self._spelled(self.masked(value, name, size), size)

    def at(self, value: Any, keys: Keys, size: int = 300) -> str:
        """Show the value that a path found. `keys` is the path's `trail`."""
        if value is MISSING:
            return "nothing"
        return self._spelled(self.secrets.value_at(pruned(value, size * self.scale), keys), size)

    def expected(self, value: Any, keys: Keys, op: str, size: int = 300) -> str:
        """Show what a check expects at a path."""
        if value is MISSING:
            return "nothing"
        return self._spelled(self.masked_expectation(pruned(value, size * self.scale), keys, op), size)

    def masked_expectation(self, value: Any, keys: Keys, op: str) -> Any:
        """Mask what a check expects. A pattern, a type or a bound stays readable at a secret's path too."""
        if op == "regex" and isinstance(value, str):
            return self.secrets.pattern(value)
        return self.secrets.value_at(value, keys if states_the_value(op, value) else ())

    def typed(self, value: Any, keys: Keys, op: str = "eq") -> str:
        """Show a value with its type. For an expected value, `op` is the check's."""
        shown = self.expected(value, keys, op)
        return shown if value is MISSING or value is None else f"{shown} ({type_name(value)})"

    def source(self, where: Where, secret: str = "") -> str:
        """Show a line of a file. `secret` is a value in it that only the run has shown to be one."""
        line = self.secrets.source_line(where).strip()
        if secret:
            line = re.sub(rf"(?<![\w.]){re.escape(secret)}(?!\w)", MASK, line)
        return printable(cut(line, 200 * self.scale))

    def _spelled(self, masked: Any, size: int) -> str:
        if masked == MASK:
            return MASK
        return printable(cut(dumps(masked, ensure_ascii=False), size * self.scale + 40))
