"""Energy: power summed over time. A step counts only between two readings with no break between them."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache

from jettop.analysis.columns import steps_s, view
from jettop.model.arithmetic import Values, known
from jettop.model.metrics import TOTAL, describe
from jettop.model.timeline import Timeline


class EnergyMeter:
    """Running totals for total power and each rail: the joules, and the seconds that they cover."""

    def __init__(self) -> None:
        self.joules: dict[str, float] = {}
        self.seconds: dict[str, float] = {}
        self._watts: dict[str, float] = {}
        self._time_s = 0.0

    def mean_w(self, name: str = TOTAL) -> float | None:
        return self.joules[name] / self.seconds[name] if self.seconds.get(name) else None

    def add(self, time_s: float, readings: Mapping[str, float], after_break: bool) -> None:
        """Count in the step that ends with one more row."""
        watts = {name: readings[name] for name in filter(is_power, readings) if known(readings[name])}
        step_s = time_s - self._time_s
        for name in () if after_break else watts.keys() & self._watts.keys():
            self._count(name, _step_j(self._watts[name], watts[name], step_s), step_s)
        self._watts, self._time_s = watts, time_s

    def add_rows(self, timeline: Timeline, shares: Values = 1.0, names: tuple[str, ...] = ()) -> EnergyMeter:
        """Count in every step of a timeline with NumPy, or that share of each."""
        steps = steps_s(timeline)
        steps *= shares
        seconds = steps[1:]
        for name in filter(is_power, timeline.columns.keys() & (names or timeline.columns)):
            self._count(name, *_totals(view(timeline.columns[name]), seconds))
        self._watts = {name: column[-1] for name, column in timeline.columns.items() if is_power(name)}
        self._time_s = timeline.time_s[-1]
        return self

    def _count(self, name: str, joules: float, seconds: float) -> None:
        if seconds and joules == joules:
            self.joules[name] = self.joules.get(name, 0.0) + joules
            self.seconds[name] = self.seconds.get(name, 0.0) + seconds


@lru_cache(maxsize=4096)
def is_power(name: str) -> bool:
    return describe(name).metric.name in (TOTAL, "rail.{rail}_w")


def above_idle_j(idle_w: float, mean_w: Values, seconds: Values) -> Values:
    return (mean_w - idle_w) * seconds


def _totals(watts: Values, seconds: Values) -> tuple[float, float]:
    """The joules and the seconds of the steps that have a reading at both ends."""
    import numpy as np

    joules = _step_j(watts[:-1], watts[1:], seconds)
    counted = np.isfinite(joules)
    return float(joules.sum(where=counted)), float(seconds.sum(where=counted))


def _step_j(watts_before: Values, watts_after: Values, step_s: Values) -> Values:
    return (watts_before + watts_after) / 2 * step_s
