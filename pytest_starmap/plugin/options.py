"""Command-line options and ini keys."""

from __future__ import annotations

import argparse
import itertools
import os
import re
from pathlib import Path

import pytest

_TAKE_PATHS = ("--starmap-code", "--starmap-env-file", "--starmap-evidence", "--starmap-html")
_INI_NAMES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number from 1")
    return int(text)


def _regex(text: str) -> str:
    try:
        return re.compile(text).pattern
    except re.error as error:
        raise argparse.ArgumentTypeError(f"not a valid regular expression: {error}") from None


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("starmap", "starmaps (*.star.md)").addoption
    for name, metavar, text in (
        ("code", "SOURCE", "also run this file of any name, - (standard input), inline:TEXT or an http(s) URL"),
        ("env", "KEY=VALUE", "set a value of the run's env; a.b=... nests"),
        ("env-file", "FILE", "read the run's env from a YAML, JSON or dotenv file"),
    ):
        add(f"--starmap-{name}", action="append", default=[], metavar=metavar, help=f"{text} (repeatable)")
    add("--starmap-repeat", type=_count, metavar="N", help="rounds of each file, in place of its cfg's")
    add("--starmap-attempts", type=_count, metavar="N", help="most tries of a task, in place of its file's")
    add("--starmap-jobs", type=_count, metavar="N", help="most files to run at once in each process")
    add("--starmap-pattern", type=_regex, metavar="REGEX", help="run only tasks whose name has a match")
    add("--starmap-evidence", metavar="DIR", help="write one JSON file for each item, with all its steps")
    add("--starmap-html", metavar="FILE", help="write the run as one HTML page: failures, timeline and coverage")
    for name, text in (
        ("render", "print each final request, and send nothing"),
        ("validate", "check every field and variable, and send nothing"),
        ("strict", "make UNCHECKED, and prose that is not executed, an error"),
        ("update", "write the snapshots of `matches` that are missing or differ"),
        ("show-secrets", "turn masking off"),
    ):
        add(f"--starmap-{name}", action="store_true", help=text)
    parser.addini("starmap_files", "globs of the files that are starmaps", "args", ["*.star.md"])
    parser.addini("starmap_env_file", "env files, unless --starmap-env-file is given", "paths", [])
    parser.addini("starmap_setup", "FILE::TASK to run once a process; its extracts and cookies hold everywhere")
    parser.addini("starmap_jobs", "most files to run at once, unless --starmap-jobs is given", default="1")
    parser.addini("starmap_secrets", "more names whose values are masked", "args", [])


def jobs_of(config: pytest.Config) -> int:
    try:
        return config.getoption("starmap_jobs") or _count(str(config.getini("starmap_jobs")).strip())
    except (argparse.ArgumentTypeError, TypeError):
        fix = 'in TOML, put it in quotes: starmap_jobs = "8"'
        raise pytest.UsageError(f"the ini `starmap_jobs` must be a whole number from 1; {fix}") from None


def refuse_lost_ini(config: pytest.Config) -> None:
    """pytest picks its ini file before it knows our options, and takes a path after one for a place to test."""
    start, words = config.invocation_params.dir, itertools.pairwise(map(str, config.invocation_params.args))
    loose = [(option, value) for option, value in words if option in _TAKE_PATHS and os.path.exists(start / value)]
    if not loose or config.getoption("inifilename"):
        return
    tested = [os.path.abspath(start / path.partition("::")[0]) for path in config.getoption("file_or_dir")]
    common = Path(os.path.commonpath(tested or [start]))
    for folder in (common, *common.parents):
        if config.inipath and folder == config.inipath.parent:
            return
        for name in _INI_NAMES:
            if (folder / name).is_file() and b"pytest" in name.encode() + (folder / name).read_bytes():
                fix = " ".join(map("=".join, loose))
                raise pytest.UsageError(
                    f"pytest took an option's value for a test path, and so did not read {folder / name}\n"
                    f"  fix: join the value to its option: {fix}"
                )
