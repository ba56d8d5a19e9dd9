"""What the work in a timeline comes to: a rate for each row, and a result for each workload."""

from __future__ import annotations

from array import array
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jettop.analysis.columns import slabs, view
from jettop.analysis.energy import EnergyMeter
from jettop.analysis.setup import shown_work
from jettop.model import facts as fact
from jettop.model.arithmetic import Values
from jettop.model.metrics import ITEMS_PER_S, RATES, TOTAL
from jettop.model.timeline import Timeline, round_float32
from jettop.model.work import AMOUNTS, Workload, WorkloadResult, listed
from jettop.specs.overrides import Overrides

_JITTER_S = 0.02  # records of one workload meet, but each is timed from a sample that may be a little late
_SHORTEST_PAUSE_S = 0.9  # samples a second apart cannot show a shorter one, and all intervals must agree
_INSTANT_S = 1e-4


@dataclass(frozen=True)
class WorkTable:
    """Work records as arrays, with times on the timeline's own clock. `which` indexes `workloads`."""

    workloads: list[Workload]
    which: Values
    start_s: Values
    end_s: Values
    amounts: Values  # a row for each of AMOUNTS, with NaN where it is not known

    @classmethod
    def of(cls, timeline: Timeline, first_row: int = 0) -> WorkTable:
        log = timeline.work
        part = slice(bisect_left(log.rows, first_row), None)
        places = {workload: place for place, workload in enumerate(dict.fromkeys(log.workloads[part]))}
        which = np.fromiter(map(places.__getitem__, log.workloads[part]), np.int32)
        carried_s = view(timeline.time_s)[np.frombuffer(log.rows[part], np.int64)]
        # A recording can hold any number.
        start_s, end_s = (view(log.columns[name])[part].clip(-1e11, 1e11) for name in ("start_s", "end_s"))
        amounts = np.array([view(log.columns[name])[part] for name in AMOUNTS]).clip(0, 1e30)
        start_s = np.where((amounts > 0).any(0), np.minimum(start_s, end_s - _INSTANT_S), start_s)
        return cls(list(places), which, carried_s + start_s, carried_s + end_s, amounts)

    @property
    def items(self) -> Values:
        return self.amounts[0]

    @property
    def ops(self) -> Values:
        return self.amounts[1]

    def only(self, wanted: Callable[[Workload], object]) -> WorkTable:
        return self._kept(np.array([bool(wanted(each)) for each in self.workloads], bool)[self.which])

    def begun(self) -> WorkTable:
        """Without the workloads that finished nothing, but for those that mark lost work of the same name."""
        begun = set(self._kept((self.amounts > 0).any(0)).present)
        names = {each.name for each in begun}
        return self.only(lambda each: each in begun or (each.missed and each.name in names))

    def between(self, first_s: float, last_s: float) -> WorkTable:
        """A record that is cut keeps its share of the work. One that is not timed stays whole."""
        timed = np.array([each.timed for each in self.workloads], bool)[self.which]
        start_s, end_s = (np.where(timed, at.clip(first_s, last_s), at) for at in (self.start_s, self.end_s))
        share = (end_s - start_s) / np.maximum(self.end_s - self.start_s, 1e-9)
        cut = replace(self, start_s=start_s, end_s=end_s, amounts=self.amounts * share)
        return cut._kept(share > 0)

    @cached_property
    def present(self) -> list[Workload]:
        return [self.workloads[place] for place in np.flatnonzero(np.bincount(self.which))]

    @cached_property
    def intervals(self) -> tuple[Values, Values]:
        """The starts and the ends of the stretches of time in which any of the workloads was running."""
        order = np.argsort(self.start_s, kind="stable")
        starts, ends = self.start_s[order], np.maximum.accumulate(self.end_s[order])
        opens = np.append(True, starts[1:] > ends[:-1] + _SHORTEST_PAUSE_S)[: len(starts)]
        return starts[opens], ends[np.roll(opens, -1)]

    def shares(self, times: Values) -> Values:
        """How much of the step before each time a workload was running."""
        starts, ends = self.intervals
        return _spread(times, starts, ends, ends - starts).clip(0, 1)

    def _kept(self, kept: Values) -> WorkTable:
        if kept.all():
            return self
        columns = self.which, self.start_s, self.end_s, self.amounts
        return WorkTable(self.workloads, *(column[..., kept] for column in columns))


