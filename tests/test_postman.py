"""The Postman import. tests/interop/test_newman.py runs the same scripts, and more requests, through real Newman."""

import base64
import json
import re

import pytest
from importing import imported
from postman_samples import (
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
from recorder import Recorder

from pytest_starmap.cli.postman.dynamic import DYNAMIC_VARIABLES


@pytest.fixture(scope="module")
def running(background):
    return Recorder(background, Answers())


@pytest.fixture
def server(running, run):
    running.take()
    return running


def test_each_script_passes_a_good_answer_and_fails_a_wrong_one(run, server):
    items, expected = [], {}
    for number, (script, wrong) in enumerate(SCRIPTS):
        for verdict, path in (("PASSED", "/good"), ("FAILED", server.answer.path(wrong))):
            expected[name := f"{verdict.lower()}_{number}"] = verdict
            items.append(item(name, server.url + path, whole_script(script)))
    result = import_collection(collection(*items, variables=VARIABLES))
    assert "0 todos" in result.out
    assert run.again(*result.arguments, "--tb=no").verdicts == expected


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("pm.sendRequest('/other', () => {})", "`pm.sendRequest`"),
        ("eval(pm.globals.get('helpers'))", "`eval`"),
        ("helper(pm.response)", "`helper`"),
        ("console.log(jsonDta.id)", "`jsonDta`"),
        ("pm.test('a', function () { pm.expect(1)", "not valid JavaScript"),
        ("pm.expect(pm.response.json().id).to.be.a('integer')", "`a`"),
        ("pm.expect(pm.response.json()).to.equal({id: 7})", "never finds them equal"),
        ("pm.response.to.have.jsonSchema({$schema: 'http://json-schema.org/draft-04/schema#'})", "draft-07"),
        ("pm.expect(pm.response.json().id).to.be.posative", "`.posative`"),
        ("pm.expect(new Date(pm.response.json().at).getTime()).to.be.above(0)", "a date"),
        ("pm.expect(pm.request.url).to.equal('/good')", "pm.request.url"),
        ("let n = 0; pm.response.json().rows.forEach(row => { n += row.id }); pm.expect(n).to.eql(9)", "a loop"),
        ("const l = []; l.push(1); pm.expect(l).to.be.empty", "`push`"),
        ("function again() { again() }\nagain()", "calls itself"),
        ("if (pm.response.json().ok) postman.setNextRequest('a')", "setNextRequest"),
        ("pm.expect(true).to.be.false", "whatever the server answers"),
    ],
)
def test_what_a_starmap_cannot_say_is_a_todo_beside_the_rest(run, server, script, reason):
    result = import_collection(collection(item("a", f"{server.url}/good", f"pm.response.to.be.ok;\n{script}")))
    assert reason in "".join(re.findall(r"```js todo\n(.*)", result.starmaps)) and "in 1 task" in result.out
    assert ("response.status == 200" in result.starmaps) == ("not valid" not in reason)


def test_a_value_from_a_todo_marks_the_requests_that_use_it(run, server):
    sign = "pm.environment.set('sig', CryptoJS.MD5('x').toString()); pm.environment.set('n', 1)"
    items = [item("a", "{{u}}/a", before=sign), item("b", "{{u}}/b?s={{sig}}"), item("c", "{{u}}/c?n={{n}}")]
    result = import_collection(collection(*items, variables={"u": server.url}))
    assert run.again(*result.arguments).verdicts == {"a": "UNCHECKED", "b": "UNCHECKED", "c": "PASSED"}


def test_folders_share_a_file_only_where_something_crosses(run, server):
    login = server.answer.path(answer(headers={"Set-Cookie": "sid=s1; Path=/"}))
    folders = {
        "Zebra": [item("z", "{{u}}/z")],
        "Make": [item("make", "{{u}}/make", "pm.globals.set('id', pm.response.json().id)")],
        "Between": [item("between", "{{u}}/between")],
        "Read": [item("read", "{{u}}/read/{{id}}")],
        "Session": [item("Log in", "{{u}}" + login)],
        "Account": [item("me", "{{u}}/me")],
    }
    data = collection(*({"name": name, "item": items} for name, items in folders.items()), variables={"u": server.url})
    result = import_collection(data)
    assert "01_zebra.star.md, 02_shop.star.md, 03_shop.star.md, env.yaml" in result.out
    run.again(*result.arguments).passes()
    sent = server.take()
    assert [each.target for each in sent] == ["/z", "/make", "/between", "/read/7", login, "/me"]
    assert sent[-1].header("cookie") == "sid=s1"


