"""Leaves out the rows for a time that the log has covered already: a copy, or a second logger's.

It needs only a column of stamps: for a whole one, `Overlaps().order(stamps, len(stamps))`.
"""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress, pairwise
from math import inf, isnan, nan
from operator import lt
from statistics import median_low
from typing import NamedTuple

from jettop.model import facts as fact
from jettop.model.sample import silence_limit_s
from jettop.model.timeline import packed
from jettop.sources.tegrastats.clock import LONGEST_TURN_S, is_constant, unstamped_runs
from jettop.sources.tegrastats.stamps import NO_DATE

_NEAR_ROWS = 256  # loggers take turns within this many
_MOST_ROWS = 2**19  # that are remembered
_MOST_STARTS = 4096
_OTHER_PACE = 1.5
_UNSET = 1e9  # a board without a clock battery boots in 1970 or 2000
_BOOT_S = 10
_SAME_RAM = 0.001  # the share by which two loggers' readings of one moment may differ
_SAME_MOMENT_S = 1.5

_REPEATS = fact.time_note("repeats")
_LEFT_OUT = "Some time is in the log twice, as from two loggers or a copy; the repeated lines are left out"
_COUNTED = "The clock went back into time that the log had covered; it is taken as set, so both passes count"


class _Pass(NamedTuple):
    """The stamps of one pass over some time, and the RAM in use at each."""

    stamps: array[float]
    ram: array[float]

    def saw(self, stamp: float, ram: float) -> bool:
        start = bisect_left(self.stamps, stamp - _SAME_MOMENT_S)
        stop = bisect_right(self.stamps, stamp + _SAME_MOMENT_S)
        near = self.ram[max(0, min(start, stop - 1)) : min(max(stop, start + 1), start + _NEAR_ROWS)]
        return min(near) * (1 - _SAME_RAM) <= ram <= max(near) * (1 + _SAME_RAM)

    def is_seen_again(self, rows: _Rows, row: int) -> bool:
        """Whether most rows from `row` on have the same RAM in use, as they would not after a reboot."""
        shared = range(row, bisect_right(rows.stamps, self.stamps[-1], row, rows.end_of_pass(row)))
        return 2 * sum(self.saw(rows.stamps[each], rows.ram[each]) for each in shared) > len(shared)


