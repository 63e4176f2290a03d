"""Parses text without running pytest, for the properties and the fuzzer, which need thousands of cases."""

import dataclasses
import re
from pathlib import Path

from pytest_starmap.checks.ops import Op
from pytest_starmap.errors import Fault, Faults, Source, Where
from pytest_starmap.model import Fields, Script
from pytest_starmap.protocols.catalog import PROTOCOLS
from pytest_starmap.request.toolkit import Toolkit
from pytest_starmap.syntax.parser import parse
from pytest_starmap.templates.template import Dynamic

VOCABULARY = Toolkit({}, {}, PROTOCOLS).vocabulary
GOLDEN = Path(__file__).parent / "golden"


def outcome(data, folder=GOLDEN, vocabulary=VOCABULARY):
    """The document, or the list of its located faults. Anything else raises."""
    try:
        return parse(Source.decode("a.star.md", data.encode() if isinstance(data, str) else data, folder), vocabulary)
    except (Fault, Faults) as error:
        found = getattr(error, "faults", [error])
        assert all(fault.where and fault.cause for fault in found)
        return found


def parsed(data):
    """The document, or None if it is refused."""
    return None if isinstance(found := outcome(data), list) else found


def faults(data):
    """The faults of the text, one a line. Empty if it has none."""
    found = outcome(data)
    return "\n".join(f"{f.where.line}: {f.cause}; {f.fix}" for f in found) if isinstance(found, list) else ""


def meaning(part):
    """What a document or a part of one does, as plain data: no places, and of prose only that it is there."""
    if isinstance(part, Source | Where):
        return None
    if isinstance(part, Script):
        return [part.role, meaning(part.steps), meaning(part.checks), bool(part.prose), bool(part.unchecked)]
    if isinstance(part, Fields):
        return meaning(part.data)
    if isinstance(part, Op | Dynamic):
        return part.name if isinstance(part, Op) else ["template", part.text]
    if dataclasses.is_dataclass(part):
        return {field.name: meaning(getattr(part, field.name)) for field in dataclasses.fields(part)}
    if isinstance(part, dict):
        return [[meaning(key), meaning(value)] for key, value in part.items()]
    if isinstance(part, list | tuple):
        return [meaning(element) for element in part]
    return sorted(part) if isinstance(part, frozenset) else re.sub(" at 0x\\w+", "", repr(part))
