"""No secret appears in anything that is written, and ordinary text stays whole."""

import base64
import json
import re
from urllib.parse import quote

import demo
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from harness import get, tasks

ROUTES = (
    "file",
    "variable",
    "argument",
    "literal",
    "extracted",
    "cookie",
    "basic",
    "url",
    "named",
    "row",
    "query",
    "beside",
    "getenv",
    "compared",
)
PLANTED = {route: f"Zq{n}x/{route[::-1]}+&9{'vW' * 40}k{n}" for n, route in enumerate(ROUTES)}
PEM = (
    ec.generate_private_key(ec.SECP256R1())
    .private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    .decode()
)
ALL = "{{ [env.file_secret, env.db.password, env.api_key, env.pin, token, getenv('MY_TOKEN')] | join(' ') }}"
OOPS = b"HTTP/1.1 500 Oops\r\n\r\n"
NEVER = "asserts: [kind == never]"


def suite(lab_url):
    p = {route: quote(secret, safe="") for route, secret in PLANTED.items()}
    login = {
        "access_token": PLANTED["extracted"],
        "refresh_token": PLANTED["beside"],
        "next": "/to/" + PLANTED["beside"],
    }
    return "```cfg\nloop_suffix: |\n  request: {url: '/end?status=500', body: '{{ env.file_secret }}'}\n```\n" + tasks(
        login=f"request: {{url: /mirror, json: {login}, params: {{h-Set-Cookie: 'sid={PLANTED['cookie']}'}}}}\nextract: {{token: response.body_json.access_token, link: response.body_json.next}}",
        http=f"""
            request:
              url: "/echo?text={ALL}&l={{{{ link }}}}"
              auth: {{basic: [ada, "{PLANTED["basic"]}"]}}
              headers: {{X-Api-Key: "{PLANTED["literal"]}"}}
              json: {{text: "{ALL}", padding: "{{{{ 'x' * 1900 }}}}{{{{ token }}}}"}}
            asserts:
              - response.body_json == {{{{ token }}}}
              - response.body_json.body == "{ALL}"
              - response.body_json.headers.x-api-key == "{PLANTED["compared"]}"
        """,
        userinfo=f"request: {{url: '{lab_url.replace('//', '//u:' + p['url'] + '@')}', form: {{'user[password]': '{PLANTED['literal']}x'}}}}\n{NEVER}",
        rows=f"# cases: [{{password: '{PLANTED['row']}'}}]\nrequest: {{url: /a, body: '{{{{ password }}}}'}}\n{NEVER}",
        graphql=f"request: {{url: /a, query: 'mutation {{ login(password: \"{PLANTED['query']}\") }}'}}\n{NEVER}",
        sse=f"request: {{url: '{{{{ env.shop }}}}/chat', json: {{prompt: \"{ALL}\"}}, max_events: 5}}\n{NEVER}",
        ws=f"request: {{url: '{{{{ env.shop }}}}/updates', sends: [{{json: \"{ALL}\"}}, ping], auth: {{bearer: '{{{{ token }}}}'}}, max_messages: 1}}\n{NEVER}",
        tcp=f'kind: tcp\nrequest: {{body_text: "{ALL}", max_reads: 1}}\n{NEVER}',
        udp=f'kind: udp\nrequest: {{body_text: "{ALL}"}}\n{NEVER}',
        smtp=f'request: {{from_addr: a@example.com, to_addrs: b@example.org, body_text: "{ALL}"}}\n{NEVER}',
        imap=f"request: {{action: search}}\n{NEVER}",
        ftp=f"kind: ftp\nrequest: {{action: list}}\n{NEVER}",
        key=f"security: {{kind: jwt_es256, payload: {{}}, private_key: {PEM!r}}}\n{NEVER}".replace("'", '"'),
        logged="call: log\nwith: ['{{ token }}']",
    )


