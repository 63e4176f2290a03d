"""prettier, markdownlint --fix and mdformat, with their defaults, never change in silence what a starmap does."""

import json
import shutil
import subprocess

import pytest
from manual import PAGES, ROOT, fences
from parsed import meaning, outcome

from pytest_starmap.cli.main import main

FORMATTERS = {"prettier": ["--write"], "markdownlint": ["--fix"], "mdformat": []}

STEP = "request: {url: /a}\n"
FENCED = f"```yaml\n{STEP}```\n"
# One-line meta and fences, typed without care for blank lines.
RECOMMENDED = {
    "tight": f"# Title\n```cfg\nrepeat: 2\nglobal_rule: |\n  ok == true\n```\n# name: a\n# loop: 2\n{FENCED}---\n# name: b\n{FENCED}",
    "meta": f"# name: _a_b*\n{FENCED}---\n#Name：b\n# needs: [_a_b*]\n# marks: a_b, c\n# xfail: bug <12>\n# service: admin\n{FENCED}",
    "one_line_rule": f"# rule: response.body_json._rows.*.id not_exists\n{FENCED}---\n# rule: elapsed_ms<500\n{FENCED}",
    "title_below_a_rule": f"# rule: ok == true\n# A title\n{FENCED}",
    "one_line_prose": f"# rule: The price must be under 5.\n# suffix: Tidy up.\n{FENCED}",
    "roles": f"""\
```cfg
global_prefix: |
  {STEP}\
```
# name: a
~~~yaml prefix
~~~
```yaml cases
- {{id: 'a', n: 1.10, text: '007', who: "{{{{ token }}}}"}}
```
{FENCED}\
```yaml rule
- response.body_json.rows.*.tags.*.id not_exists
- {{path: response.body_text, op: regex, value: '^\\d+\\.\\d+ \\*  <a>$'}}
- response.body_json.a_very_long_key_that_makes_the_line.longer_than_any_formatter_allows == "a  b {{{{ c }}}} d"
```
```yaml suffix
-   name: tidy
    request: {{method: DELETE, url: "http://127.0.0.1/a/{{{{ id }}}}", headers: {{X-One: a long value, X-Two: a longer one}}}}
```
""",
    "bare_lines_in_a_rule": f"{FENCED}```yaml rule\nok == true\nresponse.status == 200\n```\n",
    "unquoted_template": "```yaml\nrequest:\n  url: /a\n  json:\n    a: {{ n }}\n    b: {{ env.n | int }}\n```\n",
    "json": '```json\n{"request":{"url":"/a","json":[1.5,1e3,"\\u00e9"]}}\n```\n',
    "todo": f"{FENCED}```js todo\npm.expect( a ).to.eql(1)\n```\n## Acceptance:\n* The price is right\n",
}
# The other spellings, and lines to which Markdown gives a meaning of its own.
PARTS = [
    "# rule:\n#   response.status == 404\n",
    "# rule:\n# The price is right.\n",
    "# Rule:\n",
    "# rule: ok == true\n#   And the price is right.\n#   response.status == 404\n",
    "# rule: |\n#   ok == true\n",
    "# rule: <<<\n# 价格必须正确\n# >>>\n",
    "# rule: <<<\nok == true\n>>>\n",
    "# suffix:\n#   - name: tidy\n#     request: {method: DELETE, url: /b}\n",
    "# suffix:\n#   name: tidy\n#   request: {method: DELETE, url: /b}\n",
    "# suffix: <<<\n# - when: '{{ a }}'\n#   request: {url: /b}\n# >>>\n",
    "# suffix: <<<\n# - name: tidy\n#   request: {url: /b}\n# >>>\n",
    "# prefix:\n# [准备] 清空购物车\n# suffix:\n# [收尾] 退出登录\n",
    "# cases:\n#   - {id: a}\n#   - {id: b}\n",
    "# marks:\n#   - smoke\n",
    "# marks: smoke,\n#   slow\n",
    "# loop:\n#   2\n",
    "response.status == 404\n",
    "response.body_json.rows.*.id not_exists\n",
    "response.body_json.rows.*.tags.*.id not_exists\n",
    "response.body_json.rows[*].id not_exists\nresponse.body_json.rows[*].name not_exists\n",
    "response.body_json._id exists\nresponse.body_json.rows[?n<5]|len == 0\n",
    "response.body_json.name != Tea  \nok == true\n",
    "response.headers.location != http://127.0.0.1/login\n",
    'response.body_json.email != "ada@example.com"\n',
    "response.body_text regex ^a.*b\n",
    "response.body_text regex ^\\d+\\.\\d$\n",
    "response.body_json.__id__ not_exists\n",
    'response.body_text not_contains "see www.example.com"\n',
    "* [ ] `response.status == 404`\n* __ok == true__\n",
    "1) *response.status == 404*\n",
    "    response.status == 404\n",
    "> A note.\nresponse.status == 404\n",
    "> A note.\nMore of it.\n`response.status == 404`\n",
    "> A note.\nExtract id = response.body_json.id\n",
    "> A note.\nsleep: 1\n",
    "asserts:\n  - response.status == 404\n  - response.body_json.rows.*.id not_exists\n",
    "asserts:\n- {path: ok, value: true}\nextract:\n  id: response.body_json.id\n",
    'asserts = [\n  {"path": "response.status", "value": 404},\n]\n',
    'extract = {"id": "response.body_json.id"}\n',
    '{\n  "asserts": [\n    { "path": "ok", "op": "eq", "value": true }\n  ]\n}\n',
    'poll = {"timeout": 1}\n',
    "sleep: 1\n",
    "use: ::other\n",
    "call: helper\n",
    "前置变量：\n- `user = {{ env.username }}`\n\n断言：\n- `response.status == 200`\n\n提取：\n- `id = response.body_json.id`\n",
    "## Variables:\n- a = 1\n",
    "## Asserts:\n- ok == true\n",
    "## Extract:\n- id = response.body_json.id\n",
    "• response.size 应为 0。\n",
    "验收要求：\n价格正确。\n",
    "验收要求\n价格正确。\n",
    "## Acceptance\nThe price is right.\n",
    "Acceptance: the price is right.\n",
    "Prose.\n",
    "| a | b |\n|-|-|\n| c | d |\nsleep = 1\n",
    "| a | b |\n|-|-|\nExtract id = response.size\n",
    "Prose.\nExtract id = response.body_json.id\n",
    "Prose.\nok == true\nMore prose.\n",
    "***\n",
    "<!--\n# skip: x\n-->\n",
]
BODIES = [
    '发送登录请求到 `{{ host }}/api/login`。\n请求方法为 `POST`。\n请求体使用：\n{\n  "user": "{{ user }}"\n}\n',
    "Send GET http://127.0.0.1/a_b\nHeader X-Any: a_b\n",
    'Send POST /a\nBody: {"to": "ada@example.com"}\n',
    'request = {\n  "method": "GET",\n  "url": "http://127.0.0.1/a"\n}\n',
    'env = {"headers": {"X-A": "1"}}\n\nitems = [\n  {"request": {"url": "/a"}},\n  {"request": {"url": "/b"}}\n]\n',
    "方式：批量\nargs:\n  concurrency: 5\n  items:\n    - request:\n        url: /a\n",
    "request:\n  url: /a\n  json:\n    name: tea\n",
    "这里是用自然语言写的目标。\n",
    "```cfg\nloop_prefix: |\n  ```yaml\n  request: {url: /1}\n  ```\nglobal_rule: <<<\n- 截图正确\n>>>\n```\n" + STEP,
]
ENDINGS = ["", f"---\n# name: b\n{FENCED}", f"---\n{FENCED}"]


