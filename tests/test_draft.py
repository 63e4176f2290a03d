"""`starmap draft` with scripted answers from a server on loopback."""

import json
import textwrap
from pathlib import Path

import pytest
from aiohttp import web
from daemons import free_port
from recorder import Recorder

from pytest_starmap.cli.main import main

GOOD = "request: {url: /health}\nasserts:\n  - response.status == 200"
CHECK = "asserts:\n  - response.body_json.ok == true"
PROSE = "# name: a\n\nAsk for the health page.\n"
STEP = "# name: a\n\n```yaml\nrequest: {url: /health}\n```\n"


class Model:
    """Gives the scripted answers in turn, and the last one from then on. A function makes its own response."""

    def __init__(self, background):
        self.server = Recorder(background, self.answer)

    def answer(self, received):
        given = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        return given() if callable(given) else completion(f"Here you are:\n```yaml\n{given}\n```")


def completion(text, reason="stop"):
    return web.json_response({"choices": [{"message": {"content": text}, "finish_reason": reason}]})


class Drafted:
    def __init__(self, code, out, asked, before):
        self.code, self.out, self.asked, self.before = code, out, asked, before
        self.bytes = Path("a.star.md").read_bytes()
        self.text = self.bytes.decode()
        self.prompts = [json.dumps(json.loads(each.body)["messages"], ensure_ascii=False) for each in asked]

    def is_written(self):
        assert self.code == 0, self.out
        return self.text

    def is_refused(self, text, tries=3):
        assert (self.code, self.bytes, len(self.asked)) == (1, self.before, tries), self.out
        assert text in self.out
        if tries == 3:
            assert json.dumps(text, ensure_ascii=False)[1:-1] in self.prompts[1]


@pytest.fixture(scope="module")
def model(background):
    return Model(background)


@pytest.fixture
def draft(model, run, capsys, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)

    def attempt(content, *answers, url=f"{model.server.url}/v1"):
        before = content if isinstance(content, bytes) else textwrap.dedent(content).removeprefix("\n").encode()
        Path("a.star.md").write_bytes(before)
        model.answers = list(answers)
        capsys.readouterr()
        code = main(["draft", "a.star.md", "--url", url, "--model", "small"])
        return Drafted(code, "".join(capsys.readouterr()), model.server.take(), before)

    return attempt


