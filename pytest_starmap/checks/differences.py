"""Where a value parts from the one that was expected."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ..values.data import MISSING, equal
from .pairing import aligned, matching, most_alike
from .placeholders import Placeholder


class Difference(NamedTuple):
    """One place that is not as expected. A side that has nothing there is MISSING."""

    keys: tuple[str, ...]  # the path to it within the value
    actual: Any
    expected: Any
    reason: str = ""  # if given, reports show it in place of `expected`; it never quotes `actual`, which may be secret


class Pair(NamedTuple):
    """The parts of two objects or lists that belong together. Either may be MISSING."""

    key: str  # in a list, the position of the actual element; for a missing one, that of the expected, or `*`
    actual: Any
    expected: Any
    is_met: bool = False  # the two are known to fit


def _count_unmet(pairs: list[Pair]) -> int:
    return sum(not pair.is_met for pair in pairs)


class Comparison(NamedTuple):
    """One way to compare whole values. The expected one may hold placeholders."""

    allows_more_keys: bool = False
    any_order: bool = False

    def fits(self, actual: Any, expected: Any) -> bool:
        if type(actual) is type(expected) and type(actual) in (str, int, bool):
            return bool(actual == expected)
        if isinstance(expected, dict):
            if not isinstance(actual, dict):
                return False
            met = 0
            for key, part in expected.items():
                if not self.fits(found := actual.get(key, MISSING), part):
                    return False
                met += found is not MISSING
            return self.allows_more_keys or met == len(actual)
        if isinstance(expected, list):
            return isinstance(actual, list) and len(actual) <= len(expected) and self._elements_fit(actual, expected)
        return expected.admits(actual) if isinstance(expected, Placeholder) else equal(expected, actual)

    def _elements_fit(self, actual: list[Any], expected: list[Any]) -> bool:
        if not self.any_order or len(expected) < 2:
            return all(itertools.starmap(self.fits, itertools.zip_longest(actual, expected, fillvalue=MISSING)))
        met = matching(actual, expected, self.fits)
        unmet = (part for position, part in enumerate(expected) if position not in met)
        return len(met) == len(actual) and all(self.fits(MISSING, part) for part in unmet)

    def differences(self, actual: Any, expected: Any, keys: tuple[str, ...] = ()) -> Iterator[Difference]:
        if (pairs := self.pairs(actual, expected)) is not None:
            for pair in pairs:
                if not pair.is_met:
                    yield from self.differences(pair.actual, pair.expected, (*keys, pair.key))
        elif not self.fits(actual, expected):
            yield Difference(keys, actual, expected)

    def pairs(self, actual: Any, expected: Any) -> list[Pair] | None:
        """Return the parts of two objects or of two lists side by side, or None for any other values."""
        if isinstance(actual, dict) and isinstance(expected, dict):
            pairs = [Pair(key, actual.get(key, MISSING), part) for key, part in expected.items()]
            if not self.allows_more_keys:
                pairs += [Pair(key, part, MISSING) for key, part in actual.items() if key not in expected]
            return pairs
        if isinstance(actual, list) and isinstance(expected, list):
            return self._in_any_order(actual, expected) if self.any_order else self._in_order(actual, expected)
        return None

    def _in_order(self, actual: list[Any], expected: list[Any]) -> list[Pair]:
        """Pair by position, unless a lost or added element explains more, so that it is not blamed on all after it."""
        pairs = self._pairs_at(actual, expected, itertools.zip_longest(range(len(actual)), range(len(expected))))
        if _count_unmet(pairs) < 2:
            return pairs
        return min(pairs, self._pairs_at(actual, expected, aligned(actual, expected)), key=_count_unmet)

    def _pairs_at(self, actual: list[Any], expected: list[Any], positions: Iterable[tuple[Any, Any]]) -> list[Pair]:
        pairs = []
        for position, at in positions:
            mine, theirs = MISSING if position is None else actual[position], MISSING if at is None else expected[at]
            pairs.append(Pair(str(at if position is None else position), mine, theirs, self.fits(mine, theirs)))
        return pairs

    def _in_any_order(self, actual: list[Any], expected: list[Any]) -> list[Pair]:
        met = matching(actual, expected, self.fits)
        spare = sorted(set(range(len(actual))) - set(met.values()))
        unmet = [at for at, part in enumerate(expected) if at not in met and not self.fits(MISSING, part)]
        paired = met | most_alike(actual, expected, spare, unmet)
        # What has nothing rare in common is paired in order: the same field may differ in every element.
        rest = sorted(set(spare) - set(paired.values()))
        paired |= dict(zip([at for at in unmet if at not in paired], rest, strict=False))
        pairs = [Pair(str(position), part, MISSING) for position, part in enumerate(actual)]
        for at, position in paired.items():
            pairs[position] = Pair(str(position), actual[position], expected[at], at in met)
        return pairs + [Pair("*", MISSING, part) for at, part in enumerate(expected) if at not in paired]
