"""--starmap-jobs: files run at once, and all that is reported is as in a serial run."""

import json
import random

import pytest
from harness import cfg, fence, get, tasks

JOBS = "--starmap-jobs=8"


def slow(name, seconds=0.15):
    return get(f"{name}?delay={seconds}")


def files(count, head="", **bodies):
    bodies = bodies or {"t": slow("{n}")}
    return {f"{n}.star.md": head + tasks(**bodies).replace("{n}", str(n)) for n in range(count)}


def test_at_most_n_files_run_at_once_each_in_its_own_order(run, lab):
    suite = files(5, cfg(loop_prefix=get("in"), loop_suffix=get("out")), a=slow("{n}/a"), b=slow("{n}/b"))
    result = run(suite, "--starmap-jobs=3").passes()
    assert lab.most_running == 3
    assert [case.get("classname")[0] + case.get("name") for case in result.junit.iter("testcase")] == [
        f"{n}{name}" for n in range(5) for name in "ab"
    ]
    assert all(lab.paths.index(f"{n}/a") < lab.paths.index(f"{n}/b") for n in range(5))
    assert (lab.paths.count("in"), lab.paths.count("out")) == (5, 5)
    # Even the tests that had ended before pytest came to them.
    assert all(float(case.get("time")) >= 0.15 for case in result.junit.iter("testcase"))


def test_the_ini_sets_the_jobs_and_the_default_is_one(run, lab):
    run(files(3)).passes()
    assert lab.most_running == 1
    run(files(3), ini="starmap_jobs = 2").passes()
    assert lab.most_running == 2
    run(files(1), ini="starmap_jobs = many").is_refused("`starmap_jobs` must be a whole number")


def test_tasks_and_rows_overlap_once_their_needs_have_passed(run, lab):
    rows = fence("cases", json.dumps([{"n": n} for n in range(6)]))
    login = get("login?delay=0.1", "extract: {who: response.body_json.path}")
    text = cfg("overlap: tasks", round_suffix=get("end")) + tasks(login=login, row=rows + slow("row{{ who }}/{{ n }}"))
    run(text, "--starmap-jobs=4").passes()
    assert (lab.paths[0], lab.paths[-1], lab.most_running) == ("login", "end", 4)
    assert sorted(lab.paths[1:-1]) == [f"row/login/{n}" for n in range(6)]


def test_an_overlapping_task_sees_the_alias_that_a_serial_one_would(run, lab):
    extract = "extract: {id: response.body_json.path}"
    text = cfg("overlap: tasks", round_suffix=get("end{{ id }}")) + tasks(
        first=get("1?delay=0.1", extract),
        reads_first=fence("", "- sleep: 0.2\n- request: {url: '/read{{ id }}'}"),
        second=get("2", extract),
    )
    run(text, JOBS).passes()
    assert lab.paths[-2:] == ["read/1", "end/2"]


def test_never_and_python_tests_have_the_process_to_themselves(run, lab):
    python = "def test_it(starmap):\n    starmap.request({'url': '/python?delay=0.1'})"
    suite = {"a.star.md": slow("a"), "b.star.md": cfg("overlap: never") + slow("b"), "c.star.md": slow("c")}
    run({**suite, "test_d.py": python, "z.star.md": slow("z")}, JOBS).passes()
    assert (lab.paths, lab.most_running) == (["a", "b", "c", "python", "z"], 1)


@pytest.mark.parametrize(
    ("conftest", "reason"),
    [
        ("@pytest.fixture(autouse=True)\ndef fresh(): pass", "the fixture `fresh` has function scope"),
        ("def pytest_runtest_setup(item): pass", "pytest_runtest_setup of conftest.py may skip a task"),
        ("def pytest_runtest_teardown(item): pass", "pytest_runtest_teardown of conftest.py may clean up after a task"),
        (
            "def pytest_itemcollected(item): item.add_marker(pytest.mark.skipif('False', reason='x'))",
            "the mark `skipif` can't be evaluated early",
        ),
    ],
)
def test_a_file_that_needs_pytest_keeps_its_turn_and_says_why(run, lab, conftest, reason):
    run(files(2), JOBS, conftest=conftest).passes().says(f"0.star.md: {reason}", f"1.star.md: {reason}")
    assert lab.most_running == 1


