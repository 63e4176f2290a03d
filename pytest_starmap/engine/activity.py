"""How far a batch, poll or stream has come, for the live line on a terminal."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from ..errors import Where


@dataclass(slots=True, eq=False)
class Activity:
    kind: Literal["batch", "poll", "stream"]
    where: Where
    total: int = 0  # of a batch's items
    timeout: float = 0.0  # of a poll or a stream
    response: Mapping[str, Any] | None = None  # of a stream, as it fills
    done: int = 0  # items or tries
    failed: int = 0
    started: float = field(default_factory=time.monotonic)

    @contextmanager
    def listed_in(self, activities: list[Activity]) -> Iterator[Activity]:
        activities.append(self)
        try:
            yield self
        finally:
            activities.remove(self)
