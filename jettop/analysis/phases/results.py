"""What each phase of a log comes to. There may be many, so all are worked out together, as arrays."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import msgspec
import numpy as np

from jettop.analysis.columns import steps_s, view
from jettop.analysis.energy import above_idle_j
from jettop.analysis.phases.marks import Marks
from jettop.analysis.work import WorkTable, done_by
from jettop.model.arithmetic import Values, positive
from jettop.model.metrics import TOTAL, in_order, is_of_the_gauge
from jettop.model.timeline import SIGNIFICANT_DIGITS, Timeline
from jettop.model.units import counted, format_duration
from jettop.model.work import AMOUNTS, WorkloadResult

MOST_WITH_EVERY_METRIC = 100
_MAIN_METRICS = (TOTAL, "gpu.load_pct", "cpu.load_pct", "ram.used_mib", "heat.hottest_c")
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
    metrics = {name: spans.levels(view(timeline.columns[name])) for name in names}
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

    def levels(self, column: Values) -> Levels:
        values = column.astype(float)
        earlier = np.roll(values, 1)
        counts = np.isfinite(values + earlier)  # a step takes a reading at both ends
        if not counts.all():
            values[~counts] = earlier[~counts] = 0
        seconds = self._integral(counts, counts)
        seconds[seconds < _HAIR_S] = 0
        mean = self._integral(earlier, values) / positive(seconds)
        low, high = self._extreme(np.fmin, column), self._extreme(np.fmax, column)
        return Levels(low, mean.clip(low, high), high, seconds)

    def _integral(self, earlier: Values, values: Values) -> Values:
        rows = self._after
        sums = np.cumsum(np.add(earlier, values, dtype=float) * self._steps_s)[rows] / 2
        sums -= values[rows] * self._own_s + earlier[rows] * self._earlier_s
        return sums[1] - sums[0]

    def _extreme(self, pick: np.ufunc, column: Values) -> Values:
        """Any span is two of a power of two in length, so overlapping phases cost no more than others."""
        table, width = pick.reduceat(column, self._cuts), 1
        lengths, found = self._stops - self._firsts, np.empty(len(self._firsts))
        while width <= lengths.max():
            fits = lengths // width == 1
            found[fits] = pick(table[self._firsts[fits]], table[self._stops[fits] - width])
            table, width = pick(table[:-width], table[width:]), 2 * width
        return found


def entries(phases: Phases, workload: WorkloadResult | None, idle_w: float | None) -> list[dict[str, Any]]:
    """The `phases` of a summary's document."""
    power = phases.power
    columns = {
        "name": phases.names,
        "start_s": phases.edges_s[0].round(6).tolist(),
        "duration_s": phases.duration_s.round(6).tolist(),
        "covered_s": power.seconds.round(6).tolist(),
        "rough": phases.rough.tolist(),
        "energy_j": _listed(power.mean * power.seconds),
    }
    if idle_w is not None:
        columns["energy_above_idle_j"] = _listed(above_idle_j(idle_w, power.mean, power.seconds))
        each_j = above_idle_j(idle_w, power.mean, phases.duration_s / positive(phases.amounts[0]))
        columns["energy_above_idle_per_item_j"] = _listed(each_j)
    metrics: list[dict[str, Any]] = [{} for _ in phases.names]
    for name, levels in phases.metrics.items():
        for own, low, mean, high in zip(metrics, *map(_listed, levels[:3]), strict=True):
            if mean is not None:
                own[name] = {"min": low, "mean": mean, "max": high}
    return _rows(columns | {"metrics": metrics, "workload": _workloads(phases, workload)})


def _workloads(phases: Phases, whole: WorkloadResult | None) -> list[dict[str, Any] | None]:
    """Each has the labels of the whole, and its own figures. A phase without work has none."""
    has_work = (phases.amounts > 0).any(0)
    if whole is None or not has_work.any():
        return [None] * len(has_work)
    (items, ops, prompt_tokens, gigabytes), seconds = phases.amounts, phases.duration_s
    figures = {
        "items": items,
        "ops": ops,
        "prompt_tokens": prompt_tokens,
        "items_per_s": items / positive(seconds),
        "ops_per_s": ops / positive(seconds),
        "bandwidth_gb_s": gigabytes / positive(seconds),
        "energy_per_item_j": phases.power.mean * seconds / positive(items),
        "duration_s": seconds,
        "power_w": phases.power.mean,
    }
    labels = msgspec.json.decode(msgspec.json.encode(whole)) | {"latency_s": None}
    known = _rows({key: _listed(values) for key, values in figures.items() if labels[key] is not None})
    return [labels | own if worked else None for own, worked in zip(known, has_work.tolist(), strict=True)]


def _rows(columns: dict[str, Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _listed(values: Values) -> list[float | None]:
    """Rounded to the digits that readings have, with None for NaN."""
    decimals = SIGNIFICANT_DIGITS - 1 - np.floor(np.log10(np.fmax(abs(values), 1e-15)))
    up, down = 10 ** decimals.clip(min=0), 10 ** -decimals.clip(max=0)
    rounded = np.round(values * up / down) / up * down
    return list(np.where(np.isfinite(rounded), rounded, np.array(None)).tolist())
