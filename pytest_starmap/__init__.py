"""API and protocol tests written in Markdown, run by pytest."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .errors import Fault
    from .plugin.api import Starmap
    from .plugin.failures import StarmapError, StarmapWarning
    from .protocols.base import BrokeOff, Exchange, Field, Protocol
    from .protocols.net import blaming_server
    from .protocols.streams import Stream
    from .protocols.tables import standard_fields
    from .protocols.tls import tls_context
    from .values.data import Headers

__all__ = [
    "BrokeOff",
    "Exchange",
    "Fault",
    "Field",
    "Headers",
    "Protocol",
    "Starmap",
    "StarmapError",
    "StarmapWarning",
    "Stream",
    "blaming_server",
    "standard_fields",
    "tls_context",
]
_HOMES = {
    "BrokeOff": "protocols.base",
    "Exchange": "protocols.base",
    "Fault": "errors",
    "Field": "protocols.base",
    "Headers": "values.data",
    "Protocol": "protocols.base",
    "Starmap": "plugin.api",
    "StarmapError": "plugin.failures",
    "StarmapWarning": "plugin.failures",
    "Stream": "protocols.streams",
    "blaming_server": "protocols.net",
    "standard_fields": "protocols.tables",
    "tls_context": "protocols.tls",
}


def __getattr__(name: str) -> Any:
    # Every pytest run imports this package, so nothing loads until it is asked for.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
