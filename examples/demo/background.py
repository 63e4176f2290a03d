"""An event loop on its own thread, and servers on free loopback ports."""

import asyncio
import threading
from contextlib import AsyncExitStack, suppress

from aiohttp import web

HOST = "127.0.0.1"


class Background:
    def __enter__(self):
        self.loop = asyncio.new_event_loop()
        self.loop.set_exception_handler(lambda loop, context: None)  # clients hang up on purpose
        self.stack = AsyncExitStack()
        self.thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self.thread.start()
        return self

    def __exit__(self, *exception):
        self.run(self._close())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()

    async def _close(self):
        await self.stack.aclose()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result()

    def _port_of(self, starting):
        server = self.run(starting)
        self.stack.callback(server.close)
        return server.sockets[0].getsockname()[1]

    def serve(self, handler, ssl=None):
        """Serve `handler(reader, writer)`, and give the port."""

        async def connection(reader, writer):
            try:
                with suppress(OSError, asyncio.IncompleteReadError):
                    await handler(reader, writer)
            finally:
                writer.close()

        return self._port_of(asyncio.start_server(connection, HOST, 0, ssl=ssl, backlog=1024))

    def serve_protocol(self, factory, ssl=None):
        return self._port_of(self.loop.create_server(factory, HOST, 0, ssl=ssl, backlog=1024))

    def serve_datagrams(self, factory):
        transport, _ = self.run(self.loop.create_datagram_endpoint(factory, local_addr=(HOST, 0)))
        self.stack.callback(transport.close)
        return transport.get_extra_info("sockname")[1]

    def serve_app(self, app, ssl=None):
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05, handler_cancellation=True)
        self.run(runner.setup())
        self.stack.push_async_callback(runner.cleanup)
        return self.serve_protocol(runner.server, ssl)
