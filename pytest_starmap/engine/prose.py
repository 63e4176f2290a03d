"""What becomes of the parts of a script that are not steps."""

from __future__ import annotations

from ..errors import Fault
from ..model import Script
from ..syntax.parsing import Parsing
from ..syntax.scripts import script_from_data
from .context import Context
from .outcome import Note, Outcome, failure_at


def unchecked_notes(script: Script) -> list[Note]:
    return [Note("unchecked", where, "this acceptance did not run") for where in script.unchecked]


def refused_by_strict(notes: list[Note]) -> list[Outcome]:
    """Return a failure for each note on acceptance that did not run."""
    fix = "write it as checks, which `starmap draft` can propose, or drop --starmap-strict"
    return [failure_at(note.where, "acceptance", "fault", note.text, fix) for note in notes if note.kind == "unchecked"]


async def resolved(script: Script, context: Context) -> Script:
    """Return the script itself or, if it is only prose, the steps that a hook gives for it. Note what won't run."""
    for where in script.sentences:
        if context.session.strict:
            raise Fault("this sentence is not executed, because the text has another action", where=where)
        context.note("prose", where, "a narrative request beside another action")
    if script.prose and (hook := context.workspace.hooks.prose):
        given = await context.compute(True, hook, context.test, script.role, script.prose)
        if given is not None:
            script = script_from_data(script.role, given, script.where, Parsing(context.toolkit.vocabulary))
            context.library.usage(script)  # raises if a `use` in it leads nowhere
    if script.role == "body" and not any(step.action for step in script.steps):
        if script.prose:
            context.note("prose", script.where, "the body is only prose")
        fix = "add a step, such as `request: {url: /health}`, or let `starmap draft` write the steps for the prose"
        raise Fault("nothing to run: the task has no action", fix)
    context.stage.journal.notes += unchecked_notes(script)
    if script.prose and not script.unchecked:
        if context.session.strict:
            cause = f"`{script.role}` is only prose, so it is not executed"
            raise Fault(cause, "give it a step, or drop --starmap-strict")
        context.note("prose", script.where, f"`{script.role}` is only prose")
    return script
