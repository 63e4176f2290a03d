"""Imports the rest of this package from its ordinary bytecode."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder

import pytest

_OURS = __name__.partition(".")[0] + "."


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith(_OURS) else None


def skip_assert_rewriting(config: pytest.Config) -> None:
    """pytest compiles a plugin's modules anew to rewrite their asserts, which costs each fresh CI machine 0.1 s."""
    sys.meta_path.insert(0, finder := _Finder())
    config.add_cleanup(lambda: sys.meta_path.remove(finder))