class Overlaps:
    """Tells a second pass over a time from a clock that was set back. `notes` are facts that say which."""

    def __init__(self) -> None:
        self.notes: dict[str, str] = {}
        self._stamps = array("d")  # of the rows kept since the clock was last set back
        self._marks = array("d")
        self._ram = array("f")
        self._ahead: _Pass | None = None  # an earlier logger's, which the present one has yet to reach
        # The first stamp and mark, and those after each setting of the clock.
        self._starts: set[tuple[float, float]] = set()
        self._highest = -inf
        self._repeats_until = -inf
        self._last = (-inf, 0.0, False)  # the stamp, mark and freshness of the last row seen
        self._last_turn = -inf  # the last step back without a restart, counted from the next row

    def order(
        self,
        stamps: Sequence[float],
        count: int,
        held: int = 0,
        marks: Sequence[float] | None = None,
        fresh: Sequence[int] | None = None,
        ram: Sequence[float] | None = None,
    ) -> list[int] | None:
        """The rows to keep of the next `count`, in order of time; None for all. Later rows show what is next.

        Rows are numbered after `held` earlier ones, among which a late one can still fill a hole. `marks` is
        a reading that tells lines apart, `fresh` is true in the first lines of a logger, and `ram` is in use.
        """
        if not count:
            return None
        rows = _Rows(stamps, marks, fresh, ram, self._last)
        order = list(range(held)) if rows.backs or self._ahead or self._repeats_until > -inf else None
        for start, stop in self._stretches(rows, count):
            new = start  # -inf is also the stamp of rows before the first that has one
            if self._repeats_until > -inf:
                new = bisect_right(rows.stamps, self._repeats_until, start, stop)
            if order is not None:
                for row in range(start, new):
                    self._keep_if_new(stamps[row], rows, row, held, order)
            if new < stop:
                if order is not None:
                    order += range(held + new, held + stop)
                self._repeats_until = -inf
                self._stamps += rows.stamps[new:stop]
                self._marks += rows.marks[new:stop]
                self._ram += rows.ram[new:stop]
                self._highest = max(self._highest, self._stamps[-1])
        self._last = rows.stamps[count - 1], rows.marks[count - 1], bool(rows.fresh[count - 1])
        self._last_turn -= count
        if len(self._stamps) > 2 * _MOST_ROWS:
            del self._stamps[:_MOST_ROWS], self._marks[:_MOST_ROWS], self._ram[:_MOST_ROWS]
        return None if order is None or order == list(range(held + count)) else order

    def _stretches(self, rows: _Rows, count: int) -> Iterator[tuple[int, int]]:
        """(start, stop) of rows whose stamps rise. Each is judged once the one before has been taken in."""
        steps_back = rows.backs[: bisect_left(rows.backs, count)]
        for place, (start, end) in enumerate(pairwise([0, *steps_back, count])):
            if place:
                self._step_back(rows, start)
            elif end and not self._stamps:
                self._starts.add((rows.stamps[0], rows.marks[0]))
            while start < end:
                stop = self._meet_ahead(self._ahead, rows, start, end) if self._ahead else end
                yield start, stop
                start = stop

    def _meet_ahead(self, ahead: _Pass, rows: _Rows, start: int, stop: int) -> int:
        """The row to stop at for now. A logger that began earlier is judged where the other one began."""
        if (meets := bisect_left(rows.stamps, ahead.stamps[0], start, stop)) > start:
            return meets
        self._ahead = None
        if ahead.is_seen_again(rows, start):
            self._repeat(ahead.stamps[-1])
        elif rows.stamps[start] <= ahead.stamps[-1]:
            self.notes[fact.time_note("set_back")] = _COUNTED
        return stop

    def _keep_if_new(self, stamp: float, rows: _Rows, row: int, held: int, order: list[int]) -> None:
        """A row of a second pass may fill a hole that a slower logger left, or have no stamp to repeat."""
        kept = self._stamps
        if isnan(stamp):
            at, stamp = len(kept), kept[-1]
        else:
            at = bisect_left(kept, stamp)
            if not (0 < at < len(kept) < at + len(order) and kept[at - 1] + 1 <= stamp <= kept[at] - 1):
                return
        order.insert(len(order) + at - len(kept), held + row)
        kept.insert(at, stamp)
        self._marks.insert(at, rows.marks[row])
        self._ram.insert(at, rows.ram[row])

    def _step_back(self, rows: _Rows, row: int) -> None:
        stamp, mark = start = rows.stamps[row], rows.marks[row]
        stamp_before, mark_before, _ = rows.before(row)
        summer_time = _ends_summer_time(stamp_before, stamp)
        if start in self._starts and (mark != mark_before or not summer_time):
            self._repeat(self._highest)
        elif (overlaps := self._overlaps(rows, row) and not summer_time) and self._is_second_pass(rows, row):
            self._repeat(self._stamps[-1])
        else:
            began_earlier = rows.restarts(row) and stamp < self._stamps[0] and not _is_unset(stamp)
            self._ahead = _Pass(self._stamps, self._ram) if began_earlier else None
            if overlaps and not began_earlier:
                self.notes[fact.time_note("set_back")] = _COUNTED
            self._stamps, self._marks, self._ram = array("d"), array("d"), array("f")
            self._repeats_until = -inf
            if len(self._starts) < _MOST_STARTS:
                self._starts.add(start)
        if self._repeats_until > -inf or not rows.restarts(row):
            self._last_turn = row

    def _repeat(self, until: float) -> None:
        self._repeats_until = until
        self.notes[_REPEATS] = _LEFT_OUT

    def _overlaps(self, rows: _Rows, row: int) -> bool:
        """Whether the rows from a step back on run through time that the kept ones cover."""
        kept, end = self._stamps, rows.end_of_pass(row)
        inside = bisect_left(rows.stamps, kept[0], row, end)
        if inside == end or rows.stamps[inside] > kept[-1]:
            return False
        at = bisect_left(kept, rows.stamps[inside])
        # One wild stamp must not pass for a stretch that was covered.
        steps = [later - earlier for earlier, later in pairwise(kept[max(0, at - 3) : at + 3])]
        usual_s = median_low(steps or [0.0])
        if row - self._last_turn < _NEAR_ROWS and _REPEATS in self.notes:
            usual_s = max(usual_s, LONGEST_TURN_S)  # the last lines may be a slower logger's
        return kept[-1] - rows.stamps[row] <= (len(kept) - at + inside - row) * silence_limit_s(usual_s)

    def _is_second_pass(self, rows: _Rows, row: int) -> bool:
        """A clock is set once, and its logger carries on with new lines at the same pace."""
        kept, stamp, mark, end = self._stamps, rows.stamps[row], rows.marks[row], rows.end_of_pass(row)
        at, little_s = bisect_left(kept, stamp), silence_limit_s(0)
        same_second = self._marks[at : bisect_right(kept, stamp, at, min(len(kept), at + _NEAR_ROWS))]
        is_copy = mark != rows.before(row)[1] and mark in same_second
        if _is_unset(stamp) and stamp - kept[0] < _BOOT_S:
            return is_copy  # such a clock starts again with each run, or with each boot
        from_start = abs(stamp - kept[0]) <= little_s and not rows.restarts(row)
        later = bisect_right(rows.turns, row)
        next_turn = rows.turns[later] if later < len(rows.turns) else inf
        takes_turns = next_turn - row < _NEAR_ROWS or (
            row - self._last_turn < _NEAR_ROWS and not rows.restarts(row)
        )
        # The rows of each pass over the time that both have been seen to cover.
        until = min(kept[-1], rows.stamps[end - 1])
        first, second = bisect_left(kept, until) - at, bisect_left(rows.stamps, until, row, end) - row
        other_pace = stamp >= kept[0] and max(first, second) > _OTHER_PACE * min(first, second) + 1
        if kept[-1] - stamp <= little_s or is_copy or from_start or takes_turns or other_pace:
            return True
        return rows.restarts(row) and stamp >= kept[0] and _Pass(kept, self._ram).is_seen_again(rows, row)


