"""What a moment means: the module, mode and precision that its figures are computed for."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from math import nan
from typing import NamedTuple

from jettop.model import facts as fact
from jettop.model.facts import Facts
from jettop.model.metrics import JTOP_TOTAL, parts
from jettop.specs.catalogue import all_devices, find_mode, mode_named
from jettop.specs.identify import Identity, identify
from jettop.specs.overrides import Overrides
from jettop.specs.peaks import GpuUnit, default_precision, gpu_precisions, gpu_unit, no_rate
from jettop.specs.schema import Device, Mode, RailSum

# Board, Wi-Fi and charger sensors have limits of their own, and do not throttle the chip.
_ON_CHIP = re.compile(r"[bml]?cpu|gpu|soc\d*|cv\d*|tj|aux|ao|pll|mem")
FAN_TURNS_RPM = 100


class ShownWork(NamedTuple):
    """The workloads whose rate a moment shows. Work in other precisions or on other engines is only named."""

    name: str = ""
    engine: str = "gpu"
    precision: str | None = None
    others: str = ""
    uncounted: str = ""
    missed: str = ""
    unit: str = "items"
    of_images: bool = False

    @property
    def group(self) -> tuple[str, str | None]:
        return self.engine, self.precision


class Reported(NamedTuple):
    """The precision that GPU work was last done in. It holds through a pause."""

    precision: str | None = None
    sparse: bool = False

    def after(self, facts: Facts) -> Reported:
        is_news = fact.WORKLOAD_NAME in facts or fact.WORKLOAD_PRECISION in facts
        if not is_news or fact.WORKLOAD_ENGINE in facts:
            return self
        return Reported(facts.get(fact.WORKLOAD_PRECISION), fact.WORKLOAD_SPARSE in facts)


@dataclass(frozen=True)
class Setup:
    """Everything besides its readings that a row's derived figures depend on."""

    identity: Identity
    spec: Device | None  # the fastest module that fits, so that a bound stays a bound
    cluster_sms: int | None  # the most that its running clusters hold; None unless one has never run
    mode: Mode | None
    mode_chosen: bool  # by the user, and so it outranks the board's own readings
    mode_name: str | None
    precision: str
    sparse: bool
    unit: GpuUnit | None  # None where the module has no known rate for the precision
    measures_work: bool  # false while the work on show is in another precision, or not on the GPU
    power: RailSum | None
    power_fallback: RailSum | None  # for samples that lack one of those rails
    limited_rails: tuple[str, ...]  # those with an over-current limit
    core_loads: tuple[str, ...]
    tachometers: Mapping[str, bool]  # by fan: whether it has ever turned, since one with no wire reads 0
    throttle_points: Mapping[str, float]  # of each on-chip temperature; NaN where it is not known

    @property
    def device(self) -> Device | None:
        """The best guess."""
        return self.identity.device

    @property
    def device_certain(self) -> bool:
        return self.identity.certain


def shown_work(facts: Facts, overrides: Overrides) -> ShownWork:
    """The leading workloads, unless the user has chosen a precision that others are running in."""
    lead = ShownWork(
        facts.get(fact.WORKLOAD_NAME, ""),
        facts.get(fact.WORKLOAD_ENGINE, "gpu"),
        facts.get(fact.WORKLOAD_PRECISION),
        facts.get(fact.WORKLOAD_OTHERS, ""),
        facts.get(fact.WORKLOAD_UNCOUNTED, ""),
        facts.get(fact.WORKLOAD_MISSED, ""),
        facts.get(fact.WORKLOAD_UNIT, "items"),
        fact.WORKLOAD_OF_IMAGES in facts,
    )
    if overrides.precision and (name := facts.get(fact.workload_in(overrides.precision))):
        others = fact.workload_label(lead.name, *lead.group)
        return ShownWork(name, "gpu", overrides.precision, others, lead.uncounted, unit=lead.unit)
    return lead


