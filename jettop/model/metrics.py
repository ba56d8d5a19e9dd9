"""The catalogue of metrics. Every output takes its names, units, labels and order from here."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from jettop.model import units as u

TOTAL, PARTIAL = "power.total_w", "power.partial"
JTOP_TOTAL = "jtop_total"  # stands as a rail, since jtop's logs do not say which rails made it
ITEMS_PER_S, OPS_PER_S = "workload.items_per_s", "workload.ops_per_s"
BANDWIDTH, BANDWIDTH_PCT = "workload.bandwidth_gb_s", "workload.bandwidth_pct"
PROMPT_TOKENS_PER_S, OPS_PER_J = "workload.prompt_tokens_per_s", "workload.ops_per_j"
RATES = (ITEMS_PER_S, OPS_PER_S, PROMPT_TOKENS_PER_S, BANDWIDTH)  # in the order of a work's `Rates`
FAN_STALLED, OOM_KILLS = "heat.fan_stalled", "ram.oom_kills"
_COUNTED = (OPS_PER_S, "flops.measured", BANDWIDTH, BANDWIDTH_PCT)
# Those whose highest value is a result in itself.
PEAKS = (TOTAL, "ram.used_mib", "ram.used_pct", "heat.hottest_c")


@dataclass(frozen=True)
class Metric:
    """A kind of reading, with its unit and names. `name` may hold one `{part}`, for a core, zone, rail or the like."""

    name: str
    unit: u.Unit
    label: str
    help: str
    series: str = ""  # its Prometheus name, less `jetson_`; empty if it is not exported
    derived: bool = False  # computed from readings on load, and so never recorded
    upper_bound: bool = False  # people see it with a ≤
    detail: bool = False  # too fine for a row of its own in a summary

    def sign(self, partial_power: bool = False, partial_ops: bool = False) -> str:
        """What marks a value as a bound, given a power that leaves out rails or a count that misses work."""
        if self.unit is u.OPS_PER_J:
            return u.bound_sign(partial_ops, partial_power)
        if (partial_power and self.name == TOTAL) or (partial_ops and self.name in _COUNTED):
            return "≥ "
        return "≤ " if self.upper_bound else ""

    def format(
        self, value: float, precision: str = "", partial_power: bool = False, partial_ops: bool = False
    ) -> str:
        if precision and self.unit is u.OPS_PER_S:
            text = u.format_rate(value, precision)
        elif precision and self.unit is u.OPS_PER_J:
            text = f"{u.format_rate(value, precision)}/W"
        else:
            text = u.format_value(value, self.unit)
        return self.sign(partial_power, partial_ops) + text


@dataclass(frozen=True)
class Instance:
    """A metric with its part filled in: `temp.gpu_c` is `temp.{zone}_c` with the part `gpu`."""

    metric: Metric
    part: str = ""

    @property
    def label(self) -> str:
        return self.metric.label.replace("{}", self.part.upper())


# fmt: off
CATALOGUE = (
    Metric("flops.rated", u.OPS_PER_S, "Rated peak", "Peak of every SM at the highest clock of any mode", "gpu_peak_flops", derived=True),
    Metric("flops.mode", u.OPS_PER_S, "Peak in this mode", "Peak of the SMs that the power mode leaves on, at its clock cap", "gpu_mode_peak_flops", derived=True),
    Metric("flops.clock", u.OPS_PER_S, "Peak at this clock", "Peak of the active SMs at this moment's clock", "gpu_clock_peak_flops", derived=True),
    Metric("flops.busy", u.OPS_PER_S, "Busy bound", "Upper bound on the work done: peak at this clock times busy time", "gpu_estimated_flops", derived=True, upper_bound=True),
    Metric("flops.measured", u.OPS_PER_S, "Measured", "Operations per second that workloads did on the GPU, in the gauge's precision", "gpu_measured_flops", derived=True),
    Metric("workload.items_per_s", u.PER_S, "Items", "Items per second that workloads reported", "workload_items_per_second", derived=True),
    Metric("workload.ops_per_s", u.Unit("ops/s"), "Operations", "Operations per second that workloads reported, on any engine and in their own precision", derived=True, detail=True),
    Metric("workload.prompt_tokens_per_s", u.PER_S, "Prompt tokens", "Prompt tokens per second that language models took in, without those that were cached", "workload_prompt_tokens_per_second", derived=True),
    Metric("workload.bandwidth_gb_s", u.GIGABYTES_PER_S, "Model's bandwidth", "Weights and cache that language models read from memory in each second, by count", "workload_bandwidth_bytes_per_second", derived=True),
    Metric("workload.bandwidth_pct", u.PERCENT, "Of the memory's peak", "That bandwidth, out of what the power mode's EMC clock cap allows", "workload_bandwidth_ratio", derived=True),
    Metric("workload.ops_per_j", u.OPS_PER_J, "Efficiency", "Measured operations per second for each watt of total power", derived=True),
    Metric("gpu.load_pct", u.PERCENT, "GPU busy", "How much of the time the GPU had work (GR3D)", "gpu_utilization_ratio"),
    Metric("gpu.clock_mhz", u.MEGAHERTZ, "GPU clock", "Clock of the fastest GPU cluster; 0 while powered down", "gpu_frequency_hertz"),
    Metric("gpu.{cluster}.clock_mhz", u.MEGAHERTZ, "GPU cluster {} clock", "Clock of one GPU cluster, where tegrastats lists several; 0 while it is off", detail=True),
    Metric("gpu.cap_mhz", u.MEGAHERTZ, "GPU clock cap", "Highest GPU clock that the power mode allows", "gpu_frequency_cap_hertz"),
    Metric("gpu.sm_count", u.COUNT, "Active SMs", "Streaming multiprocessors that the power mode leaves on", "gpu_active_sms"),
    Metric("gpu.on", u.FLAG, "GPU powered", "1 while the GPU is powered, 0 while it is rail-gated", "gpu_powered"),
    Metric("gpu.memory_mib", u.MEBIBYTES, "GPU memory", "RAM allocated through the GPU driver", "gpu_memory_bytes"),
    Metric("emc.load_pct", u.PERCENT, "EMC busy", "Memory bandwidth in use, out of what the present EMC clock allows", "emc_utilization_ratio"),
    Metric("emc.clock_mhz", u.MEGAHERTZ, "EMC clock", "Memory controller clock", "emc_frequency_hertz"),
    Metric("emc.cap_mhz", u.MEGAHERTZ, "EMC clock cap", "Highest EMC clock that the power mode allows", "emc_frequency_cap_hertz"),
    Metric("emc.busy_mhz", u.MEGAHERTZ, "EMC activity", "Memory controller cycles per second that were busy; known without the EMC clock", detail=True),
    Metric("emc.bandwidth_gb_s", u.GIGABYTES_PER_S, "Memory bandwidth", "Busy EMC cycles per second times bus width", "emc_bandwidth_bytes_per_second", derived=True),
    Metric("emc.of_cap_pct", u.PERCENT, "Bandwidth of cap", "Memory bandwidth in use, out of what the power mode's EMC clock cap allows", "emc_cap_utilization_ratio", derived=True),
    Metric("cpu.load_pct", u.PERCENT, "CPU busy", "Mean load of the online cores", derived=True),
    Metric("cpu.busiest_pct", u.PERCENT, "Busiest core", "Load of the busiest core", derived=True),
    Metric("cpu.{cpu}.load_pct", u.PERCENT, "CPU {} busy", "How much of the time the core had work", "cpu_utilization_ratio", detail=True),
    Metric("cpu.{cpu}.clock_mhz", u.MEGAHERTZ, "CPU {} clock", "Clock of the core", "cpu_frequency_hertz", detail=True),
    Metric("cpu.{cpu}.on", u.FLAG, "CPU {} online", "1 while the core is online, 0 while it is off", "cpu_online", detail=True),
    Metric("ram.used_mib", u.MEBIBYTES, "RAM used", "RAM in use by CPU and GPU, less buffers and cache", "memory_used_bytes"),
    Metric("ram.used_pct", u.PERCENT, "RAM share used", "RAM in use, from a jtop log, which gives no size"),
    Metric("ram.total_mib", u.MEBIBYTES, "RAM total", "RAM that the kernel manages", "memory_size_bytes"),
    Metric("ram.available_mib", u.MEBIBYTES, "RAM available", "RAM that programs can have without swapping", "memory_available_bytes"),
    Metric("ram.cached_mib", u.MEBIBYTES, "Page cache", "RAM that holds copies of files", "memory_cached_bytes"),
    Metric("ram.buffers_mib", u.MEBIBYTES, "Buffers", "RAM that holds copies of disk blocks", "memory_buffers_bytes"),
    Metric("ram.lfb_mib", u.Unit("MiB", 2, 2**20), "Largest free block", "Size of the largest free contiguous block, at most 4 MiB", "memory_largest_free_block_bytes", detail=True),
    Metric("ram.lfb_count", u.COUNT, "Largest free blocks", "Number of free blocks of that size", "memory_largest_free_blocks", detail=True),
    Metric("ram.oom_kills", u.COUNT, "Out-of-memory kills", "Processes that the kernel has killed for memory since boot", "oom_kills_total", detail=True),
    Metric("swap.used_mib", u.MEBIBYTES, "Swap used", "Swap in use", "swap_used_bytes"),
    Metric("swap.used_pct", u.PERCENT, "Swap share used", "Swap in use, from a jtop log, which gives no size"),
    Metric("swap.total_mib", u.MEBIBYTES, "Swap total", "Swap configured", "swap_size_bytes"),
    Metric("swap.cached_mib", u.MEBIBYTES, "Swap cached", "Swapped pages that are also in RAM", "swap_cached_bytes"),
    Metric("zram.stored_mib", u.MEBIBYTES, "zram holds", "Data in zram, before compression", "zram_stored_bytes"),
    Metric("zram.used_mib", u.MEBIBYTES, "zram takes", "RAM that zram takes to hold its data", "zram_used_bytes"),
    Metric("iram.used_mib", u.Unit("MiB", 3, 2**20), "IRAM used", "On-chip RAM of the video engine in use"),
    Metric("iram.total_mib", u.Unit("MiB", 3, 2**20), "IRAM total", "On-chip RAM of the video engine"),
    Metric("power.total_w", u.WATTS, "Total power", "Input rail, or the sum of rails that do not overlap; not wall power", "power_watts", derived=True),
    Metric("power.partial", u.FLAG, "Total power is partial", "1 while total power leaves rails out, and so is a lower bound; only on modules where it can", "power_is_lower_bound", derived=True, detail=True),
    Metric("rail.{rail}_w", u.WATTS, "{}", "Power on one rail; rails overlap, so do not add them", "rail_power_watts"),
    Metric("rail.{rail}_v", u.VOLTS, "{} voltage", "Voltage of one rail", "rail_voltage_volts", detail=True),
    Metric("rail.{rail}_a", u.AMPERES, "{} current", "Current on one rail", "rail_current_amperes", detail=True),
    Metric("rail.{rail}.limit_a", u.AMPERES, "{} limit", "Lowest over-current limit that is set on one rail", "rail_current_limit_amperes", detail=True),
    Metric("rail.{rail}.headroom_a", u.AMPERES, "{} headroom", "Distance of one rail's current below its limit; negative above it", "rail_current_headroom_amperes", derived=True, detail=True),
    Metric("overcurrent.new_count", u.COUNT, "New over-current events", "Over-current events since the sample before"),
    Metric("overcurrent.{alarm}.count", u.COUNT, "{} events", "Over-current events since boot", "overcurrent_events_total", detail=True),
    Metric("heat.hottest_c", u.CELSIUS, "Hottest sensor", "Temperature of the hottest on-chip zone", derived=True),
    Metric("heat.headroom_c", u.CELSIUS, "Thermal headroom", "Least distance of an on-chip zone below its throttle point", "thermal_headroom_celsius", derived=True),
    Metric("heat.throttling", u.FLAG, "Thermal throttling", "1 while a cooling device holds a clock down", "thermal_throttling"),
    Metric("heat.fan_stalled", u.FLAG, "Fan stalled", "1 while a fan is driven and reads no speed, also as it spins up; one that has never turned counts only on a hot board", "fan_stalled", derived=True, detail=True),
    Metric("temp.{zone}_c", u.CELSIUS, "{} temperature", "Temperature of one thermal zone", "temperature_celsius"),
    Metric("drive.{drive}.temp_c", u.CELSIUS, "{} temperature", "Composite temperature of one NVMe drive, read every 30 s", "drive_temperature_celsius"),
    Metric("cooling.{device}.state", u.COUNT, "{} cooling", "Step of one cooling device; 0 is inactive", "cooling_state"),
    Metric("fan.{fan}.duty_pct", u.PERCENT, "Fan {} duty", "PWM duty of the fan", "fan_duty_ratio"),
    Metric("fan.{fan}.rpm", u.RPM, "Fan {} speed", "Speed of the fan", "fan_speed_rpm"),
    Metric("engine.{engine}.load_pct", u.PERCENT, "{} busy", "How much of the time the engine had work", "engine_utilization_ratio"),
    Metric("engine.{engine}.clock_mhz", u.MEGAHERTZ, "{} clock", "Clock of the engine", "engine_frequency_hertz"),
    Metric("engine.{engine}.on", u.FLAG, "{} powered", "1 while the engine is powered, 0 while it is off", "engine_powered"),
)
# fmt: on


def _pattern(template: str) -> re.Pattern[str]:
    numbered = template.replace(".", r"\.").replace("{cpu}", "([0-9]{1,4})")
    return re.compile(re.sub(r"\{[a-z]+}", "([^.]+)", numbered))


_PATTERNS = [(_pattern(metric.name), metric) for metric in CATALOGUE if "{" in metric.name]
_PLAIN = {metric.name: metric for metric in CATALOGUE if "{" not in metric.name}
_RANK = {metric.name: rank for rank, metric in enumerate(CATALOGUE)}


@lru_cache(maxsize=4096)
def describe(name: str) -> Instance:
    """A name that the catalogue lacks, as from a later jettop's recording, is a plain number."""
    if name in _PLAIN:
        return Instance(_PLAIN[name])
    for pattern, metric in _PATTERNS:
        if match := pattern.fullmatch(name):
            return Instance(metric, *match.groups())
    return Instance(Metric(name, u.Unit("", 2), name, ""))