def test_nothing_that_pytest_would_skip_or_deselect_is_sent(run, lab):
    conftest = """
        def pytest_collection_modifyitems(items):
            for item in items:
                item.add_marker(pytest.mark.skipif(item.name == "marked", reason="no"))
    """
    bodies = {
        "skipped": "# skip: later\n" + get("skipped"),
        "marked": get("marked"),
        "unwanted": get("unwanted"),
        "fails": get("fails?status=500&delay=0.1", "extract: {id: response.status}"),
        "needy": get("needy{{ id }}"),
        "after": get("after"),
    }
    suite = {**files(2, **bodies), "stop.star.md": cfg("stop_on_fail: true", "overlap: tasks") + tasks(**bodies)}
    run(suite, JOBS, "-k", "not unwanted", conftest=conftest).fails("3 failed, 2 passed, 10 skipped")
    assert (sorted(lab.paths), lab.most_running) == (["after"] * 2 + ["fails"] * 3, 3)
    lab.seen.clear()
    run.again(JOBS, "--lf").fails("3 failed")
    assert lab.paths == ["fails"] * 3


def test_users_code_runs_on_the_main_thread_and_its_output_stays_with_its_test(run, lab):
    conftest = """
        import logging, threading

        def on_main(what):
            assert threading.current_thread() is threading.main_thread()
            print("printed", what)
            logging.warning("logged %s", what)
            return what

        @pytest.fixture(scope="session")
        def note():
            return on_main

        def pytest_starmap_helpers():
            return {"helper": on_main}

        def pytest_starmap_ops():
            return {"op": lambda actual: bool(on_main(actual))}

        def pytest_starmap_after_step(item, result):
            on_main(f"after {item.path.name}")
    """
    steps = """
        - {call: note, with: ["call{n}"]}
        - request: {url: "/{{ helper('helper{n}') }}?delay=0.1"}
          asserts: [response.body_json.path op]
    """
    result = run(files(3, t=fence("", steps)), JOBS, "-o", "junit_logging=all", conftest=conftest).passes()
    assert lab.most_running == 3
    for n, case in enumerate(result.junit.iter("testcase")):
        out = case.find("system-out").text
        for what in (f"call{n}", f"helper{n}", f"/helper{n}", f"after {n}.star.md"):
            assert f"printed {what}" in out and f"logged {what}" in out
        assert f"call{(n + 1) % 3}" not in out


def test_exitfirst_starts_nothing_new_cleans_up_and_reports_what_ran(run, lab):
    head = cfg(loop_prefix=get("in"), loop_suffix=get("out"))
    suite = files(4, head, a=slow("a", 0.6), b=get("b"))
    suite["0.star.md"] = head + tasks(a=get("a?status=500&delay=0.2"), b=get("b"))
    conftest = "@pytest.fixture(scope='session', autouse=True)\ndef last(starmap):\n    yield\n    starmap.request({'url': '/last'})"
    result = run(suite, "--starmap-jobs=3", "-x", conftest=conftest).fails("1 failed, 2 passed")
    assert sorted(lab.paths[:-1]) == ["a"] * 3 + ["in"] * 3 + ["out"] * 3 and lab.paths[-1] == "last"
    assert len(list(result.junit.iter("testcase"))) == 3


def test_exitfirst_still_runs_what_a_serial_run_would_reach(run, lab):
    suite = {"0.star.md": tasks(a=slow("a"), b=get("b")), "1.star.md": tasks(c=get("c?status=500"), d=get("d"))}
    assert run(suite, JOBS, "-x").fails().verdicts == {"a": "PASSED", "b": "PASSED", "c": "FAILED"}
    assert "d" not in lab.paths


def test_pytest_timeout_counts_each_tasks_own_time(run, lab):
    suite = {
        "0.star.md": tasks(**{f"fine{n}": slow("fine", 0.5) for n in range(9)}),
        "1.star.md": tasks(late=fence("suffix", get("undo")) + slow("late", 4), next=get("next")),
    }
    early = "import aiohttp, httpx, jinja2.sandbox"  # or a loaded machine spends the timeout on them
    result = run(suite, JOBS, "-p", "timeout", "--timeout=3.5", conftest=early, process=True)
    result.fails("Timeout", "1 failed, 10 passed")
    assert result.verdicts["late"] == "FAILED" and "undo" in lab.paths


NAP = "import time\n@pytest.fixture(scope='session', autouse=True)\ndef nap():\n    return lambda seconds: time.sleep(seconds)"


def test_a_call_that_blocks_takes_no_time_from_other_tasks(run):
    quick = fence("", "- sleep: 0.05\n- {call: nap, with: [0]}")
    suite = {"0.star.md": quick, "1.star.md": "call: nap\nwith: [0.8]", "2.star.md": quick}
    times = [float(case.get("time")) for case in run(suite, JOBS, conftest=NAP).passes().junit.iter("testcase")]
    assert [seconds >= 0.8 for seconds in times] == [False, True, False] and min(times) >= 0.05
    run(quick, JOBS, "-p", "timeout", "--timeout=30", conftest=NAP).passes().says("pytest-timeout would count")


