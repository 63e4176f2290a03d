"""Holds what is printed or logged for a stage that runs ahead, until pytest comes to its test."""

from __future__ import annotations

import contextlib
import functools
import io
import logging
from collections import defaultdict
from collections.abc import Iterator

import pytest

from ..engine.session import CURRENT_STAGE
from ..engine.stage import Stage
from . import internals


class HeldOutput:
    def __init__(self, config: pytest.Config) -> None:
        self._captures = config.getoption("capture", "no") != "no"
        self._texts: dict[Stage, dict[str, str]] = defaultdict(lambda: defaultdict(str))  # by report section
        if handler := internals.report_log_handler(config):
            handler.addFilter(functools.partial(self._hold_record, handler))

    def _hold_record(self, handler: logging.Handler, record: logging.LogRecord) -> bool:
        stage = CURRENT_STAGE.get()
        if stage is None or not stage.is_ahead:
            return True
        self._texts[stage]["log"] += handler.format(record) + "\n"
        return False

    @contextlib.contextmanager
    def holding(self, stage: Stage) -> Iterator[None]:
        """Hold what users' code on this thread writes."""
        out, err, outer = io.StringIO(), io.StringIO(), CURRENT_STAGE.set(stage)
        try:
            with contextlib.ExitStack() as stack:
                if self._captures:
                    stack.enter_context(contextlib.redirect_stdout(out))
                    stack.enter_context(contextlib.redirect_stderr(err))
                yield
        finally:
            CURRENT_STAGE.reset(outer)
            for section, text in (("stdout", out.getvalue()), ("stderr", err.getvalue())):
                if text:
                    self._texts[stage][section] += text

    def release(self, stage: Stage, item: pytest.Item, phase: str) -> None:
        for section, text in self._texts.pop(stage, {}).items():
            item.add_report_section(phase, section, text)
