"""The pytest entry point, and the only package that imports pytest.

What is imported here loads in every pytest run, so it stays small. The rest loads with the first starmap.
"""

from .entry import (
    pytest_addhooks,
    pytest_collect_file,
    pytest_configure,
    pytest_configure_node,
    pytest_runtestloop,
    pytest_sessionstart,
)
from .fixtures import starmap, starmap_env
from .options import pytest_addoption
from .summary import pytest_report_teststatus, pytest_terminal_summary

__all__ = [
    "pytest_addhooks",
    "pytest_addoption",
    "pytest_collect_file",
    "pytest_configure",
    "pytest_configure_node",
    "pytest_report_teststatus",
    "pytest_runtestloop",
    "pytest_sessionstart",
    "pytest_terminal_summary",
    "starmap",
    "starmap_env",
]
