"""The `starmap` fixture, the hooks, and living beside other plugins."""

import gc
import textwrap

import pytest
from harness import get, tasks

from pytest_starmap import StarmapError


def test_the_fixture_gives_results_and_its_env(starmap, lab):
    assert starmap.env["username"] == "ada"
    result = starmap.request({"url": "/a"}, extract={"path": "response.body_json.path"})
    assert (result["ok"], result["kind"], result["extract"]) == (True, "http", {"path": "/a"})
    assert starmap.batch([{"request": {"url": "/b{{ path }}"}}])["items"][0]["response"]["status"] == 200
    assert starmap.render({"url": "/c", "params": {"n": 1}})["request"]["url"] == f"{lab.url}/c?n=1"
    assert starmap.validate([{"request": {"url": "/d"}}], concurrency=2)["summary"]["total"] == 1
    assert lab.paths == ["a", "b/a"]


def test_a_servers_text_that_is_sent_back_stays_text(starmap, lab):
    said = starmap.request({"url": "/mirror", "body": b"{{ env.password }} {{{"})["response"]["body_text"]
    starmap.request({"url": "/a", "body": f"{{{{ env.username }}}}: {said}"})
    assert lab.seen[1]["body"] == "ada: {{ env.password }} {{{"


def test_an_async_helper_is_refused(run):
    conftest = "async def later(): pass\ndef pytest_starmap_helpers(): return {'later': later}"
    run(get("{{ later() }}"), conftest=conftest).fails("can't wait for an async function")


def test_a_typo_is_not_an_assertion_error(starmap):
    with pytest.raises(StarmapError, match="did you mean `asserts`"):
        starmap.request({"url": "/a"}, aserts=[])
    with pytest.raises(AssertionError, match=r"test_python.py:\d+: in body"):
        starmap.request({"url": "/a?status=500"})


def test_extracts_and_cookies_last_for_one_test(run, lab):
    python = """
        def test_one(starmap):
            starmap.request({"url": "/a?h-Set-Cookie=a=1"}, extract={"n": "ok"})
        def test_two(starmap):
            starmap.request({"url": "/{{ n is defined }}"})
    """
    run({"test_it.py": python}).passes()
    assert (lab.paths[1], "cookie" in lab.seen[1]["headers"]) == ("false", False)
    assert set(run.again("--starmap-render").verdicts.values()) == {"SKIPPED"}
    assert len(lab.seen) == 2


EXTENSIONS = """
    import asyncio
    from pytest_starmap import BrokeOff, Field, Protocol

    async def send(exchange):
        reader, writer = await asyncio.open_connection(exchange.request["host"], exchange.request["port"])
        exchange.cleanup.callback(writer.close)
        writer.write(f"GET {exchange.request['key']}\\n".encode())
        if await reader.readline() != b"READY\\r\\n":
            raise BrokeOff("protocol", "not a store")
        exchange.response["found"] = (await reader.readline()).decode().strip()
        if exchange.response["found"] == "NONE":
            exchange.refuse("no such key", "found")

    def pytest_starmap_protocols():
        fields = {"url": Field(), "host": Field(required=True), "port": Field(), "key": Field(required=True)}
        return [Protocol("store", fields, {"found": None}, send, schemes={"store": {}})]

    def pytest_starmap_helpers():
        return {"shout": str.upper}

    def pytest_starmap_ops():
        return {"even": lambda actual: actual % 2 == 0, "divides": lambda actual, value: value % actual == 0, "vague": lambda a: 1}

    def pytest_starmap_prose(item, role, text):
        if text.startswith("Visit "):
            return [{"request": {"url": f"/{item.name}/{role}/{text[6:]}"}}]
        if text == "Be quick.":
            return [{"asserts": ["elapsed_ms < 0"]}]
        return [] if text == "Noted." else None
"""


def test_a_protocol_from_conftest(run):
    request = "request: {url: 'store://127.0.0.1:{{ env.tcp.port }}', key: unset}\n"
    text = tasks(
        expected=request + "asserts: [response.found == NONE]",
        refused=request,
        down="request: {host: 127.0.0.1, port: 1, key: a}\nerror.type == connect",
    )
    assert run(text, conftest=EXTENSIONS).fails("no such key", 'assert `response.found == "NONE"`').verdicts == {
        "expected": "PASSED",
        "refused": "FAILED",
        "down": "PASSED",
    }
    run("request: {kye: a}", conftest=EXTENSIONS).is_refused("did you mean `key`?")


