"""Imports an OpenAPI or Swagger document: a starmap for each tag, and a task for each operation."""

from __future__ import annotations

import re
from pathlib import Path

from ...contracts.openapi.document import ApiDocument, Operation
from ...errors import Fault, Source
from ...values.data import as_text
from ..inputs import InputFile, path_from
from ..names import UniqueNames, listed, snake_case
from ..records import NewCheck, NewFile, NewStep, NewSuite, NewTask, Todo
from .access import Access
from .operations import MadeUpValues, OperationRequest

_READING = ("GET", "HEAD", "OPTIONS")
# Some APIs change data with a GET, and say so in its name.
_VERBS = "delete|remove|reset|log_?out|sign_?out|revoke|cancel|shutdown|restart"
_CHANGING = re.compile(rf"(?:{_VERBS})(?:_.*)?|.*_(?:{_VERBS})")


def read_openapi(file: InputFile, folder: Path) -> NewSuite:
    """Return the suite for an API document. It will be written to `folder`."""
    document = ApiDocument(Source(file.name, file.text.split("\n"), file.folder))
    suite = NewSuite()
    if file.path:
        document_path = path_from(folder, file.path)
    else:
        document_path = "openapi.json" if file.text.lstrip().startswith("{") else "openapi.yaml"
        suite.data_files[document_path] = file.text.encode()
    access = Access(document, suite.env, document_path)
    made_up = MadeUpValues(suite.env)
    file_names = UniqueNames("default")
    for tag, operations in _by_tag(document).items():
        names = UniqueNames("operation")
        tasks = [NewTask(names.new(_title(operation)), description=_description(operation)) for operation in operations]
        for task, operation in zip(tasks, operations, strict=True):
            _fill(task, document, operation, access, made_up)
        suite.files.append(NewFile(f"{file_names.new(tag)}.star.md", tasks))
    if access.lacks_host:
        suite.remarks.append("The document names no host. Put the server's address into `base_url` in env.yaml.")
    if access.credentials:
        suite.remarks.append(f"Put real credentials into env.yaml: {', '.join(access.credentials)}.")
    if keys := [reader.code.removeprefix("env.") for reader in made_up.readers.values()]:
        suite.remarks.append(f"Where a path's value has no example, env.yaml has a made-up one: {listed(keys)}.")
    return suite


def _by_tag(document: ApiDocument) -> dict[str, list[Operation]]:
    """Return the operations by their first tag."""
    groups: dict[str, list[Operation]] = {}
    for operation in document.operations:
        tags = operation.node["tags"].elements()
        groups.setdefault(as_text(tags[0].value) if tags else "default", []).append(operation)
    return groups


def _title(operation: Operation) -> str:
    stated = operation.node["operationId"]
    return as_text(stated.value) if stated.exists else operation.name


def _description(operation: Operation) -> str:
    stated = next((node.value for key in ("summary", "description") if (node := operation.node[key]).exists), "")
    return as_text(stated).strip().partition("\n\n")[0]


def _fill(task: NewTask, document: ApiDocument, operation: Operation, access: Access, made_up: MadeUpValues) -> None:
    """Give the task its step, its todos and its reason to be skipped."""
    try:
        request = OperationRequest(document, operation, made_up, access.provided(operation))
        task.steps.append(NewStep(request.fields, _status_checks(operation), service=access.service(operation)))
    except Fault as fault:
        # A flaw in one operation, such as a reference that leads nowhere, should not cost all the others.
        task.todos.append(Todo(f"{operation.name} was not imported: {fault.cause}."))
        task.skip = "the operation could not be imported"
        return
    task.todos += request.todos
    task.todos += [Todo(f"The security scheme {name} is not carried over.") for name in access.unsupported(operation)]
    last_name = re.sub(r"\{[^/]*\}", "", operation.path).rstrip("/").rpartition("/")[2]
    if operation.method not in _READING or _CHANGING.fullmatch(snake_case(last_name)):
        task.skip = "it changes data, so look at it before you remove this line"


def _status_checks(operation: Operation) -> list[NewCheck]:
    """Return a check for the documented successes, or else for the documented redirects."""
    documented = operation.responses()
    if "2XX" in documented:
        return []  # as any step must
    for kind in "23":
        if statuses := [int(status) for status in documented if re.fullmatch(rf"{kind}\d\d", status)]:
            check = NewCheck("response.status", "in", statuses)
            return [check if len(statuses) > 1 else NewCheck("response.status", "eq", statuses[0])]
    return []
