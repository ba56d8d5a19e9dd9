"""A whole log or run in one object: work, the gauge, verdicts, energy, events and statistics."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import inf, isnan, nan
from typing import NamedTuple

import numpy as np
from msgspec import structs

from jettop.analysis.advice import advise
from jettop.analysis.analyst import Analyst
from jettop.analysis.columns import steps_s, view, views
from jettop.analysis.derived import rail_sum
from jettop.analysis.energy import EnergyMeter, above_idle_j, is_power
from jettop.analysis.events import Event, EventLog
from jettop.analysis.gauge import OVERSHOOT_S, RUNGS, Gauge, exceeds_bound, gauge_of
from jettop.analysis.phases.marks import Marks, named_by_workloads
from jettop.analysis.phases.results import Phases, measure
from jettop.analysis.setup import Setup, ShownWork, shown_work
from jettop.analysis.summary.coverage import blind_spots
from jettop.analysis.verdict import FINDINGS, Finding
from jettop.analysis.work import WorkTable, evaluate, uncounted_in
from jettop.model import facts as fact
from jettop.model.arithmetic import Values
from jettop.model.metrics import (
    BANDWIDTH,
    BANDWIDTH_PCT,
    ITEMS_PER_S,
    OPS_PER_J,
    OPS_PER_S,
    PARTIAL,
    TOTAL,
    describe,
    in_order,
    is_of_the_gauge,
    parts,
)
from jettop.model.sample import wall_time
from jettop.model.timeline import Timeline, round_float32
from jettop.model.work import Workload, WorkloadResult, listed
from jettop.workloads.sampled import stored_result

_MOST_LISTED, _MOST_TESTS = 20, 500
_ROWS_ASKED = 50
_SLIVER = 0.01  # of a step: no more than the error in timing a workload
_FEWEST_STEPS = 20
_UNEVEN_SHARE = 0.15  # of the time: the most that samples may over- or under-represent without a word
_SAME_RAM_RATIO = 1.1  # releases set aside different amounts
_THROTTLES = (("heat", "heat.throttling"), ("over-current", "overcurrent.new_count"))
_UNEVEN = (
    "The time between samples varies widely. Means, energy and the verdicts are over time; "
    "p50 and p95 are over samples, and so favour the stretches that were sampled faster."
)


class Statistics(NamedTuple):
    """One metric's mean over time, and its extremes and percentiles over the samples that have it."""

    min: float
    mean: float
    p50: float
    p95: float
    max: float

    def with_mean(self, mean: float) -> Statistics:
        mean = round_float32(mean)
        return self._replace(min=min(self.min, mean), mean=mean, max=max(self.max, mean))


def weights_s(timeline: Timeline, shares: Values) -> Values:
    """The time that each row stands for in a mean: that share of the step before it.

    The first row after a break takes the weight of the next, so evenly spaced rows all weigh the same.
    """
    weights = steps_s(timeline) * shares
    firsts = np.array([0, *timeline.breaks])
    firsts = firsts[firsts + 1 < len(weights)]
    weights[firsts] = weights[firsts + 1]
    return weights


def statistics_of(values: Values, weights: Values, typical: Values = None) -> Statistics | None:
    """None if there is no reading. The extremes and percentiles are of the `typical` rows, if given."""
    present = np.isfinite(values)
    if not present.any():
        return None
    # One vectorised sort is several times faster than NumPy's percentiles.
    if typical is not None and (present & typical).any():
        ordered = np.sort(values[present & typical])
    else:
        ordered = np.sort(values if present.all() else values[present])
    if not present.all():
        values, weights = values[present], weights[present]
    total_s = weights.sum()  # readings with no time between them count alike
    mean = np.einsum("i,i", values, weights) / total_s if total_s else values.mean(dtype=float)
    figures = ordered[0], mean, _percentile(ordered, 0.5), _percentile(ordered, 0.95), ordered[-1]
    return Statistics(*map(round_float32, figures)).with_mean(mean)


def _percentile(ordered: Values, share: float) -> float:
    """Interpolated between neighbours, as NumPy and pandas do by default."""
    below, fraction = divmod(share * (len(ordered) - 1), 1)
    low, high = (float(ordered[min(int(below) + step, len(ordered) - 1)]) for step in (0, 1))
    return low + (high - low) * fraction


class Energy(NamedTuple):
    """The energy of total power, and the rails that it was read from."""

    joules: float
    seconds: float  # the time that it covers: none across a break or a missing reading
    rails: tuple[str, ...] = ()
    fallback_rails: tuple[str, ...] = ()  # what stood in, where `rails` had no reading

    @property
    def mean_w(self) -> float:
        return self.joules / self.seconds


