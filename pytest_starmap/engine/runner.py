"""The one event loop. It runs only while a step does, and is never made the thread's loop, so others can coexist."""

from __future__ import annotations

import asyncio
import collections
import concurrent.futures
import contextlib
import threading
import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from ..errors import Fault
from ..memory import RareCollections

T = TypeVar("T")
_GRACE = 5.0


def drive(work: Coroutine[Any, Any, T]) -> T:
    """Run work that never waits. A dry run needs no loop, and so opens not even the loop's own sockets."""
    try:
        work.send(None)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]
    raise RuntimeError("a dry run waited for something")


class Runner:
    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()
        self._errands: collections.deque[tuple[Callable[[], Any], asyncio.Future[Any]]] = collections.deque()
        self._interrupt: BaseException | None = None

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            running = asyncio.get_running_loop()
        except RuntimeError:
            running = None
        if running is None:
            return self._run(work)
        if running is self._loop:
            work.close()
            raise Fault("`starmap` can't be used from a template helper or an async function that a step calls")
        # A thread can run one loop at a time, and this one is running an async test's.
        with concurrent.futures.ThreadPoolExecutor(1) as helper:
            return helper.submit(self._run, work).result()

    async def outside(self, function: Callable[[], T]) -> T:
        """Call users' code on their own thread with the loop at rest, so it may block or run a loop itself."""
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[T] = loop.create_future()
        self._errands.append((function, answer))
        loop.stop()
        return await answer

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                self._loop.set_exception_handler(self._on_stray)
            loop = self._loop
            task = loop.create_task(work)
            task.add_done_callback(lambda _: loop.stop())
        try:
            while not task.done():
                with self._lock, RareCollections():
                    if not task.done():
                        loop.run_forever()
                self._run_errands()
        except BaseException:
            self._abandon(loop, task)
            raise
        return task.result()

    def _run_errands(self) -> None:
        if interrupt := self._interrupt:
            self._interrupt = None
            raise interrupt
        while self._errands:
            function, answer = self._errands.popleft()
            if not answer.done():
                try:
                    result = function()
                except Exception as error:
                    if not answer.done():
                        answer.set_exception(error)
                else:
                    if not answer.done():
                        answer.set_result(result)

    def _on_stray(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        """pytest-timeout raises from a signal handler, which may land in a callback, where asyncio would drop it."""
        error = context.get("exception")
        if "handle" in context and error is not None and not isinstance(error, Exception | asyncio.CancelledError):
            self._interrupt = error
            loop.stop()

    def _abandon(self, loop: asyncio.AbstractEventLoop, task: asyncio.Task[Any]) -> None:
        """After Ctrl-C or a timeout: let the step close its connections and hand over what it extracted."""
        self._errands.clear()
        task.cancel()
        deadline = time.monotonic() + _GRACE
        timer = loop.call_later(_GRACE, loop.stop)
        while not task.done() and time.monotonic() < deadline:
            with contextlib.suppress(KeyboardInterrupt):  # the same interrupt, raised anew by each task it passes
                loop.run_forever()
        timer.cancel()
        if task.done() and not task.cancelled():
            task.exception()

    def close(self, last: Callable[[], Coroutine[Any, Any, None]]) -> None:
        if self._loop is not None:
            self.run(last())
            self.run(self._loop.shutdown_asyncgens())
            self._loop.close()
            self._loop = None
