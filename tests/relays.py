"""An HTTP proxy and a SOCKS5 proxy. Whatever host they are asked for, they connect to its port on loopback."""

import asyncio
import base64
import re
import socket
from urllib.parse import urlsplit


class Relays:
    def __init__(self):
        self.seen = []  # (host, login) of each connection

    async def http(self, reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        method, target, _ = head.decode().split(" ", 2)
        server = urlsplit(f"//{target}" if method == "CONNECT" else target)
        login = re.search(rb"(?i)proxy-authorization: basic (\S+)", head)
        self.seen.append((server.hostname, base64.b64decode(login[1]).decode() if login else None))
        if server.hostname == "forbidden.invalid":
            writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
        elif method == "CONNECT":
            await _relay(reader, writer, server.port, to_client=b"HTTP/1.0 200 OK\r\n\r\n")
        else:
            await _relay(
                reader, writer, server.port, to_server=head.replace(f"http://{server.netloc}".encode(), b"", 1)
            )

    async def socks(self, reader, writer):
        async def counted():
            return await reader.readexactly((await reader.readexactly(1))[0])

        await reader.readexactly(1)
        login = None
        if 2 in await counted():
            writer.write(b"\5\2")
            await reader.readexactly(1)
            login = f"{(await counted()).decode()}:{(await counted()).decode()}"
        writer.write(b"\1\0" if login else b"\5\0")
        is_name = (await reader.readexactly(4))[3] == 3
        host = (await counted()).decode() if is_name else socket.inet_ntoa(await reader.readexactly(4))
        port = int.from_bytes(await reader.readexactly(2))
        self.seen.append((host, login))
        if host == "forbidden.invalid":
            writer.write(b"\5\2\0\1" + bytes(6))
        else:
            await _relay(reader, writer, port, to_client=b"\5\0\0\1" + bytes(6))


async def _relay(reader, writer, port, to_client=b"", to_server=b""):
    async def copy(source, sink):
        while data := await source.read(65536):
            sink.write(data)
        sink.close()

    far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(to_client)
    far_writer.write(to_server)
    await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer), return_exceptions=True)
