"""Which files can't run ahead of pytest, and why; and what pytest will make of the others' marks."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import Any

import pytest

from ..model import Script
from .failures import CheckFailed
from .task import LoadedFile, TaskItem

OWN_FIXTURES = ("request", "starmap_loop", "starmap_round", "starmap_item")
_OPTIONS = {
    "setuponly": "--setup-only",
    "usepdb": "--pdb",
    "trace": "--trace",
    "stepwise": "--sw",  # It resumes at the latest failure, so one that ran ahead would hide the first.
    "reruns": "--reruns",
    "force_reruns": "--force-reruns",
    "retries": "--retries",
}
_UNDERSTOOD_MARKS = ("skip", "usefixtures", "xdist_group", "timeout")
# pytest itself, and the installed plugins that are known not to skip a task when they set it up.
_NEVER_SKIP = {"_pytest", "pytest_starmap", "pytest_asyncio", "anyio", "pytest_randomly", "pytest_cov"}


def run_obstacle(config: pytest.Config) -> str:
    """Return why no file of this run can go ahead, if that is so."""
    for name, option in _OPTIONS.items():
        if config.getoption(name, None):
            return f"{option} needs each test to run while pytest is at it"
    if config.pluginmanager.has_plugin("rerunfailures") and config.getini("reruns") not in ("", "0", None, 0):
        return "the ini `reruns` needs each test to run while pytest is at it"
    return ""


def file_obstacle(file: LoadedFile, tasks: list[TaskItem], definitions: dict[str, Any]) -> str:
    """Return why this file must run in its turn, if it must. `definitions` are those of all its fixtures."""
    for name, definition in definitions.items():
        if definition is None or definition.params is not None:
            return f"the fixture `{name}` can't be set up early"
        if definition.scope != "session":
            return f"the fixture `{name}` has {definition.scope} scope"
    for task in tasks:
        for mark in task.iter_markers():
            if not _is_understood(mark):
                return f"the mark `{mark.name}` can't be evaluated early"
    if file.node.ihook.pytest_starmap_prose.get_hookimpls() and any(script.prose for script in _scripts(file, tasks)):
        return "pytest_starmap_prose may give steps that need fixtures"
    if any(timeout_of(task)[0] for task in tasks) and file.library.usage(*_scripts(file, tasks)).fixtures:
        return "pytest-timeout would count the time of its `call` against other tasks, which wait for the same thread"
    return next(_hooks_around_tests(file), "")


def _is_understood(mark: pytest.Mark) -> bool:
    if mark.name == "skipif":
        return "condition" not in mark.kwargs and all(isinstance(condition, bool) for condition in mark.args)
    if mark.name == "xfail":
        return mark.kwargs.get("raises") is CheckFailed
    # A mark with arguments tells some plugin to do something.
    return mark.name in _UNDERSTOOD_MARKS or not (mark.args or mark.kwargs or mark.name == "flaky")


def _scripts(file: LoadedFile, tasks: Iterable[TaskItem]) -> Iterator[Script]:
    yield from file.document.hooks.values()
    for task in {item.planned.task for item in tasks}:
        yield from filter(None, (task.prefix, task.body, task.suffix, task.rule))


def _hooks_around_tests(file: LoadedFile) -> Iterator[str]:
    """Yield the hooks that may skip a test at the last moment, or that must run just before or after it."""
    ihook, manager = file.node.ihook, file.node.config.pluginmanager
    installed_packages = {_package(plugin) for plugin, _ in manager.list_plugin_distinfo()}
    for name in ("protocol", "setup", "call", "teardown"):
        for each in getattr(ihook, f"pytest_runtest_{name}").get_hookimpls():
            package = each.function.__module__.partition(".")[0]
            if package in _NEVER_SKIP:
                continue
            is_installed = package in installed_packages
            # Installed plugins wrap these hooks to measure and report. They skip in a plain pytest_runtest_setup.
            if not is_installed or (name == "setup" and not (each.wrapper or each.hookwrapper)):
                owner = package if is_installed else os.path.basename(each.function.__code__.co_filename)
                effect = "clean up after" if name == "teardown" else "skip"
                yield f"pytest_runtest_{name} of {owner} may {effect} a task"


def _package(plugin: object) -> str:
    return str(getattr(plugin, "__name__", type(plugin).__module__)).partition(".")[0]


def is_skipped(task: TaskItem) -> bool:
    conditions = (
        not (mark.args or mark.kwargs.keys() - {"reason"}) or True in mark.args for mark in task.iter_markers("skipif")
    )
    return task.get_closest_marker("skip") is not None or any(conditions)


def timeout_of(task: TaskItem) -> tuple[float, bool]:
    """Return the seconds that pytest-timeout allows, or 0, and whether they cover set-up and teardown too."""
    config = task.config
    if not hasattr(config.option, "timeout_method"):
        return 0, False
    mark = task.get_closest_marker("timeout")
    stated = [*mark.args[:1], mark.kwargs.get("timeout")] if mark else []
    stated += [config.option.timeout, os.environ.get("PYTEST_TIMEOUT"), config.getini("timeout")]
    func_only = (mark.kwargs if mark else {}).get("func_only", config.getini("timeout_func_only"))
    return next((float(seconds) for seconds in stated if seconds not in (None, "")), 0), not func_only
