"""Gives rows their times from their stamps, and finds the gaps, clock jumps and new runs between them.

It needs only a column of stamps: for a whole one, `RowClock(interval_s).settle(stamps, len(stamps))`.
"""

from __future__ import annotations

import re
import time
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, cycle, groupby, pairwise, takewhile
from math import isnan, nan
from operator import gt, sub, truediv

from jettop.model.sample import Break, silence_limit_s

DEFAULT_PERIOD_S = 1.0

_RECENT_ROWS = 500
_END_OF_SECOND = 0.999

LONGEST_GAP_S = 30 * 86400  # a longer step is the clock being set, as after booting in 1970
LONGEST_STEP_S = 2 * 3600  # two readings say nothing about a longer time between them
NEIGHBOURS = 6  # the steps on each side that say what is usual
_FEWEST_ALIKE = 3
LONGEST_TURN_S = 60  # two loggers that write in turn make every other step short

_AVERAGE_ROUNDING_MW = 8
_COMES_TO_AVERAGE = re.compile(b"\1(?<=\0\1)")  # the rare byte first, for a quick search
_ONES = re.compile(b"\1+")

_ROUNDING_S = 1e-6


@dataclass
class RowTimes:
    """The times of some rows, and the breaks between them."""

    time_s: list[float] = field(default_factory=list)
    timestamp: list[float] = field(default_factory=list)
    breaks: dict[int, Break] = field(default_factory=dict)
    stretches: list[int] = field(default_factory=list)  # the rows where stamps may start or stop


