"""Reads the README and the pages under docs/."""

import re
from collections import namedtuple
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
_FENCE = re.compile(r'(?ms)^(```|~~~~)(\w+)(?: title="(.+?)")?\n(.*?)^\1$')
Fence = namedtuple("Fence", "language title text")


def read(page):
    return (ROOT / page).read_text("utf-8")


def fences(page):
    return [Fence(*match.groups()[1:]) for match in _FENCE.finditer(read(page))]


def prose(page):
    return _FENCE.sub("", read(page))


def section(page, heading):
    return re.search(rf"(?ms)^## {heading}\n(.*?)(?=^## |\Z)", prose(page))[1]


def rows(text, header):
    """The rows of the tables whose first column has this header. Each cell is a list of its `quoted` words."""
    bodies = re.findall(rf"(?m)^\| {header} \|.*\n.*\n((?:\|.*\n)+)", text)
    return [[re.findall(r"`([^`]+)`", cell) for cell in line.split(" |")] for line in "".join(bodies).splitlines()]


def names(text, header):
    """The names in such a column, without their arguments."""
    return {re.split(r"[ (:]", word)[0] for row in rows(text, header) for word in row[0]}
