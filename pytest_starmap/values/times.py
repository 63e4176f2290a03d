"""Dates and times as servers write them."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import NamedTuple

_ISO = re.compile(
    r"(?P<date>\d{4}-\d\d-\d\d|\d{4}-W\d\d-\d|\d{8}(?=T))"
    r"(?:[T ](?P<time>\d\d(?::?\d\d){0,2})(?:[.,](?P<fraction>\d{1,40}))? ?"
    # After the offset, Java and Go add the name of the zone.
    r"(?:(?P<offset>Z|UTC|[+-]\d\d(?::?\d\d)?)(?:\[[\w/+-]++\]| [A-Z]{3,5})?)?)?",
    re.ASCII | re.IGNORECASE,
)
# The three forms of HTTP, and that of mail.
_HTTP = re.compile(
    r"(?:[A-Z][a-z]{2,8}, )?\d\d?[ -][A-Z][a-z]{2}[ -]\d{2,4} \d\d:\d\d(?::\d\d)? "
    r"(?:GMT|UTC?|[ECMP][SD]T|[+-]\d{4})(?: \(\w+\))?"
    r"|[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d \d{4}",
    re.ASCII,
)


class PointInTime(NamedTuple):
    """What a date names. Two of them can be ordered only if both have an offset, or neither."""

    moment: datetime  # to the whole second
    fraction: Decimal  # of a second, kept apart because a datetime would drop nanoseconds

    @property
    def has_offset(self) -> bool:
        return self.moment.tzinfo is not None


def read_instant(text: str) -> PointInTime | None:
    """Return the time that an ISO 8601 or HTTP date names, or None for any other text."""
    try:
        if found := _ISO.fullmatch(text):
            offset = (found["offset"] or "").upper().replace("UTC", "Z")
            moment = datetime.fromisoformat(f"{found['date']}T{found['time'] or '00'}{offset}")
            return PointInTime(moment, Decimal(f"0.{found['fraction'] or 0}"))
        if _HTTP.fullmatch(text):
            from email.utils import parsedate_to_datetime

            moment = parsedate_to_datetime(text)
            return PointInTime(moment if moment.tzinfo else moment.replace(tzinfo=UTC), Decimal(0))
    except ValueError:
        pass
    return None


def is_datetime(text: str) -> bool:
    """Return whether the text is a date with a time of day."""
    return len(text) > len("2000-01-01") and read_instant(text) is not None
