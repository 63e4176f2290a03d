"""Batches, rows, when, while, poll, use, call and fixtures."""

import json

import pytest
from harness import get, tasks


def items(*urls):
    return [{"name": url, "request": {"url": url}} for url in urls]


def batch_failure(starmap, *args, **keys):
    with pytest.raises(AssertionError) as caught:
        starmap.batch(*args, **keys)
    return str(caught.value)


def test_a_batch_keeps_written_order_and_its_concurrency(starmap, lab):
    urls = [f"/{n}?delay={0.3 - n / 50}" for n in range(9)]
    extract = {"paths": "response.body_json.path", "total": "summary.total"}
    result = starmap.batch(
        items(*urls), concurrency=3, extract=extract, asserts=["response.status == 200", "items.8.ok == true"]
    )
    assert lab.most_running == 3
    assert result["summary"] == {"total": 9, "pass": 9, "fail": 0, "skipped": 0}
    assert [item["name"] for item in result["items"]] == urls
    assert result["extract"] == {"paths": [f"/{n}" for n in range(9)], "total": 9}


def test_fail_fast_cancels_the_running_items_and_starts_no_more(starmap, lab):
    told = batch_failure(starmap, items("/slow?delay=60", "/bad?status=500&delay=0.1", "/never"), concurrency=2)
    assert "1 of 3 items failed, and 2 did not finish" in told
    assert "never" not in lab.paths


def test_only_a_tally_can_allow_failed_items(starmap):
    some = items("/bad?status=500", "/good", "/bad?status=501")
    assert starmap.batch(some, fail_fast=False, asserts=["summary.fail <= 2"])["ok"] is False
    for asserts in ([], ["summary.total == 3"], ["summary.fail exists"], ["summary.fail <= 1"]):
        assert "items.2 (/bad?status=501)" in batch_failure(starmap, some, fail_fast=False, asserts=asserts)
    assert "did not finish" in batch_failure(starmap, some, asserts=["summary.fail <= 2"])
    assert "the batch is empty" in batch_failure(starmap, [])


def test_items_see_earlier_extracts_only_at_concurrency_one(run, lab):
    text = "items:\n- {request: {url: /a}, extract: {p: response.body_json.path}}\n- request: {url: '/b{{ p }}'}\nconcurrency: "
    run(text + "1").passes()
    run(text + "2").fails("a.star.md:3:", "`concurrency` is above 1")
    assert lab.paths == ["a", "b/a"]


def test_the_batchs_own_extracts_reach_the_next_item_too(run, lab):
    text = (
        "foreach: [1, 2]\nrequest: {url: '/{{ last | default(0) }}'}\nextract: {last: response.status}\nconcurrency: "
    )
    run(text + "1").passes()
    run(text + "2").fails("`concurrency` is above 1")
    assert lab.paths == ["0", "200"]


def test_env_is_rendered_once_and_each_request_for_itself(run, lab):
    result = run("""
        env: {params: {shared: "{{ uuid4() }}"}}
        template_vars: {unused: 1}
        foreach: [1, 2]
        request: {url: /a, params: {own: "{{ uuid4() }}"}}
    """).passes()
    result.says(
        "a.star.md:1:1: StarmapWarning: uuid4() in a batch's `env`",
        "a.star.md:2:1: StarmapWarning: nothing uses `unused`",
    )
    assert [len(set(part)) for part in zip(*(seen["target"].split("&") for seen in lab.seen), strict=True)] == [1, 2]
    run.again("--starmap-validate").says("StarmapWarning")


def test_a_batch_has_one_protocol(run):
    run("items:\n- request: {url: /a}\n- request: {action: noop}").fails("this item is smtp, not http")


def test_foreach_over_a_file(run, lab):
    text = "foreach: rows.csv\nname: 'row {{ item.n }}'\n" + get(
        "{{ item.n }}", "asserts: ['response.body_json.path == {{ item.path }}']"
    )
    run({"a.star.md": text, "rows.csv": "n,path\n1,/1\n2,/wrong"}).fails("in items.1 (row 2)")


