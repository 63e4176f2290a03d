"""Reads the listing of a folder: MLSD's standard form, and what Unix and Windows servers give for LIST."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from ...values.data import Garbled, decode_as, derived_from

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# Between the mode and the size stand the links, the owner and the group. Servers leave out any, and names have spaces.
_UNIX = re.compile(
    r"""(?P<type>[-a-zA-Z])[-a-zA-Z]{9}[+@.]?\s(?:.{0,200}?\s)??(?P<size>\d+)\s+
    (?P<date>\d{4}-\d\d-\d\d\s+\d\d:\d\d
        |(?:[^\W\d]{3,5}\.?\s+\d\d?|\d\d?\.?\s+[^\W\d]{3,5}\.?|\d\d?月\s+\d\d?日?)\s+(?:\d{4}|\d\d?:\d\d))
    (?:(?<=\s\d{4})\ (?=\ ))?\ (?P<name>.+)""",
    re.VERBOSE,
)
_WINDOWS = re.compile(
    r"""(?P<date>\d{2,4}[-/]\d\d[-/]\d{2,4}\s+\d\d?:\d\d(?:\s?[AP]M)?)\s+
    (?:<(?:DIR|JUNCTION|SYMLINKD)>\s+|(?P<size>\d[\d,]*)\ )(?P<name>.+)""",
    re.VERBOSE,
)
_UNIX_TYPES = {"-": "file", "d": "dir", "l": "link"}
_TOTAL = re.compile(r"(?i)(total|insgesamt|总用量|总计):? +\d\S*")


class FolderEntry(NamedTuple):
    name: str
    type: str | None
    size: int | None = None
    modified: str | None = None


def from_mlsd(data: bytes, encoding: str) -> list[FolderEntry]:
    return _entries(data, encoding, _mlsd_entry)


def from_list(data: bytes, encoding: str) -> list[FolderEntry]:
    return _entries(data, encoding, lambda line: _unix_entry(line) or _windows_entry(line))


def _entries(data: bytes, encoding: str, read: Callable[[str], FolderEntry | None]) -> list[FolderEntry]:
    entries = []
    for raw in data.splitlines():
        line = decode_as(raw, encoding)
        if not line.strip() or _TOTAL.fullmatch(line.strip()):
            continue
        if (entry := read(line)) is None:
            # The line stays in sight, and as Garbled it keeps a check from concluding that some file is absent.
            entries.append(FolderEntry(Garbled(line), "unknown"))
        elif entry.name not in (".", "..") and entry.type not in ("cdir", "pdir"):
            entries.append(entry._replace(name=derived_from(line, entry.name)))
    return sorted(entries, key=lambda entry: entry.name)


def _mlsd_entry(line: str) -> FolderEntry | None:
    """Read a line by RFC 3659, 7.2. Facts, and the values of `type`, come in any letter case."""
    listed, _, path = line.partition(" ")
    if not path or (listed and "=" not in listed):
        return None
    facts = dict(fact.partition("=")[::2] for fact in listed.lower().split(";"))
    kind, size = facts.get("type"), facts.get("size", "")
    if kind and kind.startswith(("os.unix=slink", "os.unix=symlink")):
        kind = "link"
    stamp = re.match(r"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)", facts.get("modify", ""))
    return FolderEntry(
        path.rstrip("/").rpartition("/")[2],
        kind,
        int(size) if size.isdecimal() else None,
        "{}-{}-{}T{}:{}:{}Z".format(*stamp.groups()) if stamp else None,
    )


def _unix_entry(line: str) -> FolderEntry | None:
    if not (match := _UNIX.fullmatch(line)):
        return None
    kind = _UNIX_TYPES.get(match["type"], "other")
    name = match["name"].partition(" -> ")[0] if kind == "link" else match["name"]
    return FolderEntry(name, kind, int(match["size"]), _stamp(_unix_time(match["date"])))


def _unix_time(text: str) -> datetime | None:
    """Read a date of `ls`. One in another language gives None."""
    words = text.lower().split()
    try:
        if len(words) == 2:
            return datetime.fromisoformat(" ".join(words))
        month_name, day = words[:2] if words[0] in _MONTHS else (words[1], words[0])
        month = _MONTHS.index(month_name) + 1
        if ":" not in words[2]:
            return datetime(int(words[2]), month, int(day))
        hour, minute = map(int, words[2].split(":"))
        # A date without a year lies in the last months, by a clock that may be in another time zone.
        latest = datetime.now(UTC) + timedelta(days=2)
        year = latest.year if (month, int(day)) <= (latest.month, latest.day) else latest.year - 1
        return datetime(year, month, int(day), hour, minute)
    except ValueError:
        return None


def _windows_entry(line: str) -> FolderEntry | None:
    if not (match := _WINDOWS.fullmatch(line)):
        return None
    modified = _stamp(_windows_time(match["date"]))
    if match["size"] is None:
        return FolderEntry(match["name"], "dir", None, modified)
    return FolderEntry(match["name"], "file", int(match["size"].replace(",", "")), modified)


def _windows_time(text: str) -> datetime | None:
    # AM and PM are read here, since strptime would expect those of the user's locale.
    digits = " ".join(text.rstrip("APM").replace("/", "-").split())
    clock = "%I:%M" if text.endswith("M") else "%H:%M"
    for day in ("%m-%d-%y", "%m-%d-%Y", "%Y-%m-%d"):
        with contextlib.suppress(ValueError):
            return datetime.strptime(digits, f"{day} {clock}") + timedelta(hours=12 if text.endswith("PM") else 0)
    return None


def _stamp(moment: datetime | None) -> str | None:
    return f"{moment.isoformat()}Z" if moment else None
