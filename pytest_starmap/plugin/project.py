"""What the user's project gives its starmaps: options, env files, and the hooks in conftest.py."""

from __future__ import annotations

import contextlib
import functools
import logging
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from ..engine.context import UserHooks, raised_by, told_as_theirs
from ..errors import Fault, Faults, Source, Where
from ..masking.secrets import Secrets
from ..model import Document, Fields, Task
from ..plan.credentials import Credentials, hidden_row_ids
from ..plan.library import Documents, Library
from ..report.display import Display
from ..report.failure import Reporter
from ..request import env
from ..request.toolkit import Toolkit
from . import internals


class _Extensions(NamedTuple):
    toolkit: Toolkit
    helpers: frozenset[str]  # the names that users' code adds
    ops: frozenset[str]


class Project:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        names = re.findall(r"[^,\s]+", " ".join(config.getini("starmap_secrets")))
        self.secrets = Secrets(names, not config.getoption("starmap_show_secrets"))
        self.dry = ""  # in a dry run, the word for a task that is sound
        if config.getoption("starmap_render"):
            self.dry = "RENDERED"
        elif config.getoption("starmap_validate"):
            self.dry = "VALID"
        self._extensions: dict[tuple[int, ...], _Extensions] = {}
        self._documents: Documents = {}

    def shown(self, path: Path) -> str:
        """Return a path as reports give it: from where pytest was started, if it lies in the project."""
        start = self.config.invocation_params.dir
        is_near = path.is_relative_to(start) or path.is_relative_to(self.config.rootpath)
        # On Windows there is no relative path to another drive.
        return os.path.relpath(path, start) if is_near and path.anchor == start.anchor else str(path)

    def toolkit(self, ihook: Any) -> Toolkit:
        return self._extensions_of(ihook).toolkit

    def _extensions_of(self, ihook: Any) -> _Extensions:
        """Each folder's conftest.py may add its own helpers, ops and protocols."""
        hooks = ihook.pytest_starmap_helpers, ihook.pytest_starmap_ops, ihook.pytest_starmap_protocols
        key = tuple(id(impl) for hook in hooks for impl in hook.get_hookimpls())
        if key not in self._extensions:
            try:
                # pluggy calls the nearest first, and the nearest must win.
                all_helpers, all_ops, all_protocols = (hook()[::-1] for hook in hooks)
                helpers = {name: helper for found in all_helpers for name, helper in found.items()}
                ops = {name: op for found in all_ops for name, op in found.items()}
                protocols = [
                    each
                    for found in all_protocols
                    for each in (found.values() if isinstance(found, Mapping) else found)
                ]
                calls = frozenset(f"{name}()" for name in helpers)
                self._extensions[key] = _Extensions(Toolkit(helpers, ops, protocols), calls, frozenset(ops))
            except Exception as error:
                fix = "the first two return a mapping of names to functions, and the third a list of Protocol"
                raise Fault(f"pytest_starmap_helpers, _ops or _protocols failed: {raised_by(error)}", fix) from None
        return self._extensions[key]

    def hooks(self, node: pytest.Item | pytest.Collector) -> UserHooks:
        """Return the hooks that apply where this node lies."""
        ihook = node.ihook

        def prose(test: object, role: str, text: str) -> Any:
            return ihook.pytest_starmap_prose(item=test, role=role, text=text)

        def before_request(kind: str, request: dict[str, Any], env: Any) -> None:
            ihook.pytest_starmap_before_request(kind=kind, request=request, env=env)

        def after_step(test: object, result: dict[str, Any]) -> None:
            ihook.pytest_starmap_after_step(item=test, result=result)

        def implemented(caller: Any) -> Any:
            name = f"pytest_starmap_{caller.__name__}"
            return told_as_theirs(name, caller) if getattr(ihook, name).get_hookimpls() else None

        _, helpers, ops = self._extensions_of(ihook)
        return UserHooks(implemented(prose), implemented(before_request), implemented(after_step), helpers, ops)

    @functools.cached_property
    def _given(self) -> tuple[list[Fields], Fields, Fields]:
        """The env files, the environment's variables, and the command line's pairs."""
        start, option = self.config.invocation_params.dir, self.config.getoption
        paths = [start / name for name in option("starmap_env_file")] or self.config.getini("starmap_env_file")
        files = [env.from_file(path, self.shown(path)) for path in paths]
        return files, env.from_variables(start), env.from_pairs(option("starmap_env"), start)

    def env(self, toolkit: Toolkit, document: Document | None, fixture: Fields | None = None) -> dict[str, Any]:
        files, variables, pairs = self._given
        layers = [fixture, *files, variables, pairs]
        if document and document.source.folder is None:
            layers = [*(files if self.config.getoption("starmap_env_file") else ()), pairs]
        layers.insert(0, document.env if document else None)
        for layer in filter(None, layers):
            self.secrets.learn_env(layer.data)
        return env.merged(layers, toolkit)

    def library(self, toolkit: Toolkit, document: Document | None) -> Library:
        return Library(toolkit, self.env(toolkit, document), self._documents, document)

    @functools.cached_property
    def ini(self) -> Where:
        """The place from which `starmap_setup` names its task."""
        path = self.config.inipath or self.config.rootpath / "pytest.ini"
        return Where(Source(self.shown(path), (), path.parent), 0)

    def trace_credentials(self, document: Document, library: Library) -> dict[tuple[Task, str], str]:
        """Learn what a file sends as credentials. Return other ids for the rows whose own would show a secret."""
        credentials = Credentials(document, library, self.env(library.toolkit, document), self.secrets.names)
        if "::" in (reference := self.config.getini("starmap_setup")):
            with contextlib.suppress(Fault, Faults):  # that is told when the task is to run
                credentials.read_shared_task(*library.find(reference, self.ini))
        credentials.teach(self.secrets)
        return hidden_row_ids(document, credentials, self.secrets)

    def reporter(self, item: pytest.Item | None = None) -> Reporter:
        def diff(left: Any, right: Any) -> list[str]:
            hook = item.ihook if item else self.config.hook
            for lines in hook.pytest_assertrepr_compare(config=self.config, op="==", left=left, right=right):
                return [re.sub(r"\x1b\[[\d;]*m", "", line) for line in lines]
            return []

        return Reporter(Display(self.secrets, 20 if self.config.getoption("verbose") > 1 else 1), diff)

    def mask_live_logs(self) -> None:
        """Mask the log handlers that write at once, and so never pass through a report."""

        def mask(record: logging.LogRecord) -> bool:
            if (masked := self.secrets.text(text := record.getMessage())) != text:
                record.msg, record.args = masked, ()
            if record.exc_info:
                record.exc_text = self.secrets.traceback(logging.Formatter().formatException(record.exc_info))
            return True

        for handler in internals.live_log_handlers(self.config):
            handler.addFilter(mask)
