"""Turns a command for Windows' cmd.exe, such as a browser's "Copy as cURL (cmd)", into one for bash."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator

_COMMAND = re.compile(r"(?:\^[^\S\n]*\n\n?|.)+")
_BROWSER_ESCAPE = re.compile(r'\^"|\^%\^|\^&\w+=')
# After a percent-escape, such letters are more of a URL.
_VARIABLE = re.compile(r"(?<!%[0-9A-F]{2})%([A-Z_]{3}[A-Z0-9_]*)%")
# cmd.exe has no single quotes, so these count only before the first.
_SIGNS = re.compile(rf"""[^']*?(?:\s\^"|\^%\^|\^&\w+=|\s\^[^\S\n]*\n|{_VARIABLE.pattern})""")


def windows_command(text: str, start: int) -> tuple[str, int] | None:
    """Return the command that starts here as bash, and where it ends, or None if it is not for cmd.exe."""
    command = _COMMAND.match(text, start)
    if not command or not command[0].startswith("curl") or not _SIGNS.match(command[0]):
        return None
    if command[0].endswith("\\"):
        return None
    is_copied = _BROWSER_ESCAPE.search(command[0]) is not None
    quote = shlex.quote if is_copied else _with_variables
    return " ".join(map(quote, _arguments(_unescaped(command[0], is_copied)))), command.end()


def _unescaped(command: str, is_copied: bool) -> str:
    """Return what cmd.exe passes on. Browsers mean a caret as an escape even between quotes, where cmd.exe does not."""
    pieces, is_quoted = [], False
    for token in re.findall(r"\^[^\S\n]*\n\n?|\^.|.", command):
        if "\n" in token:
            pieces.append("\n" if token.endswith("\n\n") and is_copied else "")
        elif token[0] == "^" and (is_copied or not is_quoted):
            pieces.append(token[1:])
        elif token in "&|>" and not is_quoted and not (is_copied and pieces[-1] != " "):
            break
        else:
            pieces.append(token)
            is_quoted ^= token.endswith('"')
    return "".join(pieces)


def _arguments(line: str) -> Iterator[str]:
    """Split a command line as a Windows program does: backslashes count as escapes only before a quote."""
    argument: list[str] = []
    is_quoted = False
    at = 0
    while token := re.compile(r'\\*"|\\+|[^\\"\s]+|\s').match(line, at):
        text, at = token[0], token.end()
        if text.isspace() and not is_quoted:
            if argument:
                yield "".join(argument)
            argument = []
        elif not text.endswith('"'):
            argument.append(text)
        else:
            pairs, is_escaped = divmod(len(text) - 1, 2)
            argument.append("\\" * pairs)
            is_doubled = is_quoted and not is_escaped and line.startswith('"', at)
            if is_escaped or is_doubled:
                argument.append('"')
                at += is_doubled
            else:
                is_quoted = not is_quoted
    if argument:
        yield "".join(argument)


def _with_variables(argument: str) -> str:
    """Quote an argument for bash, with `${NAME}` for each `%NAME%`."""
    pieces = _VARIABLE.split(argument)
    return "".join(f'"${{{piece}}}"' if index % 2 else shlex.quote(piece) for index, piece in enumerate(pieces))
