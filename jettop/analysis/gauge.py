"""The gauge: the ladder from the rated peak down to what was measured, the memory's roof, and the caveats."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from math import nan
from typing import NamedTuple, Protocol

from jettop.analysis.setup import Setup, ShownWork
from jettop.model import facts as fact
from jettop.model.arithmetic import Values, known, or_else, positive, where
from jettop.model.facts import Facts
from jettop.model.metrics import BANDWIDTH, OPS_PER_S, describe
from jettop.model.units import counted, printable, three_digits

RUNGS = ("flops.rated", "flops.mode", "flops.clock", "flops.busy", "flops.measured")
# docs/reference/verdicts.md gives the reasons for these.
OVERSHOOT_RATIO = 1.05  # GR3D stops at 99%, and is read at other instants than the workload's count
OVERSHOOT_S = 3.0
OVERCLOCK_RATIO = 1.05  # a clock this far above a cap is no jitter


class Readings(Protocol):
    """A sample, columns by name, or the means of a window."""

    def get(self, name: str, default: float, /) -> Values: ...


class Caveat(NamedTuple):
    """A reason to read the gauge with care. An alarm means that something given to jettop is wrong."""

    text: str
    alarm: bool = False


OVERSHOOT = Caveat("Above its bound: wrong device, precision or op count, or DLA or CPU work", alarm=True)
ABOVE_MEMORY = Caveat("Above the memory's peak: wrong device, or a server on another machine", alarm=True)


class Bandwidth(NamedTuple):
    """The second roof: what the work had to read from memory, and the most that the power mode allows."""

    gb_s: float
    peak_gb_s: float

    @property
    def share(self) -> float:
        return self.gb_s / self.peak_gb_s


@dataclass(frozen=True)
class Gauge:
    """How much of the GPU one moment or stretch of time got. Every output shows this same value."""

    setup: Setup
    rungs: dict[str, float]  # operations per second, from the top down; only those that the data gives
    work: ShownWork
    caveats: tuple[Caveat, ...]  # the most pressing first
    bandwidth: Bandwidth | None = None  # where the work's bytes are counted

    @property
    def binding_roof(self) -> str | None:
        """`memory` or `compute`: the peak that the work would reach first, if it ran faster."""
        if not (self.bandwidth and self.bandwidth.gb_s and "flops.measured" in self.rungs):
            return None
        return "compute" if compute_share(self.rungs) > self.bandwidth.share else "memory"

    @property
    def precision(self) -> str:
        return self.setup.precision

    @property
    def headline(self) -> str | None:
        """The rung that says what was achieved: the measured one, or else the bound."""
        return next((name for name in ("flops.measured", "flops.busy") if name in self.rungs), None)

    @property
    def overshoot(self) -> bool:
        return OVERSHOOT in self.caveats

    def share(self, rung: str) -> float:
        """Of the rated peak, or of the highest rung where there is none."""
        return self.rungs[rung] / (self.rungs.get("flops.rated") or max(self.rungs.values()) or 1)

    @property
    def at_least(self) -> bool:
        return bool(self.work.uncounted or self.work.missed)

    def sign(self, rung: str) -> str:
        return describe(rung).metric.sign(partial_ops=self.at_least)

    def format(self, rung: str) -> str:
        return describe(rung).metric.format(self.rungs[rung], self.precision, partial_ops=self.at_least)

    def format_bandwidth(self) -> str:
        return f"{self.sign(BANDWIDTH)}{three_digits(self.bandwidth.gb_s)} GB/s" if self.bandwidth else ""


def gauge_of(readings: Readings, facts: Facts, setup: Setup, work: ShownWork, above_bound: bool) -> Gauge:
    """From derived readings. `above_bound` says that the measured rate has stayed over the busy bound."""
    rungs = {name: value for name in RUNGS if known(value := readings.get(name, nan))}
    # Unlike the busy bound, which is noisy, the rated peak needs no seconds to be sure of.
    above_rated = rungs.get("flops.measured", nan) > rungs.get("flops.rated", nan) * OVERSHOOT_RATIO
    bandwidth = Bandwidth(readings.get(BANDWIDTH, nan), float(peak_gb_s(readings, setup)))
    server_note = facts.get(fact.SERVER_NOTE)
    caveats = (
        *_contradiction(readings, setup),
        *([OVERSHOOT] if above_bound or above_rated else []),
        *([ABOVE_MEMORY] if bandwidth.share > OVERSHOOT_RATIO else []),
        *([Caveat(printable(server_note))] if server_note else []),
        *_work_left_out(work, setup),
        *(_looseness(rungs, facts, setup) if "flops.rated" in rungs else ()),
        *_clusters_off(readings, setup),
    )
    return Gauge(setup, rungs, work, caveats, bandwidth if known(bandwidth.share) else None)


def compute_share(readings: Readings) -> Values:
    """The measured rate, out of the peak that the power mode allows."""
    peak = or_else(readings.get("flops.mode", nan), readings.get("flops.rated", nan))
    return readings.get("flops.measured", nan) / positive(peak)


def emc_cap_mhz(readings: Readings, setup: Setup) -> Values:
    return or_else(readings.get("emc.cap_mhz", nan), setup.mode.emc_mhz if setup.mode else nan)


def peak_gb_s(readings: Readings, setup: Setup) -> Values:
    """The memory's bandwidth at the mode's cap, or else at its top clock."""
    if setup.spec is None:
        return nan
    cap_mhz = emc_cap_mhz(readings, setup)
    return where(cap_mhz > 0, cap_mhz, setup.spec.emc_mhz) * setup.spec.bytes_per_emc_clock / 1000


def mode_limits(readings: Readings, setup: Setup) -> tuple[Values, Values]:
    """Active SMs and the clock cap. The board's own readings outrank the table, but not the user."""
    sms, cap_mhz = (setup.mode.sm_count, setup.mode.gpu_mhz) if setup.mode else (nan, nan)
    if setup.mode and setup.mode_chosen:
        return sms, cap_mhz
    return or_else(readings.get("gpu.sm_count", nan), sms), or_else(readings.get("gpu.cap_mhz", nan), cap_mhz)


