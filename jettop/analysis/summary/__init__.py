"""A whole log or run in one object: work, the gauge, verdicts, energy, events and statistics."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import inf, isnan
from typing import NamedTuple

import numpy as np

from jettop.analysis.analyst import Analyst
from jettop.analysis.columns import steps_s, view, views
from jettop.analysis.derived import rail_sum
from jettop.analysis.energy import EnergyMeter, above_idle_j
from jettop.analysis.events import Event, EventLog, with_closing_reboot
from jettop.analysis.gauge import OVERSHOOT_S, RUNGS, Gauge, exceeds_bound, gauge_of
from jettop.analysis.phases.marks import Marks, named_by_workloads
from jettop.analysis.phases.results import Phases, measure
from jettop.analysis.setup import Setup, ShownWork
from jettop.analysis.summary.coverage import blind_spots
from jettop.analysis.summary.doubts import doubts
from jettop.analysis.summary.statistics import SLIVER, Statistics, metric_statistics, while_working
from jettop.analysis.summary.verdict_times import VerdictTime, verdict_times
from jettop.analysis.summary.workloads import leading, results
from jettop.analysis.work import WorkTable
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
)
from jettop.model.sample import wall_time
from jettop.model.timeline import Timeline, round_float32
from jettop.model.work import Workload, WorkloadResult, listed
from jettop.workloads.old_recordings import stored_result

_THROTTLES = (("heat", "heat.throttling"), ("over-current", "overcurrent.new_count"))


class Energy(NamedTuple):
    """The energy of total power, and the rails that it was read from."""

    joules: float
    seconds: float  # the time that it covers: none across a break or a missing reading
    rails: tuple[str, ...] = ()
    fallback_rails: tuple[str, ...] = ()  # what stood in, where `rails` had no reading

    @property
    def mean_w(self) -> float:
        return self.joules / self.seconds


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
    whole = analyst.timeline
    analyst = analyst.slice(rows.start, rows.stop, only) if rows else analyst
    timeline, steps = analyst.timeline, steps_s(analyst.timeline)
    lead = leading(work, analyst)
    setup, shares, gauged = _gauged_time(analyst, lead, steps)
    workload, each, others, notes = results(
        work, lead, work if rows else reported, stored, timeline, setup.precision
    )

    meter = EnergyMeter().add_rows(timeline)
    metrics = metric_statistics(timeline, meter, shares, gauged)
    gauge = _gauge(timeline, setup, metrics, workload, others)
    metrics |= _exact_rates(metrics, workload, gauge)
    log = EventLog(fan_has_turned=any(setup.tachometers.values()))
    log.update(timeline, bulk=True)
    events = with_closing_reboot(log.events, whole, rows) if rows else log.events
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
            *doubts(timeline, metrics, steps),
            *(phases.notes if phases else ()),
        ],
        verdicts=verdict_times(analyst, gauged, steps * shares),
        events=events,
        event_times=[_when(timeline, timeline.row_at(event.time_s)) for event in events],
        metrics=metrics,
        while_working=while_working(timeline, workload, shares, gauged),
        blind_spots=blind_spots(timeline, gauged),
        phases=phases,
    )


def _gauged_time(analyst: Analyst, lead: WorkTable | None, steps: Values) -> tuple[Setup, Values, Values]:
    """The gauge's setup, the share of each row's step that the gauge covers, and the rows that it covers.

    They have one precision: the workload's, or else the one that held longest.
    """
    times, setups = view(analyst.timeline.time_s), list(analyst.setups())
    if lead is None and len(setups) == 1:
        return analyst.setup, np.broadcast_to(1.0, len(times)), slice(None)
    shares = lead.shares(times) if lead and lead.present[0].timed else np.ones(len(times))
    shares[shares < shares.max() * SLIVER] = 0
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
    """Each value that a fact has had."""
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