def evaluate(work: WorkTable, timeline: Timeline, precision: str) -> WorkloadResult:
    """Totals are sums, and rates are those over the time that any of the workloads was running.

    They share an engine and a precision; `precision` is for GPU work that states none.
    """
    first, (starts, ends) = work.present[0], work.intervals
    seconds = max(float((ends - starts).sum()), _INSTANT_S)
    items, ops, prompt_tokens, gigabytes = (
        None if np.isnan(each).all() else float(np.nansum(each)) for each in work.amounts
    )
    if len({each.unit for each in work.present}) > 1:  # tokens and other items do not add up
        items = None
    is_taken_as_gauged = first.engine == "gpu" and (ops is not None or not first.uncounted)
    power_w = None
    if first.timed:
        power_w = EnergyMeter().add_rows(timeline, work.shares(view(timeline.time_s)), (TOTAL,)).mean_w()
    uncounted = uncounted_in(work, ops is not None)
    missed = next((each.missed for each in work.present if each.missed), None)
    has_totals = first.timed and all(each.counted for each in work.present)
    return WorkloadResult(
        name=listed(each.name for each in work.present) or None,
        precision=first.precision or (precision if is_taken_as_gauged else None),
        engine=first.engine,
        unit=first.unit,
        of_images=all(each.of_images for each in work.present),
        batch=first.batch,
        is_test=first.is_test,
        items=_rounded(items) if has_totals else None,
        ops=_rounded(ops) if has_totals else None,
        prompt_tokens=_rounded(prompt_tokens) if has_totals else None,
        at_least=bool(uncounted or missed),
        uncounted=uncounted,
        missed=missed,
        latency_s=first.latency_s if len(work.present) == 1 else None,
        items_per_s=_rounded(items and items / seconds),
        ops_per_s=_rounded(ops and ops / seconds),
        bandwidth_gb_s=_rounded(gigabytes and gigabytes / seconds),
        energy_per_item_j=round_float32(power_w * seconds / items) if power_w is not None and items else None,
        duration_s=_rounded(seconds) if first.timed else None,
        power_w=power_w and round_float32(power_w),
    )


def uncounted_in(work: WorkTable, beside_ops: bool) -> tuple[str, ...]:
    """What the operations leave out. Beside a count, that includes each workload which gave only items."""
    places = np.unique(work.which[np.isnan(work.ops) & (work.items > 0)]) if beside_ops else ()
    only_items = {work.workloads[place] for place in places}
    return tuple(dict.fromkeys(what for each in work.present for what in each.not_in_ops(each in only_items)))


def fill_rates(timeline: Timeline, first_row: int, overrides: Overrides) -> int:
    """Spreads the work that rows from `first_row` on carry over the rows in which it was done.

    Returns the first row that changed: slow items and the result of a run reach back before their own rows.
    """
    # It takes a reboot to change, so a benchmark's count of SMs holds for the whole log.
    if (sms := timeline.work.workloads[-1].sm_count) and "gpu.sm_count" not in timeline.columns:
        timeline.columns["gpu.sm_count"], first_row = array("f", [sms]) * len(timeline), 0
    first_new = first_row
    work = arrived = WorkTable.of(timeline, first_row)
    if len(arrived.which):
        if not any(workload.timed for workload in arrived.present):  # it may have run at any time
            lead = arrived.only(lambda workload: workload.rank == 0)
            arrived = replace(lead, start_s=np.full(len(lead.which), -np.inf))
        else:
            arrived = arrived.only(lambda workload: workload.timed)
    if len(arrived.which):
        first_row = min(first_row, timeline.row_at(arrived.start_s.min()))
        _state_workloads(timeline, arrived, first_row)
    if first_new:  # earlier records can reach into the rows that change
        work = WorkTable.of(timeline, max(0, first_row - 1))
    work = work.only(lambda workload: workload.timed)
    spans = list(timeline.fact_spans(first_row))
    shown = [
        shown_work(facts, overrides).group if fact.WORKLOAD_NAME in facts else None for *_, facts in spans
    ]
    lengths = [stop - start for start, stop, _ in spans]
    in_tokens = np.repeat([fact.WORKLOAD_UNIT in facts for *_, facts in spans], lengths)
    lead_in = min(1, first_row)  # a row's rate is over the step before it
    times = view(timeline.time_s)[first_row - lead_in :].copy()
    counted = work.only(lambda workload: workload.counted).shares(times)[lead_in:] > 0
    for name in set(RATES) & timeline.columns.keys():
        view(timeline.columns[name])[first_row:][counted] = np.nan
    for group in {each.group for each in work.present}.intersection(shown):
        part = work.only(lambda each, group=group: each.group == group)  # type: ignore[misc]
        rows = np.repeat([each == group for each in shown], lengths) & (part.shares(times)[lead_in:] > 0)
        units = np.array([each.unit for each in part.workloads])[part.which]
        sums = [(name, amounts, rows) for name, amounts in zip(RATES[1:], part.amounts[1:], strict=True)] + [
            (ITEMS_PER_S, part.items * (units == unit), rows & (in_tokens == (unit == "tokens")))
            for unit in {each.unit for each in part.present}
        ]
        for name, amounts, where in sums:
            if not np.isnan(amounts).all():
                rates = _spread(times, part.start_s, part.end_s, np.nan_to_num(amounts))[lead_in:]
                column = view(timeline.column(name))[first_row:]
                np.copyto(column, rates.clip(0, 1e38), where=where & np.isnan(column))
    return first_row


