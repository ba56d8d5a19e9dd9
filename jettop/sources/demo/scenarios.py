"""The stories that the demo tells, and the module, mode and precision that one is told on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from msgspec import structs

from jettop.model import facts as fact
from jettop.model.errors import MisuseError
from jettop.model.units import Precision, known_precision
from jettop.model.work import Workload
from jettop.sources.demo.llama import largest_within, resident_mib
from jettop.specs.catalogue import find_device, find_mode
from jettop.specs.overrides import Overrides
from jettop.specs.peaks import GpuUnit, default_precision, gpu_precisions, gpu_unit, no_rate
from jettop.specs.schema import Device, Mode
from jettop.workloads.gguf.costs import Model

Readings = dict[str, float]

# Below its top mode, so that every rung of the ladder stands apart.
_DEFAULT_DEVICE, _DEFAULT_MODE = "agx-orin-64gb", "MODE_50W"
_MOST_FOR_A_MODEL = 0.65  # of the RAM


@dataclass(frozen=True)
class Phase:
    """What the software asks of the board for a while."""

    name: str
    seconds: float
    gpu: float  # work offered, as a share of what the GPU can do at its clock cap; above 1 it saturates
    swell: float  # how far that drifts with the input, as a share of itself
    efficiency: float  # operations done, as a share of the busy bound of tensor cores
    traffic: float  # share of the memory bandwidth that a fully busy GPU uses
    threads: tuple[float, ...]  # CPU loads in percent, busiest first
    memory: float = 0.16  # share of RAM that the GPU driver holds; a language model takes what it needs
    engines: Mapping[str, float] = field(default_factory=dict)  # loads in percent
    fan_jammed: bool = False
    prompt: bool = False  # a language model reads one, and generates nothing


@dataclass(frozen=True)
class Scenario:
    """A story that the demo tells: a loop of phases."""

    name: str
    story: str
    workload: str
    ops_per_item: float | None  # None for a language model, which is chosen to fit the board
    processes: tuple[str, ...]  # the first holds most of the GPU's memory
    phases: tuple[Phase, ...]
    opens_at_s: float  # where in the loop the first frame falls
    clocks_locked: bool = False

    def phase_at(self, time_s: float) -> Phase:
        """`time_s` counts from the first frame, and is negative in the history before it."""
        into_s = (self.opens_at_s + time_s) % sum(phase.seconds for phase in self.phases)
        for phase in self.phases:
            into_s -= phase.seconds
            if into_s < 0:
                break
        return phase


_CAMERAS = {"nvdec": 46.0, "vic": 31.0, "nvenc": 22.0}
_WITH_DLA = {**_CAMERAS, "nvdla0": 58.0}
_WITH_STILLS = {**_CAMERAS, "nvjpg": 35.0}

# TensorRT runs reach 22 to 34% of their busy bound, with EMC near 40%; LLM decoding holds EMC near 80%.
# fmt: off
_ALL = (
    Scenario(
        "vision", "A camera pipeline that reports its measured FLOPS",
        workload="camera-pipeline", ops_per_item=28.6e9, processes=("detector", "decoder", "viewer"),
        opens_at_s=22,
        phases=(
            Phase("detect", 58, 0.84, 0.2, 0.31, 0.50, (62, 48, 41, 30, 24, 17, 12), 0.22, _CAMERAS),
            Phase("track", 27, 0.30, 0.50, 0.23, 0.36, (44, 37, 28, 20, 13), 0.19, _WITH_DLA),
            Phase("segment", 33, 1.02, 0.12, 0.34, 0.60, (52, 43, 33, 27, 18, 12), 0.27, _CAMERAS),
            Phase("survey", 41, 0.46, 0.60, 0.27, 0.44, (56, 38, 31, 22, 15), 0.21, _WITH_STILLS),
            Phase("upload", 12, 0.09, 0.50, 0.22, 0.30, (47, 26, 14), 0.18, {"nvenc": 64}),
        ),
    ),
    Scenario(
        "llm", "A language model that waits for memory, not for arithmetic",
        workload="", ops_per_item=None, processes=("llama-server",),
        opens_at_s=20,
        phases=(
            Phase("prompt", 7, 1.50, 0.05, 0.30, 0.30, (58, 14, 9), prompt=True),
            Phase("generate", 48, 1.30, 0.05, 0.30, 0.80, (46, 14, 9)),
            Phase("wait", 9, 0.0, 0.0, 0.0, 0.0, (5,)),
            Phase("prompt", 6, 1.50, 0.05, 0.30, 0.30, (58, 14, 9), prompt=True),
            Phase("generate", 27, 1.30, 0.05, 0.30, 0.80, (44, 15, 8)),
            Phase("wait", 12, 0.0, 0.0, 0.0, 0.0, (5,)),
        ),
    ),
    Scenario(
        "thermal", "The fan jams; the board heats up, throttles, and recovers",
        workload="soak-test", ops_per_item=8.18e9, processes=("soak-test",),
        opens_at_s=47,
        phases=(
            Phase("soak", 92, 1.50, 0.05, 0.33, 0.48, (48, 31, 20, 12), fan_jammed=True),
            Phase("soak", 110, 1.50, 0.05, 0.33, 0.48, (48, 31, 20, 12)),
            Phase("rest", 150, 0.25, 0.60, 0.27, 0.40, (24, 12)),
        ),
    ),
    Scenario(
        "starved", "One saturated CPU core leaves the GPU waiting",
        workload="classifier", ops_per_item=8.18e9, processes=("python3",),
        opens_at_s=24, clocks_locked=True,
        phases=(
            Phase("resize on one core", 100, 0.26, 0.25, 0.27, 0.40, (125, 9), 0.10),
            Phase("resize on VIC", 30, 1.05, 0.06, 0.27, 0.40, (38, 16, 9), 0.12, {"vic": 57}),
        ),
    ),
)
# fmt: on

SCENARIOS = {scenario.name: scenario for scenario in _ALL}


@dataclass(frozen=True)
class Family:
    """What the simulation needs to know of a chip beyond its spec. Watts are rough fits to real logs."""

    l4t: str
    jetpack: str
    kernel: str
    gpu_step_mhz: float
    gpu_floor_mhz: float
    gpu_top_mhz: float
    sm_w: float  # one busy SM at `gpu_top_mhz`
    emc_top_mhz: float
    memory_scale: float  # power of the memory system for each bit of bus, against Orin's
    cpu_mhz: tuple[float, float]  # lowest and highest
    zones: tuple[str, ...]
    engines: tuple[str, ...] = ("nvenc", "nvdec", "nvjpg", "vic")
    alarms: tuple[str, ...] = ()

    @property
    def drive_sensor(self) -> bool:
        """Linux 4 has no driver for an NVMe drive's temperature."""
        return int(self.kernel.partition(".")[0]) >= 5


