"""How HTTP answers are read: text, cookies, links, redirects, and servers that bend the rules."""

import asyncio
import base64
import gzip
import hashlib
import re

import pytest
from harness import tasks

OK = b"HTTP/1.1 200 OK\r\n"
BODY = b"Content-Length: 2\r\n\r\nok"
CHUNKS = b"\r\n2\r\nok\r\n0\r\n\r\n"


@pytest.fixture
def answered(starmap, speak):
    """The response to a request that a server answers with these bytes."""

    def ask(*answer, asserts=(), kind="http", **fields):
        request = {"url": f"http://127.0.0.1:{speak(None, *answer)}/a%2Fz/b?c", **fields}
        return starmap.request(request, kind=kind, asserts=list(asserts))["response"]

    return ask


def reply(body, *headers, status=b"200 OK"):
    return b"\r\n".join([b"HTTP/1.1 " + status, b"Content-Length: %d" % len(body), *headers, b"", body])


@pytest.mark.parametrize(
    ("content_type", "text", "codec"),
    [
        ("text/plain; charset=gb2312", "喆😀", "gb18030"),
        ('text/plain;CHARSET="Shift_JIS"', "①", "cp932"),
        ("text/plain; charset=Windows-31J", "①", "cp932"),
        ("text/plain; charset=ISO-8859-1", "€", "cp1252"),
        ("text/plain; charset=ks_c_5601-1987", "똠", "cp949"),
        ("text/plain; charset=cp936", "喆", "gbk"),
        ("text/plain; charset=gbk", "喆", "utf-8-sig"),
        ("application/json", '"喆"', "utf-16"),
        ("text/xml", "<?xml version='1.0' encoding='GBK'?><a>错误</a>", "gbk"),
        ("text/xml", '<?xml version="1.0" encoding="utf-16"?><a>错误</a>', "utf-8"),
        ("text/xml; charset=utf-8", '<?xml version="1.0" encoding="GBK"?><a>错误</a>', "utf-8"),
        ("text/html", "<!-- <meta charset=big5> --><META CHARSET=gbk>错误", "gbk"),
        ("text/html", '<meta content="text/html; charset=gb2312" http-equiv="content-type">错误', "gbk"),
        ("text/plain", "<meta charset=gbk>错误", "utf-8"),
        ("text/xml", '<?xml version="1.0" encoding="UTF-16"?><a>错误</a>', "utf-16-be"),
    ],
)
def test_text_is_read_as_a_browser_reads_it(answered, content_type, text, codec):
    assert answered(reply(text.encode(codec), b"Content-Type: " + content_type.encode()))["body_text"] == text


@pytest.mark.parametrize(
    ("label", "body", "text"),
    [
        (b"ISO-8859-1", b"\x80\x81", "€\x81"),
        (b"gb2312", b"\x805", "€5"),
        (b"big5", b"\xa3\xe15", "€5"),
        (b"EUC-JP", b"\xad\xa1\xfc\xe2\xa4\xa2", "①髙あ"),
        (b"ISO-2022-JP", b'\x1b$B-j$"\x1b(I1\x1b(B5', "㈱あｱ5"),
    ],
)
def test_characters_that_only_browsers_know_are_read(answered, label, body, text):
    content_type, absent = b"Content-Type: text/plain; charset=" + label, ["response.body_text not_contains x"]
    assert answered(reply(body, content_type), asserts=absent)["body_text"] == text
    if label != b"ISO-8859-1":
        with pytest.raises(AssertionError, match="decode"):
            answered(reply(body + b"\xff", content_type), asserts=absent)


@pytest.mark.parametrize(
    ("kind", "body", "path"),
    [
        ("http", "错误", "body_text"),
        ("http", '{"a": "错误"}', "body_json.a"),
        ("sse", "data: 错误\n\n", "events.0.data"),
        ("sse", 'data: {"a": "错误"}\n\n', "events.0.data_json.a"),
    ],
)
def test_text_that_could_not_be_decoded_proves_no_absence(answered, kind, body, path):
    answer = reply(body.encode("gbk"), b"Content-Type: text/event-stream")
    with pytest.raises(AssertionError, match="decode"):
        answered(answer, kind=kind, asserts=[f'response.{path} not_contains "错误"'])


