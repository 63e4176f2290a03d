"""Imports curl commands: a task for each."""

from __future__ import annotations

import re
from pathlib import Path

from ...errors import Fault, Faults
from ..inputs import InputFile
from ..names import UniqueNames, request_title, snake_case
from ..records import NewFile, NewStep, NewSuite, NewTask, Todo
from .bodies import Bodies
from .files import LocalFiles
from .options import REROUTING, option_groups
from .shell import CurlCall, Shell
from .snippets import Snippet, find_snippets
from .standins import StandIns
from .transfer import Transfer


def read_curl(file: InputFile, folder: Path) -> NewSuite:
    """Return the suite for a file of curl commands. It will be written to `folder`."""
    return _CurlImport(file, folder).suite()


class _CurlImport:
    def __init__(self, file: InputFile, folder: Path) -> None:
        self._file = file
        self._suite = NewSuite()
        self._stand_ins = StandIns(self._suite.env)
        self._files = LocalFiles(file.folder, folder, self._stand_ins)
        self._shell = Shell(self._stand_ins, self._files.content)
        self._names = UniqueNames("request")
        self._jar_writers: dict[str, list[str]] = {}  # the tasks that saved their cookies in each file

    def suite(self) -> NewSuite:
        tasks, faults = [], []
        for snippet in find_snippets(self._file):
            try:
                tasks += self._tasks(snippet)
            except Fault as fault:
                if not snippet.problem and "curl" not in snippet.code.lower():
                    continue  # output or prose that only looks like an assignment
                faults.append(self._file.fault(fault.cause, fault.fix, snippet.line))
                tasks.append(self._unread(snippet, fault))
        if not tasks:
            raise self._file.fault("there is no curl command in it", "paste one or more that start with `curl`")
        if len(faults) == len(tasks):
            raise Faults(faults)
        self._suite.files.append(NewFile(f"{snake_case(self._file.stem) or 'curl'}.star.md", tasks))
        if self._files.missing:
            self._suite.remarks.append(f"The tasks need files that are not there: {', '.join(self._files.missing)}")
        return self._suite

    def _unread(self, snippet: Snippet, fault: Fault) -> NewTask:
        """Return a task that keeps the place of a command. Its text is left out, since it may hold a credential."""
        todo = Todo(f"Line {snippet.line} was not imported: {'; '.join(filter(None, (fault.cause, fault.fix)))}.")
        name = self._names.new(snippet.title or f"line {snippet.line}")
        return NewTask(name, description=snippet.title, todos=[todo], skip="the command could not be imported")

    def _tasks(self, snippet: Snippet) -> list[NewTask]:
        if snippet.problem:
            raise snippet.problem
        tasks = [self._task(call, snippet.title) for call in self._shell.calls(snippet.code)]
        if snippet.calls_curl and not tasks:
            raise Fault("curl is run in a way that can't be followed", "give the command a line of its own")
        if snippet.remark and tasks:
            self._suite.remarks.append(f"Line {snippet.line}: {snippet.remark}.")
        return tasks

    def _task(self, call: CurlCall, title: str) -> NewTask:
        piped = {"-": call.stdin, "/dev/stdin": call.stdin, **self._shell.inline_files}
        bodies = Bodies(piped, self._files, self._stand_ins)
        transfers = [
            Transfer(options, bodies, self._files, self._stand_ins) for options in option_groups(call.arguments)
        ]
        requests = [request for transfer in transfers for request in transfer.requests()]
        method, url = requests[0].get("method", "GET"), self._stand_ins.pattern.sub("", requests[0]["url"])
        is_heading = 0 < len(title.split()) <= 8 and not re.search(r"[=@]|://|\d{4}", title)
        task = NewTask(self._names.new(title if is_heading else request_title(method, url)), description=title)
        task.steps = [NewStep(self._stand_ins.restored_request(request)) for request in requests]
        task.steps[-1].extract = call.extract
        for transfer in transfers:
            task.todos += [Todo(f"curl's option --{name} is not carried over.") for name in transfer.not_honoured()]
            if not REROUTING.isdisjoint(transfer.not_honoured()):
                task.skip = "curl would have reached the server by another way"
            self._share_cookies(transfer, task)
        if placeholder := re.search(r"\{+[\w.-]+\}+|<[\w .-]+>", url):
            task.todos.append(Todo(f"The URL has the placeholder {placeholder[0]}. Put a value there."))
        if call.piped_check:
            task.todos.append(Todo("The answer went to a command that checks it.", call.piped_check, "sh"))
        for source in call.unknown:
            task.todos.append(Todo("The request has 'TODO' where the shell put the value of this.", source, "sh"))
            task.skip = "a value is missing from the request"
        return task

    def _share_cookies(self, transfer: Transfer, task: NewTask) -> None:
        """Make a task that reads a cookie file need those that wrote it, whose cookies it then starts with."""
        for jar in transfer.jars_read:
            if jar in self._jar_writers:
                task.needs += [name for name in self._jar_writers[jar] if name not in (task.name, *task.needs)]
            elif jar != transfer.jar_written:
                task.todos.append(Todo(f"curl's option --cookie reads the file {jar}, which is not carried over."))
        if transfer.jar_written:
            self._jar_writers[transfer.jar_written] = [task.name]
