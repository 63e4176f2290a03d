"""Tells prose from a step that is written wrongly, which must never pass for prose."""

from __future__ import annotations

import re
from typing import Any

from ..checks.shapes import ROOTS
from ..errors import Fault, one_typo_from, suggest
from ..model import ACTIONS, Vocabulary
from .keys import CFG_KEYS, META_KEYS, OLD_KEYS, STEP_KEYS, TEXT_META_KEYS

_PROSE = "if this is prose, start the line with `> `"
_CORE_KEYS = ("request", "extract", "asserts")
_WEIGHTY_KEYS = (*ACTIONS, "extract", "asserts", "template_vars", "args", "env")
_LONG_KEYS = tuple(key for key in STEP_KEYS if len(key) >= 5)
_KEYED = re.compile(r"""(?:\[\s*)?(?:\{\s*)?["']?([a-z_.]+)["']?\s*(=(?!=)|[:：])\s*(.*)""")
_UNKEYED = re.compile(r"([a-z_]+?)(?:\s*[\[{].*|\s+(?:[\d.]+|true|false|\"\S+\"|\S+::\S+))")
_PATH_LINE = re.compile(rf"(?:(?:{'|'.join(ROOTS)})(?:\.[\w*{{-]|\[[\d?*\"'-]|\|\w)|(?:ok|elapsed_ms|value)\b)")
_PATH_AND_REST = re.compile(r"((?:\[.*?\]|\{\{.*?\}\}|[^\s=!<>：])+)\s*(.*)")
_COMPARISON = re.compile(r"([A-Za-z_$][\w.\[\]*|:-]*)(?:\s*(?:[=!]==?|[<>]=)\s*\S+|\s+(\w+|[<>])(?:\s+\S+)?)")
_CLAIMS = re.compile(
    r"""[\d"=<>{“]|(?<!\w)'|\b(true|false|null|should|must|shall|equals?|matches)\b|[应为等必不包存空大小]"""
)
_ASSERTING = re.compile(r"(?i)(?:assert\b|断言).*(?:[=!<>]=|\s[<>]\s|\b(?:response|summary|items)\.\w)")
_LED_CHECK = re.compile(r"\S+\s+(response\.\S+\s*(?:[=!<>]=?|not_\w+|exists|contains)(?:\s*\S+)?)")
_RESULT = r"(?:response|summary)\.\s?\w[^\s()]*"
_COMPARED = r"\s*(?:[=!<>]=|[<>]|(?:not )?in\s)\s*"
# Checks in the words of Python, Jinja or a test plan.
_FOREIGN_CHECK = re.compile(
    rf"""(?:not\s+{_RESULT}|(?:"[^"]*"|'[^']*'|\d+){_COMPARED}{_RESULT})$"""
    rf"|(?:\{{\{{\s*{_RESULT}|\w+\({_RESULT}\)|response\.\s\S+){_COMPARED}\S"
    rf"|(?i:(?:check|verify|expect|ensure|confirm)(?: that)?|验证|检查|确认|校验)[\s:：]*{_RESULT}\s*(?:[=!<>]=|[<>])"
)
_WITH_DATA = re.compile(r"(request|[Aa]sserts|[Ee]xtract)\s*(?:\+?=|[:：])\s*(?!\{\{|\[[^\]]*\]\()[\[{].*")
_BARE_ASSERT = re.compile(rf"""(?:\w+\s*[=:]\s*)?[\[\s]*\{{.*\bpath["']?\s*:\s*["']?{_RESULT}""")
_NOT_IN_ASSERTS = "this assert is not in an `asserts` list", f"put it under `asserts:`; {_PROSE}"
_HEADING = re.compile(r"(#+)\s*([a-z_]+)(\s*[:：])?\s*(.*)")


def unknown_key(key: str, vocabulary: Vocabulary) -> Fault:
    if key in OLD_KEYS:
        return Fault(f"`{key}` is an old form", OLD_KEYS[key])
    if key in ("path", "op", "value"):
        return Fault(
            f"`{key}` is not a step key", "an assert goes in the list `asserts`; a request field, in `request`"
        )
    if key in vocabulary.all_fields:
        return Fault(f"`{key}` is a request field, not a step key", f"put it inside `request`: request: {{{key}: ...}}")
    if key == "abort":
        return Fault("`abort` is not a step key", "put it inside `poll`")
    fix = suggest(key, STEP_KEYS, "to show data instead of a step, add `example` to the fence's label; step keys are")
    if key[:1].isupper() and not fix.startswith("did"):
        fix = "unfenced YAML runs on through `key:` lines; put the step in a fence, or start this line with `> `"
    return Fault(f"unknown step key `{key}`", fix)


