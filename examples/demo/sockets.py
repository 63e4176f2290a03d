"""A line-based key-value store over TCP, and an echo over UDP."""

import asyncio


def key_value_store():
    values, watchers = {}, {}

    async def session(reader, writer):
        writer.write(b"READY\r\n")
        async for line in reader:
            match line.split():
                case [b"SET", key, value]:
                    values[key] = value
                    writer.write(b"STORED\r\n")
                    for watcher in watchers.get(key, ()):
                        if not watcher.is_closing():
                            watcher.write(value + b"\r\n")
                case [b"WATCH", key]:
                    watchers.setdefault(key, []).append(writer)
                    writer.write(b"WATCHING\r\n")
                case [b"GET", key]:
                    writer.write(values.get(key, b"NONE") + b"\r\n")
                case [b"QUIT"]:
                    return
                case _:
                    writer.write(b"ERROR\r\n")

    return session


class Echo(asyncio.DatagramProtocol):
    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, data, address):
        self.transport.sendto(data, address)
