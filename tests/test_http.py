"""HTTP, with httpbin as an outside server."""

import asyncio
import gzip
import hashlib
import ssl
import time
import zlib

import brotli
import pytest
from lab import Lab

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


@pytest.fixture
def ask(starmap, httpbin):
    return lambda url, *asserts, **fields: starmap.request({"url": httpbin + url, **fields}, asserts=list(asserts))[
        "response"
    ]


def test_repeated_params_headers_and_form_fields_all_arrive(ask):
    echo = ask("/post?a=1", params={"a": ["x y", 3]}, headers={"X-A": ["1", 2]}, form={"f": ["a&b", True]})["body_json"]
    assert echo["args"] == {"a": ["1", "x y", "3"]}
    assert echo["headers"]["X-A"].replace(" ", "") == "1,2"
    assert echo["form"] == {"f": ["a&b", "true"]}


def test_a_post_with_no_body_has_no_content_type(ask):
    headers = ask("/post", method="post")["body_json"]["headers"]
    assert "Content-Type" not in headers
    assert headers["Content-Length"] == "0"


@pytest.mark.parametrize(
    ("fields", "sent"),
    [
        ({"json": {"a": "世", "b": [1.5, None]}}, '{"a":"世","b":[1.5,null]}'.encode()),
        ({"body": "a\r\nb\n"}, b"a\r\nb\n"),
        ({"body": "{{ hex_decode('00ff', as_text=False) }}"}, b"\x00\xff"),
        ({"body_hex": "00 ff"}, b"\x00\xff"),
        ({"body_base64": "AP8="}, b"\x00\xff"),
        ({"body": "x" * 3_000_000}, b"x" * 3_000_000),
    ],
    ids=["json", "text", "bytes", "hex", "base64", "large"],
)
def test_a_body_is_sent_exactly(starmap, lab, fields, sent):
    starmap.request({"url": "/mirror", **fields})
    assert bytes.fromhex(lab.seen[0]["hex"]) == sent


def test_files_with_form_fields(ask, tmp_path):
    (tmp_path / "n.txt").write_text("from disk")
    files = [
        {"filename": 'a"b.txt', "text": "世"},
        {"field": "b", "filename": "b.bin", "base64": "aGk="},
        {"field": "c", "path": str(tmp_path / "n.txt")},
    ]
    echo = ask("/post", files=files, form={"n": 1}, headers={"Content-Type": "application/json"})["body_json"]
    assert (echo["files"], echo["form"]) == ({"file": "世", "b": "hi", "c": "from disk"}, {"n": "1"})


def test_a_stated_multipart_type_is_kept(starmap, lab):
    files = [{"filename": "a", "text": "b"}]
    starmap.request({"url": "/a", "headers": {"Content-Type": "multipart/mixed"}, "files": files})
    kind, _, boundary = lab.seen[0]["headers"]["content-type"].partition("; boundary=")
    assert (kind, lab.seen[0]["body"].split()[0]) == ("multipart/mixed", f"--{boundary}")


@pytest.mark.parametrize(
    ("request_", "told"),
    [
        ({"url": "/a", "save_dir": "out"}, "saves nothing"),
        ({"url": "/a", "query": "{ a }", "json": [1]}, "must be a mapping"),
        ({"url": "{{ '' }}", "method": "DELETE"}, "would name another resource"),
        ({"url": "tcp://127.0.0.1:1", "verify": "ca.pem"}, "`verify` is for TLS"),
        ({"url": "tcp://127.0.0.1:1", "cert": "me.pem", "tls": False}, "`cert` is for TLS"),
        ({"action": "delete", "criteria": "ALL", "message_set": "{{ null }}"}, "`message_set` is null"),
        ({"url": "ftp://127.0.0.1:1/in", "action": "delete", "path": None}, "`path` is null"),
        ({"action": "delete", "path": "in/{{ '' }}"}, "would act on something else"),
        ({"action": "delete", "path": "in/"}, "would act on the folder"),
        ({"action": "download_text", "path": "世", "encoding": "latin-1"}, "can't hold"),
    ],
)
def test_a_field_that_would_be_ignored_or_misdirect_is_refused(refused, request_, told):
    assert told in refused(request_)


