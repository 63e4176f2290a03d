"""Which variables, and which parts of them, end up in an expression's value.

Jinja is imported only for an expression that is more than a name with keys, since importing it is slow.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..masking.names import Names

if TYPE_CHECKING:
    from jinja2.nodes import Node

# A variable and the keys into it, such as ("env", "admin", "pw"). `*` is a key that only the run can know.
Reference = tuple[str, ...]
GETENV = "getenv()"  # the first part of a reference to an environment variable
# The filters that only choose among a list's elements, with the keys that they go down by.
_CHOOSING: dict[str, Reference] = {"first": ("*",), "last": ("*",), "list": (), "selectattr": (), "rejectattr": ()}
_DOTTED = re.compile(r"(?:template_vars\.)?([^\W\d]\w*(?:\.\w+)*)")


@functools.lru_cache(maxsize=4096)
def _tree(text: str) -> Node:
    import jinja2

    (output,) = jinja2.Environment().parse(f"{{{{ {text} }}}}").iter_child_nodes()
    return next(output.iter_child_nodes())


def plain_reference(text: str) -> Reference | None:
    """Return the reference that an expression is, if it is nothing more, as with `user.pw`."""
    if dotted := _DOTTED.fullmatch(text):
        return tuple(dotted[1].split("."))
    return _chain(_tree(text))


def references_in(text: str) -> list[Reference]:
    """Return what goes into an expression's value."""
    whole = plain_reference(text)
    return [whole] if whole else list(_values(_tree(text)))


def references_under_secret_keys(text: str, names: Names) -> Iterator[Reference]:
    """Yield what an expression such as `{'X-Api-Key': key}` puts under a secret's name."""
    from jinja2 import nodes

    for pair in _tree(text).find_all(nodes.Pair):
        if isinstance(pair.key, nodes.Const) and names.is_secret(str(pair.key.value)):
            yield from _values(pair.value)


def _chain(node: Node) -> Reference | None:
    from jinja2 import nodes

    if isinstance(node, nodes.Name):
        return (node.name,)
    if isinstance(node, nodes.Filter) and node.node and node.name in _CHOOSING and (start := _chain(node.node)):
        return (*start, *_CHOOSING[node.name])
    if not isinstance(node, nodes.Getattr | nodes.Getitem) or (start := _chain(node.node)) is None:
        return None
    key = node.attr if isinstance(node, nodes.Getattr) else str(getattr(node.arg, "value", "*"))
    return (key,) if start == ("template_vars",) else (*start, key)


def _values(node: Node) -> Iterator[Reference]:
    from jinja2 import nodes

    if reference := _chain(node):
        yield reference
    elif isinstance(node, nodes.Call) and _chain(node.node) == ("getenv",) and node.args:
        yield GETENV, str(getattr(node.args[0], "value", ""))
    else:
        # A condition or an index only chooses the value.
        for inner in node.iter_child_nodes(exclude=("test", "arg")):
            yield from _values(inner)
