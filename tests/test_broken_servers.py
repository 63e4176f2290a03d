"""Every protocol against every way that a server can be broken."""

import asyncio
import gc
import gzip
import socket

import psutil
import pytest
from daemons import free_port
from lab import Lab

REQUESTS = {
    "http": {},
    "graphql": {"query": "{ a }"},
    "sse": {},
    "ws": {"sends": ["a"]},
    "tcp": {"body_text": "a", "read_until": "end"},
    "udp": {"body_text": "a"},
    "smtp": {"action": "noop"},
    "imap": {"action": "search"},
    "ftp": {"action": "list"},
    "grpc": {"rpc": "demo.Stock/Get"},
}
WEB = ("http", "graphql", "sse", "ws")
CHUNKED = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n9\r\ndata: a\n\n\r\n9\r\nda"
HALF = {
    **dict.fromkeys(("http", "graphql", "sse"), (None, CHUNKED)),
    "ws": (None, b"HTTP/1.1 101 Switching"),
    "tcp": (None, b"half"),
    "smtp": (b"220 hello\r\n", None, b"250-half"),
    "imap": (b"* OK hello\r\n", None, b"* CAPABILITY {99}\r\nhalf"),
    "ftp": (b"220 hello\r\n", None, b"500-half\r\n"),
    # HTTP/2's settings, and then the start of a frame.
    "grpc": (b"\0\0\0\x04\0\0\0\0\0", None, 0.05, b"\0\0\x09\x01"),
}
UNAUTHORIZED = b"HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
GARBAGE = b"\x00\xfe\xff garbage\r\n\r\n" * 3
EXPECTED = {
    "refused port": "error.type == connect",
    "silent": "error.type == timeout",
    "hangs up": "error.type == protocol",
    "garbage": "error.type == protocol",
    "bad certificate": "error.type == tls",
    "unknown host": "error.type == dns",
}
WRONG_PASSWORD = {
    **dict.fromkeys(WEB, "response.status == 401"),
    "smtp": "response.code == 535",
    "imap": "response.code == NO",
    "ftp": "response.code == 530",
}
NOT_APPLICABLE = {("udp", "hangs up"), ("udp", "garbage"), ("udp", "bad certificate"), ("tcp", "garbage")}
CASES = [(kind, way) for kind in REQUESTS for way in EXPECTED if (kind, way) not in NOT_APPLICABLE]
CASES += [(kind, "wrong password") for kind in WRONG_PASSWORD]


def client_sockets(port):
    return [each for each in psutil.Process().net_connections("inet") if each.raddr and each.raddr.port == port]


def client_tasks(background):
    tasks = (thing for thing in gc.get_objects() if type(thing) is asyncio.Task)
    return [
        task
        for task in tasks
        if not task.done() and task.get_loop() is not background.loop and not task.get_loop().is_running()
    ]


@pytest.mark.parametrize("batch", [False, True], ids=["single", "batch"])
@pytest.mark.parametrize(("kind", "way"), CASES)
def test_the_result_says_what_broke_and_nothing_is_left_open(
    starmap, speak, background, authority, monkeypatch, kind, way, batch
):
    request, secure = {**REQUESTS[kind], "timeout": 0.3 if way == "silent" else 20}, way == "bad certificate"
    if way == "silent":
        port = background.serve_datagrams(asyncio.DatagramProtocol) if kind == "udp" else speak(60)
    elif way == "hangs up":
        port = speak(*HALF[kind])
    elif way == "garbage":
        port = speak(GARBAGE, 60)
    elif secure and kind in WEB:
        port = background.serve_app(Lab().app, authority.server_context)
    elif secure and kind == "grpc":
        port = speak(60, ssl=authority.server_context)
    elif secure:
        # tcp meets it in implicit TLS, and the others, whose servers offer it, in STARTTLS.
        port = speak(60, ssl=authority.server_context) if kind == "tcp" else starmap.env[kind]["port"]
        request |= {"tls": "implicit"} if kind == "tcp" else {}
    elif way == "wrong password":
        port = speak(None, UNAUTHORIZED) if kind in WEB else starmap.env[kind]["port"]
        request |= {"auth": {"basic": ["u", "wrong"]}} if kind in WEB else {"password": "wrong"}
    else:
        port = free_port()
    host = "127.0.0.1"
    if way == "unknown host":
        host = "shop.invalid"
        request |= {"proxy": False} if kind in WEB else {"username": "u", "password": "p"} if kind == "imap" else {}
        monkeypatch.setattr(socket, "getaddrinfo", no_such_host)
    request |= {"verify": True} if secure else {}
    if kind in (*WEB, "grpc"):
        scheme = "grpc" if kind == "grpc" else "http"
        request["url"] = f"{scheme}s://{host}:{port}" if secure else f"{scheme}://{host}:{port}"
    else:
        request |= {"host": host, "port": port}

    keys = {"kind": kind, "asserts": [EXPECTED.get(way) or WRONG_PASSWORD[kind]]}
    results = (
        starmap.batch([{"request": request}] * 3, concurrency=3, **keys)["items"]
        if batch
        else [starmap.request(request, **keys)]
    )
    assert not any(result["ok"] for result in results)
    assert client_sockets(port) == []
    assert client_tasks(background) == []


POST = b"POST / HTTP/1.1\r\nHost: a\r\n"
# For a webhook, the side that can be broken is the caller.
CALLERS = {
    "silent": (b"", "timeout"),
    "hangs up": (POST + b"Content-Length: 9\r\n\r\nhalf", "protocol"),
    "garbage": (GARBAGE, "protocol"),
    "speaks TLS": (b"\x16\x03\x01\x02\x00\x01", "tls"),
    "too large": (POST + b"Content-Length: 999\r\n\r\n" + b"x" * 999, "limit"),
    "inflates": (POST + b"Content-Encoding: gzip\r\nContent-Length: 29\r\n\r\n" + gzip.compress(b"x" * 999), "limit"),
}


@pytest.mark.parametrize("way", CALLERS)
def test_a_webhook_says_what_broke_and_frees_its_port(starmap, background, way):
    (data, error), port = CALLERS[way], free_port()
    caller = {"kind": "tcp", "request": {"host": "127.0.0.1", "port": port, "body_hex": data.hex(), "max_reads": 0}}
    request = {"port": port, "max_bytes": 100, "timeout": 1 if way == "silent" else 20}
    assert not starmap.request(request, kind="webhook", during=[caller], asserts=[f"error.type == {error}"])["ok"]
    open_sockets = psutil.Process().net_connections("inet")
    assert [each for each in open_sockets if each.laddr.port == port] == []
    assert client_tasks(background) == []


def no_such_host(*args, **kwargs):
    """Stands in for the resolver, which must not be asked."""
    raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
