"""The op `matches`, whose value is written in the starmap or kept in a snapshot file."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..checks.differences import Comparison, Difference
from ..checks.ops import Incomparable, Op
from ..checks.placeholders import is_placeholder, with_placeholders
from ..errors import Fault, Source, Where
from ..syntax.datafiles import DATA_SUFFIXES, load_data
from ..values.data import MISSING


@dataclass(frozen=True)
class Snapshot:
    """A file that holds what a value should be."""

    path: Path
    name: str  # as reports show it

    def expected(self) -> Any:
        """Return its data with the placeholders read, or MISSING if there is no such file."""
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return MISSING
        except (OSError, ValueError) as error:
            raise Fault(f"can't read {self.name}: {getattr(error, 'strerror', None) or error}") from None
        return _load(self, status.st_ino, status.st_mtime_ns, status.st_size)


@functools.lru_cache(maxsize=32)
def _load(snapshot: Snapshot, *version: int) -> Any:
    """Read a snapshot once for each version of it, since all the rows of a batch may share one."""
    return read_snapshot(Source.read(snapshot.path, snapshot.name))


def read_snapshot(source: Source) -> Any:
    if not any(line.strip() for line in source.lines):
        return MISSING  # an empty file would otherwise be YAML for null
    try:
        return with_placeholders(load_data(source))
    except Fault as fault:
        raise fault.at(Where(source, 0)) from None


def _accepts(value: Any, source: Source) -> Any:
    if not isinstance(value, str) or is_placeholder(value):
        return with_placeholders(value)
    if not value.lower().endswith(DATA_SUFFIXES):
        fix = "end its name in .json or .yaml; for a pattern use `regex`, and for plain text `==`"
        raise Fault("text after `matches` names a snapshot file, and this is no such name", fix)
    return Snapshot(source.path(value), str(Path(source.name).parent / value))


def _expected(prepared: Any) -> Any:
    if not isinstance(prepared, Snapshot):
        return prepared
    if (expected := prepared.expected()) is MISSING:
        raise Incomparable(f"the snapshot {prepared.name} is missing or empty; run with --starmap-update to write it")
    return expected


def _matches(comparison: Comparison, in_any_order: Op | None = None) -> Op:
    def holds(actual: Any, prepared: Any) -> bool:
        return comparison.fits(actual, _expected(prepared))

    def differences(actual: Any, prepared: Any) -> Iterable[Difference]:
        return comparison.differences(actual, _expected(prepared))

    return Op("matches", holds, _accepts, differences, in_any_order)


MATCHES = _matches(Comparison(), _matches(Comparison(any_order=True)))