_ORIN_ENGINES = ("nvenc", "nvdec", "nvjpg", "nvjpg1", "vic", "ofa")
_ALARMS = ("oc1", "oc2", "oc3")

# fmt: off
_BY_SOC = {
    "tegra124": Family("21.8", "3.1", "3.10", 72.0, 72.0, 852.0, 4.5, 924, 0.6, (204, 2218),
                       ("cpu", "gpu", "mem", "pll"), engines=()),
    "tegra210": Family("32.7.6", "4.6.6", "4.9", 76.8, 76.8, 998.4, 3.7, 1600, 0.5, (102, 1479),
                       ("cpu", "gpu", "ao", "pll")),
    "tegra186": Family("32.7.6", "4.6.6", "4.9", 102.0, 204.0, 1300.5, 3.6, 1866, 0.4, (345, 2035),
                       ("bcpu", "mcpu", "gpu", "ao", "pll", "tboard")),
    "tegra194": Family("35.6.0", "5.1.4", "5.10", 102.0, 204.0, 1377.0, 1.9, 2133, 0.6, (1190, 1907),
                       ("cpu", "gpu", "aux", "ao"), alarms=_ALARMS),
    "tegra234": Family("36.4.3", "6.2", "5.15", 102.0, 306.0, 1300.5, 1.6, 3199, 0.9, (729, 1728),
                       ("cpu", "gpu", "soc0", "soc1", "soc2", "tj"), _ORIN_ENGINES, _ALARMS),
    "tegra264": Family("38.2.0", "7.0", "6.8", 126.0, 378.0, 1575.0, 2.2, 4266, 1.4, (972, 2601),
                       ("cpu", "gpu", "soc012", "soc345", "tj"), _ORIN_ENGINES, _ALARMS),
}
# fmt: on


def family_of(device: Device) -> Family:
    """A chip of the user's own behaves as an Orin does."""
    family = _BY_SOC.get(device.architecture.soc, _BY_SOC["tegra234"])
    never = device.recognise.never
    engines = (*family.engines, *(f"nvdla{number}" for number in range(min(device.dla_count, 2))))
    return replace(
        family,
        gpu_top_mhz=max(family.gpu_top_mhz, device.gpu_mhz),
        engines=tuple(engine for engine in engines if f"engine.{engine}.on" not in never),
    )


