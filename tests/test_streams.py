"""SSE, WebSocket, TCP and UDP."""

import asyncio
import json
import socket
import time

import pytest
from aiohttp import web

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream; charset=latin-1\r\n\r\n"


@pytest.fixture
def sse(starmap, speak):
    def listen(*script, asserts=(), **fields):
        request = {"url": f"http://127.0.0.1:{speak(None, HEAD, *script)}", **fields}
        return starmap.request(request, kind="sse", asserts=list(asserts))

    return listen


WHATWG = {
    "bom": (b"\xef\xbb\xbfdata: a\n\n", [("message", "a", "")]),
    "line ends": (b"data: a\r\rdata: b\r\n\r\ndata: c\n\r", [("message", text, "") for text in "abc"]),
    "comments after an id": (
        b"id: 1\ndata: a\n\n: ping\n\n:\n\ndata: b\n\n",
        [("message", "a", "1"), ("message", "b", "1")],
    ),
    "several lines": (b"event: e\ndata: a\ndata\ndata:  b\n\n", [("e", "a\n\n b", "")]),
    "no data": (b"event: lost\nid: 7\n\n\n\ndata\n\n", [("message", "", "7")]),
    "utf-8": ("data: 世\u2028界\n\n".encode(), [("message", "世\u2028界", "")]),
    "unfinished": (b"data: a\n\ndata: b\n", [("message", "a", "")]),
    "unknown fields": (b"database: x\n\nfoo: 1\ndata: a\n\n", [("message", "a", "")]),
}


@pytest.mark.parametrize("bytewise", [False, True], ids=["whole", "byte by byte"])
@pytest.mark.parametrize(("stream", "events"), WHATWG.values(), ids=WHATWG)
def test_events_are_those_a_browser_gets(sse, stream, events, bytewise):
    script = [part for byte in stream for part in (bytes([byte]), 0.002)] if bytewise else [stream]
    response = sse(*script)["response"]
    assert [(event["event"], event["data"], event["id"]) for event in response["events"]] == events
    assert response["ended"] == "closed"


THREE = b'retry: 5\ndata: {"n": 1}\n\nevent: done\nretry: x\ndata: [DONE]\n\ndata: 3\n\n'


@pytest.mark.parametrize(
    ("fields", "count", "ended"),
    [
        ({"max_events": 1}, 1, "max"),
        ({"until": "event == done"}, 2, "until"),
        ({"until": "data_json == 3"}, 3, "until"),
        ({"idle_timeout": 0.2}, 3, "idle"),
    ],
)
def test_how_a_stream_ends(sse, fields, count, ended):
    response = sse(THREE, 60, **fields)["response"]
    assert (len(response["events"]), response["ended"]) == (count, ended)
    assert (response["events"][0]["retry"], response["events"][0]["data_json"]) == (5, {"n": 1})
    assert response["first_event_ms"] == response["events"][0]["elapsed_ms"]


def test_an_end_before_until_is_an_error(sse):
    never = {"until": "event == never"}
    assert sse(THREE, **never, asserts=["error.type == protocol", "response.events.1.data_json not_exists"])
    assert sse(THREE, 60, **never, idle_timeout=0.1, asserts=["error.type == timeout", "response.events|len == 3"])
    assert sse(THREE, 60, timeout=0.3, asserts=["error.type == timeout"])


def test_sse_is_ok_only_with_events(sse, refused):
    with pytest.raises(AssertionError, match="closed without an event"):
        sse(b": hello\n\n", asserts=["response.status == 200"])
    assert sse(60, idle_timeout=0.1)["response"]["events"] == []
    told = refused({"url": '/a?json={"told":"why"}', "max_events": 1}, asserts=["response.status == 200"])
    assert "not text/event-stream" in told
    assert '{"told": "why"}' in told
    assert 'write "2"' in refused({"url": "/a", "until": "id == 2"}, kind="sse")
    assert "did you mean `event`?" in refused({"url": "/a", "until": "evnt == a"}, kind="sse")


def test_an_sse_batch_runs_five_at_a_time_each_with_its_own_timestamp(run, lab):
    item = "    - request:\n        json:\n          user_input: 第 %d 条\n          current_time: {{now_ms()}}\n"
    run(f"""执行方式：批量
args:
  concurrency: 5
  fail_fast: true
  env:
    method: POST
    url: {lab.url}/generate?delay=0.3&h-Content-Type=text/event-stream&json=data:hi%0A%0A
    headers:
      Accept: text/event-stream
    json:
      zone: GMT+8
  items:
{"".join(item % n for n in range(10))}
断言 response.events.0.data == hi""").passes()
    bodies = [json.loads(seen["body"]) for seen in lab.seen]
    assert lab.most_running == 5
    assert sorted((body["zone"], body["user_input"]) for body in bodies) == [("GMT+8", f"第 {n} 条") for n in range(10)]
    assert min(body["current_time"] for body in bodies[5:]) > max(body["current_time"] for body in bodies[:5])


