"""What a contract adds: for reading Gitea's Swagger document, and for each checked response. Needs gitea."""

import json
from contextlib import contextmanager

import httpx
import suites
from daemons import gitea
from sides import RUNS, ours

# nginx answers every path with an object that fits Gitea's schema for a user.
STEP = """foreach: "{{{{ range({count}) | list }}}}"
request: {{url: "/api/v1/users/u{{{{ item }}}}", openapi: {openapi}}}"""


@contextmanager
def serving(folder):
    with gitea(folder / "gitea") as server:
        (folder / "swagger.json").write_bytes(httpx.get(f"{server.url}/swagger.v1.json", trust_env=False).content)
    yield {"swagger": str(folder / "swagger.json")}


def requests(count, openapi):
    return ours(suites.starmap(STEP.format(count=count, openapi=json.dumps(openapi))))


def comparisons():
    for name, count, runs in (("1 request", 1, 2 * RUNS), ("10,000 requests", 10_000, RUNS)):
        checked, unchecked = requests(count, "{{ env.swagger }}"), requests(count, None)
        yield f"OpenAPI: {name} against Gitea's document", checked, unchecked, "no contract", runs