def test_curl_leaves_out_a_multipart_type_only_when_it_adds_its_own(refused):
    request, header = {"url": "/a?status=500"}, "-H 'Content-Type: multipart/form-data'"
    assert header in refused({**request, "body": "b", "headers": {"Content-Type": "multipart/form-data"}})
    assert header not in refused({**request, "files": [{"filename": "a", "text": "b"}]})


def test_a_secret_in_a_file_does_not_follow_a_redirect(refused, lab, httpbin):
    request = {"url": f"{httpbin}/redirect-to?status_code=307&url={lab.url}/other", "follow_redirects": True}
    assert "holds a secret" in refused({**request, "files": [{"filename": "a", "text": "{{ env.password }}"}]})
    assert lab.seen == []


def test_auth(ask, starmap, httpbin):
    assert ask("/bearer", auth={"bearer": "t"})["body_json"]["token"] == "t"
    assert ask("/basic-auth/u/p:1", auth={"basic": ["u", "p:1"]})["status"] == 200
    assert ask("/digest-auth/auth/u/p", auth={"digest": ["u", "p"]})["status"] == 200
    assert ask("/digest-auth/auth/u/p", "response.status == 401", auth={"digest": ["u", "x"]})["status"] == 401
    assert starmap.request({"url": httpbin.replace("//", "//u:p%40@") + "/basic-auth/u/p@"})["ok"]


def test_a_cookie_set_on_a_redirect_is_kept(ask):
    response = ask("/cookies/set?a=1", follow_redirects=True)
    assert (response["body_json"]["cookies"], response["cookies"]) == ({"a": "1"}, {"a": "1"})
    assert [hop["status"] for hop in response["redirects"]] == [302]
    assert ask("/cookies/set?b=2", "response.status == 302")["headers"]["LOCATION"] == "/cookies"
    assert ask("/cookies", cookies={"b": 3})["body_json"]["cookies"] == {"a": "1", "b": "3"}
    assert ask("/cookies", cookies=None)["body_json"]["cookies"] == {}
    assert ask("/cookies/delete?a", follow_redirects=True)["body_json"]["cookies"] == {"b": "2"}


def test_a_cookie_for_localhost(starmap, lab):
    url = lab.url.replace("127.0.0.1", "localhost")
    starmap.request({"url": url, "params": {"h-Set-Cookie": "a=1; Domain=localhost; Secure"}})
    starmap.request({"url": url})
    assert lab.seen[1]["headers"]["cookie"] == "a=1"


def test_a_redirect_to_another_origin_carries_no_credential(ask, refused, lab, httpbin):
    ask("/cookies/set?jar=1", follow_redirects=True)
    secrets = {"headers": {"X-Api-Key": "k", "X-Custom": "k"}, "auth": {"bearer": "k"}, "cookies": {"c": "k"}}
    ask("/redirect-to", params={"url": lab.url}, follow_redirects=True, **secrets)
    assert set(lab.seen[0]["headers"]) == {"host", "user-agent", "accept", "accept-encoding"}
    assert (
        ask("/redirect-to?url=/headers", follow_redirects=True, **secrets)["body_json"]["headers"]["X-Api-Key"] == "k"
    )
    request = {"url": f"{httpbin}/redirect-to?status_code=307&url={lab.url}", "follow_redirects": True}
    assert "the body holds a secret" in refused({**request, "json": {"password": "p"}})
    assert len(lab.seen) == 1


def test_redirects_change_the_method_as_browsers_do(ask):
    for status, method in ((302, "GET"), (303, "GET"), (307, "POST")):
        echo = ask(f"/redirect-to?url=/anything&status_code={status}", json=[1], follow_redirects=True)["body_json"]
        assert (echo["method"], echo["json"]) == (method, [1] if method == "POST" else None)


