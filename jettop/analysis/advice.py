"""What to change about a verdict, with the most that it could gain. See docs/reference/verdicts.md."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from math import ceil, inf, nan
from typing import NamedTuple

from jettop.analysis.derived import FAN_DRIVEN_PCT
from jettop.analysis.gauge import emc_cap_mhz, mode_limits
from jettop.analysis.setup import Setup
from jettop.analysis.verdict import (
    CORE_SATURATED_PCT,
    GPU_BUSY_PCT,
    GPU_WORKING_PCT,
    SAME_CLOCK_SHARE,
    THROTTLING_WITHOUT_FAN,
    Advice,
    Finding,
    is_same_clock,
    working_mhz,
)
from jettop.analysis.windows import Means
from jettop.model import facts as fact
from jettop.model.arithmetic import known, or_else
from jettop.model.facts import Facts
from jettop.model.metrics import BANDWIDTH_PCT, describe, slug
from jettop.model.units import printable
from jettop.specs.catalogue import mode_named
from jettop.specs.formats import bytes_per_value
from jettop.specs.peaks import gpu_unit
from jettop.specs.schema import Device, Mode

_WORTH_SAYING = 1.05
_MOST_FROM_KERNELS = 10  # work that is further under its bound is not held back by arithmetic
_Q4_BITS = 4.5  # for each weight, with its scales; under that, models lose much of their quality
_LOWER_PRECISIONS = ("fp32", "fp16", "fp8", "int8", "fp4")  # the steps that frameworks offer
_FULL_DUTY_PCT = 95
_FANS = 4
_LONGEST_PROCESS_NAME = 15  # the kernel's own limit

# Each sample of a live board asks the same of the spec.
_mode_named = lru_cache(maxsize=256)(mode_named)
_gpu_unit = lru_cache(maxsize=256)(gpu_unit)


class _Case(NamedTuple):
    """A finding, with its readings taken as those of one module, or of an unknown one."""

    finding: Finding
    means: Means
    setup: Setup
    facts: Facts
    device: Device | None


def advise(finding: Finding, means: Means, setup: Setup, facts: Facts) -> Advice | None:
    """`means` cover the time that the finding does. None where there is nothing to change.

    Where the modules that fit would get different advice, it is that for an unknown module.
    """
    if (rule := _RULES.get(finding.kind)) is None:
        return None

    def advice_for(device: Device | None) -> Advice | None:
        own = setup
        if device is not setup.spec and setup.mode_name:
            own = replace(setup, mode=_mode_named(device, setup.mode_name) if device else None)
        return rule(_Case(finding, means, own, facts, device))

    each = set(map(advice_for, setup.identity.candidates))
    return each.pop() if len(each) == 1 else advice_for(None)


def _gain(ratio: float) -> float | None:
    """Rounded up to a tenth, so that it stays a bound. None if it is unknown or too small to matter."""
    return ceil(ratio * 10 - 1e-3) / 10 if _WORTH_SAYING <= ratio < inf else None


def _over(top: float, bottom: float) -> float:
    return top / bottom if bottom > 0 else nan


# The power mode.


@lru_cache(maxsize=64)
def _modes(device: Device, listed: str | None) -> dict[Mode, str]:
    """The module's modes that the board lists, fastest first, each with the board's name for it."""
    found = {mode: name for name in fact.mode_names(listed or "") if (mode := mode_named(device, name))}
    modes = sorted(device.modes, key=lambda mode: (*_speed(mode), mode.cpu_cores or inf), reverse=True)
    return {mode: found.get(mode, mode.name) for mode in modes if listed is None or mode in found}


def _speed(mode: Mode) -> tuple[float, float]:
    return mode.sm_count * mode.gpu_mhz, mode.emc_mhz


def _offered(case: _Case) -> dict[Mode, str]:
    return _modes(case.device, case.facts.get(fact.POWER_MODES)) if case.device else {}


def _to_mode(case: _Case, mode: Mode, words: str, gain: float | None = None) -> Advice:
    name = _offered(case)[mode]
    return Advice("mode", f"{printable(name)} {words}", gain, f"mode {slug(name).removeprefix('mode_')}")


def _faster_mode(case: _Case) -> Advice | None:
    if case.device is None:
        return Advice("mode", "A faster mode may help (--device gives the gain)", command="mode")
    sms, cap_mhz = mode_limits(case.means, case.setup)
    if not known(cap_mhz):
        clock_mhz, possible = working_mhz(case.means), (m for m in case.device.modes if _could_be(m, case))
        fitting = [mode for mode in possible if is_same_clock(or_else(clock_mhz, mode.gpu_mhz), mode.gpu_mhz)]
        if not (fitting or sms < case.device.sm_count):
            return _locked_clocks(case)
        slowest = min(fitting, key=_speed, default=None)
        sms, cap_mhz = (slowest.sm_count, slowest.gpu_mhz) if slowest else (sms, clock_mhz)
    fastest = next(iter(_offered(case)), None)
    if fastest is None or fastest == case.setup.mode:
        return _less_work(case)
    if not known(sms):  # a mode of the owner's own may gate as many as any other
        sms = min(mode.sm_count for mode in case.device.modes)
    gain = _gain(_over(_speed(fastest)[0], sms * cap_mhz))
    return _to_mode(case, fastest, f"is up to {gain}× as fast", gain) if gain else _less_work(case)


def _could_be(mode: Mode, case: _Case) -> bool:
    """For a log that does not state its mode: whether the clock, the SMs and the cores on allow this one."""
    return not (
        working_mhz(case.means) > mode.gpu_mhz * (1 + SAME_CLOCK_SHARE)
        or abs(case.means.get("gpu.sm_count") - mode.sm_count) > 0.5
        or len(_core_loads(case)) > (mode.cpu_cores or inf)
    )


def _lower_mode(case: _Case) -> Advice:
    now = case.setup.mode
    if now is None:
        return Advice("power", "Check the power supply, or use a mode that draws less")
    if lower := next((mode for mode in _offered(case) if _speed(mode) < _speed(now)), None):
        return _to_mode(case, lower, "draws less power")
    return Advice("power", "Check the power supply and its cable")


# Clocks and heat.


def _clock_room(case: _Case) -> float:
    """How many times faster the GPU's clock may run: up to the mode's cap, or else the module's top."""
    top_mhz = or_else(mode_limits(case.means, case.setup)[1], case.device.gpu_mhz if case.device else nan)
    return _over(top_mhz, working_mhz(case.means))


