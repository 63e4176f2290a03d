"""Drafts the gaps of one file: asks the model, judges its answer, and asks again."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...errors import Fault, Faults, Source, Where, faults_of
from ...model import Document
from ...plan.library import Library
from ...syntax.parser import parse
from ...syntax.yamldata import load_yaml
from ..vocabulary import built_in_toolkit
from . import guards
from .edits import edits_for, placeholder_edits
from .endpoint import Endpoint, Message, Reply
from .gaps import Gap, survey
from .prompts import Prompter, yaml_in
from .rehearsal import Rehearsal, Rehearser
from .textfile import Edit, TextFile

TRIES = 3


class Drafter:
    """Raises Faults if the file has faults that no draft could mend."""

    def __init__(self, file: TextFile, prompter: Prompter, endpoint: Endpoint) -> None:
        self._file = file
        self._prompter = prompter
        self._endpoint = endpoint
        self._vocabulary = built_in_toolkit().vocabulary
        found = survey(file.source, self._vocabulary)
        self.gaps = found.gaps
        self._placeholders = {gap: placeholder_edits(gap) for gap in self.gaps}
        self._drafts: dict[Gap, list[Edit]] = {}
        try:
            document = self._parsed({})
        except Faults as error:
            causes = {fault.cause for fault in error.faults}
            raise Faults(
                [each for each in found.faults if each.cause in causes] or found.faults or error.faults
            ) from None
        self._rehearser = Rehearser(file.source, _given_from_outside(document, self.gaps))

    def draft(self, gaps: Sequence[Gap]) -> list[Fault]:
        """Draft the gaps of one task, and save the file. If one gets no sound draft, return why, and change nothing."""
        drafts: dict[Gap, list[Edit]] = {}
        for gap in gaps:
            if faults := self._try(gap, drafts):
                return faults
        self._drafts |= drafts
        self._file.save(edit for edits in self._drafts.values() for edit in edits)
        return []

    def _try(self, gap: Gap, drafts: dict[Gap, list[Edit]]) -> list[Fault]:
        """Add a sound draft for the gap to `drafts`, or return the faults of the last try."""
        document = self._parsed(drafts)
        before = self._rehearser.rehearse(document, gap.task)
        messages = self._prompter.opening(gap, _readable_names(document, gap))
        faults: list[Fault] = []
        for _ in range(TRIES):
            reply = self._endpoint.ask(messages)
            try:
                drafts[gap] = self._judged(gap, reply, drafts, before)
                return []
            except (Fault, Faults) as error:
                faults = faults_of(error)
            messages += [Message("assistant", reply.text), self._prompter.correction(faults)]
        return faults

    def _judged(self, gap: Gap, reply: Reply, drafts: dict[Gap, list[Edit]], before: Rehearsal) -> list[Edit]:
        """Return the edits for an answer, or raise what is wrong with it."""
        if reply.is_cut_off:
            raise Fault("the answer was cut off", "write less")
        original, steps = self._file.source, yaml_in(reply.text)
        data = load_yaml(steps + "\n", Where(Source("the answer", steps.split("\n"), None), 1))
        if gap.script.role == "rule" and isinstance(data, list) and all(isinstance(line, str) for line in data):
            data, steps = {"asserts": data}, "asserts:\n" + re.sub(r"(?m)^(?=.)", "  ", steps)
        _refuse([*guards.shape_faults(gap, data), *guards.host_faults(data, original)])
        edits = edits_for(gap, steps)
        document = self._parsed({**drafts, gap: edits})
        script = gap.script_in(document)
        if script is None or script.prose or script.unchecked:
            raise Fault("the answer is not all steps", "write only YAML with the keys of a step")
        after = self._rehearser.rehearse(document, gap.task)
        known = {fault.cause for fault in before.faults}
        new_requests = [request for request in after.requests if request not in before.requests]
        _refuse(
            [
                *(fault for fault in after.faults if fault.cause not in known),
                *guards.host_faults(new_requests, original),
                *guards.coverage_faults(gap, script, self._prompter.masked(gap.prose), self._vocabulary),
            ]
        )
        return edits

    def _parsed(self, drafts: dict[Gap, list[Edit]]) -> Document:
        """Return the file with these drafts and the saved ones, and a placeholder in each gap that is left."""
        edits = self._placeholders | self._drafts | drafts
        return parse(self._file.edited(edit for group in edits.values() for edit in group), self._vocabulary)


def _refuse(faults: list[Fault]) -> None:
    if faults:
        raise Faults(faults)


def _given_from_outside(document: Document, gaps: Sequence[Gap]) -> set[str]:
    """Return the variables that the file takes for granted, such as fixtures and what `starmap_setup` extracts."""
    library = Library(built_in_toolkit(), {}, {}, document)
    scripts = [script for task in document.tasks for script in (task.prefix, task.body, task.suffix, task.rule)]
    names = {name for script in (*document.hooks.values(), *scripts) for name in library.usage(script).free}
    # A name that the prose also uses as a word is one that a draft is meant to set.
    prose = "\n".join(gap.prose for gap in gaps)
    names |= set(re.findall(r"\{\{\s*(\w+)", prose))
    names -= set(re.findall(r"\w+", re.sub(r"\{\{.*?\}\}", " ", prose)))
    names |= {*document.fixtures, *(name for task in document.tasks for name in task.fixtures)}
    return {name for name in names if name.isidentifier()} - {"env", "template_vars"}


def _readable_names(document: Document, gap: Gap) -> list[str]:
    """Return the variables that are set before a gap's script runs, and the keys of the env that the file uses."""
    library = Library(built_in_toolkit(), {}, {}, document)
    is_last = gap.task is None and gap.script.role.endswith("suffix")
    earlier = document.tasks if is_last else document.tasks[: gap.task or 0]
    names = {variable.name for variable in document.template_vars}
    names |= library.usage(*document.hooks.values(), *(task.body for task in earlier)).aliases
    if gap.task is not None:
        task = document.tasks[gap.task]
        names |= library.usage(task.prefix, task.body).bound | set(task.cases[0].values if task.cases else ())
    names |= {f"env.{key}" for key in (document.env.data if document.env else ())}
    return sorted(names | set(re.findall(r"\benv\.\w+", "\n".join(document.source.lines))))
