"""The derived metrics. Each formula takes one sample's readings, or whole columns of them."""

from collections.abc import Mapping
from functools import reduce
from math import nan

from jettop.analysis import gauge
from jettop.analysis.setup import FAN_TURNS_RPM, Setup
from jettop.model.arithmetic import Values, greater, known, or_else, positive, where
from jettop.model.metrics import BANDWIDTH, BANDWIDTH_PCT, FAN_STALLED, OPS_PER_J, PARTIAL, TOTAL
from jettop.specs.schema import RailSum

Readings = Mapping[str, Values]

FAN_DRIVEN_PCT = 30  # at this duty or less, a sound fan may stand still
_NEEDS_FAN_HEADROOM_C = 10


def derive(readings: Readings, setup: Setup) -> dict[str, Values]:
    """What cannot be worked out is NaN, or has no key."""
    heat = _heat(readings, setup)
    return {
        **compute(readings, setup),
        **_bandwidth(readings, setup),
        **_cpu(readings, setup),
        **heat,
        **_fans(readings, heat, setup),
        **_rail_headroom(readings, setup),
    }


def compute(readings: Readings, setup: Setup) -> dict[str, Values]:
    """The ladder, total power and efficiency: all that another precision changes, or needs."""
    found = gauge.ladder(readings, setup) | _power(readings, setup)
    if "flops.measured" in found and TOTAL in found:
        found[OPS_PER_J] = found["flops.measured"] / positive(found[TOTAL])
    return found


def rule_for(readings: Mapping[str, float], setup: Setup) -> RailSum | None:
    """The rails that make one sample's total."""
    best = setup.power
    return best if best and known(rail_sum(readings, best)) else setup.power_fallback or best


def rail_sum(readings: Readings, rule: RailSum) -> Values:
    return sum(readings.get(f"rail.{rail}_w", nan) for rail in rule.rails)


def _power(readings: Readings, setup: Setup) -> dict[str, Values]:
    """The total is missing if any of its rails is, unless the module has another way to it."""
    if setup.power is None:
        return {}
    best, fallback = setup.power, setup.power_fallback or setup.power
    watts, partial = rail_sum(readings, best), float(best.lower_bound)
    if fallback is not best:
        partial = where(known(watts), partial, float(fallback.lower_bound))
        watts = or_else(watts, rail_sum(readings, fallback))
    totals = {TOTAL: watts}
    if best.lower_bound or fallback.lower_bound:
        totals[PARTIAL] = where(known(watts), partial, nan)
    return totals


def _rail_headroom(readings: Readings, setup: Setup) -> dict[str, Values]:
    return {
        f"rail.{rail}.headroom_a": readings.get(f"rail.{rail}.limit_a", nan)
        - readings.get(f"rail.{rail}_a", nan)
        for rail in setup.limited_rails
    }


def emc_busy_mhz(readings: gauge.Readings) -> Values:
    """The EMC's busy cycles: its load at its clock, or the counter that needs neither."""
    from_load = readings.get("emc.clock_mhz", nan) * readings.get("emc.load_pct", nan) / 100
    return or_else(from_load, readings.get("emc.busy_mhz", nan))


def _bandwidth(readings: Readings, setup: Setup) -> dict[str, Values]:
    busy_mhz, cap_mhz = emc_busy_mhz(readings), gauge.emc_cap_mhz(readings, setup)
    counted = readings.get(BANDWIDTH, nan)
    return {
        BANDWIDTH_PCT: nan if counted is nan else 100 * counted / gauge.peak_gb_s(readings, setup),
        "emc.bandwidth_gb_s": busy_mhz * (setup.spec.bytes_per_emc_clock if setup.spec else nan) / 1000,
        "emc.of_cap_pct": 100 * busy_mhz / positive(cap_mhz),
    }


def ram_full_pct(total: Values, available: Values, used: Values) -> Values:
    """By what is available, where that is known."""
    return 100 * or_else(total - available, used) / positive(total)


def _fans(readings: Readings, heat: Readings, setup: Setup) -> dict[str, Values]:
    """An unwired tachometer reads 0 too. One that never moved counts only if a hot board has no other."""
    stalled, lacks_a_fan = nan, False
    if setup.tachometers and not any(setup.tachometers.values()):
        throttling = readings.get("heat.throttling", nan)
        lacks_a_fan = (throttling > 0) | (heat["heat.headroom_c"] <= _NEEDS_FAN_HEADROOM_C)
    for fan, has_turned in setup.tachometers.items():
        duty, rpm = readings.get(f"fan.{fan}.duty_pct", nan), readings.get(f"fan.{fan}.rpm", nan)
        is_sound = (rpm >= FAN_TURNS_RPM) | (known(rpm) & (duty <= FAN_DRIVEN_PCT))
        counts = known(duty + rpm) & (has_turned or lacks_a_fan)
        stalled = greater(stalled, where(is_sound, 0.0, where(counts, 1.0, nan)))
    return {FAN_STALLED: stalled}


def _cpu(readings: Readings, setup: Setup) -> dict[str, Values]:
    loads = [readings.get(name, nan) for name in setup.core_loads]
    online = sum(known(load) for load in loads)
    return {
        "cpu.load_pct": sum(or_else(load, 0.0) for load in loads) / positive(online),
        "cpu.busiest_pct": reduce(greater, loads, nan),
    }


def _heat(readings: Readings, setup: Setup) -> dict[str, Values]:
    temps = [(readings.get(name, nan), limit) for name, limit in setup.throttle_points.items()]
    return {
        "heat.hottest_c": reduce(greater, (temp for temp, _ in temps), nan),
        "heat.headroom_c": -reduce(greater, (temp - limit for temp, limit in temps), nan),
    }
