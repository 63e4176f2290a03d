"""What works with curl works here: each request goes to the same server from both, and the results are compared."""

import hashlib
import json
import os
import re
import socket
import ssl
import subprocess
import threading
from urllib.parse import urlencode
from urllib.request import parse_http_list, parse_keqv_list

import pytest
from aiohttp import web
from cryptography.hazmat.primitives import serialization
from lab import Lab
from relays import Relays

from pytest_starmap.protocols.http.proxies import proxy_for
from pytest_starmap.protocols.urls import origin

CLEAN_ENV = {"PATH": os.environ["PATH"]}


def curl(*arguments):
    done = subprocess.run(["curl", "-q", "-sS", *map(str, arguments)], capture_output=True, text=True, env=CLEAN_ENV)
    assert done.returncode == 0, done.stderr
    return done.stdout


def setting(url, *cookies, **more):
    return f"{url}?{urlencode([*(('h-Set-Cookie', cookie) for cookie in cookies), *more.items()])}"


def sent_cookies(seen):
    return sorted(filter(None, seen["headers"].get("cookie", "").split("; ")))


@pytest.mark.parametrize(
    ("cookies", "path", "sent"),
    [
        (["a=1", "a=; Expires=Thu, 01-Jan-99 00:00:01 GMT"], "/x/y", []),
        (["a=1", "a=; expires=Thursday, 01-Jan-1970 00:00:01 GMT"], "/x/y", []),
        (["a=1", "a=; Expires=Thu Jan  1 00:00:01 1970"], "/x/y", []),
        (["a=1", "a=2; Max-Age=0", "b=1", "b=2; Max-Age=-1"], "/x/y", []),
        (["a=1; Expires=Tue, 01-Jan-64 00:00:00 GMT", "b=1; Expires=never"], "/x/y", ["a=1", "b=1"]),
        (["a=1; Expires=Fri, 31 Dec 9999 23:59:59 GMT"], "/x/y", ["a=1"]),
        (["a=1; Max-Age=60; Expires=Thu, 01 Jan 1970 00:00:01 GMT"], "/x/y", ["a=1"]),
        (["a=1; Domain=", "b=1; Domain=127.0.0.1", "c=1; Domain=other.invalid"], "/x/y", ["a=1", "b=1"]),
        (["a=1", "b=1; Path=/", "c=1; Path=/xy", "e=1; Path=/x"], "/xy", ["b=1", "c=1"]),
        (["a=1; Path=/", "a=2; Path=/x"], "/x/y", ["a=1", "a=2"]),
        (['a="x y"', 'b={"k":[1,2]}', "c=x=y==", "d[0]=世", "e="], "/x/y", ['a="x y"', 'b={"k":[1,2]}', "c=x=y==", "d[0]=世", "e="]),
        (["HttpOnly; Secure", "a=1; Version=1; Partitioned; Port=9", "path=1"], "/x/y", ["a=1", "path=1"]),
        (["__Host-a=1; Secure; Path=/", "__Host-b=1; Path=/", "__Secure-c=1"], "/x/y", ["__Host-a=1"]),
    ],
)  # fmt: skip
def test_cookies(starmap, lab, cookies, path, sent):
    urls = [setting(f"{lab.url}/x/set", *cookies), lab.url + path]
    for url in urls:
        starmap.request({"url": url})
    curl("-b", "", *urls)
    assert sent_cookies(lab.seen[1]) == sent_cookies(lab.seen[3]) == sent


def test_the_year_70_is_1970(starmap, lab):
    """So says RFC 6265, though some versions of curl read it as 2070."""
    starmap.request({"url": setting(lab.url, "a=1", "a=; Expires=Thu, 01-Jan-70 00:00:01 GMT")})
    assert "Cookie" not in starmap.request({"url": "/"})["request"]["headers"]


