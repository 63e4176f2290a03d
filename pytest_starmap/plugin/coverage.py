"""The summary of OpenAPI coverage, for which xdist's workers send their tallies to the controller."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ..contracts.openapi.coverage import Coverage
    from ..request.contracts import Contracts

_REPORT: pytest.StashKey[CoverageReport] = pytest.StashKey()
_OUTPUT_KEY = "starmap_coverage"


def coverage_report(config: pytest.Config) -> CoverageReport:
    """Return the run's one report, which is a plugin from its first use."""
    if _REPORT not in config.stash:
        config.stash[_REPORT] = CoverageReport(config)
        config.pluginmanager.register(config.stash[_REPORT], "starmap-coverage")
    return config.stash[_REPORT]


class CoverageReport:
    """Gathers the tallies of this process and of its workers."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.contracts: Contracts | None = None  # of this process, if it sends requests
        self._of_workers: dict[str, list[dict[str, Any]]] = {}

    def whole(self) -> list[Coverage]:
        """Return the coverage of each document so far. It is complete once the session finishes."""
        tallies = [tally for sent in (self._own(), *self._of_workers.values()) for tally in sent]
        if not tallies:
            return []
        from ..contracts.openapi.coverage import combined

        return combined(tallies)

    def _own(self) -> list[dict[str, Any]]:
        return [coverage.to_data() for coverage in self.contracts.coverage()] if self.contracts else []

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        if (output := getattr(self.config, "workeroutput", None)) is not None:
            output[_OUTPUT_KEY] = self._own()

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        # A worker that crashed has no output.
        self._of_workers[node.gateway.id] = getattr(node, "workeroutput", {}).get(_OUTPUT_KEY, [])

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if documents := self.whole():
            terminalreporter.write_sep("=", "OpenAPI coverage")
        for coverage in documents:
            for line in _lines(coverage, self.config.getoption("verbose") > 0):
                terminalreporter.write_line(line)


def _lines(coverage: Coverage, is_verbose: bool) -> Iterator[str]:
    operations, statuses = ("{} of {}".format(*pair) for pair in (coverage.operation_counts, coverage.status_counts))
    yield f"{coverage.document}: {operations} operations, {statuses} documented statuses"
    if coverage.elsewhere == 1:
        yield "  1 response from another origin was not checked"
    elif coverage.elsewhere:
        yield f"  {coverage.elsewhere:,} responses from another origin were not checked"
    if not is_verbose:
        if coverage.accepted:
            yield f"  left unchecked by `accept`: {len(coverage.accepted)} (-v lists them)"
        return
    partly_seen = {name: coverage.unseen_statuses(name) for name in coverage.documented if name in coverage.seen}
    lists = {
        "left unchecked by `accept`": sorted(coverage.accepted),
        "statuses not seen": [f"{name}: {', '.join(unseen)}" for name, unseen in partly_seen.items() if unseen],
        "operations not called": [name for name in coverage.documented if name not in coverage.seen],
    }
    for title, entries in lists.items():
        if entries:
            yield f"  {title}:"
            yield from (f"    {entry}" for entry in entries)
