"""Runs the suite in team/ as its team would, with its own ini file and its own Gitea and MinIO."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

SUITE = Path(__file__).parent / "team"


def run_suite(folder, *options):
    environ = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    own = ["-p", "starmap", "-p", "no:cacheprovider", "-o", f"pythonpath='{SUITE.parents[1]}'", "--starmap-strict"]
    command = [sys.executable, "-m", "pytest", *own, *options]
    return subprocess.run(command, cwd=folder, env=environ, capture_output=True, text=True, timeout=300)


def test_the_suite_passes_and_leaves_nothing():
    """The suffix of its helper `leave_nothing` lists what is on the servers, after all other cleanup."""
    done = run_suite(SUITE, "--starmap-jobs=3")
    assert done.returncode == 0, done.stdout
    assert " 16 passed in " in done.stdout
    assert re.search(r"swagger\.json: 1\d of \d+ operations", done.stdout), done.stdout


def test_what_is_left_behind_would_be_noticed(tmp_path):
    helpers = shutil.copytree(SUITE, tmp_path / "team") / "helpers.md"
    helpers.write_text(helpers.read_text().replace("request: {method: DELETE", "when: false\nrequest: {method: DELETE"))
    done = run_suite(helpers.parent, "-k", "only_admins or wrong_key")
    for left in ('"carol"', "alice/plans", "<Name>reports</Name>"):
        assert left in done.stdout.partition("response.body_json.*.login")[2], done.stdout
