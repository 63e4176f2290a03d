"""What every part of the parser shares."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..errors import Fault, Faults, Where
from ..model import Vocabulary
from .checks import Checks


class Parsing:
    """Gathers faults instead of stopping at the first, so that a file lists them all."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.checks = Checks(vocabulary)
        self.faults: list[Fault] = []
        self.nesting = 0  # of `during` inside `during`

    def attempt(self, where: Where, read: Callable[..., Any], *args: Any) -> Any:
        """The reader's value, or None after noting its fault."""
        try:
            return read(*args)
        except Fault as fault:
            self.faults.append(fault.at(where))
            return None

    def fault(self, where: Where, cause: str, fix: str = "") -> None:
        self.faults.append(Fault(cause, fix, where))

    def finish(self) -> None:
        if self.faults:
            raise Faults(self.faults)