@pytest.fixture(scope="module")
def ws(background):
    """Echoes, except for `close CODE` and `flood N`. `?close=CODE` closes at once."""

    async def handler(request):
        socket = web.WebSocketResponse(protocols=["v2"], max_msg_size=0)
        await socket.prepare(request)
        if "close" in request.query:
            await socket.close(code=int(request.query["close"]))
        async for message in socket:
            word, _, number = str(message.data).partition(" ")
            if word == "close":
                await socket.close(code=int(number), message=b"bye")
            elif word == "flood":
                for n in range(int(number)):
                    await socket.send_str(str(n))
            elif word == "headers":
                await socket.send_json(dict(request.headers))
            else:
                await (socket.send_str if isinstance(message.data, str) else socket.send_bytes)(message.data)
        return socket

    app = web.Application()
    app.router.add_get("/", handler)
    return f"ws://127.0.0.1:{background.serve_app(app)}"


def test_ws_sends_every_kind_and_settles_on_silence(starmap, ws):
    sends = ["a\r\n", {"json": {"n": "世"}}, {"hex": "00ff"}, {"base64": "aGk="}]
    response = starmap.request({"url": ws, "sends": sends, "subprotocols": ["v1", "v2"]})["response"]
    assert response["messages"] == ["a\r\n", '{"n":"世"}', "AP8=", "aGk="]
    assert response["messages_json"] == [None, {"n": "世"}, None, None]
    assert (response["status"], response["subprotocol"], response["ended"]) == (101, "v2", "idle")


def test_ws_takes_large_messages_and_closes_with_many_unread(starmap, ws):
    assert (
        len(starmap.request({"url": ws, "sends": ["x" * 2_000_000], "max_messages": 1})["response"]["messages"][0])
        == 2_000_000
    )
    response = starmap.request({"url": ws, "sends": ["flood 500"], "until": "message_json == 2", "timeout": 8})[
        "response"
    ]
    assert (response["messages"], response["close_code"]) == (["0", "1", "2"], 1000)
    assert starmap.request({"url": ws, "sends": ["x" * 200], "max_bytes": 100}, asserts=["error.type == limit"])


def test_ws_shares_the_http_sections_credentials_and_cookies(starmap, ws):
    starmap.request({"url": "/a?h-Set-Cookie=a=1"})
    request = {"url": ws, "auth": {"bearer": "t"}, "sends": ["headers"], "max_messages": 1}
    headers = starmap.request(request)["response"]["messages_json"][0]
    assert (headers["Authorization"], headers["Cookie"]) == ("Bearer t", "a=1")


def test_ws_sends_a_stated_host_in_place_of_its_own(starmap, ws):
    request = {"url": ws, "headers": {"Host": "shop.test"}, "sends": ["headers"], "max_messages": 1}
    assert starmap.request(request)["response"]["messages_json"][0]["Host"] == "shop.test"


def test_media_in_events_and_messages(starmap, refused, ws):
    uri = "data:image/png;base64,aGk="
    for text, path in ((uri, "{}"), (f'{{"u": "{uri}"}}', "u"), (f'{{"u": "{uri}"}}', "{}_json.u")):
        by_ws = {"url": ws, "sends": [text], "max_messages": 1, "media_path": path.format("message")}
        by_sse = {"url": "/mirror?h-Content-Type=text/event-stream", "body": f"data: {text}\n\n", "max_events": 1}
        for request in (by_ws, {**by_sse, "media_path": path.format("data")}):
            assert [file["size"] for file in starmap.request(request)["response"]["media"]] == [2]
    assert "no URL or data URI" in refused({**by_ws, "media_path": "message"})
    assert "no URL or data URI" in refused({**by_sse, "media_path": "data"})


def test_ws_refusals(starmap, refused, ws, lab):
    assert (
        starmap.request({"url": ws, "sends": ["a", "close 1000"], "max_messages": 5})["response"]["ended"] == "closed"
    )
    for request in ({"url": ws, "sends": ["a", "close 4001"]}, {"url": ws + "?close=4001", "sends": ["a"]}):
        assert "code 4001" in refused(request)
        assert starmap.request(request, asserts=["response.close_code == 4001"])
    assert "without a message" in refused({"url": ws + "?close=1000"})
    assert "closed before `expect`" in refused({"url": ws, "sends": ["close 1000", {"expect": "x"}]})
    starmap.request({"url": "/a?status=302&h-Location=/b"}, kind="ws", asserts=["response.status == 302"])
    assert lab.paths == ["a"]


def test_during_runs_once_connected_and_its_failure_ends_the_step(starmap, refused, lab, ws):
    order = {"url": "{{ env.shop }}/api/login", "json": {"username": "x"}}
    request = {"url": ws, "sends": ["a"], "idle_timeout": 0.1}
    result = starmap.request(
        request,
        during=[{"sleep": 0.3}, {"request": {"url": "/late"}, "extract": {"n": "response.status"}}],
        asserts=["response.status < {{ n }}"],
    )
    assert (result["response"]["messages"], lab.paths) == (["a"], ["late"])
    assert "in during" in refused({"url": ws, "until": "message == never", "timeout": 600}, during=[{"request": order}])
    deaf = {"url": ws, "timeout": 1, "max_messages": 1}
    assert "before `during` had finished" in refused(deaf, during=[{"sleep": 1.2}], asserts=["error.type == timeout"])
    assert "needs a stream" in refused({"url": "/a"}, during=[{"sleep": 0}])
    assert "`during` did not run" in refused(
        {"url": "ws://127.0.0.1:1"}, during=[{"sleep": 0}], asserts=["ok == false"]
    )


