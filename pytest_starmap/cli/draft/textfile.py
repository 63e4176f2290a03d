"""The user's file: edits that leave all other bytes alone, and a write that can't leave half a file."""

from __future__ import annotations

import codecs
import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ... import limits
from ...errors import Fault, Source, Where, read_bytes


@dataclass(frozen=True)
class Edit:
    """New lines in place of the original's lines from `start` up to, but without, `stop`. Lines count from 1."""

    start: int
    stop: int
    lines: tuple[str, ...]


class TextFile:
    """A starmap as it was read. Edits always refer to those lines, however often the file has been saved since."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._on_disk = read_bytes(path, limits.FILE_BYTES + 1)
        self.source = Source.decode(str(path), self._on_disk, path.parent)
        self._bom = codecs.BOM_UTF8 if self._on_disk.startswith(codecs.BOM_UTF8) else b""
        self._line_ends = [end.decode() for end in re.findall(rb"\r\n?|\n", self._on_disk)]

    def edited(self, edits: Iterable[Edit]) -> Source:
        return Source.decode(self.source.name, self._content(edits), self.path.parent)

    def _content(self, edits: Iterable[Edit]) -> bytes:
        usual_end = self._line_ends[0] if self._line_ends else "\n"
        lines = [line + end for line, end in zip(self.source.lines, [*self._line_ends, ""], strict=True)]
        result: list[str] = []
        done = 0
        for edit in sorted(edits, key=lambda edit: (edit.start, edit.stop)):
            result += lines[done : edit.start - 1]
            if result and not result[-1].endswith(("\n", "\r")):
                result[-1] += usual_end
            # Two edits in a row would each bring a blank line.
            has_blank = edit.lines[:1] == ("",) and bool(result) and not result[-1].strip()
            result += [line + usual_end for line in (edit.lines[1:] if has_blank else edit.lines)]
            done = edit.stop - 1
        return self._bom + "".join(result + lines[done:]).encode()

    def check_writable(self) -> None:
        target = self.path.resolve()
        if not (os.access(target, os.W_OK) and os.access(target.parent, os.W_OK)):
            raise Fault("the file or its folder is read-only", "make both writable", Where(self.source, 0))

    def save(self, edits: Iterable[Edit]) -> None:
        """Replace the file in one step, unless somebody else has changed it."""
        target, content, where = self.path.resolve(), self._content(edits), Where(self.source, 0)
        if read_bytes(target) != self._on_disk:
            raise Fault("the file was changed while the model answered", "your change is kept; draft again", where)
        try:
            with tempfile.TemporaryDirectory(prefix=".starmap-", dir=target.parent) as folder:
                with (fresh := Path(folder) / "new").open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                shutil.copymode(target, fresh)
                fresh.replace(target)
        except OSError as error:
            raise Fault(f"can't write the file: {error.strerror}", "it is as it was before", where) from None
        self._on_disk = content