def test_stepwise_resumes_at_the_first_failure(run, lab):
    run({"0.star.md": get("first?status=500&delay=0.05"), "1.star.md": get("second?status=500")}, JOBS, "--sw")
    run.again(JOBS, "--sw")
    assert lab.paths == ["first", "first"]


def test_a_cancellation_inside_users_async_code_fails_the_task_and_is_cleaned_up(run, lab):
    conftest = """
        import asyncio

        @pytest.fixture(scope="session")
        def gives_up():
            async def function():
                raise asyncio.CancelledError
            return function
    """
    run(fence("suffix", get("undo")) + "call: gives_up", JOBS, conftest=conftest).fails("CancelledError", "1 failed")
    assert lab.paths == ["undo"]


@pytest.mark.parametrize("mode", ["load", "loadfile"])
def test_each_xdist_worker_overlaps(run, lab, mode):
    run(files(6, a=slow("a", 0.7), b=get("b")), "--starmap-jobs=3", "-p", "xdist", "-n", "2", "--dist", mode).passes()
    assert 3 < lab.most_running <= 6


def test_exitfirst_stops_the_other_xdist_workers_too(run, lab):
    suite = files(2, cfg(loop_suffix=get("out")), **{f"t{n}": slow("t", 0.3) for n in range(100)})
    suite["0.star.md"] = suite["0.star.md"].replace("delay=0.3", "status=500", 1)
    result = run(suite, JOBS, "-x", "-p", "xdist", "-n", "2").says("1 failed")
    assert len(list(result.junit.iter("testcase"))) == lab.paths.count("t") < 100 and lab.paths.count("out") == 2


def random_file(dice, name, pace):
    def step(path, failing=0.2):
        delay = pace * dice.choice([0, 0, 1, 3])
        return get(f"{name}/{path}?delay={delay}&status={500 if dice.random() < failing else 200}")

    lines = [line for line in ("repeat: 2", "stop_on_fail: true", "chain: true") if dice.random() < 0.2]
    lines.append(f"overlap: {dice.choice(['files', 'files', 'tasks', 'tasks', 'tasks', 'never'])}")
    hooks = [f"{level}_{end}" for level in ("loop", "round", "item") for end in ("prefix", "suffix")]
    bodies, aliases, plain = {}, [], []
    for number in range(dice.randint(1, 6)):
        meta = dice.choices(["", "# skip: later\n", "# xfail: known\n", "# attempts: 2\n"], [7, 1, 1, 1])[0]
        if plain and dice.random() < 0.3:
            meta += f"# needs: {dice.choice(plain)}\n"
        read = "".join(f"{{{{ {alias} }}}}" for alias in dice.sample(aliases, min(len(aliases), dice.randint(0, 1))))
        body = step(f"t{number}{read}") + dice.choices(["", "\nwhen: false"], [9, 1])[0]
        if dice.random() < 0.25 and "chain: true" not in lines:
            body = fence("cases", "[{n: 1}, {n: 2}]") + body
        else:
            plain.append(f"t{number}")
            if dice.random() < 0.5:
                aliases.append(alias := dice.choice("xy"))
                body += f"\nextract: {{{alias}: response.body_json.path}}"
        extra = dice.choices(["", fence("suffix", step("undo", 0.1)), "\n```js todo\nlater()\n```\n"], [6, 3, 1])[0]
        bodies[f"t{number}"] = meta + body + "\n" + extra
    return cfg(*lines, **{hook: step(hook, 0.08) for hook in hooks if dice.random() < 0.3}) + tasks(**bodies)


def test_random_suites_end_the_same_however_they_are_run(run, lab):
    def suite(pace):
        return {f"f{seed:02}.star.md": random_file(random.Random(seed), f"f{seed}", pace) for seed in range(60)}

    def observe(*args):
        lab.seen.clear()
        result = run.again("--tb=no", *args)
        cases = [
            (
                case.get("classname"),
                case.get("name"),
                [(part.tag, part.get("type")) for part in case if part.tag != "properties"],
            )
            for case in result.junit.iter("testcase")
        ]
        return cases, sorted(lab.paths)

    run.write(suite(pace=0))  # Delays only shuffle what overlaps.
    serial, sent = observe()
    run.write(paced := suite(pace=0.01))
    assert {str(tags) for _, _, tags in serial} >= {
        "[]",
        "[('failure', None)]",
        "[('error', None)]",
        "[('skipped', 'pytest.xfail')]",
    }
    assert observe(JOBS) == (serial, sent)
    for args in ((JOBS, *reversed(paced)), (JOBS, "-p", "xdist", "-n", "2")):
        cases, paths = observe(*args)
        assert (sorted(cases), paths) == (sorted(serial), sent)
