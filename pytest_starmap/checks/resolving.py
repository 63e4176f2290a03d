"""Follows a path, and compares what it finds. A filter holds a check, so the two call each other."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..errors import Fault, suggest
from ..templates.dynamic import Dynamic, render
from ..templates.scope import BUILT_IN, Scope
from ..templates.sizes import settle
from ..values.data import GARBLED, MISSING, Garbled, Lazy, a_type, as_text, child, derived_from, is_pending, list_index
from .absence import NoEvidence, is_blank, is_garbled, keys_of, resembling, respelled, why_never_selected
from .differences import Difference
from .jsonpath import Matches, Unnamed
from .ops import Incomparable, Mismatch
from .placeholders import Placeholder
from .records import Check, Expected, Found, Miss, Part, Path
from .suffixes import SUFFIXES


def resolve(path: Path, root: Any, scope: Scope, wants_list: bool = False) -> Found | Miss:
    """Follow a path. With `wants_list`, an XPath at its end gives a list even for one node."""
    if path.variable is not None:
        value = scope.get(path.variable)
        root = {"vars": scope.variables() if value is MISSING else {path.variable: _plain(value)}}
    if path.is_plain:
        value = root
        for key in path.keys:
            value = child(value, key)
        if value is not MISSING:
            return Found(value)
    return _follow(path, 0, Found(root), scope, wants_list)


def _plain(variable: Any) -> Any:
    """Return a variable as JSON-like data. A fixture may have given a tuple or a dataclass."""
    return variable if isinstance(variable, dict | list) else settle(variable)[0]


def _follow(path: Path, start: int, reached: Found | Miss, scope: Scope, wants_list: bool = False) -> Found | Miss:
    """Follow a path from one of its parts. On the way, an element that lacks a part stays in its list as MISSING."""
    for position in range(start, len(path.parts)):
        if (part := path.parts[position]).suffix == "default":
            reached = _with_default(path, position, reached, scope)
        elif isinstance(reached, Found):
            before = _without_holes(reached) if _joins_elements(part) else reached
            try:
                reached = _step(path, position, before, scope, wants_list)
            except Fault as fault:
                if fault.where:  # it is in a template, and not in the data
                    raise
                reached = _miss(path, position, before, part.suffix, fault.cause, fault.fix)
    return _without_holes(reached) if isinstance(reached, Found) else reached


def _joins_elements(part: Part) -> bool:
    return part.kind in ("star", "filter") or (part.suffix in SUFFIXES and SUFFIXES[part.suffix].whole_list)


def _without_holes(found: Found) -> Found:
    if not found.many:
        return found
    kept = [element for element in found.value if element is not MISSING]
    return Found(kept, True, found.dropped + len(found.value) - len(kept))


def _with_default(path: Path, position: int, reached: Found | Miss, scope: Scope) -> Found | Miss:
    def default() -> Any:
        return render(path.parts[position].argument, scope)

    if isinstance(reached, Found):
        if not reached.many:
            return reached
        return Found([default() if part is MISSING else part for part in reached.value], True, reached.dropped)
    if reached.is_unreadable:
        return reached
    if reached.many and not any(map(_joins_elements, path.parts[reached.position : position])):
        return Found([default() for _ in reached.there], True)
    return Found(default())


def _miss(path: Path, position: int, before: Found, wanted: str, broken: str = "", fix: str = "") -> Miss:
    part = path.parts[position]
    if part.suffix:
        wanted, broken = f"|{part.suffix}", broken and f"|{part.suffix} failed: {broken}"
    many = before.many and not (part.suffix and _joins_elements(part))
    return Miss(position, path.text[: part.start], _without_holes(before).value, wanted or "*", broken, many, fix)


def _step(path: Path, position: int, before: Found, scope: Scope, wants_list: bool) -> Found | Miss:
    part, wanted = path.parts[position], ""
    # After a query, an index picks a match, and a suffix for single values applies to each.
    many = before.many or (isinstance(before.value, Matches) and part.suffix not in ("", "str", "jsonpath"))
    elements = before.value if many else [before.value]
    if part.kind == "key":
        wanted = as_text(render(part.argument, scope))
        found = [child(element, wanted) for element in elements]
    elif part.kind != "suffix":
        found = [list(value.values()) if isinstance(value, dict) else value for value in elements]
        found = [value if isinstance(value, list) else MISSING for value in found]
    elif many and not _joins_elements(part):
        found = _on_each(_suffix(part, scope, False), elements, SUFFIXES[part.suffix].lookup)
    else:
        value = _suffix(part, scope, _next_wants_list(path, position, wants_list))(before.value)
        stays_many = many and part.suffix in ("sort", "unique")
        return _miss(path, position, before, "") if value is MISSING else Found(value, stays_many, before.dropped)
    if found and all(value is MISSING for value in found):
        is_last = position == len(path.parts) - 1
        return _miss(path, position, before, wanted, *_why_unreadable(part, wanted, elements, many, is_last))
    if part.kind in ("key", "suffix"):
        return Found(found if many else found[0], many, before.dropped)
    joined = [element for group in found if group is not MISSING for element in group]
    dropped = before.dropped + sum(group is MISSING for group in found)
    return Found(_filtered(part.argument, joined, scope) if part.kind == "filter" else joined, True, dropped)


def _why_unreadable(part: Part, key: str, elements: list[Any], many: bool, is_last: bool) -> tuple[str, str]:
    """Return why no value of the elements' types has this part, and a fix. Both are empty if it is merely absent."""
    if isinstance(elements[0], Lazy) and key.endswith("_json") and not is_last:
        return "it is not JSON", ""
    values = [value for value in elements if value is not MISSING and not is_blank(value)]
    if part.kind == "suffix" or not values:
        return "", ""
    if part.kind != "key":
        return f"{a_type(values[0])} has no elements", ""
    is_index = list_index(key) is not None
    if is_index and any(isinstance(value, list) for value in values):
        return "", ""
    if many and key.lstrip("-").isdigit() and is_index:
        return f"no element has `{key}`", "to take one of the matches, write |first or |last"
    if any(isinstance(value, dict) for value in values):
        return "", ""
    fixes = {"an array": f"for the key of each element, write *.{key}", "a string": "if it is JSON, add |json first"}
    return f"{a_type(values[0])} has no keys", fixes.get(a_type(values[0]), "")


