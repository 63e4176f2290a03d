"""The `starmap` command: its arguments, its output and its exit code."""

from __future__ import annotations

import argparse
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..errors import Fault, Faults
from .inputs import InputFile
from .names import listed
from .printing import print_fault
from .records import NewSuite
from .writer import ENV_FILE, write_suite

_FORMATS = {
    "curl": "curl commands, as copied from a browser, from API docs or from a failure report",
    "postman": "a Postman collection, version 2.0 or 2.1",
    "har": "a browser's recording of its requests",
    "openapi": "a Swagger 2.0 or OpenAPI 3 document",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit code: 0 if all went well, 1 after a fault, and 2 for wrong arguments."""
    arguments = _parser().parse_args(argv)
    try:
        return _import(arguments) if arguments.command == "import" else _draft(arguments)
    except Fault as fault:
        print_fault(fault)
    except Faults as error:
        for each in error.faults:
            print_fault(each)
    except KeyboardInterrupt:
        return 130
    return 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="starmap", description="Write starmaps. To run them, use pytest.")
    commands = parser.add_subparsers(dest="command", required=True)

    importing = commands.add_parser("import", help="turn curl, Postman, HAR or OpenAPI into starmaps")
    formats = importing.add_subparsers(dest="format", required=True)
    for name, summary in _FORMATS.items():
        one = formats.add_parser(name, help=summary, description=f"Import {summary}.")
        one.add_argument("file", metavar="FILE", help="the file to import, or - for standard input")
        one.add_argument("-o", dest="folder", metavar="DIR", type=Path, required=True, help="the folder to write to")
        if name == "postman":
            one.add_argument("--env", metavar="FILE", help="an exported Postman environment")

    drafting = commands.add_parser("draft", help="turn prose into steps with a language model")
    drafting.add_argument("files", metavar="FILE", nargs="+", type=Path, help="a starmap, which is edited in place")
    drafting.add_argument("--url", required=True, help="an OpenAI-compatible endpoint; its key is in OPENAI_API_KEY")
    drafting.add_argument("--model", metavar="NAME", required=True, help="the model to ask")
    return parser


def _draft(arguments: argparse.Namespace) -> int:
    from .draft import draft_files

    return draft_files(arguments.files, arguments.url, arguments.model)


def _import(arguments: argparse.Namespace) -> int:
    suite = _read(arguments)
    paths = write_suite(suite, arguments.folder)
    print("\n".join(_summary(suite, arguments.folder, paths)))
    return 0


def _summary(suite: NewSuite, folder: Path, paths: list[str]) -> Iterator[str]:
    """Yield the lines that say what was written, what is left to do, and how to run it."""
    tasks = suite.all_tasks()
    yield f"Wrote {_counted(len(tasks), 'task')} to {folder}: {listed(paths)}"
    yield from suite.remarks
    if skipped := sum(task.skip is not None for task in tasks):
        yield f"{_counted(skipped, 'task')} will be skipped until you remove the line `# skip:`."
    if unfinished := [task for task in tasks if task.todos]:
        todos = _counted(sum(len(task.todos) for task in unfinished), "todo")
        yield f"{todos} in {_counted(len(unfinished), 'task')}. A task can't pass while it has a `todo` fence."
    else:
        yield "0 todos."
    yield "Run:"
    yield f"  pytest {shlex.quote(str(folder))} --starmap-env-file={shlex.quote(str(folder / ENV_FILE))}"


def _read(arguments: argparse.Namespace) -> NewSuite:
    file = InputFile.read(arguments.file)
    # Each importer loads only when it is asked for, since some bring a parser of their own.
    if arguments.format == "curl":
        from .curl import read_curl

        return read_curl(file, arguments.folder)
    if arguments.format == "har":
        from .har import read_har

        return read_har(file)
    if arguments.format == "openapi":
        from .openapi import read_openapi

        return read_openapi(file, arguments.folder)
    from .postman import read_postman

    return read_postman(file, InputFile.read(arguments.env) if arguments.env else None)


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
