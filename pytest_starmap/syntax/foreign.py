"""Fences in other languages. Their code is prose, but a step or check that strayed into one is a fault."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..errors import Fault, one_typo_from
from ..model import Vocabulary
from .inline import plain
from .keys import CFG_KEYS, STEP_KEYS
from .located import Text
from .lookalikes import holds_step
from .narrative import is_sentence, would_run

# These languages hold steps in any spelling, unless what they hold is a program.
_OPEN_LANGUAGES = ("", "text", "python")
# The parts of a check, and of the Markdown round it, that may hold any punctuation.
_STRING = r""""[^"]*"|'[^']*'|\{\{[^{}]*\}\}|\sregex\s.*|\s#\s.*|\]\([^()]*\)|&\w+;"""
_STATEMENT = (
    r"(?<!^len)(?<=\w)\(|;\s*$"
    r"|^\s*(?:SELECT|UPDATE|DELETE FROM|select .* from|update \w+ set|import|from \S+ import)\b"
)
_PUNCTUATION = r"\{\s*$|[\w>]\{|&&|\|\||=>|===|!==|\w\s:?=(?:\s|$)|\$[a-z]|^\s*(?://|/\*)"
_KEYWORD = (
    r"^\s*(?:(?:elif|guard|return|case|for \w+ in|where|having) |CHECK \()"
    r"|(?<!\S)(?:if|unless|while|until|WHERE|HAVING|AND|OR)\b"
)
# A program does nothing with a comparison that starts its line, whatever the value looks like.
_CHECK_START = r"[-*\s`]*(?:response|summary|vars)\.[^\s(]+ (?:[=!<>]=|[<>]|[a-z_]+) "
_SENTENCE_START = r"\W*[A-Z][a-z]+,? "
_FIRST_KEY = r"""[-\s\[{"']*(\w+)["']?\s*(?::|=(?!=))"""
_STEP_START = r"(?:- )?(?:request|asserts|extract)\s*(?:=\s*[\[{]|:\s*(?:[\[{]|$))"
_OWN_RESPONSE = r"\s*response\s*=[^=]|.*\bas response\b"


def is_code(line: str) -> bool:
    """Tell whether the line has punctuation or keywords that programs have, and checks and sentences don't."""
    if re.match(_CHECK_START, line):
        return False
    marks = _PUNCTUATION if re.match(_SENTENCE_START, line) else f"{_PUNCTUATION}|{_KEYWORD}"
    return _is_statement(line) or re.search(marks, re.sub(_STRING, '""', line)) is not None


def _is_statement(line: str) -> bool:
    return not line.lstrip().startswith("#") and re.search(_STATEMENT, re.sub(_STRING, '""', line)) is not None


def is_foreign(language: str, lines: Sequence[str], vocabulary: Vocabulary) -> bool:
    """Tell whether a fence that is not yaml or json holds another language, and not steps."""
    if language not in _OPEN_LANGUAGES:
        return True
    if not any(map(_is_statement, lines)) or any(re.match(_STEP_START, line) for line in lines):
        return False
    # A program that makes a `response` of its own is not checking ours.
    if any(re.match(_OWN_RESPONSE, line) for line in lines):
        return True
    return not any(holds_step(line) or (would_run(line, vocabulary) and not is_code(line)) for line in lines)


def refuse_steps(language: str, content: Text, vocabulary: Vocabulary) -> None:
    """Raise if the fence holds a step or cfg."""
    if fused := re.match(r"(cfg|ya?ml|json)(?:\w+:|[\[{]\")", language):
        raise Fault(f"the label `{fused[1]}` runs into the fence's content", "start the content on the next line")
    lines = [line for line in content.lines if line.strip() and not _is_set_aside(line)]
    first_key = match[1] if (match := re.match(_FIRST_KEY, " ".join(lines[:2]))) else ""
    if first_key in CFG_KEYS and (language in ("conf", "config") or one_typo_from(language, ("cfg",))):
        raise wrong_label(language, "cfg")
    if first_key in STEP_KEYS and (one_typo_from(language, ("yaml", "yml", "json")) or "yaml" in language):
        raise wrong_label(language)
    # A step's values may look like code, as a GraphQL query does, but no program starts with a key and a colon.
    if any(map(_is_statement, lines)) and not (first_key in STEP_KEYS and re.match(r"[- ]*\w+:(?!=)", lines[0])):
        return
    for line in lines:
        goes_on_with_step = first_key in STEP_KEYS and would_run(line, vocabulary)
        if goes_on_with_step or re.match(_STEP_START, line):
            raise wrong_label(language)
        if is_sentence(plain(line)):
            raise wrong_label(language, "text")


def comparable_lines(content: Text) -> list[int]:
    """Return the indexes of the lines that may state a comparison."""
    lines = content.lines
    indexes = [index for index, line in enumerate(lines) if not _is_set_aside(line) and not is_code(line)]
    if any(map(is_code, lines)):
        # In a program, these are its own assertions and the parts of longer statements.
        return [index for index in indexes if not re.match(r"\s++(?!- )|assert\b", lines[index])]
    return indexes


def _is_set_aside(line: str) -> bool:
    """Tell whether the line is a quote or a comment."""
    return re.match(r"\s*(?:>|#(?!#)|<!--.*-->\s*$)", line) is not None


def wrong_label(language: str, meant: str = "yaml") -> Fault:
    if language in _OPEN_LANGUAGES:
        return Fault("this fence holds a program, so the check would not run", "give it a fence of its own")
    fix = f"did you mean `{meant}`? To only show it, add `example` to the label"
    return Fault(f"a fence labelled `{language}` is prose, so this would not run", fix)
