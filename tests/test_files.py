"""Files, cfg and meta lines."""

from urllib.parse import urlencode

import pytest
from harness import get, tasks

CLEAN = """\
```cfg
repeat: 2
loop_prefix: |
  request: {url: /first}
item_suffix: <<<
request: {url: /after}
>>>
```

# name: one
# prefix:
#   request: {url: /before}
```yaml
request:
  url: /one
  body: |
    a
    ---
    b
asserts:
  - response.body_json.body == "a\\n---\\nb\\n"
```
---
# name: two
request = {"url": "/two"}
"""
SAVED = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": "# Checks for the shop\n\nWritten for CI.\n\n" + CLEAN,
    "front matter": "---\ntitle: Shop\n---\n" + CLEAN,
    "no final newline": CLEAN.rstrip(),
    "spaces after markers": CLEAN.replace("\n---\n", "\n---  \n").replace("```\n", "``` \n").replace(">>>", ">>> "),
    "tildes": CLEAN.replace("```", "~~~"),
    "meta in other spellings": CLEAN.replace("# name: one", "#Name：one").replace("# prefix:", "# PREFIX: |"),
    "comment": CLEAN + "\n<!--\n---\n# name: gone\nrequest: {url: /gone}\n-->\n",
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_runs_like_the_clean_one(run, lab, text):
    result = run(text.encode()).passes()
    assert list(result.verdicts) == ["one[round1]", "two[round1]", "one[round2]", "two[round2]"]
    assert lab.paths == ["first", *["before", "one", "after", "two", "after"] * 2]


@pytest.mark.parametrize("encoding", ["utf-16", "gbk"])
def test_another_encoding_is_named_as_the_cause(run, encoding):
    run("# name: 登录\nsleep: 0\n".encode(encoding)).is_refused("a.star.md:1: the file is not UTF-8 text")


STEP = get("x")
MALFORMED = [
    ("Only prose.", 1, "the file has no task"),
    (f"```cfg\nrepaet: 2\n```\n{STEP}", 2, "did you mean `repeat`?"),
    (f"```cfg\nrepeat: 2\nrepeat: 3\n```\n{STEP}", 3, "duplicate key `repeat`, first on line 2"),
    (f"```cfg\nrepeat: 0\n```\n{STEP}", 2, "a whole number from 1"),
    (f"```cfg\nstop_on_fail: yes\n```\n{STEP}", 2, "must be true or false"),
    (f"```cfg\npattern: (\n```\n{STEP}", 2, "not a valid regular expression"),
    (f"```cfg\nrepeat 2\n```\n{STEP}", 2, "not `key: value`"),
    (f"```cfg\nrepeat: 2\n\n# name: a\n{STEP}", 1, "never closed"),
    (f"```cfg\nloop_prefix: <<<\n{STEP}\n```\n{STEP}", 2, "`<<<` is never closed"),
    (f"```cfg\n```\n```cfg\n```\n{STEP}", 3, "a second `cfg`"),
    (f"{STEP}\n---\n```cfg\nrepeat: 2\n```", 3, "`cfg` stands below a task"),
    (f"```config\nrepeat: 2\n```\n{STEP}", 1, "did you mean `cfg`?"),
    (f"loop_suffix: |\n  {STEP}\n---\n{STEP}", 1, "stands outside it"),
    (f"# nmae: a\n{STEP}", 1, "did you mean `# name:`?"),
    (f"# name: a\n# name: b\n{STEP}", 2, "a second `# name:`"),
    (f"# name: a\n{STEP}\n---\n# name: a\n{STEP}", 4, "duplicate task name `a`"),
    (f"# name: a[1]\n{STEP}", 1, "can't hold `::`, brackets"),
    (f"{STEP}\n# loop: 2", 2, "stands below the first step"),
    (f"# loop: twice\n{STEP}", 1, "a whole number"),
    (f"# skip: false\n{STEP}", 1, "takes the reason"),
    (f"# marks: xfail\n{STEP}", 1, "write `# xfail: ...`"),
    (f"# rule: <<<\n# ok == true\n{STEP}", 1, "`<<<` is never closed"),
    (f"# rule: ok == true\n# response.status == 201\n{STEP}", 2, "would be a heading"),
    (f"# rule: {STEP}\n{STEP}", 1, "a rule holds only checks"),
    (f"# suffix\n#   {STEP}\n{STEP}", 1, "lacks its colon"),
    (f"# needs: later\n{STEP}\n---\n# name: later\n{STEP}", 1, "does not come before"),
    (f"# name: login\n{STEP}\n---\n# needs: logn\n{STEP}", 4, "did you mean `login`?"),
    (f"# fixtures: nothing\n{STEP}", 1, "there is no fixture `nothing`"),
    (f"```yaml\n{STEP}\n---\n# name: b\n```yaml\n{STEP}\n```", 1, "the fence is never closed"),
    (f"<!-- off\n{STEP}", 1, "comment is never closed"),
]


