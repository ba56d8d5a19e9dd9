"""How the board and the work were set up in each of several runs, as far as their summaries show it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from jettop.analysis.runs.schema import RunEntry
from jettop.model.metrics import parts

_SAME = 0.02  # readings of one clock differ by this much, and its steps by more
_HELD = 0.95  # of its highest: the lowest reading of a clock that is pinned


class Settings(NamedTuple):
    """Each as text, and empty where it is not known. A clock is its cap, or else its highest."""

    device: str
    power_mode: str
    precision: str
    engine: str
    batch: str
    gpu_mhz: str
    emc_mhz: str
    cpu_mhz: str
    cores: str
    sms: str


def settings_of(runs: Sequence[RunEntry]) -> list[Settings]:
    """Runs that were set up alike get equal settings, though their readings differ a little."""
    gpu, emc = (_clocks(runs, unit) for unit in ("gpu", "emc"))
    cpu = levelled([max(_highest(run, "cpu.{cpu}.clock_mhz"), default=0) for run in runs])
    certain = {run.device for run in runs if run.device_certain}
    return [
        Settings(
            device=_device(run, certain),
            power_mode=" then ".join(run.power_modes),
            precision=_precision(run),
            engine=run.workload.engine.upper() if run.workload else "",
            batch=_whole(run.workload.batch or 0) if run.workload else "",
            gpu_mhz=gpu[place],
            emc_mhz=emc[place],
            cpu_mhz=_whole(cpu[place]),
            cores=_whole(len(_highest(run, "cpu.{cpu}.load_pct"))),
            sms=_whole(sum(_highest(run, "gpu.sm_count"))),
        )
        for place, run in enumerate(runs)
    ]


def levelled(values: Sequence[float]) -> list[float]:
    """Values that lie close together become the middle one of them."""
    groups: list[list[float]] = []
    for value in sorted(values, reverse=True):
        if not groups or value < groups[-1][0] * (1 - _SAME):
            groups.append([])
        groups[-1].append(value)
    levels = {value: group[(len(group) - 1) // 2] for group in groups for value in group}
    return [levels[value] for value in values]


def _device(run: RunEntry, certain: Collection[str | None]) -> str:
    """A guess that fits a module which another run is sure of is no difference between them."""
    if run.device_certain or not run.device:
        return run.device or ""
    return next((each for each in run.device_candidates if each in certain), f"{run.device}?")


def _precision(run: RunEntry) -> str:
    precision = run.workload.precision if run.workload else None
    return (precision or "").upper() + " sparse" * bool(precision and run.sparse)


def _clocks(runs: Sequence[RunEntry], unit: str) -> list[str]:
    """Each run's top clock, with a `≤` where it did not stay there."""
    tops, signs = [], []
    for run in runs:
        clock, cap = (run.metrics.get(f"{unit}.{what}_mhz") for what in ("clock", "cap"))
        tops.append(known.max if (known := cap or clock) else 0)
        signs.append("≤" if clock and clock.min < tops[-1] * _HELD else "")
    return [sign + _whole(top) for sign, top in zip(signs, levelled(tops), strict=True)]


def _highest(run: RunEntry, template: str) -> list[float]:
    return [run.metrics[name].max for name in parts(template, run.metrics).values()]


def _whole(value: float) -> str:
    return f"{value:.0f}" if value else ""
