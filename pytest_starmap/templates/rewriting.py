"""Reads the names in a Jinja expression, and rewrites the parts where Jinja's own meaning would mislead."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

from jinja2 import nodes
from jinja2.visitor import NodeTransformer

from ..errors import Fault, suggest
from ..values.numbers import parse_float
from .conditions import ORDERINGS, are_equal, as_condition, is_in, is_ordered
from .sandbox import TRUTH_TEST, Sandbox, Unknown, concat

_DECIMAL = re.compile(r"(?<![\w.])\d++\.\d++")
# How many arguments each of these filters has when it is given no test, and so goes by truth.
_SELECTING = {"select": 0, "reject": 0, "selectattr": 1, "rejectattr": 1}
_COMPARING = {"eq": "are_equal", "ne": "are_equal", "in": "is_in", "notin": "is_in"}


def no_value() -> Unknown:
    """Return what an `if` without an `else` gives when it is false. Jinja's own answer would read as empty text."""
    return Unknown(hint="the expression gives no value\ngive `if` an `else`")


def _uncopied(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function to which the sandbox passes its arguments as they are."""

    def direct(*args: Any) -> Any:
        return function(*args)

    direct.takes_undefined = True  # type: ignore[attr-defined]
    return direct


# What a rewritten expression calls. Users' names get a prefix, so that they can't hide these.
INSERTED = {
    function.__name__: _uncopied(function)
    for function in (concat, as_condition, are_equal, is_in, is_ordered, no_value, parse_float)
}


def _call(name: str, *args: nodes.Expr) -> nodes.Call:
    return nodes.Call(nodes.Name(name, "load"), list(args), [], None, None)


def _comparison(left: nodes.Expr, operand: nodes.Operand) -> nodes.Expr:
    if operand.op in ORDERINGS:
        return _call("is_ordered", left, nodes.Const(operand.op), operand.expr)
    holds = _call(_COMPARING[operand.op], left, operand.expr)
    return holds if operand.op in ("eq", "in") else nodes.Not(holds)


class Rewriter(NodeTransformer):
    """Rewrites one expression. Variables and functions are kept apart, so that `nonce` can hold `nonce()`."""

    def __init__(self, text: str, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self.variables: set[str] = set()
        self.functions: set[str] = set()
        self.uses: set[str] = set()
        self._spellings = {float(spelling): spelling for spelling in _DECIMAL.findall(text)}

    def visit_Name(self, node: nodes.Name) -> nodes.Node:
        if node.name == "null":
            return nodes.Const(None)
        self.variables.add(node.name)
        self.uses.add(node.name)
        return nodes.Name(f"v_{node.name}", "load")

    def visit_Call(self, node: nodes.Call) -> nodes.Node:
        if not isinstance(node.node, nodes.Name):
            return self.generic_visit(node)
        name = node.node.name
        self.functions.add(name)
        node.node = nodes.Const(None)
        self.generic_visit(node)
        node.node = nodes.Name(f"f_{name}", "load")
        return node

    def visit_Const(self, node: nodes.Const) -> nodes.Node:
        # Jinja has rounded a long decimal by now, so it is read again from the text.
        if isinstance(node.value, float) and len(spelling := self._spellings.get(node.value, "")) > 15:
            return _call("parse_float", nodes.Const(spelling))
        return node

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        self.generic_visit(node)
        return _call("concat", *node.nodes)

    def visit_Not(self, node: nodes.Not) -> nodes.Node:
        return nodes.Not(_call("as_condition", self.visit(node.node)))

    def visit_And(self, node: nodes.And | nodes.Or) -> nodes.Node:
        self.generic_visit(node)
        node.left = _call("as_condition", node.left)
        return node

    visit_Or = visit_And

    def visit_CondExpr(self, node: nodes.CondExpr) -> nodes.Node:
        self.generic_visit(node)
        node.test = _call("as_condition", node.test)
        node.expr2 = node.expr2 or _call("no_value")
        return node

    def visit_Compare(self, node: nodes.Compare) -> nodes.Node:
        self.generic_visit(node)
        lefts = [node.expr, *(operand.expr for operand in node.ops)]
        return functools.reduce(nodes.And, map(_comparison, lefts, node.ops))

    def visit_Getattr(self, node: nodes.Getattr | nodes.Getitem) -> nodes.Node:
        key = node.attr if isinstance(node, nodes.Getattr) else getattr(node.arg, "value", None)
        if isinstance(node.node, nodes.Name) and isinstance(key, str):
            if node.node.name == "env":
                self.uses.add(f"env.{key}")
            elif node.node.name == "template_vars":
                self.uses.add(key)
        return self.generic_visit(node)

    visit_Getitem = visit_Getattr

    def visit_Filter(self, node: nodes.Filter | nodes.Test) -> nodes.Node:
        noun, known = (
            ("filter", self.sandbox.filters) if isinstance(node, nodes.Filter) else ("test", self.sandbox.tests)
        )
        if node.name not in known:
            raise Fault(f"unknown {noun} `{node.name}` in a template", suggest(node.name, known))
        if isinstance(node, nodes.Filter) and _SELECTING.get(node.name) == len(node.args):
            node.args.append(nodes.Const(TRUTH_TEST))
        return self.generic_visit(node)

    visit_Test = visit_Filter
