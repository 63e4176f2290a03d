"""The run's env, request defaults and merging."""

import json

import pytest
from harness import get
from lab import Lab

SHOW = "request: {url: /a, json: '{{ env.v }}'}"


def test_layers_merge_in_order(run, lab, monkeypatch):
    monkeypatch.setenv("STARMAP_V__D", "variable")
    monkeypatch.setenv("STARMAP_V__E", "variable")
    monkeypatch.setenv("STARMAP_V__A", "")
    files = {"a.star.md": "```cfg\nenv:\n  v: {a: cfg, b: cfg}\n```\n" + SHOW, "e.yaml": "v: {c: file, d: file}"}
    env = {"base_url": lab.url, "v": {"b": "fixture", "c": "{{ fixture }}", "f": "{{ text }}"}}
    run(files, "--starmap-env-file=e.yaml", "--starmap-env=v.e=1=1", env=env).passes()
    assert json.loads(lab.seen[0]["body"]) == {
        "a": "cfg",
        "b": "fixture",
        "c": "file",
        "d": "variable",
        "e": "1=1",
        "f": "{{ text }}",
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("e.yaml", "v: {user: '{{ env.first }}名', n: '007'}\nfirst: a b"),
        ("e.yml", "\ufeff---\r\nv:\r\n  user: a b名 # who\r\n  n: 007\r\n"),
        ("e.json", '\ufeff{"v": {"user": "a b\\u540d", "n": "007"}}\r\n'),
        (".env", "\ufeff# note\r\nexport V__USER='a b名'\r\n\r\nSTARMAP_V__N = 007 # why\r\n"),
    ],
)
def test_env_files_as_people_save_them(run, lab, name, text):
    run({"a.star.md": SHOW, name: text.encode()}, ini=f"starmap_env_file = {name}").passes()
    assert json.loads(lab.seen[0]["body"]) == {"user": "a b名", "n": "007"}


@pytest.mark.parametrize(
    ("name", "text", "told"),
    [
        ("e.yaml", "a: 1\nheaders: {X: 1}", "e.yaml:2: `headers` at the top of the env is not a request default"),
        ("e.yaml", "http: {hedaers: {}}", "did you mean `headers`?"),
        ("e.yaml", "- a", "must be a mapping"),
        ("e.json", '{"a": 1\n"b": 2}', "e.json:2: expected `,`"),
        ("e.json", '// note\n{"a": 1}', "start a comment with #"),
        ("e.yaml", "a:\xa0b\nc: 1", "e.yaml:1: a no-break or full-width space follows"),
        ("e.yaml", "a: 1\nb:\xa0 2\nc: 1", "e.yaml:2: a no-break or full-width space follows"),
        ("e.yaml", "v:\n  x:\xa01\n  y:\xa02", "e.yaml:2: a no-break or full-width space follows"),
        ("e.yaml", "v:\n  -\u3000x\n  - y", "a no-break or full-width space follows"),
        ("e.yaml", "a：1\nb: 2", "write a plain colon"),
        ("e.env", "A=1\nb: 2", "e.env:2: the line is not NAME=value"),
        ("other.yaml", "", "can't read"),
    ],
)
def test_a_bad_env_file_is_a_usage_error(run, name, text, told):
    run({"a.star.md": SHOW, name: text}, "--starmap-env-file=" + name.replace("other", "e")).is_refused(told)


def test_an_options_path_never_hides_the_ini_file(run, lab, monkeypatch):
    files = {"suite/a.star.md": SHOW, "suite/pytest.ini": "[pytest]", "e.yaml": f"{{v: 1, base_url: '{lab.url}'}}"}
    run(files, "suite", "--starmap-env-file", "e.yaml").is_refused("suite/pytest.ini", "--starmap-env-file=e.yaml")
    run.again("suite", "--starmap-env-file=e.yaml").passes()
    run.again("--starmap-env-file", "e.yaml").passes()
    monkeypatch.chdir("suite")
    run.again("--starmap-env-file", "../e.yaml").is_refused("--starmap-env-file=../e.yaml")


def test_a_bad_pair_or_fixture(run):
    run(SHOW, "--starmap-env=oops").is_refused("is not KEY=VALUE")
    run(SHOW, conftest="@pytest.fixture\ndef starmap_env(): return {}").is_refused('scope="session"')
    run(SHOW, env=[1]).fails("a fixture that returns a mapping")
    run(get("a"), env={}).fails("there is no `base_url`")


def test_a_later_base_url_wins_over_an_earlier_sections(run, lab):
    run("```cfg\nenv: {http: {base_url: 'http://127.0.0.1:1'}}\n```\n" + get("a")).passes()


def test_a_path_in_an_env_file_starts_at_that_file(run, background, authority):
    url = f"https://127.0.0.1:{background.serve_app(Lab().app, authority.server_context)}"
    files = {
        "deep/a.star.md": get("a"),
        "envs/e.yaml": f"base_url: {url}\nverify: ca.pem",
        "envs/ca.pem": authority.ca_file.read_bytes(),
    }
    run(files, "--starmap-env-file=envs/e.yaml").passes()