class VerdictTime(NamedTuple):
    """How long one verdict held."""

    kind: str
    title: str
    alarm: bool
    seconds: float
    share: float
    advice: str | None = None


@dataclass(frozen=True)
class Summary:
    """What a stretch of a log comes to.

    The gauge, the verdicts and the statistics of `flops.*` and `workload.*` all cover the same time: that in
    which the workload ran, or else all of it. The other figures cover all of it.
    """

    name: str
    simulated: str | None  # the demo scenario
    power_modes: tuple[str, ...]
    started: datetime | None
    start_s: float
    samples: int
    skipped_lines: int
    duration_s: float  # from the first sample to the last
    covered_s: float  # less the breaks
    period_s: float | None
    period_assumed: bool
    energy: Energy | None
    gauge: Gauge
    workload: WorkloadResult | None  # the workloads that lead, added up
    workloads: Sequence[WorkloadResult]  # each on its own
    notes: Sequence[str]
    verdicts: list[VerdictTime]  # longest first
    events: list[Event]
    event_times: list[datetime | None]  # on the board's clock
    metrics: dict[str, Statistics]  # in catalogue order
    while_working: dict[str, Statistics]  # the main ones over the gauge's time, if that is only a part
    blind_spots: dict[str, str]  # why a metric, or `events.KIND`, does not cover the whole time
    phases: Phases | None = None
    idle_w: float | None = None  # measured by `run`, or given

    @property
    def above_idle_j(self) -> float | None:
        if self.idle_w is None or self.energy is None:
            return None
        return float(above_idle_j(self.idle_w, self.energy.mean_w, self.energy.seconds))

    @property
    def above_idle_per_item_j(self) -> float | None:
        work = self.workload
        if self.idle_w is None or not (work and work.power_w and work.items_per_s):
            return None
        return float(above_idle_j(self.idle_w, work.power_w, 1 / work.items_per_s))

    @property
    def setup(self) -> Setup:
        return self.gauge.setup

    @property
    def precision(self) -> str:
        return self.gauge.precision

    @property
    def partial_power(self) -> bool:
        """Whether total power left rails out at any time, so that it and the energy are lower bounds."""
        return PARTIAL in self.metrics and self.metrics[PARTIAL].max > 0

    @property
    def throttled(self) -> dict[str, bool]:
        """For each cause of throttling that the board reports, whether it occurred."""
        return {cause: self.metrics[name].max > 0 for cause, name in _THROTTLES if name in self.metrics}

    def format(self, name: str, value: float) -> str:
        return describe(name).metric.format(value, self.precision, self.partial_power, self.gauge.at_least)


