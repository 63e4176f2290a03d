"""One side of a comparison: the files of a suite, and how pytest is run on them."""

import os
from dataclasses import dataclass

RUNS = int(os.environ.get("RUNS", "5"))


@dataclass
class Side:
    files: dict
    plugin: str = ""
    options: tuple = ()
    cold: bool = False
    exit_code: int = 0


def ours(files, *options, **more):
    return Side(files, "starmap", options, **more)
