"""All that we use of pytest beyond its documented API. The tests run on the oldest and the newest pytest for this."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import pytest

from ..report.failure import Block


@functools.cache
def _sample() -> Any:
    try:
        raise AssertionError
    except AssertionError as error:
        return pytest.ExceptionInfo.from_exception(error).getrepr(style="short")


def failure_repr(blocks: list[Block]) -> Any:
    """pytest's own kind of report, so that colours, --tb=line, JUnit and xdist all treat it as usual."""
    sample = _sample()
    (frame,) = sample.reprtraceback.reprentries

    def located(block: Block, message: str) -> Any:
        assert block.where is not None
        return dataclasses.replace(
            sample.reprcrash, path=block.where.source.name, lineno=block.where.line, message=message
        )

    entries = [
        dataclasses.replace(frame, lines=block.lines, reprfileloc=located(block, block.label))
        if block.where
        else dataclasses.replace(frame, lines=block.lines, reprfileloc=None, style="value")
        for block in blocks
    ]
    traceback = dataclasses.replace(sample.reprtraceback, reprentries=entries)
    return type(sample)([(traceback, located(blocks[0], "\n".join(blocks[0].errors)), None)])


def masked_repr(part: Any, mask: Callable[[str], str]) -> Any:
    """Mask each string in a report that pytest made, keeping its structure."""
    if isinstance(part, str):
        return mask(part)
    if type(part) in (list, tuple):
        return type(part)(masked_repr(inner, mask) for inner in part)
    if dataclasses.is_dataclass(part):
        for name, inner in list(vars(part).items()):
            object.__setattr__(part, name, masked_repr(inner, mask))
    return part


def fixture_info(item: pytest.Function) -> Any:
    """Tasks with the same fixtures share it, as the items of a parametrized test do."""
    return item._fixtureinfo


def fixture_definition(info: Any, name: str) -> Any:
    return (info.name2fixturedefs.get(name) or [None])[-1]


def finish_fixture(definition: Any, request: Any) -> None:
    """End a session fixture before the session ends."""
    definition.finish(request)


class _Quiet:
    """A config with other -k and -m expressions, which tells nobody what they deselect."""

    def __init__(self, config: pytest.Config, keyword: str) -> None:
        self._config = config
        self.option = SimpleNamespace(keyword=keyword, markexpr=config.getoption("markexpr"))
        self.hook = SimpleNamespace(pytest_deselected=lambda items: None)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._config, name)


def matching(items: Sequence[pytest.Item], config: pytest.Config, keyword: str) -> set[pytest.Item]:
    """The items that pass the run's -m and this -k, by pytest's own rules."""
    kept = list(items)
    marks: Any = config.pluginmanager.getplugin("mark")
    marks.pytest_collection_modifyitems(kept, _Quiet(config, keyword))
    return set(kept)


def uncount_deselected(config: pytest.Config, items: set[pytest.Item]) -> None:
    terminal: Any = config.pluginmanager.getplugin("terminalreporter")
    if terminal and "deselected" in terminal.stats:
        terminal.stats["deselected"] = [item for item in terminal.stats["deselected"] if item not in items]
        if not terminal.stats["deselected"]:
            del terminal.stats["deselected"]


def live_log_handlers(config: pytest.Config) -> list[Any]:
    """Those that write at once, before a report could be masked."""
    logging = config.pluginmanager.getplugin("logging-plugin")
    return [getattr(logging, name) for name in ("log_cli_handler", "log_file_handler") if hasattr(logging, name)]
