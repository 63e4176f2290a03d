"""Role fences, acceptance that does not run, separators, and what formatters leave of meta lines."""

import pytest
from harness import get
from parsed import faults, meaning, parsed

STEP = "```yaml\nrequest: {url: /a}\n```\n"


def test_role_fences_are_the_tasks_hooks_rule_and_rows_wherever_they_stand(run, lab):
    result = run("""
        ```yaml suffix
        - name: tidy
        # A comment at the margin does not end the YAML.
          request: {url: "/after-{{ n }}"}
        ```

        # name: a

        ```yaml
        request: {url: "/{{ n }}"}
        ```

        ```yml rule
        - {path: response.body_json.path, value: /1}
        ```

        ```YAML Prefix title="first"
        request: {url: /before}
        ```

        ```yaml cases
        - {id: right, n: 1}
        - {id: wrong, n: 2}
        ```
    """)
    assert result.verdicts == {"a[right]": "PASSED", "a[wrong]": "FAILED"}
    assert lab.paths == ["before", "1", "after-1", "before", "2", "after-2"]


@pytest.mark.parametrize(
    "content",
    [
        "- ok == true\n- response.size > 1  # a comment",
        "- {path: ok, value: true}\n- 'response.size > 1'",
        "asserts: [ok == true, response.size > 1]",
        "ok == true\nresponse.size > 1",
        "Both hold:\n- `ok == true`\n- `response.size > 1`",
    ],
)
def test_a_rule_fence_takes_checks_in_any_spelling(content):
    assert meaning(parsed(f"{STEP}```yaml rule\n{content}\n```")) == meaning(
        parsed(f"# rule: ok == true\n#   response.size > 1\n{STEP}")
    )


def test_an_empty_role_fence_turns_the_global_one_off():
    cfg = "```cfg\nglobal_rule: ok == false\n```\n"
    own, inherited = parsed(f"{cfg}{STEP}```yaml rule\n```\n\n---\n{STEP}").tasks
    assert own.rule is None and inherited.rule.is_global


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (f"# rule: ok == true\n{STEP}```yaml rule\nok == true\n```", "duplicate key `rule`, first on line 1"),
        (f"{STEP}```yaml sufix\n{get('b')}\n```", "did you mean `yaml suffix`?"),
        (f"{STEP}```json suffix\n{{}}\n```", "did you mean `yaml suffix`?"),
        (f"{STEP}```rule\nok == true\n```", "did you mean `yaml rule`?"),
        (f"{STEP}```yaml loop_suffix\n{get('b')}\n```", "a fence labelled `cfg`"),
        (f"{STEP}```yaml prefix suffix\n{get('b')}\n```", "names both"),
        (f"{STEP}```yaml suffix\nreqeust: {{url: /b}}\n```", "did you mean `request`?"),
        (f"{STEP}```yaml suffix\n- request: {{url: /b\n```", "invalid YAML"),
        (f"{STEP}```yaml rule\n{get('b')}\n```", "a rule holds only checks"),
        (f"{STEP}```yaml rule\n- ok == true\n- And response.status == 1\n```", "not written as one"),
        (f"{STEP}```yaml cases\n```", "`cases` is empty"),
        (f"```cfg\nloop_prefix: |\n  ```yaml suffix\n  sleep: 1\n  ```\n```\n{STEP}", "inside a hook"),
        ("```yaml\nrequest: {url: /a}\nsuffix: {request: {url: /b}}\n```", "a fence labelled `yaml suffix`"),
        (f"# rule\n\n# response.status == 404\n\n{STEP}", "lacks its colon"),
        (f"# rule:\n\n# The price is right\n\n{STEP}", "not part of `# rule:`"),
        (f"# suffix:\n\n# - name: tidy\n\n# request: {{url: /b}}\n\n{STEP}", "not part of `# suffix:`"),
        (f"# marks: smoke\n\n# slow\n\n{STEP}", "on the line of `# marks:`"),
        (f"{STEP}\n***\n\n{STEP}", "turn this line into `---`"),
        (f"{STEP}Prose.\n---\n{STEP}", "only underlines the prose"),
        ("```yaml\nrequest: {url: <http://a.example>}\n```", "between `<` and `>`"),
        ("```yaml\nrequest:\n  url: { { f(a, b) } }\n```", "write it in quotes"),
        ("```yaml\nrequest: {url: /a}\ncollect: {ids: ok}\n```", "`collect` joins the runs of `while`"),
        (
            "request: {url: /a}\nwhile: ok == true\nextract: {a: ok}\ncollect: {a: ok}",
            "of both `extract` and `collect`",
        ),
        ("sleep: 1\nservice: admin", "`service` goes with `request`"),
        (f"# service:\n{STEP}", "takes the name"),
        (f"```cfg\noverlap: task\n```\n{STEP}", "did you mean `tasks`?"),
    ],
)
def test_faults(text, told):
    assert told in faults(text)


