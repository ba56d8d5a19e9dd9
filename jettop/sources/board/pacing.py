"""When frames are due, and when the GPU's load is read between them, on a local or a remote board."""

import threading
import time
from collections.abc import Iterable

from jettop.sources.board.files import Text

FIRST_FRAME_S = 0.1  # long enough for the CPU counters to move
ROUND_S = 1.0  # the load's reads are planned this far ahead, so that each wake-up does no more than read
RESTING_LOAD = 1.0, "0"  # stands in a frame for the read that a resting GPU was spared

_CHECK_S = 5.0
_CHECK_FRAMES = 25
_READING_S = 0.005
_SHORT_SLEEP_S = 0.2
_IDLE_AFTER_S = 2.0
_IDLE_SLOT_S = 1.0
_IDLE_SPREAD_S = 0.3  # idle reads stay further apart than the 0.5 s after which the GPU rail-gates
_GOLDEN_RATIO = (5**0.5 - 1) / 2

LoadRead = tuple[float, float]  # its moment, and the seconds that it stands for


class FrameSchedule:
    """The times at which frames are due. It does not drift, or make up for frames that it missed."""

    def __init__(self, interval_s: float, first_s: float = FIRST_FRAME_S) -> None:
        self._interval_s = interval_s
        self._check_every = max(1, min(_CHECK_FRAMES, round(_CHECK_S / interval_s)))
        self._frames = 0
        self.closed = threading.Event()
        self.due = time.monotonic() + first_s

    @property
    def read_by(self) -> float:
        """When the frame that is due has been read, unless a driver is slow."""
        return self.due + min(_READING_S, self._interval_s / 10)

    def sleep_until(self, moment: float) -> bool:
        """False once closed."""
        wait_s = moment - time.monotonic()
        if 0 < wait_s < _SHORT_SLEEP_S:  # cheaper, and too short to delay closing
            time.sleep(wait_s)
        elif wait_s > 0:
            self.closed.wait(wait_s)
        return not self.closed.is_set()

    def advance(self) -> bool:
        """Starts the next interval. True if the frame that ends this one is to carry the checks."""
        now = time.monotonic()
        on_time = now - self.due < self._interval_s / 2
        self.due = (self.due if on_time else now) + self._interval_s
        self._frames += 1
        return self._frames % self._check_every == 0


class LoadSchedule:
    """The times at which the GPU's load is read: once in each `busy_slot_s`, or once a second when idle.

    Evenly spaced reads would meet a camera's 10 or 30 frames a second at the same point every time,
    so each read's place in its slot moves on by the golden ratio.
    """

    def __init__(self, busy_slot_s: float) -> None:
        self._busy_slot_s = busy_slot_s
        self.due = self._slot_end = self._busy_at = self._gated_at = time.monotonic()
        self._place = 0.0
        self._idle = self._reads_zero = False

    def round(self, ends_at: float) -> list[LoadRead]:
        """Schedules the reads up to that moment: at least one, and of an idle GPU only one."""
        reads, moment = list[LoadRead](), time.monotonic()
        while not reads or (self.due < ends_at and not self._idle):
            moment = max(moment, min(self.due, ends_at))
            reads.append((moment, self._advance(moment)))
        return reads

    def note(self, reads: Iterable[LoadRead], texts: Iterable[Text | None]) -> list[tuple[float, str]]:
        """Takes the results of a round, and gives them as a frame holds them."""
        loads = []
        for (moment, seconds), text in zip(reads, texts, strict=False):
            if isinstance(text, str):
                loads.append((seconds, text))
                if text != "0":
                    self._busy_at = moment
                    if self._idle:
                        self.due = min(self.due, moment)
            self._idle, self._reads_zero = moment - self._busy_at > _IDLE_AFTER_S, text == "0"
        return loads

    def note_gated(self) -> None:
        """Reads do not wake a GPU that has gated, so it needs no rest."""
        self._gated_at = time.monotonic()

    def rests_at(self, moment: float) -> bool:
        """Whether a frame should go without a read, because that would keep an idle GPU from gating."""
        return self._idle and self._reads_zero and self._gated_at + _IDLE_AFTER_S < moment < self.due

    def _advance(self, read_at: float) -> float:
        """Schedules the read after the one at this moment. Returns the seconds that this one stands for."""
        busy_s = self._busy_slot_s
        slot_s, spread_s = (_IDLE_SLOT_S, _IDLE_SPREAD_S) if self._idle else (busy_s, busy_s)
        on_time = self.due <= read_at < self._slot_end + busy_s and self._slot_end - read_at < spread_s
        self._slot_end = (self._slot_end if on_time else read_at) + slot_s
        self._place = (self._place + _GOLDEN_RATIO) % 1
        self.due = self._slot_end - self._place * spread_s
        return slot_s
