"""The one rule for prose: a comparison runs or is a fault, wherever it stands, and ordinary prose needs no marks."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from parsed import faults, parsed

STEP = (
    "# name: a\n\n```yaml\nrequest: {url: /a}\nextract: {total: response.size, 数量: response.size, token: ok}\n```\n\n"
)


def checks(text):
    return [
        (check.path.text, check.op.name, check.value) for check in parsed(STEP + text).tasks[0].body.steps[0].checks
    ]


@pytest.mark.parametrize(
    ("text", "check"),
    [
        ("1. [ ] `response.status == 404`", ("response.status", "eq", 404)),
        ("- - [x] **response.status == 404**", ("response.status", "eq", 404)),
        ("- response.size 应为 0。", ("response.size", "eq", 0)),
        ("response.events 不为空", ("response.events", "not_empty", None)),
        ("`response.body_json.id` 存在", ("response.body_json.id", "exists", None)),
        ("response.status不应为200", ("response.status", "ne", 200)),
        ("`response.body_json.name` 包含绿茶", ("response.body_json.name", "contains", "绿茶")),
        ("`response.body_text` 包含账号已经被锁定了", ("response.body_text", "contains", "账号已经被锁定了")),
        ('response.body_json.to == "Ada <a@b.c>"', ("response.body_json.to", "eq", "Ada <a@b.c>")),
        ("通过标准：response.status 应为 404", ("response.status", "eq", 404)),
        (r"response.body_json.rows.\*.id not_exists", ("response.body_json.rows.*.id", "not_exists", None)),
        (r"response.body_json.\_id exists", ("response.body_json._id", "exists", None)),
        (r"elapsed_ms\<500", ("elapsed_ms", "lt", 500)),
        ("response.body_json.name != Tea\\\nProse.", ("response.body_json.name", "ne", "Tea")),
        (r"response.body_text regex ^\[a\.b\]", ("response.body_text", "regex", r"^\[a\.b\]")),
        (r"`response.body_text regex \*{4}`", ("response.body_text", "regex", r"\*{4}")),
        ("response.status == 404 <!-- for now -->", ("response.status", "eq", 404)),
        ("<!-- a --> <!-- b\n-->response.status == 404", ("response.status", "eq", 404)),
        ('response.body_text contains "<!-- a -->"', ("response.body_text", "contains", "<!-- a -->")),
        ("> A note.\nresponse.status == 404", ("response.status", "eq", 404)),
        ('```yaml title="an example of failure"\nasserts: [ok == false]\n```', ("ok", "eq", False)),
        ("```python\nimport json\nassert response.status == 404\n```", ("response.status", "eq", 404)),
    ],
)
def test_a_check_runs_through_its_markdown(text, check):
    assert checks(text) == [check]


NOT_A_CHECK = "not written as one"
REFUSED = [
    ("And then response.status == 404", NOT_A_CHECK),
    ("Verify `response.status in [404, 410]`", NOT_A_CHECK),
    ("Make sure that `response.body_json.id` exists.", NOT_A_CHECK),
    ("Also response.body_json.error not_exists when all is well", NOT_A_CHECK),
    ("Finally, response.body_json.tags contains green tea", NOT_A_CHECK),
    ("Then response.body_json.rows[?id == 1] | len == 0", NOT_A_CHECK),
    ("Then response.status should be 404.", NOT_A_CHECK),
    ("Then response.status ≠ 200", NOT_A_CHECK),
    ("Then ok == false", NOT_A_CHECK),
    ("Then `response.body_json` matches expected/a.json", NOT_A_CHECK),
    ("`response.status == 200` means that all is well.", NOT_A_CHECK),
    ("And then response.status\n== 404", NOT_A_CHECK),
    ("然后response.status应为404", NOT_A_CHECK),
    ("此时 `response.body_json.rows` 为空。", NOT_A_CHECK),
    ("~~response.status == 404~~", NOT_A_CHECK),
    ("[response.status](https://example.com/a) == 404", NOT_A_CHECK),
    ("<td><code>response.status</code> &gt; 400</td>", NOT_A_CHECK),
    ("| status | `response.status == 404` |", NOT_A_CHECK),
    ("|response.status|eq|404|", NOT_A_CHECK),
    ("Asserts:\n\n| path | value |\n|---|---|\n| response.status | 404 |", "in a table"),
    ('respones.body_json.name == "Green tea"', "did you mean `response`?"),
    ("Then Response.status == 404", "did you mean `response`?"),
    ('body_json.name == "Green tea"', "did you mean `response.body_json`?"),
    ('And $.name == "Green tea"', "start the path at `response.`"),
    ("Then rows[0].id == 2", "start the path at `response.`"),
    ("Then requets.method == POST", "did you mean `request`?"),
    ("And then status == 404", "did you mean `response.status`?"),
    ("total > 100", "`vars.total`"),
    ("We expect that total > 100 by now.", "`vars.total`"),
    ("Then token not_empty", "`vars.token`"),
    ("token exists", "`vars.token`"),
    ("此时数量大于 100", "`vars.数量`"),
    ("---\n\n# name: b\n\nrequest: {url: /b}\n\nSo `total` < 5, too.", "`vars.total`"),
    ("from_another_file > 100", "`vars.`"),
    ("So {{ anything }} == 3", NOT_A_CHECK),
    ("### Assert response.status == 404", "is a heading"),
    ("## response.status == 404", "is a heading"),
    ("## Tidy up. request: {method: DELETE, url: /a}", "is a heading"),
    ("## sleep: 1", "is a heading"),
    ("response.status == 404\n===", "makes a heading"),
    ("And then request: {url: /b}", "no step starts here"),
    ("```starmap\nrequest: {url: /b}\n```", "labelled `starmap` is prose"),
    ("```http\n- name: b\n  request:\n    url: /b\n```", "labelled `http` is prose"),
    ('```jsonc\n{\n  "asserts": ["ok == false"]\n}\n```', "labelled `jsonc` is prose"),
    ("```starmap\nSend GET /b\n```", "labelled `starmap` is prose"),
    ("```gherkin\nThen response.status == 404\n```", "labelled `gherkin` is prose"),
    ("```sh\ntotal > 100\n```", "labelled `sh` is prose"),
    ("```js\nlog(1);\nresponse.status == 404\n```", "labelled `js` is prose"),
    ("```text\nThen response.status == 404\n```", NOT_A_CHECK),
    ("> A note.\n> response.status == 404", "may have joined"),
    ("> A note.\n> request: {url: /b}", "may have joined"),
    ("> As follows:\nresponse.status == 404", "joins this line to the quote"),
    ("response.body_json.rows._.tags._.id not_exists", "turned a `*` into `_`"),
    ("response.headers.location != <http://example.com/a>", "round this address"),
    (r"response.body_text regex a.\*b", "formatter's escape"),
    ("asserts:\n- response.body_json.rows.\\*.id not_exists", "formatter's escape"),
    ("`response.body_json.rows` is not empty", "unknown op `is`"),
    ("response.body_json.name: Green tea", "unknown op"),
    ("And response.body_text|xpath://a[@b='c d'] exists", NOT_A_CHECK),
    ("Then extract id = response.body_json.id", "looks like an extract"),
    ("```txt\nresponse.body_text regex a(b)\n```", "labelled `txt` is prose"),
    ("## Variables\n\n- a = 1", "lacks its colon"),
    ("1.response.status == 404", NOT_A_CHECK),
    ('Then "response.status" == 404', NOT_A_CHECK),
    ("[response.status][ref] == 404", NOT_A_CHECK),
    ("Then response.status IN [404]", NOT_A_CHECK),
    ("response.status (HTTP) == 404", "no operator"),
    ("response.body_json.name必须为绿茶", "no operator"),
    ("Then ok eq false", NOT_A_CHECK),
    ("Verify `response.body_json.name` contains green tea", NOT_A_CHECK),
    ("| response.body_json.name | contains | green tea |", NOT_A_CHECK),
    ("最后 `response.body_json.rows` 应为空，否则失败", NOT_A_CHECK),
    ("然后 response.status 的值应为 404", NOT_A_CHECK),
    ("Verify that token exists", "`vars.token`"),
    ("`response.body_json.name` contains Green tea", "several bare words"),
    ("```starmap\nrequest:\n  query: |\n    { user(id: 1) { name } }\n```", "labelled `starmap` is prose"),
    ("```js\nresponse.status == 404;\n```", "labelled `js` is prose"),
    ("```http\nerror.type == timeout\n```", "labelled `http` is prose"),
    ("```http\nresponse.body_json.return == $a\n```", "labelled `http` is prose"),
    ("```text\nWait until response.status == 404\n```", NOT_A_CHECK),
    ("| Extract id = response.size |", "looks like an extract"),
    ("## sleep: 1 Then go on", "is a heading"),
    ('request = {"url": "/b", "json": {"to": "<ada@example.com>"}}', "round this address"),
    ('response.body_text not_contains "see <http://example.com/a>"', "round this address"),
    ("response.body_json.**id** not_exists", "turned `__` into `**`"),
    (r"response.body_text regex ^\\d+$", "doubled the backslashes"),
]


@pytest.mark.parametrize(("text", "told"), REFUSED)
def test_a_comparison_or_step_that_would_not_run_is_a_fault(text, told):
    assert told in faults(STEP + text)


def test_the_aliases_of_hooks_count_too():
    cfg = "```cfg\nloop_prefix: |\n  request: {url: /a}\n  extract: {stock: response.size}\n```\n\n"
    assert "`vars.stock`" in faults(f"{cfg}{STEP}Afterwards stock < 3.")
    assert faults(f"{STEP}Afterwards stock < 3.") == ""


@pytest.mark.parametrize(
    "text",
    [
        "> response.status == 404",
        "> response.status == 404\n> response.size == 1",
        "> The old ones:\n> response.status == 404",
        "> A note.\n>\n> response.status == 404",
        "> ```yaml\n> request: {url: /b}\n> ```",
        "- > response.status == 404",
        "# response.status == 404",
        "<!-- response.status == 404 -->",
        "  <!--\n# skip: x\n\nresponse.status == 404\n---\n  -->",
        "- <!--\n  # skip: x\n  -->",
        "Prose. <!-- old:\n# skip: x\nresponse.status == 404 -->",
        "```yaml example\nasserts: [response.status == 404]\n```",
        "```example\nresponse.status == 404\n```",
    ],
)
def test_the_ways_out(text):
    assert checks(text) == []
    assert [(task.skip, task.body.unchecked) for task in parsed(STEP + text).tasks] == [(None, ())]


ORDINARY = """\
## Orders

