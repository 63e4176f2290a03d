"""Finds the parts of steps in a text, whichever way they are spelled."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import Fault, Where, one_typo_from
from ..model import ACTIONS
from ..values.data import a_type
from . import narrative
from .fences import Fence, comment_end, fence_end, opener
from .keys import STEP_KEYS
from .literals import load_literal, read_literal
from .located import Map, Text, dedent, place
from .lookalikes import is_check, refuse_fence, refuse_lookalike, refuse_object
from .parsing import Parsing
from .yamldata import load_yaml

_KEYS = "|".join(STEP_KEYS)
_ASSIGNMENT = re.compile(rf"({_KEYS})\s*=(?!=)\s*")
_YAML_START = re.compile(rf"(?:{_KEYS}) *:(?:\s|$)|- +\{{?(?:{'|'.join(ACTIONS)}): ")
_YAML_LIST_START = re.compile(rf"- +(?:{_KEYS}):(?:\s.*)?\n +(?:{_KEYS}|\w+):(?:\s|$)")
_YAML_GOES_ON = re.compile(
    r"\s|$|-(?:\s|$)|[\]}]|(?!(?:Asserts|Extract|Variables):)[A-Za-z_][A-Za-z0-9_.-]* *:(?:\s|$)"
)
_ACCEPTANCE = re.compile(
    r"(?i)#*\s*(?:验收要求|逐项验收|整体验收|通过标准|Acceptance(?: criteria)?)\s*(?:[:：]\s*(.*))?"
)
_JSON_START = re.compile(r"""(?:\[\s*)?\{\s*["']([\w.]+)["']\s*:""")


@dataclass
class Found:
    fragments: list[tuple[dict[str, Any], Where]] = field(default_factory=list)
    prose: list[Where] = field(default_factory=list)
    passages: list[range] = field(default_factory=list)
    unchecked: list[Where] = field(default_factory=list)
    sentences: list[Where] = field(default_factory=list)  # where narrative requests start
    unheard: list[Where] = field(default_factory=list)  # the same, if they count as prose
    narrative_faults: list[Fault] = field(default_factory=list)

    def add(self, data: Any, where: Where) -> None:
        """Take a step, or a list of them."""
        for index, step in enumerate(data) if isinstance(data, list) and data else [(None, data)]:
            at = where if index is None else place(data, index, where)
            if not isinstance(step, dict) or not step:
                found = "nothing" if step in (None, {}, []) else a_type(step)
                fix = "write a step such as `request: {url: /health}`, or add `example` to the fence's label"
                raise Fault(f"expected a step, found {found}", fix, at)
            self.fragments.append((step, at))


def find(text: Text, parsing: Parsing) -> Found:
    known = len(parsing.faults)
    found = Found()
    _Finder(text, parsing, found, narrate=True).read()
    if not found.sentences:
        return found
    if sum(has_action(fragment) for fragment, _ in found.fragments) == len(found.sentences):
        parsing.faults += found.narrative_faults
        return found
    if sum(has_action(fragment, ("request", "items")) for fragment, _ in found.fragments) == len(found.sentences):
        fix = "write this request as a step, such as `request: {url: /health}`"
        parsing.fault(found.sentences[0], "sentences state a request only in a text with no other action", fix)
        return found
    # Beside another request, the sentences only describe it.
    del parsing.faults[known:]
    again = Found(unheard=found.sentences)
    _Finder(text, parsing, again, narrate=False).read()
    return again


def find_in_role_fence(role: str, text: Text, parsing: Parsing) -> Found:
    """Read the fence as YAML if it holds steps or a list of checks, and else as any meta value."""
    try:
        data = load_yaml(text.joined() + "\n", text.where)
    except Fault:
        return find(text, parsing)
    elements = data if isinstance(data, list) else [data]
    found = Found()
    if any(isinstance(element, dict) and not element.keys().isdisjoint(STEP_KEYS) for element in elements):
        parsing.attempt(text.where, found.add, data, text.where)
    elif role == "rule" and isinstance(data, list) and all(_is_assert(element, parsing) for element in data):
        found.add(Map().put("asserts", data, text.where.line), text.where)
    elif data != []:
        return find(text, parsing)
    return found


def _is_assert(data: Any, parsing: Parsing) -> bool:
    return "path" in data if isinstance(data, dict) else is_check(str(data), parsing.vocabulary)


def has_action(fragment: dict[str, Any], actions: tuple[str, ...] = ACTIONS) -> bool:
    wrapped = fragment.get("args")
    return any(key in actions for key in fragment) or (isinstance(wrapped, dict) and has_action(wrapped, actions))


class _Finder:
    def __init__(self, text: Text, parsing: Parsing, found: Found, narrate: bool, in_code: bool = False) -> None:
        self.text = text
        self.lines = list(text.lines)
        self.parsing = parsing
        self.found = found
        self.narrate = narrate
        self.in_code = in_code
        self.section: str | None = None
        self.request: Map | None = None  # a narrative request that has no check yet
        self.body_at: Where | None = None  # a `Body:` line that waits for its JSON
        self.stray: Where | None = None  # prose that names a request, which the checks below would be taken to test
        self.after_step = False
        self.in_acceptance = False
        self.whole = ""
        self.offsets: Sequence[int] = ()

    def read(self) -> None:
        index = 0
        while index < len(self.lines):
            line = self.lines[index]
            if not line or line == "#" or line.isspace():
                index += 1
                continue
            try:
                index = self.line(index, line)
            except Fault as fault:
                self.parsing.faults.append(fault.at(self.text.at(index)))
                index = self.recover(index)
        if self.body_at:
            self.misplaced(self.body_at, "no JSON follows")

    def recover(self, index: int) -> int:
        """Move past the rest of a broken step, whose lines would only repeat its fault."""
        self.after_step, self.body_at = False, None
        index += 1
        while index < len(self.lines) and self.lines[index][:1] in (" ", "\t", "}", "]"):
            index += 1
        return index

    def line(self, index: int, line: str) -> int:
        """Read what starts on this line, and give the index of the first line after it."""
        where = self.text.at(index)
        if line.lstrip().startswith("<!--"):
            end = comment_end(self.text, index)
            self.lines[end] = self.lines[end].partition("-->")[2].strip()
            return end
        if fence := opener(line):
            end = fence_end(self.text, index, fence)
            self.parsing.attempt(where, self.fence, fence, index, end)
            return end + 1
        if self.body_at:
            return self.body(index, len(line) - len(line.lstrip()))
        if match := _ASSIGNMENT.match(line):
            value, end = self.literal(index, match.end())
            self.step(Map().put(match[1], value, where.line), where)
            return end
        if _YAML_START.match(line) or _YAML_LIST_START.match("\n".join(self.lines[index : index + 2])):
            end = index + 1
            while end < len(self.lines) and _YAML_GOES_ON.match(self.lines[end]):
                end += 1
            self.parsing.attempt(where, self.yaml, self.text.cut(index, end))
            self.after_step = True
            return end
        if line[0] in "{[" and (match := _JSON_START.match("\n".join(self.lines[index : index + 5]))):
            if match[1] in STEP_KEYS:
                value, end = self.literal(index, 0)
                self.step(value, where)
                return end
            if near := one_typo_from(match[1], ("request", "extract", "asserts", "items")):
                raise Fault(f"unknown step key `{match[1]}`", f"did you mean `{near}`?")
            try:
                value, end = self.literal(index, 0)
            except Fault:
                return self.sentence(index, line, where)
            refuse_object(value)
            self.prose(where)
            return end
        return self.sentence(index, line, where)

    def step(self, data: Any, where: Where) -> None:
        self.section = self.request = self.stray = None
        self.found.add(data, where)

    def yaml(self, text: Text) -> None:
        self.step(load_yaml(text.joined() + "\n", text.where), text.where)

    def literal(self, index: int, column: int) -> tuple[Any, int]:
        if not self.offsets:
            self.whole = self.text.joined()
            self.offsets = [0, *itertools.accumulate(len(line) + 1 for line in self.text.lines)]
        # A comment may have been cut from the front of the line.
        original = self.text.lines[index]
        start = self.offsets[index] + original.rindex(self.lines[index]) + column
        value, end = read_literal(self.whole, start, self.text.at(index))
        last = index + self.whole.count("\n", start, end)
        if not re.fullmatch(r"[\s,;。]*(#.*)?", self.whole[end : self.offsets[last + 1] - 1]):
            fix = "write one JSON or Python literal; nothing is evaluated, but a string can hold {{ }}"
            raise Fault("more text follows the value", fix, self.text.at(last))
        return value, last + 1

    def fence(self, fence: Fence, start: int, end: int) -> None:
        lines = self.lines[start + 1 : end]
        inner = Text(self.text.at(start + 1), dedent(lines) if fence.indent else lines)
        self.after_step = False
        if self.body_at and self.request is not None:
            at, self.body_at = self.body_at, None
            self.request.put("json", load_literal(inner.joined(), inner.where), at.line)
        elif fence.todo:
            self.found.prose.append(self.text.at(start))
            self.found.unchecked.append(self.text.at(start))
            self.found.passages.append(range(self.text.at(start).line, self.text.at(end).line + 1))
        elif fence.example or fence.label not in ("yaml", "yml", "json", "", "text", "python"):
            if fence.label == "cfg" and not fence.example:
                raise Fault("`cfg` can't stand here", "a file has one, above its first task")
            if not fence.example:
                refuse_fence(fence.label, lines, self.parsing.vocabulary)
            self.prose(self.text.at(start))
        elif fence.label == "json":
            self.step(load_literal(inner.joined(), inner.where), inner.where)
        elif fence.label in ("yaml", "yml"):
            self.yaml(inner)
        else:
            finder = _Finder(inner, self.parsing, self.found, self.narrate, fence.label == "python")
            finder.request = self.request
            finder.read()
            self.request = finder.request

    def body(self, index: int, column: int) -> int:
        assert self.request is not None and self.body_at is not None
        at, self.body_at = self.body_at, None
        try:
            value, end = self.literal(index, column)
            self.request.put("json", value, at.line)
        except Fault as fault:
            self.found.narrative_faults.append(fault.at(at))
            return self.recover(index)
        return end

    def sentence(self, index: int, line: str, where: Where) -> int:
        if line.lstrip().startswith(">") and line.strip() != ">>>":
            self.found.prose.append(where)
            return index + 1
        plain = narrative.plain(line)
        if match := _ACCEPTANCE.fullmatch(plain):
            self.in_acceptance = True
            if not match[1]:
                self.found.prose.append(where)
                return index + 1
        elif line.startswith("#"):
            self.in_acceptance = False
        if section := narrative.section_of(plain):
            self.section, self.after_step = section, False
            return index + 1
        if not narrative.is_bullet(line):
            self.section = None
        if part := narrative.statement(plain, self.section, where, self.parsing.vocabulary):
            if self.stray and "template_vars" not in part:
                self.misplaced(self.stray, "this sentence is not part of a request")
            if self.narrate and not self.found.sentences and "template_vars" not in part:
                self.misplaced(where, "no request stands above this line")
            self.found.add(part, where)
            self.request = self.request if "template_vars" in part else None
            return index + 1
        if self.narrate and (end := self.request_sentence(index, line, plain, where)):
            return end
        following = self.lines[index + 1] if index + 1 < len(self.lines) else ""
        refuse_lookalike(line, plain, following, self.parsing.vocabulary, self.in_code)
        if self.after_step and line[0] in " \t":
            fix = "an unfenced step ends at the first unindented line, even a comment; indent that line, or use a fence"
            raise Fault("this line is cut off from the step above", fix)
        if not line.lstrip().startswith("#"):
            self.after_step = False
            self.prose(where)
        return index + 1

    def request_sentence(self, index: int, line: str, plain: str, where: Where) -> int | None:
        if (request := narrative.new_request(plain, where)) is not None:
            self.step(Map().put("request", request, where.line), where)
            self.request = request
            self.found.sentences.append(where)
        elif self.request is not None and narrative.BODY.match(plain) and (match := narrative.BODY.search(line)):
            self.body_at = where
            if inline := line[match.end() :].rstrip().removesuffix("。"):
                if inline.startswith("`"):
                    self.body_at = None
                    self.request.put("json", load_literal(inline.rstrip(".").strip("`"), where), where.line)
                else:
                    return self.body(index, match.end())
        elif self.request is None or not narrative.add_to_request(self.request, plain, where):
            if self.request is None and narrative.is_request_sentence(plain):
                self.misplaced(where, "this sentence is not part of a request")
            elif self.request is None and narrative.names_a_request(plain):
                self.stray = where
            return None
        return index + 1

    def prose(self, where: Where) -> None:
        self.found.prose.append(where)
        self.found.passages.append(range(where.line, where.line + 1))
        if self.in_acceptance:
            self.found.unchecked.append(where)
        if self.request is not None:
            self.misplaced(where, "this line is inside a request, but is not one of its sentences")

    def misplaced(self, where: Where, cause: str) -> None:
        fix = f"a request is stated by {narrative.SENTENCES}; start a line with `> ` to keep it prose"
        self.found.narrative_faults.append(Fault(cause, fix, where))
