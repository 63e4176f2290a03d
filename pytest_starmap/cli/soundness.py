"""Puts what the writer is about to write through the parser. What the parser refuses becomes a todo."""

from __future__ import annotations

import dataclasses
from pathlib import Path

from ..errors import Fault, Faults, Source
from ..syntax.parser import parse
from .markdown import file_text, step_text
from .records import NewFile, NewStep, NewTask, Todo
from .vocabulary import built_in_toolkit


def sound_text(file: NewFile, folder: Path) -> str:
    """Return the starmap's text, which parses. `folder` holds the data files that it names."""
    if _faults(text := file_text(file), file, folder):
        for task in file.tasks:
            _mend(task, file, folder)
        if faults := _faults(text := file_text(file), file, folder):
            raise Faults(Fault(f"the import is not a valid starmap: {each.cause}", "", each.where) for each in faults)
    return text


def _faults(text: str, file: NewFile, folder: Path) -> list[Fault]:
    try:
        parse(Source.decode(file.path, text.encode(), (folder / file.path).parent), built_in_toolkit().vocabulary)
    except Fault as fault:
        return [fault]
    except Faults as error:
        return error.faults
    return []


def _mend(task: NewTask, file: NewFile, folder: Path) -> None:
    """Take out each assert, or else each step, that the parser refuses, such as one with a regex that is not valid."""

    def refusal(step: NewStep) -> str:
        faults = _faults(file_text(NewFile(file.path, [NewTask("trial", [step])])), file, folder)
        return faults[0].cause if faults else ""

    for step in list(filter(refusal, task.steps)):
        if cause := refusal(dataclasses.replace(step, asserts=[])):
            task.todos.append(Todo(f"This step is not valid: {cause}.", step_text(step)))
            task.skip = "a step is missing"
            task.steps.remove(step)
            continue
        checks, step.asserts = step.asserts, []
        for check in checks:
            if cause := refusal(dataclasses.replace(step, asserts=[check])):
                source = step_text(NewStep(asserts=[check]))
                task.todos.append(Todo(f"This check is not valid: {cause}.", source))
            else:
                step.asserts.append(check)
