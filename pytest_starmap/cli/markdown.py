"""Starmaps as text, in the spelling that Markdown formatters leave alone: one-line meta, quotes and fences."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from ..values.data import MISSING, as_text
from .records import SYMBOLS, NewCheck, NewFile, NewStep, NewTask, Todo
from .text import Expr, Value, template_source
from .yamltext import Verbatim, is_plain, yaml_lines


def file_text(file: NewFile) -> str:
    """Return a whole starmap."""
    head = [_quote(file.description), fence("cfg", "\n".join(yaml_lines(file.cfg))) if file.cfg else ""]
    tasks = "\n\n---\n\n".join("\n\n".join(filter(None, _task_paragraphs(task))) for task in file.tasks)
    return "\n\n".join(filter(None, [*head, tasks])) + "\n"


def _task_paragraphs(task: NewTask) -> Iterator[str]:
    yield f"# name: {task.name}"
    if task.skip is not None:
        # Formatters read a meta line as a heading, where they escape symbols and drop a closing full stop.
        yield "# skip: " + " ".join(re.findall(r"[^\W_]+(?:[-'_][^\W_]+)*(?:,(?= \w))?", task.skip))
    if task.needs:
        yield f"# needs: {', '.join(task.needs)}"
    yield _quote(task.description)
    if task.pause:
        yield fence("yaml prefix", step_text(NewStep(sleep=task.pause)))
    yield from (fence("yaml", step_text(step)) for step in task.steps)
    yield from map(_todo_fence, task.todos)


def _quote(text: str) -> str:
    """Return any text as a Markdown quote, in which nothing counts as a step, a check or a meta line."""
    # Each line is a paragraph, since a check right below a quoted line is taken for one that a formatter swallowed.
    return "\n>\n".join(f"> {line.strip()}" for line in _visible(text).splitlines() if line.strip())


def fence(label: str, content: str) -> str:
    """Return a fence whose marker is longer than any run of backticks in its content."""
    longest = max(map(len, re.findall("`+", content)), default=0)
    marker = "`" * max(3, longest + 1)
    return f"{marker}{label}\n{content}\n{marker}"


def _todo_fence(todo: Todo) -> str:
    """Return a todo as a fence that starts with its reason, as a comment in the code's language."""
    comment = {"js": "// ", "sh": "# "}.get(todo.language, "")
    lines = [comment + " ".join(_visible(todo.reason).split()), *_visible(todo.code).strip("\r\n").splitlines()]
    return fence(f"{todo.language} todo", "\n".join(line.rstrip() for line in lines))


def _visible(text: str) -> str:
    """Return the text without what a UTF-8 file can't hold or a terminal would act on."""
    return re.sub(r"[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]", "\ufffd", text)


def step_text(step: NewStep) -> str:
    """Return a step as YAML."""
    keys = {
        "name": step.name,
        "when": step.when,
        "service": step.service,
        "template_vars": step.template_vars,
        "sleep": step.sleep,
        "request": step.request,
        "extract": {alias: Verbatim(path) for alias, path in step.extract.items()},
        "asserts": list(map(_check_data, step.asserts)),
    }
    return "\n".join(yaml_lines({key: value for key, value in keys.items() if value or value == 0}))


def _check_data(check: NewCheck) -> Value:
    """Return a check as one line if that needs no quotes around it, and else as a mapping."""
    value = "" if check.value is MISSING else _one_line_value(check.value)
    line = f"{check.path} {SYMBOLS.get(check.op, check.op)} {value}".rstrip()
    if value is not None and not check.each and is_plain(line):
        return Verbatim(line)
    data: dict[str, Value] = {"path": Verbatim(check.path), "op": check.op}
    if check.value is not MISSING:
        data["value"] = check.value
    if check.each:
        data["each"] = True
    return data


def _one_line_value(value: Value) -> str | None:
    if isinstance(value, Expr):
        return template_source(value)
    if isinstance(value, str):
        return None if "{{" in value else json.dumps(value, ensure_ascii=False)
    if isinstance(value, list):
        elements = [None if isinstance(element, Expr) else _one_line_value(element) for element in value]
        return None if None in elements else f"[{', '.join(map(str, elements))}]"
    return as_text(value) if value is None or isinstance(value, int | float) else None
