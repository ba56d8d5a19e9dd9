"""Peak rates, computed from a module's units and clocks: units × FMA per clock × 2 × clock."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import isnan, nan

from msgspec import structs

from jettop.model.errors import MisuseError
from jettop.model.units import PRECISIONS
from jettop.specs.schema import ENGINES, Device, Engine, Mode

OPS_PER_FMA = 2
SPARSE_GAIN = 2


@dataclass(frozen=True)
class OperatingPoint:
    """The SMs and clocks that peaks are computed for."""

    device: Device
    mode: Mode | None
    sm_count: int
    gpu_mhz: float
    emc_mhz: float
    dla_mhz: float
    certain: bool = True  # false where the module is a guess

    @property
    def bytes_per_s(self) -> float:
        """NaN where the module's memory is not known."""
        return self.emc_mhz * 1e6 * self.device.bytes_per_emc_clock


@dataclass(frozen=True)
class Peak:
    """One engine's rate at one precision, as its factors. `fma_per_clock` is NaN where it is not known."""

    engine: Engine
    precision: str
    sparse: bool
    units: int  # SMs, tensor cores or DLAs
    fma_per_clock: float
    clock_mhz: float
    verified: bool

    @property
    def known(self) -> bool:
        return not isnan(self.fma_per_clock)

    @property
    def ops_per_clock(self) -> float:
        return self.units * self.fma_per_clock * OPS_PER_FMA * (SPARSE_GAIN if self.sparse else 1)

    @property
    def ops_per_s(self) -> float:
        return self.ops_per_clock * self.clock_mhz * 1e6


@dataclass(frozen=True)
class GpuUnit:
    """The part of the GPU that runs a precision: its CUDA cores or its tensor cores."""

    engine: Engine
    ops_per_sm_clock: float
    verified: bool


def operating_point(
    device: Device,
    mode: Mode | None = None,
    *,
    gpu_mhz: float | None = None,
    sm_count: float | None = None,
    emc_mhz: float | None = None,
) -> OperatingPoint:
    """What is not given (None, NaN, or a powered-down GPU's 0) is the mode's, else the module's top."""

    def given(value: float | None, otherwise: float) -> float:
        return value if value is not None and value > 0 else otherwise

    caps = mode or device
    sms = int(given(sm_count, caps.sm_count))
    gpu_mhz, emc_mhz = given(gpu_mhz, caps.gpu_mhz), given(emc_mhz, caps.emc_mhz)
    return OperatingPoint(device, mode, sms, gpu_mhz, emc_mhz, caps.dla_mhz)


def peak(point: OperatingPoint, engine: Engine, precision: str, sparse: bool = False) -> Peak | None:
    """None where the engine cannot do it."""
    device, architecture = point.device, point.device.architecture
    units, clock_mhz, figures = {
        "cuda": (point.sm_count, point.gpu_mhz, ("sm_count", "gpu_mhz")),
        "tensor": (point.sm_count * architecture.tensor_cores_per_sm, point.gpu_mhz, ("sm_count", "gpu_mhz")),
        "dla": (device.dla_count, point.dla_mhz, ("dla_count", "dla_mhz")),
    }[engine]
    rate = next((rate for name, rate in architecture.rates(engine).items() if name == precision), None)
    if rate is None or not units or (sparse and engine not in architecture.sparse):
        return None
    doubts = {*device.unverified, *architecture.unverified} & {*figures, engine, f"{engine}.{precision}"}
    return Peak(engine, precision, sparse, units, nan if rate == "unknown" else rate, clock_mhz, not doubts)


def all_peaks(point: OperatingPoint) -> list[Peak]:
    """Everything that the module can do, with the rates that are not known."""
    every = (peak(point, e, p, sparse) for e in ENGINES for p in PRECISIONS for sparse in (False, True))
    return [found for found in every if found]


def gpu_peak(point: OperatingPoint, precision: str, sparse: bool = False) -> Peak | None:
    """The faster of the CUDA cores and the tensor cores."""
    both = (peak(point, "cuda", precision, sparse), peak(point, "tensor", precision, sparse))
    return max((one for one in both if one and one.known), key=lambda one: one.ops_per_s, default=None)


def headline(point: OperatingPoint) -> list[Peak]:
    """What NVIDIA adds up to advertise a module: the GPU and any DLAs, sparse if they can be."""
    precision = point.device.architecture.headline
    gpu = gpu_peak(point, precision, sparse=True) or gpu_peak(point, precision) or gpu_peak(point, "fp32")
    assert gpu  # every architecture has an FP32 rate
    dla = peak(point, "dla", gpu.precision, gpu.sparse)
    return [gpu, dla] if dla and dla.known else [gpu]


def bridge(point: OperatingPoint, precision: str, sparse: bool = False) -> list[list[Peak]]:
    """From NVIDIA's headline to the GPU's peak in one precision, changing one thing at each step."""
    steps = [headline(point)]
    gpu = steps[0][0]
    for found in gpu, gpu_peak(point, gpu.precision, sparse), gpu_peak(point, precision, sparse):
        if found and [found] != steps[-1]:
            steps.append([found])
    return steps


def bandwidth_verified(device: Device) -> bool:
    return not {"emc_mhz", "bus_bits"}.intersection(device.unverified)


def gpu_unit(device: Device, precision: str, sparse: bool) -> GpuUnit | None:
    """The GPU's fastest unit for a precision; None where it has none whose rate is known."""
    found = gpu_peak(replace(operating_point(device), sm_count=1), precision, sparse)
    return GpuUnit(found.engine, found.ops_per_clock, found.verified) if found else None


def gpu_precisions(device: Device, sparse: bool = False) -> list[str]:
    point = operating_point(device)
    return [precision for precision in PRECISIONS if gpu_peak(point, precision, sparse)]


def verified_precisions(device: Device, sparse: bool = False) -> list[str]:
    """Those whose rate for each clock has a source. Doubts about the module's clock bear on all alike."""
    point = operating_point(structs.replace(device, unverified=()))
    return [each for each in PRECISIONS if (found := gpu_peak(point, each, sparse)) and found.verified]


def no_rate(
    device: Device, precision: str, sparse: bool, offered: Iterable[str], where: str = ""
) -> MisuseError:
    kind, others = "sparse " if sparse else "", ", ".join(offered)
    remedy = f"it has {kind}{others}" if others else "leave out --sparse"
    return MisuseError(f"{device.name} has no known {kind}{precision} rate{where}; {remedy}")


def default_precision(device: Device, usual: str | None = None) -> str:
    """The user's `usual` one, if the module has it."""
    point = operating_point(device)
    return next((name for name in (usual, "fp16") if name and gpu_peak(point, name)), "fp32")
