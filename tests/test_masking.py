"""What counts as a secret: by name, by shape and by use. And what does not."""

import base64
import json
import threading

import pytest
from harness import get, tasks
from test_secrets import NEVER, OOPS, PEM

from pytest_starmap.masking.secrets import Secrets

SECRET_NAMES = """
    secret_key aws_secret_access_key access_key PASSWORD_ADMIN PASSWORD2 API_KEY_PROD DB_PASS passphrase pass
    password_confirmation jwt session_id sid credentials tokens X-Auth-Key Ocp-Apim-Subscription-Key clientSecret
    PGPASSWORD JSESSIONID X-CSRFToken csrfmiddlewaretoken signingKey privateKeyPem APIKey passWord SECRET_KEY_BASE
    x-amz-security-token connect.sid Proxy-Authorization api_keys authCode code_verifier X-Auth 新密码
    AccountKey SERVICE_ROLE_KEY AWS_ACCESS_KEY_ID DBPASS password_valid device_code auth_header cache_access_key
""".split()  # noqa: SIM905
ORDINARY_NAMES = """
    max_tokens token_type sort_key passenger passed bypass secretary tokenizer keyboard author Idempotency-Key
    Sec-WebSocket-Key public_key primary_key key token_url password_changed_at token_expires_in prompt_tokens_details
    session_count inside pass_rate passport_number client_id cookie_policy api_key_id code signature
    next_page_token api_cache_key client_sort_key token_symbol
""".split()  # noqa: SIM905
JWT = ".".join(
    base64.urlsafe_b64encode(part).decode().rstrip("=")
    for part in (b'{"alg":"HS256"}', b'{"sub":"ada.lovelace","role":"admin"}', b"a signature of 24 bytes.")
)
# Each holds Zq only where it holds a secret.
SHAPES = [
    "/cb?state=s&code=Zq1SplxlOBeZQ",
    "/cb#access_token=Zq2&token_type=bearer",
    "/o?X-Amz-Credential=Zq3%2F2027&X-Amz-Signature=Zq4a1b2c3d4e5",
    "/blob?sv=2027&amp;sig=Zq5%2Babcdef%3D",
    "/login?next=%2Fcb%3Ftoken%3DZq6%26a%3D1",
    '<input type="hidden" value="Zq7" name="csrf_token">',
    "<INPUT NAME='_token' VALUE='Zq8'>",
    '<meta name="csrf-token" content="Zq9">',
    '<wsse:Password Type="text">Zq10</wsse:Password>',
    '<div data-page="{&quot;apiKey&quot;:&quot;Zq11&quot;}">',
    '<input type="hidden" name = "SAMLResponse" value = "Zq20abcdefg">',
    "<password>\n  my Zq21 words\n</password>",
    "/cb?state=s\\u0026code=Zq22abcdefg",
    "/login?next=%2Fcb%3Fcode%3DZq23abcdefg",
    "/cb?code=Zq-all-in-letters",
    "http://Zq24-a-token-as-the-user@127.0.0.1/a.git",
    "Cookie: a=Zq25; b=Zq26",
    "password: P@ss!Zq27word",
    "密码：Zq28abcdefg",
    'Content-Disposition: form-data; name="password"\r\n\r\nZq29\r\n--end',
    "eyAiYWxnIjogIkhTMjU2IiB9.eyAic3ViIjogIjEiIH0.Zq30",
    "postgres://ada:Zq12@127.0.0.1/db",
    "Authorization: Bearer Zq13abcdef",
    "ghp_Zq14" + "a" * 32,
    "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\nZq15\n-----END RSA PRIVATE KEY-----",
    "-----BEGIN PRIVATE KEY-----\nZq16" + "A" * 60 + "\nZq17" + "B" * 30,
]
ORDINARY_TEXT = [
    "/search?code=US&sort_key=name&max_tokens=100",
    "/errors?code=NOT_FOUND",
    'Bearer realm="api", error="invalid_token"',
    "expected -----BEGIN PRIVATE KEY----- here",
    "-----BEGIN PUBLIC KEY-----\nMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE\n-----END PUBLIC KEY-----",
    "eyJwYWdlIjoyLCJzaXplIjo1MH0",
    '<input name="email" value="ada@example.com">',
    "the token: expired",
    "task-list-of-the-second-quarter",
    "http://127.0.0.1:8080/@ada",
]
REDIRECT = b"HTTP/1.1 302 Found\r\nLocation: /cb?code=Zq18abcdefgh\r\n\r\n"
OUTLETS = ("-vv", "--starmap-evidence=evidence", "--starmap-html=page.html")


