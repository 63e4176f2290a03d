"""The spellings of a step, the narrative form, what only looks like a step, and prose."""

import json

import pytest
from harness import get, tasks

SPELLINGS = {
    "yaml fence": "```yaml\nrequest: {url: /a, json: {n: 1}}\nasserts: [response.status == CODE]\n```",
    "yml list": "```yml\n- request: {url: /a, json: {n: 1}}\n- asserts: [{path: response.status, value: CODE}]\n```",
    "json fence": '```json\n{"request": {"url": "/a", "json": {"n": 1}},\n "asserts": ["response.status == CODE"]}\n```',
    "assignments": 'request = {\n  "url": "/a",\n  "json": {"n": 1},\n}\nProse.\nasserts = [{"path": "response.status", "value": CODE}]',
    "python fence": "```python\nrequest = {'url': '/a', 'json': {'n': 1}, 'auth': None}  # a comment\nasserts = ['response.status == CODE']\n```",
    "unlabelled fence": "```\nrequest:\n  url: /a\n  json: {n: 1}\n```\n```text\nresponse.status == CODE\n```",
    "unfenced yaml": "request:\n  url: /a\n\n  json: {n: 1}\nasserts:\n- response.status == CODE\nThat is all.",
    "unfenced json": '{\n  "request": {"url": "/a", "json": {"n": 1}}\n}\n\n- **Assert** `response.status == CODE`。',
    "args": "说明：\nargs:\n  request: {url: /a, json: {n: 1}}\n  asserts: [response.status eq CODE]",
    "checks above": "asserts: [response.status == CODE]\n\nThen comes this.\n\nrequest: {url: /a, json: {n: 1}}",
    "indented fence": "1. Do:\n\n    ```yaml\n    request: {url: /a, json: {n: 1}}\n    ```\n2. response.status == CODE",
    "fence on a bullet": "- ```yaml\n  request: {url: /a, json: {n: {{ 1 }}}}\n  ```\nresponse.status == CODE",
    "section under yaml": "request: {url: /a, json: {n: 1}}\n\nAsserts:\n- response.status == CODE",
    "bare template": 'request = {"url": "/a", "json": {"n": {{ 0 + 1 }}}}\nresponse.status in [{{ CODE }}]',
    "bold italics": "request: {url: /a, json: {n: 1}} # why\n\n（1）***response.status == CODE***",
    "tight bullet": "request: {url: /a, json: {n: 1}}\n\n-response.status == CODE",
    "english": 'Send POST `/a`\nBody:\n```json\n{"n": 1}\n```\nAsserts:\n- response.status == CODE',
    "chinese": '发送 POST /a\n请求体使用：{"n": 1}\n断言 response.status == CODE。',
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_sends_the_same_and_is_really_checked(run, lab, text):
    result = run(tasks(right=text.replace("CODE", "200"), wrong=text.replace("CODE", "201")))
    assert result.verdicts == {"right": "PASSED", "wrong": "FAILED"}, result.out
    assert [(seen["method"], seen["path"], seen["body"]) for seen in lab.seen] == [("POST", "/a", '{"n":1}')] * 2


LOGIN = """
```cfg
item_prefix: |
  开始前请确认服务可用。
```

# name: 登录
前置变量：
- `host = {{ env.shop }}`
- `user = {{ env.username }}`
- `password = {{ env.password }}`

发送认证请求到 `{{ host }}/api/login`。
请求方法为 `POST`。
请求头包含 `X-Trace: 1`。
请求体使用：
{
  "username": "{{ user }}",
  "password": "{{ password }}"
}

断言：
- `response.status == 200`

提取：
- `token = response.body_json.data.token`

同样的内容也可以写成结构化数据：

{
  "extract": {"token": "response.body_json.data.token"},
  "asserts": [{ "path": "response.body_json.ok", "op": "eq", "value": true }]
}
---
# name: profile
Send GET {{ env.shop }}/api/profile
Header Authorization: Bearer {{ token }}
Extract who = response.body_json.name
Send GET /hello/{{ who }}
ok == true
"""


def test_the_narrative_login(run, lab):
    run(LOGIN).passes().says("1 not executed", "`item_prefix` is only prose")
    assert lab.paths == ["hello/Ada"]
    result = run.again("--starmap-env=password=wrong").fails("response.status eq 200, but it is 401")
    assert result.verdicts == {"登录": "FAILED", "profile": "SKIPPED"}


def test_yaml_scalars_follow_json(run, lab):
    run(r"""
        template_vars: {n: 5}
        request:
          url: /a/{{ n }}?b=1
          headers: {X-Version: 1.10}
          json:
            text: [007, 1_000, +49, no, 12:30, 2027-01-02, 0x1f, .5, http://h:1/a?b=1, "\ud83d\ude00", !!str 1]
            numbers: [0, -1, 1.5, 1e3]
            other: [true, null, ~]
            1: {{ n }}
            flow: {id: {{ n }}, both: {{ n }}:{{ {"a": n}.a }}}
            first: &shared {a: 1}
            second: {<<: *shared, b: 2}
    """).passes()
    assert lab.seen[0]["headers"]["x-version"] == "1.10"
    assert json.loads(lab.seen[0]["body"]) == {
        "text": ["007", "1_000", "+49", "no", "12:30", "2027-01-02", "0x1f", ".5", "http://h:1/a?b=1", "😀", "1"],
        "numbers": [0, -1, 1.5, 1000],
        "other": [True, None, None],
        "1": 5,
        "flow": {"id": 5, "both": "5:5"},
        "first": {"a": 1},
        "second": {"a": 1, "b": 2},
    }


def test_loose_parts_among_several_actions(run, lab):
    run("""
        env = {"headers": {"X-All": "1"}}
        template_vars = {"v": "one"}
        request = {"url": "/{{ v }}"}
        extract = {"first": "response.body_json.path"}
        template_vars = {"v": "two"}
        request = {"url": "{{ first }}-{{ v }}"}
        template_vars = {"wanted": "/one-two"}
        response.body_json.path == {{ wanted }}
    """).passes()
    assert [(seen["path"], seen["headers"]["x-all"]) for seen in lab.seen] == [("/one", "1"), ("/one-two", "1")]


STEP = 'request = {"url": "/a"}\n'
WRONG = [
    (STEP + "response.status = 200", "did you mean `==`?"),
    (STEP + "response.status should be 200", "unknown op `should`"),
    (STEP + "- response.status 200", "unknown op `200`"),
    (STEP + "`response.body_json.id` 必须为 1", "unknown op"),
    (STEP + "response.status：200", "no operator"),
    (STEP + "respons.status == 200", "did you mean `response`?"),
    (STEP + "Assert status == 200", "looks like a check"),
    (STEP + "response.staus == 200", "did you mean `status`?"),
    (STEP + "response.body_json.a == True", "write true"),
    (STEP + "response.body_json.a == two words", "several bare words"),
    (STEP + "response.body_json.a != “x”", "typographic quotes"),
    (STEP + "response.body_json.a == response.body_json.b", "is a path"),
    (STEP + "response.body_json.a ==", "needs a value"),
    (STEP + 'response.body_text contains ""', "would prove nothing"),
    (STEP + "response.status in 200", "must be a list"),
    (STEP + "response.body_json|lenn == 1", "did you mean `len`?"),
    (STEP + 'asserts = [{"path": "ok", "op": "exists", "value": false}]', "takes no value"),
    (STEP + 'asserts = [{"path": "ok", "valeu": true}]', "did you mean `value`?"),
    (STEP + 'assert = ["ok == true"]', "did you mean `asserts`?"),
    (STEP + "  asserts: [ok == true]", "no step starts here"),
    (STEP + "- {path: response.status, value: 200}", "not in an `asserts` list"),
    (STEP + "token = response.body_json.token", "looks like an extract"),
    (STEP + 'url = "/b"', "put it inside `request`"),
    (STEP + "options.fail_fast = false", "write `fail_fast`"),
    (STEP + 'vars = {"a": 1}', "write `template_vars`"),
    (STEP + STEP + "concurrency = 2", "belongs to none"),
    (STEP + "```yam\nrequest: {url: /b}\n```", "did you mean `yaml`?"),
    (STEP + '```json\n{"id": 1}\n```', "add `example`"),
    (STEP + "```yaml\n```", "found nothing"),
    (STEP + 'env = "{...}"', "`env` must be a mapping"),
    ("response.status == 200", "has no action"),
    ("reqeust: {url: /a}", "did you mean `request`?"),
    ('payload = {"url": "/a"}', "put the protocol's fields in `request`"),
    ("request: {url: /a}\nmethod: POST", "put it inside `request`"),
    ("request: {url: /a, asserts: []}", "put it beside `request`"),
    ("request: {url: /a, url: /b}", "duplicate key `url`"),
    ("request: {url: /a, json: {a:1}}", "runs into its value"),
    ("request:\n\turl: /a", "indent with spaces"),
    ("request:\n  url: /a\n# comment\n  method: DELETE", "cut off from the step above"),
    ('request: {url: /a}\nasserts:\n  - response.body_json == {"a": 1}', "put a check that holds `: ` in quotes"),
    ("request: {url: /a}\nsleep: 1", "a step has one action"),
    ("request: {url: '/{{ a b }}'}", "not a valid expression"),
    ("request: {url: '/{{ a'}", "never closed"),
    ('request = {"url": open("x")}', "nothing is evaluated"),
    ('items = [{"request": {"url": "/a"}}]\nconcurrency = "5"', "must not be text"),
    ('items = [{"request": {"url": "/a"}}]\nfail_fast = "false"', "must not be text"),
    ('items = "[...]"', "must be a list"),
    ('items = [{"url": "/a"}]', "put it inside `request`"),
    (STEP + "method: DELETE", "put it inside `request`"),
    (STEP + "Assert len(response.body_json) == 1", "not written as one"),
    (STEP + "断言 状态码 == 500", "not written as one"),
    (STEP + "- Expect `response.status == 500`", "not written as one"),
    (STEP + "response.body_json.name != Ada.", "ends in `.`"),
    (STEP + '{"description": "x", "request": {"url": "/b"}}', "unknown step key `description`"),
    (STEP + "```{.yaml}\nasserts: [ok == false]\n```", "did you mean `yaml`?"),
    (STEP + "## rule: response.status == 500", "is a heading"),
    (STEP + "# suffix:\n" + STEP, "the steps below it belong to the body"),
    ("# when: false\n" + STEP, "not a meta key"),
    (STEP + "Extract id = response.body_json.id\nresponse.body_json.id == {{ id }}", "compares it with itself"),
    ("Send GET /a\nok == true\nThen send GET /b\nok == true", "not part of a request"),
    ("Send GET /a\nok == true\nThen send DELETE /b", "not part of a request"),
    ("Send GET /a\nok == true\nSned DELETE /b/{{ 1 }}", "not part of a request"),
    ("# suffix: Send DELETE /a\n# Send DELETE /b\n" + STEP, "would be a heading"),
    *(
        (f"# rule: ok == true\n{lines}\n{STEP}", "would be a heading")
        for lines in ("# Assert ok == false", "# 断言 `ok == false`", "#ok == false", "# and also\n # ok == false")
    ),
    *(
        (STEP + line, "no step starts here")
        for line in (
            "`request: {url: /b}`",
            '1. request = {"url": "/b"}',
            "**asserts**: [a]",
            "Asserts: [a]",
            "asserts += [1]",
        )
    ),
    *(
        (STEP + line, "not in an `asserts` list")
        for line in (
            '[{"path": "response.status", "value": 500}]',
            '{"value": 500, "path": "response.status"}',
            "- {op: eq, path: response.status, value: 500}",
            'assertions = [{"path": "response.status"}]',
        )
    ),
    *(
        (STEP + line, "not written as one")
        for line in (
            "len(response.body_json) == 5",
            '"Bob" in response.body_text',
            "500 == response.status",
            "not response.body_json.ok",
            "{{ response.status == 500 }}",
            "response. status == 500",
            "1. Check that `response.status == 500`",
        )
    ),
    ("request: {url: /a}\nasserts:\n- response.body_text contains Order #1", "cuts the value short"),
    ('request: {url: /a}\nasserts:\n- response.body_text contains "世 # b"', "cuts the value short"),
    ("Send DELETE /a\n\nsleep = 0", "no other action"),
    ("Send GET /a\nwith a header\nok == true", "not one of its sentences"),
    ("Send GET /a\nok == true\nSend a POST to /b\nok == true", "not part of a request"),
]


@pytest.mark.parametrize(("text", "told"), WRONG)
def test_what_only_looks_like_a_step_is_an_error(run, text, told):
    run(text).is_refused("a.star.md:", told)


def test_prose_and_examples_stay_prose(run, lab):
    run("""
        ## The request and its asserts
        Request: we ask for the thing. Assert that all is well.
        `response.body_json` holds whatever the server sent.
        `response.body_json.id` is the id of the new user.
        > response.status = 200 is how not to write it
        **Request:** [Create order](../api/orders.md)
        Request: `{"product": 1}`
        `response.body_json.id` 是订单号。
        - `response.body_json.id`：订单号
        - `response.body_json.id`: the order's number
        ok, so the server answers with

        ```json example
        {"request": "shown, not run"}
        ```
        ```bash
        request=1 curl ...
        ```
        {"id": 1}
        <!-- request: {url: /never} -->
        request: {url: /only}
    """).passes()
    assert lab.paths == ["only"]


def test_comments_stay_comments(run):
    run(r"""
        # rule: ok == true

        # The old one:
        # request: {url: /old}
        name: a 27" screen  # inches
        request:
          method: GET #1.先检查
          url: /a
        asserts:
          - response.status == 200 #1234 regression
          - response.body_json.path not_contains "\\"  # no backslash
    """).passes()


def test_stars_inside_a_value_are_not_emphasis(run, lab):
    text = "Send GET /a\nHeader X-Card: 4111********1111\nrequest.headers.x-card != 4111********1111"
    run(text).fails('but it is "4111********1111"')
    assert lab.seen[0]["headers"]["x-card"] == "4111********1111"


def test_prose_alone_is_never_a_pass(run):
    text = "```cfg\nglobal_rule: Looks right.\n```\n" + tasks(words="Do it.", fine=get("a")) + "---\nA loose note."
    result = run(text).fails("nothing to run", "2 not executed", "a.star.md:11: a block that is only prose")
    assert result.verdicts == {"words": "FAILED", "fine": "UNCHECKED"}


def test_strict_makes_prose_an_error(run):
    run(get("a") + "\n---\nA loose note.", "--starmap-strict").is_refused("a.star.md:3: this block is only prose")
    run("# rule: Looks right.\n" + get("a"), "--starmap-strict").fails("a.star.md:1: this acceptance did not run")
    assert run("```cfg\nitem_prefix: Tidy up.\n```\n" + get("a"), "--starmap-strict").verdicts == {"task_1": "ERROR"}


def test_a_sentence_beside_another_action_is_prose_and_counted(run, lab):
    run("Send GET /told\n\n" + get("real")).passes().says("1 not executed")
    assert lab.paths == ["real"]
