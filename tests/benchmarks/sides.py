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
    server: str = "base_url"  # the key of the env that has the address to use
    command: tuple = ()  # to run in place of pytest


def ours(files, *options, **more):
    return Side(files, "starmap", options, **more)
