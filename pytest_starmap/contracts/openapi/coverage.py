"""Which of a document's operations and statuses a run has seen."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any


@dataclass(slots=True)
class Coverage:
    """The tally for one API document. An operation goes by its name, such as `GET /users/{id}`."""

    document: str  # the file, as reports show it
    documented: dict[str, list[str]]  # every operation's statuses, such as 200, 4XX or default
    seen: dict[str, set[str]] = field(default_factory=dict)  # the operations that answered, with those of the statuses
    accepted: set[str] = field(default_factory=set)  # the entries of `accept` that were in force
    elsewhere: int = 0  # responses that were not checked, since they came from another origin

    @property
    def operation_counts(self) -> tuple[int, int]:
        """How many operations answered, and how many there are."""
        return len(self.seen), len(self.documented)

    @property
    def status_counts(self) -> tuple[int, int]:
        """How many documented statuses were seen, and how many there are."""
        return sum(map(len, self.seen.values())), sum(map(len, self.documented.values()))

    def unseen_statuses(self, operation: str) -> list[str]:
        return [status for status in self.documented[operation] if status not in self.seen.get(operation, ())]

    def to_data(self) -> dict[str, Any]:
        """Return the tally as plain data, which can travel between processes."""
        seen = {operation: sorted(statuses) for operation, statuses in self.seen.items()}
        tallies = {"seen": seen, "accepted": sorted(self.accepted), "elsewhere": self.elsewhere}
        return {"document": self.document, "documented": self.documented, **tallies}


def combined(tallies: Iterable[dict[str, Any]]) -> list[Coverage]:
    """Return one Coverage for each document, from the `to_data()` of any number of processes."""
    by_document: dict[str, Coverage] = {}
    for tally in tallies:
        coverage = by_document.setdefault(tally["document"], Coverage(tally["document"], tally["documented"]))
        for operation, statuses in tally["seen"].items():
            coverage.seen.setdefault(operation, set()).update(statuses)
        coverage.accepted.update(tally["accepted"])
        coverage.elsewhere += tally["elsewhere"]
    return [by_document[name] for name in sorted(by_document)]
