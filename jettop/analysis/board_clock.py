"""Finds times of day, dates and epoch times in a log, by the stamps of the board's clock."""

from collections.abc import Iterable, Iterator

import numpy as np

from jettop.analysis.columns import view
from jettop.model import facts as fact
from jettop.model.arithmetic import Values
from jettop.model.errors import JettopError
from jettop.model.sample import wall_time
from jettop.model.timeline import Timeline
from jettop.model.zones import find_zone, own_zone_s

DAY_S = 86400
_SLACK_S = 2.0  # a program may start just before its logger
_NO_STAMPS = "there are no timestamps to find such times by; write offsets, like 90s or +3:02"


class BoardClock:
    """The `of_` methods turn arrays of times into the timeline's `time_s`. `notes` say what was inferred."""

    def __init__(self, timeline: Timeline) -> None:
        self.notes: list[str] = []
        self._times, self._stamps = view(timeline.time_s), view(timeline.timestamp)
        if np.isnan(self._stamps).all():
            raise JettopError(_NO_STAMPS)
        self._zones_s = np.full(len(timeline), np.nan)
        for start, stop, facts in timeline.fact_spans():
            self._zones_s[start:stop] = float(facts.get(fact.UTC_OFFSET_S, "nan"))
        self.local = self._stamps + np.nan_to_num(self._zones_s)
        self._breaks = timeline.breaks

    def first_row_at(self, seconds: float, start: int, *, daily: bool) -> tuple[int, float]:
        """The first row from `start` at which the clock reaches a date, or a `daily` time of day.

        If it never does, that is the nearest row. With the row comes how far its clock is past the time.
        """
        wanted, stamps = self._midnights() + seconds if daily else np.array([seconds]), self.local.copy()
        for run, inside in _showings(stamps, _runs(stamps, self._breaks), wanted):
            rows = run.start + stamps[run].searchsorted(wanted[inside])
            if rows[-1] >= start:
                row = rows[first := rows.searchsorted(start)]
                return row, stamps[row] - wanted[inside][first]
        stamps[:start] = np.nan
        rows = _nearest(stamps, _runs(stamps, self._breaks), wanted)
        past_s = stamps[rows] - wanted
        return min(zip(abs(past_s), rows, past_s, strict=True))[1:]

    def of_dates(self, seconds: Values) -> Values:
        return self._find(self.local, seconds[None])

    def of_times_of_day(self, seconds: Values) -> Values:
        return self._find(self.local, self._midnights()[:, None] + seconds)

    def of_epoch_times(self, seconds: Values) -> Values:
        if len(known := self._zones_s[np.isfinite(self._zones_s)]):
            return self._find(self._stamps - np.isnan(self._zones_s) * known[0], seconds[None])
        first, last, earliest, latest = (
            np.nanmin(self.local),
            np.nanmax(self.local),
            seconds.min(),
            seconds.max(),
        )

        def fit(zone_s: int) -> int:
            holds_all = first - _SLACK_S <= earliest + zone_s and latest + zone_s <= last + _SLACK_S
            return 2 if holds_all else int(earliest + zone_s <= last and latest + zone_s >= first)

        zone_s, notes = find_zone(fit, earliest)
        if zone_s is None:
            raise JettopError(
                f"in no time zone does {_shown(earliest)} UTC fall in the log, which runs from "
                f"{_shown(first)} to {_shown(last)}"
            )
        self.notes += notes
        is_own = zone_s == own_zone_s(earliest)  # then its change to or from summer time is known too
        return self.of_dates(seconds + (list(map(own_zone_s, seconds.tolist())) if is_own else zone_s))

    def _midnights(self) -> Values:
        """Those that begin the log's days, and the days next to them."""
        days = np.unique(self.local[np.isfinite(self.local)] // DAY_S)
        return np.unique([days - 1, days, days + 1]) * DAY_S

    def _find(self, stamps: Values, readings: Values) -> Values:
        """`readings` has a column for each time, which holds the stamps that it could mean."""
        order = np.argsort(readings, axis=None)
        jumps = (row for row, kind in self._breaks.items() if kind != "gap")
        wanted, runs = readings.ravel()[order], _runs(stamps, jumps)
        nearest = _nearest(stamps, runs, wanted)
        missed_s = wanted - stamps[nearest]
        is_outside = np.where(missed_s < 0, nearest == 0, nearest == len(stamps) - 1)
        found, shown = self._times[nearest] + missed_s * is_outside, np.zeros(len(wanted), int)
        for run, inside in _showings(stamps, runs, wanted):
            found[inside], missed_s[inside] = np.interp(wanted[inside], stamps[run], self._times[run]), 0
            shown[inside] += 1
        found, missed_s, shown = (
            each[order.argsort()].reshape(readings.shape) for each in (found, missed_s, shown)
        )
        if (repeated := shown.sum(0) > 1).any():
            example = _shown(readings[0, repeated.argmax()]).split()[len(readings) > 1 :]
            raise JettopError(
                f"the log's clock shows {' '.join(example)} more than once; write "
                f"{'dates too, or ' * (len(readings) > 1)}offsets, like 90s or +3:02"
            )
        return found[abs(missed_s).argmin(0), np.arange(readings.shape[1])]


def _runs(stamps: Values, cuts: Iterable[int]) -> Values:
    """The first and last row of each stretch over which the clock runs forwards, and so can be searched."""
    turns = np.flatnonzero((np.diff(stamps) < 0) | np.diff(np.isnan(stamps))) + 1
    edges = np.union1d(turns, [0, *cuts, len(stamps)])
    if not (is_stamped := np.isfinite(stamps[edges[:-1]])).any():
        raise JettopError(_NO_STAMPS)
    return np.column_stack([edges[:-1], edges[1:] - 1])[is_stamped]


def _showings(stamps: Values, runs: Values, wanted: Values) -> Iterator[tuple[slice, slice]]:
    """The rows of each run that shows some of the sorted `wanted` times, and which of those it shows."""
    lows, highs = wanted.searchsorted(stamps[runs[:, 0]]), wanted.searchsorted(stamps[runs[:, 1]], "right")
    for each in np.flatnonzero(lows < highs):
        yield slice(runs[each, 0], runs[each, 1] + 1), slice(lows[each], highs[each])


def _nearest(stamps: Values, runs: Values, wanted: Values) -> Values:
    """A time that the clock never showed goes to the nearest end of a run."""
    ends, firsts = np.unique(stamps[runs], return_index=True)
    return runs.ravel()[firsts][np.searchsorted((ends[1:] + ends[:-1]) / 2, wanted)]


def _shown(stamp: float) -> str:
    return f"{wall_time(float(stamp), {}):%F %T}"
