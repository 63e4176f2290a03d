"""Puts the parts of the plugin together, once a run has a starmap."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import pytest

from ..errors import Fault
from ..protocols.base import Protocol
from ..protocols.catalog import PROTOCOLS
from ..report.failure import fault_report
from .ahead import Ahead
from .coverage import coverage_report
from .driver import Driver
from .ending import Ending
from .nodes import StarmapFile
from .options import jobs_of
from .project import Project
from .reporting import Reporting
from .runs import Runs
from .selection import Selection
from .stage_fixtures import Entrances, stage_fixtures


class Runtime:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.project = Project(config)
        keeps_outcomes = any(config.getoption(f"starmap_{name}") for name in ("evidence", "render", "html"))
        self.driver = Driver(self.project, keeps_outcomes)
        if not self.project.dry:
            coverage_report(config).contracts = self.driver.session.contracts
        self.runs = Runs(self.driver)
        self.reporting = Reporting(self.driver)
        jobs = jobs_of(config)
        ahead = Ahead(self.runs, jobs) if jobs > 1 and not self.project.dry else None
        self.ending = Ending(self.driver, ahead)
        self._files: dict[tuple[Path, pytest.Collector], StarmapFile] = {}
        config.pluginmanager.register(stage_fixtures(Entrances(self.runs, ahead)), "starmap-stages")
        for plugin in filter(None, (self, self.driver, Selection(config), self.reporting, ahead, self.ending)):
            config.pluginmanager.register(plugin, f"starmap-{type(plugin).__name__.lower()}")
        if config.getoption("starmap_html"):
            from .html import HtmlReport

            page = HtmlReport(self.driver)
            config.pluginmanager.register(page, "starmap-html")
            self.reporting.listeners.append(page.describe)

    @pytest.hookimpl(trylast=True)
    def pytest_starmap_protocols(self) -> Iterable[Protocol]:
        return PROTOCOLS

    def file_node(self, path: Path, parent: pytest.Collector) -> StarmapFile:
        """Return the one node of a file, however many arguments name it, so that its hooks run once."""
        if (path, parent) not in self._files:
            self._files[path, parent] = StarmapFile.from_parent(parent, path=path, driver=self.driver)
        return self._files[path, parent]

    def text_node(self, session: pytest.Session, name: str, data: bytes, remote: bool) -> StarmapFile:
        path = self.config.rootpath / name
        return StarmapFile.from_parent(
            session, path=path, name=name, nodeid=name, driver=self.driver, text=(data, remote)
        )

    def check_options(self) -> None:
        try:
            self.project.env(self.project.toolkit(self.config.hook), None)
            self.reporting.make_evidence_folder()
        except Fault as fault:
            raise pytest.UsageError(fault_report([fault], self.project.reporter().display)) from None
