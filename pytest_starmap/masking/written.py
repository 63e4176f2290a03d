"""Finds the secrets that are written out in a starmap or an env file. Such text may be broken, so it is not parsed."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .names import Names, is_section
from .shapes import QUOTED, find_in_secret, find_secrets, looks_generated, named_values, trimmed
from .spans import Span, last_group, shifted

# `&` ends a value only where the next pair of a query follows.
_BARE = r"(?:\{\{[^{}\n]*+\}\}|[^\n,{}\[\]`&]|&(?![\w.-]{1,40}=))++"
_SEPARATORS = {
    "a key, or a comparison": r"[:：=!]=?",
    "a comparison in words": r"(?:eq|ne|in|not_in)(?= )|不?应为|不?应?等于",
    "a comparison with a part": r"(?P<part>(?:contains|starts_with|ends_with)(?= )|应?包含)",
    "the path and the value of an assert": r"""(?:,|\n)(?:\s{0,40}"?op"?: ?"?(?:eq|ne)"?,?)?\s{0,40}"?value"?:""",
}
_VALUES = {
    "quoted": QUOTED,
    "a flat list or object": r"[\[{](?P<flow>(?!\{)[^\n{}\[\]]*+)[\]}]",
    "a block of text": r"[|>][-+]? *+\n(?P<indent> ++)(?P<block>[^\n]*+(?:\n(?P=indent)[^\n]*+)*+)",
    "bare": rf"(?P<bare>{_BARE})",
}
_VALUE = re.compile(
    rf"""["'`\]]{{0,3}} {{0,40}}(?:{"|".join(_SEPARATORS.values())})[ \t]*+(?:{"|".join(_VALUES.values())})"""
)
_LOGIN = re.compile(rf"""(?:basic|digest)["']?: *+(?:\[[^,\[\]\n]*+, *+|\n *+- [^\n]*+\n *+- )(?:{QUOTED}|({_BARE}))""")
_CIPHER_KEY = re.compile(rf"""\bkey["']?: *+(?:{QUOTED}|({_BARE}))""")
# The values under these keys are paths, however secret their aliases sound.
_EXTRACTS = re.compile(
    r"""(?:extract|collect)["']?: *+(?:\{(?:[^{}\n]|\{\{[^{}\n]*+\}\})*+"""
    r"""|\n(?P<indent>#? ++)[^\n]*+(?:\n(?P=indent)[^\n]*+)*+)"""
)
# A pattern such as `sid=\w+` describes a secret, and is none.
_PATTERNS = re.compile(rf"""regex["']?(?:,?\s{{1,40}}"?value"?:|[: ]) *+(?:{QUOTED}|\S++)""")
_LINE_START = re.compile(r"(?m)^[ #-]*+(?:export )?\Z")
_DELIMITER = re.compile(r"[,;\t]")
_ASSIGNED = re.compile(r"""\b(\w++)["']? ?(?::|[=!]?=) *+["']?([^\s,"'{}\[\]`]++)""")
_PATH = re.compile(r"(?:response|request|items|value|vars|extract)\.\S+|value|~|<<<|[|>][-+]?")


def find_written(text: str, names: Names) -> Iterator[Span]:
    """Yield where secrets stand in the text of a starmap or an env file."""
    for harmless in (_EXTRACTS, _PATTERNS):
        text = harmless.sub(lambda match: " " * len(match[0]), text)
    yield from find_secrets(text, names)
    yield from _under_names(text, names)
    for pattern in (_LOGIN, _CIPHER_KEY) if "aes_" in text else (_LOGIN,):
        for match in pattern.finditer(text):
            yield from trimmed(text, last_group(match), "")


def find_in_table(text: str, names: Names) -> Iterator[Span]:
    """Yield each row of a CSV file from its first secret column on, since a broken row's cells may have shifted."""
    header = text.partition("\n")[0]
    if (delimiter := _DELIMITER.search(header)) is None:
        return
    are_secret = [names.is_secret(column) for column in header.split(delimiter[0])]
    if any(are_secret):
        before = rf"(?:[^{delimiter[0]}\n]*+{delimiter[0]}){{0,{are_secret.index(True)}}}+"
        yield from (last_group(row) for row in re.finditer(rf"\n{before}(.+)", text))


def find_assigned(line: str) -> Iterator[tuple[str, Span]]:
    """Yield each name that a line gives a short value, or compares with one, and where that value stands."""
    return ((match[1], last_group(match)) for match in _ASSIGNED.finditer(line))


def _whole_value(text: str, name: str, match: re.Match[str]) -> Span:
    """Return the span of a value. After a name that starts its line, commas and brackets belong to a bare one."""
    start = match.start() - len(name)
    if match["bare"] and _LINE_START.search(text, max(start - 40, 0), start):
        end = text.find("\n", match.end())
        return Span(match.start("bare"), len(text) if end < 0 else end)
    return last_group(match)


def _under_names(text: str, names: Names) -> Iterator[Span]:
    for name, match in named_values(text, names, _VALUE):
        if match["part"] and not looks_generated(text[slice(*last_group(match))].strip()):
            continue
        if match["flow"] and is_section(name):
            # `auth: {bearer: x}` has ordinary fields too, so each is judged by its own name.
            yield from shifted(_under_names(match["flow"], names), match.start("flow"))
        elif not (match["bare"] and _PATH.fullmatch(match["bare"].rstrip())):
            for start, end in trimmed(text, _whole_value(text, name, match), name):
                yield from shifted(find_in_secret(text[start:end], name.rpartition(".")[2]), start)
