"""Brings needed tasks along, never those that the user excluded, and keeps each file together and in order."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterable

import pytest

from . import internals
from .task import LoadedFile, TaskItem


def _needed_by(items: Iterable[pytest.Item]) -> list[TaskItem]:
    """The tasks that the items need, directly or not, and that are not among them."""
    waiting = [item for item in items if isinstance(item, TaskItem)]
    seen, found = set(waiting), []
    while waiting:
        for need in waiting.pop().needs:
            if need not in seen and not need.left_out_by:
                seen.add(need)
                found.append(need)
                waiting.append(need)
    return found


class Selection:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.offered: set[pytest.Item] = set()
        self.brought: list[TaskItem] = []

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        if unmatched := {item for item in items if isinstance(item, TaskItem) and item.left_out_by}:
            items[:] = [item for item in items if item not in unmatched]
            self.config.hook.pytest_deselected(items=list(unmatched))
        # Other plugins' hooks, which may add marks, must see every task that could run.
        items += (offered := _needed_by(items))
        self.offered = set(offered)
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Later than `modifyitems`, after which --lf and --ff still have their say."""
        selected = [item for item in session.items if item not in self.offered]
        self._mark_excluded(_needed_by(selected))
        self.brought = _needed_by(selected)
        for task in self.brought:
            task.is_brought_along = True
        internals.uncount_deselected(self.config, {*self.brought, *self.offered})
        running, ordered = {*selected, *self.brought}, []
        placed: set[LoadedFile] = set()
        for item in selected:
            if not isinstance(item, TaskItem):
                ordered.append(item)
            elif item.file not in placed:
                placed.add(item.file)
                ordered += [task for task in item.file.tasks if task in running]
        session.items[:] = ordered

    def _mark_excluded(self, tasks: list[TaskItem]) -> None:
        if not tasks:
            return
        keyword, deselected = self.config.getoption("keyword"), tuple(self.config.getoption("deselect") or ())
        by_mark = internals.matching(tasks, self.config, "")
        by_both = internals.matching(tasks, self.config, keyword) if "not" in re.split(r"[\s()]+", keyword) else by_mark
        for task in tasks:
            if task.nodeid.startswith(deselected):
                task.left_out_by = "--deselect"
            elif task not in by_both:
                task.left_out_by = "-k" if task in by_mark else "-m"

    def pytest_report_collectionfinish(self) -> list[str]:
        names = [task.name for task in self.brought]
        if not names:
            return []
        more = f" and {len(names) - 10} more" if len(names) > 10 else ""
        return [f"starmap: also running {', '.join(names[:10])}{more}, needed by the selected tasks"]
