"""Hooks, attempts, cleanup and rules."""

import json
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import pytest
from harness import cfg, get, tasks

HOOKS = (
    "loop_prefix",
    "round_prefix",
    "item_prefix",
    "global_prefix",
    "global_suffix",
    "item_suffix",
    "round_suffix",
    "loop_suffix",
)


def logged(prefix="", *lines):
    return cfg(*lines, **{hook: get(prefix + hook) for hook in HOOKS})


def test_the_server_sees_the_documented_order(run, lab):
    first = logged("", "repeat: 2") + tasks(
        a=f"# loop: 2\n# prefix: {get('own')}\n{get('a')}", b=f"# suffix:\n\n{get('b')}"
    )
    run({"1.star.md": first, "2.star.md": logged("2/") + tasks(c=get("c"))}).passes()
    one_round = ["round_prefix", "item_prefix", *["own", "a", "global_suffix"] * 2, "item_suffix"]
    one_round += ["item_prefix", "global_prefix", "b", "item_suffix", "round_suffix"]
    second = [f"2/{hook}" for hook in HOOKS]
    assert lab.paths == ["loop_prefix", *one_round * 2, "loop_suffix", *second[:4], "c", *second[4:]]


def test_hooks_are_fixtures_of_three_scopes(run):
    run(get("a"), "--setup-show").says("SETUP    S starmap_loop", "SETUP    C starmap_round", "SETUP    F starmap_item")


def test_conftest_fixtures_nest_as_for_python_tests(run):
    conftest = """
        def counter(scope):
            return pytest.fixture(scope=scope, autouse=True, name=scope + "_wide")(lambda: print("made", scope))

        a, b, c = map(counter, ("module", "class", "function"))
    """
    out = run(cfg("repeat: 2") + tasks(a="sleep: 0", b="sleep: 0"), "-s", conftest=conftest).out
    assert [out.count(f"made {scope}") for scope in ("module", "class", "function")] == [1, 2, 4]


@pytest.mark.parametrize("hook", HOOKS)
def test_a_failing_hook_turns_the_run_red_at_its_line(run, hook):
    result = run(cfg(**{hook: get("x?status=500")}) + get("a")).fails("a.star.md:3: in " + hook.removeprefix("global_"))
    assert result.verdicts == {"task_1": "FAILED" if "global" in hook else "ERROR"}


def test_a_suffix_runs_whenever_its_prefix_began(run, lab):
    run(
        cfg(round_prefix=get("p?status=500"), round_suffix=get("r"), item_suffix=get("i"), loop_suffix=get("l"))
        + get("a")
    )
    assert lab.paths == ["p", "r", "l"]


@pytest.mark.parametrize(("setting", "option"), [("", "-x"), ("stop_on_fail: true", "-v")])
def test_stopping_still_cleans_up(run, lab, setting, option):
    result = run(logged("", setting, "repeat: 2") + tasks(a=get("a?status=500"), b=get("b")), option).fails()
    assert lab.paths == [*HOOKS[:4], "a", *HOOKS[4:]]
    assert list(result.verdicts.values()) == ["FAILED"] + ["SKIPPED"] * 3 * bool(setting)


def test_a_suffix_tries_all_its_steps_and_hides_nothing(run, lab):
    suffix = '# suffix:\n# request = {"url": "/s1?status=501"}\n# request = {"url": "/s2?status=502"}\n'
    result = run(suffix + 'request = {"url": "/a?status=500"}\nrequest = {"url": "/never"}').fails("501", "502")
    assert lab.paths == ["a", "s1", "s2"]
    assert "answered 500" in result.junit.find(".//failure").get("message")


def test_cleanup_gets_its_own_ids_and_never_an_earlier_tasks(run, lab):
    extract = "extract: {id: response.body_json.id}"
    text = cfg(item_suffix=get("delete/{{ id }}"), round_suffix=get("round/{{ id }}")) + tasks(
        passes=get('a?json={"id":1}', extract),
        finds_nothing=get("b?json={}", extract),
        fails_but_finds=get('c?json={"id":3}&status=500', extract),
    )
    run(text).fails("1 skipped in cleanup", "`id` was never extracted")
    assert lab.paths == ["a", "delete/1", "b", "c", "delete/3", "round/3"]