def test_cookies_go_by_a_stated_host(starmap, lab):
    cookies = "a=1; Domain=shop.test", "b=1", "c=1; Domain=test", "d=1; Domain=hop.test"
    starmap.request({"url": setting(lab.url, *cookies), "headers": {"Host": "www.shop.test"}})
    for host in ("www.shop.test:80", "api.shop.test", "myshop.test"):
        starmap.request({"url": "/", "headers": {"Host": host}})
    curl("-b", "", "-H", "Host: www.shop.test", setting(lab.url, *cookies), lab.url)
    assert [sent_cookies(seen) for seen in lab.seen[1:4]] == [["a=1", "b=1"], ["a=1"], []]
    assert sent_cookies(lab.seen[5]) == ["a=1", "b=1"]


def test_a_domain_cookie_follows_a_redirect_to_another_port(starmap, lab, background):
    other = f"http://localhost:{background.serve_app(Lab().app)}"
    target = lab.url.replace("127.0.0.1", "localhost")
    url = setting(other, "sso=1; Domain=localhost", status=302, **{"h-Location": target})
    starmap.request({"url": url, "follow_redirects": True})
    curl("-L", "-b", "", url)
    assert [sent_cookies(seen) for seen in lab.seen] == [["sso=1"], ["sso=1"]]


@pytest.fixture(scope="module")
def digest_url(background):
    """Offers the challenges in the query, and accepts a right answer for the query's user and the password `pä ss`."""

    async def answer(request):
        body, header = await request.read(), request.headers.get("Authorization", "")
        if not header.startswith("Digest "):
            return web.Response(status=401, headers=[("WWW-Authenticate", text) for text in request.query.getall("c")])
        got = parse_keqv_list(parse_http_list(header[7:]))
        algorithm, user = got.get("algorithm", "MD5"), request.query["user"]
        name = {"MD5": "md5", "SHA-256": "sha256", "SHA-512-256": "sha512_256"}[algorithm.removesuffix("-sess")]

        def h(*parts):
            return hashlib.new(name, ":".join(parts).encode()).hexdigest()

        key = h(user, got["realm"], "pä ss")
        key = h(key, got["nonce"], got["cnonce"]) if algorithm.endswith("-sess") else key
        asked = h(request.method, request.raw_path, *([h(body.decode())] if got.get("qop") == "auth-int" else []))
        right = h(key, got["nonce"], *(got[key] for key in ("nc", "cnonce", "qop") if "qop" in got), asked)
        if got["response"] != right or got["username"] != (h(user, got["realm"]) if "userhash" in got else user):
            return web.Response(status=403)
        if got["nonce"] == "old":
            return web.Response(status=401, headers={"WWW-Authenticate": 'Digest realm="r", nonce="new", stale=true'})
        if "then" in request.query:
            return web.Response(status=302, headers={"Location": request.query["then"]})
        return web.Response(text=f"{algorithm} {got['realm']} {got.get('qop')} {got.get('opaque')}")

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", answer)
    url = f"http://127.0.0.1:{background.serve_app(app)}"
    return lambda *challenges, **more: f"{url}/a%20b?{urlencode({'c': challenges, 'user': 'ada', **more}, True)}"


@pytest.mark.parametrize(
    ("user", "challenges"),
    [
        ("ada", ['Basic realm="b", Digest realm="r", nonce="n", qop="auth"']),
        ("ada", ["Negotiate", 'Digest realm="a, \\"b\\"",nonce="n=",qop="auth-int, auth",opaque="o"']),
        ("ada", ['Digest realm="r", nonce="n"']),
        ("ada", ['Digest realm="r", nonce="n", qop="auth-int"']),
        ("ada", ['Digest realm="r", nonce="n", qop=auth, algorithm=MD5-sess']),
        ("ada", ['Digest realm="r", nonce="n", qop="auth", algorithm=SHA-256, userhash=true']),
        ("ada", ['Digest realm="r", nonce="old"']),
        ("CORP\\zoë", ['digest realm="世", nonce="n", qop="auth"']),
    ],
)
def test_digest(starmap, digest_url, user, challenges):
    url = digest_url(*challenges, user=user)
    ours = starmap.request({"url": url, "auth": {"digest": [user, "pä ss"]}})["response"]["body_text"]
    assert ours == curl("--fail", "--digest", "-u", f"{user}:pä ss", url)


