"""Whenever a signal comes, all that was made is deleted, and JUnit is whole and red."""

import asyncio
import contextlib
import itertools
import os
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import psutil
import pytest
from aiohttp import web
from harness import cfg, fence, get, tasks

LEVELS = ("setup", "loop", "round", "item", "task", "used", "body")
MODES = {"serial": (), "overlapped": ("--starmap-jobs=3",), "xdist": ("-p", "xdist", "-n", "1", "--starmap-jobs=2")}


class Store:
    """Makes and deletes things. At one chosen request it sends a signal, and answers only a moment later."""

    def __init__(self):
        self.numbers = itertools.count(1)
        self.app = web.Application()
        self.app.router.add_post("/{level}", self.make)
        self.app.router.add_delete("/{level}/{number}", self.delete)
        self.reset(None, None)

    def reset(self, moment, send):
        self.things, self.made, self.moment, self.send = set(), 0, moment, send

    async def reach(self, request):
        if (request.method, request.match_info["level"]) == self.moment:
            self.moment = None
            self.send()
            await asyncio.sleep(0.25)

    async def make(self, request):
        self.things.add(number := next(self.numbers))
        self.made += 1
        await self.reach(request)
        return web.json_response({"id": number})

    async def delete(self, request):
        await self.reach(request)
        self.things.remove(int(request.match_info["number"]))
        return web.json_response({})


@pytest.fixture(scope="module")
def store(background):
    store = Store()
    store.url = f"http://127.0.0.1:{background.serve_app(store.app)}"
    return store


@pytest.fixture
def pythons_handlers():
    """This process may have been started with signals ignored, or run the plugin itself."""
    wanted = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL, signal.SIGHUP: signal.SIG_DFL}
    before = {number: signal.signal(number, handler) for number, handler in wanted.items()}
    yield wanted
    for number, handler in before.items():
        signal.signal(number, handler)


def make(level):
    return f"- request: {{method: POST, url: /{level}}}\n  extract: {{{level}_id: response.body_json.id}}"


def delete(level):
    return f"- request: {{method: DELETE, url: '/{level}/{{{{ {level}_id }}}}'}}"


def making(level):
    return fence("suffix", delete(level)) + fence("", make(level))


HOOKS = {f"{level}_{end}": step(level) for level in LEVELS[1:4] for end, step in (("prefix", make), ("suffix", delete))}
TASK = (
    fence("prefix", make("task"))
    + fence("suffix", f"{delete('body')}\n{delete('task')}")
    + fence("", f"- use: common.md::used\n{make('body')}")
)
SUITE = {
    "common.md": tasks(setup=making("setup"), used=making("used")),
    **{f"{name}.star.md": cfg(**HOOKS) + tasks(first=TASK, second=TASK) for name in "abc"},
}
INI = "starmap_setup = common.md::setup"


def assert_clean_and_red(store, exit_code, junit, out):
    assert store.moment is None and store.made, out
    assert (store.things, exit_code) == (set(), 2), out
    cases = list(junit.iter("testcase"))
    assert all(case.get("name") in ("first", "second") for case in cases), out
    red = [part for case in cases for part in case if part.tag in ("failure", "error")]
    assert red and all("interrupted by SIG" in part.text for part in red), out
    assert "INTERNALERROR" not in out and "crashed" not in out, out


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_a_signal_at_every_stage(run, store, pythons_handlers, mode, number):
    def send():
        # A terminal signals the workers too. CI signals only the process that it started.
        workers = psutil.Process().children() if number == signal.SIGINT and mode == "xdist" else []
        for pid in (os.getpid(), *(worker.pid for worker in workers)):
            os.kill(pid, number)

    run.write(SUITE, ini=INI, env={"base_url": store.url})
    for moment in itertools.product(("POST", "DELETE"), LEVELS):
        store.reset(moment, send)
        result = run.again(*MODES[mode], no_reraise_ctrlc=True)
        assert_clean_and_red(store, result.exit, result.junit, f"{moment}\n{result.out}")
        assert {number: signal.getsignal(number) for number in pythons_handlers} == pythons_handlers


