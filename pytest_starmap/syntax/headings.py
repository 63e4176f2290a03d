"""Headings never run, and formatters make them out of other lines. These are the faults that say so."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..errors import Fault
from ..model import Vocabulary
from .fragments import Fragment
from .inline import plain
from .keys import CFG_KEYS, META_KEYS, SCRIPT_KEYS, STEP_KEYS
from .lines import Lines
from .narrative import BINDING, joins_sentences, section_of, would_run

HEADING = r"\s*(#+)\s*(.*)"
# These stand in a block's lines for those that were taken out as meta, so that line numbers hold.
META_PLACEHOLDER, ROLE_PLACEHOLDER = "#", "#\0"
_KEYED = r"([A-Za-z_]+)(\s*[:：])?\s*(.*)"


def step_in_heading() -> Fault:
    fix = "remove the `#`s; a formatter makes a heading of a line right above `---`, so leave a blank line there"
    return Fault("this line is a heading, so the step or check in it would not run", fix)


def refuse_heading(level: int, title: str, lines: Lines, index: int, vocabulary: Vocabulary) -> None:
    """Raise if the heading was meant as a meta line, a step, or the label over some bullets."""
    below = next(filter(str.strip, lines.text.lines[index + 1 : index + 4]), "")
    match = re.fullmatch(_KEYED, title.strip())
    # In a fence, a single word after `#` is a comment.
    if match and (match[3] or not lines.is_fenced):
        _refuse_key(level, match, re.match(r"#\s+\S", below) is not None, vocabulary)
    text = plain(title)
    if section_of(f"{text}:") == "template_vars" and re.fullmatch(BINDING, plain(below)):
        raise Fault(f"`{text}` lacks its colon, so the bullets would set nothing", f"write `{text}:`, without the `#`s")
    keyed = re.match(r"""(\w+)(?:: | ?= ?)(?:["'{\[]|\d+\b|true$|false$)""", text)
    sets_step_key = keyed is not None and keyed[1] in STEP_KEYS and keyed[1] != "name"
    is_only_path = re.fullmatch(r"[\w.*-]+", text, re.ASCII) is not None
    if level > 1 and not is_only_path and (sets_step_key or would_run(title, vocabulary) or joins_sentences(text)):
        raise step_in_heading()


def _refuse_key(level: int, match: re.Match[str], goes_on: bool, vocabulary: Vocabulary) -> None:
    written, colon, rest = match.groups()
    key = written.lower()
    has_value = rest in ("|", "<<<") or would_run(rest, vocabulary)
    # markdownlint removes the colon at the end of a heading. A title such as `# Cases` has a capital.
    is_bare_key = level == 1 and not rest and (written == key or goes_on or key in SCRIPT_KEYS)
    if key in META_KEYS and (is_bare_key or (has_value and written == key)):
        spelling = f"a fence labelled `yaml {key}`" if key in (*SCRIPT_KEYS, "cases") else f"`# {key}: ...` on one line"
        cause = f"`{'#' * level} {key}:` is a heading, so it would not run" if colon else f"`# {key}` lacks its colon"
        raise Fault(cause, f"write {spelling}, which Markdown formatters leave alone")
    if colon and written in CFG_KEYS and has_value:
        raise Fault(f"`{key}` is a key of `cfg`, but stands in a heading", "put it in the ```cfg fence")
    if colon and written == "when" and rest.strip("\"'").startswith(("{{", "true", "false")):
        raise Fault("`when` is a step key, not a meta key", "put it beside `request`, without the `#`")


def refuse_underline(lines: Lines, index: int, fragments: Sequence[Fragment]) -> None:
    """Raise for a line of `=` under a step, which formatters turn into a comment with a single `#`."""
    if not fragments or not re.fullmatch(r"=+\s*", lines.get(index)):
        return
    paragraph = lines.text.lines[max(fragments[-1].where.line - lines.text.where.line, 0) : index]
    if all(line.strip() and not line.startswith(("#", "```", "~~~")) for line in paragraph):
        raise Fault("this underline makes a heading of the step above", "remove it, or put a blank line above it")
