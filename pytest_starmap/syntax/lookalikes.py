"""Refuses a line of prose that is a step's key, mistyped or out of place. Checks have their rule in comparisons.py."""

from __future__ import annotations

import re

from ..errors import Fault, one_typo_from
from ..model import ACTIONS, Vocabulary
from .inline import AS_PROSE
from .keys import CFG_KEYS, OLD_KEYS, SCRIPT_KEYS, STEP_KEYS, unknown_key

_CORE_KEYS = ("request", "extract", "asserts")
_MAIN_KEYS = (*ACTIONS, "extract", "collect", "asserts", "template_vars", "args", "env", "when", "poll", "foreach")
# A typo in a shorter key gives an ordinary word.
_LONG_KEYS = tuple(key for key in STEP_KEYS if len(key) >= 5 and key not in ("service", "collect"))
_KEYED = r"""(?:\[\s*)?(?:\{\s*)?["']?([a-z_.]+)["']?\s*(=(?!=)|[:：])\s*(.*)"""
_DATA = r"""["'{\[].*|[\d.]+|(?i:true|false)|[\w./-]*::[^\s():]+"""
_LACKS_SIGN = r"([a-z_]+?)(?:\s*[\[{].*|\s+(?:[\d.]+|true|false|\"\S+\"|\S+::\S+))"
_STEP_INSIDE = (
    r"""\b(?:request|asserts|^Asserts|extract|^Extract|template_vars)["']?\s*(?:\+?=|[:：])\s*"""
    r"(?:(?!\{\{|\[[^\]]*\]\()[\[{]|url: )|\buse: \S*::|\bsleep(?::| =) [\d.]+$"
)
_TOLD_EXTRACT = r".*(?:[Ee]xtract|提取) ?[\w-]+ ?="
_EXTRACT = (
    rf"(?:{_TOLD_EXTRACT}|(?:\w+\s+)?[\w-]+\s*=|(?!path)[a-z][\w-]*:|(?:Extract|提取)[ :：]*[!-~]*)"
    r"\s*(?:response|items|summary)\.\S+"
)
_STRAY_MARKER = r"\s*(?:(?:``|~~|''')\s*(?:ya?ml|json|cfg)?|`(?:ya?ml|json|cfg)|<<<|>>>)\s*| {1,3}-{3,}\s*"


def begins_step(plain: str) -> bool:
    """Tell whether the text starts with one of the main keys of a step."""
    match = re.fullmatch(_KEYED, plain)
    return match is not None and match[1] in _MAIN_KEYS


def holds_step(plain: str) -> bool:
    """Tell whether the text has one of the main keys of a step with data after it, which no sentence has."""
    match = re.fullmatch(_KEYED, plain)
    return bool(re.search(_STEP_INSIDE, plain) or (match and match[1] in _MAIN_KEYS and re.fullmatch(_DATA, match[3])))


def refuse_lookalike(line: str, plain: str, following: str, vocabulary: Vocabulary) -> None:
    """Raise if the line looks like part of a step. `plain` is its text, and `following` is the next line."""
    if re.fullmatch(_STRAY_MARKER, line):
        fix = f"a fence has three backticks, and `---` starts at the left margin; {AS_PROSE}"
        raise Fault(f"`{line.strip()}` opens or closes nothing", fix)
    content = re.sub(r"^\s*(?:[-*+]\s+)?", "", line).rstrip()
    opens_block = following[:1] in (" ", "\t", "-") and following.strip() != ""
    if match := re.fullmatch(_KEYED, content):
        _refuse_key(match, line.startswith(content), opens_block, vocabulary)
    # Markdown makes the line below a table one of its rows.
    first_cell = line.split("|")[1].strip() if line.startswith("|") else ""
    if holds_step(plain) or holds_step(first_cell):
        fix = f"put the step in a yaml fence, or start a line with its key, without markup; {AS_PROSE}"
        raise Fault("this looks like part of a step, but no step starts here", fix)
    if ((match := re.fullmatch(_LACKS_SIGN, content)) and match[1] in STEP_KEYS) or (
        content in _MAIN_KEYS and opens_block
    ):
        raise Fault("the step key lacks its `:` or `=`", f"add it; {AS_PROSE}")
    if re.fullmatch(_EXTRACT, plain) or re.match(_TOLD_EXTRACT, first_cell):
        raise Fault("this looks like an extract, but is not in one", f"write `Extract alias = path`; {AS_PROSE}")


def _refuse_key(match: re.Match[str], at_margin: bool, opens_block: bool, vocabulary: Vocabulary) -> None:
    key, sign, rest = match.groups()
    is_data = re.fullmatch(_DATA, rest) is not None or (not rest and opens_block)
    if key in _CORE_KEYS or (is_data and key in _MAIN_KEYS):
        if sign == "：":
            raise Fault(f"`{key}` is followed by a full-width colon", "write a plain colon and a space")
        fix = f"start it at the left margin, as `{key}: ...`, or put it in a yaml fence; {AS_PROSE}"
        raise Fault(f"`{key}` is a step key, but no step starts here", fix)
    if near := one_typo_from(key, _LONG_KEYS if is_data else _CORE_KEYS):
        raise Fault(f"unknown step key `{key}`", f"did you mean `{near}`? {AS_PROSE.capitalize()}")
    if key in SCRIPT_KEYS and (rest in ("", "|", "<<<") or begins_step(rest)):
        raise Fault(f"`{key}:` lacks the `#` of a meta line", f"write `# {key}:`; {AS_PROSE}")
    if at_margin and key in CFG_KEYS and (is_data or "_" in key):
        raise Fault(f"`{key}` is a key of `cfg`, but stands outside it", f"put it in the ```cfg fence; {AS_PROSE}")
    is_setting = sign == "=" or is_data or len(rest.split()) == 1
    if at_margin and is_setting and (key in OLD_KEYS or key in vocabulary.all_fields):
        raise unknown_key(key, vocabulary)
