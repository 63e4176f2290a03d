"""Follows a script's statements. One that a starmap can't express becomes a todo, and the rest go on."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from tree_sitter import Node

from ..logic.claims import claim, truthy
from ..logic.conditions import all_of, any_of, assuming, choice, conjuncts, negated
from ..logic.terms import (
    ALWAYS,
    LENGTH,
    NEVER,
    UNDEFINED,
    ArrayLiteral,
    Constant,
    Opaque,
    Predicate,
    Reading,
    Term,
    Untranslatable,
    walk,
)
from .dates import NOW
from .expressions import Counter, ExpressionReader
from .javascript import children, noun_for, parse, part, source_of, statement_source
from .leftovers import forget_effects, is_only_logging
from .methods import loop
from .sandbox import UnknownName
from .scopes import LocalNames
from .trace import Builtin, Function, Trace, argument

_LARGEST_TERM = 5000
_DEEPEST_CALL = 12


@dataclass
class _Exit:
    """Where a function has returned so far, and with what."""

    taken: Predicate = NEVER
    value: Term = UNDEFINED


def follow_script(code: str, trace: Trace, shared: LocalNames) -> None:
    """Note in the trace what a script does. `shared` holds the globals of one request's scripts."""
    program, names = parse(code), LocalNames(shared)
    if program.has_error:
        trace.add_todo("a script that is not valid JavaScript", code)
        forget_effects(program, trace, names)
    else:
        _StatementReader(trace, names).block(children(program))


