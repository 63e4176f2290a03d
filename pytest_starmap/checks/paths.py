"""Paths into a result, and the checks that are made on what they find. Filters make the two recursive."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from ..errors import Fault, Where
from ..templates.scope import BUILT_IN, Scope
from ..templates.template import Dynamic, render
from ..values.data import MISSING, Lazy, a_type, as_text, child, is_empty, is_pending
from .ops import Incomparable, Mismatch, Op, clash
from .suffixes import SUFFIXES


class Part(NamedTuple):
    """`argument` is the key, the filter's check, or the suffix's argument; `start` is its offset in the path."""

    kind: Literal["key", "star", "filter", "suffix"]
    start: int
    argument: Any = None
    suffix: str = ""


@dataclass(frozen=True, slots=True, eq=False)
class Path:
    text: str
    parts: tuple[Part, ...]
    keys: tuple[str, ...]  # the literal keys, in order
    uses: frozenset[str]

    @property
    def trail(self) -> tuple[str, ...]:
        """The keys with the suffixes among them, as in ("token", "|len"). Masking judges a path by this."""
        trail = []
        for part in self.parts:
            if part.kind == "suffix":
                trail.append(f"|{part.suffix}")
            elif part.kind == "key" and isinstance(part.argument, str):
                trail.append(part.argument)
        # `keys` may end in the name that an XPath or JSONPath query reads.
        queried = self.keys[sum(not key.startswith("|") for key in trail) :]
        queries = [at for at, key in enumerate(trail, 1) if key in ("|xpath", "|jsonpath")]
        at = queries[-1] if queries else len(trail)
        return (*trail[:at], *queried, *trail[at:])

    def is_just(self, *keys: str) -> bool:
        return self.keys == keys and len(self.parts) == len(keys)


@dataclass(frozen=True, slots=True)
class Check:
    path: Path
    op: Op
    value: Any
    where: Where
    uses: frozenset[str]
    each: bool = False
    word: bool = False  # the value was written as a bare word


@dataclass(slots=True)
class Found:
    value: Any
    many: bool = False  # a list made by `*` or a filter
    dropped: int = 0  # its elements that lacked the rest of the path


class Miss(NamedTuple):
    """How far a path got, and what is there. A `broken` miss is bad data, which not even `not_exists` accepts."""

    reached: str
    there: Any
    wanted: str
    broken: str = ""
    many: bool = False

    @property
    def is_unreadable(self) -> bool:
        """Whether something is there that the path can't read, as against nothing."""
        return bool(self.broken) and not is_empty(self.there) and child(self.there, "body_text") != ""


@dataclass(slots=True)
class Checked:
    check: Check
    passed: bool
    expected: Any
    actual: Any = MISSING
    miss: Miss | None = None
    reason: str = ""
    inner: tuple[tuple[str, ...], Any, Any] | None = None
    incomparable: bool = False

    @property
    def could_never_hold(self) -> bool:
        """Whether it failed on the types, and not on the values. Null, false and empty may stand for "not yet"."""
        if self.actual is False or is_empty(self.actual):
            return False
        never_equal = self.check.op.name == "eq" and clash(self.actual, self.expected)
        return never_equal or self.incomparable


def resolve(path: Path, value: Any, scope: Scope) -> Found | Miss:
    many, dropped = False, 0
    for part in path.parts:
        if part.kind == "key" and not many:
            key = part.argument if isinstance(part.argument, str) else as_text(part.argument.render(scope))
            if (found := child(value, key)) is MISSING:
                not_json = isinstance(value, Lazy) and key.endswith("_json") and part is not path.parts[-1]
                return Miss(path.text[: part.start], value, key, "it is not JSON" * not_json)
            value = found
            continue
        try:
            stepped, lacking, now_many = _step(part, value, many, scope)
        except Mismatch as mismatch:
            return Miss(path.text[: part.start], value, f"|{part.suffix}", mismatch.reason, many)
        if stepped is MISSING:
            wanted = f"|{part.suffix}" if part.suffix else part.argument if isinstance(part.argument, str) else "*"
            return Miss(path.text[: part.start], value, wanted, many=many)
        value, many, dropped = stepped, now_many, dropped + lacking
    return Found(value, many, dropped)


def _step(part: Part, value: Any, many: bool, scope: Scope) -> tuple[Any, int, bool]:
    """The next value, how many elements dropped out, and whether it is a list of matches."""
    if part.kind == "suffix" and (not many or SUFFIXES[part.suffix].whole_list):
        return _suffix(part, scope, False)(value), 0, many and part.suffix in ("sort", "unique")
    elements = value if many else [value]
    if part.kind == "key":
        key = as_text(render(part.argument, scope))
        found = [child(element, key) for element in elements]
    elif part.kind == "suffix":
        found = list(map(_suffix(part, scope, True), elements))
    else:
        found = [e if isinstance(e, list) else list(e.values()) if isinstance(e, dict) else MISSING for e in elements]
    kept = [element for element in found if element is not MISSING]
    lacking = len(found) - len(kept)
    if lacking and not kept:
        return MISSING, lacking, True
    if part.kind in ("star", "filter"):
        kept = [element for group in kept for element in group]
    if part.kind == "filter":
        kept = _filtered(part.argument, kept, scope)
    return kept, lacking, True