def test_inherited_scripts_and_generated_values(run, server):
    before = """
        const stamp = Date.now();
        pm.variables.set('mail', `u${stamp}@example.com`);
        pm.variables.set('stamp', stamp);
        pm.variables.set('n', Math.floor(Math.random() * 10) + 1);
        pm.variables.set('day', require('moment')().add(1, 'days').format('YYYY-MM-DD'));
        pm.variables.set('id', pm.variables.replaceIn('{{$guid}}'));
    """
    names = ["mail", "stamp", "n", "day", "id", *DYNAMIC_VARIABLES]
    body = raw(json.dumps({name: f"{{{{{name}}}}}" for name in names}), "json")
    items = [item("a", "{{u}}/a", before=before, method="POST", body=body), item("b", "{{u}}/b?id={{id}}")]
    folder = {"name": "f", "item": items, "event": [event("test", "utils.has('name')")]}
    helpers = "utils = {has(key) { pm.expect(pm.response.json()).to.have.property(key) }}"
    result = import_collection(collection(folder, variables={"u": server.url}, event=[event("prerequest", helpers)]))
    assert result.starmaps.count("response.body_json.name exists") == 2
    run.again(*result.arguments).passes()
    first, second = server.take()
    sent = json.loads(first.body)
    assert sent["mail"] == f"u{sent['stamp']}@example.com" and 1 <= int(sent["n"]) <= 10
    assert re.fullmatch(r"\d{4}-\d\d-\d\d", sent["day"]) and re.fullmatch(r"\w+@example.com", sent["$randomEmail"])
    assert second.target == f"/b?id={sent['id']}" and sent["id"] != sent["$guid"]
    assert all(isinstance(value, str) and value and "{{" not in value for value in sent.values())


def test_setters_keep_the_order_and_the_types_of_postman(run, server):
    rotate = """
        const j = pm.response.json();
        pm.expect(j.token).to.not.eql(pm.environment.get('token'));
        pm.environment.set('old', pm.environment.get('token'));
        pm.environment.set('token', j.token);
        if (j.missing) pm.collectionVariables.set('text', j.missing);
    """
    first = (
        "const j = pm.response.json(); pm.environment.set('token', j.token); pm.collectionVariables.set('text', j.id)"
    )
    items = [
        item("first", "{{u}}/good", first),
        item("rotate", "{{u}}" + server.answer.path(answer(token="new")), rotate),
        item("use", "{{u}}/use?a={{old}}&b={{token}}&c={{text}}"),
        item("typed", "{{u}}/good", "pm.expect(pm.response.json().id).to.eql(pm.variables.get('text'))"),
    ]
    variables = [*pairs(u=server.url), {"key": "text", "value": "", "type": "string"}]
    result = import_collection(collection(*items) | {"variable": variables})
    assert list(run.again(*result.arguments).verdicts.values()) == ["PASSED", "PASSED", "PASSED", "FAILED"]
    assert server.take()[2].target == "/use?a=abc.def.ghi&b=new&c=7"


def test_a_test_reads_the_request_and_skips_what_is_meant_for_another_status(run, server):
    echo = "pm.expect(pm.response.json().name).to.eql(JSON.parse(pm.request.body.raw).name)"
    guarded = (
        "pm.response.to.not.be.serverError; if (pm.response.code === 200) pm.expect(pm.response.json().id).to.eql(7)"
    )
    items = [
        item("same", "{{u}}/good", echo, "setTimeout(() => {}, 10)", method="POST", body=raw('{"name": "Green tea"}', "json")),
        item("other", "{{u}}/good", echo, method="POST", body=raw('{"name": "Mate"}')),
        item("html", "{{u}}" + server.answer.path(answer(404, body="<h1>")), guarded),
    ]  # fmt: skip
    result = import_collection(collection(*items, variables={"u": server.url}))
    assert "sleep: 0.01" in result.starmaps
    assert run.again(*result.arguments).verdicts == {"same": "PASSED", "other": "FAILED", "html": "PASSED"}