CONFTEST = """
    import logging

    @pytest.fixture
    def log():
        def write(text):
            logging.getLogger("app").warning("got %s", text)
            print(text)
            raise ValueError(text)
        return write
"""
PYTHON = """
def test_python(starmap, starmap_env):
    result = starmap.request({"url": "/a", "headers": {"X-Api-Key": "{{ env.api_key }}"}})
    assert result["response"]["body_json"]["headers"]["x-api-key"] == "other"
"""
OUTPUTS = {
    "verbose": (
        "-vv",
        "-l",
        "--log-level=DEBUG",
        "--log-file=log.txt",
        "--log-file-level=DEBUG",
        "-o",
        "log_cli=true",
        "-o",
        "junit_logging=all",
        "--starmap-evidence=evidence",
        "--starmap-html=page.html",
    ),
    "html and xdist": (
        "-p",
        "xdist",
        "-n",
        "2",
        "-p",
        "html",
        "-p",
        "html_fixtures",
        "-p",
        "metadata",
        "--html=report.html",
        "--starmap-html=page.html",
        "--log-level=DEBUG",
        "-l",
    ),
    "render": ("--starmap-render", "--starmap-evidence=evidence"),
    **{style: (f"--tb={style}", "-l") for style in ("auto", "long", "short", "line", "native")},
}


def written(run, lab, monkeypatch, *options):
    monkeypatch.setenv("STARMAP_DB__PASSWORD", PLANTED["variable"])
    monkeypatch.setenv("MY_TOKEN", PLANTED["getenv"])
    files = {
        "a.star.md": suite(lab.url),
        "e.yaml": f"file_secret: '{PLANTED['file']}'\npin: '{PLANTED['named']}'",
        "test_it.py": PYTHON,
    }
    ini = "starmap_secrets = pin\nstarmap_env_file = e.yaml"
    result = run(
        files, f"--starmap-env=api_key={PLANTED['argument']}", *options, conftest=CONFTEST, ini=ini, process=True
    )
    reports = [path for pattern in ("junit.xml", "log.txt", "*.html", "evidence/*") for path in run.path.glob(pattern)]
    return result, "\n".join([result.out, *(path.read_text() for path in reports)])


def pieces():
    """The start and the end of each secret, in the spellings that our output could have."""
    for secret in (*PLANTED.values(), demo.PASSWORD, PEM.splitlines()[2]):
        for spelling in (
            secret,
            quote(secret, safe=""),
            secret.encode().hex(),
            base64.b64encode(f"ada:{secret}".encode()).decode()[6:],
        ):
            yield from (spelling[:12], spelling[-12:])


@pytest.mark.parametrize("options", OUTPUTS.values(), ids=OUTPUTS)
def test_no_planted_secret_is_written(run, lab, monkeypatch, options):
    result, text = written(run, lab, monkeypatch, *options)
    assert re.search("14 failed, 1 passed.*1 error|1 skipped.*14 rendered", result.out), result.out
    assert "StarmapError" not in result.out
    for piece in pieces():
        assert piece not in text, text[max(text.find(piece) - 300, 0) :][:500]


def test_the_search_above_would_find_them(run, lab, monkeypatch):
    _, text = written(run, lab, monkeypatch, "--starmap-show-secrets", "--starmap-evidence=evidence")
    for route, secret in {**PLANTED, "mail": demo.PASSWORD}.items():
        assert secret[:12] in text or base64.b64encode(f"u:{secret}".encode()).decode()[:20] in text, route


def test_a_short_secret_is_masked_at_its_own_field_only(run):
    step = "request: {url: '/mirror?token=abc', json: {pwd: abc, note: abc, 密码: 1234}}\nasserts: [{path: response.body_json.pwd, value: abd}]"
    out = (
        run(step, "--starmap-evidence=evidence").fails('{"pwd": "***", "note": "abc", "密码": "***"}', "?token=***").out
    )
    out += next((run.path / "evidence").iterdir()).read_text()
    assert not re.search(r'abd|pwd\\?":\s*\\?"abc|eyJwd2Q|密码\\?":\s*1234', out)