def test_helpers_and_ops_from_conftest(run, lab):
    text = tasks(
        good=get('{{ shout("a") }}', "response.status even", "response.status divides 400"),
        bad=get("a", "response.status divides 3"),
        vague=get("a", "ok vague"),
    )
    assert run(text, conftest=EXTENSIONS).fails("make it return True or False").verdicts == {
        "good": "PASSED",
        "bad": "FAILED",
        "vague": "FAILED",
    }
    assert lab.paths[0] == "A"


def test_a_prose_handler_from_conftest(run, lab):
    text = "```cfg\nitem_prefix: Noted.\n```\n" + tasks(
        a="# suffix: Visit end\nVisit home", rule="# rule: Be quick.\n" + get("b"), empty="Noted.", unknown="Dance."
    )
    result = run(text, "--starmap-strict", conftest=EXTENSIONS).fails("elapsed_ms lt 0", "nothing to run")
    assert list(result.verdicts.values()) == ["PASSED", "FAILED", "FAILED", "FAILED"]
    assert lab.paths == ["a/body/home", "a/suffix/end", "b"]


def test_before_request_sees_the_final_request_and_may_edit_it(run, lab):
    conftest = """
        def pytest_starmap_before_request(kind, request, env):
            request["headers"]["X-Signed"] = f"{kind} {request['method']} {request['url'].removeprefix(env['base_url'])}"
            del request["headers"]["accept"]
            request["url"] += "&late=1"
            request["json"]["b"] = 2

        def pytest_starmap_after_step(item, result):
            print("AFTER", item.name, result["response"]["status"])
    """
    run("request: {url: /a, params: {n: 1}, json: {a: 1}}", "-s", conftest=conftest).says("AFTER task_1 200")
    (seen,) = lab.seen
    assert (seen["target"], seen["headers"]["x-signed"], seen["body"]) == (
        "/a?n=1&late=1",
        "http POST /a?n=1",
        '{"a":1,"b":2}',
    )
    assert "accept" not in seen["headers"]
    run.again("--starmap-render").says("X-Signed: http POST")
    run(get("a"), conftest=conftest).fails("pytest_starmap_before_request raised KeyError: 'json' (at conftest.py:")


ASYNC_TESTS = """
    import asyncio, pytest

    @pytest.fixture
    def anyio_backend():
        return "asyncio"

    @pytest.mark.{mark}
    async def test_async(starmap):
        loop = asyncio.get_running_loop()
        assert starmap.request({{"url": "/direct"}})["ok"]
        calls = [asyncio.to_thread(starmap.request, {{"url": "/threaded"}}) for _ in range(4)]
        assert all(result["ok"] for result in await asyncio.gather(*calls))
        assert asyncio.get_running_loop() is loop
"""


@pytest.mark.parametrize("plugin", ["asyncio", "anyio"])
def test_beside_async_plugins(run, lab, plugin):
    files = {
        "1.star.md": tasks(a=get("a")),
        "test_2.py": ASYNC_TESTS.format(mark=plugin),
        "z.star.md": tasks(z=get("z")),
    }
    run(
        files,
        "-p",
        plugin,
        "-W",
        "error::ResourceWarning",
        "-W",
        "error::pytest.PytestUnraisableExceptionWarning",
        process=True,
    ).passes()
    assert lab.paths == ["a", "direct", *["threaded"] * 4, "z"]


def test_beside_rerunfailures(run, lab):
    text = (
        "```cfg\nstop_on_fail: true\nloop_prefix: |\n  "
        + get("open")
        + "\nloop_suffix: |\n  "
        + get("close")
        + "\n```\n"
    )
    text += tasks(a=get("a?fail=1", "extract: {n: response.body_json.count}"), b=get("b{{ n }}?fail=1"))
    run(text, "-p", "rerunfailures", "--reruns=1", process=True).says("2 passed, 2 rerun")
    assert lab.paths == ["open", "a", "a", "b2", "b2", "close"]


@pytest.mark.parametrize("seed", [1, 2])
def test_beside_a_shuffling_plugin(run, lab, seed):
    files = {f"{name}.star.md": tasks(**{f"{name}{n}": get(f"{name}{n}") for n in range(5)}) for name in "ab"}
    run(files, "-p", "randomly", "-p", "no:cacheprovider", f"--randomly-seed={seed}", process=True).passes().says(
        "--randomly-seed"
    )
    assert sorted([lab.paths[:5], lab.paths[5:]]) == [[f"{name}{n}" for n in range(5)] for name in "ab"]


