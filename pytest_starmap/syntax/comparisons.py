"""What counts as a comparison: a subject, and then an operator.

A path is a clear subject. An alias may be an ordinary word, and so may operators such as `exists`, so those count only
where the sentence does not go on as prose.
"""

from __future__ import annotations

import re

from ..checks.operators import CHINESE_OPERATOR, OPERATORS
from ..checks.shapes import ROOTS
from ..checks.suffixes import SUFFIXES
from ..errors import one_typo_from
from ..model import Vocabulary
from .inline import without_bullet

_QUOTED = r""""[^"]*"|'[^']*'|“[^”]*”"""
_TEMPLATE = r"\{\{[^{}]*\}\}"
LITERAL = rf"(?:{_QUOTED}|-?\d[\d.]*\w*|\[.*\]|\{{.*\}}|(?i:true|false|null|none)\b)"
MARKS = r"[\s`*|]*+"  # the Markdown that may stand between the parts of a comparison
_SENTENCE_END = r"\s*(?:$|[`|。;；!）)\]*_~]|\.(?![^\s*_`]))"

_KEY = rf"(?:{_TEMPLATE}|(?!{CHINESE_OPERATOR.pattern})[\w*@$#-]|:(?=\w))++"
_INDEX = r"\[(?:[^\[\]]|\[[^\[\]]*+\])*+\]"
_SUFFIX = (
    rf"(?:\s*\|\s*(?:pick|{'|'.join(SUFFIXES)})\b|\|\w++(?!\|))(?::(?:{_QUOTED}|{_INDEX}|\{{[^{{}}]*\}}|[^\s|`])*+)?"
)
_TAIL = rf"(?:\.+{_KEY}|{_INDEX}|\(\)|{_SUFFIX})*+"
_NAME_START = r"(?:(?<![A-Za-z0-9_./])|(?<=\.)(?=response\.|body_))"  # also in `1.response.status`
# A name with the keys, indexes and suffixes after it. `%s` stands for further names, each followed by `|`.
SUBJECT = rf"{_NAME_START}(?P<root>%s[A-Za-z_][A-Za-z0-9_]*+|\$|\{{\{{[\w. ]+\}}\}})(?P<tail>{_TAIL})"

SYMBOL = r"[=!<>]==?|<>|=~|~=|[<≠≥≤＞＜]=?|[＝！]＝?|>|=(?!>)"
_WORD = rf"{CHINESE_OPERATOR.pattern}|(?:not )?[A-Za-z_]+"
_GAP = r"""(?:[\s`*|)}:："'”」]|~~|的值|字段)*+"""
OPERATOR = rf"(?P<gap>{_GAP})(?:(?P<symbol>{SYMBOL})|(?P<word>{_WORD}))"
# Operators that no sentence uses to describe something.
UNMISTAKABLE_WORD = r"[a-z]+_|\b(?:eq|ne|gt|ge|lt|le)\b|不?应"
# Words that demand a value, as in `should be 404.` or `不能为空`.
_DEMAND = r"(?:should|must|shall|equals?|to be)\b|应该|应当|必须|不能|不得"
_DEMANDED_VALUE = (
    rf"{MARKS}(?:{_DEMAND})(?: [a-z]+){{0,3}}?[为是等于]*{MARKS}(?:{LITERAL}|empty|exist|空){_SENTENCE_END}"
)

_BARE_ROOTS = ("ok", "elapsed_ms", "value")
_PATH_START = rf"(?:{'|'.join(ROOTS)})(?:\.[\w*{{-]|\[[\d?*\"'-]|\|\w)|(?:{'|'.join(_BARE_ROOTS)})\b"
_FIRST_WORD = rf"((?:\[[^\]]*\]|{_TEMPLATE}|[^\s=!<>：])+)\s*(.*)"
# A whole check in backticks, and then words.
_SENTENCE_ABOUT_CHECK = r"`[^` ]+ [=!<>]+ [^`]+`,? [a-z]+ "
# Too few words after a path to be a sentence about it.
_TERSE = r"(?:(?:is|has|not)(?: \S+){2,3}|(?:[!-~]+|为|是)(?: \S+)?)?"
# A demand whose value is a word or two, as in `should be Tea`.
_SHORT_DEMAND = (
    rf"(?:{_DEMAND})(?:(?: \S+){{1,3}}|(?:[为是]|{CHINESE_OPERATOR.pattern}).*|.*(?:{LITERAL}|empty|equal).*)"
)
# What follows a path in a list of fields: a remark, a description, or another path.
_REMARK = r"(?:\s*[(（,，、]|: (?:the|an?) )[^=<>]*"
# Chinese has no spaces, so the rest of a sentence may look like part of the path's last key.
_FUSED_SENTENCE = rf"[!-~]*[a-z](?!{_DEMAND})[^\x00-\x7f]{{4,}}"
# A claim in other words than ours, such as `is not empty` or `greater than 5`.
_CLAIM = (
    rf"[:：]?\s*(?:(?:is|are|does|not|be|has|than|with|between \S+ and|\w+(?= than| with| {LITERAL}\.?$))\s+)*"
    rf"(?:{LITERAL}|empty|exist|missing|absent)\.?"
)


