"""The ops, helpers and protocols that the command knows: the built-in ones, since it loads no pytest plugin."""

from __future__ import annotations

import functools

from ..protocols.catalog import PROTOCOLS
from ..request.toolkit import Toolkit


@functools.cache
def built_in_toolkit() -> Toolkit:
    return Toolkit({}, {}, PROTOCOLS)
