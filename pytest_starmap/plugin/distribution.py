"""Keeps each starmap on one xdist worker."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import pytest
from xdist.scheduler import LoadScheduling

from .entry import is_starmap

_KEEPS_FILES = ("load", "loadfile", "loadscope", "loadgroup", "each")


@functools.lru_cache(maxsize=1024)
def _is_starmap(name: str, config: pytest.Config) -> bool:
    # A file outside the rootdir has an id relative to the argument that named it, or none at all.
    return not name or is_starmap(config.rootpath / name, config) or name.startswith("<")


class _WholeFiles(LoadScheduling):  # type: ignore[misc]
    """xdist's default, except that a chunk never ends inside a starmap. `_send_tests` is not documented."""

    def _send_tests(self, node: Any, num: int) -> None:
        def file_at(position: int) -> str:
            return str(self.collection[self.pending[position]].partition("::")[0])

        if 0 < num < len(self.pending) and _is_starmap(last := file_at(num - 1), self.config):
            while num < len(self.pending) and file_at(num) == last:
                num += 1
        super()._send_tests(node, num)


def keeping_files_whole(scheduler: Any, config: pytest.Config, log: Any) -> Any:
    return _WholeFiles(config, log) if type(scheduler) is LoadScheduling else scheduler


def refuse_splitting(config: pytest.Config, ids: Sequence[str]) -> None:
    mode = config.getoption("dist")
    if mode not in _KEEPS_FILES and any(_is_starmap(nodeid.partition("::")[0], config) for nodeid in ids):
        raise pytest.UsageError(
            f"--dist {mode} would split a starmap between workers, but its tasks must run together and in order; "
            f"use one of: {', '.join(_KEEPS_FILES)}"
        )