@pytest.mark.parametrize(("text", "line", "told"), MALFORMED)
def test_a_malformed_file_is_a_located_collection_error(run, lab, text, line, told):
    run(text).is_refused(f"a.star.md:{line}: ", told)
    assert lab.seen == []


def test_headings_are_not_meta_and_tasks_get_default_names(run):
    result = run(f"# Users\n# Note: slow\n## name: no\n{STEP}\n---\n# name: b\n{STEP}\n---\n{STEP}").passes()
    assert list(result.verdicts) == ["task_1", "b", "task_3"]


def test_a_meta_value_goes_on_over_lines(run, lab):
    run("""
        # prefix:
        # request: {url: /1}
        #   # an indented comment
        # suffix: <<<
        ```yaml
        request: {url: /3}
        ```
        ---
        # >>>
        request: {url: /2}
        # rule: response.status == 200
        #   response.body_json.path == /2
    """).passes()
    assert lab.paths == ["1", "2", "3"]


def test_a_blank_line_or_a_heading_does_not_cut_a_meta_value_short(run):
    text = "# rule: |\n#   ok == true\n\n#   response.status == 201\n# A heading\n"
    run(text + STEP).fails("a.star.md:4: in rule")


def test_only_an_unindented_fence_closes_cfg(run, lab):
    hook = "loop_prefix: |\n  ```yaml\n  request: {url: /1}\n  ```\nloop_suffix: <<<\n```yaml\nrequest: {url: /3}\n```\n>>>"
    run(f"```cfg\n{hook}\n```\n{get(2)}").passes()
    assert lab.paths == ["1", "2", "3"]


def test_the_ini_sets_other_globs(run):
    result = run({"a.star.md": tasks(a=STEP), "b.api.md": tasks(b=STEP)}, ini="starmap_files = *.api.md")
    assert result.verdicts == {"b": "PASSED"}


def test_code_alone_replaces_the_default_paths(run, lab):
    files = {"a.star.md": tasks(a=STEP), "notes.txt": "```cfg\nrepeat: 2\n```\n" + tasks(b=STEP)}
    result = run(files, "--starmap-code=notes.txt", "--starmap-code", f"inline:# name: c\n{STEP}").passes()
    assert list(result.verdicts) == ["b[round1]", "b[round2]", "c"]
    assert list(run.again("a.star.md", "--starmap-code", f"inline:{STEP}").passes().verdicts) == ["a", "task_1"]


@pytest.mark.parametrize("spread", [(), ("-p", "xdist", "-n", "2")], ids=["serial", "xdist"])
def test_code_from_standard_input(run, lab, spread):
    text = tasks(a=get("登录"), b=get("b")).encode()
    run({"other.star.md": get("other")}, "--starmap-code", "-", *spread, process=True, stdin=text).passes()
    assert lab.paths == ["登录", "b"]


def served(lab, text):
    return f"--starmap-code={lab.url}/remote.md?{urlencode({'json': text})}"


def test_code_from_a_url_sees_only_its_cfg_and_the_command_line(run, lab, monkeypatch):
    monkeypatch.setenv("STARMAP_FROM_VARIABLE", "1")
    text = "```cfg\nenv: {own: 1}\n```\nrequest: {url: '/seen', json: '{{ env }}'}"
    files = {"env.yaml": "from_ini: 1"}
    run(files, served(lab, text), f"--starmap-env=base_url={lab.url}", ini="starmap_env_file = env.yaml").passes()
    assert lab.seen[-1]["body"] == f'{{"own":1,"base_url":"{lab.url}"}}'


@pytest.mark.parametrize(
    "text",
    [
        "request: {url: '/x?{{ getenv(\"HOME\") }}'}",
        "request: {url: /x, body: '{{ read_file(\"pytest.ini\") }}'}",
        "request: {url: /x, body_file: /etc/hostname}",
        "request: {url: /x, files: [{path: pytest.ini}]}",
        "request: {url: /x, save_response: true, save_dir: .}",
        "request: {url: /x}\nasserts: [{path: ok, op: schema, value: s.json}]",
        "request: {url: /x}\nforeach: rows.csv",
        "# cases: rows.csv\nrequest: {url: /x}",
        "# fixtures: tmp_path\nrequest: {url: /x}",
        "use: a.md::b",
        "call: print",
    ],
)
def test_code_from_a_url_cannot_reach_this_machine(run, lab, text):
    result = run({}, served(lab, text), f"--starmap-env=base_url={lab.url}").says(
        "a starmap loaded from a URL can't use"
    )
    assert result.exit != 0
    assert lab.paths == ["remote.md"]


def test_code_that_cannot_be_read_is_a_usage_error(run, lab):
    run({}, "--starmap-code=absent.md").is_refused("absent.md: no such file")
    run({}, f"--starmap-code={lab.url}/a.md?status=404").is_refused("answered 404")
