"""Splits a file into blocks, and takes the cfg fence, the meta lines and the role fences out of each."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ..errors import Fault, Source, Where
from .fences import Fence, comment_at, fence_end, literal_end, opener, role_of
from .headings import META_PLACEHOLDER, ROLE_PLACEHOLDER
from .located import Text, dedent
from .meta import Stated, meta_key, read_meta, value_of
from .parsing import Parsing
from .quotes import is_quoted

# mdformat writes every horizontal rule as 70 underscores.
SEPARATOR = re.compile(r"(?:-{3,}|_{70})\s*")
_HORIZONTAL_RULE = re.compile(r"([-*_])(?:[ \t]*\1){2,}\s*")
_CFG_KEY = re.compile(r"(\w[\w-]*)\s*[:：]\s*(.*?)\s*")
_CFG_LITERAL = re.compile(r"\s*>>>\s*"), re.compile(r"\w+\s*[:：]\s*<<<\s*")


@dataclass
class RawBlock:
    """The lines between two separators. A placeholder stands in `lines` for each line that was taken out."""

    where: Where
    lines: list[str] = field(default_factory=list)
    meta: list[Stated] = field(default_factory=list)
    cfg: list[tuple[Where, list[Stated]]] = field(default_factory=list)
    yaml_fences: list[Text] = field(default_factory=list)  # the content of those that are labelled just `yaml`
    has_other_lines: bool = False  # whether `lines` holds more than those fences
    is_broken: bool = False


def scan(source: Source, parsing: Parsing) -> list[RawBlock]:
    text = Text(Where(source, 1), source.lines)
    blocks = [RawBlock(text.where)]
    index = 0
    while index < len(text.lines):
        line = text.lines[index]
        if not line:
            blocks[-1].lines.append(line)
            index += 1
        elif line[0] in "-*_" and _HORIZONTAL_RULE.fullmatch(line):
            index += 1
            blocks.append(RawBlock(text.at(index)))
        else:
            index = _take(text, index, blocks[-1], parsing)
    return blocks


def _take(text: Text, start: int, block: RawBlock, parsing: Parsing) -> int:
    """Add what starts on this line to the block, and return the index of the line after it."""
    line, end, placeholder = text.lines[start], start + 1, None
    try:
        if fence := opener(line):
            if fence.language == "cfg" and not fence.is_shown_only:
                end, placeholder = _cfg(text, start, fence, block, parsing), META_PLACEHOLDER
            else:
                end = fence_end(text, start, fence) + 1
                if fence.words == ("yaml",) and fence.language == "yaml" and not fence.indent:
                    block.yaml_fences.append(text.cut(start + 1, end - 1))
                    block.lines += text.lines[start:end]
                    return end
                if role := role_of(fence):
                    content = Text(text.at(start + 1), dedent(text.lines[start + 1 : end - 1]))
                    block.meta.append(Stated(role, content, text.at(start), is_fenced=True))
                    placeholder = ROLE_PLACEHOLDER
        elif key := meta_key(line):
            (stated, end), placeholder = read_meta(text, start, key, parsing), META_PLACEHOLDER
            if stated:
                block.meta.append(stated)
        elif "<!--" in line and not is_quoted(line):
            end = _after_comments(text, start)
    except Fault as fault:
        parsing.faults.append(fault.at(text.at(start)))
        block.is_broken = True
    if placeholder is None:
        block.lines += text.lines[start:end]
        block.has_other_lines = True
    else:
        block.lines += [placeholder] * (end - start)
    return end


def _after_comments(text: Text, start: int) -> int:
    """Return the index of the line after the comments that start on this one, each where the last one ends."""
    index, unread = start, text.lines[start]
    while comment := comment_at(text.lines, index, unread):
        index, unread = comment.last, comment.before + comment.after
    return index + 1


def _cfg(text: Text, start: int, fence: Fence, block: RawBlock, parsing: Parsing) -> int:
    """Read the cfg fence. Its hooks may hold fences of their own, so only an unindented marker closes it."""
    settings: list[Stated] = []
    block.cfg.append((text.at(start), settings))
    lines, index = text.lines, start + 1
    while index < len(lines):
        line, end = lines[index], index + 1
        if line.startswith(fence.marker):
            if line.rstrip().strip(fence.marker[0]):
                break
            return end
        if match := _CFG_KEY.fullmatch(line):
            value, end = _cfg_value(text, index, match[2])
            settings.append(Stated(match[1], value, text.at(index), is_fenced=True))
        elif SEPARATOR.fullmatch(line) or (line.startswith("# ") and (meta_key(line) or "").lower() == "name"):
            break
        elif line.strip() and not line.lstrip().startswith("#"):
            fix = "write `key: value` at the start of the line, and indent the lines of a block with ordinary spaces"
            parsing.fault(text.at(index), "this line of `cfg` is not `key: value`", fix)
        index = end
    parsing.fault(text.at(start), "the `cfg` fence is never closed", f"close it with an unindented {fence.marker}")
    block.is_broken = block.has_other_lines = True
    return index


def _cfg_value(text: Text, start: int, inline: str) -> tuple[Text, int]:
    lines, end = text.lines, start + 1
    if inline == "<<<":
        end = literal_end(text, start, *_CFG_LITERAL)
        return Text(text.at(start + 1), dedent(lines[start + 1 : end])), end + 1
    while end < len(lines) and (lines[end][:1] in " \t" or lines[end].startswith("- ")):
        end += 1
    without_comment = re.sub(r"^([|>]?)\s*#.*", r"\1", inline)
    return value_of(text.at(start), without_comment, lines[start + 1 : end]), end
