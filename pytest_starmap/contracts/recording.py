"""Writes snapshots for --starmap-update."""

from __future__ import annotations

import hashlib
import os
import re
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..checks.absence import is_garbled
from ..checks.differences import Comparison
from ..checks.placeholders import KINDS, UUID, is_placeholder
from ..errors import Fault, Source
from ..values.data import GARBLED, MISSING, dumps, is_number, type_name
from .snapshots import Snapshot, read_snapshot

# Gives a copy of a value in which each secret is changed.
Mask = Callable[[Any], Any]

_TIME_NAME = re.compile(
    r"(?i:(?:time|timestamp|date|created|updated|modified|expires?)(?:_?ms)?$|^(?:ts|iat|exp|nbf)$|_at$)|At$"
)
_TIME = "[0-9]{4}-[0-9-]{5}[T ][0-9]{2}:[0-9:]{5}(?:[.][0-9]+)?"
_CHANGING = re.compile(f"(?P<uuid>{UUID.pattern})|(?P<time>{_TIME})")
_PIECE = re.compile(rf"{_CHANGING.pattern}|[][\\.^$*+?{{}}()|]")
_QUOTED_OR_COMMENT = re.compile(r""""(?:[^"\\]|\\.)*+"|'[^']*'|(?P<comment>(?<!\S)#)""")


class Recorder:
    """Brings snapshots up to date. The first check of a run to use a snapshot settles what it holds."""

    def __init__(self, claims_folder: Path) -> None:
        """`claims_folder` is new for each run, and the same for all of its processes."""
        self.claims_folder = claims_folder

    def update(self, snapshot: Snapshot, values: list[Any], any_order: bool, mask: Mask) -> bool:
        """Make the snapshot fit the values, and return whether that changed the file. Raises Fault if it can't be."""
        comparison, old = Comparison(any_order=any_order), snapshot.expected()
        is_current = old is not MISSING and all(comparison.fits(value, old) for value in values)
        if is_current:
            text = _spelled(old, snapshot)
        elif is_garbled(values):
            raise Fault(f"{snapshot.name} was not written: {GARBLED}")
        else:
            _refuse_comments(snapshot, old)
            text = _spelled(_updated(comparison, values[0], mask(values[0]), old, ""), snapshot)
        try:
            settled = self._claim(snapshot, text)
            expected = read_snapshot(Source(snapshot.name, (settled or text).split("\n"), None))
            if not all(comparison.fits(value, expected) for value in values):
                cause = f"{snapshot.name} can't fit this value and also another that this run compares with it"
                raise Fault(cause, "give each its own file, or put placeholders where they differ")
            if is_current or settled is not None:
                return False
            _write(snapshot.path.resolve(), text)
        except OSError as error:
            raise Fault(f"can't write {snapshot.name}: {error.strerror}") from None
        return True

    def _claim(self, snapshot: Snapshot, text: str) -> str | None:
        """Settle the snapshot's text for this run, or else return the text that an earlier check settled."""
        claim = self.claims_folder / hashlib.sha256(os.fsencode(snapshot.path.resolve())).hexdigest()
        if not claim.exists():
            draft = self.claims_folder / uuid.uuid4().hex
            _write(draft / "text", text)
            try:
                # Of several processes that rename a folder to one name, only the first succeeds.
                draft.rename(claim)
                return None
            except OSError:
                if not claim.exists():
                    raise
        return (claim / "text").read_text("utf-8")


def _write(path: Path, text: str) -> None:
    """Replace a file in one step, so that neither a reader nor Ctrl-C finds half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        # JSON can spell half of a surrogate pair, and this writes it back as the same escape.
        draft.write_text(text, "utf-8", "backslashreplace", "\n")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _refuse_comments(snapshot: Snapshot, old: Any) -> None:
    lines = () if old is MISSING else Source.read(snapshot.path, snapshot.name).lines
    if any(token["comment"] for line in lines for token in _QUOTED_OR_COMMENT.finditer(line)):
        raise Fault(f"{snapshot.name} was not rewritten, since its comments would be lost", "edit it, or delete it")


def _updated(comparison: Comparison, actual: Any, masked: Any, old: Any, name: str) -> Any:
    """Return what to expect from now on: all of `old` that still holds, and the rest from `actual`."""
    if old is not MISSING and comparison.fits(actual, old):
        return old
    if not isinstance(actual, dict | list):
        return actual if actual is MISSING else _recorded(actual, masked, name)
    if type_name(masked) != type_name(actual) or (isinstance(actual, dict) and masked.keys() != actual.keys()):
        return f"<{type_name(actual)}>"  # a key is secret, or the whole
    parts = {}
    same_kind = old if type_name(old) == type_name(actual) else type(masked)()
    for position, pair in enumerate(comparison.pairs(actual, same_kind) or ()):
        if isinstance(actual, dict):
            parts[pair.key] = _updated(comparison, pair.actual, masked.get(pair.key), pair.expected, pair.key)
        elif pair.actual is not MISSING:
            parts[str(position)] = _updated(comparison, pair.actual, masked[int(pair.key)], pair.expected, name)
    kept = {key: part for key, part in parts.items() if part is not MISSING}
    return kept if isinstance(actual, dict) else list(kept.values())


def _recorded(value: Any, masked: Any, name: str) -> Any:
    """Return a plain value, or a placeholder if it is secret or will be another in the next run."""
    is_time = is_number(value) and _TIME_NAME.search(name) and (1e9 <= value < 1e10 or 1e12 <= value < 1e13)
    if is_number(value) and (is_time or masked != value):
        return "<integer>" if isinstance(value, int) else "<number>"
    if not isinstance(value, str):
        return value
    for kind in ("uuid", "datetime"):
        if KINDS[kind](value):
            return f"<{kind}>"
    if masked != value:
        return "<string>"
    if _CHANGING.search(value) or is_placeholder(value):
        return f"<regex ^{_PIECE.sub(_as_pattern, value)}$>"
    return value


def _as_pattern(piece: re.Match[str]) -> str:
    return "[0-9a-fA-F-]{36}" if piece["uuid"] else _TIME if piece["time"] else f"\\{piece[0]}"


def _spelled(data: Any, snapshot: Snapshot) -> str:
    if snapshot.name.lower().endswith(".json"):
        return dumps(data, ensure_ascii=False, indent=2) + "\n"
    return "".join(f"{line}\n" for line in _yaml_lines(data))


def _yaml_lines(data: Any) -> Iterator[str]:
    """Write block YAML whose plain values are JSON, so that each reads back as what it was."""
    if not (data and isinstance(data, dict | list)):
        text = dumps(data, ensure_ascii=False)
        yield text if text.isprintable() else dumps(data)
        return
    for key, part in data.items() if isinstance(data, dict) else enumerate(data):
        first, *rest = _yaml_lines(part)
        if isinstance(data, list):
            yield f"- {first}"
        else:
            head = key if re.fullmatch(r"[A-Za-z_][\w-]*", str(key)) else next(_yaml_lines(key))
            yield from (f"{head}:", f"  {first}") if part and isinstance(part, dict | list) else (f"{head}: {first}",)
        yield from (f"  {line}" for line in rest)
