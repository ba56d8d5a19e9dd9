"""Keeps a board's timeline with its derived metrics, and settles what each of its rows means."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from dataclasses import replace
from math import inf, nan
from operator import attrgetter
from typing import NamedTuple

from jettop.analysis import derived
from jettop.analysis.advice import advise
from jettop.analysis.columns import slabs, view, views
from jettop.analysis.gauge import OVERSHOOT_S, RUNGS, Gauge, exceeds_bound, gauge_of
from jettop.analysis.setup import FAN_TURNS_RPM, Reported, Setup, check, resolve, shown_work
from jettop.analysis.verdict import Verdict, judge, judge_rows
from jettop.analysis.windows import REACH_S, BulkWindows, RowWindow
from jettop.model import facts as fact
from jettop.model.arithmetic import Values
from jettop.model.facts import Facts
from jettop.model.metrics import ITEMS_PER_S, OPS_PER_J, RATES, describe
from jettop.model.sample import Sample
from jettop.model.timeline import Timeline, blank
from jettop.model.work import total
from jettop.specs.overrides import Overrides

BRIEF_HISTORY = 64  # rows, for a caller who wants only each new sample's figures

_Derive = Callable[[Mapping[str, Values], Setup], dict[str, Values]]
_BY_PRECISION = (*RUNGS, OPS_PER_J)
# Facts that change no figure.
_NO_BEARING = ("workload.", "server.", "missing.", "time.", "boot.", "memory.", "process.", fact.BOOTED)


class _Span(NamedTuple):
    """Rows that share a setup. Another begins when that changes, and when a workload starts."""

    start: int  # counted from the first row that the timeline ever had
    setup: Setup
    reported: Reported


class Analyst:
    """One board's analysed timeline. Every output asks it for the setup, gauge and verdict of a row.

    Where a method takes `bulk`, true means NumPy, and false row by row, which needs no import.
    """

    def __init__(self, overrides: Overrides | None = None, *, history: int | None = None) -> None:
        self.overrides = overrides or Overrides()
        self.timeline = Timeline(limit=history)
        # These go up when rows that are already there change: all of their figures, or just the gauge's.
        self.revision = self.gauge_revision = 0
        self._highest: dict[str, float] = {}
        self._watched: list[str] = []  # a higher value can rule a module out, or prove a tachometer
        self._spans: list[_Span] = []
        self._facts: Facts | None = None  # of the last row that has a span
        self._setups: dict[Hashable, Setup] = {}  # by what each rests on

    @classmethod
    def of(cls, timeline: Timeline, overrides: Overrides | None = None) -> Analyst:
        """Takes over a whole log, and analyses it in bulk."""
        analyst = cls(overrides)
        analyst.timeline = timeline
        analyst._learn(_highest(timeline, bulk=True))
        analyst._analyse(0, derived.derive, bulk=True)
        return analyst

    def add(self, raw: Sample) -> Sample:
        """Appends a live sample, and returns it with its derived metrics."""
        if self._learn(raw.readings):
            self.revision += 1
            self._analyse(0, derived.derive, bulk=False)
        self._follow(len(self.timeline), raw.facts)
        readings = {**raw.readings, **_live_rates(raw, self.overrides)}
        setup = self._spans[-1].setup
        readings.update({n: v for n, v in derived.derive(readings, setup).items() if _fits(v)})
        sample = replace(raw, readings=readings, precision=setup.precision)
        self.timeline.append(sample)
        return sample

    def extend(self, block: Timeline, *, bulk: bool) -> None:
        """Appends raw rows."""
        self.timeline.extend(block)
        if len(block):
            new = max(0, len(self.timeline) - len(block))
            changes_all = self._learn(_highest(block, bulk))
            self.revision += changes_all
            self.gauge_revision += self._analyse(0 if changes_all else new, derived.derive, bulk) < new

    def override(self, overrides: Overrides, *, bulk: bool) -> None:
        only_precision = (overrides.device, overrides.mode) == (self.overrides.device, self.overrides.mode)
        self.overrides = overrides
        self.revision += not only_precision
        self.gauge_revision += 1
        self._setups.clear()
        self._analyse(0, derived.compute if only_precision else derived.derive, bulk)

    def slice(self, start: int, stop: int, only: Collection[str] = ()) -> Analyst:
        """Some rows, which mean what they meant here."""
        if stop - start == len(self.timeline) and not only:
            return self
        part = Analyst(self.overrides)
        part.timeline = self.timeline.slice(start, stop, only)
        part.timeline.dropped, part._spans = self.timeline.dropped + start, self._spans
        return part

    @property
    def setup(self) -> Setup:
        """That of the last row."""
        return self.setup_at(len(self.timeline) - 1)

    def setup_at(self, row: int) -> Setup:
        return self._span_at(row).setup

    def setups(self, start: int = 0) -> Iterator[tuple[int, int, Setup]]:
        """(start, stop, setup) for each run of rows that share a setup, from a row on."""
        setup, dropped, rows = self.setup_at(start), self.timeline.dropped, len(self.timeline)
        for span in self._spans[self._place_of(start) + 1 : self._place_of(rows - 1) + 1]:
            if span.setup is not setup:
                yield start, span.start - dropped, setup
                start, setup = span.start - dropped, span.setup
        yield start, rows, setup

    def sample(self, row: int) -> Sample:
        return replace(self.timeline.sample(row), precision=self.setup_at(row).precision)

    def gauge_at(self, row: int, sample: Sample | None = None) -> Gauge:
        """`sample` is that row, for a caller who has it at hand."""
        sample, setup = self.sample(row) if sample is None else sample, self.setup_at(row)
        above_bound = False
        if setup.unit and "flops.measured" in sample:
            # One late report makes a spike, but it cannot fall in both of two windows.
            latest = RowWindow(self.timeline, row, OVERSHOOT_S, self._run_start(row))
            before = latest.preceding(OVERSHOOT_S)
            above_bound = bool(before and exceeds_bound(latest) and exceeds_bound(before))
        work = shown_work(sample.facts, self.overrides)
        return gauge_of(sample.readings, sample.facts, setup, work, above_bound)

    def verdict_at(self, row: int) -> Verdict | None:
        window, setup = RowWindow.judged_at(self.timeline, row, self._run_start(row)), self.setup_at(row)
        if (found := judge(window, setup)) is None:
            return None
        advice = advise(found, window, setup, self.timeline.facts_at(row))
        return Verdict(found.kind, found.title, found.evidence(window, setup), found.alarm, advice)

    def findings(self) -> Values:
        """What `verdict_at` finds at every row, as an array of places in FINDINGS."""
        import numpy as np

        timeline, places = self.timeline, np.empty(len(self.timeline), np.uint8)
        restarts = sorted({*timeline.breaks, *(span.start - timeline.dropped for span in self._spans)})
        for start, stop, setup, rows in self._slabs(0):
            windows = BulkWindows(timeline, start, stop, restarts)
            np.copyto(places[start:stop], judge_rows(windows, setup), "unsafe", rows)
        return places

    def _slabs(self, first: int) -> Iterator[tuple[int, int, Setup, Values]]:
        """Rows to handle as arrays, once for each setup that some of them have, with a mask of those."""
        import numpy as np

        runs = list(self.setups(first))
        distinct = list({id(setup): setup for *_, setup in runs}.values())
        places = {id(setup): np.int32(place) for place, setup in enumerate(distinct)}
        ids = np.repeat([places[id(setup)] for *_, setup in runs], [stop - start for start, stop, _ in runs])
        for start, stop in slabs(first, len(self.timeline)):
            slab = ids[start - first : stop - first]
            for key in np.flatnonzero(np.bincount(slab)):
                low, high = np.flatnonzero(rows := slab == key)[[0, -1]].tolist()
                yield start + low, start + high + 1, distinct[key], rows[low : high + 1]

    def _place_of(self, row: int) -> int:
        return bisect_right(self._spans, row + self.timeline.dropped, key=attrgetter("start")) - 1

    def _span_at(self, row: int) -> _Span:
        return self._spans[self._place_of(row)]

    def _run_start(self, row: int) -> int:
        """No window reaches back across a break, or into another span."""
        timeline = self.timeline
        breaks = timeline.break_rows(timeline.row_at(timeline.time_s[row] - REACH_S), row + 1)
        return max(0, self._span_at(row).start - timeline.dropped, *breaks)

    def _learn(self, readings: Mapping[str, float]) -> bool:
        """Notes new metrics and higher clocks. True if they change what the rows so far mean."""
        highest = self._highest
        if readings.keys() <= highest.keys() and not any(
            readings.get(n, nan) > highest[n] for n in self._watched
        ):
            return False
        highest.update({name: max(value, highest.get(name, -inf)) for name, value in readings.items()})
        self._watched = [name for name in highest if name.endswith(".clock_mhz")]
        self._watched += [name for name in highest if name.endswith(".rpm") and highest[name] < FAN_TURNS_RPM]
        self._setups.clear()
        if self._facts is None:
            return False
        return self._setup_for(self._facts, self._spans[-1].reported) != self._spans[-1].setup

    def _setup_for(self, facts: Facts, reported: Reported) -> Setup:
        bearing = frozenset(item for item in facts.items() if not item[0].startswith(_NO_BEARING))
        work = shown_work(facts, self.overrides)
        chosen = self.overrides.precision
        on_ladder = work.engine == "gpu" and (chosen is None or work.precision in (None, chosen))
        if (key := (bearing, reported, on_ladder)) not in self._setups:
            self._setups[key] = resolve(self.overrides, facts, self._highest, reported, on_ladder)
        return self._setups[key]

    def _follow(self, row: int, facts: Facts) -> None:
        """Begins a span at the row, if its facts call for one. The first refuses impossible overrides."""
        if facts is self._facts:
            return
        last = self._spans[-1] if self._spans else None
        reported = (last.reported if last else Reported()).after(facts)
        setup = self._setup_for(facts, reported)
        if last and setup == last.setup:
            setup = last.setup
        starts_work = fact.WORKLOAD_NAME in facts and fact.WORKLOAD_NAME not in (self._facts or {})
        if last is None:
            check(setup, self.overrides)
        if last is None or setup is not last.setup or reported != last.reported or starts_work:
            del self._spans[: max(0, self._place_of(0))]
            self._spans.append(_Span(row + self.timeline.dropped, setup, reported))
        self._facts = facts

    def _analyse(self, first: int, derive: _Derive, bulk: bool) -> int:
        """Works out the spans and the derived columns from a row on. Returns the first row that changed."""
        timeline = self.timeline
        if bulk and len(timeline.work):
            from jettop.analysis.work import fill_rates

            first = fill_rates(timeline, first, self.overrides)
        self._settle(first)
        for name, column in timeline.columns.items():
            if name in _BY_PRECISION or (derive is derived.derive and _is_formula(name)):
                column[first:] = blank(len(timeline) - first)
        if bulk:
            for start, stop, setup, rows in self._slabs(first):
                _fill_columns(timeline, start, stop, setup, derive, rows)
        else:
            for start, stop, setup in self.setups(first):
                _fill_rows(timeline, start, stop, setup, derive)
        if first == 0:
            timeline.drop_blank([name for name in timeline.columns if describe(name).metric.derived])
        return first

    def _settle(self, first: int) -> None:
        """Works out the spans anew, from a row on."""
        timeline = self.timeline
        if first:
            del self._spans[self._place_of(first - 1) + 1 :]
            self._facts = timeline.facts_at(first - 1)
        elif self._spans:  # what was reported in rows that have been dropped still holds
            self._facts = timeline.facts_at(0)
            reported = self._span_at(0).reported.after(self._facts)
            self._spans = [_Span(timeline.dropped, self._setup_for(self._facts, reported), reported)]
        for start, _, facts in timeline.fact_spans(first):
            self._follow(start, facts)


def _is_formula(name: str) -> bool:
    """The rates of work come from its records, and no formula can give them back."""
    return describe(name).metric.derived and name not in RATES


def _live_rates(sample: Sample, overrides: Overrides) -> dict[str, float]:
    if not sample.work:
        return {}
    group = shown_work(sample.facts, overrides).group
    shown = [work for work in sample.work if work.workload.group == group]
    unit = sample.facts.get(fact.WORKLOAD_UNIT, "items")
    sums = dict(zip(RATES, map(total, zip(*(work.rates for work in shown), strict=True)), strict=False))
    sums[ITEMS_PER_S] = total(work.rates.items_per_s for work in shown if work.workload.unit == unit)
    return {name: rate for name, rate in sums.items() if rate is not None}


def _fill_rows(timeline: Timeline, start: int, stop: int, setup: Setup, derive: _Derive) -> None:
    columns = list(timeline.columns.items())
    for row in range(start, stop):
        for name, value in derive({name: column[row] for name, column in columns}, setup).items():
            if _fits(value):
                timeline.column(name)[row] = value


def _fill_columns(
    timeline: Timeline, start: int, stop: int, setup: Setup, derive: _Derive, rows: Values
) -> None:
    import numpy as np

    with np.errstate(all="ignore"):
        found = derive(views(timeline, start, stop), setup)
    for name, values in found.items():
        if np.any(fits := _fits(values) & rows):
            np.copyto(view(timeline.column(name))[start:stop], values, where=fits)


def _fits(values: Values) -> Values:
    """False where it is missing, or where absurd readings have multiplied to more than a column holds."""
    return abs(values) <= 1e38


def _highest(timeline: Timeline, bulk: bool) -> dict[str, float]:
    if bulk:
        import numpy as np

        tops = {name: float(np.fmax.reduce(column)) for name, column in views(timeline).items()}
    else:  # no NaN is greater than the starting value, so `max` passes over missing readings
        tops = {name: max(-inf, *column) for name, column in timeline.columns.items()}
    return {name: top for name, top in tops.items() if top > -inf}
