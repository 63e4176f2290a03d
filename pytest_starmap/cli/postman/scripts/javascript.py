"""Parses JavaScript with tree-sitter, and reads the tree's leaves."""

from __future__ import annotations

import functools
import textwrap
from collections.abc import Iterator

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

from ..logic.terms import Untranslatable

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}


@functools.lru_cache(maxsize=64)
def parse(code: str) -> Node:
    """Return the tree of a script. The scripts of folders recur for each request, so trees are kept."""
    return Parser(Language(tree_sitter_javascript.language())).parse(code.encode(errors="replace")).root_node


def source_of(node: Node) -> str:
    return (node.text or b"").decode()


def statement_source(node: Node) -> str:
    """Return a statement as it was written, without the indentation of its place."""
    first, _, rest = source_of(node).partition("\n")
    return f"{first}\n{textwrap.dedent(rest)}".strip()


def children(node: Node) -> list[Node]:
    """Return a node's parts without punctuation and comments."""
    return [child for child in node.named_children if child.type != "comment"]


def descendants(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        yield (current := waiting.pop())
        waiting += current.named_children


def part(node: Node, name: str) -> Node:
    """Return a part that the grammar demands."""
    if (found := node.child_by_field_name(name)) is None:
        raise Untranslatable(f"this form of {noun_for(node)}")
    return found


def noun_for(node: Node) -> str:
    return node.type.replace("_", " ")


def piece_text(node: Node) -> str:
    """Return the text of a fragment or an escape sequence of a string."""
    text = source_of(node)
    if node.type != "escape_sequence":
        return text
    if text[1] in "xu" and len(text) > 2 and (code := int(text[2:].strip("{}"), 16)) <= 0x10FFFF:
        return chr(code)
    return _ESCAPES.get(text[1:], text[1:])


def string_value(node: Node) -> str:
    # An emoji may be written as two escapes, which UTF-16 joins.
    text = "".join(map(piece_text, node.named_children))
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def number_value(node: Node) -> int | float:
    text = source_of(node).replace("_", "").removesuffix("n")
    if text[:2].lower() in ("0x", "0o", "0b"):
        return int(text, 0)
    if (number := float(text)) == float("inf"):
        raise Untranslatable("an endless number")
    return int(text) if text.isdigit() else number
