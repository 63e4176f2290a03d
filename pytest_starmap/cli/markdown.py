"""Starmaps as text, in the spelling that Markdown formatters leave alone: one-line meta, quotes and fences."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence

from ..values.data import MISSING, as_text
from .records import NewCheck, NewFile, NewStep, NewTask, Todo
from .text import Expr, Value, template_source
from .yamltext import Verbatim, is_plain, yaml_lines

_SYMBOLS = {"eq": "==", "ne": "!=", "gt": ">", "ge": ">=", "lt": "<", "le": "<="}


def file_text(file: NewFile) -> str:
    """Return a whole starmap."""
    cfg = yaml_lines(file.cfg)
    for role, steps in file.hooks.items():
        if steps:
            cfg += [f"{role}: |", *yaml_lines(_steps_data(steps), indent=2)]
    head = [quote(file.description), fence("cfg", "\n".join(cfg)) if cfg else ""]
    tasks = "\n\n---\n\n".join("\n\n".join(filter(None, _task_paragraphs(task))) for task in file.tasks)
    return "\n\n".join(filter(None, [*head, tasks])) + "\n"


def _task_paragraphs(task: NewTask) -> Iterator[str]:
    yield f"# name: {task.name}"
    if task.skip is not None:
        # Formatters read a meta line as a heading, where they escape symbols and drop a closing full stop.
        yield "# skip: " + " ".join(re.findall(r"[^\W_]+(?:[-'_][^\W_]+)*(?:,(?= \w))?", task.skip))
    if task.needs:
        yield f"# needs: {', '.join(task.needs)}"
    yield quote(task.description)
    if task.cases:
        yield yaml_fence(task.cases, "cases")
    if task.prefix:
        yield steps_fence(task.prefix, "prefix")
    yield from (steps_fence([step]) for step in task.steps)
    yield from map(todo_fence, task.todos)
    if task.suffix:
        yield steps_fence(task.suffix, "suffix")


def quote(text: str) -> str:
    """Return any text as a Markdown quote, in which nothing counts as a step, a check or a meta line."""
    # Each line is a paragraph, since a check right below a quoted line is taken for one that a formatter swallowed.
    return "\n>\n".join(f"> {line.strip()}" for line in _visible(text).splitlines() if line.strip())


def fence(label: str, content: str) -> str:
    """Return a fence whose marker is longer than any run of backticks in its content."""
    longest = max(map(len, re.findall("`+", content)), default=0)
    marker = "`" * max(3, longest + 1)
    return f"{marker}{label}\n{content}\n{marker}"


def yaml_fence(data: Value, role: str = "") -> str:
    """Return a mapping or a list as a `yaml` fence. `role` is prefix, suffix, rule, cases or nothing."""
    return fence(f"yaml {role}".strip(), "\n".join(yaml_lines(data)))


def steps_fence(steps: Sequence[NewStep], role: str = "") -> str:
    """Return steps as one `yaml` fence."""
    return yaml_fence(_steps_data(steps), role)


def step_lines(step: NewStep) -> list[str]:
    """Return a step as YAML."""
    return yaml_lines(_step_data(step))


def todo_fence(todo: Todo) -> str:
    """Return a todo as a fence that starts with its reason, as a comment in the code's language."""
    comment = {"js": "// ", "sh": "# "}.get(todo.language, "")
    lines = [comment + " ".join(_visible(todo.reason).split()), *_visible(todo.code).strip("\r\n").splitlines()]
    return fence(f"{todo.language} todo", "\n".join(line.rstrip() for line in lines))


def _visible(text: str) -> str:
    """Return the text without what a UTF-8 file can't hold or a terminal would act on."""
    return re.sub(r"[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]", "\ufffd", text)


def _steps_data(steps: Sequence[NewStep]) -> Value:
    return _step_data(steps[0]) if len(steps) == 1 else list(map(_step_data, steps))


def _step_data(step: NewStep) -> dict[str, Value]:
    before = {"name": step.name, "when": step.when, "service": step.service, "template_vars": step.template_vars}
    after = {
        "request": step.request,
        "extract": {alias: Verbatim(path) for alias, path in step.extract.items()},
        "asserts": list(map(_check_data, step.asserts)),
    }
    return _filled(before) | step.other_keys | _filled(after)


def _filled(keys: dict[str, Value]) -> dict[str, Value]:
    return {key: value for key, value in keys.items() if value}


def _check_data(check: NewCheck) -> Value:
    """Return a check as one line if that needs no quotes around it, and else as a mapping."""
    value = "" if check.value is MISSING else _one_line_value(check.value)
    line = f"{check.path} {_SYMBOLS.get(check.op, check.op)} {value}".rstrip()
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
