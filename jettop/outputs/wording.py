"""Phrases that every output for people shares."""

from collections.abc import Mapping

from jettop.analysis.gauge import Gauge
from jettop.analysis.setup import Setup, ShownWork
from jettop.model.metrics import BANDWIDTH, ITEMS_PER_S, PARTIAL, TOTAL
from jettop.model.units import bound_sign, counted, format_energy, format_share
from jettop.model.work import WorkloadResult

HEADLINE_ORIGINS = {"flops.measured": "measured", "flops.busy": "from busy time"}
CUT_SHORT = "compressed data is cut short, and was read as far as it goes"


def device_name(setup: Setup) -> str:
    """A guess carries a question mark."""
    if setup.device is None:
        return "unknown module"
    return setup.device.name + ("" if setup.identity.certain else "?")


def device_words(setup: Setup) -> str:
    if setup.device is None or setup.identity.certain:
        return device_name(setup)
    fitting = len(setup.identity.candidates)
    among = f" among {fitting} that fit" if fitting > 1 else ""
    return f"{device_name(setup)} (a guess{among}; --device sets it)"


def peak_device_words(setup: Setup) -> str:
    """Whose peaks the ladder shows, where that is in doubt."""
    if setup.spec is None or len(setup.identity.candidates) < 2:
        return ""
    return f"for {setup.spec.name}, the fastest that fits"


def unit_words(setup: Setup) -> str:
    """`FP16 tensor, dense`"""
    unit = setup.unit
    engine = {"tensor": " tensor", "cuda": " CUDA cores"}[unit.engine] if unit else ""
    doubt = ", rate unverified" if unit and not unit.verified else ""
    return f"{setup.precision.upper()}{engine}, {'sparse' if setup.sparse else 'dense'}{doubt}"


def noun(*works: ShownWork | WorkloadResult) -> str:
    """What they all count: `image`, `token`, or else `item`."""
    nouns = {"token" if work.unit == "tokens" else "image" if work.of_images else "item" for work in works}
    return nouns.pop() if len(nouns) == 1 else "item"


def rate_words(per_s: float, noun: str) -> str:
    """`533.6 images/s`"""
    return f"{per_s:,.{1 if per_s >= 10 else 3}f} {noun}s/s"


def energy_each_words(joules: float, noun: str, partial_power: bool = False, missed: bool = False) -> str:
    """`2.10 J a token`. Power that leaves rails out makes it too low, and missed requests too high."""
    sign = bound_sign(partial_power, missed)
    return f"{sign}{format_energy(joules)} {'a' if noun == 'token' else 'an'} {noun}"


def pace_words(gauge: Gauge, readings: Mapping[str, float]) -> list[str]:
    """A moment's rate of work and the energy for each, as far as they are known."""
    if (per_s := readings.get(ITEMS_PER_S)) is None:
        return []
    each, missed = noun(gauge.work), bool(gauge.work.missed)
    words = ["≥ " * missed + rate_words(per_s, each)]
    if per_s and TOTAL in readings:
        words.append(energy_each_words(readings[TOTAL] / per_s, each, bool(readings.get(PARTIAL)), missed))
    return words


def bandwidth_words(gauge: Gauge) -> str:
    """`151 GB/s, 74% of the memory's bandwidth`"""
    if gauge.bandwidth is None:
        return ""
    share = format_share(gauge.bandwidth.share, gauge.sign(BANDWIDTH))
    return f"{gauge.format_bandwidth()}, {share} of the memory's bandwidth"


def skipped_words(lines: int) -> str:
    return f"{counted(lines, 'line')} without a whole sample"