The endpoint returns the orders of one customer. The token exists for an hour, and the total is in cents.
response.status is described in RFC 9110.
`response.status` is 404 when the order is missing, and on success `response.status` is 200.
If `response.body_json.next` is null, this is the last page; `response.body_json.next` exists only before that.
`response.body_json.items` contains the lines of the order, and response.body_json.items in turn hold products.
`response.body_json.id` must be stored by the client. `response.body_json.limit` defaults to 20.
A `limit > 100` is refused, and so is `page == 0`. See <https://example.com/docs?status>=400> or Settings > API.
The mapping is request.json -> response.body_json, and comments start with `<!--`.
Extract the token from `response.body_json.token`. The refresh token exists. See our token schema.
response.status must never be cached by the client.
The file data.json exists already, and `/api/orders?total>=100` lists the large ones.

### response.body_json

- Python >= 3.11
- p95 < 200ms
- response.body_json.id (integer)
- response.body_json.note: the customer's remark
- `response.body_json.total`
- `response.body_json.id`: integer
- `response.headers.etag` changes with each update

| field | meaning |
|---|---|
| id | `response.body_json.id` |
| type | the kind of order |
| `response.body_json.kind` | type of the order |
| `response.body_json.note` | empty for most orders |

### 订单接口

`response.body_json.id` 是订单号，response.status 的含义见 RFC 9110。
`response.body_json.items` 包含当前页的商品，token 包含用户信息。
当 `response.body_json.next` 为空时，表示已经到了最后一页。如果 token 不存在，接口返回 401。
常见路径：response.status、response.body_json、response.media
response.body_json 中的金额以分为单位。
response.body_json.id为订单号。
response.body_json 包含以下字段：

