"""The hooks that every pytest run calls. They load the rest only when there is a starmap to run."""

from __future__ import annotations

import gc
from collections.abc import Generator, Sequence
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

import pytest

from . import hookspecs
from .options import refuse_lost_ini

if TYPE_CHECKING:
    from .runtime import Runtime
    from .sources import Sources

ITEM = pytest.StashKey[pytest.Item]()
SOURCES: pytest.StashKey[Sources] = pytest.StashKey()
_RUNTIME: pytest.StashKey[Runtime] = pytest.StashKey()


def runtime_of(config: pytest.Config) -> Runtime:
    if _RUNTIME not in config.stash:
        from ..memory import RareCollections
        from .loading import skip_assert_rewriting

        skip_assert_rewriting(config)
        with RareCollections():
            from .runtime import Runtime

        config.stash[_RUNTIME] = Runtime(config)
    return config.stash[_RUNTIME]


def is_starmap(path: PurePath, config: pytest.Config) -> bool:
    if SOURCES in config.stash and path in config.stash[SOURCES].paths:
        return True
    return any(path.match(glob) for glob in config.getini("starmap_files"))


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    # Undoes the freeze of collection. It is booked first to run last, after pytest's own closing collections.
    config.add_cleanup(lambda: gc.unfreeze() if _RUNTIME in config.stash else None)
    refuse_lost_ini(config)
    if config.getoption("starmap_code") and not config.getoption("help"):
        from .sources import Sources

        config.stash[SOURCES] = Sources(config)


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    # A bad option is told once, not once a file.
    if any(session.config.getoption(f"starmap_{name}") for name in ("env", "env_file", "evidence")):
        runtime_of(session.config).check_options()


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Generator[None, list[Any], list[Any]]:
    found = yield
    # Alone, since doctest claims any .txt or .rst file that is named on the command line.
    return [runtime_of(parent.config).file_node(file_path, parent)] if is_starmap(file_path, parent.config) else found


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    item.config.stash[ITEM] = item


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    if SOURCES in node.config.stash:
        node.workerinput["starmap_code"] = node.config.stash[SOURCES].for_workers()


@pytest.hookimpl(optionalhook=True, wrapper=True)
def pytest_xdist_make_scheduler(config: pytest.Config, log: Any) -> Generator[None, Any, Any]:
    from .distribution import keeping_files_whole

    return keeping_files_whole((yield), config, log)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_node_collection_finished(node: Any, ids: Sequence[str]) -> None:
    from .distribution import refuse_splitting

    refuse_splitting(node.config, ids)
