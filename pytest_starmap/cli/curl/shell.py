"""Works out the arguments that a shell would give curl. Nothing is run."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from ...masking.names import is_secret_name
from ..names import VariableNames
from ..text import jinja_string
from .commands import Command, Redirection, pipelines_in
from .quoting import Piece, as_bytes, as_word, pieces_of
from .standins import StandIns

_WRAPPERS = ("sudo", "time", "command", "exec")
_HELPERS = {
    ("uuidgen",): "uuid4()",
    ("date", "+%s"): "now_s()",
    ("date", "-u", "+%Y-%m-%dT%H:%M:%SZ"): "format_ts(now_s())",
}
_CHECKS_ITS_INPUT = re.compile(r"grep\b|jq +-\w*e|diff\b|cmp\b")
_PRINTS_MORE_THAN_THE_BODY = re.compile(r"-\w*[wiIo]|--(?:write-out|include|head|output)")
_JQ_PATH = re.compile(r"(?:\.[A-Za-z_]\w*|\.?\[-?\d+\])+")


@dataclass
class CurlCall:
    """One run of curl."""

    arguments: list[str]
    stdin: str | None = None
    extract: dict[str, str] = field(default_factory=dict)  # from `NAME=$(curl ... | jq -r .path)`
    unknown: list[str] = field(default_factory=list)  # the substitutions in it whose output can't be known
    piped_check: str = ""  # a command that tests its output, such as `grep -q ok`


class Shell:
    """Reads one snippet after another, and remembers the variables that they set."""

    def __init__(self, stand_ins: StandIns, read_file: Callable[[str], str]) -> None:
        self.inline_files: dict[str, str] = {}  # the content of each `<(...)`, by the path that stands for it
        self._stand_ins = stand_ins
        self._read_file = read_file
        self._variables: dict[str, str] = {}
        self._unknown: dict[str, str] = {}  # from a stand-in to the command whose output it is
        self._aliases = VariableNames()
        self._calls: list[CurlCall] = []

    def calls(self, code: str) -> list[CurlCall]:
        """Return the runs of curl in a snippet."""
        self._calls = []
        self._output(code)
        for call in self._calls:
            words = self._stand_ins.pattern.findall(" ".join([*call.arguments, call.stdin or ""]))
            call.unknown = list(dict.fromkeys(self._unknown[word] for word in words if word in self._unknown))
        return self._calls

    def _output(self, code: str) -> str | None:
        """Go through the code's commands, and return what the last one prints, if that can be known."""
        output = None
        for pipeline in pipelines_in(code):
            output, known = None, len(self._calls)
            for command in pipeline:
                source = " ".join(command.words)
                if len(self._calls) > known and _CHECKS_ITS_INPUT.match(source):
                    self._calls[-1].piped_check = source
                for assignment in command.assignments:
                    self._assign(*assignment.split("=", 1))
                output = self._command(self._words(command), self._input(command.stdin) if command.stdin else output)
        return output

    def _input(self, redirection: Redirection) -> str:
        kind, source = redirection
        if kind in ("document", "literal"):
            return source if kind == "literal" else self._expanded(source, in_heredoc=True)
        word = self._expanded(source)
        return self._read_file(word) if kind == "file" else f"{word}\n"

    def _words(self, command: Command) -> list[str]:
        words = []
        for source in command.words:
            word = self._expanded(source)
            # A variable that stands alone and unquoted may hold several words, or none.
            words += word.split() if re.fullmatch(r"\$\{?\w+\}?", source) else [word]
        return words

    def _command(self, words: list[str], stdin: str | None) -> str | None:
        """Note a run of curl, and return what the few commands that usually feed it would print."""
        while words and words[0] in _WRAPPERS:
            words = words[1:]
        if words and re.fullmatch(r"(?i)(?:.*/)?curl(?:\.exe)?", words[0]):
            self._calls.append(CurlCall(words[1:], stdin))
            return None
        match words:
            case ["echo", "-n", *texts] | ["printf", "%s", *texts]:
                return " ".join(texts)
            case ["echo", *texts] if not texts or not texts[0].startswith("-"):
                return " ".join(texts) + "\n"
            case ["cat"] | ["cat", "-"]:
                return stdin
            case ["cat", path]:
                return self._read_file(path)
            case ["base64", *flags] if stdin is not None and not self._stand_ins.pattern.search(stdin):
                return _base64(stdin, flags)
        helper = _HELPERS.get(tuple(words))
        return self._stand_ins.new(helper) if helper else None

    def _assign(self, name: str, source: str) -> None:
        known = len(self._calls)
        value = self._expanded(source)
        if len(self._calls) == known + 1 and (path := _extracted_path(source)):
            alias = self._aliases.new(name)
            self._calls[-1].extract[alias] = path
            value = self._stand_ins.new(alias)
        elif value and is_secret_name(name) and not self._stand_ins.pattern.search(value):
            value = self._stand_ins.for_secret(name, value)
        self._variables[name] = value

    def _expanded(self, source: str, in_heredoc: bool = False) -> str:
        return "".join(map(self._value, pieces_of(source, in_heredoc)))

    def _value(self, piece: Piece) -> str:
        if piece.kind == "text":
            return piece.text
        if piece.kind == "variable":
            return self._variable(piece.text)
        output = self._output(piece.text)
        if output is None:
            output = self._unknowable(f"$({piece.text})")
        if piece.kind == "output":
            return self._stand_ins.trimmed(output)
        path = f"/dev/fd/{len(self.inline_files) + 100}"
        self.inline_files[path] = output
        return path

    def _variable(self, reference: str) -> str:
        match = re.fullmatch(r"(\w+)(?::?[-=](.*)|:?\?.*)?", reference, re.DOTALL)
        if not match or match[1].isdecimal():
            return self._unknowable(f"${{{reference}}}")
        name, default = match[1], match[2] and self._expanded(match[2])
        if name in self._variables:
            return self._variables[name]
        if default and self._stand_ins.pattern.search(default):
            return self._unknowable(f"${{{reference}}}")
        arguments = [name] if default is None else [name, default]
        return self._stand_ins.new(f"getenv({', '.join(map(jinja_string, arguments))})", env_name=name)

    def _unknowable(self, source: str) -> str:
        word = self._stand_ins.new("'TODO'")
        self._unknown[word] = source
        return word


def _base64(text: str, flags: list[str]) -> str | None:
    if not {"-d", "-D", "--decode"}.intersection(flags):
        return base64.b64encode(as_bytes(text)).decode()
    try:
        return as_word(base64.b64decode(text))
    except ValueError:
        return None


def _extracted_path(source: str) -> str | None:
    """Return the path to what `$(curl ...)` or `$(curl ... | jq -r .a.b)` gives, or None for any other use."""
    pieces = [piece for piece in pieces_of(source) if piece.text]
    if [piece.kind for piece in pieces] != ["output"]:
        return None
    match pipelines_in(pieces[0].text):
        case [[Command(words)]] if not any(map(_PRINTS_MORE_THAN_THE_BODY.fullmatch, words)):
            return "response.body_text|trim"
        case [[_, Command(["jq", *arguments])]]:
            query = " ".join(word.strip("'\"") for word in arguments if word not in ("-r", "--raw-output"))
            if _JQ_PATH.fullmatch(query):
                return "response.body_json" + re.sub(r"\.?\[(-?\d+)\]", r".\1", query)
    return None
