"""What every exchange shares: one timeout, one translation of errors, TLS, and quiet libraries."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import functools
import logging
import os
import socket
import ssl
import time
from collections.abc import Iterator
from typing import Any

from ..errors import Fault, describe
from .base import BrokeOff, ErrorType, Exchange, Protocol
from .urls import is_loopback

_masking = contextvars.ContextVar("masking", default=False)


def hush(*loggers: str) -> None:
    """Drop what these log during our exchanges: it is wire traffic, cut and escaped so that it can't be masked."""
    for name in loggers:
        logging.getLogger(name).addFilter(lambda record: not _masking.get())


async def perform(protocol: Protocol, exchange: Exchange) -> BrokeOff | None:
    """Send the request. What went wrong on the way is returned; only a Fault is raised."""
    _masking.set(exchange.scope.secrets.enabled)
    seconds = exchange.request["timeout"]
    # Made before the clock starts, since a protocol's first use imports its library.
    sending = protocol.send(exchange)
    exchange.started = time.perf_counter()
    try:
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
    except (NameError, AttributeError, TypeError, ImportError) as error:
        raise Fault(f"the {protocol.kind} protocol has a bug: {describe(error)}") from None
    except Exception as error:
        return _translated(error)
    finally:
        exchange.finished_ms = exchange.elapsed_ms()
    return None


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


def _translated(error: Exception) -> BrokeOff:
    """Libraries wrap the operating system's error, which tells best what happened."""
    for cause in reversed(list(_causes(error))):
        kind: ErrorType
        if isinstance(cause, socket.gaierror):
            kind, message = "dns", f"the host name was not found: {cause.strerror}"
        elif isinstance(cause, ssl.SSLCertVerificationError):
            advice = "for a private CA, set `verify` to its file"
            kind, message = "tls", f"the server's certificate was rejected: {cause.verify_message} ({advice})"
        elif isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLWantReadError):
            kind, message = "tls", f"TLS failed: {(cause.reason or str(cause)).lower().replace('_', ' ')}"
        elif isinstance(cause, ConnectionRefusedError) or type(cause) in (OSError, PermissionError):
            number = getattr(cause, "errno", None)
            kind, message = "connect", f"could not connect: {os.strerror(number) if number else cause}"
        elif isinstance(cause, UnicodeError) and "idna" in str(cause):
            kind, message = "dns", "the host name is not valid"
        else:
            continue
        return BrokeOff(kind, message)
    return BrokeOff("protocol", f"the server hung up or broke the protocol: {describe(error)}")


def tls_context(exchange: Exchange, purpose: str = "", with_cert: bool = True) -> ssl.SSLContext:
    """`purpose` keeps apart the contexts that a library changes."""
    verify, cert = exchange.request["verify"], exchange.request.get("cert", ()) if with_cert else ()
    trusted = verify if isinstance(verify, bool) else str(exchange.path("verify", verify))
    try:
        return _context(trusted, tuple(str(exchange.path("cert", path)) for path in cert), purpose)
    except _Unusable as error:
        name, reason = error.args
        raise exchange.fault(name, f"the file in `{name}` can't be used: {reason}", "give a PEM file") from None


class _Unusable(Exception):
    pass


@functools.lru_cache(maxsize=32)
def _context(verify: bool | str, cert: tuple[str, ...], purpose: str) -> ssl.SSLContext:
    context, name = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), "verify"
    try:
        if verify is False:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif verify is True:
            context.load_default_certs()
            if not context.cert_store_stats()["x509_ca"] and "SSL_CERT_DIR" not in os.environ:
                import certifi  # Python on macOS has no system store

                context.load_verify_locations(certifi.where())
        else:
            context.load_verify_locations(verify)
        name = "cert"
        if cert:
            # An empty password makes an encrypted key fail instead of prompting.
            context.load_cert_chain(cert[0], cert[-1], password="")
    except OSError as error:
        raise _Unusable(name, f"{verify if name == 'verify' else ', '.join(cert)}: {error.strerror}") from None
    return context


def settle_tls(exchange: Exchange, plain_port: int, implicit_port: int) -> None:
    """Fill in `port` and `tls` of a mail or FTP request. With no `tls`, STARTTLS is used where offered."""
    request = exchange.request
    port = request.setdefault("port", implicit_port if request.get("tls") == "implicit" else plain_port)
    if request.get("tls", True) is True:
        if port == implicit_port:
            request["tls"] = "implicit"
        elif "tls" in request:
            request["tls"] = "starttls"
    if "password" in request and "username" not in request:
        raise exchange.fault("password", "the request has a `password` but no `username`")


def wants_starttls(exchange: Exchange, offered: bool) -> bool:
    """Whether to upgrade now. Breaks off rather than go on in the clear against the request's wish."""
    request = exchange.request
    if request.get("tls") in ("implicit", False):
        return False
    if not offered and request.get("tls") == "starttls":
        raise BrokeOff("tls", "the server does not offer STARTTLS")
    if not offered and "password" in request and not is_loopback(request["host"]):
        raise BrokeOff("tls", "the server offers no TLS, so the password was not sent; `tls: false` sends it anyway")
    return offered