class _Rows:
    """The columns that `Overlaps.order` was given, and the rows at which their stamps go back."""

    def __init__(
        self,
        stamps: Sequence[float],
        marks: Sequence[float] | None,
        fresh: Sequence[int] | None,
        ram: Sequence[float] | None,
        last: tuple[float, float, bool],
    ) -> None:
        count = len(stamps)
        self.stamps = array("d", stamps)
        self.marks = _as("d", marks[:count] if marks else array("d", [0]) * count)
        self.fresh = fresh or bytes(count)
        self.ram = _as("f", ram[:count] if ram else array("f", [nan]) * count)
        self._last = last
        for start, stop in unstamped_runs(self.stamps):  # a row without a stamp goes with the one before it
            self.stamps[start:stop] = array("d", [self.before(start)[0]]) * (stop - start)
        values = [last[0], *(self.stamps[:1] if is_constant(self.stamps) else self.stamps)]
        self.backs = (
            [] if values == sorted(values) else [*compress(range(count), map(lt, values[1:], values))]
        )

    @cached_property
    def turns(self) -> list[int]:
        return [row for row in self.backs if not self.restarts(row)]

    def before(self, row: int) -> tuple[float, float, int]:
        return (self.stamps[row - 1], self.marks[row - 1], self.fresh[row - 1]) if row else self._last

    def restarts(self, row: int) -> bool:
        return self.fresh[row] > self.before(row)[2]

    def end_of_pass(self, row: int) -> int:
        later = bisect_right(self.backs, row)
        return min(row + _NEAR_ROWS, self.backs[later] if later < len(self.backs) else len(self.stamps))


def _as(typecode: str, values: Sequence[float]) -> array[float]:
    return values if isinstance(values, array) and values.typecode == typecode else packed(typecode, values)


def _is_unset(stamp: float) -> bool:
    """Whether it is of a clock that counts from the start of a run, or from a boot."""
    return stamp < NO_DATE + _BOOT_S or -86400 < stamp < _UNSET


def _ends_summer_time(before: float, stamp: float) -> bool:
    """Local time goes back by an hour, onto the hour, between 23:00 and 03:00."""
    step_s = stamp + 3600 - before
    return 0 <= step_s <= 600 and stamp % 3600 <= step_s and (stamp + 3600) % 86400 < 5 * 3600