def is_check(line: str, plain: str, vocabulary: Vocabulary) -> bool:
    """Tell whether `plain`, the text of `line`, sets out to be a check, well formed or not."""
    if not re.match(_PATH_START, plain) or not (match := re.fullmatch(_FIRST_WORD, plain)):
        return False
    path, rest = match.groups()
    if re.match(_SENTENCE_ABOUT_CHECK, without_bullet(line).lstrip()):
        return False
    if rest.startswith(("=", "!", "<", ">", "~")) or re.fullmatch(_CLAIM, rest):
        return True
    subject = re.match(SUBJECT % "", plain)
    assert subject is not None
    # Backticks round the path alone show that the author is talking about it.
    is_mentioned = f"{subject[0]}`" in line or path in _BARE_ROOTS
    if compares(plain[subject.end() :], not is_mentioned, vocabulary):
        return True
    if path in _BARE_ROOTS:
        return False
    words = rest.split()
    if 0 < len(words) <= 2 and len(words[0]) > 3 and one_typo_from(words[0], vocabulary.ops):
        return not is_mentioned or len(words) == 1
    if is_mentioned or re.fullmatch(_REMARK, plain[subject.end() :]) or re.fullmatch(_FUSED_SENTENCE, plain):
        return False
    is_terse = re.fullmatch(_TERSE, rest) is not None and not plain.endswith((".", ":"))
    return is_terse or re.fullmatch(rf"{_SHORT_DEMAND}|\S+ [=!<>].*", rest) is not None


def compares(after: str, is_clear: bool, vocabulary: Vocabulary) -> bool:
    """Tell whether the text after a subject is an operator with its value, and not the rest of a sentence."""
    # A filter that is left over is unclosed or nested too deeply for the pattern, and prose has neither.
    if after.startswith("[?") or re.match(_DEMANDED_VALUE, after):
        return True
    if not (match := re.match(OPERATOR, after)):
        return False
    rest = after[match.end() :]
    if match["symbol"] in ("<", ">") and not is_clear:
        # After a mere word, these may be a shell's redirection or an arrow.
        return re.match(rf"{MARKS}(?:{LITERAL}|\w+{_SENTENCE_END})", rest) is not None
    if match["symbol"]:
        return bool(rest.strip())
    word = match["word"].lower() if match["word"].isupper() else match["word"]
    if not (op := vocabulary.ops.get(OPERATORS.get(word, word.replace("not ", "not_")))):
        return False
    fills_cell = is_clear and "|" in match["gap"] and re.match(r"[\s`*]*\|", rest) is not None
    if fills_cell or re.search(UNMISTAKABLE_WORD, word):
        return True
    is_clear = is_clear and not re.search(r"[^\s*:：]", match["gap"])
    if op.name in ("in", "not_in"):
        return re.match(rf"{MARKS}(?:[\[(]|\{{\{{|\d+, \d|{LITERAL}{_SENTENCE_END})", rest) is not None
    if op.accepts is None:
        return (is_clear and not rest.startswith("于")) or re.match(_SENTENCE_END, rest) is not None
    if not word.isascii():
        # Of the Chinese operators, only 包含 also describes things, as in 包含当前页的商品.
        return word != "包含" or not re.match("[以如]下" if is_clear else r"[以如]下|\w*[的、]", rest)
    if is_clear and not re.match(r" (?:the|an?|all|one|is|of) ", rest):
        return True
    value = r"\{|\S+\.[a-z]" if op.name == "schema" else rf"{LITERAL}|[A-Z][a-z]|[^\s`]+?{_SENTENCE_END}"
    return re.match(rf"{MARKS}(?:{value})", rest) is not None
