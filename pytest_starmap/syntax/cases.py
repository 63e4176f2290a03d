"""Reads the rows of a task's `cases`."""

from __future__ import annotations

import re
from typing import Any

from ..errors import Fault, Where
from ..model import Row, Variable
from ..values.data import MISSING, a_type, as_text
from .datafiles import ROW_SUFFIXES, load_list, mappings
from .located import compiled, place
from .mappings import variable_name
from .parsing import Parsing


def read_cases(data: Any, where: Where, parsing: Parsing) -> tuple[Row, ...]:
    """Return the rows of a list, whose templates are rendered, or those of the named file, which are plain data."""
    if from_file := isinstance(data, str):
        data, where = load_list(data, where.source)
    elif not isinstance(data, list) or not data:
        found = "empty" if not data else a_type(data)
        fix = f"give a list of mappings in a fence labelled `yaml cases`, or a file: {', '.join(ROW_SUFFIXES)}"
        raise Fault(f"`cases` is {found}", fix)
    written = list(mappings(data, where))
    # A column that a row lacks is undefined there, and never some other variable of that name.
    columns = {name: MISSING for values, _ in written for name in values}
    rows: dict[str, Row] = {}
    for number, (values, at) in enumerate(written, 1):
        for name in values:
            parsing.attempt(at, variable_name, name)
        templates = () if from_file else _templates(values, at)
        plain = columns | values
        for variable in templates:
            del plain[variable.name]
        label = _label(plain.get("id"), number)
        if label in rows or re.search(r"::|[\x00-\x1f]", label):
            cause = "is used twice" if label in rows else "holds `::` or a control character"
            parsing.fault(at, f"the row's id `{label}` {cause}", "give each row a plain id of its own")
        rows[label] = Row(label, plain, templates)
    return tuple(rows.values())


def _label(row_id: Any, number: int) -> str:
    """Return what names the row's test. Tests are named before anything is rendered, so a template is no help."""
    stated = "" if row_id is None or row_id is MISSING else as_text(row_id).strip()
    return stated or str(number)


def _templates(values: dict[str, Any], where: Where) -> tuple[Variable, ...]:
    places = {name: place(values, name, where) for name, value in values.items() if "{{" in repr(value)}
    return tuple(Variable(name, compiled(values[name], at), at) for name, at in places.items())
