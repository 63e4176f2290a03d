"""Times whole pytest processes side by side. `python run.py [WORD...]` runs the rows whose name has one of the words."""

import itertools
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import psutil
import servers
import suites

RUNS = int(os.environ.get("RUNS", "5"))


@dataclass
class Side:
    files: dict
    plugin: str = ""
    options: tuple = ()
    cold: bool = False
    exit_code: int = 0


def ours(files, *options, **more):
    return Side(files, "starmap", options, **more)


def comparisons():
    """(name, our side, the other side, its name, runs)"""
    s, hand = suites, "hand-written"
    yield (
        "1,000 tasks, no cache",
        ours(s.tasks(1000), cold=True),
        Side(s.tavern_tests(1000), "tavern", cold=True),
        "Tavern",
        RUNS,
    )
    yield "1,000 tasks, run again", ours(s.tasks(1000)), Side(s.python_tests(1000)), hand, 2 * RUNS
    yield "batch of 5,000 at concurrency 50", ours(s.batch(5000)), Side(s.gather(5000)), "asyncio.gather", RUNS
    yield "no starmaps, 1 empty test", ours(s.empty_tests(1)), Side(s.empty_tests(1)), "no plugin", 10 * RUNS
    yield "no starmaps, 1,000 empty tests", ours(s.empty_tests(1000)), Side(s.empty_tests(1000)), "no plugin", 4 * RUNS
    yield "one task", ours(s.tasks(1)), Side(s.tavern_tests(1), "tavern"), "Tavern", 2 * RUNS
    for name, make, small in (
        ("tasks", s.tasks, 1000),
        ("items", s.batch, 2000),
        ("events", s.events, 5000),
        ("body", s.body, 5),
    ):
        yield f"ten times the {name}", ours(make(small * 10)), ours(make(small)), "a tenth", 3
    for name, count, make, by_hand in (
        ("50,000 SSE events", 50_000, s.events, s.events_by_hand),
        ("20,000 WebSocket messages", 20_000, s.messages, s.messages_by_hand),
        ("50 MB body with a filter", 50, s.body, s.body_by_hand),
        ("200 mails sent", 200, s.mails, s.mails_by_hand),
        ("200 mails fetched", 200, s.mailbox, s.mailbox_by_hand),
        ("200 FTP files", 200, s.uploads, s.uploads_by_hand),
        ("1,000 TCP exchanges", 1000, s.lines, s.lines_by_hand),
        ("1,000 UDP exchanges", 1000, s.datagrams, s.datagrams_by_hand),
        ("10,000 CSV rows", 10_000, s.rows, s.rows_by_hand),
        ("1,000 tests on the starmap fixture", 1000, s.through_fixture, s.python_tests),
    ):
        yield name, ours(make(count)), Side(by_hand(count)), hand, 3 if "CSV" in name else RUNS
    yield (
        "collecting 1,000 tasks",
        ours(s.tasks(1000), "--co"),
        Side(s.python_tests(1000), options=("--co",)),
        hand,
        RUNS,
    )
    pick = ("-k", "user_12345")
    yield "-k for one of 20,000", ours(s.tasks(20_000), *pick), Side(s.python_tests(20_000), options=pick), hand, 3
    yield (
        "rendering 1,000 tasks",
        ours(s.tasks(1000), "--starmap-render"),
        Side(s.python_tests(1000)),
        "hand-written run",
        RUNS,
    )
    yield (
        "1,000 tasks that fail",
        ours(s.tasks(1000, "Bob"), exit_code=1),
        Side(s.python_tests(1000, "Bob"), exit_code=1),
        hand,
        3,
    )


def loads():
    yield "load: 20,000 tasks", ours(suites.tasks(20_000))
    yield "load: batch of 20,000 at concurrency 200", ours(suites.batch(20_000, 200))


class Bench:
    def __init__(self, root, env):
        self.root, self.numbers = root, itertools.count()
        self.env_file = root / "env.json"
        self.env_file.write_text(json.dumps(env))
        own = {
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "URL": env["base_url"],
            "TEAM": env["team"],
            "ENV": json.dumps(env),
        }
        # CI=true makes pytest print whole diffs, and without bytecode every side would be timing the compiler.
        self.environ = {
            k: v for k, v in {**os.environ, **own}.items() if k not in ("PYTHONDONTWRITEBYTECODE", "CI", "PYTHONPATH")
        }

    def write(self, side):
        folder = self.root / f"suite{next(self.numbers)}"
        folder.mkdir()
        for name, text in {**side.files, "pytest.ini": f"[pytest]\nstarmap_env_file = {self.env_file}\n"}.items():
            (folder / name).write_text(text if side.plugin == "starmap" or name != "pytest.ini" else "[pytest]\n")
        return folder

    def start(self, side, folder):
        for cache in (".pytest_cache", "__pycache__") if side.cold else ():
            shutil.rmtree(folder / cache, ignore_errors=True)
        command = [sys.executable, "-m", "pytest", "-q", *(("-p", side.plugin) if side.plugin else ()), *side.options]
        with (folder / "output").open("w") as output:
            return subprocess.Popen(command, cwd=folder, env=self.environ, stdout=output, stderr=output)

    def time(self, side, folder):
        started = time.perf_counter()
        if self.start(side, folder).wait() != side.exit_code:
            sys.exit((folder / "output").read_text()[-3000:])
        return time.perf_counter() - started

    def compare(self, name, left, right, other, runs):
        sides = [(side, self.write(side)) for side in (left, right)]
        # The sides take turns, so that a noisy moment hits both. The first turn only warms up.
        turns = [[self.time(*side) for side in sides] for _ in range(runs + 1)][1:]
        mine, theirs = map(statistics.median, zip(*turns, strict=True))
        print(f"| {name} | {mine:.2f} s | {theirs:.2f} s, {other} | {mine / theirs:.2f} |", flush=True)

    def watch(self, name, side):
        started, process = time.perf_counter(), self.start(side, folder := self.write(side))
        watched, samples = psutil.Process(process.pid), []
        while process.poll() is None:
            try:
                samples.append((watched.memory_info().rss, watched.num_fds()))
            except psutil.Error:
                break
            time.sleep(0.05)
        if process.wait() != 0:
            sys.exit((folder / "output").read_text()[-3000:])
        memory, descriptors = zip(*samples, strict=True)
        thirds = [max(descriptors[len(samples) * part // 3 : len(samples) * (part + 1) // 3]) for part in range(3)]
        seconds = time.perf_counter() - started
        print(
            f"{name}: {seconds:.1f} s, peak {max(memory) / 1e6:.0f} MB, most descriptors in each third: {thirds}",
            flush=True,
        )


def main(words):
    def wanted(name):
        return not words or any(word in name for word in words)

    print(
        f"Python {platform.python_version()}, pytest {version('pytest')}, Tavern {version('tavern')}, {os.cpu_count()} cores\n"
    )
    print("| work | starmap | against | ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as root, servers.running(Path(root)) as env:
        bench = Bench(Path(root), env)
        for name, *row in comparisons():
            if wanted(name):
                bench.compare(name, *row)
        for name, side in loads():
            if wanted(name):
                bench.watch(name, side)


if __name__ == "__main__":
    main(sys.argv[1:])
