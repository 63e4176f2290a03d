"""A protocol is a table of fields and one async function, which works on an Exchange."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import time
from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from .. import limits
from ..errors import Fault, Where, read_bytes
from ..templates.scope import Scope
from ..values.data import Lazy, is_pending
from .cookies import Jar

T = TypeVar("T")
Values = Mapping[str, Any]  # a request or a response, by the names of its fields


class BrokeOff(Exception):
    """The exchange did not complete. This becomes the result's `error`. A plugin may have types of its own.

    The built-in types are dns, connect, tls, timeout, protocol and limit.
    """

    def __init__(self, type: str, message: str) -> None:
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
    """A kind of request: its fields, the shape of its response, and the function that sends it."""

    kind: str
    fields: Mapping[str, Field]
    response: Mapping[str, Any]  # maps each field to None, to the fields inside it, or to a list of those
    send: Callable[[Exchange], Awaitable[None]]
    prepare: Callable[[Exchange], None] | None = None  # finishes the request without sending, in dry runs too
    schemes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # each with the fields that it implies
    section: str = ""  # of the run's env, if not named after the kind
    url_path: str = ""  # the field that a URL's path fills
    streams: bool = False  # takes `during`
    during_variables: tuple[str, ...] = ()  # the names that `send` gives to the steps of `during`
    selectors: tuple[str, ...] = ()  # the fields that say what to act on, where null is no way to leave one out
    # A guest is chosen only by `kind`, or by a scheme or field that is its alone, and claims its section of the env
    # only for its own requests. So adding one changes nothing for the starmaps and env files that exist.
    guest: bool = False
    # What a failure shows, in place of all the fields. The report masks and shortens it.
    show_request: Callable[[Values], Values] | None = None
    show_response: Callable[[Values], Values] | None = None
    # Takes the masked request and a function that locates its files. Returns the words of a command that repeats it.
    repeat: Callable[[Values, Callable[[str], Path]], list[str]] | None = None

    @functools.cached_property
    def implied(self) -> Mapping[str, Field]:
        """The fields that matter even when a request leaves them out."""
        return {name: field for name, field in self.fields.items() if field.required or field.default is not None}


class Resources:
    """What outlives one exchange and ends with the run: pooled connections, and the folder for saved media."""

    def __init__(self) -> None:
        self.pools: dict[Hashable, Any] = {}  # each has `aclose()`
        self.temporary_folder: Callable[[], Path] | None = None

    async def close(self) -> None:
        while self.pools:
            await self.pools.popitem()[1].aclose()


class Exchange:
    """One request on its way. `send` reads `request`, and fills `response` as things arrive."""

    def __init__(
        self, request: dict[str, Any], place: Callable[[str], Where], variables: Scope, jar: Jar, resources: Resources
    ) -> None:
        self.request = request
        self.response = Lazy()
        # What the step and the run provide.
        self.stated: Mapping[str, Any] = {}  # the fields that the step wrote itself, and did not inherit
        self.place = place  # gives the file and line where a field was written
        self.variables = variables  # what the step's templates see
        self.jar = jar
        self.resources = resources
        # What `prepare` leaves for `send`.
        self.payload: bytes | None = None  # the body's bytes
        self.prepared: Any = None  # anything else
        # Adds a signature to the headers, given (method, url, headers, payload) as they are about to be sent.
        self.sign: Callable[[str, Any, Any, bytes | None], None] | None = None
        # What `send` tells the engine.
        self.cleanup = contextlib.ExitStack()  # unwound when the exchange ends, however it ends
        self.waiting_for = ""  # completes "... while waiting for", should the timeout come
        self.refusal = ""  # why the result is not `ok`
        self.refused_in: tuple[tuple[str, ...], ...] = ()  # the response paths that show the refusal
        # The steps of `during`, which a stream starts once it is open.
        self.start_during: Callable[[], asyncio.Task[None]] | None = None
        self.during_variables: dict[str, Any] = {}  # seen by those steps alone
        # The clock.
        self.started = 0.0  # by time.perf_counter()
        self.finished_ms = 0.0
        self._received = 0

    def pooled(self, key: Hashable, make: Callable[[], T]) -> T:
        """Return the run's one object for this key, made on first use. Its `aclose()` is awaited when the run ends."""
        pools = self.resources.pools
        if key not in pools:
            pools[key] = make()
        pooled: T = pools[key]
        return pooled

    def is_known(self, *names: str) -> bool:
        """Return whether these fields have their real values. In a dry run, some hold placeholders such as `<id>`."""
        return not any(is_pending(self.request.get(name)) for name in names)

    def refuse(self, why: str, *fields: str) -> None:
        """Make the result not `ok`. An `eq` or `in` assert on one of these response fields expects just that."""
        self.refusal = why
        self.refused_in += tuple(tuple(name.split(".")) for name in fields)

    @property
    def room(self) -> int:
        """The number of bytes that may still arrive."""
        return int(self.request["max_bytes"]) - self._received

    def count(self, size: int) -> None:
        """Note received bytes, and break off past `max_bytes`."""
        self._received += size
        if self._received > self.request["max_bytes"]:
            raise self.too_large()

    def too_large(self) -> BrokeOff:
        """Return the error for a response past `max_bytes`."""
        return BrokeOff("limit", f"the response is larger than the limit `max_bytes` ({self.request['max_bytes']:,})")

    def elapsed_ms(self) -> float:
        return round((time.perf_counter() - self.started) * 1000, 3)

    def seconds_left(self) -> float:
        """Return the time until the request's `timeout`, for protocols that tell the server a deadline."""
        return float(self.started + self.request["timeout"] - time.perf_counter())

    def fault(self, name: str, cause: str, fix: str = "") -> Fault:
        """Return a fault that points at the line of the field `name`."""
        return Fault(cause, fix, self.place(name))

    def path(self, name: str, path: str) -> Path:
        """Locate a file that the field `name` gives, from the folder of the starmap."""
        try:
            return self.place(name).source.path(path)
        except Fault as fault:
            raise fault.at(self.place(name)) from None

    def read(self, name: str, path: str) -> bytes:
        """Read a file that the field `name` gives."""
        try:
            data = read_bytes(self.path(name, path), limits.UPLOAD_BYTES + 1)
        except Fault as fault:
            raise fault.at(self.place(name)) from None
        if len(data) > limits.UPLOAD_BYTES:
            raise self.fault(name, f"{path} is larger than the limit of {limits.UPLOAD_BYTES // limits.MIB} MiB")
        return data