def test_defaults_step_env_and_request_merge(run, lab):
    run("""
        ```cfg
        env:
          timeout: "5"
          http:
            headers: {X-A: run, X-B: run, X-C: run}
            params: {p: run, q: run}
            auth: {bearer: secret}
        ```
        env:
          method: PUT
          headers: {x-b: step}
          json_body: {deep: {a: 1, b: 1, list: [1]}, kept: 1}
        request:
          url: /a?own=1
          headers: {x-c: null, X-N: 1, Authorization: null, User-Agent: null}
          params: {q: null, r: [true, 2]}
          json: {deep: {b: null, list: [2]}, method: "{{ env.method }}"}
    """).passes()
    (seen,) = lab.seen
    assert (seen["method"], seen["target"]) == ("PUT", "/a?own=1&p=run&r=true&r=2")
    assert {name: value for name, value in seen["headers"].items() if name[:2] in ("x-", "au", "us")} == {
        "x-a": "run",
        "x-b": "step",
        "x-n": "1",
    }
    assert json.loads(seen["body"]) == {"deep": {"a": 1, "b": None, "list": [2]}, "kept": 1, "method": "PUT"}


def test_an_inherited_body_needs_its_method_stated(starmap, refused):
    assert "inherits `json`, but no `method`" in refused({"url": "/a"}, env={"json": {"a": 1}})
    assert starmap.request({"url": "/a", "json": None}, env={"json": {"a": 1}})["request"]["method"] == "GET"
    assert (
        starmap.request({"url": "/mirror", "form": {"b": 2}}, env={"json": {"a": 1}})["response"]["body_text"] == "b=2"
    )


def test_a_step_env_key_must_serve_something(starmap, refused):
    assert "did you mean `headers`?" in refused({"url": "/a"}, env={"hedaers": {}})
    assert starmap.request({"url": "/{{ env.tenant }}"}, env={"tenant": "t"})["request"]["url"].endswith("/t")


def test_default_credentials_go_only_to_the_origin_of_base_url(run, lab, httpbin):
    section = {"headers": {"X-Key": "k"}, "params": {"key": "k"}, "auth": {"bearer": "k"}, "cookies": {"c": "k"}}
    text = f'request = {{"url": "{lab.url}/absolute"}}\nrequest = {{"url": "/relative", "base_url": "{lab.url}"}}'
    run(text, env={"base_url": httpbin, "http": section}).passes()
    assert [(seen["target"], {"x-key", "authorization", "cookie"} & set(seen["headers"])) for seen in lab.seen] == [
        ("/absolute", set()),
        ("/relative", set()),
    ]
    run(text, env={"base_url": lab.url, "http": section}).passes()
    assert (lab.seen[2]["target"], lab.seen[2]["headers"]["cookie"]) == ("/absolute?key=k", "c=k")
    run(text, env={"http": section}).fails("go only to the origin of `base_url`, and there is none")


def test_a_sections_password_goes_only_to_its_host(starmap):
    assert "password" in starmap.render({"action": "noop"})["request"]
    assert "password" not in starmap.render({"action": "noop", "host": "localhost"})["request"]
    assert "password" not in starmap.render({"url": "ftp://localhost"})["request"]


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"url": "/a", "body_text": "x"}, "http"),
        ({"url": "/a", "query": "{a}"}, "graphql"),
        ({"url": "/a", "headers": {"accept": "text/event-stream"}}, "sse"),
        ({"url": "/a", "max_events": 1}, "sse"),
        ({"url": "/a", "sends": ["x"]}, "ws"),
        ({"url": "http://localhost/a", "sends": ["x"]}, "ws"),
        ({"url": "http://localhost/a", "idle_timeout": 1}, "sse"),
        ({"url": "wss://localhost/a"}, "ws"),
        ({"url": "tcp://localhost:1"}, "tcp"),
        ({"read_until": "x"}, "tcp"),
        ({"url": "udp://localhost:1", "body_hex": "00"}, "udp"),
        ({"action": "noop"}, "smtp"),
        ({"mailbox": "x"}, "imap"),
        ({"action": "list", "path": "x"}, "ftp"),
    ],
)
def test_kind_is_inferred(starmap, fields, kind):
    assert starmap.render(fields)["kind"] == kind


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"host": "localhost", "port": 1, "body_text": "x"}, "add `kind:"),
        ({"action": "list"}, "imap or ftp"),
        ({"url": "/a", "idle_timeout": 1}, "sse or ws"),
        ({"url": "gopher://localhost"}, "no protocol has the URL scheme"),
        ({"method": "GET"}, "needs `url`"),
        ({"url": "/a", "mailbox": "x"}, "has no field `mailbox`"),
        ({"url": "/a", "timeout": "5s"}, "a number of seconds"),
        ({"url": "/a", "json": 1, "body": "x"}, "one body"),
        ({"mailbox": "x", "action": "fech"}, "did you mean `fetch`?"),
    ],
)
def test_a_request_that_cannot_be_built(refused, fields, told):
    assert told in refused(fields)
