"""Checks on large answers, each against the same request with no check."""

import json

from sides import RUNS, ours

_COUNT = 5000
_FILE = "/files/5.json"


def _step(path, op, value, any_order=False):
    check = {"path": path, "op": op, "value": value, "any_order": any_order}
    return f"```json\n{json.dumps({'request': {'url': _FILE}, 'asserts': [check]})}\n```\n"


def _any_order(change):
    """The first rows of the answer, against a snapshot that has them in reverse."""
    rows = [{"n": n, "name": f"row {n}", "text": "x" * 150} | change for n in reversed(range(_COUNT))]
    step = _step(f"response.body_json.rows[?n < {_COUNT}]", "matches", "rows.json", any_order=True)
    return {"a.star.md": step, "rows.json": json.dumps(rows)}


def comparisons():
    """(name, our side, the other side, its name, runs)"""
    bare = ours({"a.star.md": _step("response.body_json.rows", "type", "array")})
    for name, side in (
        ("any_order on 5,000 objects", ours(_any_order({}))),
        ("any_order on 5,000 objects with placeholders", ours(_any_order({"n": "<integer>", "text": "<string>"}))),
        ("any_order on 5,000 near misses", ours(_any_order({"text": "y"}), exit_code=1)),
        (
            "uniqueItems on 25,000 objects",
            ours({"a.star.md": _step("response.body_json.rows", "schema", {"uniqueItems": True})}),
        ),
        (
            "regex with no match in 5 MB",
            ours({"a.star.md": _step("response.body_text", "regex", ".*success.*")}, exit_code=1),
        ),
    ):
        yield name, side, bare, "no check", RUNS
