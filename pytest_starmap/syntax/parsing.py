"""What every part of the parser shares."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..errors import Fault, Faults, Where
from ..model import Vocabulary
from .checks import Checks
from .prose import ProseLine


class Parsing:
    """The state of parsing one file. It gathers faults instead of stopping at the first, so that all are listed."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.checks = Checks(vocabulary)
        self.faults: list[Fault] = []
        self.nesting = 0  # how deep `during` stands inside `during`
        # Prose is searched for comparisons at the end, when all aliases are known.
        self.prose: list[ProseLine] = []
        self.aliases: set[str] = set()
        self.sound_paths: set[tuple[object, ...]] = set()  # each path that was verified, with its kind of step

    def attempt(self, where: Where, read: Callable[..., Any], *args: Any) -> Any:
        """Return the reader's value, or None after noting its fault."""
        try:
            return read(*args)
        except Fault as fault:
            self.faults.append(fault.at(where))
            return None

    def fault(self, where: Where, cause: str, fix: str = "") -> None:
        self.faults.append(Fault(cause, fix, where))

    def finish(self) -> None:
        """Raise the faults, if there are any."""
        if self.faults:
            raise Faults(self.faults)
