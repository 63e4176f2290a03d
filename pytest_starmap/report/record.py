"""All that is known of one test once it has ended, for evidence and the HTML report."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ..engine.outcome import Journal, Verdict
from ..model import Script


@dataclass(frozen=True)
class TestRecord:
    __test__ = False  # pytest would collect it by its name

    id: str
    outcome: Verdict | Literal["interrupted"]
    attempts: int
    started: float  # seconds since the epoch, when its first stage began; 0 if none did
    seconds: float  # until its last stage ended
    rule: Script | None
    journal: Journal  # of the task, and of the hooks that ran in its set-up and teardown