def written(run, result):
    """Return the text of every outlet, by its name."""
    paths = [path for pattern in ("junit.xml", "page.html", "evidence/*") for path in run.path.glob(pattern)]
    assert len(paths) >= 3
    return {"terminal": result.out, **{path.name: path.read_text() for path in paths}}


def assert_no_leak(run, result, *secrets):
    for outlet, text in written(run, result).items():
        # The page's script and style are ours, and its digests may hold any letters.
        text = text.partition("<main>")[2].partition("</script>")[0] if outlet == "page.html" else text
        for secret in secrets:
            assert secret not in text, (outlet, text[max(text.find(secret) - 200, 0) :][:400])


def answering(speak, body):
    return f"request: {{url: 'http://127.0.0.1:{speak(None, OOPS + body.encode())}'}}"


def evidence(run):
    files = [json.loads(path.read_text()) for path in (run.path / "evidence").iterdir()]
    return {data["id"].partition("::")[2]: data for data in files}


def test_names_are_judged_by_their_words(run, speak, monkeypatch):
    monkeypatch.setenv("STARMAP_SECRET_KEY", "Zq-from-the-environment")
    fields = {name: f"Zq{n}" for n, name in enumerate(SECRET_NAMES)} | dict.fromkeys(ORDINARY_NAMES, "plain-1234")
    headers = {name: value for name, value in fields.items() if name.isascii()}
    text = tasks(
        sent=f"request:\n  url: /a?x={{{{ env.secret_key }}}}\n  headers: {json.dumps(headers)}\n  json: {json.dumps(fields, ensure_ascii=False)}\n{NEVER}",
        received=answering(speak, json.dumps(fields)),
        in_text=answering(speak, "&".join(f"{name}={value}" for name, value in fields.items())),
    )
    assert_no_leak(run, run(text, *OUTLETS).fails("3 failed"), "Zq")
    stored = evidence(run)["received"]["steps"][0]["result"]["response"]["body_json"]
    assert [name for name, value in stored.items() if value != "***"] == ORDINARY_NAMES


def test_shapes_are_masked_under_any_name(run, speak):
    shapes = [*SHAPES, JWT, PEM]
    text = tasks(
        as_text=answering(speak, "\n".join(shapes)),
        as_json=answering(speak, json.dumps({"a": shapes})),
        in_a_header=f"request: {{url: 'http://127.0.0.1:{speak(None, REDIRECT)}'}}\n{NEVER}",
        in_inner_json=answering(speak, json.dumps({"data": json.dumps({"tokens": {"access": ["Zq19abcdefgh"]}})})),
        ordinary=answering(speak, json.dumps(ORDINARY_TEXT)),
    )
    assert_no_leak(run, run(text, *OUTLETS).fails("5 failed"), "Zq", *JWT.split("."), PEM.splitlines()[1])
    assert evidence(run)["ordinary"]["steps"][0]["result"]["response"]["body_json"] == ORDINARY_TEXT