def test_ordinary_text_is_not_mangled(refused, speak):
    kept = {
        "max_tokens": 12345678, "token_type": "Bearer", "has_password": True, "hint": "Bearer authentication is required",
        "site": "http://127.0.0.1:8080", "mail": "ada@example.com", "note": "the token: expired",
        "errors": {"email": "This field is required.", "password": "This field is required."},
    }  # fmt: skip
    told = refused({"url": f"http://127.0.0.1:{speak(None, OOPS + json.dumps(kept, separators=',:').encode())}"})
    for text in (
        "12345678",
        '"token_type": "Bearer"',
        "true",
        kept["hint"],
        "8080",
        '"email": "This field is required."',
        kept["note"],
    ):
        assert text in told.partition("response, after")[2]


@pytest.mark.parametrize(
    "body",
    [
        '<user password="Zq1-answer"/>',
        "<Token><![CDATA[Zq1-answer]]></Token>",
        "api_key = Zq1-answer",
        r'{"data":"{\"token\":\"Zq1-answer\"}"}',
        "a=1&secret=Zq1-answer",
    ],
)
def test_a_secret_inside_a_servers_text(run, speak, body):
    port = speak(None, OOPS + body.encode())
    assert "Zq1" not in run(f"request: {{url: 'http://127.0.0.1:{port}'}}").fails("***").out


@pytest.mark.parametrize(
    "echo", [r"Zq1\/b+c=d e9", "Zq1%2fb%2bc%3dd%20e9", "Zq1%252Fb%252Bc%253Dd%2Be9", "Zq2key12345"]
)
def test_a_known_secret_in_another_spelling(run, speak, echo):
    port = speak(None, OOPS + echo.encode())
    step = f"request: {{url: 'http://127.0.0.1:{port}', headers: {{Authorization: ApiKey Zq2key12345}}}}"
    assert "Zq" not in run(step, "--starmap-env=api_key=Zq1/b+c=d e9").fails("***").out


@pytest.mark.parametrize(
    "step",
    [
        "request: {url: /a, method: GET, query: '{ a }', variables: {pwd: Zq1}, params: {json: '{}'}}",
        "request: {url: /mirror, json: {pwd: Zq1}}\nresponse.body_json|jsonpath:$.pwd == x",
        "request: {url: /mirror, body: '<pwd>Zq1</pwd>'}\nresponse.body_text|xpath://pwd/text() == x",
    ],
)
def test_a_short_secret_at_a_field_that_is_spelled_another_way(run, step):
    result = run(step).fails("***")
    assert "Zq1" not in result.out.replace(step.split("\n")[0], "")


def test_reasons_warnings_properties_and_logged_errors(run):
    python = """
        import logging, warnings, pytest
        def test_it(starmap, record_property):
            record_property("used", password := starmap.env["password"])
            warnings.warn(password)
            try:
                int(password)
            except ValueError:
                logging.exception("no")
            pytest.xfail(password)
    """
    files = {"a.star.md": f"# xfail: not {demo.PASSWORD}\n" + get("a?status=500"), "test_it.py": python}
    result = run(files, "--log-file=log.txt", "-o", "log_cli=true", process=True)
    assert "2 xfailed, " in result.out and "UserWarning: ***" in result.out
    assert demo.PASSWORD not in result.out + "".join((run.path / name).read_text() for name in ("junit.xml", "log.txt"))


def test_errors_in_files_quote_them_masked(run):
    text = (
        "request: {url: /a, hedaers: {Authorization: Bearer Zq1}, auth: {basic: [u, Zq2]}, json: {password: 'Zq3'}}\n\n"
        + 'response.body_json.token = "Zq4"'
    )
    assert "Zq" not in run(text).is_refused("hedaers").out
    assert "Zq" not in run({"e.env": "PASSWORD Zq5"}, "--starmap-env-file=e.env").is_refused("e.env:1").out


def test_ids_are_never_rewritten(run):
    assert list(run("# name: correct-horse\n" + get("a")).verdicts) == [demo.PASSWORD]