class RowClock:
    """Turns stamps (seconds since 1970, or NaN) into times. `period_s` is the usual time between rows."""

    def __init__(self, interval_s: float | None) -> None:
        self._interval_s = interval_s
        self.period_s = interval_s or DEFAULT_PERIOD_S
        self._time_s: float | None = None  # these three are of the latest row
        self._stamp = self._timestamp = nan
        self._steps: list[float] = []  # the latest changes of the stamp

    def settle(self, stamps: list[float], count: int) -> RowTimes:
        """Times for the first `count` rows. The rest are there to show what comes next."""
        times = RowTimes()
        edges = [0, *chain(*unstamped_runs(stamps)), len(stamps)]
        for unstamped, (start, stop) in zip(cycle((False, True)), pairwise(edges)):
            wanted = min(stop, count) - start
            if wanted > 0 and unstamped:
                self._add_unstamped(times, wanted, self._interval_s or DEFAULT_PERIOD_S)
            elif wanted > 0:
                self._add_stamped(times, stamps[start:stop], wanted)
        return times

    def arrive(self, stamps: list[float], waited_s: float) -> RowTimes:
        """Times for live rows, which came over the last `waited_s`. Arrival adds what the stamps lack."""
        times, each_s = RowTimes(), waited_s / len(stamps)
        for stamp in stamps:
            if not isnan(stamp):
                due = self._timestamp + each_s
                precise = min(due, stamp + _END_OF_SECOND) if stamp.is_integer() and due > stamp else stamp
                self._add_stamped(times, [stamp], 1, precise)
            elif self._interval_s:
                self._add_unstamped(times, 1, self._interval_s)
            else:
                if self._time_s is not None and is_gap(each_s, self._steps, []):
                    times.breaks[len(times.time_s)] = "gap"
                self._steps = [*self._steps, each_s][-NEIGHBOURS:] if self._time_s is not None else []
                self._add_unstamped(times, 1, each_s)
                times.timestamp[-1] = time.time()
        return times

    def _add_unstamped(self, times: RowTimes, count: int, period_s: float) -> None:
        if not isnan(self._stamp):
            times.breaks[len(times.time_s)] = "new_run"
        times.stretches.append(len(times.time_s))
        first_s = 0.0 if self._time_s is None else self._time_s + period_s
        times.time_s += [first_s + period_s * row for row in range(count)]
        times.timestamp += [nan] * count
        if self._time_s is not None:
            steps = sorted(step for step in self._steps if step > 0)
            self.period_s = steps[(len(steps) - 1) // 2] if steps and not self._interval_s else period_s
        self._time_s, self._stamp, self._timestamp = times.time_s[-1], nan, nan

    def _add_stamped(
        self, times: RowTimes, stamps: list[float], count: int, precise: float | None = None
    ) -> None:
        """`precise` is the timestamp of a lone live row, which has no neighbours to be spread among."""
        steps = list(map(sub, stamps, [self._stamp, *stamps]))
        breaks = dict(find_jumps_and_gaps(self._steps, steps))
        if isnan(self._stamp):
            breaks[0] = "new_run"
        for start, stop in pairwise([*sorted({0, *breaks}), len(stamps)]):
            kind = breaks.get(start)
            if precise is not None:
                timestamps = [stamps[0] if kind else max(precise, self._timestamp)]
            elif kind:
                timestamps = spread(stamps[start:stop], steps[start + 1 : stop])
            else:
                timestamps = spread([self._stamp, *stamps[:stop]], steps[:stop], self._timestamp)[1:]
            self._add_run(times, timestamps[: count - start], kind)
            if stop >= count:
                break
        self._stamp = stamps[count - 1]
        self._steps = [*self._steps, *steps[max(0, count - NEIGHBOURS) : count]][-NEIGHBOURS:]

    def _add_run(self, times: RowTimes, timestamps: list[float], after: Break | None) -> None:
        """Add rows with no break among them."""
        if self._time_s is None:
            first_s = 0.0
        elif after in (None, "gap"):
            first_s = self._time_s + max(0.0, timestamps[0] - self._timestamp)
        else:  # nothing tells how long it really was
            first_s = self._time_s + self.period_s
        if after and self._time_s is not None:
            times.breaks[len(times.time_s)] = after
        times.stretches.append(len(times.time_s))
        origin = timestamps[0]
        times.time_s += [timestamp - origin + first_s for timestamp in timestamps]
        times.timestamp += timestamps
        latest = timestamps[-_RECENT_ROWS:] if after else [self._timestamp, *timestamps[-_RECENT_ROWS:]]
        if latest[-1] > latest[0]:
            self.period_s = (latest[-1] - latest[0]) / (len(latest) - 1)
        self._time_s, self._timestamp = times.time_s[-1], timestamps[-1]


def is_constant(values: Sequence[object]) -> bool:
    if isinstance(values, array):  # its floats compare slowly, and its bytes at once
        return values.tobytes() == values[:1].tobytes() * len(values)
    return not values or values.count(values[0]) == len(values)


def unstamped_runs(stamps: Sequence[float]) -> list[tuple[int, int]]:
    """(start, stop) for each run of rows without a stamp."""
    if stamps and isnan(stamps[0]) and is_constant(stamps):
        return [(0, len(stamps))]
    if not isnan(sum(stamps)):
        return []
    return [run.span() for run in _ONES.finditer(bytes(map(isnan, stamps)))]


def find_jumps_and_gaps(earlier: list[float], steps: list[float]) -> Iterator[tuple[int, Break]]:
    """`steps` are the changes of the stamp into each row, and `earlier` the last few before them."""
    different = {*earlier, *steps}
    least = min((step for step in different if step >= 0), default=0.0)
    surely_usual = min(silence_limit_s(least), LONGEST_STEP_S)
    odd = {step for step in different if step < 0 or step > surely_usual}
    for row in compress(range(len(steps)), map(odd.__contains__, steps)) if odd else ():
        before = steps[row - NEIGHBOURS : row] if row >= NEIGHBOURS else (earlier + steps[:row])[-NEIGHBOURS:]
        if not 0 < steps[row] <= LONGEST_GAP_S:
            yield row, "clock_jump"
        elif is_gap(steps[row], before, steps[row + 1 : row + 1 + NEIGHBOURS]):
            yield row, "gap"


def is_gap(step: float, before: list[float], after: list[float]) -> bool:
    """Whether the log leaves a step uncovered. It covers one that is like half of the steps around it."""
    if step > LONGEST_STEP_S:
        return True
    around = sorted([other for other in before + after if other >= 0])
    enough = max(len(around) // 2, min(len(around), _FEWEST_ALIKE))
    if enough and step > silence_limit_s(around[-enough]):
        return True
    beside = [other for other in before[-1:] + after[:1] if other >= 0]
    return bool(beside) and step > max(LONGEST_TURN_S, silence_limit_s(max(beside)))


class RestartFinder:
    """Finds the rows at which tegrastats was started again.

    In a run's first line every rail equals its average, and the averages differ from the lines before.
    """

    def __init__(self) -> None:
        # Of two rows, as two processes may be writing to the log in turn.
        self._average_mw = array("d")
        self._at_average = bytearray()

    def find(self, average_mw: array[float], at_average: bytearray) -> set[int]:
        """Among the next rows."""
        known = len(self._average_mw)
        average_mw, at_average = self._average_mw + average_mw, self._at_average + at_average
        self._average_mw, self._at_average = average_mw[-2:], at_average[-2:]

        def jumps(row: int) -> bool:
            before = average_mw[max(0, row - 2) : row]
            return all(abs(average_mw[row] - mw) > _AVERAGE_ROUNDING_MW for mw in before)

        rows = (found.end() - 1 for found in _COMES_TO_AVERAGE.finditer(at_average))
        return {row - known for row in rows if row >= known and jumps(row)}


def spread(stamps: list[float], steps: list[float], first_time: float | None = None) -> list[float]:
    """Turns stamps of whole seconds into evenly spaced times, each still inside its own second.

    The period is rarely a whole fraction of a second, so lines drift through the second: ten share one stamp
    and nine the next, or at 1.007 s a stamp is skipped. The line just after such a slip lies at the very
    start of its second. Times are interpolated between those lines, which are called knots.

    `stamps` never fall, and `steps` lie between them. `first_time` is the first row's time, if that is known.
    """
    if not all(map(float.is_integer, stamps)):
        return _spread_end(stamps, steps)
    if first_time is None and not any(steps):  # a shortcut, as is the next
        pace = 1 / len(stamps)
        return [stamps[0] + pace * row for row in range(len(stamps))]
    if steps and steps[0] and steps.count(steps[0]) == len(steps) and first_time in (None, stamps[0]):
        return stamps
    ticks: Sequence[int] = range(len(stamps))  # the first row of each stamp
    paces = steps  # the time for each row, from one tick to the next
    if not all(steps):
        ticks = [0, *compress(range(1, len(stamps)), steps)]
        paces = list(map(truediv, filter(None, steps), map(sub, ticks[1:], ticks)))
    if ticks[-1] < len(stamps) - 1:
        paces.append(1 / (len(stamps) - ticks[-1]))
    knots = [0, *compress(ticks[1:], map(gt, paces, paces[1:]))]

    starts = [stamps[knot] for knot in knots]
    if first_time is not None:
        starts[0] = first_time
    paces = list(map(truediv, map(sub, starts[1:], starts), map(sub, knots[1:], knots)))
    tail_rows = ticks[-1] - knots[-1]
    paces.append((stamps[-1] - starts[-1]) / tail_rows if tail_rows else 1 / (len(stamps) - knots[-1]))

    times: list[float] = []
    for span, (start, stop) in enumerate(pairwise([*knots, len(stamps)])):
        lines = [(starts[span], paces[span])]
        # A log starts and ends anywhere in a second, so its outer spans take their pace from further in.
        if span == 0 and first_time is None and len(knots) > 1:
            lines.insert(0, (starts[1] - stop * paces[1], paces[1]))
        elif span > 1 and stop == len(stamps):
            lines.insert(0, (starts[span], paces[span - 1]))
        times += _along(lines, stamps[start:stop]) or _second_by_second(stamps[start:stop], starts[span])
    return times


def _spread_end(stamps: list[float], steps: list[float]) -> list[float]:
    """Fine stamps are left alone, but whole seconds may have taken over from them."""
    fine = len(stamps) - len(list(takewhile(float.is_integer, reversed(stamps))))
    return stamps[:fine] + spread(stamps[fine:], steps[fine:]) if len(stamps) - fine > 1 else stamps


def _along(lines: list[tuple[float, float]], stamps: list[float]) -> list[float] | None:
    """Times on the first line (start, pace) that keeps every row inside its second."""
    for start, pace in lines:
        times = [start + pace * row for row in range(len(stamps))]
        phases = list(map(sub, times, stamps))
        if min(phases) > -_ROUNDING_S and max(phases) < 1 - _ROUNDING_S:
            return times
    return None


def _second_by_second(stamps: list[float], earliest: float) -> list[float]:
    times: list[float] = []
    for stamp, rows in groupby(stamps):
        start, count = max(stamp, earliest), len(list(rows))
        times += (start + (stamp + 1 - start) * row / count for row in range(count))
    return times
