"""Each metric's extremes, percentiles and mean over time."""

from __future__ import annotations

from math import inf
from typing import NamedTuple

import numpy as np

from jettop.analysis.columns import steps_s, views
from jettop.analysis.energy import EnergyMeter, is_power
from jettop.model.arithmetic import Values
from jettop.model.metrics import (
    TOTAL,
    describe,
    in_order,
    is_of_the_gauge,
)
from jettop.model.timeline import Timeline, round_float32
from jettop.model.work import WorkloadResult

SLIVER = 0.01  # of a step: no more than the error in timing a workload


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


def _weights_s(timeline: Timeline, shares: Values) -> Values:
    """The time that each row stands for in a mean: that share of the step before it.

    The first row after a break takes the weight of the next, so evenly spaced rows all weigh the same.
    """
    weights = steps_s(timeline) * shares
    firsts = np.array([0, *timeline.breaks])
    firsts = firsts[firsts + 1 < len(weights)]
    weights[firsts] = weights[firsts + 1]
    return weights


def _statistics_of(values: Values, weights: Values, typical: Values = None) -> Statistics | None:
    """None if there is no reading. The extremes and percentiles are of the `typical` rows, if given."""
    if len(values) and -inf < (least := values.min()) == values.max() < inf:  # as many a clock or total is
        return Statistics(*[round_float32(least)] * 5)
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


def metric_statistics(
    timeline: Timeline, meter: EnergyMeter, shares: Values, gauged: Values
) -> dict[str, Statistics]:
    """The gauge's metrics cover the `gauged` rows, with that share of each step; the rest cover all."""
    found, columns = {}, views(timeline)
    weights = _weights_s(timeline, 1.0)
    gauged_weights = weights if shares.min() == 1 else _weights_s(timeline, shares)[gauged]
    filled = shares[gauged] > 1 - SLIVER  # a row in which work began or ended has only a part of its rate
    for name in in_order(columns):
        if is_of_the_gauge(name):
            figures = _statistics_of(
                columns[name][gauged], gauged_weights, filled if 0 < filled.sum() < len(filled) else None
            )
        else:
            figures = _statistics_of(columns[name], weights)
        if figures and is_power(name) and (watts := meter.mean_w(name)) is not None:
            figures = figures.with_mean(watts)  # so that it is the energy over the time
        if figures:
            found[name] = figures
    return found


def while_working(
    timeline: Timeline, workload: WorkloadResult | None, shares: Values, gauged: Values
) -> dict[str, Statistics]:
    """The main metrics over the time in which the workload ran. Empty if it ran throughout."""
    if not (workload and workload.duration_s) or shares[1:].all():
        return {}
    columns, weights = views(timeline), _weights_s(timeline, shares)[gauged]
    found = {
        name: figures
        for name in in_order(columns)
        if not describe(name).metric.detail and (figures := _statistics_of(columns[name][gauged], weights))
    }
    if TOTAL in found and workload.power_w:
        found[TOTAL] = found[TOTAL].with_mean(workload.power_w)
    return found
