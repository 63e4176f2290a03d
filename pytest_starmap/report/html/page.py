"""Writes the page."""

from __future__ import annotations

import base64
import collections
import hashlib
import html
from importlib.resources import files
from pathlib import Path

from ..display import cut
from ..evidence import write_whole
from .fitting import FAILURES, as_json, fit
from .records import RunRecord

_PLAIN_FAILURES = 50
DOCTYPE = "<!doctype html>"
_PAGE = """
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{title}</title>
<link rel="icon" href="data:,">
<style>{style}</style>
</head>
<body>
<main>{plain}</main>
<script type="application/json" id="run">{data}</script>
<script>{script}</script>
</body>
</html>
"""


def write_page(path: Path, run: RunRecord) -> None:
    """Write a run's page, cut to a size that opens at once."""
    if notice := fit(run["tests"]):
        run["notices"].append(notice)
    style = _asset("page.css")
    script = "\n".join(_asset(name) for name in ("parts.js", "waterfall.js", "page.js"))
    # The policy lets nothing load and nothing else run, even if a server's text should ever become markup.
    policy = f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}"
    counts = collections.Counter(test["outcome"] for test in run["tests"])
    totals = ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(counts.items())) or "no tests ran"
    title = html.escape(f"{run['title']}: {totals}")
    plain = _without_scripts(title, run)
    write_whole(
        path,
        DOCTYPE + _PAGE.format(policy=policy, title=title, style=style, plain=plain, data=as_json(run), script=script),
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _without_scripts(title: str, run: RunRecord) -> str:
    """Return what a reader sees where scripts are blocked, as they are in Jenkins: the totals and the failures."""
    notices = [*run["notices"], "Scripts don't run here. To see the whole report, save this file and open it."]
    parts = [f"<h1>{title}</h1>", *(f"<p>{html.escape(notice)}</p>" for notice in notices)]
    for test in [test for test in run["tests"] if test["outcome"] in FAILURES][:_PLAIN_FAILURES]:
        parts.append(f"<h2>{html.escape(test['id'])}</h2><pre>{html.escape(cut(test.get('message', ''), 5000))}</pre>")
    return "\n".join(parts)