@pytest.mark.parametrize("hook", ["round_suffix", "loop_suffix"])
def test_an_outer_suffix_never_takes_a_default_for_an_id_that_was_not_found(run, lab, hook):
    head = f"```cfg\ntemplate_vars: {{id: 1}}\n{hook}: |\n  {get('delete/{{ id }}')}\n```\n"
    run(head + get("a", "extract: {id: response.body_json.gone}")).fails("`id` was never extracted")
    run(head + get("b", "extract: {id: response.status}")).passes()
    assert lab.paths == ["a", "b", "delete/200"]


def test_a_failed_task_does_not_take_away_what_the_rounds_prefix_found(run, lab):
    head = f"```cfg\nround_prefix: |\n  {get('in')}\n  extract: {{t: response.status}}\nloop_suffix: {get('{{ t }}')}\n```\n"
    run(head + get("a", "extract: {t: response.body_json.gone}")).fails()
    assert lab.paths == ["in", "a", "200"]


def test_cleanup_tries_every_step_of_a_used_task_and_every_item(run, lab):
    steps = [get("1?status=404"), get("{{ never }}"), get("2")]
    library = tasks(clean="\n".join(f"- {step}" for step in steps))
    items = "\n".join(f"#     - {step}" for step in steps)
    suffix = f"# suffix:\n#   - use: lib.md::clean\n#   - items:\n{items}\n"
    run(
        {"lib.md": library, "a.star.md": suffix + get("a?status=500", "extract: {never: response.body_json.id}")}
    ).fails()
    assert lab.paths == ["a", "1", "2", "1", "2"]


def test_attempts_start_from_the_same_state(run, lab):
    body = """
        # suffix: request: {url: '/undo/{{ n }}'}
        ```yaml
        - request: {url: '/try/{{ attempt }}/{{ n | default("fresh") }}?h-Set-Cookie=a=1;Path=/'}
        - request: {url: '/flaky?fail=2'}
          extract: {n: response.body_json.count}
        ```
    """
    result = run(cfg("attempts: 3", item_suffix=get("last/{{ n }}")) + tasks(a=body)).passes()
    assert lab.paths == [*(path for n in "123" for path in (f"try/{n}/fresh", "flaky", f"undo/{n}")), "last/3"]
    assert not any("cookie" in seen["headers"] for seen in lab.seen if "try" in seen["path"])
    result.says("1 passed only on a later attempt")
    assert result.junit.find(".//property[@name='starmap_attempts']").get("value") == "3"


def test_a_tasks_attempts_replace_the_files_and_a_typo_is_not_retried(run, lab):
    text = cfg("attempts: 3") + tasks(
        once="# attempts: 1\n" + get("a?status=500"), typo=get("b", "response.status == {{ x }}")
    )
    run(text).fails()
    assert lab.paths == ["a", "b"]


def test_loop_stops_at_the_first_failure(run, lab):
    run("# loop: 5\n" + get("{{ loop_index }}", 'response.body_json.path != "/2"')).fails()
    assert lab.paths == ["1", "2"]


def test_the_command_line_replaces_cfg(run, lab):
    text = cfg("repeat: 3", "pattern: ^a$") + tasks(a=get("a"), b=get("b?fail=1"))
    assert len(run(text).passes().says("3 deselected").verdicts) == 3
    result = run.again("--starmap-repeat=1", "--starmap-pattern=b", "--starmap-attempts=2").passes()
    assert list(result.verdicts) == ["b"]


def test_a_file_with_no_selected_task_runs_no_hook(run, lab):
    run(
        {"1.star.md": logged() + tasks(a=get("a"), c="# skip: later\n" + get("c")), "2.star.md": tasks(b=get("b"))},
        "-k",
        "not a.md and (b or c)",
    )
    assert lab.paths == ["b"]


def test_xfail_is_strict_and_covers_only_failed_checks(run):
    mark = "# xfail: known\n"
    text = tasks(
        check=mark + get("a", "response.status == 201"),
        fixed=mark + get("a"),
        typo=mark + get("{{ nope }}"),
        down=mark + "request: {url: 'http://127.0.0.1:1'}\nresponse.status == 200",
        cleanup=mark + f"# suffix: {get('a?status=500')}\n" + get("a", "response.status == 201"),
    )
    assert list(run(text).verdicts.values()) == ["XFAIL", "FAILED", "FAILED", "FAILED", "FAILED"]


