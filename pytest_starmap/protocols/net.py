"""What every exchange shares: one timeout, one translation of errors, and quiet libraries."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import errno
import logging
import os
import socket
import ssl
import time
from collections.abc import Iterator
from typing import Any

from ..errors import Fault, describe
from .base import BrokeOff, Exchange, Protocol

_masking = contextvars.ContextVar("masking", default=False)
# OpenSSL's codes for a certificate that leads to no trusted authority.
_UNKNOWN_AUTHORITY = (2, 18, 19, 20, 21)
_BUG_FIX = "tell its authors; a protocol reports a broken server by raising BrokeOff"


def hush(*loggers: str) -> None:
    """Drop what these log during our exchanges: it is wire traffic, cut and escaped so that it can't be masked."""
    for name in loggers:
        logging.getLogger(name).addFilter(lambda record: not _masking.get())


async def perform(protocol: Protocol, exchange: Exchange) -> BrokeOff | None:
    """Send the request. What went wrong on the way is returned; only a Fault is raised."""
    _masking.set(exchange.variables.secrets.enabled)
    seconds = exchange.request["timeout"]
    try:
        # Made before the clock starts, since a protocol's first use imports its library.
        sending = protocol.send(exchange)
        exchange.started = time.perf_counter()
        with exchange.cleanup:
            async with asyncio.timeout(seconds):
                await sending
    except BrokeOff as error:
        return error
    except Fault:
        raise
    except TimeoutError:
        waiting = f" while waiting for {exchange.waiting_for}" if exchange.waiting_for else ""
        return BrokeOff("timeout", f"the exchange reached its `timeout` of {seconds:g} s{waiting}")
    except Exception as error:
        if not _came_from_network(error):
            raise Fault(f"the {protocol.kind} protocol has a bug: {describe(error)}", _BUG_FIX) from None
        return broken_by_server(error)
    finally:
        exchange.finished_ms = exchange.elapsed_ms()
    return None


@contextlib.contextmanager
def blaming_server(*errors: type[Exception]) -> Iterator[None]:
    """Turn these exceptions of a library into the result's `error`. Any others count as a bug in the protocol."""
    try:
        yield
    except TimeoutError:
        raise
    except errors as error:
        raise broken_by_server(error) from None


def broken_by_server(error: Exception) -> BrokeOff:
    """Return what a library's exception says about the exchange. The system's error under it tells best."""
    for cause in reversed(list(_causes(error))):
        if broke_off := _network_error(cause):
            return broke_off
    return BrokeOff("protocol", f"the server hung up or broke the protocol: {describe(error)}")


def abort(transport: Any) -> None:
    """Drop a connection. asyncio trips over one that has just finished a close with data still to write."""
    with contextlib.suppress(AttributeError):
        transport.abort()


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(20):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _came_from_network(error: Exception) -> bool:
    """Return whether the error is a socket's, or a library's that wraps one. A KeyError or the like never is."""
    causes = [error] if type(error).__module__ == "builtins" else _causes(error)
    return any(isinstance(cause, ConnectionError | EOFError) or _network_error(cause) for cause in causes)


def _network_error(error: BaseException) -> BrokeOff | None:
    """Return the error of a connection that could not be made, if this is one."""
    if isinstance(error, socket.gaierror):
        return BrokeOff("dns", f"the host name was not found: {error.strerror}")
    if isinstance(error, UnicodeError) and "idna" in str(error):
        return BrokeOff("dns", "the host name is not valid")
    if isinstance(error, ssl.SSLCertVerificationError):
        advice = " (for a private CA, set `verify` to its file)" if error.verify_code in _UNKNOWN_AUTHORITY else ""
        return BrokeOff("tls", f"the server's certificate was rejected: {error.verify_message}{advice}")
    if isinstance(error, ssl.SSLError) and not isinstance(error, ssl.SSLWantReadError):
        reason = (getattr(error, "reason", None) or str(error)).lower().replace("_", " ")
        advice = " (the port may not speak TLS)" if reason in ("wrong version number", "record layer failure") else ""
        return BrokeOff("tls", f"TLS failed: {reason}{advice}")
    if isinstance(error, ConnectionRefusedError):
        # Windows gives it numbers that os.strerror does not know.
        return BrokeOff("connect", "could not connect: Connection refused")
    if isinstance(error, OSError) and type(error) in (OSError, PermissionError) and error.filename is None:
        # asyncio words the reason as "Connect call failed", so it is taken from the number, except for Windows' own.
        known = error.errno in errno.errorcode and not getattr(error, "winerror", None)
        reason = os.strerror(error.errno) if error.errno and known else error.strerror or error
        return BrokeOff("connect", f"could not connect: {reason}")
    return None
