"""An HTTP server that answers as a test tells it to, and remembers what it was asked."""

import asyncio
import json

from aiohttp import web


class Lab:
    def __init__(self):
        self.seen, self.running, self.most_running = [], 0, 0
        self.app = web.Application(client_max_size=2**27)
        self.app.router.add_route("*", "/{path:.*}", self.answer)

    @property
    def paths(self):
        return [request["path"].lstrip("/") for request in self.seen]

    async def answer(self, request):
        """Echoes the request. The query can set `status`, `delay`, `fail` (the first N times), `json` and `h-NAME`."""
        body, query = await request.read(), request.query
        self.seen.append(
            echo := {
                "method": request.method,
                "path": request.path,
                "target": request.raw_path,
                "headers": {name.lower(): ", ".join(request.headers.getall(name)) for name in request.headers},
                "body": body.decode(errors="replace"),
                "hex": body.hex(),
            }
        )
        echo["count"] = self.paths.count(request.path.lstrip("/"))
        self.running += 1
        self.most_running = max(self.most_running, self.running)
        try:
            await asyncio.sleep(float(query.get("delay", 0)))
        finally:
            self.running -= 1
        status = 500 if echo["count"] <= int(query.get("fail", 0)) else int(query.get("status", 200))
        headers = [(name[2:], value) for name, value in query.items() if name.startswith("h-")]
        answer = body if request.path == "/mirror" else query.get("json", json.dumps(echo)).encode()
        typed = any(name.lower() == "content-type" for name, _ in headers)
        return web.Response(
            body=answer, status=status, headers=headers, content_type=None if typed else "application/json"
        )
