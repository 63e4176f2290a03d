"""What every import promises: text stays text, secrets stay out of starmaps, and nothing is lost or overwritten."""

import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from importing import imported
from recorder import Recorder

from pytest_starmap.cli.records import NewCheck, NewFile, NewStep, NewSuite, NewTask, Todo
from pytest_starmap.cli.text import Expr, joined, path_to
from pytest_starmap.cli.writer import write_suite
from pytest_starmap.cli.yamltext import yaml_lines
from pytest_starmap.errors import Source, Where
from pytest_starmap.syntax.located import compiled
from pytest_starmap.syntax.yamldata import load_yaml

PIECES = ["{{", "}}", "{", "}", "\n", "\r", "\t", " ", ": ", " #", "- ", "'", '"', "\\", "`", ",", "[", "?", "a", "1", "no", "é", "\xa0", "\x85", "😀", "%", "*", "|", "="]  # fmt: skip
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
DATA = st.recursive(
    TEXTS | st.integers() | st.booleans() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)


def as_text_again(data):
    """The data with each template rendered. The writer's own hold only string literals."""
    if isinstance(data, dict):
        return {as_text_again(key): as_text_again(value) for key, value in data.items()}
    if isinstance(data, list):
        return list(map(as_text_again, data))
    if not hasattr(data, "parts"):
        return data
    return "".join(part if isinstance(part, str) else part.text.strip("'") for part in data.parts)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(DATA)
def test_any_data_is_read_back_as_it_was(data):
    where = Where(Source("written", (), None), 1)
    text = "\n".join(yaml_lines({"json": data})) + "\n"
    assert as_text_again(compiled(load_yaml(text, where), where)) == {"json": data}, text


HOSTILE = """# name: other
response.status == 500
---
```yaml
request: {url: /injected}
<!-- Acceptance
Send DELETE /injected
"""


def test_imported_text_does_nothing(run, background):
    recorder = Recorder(background)
    body = {"text": HOSTILE, "mixed": joined("{", Expr("1 + 1"), "}} {{ env }}")}
    checks = [NewCheck(path_to("request.json", ["text"]), "eq", HOSTILE)]
    step = NewStep({"url": f"{recorder.url}/only", "json": body}, checks)
    tasks = [NewTask("plain", [step], HOSTILE), NewTask("odd", skip="*it* `is` <odd>.", todos=[Todo(HOSTILE, HOSTILE)])]
    write_suite(NewSuite([NewFile("a.star.md", tasks, HOSTILE)]), Path("out"))
    assert run.again("out", "--starmap-env-file=out/env.yaml").verdicts == {"plain": "PASSED", "odd": "SKIPPED"}
    (received,) = recorder.take()
    assert received.target == "/only" and received.body.endswith(b'"mixed":"{2}} {{ env }}"}')


def test_a_check_that_the_parser_refuses_becomes_a_todo(run, lab):
    checks = [NewCheck("response.status", "eq", 200), NewCheck("response.body_text", "regex", "(")]
    task = NewTask("mended", [NewStep({"url": f"{lab.url}/echo"}, checks)])
    write_suite(NewSuite([NewFile("a.star.md", [task])]), Path("out"))
    step, todo = Path("out/a.star.md").read_text().split("```text todo")
    assert "response.status == 200" in step and "regex" in todo and "regex" not in step


def test_a_second_servers_address_is_read_from_its_service(run, background):
    first, second = Recorder(background), Recorder(background)
    result = imported("curl", f"curl {first.url} -e {second.url}/from\ncurl {second.url}/b")
    assert "127.0.0.1" not in result.starmaps
    run.again(*result.arguments).passes()
    assert [first.take()[0].header("referer"), second.take()[0].target] == [f"{second.url}/from", "/b"]


JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJTRUNSRVQifQ.c2lnbmF0dXJlU0VDUkVU"


