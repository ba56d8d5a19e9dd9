"""What every source of samples has in common, how a live one times its samples, and a log's limits."""

import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import AsyncGenerator, Generator, Sized
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Generic, Literal, Protocol, TypeVar

from jettop.model.errors import JettopError
from jettop.model.facts import UTC_OFFSET_S, Facts
from jettop.model.sample import Break, Draft, Sample, silence_limit_s
from jettop.model.timeline import Timeline

if TYPE_CHECKING:
    from jettop.sources.host import Host

Kind = Literal["board", "root", "capture", "remote", "pipe", "file", "demo"]
Item = TypeVar("Item", bound=Sample | Timeline, covariant=True)

_READ_AHEAD = 4
_GRACE_S = 0.01
CLOCK_JUMP_S = 2.0
MAX_COLUMNS = 512  # three times what the largest board has; it keeps a wrong file cheap to refuse


class Source(ABC, Generic[Item]):
    """Yields samples, or blocks of them, to `for` and to `async for`. It can be read once."""

    def __init__(self, kind: Kind, name: str, interval_s: float) -> None:
        self.kind = kind
        self.name = name
        self.interval_s = interval_s
        self.progress: float | None = None  # from 0 to 1 while a file loads
        self.trouble: str | None = None  # why it is silent, where it knows
        self.is_recorded = False  # a board then also names the programs that hold its memory
        self.stopping = threading.Event()

    @property
    def is_this_machine(self) -> bool:
        """Signals, NVML and controls belong to no other kind of source."""
        return self.kind == "board"

    @property
    def slack_s(self) -> float:
        """How much longer than `silence_limit_s` it may be quiet, as over a slow link."""
        return 0.0

    @property
    def notes(self) -> list[str]:
        """Sentences on what could not be read, had to be assumed, or was not needed."""
        return []

    def host(self) -> "Host | None":
        """A new reader of the processes and disks of the machine that is on show, where there is one."""
        from jettop.sources.host import ThisHost

        return ThisHost() if self.is_this_machine else None

    @abstractmethod
    def produce(self) -> Generator[Item, None, None]:
        """Block for each item. Return soon after `stopping` is set, and free everything in `finally`."""

    def stop(self) -> None:
        """Safe from any thread, and more than once. A source with child processes ends them here."""
        self.stopping.set()

    def __iter__(self) -> Generator[Item, None, None]:
        try:
            yield from self.produce()
        finally:
            self.stop()

    async def __aiter__(self) -> AsyncGenerator[Item, None]:
        """Reads in a daemon thread: a driver or a pipe can block for good, and must not hold up exit."""
        import asyncio

        loop = asyncio.get_running_loop()
        queue: deque[tuple[Item | Exception | None, float]] = deque()  # each with the time that it came
        look, looks_at = asyncio.Event(), 0.0
        # A file can wait, and parsing it ahead would only delay the first frame.
        room = threading.Semaphore(0 if self.kind == "file" else _READ_AHEAD)

        def hand_over(item: Item | Exception | None) -> None:
            queue.append((item, time.monotonic()))
            if not isinstance(item, Sample) or time.monotonic() >= looks_at:
                with suppress(RuntimeError):  # the loop has closed
                    loop.call_soon_threadsafe(look.set)

        def pump() -> None:
            try:
                with closing(self.produce()) as items:
                    for item in items:
                        hand_over(item)
                        room.acquire()
                        if self.stopping.is_set():
                            break
                hand_over(None)
            except Exception as error:
                hand_over(error)

        threading.Thread(target=pump, name=f"jettop {self.kind}", daemon=True).start()
        try:
            while True:
                while not queue:
                    await look.wait()
                    look.clear()
                item, came_at = queue.popleft()
                if item is None:
                    return
                if isinstance(item, Exception):
                    raise item
                if self.kind in ("board", "root"):
                    # Its samples are punctual, so look by the clock: a hand-over costs two wake-ups.
                    looks_at = came_at + self.interval_s + _GRACE_S
                    loop.call_later(looks_at - time.monotonic(), look.set)
                yield item
                room.release()
        finally:
            self.stop()
            room.release()


class Supplement(Protocol):
    """Adds what the board's files do not give: tegrastats, NVML, workload reports."""

    def add_to(self, draft: Draft) -> None: ...

    def close(self) -> None: ...


class LiveClock:
    """Times samples on the monotonic clock, and marks silences and steps of the wall clock."""

    def __init__(self, interval_s: float) -> None:
        self._silence_s = silence_limit_s(interval_s)
        self._started: float | None = None
        self._last: tuple[float, float] | None = None
        self._facts: Facts = {}

    def stamp(self, draft: Draft, *, at: float | None = None, slack_s: float = 0.0) -> Sample:
        """`at` is the monotonic time at which it was read, if that was not just now."""
        now, wall = time.monotonic(), time.time()
        if at is not None:
            now, wall = at, wall - (now - at)
        if self._started is None:
            self._started = now
        after = self._break_before(now, wall, slack_s)
        self._last = now, wall
        draft.facts[UTC_OFFSET_S] = str(time.localtime(wall).tm_gmtoff)
        if draft.facts != self._facts:
            self._facts = draft.facts
        processes, work = tuple(draft.gpu_processes), tuple(draft.work)
        return Sample(now - self._started, draft.readings, wall, self._facts, after, processes, work)

    def _break_before(self, now: float, wall: float, slack_s: float) -> Break | None:
        if self._last is None:
            return None
        waited_s = now - self._last[0]
        if waited_s > self._silence_s + slack_s:
            return "gap"
        return "clock_jump" if abs(wall - self._last[1] - waited_s) > CLOCK_JUMP_S else None


class UnreadableLogError(JettopError):
    """A log that cannot be read. The message is the rest of a sentence that starts with its name."""


def check_columns(names: Sized) -> None:
    if len(names) > MAX_COLUMNS:
        raise UnreadableLogError(
            f"has over {MAX_COLUMNS} different readings, which no board gives; is it damaged?"
        )
