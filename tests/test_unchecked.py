"""A task whose stated acceptance did not run has not passed."""

import json

import pytest
from harness import cfg, fence, get, tasks

RULE = "# rule: The price must be under 5.\n"
TODO = "\n```js todo\npm.expect(price).to.be.below(5)\n```\n"


def test_it_runs_is_skipped_in_junit_and_names_its_lines(run, lab):
    text = tasks(a=RULE + get("a", "extract: {id: response.status}"), b=get("b{{ id }}"), c=RULE + get("c?status=500"))
    result = run(text, "--starmap-evidence=out").fails(
        "1 failed, 1 passed, 1 unchecked", "a.star.md:2: this acceptance"
    )
    assert result.verdicts == {"a": "UNCHECKED", "b": "PASSED", "c": "FAILED"}
    assert "UNCHECKED" in result.junit.find(".//skipped").get("message")
    assert [json.loads(path.read_text())["outcome"] for path in sorted((run.path / "out").iterdir())] == [
        "unchecked",
        "passed",
        "failed",
    ]


@pytest.mark.parametrize(
    "files",
    [
        get("a") + TODO,
        get("a") + "\n\n## Acceptance\n\nThe list is sorted.\n",
        cfg(global_rule="Looks right.") + get("a"),
        cfg(loop_prefix=get("in") + "\n~~~js todo\nlater()\n~~~") + get("a"),
        cfg(round_suffix=get("out") + "\n~~~js todo\nlater()\n~~~") + get("a"),
        {"lib.md": tasks(x=RULE + get("x")), "a.star.md": "use: lib.md::x"},
    ],
    ids=["todo", "heading", "global rule", "prefix hook", "suffix hook", "used task"],
)
def test_strict_makes_it_an_error_also_in_a_dry_run(run, files):
    result = run(files)
    assert (result.exit, result.verdicts) == (0, {"task_1": "UNCHECKED"}), result.out
    run.again("--starmap-strict").fails("this acceptance did not run", "starmap draft")
    run.again("--starmap-strict", "--starmap-validate").fails("this acceptance did not run")


def test_prose_in_a_prefix_stays_a_note_and_a_hook_can_take_a_rule(run):
    conftest = "def pytest_starmap_prose(role): return [{'asserts': ['ok == true']}] if role == 'rule' else None"
    run(RULE + "# prefix: Open the shop.\n" + get("a"), conftest=conftest).passes().says("1 not executed")


def test_an_xfail_is_xfailed_in_evidence(run):
    run("# xfail: known\n" + fence("", get("a", "asserts: [response.status == 201]")), "--starmap-evidence=out")
    assert [json.loads(path.read_text())["outcome"] for path in (run.path / "out").iterdir()] == ["xfailed"]
