"""The env's `services`: what one inherits, which one a request gets, and where its credentials go."""

import pytest
from harness import get, tasks
from lab import Lab

USERS = {"ada": {"headers": {"X-User": "ada"}}, "bob": {"headers": {"X-User": "bob"}}, "guest": {}}
SHARED = {"headers": {"X-Key": "k"}, "params": {"key": "k"}, "auth": {"bearer": "k"}, "cookies": {"c": "k"}}


@pytest.fixture(scope="module")
def other(background):
    server = Lab()
    server.url = f"http://127.0.0.1:{background.serve_app(server.app)}"
    return server


@pytest.fixture
def env(lab, demo_env):
    mail = {"reader": {"mailbox": "inbox"}, "eve": {"username": "eve"}}
    return {**demo_env, "base_url": lab.url, "timeout": 7, "http": SHARED, "services": USERS | mail}


def users_seen(lab):
    return {seen["path"][1:]: seen["headers"].get("x-user") for seen in lab.seen}


def test_the_nearest_service_wins(run, lab):
    text = "```cfg\nservice: ada\n```\n" + tasks(
        of_file=get("file"),
        of_task="# service: bob\n" + get("task"),
        of_step="# service: bob\n```yaml\nservice: guest\nrequest: {url: /step}\n```",
        of_row="# cases: [{who: ada}, {who: bob}]\n```yaml\nservice: '{{ who }}'\nrequest: {url: '/row-{{ who }}'}\n```",
        of_item="```yaml\nforeach: [ada, bob]\nservice: '{{ item }}'\nrequest: {url: '/item-{{ item }}'}\n```",
    )
    run(text, env={"base_url": lab.url, "services": USERS}).passes()
    by_name = {f"{kind}-{name}": name for kind in ("row", "item") for name in ("ada", "bob")}
    assert users_seen(lab) == {"file": "ada", "task": "bob", "step": None, **by_name}


def test_a_service_inherits_the_connection_and_no_credential(run, lab, env):
    run("# service: guest\n" + get("a", "request.timeout == 7"), env=env).passes()
    (seen,) = lab.seen
    assert seen["target"] == "/a"
    assert not {"x-key", "authorization", "cookie"} & set(seen["headers"])


def test_a_request_overrides_its_service_also_through_the_fixture(run, lab, env):
    test = """
        def test_it(starmap):
            starmap.request({"url": "/a", "headers": {"x-user": "eve"}}, service="ada")
            starmap.request({"url": "/b", "headers": {"x-user": None}}, service="ada")
            starmap.batch([{"request": {"url": "/c"}}], service="bob")
    """
    run({"test_it.py": test}, env=env).passes()
    assert users_seen(lab) == {"a": "eve", "b": None, "c": "bob"}


def test_each_service_has_its_own_cookies_also_through_needs(run, lab):
    def log_in(name):
        return f"```yaml\nservice: {name}\nrequest: {{url: /login, params: {{h-Set-Cookie: sid={name}}}}}\n```\n"

    def visit(name):
        return f"```yaml\nservice: {name}\nrequest: {{url: /{name}}}\n```\n"

    visits = "".join(map(visit, USERS)) + "```yaml\nrequest: {url: /none}\n```"
    text = tasks(login=log_in("ada") + log_in("bob"), visit="# needs: login\n" + visits)
    run(text, env={"base_url": lab.url, "services": USERS}).passes()
    cookies = {seen["path"]: seen["headers"].get("cookie") for seen in lab.seen}
    assert cookies == {"/login": None, "/ada": "sid=ada", "/bob": "sid=bob", "/guest": None, "/none": None}


@pytest.mark.parametrize("address", ["base_url", "url"])
def test_credentials_go_only_to_the_services_origin_and_a_failure_says_so(run, lab, other, address):
    other.seen.clear()
    env = {"base_url": lab.url, "services": {"far": {address: other.url, **SHARED}}}
    text = "```cfg\nservice: far\n```\n" + tasks(
        home=f"request: {{url: '{other.url}/home'}}",
        away=f"request: {{url: '{lab.url}/away?status=401'}}",
        redirected=f"request: {{url: '{other.url}/r', follow_redirects: true, params: {{status: 302, h-Location: '{lab.url}/to?status=401'}}}}",
    )
    result = run(text, env=env).fails(
        f"did not get the `headers`, `params`, `auth`, `cookies` of the service `far`, which may go only to {other.url}",
        f"a redirect led to {lab.url}, where the credentials for {other.url} were not sent",
    )
    assert result.verdicts == {"home": "PASSED", "away": "FAILED", "redirected": "FAILED"}
    assert other.seen[0]["headers"]["authorization"] == "Bearer k"
    assert [{"x-key", "authorization", "cookie"} & set(seen["headers"]) for seen in lab.seen] == [set(), set()]


def test_a_token_in_a_service_makes_its_tasks_need_the_login(run, lab):
    env_file = "services:\n  ada: {auth: {bearer: '{{ token }}'}}\n  guest: {}\n"
    text = tasks(
        login="""request: {url: /login, params: {json: '"abc"'}}\nextract: {token: response.body_json}""",
        mine="# service: ada\n" + get("mine"),
        public="# service: guest\n" + get("public"),
    )
    run({"a.star.md": text, "e.yaml": env_file}, "--starmap-env-file=e.yaml", "-k", "mine").passes()
    assert (lab.paths, lab.seen[1]["headers"]["authorization"]) == (["login", "mine"], "Bearer abc")
    run.again("--starmap-env-file=e.yaml", "-k", "public").passes()
    assert lab.paths[2:] == ["public"]


