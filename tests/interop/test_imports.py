"""Imports of what real programs write: Chromium's recording of the demo shop, and Gitea's Swagger document."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import demo
import httpx
from daemons import gitea
from demo.background import Background
from importing import imported
from recorder import Recorder


def program(name):
    path = shutil.which(name)
    assert path, f"{name} is not on PATH"
    return path


def pytest_output(*arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_recording_of_the_shop_replays_with_fresh_values(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    playwright = Path(program("playwright-core")).resolve().parent
    with demo.servers(tmp_path) as env:
        script = Path(__file__).with_name("record_har.js")
        arguments = [playwright, program("chromium"), env["base_url"], env["password"], "recorded.har"]
        subprocess.run([program("node"), script, *arguments], check=True, timeout=120)
        result = imported("har", Path("recorded.har").read_bytes(), name="shop.har")
        assert "logo" not in result.starmaps and env["password"] not in result.starmaps
        assert result.env == {"base_url": env["base_url"], "password": env["password"]}
        # The recorded order is gone, so only a fresh id can pass.
        assert "7 passed" in pytest_output(*result.arguments)


def test_giteas_document_validates_and_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with gitea(tmp_path / "gitea") as server:
        document = httpx.get(f"{server.url}/swagger.v1.json", trust_env=False).content
        result = imported("openapi", document, name="gitea.json")
        operations = sum(map(len, json.loads(document)["paths"].values()))
        assert f"Wrote {operations} tasks" in result.out and "0 todos" in result.out

        # A skipped task is not validated.
        for path in result.folder.glob("*.star.md"):
            lines = path.read_text().splitlines(keepends=True)
            path.with_suffix(".all").write_text("".join(line for line in lines if not line.startswith("# skip:")))
        validated = pytest_output(*result.arguments, "-v", "-v", "--starmap-validate", "-o", "starmap_files=*.all")
        assert validated.count(" VALID") == operations

        login = {"base_url": f"{server.url}/api/v1", "username": server.username, "password": server.password}
        options = [f"--starmap-env={name}={value}" for name, value in login.items()]
        chosen = "get_version or user_current_list_repos or create_current_user_repo"
        assert "2 passed, 1 skipped" in pytest_output(*result.arguments, *options, "-k", chosen)


AWKWARD = r"""
# *Bold* _claims_ about <b>https://example.com</b> and `response.status == 500`.
curl URL/a_b_/_c -H 'X-Note: {{ 1 }} #2' --json '{"text": "a\n\n\n\tb \n```\n---", "list": ["no", "1.0", "*a", "it'\''s \"x\""], "long": "LONG"}'
# 1. response.status == 500
curl URL/text -H 'Content-Type: text/plain' --data-binary '# name: x

  * one
```
LONG
'
curl URL/todo --resolve a:1:b | grep -q 'response.status == 200'
curl URL/unchecked --tr-encoding
""".replace("LONG", "word " * 40 + "end")


def test_an_import_means_the_same_after_each_formatter(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    formatters = {"prettier": ["--write"], "markdownlint": ["--fix"], "mdformat": []}
    with Background() as background:
        recorder = Recorder(background)
        result = imported("curl", AWKWARD.replace("URL", recorder.url), name="as_written.sh")
        for name, options in formatters.items():
            copy = shutil.copy(result.folder / "as_written.star.md", result.folder / f"{name}.star.md")
            # markdownlint also reports what it can't fix, such as several titles in a file.
            done = subprocess.run([program(name), *options, copy], capture_output=True, check=False)
            assert done.returncode == 0 or name == "markdownlint", done.stderr
        assert "8 passed, 4 skipped, 4 unchecked" in pytest_output(*result.arguments)
        sent = [(received.target, received.header("x-note"), received.body) for received in recorder.take()]
    assert sent == sent[:3] * 4
