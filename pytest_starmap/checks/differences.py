"""Where a value parts from the one that was expected."""

from __future__ import annotations

from typing import Any, NamedTuple


class Difference(NamedTuple):
    """One place that is not as expected. A side that has nothing there is MISSING."""

    keys: tuple[str, ...]  # the path to it within the value
    actual: Any
    expected: Any
    reason: str = ""  # if given, reports show it in place of `expected`; it never quotes `actual`, which may be secret