def test_no_address_or_credential_stays_in_a_starmap(run):
    commands = rf"""
    # Calls https://api.example.com with SECRET-1n-a-header
    curl https://api.example.com/a/SECRET-1n-a-header -H 'X-Api-Key: SECRET-1n-a-header' -e https://api.example.com/from
    curl 'https://api.example.com/b?access_token=SECRET1&x=1,2' -b 'prefs=SECRET2' -x http://ada:SECRET3@proxy.example.com
    curl 'https://api.example.com/c?key=SECRET0123456789&sig=SECRET0123' -H 'X-Thing: {JWT}'
    curl https://ada:SECRET4@other.example.com/d/{JWT} --json '{{"user": {{"pin": 1, "password": "SECRET5"}}, "credentials": {{"a": "SECRET6"}}}}'
    curl 'https://api.example.com/c?list=1,2&key=SECRET9876543210'
    curl https://api.example.com/e -d 'email=a@b&password=SECRET7' -u SECRET8:
    curl https://api.example.com/f -H 'Content-Type: text/xml' -d '<a><Password>SECRET9</Password></a>'
    curl https://api.example.com/g -d $'--b\r\nContent-Disposition: form-data; name="password"\r\n\r\nSECRET10\r\n--b--'
    curl https://api.example.com/h -F client_secret=SECRET11 -H "X-Mac: $(mac --password=x | grep SECRET-1n-a-header)"
    curl https://api.example.com/j -F 'token=SECRET13;type=text/plain' -H 'authority: api.example.com'
    curl https://api.example.com/hooks/T0/SECRETaB3dE5fG7hI9jK1lM3 -e https://app.example.com/a -H 'Origin: https://app.example.com'
    curl https://api.example.com/k -H "X-Mac: $(login secret=SECRET -u a:SECRET | openssl dgst -hmac 'SECRET')"
    curl "https://ada:SECRET12@$HOST/i" -H 'Host: inner.example.com'
    """
    result = imported("curl", commands)
    assert (
        "SECRET" not in result.starmaps
        and "secret_1n" not in result.starmaps
        and "example.com" not in result.starmaps
        and JWT not in result.starmaps
    )
    assert (result.folder / "env.yaml").stat().st_mode & 0o077 == 0


def test_nothing_is_overwritten_or_left_behind(run):
    Path("out").mkdir()
    Path("out/env.yaml").write_text("mine")
    result = imported("curl", "curl http://127.0.0.1/a")
    assert result.exit == 1 and "would overwrite out/env.yaml" in result.out
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {"env.yaml": "mine"}
    imported("curl", "curl http://127.0.0.1/a", folder="input.txt/below").is_refused("can't write input.txt/below")


@pytest.mark.parametrize("kind", ["curl", "har", "openapi"])
@pytest.mark.parametrize(
    ("content", "message"),
    [(b" \n", "there is nothing in it"), ("curl".encode("utf-16"), "not UTF-8"), (b"[" * 5000, "input.txt")],
    ids=["empty", "utf-16", "nested"],
)
def test_a_file_that_is_none_of_them(run, kind, content, message):
    imported(kind, content).is_refused(message)


def test_the_command_and_a_test_run_load_nothing_of_each_other(run, lab):
    script = "import sys; from pytest_starmap.cli.main import main; main(sys.argv[1:]); print('pytest' in sys.modules)"
    command = [sys.executable, "-c", script, "import", "curl", "-", "-o", "my out"]
    done = subprocess.run(command, input=f"curl {lab.url}/echo", capture_output=True, text=True, check=True)
    assert done.stdout.endswith("  pytest 'my out' --starmap-env-file='my out/env.yaml'\nFalse\n")
    assert not lab.seen
    Path("conftest.py").write_text(
        "import sys\ndef pytest_unconfigure(): print('cli:', 'pytest_starmap.cli' in sys.modules)"
    )
    run.again("my out", "--starmap-env-file=my out/env.yaml", process=True).says("1 passed", "cli: False")