ROWS = [{"id": "a", "zip": "007", "note": 'x, "y"; {{ z }}'}, {"id": "b", "zip": "", "note": "世\n界"}]
CSV = 'id,zip,note\na,007,"x, ""y""; {{ z }}"\nb,,"世\n界"\n'
ROW_FILES = {
    "clean.csv": CSV,
    "excel.csv": "\ufeff" + CSV.replace("\n", "\r\n") + ",,\r\n\r\n",
    "semicolons.csv": '\nid;zip;note;;\na;007;"x, ""y""; {{ z }}";;\n;;;;\nb;;"世\n界";;',
    "hint.csv": 'sep=;\nid;zip;note\na;007;"x, ""y""; {{ z }}"\nb;;"世\n界"',
    "tabs.CSV": 'id\tzip\tnote\na\t007\t"x, ""y""; {{ z }}"\nb\t\t"世\n界"',
    "typed.csv": 'id, zip, note\na, 007, "x, ""y""; {{ z }}"\nb, , "世\n界"',
    "rows.json": "\ufeff" + json.dumps(ROWS, indent=2),
    "rows.yaml": '- {id: a, zip: 007, note: \'x, "y"; {{ z }}\'}\r\n- id: b\r\n  zip: ""\r\n  note: "世\\n界"',
}
SEND_ROW = "request: {url: /a, json: {id: '{{ id }}', zip: '{{ zip }}', note: '{{ note }}'}}"


@pytest.mark.parametrize("name", ROW_FILES)
def test_rows_as_people_save_them(run, lab, name):
    result = run({"a.star.md": f"# name: t\n# cases: {name}\n{SEND_ROW}", name: ROW_FILES[name].encode()}).passes()
    assert list(result.verdicts) == ["t[a]", "t[b]"]
    assert [json.loads(seen["body"]) for seen in lab.seen] == ROWS


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("Prices,,\nid,zip,note\na,1,x", "r.csv:2: cell 2 of the row has no column name"),
        ("id,zip\na,1\nb", "r.csv:3: the row has 1 cells"),
        ("id,zip\na,1\na,2", "r.csv:3: the row's id `a` is used twice"),
        ("id,id\na,1", "two columns are named `id`"),
        ('id,zip\na,"1\nb,2', "r.csv:2: invalid CSV"),
        ("id,zip\n", "the file has no rows"),
        ("id,env\na,1", "built-in variable"),
    ],
)
def test_bad_rows_name_the_cause(run, text, told):
    run({"a.star.md": "# cases: r.csv\n" + SEND_ROW, "r.csv": text}).is_refused(told)


def test_a_column_that_a_row_lacks_is_undefined(run):
    text = tasks(earlier=get("a", "extract: {n: response.status}"), t="# cases: [{n: 1}, {m: 1}]\n" + get("{{ n }}"))
    assert run(text).verdicts == {"earlier": "PASSED", "t[1]": "PASSED", "t[2]": "FAILED"}


def test_when(run, lab):
    text = tasks(
        some="- {request: {url: /no}, when: '{{ 1 > 2 }}'}\n- {request: {url: /yes}, when: '{{ env.flag }}'}",
        none=get("{{ nope }}", "when: '{{ nope is defined }}'"),
        vague=get("vague", "when: '{{ 1 }}'"),
    )
    result = run(text, "--starmap-env=flag=true").fails("2 skipped by `when`", "`when` must be true or false")
    assert result.verdicts == {"some": "PASSED", "none": "SKIPPED", "vague": "FAILED"}
    assert lab.paths == ["yes"]


def test_while_pages_until_its_check_stops_holding(starmap, refused, lab):
    request = {"url": "/page?after={{ n }}"}
    keys = {"template_vars": {"n": 0}, "extract": {"n": "response.body_json.count"}}
    starmap.request(request, **keys, while_="response.body_json.count < 3")
    assert [seen["target"] for seen in lab.seen] == [f"/page?after={n}" for n in range(3)]
    assert "still holds after 2 runs" in refused(request, **keys, while_="ok == true", max=2)
    assert "could not be evaluated" in refused(request, **keys, while_="response.body_json.cuont < 3")
    assert "answered 500" in refused({"url": "/new?fail=1"}, while_="response.body_json.count < 3")


