"""The one rule for prose: a line that states a comparison runs as a check, or is a fault.

A comparison is a subject and then an operator. A path is a clear subject. An alias may be an ordinary word, and so may
operators such as `exists`, so those count only where the sentence does not go on as prose.
"""

from __future__ import annotations

import html
import re
from collections.abc import Collection

from ..checks.operators import CHINESE_OPERATOR, OPERATORS
from ..checks.shapes import ROOTS
from ..checks.suffixes import SUFFIXES
from ..errors import Fault, one_typo_from
from ..model import Vocabulary
from .inline import AS_PROSE, without_bullet

_QUOTED = r""""[^"]*"|'[^']*'|“[^”]*”"""
_TEMPLATE = r"\{\{[^{}]*\}\}"
_KEY = rf"(?:{_TEMPLATE}|(?!{CHINESE_OPERATOR.pattern})[\w*@$#-]|:(?=\w))++"
_INDEX = r"\[(?:[^\[\]]|\[[^\[\]]*+\])*+\]"
_SUFFIX = rf"\s*\|\s*(?:pick|{'|'.join(SUFFIXES)})\b(?::(?:{_QUOTED}|[^\s|`]*))?"
_TAIL = rf"(?:\.+{_KEY}|{_INDEX}|\(\)|{_SUFFIX})*+"
_LITERAL = rf"(?:{_QUOTED}|-?\d[\d.]*\w*|\[.*\]|\{{.*\}}|(?i:true|false|null|none)\b)"
_MARKS = r"[\s`*|]*+"  # the Markdown that may stand between the parts of a comparison
_SENTENCE_END = r"\s*(?:$|[`|。;；!）)\]*_~]|\.(?![^\s*_`]))"

_SUBJECT = rf"(?<![A-Za-z0-9_.$/])(?P<root>%s[A-Za-z_][A-Za-z0-9_]*+|\$|\{{\{{[\w. ]+\}}\}})(?P<tail>{_TAIL})"
_SYMBOL = r"[=!<>]==?|<>|=~|~=|[<≠≥≤＞＜]=?|[＝！]＝?|>|=(?!>)"
_WORD = rf"{CHINESE_OPERATOR.pattern}|(?:not )?[A-Za-z_]+"
_OPERATOR = rf"(?P<gap>(?:[\s`*|)}}:：]|~~)*+)(?:(?P<symbol>{_SYMBOL})|(?P<word>{_WORD}))"
_DEMAND = r"(?:should|must|shall|equals?|to be)\b|应该|应当|必须"
_DEMANDED_VALUE = (
    rf"{_MARKS}(?:{_DEMAND})(?: [a-z]+){{0,3}}?[为是等于]*{_MARKS}(?:{_LITERAL}|empty|exist){_SENTENCE_END}"
)
_REVERSED = (
    r"""(?:["'\d]|true|false|null)\s*(?:[=!<>]=|\s[<>])\s*(?:response|summary)\.\w"""
    r"""|(?:["'] (?:not )?in|^(?:assert )?not) (?:response|summary)\.\S+$"""
)
_VERBS = "(?:assert|check|verify|expect|ensure|confirm)s?(?: that)?\\b|断言|验证|检查|确认|校验"
_VERB = rf"(?i)[#\s`*_]*(?:{_VERBS})?[\s`*_:：]*"
_ASSERTED = r"(?i)(?:assert\b|断言).*(?:[=!<>]=|\s[<>]\s)"
_ASSERT_MAPPING = r"""(?:^|[{,])\s*["']?path["']?\s*:\s*["']?(?:response|summary|items)\."""
_DETERMINER = r"(?i)\b(?:the|an?|this|that|each|every|its|your|no) $"
_DECORATION = r"</?[A-Za-z][\w-]*(?:\s*/?>|\s(?=[\w-]+=))|\]\([^()\s]*\)|\b\w+://[!-_a-~]+"
_LONGEST_VALUE = 500  # characters; reading no further keeps the search linear

_BARE_ROOTS = ("ok", "elapsed_ms", "value")
# What other tools call the parts of a result.
_FOREIGN_ROOTS = ("$", "res", "resp", "result", "body", "json", "data")
_FOREIGN_NAMES = ("status", "status_code", "body_text", "body_json")
_PATH_START = rf"(?:{'|'.join(ROOTS)})(?:\.[\w*{{-]|\[[\d?*\"'-]|\|\w)|(?:{'|'.join(_BARE_ROOTS)})\b"
_FIRST_WORD = rf"((?:\[[^\]]*\]|{_TEMPLATE}|[^\s=!<>：])+)\s*(.*)"
_CLAIM = rf"[:：]?\s*(?:(?:is|not|be|to|has|than|\w+(?= than| {_LITERAL}\.?$))\s+)*{_LITERAL}\.?"


