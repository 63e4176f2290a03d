"""Pairs the elements of two lists one to one."""

from __future__ import annotations

import bisect
import itertools
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from typing import Any

from ..values.data import identity
from .placeholders import Placeholder

_FEW = 8  # so many candidates are tried faster than they are narrowed down
_COMMON = 20  # a fact that more elements share says little about which one was meant


def _facts(value: Any, keys: tuple[str, ...] = (), found: set[Hashable] | None = None) -> set[Hashable]:
    """Return each plain value inside this one, with its keys. What fits an expected value has all of its facts."""
    found = set() if found is None else found
    if isinstance(value, dict):
        for key, part in value.items():
            _facts(part, (*keys, key), found)
    elif isinstance(value, list):
        for part in value:
            _facts(part, keys, found)
    elif not isinstance(value, Placeholder):
        found.add((keys, identity(value)))
    return found


def _by_fact(values: list[Any], positions: Iterable[int]) -> dict[Hashable, set[int]]:
    index = defaultdict(set)
    for position in positions:
        for fact in _facts(values[position]):
            index[fact].add(position)
    return index


class _Group:
    """Expected elements that are written alike, and so can trade partners freely."""

    __slots__ = ("answers", "candidates", "is_stuck", "partners", "positions", "value")

    def __init__(self, value: Any) -> None:
        self.value = value
        self.positions: list[int] = []
        self.candidates: Collection[int] = ()
        self.answers: dict[int, bool] = {}  # whether the actual element at a position fits
        self.partners: list[int] | None = None  # all that fit, worked out only when the first choices are taken
        self.is_stuck = False  # no chain of trades from here ends at a free element


class _Matcher:
    """Finds a largest matching: each group takes free elements, and then makes others trade theirs."""

    def __init__(self, actual: list[Any], fits: Callable[[Any, Any], bool]) -> None:
        self.actual = actual
        self.fits = fits
        self.index = _by_fact(actual, range(len(actual))) if len(actual) > _FEW else None
        self.free = dict.fromkeys(range(len(actual)))
        self.owners: dict[int, _Group] = {}

    def serve(self, group: _Group) -> None:
        group.candidates = self._candidates(group.value)
        taken = []
        for position in self.free if len(self.free) < len(group.candidates) else group.candidates:
            if position in self.free and self._fits(group, position):
                taken.append(position)
                if len(taken) == len(group.positions):
                    break
        self._give(group, taken)
        lacking = len(group.positions) - len(taken)
        while lacking and self.free and (chain := self._chain_to_free(group)):
            lacking -= self._trade(chain, lacking)

    def _candidates(self, expected: Any) -> Collection[int]:
        if self.index is None or not (facts := _facts(expected)):
            return range(len(self.actual))
        rarest, *others = sorted((self.index.get(fact, set()) for fact in facts), key=len)
        return sorted(rarest.intersection(*others))

    def _fits(self, group: _Group, position: int) -> bool:
        if (answer := group.answers.get(position)) is None:
            answer = group.answers[position] = self.fits(self.actual[position], group.value)
        return answer

    def _partners(self, group: _Group) -> list[int]:
        if group.partners is None:
            group.partners = [position for position in group.candidates if self._fits(group, position)]
        return group.partners

    def _give(self, group: _Group, positions: list[int]) -> None:
        for position in positions:
            self.free.pop(position, None)
            self.owners[position] = group

    def _chain_to_free(self, start: _Group) -> list[_Group]:
        """Return groups of which each can use an element of the next, and the last a free one."""
        came_from: dict[_Group, _Group | None] = {start: None}
        waiting = deque([start])
        while waiting:
            group = waiting.popleft()
            for position in self._partners(group):
                if (owner := self.owners.get(position)) is None:
                    chain = [group]
                    while earlier := came_from[chain[-1]]:
                        chain.append(earlier)
                    return chain[::-1]
                if owner not in came_from and not owner.is_stuck:
                    came_from[owner] = group
                    waiting.append(owner)
        for group in came_from:
            group.is_stuck = True
        return []

    def _trade(self, chain: list[_Group], most: int) -> int:
        """Pass as many elements as possible along the chain, and return how many its first group gained."""
        offers = [
            [position for position in self._partners(group) if self.owners.get(position) is giver]
            for group, giver in zip(chain, [*chain[1:], None], strict=True)
        ]
        count = min(most, *map(len, offers))
        for group, offer in zip(chain, offers, strict=True):
            self._give(group, offer[:count])
        return count


def matching(actual: list[Any], expected: list[Any], fits: Callable[[Any, Any], bool]) -> dict[int, int]:
    """Return as many fitting pairs as there can be, from the position of the expected to that of the actual."""
    groups: dict[Hashable, _Group] = {}
    for position, value in enumerate(expected):
        groups.setdefault(identity(value), _Group(value)).positions.append(position)
    matcher = _Matcher(actual, fits)
    # A group that was served keeps its count, so those that may go without come last.
    for group in sorted(groups.values(), key=lambda group: getattr(group.value, "is_optional", False)):
        matcher.serve(group)
    return {group.positions.pop(): position for position, group in sorted(matcher.owners.items(), reverse=True)}


def most_alike(actual: list[Any], expected: list[Any], spare: Iterable[int], unmet: Iterable[int]) -> dict[int, int]:
    """Pair elements that need not fit by what they have in common, so that a report can name the field that differs."""
    index, pairs, taken = _by_fact(actual, spare), {}, set()
    for position in unmet:
        telling = [holders for fact in _facts(expected[position]) if len(holders := index.get(fact, ())) <= _COMMON]
        if votes := Counter(holder for holders in telling for holder in holders if holder not in taken):
            pairs[position] = max(sorted(votes), key=votes.__getitem__)
            taken.add(pairs[position])
    return pairs


def aligned(actual: list[Any], expected: list[Any]) -> Iterator[tuple[int | None, int | None]]:
    """Yield the positions of two lists side by side, in order, with None where one has lost an element."""
    alike = most_alike(actual, expected, range(len(actual)), range(len(expected)))
    done, met = 0, 0
    for position, at in [*_longest_rising(alike), (len(actual), len(expected))]:
        yield from itertools.zip_longest(range(done, position), range(met, at))
        if at < len(expected):
            yield position, at
        done, met = position + 1, at + 1


def _longest_rising(pairs: dict[int, int]) -> list[tuple[int, int]]:
    """Return the most pairs that are in order on both sides, each as (value, key)."""
    ends: list[int] = []  # the lowest value at which a run of each length ends
    before: dict[int, int | None] = {}
    for value in pairs.values():
        length = bisect.bisect(ends, value)
        before[value] = ends[length - 1] if length else None
        ends[length : length + 1] = [value]
    keys, run, last = {value: key for key, value in pairs.items()}, [], ends[-1] if ends else None
    while last is not None:
        run.append((last, keys[last]))
        last = before[last]
    return run[::-1]
