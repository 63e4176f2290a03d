"""The exceptions that carry a finished, masked report through pytest."""

from __future__ import annotations

import warnings

import pytest

from ..errors import Fault
from ..report.failure import Block, as_plain_text


class StarmapWarning(pytest.PytestWarning):
    """A starmap runs, but likely not as its author meant."""

    __module__ = "pytest_starmap"


class StarmapError(Exception):
    """A step given to the `starmap` fixture is written wrongly."""

    __module__ = "pytest_starmap"


class Reported:
    """An exception that carries its finished report."""

    blocks: list[Block]
    told_at = ""  # the id of the test whose report has it in full


class CheckFailed(Reported, AssertionError):
    """A step failed. In a starmap it is raised only for failed checks, which is all that `xfail` covers."""

    def __init__(self, blocks: list[Block]) -> None:
        super().__init__(as_plain_text(blocks))
        self.blocks = blocks


class StepFailed(Reported, pytest.fail.Exception):  # type: ignore[misc,name-defined]
    """Any other failure. Without `pytrace`, pytest would spend time on a traceback that is never shown."""

    def __init__(self, blocks: list[Block]) -> None:
        super().__init__(as_plain_text(blocks), pytrace=False)
        self.blocks = blocks


def warn(fault: Fault, category: type[Warning] = StarmapWarning) -> None:
    """Raises the fault if the filters make the warning an error."""
    try:
        # With the line in the file name, pytest can't quote the source, which it would do unmasked.
        warnings.warn_explicit(f"{fault.cause}; {fault.fix}", category, str(fault.where), 1)
    except Warning:
        raise fault from None
