"""`starmap import har`, on recordings in the shapes that browsers and proxies write."""

import itertools
import json
import secrets

import pytest
from aiohttp import web
from importing import imported
from recorder import Recorder

BROWSER = {"User-Agent": "Mozilla/5.0", "sec-fetch-mode": "cors", "Accept-Language": "en", ":authority": "shop.test"}


def pairs(mapping):
    return [{"name": name, "value": value} for name, value in mapping.items()]


def entry(url, answer="", *, status=200, sent=None, method=None, headers=None, got=None, **more):
    request = {"method": method or ("POST" if sent else "GET"), "url": url, "headers": pairs(BROWSER | (headers or {}))}
    if isinstance(sent, str):
        request["postData"] = {"mimeType": "application/x-www-form-urlencoded", "text": sent}
    elif sent:
        request["postData"] = {"mimeType": "application/json", "text": json.dumps(sent)}
    is_text = isinstance(answer, str)
    content = {
        "mimeType": "text/html" if is_text else "application/json",
        "text": answer if is_text else json.dumps(answer),
    }
    return {"request": request, "response": {"status": status, "headers": pairs(got or {}), "content": content}, **more}


def har(*entries):
    return imported("har", json.dumps({"log": {"entries": entries}}), name="visit.har")


def test_a_replay_uses_fresh_values(run, background):
    fresh = {name: secrets.token_hex(12) for name in ("csrf", "script", "sid", "code", "token", "etag")}
    answers = {
        "/login": lambda: web.Response(
            text=f'<!DOCTYPE html><input name="csrf" value="{fresh["csrf"]}"><script>boot({{k: "{fresh["script"]}"}})</script>',
            content_type="text/html",
        ),
        "/session": lambda: web.Response(
            status=302,
            headers={"Location": f"/back?code={fresh['code']}%2B", "Set-Cookie": f"XSRF-TOKEN={fresh['sid']}%3D"},
        ),
        "/back": lambda: web.json_response({"access": fresh["token"], "user": {"id": 51}}),
        "/api/orders": lambda: web.json_response({"id": 52, "lines": 53}, status=201, headers={"ETag": fresh["etag"]}),
        "/api/notes": lambda: web.Response(status=201, headers={"Location": "/api/notes/54"}),
    }
    recorder = Recorder(background, lambda received: answers.get(received.target.split("?")[0], web.Response)())
    url, old = recorder.url, {name: f"{number}old{'a1' * 10}" for number, name in enumerate(fresh)}
    signed_in = {"Authorization": f"Bearer {old['token']}", "Cookie": f"XSRF-TOKEN={old['sid']}%3D; theme=dark"}
    result = har(
        entry(f"{url}/login", f'<input name="csrf" value="{old["csrf"]}"><script>boot({{k: "{old["script"]}"}})</script>'),
        entry(
            f"{url}/session",
            status=302,
            sent=f"csrf={old['csrf']}&password=hunter*2",
            headers={"X-Boot": old["script"], "Origin": url},
            got={"Location": f"/back?code={old['code']}%2B", "Set-Cookie": f"XSRF-TOKEN={old['sid']}%3D; Path=/"},
        ),
        entry(f"{url}/back?code={old['code']}%2B", {"access": old["token"], "user": {"id": 2}}),
        entry(f"{url}/api/orders", {"id": 2, "lines": 2}, status=201, sent={"userId": "2", "quantity": 2}, got={"ETag": old["etag"]}),
        entry(
            f"{url}/api/orders/2?page=2&user=2",
            method="PUT",
            sent={"id": 2, "order_count": 2},
            headers=signed_in | {"If-Match": old["etag"], "X-XSRF-TOKEN": f"{old['sid']}="},
        ),
        entry(f"{url}/api/notes", status=201, sent={"order_ids": [2]}, got={"Location": "/api/notes/7"}),
        entry(f"{url}/api/notes/7/pages/7"),
    )  # fmt: skip
    written = result.starmaps + (result.folder / "env.yaml").read_text()
    assert not [value for value in old.values() if value in written]
    assert "hunter" not in result.starmaps and url not in result.starmaps
    run.again(*result.arguments).passes()

    _, session, back, order, change, note, page = recorder.take()
    assert session.body.decode() == f"csrf={fresh['csrf']}&password=hunter*2"
    assert (session.header("x-boot"), session.header("origin")) == (fresh["script"], url)
    assert back.target == f"/back?code={fresh['code']}%2B"
    assert json.loads(order.body) == {"userId": "51", "quantity": 2}
    assert (change.target, json.loads(change.body)) == ("/api/orders/52?page=2&user=51", {"id": 52, "order_count": 2})
    assert dict(change.comparable()[2]) == {
        "host": url.removeprefix("http://"),
        "accept": "*/*",
        "content-type": "application/json",
        "authorization": f"Bearer {fresh['token']}",
        "cookie": f"XSRF-TOKEN={fresh['sid']}%3D; theme=dark",
        "if-match": fresh["etag"],
        "x-xsrf-token": f"{fresh['sid']}=",
    }
    assert (json.loads(note.body), page.target) == ({"order_ids": [52]}, "/api/notes/54/pages/7")