def resolve(
    overrides: Overrides, facts: Facts, highest: Mapping[str, float], reported: Reported, measures_work: bool
) -> Setup:
    """`highest` is the largest value seen so far of each metric."""
    identity = Identity((overrides.device,), certain=True) if overrides.device else identify(facts, highest)
    candidates = identity.candidates
    if overrides.mode:
        candidates = _with_mode(candidates, overrides.mode)
        identity = Identity(candidates, identity.certain)
    spec = max(candidates, key=lambda device: _speed(device, overrides.mode), default=None)
    mode_name = overrides.mode or facts.get(fact.POWER_MODE)
    mode = mode_named(spec, mode_name) if spec and mode_name else None
    usual = overrides.usual_precision
    default = default_precision(spec, usual) if spec else usual or "fp16"
    precision = overrides.precision or reported.precision or default
    sparse = overrides.sparse
    if sparse is None:
        sparse = bool(reported.sparse and spec and gpu_unit(spec, precision, sparse=True))
    rules = iter(_power_rules(candidates, highest))
    return Setup(
        identity=identity,
        spec=spec,
        cluster_sms=_cluster_sms(spec, highest) if spec else None,
        mode=mode,
        mode_chosen=bool(overrides.mode),
        mode_name=mode.name if mode and overrides.mode else mode_name,
        precision=precision,
        sparse=sparse,
        unit=gpu_unit(spec, precision, sparse) if spec else None,
        measures_work=measures_work,
        power=next(rules, None),
        power_fallback=next(rules, None),
        limited_rails=tuple(parts("rail.{rail}.limit_a", highest)),
        core_loads=tuple(parts("cpu.{cpu}.load_pct", highest).values()),
        tachometers={fan: highest[n] >= FAN_TURNS_RPM for fan, n in parts("fan.{fan}.rpm", highest).items()},
        throttle_points=_throttle_points(highest, facts, identity.device),
    )


def check(setup: Setup, overrides: Overrides) -> None:
    """Refuse a mode, precision or sparsity that the module does not have."""
    spec = setup.spec
    if spec is None:
        return
    if overrides.mode:
        find_mode(spec, overrides.mode)
    if setup.unit is None and (overrides.precision or overrides.sparse):
        raise no_rate(spec, setup.precision, setup.sparse, gpu_precisions(spec, setup.sparse))


def _speed(device: Device, mode_name: str | None) -> tuple[float, float]:
    """In the chosen mode first: the module that is faster flat out can be the slower one at 15 W."""
    limits = (mode_name and mode_named(device, mode_name)) or device
    return limits.sm_count * limits.gpu_mhz, device.sm_count * device.gpu_mhz


def _cluster_sms(spec: Device, highest: Mapping[str, float]) -> int | None:
    """A GPU that was powered down throughout shows nothing, nor do clusters too few to be this module's."""
    ran = [highest[name] > 0 for name in parts("gpu.{cluster}.clock_mhz", highest).values()]
    each = spec.architecture.sms_per_cluster
    return sum(ran) * each if 0 < sum(ran) * each < spec.sm_count <= len(ran) * each else None


def _with_mode(candidates: tuple[Device, ...], name: str) -> tuple[Device, ...]:
    return tuple(device for device in candidates if mode_named(device, name)) or candidates


def _power_rules(candidates: Collection[Device], names: Collection[str]) -> list[RailSum]:
    """The ways to a total that the rails allow, best first.

    Rails mean the same on a board that is unknown, or is being read as another module.
    """
    if not any(name.startswith("rail.") for name in names):
        return []
    jtops = [RailSum(rails=(JTOP_TOTAL,))] if f"rail.{JTOP_TOTAL}_w" in names else []
    for device in (*candidates, *all_devices()):
        if rules := [rule for rule in device.power_total if all(f"rail.{r}_w" in names for r in rule.rails)]:
            return sorted(rules + jtops, key=lambda rule: rule.lower_bound) if jtops else rules
    return jtops


def _throttle_points(names: Collection[str], facts: Facts, device: Device | None) -> dict[str, float]:
    """The board's own word comes before the module's spec."""
    rated = device.throttle_c if device else {}
    return {
        name: _stated(facts, zone) or rated.get(zone, rated.get("default", nan))
        for zone, name in parts("temp.{zone}_c", names).items()
        if _ON_CHIP.fullmatch(zone)
    }


def _stated(facts: Facts, zone: str) -> float | None:
    try:
        return float(facts[fact.throttle_point(zone)])
    except (KeyError, ValueError):
        return None
