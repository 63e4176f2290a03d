"""HTTP/1.1 over aiohttp, which takes a third of the time of httpx. The library only moves bytes."""

from __future__ import annotations

import asyncio
import io
import re
import ssl
from typing import Any

import aiohttp
import yarl
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError
from multidict import CIMultiDict

from ..base import BrokeOff
from ..net import broken_by_server, hush
from . import head
from .connectors import WaryConnector, socks_connector
from .hops import KEEP_ALIVE, Hop, HopAnswer
from .proxies import ProxyAddress, proxy_failure

hush("aiohttp.client", "aiohttp.internal")

# As long as curl waits for 100 Continue before it sends the body anyway.
_CONTINUE_SECONDS = 1
# Past this size, aiohttp wants a file, which it writes in pieces that don't hold up the event loop.
_LARGE_BODY = 1_000_000
# After an error, some servers close the connection without saying so, and the next request on it would be lost.
# The everyday errors are left out, since a big batch of them would use up the machine's ports.
_MAY_HANG_UP = re.compile(rb"HTTP/\S+ +(?!404|409|422|429)[45]")
_NO_CONTENT_TYPE: CIMultiDict[None] = CIMultiDict({"Content-Type": None})
_VERSIONS = {aiohttp.HttpVersion10: "HTTP/1.0", aiohttp.HttpVersion11: "HTTP/1.1"}


class Http1Pool:
    """The connections that share a TLS context and a proxy."""

    def __init__(self, context: ssl.SSLContext | None, proxy: ProxyAddress | None) -> None:
        options: dict[str, Any] = {"limit": 0, "keepalive_timeout": KEEP_ALIVE, "ssl": context or True}
        self.socks_errors: tuple[type[Exception], ...] = ()
        connector: aiohttp.TCPConnector
        if proxy and proxy.scheme.startswith("socks"):
            import aiohttp_socks

            url = proxy.url.replace("socks5h:", "socks5:", 1)
            connector = socks_connector(url, rdns=proxy.scheme == "socks5h", **options)
            self.socks_errors = (aiohttp_socks.ProxyError, aiohttp_socks.ProxyConnectionError)
            proxy = None
        else:
            connector = WaryConnector(**options)
        self.session = aiohttp.ClientSession(
            connector=connector,
            request_class=_PatientRequest,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            auto_decompress=False,
            proxy=proxy.url if proxy else None,
            # The one limit is that on the whole head.
            max_line_size=head.MOST_BYTES,
            max_field_size=head.MOST_BYTES,
            max_headers=head.MOST_BYTES,
        )
        # It would repeat a GET, PUT or DELETE whose connection drops, though the server may have acted on it.
        self.session._retry_connection = False

    async def send(self, hop: Hop) -> HopAnswer:
        """Send a request, and return once the head of its answer has arrived."""
        headers, body, chunked = CIMultiDict(hop.header_pairs()), hop.payload or None, None
        # aiohttp frames the body only if it writes this header itself.
        if headers.pop("Transfer-Encoding", None):
            body, chunked = body or b"", True
        try:
            response = await self.session.request(
                hop.method,
                yarl.URL(hop.url, encoded=True),
                headers=headers,
                data=io.BytesIO(body) if body and len(body) > _LARGE_BODY else body,
                chunked=chunked,
                allow_redirects=False,
            )
        except aiohttp.ClientHttpProxyError as error:
            raise BrokeOff("connect", f"the proxy answered {error.status}") from None
        except aiohttp.ClientResponseError as error:
            raise BrokeOff("protocol", f"the answer is not HTTP: {_reason(error.message)}") from None
        except aiohttp.ClientError as error:
            raise broken_by_server(error) from None
        except self.socks_errors as error:
            raise proxy_failure(error) from None
        return _Http1Answer(response)

    async def aclose(self) -> None:
        await self.session.close()


def _reason(message: str) -> str:
    """Return the parser's reason. The bytes that it quotes are left out, since a secret in them can't be masked."""
    reason = message.partition(":")[0]
    # The parser takes bytes after the end of a body for the start of another answer.
    return f"{reason}, or more bytes than its length or status allows" if reason == "Bad status line" else reason


class _PatientRequest(aiohttp.ClientRequest):
    """A request that gets along with the servers that curl gets along with."""

    def update_auto_headers(self, skip_auto_headers: Any) -> None:
        """Add no User-Agent, Accept or Content-Type of aiohttp's."""
        self._skip_auto_headers = _NO_CONTENT_TYPE

    def send(self, conn: Connection) -> Any:
        _Mender(conn.protocol)
        if (waiting := self._continue) is not None:
            self.loop.call_later(_CONTINUE_SECONDS, _stop_waiting, waiting)
        return super().send(conn)


class _Mender(head.HeadFilter):
    def rewrite(self, raw: bytes) -> bytes:
        if _MAY_HANG_UP.match(raw):
            self.protocol.force_close()
        return head.mended(raw)

    def fail(self, error: BrokeOff) -> None:
        self.protocol.set_exception(error)
        self.protocol.close()


def _stop_waiting(for_continue: asyncio.Future[bool]) -> None:
    if not for_continue.done():
        for_continue.set_result(True)


class _Http1Answer(HopAnswer):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        version = _VERSIONS.get(response.version or aiohttp.HttpVersion11, "HTTP/1.1")
        super().__init__(response.status, version, response.raw_headers)
        self._response = response

    async def read(self) -> bytes:
        try:
            return await self._response.content.readany()
        except (aiohttp.ClientError, HttpProcessingError) as error:
            raise broken_by_server(error) from None

    async def aclose(self) -> None:
        self._response.release()
