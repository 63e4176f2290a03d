"""curl's URL patterns, such as `/items/[1-3]` and `/{tea,mate}`, which stand for several URLs."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Sequence

from ...errors import Fault

_MOST = 100
_PATTERN = re.compile(
    r"\\([\[\]{}])|\{([^{}]*,[^{}]*)\}|\[(\d{1,9})-(\d{1,9})(?::([1-9]\d{0,8}))?\]|\[([a-zA-Z])-([a-zA-Z])\]"
)


def expanded_urls(url: str) -> list[str]:
    """Return the URLs that curl would fetch. Brackets that are no pattern, as in `{id}` or `ids[]=1`, stay."""
    choices: list[Sequence[object]] = []
    done = 0
    for pattern in _PATTERN.finditer(url):
        choices += [[url[done : pattern.start()]], _choices(pattern)]
        done = pattern.end()
    choices.append([url[done:]])
    if not 0 < math.prod(map(len, choices)) <= _MOST:
        raise Fault(f"the URL's pattern must stand for 1 to {_MOST} requests", "import one, and give it `foreach`")
    return ["".join(map(str, pieces)) for pieces in itertools.product(*choices)]


def _choices(pattern: re.Match[str]) -> Sequence[object]:
    escaped, listed, first, last, step, first_letter, last_letter = pattern.groups()
    if escaped:
        return [escaped]
    if listed:
        # JSON in a query is text to whoever pasted it, though curl would take it apart.
        return [pattern[0]] if re.search(r'"|%22', listed) else listed.split(",")
    if first_letter:
        return [chr(code) for code in range(ord(first_letter), ord(last_letter) + 1)]
    numbers = range(int(first), int(last) + 1, int(step or 1))
    return [str(number).zfill(len(first)) for number in numbers[: _MOST + 1]]
