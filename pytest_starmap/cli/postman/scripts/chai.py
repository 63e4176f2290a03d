"""The assertions of `pm.expect(...)` and `pm.response.to`, as conditions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..logic.claims import claim, has_type, includes, truthy
from ..logic.conditions import all_of, any_of, assuming, conjuncts, negated
from ..logic.terms import (
    NEVER,
    NULL,
    ArrayLiteral,
    Claim,
    Constant,
    Formula,
    ObjectLiteral,
    Predicate,
    Reading,
    RegexLiteral,
    Term,
    Untranslatable,
    text_of,
)
from .members import length_of, member, nested_member
from .responses import RESPONSE, response_assertion, response_state
from .trace import Trace, argument

_FILLERS = {"to", "be", "been", "is", "that", "which", "and", "has", "have", "with", "at", "of", "same", "but", "does"}
_FILLERS |= {"still", "also", "own", "all", "a", "an"}
_FLAGS = {"not": "not", "deep": "deep", "nested": "nested", "any": "any", "ordered": "ordered"}
_FLAGS |= dict.fromkeys(("length", "lengthOf"), "length")
_FLAGS |= dict.fromkeys(("include", "includes", "contain", "contains"), "include")
_ORDERS = {
    **dict.fromkeys(("above", "gt", "greaterThan"), "gt"),
    **dict.fromkeys(("least", "gte", "greaterThanOrEqual"), "ge"),
    **dict.fromkeys(("below", "lt", "lessThan"), "lt"),
    **dict.fromkeys(("most", "lte", "lessThanOrEqual"), "le"),
}
_JSON_TYPES = ("string", "number", "boolean", "object", "array", "null", "undefined")


@dataclass(frozen=True)
class Expectation(Term):
    """A chain of assertions on a subject. `flags` holds words such as `not` and `deep`, which last to its end."""

    subject: Term
    flags: frozenset[str] = frozenset()
    kind = "object"

    def demand(self, trace: Trace, condition: Predicate) -> Expectation:
        if "not" in self.flags:
            # `not` denies the comparison, and not that its subject is a list or text.
            sized = [part for part in conjuncts(condition) if isinstance(part, Claim) and part.op == "sized"]
            condition = all_of(*sized, negated(assuming(condition, sized)))
        trace.demand(condition)
        return self


def chain_word(trace: Trace, chain: Expectation, word: str) -> Expectation:
    """Follow a word that is not called, such as `not` or `empty`."""
    if word in _FILLERS:
        return chain
    if word in _FLAGS:
        return replace(chain, flags=chain.flags | {_FLAGS[word]})
    subject = chain.subject
    if subject == RESPONSE:
        return chain.demand(trace, response_state(word))
    match word:
        case "ok":
            condition = truthy(subject)
        case "true" | "false":
            condition = claim(subject, "eq", Constant(word == "true"))
        case "null":
            condition = claim(subject, "eq", NULL)
        case "undefined":
            condition = has_type(subject, "undefined")
        case "exist" | "exists":
            condition = claim(subject, "present")
        case "finite":
            condition = has_type(subject, "number")
        case "empty":
            # chai throws for null, numbers and booleans, with or without `not`.
            trace.need(subject, "container")
            condition = claim(subject, "empty")
        case _:
            raise Untranslatable(f"`.{word}` without a call")
    return chain.demand(trace, condition)


def chain_call(trace: Trace, chain: Expectation, name: str, arguments: Sequence[Term]) -> Expectation:
    """Follow a call, such as `eql(1)`."""
    if chain.subject == RESPONSE:
        return chain.demand(trace, response_assertion(trace, name, arguments))
    if name in ("property", "ownProperty", "haveOwnProperty"):
        return _property(trace, chain, arguments)
    chain.demand(trace, _assertion(trace, chain, name, arguments))
    return replace(chain, flags=chain.flags | {_FLAGS[name]}) if name in _FLAGS else chain


def _assertion(trace: Trace, chain: Expectation, name: str, arguments: Sequence[Term]) -> Predicate:
    subject, value = chain.subject, argument(arguments)
    if name in _ORDERS or name in ("within", "closeTo", "approximately"):
        return _range(trace, chain, name, arguments)
    match name:
        case "eql" | "eqls":
            return claim(subject, "eq", value)
        case "equal" | "equals" | "eq":
            return claim(subject, "eq", _by_value(chain, value))
        case "a" | "an" if (wanted := text_of(value, "a type").lower()) in _JSON_TYPES:
            return has_type(subject, wanted)
        case "instanceof" | "instanceOf" if getattr(value, "name", "") == "Array":
            return has_type(subject, "array")
        case "length" | "lengthOf":
            trace.need(subject, "sized")
            return claim(length_of(subject), "eq", value)
        case "oneOf":
            return _one_of(trace, chain, value)
        case "match" | "matches" if isinstance(value, RegexLiteral):
            return claim(subject, "regex", value)
        case "string":
            trace.demand(has_type(subject, "string"))
            return includes(subject, value)
        case "include" | "includes" | "contain" | "contains":
            return _include(trace, chain, value)
        case "keys" | "key":
            return _keys(trace, chain, arguments)
        case "members" if isinstance(value, ArrayLiteral):
            return _members(trace, chain, value)
        case "jsonSchema" if isinstance(value, ObjectLiteral):
            return claim(subject, "schema", value)
        case "satisfy" | "satisfies" if call := getattr(value, "call", None):
            return truthy(call([subject]))
    raise Untranslatable(f"this use of the assertion `{name}`")


def _by_value(chain: Expectation, value: Term) -> Term:
    """Return a value to compare with. Without `deep`, chai asks for the very same object, which no answer can be."""
    if isinstance(value, ArrayLiteral | ObjectLiteral) and "deep" not in chain.flags:
        raise Untranslatable("comparing a list or an object without `deep` or `eql`, which never finds them equal")
    return value


def _range(trace: Trace, chain: Expectation, name: str, arguments: Sequence[Term]) -> Predicate:
    subject = length_of(chain.subject) if "length" in chain.flags else chain.subject
    first, second = argument(arguments), argument(arguments, 1)
    if first.kind != "number" or "not" in chain.flags:
        # chai orders only numbers, with or without `not`. An assert would also order two texts.
        trace.demand(has_type(subject, "number"))
    if name in _ORDERS:
        return claim(subject, _ORDERS[name], first)
    if name != "within":
        first, second = (Formula(f"{{0}} {sign} {{1}}", (first, second), "number") for sign in "-+")
    return all_of(claim(subject, "ge", first), claim(subject, "le", second))


def _one_of(trace: Trace, chain: Expectation, options: Term) -> Predicate:
    if not isinstance(options, ArrayLiteral):
        return claim(chain.subject, "in", options)
    if "include" in chain.flags:
        return any_of(*(_include(trace, chain, option) for option in options.elements))
    return claim(chain.subject, "in", ArrayLiteral(tuple(_by_value(chain, option) for option in options.elements)))


def _include(trace: Trace, chain: Expectation, value: Term) -> Predicate:
    subject = chain.subject
    if not isinstance(value, ObjectLiteral):
        trace.need(subject, "sized")
        return includes(subject, _by_value(chain, value))
    read = nested_member if "nested" in chain.flags else member
    if "not" in chain.flags:
        trace.need(subject)
    with trace.under(NEVER):
        parts = [claim(read(trace, subject, key), "eq", _by_value(chain, part)) for key, part in value.entries]
    return any_of(all_of(*parts), claim(subject, "contains", value)) if "deep" in chain.flags else all_of(*parts)


def _property(trace: Trace, chain: Expectation, arguments: Sequence[Term]) -> Expectation:
    key = text_of(argument(arguments), "a property's name")
    trace.need(chain.subject)
    with trace.under(NEVER):
        found = (nested_member if "nested" in chain.flags else member)(trace, chain.subject, key)
    has_value = len(arguments) > 1
    chain.demand(trace, claim(found, "eq", _by_value(chain, arguments[1])) if has_value else claim(found, "exists"))
    return replace(chain, subject=found)


def _keys(trace: Trace, chain: Expectation, arguments: Sequence[Term]) -> Predicate:
    subject, first = chain.subject, argument(arguments)
    if isinstance(first, ObjectLiteral):
        names = [key for key, _ in first.entries]
    else:
        names = [text_of(key, "a key") for key in (first.elements if isinstance(first, ArrayLiteral) else arguments)]
    if not isinstance(subject, Reading) or not names:
        raise Untranslatable("the keys of a computed value")
    trace.need(subject)
    each_is_there = [claim(subject.then(name), "exists") for name in names]
    if "any" in chain.flags:
        return any_of(*each_is_there)
    if "include" in chain.flags:
        return all_of(*each_is_there)
    schema = {"type": Constant("object"), "required": ArrayLiteral(tuple(map(Constant, dict.fromkeys(names))))}
    return claim(subject, "schema", ObjectLiteral((*schema.items(), ("maxProperties", Constant(len(set(names)))))))


def _members(trace: Trace, chain: Expectation, wanted: ArrayLiteral) -> Predicate:
    subject = chain.subject
    trace.demand(has_type(subject, "array"))
    has_each = all_of(*(claim(subject, "contains", _by_value(chain, element)) for element in wanted.elements))
    if "ordered" in chain.flags:
        if "include" in chain.flags:
            raise Untranslatable("`include.ordered.members`")
        return claim(subject, "eq", wanted)
    if "include" in chain.flags:
        return has_each
    if len(set(wanted.elements)) < len(wanted.elements):
        raise Untranslatable("`members` with a repeated element")
    return all_of(has_each, claim(length_of(subject), "eq", Constant(len(wanted.elements))))
