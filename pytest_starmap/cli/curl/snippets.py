"""Finds the shell commands in pasted text, which may also hold prompts, prose, Markdown and output.

A command as people paste it often is not quite one that a shell would take. Each comes out mended, as one line of bash.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...errors import Fault
from ..inputs import InputFile
from .windows import windows_command

# What may stand before a command: a list's bullet, and the prompt of bash, zsh, PowerShell or cmd.exe.
_PROMPT = re.compile(
    r"[^\S\n]*(?:(?:[-*]|\d+[.)]) +)?"
    r"(?:(?:\[?[\w.-]+@[\w.-]+[^$#\n]*?(?:[$#]| %)|PS [^>\n]*>|[A-Z]:\\[^>\n]*>|\$(?=\s|curl)|[%>❯➜])[^\S\n]*)?"
)
_CURL = r"(?:[\w/.-]*/|\$\{?)?(?i:curl)(?:\.exe|\})?\s"
_ASSIGNMENT = r"(?:(?:export|local|readonly) +)?[A-Za-z_]\w*="
_STARTS = re.compile(
    rf"(?:(?:sudo|time|command|exec|if|then|do|!) +)*{_CURL}|{_ASSIGNMENT}"
    rf"|(?:echo|printf|cat|cd|jq) [^\n]*?[|&;] *{_CURL}"
)
_SENTENCE = re.compile(r"curl +[A-Za-z]+(?<!localhost) +[A-Za-z]|curl +(?:--version|-V|--help|-h)\b")
_MENTION = re.compile(r"(?i)\bcurl(?:\.exe|\})? +(?:--?\w|[\"']?(?:https?://|\$|localhost|[\w.-]+:\d))")
_INLINE_CODE = re.compile(r"(?<!`)`(?:\$ )?(curl [^`\n]*[/$][^`\n]*)`")
_TITLE = re.compile(r"[^\S\n]*(?:#+(?!!)|//|::|(?i:rem) )(.*)")
_TOKEN = re.compile(
    r"""(?P<joint>\\\n(?:>[ ])?)"""
    r"""|(?P<gap>\\[^\S\n]+(?:\#.*)?\n | (?<=\s)`[^\S\n]*\n | (?<=\s)\\[ ]+(?=-) | (?<=\s)\\\Z | [^\S\n]"""
    r"""  | \n\s*(?=--?[A-Za-z]) | (?:(?<=\|)|(?<=&&))\s*\n)"""
    r"""|(?P<comment>(?<=\s)\#.*)"""
    r"""|(?P<heredoc>(?<!<)<<-?[ ]*['"\\]?(?P<word>\w+)['"]?)"""
    r"""|(?P<placeholder>(?<!<)<[A-Za-z][\w .:-]*(?<=\w)>)"""
    r"""|(?P<ampersand>(?<=[^\s&<>|])&(?=[^\s&>])(?!curl\b))"""
    r"""|(?P<quoted>\$'(?:[^'\\]|\\[\s\S])*+' | '[^']*' | "(?:[^"\\]|\\[\s\S])*+")"""
    r"""|(?P<unclosed>['"])"""
    r"""|(?P<typographic>(?<=\s)[“”‘’]|(?<=\s)[–—](?=[-\w]))"""
    r"""|\\.|[\s\S]""",
    re.VERBOSE,
)
_PROBLEMS = {
    "unclosed": ("is never closed", "paste the whole command"),
    "typographic": ("comes from a word processor", "type a plain quote or hyphen in its place"),
}


@dataclass(frozen=True, slots=True)
class Snippet:
    """One command, or a pipeline. If it can't be read, `problem` says why."""

    line: int
    code: str = ""
    title: str = ""  # the comment or heading above it
    problem: Fault | None = None
    remark: str = ""

    @property
    def calls_curl(self) -> bool:
        """Whether it looks like a run of curl, and not like a variable that holds the start of one."""
        return bool(_MENTION.search(self.code)) and not re.match(rf"{_ASSIGNMENT}[\"']curl", self.code)


def find_snippets(file: InputFile) -> list[Snippet]:
    """Return the commands that call curl or set a variable."""
    # `# curl` is a command that is commented out, unless there is no other: then the `#` is root's prompt.
    return list(_snippets(file.text)) or list(_snippets(re.sub(r"(?m)^(\s*)# *(?=curl )", r"\1", file.text)))


def _snippets(text: str) -> Iterator[Snippet]:
    at, line, title = 0, 1, ""
    while at < len(text):
        end = _line_end(text, at)
        start = prompt.end() if (prompt := _PROMPT.match(text, at)) else at
        if _STARTS.match(text, start) and not _SENTENCE.match(text, start):
            if windows := windows_command(text, start):
                code, end = windows
                yield Snippet(line, code, title)
            else:
                snippet, after = _bash_command(text, start, line, title)
                # A line of output or prose may look like an assignment with a stray quote.
                if not snippet.problem or "curl" in text[start:end]:
                    end = after
                    yield snippet
            title = "" if "curl" in text[start:end] else title
        elif comment := _TITLE.match(text, at, end):
            title = "" if _MENTION.search(comment[1]) else comment[1].strip()
        elif spans := _INLINE_CODE.findall(text, at, end):
            yield from (_bash_command(span, 0, line, title)[0] for span in spans)
        elif _MENTION.search(text, at, end) and "/" in text[at:end]:
            yield Snippet(line, problem=Fault("curl stands inside other text", "give the command a line of its own"))
        line += text.count("\n", at, end + 1)
        at = end + 1


def _line_end(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end


def _bash_command(text: str, start: int, line: int, title: str) -> tuple[Snippet, int]:
    """Return the command that starts here, and where it ends."""
    pieces, heredoc, remark, depth, end = [], "", "", 0, len(text)
    for token in _TOKEN.finditer(text, start):
        piece, kind = token[0], token.lastgroup or ""
        if kind in _PROBLEMS:
            problem = Fault(f"`{piece}` {_PROBLEMS[kind][0]}", _PROBLEMS[kind][1])
            return Snippet(line, title=title, problem=problem), _line_end(text, token.end())
        if piece == "\n" and depth <= 0:
            end = token.start()
            break
        depth += {"(": 1, ")": -1}.get(piece, 0)
        heredoc = token["word"] or heredoc
        if kind == "ampersand":
            remark = "an unquoted `&` was read as text; a shell would have ended the command there"
        mended = {"joint": "", "gap": " ", "comment": "", "placeholder": f"'{piece}'", "ampersand": "'&'"}
        pieces.append(mended.get(kind, piece))
    if heredoc:
        closer = re.compile(rf"(?m)^[^\S\n]*{heredoc}[^\S\n]*$").search(text, end)
        if not closer:
            return Snippet(
                line, title=title, problem=Fault(f"no line `{heredoc}` ends the here-document", "add it")
            ), end
        pieces.append(f"{text[end : closer.start()]}{heredoc}\n")
        end = closer.end()
    # The rest of an `if` or a loop is on other lines, and does not change what curl sends.
    code = re.sub(r"\A(?:(?:if|then|do|!) +)+|; *(?:then|do|done|fi) *\Z", "", "".join(pieces))
    return Snippet(line, code, title, remark=remark), end