def _next_wants_list(path: Path, position: int, at_end: bool) -> bool:
    later = [part for part in path.parts[position + 1 :] if part.suffix not in ("int", "float", "default")]
    if not later:
        return at_end
    return _joins_elements(later[0]) or (later[0].kind == "key" and list_index(str(later[0].argument)) is not None)


def _suffix(part: Part, scope: Scope, wants_list: bool) -> Callable[[Any], Any]:
    """Return the suffix as a function of the value, with its argument rendered."""
    suffix, argument = SUFFIXES[part.suffix], part.argument
    if isinstance(argument, Dynamic) and suffix.argument:
        try:
            argument = suffix.argument(as_text(argument.render(scope)))
        except Fault as fault:
            raise fault.at(part.argument.where) from None
    arguments = () if argument is None else (argument,)

    def apply(value: Any) -> Any:
        if not isinstance(value, suffix.takes):
            raise Fault(f"it can't take {a_type(value)}")
        result = suffix.apply(value, *arguments)
        if isinstance(value, Garbled) or (part.suffix in ("str", "join") and is_garbled(value)):
            if suffix.lookup and (result is MISSING or (part.suffix == "xpath" and not result)):
                raise NoEvidence(GARBLED)
            result = derived_from(Garbled(), result)
        if part.suffix == "xpath" and isinstance(result, list):
            return Matches(result) if wants_list or len(result) > 1 else child(result, "first")
        return result

    return apply


def _on_each(apply: Callable[[Any], Any], elements: list[Any], drops_unreadable: bool) -> list[Any]:
    found, refusals = [], []
    for element in elements:
        try:
            found.append(MISSING if element is MISSING else apply(element))
        except Fault as fault:
            if not drops_unreadable or isinstance(fault, NoEvidence):
                raise
            found.append(MISSING)
            if not is_blank(element):
                refusals.append(fault)
    if refusals and len(refusals) == sum(part is not MISSING and not is_blank(part) for part in elements):
        raise refusals[0]
    return found


def _filtered(check: Check, elements: list[Any], scope: Scope) -> list[Any]:
    """Return the elements that pass the check. Raises NoEvidence if none does and none could have."""
    expected = expected_of(check, scope)
    kept, values, misses, doubts = [], [], [], []
    for element in elements:
        found = resolve(check.path, element, scope)
        try:
            if passes(check, found, expected, scope):
                kept.append(element)
        except Mismatch as mismatch:
            if isinstance(mismatch, Incomparable) and isinstance(found, Found) and not is_blank(found.value):
                doubts.append(mismatch.reason)
        if isinstance(found, Miss):
            misses.append(found)
        else:
            values.append(found.value)
    if kept or not elements:
        return kept
    if not values:
        _demand_the_key(check, misses)
    elif reason := doubts[0] if doubts else why_never_selected(check.op.name, expected.value, values):
        raise NoEvidence(f"the filter {reason}" if reason.startswith(("can't", "finds")) else reason)
    return kept


