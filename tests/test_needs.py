"""What passes between tasks, and how selection and xdist respect it."""

import subprocess
import sys
import time

import pytest
from daemons import free_port
from harness import get, tasks

SUITE = tasks(
    login="# marks: slow\n" + get("login?h-Set-Cookie=sid=1", "extract: {session: response.body_json.path}"),
    other=get("other?h-Set-Cookie=other=1"),
    order=get("order{{ session }}", "extract: {order: response.body_json.path}"),
    pay=get("pay{{ order }}"),
)
INI = "markers = slow"


def test_a_task_gets_the_cookies_of_its_needs_and_no_others(run, lab):
    run(SUITE + "---\n# needs: other\n" + get("explicit"), ini=INI).passes()
    assert [seen["headers"].get("cookie") for seen in lab.seen] == [None, None, "sid=1", "sid=1", "other=1"]


def test_a_failed_or_skipped_need_skips_with_the_reason(run):
    result = run(SUITE.replace("login?", "login?status=500&"), ini=INI).fails(
        "needs login, which failed", "needs order, which was skipped"
    )
    assert list(result.verdicts.values()) == ["FAILED", "PASSED", "SKIPPED", "SKIPPED"]


def test_the_nearest_extractor_is_the_need_unless_the_task_binds_the_name(run):
    extract = "extract: {id: response.status}"
    text = tasks(
        far=get("a", extract),
        near=get("b", extract),
        user=get("{{ id }}"),
        own=get("{{ id }}", "template_vars: {id: 1}"),
    )
    assert list(run(text, "-k", "user").verdicts) == ["near", "user"]
    assert list(run.again("-k", "own").verdicts) == ["own"]


def test_an_extract_that_when_may_skip_leaves_the_need(run):
    renew = "- {request: {url: /new}, when: false, extract: {t: ok}}\n- request: {url: '/{{ t }}'}"
    run.write(tasks(a=get("a", "extract: {t: response.status}"), b=renew))
    assert list(run.again("a.star.md::b").passes().verdicts) == ["a", "b"]
    both = "- {request: {url: /new}, when: true, extract: {t: ok}}\n- {request: {url: '/{{ t }}'}, when: true}"
    run.write(tasks(a=get("a", "extract: {t: response.status}"), b=both))
    assert list(run.again("a.star.md::b").passes().verdicts) == ["b"]


def test_a_variable_in_the_default_headers_is_a_need_unless_overridden(run):
    env = "```cfg\nenv: {http: {headers: {Authorization: 'Bearer {{ token }}'}}}\n```\n"
    anonymous = "request: {url: /a, headers: {authorization: null}}"
    text = env + tasks(login=anonymous + "\nextract: {token: response.status}", private=get("b"), public=anonymous)
    assert list(run(text, "-k", "private").passes().verdicts) == ["login", "private"]
    assert list(run.again("-k", "public").passes().verdicts) == ["public"]


def test_chain(run):
    text = "```cfg\nchain: true\n```\n" + tasks(a=get("a"), b=get("b?status=500"), c=get("c"))
    assert run(text, "a.star.md::c").verdicts == {"a": "PASSED", "b": "FAILED", "c": "SKIPPED"}


@pytest.mark.parametrize("selection", [("a.star.md::pay",), ("-k", "pay"), ("a.star.md::pay", "a.star.md::order")])
def test_selection_brings_needs_along(run, selection):
    result = run(SUITE, *selection, ini=INI).passes().says("starmap: also running", "3 passed")
    assert [name for name, _ in result.order] == ["login", "order", "pay"]


@pytest.mark.parametrize(
    ("selection", "by"),
    [
        (("-m", "not slow"), "-m"),
        (("-m", "not slow", "a.star.md::order"), "-m"),
        (("-m", "not slow", "-k", "order"), "-m"),
        (("-k", "not login"), "-k"),
        (("--deselect", "a.star.md::login"), "--deselect"),
        (("--starmap-pattern", "order"), "`pattern`"),
    ],
)
def test_what_the_user_excluded_never_runs(run, lab, selection, by):
    result = run(SUITE, *selection, ini=INI).fails(f"`order` needs `login`, which {by} left out")
    assert result.verdicts["order"] == "ERROR"
    assert "login" not in lab.paths


@pytest.mark.parametrize("path", [(), ("a.star.md",)])
def test_last_failed_with_rounds(run, path):
    text = "```cfg\nrepeat: 2\n```\n" + SUITE.replace(
        "/pay{{ order }}", "/pay{{ order }}?status={{ 200 if round_index == 1 else 500 }}"
    )
    run(text, ini=INI).fails()
    assert list(run.again("--lf", *path).verdicts) == ["login[round2]", "order[round2]", "pay[round2]"]


def test_failed_first_keeps_each_file_together_and_in_order(run):
    run({"1.star.md": tasks(a=get("a")), "2.star.md": tasks(b=get("b"), c=get("c?status=500"))})
    assert list(run.again("--ff").verdicts) == ["b", "c", "a"]


