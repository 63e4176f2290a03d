"""The live line that a terminal shows while a batch, poll or stream takes its time."""

from __future__ import annotations

import time

import pytest

from ..engine.activity import Activity
from ..report.display import printable
from . import internals

_AFTER_SECONDS = 1.0
_EVERY_SECONDS = 0.1
_STREAMED = ("events", "messages", "messages_json", "requests")
# The line goes after pytest's own text, without wrapping, and leaves the cursor where it was.
_DRAW = "\x1b7\x1b[?7l\x1b[2m {}\x1b[0m\x1b[K\x1b[?7h\x1b8"
_ERASE = "\x1b[K"


def _duration(seconds: float) -> str:
    return f"{max(seconds, 0):.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def describe(activity: Activity, now: float) -> str:
    spent = now - activity.started
    left = f"at most {_duration(activity.timeout - spent)} left"
    if activity.kind == "poll":
        return f"poll: {activity.done:,} tries failed, {left}"
    if activity.kind == "stream":
        # As a plain dict, so that no lazy field is computed beside the loop that fills it.
        response = activity.response if isinstance(activity.response, dict) else {}
        return f"stream: {max(len(dict.get(response, name) or ()) for name in _STREAMED):,} received, {left}"
    told = f"batch: {activity.done:,} of {activity.total:,} done, {activity.failed:,} failed"
    if activity.done:
        told += f", about {_duration(spent / activity.done * (activity.total - activity.done))} left"
    return told


class Progress:
    def __init__(self, config: pytest.Config, activities: list[Activity]) -> None:
        self.config = config
        self.activities = activities
        self._is_shown = False
        self._drawn_at = 0.0

    def draw(self) -> None:
        if (now := time.monotonic()) - self._drawn_at < _EVERY_SECONDS:
            return
        self._drawn_at = now
        lasting = [activity for activity in list(self.activities) if now - activity.started > _AFTER_SECONDS]
        if not lasting:
            self.erase()
            return
        text = f"{describe(lasting[0], now)} ({lasting[0].where})"
        if len(lasting) > 1:
            text += f", and {len(lasting) - 1} more"
        internals.write_uncaptured(self.config, _DRAW.format(printable(text)))
        self._is_shown = True

    def erase(self) -> None:
        if self._is_shown:
            self._is_shown = False
            internals.write_uncaptured(self.config, _ERASE)
