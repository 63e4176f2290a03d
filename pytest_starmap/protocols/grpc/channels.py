"""Connections to gRPC servers, kept for the run."""

from __future__ import annotations

import asyncio
import contextlib
import ssl
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

import grpc

from pytest_starmap import BrokeOff, Exchange, tls_context

from .address import authority
from .reflection import Reflection
from .status import NoConnection

_SETTINGS_FRAME = b"\x04"  # the type of the frame that each side of HTTP/2 starts with (RFC 9113, 3.4)
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes(3) + _SETTINGS_FRAME + bytes(5)
_LARGEST_MESSAGE = 2**31 - 1
_REFLECTION_BYTES = 16 * 1024 * 1024  # what a server may send to describe its types, however small `max_bytes` is
_METADATA_BYTES = 1024 * 1024


@dataclass(frozen=True)
class _Peer:
    """What a trial connection found out."""

    address: str
    certificate: bytes  # as DER; empty without TLS


@dataclass(eq=False)
class Link:
    """A channel, and what we have learned from its server."""

    channel: Any
    reflection: Reflection
    users: int = 0


class _Server:
    """Keeps a link to one server for as long as it works."""

    def __init__(self) -> None:
        self.link: Link | None = None
        self.connecting = asyncio.Lock()

    async def aclose(self) -> None:
        if self.link:
            await self.link.channel.close()


@contextlib.asynccontextmanager
async def linked(exchange: Exchange) -> AsyncIterator[Link]:
    """Lend the link to the request's server."""
    request = exchange.request
    trust = tls_context(exchange) if request.get("tls") else None
    server = exchange.pooled((__name__, request["host"], request["port"], trust, _message_limit(exchange)), _Server)
    if server.link is None:
        async with server.connecting:
            server.link = server.link or await _connect(exchange)
    link = server.link
    link.users += 1
    try:
        yield link
    except BaseException as error:
        # After a failure the library waits for seconds before it tries again, which would defeat `poll`.
        if server.link is link and link.channel.get_state() != grpc.ChannelConnectivity.READY:
            server.link = None
        if isinstance(error, NoConnection):
            await _try_connection(exchange)
        raise
    finally:
        link.users -= 1
        if server.link is not link and not link.users:
            await link.channel.close()


def _message_limit(exchange: Exchange) -> int:
    return min(max(int(exchange.request["max_bytes"]), _REFLECTION_BYTES), _LARGEST_MESSAGE)


async def _try_connection(exchange: Exchange) -> _Peer:
    """Connect as the other protocols do, so that names, refusals and certificates fail with the same clear errors.

    The library would call them all UNAVAILABLE, and keep its socket to a silent server open after the timeout.
    """
    request = exchange.request
    exchange.waiting_for = "the connection"
    context = None
    if request.get("tls"):
        context = tls_context(exchange, "grpc")
        context.set_alpn_protocols(["h2"])
    reader, writer = await asyncio.open_connection(request["host"], request["port"], ssl=context)
    try:
        secured = writer.get_extra_info("ssl_object")
        peer = _Peer(writer.get_extra_info("peername")[0], secured.getpeercert(True) if secured else b"")
        exchange.waiting_for = "the server to speak HTTP/2"
        writer.write(_HTTP2_GREETING)
        answer = b""
        with contextlib.suppress(ConnectionError, asyncio.IncompleteReadError):
            answer = await reader.readexactly(4)
    finally:
        writer.transport.abort()
    if answer[3:] != _SETTINGS_FRAME:
        hint = "it may want a client's `cert`" if context else "if it uses TLS, write grpcs://"
        why = "it answered in HTTP/1" if answer == b"HTTP" else hint
        raise BrokeOff("protocol", f"the server does not speak gRPC: {why}")
    return peer


async def _connect(exchange: Exchange) -> Link:
    request = exchange.request
    peer = await _try_connection(exchange)
    scheme = "ipv6" if ":" in peer.address else "ipv4"
    target = f"{scheme}:{authority(peer.address, request['port'])}"
    host = request["host"].encode("idna").decode()
    if request.get("tls") and not request["verify"]:
        # The library can't skip verification, so it is given a name that the certificate does hold for.
        host = _certified_name(peer.certificate, host)
    options: dict[str, Any] = {
        "grpc.default_authority": authority(host, request["port"]),
        "grpc.enable_http_proxy": 0,
        "grpc.use_local_subchannel_pool": 1,  # or a new channel would inherit an old one's wait after a failure
        "grpc.max_receive_message_length": _message_limit(exchange),
        "grpc.max_metadata_size": _METADATA_BYTES,
    }
    if request.get("tls"):
        options["grpc.ssl_target_name_override"] = host
        channel = grpc.aio.secure_channel(target, _credentials(exchange, peer), list(options.items()))
    else:
        channel = grpc.aio.insecure_channel(target, list(options.items()))
    return Link(channel, Reflection(channel))


def _credentials(exchange: Exchange, peer: _Peer) -> Any:
    """Trust the request's CAs, and the certificate that the trial connection accepted by the rules of all protocols."""
    certificates = [*tls_context(exchange, "grpc").get_ca_certs(binary_form=True), peer.certificate]
    trusted = "".join(map(ssl.DER_cert_to_PEM_cert, certificates)).encode()
    own = [exchange.read("cert", path) for path in exchange.request.get("cert", ())]
    chain, key = (own[0], own[-1]) if own else (None, None)
    return grpc.ssl_channel_credentials(trusted, key, chain)


def _certified_name(der: bytes, host: str) -> str:
    """Return the host if the certificate holds for it, and otherwise a name for which it does."""
    from cryptography import x509

    certificate = x509.load_der_x509_certificate(der)
    try:
        others = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        names = [*others.get_values_for_type(x509.DNSName), *map(str, others.get_values_for_type(x509.IPAddress))]
    except x509.ExtensionNotFound:
        names = [str(name.value) for name in certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)]
    if not names or host in names or f"*.{host.partition('.')[2]}" in names:
        return host
    return names[0].replace("*", "any")