def test_a_status_outside_2xx_passes_only_where_a_test_expects_it(run, server):
    url = server.url + server.answer.path(answer(404))
    scripts = {
        "silent": "pm.expect(pm.response.json().id).to.eql(7)",
        "class": "pm.response.to.be.clientError",
        "bound": "pm.expect(pm.response.code).to.be.below(500)",
        "either": "pm.expect([200, 404]).to.include(pm.response.code); if (pm.response.code === 200) pm.expect(1).to.eql(pm.response.json().id)",
    }
    result = import_collection(collection(*(item(name, url, script) for name, script in scripts.items())))
    assert list(run.again(*result.arguments).verdicts.values()) == ["FAILED", "PASSED", "PASSED", "PASSED"]


def test_addresses_and_credentials_go_to_the_env_and_blanks_are_listed(run):
    body = raw('{"password": "in-the-body-1", "n": {{count}}}', "json")
    items = [
        item("a", "{{baseUrl}}/a/{{userId}}", method="POST", body=body, auth=auth("apikey", key="X-K", value="key-in-auth")),
        item("b", "https://other.example/b?v={{vault}}", before="pm.variables.set('pw', 'in-a-script')", header={"X": "{{pw}}"}),
    ]  # fmt: skip
    environment = [
        {"key": "vault", "value": "in-the-env", "type": "secret"},
        {"key": "count", "value": "1", "enabled": False},
    ]
    result = import_collection(collection(*items), environment)
    for text in ("in-the-body-1", "key-in-auth", "in-a-script", "in-the-env", "other.example"):
        assert text not in result.starmaps and text in str(result.env)
    assert result.env["base_url"] == "http://base-url.invalid"
    assert set(re.search(r"env.yaml: (.*)\.", result.out)[1].split(", ")) == {"base_url", "user_id", "count"}
    assert set(run.again(*result.arguments, "--starmap-validate").verdicts.values()) == {"VALID"}


def test_a_credential_in_a_script_goes_to_the_env(run, server):
    before = """
        const password = 'in-a-local';
        pm.variables.set('login', btoa(pm.variables.get('user') + ':' + password));
        pm.variables.set('other', btoa('ada:in-a-call'));
        pm.variables.set('data', JSON.stringify({password: 'in-a-literal', at: Date.now()}));
    """
    saved = item("a", server.url, before=before, header={"A": "{{login}}", "B": "{{other}}", "C": "{{data}}"})
    result = import_collection(collection(saved, variables={"user": "ada"}))
    assert "in-a-" not in result.starmaps
    run.again(*result.arguments).passes()
    (sent,) = server.take()
    assert [base64.b64decode(sent.header(name)) for name in "ab"] == [b"ada:in-a-local", b"ada:in-a-call"]
    assert json.loads(sent.header("c"))["password"] == "in-a-literal"


def test_a_login_that_gives_a_token_still_passes_its_cookies_on(run):
    login = item("Log in", "https://shop.example/a", "pm.environment.set('token', pm.response.json().token)")
    result = import_collection(collection(login, item("Refresh", "https://shop.example/b")))
    assert "# name: refresh\n\n# needs: log_in\n" in result.starmaps


def test_a_todo_holds_no_credential_and_no_address(run):
    before = """
        pm.sendRequest({
            url: 'https://auth.example/token',
            header: {a: btoa('ada:in-a-call'), b: CryptoJS.HmacSHA256(text, 'in-a-key')},
            body: {urlencoded: [{key: 'scope', value: 'read'}, {key: 'client_secret', value: 'in-a-pair'}]},
        }, () => pm.environment.set('password', 'in-a-setter'));
    """
    result = import_collection(collection(item("a", "https://shop.example/a", before=before)))
    assert "in-a-" not in result.starmaps and "value: 'read'" in result.starmaps
    assert "'<env.site_url>/token'" in result.starmaps and result.env["site_url"] == "https://auth.example"


@pytest.mark.parametrize(
    ("data", "told"),
    [
        ({"name": "old", "requests": []}, "old format 1"),
        ({"name": "env", "values": []}, "--env"),
        ({"openapi": "3.0.0"}, "starmap import openapi"),
        ([1], "not a Postman collection"),
        (collection({"name": "empty", "item": []}), "no request"),
        (
            collection({"name": "a", "request": {"url": "/", "header": [1]}}),
            "in `a`, `header` is not a list of objects",
        ),
        (collection({"name": "a", "item": "x"}), "in `a`, `item`"),
    ],
)
def test_another_file_is_refused(run, data, told):
    imported("postman", json.dumps(data)).is_refused(told)


def test_an_environment_that_is_none_is_refused(run):
    data = json.dumps(collection(item("a", "/a")))
    imported("postman", data, options=["--env", "input.txt"]).is_refused("not a Postman environment")
