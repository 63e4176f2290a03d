"""The manual's examples run, and its tables list what the code has.

A fence with a title is a file. A `console` fence is a command and lines of its output, where `...` is any text.
A `starmap` command that ends in `<<'END'` reads the lines up to `END`.
An untitled `markdown` fence is a starmap that passes, and an untitled `yaml` fence a step that does.
"""

import json
import re
import shlex
import subprocess
import sys
import tomllib

import pytest
from harness import Result
from manual import PAGES, ROOT, fences, names, prose, read, rows, section

import pytest_starmap
from pytest_starmap.checks.operators import OPERATORS
from pytest_starmap.checks.ops import OPS
from pytest_starmap.checks.suffixes import SUFFIXES
from pytest_starmap.crypto import OPERATIONS
from pytest_starmap.plugin import hookspecs
from pytest_starmap.protocols.catalog import PROTOCOLS
from pytest_starmap.protocols.tables import COMMON
from pytest_starmap.syntax.keys import CFG_KEYS, META_KEYS, STEP_KEYS
from pytest_starmap.templates.helpers import HELPERS

SHOWN_URL = "http://127.0.0.1:8000"


def run_command(run, text, base_url):
    command, *shown = text.replace(SHOWN_URL, base_url).splitlines()
    prompt, program, *args = shlex.split(command.removesuffix("<<'END'"))
    assert prompt == "$" and program in ("pytest", "starmap")
    if program == "starmap":
        pasted = shown[: shown.index("END")] if command.endswith("<<'END'") else []
        shown = [line for line in shown[len(pasted) :] if line != "END"]
        done = run.pytester.run(sys.executable, "-m", "pytest_starmap.cli", *args, stdin="\n".join(pasted).encode())
        result = Result(done.ret, "\n".join(done.outlines + done.errlines), None)
    else:
        result = run.again("-q", *args)
    assert result.exit == any(line.startswith("E ") for line in shown), result.out
    lines = iter(result.out.splitlines())
    for line in shown:
        pattern = re.sub(r"\d+\\ ms", r"[\\d.]+ ms", ".*".join(map(re.escape, line.split("..."))))
        assert any(re.fullmatch(pattern, actual.rstrip()) for actual in lines), f"{line!r} is not in:\n{result.out}"


def follow(run, page, env):
    for number, (language, title, text) in enumerate(fences(page)):
        if title:
            (run.path / title).parent.mkdir(parents=True, exist_ok=True)
            (run.path / title).write_text(text.replace(SHOWN_URL, env["base_url"]), "utf-8")
        elif language == "console":
            run_command(run, text, env["base_url"])
        elif language in ("markdown", "yaml"):
            name = f"example{number}.star.md"
            (run.path / name).write_text(text if language == "markdown" else f"```yaml\n{text}```\n", "utf-8")
            run.again(name, "--starmap-strict").passes()
        else:
            assert language in ("sh", "text")


@pytest.mark.parametrize("page", [page for page in PAGES if "tutorial" not in page and "/ci" not in page])
def test_the_examples_of_a_page(run, demo_env, page):
    run.write({}, env=demo_env)
    follow(run, page, demo_env)


