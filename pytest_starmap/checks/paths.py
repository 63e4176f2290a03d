"""The names that other packages still import from here."""

from .evaluation import Condition, Test, evaluate
from .evaluation import rehearse_check as expected_of
from .records import Check, Checked, Found, Miss, Path
from .resolving import resolve

__all__ = ["Check", "Checked", "Condition", "Found", "Miss", "Path", "Test", "evaluate", "expected_of", "resolve"]
