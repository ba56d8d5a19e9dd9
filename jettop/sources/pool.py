"""Threads for calls that can block for good, as into a driver or over a dead link."""

import threading
import time
from collections.abc import Callable
from concurrent import futures
from queue import SimpleQueue
from typing import Any, TypeVar

Result = TypeVar("Result")


class TimedFuture(futures.Future[Result]):
    """A `Future` that knows when it was asked for, and when its result came."""

    def __init__(self) -> None:
        super().__init__()
        self.asked_at = self.came_at = time.monotonic()

    def set_result(self, result: Result) -> None:
        self.came_at = time.monotonic()
        super().set_result(result)

    def wait(self, timeout_s: float) -> bool:
        """Whether it was done in time."""
        try:
            self.exception(timeout_s)
        except futures.TimeoutError:
            return False
        return True


_Inbox = SimpleQueue[tuple[Callable[[], Any], TimedFuture[Any], Callable[[], object]] | None]


class DaemonPool:
    """A thread pool that grows on demand. Unlike `ThreadPoolExecutor`, it never holds up exit."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._idle: list[_Inbox] = []
        self._lock = threading.RLock()  # a signal handler may call `close`
        self._closed = False

    def submit(
        self, call: Callable[[], Result], then: Callable[[], object] = lambda: None
    ) -> TimedFuture[Result]:
        """The thread calls `then` after giving its result, and only afterwards takes up another call."""
        future: TimedFuture[Result] = TimedFuture()
        with self._lock:
            inbox = self._idle.pop() if self._idle else None
        if inbox is None:
            inbox = SimpleQueue()
            threading.Thread(target=self._serve, args=(inbox,), name=self._name, daemon=True).start()
        inbox.put((call, future, then))
        return future

    def close(self) -> None:
        """Ends each thread as soon as it is idle."""
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().put(None)

    def _serve(self, inbox: _Inbox) -> None:
        while job := inbox.get():
            call, future, then = job
            self._run(inbox, call, future)
            then()
            del job, call, future, then  # an idle thread must not keep its owner alive

    def _run(self, inbox: _Inbox, call: Callable[[], Result], future: TimedFuture[Result]) -> None:
        try:
            try:
                if not future.set_running_or_notify_cancel():
                    return
                result = call()
            finally:  # before the caller wakes, so that its next call finds this thread idle
                with self._lock:
                    if self._closed:
                        inbox.put(None)
                    else:
                        self._idle.append(inbox)
        except BaseException as error:
            future.set_exception(error)
        else:
            future.set_result(result)


_POOL = DaemonPool("jettop background")


async def in_background(call: Callable[[], Result]) -> Result:
    """Like `asyncio.to_thread`, but a call stuck on a dead link or a driver does not hold up exit."""
    import asyncio  # only a dashboard needs it

    return await asyncio.wrap_future(_POOL.submit(call))