def test_the_tutorial_from_an_empty_folder(run):
    command = [sys.executable, ROOT / "examples/serve.py", "demo.json"]
    with subprocess.Popen(command, cwd=run.path, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert "Wrote demo.json" in server.stdout.readline()
            follow(run, "docs/tutorial.md", json.loads((run.path / "demo.json").read_text()))
        finally:
            server.terminate()


def test_the_ci_recipe(run, demo_env, monkeypatch):
    monkeypatch.setenv("STARMAP_BASE_URL", demo_env["base_url"])
    monkeypatch.setenv("STARMAP_PASSWORD", demo_env["password"])
    follow(run, "docs/ci.md", demo_env)
    validate, send = map(shlex.split, re.findall(r"- run: pytest (.*)", read("docs/ci.md")))
    assert run.again(*validate).verdicts == {"login": "VALID"}
    run.again(*send).passes()
    assert 'tests="1"' in (run.path / "out/junit.xml").read_text()
    (evidence,) = (run.path / "out/evidence").iterdir()
    assert set(json.loads(evidence.read_text())) == names(section("docs/reports.md", "Evidence"), "key")


def paths(shape, start=""):
    if isinstance(shape, list):
        return paths(shape[0], f"{start}*.")
    # The fields of a received file are told once, under `media`.
    is_leaf = {name: inner is None or name in ("media", "attachments") for name, inner in shape.items()}
    return {
        path
        for name, inner in shape.items()
        for path in ([start + name] if is_leaf[name] else paths(inner, f"{start}{name}."))
    }


@pytest.mark.parametrize("protocol", PROTOCOLS, ids=lambda protocol: protocol.kind)
def test_each_protocols_fields_and_response_paths(protocol):
    page = "docs/http.md" if protocol.kind in ("http", "graphql", "sse", "ws") else "docs/protocols.md"
    text, http = section(page, protocol.kind), PROTOCOLS[0]
    as_http = "Has the fields and response of [http]" in text
    assert names(text, "field") == set(protocol.fields) - set(http.fields if as_http else ())
    assert names(text, "response") == paths(protocol.response) - (paths(http.response) if as_http else set())
    if "action" in protocol.fields:
        assert [row[1] for row in rows(text, "field") if row[0] == ["action"]] == [
            list(dict.fromkeys([protocol.fields["action"].default, *protocol.fields["action"].choices]))
        ]


@pytest.mark.parametrize(
    ("text", "header", "known"),
    [
        (section("docs/protocols.md", "Every request"), "field", COMMON),
        (section("docs/format.md", "cfg"), "key", CFG_KEYS),
        (section("docs/format.md", "Meta lines"), "key", META_KEYS),
        (section("docs/format.md", "Steps"), "(?:action|other key)", set(STEP_KEYS) - {"with"}),
        (prose("docs/values.md"), "helper", HELPERS),
        (
            prose("docs/asserts.md"),
            "op",
            [*(op.name for op in OPS), *filter(str.isascii, OPERATORS), "schema", "matches"],
        ),
        (prose("docs/asserts.md"), "suffix", [*SUFFIXES, "pick", "default"]),
        (prose("docs/python.md"), "hook", [name for name in vars(hookspecs) if name.startswith("pytest_")]),
    ],
    ids=["common", "cfg", "meta", "step", "helpers", "ops", "suffixes", "hooks"],
)
def test_a_table_lists_what_there_is(text, header, known):
    assert names(text, header) == set(known)


def test_the_security_kinds_and_their_fields():
    told = {kind: row[1:3] for row in rows(prose("docs/security.md"), "kind") for kind in row[0]}
    assert told == {kind: [list(how.required), list(how.optional)] for kind, how in OPERATIONS.items()}


def test_the_options_and_exports(run):
    offered = set(re.findall(r"(?m)^  (--starmap-[\w-]+|starmap_\w+)", run({}, "--help").out))
    assert names(prose("docs/running.md"), "(?:option|ini key)") == offered
    assert set(re.findall(r"`(\w+)`", prose("docs/python.md").split("##")[0])) == set(pytest_starmap.__all__)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    assert page == "README.md" or f"]({page})" in read("README.md")
    for name, anchor in re.findall(r"\]\(([^#)]*)#?([^)]*)\)", prose(page)):
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", prose(target))
            assert anchor in [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]


def test_the_architecture_page_matches_the_tree():
    package, text = ROOT / "pytest_starmap", prose("docs/architecture.md")
    told = [{name.strip("/").removesuffix(".py") for name in row[0]} for row in rows(text, "part")]
    (contract, *_) = tomllib.loads(read("pyproject.toml"))["tool"]["importlinter"]["contracts"]
    assert told == [set(re.findall(r"\w+", layer)) for layer in contract["layers"]]
    for name in re.findall(r"`(\w+(?:/\w+)+\.py)`", text):
        assert (package / name).exists() or (ROOT / name).exists()
