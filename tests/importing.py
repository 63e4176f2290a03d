"""Runs `starmap import` as a user would, and then the command that it prints."""

import contextlib
import io
import shlex
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML

from pytest_starmap.cli.main import main


@dataclass
class Imported:
    exit: int
    out: str
    folder: Path

    @property
    def starmaps(self):
        return "\n".join(path.read_text("utf-8") for path in sorted(self.folder.glob("*.star.md")))

    @property
    def env(self):
        return YAML(typ="safe").load(self.folder / "env.yaml")

    @property
    def arguments(self):
        """Those of the pytest command that the import printed."""
        assert self.exit == 0, self.out
        program, *arguments = shlex.split(self.out.splitlines()[-1])
        assert program == "pytest"
        return arguments

    def is_refused(self, *texts):
        assert self.exit == 1, self.out
        assert not self.folder.exists()
        for text in texts:
            assert text in self.out


def imported(kind, content, name="input.txt", folder="out", options=()):
    """Save the content in the working folder, and import it."""
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with contextlib.redirect_stdout(out := io.StringIO()), contextlib.redirect_stderr(out):
        code = main(["import", kind, name, "-o", folder, *options])
    return Imported(code, out.getvalue(), Path(folder).absolute())