def summarise(
    analyst: Analyst,
    name: str = "",
    rows: range | None = None,
    only: Collection[str] = (),
    marks: Marks | None = None,
) -> Summary:
    """Of an analysed log, or of some of its rows. It is quicker of `only` a few metrics.

    `marks` take the place of the phases that workloads named.
    """
    marks = marks or named_by_workloads(analyst.timeline)
    reported, skipped_lines = WorkTable.of(analyst.timeline), analyst.timeline.skipped_lines
    work = reported.begun()
    stored = stored_result(analyst.timeline)
    if rows and len(rows) < len(analyst.timeline):
        times, stored = analyst.timeline.time_s, None
        work = work.between(times[rows[0]] if rows[0] else -inf, times[rows[-1]])
    analyst = analyst.slice(rows.start, rows.stop, only) if rows else analyst
    timeline, steps = analyst.timeline, steps_s(analyst.timeline)
    lead = _leading(work, analyst)
    setup, shares, gauged = _gauged_time(analyst, lead, steps)
    workload = evaluate(lead, timeline, setup.precision) if lead else None
    named = list(dict.fromkeys(map(_itself, work.present)))
    distinct = named[: _MOST_TESTS if named and named[0].is_test else _MOST_LISTED]
    alone = (work.only(lambda each, one=one: _itself(each) == one) for one in distinct)  # type: ignore[misc]
    each = [
        workload if workload and one is lead else evaluate(one, timeline, setup.precision) for one in alone
    ]
    notes = [*dict.fromkeys(note for one in work.present for note in one.notes)]
    if len(named) > len(distinct):
        notes.append(f"Of {len(named):,} workloads, only the first {len(distinct)} are listed.")
    if stored:
        workload, each, notes = stored.workload, stored.tests, stored.notes
    kinds = {one.group for one in lead.present} if lead else set()
    others = [one for one in work.present if one.group not in kinds]
    if workload:
        left_out = {one.precision or "unstated" for one in others} - {workload.precision or ""}
        workload = structs.replace(workload, left_out=tuple(sorted(left_out)))
    # Work of an unknown precision may belong with the lead.
    unstated = (*_group(lead.present[0])[:2], None) if lead else (0, "gpu", None)
    unplaced = (work if rows else reported).only(lambda each: _group(each) == unstated)
    if missed := uncounted_in(unplaced, beside_ops=bool(workload and workload.ops_per_s)):
        if workload:
            missed = tuple(dict.fromkeys(workload.uncounted + missed))
            workload = structs.replace(workload, at_least=True, uncounted=missed)
        else:
            notes = [*notes, f"Not counted: {listed(missed)}."]

    meter = EnergyMeter().add_rows(timeline)
    metrics = _statistics(timeline, meter, shares, gauged)
    gauge = _gauge(timeline, setup, metrics, workload, others)
    metrics |= _exact_rates(metrics, workload, gauge)
    events = EventLog(fan_has_turned=any(setup.tachometers.values()))
    events.update(timeline, bulk=True)
    covered_s, step_count = float(steps.sum()), len(timeline) - 1 - len(timeline.breaks.keys() - {0})
    period_s = covered_s / step_count if covered_s else None
    phases = measure(marks, timeline, lead, period_s)
    return Summary(
        name=name,
        simulated=", ".join(_said(timeline, fact.SIMULATED)) or None,
        power_modes=tuple(dict.fromkeys(filter(None, (each.mode_name for *_, each in analyst.setups())))),
        started=_when(timeline, 0),
        start_s=timeline.time_s[0],
        samples=len(timeline),
        skipped_lines=skipped_lines,
        duration_s=timeline.time_s[-1] - timeline.time_s[0],
        covered_s=covered_s,
        period_s=period_s,
        period_assumed=bool(_said(timeline, fact.ASSUMED_PERIOD_S)),
        energy=_energy(timeline, setup, meter),
        gauge=gauge,
        workload=workload,
        workloads=each,
        notes=[
            *notes,
            *(f"{note}." for note in _said(timeline, fact.SERVER_NOTE)),
            *(f"{note}." for note in fact.time_notes(timeline.fact_changes)),
            *_doubts(timeline, metrics, steps),
            *(phases.notes if phases else ()),
        ],
        verdicts=_verdict_times(analyst, gauged, steps * shares),
        events=events.events,
        event_times=[_when(timeline, timeline.row_at(event.time_s)) for event in events.events],
        metrics=metrics,
        while_working=_while_working(timeline, workload, shares, gauged),
        blind_spots=blind_spots(timeline, gauged),
        phases=phases,
    )


def _itself(workload: Workload) -> Workload:
    """It stays the same workload when more of its work turns out to be uncounted."""
    return structs.replace(workload, uncounted=(), missed="")


def _group(workload: Workload) -> tuple[int, str, str | None]:
    return workload.rank, workload.engine, workload.precision


def _leading(work: WorkTable, analyst: Analyst) -> WorkTable | None:
    """Workloads add up if they share a rank, an engine and a precision. Of such groups, one leads.

    It is one that the rows show, so that the summary's gauge is also the dashboard's.
    """
    precision, changes = analyst.overrides.precision, analyst.timeline.fact_changes
    shown = {
        shown_work(facts, analyst.overrides).group for _, facts in changes if fact.WORKLOAD_NAME in facts
    }

    def claim(key: tuple[int, str, str | None]) -> tuple[float, ...]:
        _, engine, its_precision = key
        part = work.only(lambda each: _group(each) == key)
        is_chosen = precision is None or its_precision in (precision, None)
        return (
            (engine, its_precision) in shown,
            engine == "gpu",
            is_chosen,
            np.nansum(part.ops),
            np.nansum(part.items),
        )

    lowest = min((each.rank for each in work.present), default=0)
    groups = dict.fromkeys(_group(each) for each in work.present if each.rank == lowest)
    best = max(groups, key=claim, default=None)
    return work.only(lambda each: _group(each) == best) if best else None