def is_check(line: str, plain: str, vocabulary: Vocabulary) -> bool:
    """Tell whether `plain`, the text of `line`, sets out to be a check, well formed or not."""
    if not re.match(_PATH_START, plain) or not (match := re.fullmatch(_FIRST_WORD, plain)):
        return False
    path, rest = match.groups()
    if rest.startswith(("=", "!", "<", ">", "~")) or re.fullmatch(_CLAIM, rest):
        return True
    subject = re.match(_SUBJECT % "", plain)
    assert subject is not None
    # Backticks round the path alone show that the author is talking about it.
    is_mentioned = f"{subject[0]}`" in line or path in _BARE_ROOTS
    if _compares(plain[subject.end() :], not is_mentioned, vocabulary):
        return True
    if path in _BARE_ROOTS:
        return False
    words = rest.split()
    if 0 < len(words) <= 2 and len(words[0]) > 3 and one_typo_from(words[0], vocabulary.ops):
        return not is_mentioned or len(words) == 1
    is_terse = len(words) <= 2 and plain.isascii() and not plain.endswith((".", ":")) and not path.endswith(":")
    return not is_mentioned and (is_terse or re.match(rf"{_DEMAND}|\S+ [=!<>]", rest) is not None)


def _compares(after: str, is_clear: bool, vocabulary: Vocabulary) -> bool:
    """Tell whether the text after a subject is an operator with its value, and not the rest of a sentence."""
    if re.match(_DEMANDED_VALUE, after):
        return True
    if not (match := re.match(_OPERATOR, after)):
        return False
    rest = after[match.end() :]
    if match["symbol"]:
        return bool(rest.strip())
    word = match["word"].replace("not ", "not_")
    if not (op := vocabulary.ops.get(OPERATORS.get(word, word))):
        return False
    is_clear = is_clear and not re.search("[`|]", match["gap"])
    if op.name in ("in", "not_in"):
        return re.match(rf"{_MARKS}(?:[\[(]|\{{\{{|{_LITERAL}{_SENTENCE_END})", rest) is not None
    if "_" in match["word"]:
        return True
    if op.accepts is None:
        return is_clear or re.match(_SENTENCE_END, rest) is not None
    if not word.isascii():
        # Of the Chinese operators, only 包含 also describes things, as in 包含当前页的商品.
        return is_clear or word != "包含" or not re.match(r"[^\x00-\x7f。，]{7}|\w*的", rest)
    if is_clear and not re.match(r" (?:the|an?|all|one|is|of) ", rest):
        return True
    return re.match(rf"{_MARKS}(?:{_LITERAL}|[^\s`]+?{_SENTENCE_END})", rest) is not None


