"""Writes an import to disk: all of it or nothing, and never over another file."""

from __future__ import annotations

import contextlib
import os
import tempfile
from pathlib import Path

from ..errors import Fault
from .names import listed
from .private import move_to_env
from .records import NewSuite
from .soundness import sound_text

ENV_FILE = "env.yaml"


def write_suite(suite: NewSuite, folder: Path) -> list[str]:
    """Write the starmaps, their data files and the env file, and return their paths from the folder."""
    move_to_env(suite)
    with tempfile.TemporaryDirectory() as trial:
        # The parser opens the files that a starmap names, such as a schema.
        _create(Path(trial), suite.data_files)
        contents = {file.path: sound_text(file, Path(trial)).encode() for file in suite.files} | suite.data_files
    contents[ENV_FILE] = suite.env.text().encode()
    if taken := [str(folder / path) for path in contents if os.path.lexists(folder / path)]:
        raise Fault(f"the import would overwrite {listed(taken)}", "choose another folder with -o")
    _create(folder, contents)
    return list(contents)


def _create(folder: Path, contents: dict[str, bytes]) -> None:
    """Create the files and their folders. If one can't be written, those made so far are removed."""
    with contextlib.ExitStack() as undo:
        for name, content in contents.items():
            path = folder / name
            try:
                for parent in reversed(path.parents):
                    if not parent.is_dir():
                        parent.mkdir()
                        undo.callback(parent.rmdir)
                path.touch(0o600 if name == ENV_FILE else 0o666, exist_ok=False)
                undo.callback(path.unlink)
                path.write_bytes(content)
            except OSError as error:
                raise Fault(f"can't write {path}: {error.strerror}", "choose another folder with -o") from None
        undo.pop_all()
