"""Where something was written, and what is wrong with it."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from . import limits


class Fault(Exception):
    """A mistake in a starmap or its data: the cause, the likely fix and, once known, the place."""

    def __init__(self, cause: str, fix: str = "", where: Where | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.fix = fix
        self.where = where

    def at(self, where: Where) -> Fault:
        """Give the fault a place, unless it already has a closer one."""
        self.where = self.where or where
        return self


class Faults(Exception):
    """All the faults of a file."""

    def __init__(self, faults: Iterable[Fault]) -> None:
        super().__init__()
        self.faults = list(faults)


def faults_of(error: Fault | Faults) -> list[Fault]:
    return error.faults if isinstance(error, Faults) else [error]


class LocalPath(str):
    """A path that whoever runs the tests supplied, already absolute. Even a remote starmap may use it."""


@dataclass(frozen=True, eq=False, slots=True)
class Source:
    """A text that was read. `folder` is None when it came from a URL, which shuts it out of this machine."""

    name: str
    lines: Sequence[str]
    folder: Path | None

    @classmethod
    def decode(cls, name: str, data: bytes, folder: Path | None) -> Source:
        if len(data) > limits.FILE_BYTES:
            cause = f"the file is larger than the limit of {limits.FILE_BYTES // limits.MIB} MiB"
            raise Fault(cause, "split it", Where(cls(name, (), folder), 1))
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            where = Where(cls(name, (), folder), data.count(b"\n", 0, error.start) + 1)
            raise Fault("the file is not UTF-8 text", "save it with the encoding UTF-8", where) from None
        return cls(name, re.split("\r\n?|\n", text) if "\r" in text else text.split("\n"), folder)

    @classmethod
    def read(cls, path: Path, name: str) -> Source:
        return cls.decode(name, read_bytes(path, limits.FILE_BYTES + 1), path.parent)

    def local(self, what: str) -> Path:
        """The folder of this text; refuses `what` to a remote one."""
        if self.folder is None:
            raise Fault(f"a starmap loaded from a URL can't use {what}", "download it, read it, and run the copy")
        return self.folder

    def path(self, name: str) -> Path:
        return Path(name) if isinstance(name, LocalPath) else self.local("local files") / name

    def sibling(self, name: str) -> Source:
        """Read a file that this one names."""
        return Source.read(self.path(name), str(Path(self.name).parent / name))


class Where(NamedTuple):
    source: Source
    line: int

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}" if self.line else self.source.name

    def to(self, line: int) -> Where:
        return Where(self.source, line)

    def text(self) -> str:
        lines = self.source.lines
        return lines[self.line - 1] if 0 < self.line <= len(lines) else ""


def read_bytes(path: Path, most: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(most)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise Fault(f"can't read {path}: {reason}", "check the path; a starmap's paths start at its folder") from None


def suggest(word: str, known: Iterable[str], label: str = "use one of") -> str:
    """A fix for an unknown name: the nearest known one, or else the list."""
    names = list(dict.fromkeys(known))
    lowered = {name.lower(): name for name in names}
    word = word.lower()[:100]
    close = difflib.get_close_matches(word, lowered, n=1, cutoff=0.7)
    # In a short word, one typo is already too much for difflib.
    if near := close[0] if close else len(word) > 2 and one_typo_from(word, lowered):
        return f"did you mean `{lowered[near]}`?"
    return f"{label}: {', '.join(names[:30])}{', ...' * (len(names) > 30)}" if names else ""


def one_typo_from(word: str, known: Iterable[str]) -> str | None:
    """The known name that differs from `word` by one letter added, lost, changed or swapped."""
    for name in known:
        if name == word or abs(len(name) - len(word)) > 1:
            continue
        at = next((i for i, (a, b) in enumerate(zip(word, name, strict=False)) if a != b), min(len(word), len(name)))
        mine, theirs = word[at:], name[at:]
        swapped = mine[1:2] + mine[:1] + mine[2:]
        if theirs in (mine[1:], swapped) or theirs[1:] in (mine, mine[1:]):
            return name
    return None


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
