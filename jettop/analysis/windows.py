"""Means over the seconds before a row, for one row or for many at once. The two always agree."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from math import floor, nan
from operator import mul
from typing import NamedTuple, Protocol

from jettop.analysis.columns import view
from jettop.model.arithmetic import Values
from jettop.model.timeline import Timeline

WINDOW_S = 5.0
HOLD_S = 20.0
SETTLING_S = 2.0  # this soon after a restart, a mean is of too few samples for its finding to be held
REACH_S = WINDOW_S + HOLD_S + 2  # the furthest that a verdict looks back


class Band(NamedTuple):
    """A threshold. A condition starts at `enter`, and lasts while at `leave` or more, for up to HOLD_S."""

    enter: float
    leave: float


class Means(Protocol):
    """Means over some rows."""

    def get(self, name: str, default: float = nan, /) -> Values:
        """The mean of the readings that there are, or `default`."""

    def weighted(self, name: str, by: str) -> Values:
        """A mean in which each row counts as much as its reading of `by`."""


class Window(Means, Protocol):
    """Means over the seconds before a moment."""

    def reaches(self, signal: Callable[[Window], Values], band: Band) -> Values:
        """Whether the signal has entered the band, and has neither left it nor outstayed its hold."""

    def throughout(self, flag: str) -> Values:
        """Whether a flag is set in every row, and in the one before, and so has lasted the whole window."""


class RowWindow:
    """The window that ends with a row. It never reaches back before the row `run_start`."""

    def __init__(self, timeline: Timeline, row: int, seconds: float, run_start: int) -> None:
        self._timeline, self._run_start, self._means = timeline, run_start, dict[str, float]()
        self.time_s = timeline.time_s[row]
        self.start = bisect_right(timeline.time_s, self.time_s - seconds, run_start, row)
        self.stop = row + 1

    @classmethod
    def judged_at(cls, timeline: Timeline, row: int, run_start: int) -> RowWindow:
        """The window that decides a row. Only the first row of each second is judged, at any sample rate."""
        judged = bisect_left(timeline.time_s, floor(timeline.time_s[row]), run_start, row)
        return cls(timeline, judged, WINDOW_S, run_start)

    def get(self, name: str, default: float = nan, /) -> float:
        if name not in self._means:
            self._means[name] = self._mean(name)
        mean = self._means[name]
        return mean if mean == mean else default

    def weighted(self, name: str, by: str) -> float:
        values, weights = self._values(name), self._values(by)
        if (total := sum(map(mul, values, weights))) != total:
            pairs = [(v, w) for v, w in zip(values, weights, strict=True) if v == v and w == w]
            total, weights = sum(v * w for v, w in pairs), [w for _, w in pairs]
        return total / weight if values and (weight := sum(weights)) else nan

    def reaches(self, signal: Callable[[Window], Values], band: Band) -> bool:
        window, settled_s = self, self._timeline.time_s[self._run_start] + SETTLING_S
        while (value := signal(window)) >= band.leave and self.time_s - window.time_s <= HOLD_S:
            if value >= band.enter:
                return window is self or window.time_s >= settled_s
            if window.time_s < settled_s:
                break
            window = self.judged_at(self._timeline, window.stop - 2, self._run_start)
        return False

    def throughout(self, flag: str) -> bool:
        flags = self._timeline.columns.get(flag, ())[self.start - 1 : self.stop]
        return self.start > self._run_start and len(flags) > 0 and all(each > 0 for each in flags)

    def preceding(self, seconds: float) -> RowWindow | None:
        """The window that ends just before this one starts, unless a break lies between."""
        if self.start == self._run_start:
            return None
        return RowWindow(self._timeline, self.start - 1, seconds, self._run_start)

    def _values(self, name: str) -> Sequence[float]:
        return self._timeline.columns.get(name, ())[self.start : self.stop]

    def _mean(self, name: str) -> float:
        values = self._values(name)
        if values and (total := sum(values)) == total:
            return total / len(values)
        present = [value for value in values if value == value]
        return sum(present) / len(present) if present else nan


class BulkWindows:
    """The windows of the rows from `start` to `stop`, as arrays. Each agrees with its row's `RowWindow`."""

    def __init__(self, timeline: Timeline, start: int, stop: int, restarts: Sequence[int]) -> None:
        import numpy as np  # not sooner: a live board needs none

        self._np = np
        lead_in = min(start, timeline.row_at(timeline.time_s[start] - REACH_S))
        self._timeline, self._rows, self._means = timeline, slice(lead_in, stop), dict[str, Values]()
        times = view(timeline.time_s)[self._rows]
        opens_run = np.zeros(len(times), bool)
        within = restarts[bisect_left(restarts, lead_in) : bisect_left(restarts, stop)]
        opens_run[[0, *(row - lead_in for row in within)]] = True
        is_judged = opens_run | (np.diff(np.floor(times), prepend=0) != 0)
        judged = np.flatnonzero(is_judged)

        self._times = times[judged]
        self._order = np.arange(len(judged))
        self._first_of_run = self._latest(opens_run[judged])
        self._settled = self._times >= self._times[self._first_of_run] + SETTLING_S
        reach = np.searchsorted(times, self._times - WINDOW_S, side="right")
        self._starts, self._stops = np.maximum(reach, judged[self._first_of_run]), judged + 1
        self._window_of_row = (np.cumsum(is_judged) - 1)[start - lead_in :]

    def for_rows(self, values: Values) -> Values:
        """Spread one value for each window over the rows that it decides."""
        return self._np.broadcast_to(values, self._order.shape)[self._window_of_row]

    def get(self, name: str, default: float = nan, /) -> Values:
        if name not in self._timeline.columns:
            return default
        if name not in self._means:
            self._means[name] = self._mean(self._values(name))
        means = self._means[name]
        return means if default != default else self._np.where(means == means, means, default)

    def weighted(self, name: str, by: str) -> Values:
        if not {name, by} <= self._timeline.columns.keys():
            return nan
        if (key := f"{name} by {by}") not in self._means:
            weights = self._values(by)
            with self._np.errstate(invalid="ignore", over="ignore"):  # a mean leaves out what is not finite
                products = self._values(name) * weights
                self._means[key] = self._mean(products) / self._mean(
                    self._np.where(products == products, weights, nan)
                )
        return self._means[key]

    def reaches(self, signal: Callable[[Window], Values], band: Band) -> Values:
        values = self._np.broadcast_to(signal(self), self._order.shape)
        is_in, may_stay = values >= band.enter, values >= band.leave
        if not is_in.any() or (is_in == may_stay).all():
            return is_in
        entered = self._latest(is_in)
        unbroken = (entered > self._latest(~may_stay)) & (entered >= self._first_of_run)
        held = unbroken & self._settled[entered] & (self._times - self._times[entered] <= HOLD_S)
        return held | is_in

    def throughout(self, flag: str) -> Values:
        if flag not in self._timeline.columns:
            return False
        is_set = self._values(flag) > 0
        is_whole = (self._starts > self._stops[self._first_of_run] - 1) & is_set[self._starts - 1]
        return is_whole & (self._sums(is_set) == self._stops - self._starts)

    def _latest(self, condition: Values) -> Values:
        """For each window, the last one up to it that met the condition, or -1."""
        return self._np.maximum.accumulate(self._np.where(condition, self._order, -1))

    def _values(self, name: str) -> Values:
        return view(self._timeline.columns[name])[self._rows]

    def _mean(self, values: Values) -> Values:
        present = self._np.isfinite(values)
        if present.all():
            return self._sums(values) / (self._stops - self._starts)
        with self._np.errstate(invalid="ignore"):
            return self._sums(self._np.where(present, values, 0)) / self._sums(present)

    def _sums(self, values: Values) -> Values:
        running = self._np.zeros(len(values) + 1)
        self._np.cumsum(values, dtype=float, out=running[1:])
        return running[self._stops] - running[self._starts]
