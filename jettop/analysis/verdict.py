"""Why the GPU does no more than it does. The same rules judge one row and a million."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from math import nan
from typing import NamedTuple

from jettop.analysis.derived import emc_busy_mhz
from jettop.analysis.gauge import OVERCLOCK_RATIO, compute_share, emc_cap_mhz, mode_limits
from jettop.analysis.setup import Setup
from jettop.analysis.windows import WINDOW_S, Band, BulkWindows, Means, Window
from jettop.model.arithmetic import Values, greater, known, or_else, positive, where
from jettop.model.metrics import BANDWIDTH, BANDWIDTH_PCT, FAN_STALLED
from jettop.model.units import printable

CAPPED_SHARE = 0.95  # a mode that allows less of the rated peak than this is a cap
SAME_CLOCK_SHARE = 0.03  # measured clocks read up to 2% under their nominal step

_LONGEST_MODE_NAME = 14

# docs/reference/verdicts.md gives the evidence for each threshold.
GPU_WORKING_PCT = Band(15, 10)
GPU_BUSY_PCT = Band(85, 70)
CORE_SATURATED_PCT = Band(90, 80)
EMC_SATURATED_PCT = Band(65, 55)
WEIGHTS_BIND_PCT = Band(40, 33)
CLOCK_SHORTFALL_PCT = Band(20, 12)
ABOVE_THROTTLE_POINT_C = Band(-1, -3)


@dataclass(frozen=True)
class Finding:
    """One of the verdicts that jettop can reach, and how it words its evidence."""

    kind: str
    title: str
    evidence: Callable[[Window, Setup], str] = field(repr=False)
    alarm: bool = False


class Advice(NamedTuple):
    """What to change about a verdict. With its command, it is a line of at most 70 characters."""

    remedy: str  # one of a few words, such as `mode` or `precision`
    text: str
    gain: float | None = None  # the upper bound that the text gives
    command: str = ""  # what follows `jettop set`, where that makes the change

    def __str__(self) -> str:
        return f"{self.text}: jettop set {self.command}" if self.command else self.text


@dataclass(frozen=True)
class Verdict:
    """What limits the GPU at one moment, with the readings that show it."""

    kind: str
    title: str
    evidence: str
    alarm: bool
    advice: Advice | None = None

    def __str__(self) -> str:
        return f"{self.title}: {self.evidence}"


def judge(window: Window, setup: Setup) -> Finding | None:
    """None where the data cannot give a verdict."""
    return next((finding for finding, applies in _rules(window, setup) if applies), None)


def judge_rows(windows: BulkWindows, setup: Setup) -> Values:
    """What `judge` finds for each row, as its place in FINDINGS."""
    import numpy as np

    found, conditions = zip(*_rules(windows, setup), strict=True)
    return windows.for_rows(np.select(conditions, [np.uint8(FINDINGS.index(each)) for each in found]))


def _rules(window: Window, setup: Setup) -> Iterator[tuple[Finding | None, Values]]:
    """Findings with their conditions. The first that applies is the verdict."""
    throttling, stalled = window.get("heat.throttling"), window.throughout(FAN_STALLED)
    yield THROTTLING_WITHOUT_FAN, (throttling > 0) & stalled
    yield STALLED_FAN, stalled
    yield THROTTLING, throttling > 0
    hot = window.reaches(lambda at: -at.get("heat.headroom_c"), ABOVE_THROTTLE_POINT_C)
    yield LIKELY_THROTTLING, hot & _no(known(throttling))

    has_load = known(window.get("gpu.load_pct"))
    working = window.reaches(lambda at: at.get("gpu.load_pct"), GPU_WORKING_PCT)
    core_full = window.reaches(lambda at: at.get("cpu.busiest_pct"), CORE_SATURATED_PCT)
    memory_full = window.reaches(lambda at: _emc_use_pct(at, setup), EMC_SATURATED_PCT)
    reads_weights = window.reaches(_binding_bandwidth_pct, WEIGHTS_BIND_PCT)
    yield IDLE, has_load & _no(working | core_full | memory_full | reads_weights)
    yield OVER_CURRENT, window.get("overcurrent.new_count") > 0
    yield MEMORY_BOUND, reads_weights
    yield LIKELY_MEMORY_BOUND, memory_full
    yield None, _no(has_load)

    waiting = _no(window.reaches(lambda at: at.get("gpu.load_pct"), GPU_BUSY_PCT))
    yield CPU_BOUND, waiting & core_full
    yield PARTLY_BUSY, waiting

    has_cap = known(mode_limits(window, setup)[1])
    slow = window.reaches(lambda at: _clock_shortfall_pct(at, setup), CLOCK_SHORTFALL_PCT)
    above_cap = _clock_shortfall_pct(window, setup) < 100 - 100 * OVERCLOCK_RATIO
    capped = (_mode_share(window, setup) < CAPPED_SHARE) & _no(above_cap)
    yield LOW_CLOCK, slow & has_cap
    yield CAPPED, capped & has_cap & known(window.get("gpu.clock_mhz"))
    yield LIKELY_CAPPED, capped | _at_a_mode_cap(window, setup)
    yield LIKELY_LOW_CLOCK, slow
    yield GPU_BUSY, True


def _no(condition: Values) -> Values:
    return condition ^ True  # `not` refuses an array, and `~` turns a bool into a number


# What the rules look at: window means, set against the limits of the module and the mode.


class _Tops(NamedTuple):
    sm_count: float = nan
    gpu_mhz: float = nan
    emc_mhz: float = nan


def _tops(setup: Setup) -> _Tops:
    """Of the likeliest module. The gauge takes the fastest, to stay a bound; a verdict would be misled."""
    device = setup.device
    return _Tops(device.sm_count, device.gpu_mhz, device.emc_mhz) if device else _Tops()


def working_mhz(window: Means) -> Values:
    """The GPU clock while it worked: the low clock of an idle moment holds nothing back."""
    return window.weighted("gpu.clock_mhz", by="gpu.load_pct")


def is_same_clock(measured_mhz: Values, nominal_mhz: float) -> Values:
    return abs(measured_mhz - nominal_mhz) <= nominal_mhz * SAME_CLOCK_SHARE


def _gpu_ceiling_mhz(window: Window, setup: Setup) -> Values:
    return or_else(mode_limits(window, setup)[1], _tops(setup).gpu_mhz)


def _clock_shortfall_pct(window: Window, setup: Setup) -> Values:
    return 100 - 100 * working_mhz(window) / positive(_gpu_ceiling_mhz(window, setup))


def _mode_share(window: Window, setup: Setup) -> Values:
    """How much of the rated peak the power mode allows; all of it where nothing says otherwise."""
    top = _tops(setup)
    sms = or_else(mode_limits(window, setup)[0], top.sm_count)
    return sms * _gpu_ceiling_mhz(window, setup) / (top.sm_count * top.gpu_mhz)


def _at_a_mode_cap(window: Window, setup: Setup) -> Values:
    """Whether the mode is unknown, and the clock sits just where one of the module's modes would hold it."""
    clock, cap = working_mhz(window), mode_limits(window, setup)[1]
    modes = setup.device.modes if setup.device else ()
    top_mhz = _tops(setup).gpu_mhz
    found = False
    for mhz in {mode.gpu_mhz for mode in modes if mode.gpu_mhz < top_mhz * CAPPED_SHARE}:
        found = found | is_same_clock(clock, mhz)
    return found & (cap != cap)


