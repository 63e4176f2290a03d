"""YAML, built from the C parser's events: 30 times as fast as a loader, and scalars follow JSON's rules."""

from __future__ import annotations

import json
import re
from typing import Any

from ruamel.yaml import events
from ruamel.yaml.cyaml import CParser  # type: ignore[attr-defined]
from ruamel.yaml.error import YAMLError

from ..errors import Fault, Where
from ..templates.template import template_end
from ..values.data import MISSING
from .located import NUMBER, Map, Seq, check_size, number

# The C parser reads YAML 1.1, and takes `{{` for a mapping. What it would trip on travels through it as noncharacters.
_HIDDEN = "{}[],:#?\\\x7f\x85\u2028\u2029\ufeff"
_STAND_INS = "".join(chr(0xFDD0 + offset) for offset in range(len(_HIDDEN)))
_HIDE = str.maketrans(_HIDDEN, _STAND_INS)
_HIDE_TEMPLATE = str.maketrans(_HIDDEN[:8], _STAND_INS[:8])
_SHOW = str.maketrans(_STAND_INS, _HIDDEN)
_BACKSLASH = "\\".translate(_HIDE)
_PAIR = r"u[dD][89abAB][0-9a-fA-F]{2}%su[dD][c-fC-F][0-9a-fA-F]{2}"
_AWKWARD = re.compile(
    r""":(?<=[^\s"'\[\]{},]:)(?=[^\s"'\[\]{},])|\?(?<=[^\s{,]\?)|[\x7f\x85\u2028\u2029\ufeff]|\\(?<!\\\\)"""
    + _PAIR % r"\\"
)
_HIDDEN_PAIR = re.compile(_BACKSLASH + _PAIR % _BACKSLASH)
_RESERVED = re.compile(f"[{_STAND_INS}]")
# Text pasted from a web page has no-break spaces, after which YAML sees no key and no list item.
_ODD_GAP = re.compile(r"(?:(?:- +)?[\w.-]+:|-)[\xa0\u3000]")
_ODD_GAP_FAULT = "a no-break or full-width space follows the colon or dash", "use an ordinary space, or quote the text"
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_CORE_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "map", "seq")}


def _hide(text: str) -> str:
    """Return the text with stand-ins for what the C parser would misread."""
    pieces, done, start = [], 0, text.find("{{")
    while start >= 0:
        line_end = text.find("\n", start)
        end = template_end(text, start, line_end if line_end >= 0 else len(text))
        if end >= 0:
            pieces += [text[done:start], text[start:end].translate(_HIDE_TEMPLATE)]
            done = end
        start = text.find("{{", max(end, start + 1))
    return _AWKWARD.sub(lambda match: match[0].translate(_HIDE), "".join([*pieces, text[done:]]))


