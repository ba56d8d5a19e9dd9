"""Finds times of day, dates and epoch times in a log, by the stamps of the board's clock."""

from collections.abc import Iterator
from itertools import pairwise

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


class BoardClock:
    """Each method turns an array of times into the timeline's `time_s`. `notes` say what was inferred."""

    def __init__(self, timeline: Timeline) -> None:
        self.notes: list[str] = []
        self._times, self._stamps = view(timeline.time_s), view(timeline.timestamp)
        if np.isnan(self._stamps).all():
            raise JettopError(
                "there are no timestamps to find such times by; write offsets, like 90s or +3:02"
            )
        self._zones_s = np.full(len(timeline), np.nan)
        for start, stop, facts in timeline.fact_spans():
            self._zones_s[start:stop] = float(facts.get(fact.UTC_OFFSET_S, "nan"))
        self.local = self._stamps + np.nan_to_num(self._zones_s)
        self._jumps = [row for row, kind in timeline.breaks.items() if kind != "gap"]

    def of_dates(self, seconds: Values) -> Values:
        return self._find(self.local, seconds[None])

    def of_times_of_day(self, seconds: Values) -> Values:
        days = np.unique(self.local[np.isfinite(self.local)] // DAY_S)
        return self._find(self.local, np.union1d(days - 1, [*days, days[-1] + 1])[:, None] * DAY_S + seconds)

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

    def _runs(self, stamps: Values) -> Iterator[slice]:
        """Rows over which the clock runs forwards, and so can be searched."""
        steps = np.diff(stamps)
        turns = np.flatnonzero((steps < 0) | (np.isnan(stamps[1:]) != np.isnan(stamps[:-1]))) + 1
        edges = sorted({0, *turns.tolist(), *self._jumps, len(stamps)})
        return (slice(start, stop) for start, stop in pairwise(edges) if np.isfinite(stamps[start]))

    def _find(self, stamps: Values, readings: Values) -> Values:
        """`readings` has a column for each time, which holds the stamps that it could mean."""
        order = np.argsort(readings, axis=None)
        wanted, runs = readings.ravel()[order], list(self._runs(stamps))
        # A time that the clock never showed goes to the nearest end of a run.
        ends = np.array([row for run in runs for row in (run.start, run.stop - 1)])
        ends = ends[np.argsort(stamps[ends], kind="stable")]
        nearest = ends[np.searchsorted((stamps[ends[1:]] + stamps[ends[:-1]]) / 2, wanted)]
        missed_s = wanted - stamps[nearest]
        is_outside = np.where(missed_s < 0, nearest == 0, nearest == len(stamps) - 1)
        found, shown = self._times[nearest] + missed_s * is_outside, np.zeros(len(wanted), int)
        for run in runs:
            own = stamps[run]
            inside = slice(wanted.searchsorted(own[0]), wanted.searchsorted(own[-1], "right"))
            found[inside], missed_s[inside] = np.interp(wanted[inside], own, self._times[run]), 0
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


def _shown(stamp: float) -> str:
    return f"{wall_time(float(stamp), {}):%F %T}"
