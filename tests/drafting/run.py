"""Runs `starmap draft` against a real model on loopback, and counts how many drafts are right.

A draft is right if it passes against the demo shop, sends the request that the prose names, and fails when that
request gets a wrong answer. Give -v to see each draft.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import demo
from aiohttp import web
from daemons import daemon, free_port
from demo.background import Background
from model import NAME, write_gguf
from recorder import Recorder
from tasks import TASKS


def run(*arguments, folder):
    # The key of a real service has no business at this server.
    variables = {name: value for name, value in os.environ.items() if name != "OPENAI_API_KEY"}
    command = [sys.executable, "-m", *arguments]
    return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=False)


def pytest_exit(path, base_url):
    env = {"base_url": base_url, "username": demo.USER, "password": demo.PASSWORD}
    options = [f"--starmap-env={name}={value}" for name, value in env.items()]
    return run("pytest", path.name, "--starmap-strict", *options, folder=path.parent).returncode


def judged(path, task, model_url, shop_url, background):
    done = run("pytest_starmap.cli", "draft", path.name, "--url", model_url, "--model", NAME, folder=path.parent)
    if "-v" in sys.argv:
        print(done.stderr, path.read_text("utf-8"), sep="")
    if done.returncode:
        assert "is left as it was" in done.stderr, done.stderr
        return "refused"
    if pytest_exit(path, shop_url):
        return "written, but fails against the shop"
    wrong = Recorder(background, lambda received: web.json_response(task.wrong_body, status=task.wrong_status))
    has_failed = pytest_exit(path, wrong.url) == 1
    is_sent = task.request in [f"{received.method} {received.target}" for received in wrong.take()]
    return "right" if has_failed and is_sent else "written and green, but misses the point"


def main():
    with tempfile.TemporaryDirectory() as name, demo.servers(Path(name)) as shop, Background() as background:
        folder, port = Path(name), free_port()
        write_gguf(folder / "model.gguf")
        options = ["--host", "127.0.0.1", "--port", port, "--threads", 1, "--parallel", 1, "--ctx-size", 4096]
        options += ["--temp", 0, "--n-predict", 200, "--log-disable"]
        outcomes = []
        with daemon("llama-server", ["--model", folder / "model.gguf", *options], port, "/health"):
            for title, task in TASKS.items():
                (path := folder / f"{title}.star.md").write_text(f"# name: {title}\n\n{task.text.strip()}\n", "utf-8")
                outcomes.append(judged(path, task, f"http://127.0.0.1:{port}/v1", shop["base_url"], background))
                print(f"{title}: {outcomes[-1]}", flush=True)
    for outcome in sorted(set(outcomes)):
        print(f"{outcomes.count(outcome)} of {len(outcomes)} {outcome}")


if __name__ == "__main__":
    main()
