"""Webhooks: the listener, called by real HTTP clients and by raw sockets."""

import gzip
import socket

import pytest
from daemons import free_port, is_listening
from harness import tasks


def call(path="", **fields):
    return {"request": {"url": "{{ webhook_url }}" + path, **fields}}


def raw(port, data, **more):
    return {"kind": "tcp", "request": {"host": "127.0.0.1", "port": port, "body_hex": data.hex(), **more}}


@pytest.fixture
def listen(starmap):
    def listen(*during, asserts=(), **fields):
        return starmap.request({"timeout": 20, **fields}, kind="webhook", during=list(during), asserts=list(asserts))

    return listen


def test_a_call_is_taken_apart(listen):
    result = listen(call("/订单/a%2Fb?a=1&b=%E4%B8%96&a=2&c=", json={"n": 1}, headers={"X-Twice": ["1", "2"]}))
    (got,) = result["response"]["requests"]
    assert (got["method"], got["path"], got["params"]) == ("POST", "/订单/a/b", {"a": ["1", "2"], "b": "世", "c": ""})
    assert (got["headers"]["X-TWICE"], got["body_text"], got["body_json"]) == ("1, 2", '{"n":1}', {"n": 1})
    assert result["response"]["ended"] == "max"


@pytest.mark.parametrize(
    ("head", "body", "text"),
    [
        (b"Transfer-Encoding: chunked", b"2\r\na \r\n3\r\n\r\nb\r\n0\r\n\r\n", "a \r\nb"),
        (b"Content-Type: text/plain; charset=gb2312\r\nContent-Length: 2", "喆".encode("gbk"), "喆"),
        (b"Content-Encoding: gzip\r\nContent-Length: 22", gzip.compress(b"hi"), "hi"),
    ],
    ids=["chunked", "gbk", "gzip"],
)
def test_bodies_as_senders_frame_them(listen, head, body, text):
    port = free_port()
    sender = raw(port, b"POST / HTTP/1.1\r\nHost: a\r\n" + head + b"\r\n\r\n" + body, read_until="200 OK")
    assert listen(sender, port=port)["response"]["requests"][0]["body_text"] == text
    assert not is_listening(port)


def test_a_sender_that_waits_for_100_continue(listen):
    port = free_port()
    sends = [
        "PUT / HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n",
        {"expect": "100"},
        {"hex": "00ff"},
    ]
    sender = {"kind": "tcp", "request": {"host": "127.0.0.1", "port": port, "sends": sends, "read_until": "200 OK"}}
    assert listen(sender, port=port)["response"]["requests"][0]["body_base64"] == "AP8="


def test_the_reply(listen):
    expected = ["response.status == 503", 'response.headers.retry-after == "1"', "response.body_json.busy == true"]
    listen(
        {**call(), "asserts": expected}, reply={"status": 503, "headers": {"Retry-After": 1}, "json": {"busy": True}}
    )
    listen({**call(method="HEAD"), "asserts": ["response.size == 0"]}, reply={"json": [1]})
    listen({**call(), "asserts": ["response.status == 204"]}, reply={"status": 204})


@pytest.mark.parametrize(
    ("fields", "paths", "ended"),
    [
        ({}, ["/a"], "max"),
        ({"max_requests": 2}, ["/a", "/b"], "max"),
        ({"until": "path == /b"}, ["/a", "/b"], "until"),
        ({"idle_timeout": 0.05}, ["/a", "/b", "/c"], "idle"),
    ],
)
def test_when_it_ends_and_that_later_calls_are_still_answered(listen, fields, paths, ended):
    response = listen(call("/a"), call("/b"), call("/c"), **fields)["response"]
    assert ([each["path"] for each in response["requests"]], response["ended"]) == (paths, ended)


def test_no_call_is_a_failure_unless_that_is_what_the_step_expects(listen, refused):
    nothing = {"kind": "webhook", "during": [{"sleep": 0}]}
    assert "while waiting for a call" in refused({"timeout": 0.1}, **nothing)
    assert "no call came" in refused({"idle_timeout": 0.05}, **nothing, asserts=["response.ended == idle"])
    assert "waiting for 2 calls" in refused({"timeout": 0.5, "max_requests": 2}, kind="webhook", during=[call()])
    listen({"sleep": 0}, idle_timeout=0.05, asserts=["response.requests == []"])


def test_a_call_past_max_bytes_is_our_error_and_not_the_callers(listen):
    listen(call(body_text="x" * 3_000_000), max_bytes=100, asserts=["error.type == limit"])


def test_a_health_check_is_no_call(listen):
    port = free_port()
    probe = {"kind": "tcp", "request": {"host": "127.0.0.1", "port": port, "max_reads": 0}}
    assert listen(probe, call("/real"), port=port)["response"]["requests"][0]["path"] == "/real"


def test_the_address_that_during_sees(starmap, lab):
    def url(**fields):
        tell = {"request": {"url": "/tell", "body_text": "{{ webhook_url }}"}}
        starmap.request(
            {"idle_timeout": 0.01, **fields}, kind="webhook", during=[tell], asserts=["response.requests == []"]
        )
        return lab.seen[-1]["body"]

    port = free_port()
    assert url(port=port) == url(port=port, host="localhost") == f"http://127.0.0.1:{port}"
    assert url(port=port, public_url="https://hooks.example/in/") == "https://hooks.example/in"


def test_a_port_in_use_is_a_fault_that_no_assert_can_expect(refused):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        request = {"port": taken.getsockname()[1]}
        assert "it is in use" in refused(request, kind="webhook", asserts=["ok == false"])


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"reply": {"staus": 200}}, "did you mean `status`?"),
        ({"reply": {"status": 99}}, "from 200"),
        ({"reply": {"status": 204, "json": {}}}, "has no body"),
        ({"reply": {"headers": {"Content-Length": 5}}}, "sets itself"),
        ({"public_url": "hooks.example"}, "must start with http"),
        ({"until": "event == paid"}, "has no field `event`"),
        ({"cert": "a.pem"}, "without TLS"),
        ({}, "nobody can call this webhook"),
    ],
)
def test_a_mistake_is_named(refused, fields, told):
    assert told in refused(fields, kind="webhook")


def test_webhook_url_exists_only_in_during(run):
    step = "```yaml\nkind: webhook\nrequest: {}\nduring:\n  - request: {url: '{{ webhook_url }}/a'}\n```\n"
    files = tasks(inside=step, after=step + "\n```yaml\nrequest: {url: '{{ webhook_url }}'}\n```")
    assert run(files).fails("`webhook_url` is undefined").verdicts == {"inside": "PASSED", "after": "FAILED"}
    assert run.again("--starmap-validate", "-k", "inside").verdicts == {"inside": "VALID"}


def test_a_failure_shows_the_calls_masked(run):
    step = """
    kind: webhook
    request: {}
    during:
      - request: {url: "{{ webhook_url }}/paid", auth: {bearer: s3cret-t0ken}, json: {event: refunded}}
    asserts:
      - response.requests.first.body_json.event == paid
    """
    assert "s3cret" not in run(step).fails('"path": "/paid"', '"body_json": {"event": "refunded"}').out


def test_what_was_inferred_and_stored_before_still_is(run, demo_env):
    env = {**demo_env, "webhook": {"secret": "data"}}
    run("request: {url: /health, params: {a: '{{ env.webhook.secret }}'}}", env=env).passes()
    assert "webhook" not in run("request: {host: 127.0.0.1, port: 1, idle_timeout: 1}").fails("tcp request").out