def _gauged_time(analyst: Analyst, lead: WorkTable | None, steps: Values) -> tuple[Setup, Values, Values]:
    """The gauge's setup, the share of each row's step that the gauge covers, and the rows that it covers.

    They have one precision: the workload's, or else the one that held longest.
    """
    times, setups = view(analyst.timeline.time_s), list(analyst.setups())
    if lead is None and len(setups) == 1:
        return analyst.setup, np.broadcast_to(1.0, len(times)), slice(None)
    shares = lead.shares(times) if lead and lead.present[0].timed else np.ones(len(times))
    shares[shares < shares.max() * _SLIVER] = 0
    if not shares.any():
        shares[:] = 1
    weights, wanted = steps * shares, lead and lead.present[0].precision
    held: Counter[tuple[str, bool]] = Counter()
    for start, stop, setup in setups:
        held[setup.precision, setup.sparse] += weights[start:stop].sum() + 1e-9 * shares[start:stop].sum()
    unit = max(held, key=lambda unit: (held[unit] > 0 and unit[0] == wanted, held[unit]))
    for start, stop, setup in setups:
        if (setup.precision, setup.sparse) != unit:
            shares[start:stop] = 0
    return (
        analyst.setup_at(int(np.flatnonzero(shares)[-1])),
        shares,
        slice(None) if shares.all() else shares > 0,
    )


def _statistics(
    timeline: Timeline, meter: EnergyMeter, shares: Values, gauged: Values
) -> dict[str, Statistics]:
    found, columns = {}, views(timeline)
    weights = weights_s(timeline, 1.0)
    gauged_weights = weights if shares.min() == 1 else weights_s(timeline, shares)[gauged]
    filled = shares[gauged] > 1 - _SLIVER  # a row in which work began or ended has only a part of its rate
    for name in in_order(columns):
        if is_of_the_gauge(name):
            figures = statistics_of(
                columns[name][gauged], gauged_weights, filled if 0 < filled.sum() < len(filled) else None
            )
        else:
            figures = statistics_of(columns[name], weights)
        if figures and is_power(name) and (watts := meter.mean_w(name)) is not None:
            figures = figures.with_mean(watts)  # so that it is the energy over the time
        if figures:
            found[name] = figures
    return found


def _while_working(
    timeline: Timeline, workload: WorkloadResult | None, shares: Values, gauged: Values
) -> dict[str, Statistics]:
    if not (workload and workload.duration_s) or shares[1:].all():
        return {}
    columns, weights = views(timeline), weights_s(timeline, shares)[gauged]
    found = {
        name: figures
        for name in in_order(columns)
        if not describe(name).metric.detail and (figures := statistics_of(columns[name][gauged], weights))
    }
    if TOTAL in found and workload.power_w:
        found[TOTAL] = found[TOTAL].with_mean(workload.power_w)
    return found


def _gauge(
    timeline: Timeline,
    setup: Setup,
    metrics: Mapping[str, Statistics],
    workload: WorkloadResult | None,
    others: list[Workload],
) -> Gauge:
    means = {name: metrics[name].mean for name in RUNGS[:-1] if name in metrics}
    highest = {
        name: figures.max for name, figures in metrics.items() if name not in ("flops.measured", BANDWIDTH)
    }
    shown, above_bound = ShownWork(), False
    if workload:
        group = workload.engine, workload.precision
        labels = listed(fact.workload_label(one.name, *one.group) for one in others)
        shown = ShownWork(
            workload.name or "",
            *group,
            labels,
            listed(workload.uncounted),
            workload.missed or "",
            workload.unit,
            workload.of_images,
        )
        if workload.bandwidth_gb_s is not None:
            means[BANDWIDTH] = round_float32(workload.bandwidth_gb_s)
        if group == ("gpu", setup.precision) and workload.ops_per_s is not None:
            means["flops.measured"] = highest["flops.measured"] = round_float32(workload.ops_per_s)
        if workload.duration_s is None:  # it may have run at any time, so only the highest bound refutes it
            above_bound = bool(exceeds_bound(highest))
        else:
            above_bound = workload.duration_s >= OVERSHOOT_S and bool(exceeds_bound(means))
    facts = {**timeline.facts_at(len(timeline) - 1), fact.SERVER_NOTE: ""}  # all of those are among the notes
    return gauge_of(highest | means, facts, setup, shown, above_bound)


def _exact_rates(
    metrics: Mapping[str, Statistics], workload: WorkloadResult | None, gauge: Gauge
) -> dict[str, Statistics]:
    """The mean of a rate is the work over the time, which rows that it only partly fills would blur."""
    if workload is None:
        return {}
    measured = gauge.rungs.get("flops.measured")
    means = {
        ITEMS_PER_S: workload.items_per_s,
        OPS_PER_S: workload.ops_per_s,
        BANDWIDTH: workload.bandwidth_gb_s,
        BANDWIDTH_PCT: gauge.bandwidth and 100 * gauge.bandwidth.share,
        "flops.measured": measured,
        OPS_PER_J: measured / workload.power_w if measured and workload.power_w else None,
    }
    return {
        name: metrics[name].with_mean(exact)
        for name, exact in means.items()
        if name in metrics and exact is not None
    }