def test_a_condition_that_could_never_hold_fails(starmap, refused):
    request, poll = {"url": "/mirror", "json": {"n": "3", "more": True, "nil": None, "no": False}}, {"interval": 0}
    assert "could not be evaluated" in refused(request, while_='response.body_json.more == "true"')
    assert "not JSON" in refused({"url": "/mirror", "body": "<p>"}, while_="response.body_json.next not_empty")
    for check in ("response.body_json.n > 0", "response.body_json.n == 3"):
        assert "could never hold" in refused(request, poll={**poll, "abort": [check]})
    assert starmap.request(
        request, poll={**poll, "abort": ["response.body_json.nil > 0", "response.body_json.no == x"]}
    )["ok"]
    assert starmap.request(request, while_="response.body_json.nil|int exists")["ok"]
    assert starmap.request({"url": "/a?status=204"}, while_="response.body_json.next exists")["ok"]
    for keys in ({"while_": "response.body_json.n exists"}, {"poll": {"abort": ["response.status == 200"]}}):
        assert "read a batch as a whole" in refused(request, foreach=[1], **keys)


def test_poll(starmap, refused, lab):
    poll = {"timeout": 20, "interval": 0}
    assert starmap.request({"url": "/a?fail=2&n={{ uuid4() }}"}, poll=poll)["response"]["body_json"]["count"] == 3
    assert len({seen["target"] for seen in lab.seen}) == 3
    assert "gave up" in refused({"url": "/b?status=500"}, poll={"timeout": 0.1, "interval": 0.03})
    assert "aborted" in refused({"url": "/c?status=410"}, poll={**poll, "abort": ["response.status == 410"]})
    assert lab.paths.count("c") == 1


def test_use_runs_another_body_and_keeps_only_its_extracts(run, lab):
    library = tasks(
        make="template_vars: {own: 1}\nrequest: {url: '/make/{{ what }}', body_file: data.txt}\nextract: {made: response.body_json.body}"
    )
    text = tasks(
        a="use: lib/common.md::make\nwith: {what: x}", b=get("{{ made }}/{{ what is defined }}/{{ own is defined }}")
    )
    run(
        {"lib/common.md": library, "lib/data.txt": "beside", "a.star.md": text}, "-k", "b and not nothing or a"
    ).passes()
    assert lab.paths == ["make/x", "beside/false/false"]
    assert list(run.again("a.star.md::b").verdicts) == ["a", "b"]


def test_with_is_never_ignored(run, lab):
    def using(own, given):
        return run({"l.md": tasks(a=get("{{ user }}", own)), "a.star.md": f"use: l.md::a\nwith: {{{given}: bob}}"})

    using("template_vars: {user: ada}", "user").is_refused("`a` sets it before reading it")
    using("", "usr").is_refused("never reads it", "did you mean `user`?")
    using("template_vars: {user: \"{{ user | default('ada') }}\"}", "user").passes()
    assert lab.paths == ["bob"]


def test_use_faults(run):
    run({"a.star.md": "use: l.md::a", "l.md": tasks(a="use: l.md::b", b="use: l.md::a")}).is_refused(
        "`use` goes in a cycle: a -> b -> a"
    )
    run({"a.star.md": "use: l.md::c"}).is_refused("l.md has no task `c`")
    run({"a.star.md": "use: gone.md::c"}).is_refused("a.star.md:1: can't read")
    run({"a.star.md": "use: l.md::a", "l.md": tasks(a=get("a?status=500"))}).fails(
        "l.md:2: in body, used at a.star.md:1"
    )


CONFTEST = """
    import asyncio, sqlite3

    @pytest.fixture(scope="session")
    def query():
        database = sqlite3.connect(":memory:")
        yield lambda sql: database.execute(sql).fetchall()
        database.close()

    @pytest.fixture
    def double():
        async def work(n):
            return n * 2
        return work

    @pytest.fixture
    def own_loop(starmap):
        return lambda: [asyncio.run(asyncio.sleep(0, "slept")), starmap.request({"url": "/inner"})["ok"]]

    @pytest.fixture
    def user():
        return {"name": "{{ ada }}"}
"""