@pytest.mark.parametrize(
    ("url", "asserts", "passes"),
    [
        ("/a?status=204", [], True),
        ("/a?status=302", [], False),
        ("/a?status=502", ["response.status != 200"], False),
        ("/a?status=502", ["response.status >= 500"], False),
        ("/a?status=502", ["response.status|str == '502'"], False),
        ("/a?status=502", ["response.status in [502, 503]"], True),
        ("/a?status=502", ["ok == false"], True),
        ("/a", ["ok == false"], False),
        ("/a?delay=9", ["error.type == timeout"], True),
        ("/a?delay=9", ["error exists"], False),
    ],
)
def test_a_result_that_is_not_ok_passes_only_if_expected(starmap, refused, url, asserts, passes):
    request = {"url": url, "timeout": 0.2 if "delay" in url else 30}
    assert (starmap.request if passes else refused)(request, asserts=asserts)


def test_a_200_that_breaks_off_is_not_excused_by_its_status(refused, speak):
    port = speak(None, b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf")
    told = refused({"url": f"http://127.0.0.1:{port}"}, asserts=["response.status == 200"])
    assert "protocol error" in told
    assert "HTTP/1.1 200" in told


def test_the_timeout_covers_the_whole_exchange(starmap, speak):
    port = speak(None, b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n", *(b"x", 0.05) * 999)
    result = starmap.request({"url": f"http://127.0.0.1:{port}", "timeout": 0.5}, asserts=["error.type == timeout"])
    assert result["response"]["body_text"].startswith("x")


def reply(body, *headers):
    return b"\r\n".join([b"HTTP/1.1 200 OK", b"Content-Length: %d" % len(body), *headers, b"", body])


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        (reply(gzip.compress(b"a") + gzip.compress(b"b"), b"Content-Encoding: gzip"), "ab"),
        (reply(zlib.compress(b"ab"), b"Content-Encoding: deflate"), "ab"),
        (reply(zlib.compress(b"ab", wbits=-15), b"Content-Encoding: deflate"), "ab"),
        (reply(brotli.compress(b"ab"), b"Content-Encoding: br"), "ab"),
        (reply(bytes.fromhex("28b52ffd20021100006162"), b"Content-Encoding: zstd"), "ab"),
        (reply("世".encode("gbk"), b"Content-Type: text/plain; charset=GBK"), "世"),
        (reply(b"\xef\xbb\xbfab", b"Content-Type: text/plain"), "ab"),
        (reply(b"ab", b"Content-Type: text/plain; charset=hex"), "ab"),
    ],
    ids=["gzip", "deflate", "raw deflate", "brotli", "zstd", "charset", "bom", "no such charset"],
)
def test_a_body_is_decoded(starmap, speak, answer, text):
    assert starmap.request({"url": f"http://127.0.0.1:{speak(None, answer)}"})["response"]["body_text"] == text


def test_compressed_data_that_is_cut_short_is_an_error(refused, speak):
    port = speak(None, reply(gzip.compress(b"abc")[:-5], b"Content-Encoding: gzip"))
    assert "cut short" in refused({"url": f"http://127.0.0.1:{port}"})


def test_headers_beyond_ascii(starmap, lab):
    response = starmap.request({"url": "/a?h-X-Name=世界", "headers": {"X-Name": "界"}})["response"]
    assert (lab.seen[0]["headers"]["x-name"], response["headers"]["x-name"]) == ("界", "世界")


@pytest.mark.parametrize(
    "fields",
    [
        {"headers": {"A": "1\r\nB: 2"}},
        {"headers": {"A: 1\r\nB": "2"}},
        {"cookies": {"a": "1; b=2"}},
        {"method": "GET /x"},
        {"auth": {"bearer": "a\nb"}},
    ],
)
def test_text_cannot_start_another_header(refused, lab, fields):
    assert "StarmapError" in refused({"url": "/a", **fields})
    assert lab.seen == []


