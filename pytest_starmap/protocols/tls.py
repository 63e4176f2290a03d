"""TLS for every protocol: whom to trust, the client's certificate, and when to upgrade a plain connection."""

from __future__ import annotations

import functools
import os
import ssl
from pathlib import Path

from ..errors import Fault
from .base import BrokeOff, Exchange
from .urls import is_loopback


def tls_context(exchange: Exchange, purpose: str = "", with_cert: bool = True) -> ssl.SSLContext:
    """Return the context for the request's `verify` and `cert`. `purpose` keeps apart those that a library changes."""
    verify = exchange.request["verify"]
    trusted = verify if isinstance(verify, bool) else exchange.path("verify", verify)
    cert = tuple(exchange.path("cert", path) for path in exchange.request.get("cert", ())) if with_cert else ()
    try:
        return context_for(trusted, cert, purpose)
    except UnusableFile as error:
        raise exchange.fault(error.field, error.cause, error.fix) from None


class UnusableFile(Fault):
    """A file of certificates or a key can't be loaded."""

    def __init__(self, field: str, path: Path, reason: str, fix: str) -> None:
        super().__init__(f"the file in `{field}` can't be used: {path}: {reason}", fix)
        self.field = field


def context_for(trusted: bool | Path, cert: tuple[Path, ...] = (), purpose: str = "") -> ssl.SSLContext:
    """Return a context that trusts these CA certificates, the system's (True), or any server (False)."""
    variables = (os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")) if trusted is True else ()
    return _context(trusted, cert, (purpose, *variables))


@functools.lru_cache(maxsize=32)
def _context(trusted: bool | Path, cert: tuple[Path, ...], cache_key: object) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # As in curl, a trusted certificate need not be a root, and a server may ask for ours after the handshake.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.post_handshake_auth = bool(cert)
    if trusted is False:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif trusted is True:
        _trust_system(context)
    else:
        _trust(context, trusted)
    if cert:
        _identify(context, cert[0], cert[-1])
    return context


def _trust_system(context: ssl.SSLContext) -> None:
    context.load_default_certs()
    if not context.cert_store_stats()["x509_ca"] and not {"SSL_CERT_FILE", "SSL_CERT_DIR"} & os.environ.keys():
        import certifi  # Python on macOS has no system store.

        context.load_verify_locations(certifi.where())


def _trust(context: ssl.SSLContext, path: Path) -> None:
    try:
        if path.is_dir():
            context.load_verify_locations(capath=path)
        else:
            context.load_verify_locations(path)
    except ssl.SSLError:
        fix = "give a PEM file; `openssl x509 -inform der -in FILE` converts a binary one"
        raise UnusableFile("verify", path, "it holds no PEM certificate", fix) from None
    except OSError as error:
        raise UnusableFile("verify", path, str(error.strerror), "give a PEM file") from None


def _identify(context: ssl.SSLContext, certificate: Path, key: Path) -> None:
    def refuse_to_prompt() -> str:
        raise UnusableFile("cert", key, "the key is encrypted", "decrypt it with `openssl pkey -in FILE`")

    try:
        context.load_cert_chain(certificate, key, password=refuse_to_prompt)
    except ssl.SSLError as error:
        if error.reason == "KEY_VALUES_MISMATCH":
            raise UnusableFile("cert", key, "the key is not that of the certificate", "give its own key") from None
        fix = "give a PEM file with both, or [certificate, key]; `openssl pkcs12 -noenc -in FILE` converts a .p12"
        raise UnusableFile("cert", certificate, "a PEM certificate or its key is missing", fix) from None
    except OSError as error:
        unreadable = key if os.access(certificate, os.R_OK) else certificate
        raise UnusableFile("cert", unreadable, str(error.strerror), "give a PEM file") from None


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
    """Return whether to upgrade now. Breaks off rather than go on in the clear against the request's wish."""
    request = exchange.request
    if request.get("tls") in ("implicit", False):
        return False
    if not offered and request.get("tls") == "starttls":
        raise BrokeOff("tls", "the server does not offer STARTTLS")
    if not offered and "password" in request and not is_loopback(request["host"]):
        raise BrokeOff("tls", "the server offers no TLS, so the password was not sent; `tls: false` sends it anyway")
    return offered
