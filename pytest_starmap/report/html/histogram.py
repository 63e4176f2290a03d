"""The spread of a batch's latencies."""

from __future__ import annotations

import bisect
import math

from ...engine.outcome import Outcome
from .records import Histogram

_BINS = 24
_PERCENTILES = {"min": 0, "p50": 50, "p90": 90, "p99": 99, "max": 100}
_SHORTEST_MS = 0.001


def histogram(items: list[Outcome]) -> Histogram | None:
    """Return the histogram of the items that were sent, if there are at least two."""
    timed = [
        (max(item.result.elapsed_ms, _SHORTEST_MS), bool(item.problems))
        for item in items
        if item.result and item.result.elapsed_ms is not None
    ]
    if len(timed) < 2:
        return None
    ordered = sorted(milliseconds for milliseconds, _ in timed)
    # Bins grow by a factor, since one slow item would squeeze all others into the first of equal bins.
    factor = max(ordered[-1] / ordered[0], 1.5) ** (1 / _BINS)
    edges = [ordered[0] * factor**index for index in range(_BINS + 1)]
    passed, failed = [0] * _BINS, [0] * _BINS
    for milliseconds, has_failed in timed:
        counts = failed if has_failed else passed
        counts[min(bisect.bisect_right(edges, milliseconds), _BINS) - 1] += 1
    # By nearest rank, as the suffix `|percentile` reckons.
    percentiles = {
        name: ordered[max(math.ceil(rank * len(ordered) / 100), 1) - 1] for name, rank in _PERCENTILES.items()
    }
    return Histogram(edges=[round(edge, 3) for edge in edges], passed=passed, failed=failed, percentiles=percentiles)
