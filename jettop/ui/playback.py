"""Moving through time. It is the same live and in replay."""

from collections.abc import Sequence

from jettop.analysis.events import Event
from jettop.model.timeline import Timeline

SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16, 60, 300, 1800, 10_800)
SPANS_S = (5, 15, 30, 60, 120, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 86_400, 3 * 86_400, 7 * 86_400)
WHOLE = float("inf")


class Player:
    """A cursor on a timeline, with its speed, the charts' zoom and the marked range."""

    def __init__(
        self, timeline: Timeline, *, following: bool, speed: float = 1, looping: bool = False
    ) -> None:
        self._timeline = timeline
        self._time_s = timeline.time_s[0]
        self._rejoins = False
        self.following = following  # pinned to the newest sample
        self.playing = True
        self.speed = speed
        self.looping = looping
        self._first_span_s = None if following else WHOLE
        self.span_s = self._first_span_s  # what charts cover; None leaves it to the sampling period
        self.mark_s: float | None = None  # the other end of the marked range

    @property
    def first_s(self) -> float:
        return self._timeline.time_s[0]

    @property
    def last_s(self) -> float:
        return self._timeline.time_s[-1]

    @property
    def time_s(self) -> float:
        return self.last_s if self.following else max(self.first_s, self._time_s)

    @property
    def row(self) -> int:
        return len(self._timeline) - 1 if self.following else self._timeline.row_at(self.time_s)

    def advance(self, elapsed_s: float, *, growing: bool) -> None:
        """Play on. `growing` says that more samples may come."""
        if self.following or not self.playing:
            return
        if self.looping and self.time_s >= self.last_s:
            self._time_s = self.first_s
            return
        self._time_s = min(self.last_s, self.time_s + elapsed_s * self.speed)
        upcoming = self.row + 1
        if self._timeline.breaks.get(upcoming) and self._time_s > self._timeline.time_s[upcoming - 1] + 1:
            self._time_s = self._timeline.time_s[upcoming]  # there is nothing to watch in a gap
        if self._time_s >= self.last_s and not self.looping:
            self.following = self.playing = growing

    def toggle(self) -> None:
        """Pause or play. A live view that was only paused goes back to live."""
        if self.playing:
            self._time_s, self._rejoins = self.time_s, self.following
            self.following = False
        elif self._rejoins:
            self.following = True
        elif self.time_s >= self.last_s:
            self._time_s = self.first_s
        self.playing = not self.playing

    def seek(self, time_s: float) -> None:
        if self.following:
            self.following = self.playing = False
        self._rejoins = False
        self._time_s = min(self.last_s, max(self.first_s, time_s))

    def step(self, rows: int) -> None:
        self.seek(self._timeline.time_s[min(len(self._timeline) - 1, max(0, self.row + rows))])
        self.playing = False

    def skip(self, strides: int, shown_s: float, period_s: float) -> None:
        """Move by tenths of what the charts show."""
        self.seek(self.time_s + strides * max(period_s, min(shown_s, self.last_s - self.first_s) / 10))

    def to_end(self, *, growing: bool) -> None:
        if growing:
            self.following = self.playing = True
        else:
            self.seek(self.last_s)

    def to_event(self, events: Sequence[Event], direction: int) -> Event | None:
        """Pause at the next event (1) or the one before (-1), if there is one."""
        for event in events[::direction]:
            if (event.time_s - self.time_s) * direction > 0:
                self.seek(event.time_s)
                self.playing = False
                return event
        return None

    def change_speed(self, direction: int) -> None:
        self.speed = _next(SPEEDS, self.speed, direction)

    def zoom(self, direction: int, shown_s: float) -> None:
        """Widen the charts' span (1) or narrow it (-1), from seconds to the whole log."""
        length_s = self.last_s - self.first_s
        spans = [SPANS_S[0], *(span for span in SPANS_S[1:] if span < length_s), WHOLE]
        self.span_s = _next(spans, min(length_s, shown_s), direction)

    def reset_zoom(self) -> None:
        self.span_s = self._first_span_s


def _next(steps: Sequence[float], now: float, direction: int) -> float:
    if direction > 0:
        return next((step for step in steps if step > now), steps[-1])
    return next((step for step in reversed(steps) if step < now), steps[0])