def _state_workloads(timeline: Timeline, work: WorkTable, first_row: int) -> None:
    """Names a workload in the rows that were taken before its work became known."""
    times = view(timeline.time_s)[first_row:]
    stated, is_unnamed = np.full(len(times), -1), np.zeros(len(times), bool)
    for start, stop, facts in timeline.fact_spans(first_row):
        is_unnamed[start - first_row : stop - first_row] = fact.WORKLOAD_NAME not in facts
    firsts = np.searchsorted(times, work.start_s + _JITTER_S, "right") * (
        work.start_s > timeline.time_s[0] + _JITTER_S
    )
    # Up to the row that closes the work, and any more inside it: a run's last row can follow at once.
    stops = np.minimum(np.searchsorted(times, work.end_s - _JITTER_S) + 1, len(times))
    stops = np.maximum(stops, np.searchsorted(times, work.end_s + _INSTANT_S))
    unnamed_before = np.append(0, np.cumsum(is_unnamed))
    for record in np.flatnonzero(unnamed_before[stops] > unnamed_before[np.minimum(firsts, stops)]):
        stated[firsts[record] : stops[record]] = work.which[record]
    stated[~is_unnamed] = -1
    if (stated < 0).all():
        return
    kept = [change for change in timeline.fact_changes if change[0] < first_row]
    changes = (row for row, _ in timeline.fact_changes[len(kept) :])
    for row in sorted({*changes, *(first_row + np.flatnonzero(np.diff(stated, prepend=-2))).tolist()}):
        place = stated[row - first_row]
        kept.append(
            (row, {**timeline.facts_at(row), **(work.workloads[place].facts() if place >= 0 else {})})
        )
    timeline.fact_changes = kept


def _spread(times: Values, start_s: Values, end_s: Values, amounts: Values) -> Values:
    """The mean rate in the step before each time, if each amount is done evenly from its start to its end."""
    rates = np.empty(len(times))
    for start, stop in slabs(0, len(times)):
        part = times[max(0, start - 1) : stop]
        near = (end_s >= part[0] - _JITTER_S) & (start_s <= part[-1] + _JITTER_S)
        rates[start:stop] = _spread_slab(part, start_s[near], end_s[near], amounts[near])[bool(start) :]
    return rates


def done_by(work: WorkTable, times: Values, amounts: Values) -> Values:
    """How much of one of the work's amounts was done by each time."""
    busy = (amounts > 0) & (work.end_s > work.start_s)
    if not busy.any():
        return np.full(times.shape, np.nan if np.isnan(amounts).all() else 0.0)
    knots, _, done = _progress(work.start_s[busy], work.end_s[busy], amounts[busy])
    return np.interp(times, knots, done)


def _progress(start_s: Values, end_s: Values, amounts: Values) -> tuple[Values, Values, Values]:
    """The times at which the rate changes, the rate after each, and the amount done by each."""
    rates = amounts / (end_s - start_s)
    knots = np.concatenate((start_s, end_s))
    order = np.argsort(knots, kind="stable")
    knots, slopes = knots[order], np.cumsum(np.concatenate((rates, -rates))[order])
    slopes[np.cumsum(np.where(order < len(rates), 1, -1)) == 0] = 0  # not what rounding leaves behind
    return knots, slopes, np.append(0, np.cumsum(slopes[:-1] * np.diff(knots)))


def _spread_slab(times: Values, start_s: Values, end_s: Values, amounts: Values) -> Values:
    busy = (amounts > 0) & (end_s > start_s)
    if not busy.any():
        return np.zeros(len(times))
    knots, slopes, done = _progress(start_s[busy], end_s[busy], amounts[busy])
    steps = np.diff(times, prepend=times[0])
    with np.errstate(invalid="ignore", divide="ignore"):
        spread = np.diff(np.interp(times, knots, done), prepend=0) / steps
    # A row with no step before it has the rate just before its instant, or else just after.
    before, after = (
        np.append(0, slopes)[np.searchsorted(knots, times[steps == 0] + offset_s, "right")]
        for offset_s in (-_INSTANT_S, _INSTANT_S)
    )
    spread[steps == 0] = np.where(before > 0, before, after)
    return spread


def _rounded(value: float | None) -> float | None:
    """Without the noise of adding up floats: 127 items, not 126.99999999999999."""
    return value and float(f"{value:.13g}")