def test_a_body_becomes_a_quote_and_steps(draft, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key-1234")
    done = draft("A title.\n\n# name: a\nAsk for the health page.\n- It is up.\n<!-- mine -->\n", GOOD)
    quote = "> Ask for the health page.\n> - It is up."
    assert done.is_written() == f"A title.\n\n# name: a\n\n{quote}\n\n```yaml\n{GOOD}\n```\n\n<!-- mine -->\n"
    (asked,) = done.asked
    assert (asked.target, asked.header("authorization")) == ("/v1/chat/completions", "Bearer key-1234")
    assert json.loads(asked.body)["model"] == "small"
    again = draft(done.bytes, GOOD)
    assert (again.code, again.bytes, again.asked, again.out) == (0, done.bytes, [], "Nothing to draft.\n")


def test_every_kind_of_prose_runs_afterwards(draft, run, demo_env):
    keep = "request: {url: /health}\nextract: {version: response.body_json.version}"
    use = 'request: {url: /health, params: {v: "{{ version }}"}}'
    text = """
        ```cfg
        loop_prefix: Note the version.
        round_suffix: <<<
        Ask once more.
        >>>
        global_rule: |
          The answer says that all is well.

        attempts: 2
        ```

        # name: hooks
        # prefix: Warm up.
        # suffix: <<<
        # Tidy up.
        # >>>
        Ask for the page, and see that `response.status == 200` holds.

        ---

        # name: mixed

        ```yaml rule
        response.status == 200
        Acceptance: All is well.
        ```

        request: {url: /health}

        ---

        # name: accepted
        # rule:

        ```yaml
        request: {url: /health}
        ```

        ```yaml
        sleep: 0
        ```

        ```js todo
        expect(body.ok).to.be.true;

        response.status == 200
        ```

        ---

        # name: loose
        # rule:

        Ask for the page.
        response.status == 200

        ---

        # name: chinese
        # rule:

        request: {url: /health}

        ---

        ## 验收要求

        1. 服务正常。
    """
    both = f"{CHECK}\n  - response.status == 200"
    done = draft(text, keep, use, GOOD, use, CHECK, "- response.body_json.ok == true", both, use, CHECK, use)
    for prose in (
        "Note the version.",
        "Ask once more.",
        "Warm up.",
        "Tidy up.",
        "Acceptance: All is well.",
        "1. 服务正常。",
    ):
        assert f"> {prose}\n" in done.is_written()
    assert "Variables: version" in done.prompts[1] and "attempts: 2" in done.text
    assert len(run(done.bytes, "--starmap-strict", env=demo_env).passes().verdicts) == 5


@pytest.mark.parametrize(
    ("text", "answer", "told"),
    [
        (PROSE, "request: {url: /a", "YAML"),
        (PROSE, "I can't do that", "not a step"),
        (PROSE, "reqeust: {url: /a}", "no action"),
        (PROSE, "request: {url: /a, methd: GET}", "methd"),
        (PROSE, "request: {url: '/a/{{ nothing }}'}", "`nothing` is undefined"),
        (PROSE, "request: {url: /a}\nasserts: [response.stauts == 200]", "stauts"),
        (PROSE, "use: gone.md::login", "gone.md"),
        (PROSE, "request: {url: /a}\n---\n# name: b\nrequest: {url: /b}", "document"),
        (PROSE, "request: {url: 'http://other.invalid/a'}", "host `other.invalid`"),
        (PROSE, "request: {url: 'http://health/a'}", "host `health`"),
        (PROSE, "request: {url: /a, proxy: 'http://other.invalid:3128'}", "host `other.invalid`"),
        (PROSE, "kind: tcp\nrequest: {host: other.invalid, port: 1, sends: [x]}", "host `other.invalid`"),
        (PROSE, "request: {url: \"{{ b64decode('aHR0cDovL290aGVyLmludmFsaWQv') }}\"}", "host `other.invalid`"),
        (PROSE, "request: {url: '{{ env.api }}@other.invalid/a'}", "host `other.invalid`"),
        (PROSE, "request: {url: 'https://{{ env.shop }}.other.invalid/a'}", "host `other.invalid`"),
        ("# name: a\nAsk api.shop.invalid for it.\n", "request: {url: 'http://shop.invalid/'}", "host `shop.invalid`"),
        (PROSE, "request: {url: /a, json: {password: '***'}}", "only hides a secret"),
        (PROSE, lambda: completion("request: {url: /a}", "length"), "cut off"),
        (PROSE, lambda: completion(None), "not a step"),
        ("# name: a\nGet it, so that response.status == 201, and stop.\n", GOOD, "response.status == 201"),
        ('# name: a\nGet it: `response.body_json.name == "A b"`.\n', GOOD, 'response.body_json.name == "A b"'),
        ("# name: a\n请求它，然后 response.body_json.n 应为 3，即可。\n", GOOD, "response.body_json.n 应为 3"),
        ("# name: a\n> Log in and keep token = response.body_json.token.\n", GOOD, "token: response.body_json.token"),
        ("# name: a\nLog in, and save `response.body_json.id` as user_id.\n", GOOD, "user_id: response.body_json.id"),
        ("# name: a\nLog in and extract token = response.body_json.token\n", GOOD, "token: response.body_json.token"),
        ("# name: a\nLog in, and extract id from response.body_json.id.\n", GOOD, "id: response.body_json.id"),
        ("# name: a\nAsk for it, and look at response.body_json.total.\n", GOOD, "neither checks nor extracts"),
        ("# name: a\nAsk for it, so that response.status == 200.\n", f"when: false\n{GOOD}", "could turn a step off"),
        ("# name: a\nSign up ada@shop.invalid.\n", "request: {url: 'http://shop.invalid/'}", "host `shop.invalid`"),
        (f"{STEP}\nAcceptance: it is well.\n", "asserts: [ok == true]", "adds no check"),
        (f"{PROSE}\nAcceptance: it is well.\n", "request: {url: /health}", "adds no check"),
        (f"{STEP}\nAcceptance: it is well.\n", "extract: {x: response.status}", "adds no check"),
        (f"{STEP}\nresponse.body_json.ok == true\n\nAcceptance: it is well.\n", CHECK, "adds no check"),
        (f"{STEP}\nAcceptance: it is well.\n", f"when: false\n{CHECK}", "would change the existing step"),
        (f"{STEP}\n# rule: It is well.\n", GOOD, "only checks"),
    ],
)
def test_an_unsound_answer_goes_back_three_times_and_changes_nothing(draft, text, answer, told):
    draft(text, answer).is_refused(told)


def test_a_later_try_counts_and_a_task_is_drafted_whole_or_not_at_all(draft):
    left = "# name: b\n# prefix: Warm up.\n\nAsk again.\n"
    done = draft(f"{PROSE}\n---\n\n{left}", "nonsense", "nonsense", GOOD, GOOD, "nonsense")
    assert (done.code, len(done.asked)) == (1, 7)
    assert GOOD in done.text and done.text.endswith(f"---\n\n{left}")
    assert "a.star.md::b is left as it was" in done.out and "Drafted 1 of 2" in done.out


def test_the_model_sees_the_checks_that_wait_for_its_request(draft):
    done = draft("# name: a\nAsk for it.\n\nAsserts:\n- `response.status == 202`\n", "request: {url: /a}")
    assert "response.status == 202" in done.prompts[0] and "\n- `response.status == 202`" in done.is_written()


def test_what_the_project_provides_is_taken_on_trust(draft):
    text = """
        # name: a
        # fixtures: clock
        # service: admin
        Ask https://api.shop.invalid:8443 with {{ token }} and {{ sign(clock) }}, then read the mail.
    """
    steps = """\
        - request: {url: "https://api.shop.invalid/{{ env.stage.name }}", json: ["{{ token }}", "{{ sign(clock) }}"]}
        - kind: smtp
          request: {from_addr: a@example.com, to_addrs: b@example.com, subject: "{{ getenv('UNSET_HERE') }}"}
    """
    assert "kind: smtp" in draft(text, textwrap.dedent(steps).rstrip()).is_written()


def test_the_model_sees_templates_unrendered_and_no_secret(draft, monkeypatch):
    monkeypatch.setenv("STARMAP_API_KEY", "from-the-shell-1")
    text = """
        ```cfg
        env: {password: in-the-cfg-1, who: ada, api_key: sh0rt}
        ```

        # name: a
        request: {url: /a, headers: {Authorization: Bearer in-a-step-12345}}

        Acceptance: {{ env.who }} gets in with in-the-cfg-1 or from-the-shell-1, with the password "open sesame",
        with the API key k3y-in-prose, with sh0rt, or with 密码为 mima2024。
    """
    done = draft(text, "asserts: [response.body_json.x == 1, response.stauts == 1]", CHECK)
    assert "in-the-cfg-1 or" in done.is_written()
    assert "{{ env.who }} gets in" in done.prompts[0]
    for secret in ("in-the-cfg", "from-the-shell", "in-a-step", "open sesame", "k3y-in-prose", "sh0rt", "mima2024"):
        assert secret not in "".join(done.prompts)


@pytest.mark.parametrize("end", ["\r\n", "\r", "\n"])
def test_the_rest_of_the_file_keeps_its_bytes(draft, end):
    head = f"\ufeff# name: é{end}request: {{url: /a}}  \n{end}---{end}{end}# name: a{end}{end}"
    Path("real.md").touch(0o640)
    Path("a.star.md").symlink_to("real.md")
    done = draft(f"{head}Ask for it.".encode(), GOOD)
    assert done.is_written() == head + f"> Ask for it.\n\n```yaml\n{GOOD}\n```\n".replace("\n", end)
    assert Path("a.star.md").is_symlink() and Path("real.md").stat().st_mode & 0o777 == 0o640
    assert not list(Path().glob(".starmap-*"))


def test_a_change_made_meanwhile_is_kept(draft):
    def slow():
        Path("a.star.md").write_text("mine")
        return completion(GOOD)

    done = draft(PROSE, slow)
    assert (done.code, done.text) == (1, "mine") and "was changed" in done.out


def test_a_failing_endpoint_keeps_what_is_drafted_and_shows_no_key(draft, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key-12345678")
    denied = lambda: web.json_response({"error": "key-12345678 has run out"}, status=401)  # noqa: E731
    done = draft(f"{PROSE}\n---\n\n# name: b\nAgain.\n", GOOD, denied)
    assert done.code == 1 and GOOD in done.text and done.text.endswith("Again.\n")
    assert "answered 401" in done.out and "OPENAI_API_KEY" in done.out and "key-12345678" not in done.out


def test_bad_input_is_named_before_any_question(draft):
    draft(f"{PROSE}\n---\n\n# name: b\nreqeust: {{url: /a}}\n", GOOD).is_refused("a.star.md:8", tries=0)
    draft("# name: a\nAsk. <!--\nrequest: {url: /off}\n-->\n", GOOD).is_refused("comment", tries=0)
    draft("Only a note.\n", GOOD).is_refused("no task", tries=0)
    draft(PROSE, GOOD, url="localhost/v1").is_refused("--url must start", tries=0)
    draft(PROSE, GOOD, url=f"http://127.0.0.1:{free_port()}").is_refused("did not answer", tries=0)
    draft(PROSE, lambda: web.Response(text="<html>")).is_refused("no chat completion", tries=1)
    with pytest.raises(SystemExit):
        main(["draft", "a.star.md", "--model", "small"])