def test_the_body_goes_out_though_no_100_continue_comes(starmap, background, answered):
    async def deaf(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(reply(await reader.readexactly(3)))

    request = {"body_text": "abc", "headers": {"Expect": "100-continue"}}
    result = starmap.request({"url": f"http://127.0.0.1:{background.serve(deaf)}", **request})
    assert result["response"]["body_text"] == "abc"
    assert answered(b"HTTP/1.1 100 Continue\r\n\r\n", None, OK + BODY, **request)["body_text"] == "ok"
    assert answered(reply(b"", status=b"417 No"), 5, asserts=["response.status == 417"], **request)


@pytest.mark.parametrize(
    ("head", "name", "value"),
    [
        (b"X-A : 1\r\n" + BODY, "x-a", "1"),
        (b"X-A: 1\r\n\t2\r\n" + BODY, "x-a", "1 2"),
        (b"X-A: 1\nContent-Length: 2\n\nok", "x-a", "1"),
        (b"X-A: 1\x002\r\n" + BODY, "x-a", "1 2"),
        (b"X-A: \xe4\xb8\x96\r\nX-B: caf\xe9\r\n" + BODY, "x-a", "世"),
        (b"X-A: \xe4\xb8\x96\r\nX-B: caf\xe9\r\n" + BODY, "x-b", "café"),
        (b"X A: 1\r\n" + BODY, "malformed-line", "X A: 1"),
        (b"Warning from PHP\r\n" + BODY, "malformed-line", "Warning from PHP"),
        (b"Content-Length: 2\r\n" + BODY, "malformed-line", "Content-Length: 2"),
        (b"Content-Length: 9\r\nTransfer-Encoding: chunked\r\n" + CHUNKS, "malformed-line", "Content-Length: 9"),
        (b"".join(b"X-%d: 1\r\n" % n for n in range(3000)) + BODY, "x-2999", "1"),
        (b"X-A: " + b"a" * 200_000 + b"\r\n" + BODY, "x-a", "a" * 200_000),
    ],
    ids=range(12),
)
def test_an_odd_header_line_neither_fails_the_answer_nor_is_lost(answered, head, name, value):
    whole = b"HTTP/1.1 103 Early Hints\r\nOdd line\r\n\r\n" + OK + head
    for pieces in ([whole], [whole[:3], 0.01, whole[3:-5], 0.01, whole[-5:]]):
        response = answered(*pieces)
        assert (response["body_text"], response["headers"][name]) == ("ok", value)


@pytest.mark.parametrize("kind", ["http", "ws"])
def test_endless_headers_meet_a_limit_that_is_named_as_ours(refused, speak, kind):
    port = speak(None, OK + b"X-A: 1\r\n" * 140_000, 5)
    told = refused({"url": f"http://127.0.0.1:{port}"}, kind=kind)
    assert "limit error: the response's headers are larger than our limit of 1 MiB" in told


def test_lengths_that_disagree_are_an_error(answered):
    with pytest.raises(AssertionError, match=r"protocol error: .*Content-Length"):
        answered(OK + b"Content-Length: 1\r\n" + BODY)


def test_a_range_of_compressed_bytes_is_left_as_it_is(answered, starmap, lab):
    packed = gzip.compress(b"abc")
    for first, last, body in [(0, 9, packed[:10]), (10, 22, packed[10:]), (0, 22, b"abc")]:
        headers = b"Content-Encoding: gzip", b"Content-Range: bytes %d-%d/23" % (first, last)
        response = answered(reply(packed[first : last + 1], *headers, status=b"206 Partial"))
        assert base64.b64decode(response["body_base64"]) == body
    assert answered(reply(packed + b"\r\n\0", b"Content-Encoding: gzip"))["body_text"] == "abc"
    starmap.request({"url": "/a", "headers": {"Range": "bytes=0-9"}})
    assert lab.seen[0]["headers"]["accept-encoding"] == "identity"


def test_each_cookie_has_its_own_flags(answered):
    first = b'Set-Cookie: sid=abc; Domain=.LOCALHOST; path="/a"; Max-Age=60; secure; HttpOnly; SameSite=lax'
    answer = reply(b"", first, b"Set-Cookie: theme=dark; Expires=Wed, 21 Oct 2065 07:28:00 GMT")
    cookies = answered(answer, asserts=['response.set_cookies.theme.expires > "2065-01-01T00:00:00Z"'])["set_cookies"]
    assert cookies == {
        "sid": {"value": "abc", "domain": "localhost", "path": "/a", "expires": None, "max_age": 60, "secure": True, "http_only": True, "same_site": "Lax"},
        "theme": {"value": "dark", "domain": None, "path": None, "expires": "Wed, 21 Oct 2065 07:28:00 GMT", "max_age": None, "secure": False, "http_only": False, "same_site": None},
    }  # fmt: skip
    with pytest.raises(Exception, match="did you mean `http_only`"):
        answered(answer, asserts=["response.set_cookies.sid.httponly not_exists"])


def test_links_are_absolute(answered):
    response = answered(
        reply(
            b"",
            b'Link: <?page=2&ids=1,2;3>; title="a, <b>; rel=x"; REL="Next last", </other>; rel=next',
            b'Link: <../up>;rel=up,<c>;rel=item,<https://example.com/x>; rel=help, </no>; rel=prev; anchor="#a", junk, </none>',
        )
    )
    server = response["url"].removesuffix("/a%2Fz/b?c")
    page = f"{server}/a%2Fz/b?page=2&ids=1,2;3"
    assert response["links"] == {
        "next": page,
        "last": page,
        "up": f"{server}/up",
        "item": f"{server}/a%2Fz/c",
        "help": "https://example.com/x",
    }
    assert answered(reply(b""))["links"] == {}
    answered(reply(b"", b"Link: </2>; rel='nextPage'"), asserts=["response.links.nextPage exists"])


@pytest.mark.parametrize(
    ("url", "target"),
    [
        ("/a b/世/%2F%zz/{x}|[y]?q=a b&r=世&s=%41+{}[]|#f", "/a%20b/%E4%B8%96/%2F%zz/%7Bx%7D|[y]?q=a%20b&r=%E4%B8%96&s=%41+{}[]|"),
        ("/a//b/./c/../d;e/%2e%2e/.f?x=/../y", "/a//b/d;e/%2e%2e/.f?x=/../y"),
        ("//a/../b", "//b"),
        ("/a/..;x", "/a/..;x"),
        ("?a", "/?a"),
    ],
)  # fmt: skip
def test_a_url_is_escaped_as_browsers_do_and_no_further(starmap, lab, url, target):
    starmap.request({"url": lab.url + url})
    assert lab.seen[0]["target"] == target


@pytest.mark.parametrize("location", ["mailto:a@example.com", "http://[::1/", "http://127.0.0.1:x/", "https://"])
def test_a_redirect_to_nowhere_is_the_servers_error(answered, location):
    answer = reply(b"", b"Location: " + location.encode(), status=b"302 Found")
    assert answered(answer, follow_redirects=True, asserts=["error.type == protocol"]) is not None


def test_a_redirect_may_be_unescaped_repeated_or_hold_a_login(answered, lab):
    location = f"Location: {lab.url.replace('//', '//u:p@')}/a b/世#f".encode()
    response = answered(reply(b"", location, location, status=b"302 Found"), follow_redirects=True)
    assert response["url"] == f"{lab.url}/a%20b/%E4%B8%96"
    assert lab.seen[0]["headers"]["authorization"] == "Basic dTpw"


@pytest.mark.parametrize("options", [[], ["--starmap-show-secrets"]], ids=["masked", "shown"])
def test_whether_a_307_is_followed_depends_on_that_request_alone(run, lab, httpbin, options):
    def posting(body):
        return f"request: {{url: '{httpbin}/redirect-to?status_code=307&url={lab.url}/far', follow_redirects: true, {body}}}"

    cookie = f"request: {{url: '{httpbin}/cookies/set?user=ada.lovelace', follow_redirects: true}}"
    later = tasks(
        name=posting("json: {name: ada.lovelace}"),
        with_cookie=f"```yaml\n- {cookie}\n- {posting('json: {name: ada.lovelace}')}\n```",
        password=posting("form: {password: x}"),
        own_token=posting("body_text: is s3cr3t-t0ken, auth: {bearer: s3cr3t-t0ken}"),
    )
    result = run({"a.star.md": tasks(first=cookie), "b.star.md": later}, *options).fails("the body holds a secret")
    assert [name for name, verdict in result.order if verdict == "FAILED"] == ["password", "own_token"]
    assert lab.paths == ["far", "far"]


def test_graphql_accepts_its_own_media_type(starmap, lab):
    starmap.request({"url": '/a?json={"data":{}}', "query": "{ a }"})
    assert lab.seen[0]["headers"]["accept"].startswith("application/graphql-response+json, application/json")


def test_an_event_that_the_server_never_finished_is_shown(answered):
    stream = b"Content-Type: text/event-stream"
    response = answered(reply(b"data: a\n\ndata: b\n", stream), kind="sse")
    assert ([event["data"] for event in response["events"]], response["unfinished"]) == (["a"], "data: b\n")
    with pytest.raises(AssertionError, match="no blank line followed its data"):
        answered(reply(b"data: a\n", stream), kind="sse")


@pytest.mark.parametrize(
    "answer",
    [
        b"HTTP/1.0 403 Forbidden\r\nContent-Type: text/plain; charset=gbk\r\n\r\n\x86\xb4",
        b"HTTP/1.1 403\nContent-Length : 3\n\n\xe5\x96\x86",
        b"HTTP/1.1 403 No\r\n" + b"X-A: 1\r\n" * 200 + b"Content-Length: 3\r\n\r\n\xe5\x96\x86",
    ],
    ids=["HTTP/1.0", "odd lines", "many headers"],
)
def test_a_refused_handshake_keeps_its_status_and_body(answered, answer):
    assert answered(answer, kind="ws", asserts=["response.status == 403"])["body_text"] == "喆"


def test_a_handshake_copied_from_a_browser_sends_each_header_once(starmap, refused, background):
    heads = []

    async def accept(reader, writer):
        heads.append(head := await reader.readuntil(b"\r\n\r\n"))
        key = re.search(rb"(?i)sec-websocket-key: (\S+)", head)[1] + b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        writer.write(
            b"HTTP/1.1 101\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Protocol: b\r\n"
            b"Set-Cookie: a=1; HttpOnly\r\nContent-Security-Policy: %s\r\nSec-WebSocket-Accept: %s\r\n\r\n\x81\x02hi\x88\x00"
            % (b"x" * 9000, base64.b64encode(hashlib.sha1(key).digest()))
        )
        await asyncio.wait_for(reader.read(9), 5)

    headers = {
        "Sec-WebSocket-Protocol": "a, b",
        "Sec-WebSocket-Key": "c3Rhcm1hcCBzdGFybWFwIQ==",
        "sec-websocket-version": "13",
        "Sec-WebSocket-Extensions": "permessage-deflate",
        "Connection": "keep-alive, Upgrade",
        "Upgrade": "websocket",
    }
    request = {"url": f"ws://127.0.0.1:{background.serve(accept)}", "headers": headers}
    response = starmap.request(request)["response"]
    assert (response["subprotocol"], response["messages"], response["cookies"]) == ("b", ["hi"], {"a": "1"})
    for name, value in headers.items():
        assert re.findall(rf"(?im)^{name}: (.*)\r", heads[0].decode()) == [value]
    assert "keep one" in refused({**request, "subprotocols": ["c"]})
