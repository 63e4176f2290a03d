"""The files that the command reads."""

from __future__ import annotations

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import Fault, Source, Where
from ..values.data import MISSING, try_json

_STDIN = "standard input"


@dataclass(frozen=True)
class InputFile:
    """A file to import, with its line ends as `\\n`. Files that it names start at `folder`."""

    name: str
    text: str
    folder: Path

    @classmethod
    def read(cls, name: str) -> InputFile:
        """Read a file, or standard input for `-`."""
        try:
            data = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
        except OSError as error:
            raise Fault(f"can't read {name}: {error.strerror}", "name a file, or - for standard input") from None
        file = cls(_STDIN if name == "-" else name, "", Path(name).absolute().parent)
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise file.fault("the file is not UTF-8 text", "save it with the encoding UTF-8", line) from None
        if "\0" in text:
            raise file.fault("the file is not UTF-8 text", "save it with the encoding UTF-8")
        if not text.strip():
            raise file.fault("there is nothing in it", "check that the export or the paste worked")
        return cls(file.name, text.replace("\r\n", "\n").replace("\r", "\n"), file.folder)

    @property
    def path(self) -> Path | None:
        """Where the file is, unless it is standard input."""
        return None if self.name == _STDIN else Path(self.name)

    @property
    def stem(self) -> str:
        """The file's name without its folder and its endings."""
        return self.path.name.partition(".")[0] if self.path else ""

    def fault(self, cause: str, fix: str = "", line: int = 0) -> Fault:
        """Return a fault in this file, for the caller to raise."""
        return Fault(cause, fix, Where(Source(self.name, (), self.folder), line))

    def json(self, fix: str) -> Any:
        """Return the file's JSON value. `fix` says how to get the right kind of file."""
        if (value := try_json(self.text)) is not MISSING:
            return value
        try:
            json.loads(self.text)
        except json.JSONDecodeError as error:
            raise self.fault(f"the file is not JSON: {error.msg} at column {error.colno}", fix, error.lineno) from None
        except (ValueError, RecursionError):
            pass
        raise self.fault("the file is not JSON: it has NaN, an endless number or endless nesting", fix)


def path_from(folder: Path, path: Path) -> str:
    """Return the path as a file in the folder names it: relative, so that both can move together."""
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # it is on another drive
        return str(path.absolute())
