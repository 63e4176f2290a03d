"""Which variables, and which parts of them, end up in an expression's value."""

from __future__ import annotations

import functools
from collections.abc import Iterator

import jinja2
from jinja2 import nodes

from ..masking.names import Names

# A variable and the keys into it, such as ("env", "admin", "pw"). `*` is a key that only the run can know.
Reference = tuple[str, ...]
GETENV = "getenv()"  # the first part of a reference to an environment variable


@functools.lru_cache(maxsize=4096)
def _tree(text: str) -> nodes.Node:
    (output,) = _parser().parse(f"{{{{ {text} }}}}").iter_child_nodes()
    return next(output.iter_child_nodes())


@functools.cache
def _parser() -> jinja2.Environment:
    return jinja2.Environment()


def plain_reference(text: str) -> Reference | None:
    """Return the reference that an expression is, if it is nothing more, as with `user.pw`."""
    return _chain(_tree(text))


def references_in(text: str, under: Names | None = None) -> Iterator[Reference]:
    """Yield what goes into an expression's value. With `under`, only what it puts under a key of a secret name."""
    if under is None:
        yield from _values(_tree(text))
        return
    for pair in _tree(text).find_all(nodes.Pair):
        if isinstance(pair.key, nodes.Const) and under.is_secret(str(pair.key.value)):
            yield from _values(pair.value)


def _chain(node: nodes.Node) -> Reference | None:
    if isinstance(node, nodes.Name):
        return (node.name,)
    if not isinstance(node, nodes.Getattr | nodes.Getitem) or (start := _chain(node.node)) is None:
        return None
    key = node.attr if isinstance(node, nodes.Getattr) else str(getattr(node.arg, "value", "*"))
    return (key,) if start == ("template_vars",) else (*start, key)


def _values(node: nodes.Node) -> Iterator[Reference]:
    if reference := _chain(node):
        yield reference
    elif isinstance(node, nodes.Call) and _chain(node.node) == ("getenv",) and node.args:
        yield GETENV, str(getattr(node.args[0], "value", ""))
    else:
        # A condition or an index only chooses the value.
        for inner in node.iter_child_nodes(exclude=("test", "arg")):
            yield from _values(inner)
