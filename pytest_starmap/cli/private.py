"""Moves addresses and credentials out of an import's steps and into its env file."""

from __future__ import annotations

import re

from .records import NewSuite
from .text import joined, parts_of


def move_to_env(suite: NewSuite) -> None:
    """Leave no address and no credential in the suite's starmaps."""
    for file in suite.files:
        for step in file.all_steps():
            if step.request and "url" in step.request:
                first, *rest = parts_of(step.request["url"])
                if isinstance(first, str) and (match := re.match(r"https?://[^/?#]+", first)):
                    step.service = suite.env.service_for(match[0])
                    step.request["url"] = joined(first[match.end() :], *rest) or "/"
