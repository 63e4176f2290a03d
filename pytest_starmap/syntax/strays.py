"""The one rule for prose: a line that states a comparison, and does not run as a check, is a fault."""

from __future__ import annotations

import html
import re
from collections.abc import Collection

from ..checks.shapes import ROOTS
from ..errors import Fault, one_typo_from
from ..model import Vocabulary
from .comparisons import LITERAL, MARKS, OPERATOR, SUBJECT, SYMBOL, UNMISTAKABLE_WORD, compares
from .foreign import wrong_label
from .headings import step_in_heading
from .inline import AS_PROSE, is_bullet, without_bullet
from .parsing import Parsing

# What other tools call the parts of a result.
_FOREIGN_ROOTS = ("$", "r", "res", "resp", "rsp", "reply", "result", "body", "json", "data")
_FOREIGN_NAMES = ("status", "status_code", "body_text", "body_json")
# Checks as Python spells them: `404 == response.status`, `"a" in response.body_text` and `not response.ok`.
_REVERSED = (
    r"""(?:["'\d]|true|false|null)\s*(?:[=!<>]=|\s[<>])\s*(?:response|summary)\.\w"""
    r"""|(?:["'] (?:not )?in|^(?:assert )?not) (?:response|summary)\.\S+$"""
)
_VERBS = "(?:assert|check|verify|expect|ensure|confirm|make sure)s?(?: that)?\\b|断言|验证|检查|确认|校验"
_VERB = rf"(?i)[#\s`*_]*(?:{_VERBS})?[\s`*_:：]*"
_AFTER_VERB = rf"(?i)(?:{_VERBS})[\s`*:：]*$"
# Whatever the root is, only a path goes on like this.
_PATH_TAIL = r"\.(?:body_json|response\.)|\[\d+\]\.\w"
_FILE_ENDING = r"\.(?:json|csv|ya?ml|xml|txt|log|md)"
_ASSERTED = r"(?i)(?:assert\b|断言).*(?:[=!<>]=|\s[<>]\s)"
_ASSERT_MAPPING = r"""(?:^|[{,])\s*["']?path["']?\s*:\s*["']?(?:response|summary|items)\."""
_DETERMINER = r"(?i)\b(?:(?:the|an?|its|y?our)(?: \w+)?|this|that|each|every|no) $"
_DECORATION = (
    r"</?[A-Za-z][\w-]*(?:\s*/?>|\s(?=[\w-]+=))"  # an HTML tag
    r"|\]\([^()\s]*\)|\]\[[A-Za-z][\w -]*\]"  # the target of a link
    r"|(?:\b(?!xpath)\w+://|(?<![^\s`])(?:/[\w/{}-]*)?\?\w)[!-_a-~]+"  # a URL, or its query
)
# In characters. Reading no further from a subject keeps the search linear.
_LONGEST_LEAD_IN, _LONGEST_VALUE = 30, 500


def refuse_stray_checks(parsing: Parsing) -> None:
    """Add a fault for each line of the file's prose that states a comparison."""
    if not parsing.prose:
        return
    finder = _ComparisonFinder(parsing.aliases, parsing.vocabulary)
    faulty = {fault.where for fault in parsing.faults}
    paragraphs = {line.where.line: line.text for line in parsing.prose if not line.is_heading and line.language is None}
    for line in parsing.prose:
        if line.where in faulty:
            continue
        fault = finder.fault_in(line.text, in_code=line.language is not None)
        if not fault and line.where.line in paragraphs:
            fault = finder.fault_across(line.text, paragraphs.get(line.where.line + 1, ""))
        if fault and line.language is not None:
            fault = wrong_label(line.language, "text")
        elif fault and line.is_heading:
            fault = step_in_heading()
        if fault:
            parsing.faults.append(fault.at(line.where))


