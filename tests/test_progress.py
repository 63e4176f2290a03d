"""The live line on a terminal."""

import os
import pty
import re
import subprocess
import sys

from harness import fence, tasks

SUITE = tasks(
    batch=fence("", "foreach: '{{ range(8) }}'\nrequest: {url: '/a?delay=0.2'}"),
    poll=fence("", "request: {url: '/b?fail=8'}\npoll: {interval: 0.2}"),
    stream=fence("", "request: {url: 'tcp://127.0.0.1:{{ env.tcp.port }}', idle_timeout: 1.6}"),
)


def test_a_terminal_shows_how_far_long_steps_are(run, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    run.write(SUITE)
    screen, terminal = pty.openpty()
    with subprocess.Popen([sys.executable, "-m", "pytest", "-p", "starmap"], cwd=run.path, stdout=terminal) as process:
        os.close(terminal)
        shown = b""
        try:
            while chunk := os.read(screen, 65536):
                shown += chunk
        except OSError:  # how Linux ends a terminal's output
            os.close(screen)
    assert process.returncode == 0
    for line in (
        rb"batch: \d of 8 done, 0 failed, about \d+ s left \(a.star.md:\d+\)",
        rb"poll: \d tries failed, at most \d+ s left",
        rb"stream: 1 received, at most \d+ s left",
    ):
        assert re.search(line, shown), shown


def test_a_pipe_gets_none_of_it(run):
    out = run(SUITE, "-k", "batch", process=True).passes().out
    assert "\x1b" not in out and "done" not in out