def test_digest_takes_the_first_challenge_that_it_can_answer(starmap, refused, digest_url):
    offers = [f'Digest realm="r", nonce="n", qop="auth", algorithm={name}' for name in ("SM3", "SHA-512-256", "MD5")]
    login = {"auth": {"digest": ["ada", "pä ss"]}, "json": [1]}
    assert starmap.request({"url": digest_url(*offers), **login})["response"]["body_text"].startswith("SHA-512-256")
    for hopeless in (offers[0], "Digest", 'Basic realm="r"'):
        assert "without a Digest challenge that we can answer" in refused({"url": digest_url(hopeless), **login})
    chain = {"url": digest_url(offers[2], then=digest_url(offers[1])), "follow_redirects": True}
    assert starmap.request({**chain, **login})["response"]["body_text"].startswith("SHA-512-256")


def test_verify_may_name_an_intermediate_authority(starmap, refused, background, authority, tmp_path):
    intermediate, context = authority.ca.create_child_ca(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    intermediate.issue_cert("127.0.0.1").configure_cert(context)
    intermediate.cert_pem.write_to_path(trusted := tmp_path / "intermediate.pem")
    url = f"https://127.0.0.1:{background.serve_app(Lab().app, context)}"
    curl("--cacert", trusted, url)
    for http2 in (False, True):
        assert starmap.request({"url": url, "verify": str(trusted), "http2": http2})["ok"]
    assert "for a private CA" in refused({"url": url, "verify": True})
    wrong_name = refused({"url": url.replace("127.0.0.1", "localhost"), "verify": str(trusted)})
    assert "not valid for 'localhost'" in wrong_name
    assert "for a private CA" not in wrong_name


def test_a_server_may_ask_for_the_certificate_after_the_handshake(starmap, authority, tmp_path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(authority.server_file)
    context.load_verify_locations(authority.ca_file)
    context.verify_mode, context.post_handshake_auth = ssl.CERT_REQUIRED, True
    authority.ca.issue_cert("ada.test").private_key_and_cert_chain_pem.write_to_path(cert := tmp_path / "me.pem")

    def serve(listener):
        for _ in range(2):
            with context.wrap_socket(listener.accept()[0], server_side=True) as client:
                client.recv(65536)
                client.verify_client_post_handshake()
                client.do_handshake()
                client.settimeout(0.05)
                for _ in range(200):
                    try:
                        client.recv(1)
                    except TimeoutError:
                        if client.getpeercert():
                            break
                name = client.getpeercert()["subjectAltName"][0][1].encode()
                client.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 8\r\n\r\n" + name)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        url = f"https://127.0.0.1:{listener.getsockname()[1]}"
        ours = starmap.request({"url": url, "verify": str(authority.ca_file), "cert": str(cert)})
        assert ours["response"]["body_text"] == curl("--cacert", authority.ca_file, "--cert", cert, url) == "ada.test"


def test_a_file_that_is_no_certificate_or_key_says_what_it_is_not(refused, authority, tmp_path):
    mine, other = authority.ca.issue_cert("ada.test"), authority.ca.issue_cert("bob.test")
    key = serialization.load_pem_private_key(mine.private_key_pem.bytes(), None)
    locked = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(b"x")
    )
    files = {"cert": mine.cert_chain_pems[0].bytes(), "locked": locked, "other": other.private_key_pem.bytes()}
    for name, data in {**files, "der": ssl.PEM_cert_to_DER_cert(files["cert"].decode())}.items():
        (tmp_path / name).write_bytes(data)
    for field, names, told in [
        ("cert", ["cert", "locked"], "locked: the key is encrypted"),
        ("cert", ["cert", "other"], "other: the key is not that of the certificate"),
        ("cert", ["cert", "gone"], "gone: No such file"),
        ("cert", ["cert"], "its key is missing"),
        ("verify", ["der"], "der: it holds no PEM certificate"),
    ]:
        paths = [str(tmp_path / name) for name in names]
        assert told in refused({"url": "https://127.0.0.1:1", field: paths if field == "cert" else paths[0]})


def test_a_downloaded_starmap_obeys_ssl_cert_file(run, lab, background, authority, monkeypatch):
    starmap = urlencode({"json": f"request: {{url: '{lab.url}'}}"})
    url = f"https://127.0.0.1:{background.serve_app(Lab().app, authority.server_context)}/a.star.md?{starmap}"
    run({}, "--starmap-code", url).is_refused("certificate verify failed")
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.ca_file))
    run({}, "--starmap-code", setting(lab.url, status=302, **{"h-Location": url})).passes()


