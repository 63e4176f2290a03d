"""API and protocol tests written in Markdown, run by pytest."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import Fault
    from .plugin.api import Starmap
    from .plugin.failures import StarmapError, StarmapWarning
    from .protocols.base import BrokeOff, Exchange, Field, Protocol

__all__ = ["BrokeOff", "Exchange", "Fault", "Field", "Protocol", "Starmap", "StarmapError", "StarmapWarning"]
_HOMES = {
    "Fault": "errors",
    "Starmap": "plugin.api",
    "StarmapError": "plugin.failures",
    "StarmapWarning": "plugin.failures",
}


def __getattr__(name: str) -> Any:
    # Every pytest run imports this package, so nothing loads until it is asked for.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'protocols.base')}"), name)
