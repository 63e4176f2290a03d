"""The HTTP request that opens a WebSocket."""

from __future__ import annotations

import re
from typing import Any

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidProxyStatus, InvalidStatus, ProxyError, WebSocketException

from ...values.data import Headers, as_bytes
from .. import media, text, urls
from ..base import BrokeOff, Exchange
from ..net import broken_by_server, hush
from ..tls import tls_context
from . import head
from .hops import Hop, decoded_headers, header_text
from .proxies import ProxyAddress, naming_proxy, proxy_failure, proxy_for
from .response import COOKIE_VIEWS, Received, take_cookies

hush("websockets.client")

_READ_BY_LIBRARY = (b"upgrade", b"connection", b"sec-websocket-", b"content-length", b"transfer-encoding")


def offered_subprotocols(exchange: Exchange) -> list[Any]:
    """Return the subprotocols that the request offers, in the field or in the header."""
    stated = header_text(exchange.request["headers"], "Sec-WebSocket-Protocol")
    return exchange.request.get("subprotocols") or re.findall(r"[^\s,]+", stated)


async def open_socket(exchange: Exchange) -> ClientConnection | None:
    """Return the open connection, or None if the server refused. Either way, its answer is in the response."""
    request = exchange.request
    server = urls.origin(request["url"])
    assert server is not None
    hop = Hop("GET", request["url"], request["headers"])
    hop.sign_for(exchange)
    proxy = proxy_for(request.get("proxy"), server)
    exchange.waiting_for = "the handshake"
    try:
        return await _Connect(
            hop.url,
            create_connection=lambda *args, **options: _Connection(exchange, hop, *args, **options),  # type: ignore[arg-type]
            user_agent_header=None,
            ssl=tls_context(exchange) if server.scheme == "https" else None,
            max_size=request["max_bytes"],
            open_timeout=None,
            ping_interval=None,
            close_timeout=min(1, request["timeout"] / 4),
            **_proxy_options(exchange, proxy),
        )
    except InvalidStatus as error:
        headers = exchange.response["headers"]
        label = text.charset_of(headers.get("content-type", ""))
        exchange.response["body_text"] = text.decode(bytes(error.response.body), label, media.mime_type(headers))
        return None
    except (WebSocketException, OSError, EOFError) as error:
        if exchange.response.get("status", 101) != 101:
            # Only the body of the refusal could not be read, as when it is over the library's limit of 1 MiB.
            return None
        raise naming_proxy(_translated(error), proxy) from None


def _proxy_options(exchange: Exchange, proxy: ProxyAddress | None) -> dict[str, Any]:
    if proxy and proxy.scheme == "https":
        return {"proxy": proxy.url, "proxy_ssl": tls_context(exchange, with_cert=False)}
    return {"proxy": proxy.url if proxy else None}


def _translated(error: Exception) -> BrokeOff:
    if isinstance(error, InvalidProxyStatus):
        return BrokeOff("connect", f"the proxy answered {error.response.status_code}")
    return proxy_failure(error) if isinstance(error, ProxyError) else broken_by_server(error)


class _Connect(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        """Take a redirect as the server's answer. Following it would take the headers along."""
        return exc


class _Connection(ClientConnection):
    """A connection whose handshake has our headers."""

    def __init__(self, exchange: Exchange, hop: Hop, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._exchange = exchange
        self._hop = hop
        self._reader = _HandshakeReader(self, exchange, hop)

    async def handshake(self, additional_headers: Any = None, user_agent_header: str | None = None) -> None:
        """Send each stated header in place of the library's own of that name, where it would send both."""
        stated, protocol = self._hop.headers, self.protocol
        protocol.key = header_text(stated, "Sec-WebSocket-Key") or protocol.key
        protocol.available_subprotocols = offered_subprotocols(self._exchange) or None
        request = protocol.connect()
        for name in stated:
            if name in request.headers:
                del request.headers[name]
        protocol.connect = lambda: request  # type: ignore[method-assign]
        # The library writes headers as Latin-1.
        pairs = [(name, as_bytes(value).decode("latin-1")) for name, value in self._hop.header_pairs()]
        try:
            await super().handshake(pairs, None)
        except WebSocketException:
            if self._reader.failure:
                raise self._reader.failure from None
            raise

    def data_received(self, data: bytes) -> None:
        """Give up after an answer that is not HTTP, where the library would wait for the server to close."""
        super().data_received(data)
        if self.protocol.handshake_exc is not None and self.response is None:
            self.transport.abort()


class _HandshakeReader(head.HeadFilter):
    """Reads the server's answer as that of any HTTP request."""

    def __init__(self, connection: ClientConnection, exchange: Exchange, hop: Hop) -> None:
        super().__init__(connection)
        self._exchange = exchange
        self._hop = hop
        self.failure: BrokeOff | None = None

    def rewrite(self, raw: bytes) -> bytes:
        """Put the answer into the response. Return only what the library needs, since it is strict with the rest."""
        status_line, headers = head.taken_apart(raw)
        match = re.match(rb"HTTP/1\.[01] +(\d{1,9})\b", status_line)
        if not match:
            return raw
        status, pairs, response = int(match[1]), decoded_headers(headers), self._exchange.response
        if status < 200 and status != 101:
            return b""
        response.update(status=status, headers=Headers.joined(pairs))
        response.raw, response.makers = Received(cookies=take_cookies(self._exchange, self._hop, pairs)), COOKIE_VIEWS
        needed = [(name, value) for name, value in headers if name.lower().startswith(_READ_BY_LIBRARY)]
        return head.joined(b"HTTP/1.1 %d " % status, needed)

    def fail(self, error: BrokeOff) -> None:
        self.failure = error
        self.protocol.transport.abort()
