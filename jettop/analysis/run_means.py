"""The figures of a row of the table of runs, each a mean over its repeats."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from jettop.analysis.energy import above_idle_j
from jettop.analysis.figures import figure_named
from jettop.analysis.schema import RunEntry

RATE, ENERGY, ABOVE_IDLE = "items_per_s", "energy_per_item_j", "energy_above_idle_per_item_j"
# Each with its name in a condition, so that a table and a gate agree on what is only a bound.
_OF_THE_LOG = {
    "duration_s": "duration_s",
    "energy_j": "energy_j",
    "hottest_c": "heat.hottest_c.max",
    "ram_used_mib": "ram.used_mib.max",
}
_OF_THE_WORK = {
    **{key: f"workload.{key}" for key in (RATE, ENERGY, "power_w")},
    **{f"latency_{rank}_s": f"workload.latency_s.{rank}" for rank in ("p50", "p95", "p99")},
}
# Beside work, a mean over the whole log would count the time spent loading it.
_WITHOUT_WORK = {
    "power_w": "power.total_w.mean",
    "gpu_load_pct": "gpu.load_pct.mean",
    "cpu_load_pct": "cpu.load_pct.mean",
}

_Values = dict[str, tuple[float, str]]  # each with its sign


class Mean(NamedTuple):
    """A mean over repeats, with the least and the most of them."""

    mean: float
    low: float
    high: float
    sign: str = ""  # ≥ or ≤ for a bound, and ~ for what may be off either way

    @property
    def spread(self) -> float:
        """Half of the range, as a share of the mean."""
        return (self.high - self.low) / 2 / self.mean if self.mean else 0.0


def means_of(repeats: Sequence[RunEntry]) -> dict[str, Mean]:
    """Of the figures that every repeat has."""
    each = [_values(run) for run in repeats]
    return {key: _mean([one[key] for one in each]) for key in each[0] if all(key in one for one in each)}


def _mean(signed: Sequence[tuple[float, str]]) -> Mean:
    values, signs = [value for value, _ in signed], {sign for _, sign in signed} - {""}
    return Mean(fmean(values), min(values), max(values), "~" if len(signs) > 1 else "".join(signs))


def _values(run: RunEntry) -> _Values:
    found: _Values = {}
    for key, name in (_OF_THE_LOG | (_OF_THE_WORK if run.workload else _WITHOUT_WORK)).items():
        if reading := figure_named(name).of(run):
            is_assumed = run.period_assumed and key in ("duration_s", "energy_j")
            found[key] = reading.value, "~" if is_assumed else reading.sign.strip()
    return found | dict(_shares(run)) | dict(_above_idle(run, found))


def _shares(run: RunEntry) -> Iterator[tuple[str, tuple[float, str]]]:
    if (work := run.workload) is None:
        return
    if (rated := run.ladder.get("flops.rated")) and work.engine == "gpu":
        if (measured := run.ladder.get("flops.measured")) is not None:
            yield "share_of_peak", (measured / rated, "≥" * work.at_least)
        elif (busy := run.ladder.get("flops.busy")) is not None and work.duration_s:
            yield "share_of_peak", (busy / rated, "≤")
    if run.bandwidth and run.bandwidth.peak_gb_s:
        yield "share_of_bandwidth", (run.bandwidth.gb_s / run.bandwidth.peak_gb_s, "≥" * bool(work.missed))


def _above_idle(run: RunEntry, found: _Values) -> Iterator[tuple[str, tuple[float, str]]]:
    if run.idle_w is None:
        return
    if run.energy and run.energy.mean_w and "energy_j" in found:
        joules, sign = found["energy_j"]
        yield (
            "energy_above_idle_j",
            (above_idle_j(run.idle_w, run.energy.mean_w, joules / run.energy.mean_w), sign),
        )
    if (work := run.workload) and work.power_w and work.items_per_s and ENERGY in found:
        yield ABOVE_IDLE, (above_idle_j(run.idle_w, work.power_w, 1 / work.items_per_s), found[ENERGY][1])
