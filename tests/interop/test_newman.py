"""The same collections through real Newman and through the import, to one recording server."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from demo.background import Background
from postman_samples import (
    GONE,
    SCRIPTS,
    VARIABLES,
    Answers,
    answer,
    auth,
    collection,
    event,
    import_collection,
    item,
    pairs,
    raw,
    whole_script,
)
from recorder import CLIENTS_OWN, Recorder

# Answers of broken servers, which every script gets.
BROKEN = [
    answer(body="{}"),
    answer(body="<h1>Green</h1>"),
    answer(
        id="", name=7, price=None, ok="false", tags="hot leaf", none="", owner=[], rows={"0": {"id": 1}}, token=GONE
    ),
    answer(id=True, name=["Green tea"], ok=0, note=0, tags=[None], none=[None], owner="x", rows=[None, 1, {"id": "2"}]),
]


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Background() as background:
        yield Recorder(background, Answers())


def newman(*options):
    """Run c.json, and return the failures."""
    command = [
        "newman",
        "run",
        "c.json",
        *options,
        "--timeout-request",
        "20000",
        "-r",
        "json",
        "--reporter-json-export",
        "newman.json",
    ]
    subprocess.run(command, capture_output=True, timeout=120)
    return json.loads(Path("newman.json").read_text())["run"]["failures"]


def verdicts(result):
    command = [sys.executable, "-m", "pytest", "-v", "--tb=no", "-p", "no:randomly", *result.arguments]
    out = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    return dict(re.findall(r"(?m)^\S+::(\w+) ([A-Z]+)", out))


def test_no_task_passes_where_newman_fails(server):
    scripts = [whole_script(script) for script, _ in SCRIPTS]
    common = [server.answer.path(each) for each in (answer(), *BROKEN)]
    cases = [(number, path) for path in common for number in range(len(scripts))]
    cases += [(number, server.answer.path(breaking)) for number, (_, breaking) in enumerate(SCRIPTS)]
    names = [f"s{number}_{path[1:]}" for number, path in cases]
    items = [item(name, server.url + path, scripts[number]) for name, (number, path) in zip(names, cases, strict=True)]
    result = import_collection(collection(*items, variables=VARIABLES))
    ours = verdicts(result)

    # Newman is slow for each request, so one request runs all the scripts that share its answer.
    by_path = {path: item(path, server.url + path) for _, path in cases}
    for name, (number, path) in zip(names, cases, strict=True):
        by_path[path]["event"].append(test := event("test", scripts[number]))
        test["script"]["id"] = name
    Path("c.json").write_text(json.dumps(collection(*by_path.values(), variables=VARIABLES)))
    failed = {failure["cursor"]["scriptId"] for failure in newman()}

    assert list(ours) == names
    source = {name: (SCRIPTS[number][0], path) for name, (number, path) in zip(names, cases, strict=True)}
    assert [source[name] for name in names if name in failed and ours[name] == "PASSED"] == []
    good, breaking = names[: len(scripts)], names[-len(scripts) :]
    assert [source[name] for name in good if name in failed or ours[name] != "PASSED"] == []
    assert [source[name] for name in breaking if name not in failed] == []


def test_the_requests_agree(server):
    Path("note.txt").write_text("a note\n")
    host, port = server.url.removeprefix("http://").split(":")
    server.answer.by_path["/moved"] = answer(302, {"Location": "/target"})
    off = {"key": "off", "value": "1", "disabled": True}
    parts = {"host": host.split("."), "port": port, "path": ["u", ":id", ":no", ":name.json"]}
    parts |= {"query": [*pairs(a="1", b="{{word}}", empty=""), off], "variable": pairs(id="{{id}}", name="n")}
    set_up = """
        const body = pm.response.json();
        if (pm.response.code === 200 && body.token) { pm.environment.set('token', body.token); }
        if (body.missing) pm.environment.set('word', body.missing);
        pm.collectionVariables.set('id', body.rows.find(row => row.kind === 'b').id);
        pm.globals.set('either', body.access || body.owner.email.split('@')[0]);
        postman.setEnvironmentVariable('label', 'No. ' + body.id + ' of ' + body.rows.length);
        if (body.price > 100) pm.environment.set('word', 'dear');
    """
    compute = """
        pm.variables.set('sum', pm.collectionVariables.get('id') + 40);
        if (!pm.environment.get('fallback')) pm.environment.set('fallback', 'plan b');
        pm.request.headers.upsert({key: 'X-Script', value: btoa(pm.environment.get('word') + ':x')});
    """
    post = {"method": "POST"}
    form = [*pairs(a="{{label}}", b=""), off]
    upload = [
        *form,
        {"key": "f", "type": "file", "src": "note.txt"},
        {"key": "j", "value": "{}", "contentType": "application/json"},
    ]
    graphql = {"query": "query ($id: Int) {\n  tea(id: $id) { name }\n}", "variables": '{"id": {{id}}}'}
    requests = [
        item("parts", parts, header=[*pairs(X="{{nested}}", Empty=""), *pairs(X="2"), off]),
        item("pasted", "{{base}}/a b/{{either}}?q=1+2&flag&{{filter}}&u={{undefined}}#top"),
        item("slash", "{{slashed}}rows"),
        item("whole", "{{whole}}"),
        item("computed", "{{base}}/c?sum={{sum}}&f={{fallback}}", before=compute),
        item("json", "{{base}}/j", body=raw('{"id": "{{id}}", // why\n "l": "{{label}}!", "n": 1.10, "u": "http://x"}', "json"), **post),
        item("bare", "{{base}}/j", body=raw('{"id": {{id}}, "o": {"w": {{quoted}}}}', "json"), **post),
        item("text", "{{base}}/t", body=raw("{{id}}"), **post),
        item("xml", "{{base}}/x", body=raw("<a>é {{word}}</a>\r\n", "xml"), method="PUT"),
        item("pruned", "{{base}}/p", body=raw("dropped")),
        {**item("kept", "{{base}}/p", body=raw("kept")), "protocolProfileBehavior": {"disableBodyPruning": True}},
        item("form", "{{base}}/f", body={"mode": "urlencoded", "urlencoded": pairs(a="{{word}}&é", b="")}, **post),
        item("fields", "{{base}}/m", body={"mode": "formdata", "formdata": form}, header={"Content-Type": "application/json"}, **post),
        item("upload", "{{base}}/m", body={"mode": "formdata", "formdata": upload}, **post),
        item("file", "{{base}}/b", body={"mode": "file", "file": {"src": "note.txt"}}, **post),
        item("graphql", "{{base}}/g", body={"mode": "graphql", "graphql": graphql}, **post),
        item("basic", "{{base}}/a", auth={"type": "basic", "basic": {"username": "ada", "password": "{{word}}"}}),
        item("key", "{{base}}/a", auth=auth("apikey", key="X-Key", value="k-12345678")),
        item("key in query", "{{base}}/a?x=1", auth=auth("apikey", key="k", value="{{word}}", **{"in": "query"})),
        item("oauth2", "{{base}}/a", auth=auth("oauth2", accessToken="saved", headerPrefix="Token ")),
        item("no token", "{{base}}/a", auth=auth("bearer", token="{{blank}}")),
        item("overridden", "{{base}}/a", header={"Authorization": "mine"}),
        item("none", "{{base}}/a", auth={"type": "noauth"}),
        item("redirected", "{{base}}/moved", "postman.setNextRequest('last')"),
        item("passed by", "{{base}}/never", method="DELETE"),
        item("last", "{{base}}/z", method="DELETE"),
    ]  # fmt: skip
    login = item("token", "{{base}}/api/token", set_up, method="POST")
    folders = [
        {"name": "First", "item": [login]},
        {"name": "Second", "item": requests, "auth": auth("bearer", token="{{token}}")},
    ]
    variables = {"base": "http://overridden.invalid", "word": "lower", "nested": "<{{word}}>", "filter": "a=1&b=x%2Fy"}
    variables |= {"slashed": "{{base}}/v1/", "whole": "{{base}}/all?x=1", "quoted": '"q"', "blank": ""}
    environment = [*pairs(base=server.url, word="tea"), {"key": "nested", "value": "off", "disabled": True}]
    result = import_collection(collection(*folders, variables=variables), environment)

    assert newman("-e", "e.json") == []
    theirs = server.take()
    assert "0 todos" in result.out
    assert [name for name, verdict in verdicts(result).items() if verdict != "PASSED"] == ["passed_by"]
    assert list(map(_comparable, server.take())) == list(map(_comparable, theirs))
    assert len(theirs) == len(requests) + 1


def _comparable(received):
    method, target, headers, content = received.comparable((*CLIENTS_OWN, "cache-control", "referer"))
    return method, target.replace("%7B", "{").replace("%7D", "}"), headers, content