def _emc_use_pct(window: Window, setup: Setup) -> Values:
    """EMC load, out of what its cap allows: a high load at an idle clock is no limit.

    Without a cap, a clock of half the top one or more is taken to be it, and without a clock the top one.
    """
    clock, top = window.get("emc.clock_mhz"), _tops(setup).emc_mhz
    ceiling = greater(clock, or_else(emc_cap_mhz(window, setup), where(known(clock), top / 2, top)))
    return 100 * emc_busy_mhz(window) / positive(ceiling)


def _binding_bandwidth_pct(window: Window) -> Values:
    """The counted bandwidth's share of its peak, unless the operations are nearer to theirs."""
    share_pct = window.get(BANDWIDTH_PCT)
    return share_pct if share_pct is nan else where(100 * compute_share(window) > share_pct, nan, share_pct)


# The findings, and their evidence in words.


def _gpu(window: Window) -> str:
    return f"GPU is {window.get('gpu.load_pct'):.0f}% busy"


def _throttled(window: Window, _: Setup) -> str:
    hottest = window.get("heat.hottest_c")
    return "the clocks are held down" + (f" at {hottest:.0f}°C" if known(hottest) else "")


def _stalled(window: Window, _: Setup) -> str:
    hottest = window.get("heat.hottest_c")
    return "it is driven but does not turn" + (f", at {hottest:.0f}°C" if known(hottest) else "")


def _too_hot(window: Window, _: Setup) -> str:
    headroom = window.get("heat.headroom_c")
    return f"{abs(headroom):.1f}°C {'under' if headroom > 0 else 'over'} the throttle point"


def _over_current(window: Window, _: Setup) -> str:
    watts = window.get("power.total_w")
    return f"new alarms in the last {WINDOW_S:.0f} s" + (f", drawing {watts:.1f} W" if known(watts) else "")


def _gpu_and_core(window: Window, _: Setup) -> str:
    core = window.get("cpu.busiest_pct")
    return _gpu(window) + (f", and the busiest core {core:.0f}%" if known(core) else "")


