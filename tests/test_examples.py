"""The examples pass however they are run, and fail when an expected value is changed."""

import json
import re
import shutil
from pathlib import Path

import pytest
from harness import CONFTEST

EXAMPLES = Path(__file__).parents[1] / "examples"
STARMAPS = sorted(path.relative_to(EXAMPLES).as_posix() for path in EXAMPLES.rglob("*.md") if path.name != "README.md")


@pytest.fixture
def examples(run, demo_env):
    """A copy that uses this session's servers."""
    shutil.copytree(EXAMPLES, run.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("demo", ".*", "__pycache__"))
    (run.path / "conftest.py").write_text(CONFTEST.format(env=json.dumps(demo_env)))
    return run


@pytest.mark.parametrize("options", [(), ("-p", "xdist", "-n", "2")], ids=["serial", "xdist"])
def test_the_examples_pass_as_shipped(run, options):
    shutil.copytree(EXAMPLES, run.path / "examples")
    run.again("examples", "--starmap-strict", "-W", "error::pytest.PytestWarning", *options, process=True).passes()


def test_the_examples_are_valid(examples):
    assert set(examples.again("--starmap-validate").verdicts.values()) == {"VALID"}


def test_each_task_of_the_shop_passes_alone(examples):
    ids = re.findall(r"(?m)^shop/\S+::\S+", examples.again("shop", "--co", "-qq").out)
    assert len(ids) == 11
    for nodeid in ids:
        examples.again(nodeid).passes()


def test_the_production_env_file(examples, demo_env, monkeypatch):
    options = ("shop", "-m", "smoke", "--starmap-env-file=shop/production.yaml")
    examples.again(*options).fails("SHOP_USER is not set")
    for name, key in (("SHOP_URL", "base_url"), ("SHOP_USER", "username"), ("SHOP_PASSWORD", "password")):
        monkeypatch.setenv(name, demo_env[key])
    assert len(examples.again(*options).passes().verdicts) == 4


# Each kind of check in the examples, and how to make it expect something else.
BREAKS = [
    (r"(?<=\w) == ", " != "),
    (r"(?<=ms) < ", " > "),
    (r" contains ", " not_contains "),
    (r" not_exists", " exists"),
    (r" in \[", " not_in ["),
    (r"value: \{", "value: {x: 1, "),
    (r"value: product.schema.json", "value: {type: string}"),
]


@pytest.mark.parametrize("name", STARMAPS)
def test_changing_any_expectation_turns_the_run_red(examples, name):
    text, tried = (examples.path / name).read_text(), 0
    for pattern, other in BREAKS:
        for match in re.finditer(pattern, text):
            line = text[text.rfind("\n", 0, match.start()) : match.end()]
            if "until:" not in line and "[?" not in line[-10:]:
                (examples.path / name).write_text(text[: match.start()] + other + text[match.end() :])
                assert examples.again(name if "star" in name else "shop", "-x").exit == 1, line
                tried += 1
    assert tried


def test_a_server_that_answers_only_200_fails_every_file(examples, speak):
    port = speak(None, b'HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{"data": {"token": "t"}}')
    others = [
        f"--starmap-env={kind}.{field}"
        for kind in ("smtp", "imap", "ftp", "tcp", "udp")
        for field in (f"port={port}", "timeout=0.2")
    ]
    others += [
        f"--starmap-env=grpc.url=grpc://127.0.0.1:{port}",
        "--starmap-env=grpc.timeout=0.2",
        "--starmap-env=webhook.timeout=0.2",
    ]
    cases = list(examples.again(f"--starmap-env=base_url=http://127.0.0.1:{port}", *others).junit.iter("testcase"))
    assert len(cases) == 34
    assert [case.get("name") for case in cases if not case.findall("*[@message]")] == []
