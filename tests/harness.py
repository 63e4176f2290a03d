"""Runs pytest on starmaps as a user would, and reads what it says."""

import json
import re
import shutil
import sys
import textwrap
from dataclasses import dataclass
from xml.etree import ElementTree

CONFTEST = """
import json, pytest

@pytest.fixture(scope="session")
def starmap_env():
    return json.loads({env!r})
"""
_VERDICT = re.compile(
    r"^(?:\[gw\d+\] (?:\[ *\d+%\] )?(?P<before>[A-Z]+) )?\S*?::(?P<name>\S+)(?: <- \S+)? ?(?P<after>[A-Z]+)?", re.M
)


@dataclass
class Result:
    exit: int
    out: str
    junit: ElementTree.Element | None

    @property
    def order(self):
        """(test, verdict) for each line of -v. A failed teardown adds a second."""
        progress = re.split(r"(?m)^=+ (?:FAILURES|ERRORS|warnings summary|short test|starmap summary)", self.out)[0]
        found = ((match["name"], match["before"] or match["after"]) for match in _VERDICT.finditer(progress))
        return [(name, verdict) for name, verdict in found if verdict]

    @property
    def verdicts(self):
        return dict(self.order)

    def passes(self):
        assert self.exit == 0, self.out
        assert set(self.verdicts.values()) == {"PASSED"}, self.out
        return self

    def says(self, *texts):
        for text in texts:
            assert text in self.out, f"{text!r} is not in:\n{self.out}"
        assert not re.search(r"Traceback|INTERNALERROR|pytest_starmap/\w", self.out), self.out
        return self

    def fails(self, *texts):
        assert self.exit == 1, self.out
        return self.says(*texts)

    def is_refused(self, *texts):
        assert self.exit in (2, 4), self.out
        return self.says(*texts)


class Runner:
    def __init__(self, pytester, env):
        self.pytester, self.env, self.path = pytester, env, pytester.path

    def write(self, files, conftest="", ini="", env=None):
        files = {"a.star.md": files} if isinstance(files, str | bytes) else files
        fixture = CONFTEST.format(env=json.dumps(self.env if env is None else env))
        standing = {
            "conftest.py": fixture + textwrap.dedent(conftest),
            "pytest.ini": f"[pytest]\n{textwrap.dedent(ini)}",
        }
        # Bytecode would outlive a rewrite of the same size within the same second.
        shutil.rmtree(self.path / "__pycache__", ignore_errors=True)
        for name, text in {**standing, **files}.items():
            (path := self.path / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).removeprefix("\n").encode())

    def __call__(self, files, *args, conftest="", ini="", env=None, **how):
        self.write(files, conftest, ini, env)
        return self.again(*args, **how)

    def again(self, *args, process=False, stdin=b"", **how):
        (report := self.path / "junit.xml").unlink(missing_ok=True)
        args = ("-p", "starmap", "-v", "-ra", f"--junitxml={report}", *args)
        if process:
            done = self.pytester.run(sys.executable, "-m", "pytest", *args, stdin=stdin, timeout=120)
        else:
            done = self.pytester.runpytest_inprocess(*args, **how)
        junit = ElementTree.parse(report).getroot() if report.exists() else None
        return Result(int(done.ret), "\n".join(done.outlines + done.errlines), junit)


def tasks(**bodies):
    """A starmap with one task for each keyword."""
    return "\n---\n".join(f"# name: {name}\n{textwrap.dedent(body).strip()}\n" for name, body in bodies.items())


def get(path, *more):
    return "\n".join([f"request: {{url: '/{path}'}}", *more])


def cfg(*lines, **hooks):
    """A cfg fence with these lines, and with a block for each keyword."""
    indented = (f"{key}: |\n  " + text.replace("\n", "\n  ") for key, text in hooks.items())
    return "\n".join(["```cfg", *lines, *indented, "```", ""])


def fence(role, text):
    return f"\n```yaml {role}\n{textwrap.dedent(text).strip()}\n```\n"