def _when(timeline: Timeline, row: int) -> datetime | None:
    timestamp = timeline.timestamp[row]
    return None if isnan(timestamp) else wall_time(timestamp, timeline.facts_at(row))


def _said(timeline: Timeline, name: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(facts[name] for _, facts in timeline.fact_changes if name in facts))


def _energy(timeline: Timeline, setup: Setup, meter: EnergyMeter) -> Energy | None:
    if setup.power is None or not meter.seconds.get(TOTAL):
        return None
    columns = views(timeline)
    has_total = np.isfinite(columns[TOTAL])
    stood_in = has_total & np.isnan(rail_sum(columns, setup.power))
    rules = (setup.power, has_total & ~stood_in), (setup.power_fallback, stood_in)
    rails = (rule.rails for rule, rows in rules if rule and rows.any())
    return Energy(meter.joules[TOTAL], meter.seconds[TOTAL], *rails)


class _Means:
    """The means over time of some rows, each worked out when it is asked for."""

    def __init__(self, timeline: Timeline, rows: Values, seconds: Values) -> None:
        self._timeline, self._rows, self._means = timeline, rows, dict[tuple[str, str], float]()
        self._seconds = seconds[rows] if seconds[rows].any() else np.ones(len(rows))

    def get(self, name: str, default: float = nan, /) -> float:
        return default if isnan(mean := self.weighted(name, "")) else mean

    def weighted(self, name: str, by: str) -> float:
        columns = self._timeline.columns
        if name not in columns or (by and by not in columns):
            return nan
        if (name, by) not in self._means:
            values = view(columns[name])[self._rows]
            weights = self._seconds * view(columns[by])[self._rows] if by else self._seconds
            if not (present := np.isfinite(values) & np.isfinite(weights)).all():
                values, weights = values[present], weights[present]
            total = weights.sum()
            self._means[name, by] = float(np.einsum("i,i", values, weights) / total) if total else nan
        return self._means[name, by]


def _advice(analyst: Analyst, finding: Finding, rows: Values, seconds: Values) -> str | None:
    """For the setup in the middle of those rows. A process is named only if most of them name it."""
    timeline, middle = analyst.timeline, int(rows[len(rows) // 2])
    spread = rows[:: len(rows) // _ROWS_ASKED + 1].tolist()
    named = Counter(timeline.facts_at(row).get(fact.BUSIEST_PROCESS, "") for row in spread)
    process, count = named.most_common(1)[0]
    facts = {**timeline.facts_at(middle), fact.BUSIEST_PROCESS: process if count > len(spread) / 2 else ""}
    advice = advise(finding, _Means(timeline, rows, seconds), analyst.setup_at(middle), facts)
    return str(advice) if advice else None


def _verdict_times(analyst: Analyst, gauged: Values, seconds: Values) -> list[VerdictTime]:
    places = np.zeros(len(seconds), np.uint8)
    places[gauged] = found = analyst.findings()[gauged]
    times = np.bincount(found, seconds[gauged], len(FINDINGS))
    weights = times if times.any() else np.bincount(found, minlength=len(FINDINGS))
    spent = []
    for place, (finding, time_s, weight) in enumerate(zip(FINDINGS, times, weights, strict=True)):
        if finding and weight:
            advice = _advice(analyst, finding, np.flatnonzero(places == place), seconds)
            share = float(weight / weights.sum())
            spent.append(
                VerdictTime(finding.kind, finding.title, finding.alarm, float(time_s), share, advice)
            )
    return sorted(spent, key=lambda verdict: -verdict.share)


def _doubts(timeline: Timeline, metrics: Mapping[str, Statistics], steps: Values) -> Iterator[str]:
    """What in a log can mislead the reader of its summary."""
    if changed := list(_changed_hardware(timeline, metrics)):
        yield (
            f"The {' and the '.join(changed)} {'change' if len(changed) > 1 else 'changes'} along the way: "
            "this may be several boards, all read as one module. Split it with --from and --to."
        )
    steps = steps[steps > 0]
    if len(steps) >= _FEWEST_STEPS and abs(steps / steps.sum() - 1 / len(steps)).sum() / 2 > _UNEVEN_SHARE:
        yield _UNEVEN


def _changed_hardware(timeline: Timeline, metrics: Mapping[str, Statistics]) -> Iterator[str]:
    if (ram := metrics.get("ram.total_mib")) and ram.max > ram.min * _SAME_RAM_RATIO:
        yield "RAM total"
    if cores := list(parts("cpu.{cpu}.on", metrics).values()):
        first, last = (np.isfinite(view(timeline.columns[name])) for name in (cores[0], cores[-1]))
        if (first & ~last).any():
            yield "core count"
