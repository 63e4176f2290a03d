"""The event loop's own thread, and the way there and back from the threads that run users' code."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import queue
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from ..engine.session import Raised
from ..errors import Fault

T = TypeVar("T")
_TICK = 0.2  # also how soon a signal is seen if the system gives it to another thread


class Errand:
    """A function that the loop wants called on the thread that waits for it."""

    def __init__(self, function: Callable[[], Any], answer: asyncio.Future[Any]) -> None:
        self.function = function
        self.answer = answer

    def run(self) -> None:
        try:
            if not self.answer.done():
                self._reply(self.answer.set_result, self.function())
        except BaseException as error:
            self.fail(error)

    def fail(self, error: BaseException) -> None:
        can_travel = isinstance(error, Exception) and not isinstance(error, StopIteration)
        self._reply(self.answer.set_exception, error if can_travel else Raised(error))

    def _reply(self, setter: Callable[[Any], None], value: Any) -> None:
        self.answer.get_loop().call_soon_threadsafe(lambda: None if self.answer.done() else setter(value))


Inbox = queue.SimpleQueue[Errand | None]  # None only wakes its reader
_INBOX: contextvars.ContextVar[Inbox] = contextvars.ContextVar("inbox")


class Portal:
    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None
        self._starting = threading.Lock()
        self._local = threading.local()

    def wait(
        self,
        work: Coroutine[Any, Any, T],
        on_interrupt: Callable[[BaseException], None],
        on_tick: Callable[[], None] | None = None,
    ) -> T:
        """Run work on the loop, and meanwhile do its errands, and those of the work that it starts.

        What a signal handler raises in this thread goes to `on_interrupt`. Unless that raises, the wait goes on.
        """
        if threading.current_thread() is self._thread:
            work.close()
            raise Fault("`starmap` can't be used from an async function that a step calls", "make it a plain function")
        if not hasattr(self._local, "inbox"):
            self._local.inbox = Inbox()
        inbox: Inbox = self._local.inbox
        ended: list[asyncio.Task[T]] = []

        def end(task: asyncio.Task[T]) -> None:
            ended.append(task)
            inbox.put(None)

        def begin() -> None:
            _INBOX.set(inbox)
            asyncio.create_task(work).add_done_callback(end)

        self._running_loop().call_soon_threadsafe(begin)
        while not ended:
            errand = None
            try:
                with contextlib.suppress(queue.Empty):
                    errand = inbox.get(timeout=_TICK)
                if errand:
                    errand.run()
                if on_tick and not ended:
                    on_tick()
            except BaseException as error:
                if errand:
                    errand.fail(error)
                on_interrupt(error)
        return ended[0].result()

    def errand(self, function: Callable[[], Any]) -> asyncio.Future[Any]:
        """From the loop: have a function called by the thread that started the present work."""
        answer = asyncio.get_running_loop().create_future()
        _INBOX.get().put(Errand(function, answer))
        return answer

    def soon(self, function: Callable[..., object], *args: Any) -> None:
        """Call a function on the loop, from any thread or a signal handler. Without a loop, call it here."""
        if self._loop is None:
            function(*args)
        else:
            self._loop.call_soon_threadsafe(function, *args)

    def _running_loop(self) -> asyncio.AbstractEventLoop:
        if self._loop is None:
            with self._starting:
                if self._loop is None:
                    loop = asyncio.new_event_loop()
                    self._thread = threading.Thread(target=loop.run_forever, name="starmap", daemon=True)
                    self._thread.start()
                    self._loop = loop
        assert self._loop is not None
        return self._loop

    def close(self, last: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Run `last`, and end the loop and its thread."""
        if (loop := self._loop) is None or self._thread is None:
            return

        async def wind_up() -> None:
            await last()
            await loop.shutdown_asyncgens()

        with contextlib.suppress(TimeoutError):  # users' async code may hold the loop for good
            asyncio.run_coroutine_threadsafe(wind_up(), loop).result(10)
            loop.call_soon_threadsafe(loop.stop)
            self._thread.join()
            loop.close()
        self._loop = None
