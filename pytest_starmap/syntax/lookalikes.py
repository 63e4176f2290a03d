"""Tells prose from a step that is written wrongly, which must never pass for prose."""

from __future__ import annotations

import re

from ..errors import Fault, one_typo_from, suggest
from ..model import ACTIONS, Vocabulary
from ..values.shapes import ROOTS
from .keys import CFG_KEYS, META_KEYS, OLD_KEYS, STEP_KEYS

_PROSE = "if this is prose, start the line with `> `"
_CORE_KEYS = ("request", "extract", "asserts")
_WEIGHTY_KEYS = (*ACTIONS, "extract", "asserts", "template_vars", "args", "env")
_LONG_KEYS = tuple(key for key in STEP_KEYS if len(key) >= 5)
_KEYED = re.compile(r"""(?:\[\s*)?(?:\{\s*)?["']?([a-z_.]+)["']?\s*(=(?!=)|[:：])\s*(.*)""")
_UNKEYED = re.compile(r"([a-z_]+?)(?:\s*[\[{].*|\s+(?:[\d.]+|true|false|\"\S+\"|\S+::\S+))")
_PATH_LINE = re.compile(rf"(?:(?:{'|'.join(ROOTS)})(?:\.[\w*{{-]|\[[\d?*\"'-]|\|\w)|(?:ok|elapsed_ms|value)\b)")
_PATH_AND_REST = re.compile(r"((?:\[.*?\]|\{\{.*?\}\}|[^\s=!<>])+)\s*(.*)")
_COMPARISON = re.compile(r"([A-Za-z_$][\w.\[\]*|:-]*)(?:\s*(?:[=!]==?|[<>]=)\s*\S+|\s+(\w+|[<>])(?:\s+\S+)?)")
_CLAIMS = re.compile(
    r"""[\d"'=<>{“]|\b(true|false|null|should|must|shall|equals?|matches)\b|^(is|has|not|to)\b|[应为等必不包]"""
)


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
    return Fault(f"unknown step key `{key}`", fix)


def is_check(line: str, vocabulary: Vocabulary) -> bool:
    """Whether the line sets out to be a check, well formed or not."""
    if not _PATH_LINE.match(line) or not (match := _PATH_AND_REST.fullmatch(line)):
        return False
    path, rest = match.groups()
    first = rest.split()[0] if rest else ""
    if rest.startswith(("=", "!", "<", ">", "~")) or (first in vocabulary.ops and path != "value"):
        return True
    if path in ROOTS:
        return path != "value" and re.fullmatch(r"(\w+ )?(true|false|\d+)", rest) is not None
    # A sentence that only mentions a path is prose.
    return len(rest.split()) < 3 or _CLAIMS.search(rest) is not None or one_typo_from(first, vocabulary.ops) is not None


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
        if (match := re.fullmatch(r"#\s*([a-z]+)(\s.*|[|<].*)?", line)) and match[1] in META_KEYS:
            rest = (match[2] or "").strip()
            if rest in ("|", "<<<") or begins_step(rest, vocabulary) or (not rest and following.startswith("# ")):
                raise Fault(f"`# {match[1]}` lacks its colon", f"write `# {match[1]}:`; for a heading, use `##`")
        return
    if re.fullmatch(r"(``|~~|''')\s*(ya?ml|json|cfg)?|`(ya?ml|json|cfg)|<<<|>>>", line) and not in_code:
        raise Fault(f"`{line}` opens or closes nothing", f"a fence has three backticks; {_PROSE}")
    if match := _KEYED.fullmatch(line):
        _refuse_key(match[1], match[2], match[3], raw == raw.lstrip(" \t-*+"), opens_block, vocabulary)
    if ((match := _UNKEYED.fullmatch(line)) and match[1] in STEP_KEYS) or (line in _WEIGHTY_KEYS and opens_block):
        raise Fault("the step key lacks its `:` or `=`", f"add it; {_PROSE}")
    if re.fullmatch(r"(?:\w+\s+)?[\w-]+\s*[=:]\s*(response|items|summary)\.\S+", plain) and not in_code:
        raise Fault("this looks like an extract, but is not in one", f"write `Extract alias = path`; {_PROSE}")
    if not in_code and (match := _COMPARISON.fullmatch(plain)):
        pathlike = "." in match[1].rstrip(".") or "_" in match[1]
        if match[2] is None or (pathlike and (match[2] in "<>" or match[2] in vocabulary.ops) and match[2] != "in"):
            root = match[1].partition(".")[0]
            near = one_typo_from(root, ROOTS)
            fix = f"did you mean `{near}`?" if near else "start the path at `response.`"
            raise Fault(f"this looks like a check, but a result has no `{root}`", f"{fix}; {_PROSE}".replace("?;", "?"))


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
    if key == "path" and rest.lstrip("\"'").partition(".")[0].rstrip("\"',") in ROOTS:
        raise Fault("this assert is not in an `asserts` list", f"put it under `asserts:`; {_PROSE}")
    if flush and key in CFG_KEYS and (is_data or "_" in key):
        raise Fault(f"`{key}` is a key of `cfg`, but stands outside it", f"put it in the ```cfg fence; {_PROSE}")
    if flush and (key in OLD_KEYS or key in vocabulary.all_fields) and (sign == "=" or (is_data and key in OLD_KEYS)):
        raise unknown_key(key, vocabulary)


def refuse_fence(label: str, lines: list[str], vocabulary: Vocabulary) -> None:
    """Raise if a fence of another language holds a step or cfg, and its label may be a slip."""
    content = " ".join([line.strip() for line in lines if line.strip() and not line.startswith("#")][:2])
    key = match[1] if (match := _KEYED.fullmatch(content.removeprefix("- "))) else ""
    if key in CFG_KEYS and (label in ("conf", "config") or one_typo_from(label, ("cfg",))):
        near: str | None = "cfg"
    elif key in STEP_KEYS or is_check(content, vocabulary):
        known = {"py": "python", "txt": "text", "plaintext": "text"}
        near = known.get(label) or one_typo_from(label, ("yaml", "yml", "json", "text", "python"))
    else:
        return
    if near:
        fix = f"did you mean `{near}`? To only show it, add `example` to the label"
        raise Fault(f"a fence labelled `{label}` is prose, so this would not run", fix)
