"""A summary's statistics for people: a row for what moves, and a line for each group that folds away."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from jettop.analysis.summary import Summary
from jettop.analysis.summary.statistics import Statistics
from jettop.model import units
from jettop.model.metrics import TOTAL, describe, parts
from jettop.outputs.summary.wording import Sentence

_ALWAYS_A_ROW = (units.PERCENT, units.WATTS, units.CELSIUS)
_MAIN_ZONES = ("cpu", "gpu")
# Of each, the first that a log has.
_KEY = (
    ("gpu.load_pct",),
    ("emc.load_pct", "emc.of_cap_pct", "emc.bandwidth_gb_s"),
    ("cpu.busiest_pct",),
    ("ram.used_mib", "ram.used_pct"),
    (TOTAL,),
    ("heat.hottest_c",),
)
_KEY_IF_CHANGED = ("gpu.clock_mhz", "swap.used_mib", "swap.used_pct", "fan.0.duty_pct")
_STEADY_SHARE = 0.05


class Row(NamedTuple):
    """One metric in the table of statistics."""

    label: str
    cells: list[str]
    unit: str


def label_of(name: str) -> str:
    return units.printable(describe(name).label)


def row(name: str, figures: Statistics, summary: Summary) -> Row:
    metric = describe(name).metric
    sign = metric.sign(summary.partial_power, summary.gauge.at_least).strip()
    if metric.unit in (units.OPS_PER_S, units.OPS_PER_J):
        size, prefix = units.si_prefix(figures.max)
        per = "/W" if metric.unit is units.OPS_PER_J else ""
        symbol = prefix + units.rate_symbol(summary.precision) + per
        return Row(label_of(name), [sign + units.three_digits(v / size) for v in figures], symbol)
    return Row(label_of(name), [f"{sign}{v:.{metric.unit.decimals}f}" for v in figures], metric.unit.symbol)


def is_headline(name: str, metrics: Mapping[str, Statistics]) -> bool:
    """Leaves out single cores, lesser zones, engines that did no work, and what never changed."""
    instance, figures = describe(name), metrics[name]
    if name.startswith("engine."):
        telling = f"engine.{instance.part}.load_pct"
        is_telling = name == telling or (telling not in metrics and not name.endswith(".on"))
        return is_telling and _worked(instance.part, metrics)
    if name.startswith("temp."):
        return instance.part in _MAIN_ZONES
    if instance.metric.detail or (name.startswith("rail.") and figures == metrics.get("power.total_w")):
        return False
    return figures.min != figures.max or instance.metric.unit in _ALWAYS_A_ROW


def rows(summary: Summary) -> list[Row]:
    return [row(*each, summary) for each in summary.metrics.items() if is_headline(each[0], summary.metrics)]


def key_rows(summary: Summary) -> list[Row]:
    """The few that the text has room for: those that limit a board, and some others if they changed."""
    metrics = summary.while_working or summary.metrics
    chosen = {next((name for name in names if name in metrics), "") for names in _KEY}
    chosen |= {name for name in _KEY_IF_CHANGED if name in metrics and _changed(metrics[name])}
    chosen |= {name for name in parts("engine.{engine}.load_pct", metrics).values() if metrics[name].max > 0}
    if TOTAL not in metrics:
        chosen |= {*parts("rail.{rail}_w", metrics).values()}
    return [row(name, figures, summary) for name, figures in metrics.items() if name in chosen]


def key_rows_time(summary: Summary) -> str:
    return "While the workload ran" if summary.while_working else "Over the whole time"


def _changed(figures: Statistics) -> bool:
    return figures.max - figures.min > figures.max * _STEADY_SHARE


def folded(summary: Summary) -> list[Sentence]:
    groups = {
        "Cores": _cores(summary.metrics),
        "Rails": _supplies(summary.metrics),
        "Zones": _zones(summary.metrics),
        "Engines": _engines(summary.metrics),
        "Constant": _constants(summary),
    }
    return [
        Sentence(label, units.printable(text))
        for label, items in groups.items()
        if (text := "; ".join(items))
    ]


def _supplies(metrics: Mapping[str, Statistics]) -> Iterator[str]:
    for rail, volts in parts("rail.{rail}_v", metrics).items():
        amps, spare = metrics.get(f"rail.{rail}_a"), metrics.get(f"rail.{rail}.headroom_a")
        current = f", max {amps.max:.2f} A" if amps else ""
        headroom = f", least headroom {spare.min:.2f} A" if spare else ""
        yield f"{rail.upper()} min {metrics[volts].min:.2f} V{current}{headroom}"


def _zones(metrics: Mapping[str, Statistics]) -> Iterator[str]:
    zones = parts("temp.{zone}_c", metrics).items()
    if tops := [f"{zone.upper()} {metrics[name].max:.1f}" for zone, name in zones if zone not in _MAIN_ZONES]:
        yield f"max {', '.join(tops)} °C"


def _worked(engine: str, metrics: Mapping[str, Statistics]) -> bool:
    load, clock, on = (metrics.get(f"engine.{engine}.{what}") for what in ("load_pct", "clock_mhz", "on"))
    if load:
        return load.max > 0
    return bool(clock and (clock.min != clock.max or (on and on.min != on.max)))


def _cores(metrics: Mapping[str, Statistics]) -> Iterator[str]:
    loads = parts("cpu.{cpu}.load_pct", metrics)
    cores = parts("cpu.{cpu}.on", metrics) or loads
    if loads:
        means = (f"{metrics[loads[core]].mean:.0f}%" if core in loads else "off" for core in cores)
        yield f"mean {' '.join(means)}"
    if clocks := [metrics[name] for name in parts("cpu.{cpu}.clock_mhz", metrics).values()]:
        low, high = min(clock.min for clock in clocks), max(clock.max for clock in clocks)
        yield f"{low:.0f} MHz" if low == high else f"{low:.0f}–{high:.0f} MHz"


def _engines(metrics: Mapping[str, Statistics]) -> Iterator[str]:
    engines = dict.fromkeys(describe(name).part for name in metrics if name.startswith("engine."))
    resting = []
    for engine in (engine for engine in engines if not _worked(engine, metrics)):
        clock = metrics.get(f"engine.{engine}.clock_mhz")
        on = metrics.get(f"engine.{engine}.on")
        if f"engine.{engine}.load_pct" in metrics or (on and not on.max):
            resting.append(engine.upper())
        else:
            yield engine.upper() + (f" at {clock.max:.0f} MHz" if clock else " on")
    if resting:
        yield f"off or idle: {' '.join(sorted(resting))}"


def _constants(summary: Summary) -> Iterator[str]:
    for name, figures in summary.metrics.items():
        metric = describe(name).metric
        told_elsewhere = name in summary.gauge.rungs or name.startswith("engine.") or metric.detail
        if not (told_elsewhere or figures.min != figures.max or metric.unit in _ALWAYS_A_ROW):
            flag = "yes" if figures.max else "no"
            value = flag if metric.unit is units.FLAG else summary.format(name, figures.max)
            yield f"{label_of(name)} {value}"
