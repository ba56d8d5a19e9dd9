"""Keeps a file that blocks, or is slow, from holding up the others."""

import time
import weakref
from collections.abc import Callable, Generator, Hashable
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Generic, NamedTuple, TypeVar

from jettop.sources.board.files import STUCK, Failure, Text
from jettop.sources.pool import DaemonPool, TimedFuture

Content = TypeVar("Content")
Read = Callable[[str], Text | None]
Identify = Callable[[str], Hashable]  # the same for all links to a file, and new for one that replaces it
# Yields each path to read, alone or with a way of its own to read it, and is sent its text.
Steps = Generator[str | tuple[str, Read], Text | None, None]

_PROMPT_S = 0.1  # fifty times what an I²C read takes
_FRESH_S = 1.5


class StuckFiles(Generic[Content]):
    """The files that have been set aside, on a local or a remote board.

    Each has one read outstanding at most, and comes back once a read takes less than `prompt_s`.
    """

    def __init__(self, prompt_s: float) -> None:
        self.prompt_s = prompt_s
        self.reads: dict[Hashable, TimedFuture[Content]] = {}  # the latest of each file

    def holds(self, file: Hashable) -> bool:
        """Whether the file is still to be kept out of batches."""
        read = self.reads.get(file)
        if read and read.done() and read.came_at - read.asked_at < self.prompt_s:
            self.reads.pop(file, None)
        return file in self.reads

    def read(self, file: Hashable, start_read: Callable[[], TimedFuture[Content]]) -> Content | Failure:
        """The file's latest content if that is fresh, or else STUCK. Starts its next read if none is on."""
        last = self.reads.get(file)
        if last is None or not last.done():
            return STUCK
        again = self.reads[file] = start_read()
        if time.monotonic() - last.came_at <= _FRESH_S:
            return last.result()
        return again.result() if again.wait(_PROMPT_S) else STUCK


class Pace(NamedTuple):
    """The sleeps of batches that follow one another, as frames do.

    A thread that another wakes must often sleep again, for Python's lock. So each wakes by the clock.
    """

    until_done: Callable[[], object]  # the caller's: until the steps should be through
    until_next: Callable[[], object]  # the worker's: until the next batch's first read


class _Worker:
    """The state that a reading thread shares with the watchdog."""

    def __init__(self) -> None:
        # The path that is being read, by the read's number. Whichever thread pops it carries on the steps.
        self.reading: dict[int, str] = {}
        self.abandoned = False


class ReadWatchdog:
    """Reads a batch of local files in one thread, since a hand-over for each would cost more than the read.

    If that thread blocks, its file is set aside, and another thread carries on from the next file.
    """

    def __init__(self) -> None:
        self._pool, self._paced_pool = DaemonPool("jettop reader"), DaemonPool("jettop reader")
        for pool in (self._pool, self._paced_pool):
            weakref.finalize(self, pool.close)  # a board may be opened and never read
        self._stuck = StuckFiles[Text | None](_PROMPT_S)

    def run(self, steps: Steps, read: Read, identify: Identify, pace: Pace | None = None) -> None:
        text: Text | None = None
        while not self._watch(steps, read, identify, text, pace):
            text, pace = STUCK, None

    def close(self) -> None:
        self._pool.close()
        self._paced_pool.close()

    def _watch(
        self, steps: Steps, read: Read, identify: Identify, text: Text | None, pace: Pace | None
    ) -> bool:
        """Resumes the steps with `text` in a worker. False if that worker blocked."""
        worker = _Worker()
        work = partial(self._work, worker, steps, read, identify, text)
        if pace:
            future = self._paced_pool.submit(work, then=lambda: worker.abandoned or pace.until_next())
            pace.until_done()
        else:
            future = self._pool.submit(work)
        seen: list[int] = []
        while not future.wait(_PROMPT_S):
            # The same read must be seen twice: time alone would blame a file when jettop was suspended.
            if seen and (path := worker.reading.pop(seen[0], None)):
                worker.abandoned = True
                self._stuck.reads[identify(path) or path] = future
                return False
            seen = list(worker.reading)
        future.result()
        return True

    def _work(
        self, worker: _Worker, steps: Steps, read: Read, identify: Identify, text: Text | None
    ) -> Text | None:
        """An abandoned worker returns the text of the file that held it up."""
        stuck, reading = self._stuck, worker.reading
        with suppress(StopIteration):
            for number in count():
                step = steps.send(text)
                path, read_it = (step, read) if isinstance(step, str) else step
                if stuck.reads and stuck.holds(file := identify(path)):
                    text = stuck.read(file, partial(self._pool.submit, partial(read, path)))
                    continue
                reading[number] = path
                text = read_it(path)
                if reading.pop(number, None) is None:
                    return text
        return None
