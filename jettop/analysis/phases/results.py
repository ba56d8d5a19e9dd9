"""What each phase of a log comes to. There may be many, so all are worked out together, as arrays."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from jettop.analysis.columns import steps_s, view
from jettop.analysis.phases.marks import Marks
from jettop.analysis.work import WorkTable, done_by
from jettop.model.arithmetic import Values, positive
from jettop.model.metrics import TOTAL, in_order, is_of_the_gauge
from jettop.model.timeline import Timeline
from jettop.model.units import counted, format_duration
from jettop.model.work import AMOUNTS

MOST_WITH_EVERY_METRIC = 100
_MAIN_METRICS = (TOTAL, "gpu.load_pct", "cpu.load_pct", "ram.used_mib", "heat.hottest_c")
_CELLS_AT_ONCE = 32_768  # so that temporary arrays stay in the cache
_HAIR_S = 1e-6


class Levels(NamedTuple):
    """One metric in each phase. NaN is not known."""

    min: Values
    mean: Values
    max: Values
    seconds: Values  # that have readings


@dataclass(frozen=True)
class Phases:
    """Each array has an entry for each phase, in the order of their starts."""

    names: Sequence[str]
    edges_s: Values  # a row of starts, and a row of ends
    rough: Values  # shorter than the time between samples
    metrics: dict[str, Levels]
    amounts: Values  # of work: a row for each of AMOUNTS, with NaN where it is not known
    notes: Sequence[str]

    @property
    def duration_s(self) -> Values:
        return self.edges_s[1] - self.edges_s[0]

    @property
    def power(self) -> Levels:
        unknown = np.full(len(self.names), np.nan)
        return self.metrics.get(TOTAL) or Levels(unknown, unknown, unknown, np.zeros(len(unknown)))


def measure(
    marks: Marks, timeline: Timeline, work: WorkTable | None, period_s: float | None
) -> Phases | None:
    """Phases are cut to the timeline, which may be a part of their log. None if none is in it."""
    first_s, last_s = timeline.time_s[0], timeline.time_s[-1]
    edges_s = marks.edges_s.clip(first_s, last_s)
    kept = (edges_s[1] > edges_s[0]) | (edges_s == marks.edges_s).all(0)
    if not kept.any():
        return None
    edges_s, work_edges_s = edges_s[:, kept], marks.work_edges_s[:, kept]
    rough = edges_s[1] - edges_s[0] < 0.99 * (period_s or np.inf)
    notes = [*marks.notes, *_doubts(edges_s, rough, period_s)]

    amounts = np.full((len(AMOUNTS), len(rough)), np.nan)
    if work and _is_only_a_total(work, timeline):
        notes.append("Only the total of the work is known, so it is not shared out among the phases.")
    elif work and work.present[0].timed:
        amounts = np.array([np.diff(done_by(work, work_edges_s, each), axis=0)[0] for each in work.amounts])

    spans = _Spans(timeline, edges_s)
    # A rate is the phase's own work over its time, and no mean may mix precisions.
    names = [name for name in in_order(timeline.columns) if not is_of_the_gauge(name)]
    if len(rough) > MOST_WITH_EVERY_METRIC:
        names = [name for name in names if name in _MAIN_METRICS]
    metrics = dict(zip(names, spans.levels([view(timeline.columns[name]) for name in names]), strict=True))
    return Phases(list(compress(marks.names, kept)), edges_s, rough, metrics, amounts, notes)


def _is_only_a_total(work: WorkTable, timeline: Timeline) -> bool:
    """As from --items: one record for all of the time between two breaks."""
    seconds = (work.end_s - work.start_s).sum()
    return len(work.which) <= len(timeline.breaks) + 1 and bool(seconds > 0.999 * steps_s(timeline).sum())


def _doubts(edges_s: Values, rough: Values, period_s: float | None) -> Iterator[str]:
    if period_s and (count := int(rough.sum())):
        yield (
            f"{counted(count, 'phase')} {'is' if count == 1 else 'are'} shorter than the "
            f"{format_duration(period_s)} between samples, so the energy is rough (~): "
            "it rests on readings that also cover other time."
        )
    if (edges_s[0, 1:] < np.maximum.accumulate(edges_s[1])[:-1] - 1e-3).any():
        yield "Some phases overlap. Each has all of the energy and work in its time, so they do not add up."


class _Spans:
    """The rows of each phase. A reading holds for half a step on either side of it.

    From one sample to another, that comes to the trapezoid sum, so phases add up to the energy of their log.
    """

    def __init__(self, timeline: Timeline, edges_s: Values) -> None:
        times, self._steps_s = view(timeline.time_s), steps_s(timeline)
        self._after = times.searchsorted(edges_s)  # the row whose step holds each edge
        halves_s = self._steps_s / 2
        early_s = np.minimum(times[self._after] - edges_s, self._steps_s[self._after])
        self._own_s = np.minimum(early_s, halves_s[self._after])  # from the edge to that row, in two parts
        self._earlier_s = early_s - self._own_s
        firsts = (times + np.roll(halves_s, -1)).searchsorted(edges_s[0] + _HAIR_S).clip(max=len(times) - 1)
        stops = np.maximum((times - halves_s).searchsorted(edges_s[1] - _HAIR_S), firsts + 1)
        self._cuts = np.union1d(firsts, stops[stops < len(times)])
        self._firsts, self._stops = self._cuts.searchsorted([firsts, stops])

    def levels(self, columns: Sequence[Values]) -> Iterator[Levels]:
        """Short columns go together, as NumPy's cost for each call is far above that of their rows."""
        count = max(1, _CELLS_AT_ONCE // len(self._steps_s))
        for first in range(0, len(columns), count):
            yield from map(Levels, *self._levels(np.array(columns[first : first + count], float)))

    def _levels(self, values: Values) -> Levels:
        """With a row for each metric."""
        low, high = self._extreme(np.fmin, values), self._extreme(np.fmax, values)
        earlier = np.roll(values, 1, axis=1)
        counts = np.isfinite(values + earlier)  # a step takes a reading at both ends
        if not counts.all():
            values[~counts] = earlier[~counts] = 0
        seconds = self._integral(counts, counts)
        seconds[seconds < _HAIR_S] = 0
        mean = self._integral(earlier, values) / positive(seconds)
        return Levels(low, mean.clip(low, high), high, seconds)

    def _integral(self, earlier: Values, values: Values) -> Values:
        rows = self._after
        sums = np.cumsum(np.add(earlier, values, dtype=float) * self._steps_s, axis=1)[:, rows] / 2
        sums -= values[:, rows] * self._own_s + earlier[:, rows] * self._earlier_s
        return sums[:, 1] - sums[:, 0]

    def _extreme(self, pick: np.ufunc, values: Values) -> Values:
        """Each phase's minimum or maximum, from a sparse table, so that overlaps cost nothing more."""
        table, width = pick.reduceat(values, self._cuts, axis=1).T, 1
        lengths, found = self._stops - self._firsts, np.empty((len(self._firsts), len(values)))
        while width <= lengths.max():
            fits = lengths // width == 1
            found[fits] = pick(table[self._firsts[fits]], table[self._stops[fits] - width])
            table, width = pick(table[:-width], table[width:]), 2 * width
        return found.T