def test_oauth2_sigv4_grpc_and_webhooks(run, speak):
    answer = b'HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n{"access_token": "Zq1-fetched", "token_type": "Bearer"}'
    oauth2 = {"token_url": f"http://127.0.0.1:{speak(None, answer)}", "client_id": "the-client", "client_secret": "Zq2"}
    aws = {
        "access_key": "Zq3-access",
        "secret_key": "Zq4",
        "session_token": "Zq5-session",
        "region": "us-east-1",
        "service": "s3",
    }
    hook = "{url: '{{ webhook_url }}/paid?token=Zq7', headers: {X-Api-Key: Zq8}, json: {password: Zq9}}"
    text = tasks(
        oauth2=f"request: {json.dumps({'url': '/a', 'auth': {'oauth2': oauth2}})}\n{NEVER}",
        aws=f"request: {json.dumps({'url': '/a', 'auth': {'aws_sigv4': aws}})}\n{NEVER}",
        grpc=f"request: {{rpc: demo.Stock/Get, json: {{product: Tea}}, headers: {{authorization: Bearer Zq6}}}}\n{NEVER}",
        webhook=f"kind: webhook\nrequest: {{timeout: 20}}\nduring:\n  - request: {hook}\n{NEVER}",
    )
    result = run(text, *OUTLETS).fails("4 failed", 'but it is "grpc"', 'but it is "webhook"')
    assert_no_leak(run, result, "Zq")


def login(**aliases):
    """Return a step whose answer has a new secret for each alias, under a name that does not show it."""
    fields = {alias: f"{{{{ 'Z' ~ 'q-{alias}-' ~ nonce() }}}}" for alias in aliases}
    paths = {alias: path or f"response.body_json.{alias}" for alias, path in aliases.items()}
    return f"request: {json.dumps({'url': '/mirror', 'json': fields | {'id': 'order-12345'}})}\nextract: {json.dumps(paths | {'id': 'response.body_json.id'})}"


USES = {
    "a": "request: {url: '/a/{{ id }}', auth: {bearer: '{{ a }}'}}",
    "b": "request: {url: /a, auth: {basic: ['{{ id }}', '{{ b }}']}}",
    "c": "request: {url: /a, headers: {Authorization: \"Custom {{ c if id else '' }}\"}}",
    "d": "request: {url: /a, json: {user: {password: '{{ d | trim }}'}}}",
    "e": "request: {url: '/a?id={{ id }}&api_key={{ e }}'}",
    "f": "template_vars: {copy: '{{ f }}'}\nrequest: {url: /a, cookies: {s: '{{ copy }}'}}",
    "g": "use: common.md::send\nwith: {given: '{{ g }}'}",
    "h": "service: admin\nrequest: {url: /a}",
    "i": "foreach: [{who: '{{ i }}', what: '{{ id }}'}]\nrequest: {url: '/{{ item.what }}', auth: {bearer: '{{ item.who }}'}}",
    "j": "# cases: [{who: '{{ j }}'}]\nrequest: {url: /a, auth: {bearer: '{{ who }}'}}",
    "k": "request: {url: /a, auth: {bearer: '{{ k.k }}'}}",
    "l": "request: {url: /a, headers: \"{{ {'X-Api-Key': l, 'X-Id': id} }}\"}",
    "m": "security: {kind: hmac_sha256, secret: '{{ m }}', input_value: '{{ id }}'}",
    "n": "request: {url: /a, auth: {bearer: '{{ env.indirect }}'}}",
}


def test_an_alias_that_any_step_sends_as_a_credential_is_secret_from_the_start(run):
    files = {
        "a.star.md": tasks(login=login(**dict.fromkeys(USES) | {"k": "response.body_json"}), **USES),
        "common.md": tasks(
            send="request: {url: /a, headers: {X-Token: '{{ given }}'}}", first=login(o=None), shared=login(p=None)
        ),
        "b.star.md": tasks(
            login_by_use="use: common.md::shared",
            later="request: {url: /a, auth: {basic: [u, '{{ o }}{{ p }}']}}",
        ),
        "e.yaml": "indirect: '{{ n }}'\nservices: {admin: {auth: {bearer: '{{ h }}'}}}",
    }
    ini = "starmap_setup = common.md::first\nstarmap_env_file = e.yaml"
    assert_no_leak(run, run(files, *OUTLETS, "-k", "login", ini=ini).passes(), "Zq")
    assert evidence(run)["login"]["steps"][-1]["result"]["extract"]["id"] == "order-12345"