@pytest.mark.parametrize(
    ("fields", "messages", "ended"),
    [
        ({}, ["a|b", "|世|", "c"], "idle"),
        ({"max_reads": 1}, ["a|b"], "max"),
        ({"delimiter": "|", "max_reads": 2}, ["a", "b"], "max"),
        ({"delimiter": "|", "idle_timeout": 0.6}, ["a", "b", "世", "c"], "idle"),
        ({"read_until": "b|"}, ["a|b", "|世|"], "until"),
        ({"read_until": "世", "delimiter": "|"}, ["a", "b", "世"], "until"),
    ],
)
def test_tcp_messages(starmap, speak, fields, messages, ended):
    port = speak(None, b"a|b", 0.15, "|世|".encode("gbk"), 0.15, b"c", 60)
    response = starmap.request({"url": f"tcp://127.0.0.1:{port}", "body_text": "go", "encoding": "gbk", **fields})[
        "response"
    ]
    assert (response["messages"], response["ended"], response["remote"]) == (
        messages,
        ended,
        {"host": "127.0.0.1", "port": port},
    )


def test_tcp_splits_utf_16(starmap, speak):
    request = {"port": speak("a\n世\n".encode("utf-16"), 5), "encoding": "utf-16", "delimiter": "\n", "max_reads": 2}
    assert starmap.request(request, kind="tcp")["response"]["messages"] == ["a", "世"]


def test_tcp_expect_waits_for_each_prompt(starmap, background, authority):
    async def handler(reader, writer):
        for _ in range(3):
            await asyncio.sleep(0.05)
            writer.write(b"> ")
            writer.write(b"<" + await reader.read(99) + b">")

    request = {
        "port": background.serve(handler, authority.server_context),
        "tls": "implicit",
        "verify": str(authority.ca_file),
    }
    sends = [{"expect": "> "}, "a", {"expect": "> "}, {"hex": "62"}]
    assert starmap.request({**request, "sends": sends, "read_until": "> "})["response"]["body_text"] == "> <a>> <b>> "


def test_tcp_delivers_all_of_a_large_payload_when_it_only_sends(starmap, background):
    received = []

    async def handler(reader, writer):
        received.append(len(await reader.read()))

    starmap.request({"port": background.serve(handler), "body_text": "x" * 20_000_000, "max_reads": 0}, kind="tcp")
    while not received:
        time.sleep(0.01)
    assert received == [20_000_000]


def test_tcp_that_closes_without_a_word_is_not_ok(starmap, refused, speak):
    request = {"url": f"tcp://127.0.0.1:{speak(None)}", "body_text": "hello"}
    assert "without sending anything" in refused(request)
    assert starmap.request(request, asserts=["response.ended == closed"])
    assert "disagree" in refused({**request, "port": 1})


def test_udp(starmap):
    assert starmap.request({"body_text": "世"}, kind="udp")["response"]["messages"] == ["世"]
    assert starmap.request({"body_hex": "00", "max_reads": 0}, kind="udp")["response"]["body_hex"] == ""
    assert starmap.request(
        {"body_text": "a", "max_reads": 2, "timeout": 0.2},
        kind="udp",
        asserts=["error.type == timeout", "response.body_text == a"],
    )


def test_udp_tries_each_address_of_a_name(starmap, monkeypatch):
    port = starmap.env["udp"]["port"]
    # Nothing listens at the first, as when localhost is ::1 and then 127.0.0.1.
    found = [(socket.AF_INET, socket.SOCK_DGRAM, 0, "", (host, port)) for host in ("127.0.0.2", "127.0.0.1")]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **kwargs: found)
    for reads in (1, 0):
        response = starmap.request({"host": "localhost", "body_text": "a", "max_reads": reads}, kind="udp")["response"]
        assert (response["remote"]["host"], len(response["messages"])) == ("127.0.0.1", reads)


@pytest.mark.parametrize("path", ["body_text", "messages.first"])
@pytest.mark.parametrize("kind", ["tcp", "udp"])
def test_bytes_that_are_not_text_prove_no_absence(starmap, refused, speak, kind, path):
    data = "错误".encode("gbk") + b"\n"
    request = {"max_reads": 1, **({"body_hex": data.hex()} if kind == "udp" else {"port": speak(data)})}
    assert "could not be decoded" in refused(request, kind=kind, asserts=[f"response.{path} not_contains 错误"])
    starmap.request({**request, "encoding": "gbk"}, kind=kind, asserts=[f"response.{path} contains 错误"])