def is_check(line: str, vocabulary: Vocabulary) -> bool:
    """Whether the line sets out to be a check, well formed or not."""
    if not _PATH_LINE.match(line) or not (match := _PATH_AND_REST.fullmatch(line)):
        return False
    path, rest = match.groups()
    first, *others = rest.split() or [""]
    if rest.startswith(("=", "!", "<", ">", "~")) or first in vocabulary.ops:
        return True
    if path in ROOTS:
        return re.fullmatch(r"(\w+ )?(true|false|\d+)", rest) is not None
    # A sentence that only mentions a path is prose.
    is_terse = len(others) < (4 if first in ("is", "has", "not", "to") else 2)
    # Chinese has no spaces to count.
    is_terse = is_terse and not re.fullmatch(r"[^\x00-\x7f]{4,}", rest)
    return is_terse or _CLAIMS.search(rest) is not None or bool(len(first) > 3 and one_typo_from(first, vocabulary.ops))


def begins_step(line: str, vocabulary: Vocabulary) -> bool:
    line = line.strip().removeprefix("- ")
    match = _KEYED.fullmatch(line)
    return (match is not None and match[1] in _WEIGHTY_KEYS) or is_check(line, vocabulary)


def refuse_lookalike(raw: str, plain: str, following: str, vocabulary: Vocabulary, in_code: bool) -> None:
    """Raise if a line that is about to be taken for prose looks like part of a step.

    `plain` is the line without its bullet and markup, and `following` is the next line.
    """
    line = re.sub(r"^\s*(?:[-*+]\s+)?", "", raw).rstrip()
    opens_block = following[:1] in (" ", "\t", "-") and following.strip() != ""
    if line.startswith("#"):
        _refuse_heading(line, following, vocabulary)
        return
    if re.fullmatch(r"(``|~~|''')\s*(ya?ml|json|cfg)?|`(ya?ml|json|cfg)|<<<|>>>", line) and not in_code:
        raise Fault(f"`{line}` opens or closes nothing", f"a fence has three backticks; {_PROSE}")
    if match := _KEYED.fullmatch(line):
        _refuse_key(match[1], match[2], match[3], raw == raw.lstrip(" \t-*+"), opens_block, vocabulary)
    if match := _WITH_DATA.fullmatch(plain):
        fix = f"start the line with `{match[1].lower()}: `, without markup; {_PROSE}"
        raise Fault("this looks like part of a step, but no step starts here", fix)
    if _BARE_ASSERT.match(plain):
        raise Fault(*_NOT_IN_ASSERTS)
    if ((match := _UNKEYED.fullmatch(line)) and match[1] in STEP_KEYS) or (line in _WEIGHTY_KEYS and opens_block):
        raise Fault("the step key lacks its `:` or `=`", f"add it; {_PROSE}")
    if (
        re.fullmatch(r"(?:(?:\w+\s+)?[\w-]+\s*[=:]|(?:Extract|提取).*)\s*(response|items|summary)\.\S+", plain)
        and not in_code
    ):
        raise Fault("this looks like an extract, but is not in one", f"write `Extract alias = path`; {_PROSE}")
    if _ASSERTING.match(plain) or _LED_CHECK.fullmatch(plain) or (_FOREIGN_CHECK.match(plain) and not in_code):
        fix = f"start the line with the path, as in `response.status == 200`; {_PROSE}"
        raise Fault("this looks like a check, but is not written as one", fix)
    if not in_code and (match := _COMPARISON.fullmatch(plain)):
        pathlike = re.search(r"\..|_|^response|^elapsed", match[1])
        if match[2] is None or (pathlike and (match[2] in "<>" or match[2] in vocabulary.ops) and match[2] != "in"):
            root = match[1].partition(".")[0]
            near = one_typo_from(root, ROOTS)
            fix = f"did you mean `{near}`?" if near else "start the path at `response.`"
            raise Fault(f"this looks like a check, but a result has no `{root}`", f"{fix}; {_PROSE}".replace("?;", "?"))


