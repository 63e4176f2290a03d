"""Finds the bodies, hooks and rules whose prose does not run."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...errors import Fault, Source
from ...model import Document, Script, Vocabulary
from ...syntax.meta import Stated
from ...syntax.parser import parse_despite_faults
from ...syntax.parsing import Parsing
from ...syntax.quotes import is_quoted
from ...syntax.scanner import RawBlock, scan


@dataclass(frozen=True, eq=False)
class Gap:
    """A script that needs steps or checks. `task` is the position of a task that runs it, if it is one of a task's."""

    owner: str  # the task's name, or the key of `cfg`
    task: int | None
    script: Script
    block: range  # the lines of the task, or of the block that holds `cfg`
    stated: Stated | None  # the key whose value it is; None for a body
    is_in_cfg: bool
    passages: tuple[range, ...]  # the prose that the draft takes over, and that becomes a quote
    prose: str

    @property
    def needs_action(self) -> bool:
        """Whether the script has no step yet. Otherwise the draft adds to what is there."""
        return _lacks_action(self.script)

    @property
    def is_acceptance(self) -> bool:
        return bool(self.script.unchecked) or not self.needs_action

    def script_in(self, document: Document) -> Script | None:
        """Return the same script of an edited document."""
        if self.task is None:
            return document.hooks.get(self.script.role)
        script: Script | None = getattr(document.tasks[self.task], self.script.role)
        return script


@dataclass(frozen=True)
class Survey:
    """A file before drafting. Prose that states a comparison is a fault, which a draft may mend."""

    document: Document
    faults: list[Fault]
    gaps: list[Gap]


def survey(source: Source, vocabulary: Vocabulary) -> Survey:
    parsing = Parsing(vocabulary)
    document = parse_despite_faults(source, parsing)
    faulty_lines = {fault.where.line for fault in parsing.faults if fault.where}
    blocks = scan(source, Parsing(vocabulary))
    gaps: dict[int, Gap] = {}  # by line, since many tasks share a `global_` script
    for task, script in _scripts(document):
        if script.where.line not in gaps and (gap := _gap(document, task, script, blocks, faulty_lines)):
            gaps[script.where.line] = gap
    return Survey(document, parsing.faults, list(gaps.values()))


def _scripts(document: Document) -> Iterator[tuple[int | None, Script]]:
    """Yield the scripts in the order in which they run, so that a draft can use what earlier ones extract."""
    yield from ((None, script) for role, script in document.hooks.items() if role.endswith("prefix"))
    for index, task in enumerate(document.tasks):
        yield from ((index, script) for script in (task.prefix, task.body, task.suffix, task.rule) if script)
    yield from ((None, script) for role, script in document.hooks.items() if role.endswith("suffix"))


def _lacks_action(script: Script) -> bool:
    if script.role == "rule" or any(step.action for step in script.steps):
        return False
    # A hook may well do nothing but set variables.
    return script.role == "body" or not script.steps


def _gap(document: Document, task: int | None, script: Script, blocks: list[RawBlock], faulty: set[int]) -> Gap | None:
    block = next(each for each in reversed(blocks) if each.where.line <= script.where.line)
    lines = range(block.where.line, block.where.line + len(block.lines))
    in_cfg = [stated for _, keys in block.cfg for stated in keys]
    stated = next((each for each in (*in_cfg, *block.meta) if each.where.line == script.where.line), None)
    if script.role == "body":
        stated = None
    text = stated.value if stated else None
    numbered = dict(enumerate(text.lines if text else block.lines, text.where.line if text else lines.start))

    is_all_prose = _lacks_action(script) or bool(script.prose)
    marked = faulty | {where.line for where in script.unchecked}
    passages = [each for each in script.passages if is_all_prose or not marked.isdisjoint(each)]
    if script.role == "body" and is_all_prose:
        # The parser refuses a sentence with an extract in it, and so does not count it as prose.
        passages += [range(n, n + 1) for n in faulty if re.search(r"\w\s*=\s*`?response\.", numbered.get(n, ""))]
        passages.sort(key=lambda passage: passage.start)
        # What stands above the first task's name introduces the file.
        passages = [each for each in passages if each.start > script.where.line or each.start in marked] or passages
    numbers = {number for passage in passages for number in passage}
    if is_all_prose:
        numbers |= {number for number, line in numbered.items() if is_quoted(line) and number >= script.where.line}
    if not numbers:
        return None
    prose = "\n".join(numbered.get(number, script.where.to(number).text()) for number in sorted(numbers))
    is_in_cfg = stated is not None and stated in in_cfg
    owner = stated.key if stated and is_in_cfg else document.tasks[task or 0].name
    return Gap(owner, task, script, lines, stated, is_in_cfg, tuple(passages), prose)