class ComparisonFinder:
    """Finds comparisons in the prose of one file, whose aliases it knows."""

    def __init__(self, aliases: Collection[str], vocabulary: Vocabulary) -> None:
        self.aliases = aliases
        self.vocabulary = vocabulary
        odd = sorted((alias for alias in aliases if not (alias.isascii() and alias.isidentifier())), key=len)
        self.subjects = re.compile(_SUBJECT % "".join(f"{re.escape(alias)}|" for alias in reversed(odd)))

    def fault_in(self, line: str, in_code: bool = False) -> Fault | None:
        """Return the fault of a line of prose that states a comparison."""
        text = _undecorated(line)
        if re.search(_ASSERT_MAPPING, text):
            return Fault("this assert is not in an `asserts` list", f"put it under `asserts:`; {AS_PROSE}")
        start = verb.end() if (verb := re.match(_VERB, text)) else 0
        for subject in self.subjects.finditer(text):
            if in_code and self._may_be_foreign(subject["root"], subject["tail"]):
                continue
            if self._is_compared(subject, is_first=subject.start() == start):
                return self._fault(subject["root"])
        is_check_like = re.search(_REVERSED, text.replace("`", "")) or re.match(_ASSERTED, text)
        return _misplaced() if is_check_like and not in_code else None

    def _is_compared(self, subject: re.Match[str], is_first: bool) -> bool:
        root, tail, text = subject["root"], subject["tail"], subject.string
        after = text[subject.end() : subject.end() + _LONGEST_VALUE]
        if not _compares(after, True, self.vocabulary):
            return False
        if tail and self._starts_path(root, tail):
            return True
        if re.match(r"[\s`*]*=(?![=~])", after) or not _compares(after, False, self.vocabulary):
            return False
        if is_first and _is_whole_comparison(subject[0], after):
            return True
        is_alias = root in self.aliases or root.startswith("{{")
        if re.match(rf"{_MARKS}(?:{_SYMBOL}|[a-z]+_)", after):
            return is_alias or root.lower() in ("ok", "elapsed_ms", *_FOREIGN_NAMES)
        is_noun = re.search(_DETERMINER, text[max(subject.start() - 7, 0) : subject.start()]) is not None
        is_described = re.match(rf"{_MARKS}(?:{_DEMAND}|包含[^\x00-\x7f])", after) is not None
        return (is_alias or root == "elapsed_ms") and not is_noun and not is_described

    def _starts_path(self, root: str, tail: str) -> bool:
        """Tell whether the root is that of a path, or what people write in its place."""
        known = (*ROOTS, *_FOREIGN_ROOTS, *self.vocabulary.any_response)
        return root.lower() in known or ".body_json" in tail or one_typo_from(root.lower(), ("response",)) is not None

    def _may_be_foreign(self, root: str, tail: str) -> bool:
        """Tell whether another language may mean something of its own by this, as in `response.status_code`."""
        if root in self.aliases or root in ("ok", "elapsed_ms", "summary", "vars") or "body_" in root + tail:
            return False
        field = re.split(r"\W", f"{tail}.")[1]
        is_response = root == "response" or one_typo_from(root, ("response",)) is not None
        fields = self.vocabulary.any_response
        return not (is_response and (field in fields or one_typo_from(field, ("status", "headers"))))

    def _fault(self, root: str) -> Fault:
        if root in self.aliases:
            cause = f"this looks like a check, but `{root}` is an alias and not a path"
            return Fault(cause, f"give it a line of its own that starts with `vars.{root}`; {AS_PROSE}")
        if root in ROOTS or root.startswith("{{"):
            return _misplaced()
        if root in self.vocabulary.any_response:
            fix = f"did you mean `response.{root}`? {AS_PROSE.capitalize()}"
        elif near := root.lower() if root.lower() in ROOTS else one_typo_from(root.lower(), ROOTS):
            fix = f"did you mean `{near}`? {AS_PROSE.capitalize()}"
        else:
            fix = f"start the path at `response.`, or at `vars.` for a variable; {AS_PROSE}"
        return Fault(f"this looks like a check, but a result has no `{root}`", fix)


def _undecorated(line: str) -> str:
    """Return the line without the HTML, link targets, URLs, escapes and `_` that would hide a comparison in it."""
    text = re.sub("</?code>", "`", without_bullet(line))
    text = html.unescape(re.sub(_DECORATION, " ", text)).replace("\\", "")
    text = re.sub(r"(?<![\w.])_+(?=[^\W_])|(?<=[^\s_.])_+(?!\w)", "*", text)
    return re.sub(r"\bresponse\. (?=[a-z_]+\S* [=!<>])", "response.", text).strip()


def _is_whole_comparison(subject: str, after: str) -> bool:
    """Tell whether a line that starts with any name holds a comparison and nothing else.

    The name may be an alias that another file extracts, so it need not be known.
    """
    if not (match := re.match(_OPERATOR, after)):
        return False
    rest = after[match.end() :].strip().rstrip("`*_.。")
    if match["symbol"] in ("==", "!="):
        return re.fullmatch(rf"{_LITERAL}|\S+", rest) is not None
    if match["symbol"]:
        # This leaves out `Settings > Profile` and `Python >= 3.11`.
        return not subject[0].isupper() and re.fullmatch(_LITERAL, rest) is not None
    is_code = re.search(r"[._]", subject + match["word"]) is not None or not match["word"].isascii()
    return is_code and re.fullmatch(rf"(?:{_LITERAL}|[!-~]*)", rest) is not None


def _misplaced() -> Fault:
    fix = f"give it a line of its own that starts with the path, as in `response.status == 200`; {AS_PROSE}"
    return Fault("this looks like a check, but is not written as one", fix)