def _refuse_heading(line: str, following: str, vocabulary: Vocabulary) -> None:
    if not (match := _HEADING.fullmatch(line)):
        return
    level, key, colon, rest = match.groups()
    has_value = rest in ("|", "<<<") or begins_step(rest, vocabulary)
    if key in META_KEYS and (has_value or (level == "#" and not rest and following.startswith("# "))):
        cause = f"`{level} {key}:` is a heading, so it would not run" if colon else f"`# {key}` lacks its colon"
        raise Fault(cause, f"write `# {key}:`")
    if colon and key in CFG_KEYS and has_value:
        raise Fault(f"`{key}` is a key of `cfg`, but stands in a heading", "put it in the ```cfg fence")
    if colon and key == "when" and rest.strip("\"'").startswith(("{{", "true", "false")):
        raise Fault("`when` is a step key, not a meta key", "put it beside `request`, without the `#`")


def refuse_object(data: Any) -> None:
    """Raise if JSON that is no step is an assert, or a step in all but its first key."""
    first = data[0] if isinstance(data, list) and data else data
    if isinstance(first, dict) and re.match(_RESULT, str(first.get("path"))):
        raise Fault(*_NOT_IN_ASSERTS)
    if isinstance(data, dict) and (isinstance(data.get("request"), dict) or isinstance(data.get("asserts"), list)):
        fix = "a step has only step keys; to show data, put it in a fence labelled `json example`"
        raise Fault(f"unknown step key `{next(iter(data))}`", fix)


def _refuse_key(key: str, sign: str, rest: str, flush: bool, opens_block: bool, vocabulary: Vocabulary) -> None:
    is_data = rest.startswith(("{", "[", '"', "'")) or (not rest and opens_block)
    is_data = is_data or re.fullmatch(r"[\d.]+|true|false|True|False", rest) is not None
    if key in _CORE_KEYS or (key in _WEIGHTY_KEYS and is_data):
        if sign == "：":
            raise Fault(f"`{key}` is followed by a full-width colon", "write a plain colon and a space")
        fix = f"start it at the left margin, as `{key}: ...`, or put it in a yaml fence; {_PROSE}"
        raise Fault(f"`{key}` is a step key, but no step starts here", fix)
    if near := one_typo_from(key, _LONG_KEYS if is_data else _CORE_KEYS):
        raise Fault(f"unknown step key `{key}`", f"did you mean `{near}`? {_PROSE.capitalize()}")
    if key in TEXT_META_KEYS and (not rest or rest in ("|", "<<<") or begins_step(rest, vocabulary)):
        raise Fault(f"`{key}:` lacks the `#` of a meta line", f"write `# {key}:`; {_PROSE}")
    if key == "path" and rest.lstrip("\"'").partition(".")[0].rstrip("\"',") in ROOTS:
        raise Fault(*_NOT_IN_ASSERTS)
    if flush and key in CFG_KEYS and (is_data or "_" in key):
        raise Fault(f"`{key}` is a key of `cfg`, but stands outside it", f"put it in the ```cfg fence; {_PROSE}")
    is_setting = sign == "=" or is_data or len(rest.split()) == 1
    if flush and is_setting and (key in OLD_KEYS or key in vocabulary.all_fields):
        raise unknown_key(key, vocabulary)


def refuse_fence(label: str, lines: list[str], vocabulary: Vocabulary) -> None:
    """Raise if a fence of another language holds a step or cfg, and its label may be a slip."""
    if fused := re.match(r"(cfg|ya?ml|json)(?:\w+:|[\[{]\")", label):
        raise Fault(f"the label `{fused[1]}` runs into the fence's content", "start the content on the next line")
    content = " ".join([line.strip() for line in lines if line.strip() and not line.startswith("#")][:2])
    key = match[1] if (match := _KEYED.fullmatch(content.removeprefix("- "))) else ""
    if key in CFG_KEYS and (label in ("conf", "config") or one_typo_from(label, ("cfg",))):
        near: str | None = "cfg"
    elif key in STEP_KEYS or is_check(content, vocabulary):
        known = {"py": "python", "txt": "text", "plaintext": "text"}
        near = known.get(label) or one_typo_from(label, ("yaml", "yml", "json", "text", "python"))
        near = near or next((name for name in ("yaml", "yml", "json") if name in label), None)
    else:
        return
    if near:
        fix = f"did you mean `{near}`? To only show it, add `example` to the label"
        raise Fault(f"a fence labelled `{label}` is prose, so this would not run", fix)
