"""What one pytest process shares among its starmaps."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NoReturn

import pytest

from ..engine.context import Host, Run, raised_by
from ..engine.outcome import Outcome
from ..errors import Fault
from ..masking.secrets import Secrets
from ..model import Document, Fields
from ..plan.library import Documents, Library
from ..protocols.base import Protocol
from ..protocols.catalog import PROTOCOLS
from ..report.display import Display
from ..report.failure import Reporter, fault_report
from ..request import env
from ..request.toolkit import Toolkit
from .entry import ITEM
from .failures import CheckFailed, StepFailed
from .nodes import StarmapFile
from .reporting import Reporting
from .selection import Selection
from .stage_fixtures import stage_fixtures
from .stages import Stages


class Runtime:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        names = re.findall(r"[^,\s]+", " ".join(config.getini("starmap_secrets")))
        self.run = Run(Secrets(names, not config.getoption("starmap_show_secrets")), config.getoption("starmap_strict"))
        self.dry = "RENDERED" if config.getoption("starmap_render") else "VALID" * config.getoption("starmap_validate")
        self.stages = Stages(self)
        self.reporting = Reporting(self)
        self._files: dict[tuple[Path, pytest.Collector], StarmapFile] = {}
        self._toolkits: dict[tuple[int, ...], Toolkit] = {}
        self._documents: Documents = {}
        for name, plugin in {
            "runtime": self,
            "stages": stage_fixtures(self.stages),
            "selection": Selection(config),
            "reporting": self.reporting,
        }.items():
            config.pluginmanager.register(plugin, f"starmap-{name}")
        config.add_cleanup(lambda: self.run.runner.close(self.run.shared.close))

    @pytest.hookimpl(trylast=True)
    def pytest_starmap_protocols(self) -> Iterable[Protocol]:
        return PROTOCOLS

    @property
    def item(self) -> pytest.Item:
        return self.config.stash[ITEM]

    def shown(self, path: Path) -> str:
        """A path as reports give it: from where pytest was started."""
        start = self.config.invocation_params.dir
        return (
            os.path.relpath(path, start)
            if path.is_relative_to(self.config.rootpath) or path.is_relative_to(start)
            else str(path)
        )

    def file_node(self, path: Path, parent: pytest.Collector) -> StarmapFile:
        """One node a file, however many arguments name it, so that its hooks run once."""
        if (path, parent) not in self._files:
            self._files[path, parent] = StarmapFile.from_parent(parent, path=path)
        return self._files[path, parent]

    def text_node(self, session: pytest.Session, name: str, data: bytes, remote: bool) -> StarmapFile:
        return StarmapFile.from_parent(
            session, path=self.config.rootpath / name, name=name, nodeid=name, text=(data, remote)
        )

    def toolkit(self, ihook: Any) -> Toolkit:
        """Each folder's conftest.py may add its own helpers, ops and protocols."""
        hooks = ihook.pytest_starmap_helpers, ihook.pytest_starmap_ops, ihook.pytest_starmap_protocols
        key = tuple(id(impl) for hook in hooks for impl in hook.get_hookimpls())
        if key not in self._toolkits:
            try:
                helpers, ops, protocols = (hook()[::-1] for hook in hooks)
                self._toolkits[key] = Toolkit(
                    {name: helper for found in helpers for name, helper in found.items()},
                    {name: op for found in ops for name, op in found.items()},
                    [each for found in protocols for each in (found.values() if isinstance(found, Mapping) else found)],
                )
            except Exception as error:
                fix = "the first two return a mapping of names to functions, and the third a list of Protocol"
                raise Fault(f"pytest_starmap_helpers, _ops or _protocols failed: {raised_by(error)}", fix) from None
        return self._toolkits[key]

    def hooks(self, ihook: Any) -> Host:
        def pytest_starmap_prose(role: str, text: str) -> Any:
            return ihook.pytest_starmap_prose(item=self.item, role=role, text=text)

        def pytest_starmap_before_request(kind: str, request: dict[str, Any], env: Any) -> None:
            ihook.pytest_starmap_before_request(kind=kind, request=request, env=env)

        def pytest_starmap_after_step(result: dict[str, Any]) -> None:
            ihook.pytest_starmap_after_step(item=self.item, result=result)

        callers: Any = (pytest_starmap_prose, pytest_starmap_before_request, pytest_starmap_after_step)
        return Host(
            lambda name: None, *(call if getattr(ihook, call.__name__).get_hookimpls() else None for call in callers)
        )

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
            self.run.secrets.learn(layer.data)
        return env.merged(layers, toolkit)

    def library(self, toolkit: Toolkit, document: Document | None) -> Library:
        return Library(toolkit, self.env(toolkit, document), self._documents, document)

    def check_options(self) -> None:
        try:
            self.env(self.toolkit(self.config.hook), None)
            self.reporting.make_evidence_folder()
        except Fault as fault:
            raise pytest.UsageError(fault_report([fault], self.reporter().display)) from None

    def reporter(self) -> Reporter:
        def diff(left: Any, right: Any) -> list[str]:
            for lines in self.item.ihook.pytest_assertrepr_compare(config=self.config, op="==", left=left, right=right):
                return [re.sub(r"\x1b\[[\d;]*m", "", line) for line in lines]
            return []

        return Reporter(Display(self.run.secrets, 20 if self.config.getoption("verbose") > 1 else 1), diff)

    def fail(self, outcomes: list[Outcome], in_call: bool = False) -> NoReturn:
        __tracebackhide__ = True
        only_checks = all(
            problem.kind == "check" and outcome.role.startswith(("body", "rule"))
            for outcome in outcomes
            for problem in outcome.problems
        )
        raise (CheckFailed if in_call and only_checks else StepFailed)(self.reporter().blocks(outcomes)) from None

    def fail_in_cleanup(self, outcomes: list[Outcome]) -> None:
        if self.reporting.is_ending:
            # Raising now would break off pytest's own last steps, such as writing the JUnit file.
            self.run.journal.interrupted += outcomes
        elif outcomes:
            self.fail(outcomes)
