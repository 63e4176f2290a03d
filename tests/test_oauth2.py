"""`auth: {oauth2: ...}`, against Authlib."""

import base64
import json
import uuid

import oauth_provider
import pytest
from harness import get, tasks
from manual import names, section
from oauth_provider import PASSWORD, SECRET

from pytest_starmap.request.oauth2 import Grant

EXPIRED_JWT = b".".join(map(base64.urlsafe_b64encode, (b'{"alg": "none"}', b'{"exp": 100}', b""))).decode()


@pytest.fixture(scope="module")
def running_provider():
    with oauth_provider.running() as provider:
        yield provider


@pytest.fixture
def provider(running_provider):
    running_provider.calls.clear()
    running_provider.tokens.clear()
    return running_provider


def login(**keys):
    """The `starmap` fixture keeps tokens for the whole session, so each login has a client of its own."""
    return {"oauth2": {"token_url": "/token", "client_id": uuid.uuid4().hex, "client_secret": SECRET, **keys}}


def me(provider, auth):
    return {"base_url": provider.url, "url": "/me", "auth": auth}


def answering(lab, body, status=200):
    return login(token_url=f"{lab.url}/token?status={status}&json={json.dumps(body)}")


def test_many_requests_at_once_share_one_token_whose_time_is_not_theirs(starmap, provider):
    request = {**me(provider, login(token_url="/token?delay=1", scope=["read", "write"])), "timeout": 20}
    result = starmap.batch([{"request": request}] * 10, concurrency=10)
    assert provider.calls.count("/token") == 1
    assert {item["response"]["body_json"]["scope"] for item in result["items"]} == {"read write"}
    assert min(item["elapsed_ms"] for item in result["items"]) < 1000


def test_a_token_is_shared_by_files_and_renewed_before_it_expires(run, provider):
    env = {
        "base_url": provider.url,
        "http": {"auth": login()},
        "services": {"brief": {"auth": login(client_id="brief")}},
    }
    files = {
        "a.star.md": tasks(lasting=get("me"), early="# service: brief\n" + get("me")),
        "b.star.md": tasks(wait="sleep: 2.1", late="# service: brief\n" + get("me"), still=get("me")),
    }
    run(files, env=env).passes()
    assert provider.calls == ["/token", "/me", "/token", "/me", "/token", "/me", "/me"]
    assert list(provider.tokens.values())[1].is_expired()


@pytest.mark.parametrize(
    ("keys", "owner"),
    [
        ({"client_id": "post"}, "post"),
        ({"username": "ada", "password": PASSWORD}, "ada"),
        ({"client_id": "public", "client_secret": None, "username": "bob", "password": PASSWORD}, "bob"),
    ],
)
def test_the_ways_to_log_in(starmap, provider, keys, owner):
    assert starmap.request(me(provider, login(**keys)))["response"]["body_json"]["owner"] == owner


def test_a_401_is_never_resent(starmap, refused, provider):
    starmap.request(request := me(provider, login()))
    provider.tokens.clear()
    assert "the server answered 401" in refused(request)
    assert provider.calls == ["/token", "/me", "/me"]


def test_a_wrong_password_is_tried_once_and_no_assert_excuses_it(refused, provider):
    request = me(provider, login(username="ada", password="wrong-password"))
    for _ in range(2):
        told = refused(request, asserts=["ok == false"])
        assert f"{provider.url}/token gave no OAuth2 token: it answered 400, invalid_" in told
        assert "wrong-password" not in told
    assert provider.calls == ["/token"]


def test_a_provider_that_is_not_up_yet_can_be_polled_for(starmap, refused, lab):
    auth = login(token_url=f'{lab.url}/token?fail=2&json={{"access_token":"abc"}}')
    assert "it answered 500" in refused({"url": "/a", "auth": auth}, asserts=["ok == false"])
    starmap.request({"url": "/a", "auth": auth}, poll={"timeout": 20, "interval": 0.01})
    assert lab.paths == ["token", "token", "token", "a"]


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ({"token": "abc"}, "it answered 200 without an `access_token`"),
        ({"access_token": ""}, "without an `access_token`"),
        ({"access_token": "a\r\nX-Evil: 1"}, "without an `access_token`"),
        ([], "without an `access_token`"),
        ({"error": "bad_verification_code"}, "it answered 200, bad_verification_code"),
        ({"access_token": "abc", "token_type": "DPoP"}, "a token of the type DPoP"),
    ],
)
def test_an_answer_without_a_usable_token_stops_the_request(refused, lab, body, told):
    assert told in refused({"url": "/a", "auth": answering(lab, body)})
    assert lab.paths == ["token"]


@pytest.mark.parametrize(
    ("body", "fetches"),
    [
        ({"access_token": "abc"}, 1),
        ({"access_token": "abc", "expires_in": "3600"}, 1),
        ({"access_token": "abc", "expires_in": "0"}, 2),
        ({"access_token": EXPIRED_JWT}, 2),
    ],
)
def test_how_long_a_token_lasts(starmap, lab, body, fetches):
    starmap.batch([{"request": {"url": "/a", "auth": answering(lab, body)}}] * 2)
    assert lab.paths.count("token") == fetches


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"client_secert": "x"}, "did you mean `client_secret`?"),
        ({"client_secret": ""}, "needs `client_secret`, which is empty"),
        ({"username": None, "password": None}, "needs `username`, which is null"),
        ({"username": "ada"}, "needs `password`, which is missing"),
        ({"token_url": "ftp://127.0.0.1/token"}, "in the request to `token_url`"),
        ({"token_url": "http://127.0.0.1:1/token"}, "gave no OAuth2 token: could not connect"),
    ],
)
def test_a_login_that_cannot_work(refused, lab, keys, told):
    assert told in refused({"url": "/a", "auth": login(**keys)})
    assert not lab.seen


def test_streams_get_the_token_too(starmap, lab):
    auth = answering(lab, {"access_token": "abc"})
    for kind in ("sse", "ws"):
        starmap.request({"url": f"/{kind}", "auth": auth}, kind=kind, asserts=["ok == false"])
    assert [seen["headers"]["authorization"] for seen in lab.seen[1:]] == ["Bearer abc"] * 2


def test_a_dry_run_asks_for_no_token_and_no_output_holds_one(run, provider, lab):
    env = {"base_url": lab.url, "http": {"auth": login(token_url=f"{provider.url}/token")}}
    run(get("a?status=500"), "--starmap-render", env=env).says("Bearer <token>")
    assert not provider.calls
    result = run.again("--starmap-evidence=evidence").fails("Bearer ***")
    written = result.out + "".join(path.read_text() for path in (run.path / "evidence").iterdir())
    (token,) = provider.tokens
    assert lab.seen[0]["headers"]["authorization"] == f"Bearer {token}"
    assert token not in written
    assert "of-the-client" not in written


def test_the_manual_lists_the_keys():
    assert names(section("docs/services.md", "OAuth2"), "key") == set(Grant._fields)