def test_rules_check_the_bodys_last_request(run):
    text = cfg(global_rule='Be quick.\nresponse.body_json.path == "/last"', global_suffix=get("suffix")) + tasks(
        last='request = {"url": "/first"}\nrequest = {"url": "/last"}\nsleep = 0',
        other=get("other"),
        own="# rule: response.status == 200\n" + get("other"),
        none="# rule:\n\n" + get("other"),
        batch="foreach: [last, other]\n" + get("{{ item }}"),
        nothing="sleep: 0",
    )
    result = run(text).fails("a.star.md:4: in rule", "1 of 2 items failed", "no request ran")
    assert list(result.verdicts.values()) == ["PASSED", "FAILED", "PASSED", "PASSED", "FAILED", "FAILED"]


def test_variables_are_visible_where_documented(run, lab):
    extract = "extract: {%s: response.body_json.count}"
    variables = "template_vars: {run: '{{ nonce(8) }}', label: 'r{{ round_index }}-{{ in_loop }}'}"
    text = cfg(
        "repeat: 2",
        variables,
        loop_prefix=get("l/{{ run }}", extract % "in_loop"),
        round_prefix=get("r", extract % "in_round"),
    )
    text += tasks(
        a=get("a/{{ later | default(0) }}", extract % "later"),
        b=get("{{ task_name }}/{{ label }}/{{ in_round }}/{{ later }}/{{ run }}"),
    )
    run(text).passes()
    first, second = lab.paths[0][2:], lab.paths[-1].rpartition("/")[2]
    assert first != second
    assert lab.paths[1:] == ["r", "a/0", f"b/r1-1/1/1/{first}", "r", "a/0", f"b/r2-1/2/2/{second}"]


SLOW_BATCH = logged() + tasks(
    quick=get("quick"),
    slow="""
        # suffix:
        #   request = {"url": "/undo{{ ids[0] }}"}
        #   request = {"url": "/broken?status=500"}
        concurrency: 3
        foreach: [0, 60, 60, 60]
        request: {url: '/item?delay={{ item }}'}
        extract: {ids: response.body_json.path}
    """,
    never=get("never"),
)
CLEANED_UP = ["undo/item", "broken", "item_suffix", "round_suffix", "loop_suffix"]


def test_ctrl_c_in_a_concurrent_batch_cleans_up_and_leaves_whole_reports(run, lab):
    run.write(SLOW_BATCH)
    command = [sys.executable, "-m", "pytest", "-p", "starmap", "--junitxml=junit.xml", "--starmap-evidence=evidence"]
    restore = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(command, cwd=run.path, stdout=subprocess.PIPE, text=True, preexec_fn=restore) as process:
        while lab.paths.count("item") < 4 and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        out = process.communicate(timeout=50)[0]
    assert process.returncode == 2, out
    assert lab.paths[-5:] == CLEANED_UP
    assert "cleanup that failed after the run was stopped" in out
    cases = ElementTree.parse(run.path / "junit.xml").findall(".//testcase")
    assert [(case.get("name"), [part.tag for part in case]) for case in cases] == [("quick", []), ("slow", ["failure"])]
    evidence = [json.loads(path.read_text()) for path in sorted((run.path / "evidence").iterdir())]
    assert [file["outcome"] for file in evidence] == ["passed", "interrupted"]


def test_a_pytest_timeout_cleans_up(run, lab):
    # Without an extract in flight, there is nothing to wait for.
    text = SLOW_BATCH.replace("/undo{{ ids[0] }}", "/undo/item").replace("extract: {ids: response.body_json.path}", "")
    early = "import aiohttp, httpx, jinja2.sandbox"  # or a loaded machine spends the timeout on them
    result = run(text, "-p", "timeout", "--timeout=4", "-k", "slow", "-l", conftest=early, process=True)
    result.fails("Timeout", "a.star.md:", "answered 500")
    assert lab.paths[-5:] == CLEANED_UP
