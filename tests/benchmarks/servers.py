"""The servers that the benchmarks talk to, in processes of their own."""

import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import demo
from aiohttp import web
from daemons import free_port, nginx
from demo.background import Background
from demo.mail import PostOffice


@contextmanager
def running(folder):
    """Yield the env for both nginx and the Python servers."""
    (folder / "files").mkdir()
    for count in (5_000, 50_000):
        (folder / f"files/{count}.sse").write_text(
            "".join(f'event: tick\ndata: {{"n": {n}}}\n\n' for n in range(count))
        )
    for megabytes in (5, 50):
        rows = [{"n": n, "name": f"row {n}", "text": "x" * 150} for n in range(megabytes * 5_000)]
        (folder / f"files/{megabytes}.json").write_text(json.dumps({"rows": rows}))
    port = free_port()
    config = f"""server {{
        listen 127.0.0.1:{port} backlog=1024; default_type application/json; types {{ text/event-stream sse; }}
        location /files/ {{ root {folder}; }}
        location / {{ return 200 '{{"ok": true, "id": 7, "name": "Ada"}}'; }}
    }}"""
    command = [sys.executable, "-W", "ignore", __file__]
    with (
        nginx(folder, config, port),
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as others,
    ):
        yield {**json.loads(others.stdout.readline()), "base_url": f"http://127.0.0.1:{port}", "team": "blue"}


async def flood(request):
    socket = web.WebSocketResponse(compress=False)
    await socket.prepare(request)
    async for message in socket:
        for n in range(int(message.data)):
            await socket.send_str(f'{{"n": {n}}}')
    return socket


def serve():
    app = web.Application()
    app.router.add_get("/", flood)
    with tempfile.TemporaryDirectory() as folder, demo.servers(Path(folder)) as env, Background() as background:
        post = background.run(PostOffice.open(demo.USER, demo.PASSWORD))
        background.run(post.deliver(*(b"Subject: n %d\r\n\r\nhi\r\n" % n for n in range(200)), mailbox="Archive"))
        env["imap"]["port"] = background.serve(post.imap)
        del env["verify"]
        env["shop"] = env["base_url"]
        print(json.dumps({**env, "flood": f"ws://127.0.0.1:{background.serve_app(app)}/"}), flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    import logging

    logging.disable()
    serve()
