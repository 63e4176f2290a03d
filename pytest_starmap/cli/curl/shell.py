"""Works out the arguments that a shell would give curl. Nothing is run.

tree-sitter finds the commands, pipes, redirections and substitutions. Words are expanded from the text itself, since
the grammar splits some in the wrong place, such as `$BASE/users/$ID/posts`.
"""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from ...errors import Fault
from ...masking.names import is_secret_name
from ..names import VariableNames
from ..text import jinja_string
from .quoting import Piece, as_bytes, as_word, pieces_of
from .standins import StandIns

_PARSER = Parser(Language(tree_sitter_bash.language()))
_WRAPPERS = ("sudo", "time", "command", "exec")
_HELPERS = {
    ("uuidgen",): "uuid4()",
    ("date", "+%s"): "now_s()",
    ("date", "-u", "+%Y-%m-%dT%H:%M:%SZ"): "format_ts(now_s())",
}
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
        """Go through the code's statements, and return what the last one prints, if that can be known."""
        root = _PARSER.parse(as_bytes(code)).root_node
        if root.has_error and "curl" in code:
            raise Fault("this is not a valid shell command", "put the URL and each value in single quotes")
        outputs = [self._statement(node, None) for node in root.named_children]
        return outputs[-1] if outputs else None

    def _statement(self, node: Node, stdin: str | None) -> str | None:
        if node.type == "variable_assignment":
            self._assign(*_text(node).split("=", 1))
            return None
        if node.type == "pipeline":
            return self._pipeline(node.named_children, stdin)
        if node.type in ("command", "redirected_statement"):
            return self._redirected(node, stdin)
        for child in node.named_children:
            self._statement(child, None)
        return None

    def _pipeline(self, stages: list[Node], stdin: str | None) -> str | None:
        for stage in stages:
            if self._calls and re.match(r"grep\b|jq +-\w*e|diff\b|cmp\b", _text(stage)):
                self._calls[-1].piped_check = _text(stage)
            stdin = self._statement(stage, stdin)
        return stdin

    def _redirected(self, node: Node, stdin: str | None) -> str | None:
        body = node.child_by_field_name("body") or node
        redirects = [child for child in node.named_children if child.type.endswith("_redirect")]
        if body is not node and body.type != "command":
            # The grammar hangs the redirections of a pipeline's last command on the whole.
            if body.type not in ("pipeline", "list"):
                return self._statement(body, stdin)
            *before, last = body.named_children
            stdin, body = self._pipeline(before, stdin), last
        words = [child for child in body.named_children if child.type not in ("variable_assignment", "comment")]
        redirects += [child for child in words if child.type.endswith("_redirect") and child not in redirects]
        arguments = self._words([child for child in words if child not in redirects])
        later: list[Node] = []
        for redirect in redirects:
            stdin = self._input(redirect, stdin)
            arguments += self._words(redirect.children_by_field_name("destination")[1:])
            arguments += self._words(redirect.children_by_field_name("argument"))
            later += [child for child in redirect.named_children if child.type in ("pipeline", "command")]
        return self._pipeline(later, self._command(arguments, stdin))

    def _input(self, redirect: Node, stdin: str | None) -> str | None:
        """Return a command's standard input after this redirection."""
        if redirect.type == "herestring_redirect":
            return " ".join(self._words(redirect.named_children)) + "\n"
        if redirect.type == "heredoc_redirect":
            opener, _, rest = _text(redirect).partition("\n")
            content = rest[: rest.rfind("\n") + 1]
            content = re.sub(r"(?m)^\t+", "", content) if opener.startswith("<<-") else content
            return content if re.match(r"""<<-? *['"\\]""", opener) else self._expanded(content, in_heredoc=True)
        if _text(redirect).startswith("<"):
            return self._read_file(" ".join(self._words(redirect.children_by_field_name("destination")[:1])))
        return stdin

    def _words(self, nodes: list[Node]) -> list[str]:
        words = []
        for source in _adjacent_joined(nodes):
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


def _text(node: Node) -> str:
    return as_word(node.text or b"")


def _adjacent_joined(nodes: list[Node]) -> Iterator[str]:
    """Yield the source of each word, which is all the nodes that have no space between them."""
    word, end = "", -1
    for node in nodes:
        if word and node.start_byte != end:
            yield word
            word = ""
        word, end = word + _text(node), node.end_byte
    if word:
        yield word


def _base64(text: str, flags: list[str]) -> str | None:
    if not {"-d", "-D", "--decode"}.intersection(flags):
        return base64.b64encode(as_bytes(text)).decode()
    try:
        return as_word(base64.b64decode(text))
    except ValueError:
        return None


def _extracted_path(source: str) -> str | None:
    """Return the path to what `$(curl ...)` or `$(curl ... | jq -r .a.b)` gives, or None for any other use."""
    match [piece for piece in pieces_of(source) if piece.text]:
        case [Piece("output", code)]:
            (statement,) = _PARSER.parse(as_bytes(code)).root_node.named_children[:1]
        case _:
            return None
    if statement.type == "command":
        return (
            None if re.search(r"\s(?:-\w*[wiIo]|--write-out|--include|--output)\b", code) else "response.body_text|trim"
        )
    stages = statement.named_children
    jq = re.fullmatch(r"""jq +(?:(?:-r|--raw-output) +)?['"]?(\S+?)['"]?(?: +-r)?""", _text(stages[-1]))
    if len(stages) != 2 or not jq or not _JQ_PATH.fullmatch(jq[1]):
        return None
    return "response.body_json" + re.sub(r"\.?\[(-?\d+)\]", r".\1", jq[1])