@pytest.fixture(scope="module")
def proxies(background, authority):
    relays, context = Relays(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.ca.issue_cert("shop.invalid", "127.0.0.1").configure_cert(context)

    async def answer(request):
        if "Upgrade" not in request.headers:
            return web.Response(text="hello")
        await (talk := web.WebSocketResponse()).prepare(request)
        await talk.send_str("hello")
        await talk.close()
        return talk

    app = web.Application()
    app.router.add_get("/", answer)
    socks = background.serve(relays.socks)
    relays.ports = {"http": background.serve(relays.http), "https": background.serve(relays.http, context)}
    relays.ports |= {"socks5": socks, "socks5h": socks}
    relays.servers = {"http": background.serve_app(app), "https": background.serve_app(app, context)}
    return relays


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("kind", ["http", "https", "socks5", "socks5h"])
def test_proxies(starmap, proxies, authority, kind, scheme):
    # With socks5, it is the client that looks the name up.
    host = "127.0.0.1" if kind == "socks5" else "shop.invalid"
    url, proxy = f"{scheme}://{host}:{proxies.servers[scheme]}/", f"{kind}://ada:p%40ss@127.0.0.1:{proxies.ports[kind]}"
    proxies.seen.clear()
    assert curl("--cacert", authority.ca_file, "--proxy-cacert", authority.ca_file, "-x", proxy, url) == "hello"
    request = {"url": url, "proxy": proxy, "verify": str(authority.ca_file)}
    assert starmap.request(request, kind="ws")["response"]["messages"] == ["hello"]
    assert starmap.request({**request, "http2": scheme == "https", "verify": False})["ok"]
    assert starmap.request(request)["response"]["body_text"] == "hello"
    assert len(proxies.seen) >= 3
    assert set(proxies.seen) == {(host, "ada:p@ss")}


@pytest.mark.parametrize("how", [{}, {"http2": True}, {"subprotocols": ["a"]}], ids=["http1", "http2", "ws"])
@pytest.mark.parametrize("kind", ["http", "socks5h"])
def test_a_proxy_that_refuses_or_is_down_is_named(starmap, proxies, kind, how):
    for port in (proxies.ports[kind], 1):
        request = {"url": "https://forbidden.invalid", "proxy": f"{kind}://127.0.0.1:{port}", **how}
        error = starmap.request(request, asserts=["error.type == connect"])["error"]
        assert error["message"].endswith(f"(through the proxy 127.0.0.1:{port})")


def test_an_https_proxy_is_verified(starmap, proxies):
    proxy = f"https://127.0.0.1:{proxies.ports['https']}"
    assert starmap.request(
        {"url": "http://shop.invalid", "proxy": proxy, "verify": True}, asserts=["error.type == tls"]
    )


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("10.0.0.0/8, 192.168.1.7", ["10.1.2.3", "192.168.1.7:81"], ["11.0.0.1", "192.168.1.70", "10.example"]),
        ("fd00::/8,[2001:db8::1]", ["[fd00::5]", "[2001:db8::1]:81"], ["[2001:db8::2]", "10.0.0.1"]),
        (".a.test B.test *.c.test", ["a.test", "x.a.test", "x.b.test.", "x.c.test"], ["xa.test", "test"]),
        ("a.test:81", ["a.test:81"], ["a.test"]),
        ("x.test, *", ["a.test", "10.0.0.1"], []),
    ],
)
def test_no_proxy(monkeypatch, no_proxy, direct, proxied):
    """No request is made, since one that went directly would leave this machine."""
    monkeypatch.setenv("http_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert [host for host in direct + proxied if proxy_for(None, origin(f"http://{host}"))] == proxied


GBK_FORM, PARTS = "application/x-www-form-urlencoded; charset=GBK", "multipart/form-data"


@pytest.mark.parametrize(
    "fields",
    [
        {"form": {"名": "喆 &"}, "headers": {"Content-Type": GBK_FORM}},
        {"body_text": "喆'\n", "headers": {"Content-Type": "text/plain; charset=GBK"}},
        {"body_text": '<?xml version="1.0" encoding="Shift_JIS"?><a>表</a>'},
        {"body_text": "{{ hex_decode('00ff', as_text=False) }}"},
        {"json": {"a": "é"}, "headers": {"Content-Type": "application/json;charset=ISO-8859-1"}},
        {"form": {"a": ["@x;y", 2], "meta": {"b": 'c"\\;'}}, "headers": {"Content-Type": PARTS}},
        {"form": {"a": "喆"}, "headers": {"Content-Type": f"{PARTS}; charset=GBK"}},
        {"files": [{"field": "x", "content_type": "text/xml", "text": "<a/>"}, {"filename": "a.json.gz", "base64": "AP8="}]},
        {"files": [{"field": "x", "content_type": "image/png", "base64": "AP8="}, {"filename": "b", "text": "{{ hex_decode('00ff', as_text=False) }}"}]},
        {"files": [{"filename": "a.csv", "content_type": "text/csv; charset=GBK", "text": "喆"}]},
        {"body_text": "abc", "method": "PUT", "headers": {"Transfer-Encoding": "chunked"}},
        {"body_text": "abc", "headers": {"Expect": "100-continue", "Content-Length": 3}, "proxy": False},
        {"headers": {"Range": "bytes=0-1"}},
        {"query": "{ a }"},
    ],
)  # fmt: skip
def test_the_curl_line_repeats_the_request(refused, lab, fields):
    line = re.search(r"(?m)^\s*(curl .*)", refused({"url": "/a?status=500", **fields}))[1]
    subprocess.run(["bash", "-c", line], check=True, capture_output=True, env=CLEAN_ENV)

    def essence(seen):
        headers, body = seen["headers"], bytes.fromhex(seen["hex"])
        if boundary := headers.get("content-type", "").partition("boundary=")[2]:
            body, headers["content-type"] = (
                body.replace(boundary.encode(), b""),
                headers["content-type"].replace(boundary, ""),
            )
            # curl sends a part that it reads from a pipe in chunks.
            headers = {
                name: value
                for name, value in headers.items()
                if name not in ("content-length", "transfer-encoding", "expect")
            }
        if headers["accept-encoding"] != "identity":
            del headers["accept-encoding"]
        return seen["method"], seen["target"], {**headers, "user-agent": ""}, body

    assert essence(lab.seen[0]) == essence(lab.seen[1])


def test_the_curl_line_takes_cookies_along_a_redirect_and_trusts_the_proxy(refused, httpbin, proxies, authority):
    proxy = f"https://127.0.0.1:{proxies.ports['https']}"
    request = {"url": f"{httpbin}/cookies/set?a=1", "follow_redirects": True, "proxy": proxy}
    told = refused({**request, "verify": str(authority.ca_file)}, asserts=["response.status == 201"])
    line = re.search(r"(?m)^\s*(curl .*)", told)[1]
    done = subprocess.run(["bash", "-c", line], check=True, capture_output=True, env=CLEAN_ENV)
    assert json.loads(done.stdout) == {"cookies": {"a": "1"}}
