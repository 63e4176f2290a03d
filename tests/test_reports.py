"""What a failure looks like. Set UPDATE_GOLDEN=1 to rewrite the expected files."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import get, tasks

GOLDEN = Path(__file__).parent / "golden"
USER = b'{"user": {"id": 7, "name": "Ada Lovelave", "active": true, "roles": ["admin"], "address": null}}'
ANSWER = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n" + USER


@pytest.mark.parametrize("name", ["failures", "malformed"])
def test_the_report_is_as_pinned(run, speak, name):
    url = f"http://127.0.0.1:{speak(None, ANSWER)}"
    out = run(
        {f"{name}.star.md": (GOLDEN / f"{name}.star.md").read_bytes()}, "-q", "-r", "N", env={"base_url": url}
    ).out
    report = re.search(r"(?s)= (?:FAILURES|ERRORS) =+\n(.*?)\n[-=!]+ (?:generated xml|Interrupted)", out)[1]
    report = re.sub(r"_{5,}", "___", re.sub(r"after \d+ ms", "after N ms", report.replace(url, "http://SERVER"))) + "\n"
    if os.environ.get("UPDATE_GOLDEN"):
        (GOLDEN / f"{name}.txt").write_text(report)
    pinned = (GOLDEN / f"{name}.txt").read_text()
    if pytest.version_tuple < (9,):  # it prints no blank line between a report's parts
        report, pinned = (re.sub("\n+", "\n", text) for text in (report, pinned))
    assert report == pinned


@pytest.mark.parametrize("style", ["long", "short", "line", "native", "no"])
def test_every_traceback_style_points_at_the_starmap(run, style):
    result = run(
        "```cfg\nitem_suffix: |\n  " + get("a?status=500") + "\n```\n" + get("a", "response.status == 201"),
        f"--tb={style}",
        "-l",
        "--color=yes",
    )
    result.fails("AssertionError: response.status eq 201, but it is 200", *["a.star.md"] * (style != "no"))
    assert [part.text.partition(":")[0] for part in result.junit.iter() if part.tag in ("failure", "error")] == [
        "a.star.md"
    ] * 2


def test_nothing_a_server_sends_breaks_the_terminal_or_junit(run):
    body = r'"\u0000\u001b[2J]]><a>\ud800\uffff"'
    text = tasks(
        as_json=f"request: {{url: /mirror, body: '{body}'}}\nresponse.body_json == x",
        as_text="request: {url: /mirror, body_hex: 1b5b324a07ff}\nresponse.body_text == x",
    )
    result = run(text, "--starmap-evidence=evidence").fails(r"\x1b[2J")
    assert "\x1b" not in result.out
    assert len(result.junit.findall(".//failure")) == 2


def test_large_values_are_cut(run):
    text = "request: {url: /mirror, json: {a: '{{ \"x\" * 10**6 }}', b: '{{ range(50000) }}'}}\nasserts: ['response.body_json.a == {{ \"x\" * 999999 }}y', 'response.body_json.b == [1]']"
    assert len(run(text).fails("from character 999,999", "more characters").out) < 20_000


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("bash")), reason="needs curl and bash")
@pytest.mark.parametrize(
    "fields",
    [
        {"url": "/a/[1]?b={c} d", "headers": {"X-A": "$(echo no) `no` 'q'", "X-Empty": "", "Accept": None}},
        {"method": "PUT", "json": {"a": "it's $HOME \\ \n 世"}},
        {"body": "@/etc/hostname\n\t\x1b'"},
        {"method": "POST"},
        {"form": {"a": ["1 2", "&"]}},
        {"body_hex": "00ff"},
    ],
    ids=str,
)
def test_the_curl_line_repeats_the_request(refused, lab, fields):
    command = refused({"url": "/a", **fields}, asserts=["ok == false"]).partition("to repeat it:\n")[2].strip()
    subprocess.run(["bash", "-c", command + " --silent --noproxy '*'"], check=True, capture_output=True)
    for seen in lab.seen:
        del seen["count"], seen["headers"]["user-agent"], seen["headers"]["accept-encoding"]
    assert lab.seen[0] == lab.seen[1]


def test_evidence_has_every_step_attempt_and_the_rule(run):
    text = "```cfg\nattempts: 2\nloop_prefix: |\n  sleep: 0\n```\n" + tasks(
        **{
            "a/b": "# rule: Be right.\n#   ok == true\n" + get("a?fail=1", "response.status == 200"),
            "A/b": "foreach: [1]\n" + get("b"),
        }
    )
    run(text, "--starmap-evidence=out/evidence").passes()
    files = {(data := json.loads(path.read_text()))["id"]: data for path in (run.path / "out/evidence").iterdir()}
    first = files["a.star.md::a/b"]
    assert (first["outcome"], first["attempts"], first["rule"]) == ("passed", 2, "Be right.\nok == true")
    assert [(step["role"], step["attempt"], step["outcome"]) for step in first["steps"]] == [
        ("loop_prefix", 1, "passed"),
        ("body", 1, "failed"),
        ("body", 2, "passed"),
        ("rule", 2, "passed"),
    ]
    assert first["steps"][1]["asserts"] == [
        {"at": "a.star.md:10", "path": "response.status", "op": "eq", "passed": False, "expected": 200, "actual": 500}
    ]
    assert files["a.star.md::A/b"]["steps"][0]["items"][0]["result"]["response"]["body_json"]["path"] == "/b"
    run.again("--starmap-evidence=a.star.md").is_refused("can't make the folder")


def test_evidence_tells_how_each_task_ended(run):
    text = tasks(
        xfailed="# xfail: a bug\n" + get("a", "response.status == 404"),
        unchecked="# rule: The price must be right.\n" + get("a"),
        skipped="# skip: later\n" + get("a"),
        failed=get("a?status=500"),
    )
    run(text, "--starmap-evidence=evidence").fails("1 failed")
    files = [json.loads(path.read_text()) for path in (run.path / "evidence").iterdir()]
    assert sorted(data["outcome"] for data in files) == ["failed", "skipped", "unchecked", "xfailed"]
    assert all(data["id"].endswith(data["outcome"]) for data in files)
