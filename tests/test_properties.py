"""Seeded properties."""

import difflib
import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from parsed import parsed

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

TEXT = st.text(st.characters(exclude_categories=["Cs", "Cn"]), max_size=8).filter(lambda text: "{{" not in text)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT


def json_values(scalars, keys):
    return st.recursive(
        scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3), max_leaves=6
    )


def model(text):
    (step,) = parsed(text.encode()).tasks[0].body.steps
    checks = [(check.path.text, check.op.name, check.value) for check in step.checks]
    return json.dumps([step.request.data, checks, [(extract.alias, extract.path.text) for extract in step.extracts]])


@given(json_values(SCALARS, TEXT), json_values(SCALARS, TEXT))
def test_all_spellings_give_the_same_model(body, expected):
    step = {
        "request": {"url": "/a", "method": "POST", "json": body},
        "extract": {"id": "response.body_json.id"},
        "asserts": [{"path": "response.body_json", "op": "eq", "value": expected}],
    }
    block = "\n".join(f"{key}: {json.dumps(value)}" for key, value in step.items())
    assignments = "\n".join(f"{key} = {value!r}" for key, value in step.items())
    spellings = [
        json.dumps(step, indent=1),
        f"```json\n{json.dumps(step, ensure_ascii=False)}\n```",
        f"```yaml\n{json.dumps(step)}\n```",
        block,
        assignments,
        f"```python\n{assignments}\n```",
        f"Send POST /a\nBody:\n{json.dumps(body)}\nExtract id = response.body_json.id\nresponse.body_json == {json.dumps(expected)}",
    ]
    wanted = json.dumps([step["request"], [("response.body_json", "eq", expected)], [("id", "response.body_json.id")]])
    assert [model(text) for text in spellings] == [wanted] * len(spellings)


def canonical(value):
    if isinstance(value, dict):
        return {key: canonical(part) for key, part in value.items()}
    return [canonical(part) for part in value] if isinstance(value, list) else repr(value).removesuffix(".0")


ALIKE = json_values(st.sampled_from([None, True, False, 0, 1, 1.0, "1", "", "true"]), st.sampled_from("ab"))


@given(ALIKE, ALIKE, st.booleans())
def test_eq_agrees_with_json_equality(starmap, actual, expected, same):
    expected = json.loads(json.dumps(actual).replace("1.0", "1")) if same else expected
    try:
        passed = starmap.request(
            {"url": "/mirror", "json": [actual]}, asserts=[{"path": "response.body_json.0", "value": expected}]
        )["ok"]
    except AssertionError:
        passed = False
    assert passed == (canonical(actual) == canonical(expected))


VALID = """\
```cfg
attempts: 2
loop_suffix: |
  request: {url: /end}
  asserts:
    - response.status == 200
global_rule: <<<
elapsed_ms < 900
>>>
```

# name: fenced
# suffix:
#   request: {url: /undo}
```yaml
request:
  url: /a
extract:
  id: response.body_json.id
asserts:
  - {path: response.status, value: 200}
  - response.body_json.ok == true
```

```json
{"sleep": 1}
```
---

# name: loose
# rule: response.size > 1
request = {"url": "/b"}
asserts = [{"path": "ok", "value": true}]
response.body_json.id exists
sleep = 1

---

# name: bare
request:
  url: /c
asserts:
  - response.status == 200

---

# name: told
Send GET /d
Asserts:
- `response.status == 200`
Send GET /e
Assert ok == true
Extract name = response.body_json.name
"""


def counts(document):
    scripts = {
        *document.hooks.values(),
        *(script for task in document.tasks for script in (task.body, task.suffix, task.rule) if script),
    }
    steps = [step for script in scripts for step in script.steps]
    checks = sum(len(each.checks) for each in (*steps, *scripts))
    return sum(bool(step.action) for step in steps), checks, sum(len(step.extracts) for step in steps)


def damages():
    for at, char in enumerate(VALID):
        yield VALID[:at] + VALID[at + 1 :]
        if char.isalpha():
            yield VALID[:at] + "q" + VALID[at + 1 :]
            yield VALID[:at] + char + VALID[at:]
            if VALID[at + 1].isalpha():
                yield VALID[:at] + VALID[at + 1] + char + VALID[at + 2 :]
    lines = VALID.split("\n")
    for at, line in enumerate(lines):
        if line.startswith(("```", "---", ">>>")):
            yield "\n".join(lines[:at] + lines[at + 1 :])


def test_no_single_slip_drops_a_step_or_check_in_silence():
    whole = counts(parsed(VALID.encode()))
    assert whole == (9, 10, 2)
    silent = [
        text
        for text in damages()
        if (document := parsed(text.encode())) and any(map(int.__lt__, counts(document), whole))
    ]
    assert [
        [line for line in difflib.ndiff(VALID.split("\n"), text.split("\n")) if line[0] == "+"] for text in silent
    ] == []


@given(
    st.lists(
        st.tuples(
            st.integers(0, len(VALID)),
            st.integers(0, 30),
            st.sampled_from(["", "\n", "```", "{{", ": ", "#", "<<<", '"', "[", "\t", "- ", "\0"]),
        ),
        max_size=4,
    )
)
@settings(max_examples=600)
def test_heavier_damage_never_crashes_the_parser(edits):
    text = VALID
    for at, length, insert in edits:
        text = text[:at] + insert + text[at + length :]
    document = parsed(text.encode())
    assert document is None or document.tasks
