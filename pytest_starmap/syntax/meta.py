"""Reads a `# key: value` line, with the lines that continue it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import Where, one_typo_from
from .fences import literal_end
from .inline import unescaped
from .keys import LIST_KEYS, META_KEYS, SCRIPT_KEYS, STEP_KEYS
from .located import Text, dedent
from .narrative import would_run
from .parsing import Parsing

_META = re.compile(r" {0,3}#\s*([A-Za-z_]+)\s*[:：]\s*(.*)")
_CONTINUED = re.compile(r"#(?:\s{2}|\t)")
_SINGLE_HASH = re.compile(r" {0,3}#(?!#)(.*)")
_LITERAL = re.compile(r"#?\s*>>>\s*"), re.compile(r"#\s?\w+\s*[:：]\s*<<<\s*")
_BLOCK_MARKS = ("", "|", "|-", "|+", ">", ">-")
_NAMES = re.compile(r"\s*(?:- .*|[a-z_][\w-]*(?:, ?[\w-]+)*,?)")


class Stated(NamedTuple):
    """A key of a task or of `cfg`, with its value still as text. `is_fenced` says that Markdown sees it as code."""

    key: str
    value: Text
    where: Where
    is_fenced: bool = False


def meta_key(line: str) -> str | None:
    """Return the key of a meta line as it is written, which may be a typo away from a real one."""
    if not (match := _META.match(line)):
        return None
    key = match[1].lower()
    if key in META_KEYS:
        return match[1]
    # Headings about `# Services:` are more likely than that typo.
    return match[1] if key not in STEP_KEYS and key != "services" and one_typo_from(key, META_KEYS) else None


def read_meta(text: Text, start: int, written: str, parsing: Parsing) -> tuple[Stated | None, int]:
    """Return what the meta line states, unless its key is mistyped, and the index of the line after its value."""
    key, lines, where = written.lower(), text.lines, text.at(start)
    inline = unescaped(lines[start].split(written, 1)[1].lstrip()[1:].strip())
    if "#" in inline and (meta_key(inline[inline.index("#") :]) or _CONTINUED.match(inline)):
        parsing.fault(where, "two meta lines run together", "start the second `#` on a new line")
    if inline == "<<<":
        end = literal_end(text, start, *_LITERAL)
        rest = list(lines[start + 1 : end])
        if all(line.startswith("#") or not line.strip() for line in rest):
            rest = [line[1:] for line in rest]
            _refuse_spread(rest, key, where, parsing)
        value, end = Text(text.at(start + 1), dedent(rest)), end + 1
    else:
        end = _value_end(lines, start, inline in _BLOCK_MARKS)
        value = value_of(where, inline, [line[1:] for line in lines[start + 1 : end]])
        if key in SCRIPT_KEYS or key in LIST_KEYS:
            _refuse_cut_off(text, end, key, bool(value.lines), parsing)
    if key not in META_KEYS:
        fix = f"did you mean `# {one_typo_from(key, META_KEYS)}:`? For a heading, use `##`"
        parsing.fault(where, f"unknown meta key `{written}`", fix)
        return None, end
    return Stated(key, value, where), end


def value_of(where: Where, inline: str, rest: Sequence[str]) -> Text:
    """Return the value of the key at `where`, from the text after its colon and the lines that continue it."""
    if inline in _BLOCK_MARKS:
        return Text(where.to(where.line + 1), dedent(rest))
    return Text(where, [inline, *dedent(rest)] if rest else [inline])


def _next_filled(lines: Sequence[str], index: int) -> int:
    while index < len(lines) and not lines[index].strip():
        index += 1
    return index


def _value_end(lines: Sequence[str], start: int, is_open_ended: bool) -> int:
    end = start + 1
    while (below := _next_filled(lines, end)) < len(lines) and (line := lines[below]).startswith("#"):
        adjoins = is_open_ended and below == end and not line.startswith("##") and not meta_key(line)
        if not (adjoins or _CONTINUED.match(line)):
            break
        end = below + 1
    return end


def _refuse_spread(lines: Sequence[str], key: str, where: Where, parsing: Parsing) -> None:
    """Refuse steps on `#` lines that all stand apart: a formatter did that, and took their indents too."""
    is_spread = len(lines) > 3 and not any(line.strip() for line in lines[::2])
    if is_spread and key != "rule" and any(would_run(line, parsing.vocabulary) for line in lines):
        cause = f"a Markdown formatter seems to have made headings of the steps of `# {key}:`"
        parsing.fault(where, cause, f"put them in a fence labelled `yaml {key}`")


def _refuse_cut_off(text: Text, end: int, key: str, has_value: bool, parsing: Parsing) -> None:
    """Refuse a `#` line below a value that was meant to continue it, but does not.

    Formatters cut every such line off: they take away its indent, and put blank lines round it.
    """
    lines = text.lines
    index = first = _next_filled(lines, end)
    while index < len(lines) and (heading := _SINGLE_HASH.fullmatch(lines[index])):
        below = _next_filled(lines, index + 1)
        stands_alone = not lines[index - 1].strip() and (below > index + 1 or below == len(lines))
        if written := meta_key(lines[index]):
            # A hook's first step may start with a key that is a meta key too, such as `name`.
            if has_value or written not in STEP_KEYS:
                return
        elif _is_cut_off(key, heading[1], stands_alone and index == first, has_value, parsing):
            whole = f"on the line of `# {key}:`" if key in LIST_KEYS else f"in a fence labelled `yaml {key}`"
            cause = f"this line would be a heading, and not part of `# {key}:`"
            parsing.fault(text.at(index), cause, f"put the whole value {whole}; for a heading, use `##`")
            return
        elif first > end and not stands_alone:
            # After a blank line and a comment, these are steps that were commented out.
            return
        index = below if written or stands_alone else index + 1


def _is_cut_off(key: str, heading: str, follows_alone: bool, has_value: bool, parsing: Parsing) -> bool:
    if key in LIST_KEYS:
        return follows_alone and (not has_value or _NAMES.fullmatch(heading) is not None)
    # A rule that has a value loses nothing with a line of prose, but a hook's line may be any key of its step.
    return would_run(heading, parsing.vocabulary) or (follows_alone and not (key == "rule" and has_value))