def test_services_merge_across_the_envs_layers(run, lab):
    text = (
        "```cfg\nservice: ada\nenv: {services: {ada: {headers: {X-User: cfg, X-Kept: cfg}, auth: {basic: [a, b]}}}}\n```\n"
        + get("a")
    )
    run(text, "--starmap-env=services.ada.headers.x-user=line", "--starmap-env=services.ada.auth.bearer=t").passes()
    assert lab.seen[0]["headers"]["authorization"] == "Bearer t"
    assert (lab.seen[0]["headers"]["x-user"], lab.seen[0]["headers"]["x-kept"]) == ("line", "cfg")


@pytest.mark.parametrize("path", ["ca.pem", "\"{{ 'ca' }}.pem\""])
def test_a_services_path_starts_at_its_env_file(run, background, authority, path):
    url = f"https://127.0.0.1:{background.serve_app(Lab().app, authority.server_context)}"
    files = {
        "deep/a.star.md": "# service: tls\n" + get("a"),
        "envs/e.yaml": f"services:\n  tls:\n    base_url: {url}\n    verify: {path}",
        "envs/ca.pem": authority.ca_file.read_bytes(),
    }
    run(files, "--starmap-env-file=envs/e.yaml").passes()


@pytest.mark.parametrize("options", [(), ("--starmap-validate",)])
def test_an_unknown_service_is_found_before_anything_is_sent(run, lab, options):
    text = get("a") + "\n\n```yaml suffix\nservice: adda\nrequest: {url: /b}\n```"
    result = run(text, *options, env={"base_url": lab.url, "services": USERS})
    result.fails("a.star.md:4", "the env has no service `adda`", "did you mean `ada`?")
    assert not lab.seen


def test_a_service_that_only_some_envs_have_can_stand_under_when(run, lab):
    run("```yaml\n- request: {url: /a}\n- {when: false, service: extra, request: {url: /b}}\n```").passes()


def test_the_service_of_a_used_task(run, lab):
    files = {
        "own.md": tasks(own="# service: guest\n" + get("own")),
        "of_file.md": "```cfg\nservice: bob\n```\n" + tasks(filed=get("of_file")),
        "plain.md": tasks(plain=get("{{ path }}") + "\n\n```yaml suffix\nrequest: {url: '/{{ path }}-end'}\n```"),
        "a.star.md": """
            # service: ada
            ```yaml
            - {use: "own.md::own", service: bob}
            - {use: "of_file.md::filed"}
            - {use: "plain.md::plain", with: {path: caller}}
            - {use: "plain.md::plain", with: {path: step}, foreach: [bob], service: "{{ item }}"}
            ```
        """,
    }
    run(files, env={"base_url": lab.url, "services": USERS}).passes()
    in_both = {"caller": "ada", "caller-end": "ada", "step": "bob", "step-end": "bob"}
    assert users_seen(lab) == {"own": None, "of_file": "bob", **in_both}


@pytest.mark.parametrize(
    ("service", "told"),
    [
        ("\n    hedaers: {}", ("e.yaml:3", "did you mean `headers`?")),
        (" http://127.0.0.1:1", ("e.yaml:2", "must be a mapping of request fields")),
        (" {auth: {bearer: k}, mailbox: x}", ("e.yaml:2", "no protocol has all the fields")),
        ("\n    timeout: 1\n    auth: {baerer: k}", ("e.yaml:4", "did you mean `bearer`?")),
    ],
)
def test_a_faulty_service_is_told_at_its_line(run, lab, service, told):
    files = {"a.star.md": "# service: s\n" + get("a"), "e.yaml": f"services:\n  s:{service}"}
    run(files, "--starmap-env-file=e.yaml").fails(*told)
    assert not lab.seen


def test_a_name_that_is_empty_or_unknown_never_falls_back_to_the_defaults(run, lab, env):
    text = "# cases: [{who: null}, {who: ''}, {who: nobody}]\n# service: {{ who }}\n" + get("a")
    run(text, env=env).fails("`service` is null", "`service` is empty", "the env has no service `nobody`")
    assert not lab.seen


def test_plain_data_named_services_still_works(run, lab):
    env = {"base_url": lab.url, "services": {"billing": "b", "stock": {"team": "t"}}}
    run(get("{{ env.services.billing }}/{{ env.services.stock.team }}"), env=env).passes()
    assert lab.paths == ["b/t"]


def test_a_dry_run_takes_a_name_that_only_a_response_gives(run):
    text = "```yaml\nrequest: {url: /a}\nextract: {who: response.body_json.who}\n```\n```yaml\nservice: '{{ who }}'\nrequest: {url: /b}\n```"
    assert run(text, "--starmap-validate").exit == 0


def test_a_web_users_service_leaves_mail_alone(run, demo_env):
    mail = "request: {from_addr: a@example.com, to_addrs: b@example.com, subject: s}"
    text = f"# service: ada\n{mail}\nrequest.username == ada\nrequest|keys not_contains headers"
    run(text, env={**demo_env, "services": USERS}).passes()


def test_a_mail_service_keeps_its_sections_server_but_not_another_users_password(run, env):
    text = tasks(
        reader="service: reader\nrequest: {action: search}\nrequest.mailbox == inbox\nrequest.username == ada",
        eve="service: eve\nrequest: {mailbox: INBOX}",
        web="service: reader\nrequest: {url: /a}",
    )
    result = run(text, env=env).fails("needs a `username` and a `password`", "has fields that http requests can't use")
    assert result.verdicts == {"reader": "PASSED", "eve": "FAILED", "web": "FAILED"}