class _ComparisonFinder:
    """Finds comparisons in the prose of one file, whose aliases it knows."""

    def __init__(self, aliases: Collection[str], vocabulary: Vocabulary) -> None:
        self.aliases = aliases
        self.vocabulary = vocabulary
        odd = sorted((alias for alias in aliases if not (alias.isascii() and alias.isidentifier())), key=len)
        self.subjects = re.compile(SUBJECT % "".join(f"{re.escape(alias)}|" for alias in reversed(odd)))

    def fault_in(self, line: str, in_code: bool = False) -> Fault | None:
        """Return the fault of a line of prose that states a comparison."""
        text = _undecorated(line)
        if re.search(_ASSERT_MAPPING, text):
            return Fault("this assert is not in an `asserts` list", f"put it under `asserts:`; {AS_PROSE}")
        start = verb.end() if (verb := re.match(_VERB, text)) else 0
        for subject in self.subjects.finditer(text):
            if in_code and self._may_be_foreign(subject):
                continue
            if self._is_compared(subject, is_first=subject.start() == start):
                return self._fault(subject["root"])
        is_check_like = re.search(_REVERSED, text.replace("`", "")) or re.match(_ASSERTED, text)
        return _misplaced() if is_check_like and not in_code else None

    def fault_across(self, line: str, below: str) -> Fault | None:
        """Return the fault of a comparison in whose middle the paragraph was wrapped."""
        if not below or is_bullet(below) or below.startswith("|"):
            return None
        fault = self.fault_in(f"{line} {below}")
        return fault if fault and not self.fault_in(below) else None

    def _is_compared(self, subject: re.Match[str], is_first: bool) -> bool:
        root, tail, text = subject["root"], subject["tail"], subject.string
        after = text[subject.end() : subject.end() + _LONGEST_VALUE]
        before = text[max(subject.start() - _LONGEST_LEAD_IN, 0) : subject.start()]
        is_demanded = re.search(_AFTER_VERB, before) is not None
        if not compares(after.replace("`", "") if is_demanded else after, True, self.vocabulary):
            return False
        is_unmistakable = re.match(rf"{MARKS}(?:{SYMBOL}|{UNMISTAKABLE_WORD})", after) is not None
        if re.fullmatch(_FILE_ENDING, tail) and root != "request" and not (is_unmistakable or is_demanded):
            return False
        if tail and self._starts_path(root, tail):
            return True
        # The subject is a mere name, which a single `=` may well be setting.
        if re.match(r"[\s`*]*=(?![=~])", after) or not compares(after, False, self.vocabulary):
            return False
        if is_first and _is_whole_comparison(subject[0], after):
            return True
        is_alias = root in self.aliases or root.startswith("{{")
        if is_unmistakable:
            return is_alias or root.lower() in ("ok", "elapsed_ms", *_FOREIGN_NAMES) or (is_demanded and root in ROOTS)
        is_noun = not is_demanded and re.search(_DETERMINER, before) is not None
        is_described = re.match(rf"{MARKS}包含[^\x00-\x7f]", after) is not None
        is_value = is_alias or root in ("elapsed_ms", "body_text") or (is_first and root == "status")
        return is_value and not is_noun and not is_described

    def _starts_path(self, root: str, tail: str) -> bool:
        """Tell whether the root is that of a path, or what people write in its place."""
        known = (*ROOTS, *_FOREIGN_ROOTS, *self.vocabulary.any_response)
        is_mistyped = (
            len(root) > 2 and one_typo_from(root.lower(), ("response", "request", "summary", "vars")) is not None
        )
        return is_mistyped or root.lower() in known or re.search(_PATH_TAIL, tail) is not None

    def _may_be_foreign(self, subject: re.Match[str]) -> bool:
        """Tell whether another language may mean something of its own by this, as in `response.status_code`."""
        root, tail = subject["root"], subject["tail"]
        # A program does nothing with a comparison that starts its line.
        if subject.start() == 0 and root in ROOTS and root != "response":
            return False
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
    text = re.sub("</?code>", "`", re.sub("[\u200b-\u200d\u2060\ufeff]", "", without_bullet(line)))
    text = html.unescape(re.sub(_DECORATION, " ", text)).replace("\\", "")
    text = re.sub(r"(?<![\w.])_+(?=[^\W_])|(?<=[^\s_.])_+(?!\w)", "*", text)
    return re.sub(r"\bresponse\. (?=[a-z_]+\S* [=!<>])", "response.", text).strip()


def _is_whole_comparison(subject: str, after: str) -> bool:
    """Tell whether a line that starts with any name holds a comparison and nothing else.

    The name may be an alias that another file extracts, so it need not be known.
    """
    if not (match := re.match(OPERATOR, after)):
        return False
    rest = after[match.end() :].strip().rstrip("`*_.。")
    if match["symbol"] in ("==", "!="):
        return re.fullmatch(rf"{LITERAL}|\S+", rest) is not None
    if match["symbol"]:
        # This leaves out `Settings > Profile`, `Python >= 3.11` and `p95 < 200ms`.
        return not subject[0].isupper() and re.fullmatch(rf"(?![\d.]+[a-z]){LITERAL}", rest) is not None
    is_code = re.search(r"[._]", subject + match["word"]) is not None or not match["word"].isascii()
    return is_code and re.fullmatch(rf"(?:{LITERAL}|[!-~]*)", rest) is not None


def _misplaced() -> Fault:
    fix = f"give it a line of its own that starts with the path, as in `response.status == 200`; {AS_PROSE}"
    return Fault("this looks like a check, but is not written as one", fix)