def test_ids_and_junit(run):
    text = "```cfg\nrepeat: 2\n```\n# name: login\n# cases: [{id: alice}, {n: 2}]\n" + get("a")
    run({"cases/auth.star.md": text}, "--co", "-qq").says(
        "cases/auth.star.md::login[round2-alice]", "::login[round1-2]"
    )
    result = run.again("cases/auth.star.md::login[round2-alice]").passes()
    assert [case.get("name") for case in result.junit.iter("testcase")] == ["login[round2-alice]"]


def test_an_unregistered_mark_is_told_at_its_line(run):
    run("# marks: smok\n" + get("a")).says("a.star.md:1:1: PytestUnknownMarkWarning")
    run.again("--strict-markers").is_refused("a.star.md:1: unknown mark `smok`")


def test_needing_rows_is_an_error(run):
    text = tasks(a="# cases: [{n: 1}]\n" + get("a", "extract: {id: ok}"), b=get("{{ id }}"))
    run(text).is_refused("`b` needs `a`, for `id`, which has `cases`")


COMMON = {"common.md": tasks(login=get("login?h-Set-Cookie=sid=1", "extract: {who: response.body_json.path}"))}


def test_setup_runs_once_and_holds_in_every_file(run, lab):
    files = {**COMMON, "1.star.md": tasks(a=get("a{{ who }}")), "sub/2.star.md": tasks(b=get("b{{ who }}"))}
    run(files, ini="starmap_setup = common.md::login").passes()
    assert [(seen["path"], seen["headers"].get("cookie")) for seen in lab.seen] == [
        ("/login", None),
        ("/a/login", "sid=1"),
        ("/b/login", "sid=1"),
    ]


def test_a_failed_setup_is_an_error_for_every_task(run, lab):
    files = {
        "common.md": tasks(login=get("login?status=401")),
        "1.star.md": tasks(a=get("a")),
        "2.star.md": tasks(b=get("b")),
    }
    assert run(files, ini="starmap_setup = common.md::login").fails("common.md:2: in starmap_setup").verdicts == {
        "a": "ERROR",
        "b": "ERROR",
    }
    assert lab.paths == ["login"]
    run(files, ini="starmap_setup = common.md::logn").fails("did you mean `login`?")


def chained(prefix, count):
    step = get(prefix + "{{ worker_id }}/%d", "")
    text = "```cfg\nchain: true\nfixtures: worker_id\nloop_prefix: |\n  " + get(f"{prefix}hook") + "\n```\n"
    return text + tasks(**{f"{prefix[0]}{n}": step % n for n in range(count)})


SPREAD = {
    "1.star.md": chained("a/", 9),
    "2.star.md": chained("b/", 7) + "---\n" + tasks(red=get("red?status=500"), after=get("after")),
    "test_plain.py": "import time\n" + "".join(f"def test_{n}(): time.sleep(0.05)\n" for n in range(20)),
}


@pytest.mark.parametrize("mode", ["load", "loadfile", "loadscope", "loadgroup"])
def test_xdist_gives_the_serial_verdicts(run, lab, mode):
    result = run(SPREAD, "-p", "xdist", "-n", "4" if mode == "load" else "2", "--dist", mode, process=True)
    result.fails("1 failed, 36 passed, 1 skipped", "2.star.md:35: in body", "answered 500")
    assert len(list(result.junit.iter("testcase"))) == 38
    for prefix, count in (("a/", 9), ("b/", 7)):
        hook, *steps = [path.split("/") for path in lab.paths if path.startswith(prefix)]
        assert hook[1] == "hook"
        assert [step[1:] for step in steps] == [[steps[0][1], str(n)] for n in range(count)]
    if mode == "load":
        assert len({line[:5] for line in result.out.splitlines() if "PASSED test_plain" in line}) > 1


def test_dist_each_runs_every_file_on_every_worker(run):
    run(chained("a/", 3), "-p", "xdist", "--dist", "each", "--tx", "2*popen", process=True).says("6 passed")


def test_worksteal_is_refused_only_for_starmaps(run, lab):
    options = ("-p", "xdist", "-n", "2", "--dist", "worksteal")
    run(SPREAD, *options, process=True).is_refused("--dist worksteal would split a starmap")
    assert lab.seen == []
    run.again(*options, "test_plain.py", process=True).passes()


def test_a_worker_that_dies_leaves_no_false_pass(run):
    conftest = "import os\n@pytest.fixture\ndef die(): return lambda: os._exit(1)"
    text = tasks(
        login=get("a", "extract: {id: response.status}"), dies="call: die", needy=get("{{ id }}"), alone=get("b")
    )
    result = run(text, "-p", "xdist", "-n", "2", conftest=conftest, process=True).fails("did not run in this process")
    assert result.verdicts == {"login": "PASSED", "dies": "FAILED", "needy": "ERROR", "alone": "PASSED"}


def test_a_socket_worker(run):
    run.write(SUITE, ini=INI)
    address = f"127.0.0.1:{free_port()}"
    command = [sys.executable, "-u", "-m", "execnet.script.socketserver", address]
    with subprocess.Popen(command, cwd=run.path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
        try:
            server.stdout.readline()
            time.sleep(0.2)
            result = run.again(
                "-p", "xdist", "-d", "--tx", f"socket={address}//chdir={run.path}", "-k", "pay", process=True
            )
        finally:
            server.kill()
    result.passes().says("3 passed", "2 run because a selected task needs it")
