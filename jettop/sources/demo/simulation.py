"""The simulated board, as a source. Work sets the clocks, they set the power, and that sets the heat."""

import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from itertools import count, islice
from math import ceil, exp, sin, sqrt
from random import Random

from jettop.model import facts as fact
from jettop.model.metrics import RATES
from jettop.model.sample import GpuProcess, Sample
from jettop.model.timeline import Timeline
from jettop.model.work import Rates, Work
from jettop.sources.demo import llama
from jettop.sources.demo.scenarios import Phase, Readings, SimConfig
from jettop.sources.source import Source
from jettop.specs.schema import Device

HISTORY = 400  # samples before the one at which a story opens
_SETTLING_S = 200  # unseen, where the history is too short for the heat to build up
_UP_S = 11_000  # since boot, at the first sample

_EASY_LOAD = (0.52, 0.86)  # the governor leaves the clock alone while the load stays in this range
_TARGET_LOAD = 0.72
_EMC_STEPS = (0.208, 0.667, 1.0)  # shares of the top clock
_EMC_TARGET_LOAD = 0.3
_MODEL_TRAFFIC = 0.935  # the share of the traffic that is a language model's weights and cache
_CUDA_CORE_GAIN = 1.6  # CUDA cores are far easier to keep fed than tensor cores

_CLUSTER = 4  # cores that share a clock
_CPU_STEP_MHZ = 76.8
_MIGRATION_S = 23  # how long the scheduler leaves threads where they are

GPU, CPU, ENGINES, SOC, DRAM, IO = _EVERYTHING = range(6)

Monitor = Mapping[str, Sequence[int]]  # rails, and the parts behind each

_NX: Monitor = {"vdd_in": _EVERYTHING, "vdd_cpu_gpu_cv": (CPU, GPU, ENGINES), "vdd_soc": (SOC,)}
# By chip, and by whether the module is an AGX.
# fmt: off
_MONITORS: dict[tuple[str, bool], tuple[Monitor, ...]] = {
    ("tegra210", False): (
        {"pom_5v_in": _EVERYTHING, "pom_5v_gpu": (GPU,), "pom_5v_cpu": (CPU,)},
        {"vdd_in": _EVERYTHING, "vdd_gpu": (GPU,), "vdd_cpu": (CPU,)},
    ),
    ("tegra186", False): (
        {"vdd_in": _EVERYTHING, "vdd_sys_gpu": (GPU,), "vdd_sys_cpu": (CPU,),
         "vdd_sys_soc": (ENGINES, SOC), "vdd_sys_ddr": (DRAM,)},
    ),
    ("tegra194", False): (_NX,),
    ("tegra194", True): (
        {"gpu": (GPU,), "cpu": (CPU,), "soc": (SOC,), "cv": (ENGINES,), "vddrq": (DRAM,), "sys5v": (IO,)},
    ),
    ("tegra234", False): (_NX,),
    ("tegra234", True): (
        {"vdd_gpu_soc": (GPU, SOC), "vdd_cpu_cv": (CPU, ENGINES), "vin_sys_5v0": (DRAM, IO),
         "vddq_vdd2_1v8ao": (DRAM,)},
    ),
    ("tegra264", True): (
        {"vin": _EVERYTHING, "vdd_gpu": (GPU,), "vdd_cpu_soc_mss": (CPU, ENGINES, SOC),
         "vin_sys_5v0": (DRAM, IO)},
    ),
}
# fmt: on
_SMOOTHING_S = 0.6  # the monitor chip's own
_LEAKAGE = 0.07  # what an idle GPU draws, as a share of a busy one

_AMBIENT_C = 30.0
# Warmth runs from 0 at ambient to 1 at the throttle point, so a story keeps its timing on any module.
_IDLE_WARMTH = 0.2
_DIE_WARMTH = 0.05  # how far a fully busy GPU stands above its heat sink, at once
_SINK_LAG_S = 45.0
_JAMMED_GAIN = 1.1  # the warmth that a fully busy GPU would add in the end, in still air
_THROTTLE_EVERY_S = 2.0
_MOST_WARMTH = 1.02


