"""Follows the sentences of a text, in which a request or a list of bullets runs over several lines."""

from __future__ import annotations

import re

from ..errors import Fault, Where
from ..model import Vocabulary
from . import narrative
from .fragments import Fragment
from .inline import is_bullet
from .lines import Lines
from .literals import load_literal
from .located import Map, Text


class Narration:
    """Adds what sentences state to `fragments`. Without `tells_requests`, the sentences of a request are prose."""

    def __init__(self, fragments: list[Fragment], vocabulary: Vocabulary, tells_requests: bool) -> None:
        self.fragments = fragments
        self.vocabulary = vocabulary
        self.tells_requests = tells_requests
        self.requests: list[Where] = []  # where each told request starts
        self.faults: list[Fault] = []  # these count only if the told requests are the text's actions
        self.section: str | None = None  # the step key that bullets belong to
        self.body_at: Where | None = None  # a `Body:` line that waits for its JSON
        self._request: Map | None = None  # a told request that has no check yet
        self._mention: Where | None = None  # prose that names a request

    def read(self, lines: Lines, index: int, line: str, text: str) -> int | None:
        """Read a line whose plain text is `text`. Return the index of the next line, or None for prose."""
        where = lines.text.at(index)
        if self.section == "asserts" and line.lstrip().startswith("|"):
            self.section = None
            raise Fault("the checks in a table would not run", "make each a bullet, as in `- response.status == 200`")
        if not is_bullet(line):
            self.section = None
        if part := narrative.statement(line, text, self.section, where, self.vocabulary):
            self._add_statement(part, where)
            return index + 1
        return self._request_sentence(lines, index, text) if self.tells_requests else None

    def _add_statement(self, part: Map, where: Where) -> None:
        self.fragments.append(Fragment(part, where))
        if "template_vars" in part:
            return
        if self._mention:
            self._misplaced(self._mention, "this sentence is not part of a request")
        if not self.requests:
            self._misplaced(where, "no request stands above this line")
        self._request = None

    def _request_sentence(self, lines: Lines, index: int, text: str) -> int | None:
        where = lines.text.at(index)
        if (request := narrative.new_request(text, where)) is not None:
            self.meet_step()
            self._request = request
            self.requests.append(where)
            self.fragments.append(Fragment(Map().put("request", request, where.line), where))
            return index + 1
        if self._request is None:
            if narrative.is_request_sentence(text):
                self._misplaced(where, "this sentence is not part of a request")
            elif narrative.names_a_request(text):
                self._mention = where
            return None
        if re.match(narrative.BODY, text) and (match := re.search(narrative.BODY, lines.get(index))):
            self.body_at = where
            inline = match.string[match.end() :].rstrip().removesuffix("。")
            if inline.startswith("`"):
                self.take_body(Text(where, [inline.rstrip(".").strip("`")]))
            elif inline:
                return self.read_body(lines, index, match.end())
            return index + 1
        return index + 1 if narrative.add_to_request(self._request, text, where) else None

    def take_body(self, code: Text) -> None:
        """Make the content of a fence or of backticks the body that is waited for."""
        assert self._request is not None and self.body_at is not None
        where, self.body_at = self.body_at, None
        self._request.put("json", load_literal(code.joined(), code.where), where.line)

    def read_body(self, lines: Lines, index: int, column: int) -> int:
        """Make the JSON that starts here the body that is waited for, and return the index of the line after it."""
        assert self._request is not None and self.body_at is not None
        where, self.body_at = self.body_at, None
        try:
            value, end = lines.literal(index, column)
            self._request.put("json", value, where.line)
        except Fault as fault:
            self.faults.append(fault.at(where))
            return lines.after_broken_step(index)
        return end

    def meet_step(self) -> None:
        """End the request and the bullets that are being told."""
        self.section = self._request = self._mention = None

    def meet_prose(self, where: Where) -> None:
        if self._request is not None:
            self._misplaced(where, "this line is inside a request, but is not one of its sentences")

    def finish(self) -> None:
        if self.body_at:
            self._misplaced(self.body_at, "no JSON follows")

    def _misplaced(self, where: Where, cause: str) -> None:
        fix = f"a request is stated by {narrative.SENTENCES}; start a line with `> ` to keep it prose"
        self.faults.append(Fault(cause, fix, where))
