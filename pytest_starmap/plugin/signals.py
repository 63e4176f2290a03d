"""Turns Ctrl-C, SIGTERM and SIGHUP into a request to stop, unless the user has a handler of their own."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Callable
from typing import Any

# A terminal signals every process of a group, and wrappers such as tox then pass the same signal on.
_ECHO_SECONDS = 0.5
_PYTHONS_OWN: dict[signal.Signals, Any] = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}
if hasattr(signal, "SIGHUP"):
    _PYTHONS_OWN[signal.SIGHUP] = signal.SIG_DFL


class Signals:
    """`on_signal` gets the reason, and how many signals have come with this one. It may raise KeyboardInterrupt."""

    def __init__(self, on_signal: Callable[[str, int], None]) -> None:
        self.on_signal = on_signal
        self.count = 0
        self._latest = 0.0
        self._taken: set[signal.Signals] = set()

    def take(self, *numbers: signal.Signals) -> None:
        """Handle these signals, or all three."""
        if threading.current_thread() is threading.main_thread():
            for number in numbers or _PYTHONS_OWN:
                if number not in self._taken and signal.getsignal(number) is _PYTHONS_OWN[number]:
                    signal.signal(number, self._handle)
                    self._taken.add(number)

    def release(self, *numbers: signal.Signals) -> None:
        """Give these signals, or all three, back to Python."""
        for number in self._taken.intersection(numbers or _PYTHONS_OWN):
            self._taken.remove(number)
            if signal.getsignal(number) == self._handle:
                signal.signal(number, _PYTHONS_OWN[number])

    def note(self) -> bool:
        """Count a signal, and return True, unless it only repeats the one before."""
        now = time.monotonic()
        if self.count and now - self._latest < _ECHO_SECONDS:
            return False
        self.count, self._latest = self.count + 1, now
        return True

    def send_first(self, name: str) -> bool:
        """From another thread: signal the main one, if no signal has come yet. Return whether it is handled."""
        handled = [number for number in self._taken if signal.getsignal(number) == self._handle]
        if handled and not self.count:
            number = next((number for number in handled if number.name == name), handled[0])
            if hasattr(signal, "pthread_kill"):
                signal.pthread_kill(threading.main_thread().ident or 0, number)
            else:
                signal.raise_signal(number)
        return bool(handled)

    def _handle(self, number: int, frame: object) -> None:
        if self.note():
            self.on_signal(f"interrupted by {signal.Signals(number).name}", self.count)