class Gpu:
    """The simulated GPU and memory controller."""

    def __init__(self, config: SimConfig, random: Random) -> None:
        self._config, self._random = config, random.random
        self._clocks = _clock_steps(config)
        self._clock = self._clocks[0]
        self._offered = 0.0
        self.throttle_steps = len(self._clocks) - 1

    def advance(self, out: Readings, phase: Phase, time_s: float, step_s: float, throttled: int) -> None:
        config, random = self._config, self._random
        drift = 0.6 * sin(time_s / 2.9) + 0.4 * sin(time_s / 1.3 + 1) + 0.5 * (random() - 0.5)
        blend = min(1.0, step_s * 0.7) if config.scenario.ops_per_item else 1.0  # a request has no ramp
        self._offered += (phase.gpu * (1 + phase.swell * drift) - self._offered) * blend
        needed_mhz = self._offered * config.mode.gpu_mhz
        self._clock = clock = self._govern(needed_mhz, self._clocks[: len(self._clocks) - throttled])
        load = round(min(needed_mhz / clock, 0.999 - 0.02 * random()), 3)
        out["gpu.load_pct"] = round(load * 1000) / 10
        out["gpu.clock_mhz"] = clock
        out["gpu.cap_mhz"] = config.mode.gpu_mhz
        out["gpu.sm_count"] = config.mode.sm_count
        out["gpu.on"] = 1.0
        self._work(out, phase, self._move_data(out, phase, load, clock), load * clock)

    def _govern(self, needed_mhz: float, allowed: list[float]) -> float:
        if self._config.scenario.clocks_locked:
            return allowed[-1]
        if self._clock <= allowed[-1] and _EASY_LOAD[0] <= needed_mhz / self._clock <= _EASY_LOAD[1]:
            return self._clock
        return next((mhz for mhz in allowed if needed_mhz <= mhz * _TARGET_LOAD), allowed[-1])

    def _move_data(self, out: Readings, phase: Phase, load: float, clock_mhz: float) -> float:
        """Returns bytes per second."""
        device, mode, scenario = self._config.device, self._config.mode, self._config.scenario
        share = phase.traffic * load * (0.96 + 0.08 * self._random())
        if scenario.ops_per_item:  # arithmetic sets the pace, so a slower GPU asks for less
            share *= sqrt(mode.sm_count * clock_mhz / (device.sm_count * self._config.family.gpu_top_mhz))
        busy_mhz = mode.emc_mhz * (share + 0.006 + 0.0004 * sum(phase.engines.values()))
        steps = (1.0,) if scenario.clocks_locked else _EMC_STEPS
        step = next((step for step in steps if busy_mhz <= step * mode.emc_mhz * _EMC_TARGET_LOAD), 1.0)
        lower_mhz = round(step * mode.emc_mhz)
        out["emc.clock_mhz"] = emc_mhz = lower_mhz if lower_mhz and step < 1 else mode.emc_mhz
        out["emc.load_pct"] = round(1000 * busy_mhz / emc_mhz) / 10
        out["emc.busy_mhz"] = round(busy_mhz)
        out["emc.cap_mhz"] = mode.emc_mhz
        return share * mode.emc_mhz * 1e6 * device.bytes_per_emc_clock

    def _work(self, out: Readings, phase: Phase, bytes_per_s: float, busy_mhz: float) -> None:
        config = self._config
        efficiency = phase.efficiency * (1 if config.unit.engine == "tensor" else _CUDA_CORE_GAIN)
        bound = config.mode.sm_count * config.unit.ops_per_sm_clock * busy_mhz * 1e6
        ops_per_s = bound * efficiency * (0.97 + 0.06 * self._random())
        if ops_per_item := config.scenario.ops_per_item:
            rates = Rates(ops_per_s / ops_per_item, ops_per_s)
        else:
            step = llama.reading_prompt if phase.prompt else llama.generating
            rates = step(config.model, ops_per_s, bytes_per_s * _MODEL_TRAFFIC)
        out.update({name: rate for name, rate in zip(RATES, rates, strict=True) if rate is not None})


def _clock_steps(config: SimConfig) -> list[float]:
    cap, step = config.mode.gpu_mhz, config.family.gpu_step_mhz
    floor = min(config.family.gpu_floor_mhz, cap / 3)  # even the slowest mode leaves room to throttle
    below = (round(step * multiple, 1) for multiple in range(1, int(cap / step - 0.3) + 1))
    return [*(mhz for mhz in below if mhz >= floor), cap]


