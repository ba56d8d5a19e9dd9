"""A timeline's readings, fitted to the dots of a chart."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from itertools import pairwise
from operator import add, itemgetter

from jettop.analysis.analyst import Analyst
from jettop.analysis.columns import view
from jettop.analysis.setup import Setup
from jettop.ui.draw.line import Line

_WORTH_AN_ARRAY = 16  # rows


@dataclass(frozen=True)
class ChartWindow:
    """A stretch of time, and the rows (start, stop) under each of its dots."""

    start_s: float
    step_s: float
    rows: list[tuple[int, int]]
    _areas: dict[Hashable, list[str]] = field(default_factory=dict)  # as far as each has been drawn
    _charts: dict[Hashable, list[Line]] = field(default_factory=dict)

    def take_over(self, earlier: ChartWindow) -> None:
        """Keep the cells that stay on show, except the last, which may have lacked some of its samples."""
        gone = round((self.start_s - earlier.start_s) / self.step_s / 2)
        staying = earlier.rows[2 * gone : -2]
        if gone >= 0 and staying == self.rows[: len(staying)]:
            for key, area in earlier._areas.items():
                if 2 * len(area[0]) == len(earlier.rows):  # or else it is no longer on show
                    self._areas[key] = [line[gone:-1] for line in area]

    def area(self, key: Hashable, draw: Callable[[ChartWindow], list[str]]) -> list[str]:
        """The lines of an area chart. `draw` is asked only for the part that has scrolled in."""
        drawn = self._areas.get(key)
        done = 2 * len(drawn[0]) if drawn else 0
        if done < len(self.rows):
            new = draw(ChartWindow(self.start_s + done * self.step_s, self.step_s, self.rows[done:]))
            self._areas[key] = list(map(add, drawn, new)) if drawn else new
        return self._areas[key]

    def once(self, key: Hashable, draw: Callable[[], list[Line]]) -> list[Line]:
        """A chart is drawn once for as long as its window stands still."""
        if key not in self._charts:
            self._charts[key] = draw()
        return self._charts[key]

    @property
    def span_s(self) -> float:
        return self.step_s * len(self.rows)

    def dot_at(self, time_s: float) -> int:
        return math.floor((time_s - self.start_s) / self.step_s)


class History:
    """A timeline as charts need it. Make a new one when rows that are already there change."""

    def __init__(self, analyst: Analyst, *, bulk: bool = False) -> None:
        """With `bulk`, long stretches are gone through with NumPy."""
        self._analyst, self._timeline, self._bulk = analyst, analyst.timeline, bulk
        self._windows: dict[int, tuple[Hashable, ChartWindow]] = {}
        self._dropped = 0
        self._highest: dict[Hashable, tuple[int, float]] = {}  # the rows seen so far, and their highest value

    def window(self, start_s: float, step_s: float, dots: int) -> ChartWindow:
        """The same object as last time, if it covers the same rows."""
        timeline = self._timeline
        if self._dropped != timeline.dropped:  # the rows have new numbers
            self._dropped, self._windows = timeline.dropped, {}
        times, end_s = timeline.time_s, start_s + dots * step_s
        ends_blank = bisect_left(times, end_s - step_s) == len(times)  # until any later sample comes
        key = start_s, step_s, bisect_left(times, end_s), ends_blank
        last_key, last = self._windows.get(dots, (None, None))
        if last and last_key == key:
            return last
        window = ChartWindow(start_s, step_s, self._rows(start_s, step_s, dots))
        if last:
            window.take_over(last)
        self._windows[dots] = key, window
        return window

    def over(self, name: str, shown: ChartWindow, mean: bool = False) -> list[float]:
        """The highest reading under each dot, or their mean. NaN where there is none."""
        column = self._timeline.columns.get(name)
        if column is None:
            return [math.nan] * len(shown.rows)
        sum_up = self._mean if mean else self._peak
        return [
            column[start] if stop - start == 1 else sum_up(name, start, stop) if stop > start else math.nan
            for start, stop in shown.rows
        ]

    def rung(self, name: str, shown: ChartWindow, like: Setup, mean: bool = False) -> list[float]:
        """Like `over`, for a rung, on the scale of one precision. Measured work does not convert."""
        values, rows = self.over(name, shown, mean), shown.rows
        for start, stop, setup in self._analyst.setups(min(rows[0][0], len(self._timeline) - 1)):
            if (setup.precision, setup.unit) == (like.precision, like.unit):
                continue
            factor = math.nan
            if name != "flops.measured" and like.unit and setup.unit:
                factor = like.unit.ops_per_sm_clock / setup.unit.ops_per_sm_clock
            for dot in range(bisect_right(rows, start, key=itemgetter(1)), bisect_left(rows, (stop, 0))):
                values[dot] *= factor if start <= rows[dot][0] and rows[dot][1] <= stop else math.nan
        return values

    def highest(self, name: str, like: Setup | None = None) -> float:
        """The highest reading so far, or -inf. With `like`, only that of rows in its precision."""
        timeline, key = self._timeline, (name, like and (like.precision, like.unit))
        seen, highest = self._highest.get(key, (0, -math.inf))
        if name in timeline.columns and (first := max(0, seen - timeline.dropped)) < len(timeline):
            for start, stop, setup in self._analyst.setups(first) if like else [(first, len(timeline), None)]:
                if (setup and (setup.precision, setup.unit)) == key[1]:
                    highest = max(highest, self._peak(name, start, stop))
            self._highest[key] = timeline.dropped + len(timeline), highest
        return highest

    def _rows(self, start_s: float, step_s: float, dots: int) -> list[tuple[int, int]]:
        times, breaks = self._timeline.time_s, self._timeline.breaks
        edges = [bisect_left(times, start_s + dot * step_s) for dot in range(dots + 1)]
        # A dot between two samples shows the earlier one, unless a break lies between them.
        return [
            (start - 1, stop)
            if start == stop and 0 < stop < len(times) and stop not in breaks
            else (start, stop)
            for start, stop in pairwise(edges)
        ]

    def _mean(self, name: str, start: int, stop: int) -> float:
        column = self._timeline.columns[name]
        if self._bulk and stop - start > _WORTH_AN_ARRAY:
            part = view(column)[start:stop]
            part = part[part == part]
            return float(part.sum(dtype=float)) / len(part) if len(part) else math.nan
        known = [value for value in column[start:stop] if value == value]
        return sum(known) / len(known) if known else math.nan

    def _peak(self, name: str, start: int, stop: int) -> float:
        if start >= stop:
            return math.nan
        column = self._timeline.columns[name]
        if self._bulk and stop - start > _WORTH_AN_ARRAY:
            import numpy

            return float(numpy.fmax.reduce(view(column)[start:stop]))
        # No NaN is greater than the first value, so `max` passes over missing readings.
        highest = max(-math.inf, *column[start:stop])
        return highest if highest > -math.inf else math.nan
