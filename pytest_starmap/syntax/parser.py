"""Parses a source into a Document, or into the list of all its faults."""

from __future__ import annotations

import dataclasses
from typing import Any

from ..errors import Source, Where
from ..model import HOOKS, Document, Script, Task, Vocabulary
from .finder import Findings, find, find_in_yaml
from .fragments import Fragment
from .keys import SCRIPT_KEYS
from .located import Text
from .parsing import Parsing
from .scanner import SEPARATOR, RawBlock, scan
from .scripts import build_script
from .settings import read_cfg_values, read_meta_values
from .strays import refuse_stray_checks


def parse(source: Source, vocabulary: Vocabulary) -> Document:
    """Return the starmap that the source holds, or raise Faults."""
    parsing = Parsing(vocabulary)
    builder = _build(source, parsing)
    parsing.finish()
    return builder.document(source)


def parse_despite_faults(source: Source, parsing: Parsing) -> Document:
    """Return as much of the starmap as could be read, for a tool that repairs it. The faults are in `parsing`."""
    builder = _build(source, parsing)
    return builder.document(source) if builder.tasks else Document(source)


def _build(source: Source, parsing: Parsing) -> _DocumentBuilder:
    builder = _DocumentBuilder(parsing)
    for block in scan(source, parsing):
        builder.add(block)
    refuse_stray_checks(parsing)
    if not builder.tasks and not parsing.faults:
        parsing.fault(Where(source, 1), "the file has no task", "write `# name: health` and `request: {url: /health}`")
    return builder


class _DocumentBuilder:
    """Turns each block into a task or a note."""

    def __init__(self, parsing: Parsing) -> None:
        self.parsing = parsing
        self.cfg: dict[str, Any] | None = None
        self.tasks: list[Task] = []
        self.notes: list[Where] = []
        self._named: dict[str, Task] = {}
        self._acceptances: list[tuple[int, Script]] = []  # notes that state one, each with the index of its task
        self._prose_end = 0  # the number of the line after the last passage of the last block

    def add(self, block: RawBlock) -> None:
        parsing, known = self.parsing, len(self.parsing.faults)
        text = Text(block.where, [] if block.is_broken else block.lines)
        findings = find(text, parsing) if block.has_other_lines else find_in_yaml(block.yaml_fences, parsing)
        start = _start(block, findings.fragments)
        name = next((stated for stated in block.meta if stated.key == "name"), None)
        where = name.where if name else start or block.where
        body = build_script("body", text, where, findings, parsing, is_whole=len(parsing.faults) == known)
        self._read_cfg(block, start)
        if start:
            if not name and self.tasks:
                self._refuse_unsure_separator(block.where.to(block.where.line - 1))
            self._add_task(block, body, findings)
        elif body.unchecked:
            self._acceptances.append((max(len(self.tasks) - 1, 0), body))
        elif self.tasks and findings.prose.first and len(parsing.faults) == known:
            self.notes.append(findings.prose.first)
        self._prose_end = body.passages[-1].stop if start and body.passages else 0

    def _read_cfg(self, block: RawBlock, start: Where | None) -> None:
        for where, keys in block.cfg:
            if self.cfg is not None or self.tasks or (start and start.line < where.line):
                cause = "a second `cfg`" if self.cfg is not None else "`cfg` stands below a task"
                self.parsing.fault(where, cause, "a file has one `cfg`, above its first task")
            self.cfg = read_cfg_values(keys, self.parsing)

    def _refuse_unsure_separator(self, separator: Where) -> None:
        """Refuse a line above a nameless task that formatters would turn into a separator, or into none."""
        if not SEPARATOR.fullmatch(separator.text()):
            fix = "write `---` to start a new task, or remove the line to go on with the one above"
            self.parsing.fault(separator, "Markdown formatters turn this line into `---`", fix)
        elif self._prose_end == separator.line and not separator.to(separator.line - 1).text().startswith("```"):
            fix = "put a blank line above it, or formatters will join the two tasks"
            self.parsing.fault(separator, "to Markdown, this `---` only underlines the prose above", fix)

    def _add_task(self, block: RawBlock, body: Script, findings: Findings) -> None:
        names = [stated for stated in block.meta if stated.key == "name"]
        fields: dict[str, Any] = {}
        if len(names) > 1:
            fix = "put a line `---` between two tasks, with a blank line above it"
            self.parsing.fault(names[1].where, "a second `# name:` in one block", fix)
        else:
            _refuse_misplaced_meta(block, findings.fragments, self.parsing)
            if self.cfg:
                fields = {key: self.cfg.get(f"global_{key}") for key in SCRIPT_KEYS}
            fields |= read_meta_values(block.meta, self.parsing)
        task = Task(fields.pop("name", None) or f"task_{len(self.tasks) + 1}", body.where, body, **fields)
        self.tasks.append(task)
        if (other := self._named.setdefault(task.name, task)) is not task:
            cause = f"duplicate task name `{task.name}`, first on line {other.where.line}"
            self.parsing.fault(task.where, cause, "rename one")

    def document(self, source: Source) -> Document:
        tasks = list(self.tasks)
        # A note has no verdict of its own, so the acceptance in it counts against the task above, or else the first.
        for index, note in self._acceptances:
            body = tasks[index].body
            unchecked, passages = body.unchecked + note.unchecked, body.passages + note.passages
            body = dataclasses.replace(body, unchecked=unchecked, passages=passages)
            tasks[index] = dataclasses.replace(tasks[index], body=body)
        settings = {key: value for key, value in (self.cfg or {}).items() if not key.startswith("global_")}
        hooks = {key: script for key in HOOKS if (script := settings.pop(key, None))}
        return Document(source, tuple(tasks), hooks, notes=tuple(self.notes), **settings)


def _start(block: RawBlock, fragments: list[Fragment]) -> Where | None:
    """Return the place of the block's first meta key or step, or None if the block is a note."""
    places = [stated.where for stated in block.meta[:1]] + [fragment.where for fragment in fragments[:1]]
    return min(places, key=lambda where: where.line, default=None)


def _refuse_misplaced_meta(block: RawBlock, fragments: list[Fragment], parsing: Parsing) -> None:
    for stated in block.meta:
        if stated.is_fenced or not fragments or stated.where.line < fragments[0].where.line:
            continue
        if stated.key not in ("rule", "suffix"):
            fix = "move it above the first step; if it starts a new task, put a line `---` above it"
            parsing.fault(stated.where, f"`# {stated.key}:` stands below the first step", fix)
        elif not stated.value.lines and stated.where.line < fragments[-1].where.line:
            # Between steps, `# suffix:` reads as a heading over cleanup, but would mean that there is none.
            cause = f"`# {stated.key}:` is empty, and the steps below it belong to the body"
            parsing.fault(stated.where, cause, f"put them in a fence labelled `yaml {stated.key}`")