def counted_sms(readings: Readings, setup: Setup) -> Values:
    """The active SMs, or else the most that can be. A row without a clock says nothing of its clusters."""
    most: Values = setup.spec.sm_count if setup.spec else nan
    if setup.cluster_sms:
        most = where(readings.get("gpu.clock_mhz", nan) > 0, setup.cluster_sms, most)
    return or_else(mode_limits(readings, setup)[0], most)


def ladder(readings: Readings, setup: Setup) -> dict[str, Values]:
    """A rung that the data cannot give is NaN, and those below build on the nearest one above."""
    spec, unit = setup.spec, setup.unit
    ops_per_s = readings.get(OPS_PER_S, nan)
    measured = {"flops.measured": ops_per_s} if setup.measures_work and ops_per_s is not nan else {}
    if spec is None or unit is None:
        return measured
    cap_mhz = mode_limits(readings, setup)[1]
    ops_per_mhz = counted_sms(readings, setup) * unit.ops_per_sm_clock * 1e6
    clock_mhz = readings.get("gpu.clock_mhz", nan)
    # Clock and load are not read at one instant, so a GPU that reads 0 MHz may still have been busy.
    busy_mhz = where(clock_mhz > 0, clock_mhz, or_else(cap_mhz, spec.gpu_mhz))
    return {
        "flops.rated": spec.sm_count * unit.ops_per_sm_clock * spec.gpu_mhz * 1e6,
        "flops.mode": ops_per_mhz * cap_mhz,
        "flops.clock": ops_per_mhz * clock_mhz,
        "flops.busy": ops_per_mhz * busy_mhz * readings.get("gpu.load_pct", nan) / 100,
        **measured,
    }


def exceeds_bound(readings: Readings) -> Values:
    """Whether the measured rate is above the lowest of the rungs that bound it."""
    bound = reduce(or_else, (readings.get(name, nan) for name in reversed(RUNGS[:-1])))
    return readings.get("flops.measured", nan) > bound * OVERSHOOT_RATIO


def _contradiction(readings: Readings, setup: Setup) -> list[Caveat]:
    """The GPU did what the module or the chosen mode cannot, which turns the ladder over."""
    mhz, sms = readings.get("gpu.clock_mhz", nan), readings.get("gpu.sm_count", nan)
    for limits, option in ((setup.spec, "--device"), (setup.mode if setup.mode_chosen else None, "--mode")):
        if limits and mhz > limits.gpu_mhz * OVERCLOCK_RATIO:
            text = f"The GPU ran at {mhz:.0f} MHz, above {printable(limits.name)}'s cap"
        elif limits and sms > limits.sm_count:
            text = f"The GPU has {counted(sms, 'SM')} on, more than {printable(limits.name)}"
        else:
            continue
        return [Caveat(f"{text}; check {option}", alarm=True)]
    return []


def _clusters_off(readings: Readings, setup: Setup) -> Iterator[Caveat]:
    if setup.spec and setup.cluster_sms and not known(mode_limits(readings, setup)[0]):
        sms = f"{setup.cluster_sms} of {setup.spec.sm_count} SMs"
        yield Caveat(f"A GPU cluster never ran, so at most {sms} are on")


def _work_left_out(work: ShownWork, setup: Setup) -> Iterator[Caveat]:
    if work.engine != "gpu":
        engine = printable(work.engine.upper())
        yield Caveat(f"The workload runs on the {engine}, so its work is not on the GPU's ladder")
    elif work.precision not in (None, setup.precision):
        precision = printable(str(work.precision).upper())
        yield Caveat(f"The workload reports in {precision}, so this is only a bound")
    if work.missed:
        yield Caveat(f"Counts are lower bounds: {printable(work.missed)}")
    if work.uncounted:
        yield Caveat(f"Not counted: {printable(work.uncounted)}; run --ops-per-item gives a count")
    if work.others:
        yield Caveat(f"Not added, as in another precision or engine: {printable(work.others)}")


def _looseness(rungs: dict[str, float], facts: Facts, setup: Setup) -> Iterator[Caveat]:
    is_bound = "flops.busy" in rungs and "flops.measured" not in rungs
    lacking = {"GPU clock": "flops.clock", "power mode": "flops.mode"}
    unknown = [what for what, rung in lacking.items() if rung not in rungs and is_bound]
    reasons = [f"no {' or '.join(unknown)}"] if unknown else []
    if setup.spec and setup.spec is not setup.device:
        reasons.append(f"peak of {printable(setup.spec.name)}")
    if reasons:
        yield Caveat(f"Loose bound: {'; '.join(reasons)}")
    if "flops.busy" not in rungs:
        yield Caveat("No GPU load was read, so there is no busy bound")
    elif "flops.clock" not in rungs and facts.get(fact.why_missing("gpu.clock_mhz")) == fact.NEEDS_ROOT:
        yield Caveat("tegrastats needs root to give the GPU clock")
