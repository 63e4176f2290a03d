"""How the command shows a fault."""

from __future__ import annotations

import sys

from ..errors import Fault


def print_fault(fault: Fault) -> None:
    """Print a fault's place, cause and fix to standard error."""
    place = f"{fault.where}: " if fault.where else ""
    print(f"starmap: {place}{fault.cause}", file=sys.stderr)
    if fault.fix:
        print(f"  fix: {fault.fix}", file=sys.stderr)