@dataclass(frozen=True)
class SimConfig:
    """The story, module, mode and precision of one simulation."""

    scenario: Scenario
    device: Device
    family: Family
    mode: Mode
    precision: Precision
    unit: GpuUnit

    @cached_property
    def ram_mib(self) -> int:
        least, most = self.device.recognise.ram_mib or (7000, 8192)
        return max(least, round(most * 0.96))  # firmware keeps the rest

    @cached_property
    def model(self) -> Model:
        """The language model that this board would run."""
        return largest_within(self.ram_mib * _MOST_FOR_A_MODEL)

    @cached_property
    def workload(self) -> Workload:
        if self.scenario.ops_per_item:
            return Workload(self.scenario.workload, self.precision, of_images=True)
        return Workload(self.model.name, self.precision, unit="tokens", weight_bits=self.model.weight_bits)

    def gpu_mib(self, phase: Phase) -> float:
        if self.scenario.ops_per_item:
            return self.ram_mib * phase.memory
        return min(resident_mib(self.model), self.ram_mib * _MOST_FOR_A_MODEL)

    @cached_property
    def cores(self) -> int:
        return self.device.recognise.cpu_cores or 6

    @cached_property
    def cores_online(self) -> int:
        return min(self.cores, self.mode.cpu_cores or self.cores)

    @cached_property
    def throttle_c(self) -> float:
        return self.device.throttle_c.get("gpu", self.device.throttle_c.get("default", 99.0))

    def facts(self) -> dict[str, str]:
        device, locked = self.device, self.scenario.clocks_locked
        facts = {
            fact.SIMULATED: self.scenario.name,
            fact.DEVICE: device.id,
            fact.MODEL: f"Simulated {device.name}",
            fact.HOSTNAME: "demo",
            fact.KERNEL: self.family.kernel,
            fact.SOC: device.architecture.soc,
            fact.L4T: self.family.l4t,
            fact.JETPACK: self.family.jetpack,
            fact.CLOCKS_LOCKED: "yes" if locked else "no",
            fact.GPU_GOVERNOR: "nvhost_podgov",
            fact.GPU_RAIL_GATING: "disabled" if locked else "allowed",
            fact.FAN_PROFILE: "quiet",
            **self.workload.facts(),
            fact.WORKLOAD_OWNER: "demo",
            fact.throttle_point("gpu"): f"{self.throttle_c:g}",
            **{fact.cpu_governor(core): "schedutil" for core in range(self.cores_online)},
        }
        if device.recognise.parts:
            facts[fact.PART] = device.recognise.parts[0]
        if device.modes:
            facts[fact.POWER_MODE] = self.mode.name
            numbered = sorted((mode.id, mode.name) for mode in device.modes if mode.id is not None)
            facts[fact.POWER_MODES] = " ".join(f"{number}:{name}" for number, name in numbered)
        return facts


def configure(name: str | None, overrides: Overrides) -> SimConfig:
    scenario = SCENARIOS.get((name or "vision").lower())
    if scenario is None:
        raise MisuseError(f"there is no demo called {name!r}; choose from {', '.join(SCENARIOS)}")
    device = overrides.device or find_device(_DEFAULT_DEVICE)
    wanted = overrides.precision or default_precision(device, overrides.usual_precision)
    sparse = bool(overrides.sparse)
    precision = known_precision(wanted)
    if precision is None or (unit := gpu_unit(device, precision, sparse)) is None:
        raise no_rate(device, wanted, sparse, gpu_precisions(device, sparse))
    if overrides.mode or not overrides.device:
        mode = find_mode(device, overrides.mode or _DEFAULT_MODE)
    else:
        mode = _fastest_mode(device)
    if not device.bus_bits:  # a file of the user's own may say nothing of memory
        device = structs.replace(device, emc_mhz=2133, bus_bits=128)
        mode = structs.replace(mode, emc_mhz=2133)
    return SimConfig(scenario, device, family_of(device), mode, precision, unit)


def _fastest_mode(device: Device) -> Mode:
    flat_out = Mode(name="", gpu_mhz=device.gpu_mhz, sm_count=device.sm_count, emc_mhz=device.emc_mhz)
    return max(device.modes, key=lambda mode: (mode.sm_count * mode.gpu_mhz, mode.emc_mhz), default=flat_out)
