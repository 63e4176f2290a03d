"""What masking, evidence and the HTML report cost."""

import base64

import suites
from sides import ours

# The task's own request carries the JWT, since the benchmark's server gives every request the same answer.
WITH_A_JWT = """# name: login_{n}
request: {{url: /login, method: POST, json: {{given: "{token}"}}}}
extract: {{access: request.json.given}}
"""


def _jwt(n):
    parts = (b'{"alg":"HS256","typ":"JWT"}', b'{"sub":"user-%d"}' % n, b"%032d" % n)
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


def secrets(count):
    texts = [WITH_A_JWT.format(n=n, token=_jwt(n)) for n in range(count)]
    return {f"login{start}.star.md": "\n---\n\n".join(texts[start : start + 50]) for start in range(0, count, 50)}


def comparisons():
    evidence, page = "--starmap-evidence=evidence", "--starmap-html=page.html"
    yield (
        "ten times the secrets, with evidence",
        ours(secrets(10_000), evidence),
        ours(secrets(1000), evidence),
        "a tenth",
        3,
    )
    yield "1,000 tasks with the HTML report", ours(suites.tasks(1000), page), ours(suites.tasks(1000)), "without", 5
    yield (
        "batch of 20,000 with the HTML report",
        ours(suites.batch(20_000), page),
        ours(suites.batch(20_000)),
        "without",
        3,
    )
