"""Gives each line one stamp, from its own, its prefix's, and the `date` before it."""

from __future__ import annotations

import time
from array import array
from bisect import bisect_left
from copy import copy
from itertools import groupby, pairwise
from math import ceil, isnan, nan
from operator import sub
from statistics import median

from jettop.model import facts as fact
from jettop.sources.tegrastats.clock import DEFAULT_PERIOD_S, LONGEST_STEP_S
from jettop.sources.tegrastats.clock_pair import ClockPair, relation
from jettop.sources.tegrastats.dates import DateClock
from jettop.sources.tegrastats.grammar import UntimedRows
from jettop.sources.tegrastats.stamps import EARLIEST_CALENDAR, EARLIEST_DATED, NO_DATE

_HALF_DAY_S = 43200

_FIRST_JETSON = 1.39e9  # January 2014
_DOUBTFUL_STEP_S = 90  # uptime in a unit 1,000 times finer takes such steps, at 10 lines a second
_FEW_ROWS = 32
_NO_PREFIX = array("d", [nan]).tobytes()

_NO_EPOCH = "The number before each line makes no sense as a date, so it is not used"
_DOUBTFUL_EPOCH = "The number before each line is read as a date; if it is a counter, give --interval"


class StampChooser:
    """Chooses the stamps of rows, in order. `notes` are facts that say which clock lost."""

    def __init__(self, interval_s: float | None) -> None:
        self._interval_s = interval_s
        self.notes: dict[str, str] = {}
        self._dates = DateClock()
        self._pair: ClockPair | None = None
        self._verdicts: dict[bool, bool] = {}  # the last on a lone prefix, by whether it has a date
        self._latest = nan  # the last stamp
        self._wrapped_s = 0.0

    @property
    def follows_a_date(self) -> bool:
        return self._dates.latest is not None

    def choose(self, rows: UntimedRows, count: int, arrival_s: float | None) -> None:
        """Rewrite `stamps`, `zones` and `assumed`. Rows after `count` show what is next, and come again."""
        has_prefixes = rows.prefixes.tobytes() != _NO_PREFIX * len(rows)
        has_dates = self.follows_a_date or bool(rows.dates)
        if has_prefixes:
            self._add_prefixes(rows, count)
        if has_dates:
            self._add_dates(rows, count, arrival_s)
        if has_prefixes or has_dates:
            self._carry_on(rows.stamps, count)

    def _add_prefixes(self, rows: UntimedRows, count: int) -> None:
        stop = 0
        for kind, alike in groupby(map(relation, rows.stamps, rows.prefixes)):
            start, stop = stop, stop + len(list(alike))
            if kind is None or start >= count:
                continue
            stamps, zones = rows.prefixes[start:stop].tolist(), rows.zones[start:stop].tolist()
            if kind not in ("alone", "alone undated"):
                if not self._pair or self._pair.relation != kind:
                    self._pair = ClockPair(kind)
                stamps, zones = self._pair.choose(rows.stamps[start:stop].tolist(), stamps, zones)
                if self._pair.note:
                    self.notes[fact.time_note("clocks")] = self._pair.note
            elif not self._makes_sense(stamps, rows.dialects[start].has_number):
                continue
            rows.stamps[start:stop], rows.zones[start:stop] = array("d", stamps), array("d", zones)

    def _makes_sense(self, stamps: list[float], is_number: bool) -> bool:
        """Whether a line's only clock is one. A number or a time without a date may be something else."""
        dated = stamps[0] > EARLIEST_DATED
        if stamps[0] > EARLIEST_CALENDAR and not (dated and is_number):
            return True
        if len(stamps) <= _FEW_ROWS and dated in self._verdicts:
            return self._verdicts[dated]
        if len(stamps) == 1:
            return dated
        steps = list(map(sub, stamps[1:], stamps))
        step_s = median(steps)
        if not dated:  # `ts -i` prints the time between lines, which goes down as often as up
            forward, back = sum(step > 0 for step in steps), sum(step < 0 for step in steps)
            counts = forward > max(1, 4 * back)
            if stamps[0] < NO_DATE:  # only decimals show that a counter is in seconds
                counts = counts and step_s < _DOUBTFUL_STEP_S and not all(map(float.is_integer, stamps))
                counts = counts and not self._interval_s
        elif step_s < _DOUBTFUL_STEP_S:
            counts = True
        else:
            could_be = _FIRST_JETSON < stamps[0] < time.time() + 86400 and step_s <= LONGEST_STEP_S
            counts = could_be and not self._interval_s
            self.notes[fact.time_note("number")] = _DOUBTFUL_EPOCH if counts else _NO_EPOCH
        self._verdicts[dated] = counts
        return counts

    def _add_dates(self, rows: UntimedRows, count: int, arrival_s: float | None) -> None:
        """A date times the rows after it, up to the next date or the first row with a stamp."""
        period_s, dated = self._interval_s or arrival_s or DEFAULT_PERIOD_S, list(rows.dates)
        clock = self._dates
        for start, stop in pairwise(sorted({0, count, len(rows), *dated[: bisect_left(dated, len(rows))]})):
            if start == count:
                clock = copy(clock)
            unstamped = next((row for row in range(start, stop) if not isnan(rows.stamps[row])), stop)
            if unstamped > start:
                later = bisect_left(dated, stop)
                until = (dated[later] - start, rows.dates[dated[later]]) if later < len(dated) else None
                stamps, zone, assumed = clock.stamps(
                    unstamped - start, rows.dates.get(start), until, period_s
                )
                rows.stamps[start:unstamped] = array("d", stamps)
                rows.zones[start:unstamped] = array("d", [zone] * len(stamps))
                rows.assumed[start:unstamped] = [assumed and not arrival_s] * len(stamps)
            if unstamped < stop:
                clock.stop()

    def _carry_on(self, stamps: array[float], count: int) -> None:
        """Undo the steps back that are only in how a clock is written."""
        latest, wrapped_s = self._latest, self._wrapped_s
        for row, stamp in enumerate(stamps):
            if stamp < EARLIEST_DATED:  # without its date, it starts again at noon, midnight or New Year
                back_s = latest - stamp - wrapped_s if latest < EARLIEST_DATED else 0.0
                if back_s > LONGEST_STEP_S > -back_s % _HALF_DAY_S:
                    wrapped_s += ceil(back_s / _HALF_DAY_S) * _HALF_DAY_S
                stamps[row] = stamp = stamp + wrapped_s
            if stamp < latest and stamp == latest // 1:  # whole seconds take over from finer stamps
                stamps[row] = stamp = latest
            latest = stamp
            if row == count - 1:
                self._latest, self._wrapped_s = latest, wrapped_s