def _demand_the_key(check: Check, misses: list[Miss]) -> None:
    """Raise, since no element has the filter's path, unless the filter asks just that and is spelled rightly."""
    furthest = max(misses, key=lambda miss: (miss.position, not miss.broken))
    if furthest.broken:
        raise NoEvidence(f"the filter can't read `{check.path.text}`: {furthest.broken}", furthest.fix)
    holders = [miss for miss in misses if miss.position == furthest.position]
    known = dict.fromkeys(key for miss in holders for holder in _holders(miss) for key in keys_of(holder))
    cause = f"the filter finds no element that has `{check.path.text}`"
    if near := resembling(furthest.wanted, known):
        raise NoEvidence(cause, f"did you mean `{near[0]}`?")
    if check.op.name != "exists":
        fix = f"if elements may lack it, write {check.path.text}|default:null"
        raise NoEvidence(cause, f"{fix}; {suggest(furthest.wanted, known, 'they have')}".rstrip("; "))


def _holders(miss: Miss) -> list[Any]:
    """Return the values in which the part was looked for."""
    return list(miss.there) if miss.many else [miss.there]


def expected_of(check: Check, scope: Scope) -> Expected:
    """Return the check's value, rendered and fit for its op."""
    if check.word and ((root := check.value.partition(".")[0]) in BUILT_IN or scope.get(root) is not MISSING):
        cause = f"`{check.value}` names a variable, but a bare word is text"
        raise Fault(
            cause, f'write {{{{ {check.value} }}}} for the variable, or "{check.value}" for the text', check.where
        )
    if check.constant is not None:
        return check.constant
    try:
        value = render(check.value, scope)
        if check.op.accepts is None or is_pending(value):
            return Expected(value, value)
        return Expected(value, check.op.accepts(value, check.where.source))
    except Fault as fault:
        raise fault.at(check.where) from None


def passes(check: Check, found: Found | Miss, expected: Expected, scope: Scope) -> bool:
    """Return whether the check holds for what its path gave. Raises Mismatch if there is more to say than no."""
    op = check.op
    if isinstance(found, Miss):
        allows_absence = op.name == "not_exists" or (
            isinstance(expected.prepared, Placeholder) and expected.prepared.is_optional
        )
        if not allows_absence or found.broken or (check.each and not (found.many and found.there)):
            return False
        _demand_a_place_to_look(check.path, found, scope)
        return True
    actual = found.value
    if check.each:
        return _each_passes(check, found, expected)
    if found.many or isinstance(actual, Matches):
        if op.name in ("exists", "not_exists"):
            return bool(actual) == (op.name == "exists")
        if isinstance(actual, Unnamed) and op.name in ("ne", "not_in", "not_contains"):
            raise Incomparable("nothing has that name; if that is what you expect, assert `not_exists`")
        others = expected.value if op.name == "not_in" else [expected.value]
        if op.name in ("ne", "not_in") and not any(isinstance(other, list) for other in others):
            raise Incomparable("`*`, filters and queries give a list, which always differs; add |first or `each: true`")
    return op.holds(actual, expected.prepared)


def _demand_a_place_to_look(path: Path, miss: Miss, scope: Scope) -> None:
    """Raise if a path is missing in a way that does not show that what it looks for is absent."""
    rest = path.parts[miss.position + 1 :]
    keys = [key for holder in _holders(miss) for key in keys_of(holder)]
    if is_garbled(keys):
        raise Incomparable(GARBLED)
    is_variable = path.variable is not None and miss.position == 1
    # At the end of a path, a similar key is no sign of a slip: `email` may rightly be absent beside `emails`.
    for key in (resembling if rest or is_variable else respelled)(miss.wanted, dict.fromkeys(keys)):
        corrected = (Found(child(holder, key)) for holder in _holders(miss) if key in keys_of(holder))
        if any(isinstance(_follow(path, miss.position + 1, start, scope), Found) for start in corrected):
            raise Incomparable(f"`{miss.wanted}` seems to be a slip for `{key}`, so its absence proves nothing")
    is_absent_list = any(isinstance(holder, dict) for holder in _holders(miss)) and not miss.many
    if is_absent_list and any(part.kind in ("star", "filter") for part in rest):
        absent = path.text[: rest[0].start]
        raise Incomparable(f"there is no list to look in; if that is what you expect, assert `{absent} not_exists`")


def _each_passes(check: Check, found: Found, expected: Expected) -> bool:
    op, elements = check.op, found.value
    if not isinstance(elements, list):
        raise Mismatch(f"`each` needs a list, not {a_type(elements)}")
    if not elements:
        raise Mismatch("the list is empty, so `each` has nothing to check")
    if found.dropped and op.name != "not_exists":
        raise Mismatch(f"{found.dropped} of the elements lack the path")
    differences: list[Difference] = []
    for index, element in enumerate(elements):
        try:
            if op.holds(element, expected.prepared):
                continue
            reason = ""
        except Mismatch as mismatch:
            reason = mismatch.reason
        inner = list(op.differences(element, expected.prepared)) if op.differences and not reason else []
        for difference in inner or [Difference((), element, MISSING, reason or f"it fails `{op.name}`")]:
            differences.append(difference._replace(keys=(str(index), *difference.keys)))
    if differences:
        raise Mismatch("", differences)
    return True
