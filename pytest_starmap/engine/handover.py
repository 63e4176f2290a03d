"""What the tasks of a round leave to later ones. It goes by written order, whenever they finish."""

from __future__ import annotations

import bisect
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..values.data import MISSING


class _Handed(NamedTuple):
    position: int
    value: Any  # MISSING withdraws the value of an earlier task


def _position(handed: _Handed) -> int:
    return handed.position


class Handovers:
    def __init__(self) -> None:
        self._by_alias: dict[str, list[_Handed]] = {}

    def add(self, position: int, aliases: Mapping[str, Any]) -> None:
        for alias, value in aliases.items():
            bisect.insort(self._by_alias.setdefault(alias, []), _Handed(position, value), key=_position)

    def latest(self, alias: str, before: float) -> Any:
        handed = self._by_alias.get(alias, ())
        count = bisect.bisect_left(handed, before, key=_position) if handed else 0
        return handed[count - 1].value if count else MISSING

    def aliases(self) -> list[str]:
        return list(self._by_alias)


class Earlier(Mapping[str, Any]):
    """A layer of variables: the aliases that the tasks before this position have left."""

    def __init__(self, handovers: Handovers, position: float) -> None:
        self._handovers = handovers
        self._position = position

    def __contains__(self, alias: Any) -> bool:
        return self._handovers.latest(alias, self._position) is not MISSING

    def __getitem__(self, alias: str) -> Any:
        if (value := self._handovers.latest(alias, self._position)) is MISSING:
            raise KeyError(alias)
        return value

    def __iter__(self) -> Iterator[str]:
        return (alias for alias in self._handovers.aliases() if alias in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)
