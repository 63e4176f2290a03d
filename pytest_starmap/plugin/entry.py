"""The hooks that every pytest run calls. They load the rest only when there is a starmap to run."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from . import hookspecs
from .claims import NAMED_FILES, is_starmap
from .lazy import RUNTIME, runtime_of
from .options import jobs_of, refuse_lost_ini

if TYPE_CHECKING:
    from .sources import Sources

_SOURCES: pytest.StashKey[Sources] = pytest.StashKey()


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    refuse_lost_ini(config)
    if config.getoption("starmap_code") and not config.getoption("help"):
        from .sources import Sources

        sources = config.stash[_SOURCES] = Sources(config)
        config.stash[NAMED_FILES] = sources.paths


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    # A bad option is told once, not once a file.
    jobs_of(config)
    if any(config.getoption(f"starmap_{name}") for name in ("env", "env_file", "evidence", "html")):
        runtime_of(config).check_options()
    if config.pluginmanager.has_plugin("dsession"):
        from .distribution import Controller

        config.pluginmanager.register(Controller(config), "starmap-controller")


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Generator[None, list[Any], list[Any]]:
    found = yield
    if not is_starmap(file_path, parent.config):
        return found
    # Other plugins' nodes are dropped, since doctest claims any .txt or .rst file that the command line names.
    return [runtime_of(parent.config).file_node(file_path, parent)]


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtestloop(session: pytest.Session) -> Generator[None, object, object]:
    stash = session.config.stash
    if RUNTIME in stash:
        stash[RUNTIME].ending.begin(session)
    try:
        result = yield
    except BaseException as error:
        if RUNTIME not in stash or not stash[RUNTIME].ending.end(session, error):
            raise
        return True
    if RUNTIME in stash:
        stash[RUNTIME].ending.end(session, None)
    return result


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    if _SOURCES in node.config.stash:
        node.workerinput["starmap_code"] = node.config.stash[_SOURCES].for_workers()