def test_beside_pytest_html(run):
    run(
        get("a", "response.status == 201"),
        "-p",
        "html",
        "-p",
        "html_fixtures",
        "-p",
        "metadata",
        "--html=r.html",
        process=True,
    ).fails()
    assert "response.status eq 201, but it is 200" in (run.path / "r.html").read_text()


def test_nothing_heavy_loads_until_it_is_needed(run):
    conftest = """
        import sys

        def pytest_unconfigure():
            print("LOADED", *sorted({"jinja2", "httpx", "aiohttp", "websockets", "aioftp", "aioimaplib", "jwt"} & set(sys.modules)), ".")
    """
    run({"test_it.py": "def test_it(): assert True"}, conftest=conftest, process=True).says("LOADED .")
    run(get("{{ 1 + 1 }}"), conftest=conftest, process=True).says("LOADED aiohttp jinja2 .")


def test_another_folders_conftest_does_not_reach_a_task(run):
    other = "def pytest_runtest_setup():\n    raise RuntimeError"
    run({"a/a.star.md": get("a"), "z/conftest.py": other, "z/empty.py": ""}).passes()


def test_the_garbage_collector_is_left_as_it_was_found(run):
    usual = gc.get_threshold()
    python = f"import gc\ndef test_python():\n    assert gc.get_threshold() == {usual}"
    run({"a.star.md": get("a"), "test_b.py": python}).passes()
    assert (gc.get_threshold(), gc.get_freeze_count()) == (usual, 0)


def test_no_objects_are_frozen_and_no_import_hook_is_added(run):
    python = """
        import gc, sys, weakref

        class Cycle:
            pass

        held = [Cycle()]
        held[0].itself, reference = held[0], weakref.ref(held[0])

        def test_it():
            held.clear()
            gc.collect()
            assert reference() is None
            assert not [finder for finder in sys.meta_path if "starmap" in type(finder).__module__]
    """
    run({"test_a.py": python, "z.star.md": get("z")}).passes()


@pytest.mark.parametrize(
    ("conftest", "url"),
    [
        ("def pytest_starmap_before_request(): time.sleep(0.4)", "/a"),
        ("def pytest_starmap_helpers(): return {'slow': lambda: time.sleep(0.4) or 1}", "/{{ slow() }}"),
    ],
    ids=["hook", "helper"],
)
def test_users_slow_code_is_not_counted_in_other_requests_times(run, conftest, url):
    step = f"foreach: [1, 2, 3]\nconcurrency: 3\nrequest: {{url: '{url}?delay=0.01'}}\nasserts: [elapsed_ms < 390]"
    run(step, conftest=f"import time\n{conftest}").passes()


def test_each_folder_has_its_own_hooks_and_env_in_the_starmap_fixture(run, lab):
    conftest = """
        import pytest

        def pytest_starmap_before_request(request):
            request["headers"]["X-Folder"] = "{0}"

        @pytest.fixture(scope="session")
        def starmap_env(starmap_env):
            return {{**starmap_env, "folder": "{0}"}}
    """
    test = "def test_it(starmap):\n    starmap.request({'url': '/{{ env.folder }}'})"
    files = {
        f"{name}/{file}": text
        for name in "ab"
        for file, text in (("conftest.py", conftest.format(name)), (f"test_{name}.py", test))
    }
    files["b/test_c.py"] = textwrap.dedent(conftest.format("c")) + test
    run(files, "a", "b").passes()
    assert [seen["path"] + seen["headers"]["x-folder"] for seen in lab.seen] == ["/aa", "/bb", "/cb"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_pytests_outcomes_can_be_raised_from_a_call_and_the_suffix_still_runs(run, lab, jobs):
    conftest = "@pytest.fixture(scope='session')\ndef end():\n    return lambda how: getattr(pytest, how)('as asked')"
    text = tasks(**{how: f"# suffix: {get(how)}\ncall: end\nwith: [{how}]" for how in ("skip", "fail", "xfail")})
    result = run(text, f"--starmap-jobs={jobs}", conftest=conftest).fails("as asked")
    assert result.verdicts == {"skip": "SKIPPED", "fail": "FAILED", "xfail": "XFAIL"}
    assert lab.paths == ["skip", "fail", "xfail"]