def test_another_files_alias_of_the_same_name_is_no_secret(run):
    extract = "request: {url: /mirror, json: {v: %s}}\nextract: {code: response.body_json.v}"
    files = {
        "a.star.md": tasks(a=extract % "4711", b="request: {url: /a, json: {password: '{{ code }}'}}"),
        "b.star.md": tasks(c=extract % "SUMMER-2027"),
    }
    run(files, *OUTLETS).passes()
    results = {name: data["steps"][0]["result"] for name, data in evidence(run).items()}
    assert (results["a"]["extract"], results["a"]["response"]["body_json"]) == ({"code": "***"}, {"v": "***"})
    assert results["c"]["extract"] == {"code": "SUMMER-2027"}


def test_values_of_the_env_and_the_environment_are_secret_by_use(run, monkeypatch, lab):
    monkeypatch.setenv("CI_DEPLOY", "Zq-of-the-process")
    text = tasks(
        early="request: {url: /a, json: ['{{ env.admin }}', \"{{ getenv('CI_DEPLOY') }}\"]}",
        late="request: {url: /a, auth: {basic: ['{{ env.admin.mail }}', \"{{ env.admin.word }}{{ getenv('CI_DEPLOY') }}\"]}}",
    )
    env = {"base_url": lab.url, "admin": {"mail": "ada@example.com", "word": "Zq-of-the-fixture"}}
    assert_no_leak(run, run(text, *OUTLETS, env=env).passes(), "Zq")
    assert evidence(run)["early"]["steps"][0]["result"]["request"]["json"][0]["mail"] == "ada@example.com"


def test_a_key_derived_from_a_secret_is_one_and_a_signature_is_not(run):
    text = tasks(
        digest="security: {kind: sha256, input_value: '{{ env.password }}', output: hashed}",
        derive="security: {kind: hmac_sha256, secret: 'AWS4{{ env.password }}', input_value: day, output: k_date}",
        sign="security: {kind: hmac_sha256, secret: '{{ hex_decode(k_date, as_text=False) }}', input_value: a, output: mac}",
    )
    run(text, *OUTLETS, "--starmap-show-secrets").passes()
    plain = {name: data["steps"][0]["result"]["value"] for name, data in evidence(run).items()}
    assert_no_leak(run, run.again(*OUTLETS).passes(), plain["digest"], plain["derive"])
    assert evidence(run)["sign"]["steps"][0]["result"]["value"] == plain["sign"]


@pytest.mark.parametrize("options", [OUTLETS, ("--starmap-show-secrets",)])
def test_a_row_whose_id_holds_a_secret_goes_by_its_number(run, options):
    rows = [
        {"id": "with-Zq-password-1", "password": "Zq-password-1"},
        {"id": JWT},
        {"id": "lowercase only", "password": "lowercase"},
    ]
    text = tasks(
        named=f"# cases: {json.dumps(rows)}\n" + get("a"),
        used="# cases: [{id: Zq-the-key-itself}]\nrequest: {url: /a, auth: {bearer: '{{ id }}'}}",
    )
    result = run(text, *options)
    names = [case.get("name") for case in result.junit.iter("testcase")]
    assert (result.exit, names) == (0, ["named[row1]", "named[row2]", "named[lowercase only]", "used[row1]"])
    if options == OUTLETS:
        assert_no_leak(run, result, "Zq", JWT)


def test_lengths_flags_patterns_and_paths_stay_readable(run, speak):
    head = "HTTP/1.1 200 OK\r\nSet-Cookie: sid=Zq-cookie; Path=/shop; SameSite=Lax\r\n\r\n"
    port = speak(None, (head + json.dumps({"token": JWT, "tokens": 57})).encode())
    text = f"""
        request: {{url: 'http://127.0.0.1:{port}'}}
        extract: {{alice_token: response.body_json.new_token, who: response.body_json.token|jwt|pick:sub}}
        asserts:
          - response.headers.set-cookie|len == 5
          - response.headers.set-cookie regex 'session_id=\\w+'
          - response.headers.set-cookie contains HttpOnly
          - response.set_cookies.sid.path == /
          - response.body_json.token starts_with abc
          - response.body_json.token|jwt|pick:role == guest
          - response.body_json.tokens == 58
          - response.body_json == {{{{ who }}}}
    """
    result = run(text).fails(
        "set-cookie|len eq 5, but it is 39",
        r"regex 'session_id=\w+'",
        r'regex "session_id=\\w+", but it is "sid=***; Path=/shop; SameSite=Lax"',
        'contains "HttpOnly"',
        "contains HttpOnly",
        'eq "/", but it is "/shop"',
        'starts_with "abc", but it is ***',
        'eq "guest", but it is "admin"',
        "eq 58, but it is 57",
        'who = "ada.lovelace"',
        "alice_token: response.body_json.new_token",
    )
    assert "Zq" not in result.out
    run(get("a", "extract: {alice_token: new_token}")).says("extract: {alice_token: new_token}")
    run("foreach: [1]\n" + get("a", "summary.pass == 2")).fails("summary.pass == 2", "eq 2, but it is 1")