def _traffic(window: Window, setup: Setup) -> str:
    """What stands for the EMC's load where only its activity is known."""
    rate = window.get("emc.bandwidth_gb_s")
    limit = "the mode's cap" if known(emc_cap_mhz(window, setup)) else "the peak"
    subject = f"{rate:.1f} GB/s" if known(rate) else "traffic"
    return f"{subject} is {_emc_use_pct(window, setup):.0f}% of {limit}"


def _emc(window: Window, setup: Setup) -> str:
    load, clock = window.get("emc.load_pct"), window.get("emc.clock_mhz")
    if not (known(load) and known(clock)):
        return _traffic(window, setup)
    top = or_else(emc_cap_mhz(window, setup), _tops(setup).emc_mhz)
    at = "its top clock" if clock >= top * (1 - SAME_CLOCK_SHARE) else f"{clock:.0f} MHz"
    return f"EMC is {load:.0f}% busy at {at}"


def _weights(window: Window, _: Setup) -> str:
    gb_s, share_pct = window.get(BANDWIDTH), window.get(BANDWIDTH_PCT)
    return f"the model reads {gb_s:.0f} GB/s, {share_pct:.0f}% of the memory's bandwidth"


def _core(window: Window, _: Setup) -> str:
    core, gpu = window.get("cpu.busiest_pct"), window.get("gpu.load_pct")
    return f"a core is {core:.0f}% busy while the GPU waits {100 - gpu:.0f}% of the time"


def _mode_cap(window: Window, setup: Setup) -> str:
    share = _mode_share(window, setup)
    if setup.device and setup.device is not setup.spec:  # the ladder shows another module's peak
        return f"it allows {share:.0%} of {printable(setup.device.name)}'s peak"
    name = printable(setup.mode_name or "")
    return f"{name if 0 < len(name) <= _LONGEST_MODE_NAME else 'it'} allows {share:.0%} of the peak"


def _inferred_cap(window: Window, setup: Setup) -> str:
    return (_clock if _at_a_mode_cap(window, setup) else _mode_cap)(window, setup)


def _clock(window: Window, setup: Setup) -> str:
    ceiling = _gpu_ceiling_mhz(window, setup)
    return f"{_gpu(window)} at {working_mhz(window):.0f} of {ceiling:.0f} MHz"


def _busy(window: Window, _: Setup) -> str:
    clock, emc, rate = working_mhz(window), window.get("emc.load_pct"), window.get("emc.bandwidth_gb_s")
    at = f" at {clock:.0f} MHz" if known(clock) else ""
    traffic = f", moving {rate:.1f} GB/s" if known(rate) else "; EMC load is unknown"
    memory = f", and EMC {emc:.0f}%" if known(emc) else traffic
    return f"at work {window.get('gpu.load_pct'):.0f}% of the time{at}{memory}"


THROTTLING = Finding("throttling", "Thermal throttling", _throttled, alarm=True)
THROTTLING_WITHOUT_FAN = Finding("throttling", "Thermal throttling, fan stalled", _throttled, alarm=True)
STALLED_FAN = Finding("fan_stalled", "Fan stalled", _stalled, alarm=True)
LIKELY_THROTTLING = Finding("throttling", "Likely thermal throttling", _too_hot, alarm=True)
IDLE = Finding("idle", "Idle", _gpu_and_core)
OVER_CURRENT = Finding("over_current", "Over-current", _over_current, alarm=True)
MEMORY_BOUND = Finding("memory_bound", "Memory-bound", _weights)
LIKELY_MEMORY_BOUND = Finding("memory_bound", "Likely memory-bound", _emc)
CPU_BOUND = Finding("cpu_bound", "Likely CPU-bound", _core)
PARTLY_BUSY = Finding("partly_busy", "Partly busy", _gpu_and_core)
CAPPED = Finding("mode_capped", "Capped by the power mode", _mode_cap)
LIKELY_CAPPED = Finding("mode_capped", "Likely capped by the power mode", _inferred_cap)
LOW_CLOCK = Finding("low_clock", "Clock below its cap", _clock)
LIKELY_LOW_CLOCK = Finding("low_clock", "Clock likely below its cap", _clock)
GPU_BUSY = Finding("gpu_busy", "GPU busy", _busy)
FINDINGS = (
    None, THROTTLING, LIKELY_THROTTLING, IDLE, OVER_CURRENT, MEMORY_BOUND, LIKELY_MEMORY_BOUND, CPU_BOUND,
    PARTLY_BUSY, CAPPED, LIKELY_CAPPED, LOW_CLOCK, LIKELY_LOW_CLOCK, GPU_BUSY, THROTTLING_WITHOUT_FAN,
    STALLED_FAN,
)  # fmt: skip
