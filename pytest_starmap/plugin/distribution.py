"""All that we do with pytest-xdist, much of which it does not document. The tests fail if any of it changes."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import pytest
from xdist.scheduler import LoadScheduling, LoadScopeScheduling

from . import internals
from .claims import is_starmap
from .coverage import coverage_report
from .options import jobs_of
from .signals import Signals

_KEEPS_FILES = ("load", "loadfile", "loadscope", "loadgroup", "each")


@functools.lru_cache(maxsize=1024)
def _is_starmap(name: str, config: pytest.Config) -> bool:
    # A file outside the rootdir has an id relative to the argument that named it, or none at all.
    return not name or is_starmap(config.rootpath / name, config) or name.startswith("<")


def _file_of(nodeid: str) -> str:
    return nodeid.partition("::")[0]


def _files_to_queue(config: pytest.Config, files: int, workers: int) -> int:
    """Return how many files a worker should hold: enough to overlap, but no more than its share."""
    return min(jobs_of(config) + 1, -(-files // workers)) if jobs_of(config) > 1 else 0


class _WholeFiles(LoadScheduling):  # type: ignore[misc]
    """xdist's default scheduler, except that a chunk never ends inside a starmap, and holds enough to overlap."""

    @functools.cached_property
    def _files(self) -> list[str]:
        return [_file_of(nodeid) for nodeid in self.collection]

    @functools.cached_property
    def _wanted(self) -> int:
        return _files_to_queue(self.config, len(set(self._files)), len(self.nodes))

    def _send_tests(self, node: Any, num: int) -> None:
        files, pending = self._files, self.pending
        held = {files[index] for index in (*self.node2pending[node], *pending[:num])} if self._wanted else set()
        while num < len(pending) and _is_starmap(name := files[pending[num]], self.config):
            if not (num and name == files[pending[num - 1]]) and len(held) >= self._wanted:
                break
            held.add(name)
            num += 1
        super()._send_tests(node, num)

    def check_schedule(self, node: Any, duration: float = 0) -> None:
        if self.pending and self._wanted and not node.shutting_down:
            self._send_tests(node, 0)
        super().check_schedule(node, duration)


def _with_files_to_overlap(scheduler: Any, config: pytest.Config) -> Any:
    """Make a scheduler that sends one file at a time send enough to overlap."""
    reschedule = scheduler._reschedule

    @functools.cache
    def wanted() -> int:
        return _files_to_queue(config, len(set(map(_file_of, scheduler.collection))), len(scheduler.nodes))

    def top_up(node: Any) -> None:
        while scheduler.workqueue and node in scheduler.registered_collections and not node.shutting_down:
            if sum(not all(unit.values()) for unit in scheduler.assigned_work[node].values()) >= wanted():
                break
            scheduler._assign_work_unit(node)
        reschedule(node)

    scheduler._reschedule = top_up
    return scheduler


class Controller:
    """A plugin for the process that the user started, which runs no test itself."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.signals = Signals(self._on_signal)
        self.channels: list[Any] = []  # one to each worker
        self.failures = 0
        config.add_cleanup(self.signals.release)
        coverage_report(config)  # It gathers the workers' tallies.

    def pytest_configure_node(self, node: Any) -> None:
        self.channels.append(node.gateway.newchannel())
        node.workerinput["starmap_stop"] = self.channels[-1]

    @pytest.hookimpl(wrapper=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> Any:
        scheduler = yield
        if type(scheduler) is LoadScheduling:
            return _WholeFiles(config, log)
        overlaps = isinstance(scheduler, LoadScopeScheduling) and jobs_of(config) > 1
        return _with_files_to_overlap(scheduler, config) if overlaps else scheduler

    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        has_starmaps = any(_is_starmap(name, self.config) for name in set(map(_file_of, ids)))
        if has_starmaps and (mode := self.config.getoption("dist")) not in _KEEPS_FILES:
            raise pytest.UsageError(
                f"--dist {mode} would split a starmap between workers, but its tasks must run together and in order; "
                f"use one of: {', '.join(_KEEPS_FILES)}"
            )
        if has_starmaps or self.config.getini("starmap_setup"):
            self.signals.take()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """After -x, xdist lets the other workers finish all that they hold, which is many files if those overlap."""
        if report.failed:
            self.failures += 1
            if self.failures == self.config.getoption("maxfail"):
                self._stop_workers(f"stopping after {self.failures} failures", is_signal=False)

    def _on_signal(self, reason: str, count: int) -> None:
        """Stop the workers, and go on taking their reports while they clean up."""
        if count > 1:
            raise KeyboardInterrupt(reason)
        internals.outlive_terminal(self.config)
        distributor: Any = self.config.pluginmanager.getplugin("dsession")
        distributor.shouldstop = distributor.shouldstop or reason
        # By way of its queue, since this thread may be in the middle of writing to a worker.
        distributor.worker_starmap_stop = lambda: self._stop_workers(reason, is_signal=True)
        # Another thread puts it, since a signal handler may run while its own thread holds the queue's lock.
        threading.Thread(target=distributor.queue.put, args=(("starmap_stop", {}),), daemon=True).start()

    def _stop_workers(self, reason: str, is_signal: bool) -> None:
        for channel in self.channels:
            with contextlib.suppress(OSError):  # that worker has gone
                channel.send((reason, is_signal))


def listen_for_stop(config: pytest.Config, on_stop: Callable[[str, bool], None]) -> None:
    """In a worker: have `on_stop` called, on another thread, with the reason and whether that is a signal."""
    workerinput: dict[str, Any] = config.workerinput  # type: ignore[attr-defined]
    if channel := workerinput.get("starmap_stop"):
        channel.setcallback(lambda message: on_stop(*message))


def _interactor(config: pytest.Config) -> Any:
    return next(plugin for plugin in config.pluginmanager.get_plugins() if type(plugin).__name__ == "WorkerInteractor")


def queued_items(session: pytest.Session) -> list[pytest.Item]:
    """In a worker: return the tests that it will run after the present one."""
    interactor = _interactor(session.config)
    waiting = getattr(interactor, "torun", None)
    if waiting is None:  # before xdist 3.2, where a worker's files therefore don't overlap
        return []
    is_plain_queue = not hasattr(waiting, "lock")  # before xdist 3.7
    with waiting.mutex if is_plain_queue else waiting.lock() as queue:
        indices = [getattr(interactor, "nextitem_index", None), *(waiting.queue if is_plain_queue else queue)]
    return [session.items[index] for index in indices if isinstance(index, int)]


def speak_for(item: pytest.Item) -> None:
    """In a worker: allow reports on this test, out of its turn."""
    _interactor(item.config).item_index = item.session.items.index(item)
