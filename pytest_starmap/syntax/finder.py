"""Reads a body, hook or rule line by line, and sorts it into fragments of steps and prose."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from ..errors import Fault, Where, one_typo_from
from ..model import ACTIONS
from . import foreign, inline, narrative
from .fences import YAML_LABELS, Fence, comment_at, fence_end, opener, role_of
from .fragments import Fragment, fragments_in, has_action
from .headings import HEADING, ROLE_PLACEHOLDER, refuse_heading, refuse_underline
from .keys import SENDERS, STEP_KEYS
from .lines import Lines
from .literals import load_literal
from .located import Map, Text, dedent
from .lookalikes import refuse_lookalike
from .narration import Narration
from .parsing import Parsing
from .prose import LABEL_LEVEL, Prose, ProseLine, after_acceptance_label
from .quotes import Quotes, is_quoted
from .yamldata import load_yaml

_KEYS = "|".join(STEP_KEYS)
_ASSIGNMENT = rf"({_KEYS})\s*=(?!=)\s*"
_YAML_START = rf"(?:{_KEYS}) *:(?:\s|$)|- +\{{?(?:{'|'.join(ACTIONS)}): "
_YAML_LIST_START = rf"- +(?:{_KEYS}):(?:\s.*)?\n +\w+:(?:\s|$)"
_YAML_GOES_ON = r"\s|$|-(?:\s|$)|[\]}]|(?!(?:Asserts|Extract|Variables|Acceptance):)[A-Za-z_][A-Za-z0-9_.-]* *:(?:\s|$)"
_JSON_START = r"""(?:\[\s*)?\{\s*["']([\w.]+)["']\s*:"""


class Findings(NamedTuple):
    """What a text holds. `unsent` are the places of told requests that count as prose beside another action."""

    fragments: list[Fragment]
    prose: Prose
    unsent: tuple[Where, ...] = ()


def find(text: Text, parsing: Parsing, is_fenced: bool = False) -> Findings:
    """Sort the text into fragments and prose, and add its faults to `parsing`."""
    known = len(parsing.faults)
    finder = _Finder(parsing, tells_requests=True).read_all(text, is_fenced)
    if not (told := tuple(finder.narration.requests)):
        return Findings(finder.fragments, finder.prose)
    if sum(has_action(fragment.data) for fragment in finder.fragments) == len(told):
        parsing.faults += finder.narration.faults
    elif sum(has_action(fragment.data, SENDERS) for fragment in finder.fragments) == len(told):
        fix = "write this request as a step, such as `request: {url: /health}`"
        parsing.fault(told[0], "sentences state a request only in a text with no other action", fix)
    else:
        # Beside another request, the sentences only describe it.
        del parsing.faults[known:]
        finder = _Finder(parsing, tells_requests=False).read_all(text, is_fenced)
        return Findings(finder.fragments, finder.prose, told)
    return Findings(finder.fragments, finder.prose)


def find_in_yaml(contents: list[Text], parsing: Parsing) -> Findings:
    """Return the fragments of a block that has only these yaml fences, and so needs no reading line by line."""
    fragments: list[Fragment] = []
    for text in contents:
        fence = text.at(-1)
        fragments += parsing.attempt(fence, _yaml_fragments, text) or ()
    return Findings(fragments, Prose())


def _yaml_fragments(text: Text) -> list[Fragment]:
    return fragments_in(load_yaml(text.joined() + "\n", text.where), text.where)


class _Finder:
    """Each method that takes an index reads what starts on that line, and returns the index of the line after it."""

    def __init__(self, parsing: Parsing, tells_requests: bool) -> None:
        self.parsing = parsing
        self.vocabulary = parsing.vocabulary
        self.fragments: list[Fragment] = []
        self.prose = Prose()
        self.narration = Narration(self.fragments, self.vocabulary, tells_requests)
        self.quotes = Quotes(self.vocabulary)
        self.after_yaml = False  # whether unfenced YAML ended just above

    def read_all(self, text: Text, is_fenced: bool) -> _Finder:
        self.read(Lines(text, is_fenced))
        self.narration.finish()
        self.prose.end_acceptance()
        return self

    def read(self, lines: Lines) -> None:
        index, texts = 0, lines.text.lines
        while index < len(texts):
            line = texts[index]
            if not line or line == "#" or line.isspace():
                index += 1
                continue
            try:
                index = self.line(lines, index, line)
            except Fault as fault:
                self.parsing.faults.append(fault.at(lines.text.at(index)))
                self.after_yaml, self.narration.body_at = False, None
                index = lines.after_broken_step(index)

    def line(self, lines: Lines, index: int, line: str) -> int:
        where = lines.text.at(index)
        if fence := opener(line):
            end = fence_end(lines.text, index, fence)
            self.parsing.attempt(where, self.fence, fence, lines.text.cut(index + 1, end), where)
            return end + 1
        if line == ROLE_PLACEHOLDER:
            self.prose.meet_step()
            return index + 1
        if inline.without_bullet(line).lstrip().startswith("<!--"):
            if not (comment := comment_at(lines.text.lines, index, line)):
                raise Fault("the `<!--` comment is never closed", "end it with -->")
            lines.remove(index, comment)
            return index
        if self.narration.body_at:
            return self.narration.read_body(lines, index, len(line) - len(line.lstrip()))
        if is_quoted(line):
            self.prose.add_shown(where)
            self.quotes.read_quoted(line, where)
            return index + 1
        if not lines.is_fenced:
            self.quotes.read_unquoted(line, where, self.prose.in_acceptance)
        if after := self.unfenced_data(lines, index, line):
            return after
        if comment := comment_at(lines.text.lines, index, line):
            lines.remove(index, comment)
            return index
        self.after_yaml, after_yaml = self.after_yaml and line.lstrip().startswith("#"), self.after_yaml
        return self.sentence(lines, index, line if lines.is_fenced else inline.unescaped(line), after_yaml)

    def step(self, data: Any, where: Where) -> None:
        self.add(fragments_in(data, where))

    def add(self, found: list[Fragment]) -> None:
        self.narration.meet_step()
        self.fragments += found
        if self.prose.in_acceptance:
            self.prose.meet_step(any(has_action(fragment.data) for fragment in found))

    def yaml(self, text: Text) -> None:
        self.add(_yaml_fragments(text))

    def fence(self, fence: Fence, content: Text, where: Where) -> None:
        if fence.indent:
            content = Text(content.where, dedent(content.lines))
        self.after_yaml = False
        if self.narration.body_at and "todo" not in fence.words:
            self.narration.take_body(content)
        elif "todo" in fence.words:
            self.prose.add(where, len(content.lines) + 2, is_todo=True)
        elif "example" in fence.words:
            self.prose.add_shown(where)
            self.narration.meet_prose(where)
        elif fence.language == "cfg":
            raise Fault("`cfg` can't stand here", "a file has one, above its first task")
        elif role := role_of(fence):
            raise Fault(f"a `{role}` fence can't stand inside a hook or rule", "put it in the block of its task")
        elif fence.language in YAML_LABELS:
            self.yaml(content)
        elif fence.language == "json":
            self.step(load_literal(content.joined(), content.where), content.where)
        elif not foreign.is_foreign(fence.language, content.lines, self.vocabulary):
            self.read(Lines(content, is_fenced=True))
        else:
            self.prose.add(where, len(content.lines) + 2)
            self.narration.meet_prose(where)
            foreign.refuse_steps(fence.language, content, self.vocabulary)
            for index in foreign.comparable_lines(content):
                self.prose.lines.append(ProseLine(content.lines[index], content.at(index), fence.language))

    def unfenced_data(self, lines: Lines, index: int, line: str) -> int | None:
        """Read an assignment, YAML or JSON. Return None if the line starts none of them."""
        where = lines.text.at(index)
        if match := re.match(_ASSIGNMENT, line):
            value, end = lines.literal(index, match.end())
            self.step(Map().put(match[1], value, where.line), where)
            return end
        if re.match(_YAML_START, line) or re.match(_YAML_LIST_START, f"{line}\n{lines.get(index + 1)}"):
            end = index + 1
            while end < len(lines.text.lines) and re.match(_YAML_GOES_ON, lines.get(end)):
                end += 1
            text = lines.text.cut(index, end)
            self.parsing.attempt(where, lines.refuse_rewritten, text.joined())
            self.parsing.attempt(where, self.yaml, text)
            self.after_yaml = True
            return end
        if line[0] in "{[" and (match := re.match(_JSON_START, lines.text.cut(index, index + 5).joined())):
            return self.json_object(lines, index, match[1])
        return None

    def json_object(self, lines: Lines, index: int, first_key: str) -> int | None:
        """Read JSON, which is a step if its first key is a step's, and else data that is only shown."""
        where = lines.text.at(index)
        if near := one_typo_from(first_key, ("request", "extract", "asserts", "items")):
            raise Fault(f"unknown step key `{first_key}`", f"did you mean `{near}`?")
        try:
            value, end = lines.literal(index, 0)
        except Fault:
            if first_key in STEP_KEYS:
                raise
            return None
        if first_key in STEP_KEYS:
            self.step(value, where)
            return end
        first = value[0] if isinstance(value, list) else value
        if isinstance(first.get("request"), dict) or isinstance(first.get("asserts"), list):
            fix = "a step has only step keys; to show data, put it in a fence labelled `json example`"
            raise Fault(f"unknown step key `{first_key}`", fix)
        self.prose.add(where, end - index)
        self.narration.meet_prose(where)
        self.prose.lines.append(ProseLine(" ".join(lines.text.lines[index:end]), where))
        return end

    def sentence(self, lines: Lines, index: int, line: str, after_yaml: bool) -> int:
        where, text = lines.text.at(index), inline.plain(line)
        if section := narrative.section_of(text):
            self.narration.section, self.after_yaml = section, False
            return index + 1
        if heading := re.fullmatch(HEADING, inline.without_bullet(line)):
            self.heading(lines, index, len(heading[1]), heading[2])
            return index + 1
        if (stated := after_acceptance_label(text)) is not None:
            self.narration.meet_step()
            self.prose.meet_heading(where, LABEL_LEVEL, is_acceptance=True)
            if not (text := stated):
                return index + 1
        told = len(self.narration.requests)
        if end := self.narration.read(lines, index, line, text):
            is_action = len(self.narration.requests) > told
            self.prose.meet_step(is_action)
            # `Send` reads its URL with or without the brackets that markdownlint adds.
            lines.refuse_rewritten(line.replace("<", "") if is_action else line)
            return end
        refuse_underline(lines, index, self.fragments)
        refuse_lookalike(line, text, lines.get(index + 1), self.vocabulary)
        if after_yaml and line[0] in " \t":
            fix = "an unfenced step ends at the first unindented line, even a comment; indent that line, or use a fence"
            raise Fault("this line is cut off from the step above", fix)
        self.prose.add(where, is_caption=text.endswith((":", "：")))
        if not (lines.is_fenced and foreign.is_code(line)):
            self.prose.lines.append(ProseLine(line, where))
        self.narration.meet_prose(where)
        return index + 1

    def heading(self, lines: Lines, index: int, level: int, title: str) -> None:
        where, text = lines.text.at(index), inline.plain(title)
        self.narration.section = None
        refuse_heading(level, title, lines, index, self.vocabulary)
        stated = after_acceptance_label(text, is_heading=True)
        self.prose.meet_heading(where, level, is_acceptance=stated is not None)
        if stated is not None:
            self.narration.meet_step()
        if stated:
            self.prose.add(where)
        # A single `#` comments a line out.
        if level > 1:
            self.prose.lines.append(ProseLine(title, where, is_heading=True))