def test_what_stands_around_a_field_tells_whether_it_is_secret(run):
    secret = {
        "session": {"id": "Zq1"},
        "api": {"key": "Zq2"},
        "settings": [{"Name": "DB_PASSWORD", "Value": "Zq3"}, {"name": "token", "value": "Zq4"}],
        "exchange": {"grant_type": "authorization_code", "code": "Zq5abcdefg"},
    }
    text = tasks(
        around="request: {url: /mirror, json: '{{ env.body }}'}\nresponse.body_json.settings.1.value == 1",
        upload=f"request: {{url: /a?json=1, files: [{{field: private_key, filename: k, text: '{{{{ env.plain }}}}'}}]}}\n{NEVER}",
        short=f"template_vars: {{v: Zq6}}\nrequest: {{url: /a?json=1, auth: {{basic: [ada, '{{{{ v }}}}']}}}}\n{NEVER}",
    )
    env = run.env | {"body": secret, "plain": "Zq7abcdefg"}
    assert_no_leak(run, run(text, *OUTLETS, env=env).fails("3 failed"), "Zq")


def test_what_stands_beside_a_credential_stays_readable(run, lab):
    service = {"base_url": f"{lab.url}/shop", "headers": {"X-Tenant": "tenant-1234"}, "auth": {"bearer": "Zq1"}}
    chosen = "{{ (users | selectattr('name') | first).k }}"
    text = tasks(
        service=f"service: expired_token\n{get('a', NEVER)}",
        chosen=f"""template_vars: {{users: [{{name: ada.lovelace, k: Zq2abcdefg}}]}}
request: {{url: /a, auth: {{bearer: "{chosen}"}}, json: '{{{{ users }}}}'}}\n{NEVER}""",
    )
    result = run(text, env=run.env | {"services": {"expired_token": service}})
    assert "Zq" not in result.fails(f"GET {lab.url}/shop/a", "X-Tenant: tenant-1234", '"name": "ada.lovelace"').out


def test_any_row_of_a_table_may_have_a_secret_id(run):
    rows = "[{a: 1}, {id: correct-horse}, {id: ada-hunter2, password: hunter2}, {id: wrong, password: wrong}]"
    result = run(f"# name: t\n# cases: {rows}\n{get('a')}", "--starmap-env=password=correct-horse")
    assert list(result.verdicts) == ["t[1]", "t[row2]", "t[row3]", "t[wrong]"]


def test_faults_quote_tables_and_keys_masked(run):
    files = {
        "a.star.md": "# cases: rows.csv\n" + get("a"),
        "rows.csv": "user,password\nada,Zq1,Zq2\n",
        "b.star.md": "security: {kind: aes_encrypt, key: Zq3, input_value: a, mod: x}",
        "c.star.md": "request: {url: /a, json: {password: a&Zq4}, [}",
    }
    assert "Zq" not in run(files).is_refused("ada,***", "key: ***", "password: ***}").out


def test_a_snapshot_holds_no_secret_by_use_even_if_the_run_shows_secrets(run):
    text = tasks(
        login=login(access=None) + "\nasserts: [response.body_json matches login.json]",
        later="request: {url: /a, auth: {bearer: '{{ access }}'}}",
    )
    run(text, "--starmap-update", "--starmap-show-secrets").passes()
    assert json.loads((run.path / "login.json").read_text()) == {"access": "<string>", "id": "order-12345"}


