"""Puts values in order: numbers by size, dates as instants, and other text by its characters."""

from __future__ import annotations

import re
from typing import Any

from ..errors import Fault
from .data import GARBLED, Garbled, a_type, is_number, type_name
from .times import read_instant

_NUMERAL = re.compile(r"\s*+[-+]?(?:\d++(?:,\d{3}(?!\d))*+(?:[.,]\d++)?|\.\d++)(?:[eE][-+]?\d{1,3})?\s*+")
_AMOUNT = re.compile(rf"([$€£¥￥]?){_NUMERAL.pattern}([^\d\s]{{0,3}})")
# Dates that don't start with the year, and times of day with an offset.
_UNORDERED_TIME = re.compile(r"\d\d?([./-])\d\d?\1(?:19|20)\d\d(?: .*)?|\d\d:\d\d[\d:.]*+(?:Z|[+-][\d:]++)")
_VERSION = re.compile(r"v?\d{1,18}(?:\.\d{1,18})++")


def ranks(values: list[Any]) -> list[Any]:
    """Return, for each value, what to order it by. Raises Fault if their order would mean nothing."""
    if all(map(is_number, values)):
        return values
    if not all(isinstance(value, str) for value in values):
        other = next((value for value in values if type_name(value) != type_name(values[0])), values[0])
        raise Fault(f"can't compare {a_type(values[0])} with {a_type(other)}")
    instants = [instant for value in values if (instant := read_instant(value))]
    if len(instants) < len(values):
        return values
    if len({instant.has_offset for instant in instants}) > 1:
        raise Fault("can't compare a time that has an offset with one that has none; add one, as in T00:00:00Z")
    return instants


def sizes(values: list[Any]) -> list[Any]:
    """Return the ranks of values of which the greater is asked, for which not all text will do."""
    found = ranks(values)
    if not found or not isinstance(found[0], str):
        return found
    if any(isinstance(text, Garbled) for text in found):
        raise Fault(GARBLED)
    if any(map(read_instant, found)):
        raise Fault("can't compare a date with text that is no ISO 8601 or HTTP date")
    if all(map(_UNORDERED_TIME.fullmatch, found)):
        raise Fault("can't put these times in order, since they are no ISO 8601 or HTTP dates")
    units = {amount and amount.groups() for amount in map(_AMOUNT.fullmatch, found)}
    if len(units) == 1 and units.isdisjoint((None, ("", ""))):
        raise Fault('amounts in text would be compared as text, where "9%" is above "10%"; add |regex:[0-9.]+|float')
    if all(_NUMERAL.fullmatch(text) for text in found) or (len(found) == 2 and _one_is_a_numeral(*found)):
        raise Fault('numbers in text would be compared as text, where "9" is above "10"; add |float')
    if all(_VERSION.fullmatch(text) for text in found):
        return [[int(part) for part in text.removeprefix("v").split(".")] for text in found]
    return found


def _one_is_a_numeral(left: str, right: str) -> bool:
    """Return whether this is like "N/A" against "5". A version, or an id that by chance has only digits, is not."""
    are_versions = _VERSION.fullmatch(left) and _VERSION.fullmatch(right)
    are_ids = len(left) == len(right) >= 8
    return bool(_NUMERAL.fullmatch(left) or _NUMERAL.fullmatch(right)) and not (are_versions or are_ids)