```js
const response = await fetch("/api/orders");
if (response.status === 404) {
  return null;
}
expect(response.status == 200).toBe(true);
const ok = response.status == 200
const items = data.items.filter((item) => item.total > 100);
```

```python
import requests

url = "https://example.com/api/orders"
headers = {"Accept": "application/json"}
response = requests.get(url, headers=headers)
assert response.status_code == 200
assert response.headers["content-type"] == "application/json"
```

```py
assert response.status_code == 200
```

```go
if resp.StatusCode != 200 {
	return err
}
```

```ruby
request = Net::HTTP::Get.new(uri)
raise "refused" unless response.code == "200"
```

```ts
interface Call {
  request: { url: string };
}
```

```sql
SELECT id FROM orders
WHERE total > 100 AND status != 'open'
```

```sql
select id
from orders
where total > 100
```

```js
switch (true) {
case response.status >= 500:
  response.status = 502;
}
```

```http
GET /api/orders?status=open HTTP/1.1
Host: example.com
```

```sh
curl -s https://example.com/api/orders | jq 'select(.total > 100)'
cat token > token.txt
jq '.total > 100' orders.json
[[ $total > 100 ]]
```

```
if (response.status >= 500) retry();
```
"""


def test_a_page_of_ordinary_prose_needs_no_marks():
    assert faults(STEP + ORDINARY) == ""
    assert checks(ORDINARY) == []


FALSE_CHECKS = [
    "response.status == 404",
    "response.status in [404, 410]",
    "response.status 应为 404",
    'response.body_json.name == "Green tea"',
    "response.body_json.name contains coffee",
    "response.body_json.rows.*.id not_exists",
    "response.body_json.rows[?id == 1]|len < 1",
    "response.body_json.gone exists",
    'response.body_json.rows[?lines[?sku in ["a"]] exists] not_exists',
    "response.body_json.gone|default:[1, 2] == 3",
    'response.body_json matches {"id": 2}',
    "response.body_text regex ^a(b|c);$",
    "response.body_json.rows 为空",
    "elapsed_ms < 0",
    "ok == false",
    "total > 100",
    'body_json.name == "Green tea"',
    "respones.status != 200",
]
INLINE = [
    "@",
    "`@`",
    "**@**",
    "*@*",
    "_@_",
    "**`@`**",
    "~~@~~",
    "(@)",
    "<b>@</b>",
    "<code>@</code>",
    "[@](a.md)",
    '"@"',
]
LEAD_INS = [
    "@",
    "And then @",
    "Verify @",
    "Note: @",
    "assert @",
    "It holds that @.",
    "然后 @。",
    "✅ @",
    "@ (always)",
    "a) @",
]
BLOCKS = [
    *("@", "- @", "* [ ] @", "12. @", "- a\n  - @", "    @", "## @", "#### @ ####", "Prose.\n@", "@\n---", "@\n==="),
    *("| a | b |\n|---|---|\n| c | @ |", "Asserts:\n\n@", "<p>@</p>", "<details>\n\n@\n\n</details>", "term\n: @"),
    *("[^1]: @", "***\n\n@", "<!-- a --> @", "> A note.\n\n@", "## Acceptance\n\n@", "---\n\n@"),
    *(f"```{label}\n@\n```" for label in ("", "text", "python", "yaml", "json", "js", "http", "starmap", "yaml rule")),
    *('~~~sh title="an example"\n@\n~~~', "- a\n\n  ```md\n  @\n  ```"),
]


@given(*map(st.sampled_from, (FALSE_CHECKS, INLINE, LEAD_INS, BLOCKS)))
@settings(max_examples=1500, derandomize=True, deadline=None, database=None)
def test_no_markdown_round_a_check_drops_it(check, inline, lead_in, block):
    text = STEP + block.replace("@", lead_in.replace("@", inline.replace("@", check))) + "\n"
    if document := parsed(text):
        (task,) = document.tasks
        (found,) = task.rule.checks if task.rule else task.body.steps[0].checks
        assert [(found.path.text, found.op.name, found.value)] == checks(check), text


def test_a_check_in_prose_turns_the_run_red(run, lab):
    run("request: {url: /a}\n\n1. [ ] `response.status == 404`").fails("response.status eq 404, but it is 200")
    run("request: {url: /a}\n\nAnd then response.status == 404").is_refused("a.star.md:3: this looks like a check")


def test_chinese_checks_run_on_a_batch(run, lab):
    batch = "foreach: [1, 2]\nrequest: {url: /a}\n\n断言：\n\n- summary.fail 应为 0。\n- summary.total 应为 %d。"
    run(batch % 2).passes()
    run(batch % 3).fails("summary.total eq 3, but it is 2")


def test_the_fix_for_a_compared_alias_runs(run, lab):
    step = "request: {url: /a}\nextract: {total: response.size}\n\n"
    run(f"{step}total < 1").is_refused("starts with `vars.total`")
    run(f"{step}vars.total < 1").fails("vars.total lt 1")