class _YamlBuilder:
    """Builds data that remembers its lines from the parser's events."""

    def __init__(self, text: str, where: Where, refuses_slips: bool) -> None:
        self.next = CParser(text).get_event
        self.refuses_slips = refuses_slips
        self.commented = text.split("\n") if refuses_slips and " #" in text else []
        self.first_line = self.line = where.line
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.values = 0
        self.deepest = 0

    def document(self) -> Any:
        self.next()
        if isinstance(self.next(), events.StreamEndEvent):
            return None
        value = self.node(self.next(), 0)
        self.next()
        if not isinstance(event := self.next(), events.StreamEndEvent):
            self.line = self.first_line + event.start_mark.line
            raise Fault("a second YAML document starts here", "remove the `---`; several steps form a list")
        return value

    def node(self, event: Any, depth: int) -> Any:
        if (kind := type(event)) is events.AliasEvent:
            return self.alias(event, depth)
        if (tag := event.ctag and str(event.ctag)) and tag not in _CORE_TAGS:
            raise Fault(f"the YAML tag `{tag}` is not supported", "put text that starts with `!` in quotes")
        before, height = self.values, 0
        self.values += 1
        if kind is events.ScalarEvent:
            value: Any = event.value if event.value.isascii() else self.text(event)
            if not event.style and not (tag and tag.endswith("str")):
                if value in _WORDS:
                    value = _WORDS[value]
                elif value[0] in "-0123456789" and (digits := NUMBER.fullmatch(value)):
                    value = number(digits)
                elif self.commented:
                    self.refuse_cut(value, event.end_mark)
            if depth > self.deepest:
                self.deepest = depth
        else:
            outer_deepest, self.deepest = self.deepest, depth
            check_size(depth, self.values)
            value = self.mapping(depth + 1) if kind is events.MappingStartEvent else self.sequence(depth + 1)
            check_size(depth, self.values)
            height, self.deepest = self.deepest - depth, max(self.deepest, outer_deepest)
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - before, height
        return value

    def text(self, event: Any) -> str:
        """Return the scalar's text without its stand-ins. ASCII text has none."""
        text: str = event.value
        if event.style == '"':
            text = _HIDDEN_PAIR.sub(lambda match: json.loads(f'"{match[0].translate(_SHOW)}"'), text)
        text = text.translate(_SHOW)
        if not event.style and _ODD_GAP.match(text):
            self.line = self.first_line + event.start_mark.line
            raise Fault(*_ODD_GAP_FAULT)
        return text

    def refuse_cut(self, text: str, end: Any) -> None:
        """Raise if YAML sees a comment in text such as `Order #1`, and so would send or check less."""
        rest = self.commented[end.line][end.column :]
        is_numbered = text[-1:].isalpha() and re.match(r" #\d+(?![\d.、])", rest)
        if is_numbered or (rest.lstrip().startswith("#") and ' "' in re.sub(r'"(?:[^"\\]|\\.)*+"', "", text)):
            self.line = self.first_line + end.line
            fix = "put the whole value in single quotes; if a comment is meant, start it with `# `"
            raise Fault("YAML takes ` #` for the start of a comment, which cuts the value short", fix)

    def alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise Fault(f"`*{event.anchor}` names no anchor above it", "put text that starts with `*` in quotes")
        value, size, height = self.anchors[event.anchor]
        self.values += size
        self.deepest = max(self.deepest, depth + height)
        check_size(self.deepest, self.values)
        return value

    def sequence(self, depth: int) -> Seq:
        result = Seq()
        while type(event := self.next()) is not events.SequenceEndEvent:
            line = self.line = self.first_line + event.start_mark.line
            result.put(self.node(event, depth), line)
        return result

    def respaced_template(self) -> str:
        """Read the rest of `{ { name } }`, which is what prettier makes of a template that is not in quotes."""
        key, *rest = (self.next() for _ in range(5))
        if type(key) is events.ScalarEvent and not key.style and type(rest[-1]) is events.MappingEndEvent:
            if [getattr(event, "value", None) for event in rest[:-1]] == ["", None, ""]:
                return f"{{{{ {self.text(key)} }}}}"
        raise Fault("a key must be text", 'if this is a template, write it in quotes, as in "{{ name }}"')

    def mapping(self, depth: int) -> Map | str:
        result, inherited = Map(), []
        while type(event := self.next()) is not events.MappingEndEvent:
            line = self.line = self.first_line + event.start_mark.line
            if type(event) is not events.ScalarEvent:
                if type(event) is events.MappingStartEvent and event.flow_style and not result:
                    return self.respaced_template()
                raise Fault("a key must be text", "put it in quotes")
            key = event.value if event.value.isascii() else self.text(event)
            value = self.node(self.next(), depth)
            self.line = line
            if not event.style:
                if key == "<<":
                    inherited += value if isinstance(value, list) else [value]
                    continue
                if key[:1].isspace():
                    raise Fault("the line is indented with a no-break or full-width space", "use ordinary spaces")
                if self.refuses_slips and value is None and (":" in key or "：" in key):
                    raise Fault("a key runs into its value", "write a plain colon and a space between them")
            result.put(key, value, line)
        for parent in inherited:
            if not isinstance(parent, Map):
                raise Fault("`<<` merges only mappings")
            for key in parent:
                if result.get(key, MISSING) is MISSING:
                    result.put(key, parent[key], parent.lines[key])
        return result


def load_yaml(text: str, where: Where, refuses_slips: bool = True) -> Any:
    """Read YAML. Without `refuses_slips`, valid YAML that looks like a typing slip is taken as it is."""
    if not text.isascii() and (reserved := _RESERVED.search(text)):
        line = where.line + text.count("\n", 0, reserved.start())
        raise Fault(f"U+{ord(reserved[0]):04X} is not a character", "remove it", where.to(line))
    hidden = _hide(text)
    builder = _YamlBuilder(hidden, where, refuses_slips)
    try:
        return builder.document()
    except Fault as fault:
        raise fault.at(where.to(builder.line)) from None
    except YAMLError as error:
        raise _explained(error, hidden, where) from None


def _explained(error: Any, text: str, where: Where) -> Fault:
    """Return the parser's error as a fault, with the likely fix."""
    if getattr(error, "problem_mark", None) is None:
        line = text.encode().count(b"\n", 0, error.position)
        return Fault("invalid YAML: it holds a control character", "remove it", where.to(where.line + line))
    lines = text.rstrip("\n").split("\n")
    # A bracket or quote left open is noticed far below; its start is the place to look.
    unclosed = error.context_mark and any(word in error.context for word in ("flow", "quoted", "simple key"))
    index = min((error.context_mark if unclosed else error.problem_mark).line, len(lines) - 1)
    for odd in (index, max(index - 1, 0)):  # the parser may read on to the next key before it stumbles
        if _ODD_GAP.match(lines[odd].translate(_SHOW).lstrip(" ")):
            return Fault(*_ODD_GAP_FAULT, where.to(where.line + odd))
    if re.match(r" *\t", lines[index]):
        fix = "indent with spaces, not tabs"
    elif re.match(r" *[\xa0\u3000]", lines[index]):
        fix = "indent with ordinary spaces, not no-break or full-width ones"
    elif "escape" in error.problem:
        fix = "use single quotes, in which a backslash is just a backslash"
    elif "simple key" in (error.context or "") or re.match(r" *[\w.-]+：", lines[max(index - 1, 0)]):
        fix = "write a plain colon and a space after the key"
    elif unclosed:
        fix = "close each bracket and quote, and put text that holds , [ ] { } in quotes"
    else:
        fix = "check the indentation, and put text that holds `: ` or starts with a symbol in quotes"
    return Fault(f"invalid YAML: {error.problem}", fix, where.to(where.line + index))
