"""All that we use of pytest beyond its documented API. The tests run on the oldest and the newest pytest for this."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Sequence
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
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


class _FlatId(pytest.Item):
    """Passes the id as plain text. pytest 9.2 would otherwise miss a name with brackets under --lf."""

    def __init__(self, name: str, parent: pytest.Collector, **kwargs: Any) -> None:
        super().__init__(name, parent, **{**kwargs, "nodeid": f"{parent.nodeid}::{name}"})


class FlatFunction(pytest.Function, _FlatId):
    """A test function whose id is its parent's and its own name."""


class BareClass(pytest.Class):
    """A node that gives class scope to the tests under it, without a Python class."""

    obj = None

    def newinstance(self) -> None:
        return None


class BareModule(pytest.Module):
    """A node that gives module scope to the tests under it, without importing its file."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.obj = ModuleType(self.path.name)
        self.obj.__file__ = str(self.path)


def sharing_fixtures(item: pytest.Function) -> dict[str, Any]:
    """Return the arguments for another item with the same fixtures, as the items of a parametrized test have."""
    return {"callobj": item.obj, "fixtureinfo": item._fixtureinfo}


def item_using(names: Sequence[str], beside: pytest.Function) -> pytest.Function:
    """Return an item that is never run, whose `fixturenames` are these and all that they need."""
    function = pytest.mark.usefixtures(*names)(lambda: None) if names else lambda: None
    assert beside.parent is not None
    return pytest.Function.from_parent(beside.parent, name="hooks", callobj=function)


def fixture_definition(item: pytest.Function, name: str) -> Any:
    """Return the definition that the item will get for a fixture's name, or None."""
    definitions = item._fixtureinfo.name2fixturedefs.get(name)
    return definitions[-1] if definitions else None


def request_of(item: pytest.Item) -> pytest.FixtureRequest | None:
    """Return the `request` of a test that is running."""
    return getattr(item, "_request", None) or None


def item_of(request: pytest.FixtureRequest) -> pytest.Item:
    """Return the test for which a fixture of any scope is being set up."""
    return request._pyfuncitem


def has_fixtures_left(session: pytest.Session) -> bool:
    return bool(session._setupstate.stack)


def tear_down_all(session: pytest.Session) -> None:
    session._setupstate.teardown_exact(None)


def evaluate_marks(item: pytest.Item) -> None:
    """Have pytest note the item's `xfail` mark, as it does when it sets the item up."""
    skipping: Any = item.config.pluginmanager.getplugin("skipping")
    skipping.pytest_runtest_setup(item)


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
    """Return the log handlers that write at once, before a report could be masked."""
    logging = config.pluginmanager.getplugin("logging-plugin")
    return [getattr(logging, name) for name in ("log_cli_handler", "log_file_handler") if hasattr(logging, name)]


def report_log_handler(config: pytest.Config) -> Any:
    """Return the handler that fills "Captured log", or None."""
    return getattr(config.pluginmanager.getplugin("logging-plugin"), "report_handler", None)


def writes_to_terminal(config: pytest.Config) -> bool:
    return bool(getattr(config.pluginmanager.getplugin("terminalreporter"), "isatty", False))


def write_uncaptured(config: pytest.Config, text: str) -> None:
    """Write to the terminal in the middle of a test, unknown to pytest's count of the line's width."""
    capture: Any = config.pluginmanager.getplugin("capturemanager")
    with capture.global_and_fixture_disabled() if capture else contextlib.nullcontext():
        file = config.get_terminal_writer()._file
        file.write(text)
        file.flush()


class _MayBeGone:
    """A file that drops what it can't write."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def write(self, text: str) -> None:
        with contextlib.suppress(OSError):
            self._file.write(text)

    def flush(self) -> None:
        with contextlib.suppress(OSError):
            self._file.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def outlive_terminal(config: pytest.Config) -> None:
    """Let the reports reach JUnit even if the signal that stops the run has closed the terminal, or ended `tee`."""
    if config.pluginmanager.has_plugin("terminalreporter"):
        writer: Any = config.get_terminal_writer()
        writer._file = _MayBeGone(writer._file)
