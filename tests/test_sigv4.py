"""`auth: {aws_sigv4: ...}`. botocore signs what the server received, and must come to the same signature."""

import re

import pytest
from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from harness import get
from manual import names, section

KEYS = {"access_key": "AKIDEXAMPLE", "secret_key": "wJalr/made+up/for/these/tests", "region": "eu-west-1"}


def signed(service="s3", **keys):
    return {"aws_sigv4": {**KEYS, "service": service, **keys}}


def assert_botocore_agrees(lab, seen, service):
    headers = seen["headers"]
    listed, signature = re.search(r"SignedHeaders=(\S+), Signature=(\w+)$", headers["authorization"]).groups()
    assert {"host", "x-amz-date", *(name for name in headers if name.startswith("x-amz-"))} <= set(listed.split(";"))
    chosen = {name: headers[name] for name in listed.split(";")}
    request = AWSRequest(seen["method"], lab.url + seen["target"], chosen, bytes.fromhex(seen["hex"]))
    request.context["timestamp"] = headers["x-amz-date"]
    kind = S3SigV4Auth if service == "s3" else SigV4Auth
    signer = kind(Credentials(KEYS["access_key"], KEYS["secret_key"]), service, KEYS["region"])
    assert signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request) == signature
    assert (
        f"Credential=AKIDEXAMPLE/{headers['x-amz-date'][:8]}/eu-west-1/{service}/aws4_request"
        in headers["authorization"]
    )


@pytest.mark.parametrize("service", ["s3", "execute-api"])
@pytest.mark.parametrize(
    "request_fields",
    [
        {"url": "/"},
        {"url": "/bucket/a b/ü.txt", "method": "PUT", "body_hex": "00ff"},
        {"url": "/a//b/", "params": {"b": ["2", "1"], "a-b": "", "a": "x y/+~é"}},
        {"url": "/a?acl", "headers": {"X-Amz-Meta-Note": "two   spaces", "Host": "example.com"}},
        {"url": "/a", "json": {"name": "é"}},
        {"url": "/a", "files": [{"text": "x", "filename": "x.txt"}]},
        {"url": "/a", "body": "x", "headers": {"X-Amz-Content-Sha256": "UNSIGNED-PAYLOAD"}},
    ],
)
def test_the_signature_is_botocores(starmap, lab, service, request_fields):
    starmap.request({**request_fields, "auth": signed(service, session_token="the/session+token=")})
    assert lab.seen[0]["headers"]["x-amz-security-token"] == "the/session+token="
    assert_botocore_agrees(lab, lab.seen[0], service)


def test_a_redirect_is_signed_anew_but_never_for_another_origin(starmap, lab, httpbin):
    request = {"url": "/a", "method": "PUT", "body": "x", "follow_redirects": True, "auth": signed(session_token="t")}
    starmap.request({**request, "params": {"status": 303, "h-Location": "/b"}})
    assert_botocore_agrees(lab, lab.seen[1], "s3")
    away = starmap.request({**request, "params": {"status": 303, "h-Location": f"{httpbin}/headers"}})
    assert not [name for name in away["response"]["body_json"]["headers"] if name.startswith(("Auth", "X-Amz"))]


def test_a_websocket_handshake_is_signed(starmap, lab):
    starmap.request({"url": "/a", "auth": signed("execute-api")}, kind="ws", asserts=["ok == false"])
    assert_botocore_agrees(lab, lab.seen[0], "execute-api")


def test_a_hooks_edit_is_signed_and_a_failure_shows_no_key(run, lab):
    conftest = "def pytest_starmap_before_request(request): request['headers']['X-Amz-Meta-Hook'] = '1'"
    env = {"base_url": lab.url, "http": {"auth": signed(session_token="the-session-token")}}
    result = run(get("a?status=403"), conftest=conftest, env=env).fails("--aws-sigv4 aws:amz:eu-west-1:s3")
    assert lab.seen[0]["headers"]["x-amz-meta-hook"] == "1"
    assert_botocore_agrees(lab, lab.seen[0], "s3")
    assert KEYS["secret_key"] not in result.out
    assert "the-session-token" not in result.out


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"secret_key": ""}, "needs `secret_key`, which is empty"),
        ({"region": None}, "needs `region`, which is null"),
        ({"regoin": "x"}, "did you mean `region`?"),
        ({"access_key": "AKID "}, "`access_key` holds a space"),
    ],
)
def test_keys_that_cannot_sign(refused, lab, keys, told):
    assert told in refused({"url": "/a", "auth": signed(**keys)})
    assert not lab.seen


def test_the_manual_lists_the_keys():
    told = names(section("docs/services.md", "AWS Signature Version 4"), "key")
    assert told == set(signed(session_token="t")["aws_sigv4"])