class Cpu:
    """The simulated CPU cores."""

    def __init__(self, config: SimConfig, random: Random) -> None:
        self._config, self._random = config, random.random
        online = config.cores_online
        self._names = [(f"cpu.{core}.load_pct", f"cpu.{core}.clock_mhz") for core in range(online)]
        self._flags = {f"cpu.{core}.on": float(core < online) for core in range(config.cores)}

    def advance(self, out: Readings, phase: Phase, time_s: float) -> float:
        """Returns the work done, in cores at their top clock."""
        random, names = self._random, self._names
        lowest, highest = self._config.family.cpu_mhz
        loads = [12 * random() ** 3 for _ in names]
        first = int(time_s // _MIGRATION_S)
        stride = 5 if len(names) % 5 else 3  # visits every core once
        for place, load in enumerate(phase.threads[: len(names)]):
            loads[(first + place * stride) % len(names)] = min(100.0, load * (0.8 + 0.4 * random()))
        work = 0.0
        for start in range(0, len(names), _CLUSTER):
            cluster = loads[start : start + _CLUSTER]
            wanted = highest if self._config.scenario.clocks_locked else highest * max(cluster) / 60
            steps = round(max(0.0, wanted - lowest) / _CPU_STEP_MHZ + 0.4)
            clock = min(highest, lowest + steps * _CPU_STEP_MHZ) // 1
            work += sum(cluster) / 100 * clock / highest
            for (load_name, clock_name), load in zip(names[start:], cluster, strict=False):
                out[load_name], out[clock_name] = load // 1, clock
        out.update(self._flags)
        return work


class Memory:
    """The simulated RAM, and the processes that hold it."""

    def __init__(self, config: SimConfig) -> None:
        self._config = config
        self._total = total = config.ram_mib
        self._held = config.gpu_mib(config.scenario.phases[0])
        swapped = total // 200
        self._steady: Readings = {
            "ram.total_mib": total,
            "ram.oom_kills": 0,
            "ram.cached_mib": total // 6,
            "ram.buffers_mib": total // 160,
            "ram.lfb_mib": 4,
            "swap.used_mib": swapped,
            "swap.total_mib": total // 2,
            "swap.cached_mib": swapped // 12,
            "zram.stored_mib": swapped,
            "zram.used_mib": swapped // 3,
        }

    def advance(self, out: Readings, phase: Phase, time_s: float, step_s: float) -> None:
        total = self._total
        self._held += (self._config.gpu_mib(phase) - self._held) * min(1.0, step_s / 3)
        used = (self._held + 450 + total * (0.07 + 0.003 * sin(time_s / 5))) // 1
        out["gpu.memory_mib"] = self._held // 1
        out["ram.used_mib"] = used
        out["ram.available_mib"] = total - used - total // 80
        out["ram.lfb_count"] = max(0, total * 0.8 - used) // 5
        out.update(self._steady)

    def processes(self) -> tuple[GpuProcess, ...]:
        names = self._config.scenario.processes
        weights = [0.2**place for place in range(len(names))]
        return tuple(
            GpuProcess(2417 + 31 * place, name, self._held * weights[place] / sum(weights) // 1)
            for place, name in enumerate(names)
        )


class Engines:
    """The simulated codecs and other engines."""

    def __init__(self, config: SimConfig, random: Random) -> None:
        self._random = random.random
        self._names = {
            engine: (f"engine.{engine}.on", f"engine.{engine}.load_pct", f"engine.{engine}.clock_mhz")
            for engine in config.family.engines
        }
        self._all_off = {names[0]: 0.0 for names in self._names.values()}

    def advance(self, out: Readings, phase: Phase) -> float:
        """Returns the work done, in fully busy engines."""
        out.update(self._all_off)
        work = 0.0
        for engine, typical in phase.engines.items():
            if engine in self._names:
                on, load, clock = self._names[engine]
                out[on], out[load] = 1.0, typical * (0.88 + 0.24 * self._random()) // 1
                out[clock] = 128 * (2 + typical // 12)
                work += out[load] / 100
        return work


class Power:
    """The simulated power rails."""

    def __init__(self, config: SimConfig, random: Random) -> None:
        self._config, self._random = config, random.random
        self._memory_scale = config.family.memory_scale * config.device.bus_bits / 128
        self._full_w = self._gpu_w(config.mode.gpu_mhz, 1.0)
        self._parts = [0.0] * len(_EVERYTHING)
        supply_v = 19.0 if _is_agx(config.device) else 5.0
        self._rails = []
        for rail, parts in _monitor(config.device).items():
            volts = supply_v if {GPU, CPU, ENGINES, SOC} & set(parts) else 5.0
            self._rails.append((f"rail.{rail}_w", f"rail.{rail}_v", f"rail.{rail}_a", parts, volts))
        self._protection = {f"overcurrent.{alarm}.count": 0.0 for alarm in config.family.alarms}
        if self._protection:
            self._protection["overcurrent.new_count"] = 0.0
        if self._protection and "vdd_in" in _monitor(config.device):
            most_w = self._full_w + 18 * self._memory_scale  # above any story's draw
            self._protection["rail.vdd_in.limit_a"] = ceil(most_w / supply_v)

    def advance(self, out: Readings, cpu_work: float, engine_work: float, step_s: float) -> float:
        """Returns the GPU's power, as a share of the most that the mode allows."""
        config, scale = self._config, self._memory_scale
        gpu_w = self._gpu_w(out["gpu.clock_mhz"], out["gpu.load_pct"] / 100)
        emc_clock = out["emc.clock_mhz"] / max(config.family.emc_top_mhz, config.device.emc_mhz)
        traffic = emc_clock * out["emc.load_pct"] / 100
        drawn = (
            gpu_w,
            0.25 + 0.04 * config.cores_online + 0.7 * cpu_work,
            0.6 * engine_work,
            scale * (0.5 + 1.9 * emc_clock**2 + 5.0 * traffic),
            scale * (0.25 + 3.0 * traffic),
            scale * (1.9 + 2.8 * traffic),
        )
        blend, ripple = step_s / (step_s + _SMOOTHING_S / 2), self._random() - 0.5
        self._parts = [old + (new - old) * blend for old, new in zip(self._parts, drawn, strict=True)]
        part_w = self._parts.__getitem__
        for watts_name, volts_name, amps_name, parts, supply_v in self._rails:
            out[watts_name] = watts = round(sum(map(part_w, parts)) * 1000) / 1000
            out[volts_name] = volts = round(supply_v * 1000 - 2 * watts + 16 * ripple) / 1000
            out[amps_name] = round(watts / volts * 1000) / 1000
        out.update(self._protection)
        return gpu_w / self._full_w

    def _gpu_w(self, clock_mhz: float, load: float) -> float:
        family = self._config.family
        speed = clock_mhz / family.gpu_top_mhz
        # Voltage rises with the clock, so the last megahertz cost the most.
        sm_w = family.sm_w * speed * (0.32 + 0.68 * speed**2)
        return self._config.mode.sm_count * sm_w * (_LEAKAGE + (1 - _LEAKAGE) * load)


def _is_agx(device: Device) -> bool:
    return device.bus_bits > 128


def _monitor(device: Device) -> Monitor:
    totals = [set(total.rails) for total in device.power_total]
    for rails in _MONITORS.get((device.architecture.soc, _is_agx(device)), ()):
        ruled_out = any(f"rail.{rail}_w" in device.recognise.never for rail in rails)
        if not ruled_out and any(total <= rails.keys() for total in totals):
            return rails
    # The rails of a module of the user's own share the parts out between them.
    own = sorted(totals[0]) if totals else []
    return {rail: _EVERYTHING[place :: len(own)] for place, rail in enumerate(own)}


class Heat:
    """The simulated heat sink, fan and throttling."""

    def __init__(self, config: SimConfig, random: Random, throttle_steps: int) -> None:
        self._random, self._throttle_steps = random.random, throttle_steps
        self._span_c = config.throttle_c - _AMBIENT_C
        # Each zone sees a share of the GPU's warmth; a sensor on the board sees least.
        shares = {"gpu": 1.0, "tj": 1.0, "tboard": 0.7}
        zones = enumerate(config.family.zones)
        self._zones = [(f"temp.{zone}_c", shares.get(zone, 0.94 - 0.012 * place)) for place, zone in zones]
        self._zones += [("drive.nvme0.temp_c", 0.4)] if config.family.drive_sensor else []
        self._sink = _IDLE_WARMTH
        self._duty = self._airflow = 0.3
        self._waited_s = 0.0
        self.throttled = 0

    def advance(self, out: Readings, phase: Phase, power_share: float, step_s: float) -> None:
        out["heat.throttling"] = float(self.throttled > 0)
        out["cooling.devfreq_gpu.state"] = self.throttled
        out["cooling.cpufreq_cpu0.state"] = 0.0
        gain = _JAMMED_GAIN / (1 + 4.2 * self._airflow)
        lag_s = _SINK_LAG_S / (1 + self._airflow)
        self._sink += (_IDLE_WARMTH + gain * power_share - self._sink) * (1 - exp(-step_s / lag_s))
        self._sink = min(self._sink, _MOST_WARMTH - _DIE_WARMTH * power_share)
        warmth = self._sink + _DIE_WARMTH * power_share
        rise_c = self._span_c * warmth + 0.3 * (self._random() - 0.5)
        for name, share in self._zones:
            out[name] = (_AMBIENT_C + rise_c * share) * 32 // 1 / 32  # the sensors' own step
        self._blow(out, phase, warmth, step_s)
        self._throttle(warmth, step_s)

    def _blow(self, out: Readings, phase: Phase, warmth: float, step_s: float) -> None:
        blend = 1 - exp(-step_s / 3)
        self._duty += (min(1.0, max(0.2, 1.5 * warmth - 0.15)) - self._duty) * blend
        self._airflow += ((0.0 if phase.fan_jammed else self._duty) - self._airflow) * blend
        out["fan.0.duty_pct"] = round(self._duty * 100)
        out["fan.0.rpm"] = round(self._airflow * (4760 + 80 * self._random()))
        out["cooling.pwm_fan.state"] = round(self._duty * 3)

    def _throttle(self, warmth: float, step_s: float) -> None:
        self._waited_s += step_s
        if self._waited_s < _THROTTLE_EVERY_S:
            return
        self._waited_s = 0.0
        if warmth >= 1:
            self.throttled = min(self._throttle_steps, self.throttled + 1)
        elif warmth < (0.95 if self.throttled > 1 else 0.9):  # the last step holds until it has cooled
            self.throttled = max(0, self.throttled - 1)


class _Board:
    def __init__(self, config: SimConfig) -> None:
        random = Random(config.scenario.name)
        self._gpu, self._cpu = Gpu(config, random), Cpu(config, random)
        self._engines = Engines(config, random)
        self._power, self._heat = Power(config, random), Heat(config, random, self._gpu.throttle_steps)
        self.memory = Memory(config)

    def advance(self, phase: Phase, time_s: float, step_s: float) -> Readings:
        readings: Readings = {}
        self._gpu.advance(readings, phase, time_s, step_s, self._heat.throttled)
        self.memory.advance(readings, phase, time_s, step_s)
        cpu_work = self._cpu.advance(readings, phase, time_s)
        power_share = self._power.advance(readings, cpu_work, self._engines.advance(readings, phase), step_s)
        self._heat.advance(readings, phase, power_share, step_s)
        return readings


def run(config: SimConfig, interval_s: float, timestamp: float, utc_offset_s: int) -> Iterator[Sample]:
    """Endless, unpaced, and the same every time. The first sample is stamped `timestamp`."""
    board, scenario = _Board(config), config.scenario
    begins_s = -HISTORY * interval_s
    for second in range(min(-_SETTLING_S, int(begins_s) - 5), int(begins_s)):
        board.advance(scenario.phase_at(second), second, 1.0)
    steady = {**config.facts(), fact.UTC_OFFSET_S: str(utc_offset_s), fact.BOOTED: f"{timestamp - _UP_S:.0f}"}
    facts = {phase.name: {**steady, fact.WORKLOAD_PHASE: phase.name} for phase in scenario.phases}
    for phase in scenario.phases:
        if max(phase.threads) >= 100:
            facts[phase.name][fact.BUSIEST_PROCESS] = scenario.processes[0]
    for row in count():
        time_s = row * interval_s
        phase = scenario.phase_at(begins_s + time_s)
        readings = board.advance(phase, begins_s + time_s, interval_s)
        processes = board.memory.processes() if row >= HISTORY else ()
        items, ops, prompt_tokens, gigabytes = (
            readings[name] * interval_s if name in readings else None for name in RATES
        )
        work = Work(config.workload, -interval_s, 0.0, items or 0.0, ops, prompt_tokens, gigabytes)
        done = (work,) if row else ()
        yield Sample(time_s, readings, timestamp + time_s, facts[phase.name], None, processes, done)


class DemoSource(Source[Sample | Timeline]):
    """The simulation as a source: its history at once, then a sample each interval."""

    def __init__(self, config: SimConfig, interval_s: float) -> None:
        super().__init__("demo", config.scenario.name, interval_s)
        self._config = config

    def produce(self) -> Generator[Sample | Timeline, None, None]:
        due, began = time.monotonic(), time.time() - HISTORY * self.interval_s
        samples = run(self._config, self.interval_s, began, time.localtime().tm_gmtoff)
        yield Timeline(islice(samples, HISTORY))
        while not self.stopping.wait(max(0.0, due - time.monotonic())):
            yield next(samples)
            due += self.interval_s
