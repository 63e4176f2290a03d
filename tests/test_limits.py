"""Input past each limit is refused, in a process that has only 1 GiB."""

import gzip
import sys

import pytest
from harness import get, tasks

CAP = """
    import resource
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
"""
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")

ALIASES = "".join(f"    l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 10)}]\n" for n in range(1, 10))
DEEP_ALIASES = "".join(f"    l{n}: &l{n} [[[[[*l{n - 1}]]]]]\n" for n in range(1, 300))
FILES = {
    "size": ("x" * (32 * 2**20 + 1), "limit of 32 MiB"),
    "alias_bomb": ("request:\n  json:\n    l0: &l0 a\n" + ALIASES, "limit of 1,000,000 values"),
    "deep_aliases": ("request:\n  json:\n    l0: &l0 a\n" + DEEP_ALIASES, "nested deeper than the limit of 100"),
    "deep_yaml": ("request: {json: " + "[" * 5000 + "]" * 5000 + "}", "nested deeper than the limit of 100"),
    "deep_json": ('request = {"json": ' + "[" * 100_000, "nested deeper than the limit of 100"),
    "deep_filter": (
        get("a", "response.body_json" + "[?a" * 500 + " exists]" * 500 + " exists"),
        "nested deeper than the limit of 100",
    ),
    "deep_template": (get("{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}"), "nested too deeply"),
    "concurrency": ("items: [{request: {url: /a}}]\nconcurrency: 1001", "limit of 1,000"),
    "items": ("```cfg\nrepeat: 1000000000\n```\nsleep: 0", "limit of 1,000,000 in a file"),
    "use_cycle": ("# name: a\nuse: ::a", "goes in a cycle"),
}


def test_files_past_a_limit(run):
    result = run(
        {f"{name}.star.md": text.encode() for name, (text, _) in FILES.items()}, conftest=CAP, process=True
    ).is_refused()
    errors = {
        case.get("name").removesuffix(".star.md"): case.find("error").text for case in result.junit.iter("testcase")
    }
    for name, (_, told) in FILES.items():
        assert told in errors[name]


TEMPLATES = [
    "'a' * 10**10", "['a' * 10**7] * 10**6", "10 ** (10**10)", "'a'.center(10**10)", "'a' | center(10**10)", "'%09999999999d' % 1",
    "'{:9999999999}'.format(1)", "nonce(10**10)", "big.replace('a', big)", "big | join(big)", "[big, big, big]", "big ~ big ~ big",
    "range(100000) | map('center', 10**6) | list", "[1] | batch(10**10, 0) | list", "gzip_decode(read_file('bomb.gz', as_text=False))",
]  # fmt: skip
BOMB = gzip.compress(bytes(2**26)) * 40


def test_templates_past_the_limit(run):
    variables = "template_vars: {big: \"{{ 'a' * 3 * 10**7 }}\"}\n"
    text = tasks(
        **{
            f"t{n}": variables + f'request: {{url: /a, json: "{{{{ {template} }}}}"}}'
            for n, template in enumerate(TEMPLATES)
        }
    )
    result = run({"a.star.md": text, "bomb.gz": BOMB}, conftest=CAP, process=True).fails()
    told = [failure.get("message") for failure in result.junit.iter("failure")]
    assert len(told) == len(TEMPLATES)
    assert [
        template for template, message in zip(TEMPLATES, told, strict=True) if "larger than the limit" not in message
    ] == []


def test_servers_past_a_limit(run, background, speak, httpbin):
    def endless(head, piece):
        async def handler(reader, writer):
            await reader.read(9999)
            writer.write(head)
            for _ in range(2000):
                writer.write(piece * (2**20 // len(piece)))
                await writer.drain()

        return f"127.0.0.1:{background.serve(handler)}"

    events = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
    bomb = speak(None, b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + BOMB)
    plain = endless(b"HTTP/1.1 200 OK\r\n\r\n", b"x")
    steps = {
        "gzip": (f"request: {{url: 'http://127.0.0.1:{bomb}'}}", "`max_bytes`"),
        "body": (f"request: {{url: 'http://{plain}'}}", "`max_bytes`"),
        "one_event": (f"kind: sse\nrequest: {{url: 'http://{endless(events, b'x')}'}}", "`max_bytes`"),
        "events": ("kind: sse\nrequest: {url: 'http://%s'}" % endless(events, b"data:1\n\n"), "limit of 500,000"),  # noqa: UP031
        "lines": (
            f"request: {{url: 'tcp://{endless(b'', b'x,')}', body_text: go, delimiter: ','}}",
            "limit of 500,000",
        ),
        "redirects": (f"request: {{url: '{httpbin}/redirect/30', follow_redirects: true}}", "limit of 20"),
    }
    result = run(tasks(**{name: text for name, (text, _) in steps.items()}), conftest=CAP, process=True).fails()
    for case in result.junit.iter("testcase"):
        assert "limit error" in (message := case.find("failure").get("message"))
        assert steps[case.get("name")][1] in message
