"""Files that a starmap or a run refers to: data, rows and dotenv."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

from ..errors import Fault, Source, Where
from ..values.data import a_type
from .literals import load_literal
from .located import Map, Seq, place
from .yamldata import load_yaml

DATA_SUFFIXES = (".json", ".yaml", ".yml")
ROW_SUFFIXES = (".csv", ".tsv", *DATA_SUFFIXES)


def load_data(source: Source) -> Any:
    """Return the data of a JSON or YAML file."""
    load = load_literal if source.name.lower().endswith(".json") else load_yaml
    return load("\n".join(source.lines), Where(source, 1))


def load_list(name: str, origin: Source) -> tuple[list[Any], Where]:
    """Return the rows in a file that `origin` names."""
    if not name.lower().endswith(ROW_SUFFIXES):
        raise Fault(f"`{name}` is neither a list nor a .csv, .json or .yaml file")
    where = Where(source := origin.sibling(name), 1)
    rows = load_data(source) if name.lower().endswith(DATA_SUFFIXES) else _load_csv(source)
    if rows and not isinstance(rows, list):
        raise Fault(f"the file must hold a list, not {a_type(rows)}", where=where)
    if not rows:
        raise Fault("the file has no rows, so nothing would be tested", where=where)
    return rows, where


def mappings(rows: list[Any], where: Where) -> Iterator[tuple[dict[str, Any], Where]]:
    for index, row in enumerate(rows):
        at = place(rows, index, where)
        if not isinstance(row, dict):
            raise Fault(f"a row must be a mapping, not {a_type(row)}", "write it as {id: alice, age: 30}", at)
        yield row, at


def _load_csv(source: Source) -> Seq:
    lines = list(source.lines)
    top = next((index for index, line in enumerate(lines) if line.strip(' ,;\t"')), None)
    if top is None:
        return Seq()
    if hint := re.fullmatch(r'"?sep=(.)"?', lines[top]):
        delimiter, lines[top] = hint[1], ""
    else:
        delimiter = max(",;\t", key=re.sub(r'"[^"]*"', "", lines[top]).count)
    # Spaces after the delimiters are layout only if the header has them too.
    spaced = f"{delimiter} " in lines[top]
    reader = csv.reader(io.StringIO("\n".join(lines)), delimiter=delimiter, skipinitialspace=spaced, strict=True)
    rows, header, line = Seq(), None, 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                if header is None:
                    header = _header(cells, line)
                else:
                    rows.put(_row(header, cells, line), line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise Fault(f"invalid CSV: {error}", 'inside a quoted cell, write " as ""', Where(source, line)) from None
    except Fault as fault:
        raise fault.at(Where(source, line)) from None
    return rows


def _header(cells: list[str], line: int) -> list[str]:
    names, seen = [cell.strip() for cell in cells], Map()
    for name in filter(None, names):
        if name in seen:
            raise Fault(f"two columns are named `{name}`", "rename one")
        seen.put(name, None, line)
    return names


def _row(header: list[str], cells: list[str], line: int) -> dict[str, str]:
    fix = "the first row must name every column, with no title above it; quote a cell that holds the delimiter"
    if any(header[len(cells) :]):
        raise Fault(f"the row has {len(cells)} cells, but the header has {len(header)}", fix)
    if [cell.strip() for cell in cells] == header:
        raise Fault("the header row is repeated", "remove this row")
    for index, cell in enumerate(cells):
        if cell.strip() and not (index < len(header) and header[index]):
            raise Fault(f"cell {index + 1} of the row has no column name", fix)
    return {name: cell for name, cell in zip(header, cells, strict=False) if name}


def load_dotenv(source: Source) -> Map:
    """Return the variables of a file of NAME=value lines."""
    from dotenv.parser import parse_stream

    found = Map()
    for binding in parse_stream(io.StringIO("\n".join(source.lines))):
        text = binding.original.string
        line = binding.original.line + text.count("\n", 0, len(text) - len(text.lstrip()))
        try:
            if binding.error or (binding.key is not None and binding.value is None):
                raise Fault("the line is not NAME=value", "for YAML or JSON, end the file's name in .yaml or .json")
            if binding.key is not None:
                found.put(binding.key, binding.value, line)
        except Fault as fault:
            # The line is not quoted: without its `=`, nothing tells where a secret in it starts.
            raise fault.at(Where(Source(source.name, (), source.folder), line)) from None
    return found