def is_of_the_gauge(name: str) -> bool:
    """Whether a metric is a rung or a rate of work, whose meaning changes with the precision and the workload."""
    return name.startswith(("flops.", "workload."))


def in_order(names: Iterable[str]) -> list[str]:
    """Catalogue order, with core 2 before core 10."""

    def place(name: str) -> tuple[int, str]:
        instance = describe(name)
        part = instance.part.zfill(8) if instance.part.isdigit() else instance.part
        return _RANK.get(instance.metric.name, len(_RANK)), part or name

    return sorted(names, key=place)


def parts(template: str, names: Iterable[str]) -> dict[str, str]:
    """The names that fit a catalogue entry, by part: `temp.{zone}_c` gives {"gpu": "temp.gpu_c", …}."""
    fitting = in_order(name for name in names if describe(name).metric.name == template)
    return {describe(name).part: name for name in fitting}


def slug(text: str) -> str:
    """A rail's, engine's or device's own name as the part of a metric name."""
    return re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")


def zone_part(text: str) -> str:
    """One name for a zone in files and in logs: `GPU-therm`, `gpu-thermal` and `GPU` are all `gpu`."""
    name = re.sub(r"_(therm|thermal|tegra|die)$", "", slug(text))
    return "thermal" if name == "thermal_fan_est" else name


def engine_part(text: str) -> str:
    """One name for an engine across releases: `NVENC0_FREQ`, `MSENC` and `nvenc` are all `nvenc`."""
    name = re.sub(r"_(freq|load)$", "", slug(text))
    name = re.sub(r"^(nvenc|nvdec|nvjpg)0$", r"\1", name)
    return {"msenc": "nvenc", "dla0": "nvdla0", "dla1": "nvdla1"}.get(name, name)
