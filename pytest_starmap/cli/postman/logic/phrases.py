"""How each kind of claim is written in an assert and in a Jinja expression."""

from ...records import SYMBOLS

OPPOSITES = {"eq": "ne", "gt": "le", "ge": "lt", "lt": "ge", "le": "gt"}
OPPOSITES |= {op: f"not_{op}" for op in ("in", "contains", "exists", "empty")}
JINJA_FALSY = "[none, false, 0, '']"
JINJA_TYPES = {
    "string": "{0} is string",
    "number": "{0} is number and {0} is not boolean",
    "integer": "{0} is integer",
    "boolean": "{0} is boolean",
    "object": "{0} is mapping",
    "array": "{0} is sequence and {0} is not string and {0} is not mapping",
}
# In a template a missing value is null, so each of these must bear a null.
JINJA_CLAIMS = {
    "eq": "{0} == {1}",
    "in": "{0} in {1}",
    "truthy": f"{{0}} not in {JINJA_FALSY}",
    "present": "{0} is not none",
    "exists": "{0} is not none",
    "empty": "{0} in [none, '', [], dict()]",
    "sized": "{0} is sequence and {0} is not mapping",
    "container": "{0} is sequence",
    "contains": "{0} is sequence and {1} in {0}",
    "starts_with": "{0} is string and {0}.startswith({1})",
    "ends_with": "{0} is string and {0}.endswith({1})",
    **{op: f"{{0}} is number and {{0}} {SYMBOLS[op]} {{1}}" for op in ("gt", "ge", "lt", "le")},
}
