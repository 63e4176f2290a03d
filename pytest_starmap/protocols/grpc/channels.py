"""Connections to gRPC servers, kept for the run."""

from __future__ import annotations

import asyncio
import contextlib
import ssl
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

import grpc

from pytest_starmap import Exchange, tls_context

from .address import authority
from .reflection import Reflection
from .status import NoConnection

_LARGEST_MESSAGE = 2**31 - 1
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
    server = exchange.pooled((__name__, request["host"], request["port"], trust, request["max_bytes"]), _Server)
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


async def _try_connection(exchange: Exchange) -> _Peer:
    """Connect as the other protocols do, so that names, refusals and certificates fail with the same clear errors."""
    request = exchange.request
    exchange.waiting_for = "the connection"
    context = None
    if request.get("tls"):
        context = tls_context(exchange, "grpc")
        context.set_alpn_protocols(["h2"])
    transport, _ = await asyncio.get_running_loop().create_connection(
        asyncio.Protocol, request["host"], request["port"], ssl=context
    )
    secured = transport.get_extra_info("ssl_object")
    peer = _Peer(transport.get_extra_info("peername")[0], secured.getpeercert(True) if secured else b"")
    transport.abort()
    return peer


async def _connect(exchange: Exchange) -> Link:
    request = exchange.request
    peer = await _try_connection(exchange)
    scheme = "ipv6" if ":" in peer.address else "ipv4"
    target = f"{scheme}:{authority(peer.address, request['port'])}"
    host = request["host"].encode("idna").decode()
    options: dict[str, Any] = {
        "grpc.default_authority": authority(host, request["port"]),
        "grpc.enable_http_proxy": 0,
        "grpc.use_local_subchannel_pool": 1,  # or a new channel would inherit an old one's wait after a failure
        "grpc.max_receive_message_length": min(request["max_bytes"], _LARGEST_MESSAGE),
        "grpc.max_metadata_size": _METADATA_BYTES,
    }
    if request.get("tls"):
        # The library can't skip verification, so for `verify: false` it is told to expect the certificate's own name.
        options["grpc.ssl_target_name_override"] = host if request["verify"] else _name_in(peer.certificate) or host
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


def _name_in(der: bytes) -> str:
    """Return a host name for which a certificate holds, or an empty text."""
    from cryptography import x509

    certificate = x509.load_der_x509_certificate(der)
    try:
        others = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        names = [*others.get_values_for_type(x509.DNSName), *map(str, others.get_values_for_type(x509.IPAddress))]
    except x509.ExtensionNotFound:
        names = [str(name.value) for name in certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)]
    return names[0].replace("*", "any") if names else ""
