"""Every way to write the operator of a one-line check."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..errors import Fault, suggest
from .ops import Op

_SYMBOLS = {"==": "eq", "!=": "ne", ">=": "ge", "<=": "le", ">": "gt", "<": "lt"}
_CHINESE = {
    "eq": "应为 等于 应等于",
    "ne": "不应为 应不为 不等于 应不等于 不应等于",
    "gt": "大于 应大于",
    "lt": "小于 应小于",
    "le": "不大于 应不大于 不应大于 小于等于 应小于等于",
    "ge": "不小于 应不小于 不应小于 大于等于 应大于等于",
    "contains": "包含 应包含",
    "not_contains": "不包含 应不包含 不应包含",
    "empty": "为空 应为空",
    "not_empty": "非空 应非空 应为非空 不为空 应不为空 不应为空",
    "exists": "存在 应存在",
    "not_exists": "不存在 应不存在 不应存在",
}
_CHINESE_OPS = {spelling: name for name, spellings in _CHINESE.items() for spelling in spellings.split()}

# Each spelling besides an op's own name, and the op that it stands for. None of them needs spaces around it.
OPERATORS = _SYMBOLS | _CHINESE_OPS
# The longest comes first, so that 不应为空 is not read as 不应为 with a value.
CHINESE_OPERATOR = re.compile("|".join(sorted(_CHINESE_OPS, key=len, reverse=True)))

# What people write by habit, and what they mean by it.
MISTAKEN_OPERATORS = {
    **dict.fromkeys(("=", "===", "equals", "is", "should", "must"), "=="),
    **dict.fromkeys(("!==", "<>"), "!="),
    **dict.fromkeys(("~=", "=~"), "regex"),
    "=>": ">=",
    "=<": "<=",
    "has": "contains",
}


def op_named(name: object, ops: Mapping[str, Op]) -> Op:
    """Return the op that a name or an operator stands for."""
    if isinstance(name, str) and (op := ops.get(OPERATORS.get(name, name))):
        return op
    written = str(name)
    if meant := MISTAKEN_OPERATORS.get(written):
        fix = f"did you mean `{meant}`?"
        if written.isalpha():
            fix += " A line of prose starts with `> `"
    else:
        fix = suggest(written, ops if written.isascii() else _CHINESE_OPS)
    raise Fault(f"unknown op `{name}`", fix)