@pytest.mark.parametrize("rule", ["---", "_" * 70, "***", "- - -"])
def test_any_horizontal_rule_separates_named_tasks(rule):
    assert [task.name for task in parsed(f"# name: a\n{STEP}\n{rule}\n\n# name: b\n{STEP}").tasks] == ["a", "b"]


def unchecked(text):
    """For each task, the lines of acceptance that does not run."""
    tasks = parsed(text).tasks
    scripts = [(task.body, task.prefix, task.suffix, task.rule) for task in tasks]
    return [[where.text() for script in each if script for where in script.unchecked] for each in scripts]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("# rule: The price is right.", ["# rule: The price is right."]),
        ("# rule: > Only a quote.", ["# rule: > Only a quote."]),
        ("# rule: The price is right.\n#   ok == true", []),
        ("```yaml rule\n- The price is right.\n- So is the name.\n```", ["- The price is right.", "- So is the name."]),
        ("# rule: ok == true\n#   Acceptance: it is cheap.", ["#   Acceptance: it is cheap."]),
        ("# suffix: Tidy up.", []),
        ("# suffix: <<<\n```sh todo\nrm x\n```\n>>>", ["```sh todo"]),
        ("```js TODO\nresponse.status == 1\n---\n# name: b\n```", ["```js TODO"]),
        ("```yaml suffix todo\nrequest: 1\n```", ["```yaml suffix todo"]),
        ('```js title="my todo app"\nadd(1);\n```', []),
        ("## Acceptance\n\n- Cheap.\n- ok == true\n\n### Speed\n\nFast.\n\n## Notes\n\nNone.", ["- Cheap.", "Fast."]),
        ("## Acceptance criteria\n\nThese hold:\n\n- ok == true", []),
        ("## Acceptance\n\n### Status\n\n```yaml rule\n- ok == true\n```", []),
        ("## Acceptance\n\n> It was cheap.", []),
        ("## Acceptance\n\n## It is cheap.", ["## Acceptance"]),
        ("## Acceptance ##\n\nCheap.", ["Cheap."]),
        ("<h2>Acceptance</h2>\n\nCheap.", ["Cheap."]),
        ("Acceptance - it is cheap.", ["Acceptance - it is cheap."]),
        ("The order waits for\nacceptance.", []),
        ("## Acceptance tests\n\nThey run nightly.", []),
        ("Acceptance of the terms is not tested.", []),
        ("**Acceptance:** it is cheap.", ["**Acceptance:** it is cheap."]),
        ("# Acceptance\nIt is cheap.", ["It is cheap."]),
        ("Acceptance:\nok == true\n\nsleep: 0\n\nThat was a pause.", []),
        ("验收要求：\n- 价格正确。\n- response.status 应为 200。", ["- 价格正确。"]),
        ("通过标准 HTTP 接口下单。", []),
        ("## 通过标准 价格正确。", ["## 通过标准 价格正确。"]),
        ("三、逐项验收\n价格正确。", ["价格正确。"]),
        ("【通过标准】价格正确。", ["【通过标准】价格正确。"]),
        ("\n---\n\n## 整体验收\n\n全部正确。", ["全部正确。"]),
    ],
)
def test_acceptance_that_does_not_run(text, lines):
    assert unchecked(f"{STEP}\n{text}\n") == [lines]


def test_an_acceptance_heading_ends_a_told_request():
    assert unchecked("Send GET /a\n\n## Acceptance\n\nCheap.\n") == [["Cheap."]]


def test_acceptance_in_a_note_counts_against_the_task_above_or_else_the_first():
    text = f"Acceptance: one.\n\n---\n{STEP}---\n{STEP}---\nAcceptance: two.\n\n---\n{STEP}"
    assert unchecked(text) == [["Acceptance: one."], ["Acceptance: two."], []]


def test_only_rows_in_the_starmap_have_templates(run):
    (task,) = parsed(
        f"```yaml cases\n- {{id: '{{{{ a }}}}', n: 1}}\n- {{id: b, n: ['{{{{ c }}}}']}}\n```\n{STEP}"
    ).tasks
    assert [(row.id, row.values, [variable.name for variable in row.templates]) for row in task.cases] == [
        ("1", {"n": 1}, ["id"]),
        ("b", {"id": "b"}, ["n"]),
    ]
    text = "# cases: rows.csv\nrequest: {url: /mirror, json: ['{{ n }}']}\nresponse.body_json.0|len == 7"
    run({"a.star.md": text, "rows.csv": "n\n{{ x }}\n"}).passes()