def other_spellings():
    for ending in ENDINGS:
        for part in PARTS:
            is_meta = part.startswith("# ")
            yield f"# name: a\n{part}{STEP}{ending}" if is_meta else f"# name: a\n{FENCED}\n{part}{ending}"
            yield f"{part}{FENCED}{ending}" if is_meta else f"{STEP}{part}{ending}"
        yield from (body + ending for body in BODIES)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def write_imports(folder):
    awkward = "a_b *c* <d> `e` {{ f }} http://127.0.0.1/g"
    description = f"# Notes\n{awkward}\nresponse.status == 500\n\n## Acceptance\n---\n- one"
    operation = {"summary": awkward, "description": description, "responses": {"200": {"description": "fine"}}}
    request = {"method": "POST", "url": "http://127.0.0.1/a_b?c=*", "headers": [{"name": "X-A", "value": awkward}]}
    script = {"exec": ["pm.test('ok', () => pm.response.to.have.status(200));", "const x = require('y');"]}
    sources = {
        "curl": f"curl http://127.0.0.1/a_b_/c -H 'X-A: {awkward}' --json '{{\"a\": [1.50, \"{awkward}\"]}}'",
        "har": json.dumps({"log": {"entries": [{"request": request, "response": {"status": 200}}]}}),
        "openapi": json.dumps({"openapi": "3.0.0", "info": {}, "paths": {"/a_b": {"get": operation, "post": operation}}}),
        "postman": json.dumps({
            "info": {"name": "shop", "schema": "https://schema.getpostman.com/json/collection/v2.1.0/collection.json"},
            "item": [{
                "name": awkward,
                "request": {"method": "GET", "url": "http://127.0.0.1/a", "description": description},
                "event": [{"listen": "test", "script": script}],
            }],
        }),
    }  # fmt: skip
    for name, text in sources.items():
        write(folder / f"{name}.txt", text)
        assert main(["import", name, str(folder / f"{name}.txt"), "-o", str(folder / name)]) == 0


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """A folder of starmaps. Those under `other` may become faults, and all the rest must keep their meaning."""
    root = tmp_path_factory.mktemp("originals")
    shutil.copytree(ROOT / "examples", root / "examples", ignore=shutil.ignore_patterns("demo", ".*", "__pycache__"))
    for page in PAGES:
        for number, (language, title, text) in enumerate(fences(page)):
            folder = root / "docs" / page.removeprefix("docs/").removesuffix(".md")
            if title and language != "markdown":
                write(folder / title, text)
            elif language in ("markdown", "yaml"):
                path = folder / (title or "example.star.md")
                starmap = text if language == "markdown" else f"```yaml\n{text}```\n"
                write(path.with_name(f"{number}-{path.name}"), starmap)
    write_imports(root / "imported")
    for name, text in RECOMMENDED.items():
        write(root / "recommended" / f"{name}.star.md", text)
    for number, text in enumerate(other_spellings()):
        write(root / "other" / f"{number}.star.md", text)
    return root


