"""What must be assumed of a statement that could not be followed."""

from __future__ import annotations

import re

from tree_sitter import Node

from ..logic.terms import Opaque
from .javascript import descendants, source_of
from .scopes import LocalNames
from .trace import Builtin, Function, Trace

_SETTER = re.compile(r"""\.set(?:Environment|Global)?(?:Variable)?\(\s*["'`]([^"'`]+)["'`]\s*,""")
_CHANGES = re.compile(r"push|pop|shift|unshift|splice|sort|reverse|fill|add|subtract|delete|set\w*")
# The parts of a statement that name what it declares or assigns.
_TARGETS = {
    "variable_declarator": "name",
    "assignment_expression": "left",
    "augmented_assignment_expression": "left",
    "update_expression": "argument",
}
_EFFECTS = re.compile(r"\b(?:tests|throw|eval|expect|assert|postman)\b|\bpm\.(?!response\.(?!to\b|not\b)|\w+\.get\()")


def is_only_logging(node: Node, names: LocalNames) -> bool:
    """Return whether a statement logs, and neither asserts nor sets anything."""
    code = source_of(node)
    if _EFFECTS.search(code) or "console." not in code:
        return False
    mentioned = (source_of(each) for each in descendants(node) if each.type == "identifier")
    return not any(isinstance(names.get(name), Function | Builtin) for name in mentioned)


def forget_effects(node: Node, trace: Trace, names: LocalNames) -> None:
    """Mark as unknown each variable and local name that the statement may change."""
    trace.variables.lost.update(_SETTER.findall(source_of(node)))
    for each in descendants(node):
        if each.type in _TARGETS and (target := each.child_by_field_name(_TARGETS[each.type])):
            is_declared = each.type == "variable_declarator"
            for name in _names_in(target):
                _forget(name, names.function_block() if is_declared else names.owner(name))
        elif each.type == "member_expression" and _CHANGES.fullmatch(source_of(each.children[-1])):
            for name in _names_in(each.children[0]):
                if (value := names.get(name)) and not isinstance(value, Builtin):
                    _forget(name, names.owner(name))


def _names_in(target: Node) -> list[str]:
    """Return the names that a pattern declares, or the name that a chain of members starts at."""
    while holder := target.child_by_field_name("object"):
        target = holder
    kinds = ("identifier", "shorthand_property_identifier_pattern")
    return [source_of(each) for each in descendants(target) if each.type in kinds]


def _forget(name: str, block: LocalNames) -> None:
    if name not in ("pm", "tests"):
        block.values[name] = Opaque(f"`{name}`, which comes from code that was not imported")