@contextlib.contextmanager
def started(run, *args):
    command = [sys.executable, "-m", "pytest", "-p", "starmap", "--junitxml=junit.xml", *args]
    with subprocess.Popen(command, cwd=run.path, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            yield process
        finally:
            process.kill()


def ended(run, process):
    out = process.communicate(timeout=60)[0]
    return process.returncode, ElementTree.parse(run.path / "junit.xml"), out


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(("number", "args"), [(signal.SIGHUP, ()), (signal.SIGINT, ("-p", "xdist", "-n", "2"))])
def test_a_signal_to_a_whole_process_group(run, store, pythons_handlers, number, args):
    run.write(SUITE, ini=INI, env={"base_url": store.url})
    with started(run, *args) as process:
        store.reset(("POST", "body"), lambda: os.killpg(process.pid, number))
        assert_clean_and_red(store, *ended(run, process))


def test_junit_is_red_even_if_the_signal_ends_the_reader_of_the_output(run, store, pythons_handlers):
    run.write(SUITE, ini=INI, env={"base_url": store.url})
    with started(run) as process:
        store.reset(("POST", "body"), lambda: (process.stdout.close(), process.terminate()))
        process.wait(60)
    assert store.made and not store.things
    assert "interrupted by SIGTERM" in ElementTree.parse(run.path / "junit.xml").find(".//failure").text


@pytest.mark.parametrize(
    "files",
    [{"a.star.md": "# fixtures: thing\nsleep: 0"}, {"test_it.py": "def test_it(thing): pass"}],
    ids=["task", "python"],
)
def test_a_fixtures_teardown_finishes_in_spite_of_a_signal(run, store, pythons_handlers, files):
    conftest = """
        @pytest.fixture
        def thing(starmap):
            made = starmap.batch([{"request": {"method": "POST", "url": "/task"}}] * 2, extract={"ids": "response.body_json.id"})
            yield
            for number in made["extract"]["ids"]:
                starmap.request({"method": "DELETE", "url": f"/task/{number}"})
    """
    store.reset(("DELETE", "task"), lambda: os.kill(os.getpid(), signal.SIGINT))
    result = run(files, conftest=conftest, env={"base_url": store.url}, no_reraise_ctrlc=True)
    assert (store.made, store.things, result.exit) == (2, set(), 2), result.out


def test_what_an_interrupted_python_test_has_used_is_cleaned_up(run, store, pythons_handlers):
    python = """
        def test_first(starmap):
            starmap.request({"timeout": 20}, kind="webhook", during=[{"use": "common.md::used"}])
    """
    store.reset(("POST", "used"), lambda: os.kill(os.getpid(), signal.SIGINT))
    files = {"common.md": SUITE["common.md"], "test_it.py": python}
    result = run(files, env={"base_url": store.url}, no_reraise_ctrlc=True)
    assert (store.made, store.things, result.exit) == (1, set(), 2), result.out
    assert result.junit.find(".//failure").text == "interrupted by SIGINT"


def test_fail_fast_lets_items_finish_whose_ids_the_batch_extracts(run, lab):
    batch = """
        request: {method: POST, url: /a, params: "{{ item }}"}
        foreach: [{delay: 0.2}, {status: 500}]
        concurrency: 2
        fail_fast: true
        extract: {made: items.*.response.body_json.path}
    """
    run(fence("suffix", get("undo{{ made[0] }}")) + fence("", batch)).fails("1 of 2 items failed")
    assert lab.paths[-1] == "undo/a"


BLOCKS = """
    import pathlib, time

    def block():
        pathlib.Path("blocked").touch()
        time.sleep(60)

    @pytest.fixture
    def blocking_function():
        return block

    @pytest.fixture
    def blocking_fixture():
        block()
"""


@pytest.mark.parametrize(
    "files",
    [
        {"a.star.md": cfg(**HOOKS) + tasks(first=making("task") + fence("", "call: blocking_function"))},
        {"a.star.md": cfg(**HOOKS) + tasks(first="# fixtures: blocking_fixture\n" + making("task"))},
        {"test_it.py": "def test_first(starmap, blocking_function):\n    blocking_function()"},
    ],
    ids=["call", "fixture", "python test"],
)
def test_sigterm_ends_users_code_that_blocks(run, store, pythons_handlers, files):
    run.write({"common.md": SUITE["common.md"], **files}, BLOCKS, INI, {"base_url": store.url})
    store.reset(None, None)
    with started(run) as process:
        wait_for((run.path / "blocked").exists)
        process.terminate()
        code, junit, out = ended(run, process)
    assert store.made and (store.things, code) == (set(), 2), out
    assert [[part.tag for part in case] for case in junit.iter("testcase")] == [["failure"]], out


def test_a_second_signal_gives_up_the_cleanup(run, lab, pythons_handlers):
    run.write(fence("suffix", f"- {get('slow?delay=60')}\n- {get('never')}") + get("body?delay=60"))
    with started(run) as process:
        wait_for(lambda: "body" in lab.paths)
        process.terminate()
        wait_for(lambda: "slow" in lab.paths)
        time.sleep(0.6)
        process.terminate()
        code, junit, out = ended(run, process)
    assert (code, lab.paths, len(junit.findall(".//failure"))) == (2, ["body", "slow"], 1), out
    assert "2 cleanup that failed after the run was stopped" in out


def test_a_handler_of_the_users_own_is_left_alone(run, pythons_handlers):
    conftest = """
        import os, signal
        signal.signal(signal.SIGTERM, lambda *_: print("MINE"))

        @pytest.fixture
        def terminate():
            return lambda: os.kill(os.getpid(), signal.SIGTERM)
    """
    python = "import signal\ndef test_it():\n    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler"
    files = {"a.star.md": tasks(a="call: terminate", b=get("b")), "test_it.py": python}
    run(files, "-s", conftest=conftest).says("MINE", "3 passed")