def _locked_clocks(case: _Case) -> Advice:
    if case.facts.get(fact.CLOCKS_LOCKED) == "yes":
        return Advice("power", "The clocks are locked already; check the power supply and cooling")
    gain = _gain(_clock_room(case))
    text = f"Locked clocks run the GPU up to {gain}× as fast" if gain else "Locked clocks may be faster"
    return Advice("clocks", text, gain, "clocks on")


def _cooling(case: _Case) -> Advice:
    # The low clock of a GPU that often waits is the governor's doing, and no cooling would raise it.
    is_busy = case.means.get("gpu.load_pct") >= GPU_BUSY_PCT.leave
    gain = _gain(_clock_room(case)) if is_busy and case.finding.kind == "throttling" else None
    regain = f" for up to {gain}× the speed" if gain else ""
    if case.finding.kind == "fan_stalled" or case.finding is THROTTLING_WITHOUT_FAN:
        return Advice("fan", f"Free or replace the fan{regain}", gain)
    duties = _fan_duties(case)
    if any(duty < _FULL_DUTY_PCT for duty in duties):
        return Advice("fan", f"Run the fan at full{regain}", gain, "fan 100")
    text = "The fan is at full; improve the airflow" if duties else "Cool the module better"
    return Advice("cooling", text + regain, gain)


def _fan_duties(case: _Case) -> list[float]:
    """A header that is driven, and whose tachometer has never turned, has no fan on it."""
    duties = {str(fan): case.means.get(f"fan.{fan}.duty_pct") for fan in range(_FANS)}
    has_turned = case.setup.tachometers
    return [d for fan, d in duties.items() if known(d) and (has_turned.get(fan, True) or d <= FAN_DRIVEN_PCT)]


# A GPU that waits.


def _gain_if_fed(case: _Case) -> float | None:
    """It could work all of the time. A GPU that hardly works gives nothing to go by."""
    load_pct = case.means.get("gpu.load_pct")
    return _gain(100 / load_pct) if load_pct >= GPU_WORKING_PCT.leave else None


def _more_input(case: _Case) -> Advice:
    gain = _gain_if_fed(case)
    end = f" for up to {gain}× the work at this clock" if gain else ", so that the GPU waits less"
    return Advice("input", f"Batch or overlap the input{end}", gain)


def _core_loads(case: _Case) -> dict[str, float]:
    loads = {name: case.means.get(name) for name in case.setup.core_loads}
    return {name: load for name, load in loads.items() if known(load)}


