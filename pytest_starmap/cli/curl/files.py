"""The files that curl commands name. None is read: the task reads it when it runs."""

from __future__ import annotations

import os
from pathlib import Path

from ..inputs import path_from
from .standins import StandIns


class LocalFiles:
    """Gives each file's path from the folder that the starmap is written to."""

    def __init__(self, pasted_in: Path, written_to: Path, stand_ins: StandIns) -> None:
        self.missing: dict[str, None] = {}  # an ordered set
        self._pasted_in = pasted_in
        self._written_to = written_to
        self._stand_ins = stand_ins

    def path(self, name: str) -> str:
        """Return the path of a file in the working folder, or else beside the commands."""
        if self._stand_ins.pattern.search(name):
            return name
        stated = Path(os.path.expanduser(name))
        found = next(filter(os.path.exists, (stated, self._pasted_in / stated)), None)
        if found is None:
            self.missing[name] = None
        return str(stated) if stated.is_absolute() else path_from(self._written_to, found or stated)

    def content(self, name: str) -> str:
        """Return a stand-in for the file's text."""
        return self._stand_ins.new(f"read_file({self._stand_ins.as_code(self.path(name))})")