def test_a_relative_url_keeps_the_bases_path_and_query(starmap, lab):
    starmap.request({"base_url": lab.url + "/v1/?key=1", "url": "/users?a=2", "params": {"b": 3}})
    assert lab.seen[0]["target"] == "/v1/users?key=1&a=2&b=3"


def test_proxy_variables_are_honoured_except_for_loopback(starmap, lab, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", lab.url)
    starmap.request({"url": "http://shop.invalid/a"})
    starmap.request({"url": "http://127.0.0.1:1/b", "proxy": lab.url.replace("//", "//u:p@")})
    starmap.request({"url": "/c"})
    assert [seen["target"] for seen in lab.seen] == ["http://shop.invalid/a", "http://127.0.0.1:1/b", "/c"]
    assert lab.seen[1]["headers"]["proxy-authorization"] == "Basic dTpw"


def test_private_authorities_and_client_certificates(starmap, background, authority, tmp_path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(authority.server_file)
    context.load_verify_locations(authority.ca_file)
    context.verify_mode = ssl.CERT_REQUIRED
    client = authority.ca.issue_cert("client")
    client.cert_chain_pems[0].write_to_path(tmp_path / "c.pem")
    client.private_key_pem.write_to_path(tmp_path / "k.pem")
    request = {"url": f"https://127.0.0.1:{background.serve_app(Lab().app, context)}", "verify": str(authority.ca_file)}
    cert = [str(tmp_path / "c.pem"), str(tmp_path / "k.pem")]
    assert starmap.request({**request, "cert": cert})["ok"]
    assert starmap.request({**request, "cert": cert, "verify": False, "http2": True})["ok"]
    assert starmap.request(request, asserts=['error.type in ["tls", "protocol"]'])


@pytest.mark.parametrize("secure", [False, True], ids=["plain", "tls"])
def test_connections_are_pooled_and_one_closed_while_idle_causes_no_failure(starmap, background, authority, secure):
    served = []

    async def handler(reader, writer):
        served.append(writer)
        while await reader.readuntil(b"\r\n\r\n"):
            writer.write(OK)

    port = background.serve(handler, authority.server_context if secure else None)
    request = {"url": f"http{'s' * secure}://127.0.0.1:{port}", "method": "POST", "verify": False}
    for _ in range(5):
        starmap.request(request)
        starmap.request(request)
        background.loop.call_soon_threadsafe(served[-1].close)
        background.run(asyncio.sleep(0))
        time.sleep(0.05)
    assert 5 <= len(served) < 10


@pytest.mark.parametrize("secure", [False, True], ids=["plain", "tls"])
def test_a_connection_closed_while_the_loop_is_busy_is_not_reused(run, background, authority, secure):
    async def handler(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(OK)
        await asyncio.sleep(0.1)
        writer.transport.abort()

    port = background.serve(handler, authority.server_context if secure else None)
    post = f"- request: {{url: 'http{'s' * secure}://127.0.0.1:{port}', method: POST, verify: false}}\n"
    conftest = (
        "import time, pytest\n@pytest.fixture\ndef busy():\n    async def block(): time.sleep(0.5)\n    return block"
    )
    run(f"```yaml\n{post}- call: busy\n{post}```", conftest=conftest).passes()


def test_a_server_that_hangs_up_after_an_error_loses_no_request(starmap, speak):
    url = f"http://127.0.0.1:{speak(None, OK.replace(b'200 OK', b'403 No'), None)}"
    for _ in range(2):
        assert starmap.request({"url": url}, asserts=["response.status == 403"])


def test_a_request_that_may_have_arrived_is_never_sent_again(starmap, background):
    heard = []

    async def handler(reader, writer):
        while b"/drop" not in (head := await reader.readuntil(b"\r\n\r\n")):
            writer.write(OK)
        heard.append(head)

    url = f"http://127.0.0.1:{background.serve(handler)}"
    starmap.request({"url": url})
    starmap.request({"url": url + "/drop", "method": "DELETE"}, asserts=["error.type == protocol"])
    assert len(heard) == 1


def test_graphql_errors_are_not_ok_unless_a_check_needs_them(starmap, refused):
    request = {"url": "{{ env.shop }}/graphql", "query": "{ nope }"}
    assert "GraphQL errors" in refused(request, asserts=["response.status == 200"])
    assert "GraphQL errors" in refused(request, asserts=["response.body_json.errors.0.code not_exists"])
    for absence in ("[?message == x] empty", ".*.message not_contains x", "|len <= 5"):
        assert "GraphQL errors" in refused(request, asserts=["response.body_json.errors" + absence])
    for presence in ("|len == 1", " exists", ".0.message contains nope"):
        assert starmap.request(request, asserts=["response.body_json.errors" + presence])
    assert "not a GraphQL response" in refused({"url": "/a", "query": "{ a }"})


def test_graphql_sends_its_operation(starmap, lab):
    request = {"url": '/a?json={"data":{}}', "query": "query Q { a }", "variables": {"b": None}, "operation_name": "Q"}
    starmap.request(request, env={"variables": {"a": [1]}})
    assert lab.seen[0]["body"] == '{"query":"query Q { a }","variables":{"a":[1],"b":null},"operationName":"Q"}'
    starmap.request({**request, "method": "GET"})
    assert lab.seen[1]["target"].endswith("&variables=%7B%22b%22%3Anull%7D&operationName=Q")


def test_media_in_a_body_or_at_a_path(ask, starmap, refused, lab, httpbin):
    (image,) = ask("/image/png", save_response=True)["media"]
    with open(image["path"], "rb") as saved:
        assert (image["kind"], image["sha256"]) == ("image", hashlib.sha256(saved.read()).hexdigest())
    assert ask("/json")["media"] == []
    links = {
        "url": "/mirror",
        "json": {"out": ["data:audio/wav;base64,aGk=", httpbin + "/image/png"]},
        "media_path": "out",
    }
    assert [file["kind"] for file in starmap.request(links)["response"]["media"]] == ["audio", "image"]
    picked = {**links, "media_path": "response.body_json.out", "media_index": 1}
    assert starmap.request(picked)["response"]["media"][0]["sha256"] == image["sha256"]
    assert "no URL or data URI" in refused({**links, "media_path": "gone"})
    assert "no URL or data URI" in refused({**links, "media_path": "url"})
    filtered = starmap.request({**links, "media_path": "out[?@ starts_with data]|first"})
    assert [file["kind"] for file in filtered["response"]["media"]] == ["audio"]
    nested = {**links, "json": [links["json"]], "media_path": "*.out"}
    assert len(starmap.request(nested)["response"]["media"]) == 2
    assert "answered 404" in refused({**links, "json": {"out": "/a?status=404"}})


@pytest.mark.parametrize(
    "name", ['"../../up.png"', '"/etc/up.png"', r'"..\\..\\up.png"', '".."', "UTF-8''%2e%2e%2fup.png"]
)
def test_a_servers_file_name_stays_inside_save_dir_and_replaces_nothing(starmap, tmp_path, name):
    header = f"attachment; filename{'*' * name.startswith('UTF')}={name}"
    request = {
        "url": "/a",
        "params": {"h-Content-Disposition": header},
        "save_response": True,
        "save_dir": str(tmp_path / "a/b"),
    }
    paths = {starmap.request(request)["response"]["media"][0]["path"] for _ in range(2)}
    assert (
        paths
        == {str(path) for path in tmp_path.rglob("*") if path.is_file()}
        == set(map(str, (tmp_path / "a/b").iterdir()))
    )
    assert len(paths) == 2