def _suffix(part: Part, scope: Scope, one_of_many: bool) -> Callable[[Any], Any]:
    suffix, argument = SUFFIXES[part.suffix], part.argument
    if isinstance(argument, Dynamic) and suffix.argument:
        argument = suffix.argument(as_text(argument.render(scope)))
    arguments = () if argument is None else (argument,)

    def apply(value: Any) -> Any:
        try:
            if not isinstance(value, suffix.takes):
                raise Fault(f"it can't take {a_type(value)}")
            return suffix.apply(value, *arguments)
        except Fault as fault:
            if one_of_many and suffix.lookup:
                return MISSING
            raise Mismatch(f"|{part.suffix} failed: {fault.cause}") from None

    return apply


def expected_of(check: Check, scope: Scope) -> Any:
    """The check's value, rendered and fit for its op."""
    try:
        if check.word and ((root := check.value.partition(".")[0]) in BUILT_IN or scope.get(root) is not MISSING):
            raise Fault(
                f"`{check.value}` names a variable, but a bare word is text",
                f'write {{{{ {check.value} }}}} for the variable, or "{check.value}" for the text',
            )
        value = render(check.value, scope)
        return value if check.op.accepts is None or is_pending(value) else check.op.accepts(value, check.where.source)
    except Fault as fault:
        raise fault.at(check.where) from None


def evaluate(check: Check, root: Any, scope: Scope) -> Checked:
    expected = expected_of(check, scope)
    try:
        found = resolve(check.path, root, scope)
        if isinstance(found, Miss):
            return Checked(check, _accepts_miss(check, found), expected, miss=found)
        try:
            return Checked(check, _holds(check, found, expected), expected, found.value)
        except Mismatch as mismatch:
            incomparable = isinstance(mismatch, Incomparable)
            return Checked(check, False, expected, found.value, None, mismatch.reason, mismatch.inner, incomparable)
    except Fault as fault:
        raise fault.at(check.where) from None
    except RecursionError:
        raise Fault("the value is nested too deeply to compare", where=check.where) from None


def _accepts_miss(check: Check, miss: Miss) -> bool:
    return check.op.name == "not_exists" and not miss.broken and (not check.each or bool(miss.many and miss.there))


def _holds(check: Check, found: Found, expected: Any) -> bool:
    op, actual = check.op, found.value
    if not check.each:
        if found.many and op.name in ("exists", "not_exists"):
            return bool(actual) == (op.name == "exists")
        if found.many and op.name in ("ne", "not_in"):
            if not any(isinstance(value, list) for value in (expected if op.name == "not_in" else [expected])):
                raise Incomparable("`*` and filters give a list, which always differs; add |first or `each: true`")
        return op.holds(actual, expected)
    if not isinstance(actual, list):
        raise Mismatch(f"`each` needs a list, not {a_type(actual)}")
    if not actual:
        raise Mismatch("the list is empty, so `each` has nothing to check")
    if found.dropped and op.name != "not_exists":
        raise Mismatch(f"{found.dropped} of the elements lack the path")
    for index, element in enumerate(actual):
        try:
            if not op.holds(element, expected):
                raise Mismatch("")
        except Mismatch as mismatch:
            keys, part, wanted = mismatch.inner or ((), element, expected)
            raise Mismatch(mismatch.reason, ((str(index), *keys), part, wanted)) from None
    return True


def _answer(check: Check, value: Any, expected: Any, scope: Scope) -> bool | Mismatch:
    found = resolve(check.path, value, scope)
    if isinstance(found, Miss):
        return _accepts_miss(check, found)
    try:
        return _holds(check, found, expected)
    except Mismatch as mismatch:
        return mismatch if mismatch.inner is None and found.value is not None else False


def _filtered(check: Check, elements: list[Any], scope: Scope) -> list[Any]:
    expected = expected_of(check, scope)
    answers = [_answer(check, element, expected, scope) for element in elements]
    if answers and all(isinstance(answer, Mismatch) for answer in answers):
        # No element could even be compared, so "nothing matched" would prove nothing.
        raise Mismatch(f"the filter {answers[0]}")
    return [element for element, answer in zip(elements, answers, strict=True) if answer is True]


def rehearse(path: Path, scope: Scope) -> None:
    """Render the templates inside a path, to find their faults without a result."""
    for part in path.parts:
        if isinstance(part.argument, Check):
            rehearse(part.argument.path, scope)
            expected_of(part.argument, scope)
        elif isinstance(part.argument, Dynamic):
            part.argument.render(scope)


class Condition(Dynamic):
    """A one-line check in a request field (`until`). Its value is compared, never pasted into its text."""

    __slots__ = ("check", "text", "uses")

    def __init__(self, check: Check, text: str) -> None:
        self.check = check
        self.text = text
        self.uses = check.uses

    def render(self, scope: Scope) -> Test:
        test = Test(self.text)
        test.path = self.check.path
        test.expected = expected = expected_of(self.check, scope)
        test.holds = lambda value: _answer(self.check, value, expected, scope) is True
        return test


class Test(str):
    """A condition ready to be tried. It reads as its text in reports."""

    __test__ = False
    path: Path
    expected: Any
    holds: Callable[[Any], bool]