def read(path):
    """What the starmap does, or the causes of its faults: some in the manual need a plugin, or show a fault."""
    found = outcome(path.read_bytes(), path.parent)
    if isinstance(found, list):
        return sorted(fault.cause for fault in found)
    # A snapshot is named by its whole path, which differs between the copies.
    return json.dumps(meaning(found)).replace(str(path.parent), "")


@pytest.fixture(scope="module", params=FORMATTERS)
def formatted(request, originals, tmp_path_factory):
    """For each starmap: its name, the formatted text, and what it did before and does now."""
    program = shutil.which(request.param)
    assert program, f"{request.param} is not on PATH"
    root = shutil.copytree(originals, tmp_path_factory.mktemp(request.param) / "copy")
    names = sorted(path.relative_to(root).as_posix() for path in root.rglob("*.md"))
    command = [program, *FORMATTERS[request.param], *names]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    # markdownlint exits with 1 for what it can't fix, such as several top-level headings.
    assert done.returncode in ((0, 1) if request.param == "markdownlint" else (0,)), done.stderr
    texts = {name: (root / name).read_text("utf-8") for name in names}
    assert sum(text != (originals / name).read_text("utf-8") for name, text in texts.items()) > 100
    return [(name, text, read(originals / name), read(root / name)) for name, text in texts.items()]


@pytest.mark.parametrize("folder", ["examples", "docs", "imported", "recommended"])
def test_meta_lines_and_fences_mean_the_same(formatted, folder):
    files = [file for file in formatted if file[0].startswith(folder)]
    assert files
    assert folder == "docs" or [name for name, _, before, _ in files if isinstance(before, list)] == []
    assert {name: text for name, text, before, after in files if before != after} == {}


def test_any_other_spelling_means_the_same_or_becomes_a_fault(formatted):
    valid = [file for file in formatted if file[0].startswith("other") and not isinstance(file[2], list)]
    assert len(valid) > 250
    assert [text for _, text, before, after in valid if before != after and not isinstance(after, list)] == []
