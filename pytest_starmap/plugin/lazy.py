"""Loads the engine when a run first needs it, so that a run without starmaps pays next to nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from .runtime import Runtime

RUNTIME: pytest.StashKey[Runtime] = pytest.StashKey()


def runtime_of(config: pytest.Config) -> Runtime:
    if RUNTIME not in config.stash:
        from .runtime import Runtime

        config.stash[RUNTIME] = Runtime(config)
    return config.stash[RUNTIME]
