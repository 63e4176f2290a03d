"""Splits shell code into its pipelines and commands, with tree-sitter's grammar of bash."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from ...errors import Fault
from .quoting import skeleton

_PARSER = Parser(Language(tree_sitter_bash.language()))


class Redirection(NamedTuple):
    """A command's standard input: `< FILE`, `<<< WORD`, or a here-document, which may be literal."""

    kind: Literal["file", "word", "document", "literal"]
    source: str


@dataclass
class Command:
    """A simple command, or with no words, assignments. All text is as it was written, with its quotes."""

    words: list[str] = field(default_factory=list)
    assignments: list[str] = field(default_factory=list)
    stdin: Redirection | None = None


def pipelines_in(code: str) -> list[list[Command]]:
    """Return the pipelines in the order in which they stand. A command that stands alone is a pipeline of one."""
    root = _PARSER.parse(skeleton(code).encode()).root_node
    if root.has_error:
        raise Fault("this is not a valid shell command", "put the URL and each value in single quotes")
    return list(_Reader(code).pipelines(root))


class _Reader:
    """Reads the text of the skeleton's nodes from the code itself."""

    def __init__(self, code: str) -> None:
        self._code = code

    def _text(self, node: Node) -> str:
        return self._code[node.start_byte : node.end_byte]

    def pipelines(self, node: Node) -> Iterator[list[Command]]:
        if node.type == "variable_assignment":
            yield [Command(assignments=[self._text(node)])]
        elif node.type == "command":
            yield [self._command(node)]
        elif node.type == "pipeline":
            yield [command for stage in node.named_children for each in self.pipelines(stage) for command in each]
        elif node.type == "redirected_statement":
            yield from self._redirected(node)
        else:
            for child in node.named_children:
                yield from self.pipelines(child)

    def _command(self, node: Node) -> Command:
        command = Command()
        for child in node.named_children:
            if child.type.endswith("_redirect"):
                self._redirect(child, command)
            elif child.type != "variable_assignment":  # before a command, one does not reach its arguments
                command.words.append(self._text(child))
        return command

    def _redirected(self, node: Node) -> list[list[Command]]:
        """Read a statement with redirections, which belong to its last command."""
        body = node.child_by_field_name("body")
        pipelines = (list(self.pipelines(body)) if body else []) or [[Command()]]
        for redirect in node.named_children:
            if redirect.type.endswith("_redirect"):
                self._redirect(redirect, pipelines[-1][-1])
                # The grammar puts all that follows `<<END` on its line into the redirection.
                for child in redirect.named_children:
                    if child.type == "pipeline":
                        pipelines[-1] += next(self.pipelines(child))
                    elif child.type in ("command", "list"):
                        pipelines += self.pipelines(child)
        return pipelines

    def _redirect(self, node: Node, command: Command) -> None:
        text = self._text(node)
        targets = list(map(self._text, node.children_by_field_name("destination")))
        command.words += [*targets[1:], *map(self._text, node.children_by_field_name("argument"))]
        if node.type == "herestring_redirect":
            command.stdin = Redirection("word", text.removeprefix("<<<").strip())
        elif node.type == "heredoc_redirect":
            opener, _, rest = text.partition("\n")
            lines = rest[: rest.rfind("\n") + 1]
            lines = re.sub(r"(?m)^\t+", "", lines) if opener.startswith("<<-") else lines
            command.stdin = Redirection("literal" if re.match(r"""<<-? *['"\\]""", opener) else "document", lines)
        elif text.startswith("<") and targets:
            command.stdin = Redirection("file", targets[0])
