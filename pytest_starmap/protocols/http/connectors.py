"""Connectors for aiohttp that don't reuse a connection which the server has closed."""

from __future__ import annotations

import select
import weakref
from typing import Any

import aiohttp
from aiohttp.connector import Connection


class WaryConnector(aiohttp.TCPConnector):
    """Asks the socket itself, since aiohttp does not see a close that came while the event loop was busy."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._used: weakref.WeakSet[Any] = weakref.WeakSet()

    async def connect(self, *args: Any, **options: Any) -> Connection:
        connection = await super().connect(*args, **options)
        # A new connection may rightly have something to read, such as a TLS session ticket.
        while connection.protocol in self._used and _is_readable(connection):
            connection.close()
            connection = await super().connect(*args, **options)
        self._used.add(connection.protocol)
        return connection


def socks_connector(url: str, **options: Any) -> aiohttp.TCPConnector:
    import aiohttp_socks

    class SocksConnector(WaryConnector, aiohttp_socks.ProxyConnector):
        pass

    return SocksConnector.from_url(url, **options)


def _is_readable(connection: Connection) -> bool:
    socket = connection.transport.get_extra_info("socket") if connection.transport else None
    if socket is None:
        return True
    if not hasattr(select, "poll"):  # Windows; elsewhere `select` fails on descriptors past 1023
        return bool(select.select([socket], [], [], 0)[0])
    poll = select.poll()
    poll.register(socket, select.POLLIN)
    return bool(poll.poll(0))
