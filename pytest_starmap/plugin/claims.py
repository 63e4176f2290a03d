"""Which files are starmaps."""

from __future__ import annotations

from pathlib import Path, PurePath

import pytest

# The files that --starmap-code names, whatever they are called.
NAMED_FILES = pytest.StashKey[list[Path]]()


def is_starmap(path: PurePath, config: pytest.Config) -> bool:
    return path in config.stash.get(NAMED_FILES, ()) or any(path.match(glob) for glob in config.getini("starmap_files"))
