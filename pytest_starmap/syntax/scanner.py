"""Splits a file into its cfg entries and its blocks, and takes the meta lines out of each block."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..errors import Fault, Source, Where, one_typo_from
from .fences import Fence, comment_end, fence_end, literal_end, opener
from .keys import META_KEYS, STEP_KEYS, TEXT_META_KEYS
from .located import Text, dedent
from .narrative import would_run
from .parsing import Parsing

_SEPARATOR = re.compile(r"-{3,}\s*")
_META = re.compile(r" {0,3}#\s*([A-Za-z_]+)\s*[:：]\s*(.*?)\s*")
_CONTINUED = re.compile(r"#(?:\s{2}|\t)")
_HEADING = re.compile(r" {0,3}#(?!#)(.*)")
_CFG_ENTRY = re.compile(r"(\w[\w-]*)\s*[:：]\s*(.*?)\s*")
_CFG_LITERAL = re.compile(r"\s*>>>\s*"), re.compile(r"\w+\s*[:：]\s*<<<\s*")
_META_LITERAL = re.compile(r"#?\s*>>>\s*"), re.compile(r"#\s?\w+\s*[:：]\s*<<<\s*")
_BLOCK_MARKS = ("", "|", "|-", "|+", ">", ">-")


class Entry(NamedTuple):
    key: str
    value: Text
    where: Where
    fenced: bool = False


@dataclass
class Block:
    """In `lines`, a bare `#` stands where a meta line was, so that line numbers hold."""

    where: Where
    lines: list[str] = field(default_factory=list)
    meta: list[Entry] = field(default_factory=list)
    cfg: list[tuple[Where, list[Entry]]] = field(default_factory=list)
    broken: bool = False


def scan(source: Source, parsing: Parsing) -> list[Block]:
    text = Text(Where(source, 1), source.lines)
    blocks = [Block(text.where)]
    index = 0
    while index < len(text.lines):
        block, line, end = blocks[-1], text.lines[index], index + 1
        taken = False
        try:
            if not line:
                pass
            elif _SEPARATOR.fullmatch(line):
                blocks.append(Block(text.at(end)))
                index = end
                continue
            elif fence := opener(line):
                taken = fence.label == "cfg" and not fence.example
                end = _cfg(text, index, fence, block, parsing) if taken else fence_end(text, index, fence) + 1
                if fence.role:
                    value = Text(text.at(index + 1), dedent(text.lines[index + 1 : end - 1]))
                    block.meta.append(Entry(fence.role, value, text.at(index), fenced=True))
                    taken = True
            elif line.startswith("<!--"):
                end = comment_end(text, index) + 1
            elif (match := _META.fullmatch(line)) and (taken := _is_meta(match[1])):
                end = _meta(text, index, match, block, parsing)
        except Fault as fault:
            parsing.faults.append(fault.at(text.at(index)))
            block.broken = True
        block.lines += ["#"] * (end - index) if taken else text.lines[index:end]
        index = end
    return blocks


def _is_meta(key: str) -> bool:
    return key.lower() in META_KEYS or one_typo_from(key.lower(), META_KEYS) is not None


def _meta(text: Text, start: int, match: re.Match[str], block: Block, parsing: Parsing) -> int:
    key, inline, lines = match[1].lower(), match[2], text.lines
    if (second := inline.find("#")) >= 0 and (_starts_meta(inline[second:]) or _CONTINUED.match(inline)):
        parsing.fault(text.at(start), "two meta lines run together", "start the second `#` on a new line")
    if inline == "<<<":
        end = literal_end(text, start, *_META_LITERAL)
        rest = list(lines[start + 1 : end])
        if all(line.startswith("#") or not line.strip() for line in rest):
            rest = [line[1:] for line in rest]
        value, end = Text(text.at(start + 1), dedent(rest)), end + 1
    else:
        end = _meta_end(lines, start, inline in _BLOCK_MARKS)
        value = _value(text, start, inline, [line[1:] for line in lines[start + 1 : end]])
        if key in TEXT_META_KEYS:
            _refuse_cut_off(text, end, key, parsing)
    if key in META_KEYS:
        block.meta.append(Entry(key, value, text.at(start)))
    else:
        fix = f"did you mean `# {one_typo_from(key, META_KEYS)}:`? For a heading, use `##`"
        parsing.fault(text.at(start), f"unknown meta key `{match[1]}`", fix)
    return end


def _refuse_cut_off(text: Text, end: int, key: str, parsing: Parsing) -> None:
    """Steps in the `#` lines that follow a value, but do not continue it."""
    first = _next_filled(text.lines, end)
    # After a blank line and a heading, they are steps that were commented out.
    for index in range(first, len(text.lines))[: None if first == end else 1]:
        if not (heading := _HEADING.fullmatch(line := text.lines[index])) or _starts_meta(line):
            return
        if would_run(heading[1], text.at(index), parsing.vocabulary):
            fix = f"to make it part of `# {key}:`, start it and any lines between with `#` and two spaces"
            parsing.fault(text.at(index), "this line would be a heading, and would not run", fix)
            return


def _starts_meta(line: str) -> bool:
    match = _META.fullmatch(line)
    return match is not None and _is_meta(match[1]) and (match[1] not in STEP_KEYS or match[1] in META_KEYS)


def _next_filled(lines: Sequence[str], index: int) -> int:
    while index < len(lines) and not lines[index].strip():
        index += 1
    return index


def _meta_end(lines: Sequence[str], start: int, open_ended: bool) -> int:
    end = start + 1
    while (below := _next_filled(lines, end)) < len(lines):
        line = lines[below]
        adjoins = open_ended and below == end and line.startswith("#") and not line.startswith("##")
        if not (_CONTINUED.match(line) or (adjoins and not _starts_meta(line))):
            break
        end = below + 1
    return end


def _value(text: Text, start: int, inline: str, rest: list[str]) -> Text:
    if inline in _BLOCK_MARKS:
        return Text(text.at(start + 1), dedent(rest))
    return Text(text.at(start), [inline, *dedent(rest)])


def _cfg(text: Text, start: int, fence: Fence, block: Block, parsing: Parsing) -> int:
    entries: list[Entry] = []
    block.cfg.append((text.at(start), entries))
    lines, index = text.lines, start + 1
    while index < len(lines):
        line, end = lines[index], index + 1
        if line.startswith(fence.marker):
            if line.rstrip().strip(fence.marker[0]):
                break
            return end
        if match := _CFG_ENTRY.fullmatch(line):
            if match[2] == "<<<":
                end = literal_end(text, index, *_CFG_LITERAL) + 1
                value = Text(text.at(index + 1), dedent(lines[index + 1 : end - 1]))
            else:
                while end < len(lines) and (lines[end][:1] in " \t" or lines[end].startswith("- ")):
                    end += 1
                inline = re.sub(r"^([|>]?)\s*#.*", r"\1", match[2])
                value = _value(text, index, inline, list(lines[index + 1 : end]))
            entries.append(Entry(match[1], value, text.at(index)))
        elif _SEPARATOR.fullmatch(line) or (_starts_meta(line) and line[2:6].lower() == "name"):
            break
        elif line.strip() and not line.lstrip().startswith("#"):
            fix = "write `key: value` at the start of the line, and indent the lines of a block with ordinary spaces"
            parsing.fault(text.at(index), "this line of `cfg` is not `key: value`", fix)
        index = end
    parsing.fault(text.at(start), "the `cfg` fence is never closed", f"close it with an unindented {fence.marker}")
    block.broken = True
    return index