def _less_cpu(case: _Case) -> Advice:
    loads = _core_loads(case)
    full = [name for name, load in loads.items() if load >= CORE_SATURATED_PCT.leave]
    is_all = len(full) == len(loads) > 1
    # A thread that moves from core to core leaves none of them full on average.
    place = "the CPU" if is_all else f"core {describe(max(full, key=loads.__getitem__)).part}" if full else ""
    process = printable(case.facts.get(fact.BUSIEST_PROCESS, "")[:_LONGEST_PROCESS_NAME])
    what = f"{place} ({process})" if place and process else place or process or "the busiest core"
    if gain := _gain_if_fed(case):
        return Advice("cpu", f"Take work off {what} for up to {gain}× the GPU time", gain)
    return Advice("cpu", f"Move work from {what} to {'' if is_all else 'other cores or '}the GPU")


# The work itself.


def _lower_precision(case: _Case) -> tuple[str, str, float] | None:
    """The workload's own precision, the next one down whose rate is verified, and the ratio of their rates.

    The gauge's precision may be a mere default. A language model's is not the user's to choose.
    """
    facts, device, now = case.facts, case.device, case.facts.get(fact.WORKLOAD_PRECISION)
    if not (device and now) or fact.WORKLOAD_ENGINE in facts or facts.get(fact.WORKLOAD_UNIT) == "tokens":
        return None
    if unit := _gpu_unit(device, now, False):
        for lower in _LOWER_PRECISIONS:
            faster = _gpu_unit(device, lower, False)
            is_lower = bytes_per_value(lower) < bytes_per_value(now)
            if is_lower and faster and faster.verified and faster.ops_per_sm_clock > unit.ops_per_sm_clock:
                return now, lower, faster.ops_per_sm_clock / unit.ops_per_sm_clock
    return None


def _less_work(case: _Case) -> Advice | None:
    if case.device and (step := _lower_precision(case)):
        now, lower, gain = step[0], step[1], _gain(step[2])
        unit = _gpu_unit(case.device, now, False)
        doubt = "" if unit and unit.verified else ", whose rate is unverified"
        if now == "fp32" and _gpu_unit(case.device, "tf32", False):
            doubt = ", and less if that runs as TF32"
        return Advice("precision", f"{lower.upper()} is up to {gain}× as fast as {now.upper()}{doubt}", gain)
    if not known(or_else(mode_limits(case.means, case.setup)[1], working_mhz(case.means))):
        return Advice("mode", "Check the power mode, which is not known here", command="mode")
    if fact.WORKLOAD_NAME not in case.facts:
        return Advice("kernels", "What is left is in the kernels; jettop run --count measures them")
    to_bound = _over(case.means.get("flops.busy"), case.means.get("flops.measured"))
    ratio = min(to_bound, or_else(_over(100, case.means.get(BANDWIDTH_PCT)), inf))
    if not ratio <= _MOST_FROM_KERNELS:
        return Advice("kernels", "Try larger batches, or profile the kernels")
    gain = _gain(ratio)
    text = f"Larger batches or better kernels give up to {gain}× the speed"
    return Advice("kernels", text, gain) if gain else None


def _fewer_bytes(case: _Case) -> Advice:
    means, fastest = case.means, next(iter(_offered(case)), None)
    if fastest and fastest != case.setup.mode:
        caps = (mode.emc_mhz for mode in _offered(case) if _could_be(mode, case))
        at_cap = next((mhz for mhz in caps if is_same_clock(means.get("emc.clock_mhz"), mhz)), nan)
        emc_mhz = or_else(emc_cap_mhz(means, case.setup), at_cap)
        if gain := _gain(_over(fastest.emc_mhz, emc_mhz)):
            return _to_mode(case, fastest, f"has up to {gain}× the bandwidth", gain)
    if bits := case.facts.get(fact.WORKLOAD_WEIGHT_BITS):
        # Files that are called Q4 hold up to 5.2 bits a weight, with their larger layers.
        if float(bits) >= _Q4_BITS * 1.15 and (gain := _gain(float(bits) / _Q4_BITS)):
            return Advice("precision", f"Quantising to Q4 gives up to {gain}× the tokens", gain)
        return Advice("bytes", "Use a smaller model, or parallel requests, which share each read")
    if step := _lower_precision(case):
        now, lower, _ = step
        gain = _gain(bytes_per_value(now) / bytes_per_value(lower))
        text = f"{lower.upper()} moves fewer bytes than {now.upper()}, for up to {gain}× the speed"
        return Advice("precision", text, gain)
    return Advice("bytes", "Use smaller weights or larger batches, to read less for each item")


_RULES: dict[str, Callable[[_Case], Advice | None]] = {
    "throttling": _cooling,
    "fan_stalled": _cooling,
    "over_current": _lower_mode,
    "memory_bound": _fewer_bytes,
    "cpu_bound": _less_cpu,
    "partly_busy": _more_input,
    "low_clock": _locked_clocks,
    "mode_capped": _faster_mode,
    "gpu_busy": _less_work,
}