class _StatementReader(ExpressionReader):
    def __init__(self, trace: Trace, names: LocalNames) -> None:
        super().__init__(trace, names)
        self._exits = [_Exit()]
        self._verdicts: dict[Term, list[int]] = {}  # for each name in `tests[...]`, the positions of its demands

    def block(self, statements: Sequence[Node]) -> None:
        for node in statements:
            if node.type == "function_declaration":
                self.names.values[source_of(part(node, "name"))] = self.function(node)
        for node in statements:
            with self.trace.under(all_of(negated(self._exits[-1].taken), self.trace.unbroken or ALWAYS)):
                if self.trace.guard != NEVER:
                    self._attempt(node)

    def _attempt(self, node: Node) -> None:
        trace, outer = self.trace, self.trace.statement
        trace.statement = statement_source(node)
        try:
            self._statement(node)
        except (Untranslatable, RecursionError) as error:
            # What a function gives, or what a loop finds, would be wrong without this statement.
            if trace.loops or len(self._exits) > _DEEPEST_CALL or "return" in node.type:
                raise
            if isinstance(error, UnknownName) or not is_only_logging(node, self.names):
                trace.add_todo(str(error) if isinstance(error, Untranslatable) else "code so deep", trace.statement)
            forget_effects(node, trace, self.names)
        finally:
            trace.statement = outer

    def _statement(self, node: Node) -> None:
        match node.type:
            case "expression_statement":
                result = self.value(expression := children(node)[0])
                if isinstance(result, Opaque) and expression.type == "call_expression":
                    raise Untranslatable(result.what)
            case "lexical_declaration" | "variable_declaration":
                block = self.names if node.type == "lexical_declaration" else self.names.function_block()
                for each in children(node):
                    given = each.child_by_field_name("value")
                    self._declare(part(each, "name"), self.value(given) if given else UNDEFINED, block)
            case "statement_block":
                with self._inside(self.names, is_function=False):
                    self.block(children(node))
            case "if_statement":
                condition = truthy(self.value(part(node, "condition")))
                self._branch(condition, [part(node, "consequence")])
                if otherwise := node.child_by_field_name("alternative"):
                    self._branch(negated(condition), children(otherwise))
            case "return_statement":
                self._leave(self.value(children(node)[0]) if children(node) else UNDEFINED)
            case "throw_statement":
                self.trace.demand(NEVER)
                self._leave(UNDEFINED)
            case "try_statement":
                self._try(node)
            case "for_in_statement" if source_of(part(node, "operator")) == "of":
                self._loop(self.value(part(node, "right")), part(node, "left"), node, lambda given: given[0])
            case "for_statement":
                self._counting_loop(node)
            case "function_declaration" | "empty_statement":
                pass
            case _:
                raise Untranslatable(f"the {noun_for(node)}")

    @contextlib.contextmanager
    def _inside(self, outer: LocalNames, is_function: bool) -> Iterator[None]:
        before = self.names
        self.names = LocalNames(outer, is_function, self.trace.guard, len(self.trace.loops))
        try:
            yield
        finally:
            self.names = before

    def _branch(self, condition: Predicate, statements: Sequence[Node]) -> None:
        with self.trace.under(condition):
            self.block(statements)

    def _leave(self, value: Term) -> None:
        here = assuming(self.trace.guard, conjuncts(self.names.function_block().guard))
        done = self._exits[-1]
        done.value = value if done.taken == NEVER else choice(done.taken, done.value, value)
        done.taken = any_of(done.taken, assuming(here, conjuncts(negated(done.taken))))

    def _try(self, node: Node) -> None:
        """Follow a `try`. An assertion that fails in it fails the task, whatever its `catch` would do."""
        trace, handler = self.trace, node.child_by_field_name("handler")
        if handler is None:
            self.block([part(node, "body")])
        else:
            with trace.catching(trace.guard):
                self.block([part(node, "body")])
                has_thrown = negated(trace.given_guard(trace.unbroken or ALWAYS))
            with trace.under(has_thrown), self._inside(self.names, is_function=False):
                if error := handler.child_by_field_name("parameter"):
                    self._declare(error, Opaque("an error"), self.names)
                self.block([part(handler, "body")])
        if last := node.child_by_field_name("finalizer"):
            self.block([part(last, "body")])

    def _counting_loop(self, node: Node) -> None:
        """Follow `for (let i = 0; i < list.length; i++)`."""
        head = "".join(source_of(node)[: source_of(node).index(source_of(part(node, "body")))].split())
        match = re.fullmatch(r"for\((?:let|var)?(\w+)=0;\1<.+;(?:\1\+\+|\+\+\1|\1\+=1)\)", head)
        condition = part(node, "condition")
        if not match or condition.type != "binary_expression":
            raise Untranslatable("this form of `for`")
        counter, end = part(condition, "left"), self.value(part(condition, "right"))
        if isinstance(end, Reading) and end.steps[-1] == LENGTH:
            self._loop(end.parent, counter, node, lambda _: Counter(end.parent))
        elif isinstance(end, Constant) and isinstance(end.value, int) and end.value <= 100:
            self._loop(ArrayLiteral(tuple(map(Constant, range(end.value)))), counter, node, lambda given: given[0])
        else:
            raise Untranslatable("a `for` with a computed end")

    def _loop(self, elements: Term, variable: Node, node: Node, value: Callable[[Sequence[Term]], Term]) -> None:
        def body(given: Sequence[Term]) -> Term:
            before = self._exits[-1].taken
            with self._inside(self.names, is_function=False):
                self._declare(variable, value(given), self.names)
                self.block([part(node, "body")])
            if self._exits[-1].taken != before and self.trace.loops:
                self._exits[-1].taken = before
                raise Untranslatable("leaving a loop early")
            return UNDEFINED

        loop(self.trace, elements, "forEach", body)

    def function(self, node: Node) -> Function:
        closure, body = self.names, part(node, "body")
        single = node.child_by_field_name("parameter")
        parameters = [single] if single else children(part(node, "parameters"))

        def call(arguments: Sequence[Term]) -> Term:
            self._exits.append(done := _Exit())
            try:
                if len(self._exits) > _DEEPEST_CALL:
                    raise Untranslatable("a function that calls itself")
                with self._inside(closure, is_function=True):
                    for index, parameter in enumerate(parameters):
                        self._declare(parameter, argument(arguments, index), self.names)
                    if body.type != "statement_block":
                        return self.value(body)
                    self.block(children(body))
                return choice(done.taken, done.value, UNDEFINED)
            finally:
                self._exits.pop()

        return Function(call)

    def _declare(self, pattern: Node, value: Term, block: LocalNames) -> None:
        match pattern.type:
            case "identifier" | "shorthand_property_identifier_pattern":
                self._bind(source_of(pattern), value, block)
            case "assignment_pattern" | "object_assignment_pattern":
                fallback = self.value(part(pattern, "right"))
                self._declare(part(pattern, "left"), choice(claim(value, "exists"), value, fallback), block)
            case "array_pattern" if not re.search(r"[\[,]\s*,", source_of(pattern)):
                for index, child in enumerate(children(pattern)):
                    self._declare(child, self.read(value, Constant(index)), block)
            case "object_pattern":
                for child in children(pattern):
                    key = child.child_by_field_name("key") or child.child_by_field_name("left") or child
                    found = self.read(value, Constant(source_of(key).strip("'\"")))
                    self._declare(child.child_by_field_name("value") or child, found, block)
            case _:
                raise Untranslatable(f"the {noun_for(pattern)}")

    def _bind(self, name: str, value: Term, block: LocalNames) -> None:
        if next(itertools.islice(walk(value), _LARGEST_TERM, None), None):
            value = Opaque(f"`{name}`, which is too large")
        taken = assuming(self.trace.guard, conjuncts(block.guard))
        # What is held is computed before the request, which is too early for the clock of a test script.
        held = value if value == NOW and self.trace.has_response else self.trace.hold(name, value)
        block.values[name] = choice(taken, held, block.values.get(name, UNDEFINED))

    def assign(self, target: Node, value: Term) -> None:
        if target.type == "identifier":
            block = self.names.owner(name := source_of(target))
            if name in block.values and block.loops < len(self.trace.loops):
                raise Untranslatable("a variable that a loop changes")
            self._bind(name, value, block)
        elif target.type in ("member_expression", "subscript_expression") and self._is_tests(part(target, "object")):
            self._verdict(self._key(target), truthy(value))
        else:
            raise Untranslatable("changing an object")

    def _is_tests(self, node: Node) -> bool:
        return node.type == "identifier" and self.value(node) == Builtin("tests")

    def _verdict(self, title: Term, condition: Predicate) -> None:
        """Follow `tests[title] = condition`. A later line may replace a `false` that was only the default."""
        trace = self.trace
        for position in self._verdicts.pop(title, ()):
            earlier = trace.demands[position]
            trace.demands[position] = replace(earlier, guard=all_of(earlier.guard, negated(trace.guard)))
        outer, count = trace.title, len(trace.demands)
        trace.title = str(title.value) if isinstance(title, Constant) else ""
        trace.demand(condition)
        trace.title = outer
        if condition == NEVER and trace.guard == ALWAYS and not trace.loops:
            self._verdicts[title] = list(range(count, len(trace.demands)))
