"""The methods of text, lists and objects."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from ..logic.claims import Position, claim, has_type, includes, python_pattern, truthy
from ..logic.conditions import all_of, any_of, assuming, choice, conjuncts, every, negated, some
from ..logic.terms import (
    ELEMENT,
    FIRST,
    NULL,
    REASON,
    STAR,
    UNDEFINED,
    ArrayLiteral,
    Choice,
    Constant,
    ElementFilter,
    Formula,
    Opaque,
    PathPiece,
    Predicate,
    Reading,
    RegexLiteral,
    Term,
    Untranslatable,
    as_string,
    concatenated,
    text_of,
)
from .members import each_branch, member
from .trace import Function, Trace, argument

# The name of each is that of a suffix and of a Jinja filter.
_TEXT_CHANGES = {"toLowerCase": "lower", "toUpperCase": "upper", "trim": "trim"}
_LOOPS = ("forEach", "every", "some", "find", "findIndex", "filter", "map")
# Methods that change nothing. What they give may be logged, but a starmap can't compute it.
_HARMLESS = re.compile(
    r"to[A-Z]\w*|get[A-Z]\w*|sub(str|string)|slice|replace(All)?|pad(Start|End)|trim\w+|char\w*At|concat|repeat|join"
    r"|split|match|exec|lastIndexOf|localeCompare|flat|at|format"
)


def call_method(trace: Trace, holder: Term, name: str, arguments: Sequence[Term]) -> Term:
    """Return `holder.name(arguments)`."""
    if isinstance(holder, Choice):
        return each_branch(trace, holder, lambda branch: call_method(trace, branch, name, arguments))
    first = argument(arguments)
    if isinstance(first, Function):
        if name not in _LOOPS:
            raise Untranslatable(f"`{name}` with a function")
        return loop(trace, holder, name, first.call)
    if isinstance(holder, Opaque):
        return holder
    trace.need(holder)
    if holder in (NULL, UNDEFINED):
        return UNDEFINED
    if (found := _search(trace, holder, name, arguments) or _changed(holder, name, arguments)) is not None:
        return found
    if _HARMLESS.fullmatch(name):
        return Opaque(f"this use of `{name}`")
    raise Untranslatable(f"the method `{name}`")


def _search(trace: Trace, holder: Term, name: str, arguments: Sequence[Term]) -> Term | None:
    if len(arguments) != 1:
        return None
    wanted = arguments[0]
    match name:
        case "includes" | "has" | "indexOf":
            trace.need(holder, "sized")
            return Position(includes(holder, wanted)) if name == "indexOf" else includes(holder, wanted)
        case "startsWith" | "endsWith":
            return claim(holder, name.replace("With", "_with"), as_string(wanted))
        case "hasOwnProperty":
            return claim(member(trace, holder, text_of(wanted, "a property's name")), "exists")
        case "test" if isinstance(holder, RegexLiteral):
            return claim(wanted, "regex", holder)
        case "search" if isinstance(wanted, RegexLiteral):
            return Position(claim(holder, "regex", wanted))
        case "match" if isinstance(wanted, RegexLiteral) and "g" not in wanted.flags:
            return _match(holder, wanted)
        case "exec" if isinstance(holder, RegexLiteral):
            return _match(wanted, holder)
    return None


def _match(text: Term, pattern: RegexLiteral) -> Term:
    """Return the list that `match` gives, as far as `|regex` can find it: the first group, or else the whole."""
    unknown = Opaque("this part of a regular expression's match")
    found = text.then(PathPiece("|regex", python_pattern(pattern)), "string") if isinstance(text, Reading) else unknown
    has_group = re.search(r"(?<!\\)\((?!\?[:=!]|\?<[=!])", pattern.source)
    groups = (unknown, found, unknown, unknown, unknown) if has_group else (found,)
    return choice(claim(text, "regex", pattern), ArrayLiteral(groups), NULL)


def _changed(holder: Term, name: str, arguments: Sequence[Term]) -> Term | None:
    texts = [each.value for each in arguments if isinstance(each, Constant) and each.kind == "string"]
    if name == "toString" and not arguments:
        return as_string(holder)
    if name in _TEXT_CHANGES:
        change = _TEXT_CHANGES[name]
        if isinstance(holder, Constant) and holder.kind == "string":
            return Constant(getattr(holder.value, change.replace("trim", "strip"))())
        if isinstance(holder, Reading) and holder != REASON:
            return holder.then(PathPiece(f"|{change}"), "string")
        return Formula(f"{{0}} | {change}", (holder,), "string")
    if name == "split" and len(texts) == len(arguments) == 1 and texts[0]:
        if isinstance(holder, Reading):
            return holder.then(PathPiece("|split", texts[0]), "array")
        return Formula("{0}.split({1})", (holder, *arguments), "array")
    if name == "join" and isinstance(holder, ArrayLiteral) and len(texts) == 1:
        return concatenated(*[part for element in holder.elements for part in (arguments[0], element)][1:])
    if name == "pop" and isinstance(holder, Reading) and getattr(holder.steps[-1], "text", "") == "|split":
        return holder.then(PathPiece("|last"), "string")
    if name in ("replace", "replaceAll") and len(texts) == 2 and "$" not in texts[1]:
        code = "{0} | replace({1}, {2}, 1)" if name == "replace" else "{0} | replace({1}, {2})"
        return Formula(code, (holder, *arguments), "string")
    if name == "toFixed" and isinstance(digits := argument(arguments), Constant) and isinstance(digits.value, int):
        return Formula(f"'%.{digits.value}f' | format({{0}})", (holder,), "string")
    if name == "toString" and arguments == [Constant(36)] and getattr(holder, "is_volatile", False):
        # `Math.random().toString(36)` is the usual way to random letters.
        return Formula("'0.' ~ nonce(11, 'abcdefghijklmnopqrstuvwxyz0123456789')", (), "string", is_volatile=True)
    return _sliced(holder, name, arguments)


def _sliced(holder: Term, name: str, arguments: Sequence[Term]) -> Term | None:
    bounds = [each.value for each in arguments if isinstance(each, Constant) and isinstance(each.value, int)]
    if name not in ("slice", "substring", "substr") or len(bounds) != len(arguments) or len(bounds) not in (1, 2):
        return None
    if name != "slice" and (min(bounds) < 0 or (name == "substring" and bounds != sorted(bounds))):
        return None
    end = "" if len(bounds) == 1 else sum(bounds) if name == "substr" else bounds[1]
    return Formula(f"{{0}}[{bounds[0]}:{end}]", (holder,), holder.kind if name == "slice" else "string")


def loop(trace: Trace, elements: Term, name: str, body: Callable[[Sequence[Term]], Term]) -> Term:
    """Follow a method that calls a function for each element."""
    if isinstance(elements, Choice):
        return each_branch(trace, elements, lambda branch: loop(trace, branch, name, body))
    if isinstance(elements, ArrayLiteral):
        results = [body([element, Constant(index), elements]) for index, element in enumerate(elements.elements)]
        return _written_out(name, results)
    if not isinstance(elements, Reading):
        raise Untranslatable("a loop over a computed list")
    trace.need_that(has_type(elements, "array"))
    result = _for_one_element(trace, elements, body)
    match name:
        case "every":
            return every(elements, truthy(result))
        case "some":
            return some(elements, truthy(result))
        case "findIndex":
            return Position(some(elements, truthy(result)))
        case "filter":
            return elements.then(ElementFilter(truthy(result)), "array")
        case "find":
            return elements.then(ElementFilter(truthy(result))).then(FIRST)
        case "map" if isinstance(result, Reading) and result.is_within(elements.then(ELEMENT)):
            keys = result.steps[len(elements.steps) + 1 :]
            if all(isinstance(key, str | int) for key in keys):
                is_many = isinstance(elements.steps[-1], ElementFilter)
                return Reading((*elements.steps, *keys) if is_many else (*elements.steps, STAR, *keys), "array")
    return UNDEFINED if name == "forEach" else Opaque(f"this use of `{name}`")


def _written_out(name: str, results: list[Term]) -> Term:
    if name in ("every", "some"):
        return (all_of if name == "every" else any_of)(*map(truthy, results))
    if name == "map":
        return ArrayLiteral(tuple(results))
    return UNDEFINED if name == "forEach" else Opaque(f"`{name}` on a list of the script")


def _for_one_element(trace: Trace, elements: Reading, body: Callable[[Sequence[Term]], Term]) -> Term:
    """Follow a loop's body once, and turn what it demands of that element into a demand on all of them."""
    if elements in trace.loops:
        raise Untranslatable("a loop inside a loop over the same list")
    start, outer = len(trace.demands), conjuncts(trace.guard)
    trace.loops.append(elements)
    try:
        result = body([elements.then(ELEMENT), Opaque("the position in a loop"), elements])
    finally:
        trace.loops.pop()
        inner, trace.demands[start:] = trace.demands[start:], []
    conditions: list[Predicate] = []
    for demand in (inner := sorted(inner, key=lambda demand: demand.is_implied)):
        condition = any_of(negated(assuming(demand.guard, outer)), demand.condition)
        conditions += conjuncts(assuming(condition, conditions))
    if conditions:
        trace.demand(every(elements, all_of(*conditions)), inner[0].is_implied)
    return result