def test_call_and_fixtures(run, lab):
    text = "```cfg\nloop_suffix: |\n  call: query\n  with: {sql: select 1}\n```\n" + tasks(
        sync="call: query\nwith: {sql: 'select 1, 2'}\nasserts: ['value == [[1, 2]]']",
        coroutine="call: double\nwith: [2]\n\nAssert value eq 4",
        blocking='call: own_loop\nasserts:\n- value == ["slept", true]',
        variable="# fixtures: user\n" + get("{{ user.name }}"),
    )
    run(text, conftest=CONFTEST).passes()
    assert lab.paths == ["inner", "{{ ada }}"]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("call: query\nwith: {sql: nonsense}", "`query` raised OperationalError"),
        ("call: query\nwith: {sqll: x}", "`with` does not fit"),
        ("call: user", "not a function"),
        ("call: double\nwith: [2]\n\nvalue starts_with x", "can't compare"),
        ("```cfg\nloop_prefix: |\n  call: double\n```\nsleep: 0", "ends too soon"),
    ],
)
def test_call_faults(run, text, told):
    run(text, conftest=CONFTEST).fails(told)


DRY = tasks(
    login="request: {url: /login, json: {user: '{{ env.username }}', password: '{{ env.password }}'}}\nextract: {token: response.body_json.t, n: response.body_json.n}",
    use="request: {url: '/u/{{ n }}', auth: {bearer: '{{ token }}'}, timeout: '{{ n + 1 }}'}\nasserts: ['response.body_json.n == {{ n }}']",
    others="- sleep: 600\n- call: explode\n- request: {action: noop}\n- {foreach: '{{ n }}', concurrency: 2, request: {url: '/{{ item.id }}'}}",
)
NO_SOCKETS = """
    import sys

    @pytest.fixture
    def explode():
        return lambda: 1 / 0

    @pytest.fixture(scope="session", autouse=True)
    def no_sockets():
        sys.addaudithook(lambda event, args: event in ("socket.__new__", "socket.getaddrinfo") and pytest.exit(event, 9))
"""


@pytest.mark.parametrize(("option", "word"), [("--starmap-render", "RENDERED"), ("--starmap-validate", "VALID")])
def test_a_dry_run_opens_no_socket(run, option, word):
    result = run(DRY, option, conftest=NO_SOCKETS, process=True)
    assert (result.exit, set(result.verdicts.values())) == (0, {word}), result.out
    assert len(result.junit.findall(".//skipped")) == 3
    shown = ["/u/<n>", "Authorization: Bearer <token>", '{"user": "ada", "password": "***"}', 'action: "noop"']
    assert [text in result.out for text in shown] == [word == "RENDERED"] * 4


def test_render_keeps_its_lines_on_an_ascii_terminal(run, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    run("request: {url: /a, body: 世}", "--starmap-render", process=True).says("\n    Accept: */*\n", "\\u4e16")


@pytest.mark.parametrize(
    ("step", "told"),
    [
        (get("{{ tokn }}"), "did you mean `token`?"),
        (get("{{ b64encode(token ~ env.secrt) }}"), "no key `secrt`"),
        (get("{{ token + nope }}"), "`nope` is undefined"),
        (get("a", "response.status == {{ nope }}"), "`nope` is undefined"),
        (get("a", "response.messages exists"), "has no field `messages`"),
        ("request: {url: /a, auth: {baerer: '{{ token }}'}}", "did you mean `bearer`?"),
        ("request: {url: /a, files: [{path: gone, filename: '{{ token }}'}]}", "can't read"),
        ("request: {url: 'https://localhost/{{ token }}', verify: gone.pem}", "can't be used"),
        ("security: {kind: aes_encrypt, key: short, input_value: '{{ token }}'}", "16, 24 or 32 bytes"),
    ],
)
def test_validate_finds_what_a_run_would(run, lab, step, told):
    result = run(tasks(login=get("a", "extract: {token: ok}"), bad=step), "--starmap-validate").fails(told)
    assert result.verdicts == {"login": "VALID", "bad": "FAILED"}
    assert lab.seen == []
