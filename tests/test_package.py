"""What is installed, not the checkout, is what runs."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_a_starmap_elsewhere(run, lab, tmp_path, monkeypatch, source):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    flags = ["--no-deps", "--no-build-isolation", "--no-index"]
    if source == "wheel":
        subprocess.run([*pip, "wheel", *flags, "-w", tmp_path, ROOT], check=True)
        (wanted,) = tmp_path.glob("*.whl")
        assert "pytest_starmap/py.typed" in zipfile.ZipFile(wanted).namelist()
    elif (ROOT / ".git").exists():
        wanted = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("not a git checkout")
    subprocess.run([*pip, "install", *flags, "--target", tmp_path / "site", wanted], check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    conftest = "import pytest_starmap\nprint('FROM', pytest_starmap.__path__[0])"
    run("request: {url: /a}", "-s", conftest=conftest, process=True).passes().says(f"FROM {tmp_path}")
    assert lab.paths == ["a"]
