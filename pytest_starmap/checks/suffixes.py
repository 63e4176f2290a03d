"""What can follow a `|` in a path. A function raises Fault when its input is of no use to it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..errors import Fault
from ..templates.helpers import decoded, json_loads
from ..templates.sandbox import to_float, to_int
from ..values.data import MISSING, a_type, as_text, child, from_base64, is_number, try_json, type_name


@dataclass(frozen=True)
class Suffix:
    apply: Callable[..., Any]
    takes: tuple[type, ...] = (object,)
    whole_list: bool = False  # after `*` or a filter: applies to the list, not to each element
    lookup: bool = False  # after `*` or a filter: elements that it finds nothing in drop out
    argument: Callable[[str], Any] | None = None  # checks and converts the text after the colon
    optional: bool = False


def compile_regex(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise Fault(f"`{pattern}` is not a valid regular expression: {error}") from None


def _numbers(values: list[Any]) -> list[Any]:
    for value in values:
        if not is_number(value):
            raise Fault(f"it needs numbers, and the list holds {a_type(value)}")
    return values


def _sorted(values: list[Any]) -> list[Any]:
    one_of_each = dict(zip(map(type, values), values, strict=True))
    kinds = sorted(set(map(type_name, one_of_each.values())))
    if kinds not in ([], ["number"], ["string"]):
        raise Fault(f"it needs only numbers or only strings, and the list holds {' and '.join(kinds)}")
    return sorted(values)


def _identity(value: Any) -> Any:
    """A hashable stand-in that is equal when the values are equal as JSON."""
    if isinstance(value, dict):
        return frozenset((key, _identity(part)) for key, part in value.items())
    return tuple(map(_identity, value)) if isinstance(value, list) else (type_name(value), value)


def _unique(values: list[Any]) -> list[Any]:
    first: dict[Any, Any] = {}
    for value in values:
        first.setdefault(_identity(value), value)
    return list(first.values())


def _rank(text: str) -> float:
    if not 0 <= (rank := to_float(text)) <= 100:
        raise Fault("a percentile lies between 0 and 100")
    return rank


def _percentile(values: list[Any], rank: float) -> Any:
    """Nearest rank, so the answer is a value that was really seen."""
    ordered = sorted(_numbers(values))
    return ordered[max(math.ceil(rank * len(ordered) / 100), 1) - 1] if ordered else MISSING


def _regex(value: Any, pattern: re.Pattern[str]) -> Any:
    match = pattern.search(as_text(value))
    found = match and match[min(pattern.groups, 1)]
    return MISSING if found is None else found


def jwt_claims(token: str) -> Any:
    parts = token.removeprefix("Bearer ").split(".")
    if len(parts) != 3 or not isinstance(claims := try_json(from_base64(parts[1]).decode(errors="replace")), dict):
        raise Fault("the text is not a JWT")
    return claims


def _compile_jsonpath(text: str) -> tuple[Any, bool]:
    import jsonpath_rfc9535

    try:
        query = jsonpath_rfc9535.compile(text)
    except Exception as error:
        raise Fault(f"`{text}` is not valid JSONPath: {error}") from None
    try:
        # RFC 9535 lets only a singular query be compared. The library has no lasting way to ask.
        jsonpath_rfc9535.compile(f"$[?{text} == 0]")
    except jsonpath_rfc9535.JSONPathError:
        return query, False
    return query, True


def _jsonpath(value: Any, compiled: tuple[Any, bool]) -> Any:
    """A query that can name only one node gives its value; any other gives a list."""
    import jsonpath_rfc9535

    query, singular = compiled
    try:
        found = query.find(value).values()
    except jsonpath_rfc9535.JSONPathError as error:
        raise Fault(str(error)) from None
    return MISSING if not found else found[0] if singular else found


def _compile_xpath(text: str) -> str:
    from lxml import etree

    try:
        etree.XPath(text)
    except (etree.XPathError, ValueError) as error:
        raise Fault(f"`{text}` is not valid XPath: {error}") from None
    return text


def _xpath(text: str, query: str) -> Any:
    """One node gives its text, and several a list. Prefixes are those that the document declares."""
    from lxml import etree

    is_html = re.match(r"(?is)\s*(<!--.*?-->\s*)*<(!doctype html|html)", text)
    try:
        parser: Any = (
            etree.HTMLParser(encoding="utf-8")
            if is_html
            else etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True)
        )
        root = etree.fromstring(text.strip().encode(errors="replace"), parser)
        prefixes = {key: uri for node in root.iter("*") for key, uri in node.nsmap.items() if key}
        found: Any = root.xpath(query, namespaces=prefixes, smart_strings=False)
    except (etree.LxmlError, AttributeError) as error:
        raise Fault(f"the text is not XML that this query can read: {error}") from None
    if not isinstance(found, list):
        return int(found) if isinstance(found, float) and found.is_integer() else found
    texts = [node.xpath("string()", smart_strings=False) if hasattr(node, "xpath") else node for node in found]
    return MISSING if not texts else texts[0] if len(texts) == 1 else texts


def _separator(text: str) -> str:
    if not text:
        raise Fault("the separator is empty")
    return text


_LIST, _TEXT = (list,), (str,)

# `|pick:` is not here: the parser splices its path in.
SUFFIXES: dict[str, Suffix] = {
    "json": Suffix(json_loads, _TEXT, lookup=True),
    "len": Suffix(len, (list, dict, str), whole_list=True),
    "first": Suffix(lambda values: child(values, "first"), _LIST, whole_list=True),
    "last": Suffix(lambda values: child(values, "last"), _LIST, whole_list=True),
    "int": Suffix(to_int),
    "float": Suffix(to_float),
    "str": Suffix(as_text),
    "lower": Suffix(str.lower, _TEXT),
    "upper": Suffix(str.upper, _TEXT),
    "trim": Suffix(str.strip, _TEXT),
    "keys": Suffix(list, (dict,)),
    "sort": Suffix(_sorted, _LIST, whole_list=True),
    "unique": Suffix(_unique, _LIST, whole_list=True),
    "sum": Suffix(lambda values: sum(_numbers(values)), _LIST, whole_list=True),
    "min": Suffix(lambda values: child(_sorted(values), "first"), _LIST, whole_list=True),
    "max": Suffix(lambda values: child(_sorted(values), "last"), _LIST, whole_list=True),
    "percentile": Suffix(_percentile, _LIST, whole_list=True, argument=_rank),
    "join": Suffix(
        lambda values, glue="": glue.join(map(as_text, values)), _LIST, whole_list=True, argument=str, optional=True
    ),
    "split": Suffix(str.split, _TEXT, argument=_separator),
    "regex": Suffix(_regex, (str, int, float), lookup=True, argument=compile_regex),
    "b64decode": Suffix(lambda text: decoded(from_base64(text)), _TEXT),
    "jwt": Suffix(jwt_claims, _TEXT),
    "jsonpath": Suffix(_jsonpath, (dict, list), lookup=True, argument=_compile_jsonpath),
    "xpath": Suffix(_xpath, _TEXT, lookup=True, argument=_compile_xpath),
}
