"""The headers of a request, a response or a mail."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any


class Headers(dict[str, Any]):
    """A mapping whose names match in any letter case, and keep the case they came with."""

    __slots__ = ()

    @classmethod
    def joined(cls, pairs: Iterable[tuple[str, str]]) -> Headers:
        """Return received headers, with lower-case names, and repeated ones joined as HTTP defines."""
        found: dict[str, str] = {}
        for name, value in pairs:
            name = name.lower()
            found[name] = f"{found[name]}, {value}" if name in found else value
        return cls(found)

    def under(self, others: Mapping[Any, Any]) -> Headers:
        """Return these headers, with the others in place of those of the same name."""
        replaced = {str(name).lower() for name in others}
        return Headers({**{name: value for name, value in self.items() if str(name).lower() not in replaced}, **others})

    def spelling(self, name: str) -> str:
        """Return the name as this mapping has it."""
        if dict.__contains__(self, name):
            return name
        lowered = name.lower()
        for key in self:
            if key.lower() == lowered:
                return key
        return name

    def __getitem__(self, name: str) -> Any:
        return dict.__getitem__(self, self.spelling(name))

    def __setitem__(self, name: str, value: Any) -> None:
        dict.__setitem__(self, self.spelling(name), value)

    def __delitem__(self, name: str) -> None:
        dict.__delitem__(self, self.spelling(name))

    def __contains__(self, name: Any) -> bool:
        return dict.__contains__(self, self.spelling(str(name)))

    def get(self, name: str, default: Any = None) -> Any:
        return dict.get(self, self.spelling(name), default)

    def pop(self, name: str, *default: Any) -> Any:
        return dict.pop(self, self.spelling(name), *default)