def test_an_id_is_found_under_any_name_and_as_the_whole_answer(run):
    url = "http://127.0.0.1:8000"
    result = har(
        entry(f"{url}/login", "b64token0000", sent={"user": "ada"}),
        entry(f"{url}/notes", 17, sent={"text": "a"}, headers={"Authorization": "Bearer b64token0000"}),
        entry(f"{url}/checkout", {"order": "ORD-1001", "invoice": 4711}, sent={"text": "a"}, got={"ETag": '"1"'}),
        entry(f"{url}/notes/17.json", headers={"If-Match": '"1"'}),
        entry(f"{url}/orders/ORD-1001/invoices/4711?limit=4711"),
    )
    for text in (
        'auth: {bearer: "{{ login_id }}"}',
        'url: "/notes/{{ note_id }}.json", headers: {If-Match: "{{ etag }}"}',
        'url: "/orders/{{ order }}/invoices/{{ invoice }}", params: {limit: 4711}',
    ):
        assert text in result.starmaps


def test_short_ids_and_tokens_are_told_from_values_that_are_equal_by_chance(run):
    url = "http://127.0.0.1:8000"
    result = har(
        entry(f"{url}/session", {"token": "abc"}),
        entry(f"{url}/cart/add", {"code": 1, "data": {"id": 1, "parent_id": 0}}, sent={"count": 1}),
        entry(f"{url}/users/1", headers={"Authorization": "Token abc"}),
        entry(f"{url}/go", sent={"to": "/cart/1", "parent_id": 0, "limit": 1}),
    )
    for text in (
        "cart_id: response.body_json.data.id",
        'request: {url: /users/1, headers: {Authorization: "Token {{ token }}"}}',
        'json: {to: "/cart/{{ cart_id }}", parent_id: 0, limit: 1}',
    ):
        assert text in result.starmaps


def test_a_cookie_passes_from_one_server_to_another(run, background):
    numbers = itertools.count(1)
    login = Recorder(background, lambda received: web.Response(headers={"Set-Cookie": f"sso=new{next(numbers)}"}))
    api = Recorder(background)
    result = har(
        entry(f"{login.url}/in", got={"Set-Cookie": "a=1\nsso=old"}),
        entry(f"{api.url}/one", headers={"Cookie": "sso=old"}),
        entry(f"{api.url}/two", headers={"Cookie": "sso=old; odd[name]=1"}),
    )
    assert result.env["base_url"] == api.url
    run.again(*result.arguments).passes()
    assert [received.header("cookie") for received in api.take()] == ["sso=new1", "sso=new1; odd[name]=1"]


def test_what_the_browser_does_by_itself_is_left_out(run, background):
    recorder = Recorder(background)
    url = recorder.url
    result = har(
        entry(f"{url}/second", status=304, headers={"If-None-Match": "x"}, startedDateTime="2027-01-04T09:00:02Z"),
        entry(f"{url}/first", startedDateTime="2027-01-04T11:00:01+02:00"),
        *(
            each | {"startedDateTime": "2027-01-04T09:00:03Z"}
            for each in (
                entry(f"{url}/app.js?v=1"),
                entry(f"{url}/avatar", _resourceType="image"),
                entry(f"{url}/font", got={"Content-Type": "font/woff2"}),
                entry("data:image/png;base64,AAAA"),
                entry(f"{url}/first", method="OPTIONS", headers={"Access-Control-Request-Method": "PUT"}),
                entry(f"{url}/blocked", status=0),
                entry("ws://127.0.0.1/updates", status=101),
                entry(f"{url}/missing", status=404),
            )
        ),
    )
    assert "static assets (4), CORS preflights (1), requests without an answer (1), WebSockets (1)" in result.out
    run.again(*result.arguments).fails("response.status eq 404, but it is 200")
    received = recorder.take()
    assert [each.target for each in received] == ["/first", "/second", "/missing"]
    assert {name for name, _ in received[1].comparable()[2]} == {"host", "accept"}


def test_bodies_as_they_are_recorded(run, background):
    recorder = Recorder(background)
    multipart = '--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n1\r\n--b\r\nContent-Disposition: form-data; name="f"; filename="x.png"\r\nContent-Type: image/png\r\n\r\n\r\n--b--\r\n'
    bodies = [
        {"mimeType": "application/x-www-form-urlencoded", "params": pairs({"a": "x%40y", "b": "1 + 1"})},
        {"mimeType": "application/octet-stream", "text": "AP8=", "encoding": "base64"},
        {"mimeType": "multipart/form-data; boundary=b", "text": multipart},
    ]
    entries = [entry(f"{recorder.url}/post", method="POST", headers={"Content-Length": "9"}) for _ in range(4)]
    for each, body in zip(entries, bodies, strict=False):
        each["request"]["postData"] = body
    result = har(*entries)
    assert "lacks the content of x.png" in result.starmaps and "had a body" in result.starmaps
    assert list(run.again(*result.arguments).verdicts.values()) == ["PASSED", "PASSED", "UNCHECKED", "UNCHECKED"]
    assert [received.content() for received in recorder.take()] == [
        b"a=x%40y&b=1+%2B+1",
        b"\0\xff",
        [("a", None, None, b"1"), ("f", "x.png", "image/png", b"")],
        b"",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"log":\n{"entries": [}}', "input.txt:2: the file is not JSON"),
        ('{"info": {}, "item": []}', "not a HAR"),
        ('{"log": {"entries": []}}', "has no request"),
        ('{"log": {"entries": [1]}}', "entry 1: an object with `request` is expected"),
        ('{"log": {"entries": [{"request": {"url": "http://a/", "headers": {}}}]}}', "`headers` has the wrong type"),
        ('{"log": {"entries": [{"request": {"url": "http://a/a.css"}}]}}', "only static assets (1)"),
    ],
)
def test_a_file_that_is_no_recording(run, text, message):
    imported("har", text).is_refused(message)
