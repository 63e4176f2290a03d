"""`starmap draft`: a language model turns prose into steps, which go into the file for review."""

from __future__ import annotations

import sys
from pathlib import Path

from ...errors import Fault, Faults, faults_of
from ..printing import print_fault
from .drafter import TRIES, Drafter
from .endpoint import Endpoint, EndpointFault
from .gaps import Gap
from .prompts import Prompter
from .textfile import TextFile


def draft_files(paths: list[Path], url: str, model: str) -> int:
    """Draft all that is open in the files, and return the exit code: 1 if anything is still open."""
    endpoint = Endpoint(url, model)
    outcomes: list[bool] = []
    is_readable = True
    for path in dict.fromkeys(paths):
        prompter = None
        try:
            prompter = Prompter((file := TextFile(path)).source)
            _draft_file(file, prompter, endpoint, outcomes)
        except EndpointFault:
            raise
        except (Fault, Faults) as error:
            is_readable = False
            _print(faults_of(error), prompter)
    if any(outcomes):
        print(f"Drafted {sum(outcomes)} of {len(outcomes)}. A model wrote these steps: read them before you run them.")
    elif is_readable:
        print(f"Drafted 0 of {len(outcomes)}." if outcomes else "Nothing to draft.")
    return 0 if is_readable and all(outcomes) else 1


def _draft_file(file: TextFile, prompter: Prompter, endpoint: Endpoint, outcomes: list[bool]) -> None:
    """Draft task by task, and add to `outcomes` whether each got a sound draft."""
    drafter = Drafter(file, prompter, endpoint)
    by_owner: dict[tuple[bool, str], list[Gap]] = {}
    for gap in drafter.gaps:
        by_owner.setdefault((gap.is_in_cfg, gap.owner), []).append(gap)
    if by_owner:
        file.check_writable()
    for (_, owner), gaps in by_owner.items():
        faults = drafter.draft(gaps)
        outcomes.append(not faults)
        if faults:
            print(f"{file.path}::{owner} is left as it was. The last of {TRIES} answers was refused:", file=sys.stderr)
            _print([Fault(fault.cause) for fault in faults], prompter)
        else:
            print(f"{file.path}::{owner} drafted: {', '.join(gap.script.role for gap in gaps)}", flush=True)


def _print(faults: list[Fault], prompter: Prompter | None) -> None:
    mask = prompter.masked if prompter else str
    for fault in faults:
        print_fault(Fault(mask(fault.cause), mask(fault.fix), fault.where))
