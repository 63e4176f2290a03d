"""Turns a script's expressions into terms."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from tree_sitter import Node

from ..logic.claims import claim, truthy
from ..logic.conditions import choice, negated
from ..logic.terms import (
    ELEMENT,
    LENGTH,
    NEVER,
    NULL,
    UNDEFINED,
    ArrayLiteral,
    Choice,
    Constant,
    Formula,
    ObjectLiteral,
    Opaque,
    Predicate,
    Reading,
    RegexLiteral,
    Term,
    Untranslatable,
    concatenated,
    text_of,
)
from . import operators
from .chai import Expectation, chain_call, chain_word
from .dates import DateObject, instant_method
from .javascript import children, noun_for, number_value, part, piece_text, source_of, string_value
from .members import each_branch, member
from .methods import call_method
from .sandbox import builtin_member, call_builtin, global_value
from .scopes import LocalNames
from .trace import Builtin, Function, Trace

_CONSTANTS = {"true": Constant(True), "false": Constant(False), "null": NULL, "undefined": UNDEFINED}
_FUNCTIONS = ("arrow_function", "function_expression", "function_declaration", "method_definition")
_MOST_STEPS = 50_000


@dataclass(frozen=True)
class Counter(Term):
    """The variable of a `for` loop that counts through a list of the response."""

    elements: Reading
    kind = "number"


class ExpressionReader(ABC):
    """Reads expressions. Functions and assignments are left to the subclass that reads statements."""

    def __init__(self, trace: Trace, names: LocalNames) -> None:
        self.trace = trace
        self.names = names
        self._steps = 0

    @abstractmethod
    def function(self, node: Node) -> Function: ...

    @abstractmethod
    def assign(self, target: Node, value: Term) -> None: ...

    def value(self, node: Node) -> Term:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise Untranslatable("a script that takes so many steps")
        match node.type:
            case "identifier" | "shorthand_property_identifier":
                return self._name(source_of(node))
            case "parenthesized_expression" | "sequence_expression" | "await_expression":
                return [self.value(child) for child in children(node)][-1]
            case "member_expression" | "subscript_expression":
                return self._through(node, lambda holder: self.read(holder, self._key(node)))
            case "call_expression":
                return self._call(node)
            case "new_expression":
                return self._apply(self.value(part(node, "constructor")), node)
            case "unary_expression":
                return operators.unary(source_of(part(node, "operator")), self.value(part(node, "argument")))
            case "binary_expression":
                return self._binary(node)
            case "ternary_expression":
                condition = truthy(self.value(part(node, "condition")))
                then = self._value_if(condition, part(node, "consequence"))
                return choice(condition, then, self._value_if(negated(condition), part(node, "alternative")))
            case "assignment_expression" | "augmented_assignment_expression" | "update_expression":
                return self._assignment(node)
        return self.function(node) if node.type in _FUNCTIONS else self._literal(node)

    def _name(self, name: str) -> Term:
        found = self.names.get(name)
        return global_value(self.trace, name) if found is None else self.trace.here(found)

    def _literal(self, node: Node) -> Term:
        match node.type:
            case "string":
                return Constant(string_value(node))
            case "number":
                return Constant(number_value(node))
            case "regex":
                flags = node.child_by_field_name("flags")
                return RegexLiteral(source_of(part(node, "pattern")), source_of(flags) if flags else "")
            case "template_string":
                return concatenated(*map(self._template_piece, node.named_children))
            case "array":
                return ArrayLiteral(tuple(map(self.value, children(node))))
            case "object":
                return ObjectLiteral(tuple(dict(map(self._entry, children(node))).items()))
        if node.type not in _CONSTANTS:
            raise Untranslatable(f"the {noun_for(node)}")
        return _CONSTANTS[node.type]

    def _template_piece(self, node: Node) -> Term:
        return self.value(children(node)[0]) if node.type == "template_substitution" else Constant(piece_text(node))

    def _entry(self, node: Node) -> tuple[str, Term]:
        if node.type == "method_definition":
            return source_of(part(node, "name")), self.value(node)
        if node.type != "pair":
            return source_of(node), self.value(node)
        key = part(node, "key")
        name = source_of(key) if key.type == "property_identifier" else text_of(self.value(key), "a key")
        return name, self.value(part(node, "value"))

    def _value_if(self, condition: Predicate, node: Node) -> Term:
        with self.trace.under(condition):
            return UNDEFINED if self.trace.guard == NEVER else self.value(node)

    def _binary(self, node: Node) -> Term:
        symbol, left = source_of(part(node, "operator")), self.value(part(node, "left"))
        if symbol not in ("&&", "||", "??"):
            return operators.binary(self.trace, symbol, left, self.value(part(node, "right")))
        condition = claim(left, "present") if symbol == "??" else truthy(left)
        if symbol == "&&":
            return choice(condition, self._value_if(condition, part(node, "right")), left)
        return choice(condition, left, self._value_if(negated(condition), part(node, "right")))

    def _assignment(self, node: Node) -> Term:
        if node.type == "update_expression":
            target = part(node, "argument")
            before = self.value(target)
            after = operators.binary(self.trace, source_of(part(node, "operator"))[0], before, Constant(1))
            self.assign(target, after)
            return after if node.children[0] != target else before
        target, value = part(node, "left"), self.value(part(node, "right"))
        if node.type == "augmented_assignment_expression":
            value = operators.binary(self.trace, source_of(part(node, "operator"))[:-1], self.value(target), value)
        self.assign(target, value)
        return value

    def _key(self, node: Node) -> Term:
        if node.type == "member_expression":
            return Constant(source_of(part(node, "property")))
        return self.value(part(node, "index"))

    def _through(self, node: Node, follow: Callable[[Term], Term]) -> Term:
        """Follow the object of a member expression, which `?.` lets be missing."""
        holder = self.value(part(node, "object"))
        if not _is_optional(node) or isinstance(holder, Builtin | Expectation):
            return follow(holder)
        is_there = claim(holder, "present")
        with self.trace.under(is_there):
            found = follow(holder)
        # A path is missing by itself where its start is.
        is_path = isinstance(found, Reading) and all(isinstance(step, str | int) for step in found.steps[-1:])
        return found if is_path else choice(is_there, found, UNDEFINED)

    def read(self, holder: Term, key: Term) -> Term:
        """Return `holder[key]`."""
        if isinstance(holder, Choice) and isinstance(key, Constant):
            return each_branch(self.trace, holder, lambda branch: self.read(branch, key))
        if isinstance(key, Counter) and key.elements == holder:
            return key.elements.then(ELEMENT)
        if isinstance(holder, Reading) and key == Formula("{0} - {1}", (holder.then(LENGTH), Constant(1)), "number"):
            return holder.then(-1)
        if not isinstance(key, Constant):
            is_list = isinstance(holder, ArrayLiteral) and key.kind == "number"
            return Formula("{0}[{1}]", (holder, key)) if is_list else Opaque("a key that is computed")
        name = text_of(key, "a key")
        if isinstance(holder, Builtin):
            return builtin_member(self.trace, holder, name)
        if isinstance(holder, Expectation):
            return chain_word(self.trace, holder, name)
        return member(self.trace, holder, key.value if isinstance(key.value, int) and key.value >= 0 else name)

    def _arguments(self, node: Node) -> list[Term]:
        given = node.child_by_field_name("arguments")
        return [self.value(child) for child in children(given)] if given else []

    def _call(self, node: Node) -> Term:
        callee = part(node, "function")
        if callee.type != "member_expression":
            return self._apply(self.value(callee), node)
        return self._through(callee, lambda holder: self._method(holder, source_of(part(callee, "property")), node))

    def _method(self, holder: Term, name: str, node: Node) -> Term:
        if isinstance(holder, Builtin) or (isinstance(holder, ObjectLiteral) and name in dict(holder.entries)):
            return self._apply(self.read(holder, Constant(name)), node)
        arguments = self._arguments(node)
        if isinstance(holder, Expectation):
            return chain_call(self.trace, holder, name, arguments)
        if isinstance(holder, DateObject) and (found := instant_method(holder, name, arguments)):
            if name in ("add", "subtract") and part(part(node, "function"), "object").type == "identifier":
                raise Untranslatable("changing a date in place")
            return found
        return call_method(self.trace, holder, name, arguments)

    def _apply(self, callee: Term, node: Node) -> Term:
        arguments = self._arguments(node)
        if isinstance(callee, Function):
            return callee.call(arguments)
        if isinstance(callee, Builtin):
            return call_builtin(self.trace, callee.name, arguments)
        raise Untranslatable(callee.what if isinstance(callee, Opaque) else "a call of a computed function")


def _is_optional(node: Node | None) -> bool:
    """Return whether a chain has `?.` at this link or before it."""
    while node is not None and node.type in ("member_expression", "subscript_expression", "call_expression"):
        if node.child_by_field_name("optional_chain"):
            return True
        node = node.child_by_field_name("object") or node.child_by_field_name("function")
    return False
