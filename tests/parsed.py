"""Parses text without running pytest, for the properties and the fuzzer, which need thousands of cases."""

from pathlib import Path

from pytest_starmap.errors import Fault, Faults, Source
from pytest_starmap.protocols.catalog import PROTOCOLS
from pytest_starmap.request.toolkit import Toolkit
from pytest_starmap.syntax.parser import parse

VOCABULARY = Toolkit({}, {}, PROTOCOLS).vocabulary


def parsed(data):
    """The document, or None if it is refused with located faults. Anything else raises."""
    try:
        return parse(Source.decode("a.star.md", data, Path(__file__).parent / "golden"), VOCABULARY)
    except (Fault, Faults) as error:
        assert all(fault.where and fault.cause for fault in getattr(error, "faults", [error]))
        return None
