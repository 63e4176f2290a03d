"""A protocol is a table of fields and one async function, which works on an Exchange."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import time
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from .. import limits
from ..errors import Fault, Where, read_bytes
from ..templates.scope import Scope
from ..values.data import Lazy
from .cookies import Jar

ErrorType = Literal["dns", "connect", "tls", "timeout", "protocol", "limit"]


class BrokeOff(Exception):
    """The exchange did not complete. This becomes the result's `error`."""

    def __init__(self, type: ErrorType, message: str) -> None:
        super().__init__(message)
        self.type = type
        self.message = message


@dataclass(frozen=True)
class Field:
    """A request field. `check(name, value)` returns the value to use, or raises Fault."""

    check: Callable[[str, Any], Any] = lambda name, value: value
    default: Any = None
    required: bool = False
    choices: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()  # if given, the only values of `action` that use it


@dataclass(frozen=True, eq=False)
class Protocol:
    """`response` maps the response's fields to None, or to the fields inside them.

    `schemes` maps URL schemes to the fields that they imply. `prepare` finishes the request without
    sending, so dry runs call it too.
    """

    kind: str
    fields: Mapping[str, Field]
    response: Mapping[str, Any]
    send: Callable[[Exchange], Awaitable[None]]
    prepare: Callable[[Exchange], None] | None = None
    schemes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    section: str = ""  # of the run's env, if not named after the kind
    url_path: str = ""  # the field that a URL's path fills
    streams: bool = False  # takes `during`
    selectors: tuple[str, ...] = ()  # the fields that say what to act on, where null is no way to leave one out

    @functools.cached_property
    def implied(self) -> Mapping[str, Field]:
        """The fields that matter even when a request leaves them out."""
        return {name: field for name, field in self.fields.items() if field.required or field.default is not None}


class Shared:
    """What outlives one exchange: connection pools, and the folder for saved media."""

    def __init__(self) -> None:
        self.pools: dict[Any, Any] = {}
        self.temporary_folder: Callable[[], Path] | None = None

    async def close(self) -> None:
        while self.pools:
            await self.pools.popitem()[1].aclose()


class Exchange:
    """One request on its way. `send` reads `request`, and fills `response` as things arrive."""

    def __init__(self, request: dict[str, Any], place: Callable[[str], Where], scope: Scope, jar: Jar, shared: Shared):
        self.request = request
        self.stated: Collection[str] = ()  # the fields that the step wrote itself, and did not inherit
        self.response = Lazy()
        self.place = place  # where a field was written
        self.scope = scope
        self.jar = jar
        self.shared = shared
        self.payload: bytes | None = None
        self.wire: Any = None  # whatever else `prepare` makes for `send`
        self.cleanup = contextlib.ExitStack()
        self.refusal = ""
        self.refused_in: tuple[tuple[str, ...], ...] = ()
        self.waiting_for = ""
        self.start_during: Callable[[], asyncio.Task[None]] | None = None
        self.started = 0.0
        self.finished_ms = 0.0
        self._received = 0

    def refuse(self, why: str, *fields: str) -> None:
        """Make the result not `ok`. An `eq` or `in` assert on one of these response fields expects just that."""
        self.refusal = why
        self.refused_in += tuple(tuple(name.split(".")) for name in fields)

    @property
    def room(self) -> int:
        """How many more bytes may arrive."""
        return int(self.request["max_bytes"]) - self._received

    def count(self, size: int) -> None:
        """Note received bytes, and break off past `max_bytes`."""
        self._received += size
        if self._received > self.request["max_bytes"]:
            raise self.too_large()

    def too_large(self) -> BrokeOff:
        return BrokeOff("limit", f"the response is larger than the limit `max_bytes` ({self.request['max_bytes']:,})")

    def elapsed_ms(self) -> float:
        return round((time.perf_counter() - self.started) * 1000, 3)

    def fault(self, name: str, cause: str, fix: str = "") -> Fault:
        return Fault(cause, fix, self.place(name))

    def path(self, name: str, path: str) -> Path:
        """A local path that the field `name` gives."""
        try:
            return self.place(name).source.path(path)
        except Fault as fault:
            raise fault.at(self.place(name)) from None

    def read(self, name: str, path: str) -> bytes:
        try:
            data = read_bytes(self.path(name, path), limits.UPLOAD_BYTES + 1)
        except Fault as fault:
            raise fault.at(self.place(name)) from None
        if len(data) > limits.UPLOAD_BYTES:
            raise self.fault(name, f"{path} is larger than the limit of {limits.UPLOAD_BYTES // limits.MIB} MiB")
        return data