def test_a_short_expected_secret_is_masked_before_its_line_is_cut(run):
    checks = f"asserts: [response.body_json.pwd|str == 77, kind != {'x' * 222}]"
    result = run("request: {url: /mirror, json: {pwd: a}}\n" + checks).fails("pwd|str == ***, kind", "more characters)")
    assert "*** more" not in result.out


def test_a_broken_file_is_quoted_masked_by_the_lines_around(run):
    text = "request:\n  url: /a\n  auth:\n    basic:\n      - ada\n      - Zq1: [\n"
    assert "Zq" not in run(text).is_refused("a.star.md").out


HOSTILE = [
    "\n",
    "",
    "",
    "",
    "eyJ",
    "eyJa.",
    "://a:",
    "token=",
    'token="',
    'token:"\\"',
    "token%22%3A%22",
    "<a",
    "<a>b",
    '<input\tname="',
    "Bearer\t",
    "sk-",
    "?code=",
    "a...",
    "{{",
    "basic:[\n",
    "",
    "",
    "",
    "extract:{",
    'regex:"',
    "-----BEGIN\tPRIVATE\tKEY-----\n",
]


def test_masking_ends_whatever_the_text():
    """A pattern that backtracked would take hours here."""
    secrets = Secrets()
    secrets.add("Zq-known-value")
    for unit in {unit.strip("\n").replace("\t", " ") for unit in HOSTILE} - {""}:
        text = unit * (50_000 // len(unit)) + "\nZq-known-value"
        for mask in (secrets.text, secrets.source, secrets.traceback):
            assert mask(text).endswith("***")


def test_one_thread_learns_while_another_masks():
    secrets, values = Secrets(), [f"{JWT[:20]}-{n}-secret" for n in range(3000)]
    learner = threading.Thread(target=lambda: [secrets.learn({"token": value}) for value in values])
    learner.start()
    while learner.is_alive():
        assert secrets.traceback("plain ... text") == "plain ... text"
    assert secrets.text(" ".join(values)) == " ".join(["***"] * len(values))


def test_evidence_stores_a_body_once(run, speak):
    marker = "m" * 5000
    text = tasks(
        as_json=f"request: {{url: 'http://127.0.0.1:{speak(None, OOPS + json.dumps([marker]).encode())}'}}\nresponse.body_text contains m",
        as_text=answering(speak, marker),
        as_bytes="request: {url: /mirror, body_hex: ff00fe}",
        events="request: {url: '{{ env.shop }}/chat', json: {prompt: hi}, max_events: 2}",
    )
    run(text, "--starmap-evidence=evidence")
    stored = evidence(run)
    responses = {name: data["steps"][0]["result"]["response"] for name, data in stored.items()}
    forms = {
        name: [key for key in response if key.startswith(("body_", "events"))] for name, response in responses.items()
    }
    assert forms == {
        "as_json": ["body_json"],
        "as_text": ["body_text"],
        "as_bytes": ["body_base64"],
        "events": ["events"],
    }
    assert "data_json" not in responses["events"]["events"][0]
    assert (json.dumps(stored["as_json"]).count(marker), stored["as_json"]["format"]) == (1, 2)


def test_differences_of_whole_objects_show_no_secret(run):
    text = """
        request: {url: /mirror, json: {id: 1, login: {password: Zq1, token: Zq2}, tokens: [Zq3]}}
        asserts:
          - {path: response.body_json, op: matches, value: {id: 2, login: {password: Zq4, token: <uuid>}, tokens: []}}
          - {path: response.body_json, op: subset, value: {login: {password: Zq5}}}
          - {path: response.body_json.login, op: eq, value: {password: Zq6}}
          - {path: response.body_json.login, op: schema, value: {properties: {token: {minLength: 9}}}}
          - response.body_json.tokens contains Zq7-long-enough
    """
    assert_no_leak(run, run(text, *OUTLETS).fails("<uuid>"), "Zq")
