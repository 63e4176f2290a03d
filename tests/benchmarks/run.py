"""Times whole pytest processes side by side. `python run.py [WORD...]` runs the rows whose name has one of the words.

Each module `rows_*.py` has `comparisons()`. It may also have `loads()`, and `serving(folder)`, a context manager that
starts its servers and gives more values for the env.
"""

import contextlib
import importlib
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
from importlib.metadata import version
from pathlib import Path

import psutil
import servers

AREAS = [importlib.import_module(path.stem) for path in sorted(Path(__file__).parent.glob("rows_*.py"))]


class Bench:
    def __init__(self, root, env):
        self.root, self.env, self.numbers = root, env, itertools.count()
        self.env_file = root / "env.json"
        self.env_file.write_text(json.dumps(env))
        own = {
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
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
        if side.plugin == "starmap" and side.server != "base_url":
            command.append(f"--starmap-env=base_url={self.env[side.server]}")
        environ = {**self.environ, "URL": self.env[side.server]}
        with (folder / "output").open("w") as output:
            return subprocess.Popen(side.command or command, cwd=folder, env=environ, stdout=output, stderr=output)

    def time(self, side, folder):
        started = time.perf_counter()
        if self.start(side, folder).wait() != side.exit_code:
            sys.exit((folder / "output").read_text()[-3000:])
        return time.perf_counter() - started

    def compare(self, name, left, right, other, runs):
        """`right` may be a list of ways to do the same, of which the fastest counts."""
        others = right if isinstance(right, list) else [right]
        sides = [(side, self.write(side)) for side in (left, *others)]
        # The sides take turns, so that a noisy moment hits all. The first turn only warms up.
        turns = [[self.time(*side) for side in sides] for _ in range(runs + 1)][1:]
        mine, *medians = map(statistics.median, zip(*turns, strict=True))
        theirs = min(medians)
        if len(others) > 1:
            other += f" at `{' '.join(others[medians.index(theirs)].options[-2:])}`"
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
    with tempfile.TemporaryDirectory() as root, contextlib.ExitStack() as stack:
        env, compared, watched = stack.enter_context(servers.running(Path(root))), [], []
        for area in AREAS:
            rows = [row for row in area.comparisons() if wanted(row[0])]
            if rows and hasattr(area, "serving"):
                env |= stack.enter_context(area.serving(Path(root)))
            compared += rows
            watched += [row for row in getattr(area, "loads", list)() if wanted(row[0])]
        bench = Bench(Path(root), env)
        for row in compared:
            bench.compare(*row)
        for row in watched:
            bench.watch(*row)


if __name__ == "__main__":
    main(sys.argv[1:])
