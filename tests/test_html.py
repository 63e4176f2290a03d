"""What the HTML report holds. tests/interop/test_page.py looks at it in a browser."""

import json
import re
import signal
import subprocess
import sys
import time

import pytest
from harness import get, tasks

from pytest_starmap.report.html.fitting import as_json, fit

OPTION = "--starmap-html=out/page.html"
API = {
    "openapi": "3.1.0",
    "paths": {path: {"get": {"responses": {"200": {}, "404": {}}}} for path in ("/a", "/b", "/c")},
}
PYTHON = """
    import pytest

    def test_plain():
        assert {"password": "Z" + "q-in-python"} == {}

    def test_steps(starmap):
        starmap.request({"url": "/from-python"})

    @pytest.mark.xfail(reason="soon")
    def test_better():
        pass
"""


def page(run):
    text = (run.path / "out/page.html").read_text("utf-8")
    data = json.loads(re.search(r'id="run">(.*?)</script>', text, re.S)[1])
    return data, {test["id"].rpartition("::")[2]: test for test in data["tests"]}


@pytest.mark.parametrize("options", [(), ("-p", "xdist", "-n", "2")], ids=["serial", "xdist"])
def test_every_test_is_there_with_its_outcome(run, options):
    checked = "request: {url: /%s, openapi: api.json}"
    files = {
        "a.star.md": tasks(
            good=checked % "a",
            bad=get("x", "response.status == 404"),
            later="# skip: not yet\n" + get("x"),
            known="# xfail: a bug\n" + get("x", "response.status == 404"),
            vague="# rule: The price must be right.\n" + get("x"),
        ),
        "b.star.md": tasks(other=checked % "b"),
        "c.star.md": "```cfg\nloop_prefix: |\n  " + get("x?status=500") + "\n```\n" + tasks(unready=get("x")),
        "broken.star.md": "request: {url: /a, hedaers: {}}",
        "api.json": json.dumps(API),
        "test_it.py": PYTHON,
    }
    result = run(files, OPTION, "--continue-on-collection-errors", *options, process=bool(options))
    assert "HTML report: file://" in result.out
    data, tests = page(run)
    assert {name: test["outcome"] for name, test in tests.items()} == {
        "good": "passed",
        "bad": "failed",
        "later": "skipped",
        "known": "xfailed",
        "vague": "unchecked",
        "other": "passed",
        "unready": "error",
        "broken.star.md": "error",
        "test_plain": "failed",
        "test_steps": "passed",
        "test_better": "xpassed",
    }
    assert "but it is 200" in tests["bad"]["message"] and "hedaers" in tests["broken.star.md"]["message"]
    assert "'password': '***'" in tests["test_plain"]["message"] and "Zq" not in json.dumps(data)
    assert [row["title"] for row in tests["test_steps"]["rows"]] == ["GET /from-python → 200"]
    assert [row["answered"] for row in data["coverage"][0]["operations"]] == [True, True, False]
    assert all(data["started"] <= test["started"] <= data["started"] + data["seconds"] for test in tests.values())
    assert (data["notices"], "worker" in tests["good"]) == ([], bool(options))


def test_steps_polls_attempts_and_batches(run):
    text = tasks(
        plain="request:\n  url: /a\n  json: {n: 1}\nasserts:\n  - response.status < 300",
        polled=get("p?fail=9", "poll: {timeout: 30, interval: 0.001}"),
        retried="# attempts: 2\n" + get("r?fail=1"),
        batch="foreach: '{{ range(50) }}'\nfail_fast: false\nrequest: {url: '/b?status={{ 500 if item == 30 else 200 }}'}",
    )
    run(text, OPTION).fails("1 failed")
    _, tests = page(run)
    (row,) = tests["plain"]["rows"]
    assert (row["title"], row["at"]) == ("POST /a → 200", "a.star.md:2")
    assert [line for line, _, _ in row["detail"]["source"]] == [2, 3, 4, 5, 6]
    assert row["detail"]["checks"] == [[True, "response.status lt 300 (it is 200)"]]
    assert row["detail"]["sections"]["to repeat it"].startswith("curl http://127.0.0.1")

    (row,) = tests["polled"]["rows"]
    assert [ending for _, _, ending in row["bars"]] == ["retried"] * 9 + ["passed"]
    assert (tests["polled"]["tags"], len(row["rows"]), row["left_out"]) == (["polled 10×"], 6, 4)
    assert [(row["ending"], row["tags"]) for row in tests["retried"]["rows"]] == [
        ("retried", ["attempt 1"]),
        ("passed", ["attempt 2"]),
    ]

    (row,) = tests["batch"]["rows"]
    assert (sum(row["histogram"]["passed"]), sum(row["histogram"]["failed"])) == (49, 1)
    assert [item["tags"][0] for item in row["rows"] if item["ending"] == "failed"] == ["items.30"]
    assert len(row["rows"]) + row["left_out"] == 50


@pytest.mark.parametrize("options", [(), ("-p", "xdist", "-n", "1")], ids=["serial", "xdist"])
def test_the_page_is_whole_after_a_signal(run, lab, options):
    slow = get("slow?delay=20") + "\n```yaml suffix\n" + get("tidy") + "\n```"
    run.write(tasks(first=get("a"), slow=slow, never=get("c")))
    command = [sys.executable, "-m", "pytest", "-p", "starmap", OPTION, *options]
    with subprocess.Popen(command, cwd=run.path, stdout=subprocess.DEVNULL) as process:
        while "slow" not in lab.paths and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGTERM)
    data, tests = page(run)
    assert (tests["first"]["outcome"], "never" in tests) == ("passed", False)
    assert tests["slow"]["outcome"] in ("failed", "interrupted")
    assert tests["slow"]["rows"][-1]["title"] == "GET /tidy → 200"
    assert data["notices"] == ["The run was stopped: interrupted by SIGTERM.", "1 of 3 tests did not run."]


def test_a_test_that_kills_its_worker_has_failed(run):
    run({"test_it.py": "import os\ndef test_dies(): os._exit(1)"}, OPTION, "-p", "xdist", "-n", "1", process=True)
    (test,) = page(run)[0]["tests"]
    assert test["outcome"] == "failed" and "crashed" in test["message"]


def test_a_path_that_would_lose_a_file_is_refused(run):
    run(get("a"), "--starmap-html", "a.star.md").is_refused("is no HTML file", "--starmap-html=report.html")
    run.again("--starmap-html=.").is_refused("is no HTML file")
    run.again("--starmap-html=a.star.md/page.html").is_refused("can't write")
    assert (run.path / "a.star.md").read_text() == get("a")


def test_a_large_run_loses_the_details_of_its_passes_first():
    def make(outcome):
        detail = {"source": [], "problems": [], "checks": [], "sections": {"response": "<" * 2000}}
        return {"id": "a::b", "outcome": outcome, "rows": [{"title": "GET /", "detail": detail}]}

    tests = [make("passed") for _ in range(100)] + [make("failed")]
    notice = fit(tests, 100_000)
    assert len(as_json(tests)) <= 100_200 and "steps have no details" in notice
    assert tests[-1] == make("failed")
