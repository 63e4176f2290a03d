"""A server that records what it receives, for comparing our requests with another program's."""

import email.parser
import email.policy
import json
from dataclasses import dataclass

from aiohttp import web

# Each client names itself, and manages its connection, in its own way.
CLIENTS_OWN = ("user-agent", "accept-encoding", "connection", "content-length", "expect", "postman-token")


@dataclass
class Received:
    method: str
    target: str  # the path and the query, as they were sent
    headers: list  # (name in lower case, value)
    body: bytes

    def header(self, name):
        return next((value for key, value in self.headers if key == name), "")

    def comparable(self, ignored=CLIENTS_OWN):
        """All that matters to a server: not the order of headers, JSON's white space or a multipart boundary."""
        headers = [(name, value.partition("; boundary=")[0]) for name, value in self.headers if name not in ignored]
        return self.method, self.target, sorted(headers), self.content()

    def content(self):
        content_type = self.header("content-type")
        if content_type.startswith("multipart/"):
            parser = email.parser.BytesParser(policy=email.policy.HTTP)
            message = parser.parsebytes(f"Content-Type: {content_type}\r\n\r\n".encode() + self.body)
            return [_part(part) for part in message.iter_parts()] or self.body
        try:
            # Pairs keep the order of keys and those that repeat, and numbers keep their spelling.
            spelled = {"parse_float": lambda text: ("number", text), "object_pairs_hook": tuple}
            return json.dumps(json.loads(self.body, **spelled)) if "json" in content_type else self.body
        except ValueError:
            return self.body


def _part(part):
    name = part.get_param("name", header="content-disposition")
    return name, part.get_filename(), part.get("Content-Type"), part.get_payload(decode=True)


class Recorder:
    """`answer` takes a Received and gives an aiohttp response. By default all get a 200 with `{"ok": true}`."""

    def __init__(self, background, answer=None):
        self.received = []
        self.answer = answer or (lambda received: web.json_response({"ok": True}))
        app = web.Application(client_max_size=2**26, handler_args={"auto_decompress": False})
        app.router.add_route("*", "/{path:(?s:.*)}", self._record)
        self.url = f"http://127.0.0.1:{background.serve_app(app)}"

    async def _record(self, request):
        headers = [(name.lower(), value) for name, value in request.headers.items()]
        self.received.append(received := Received(request.method, request.raw_path, headers, await request.read()))
        return self.answer(received)

    def take(self):
        """Return what arrived since the last call."""
        taken, self.received = self.received, []
        return taken
