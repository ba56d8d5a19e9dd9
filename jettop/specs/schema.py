"""A module and its architecture. These classes are also the format of the files in `devices/`."""

from math import nan
from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta

from jettop.model.units import Precision

Engine = Literal["cuda", "tensor", "dla"]
ENGINES: tuple[Engine, ...] = get_args(Engine)

# The upper limits are far above any chip. With the lower ones they also keep out infinity and NaN.
Count = Annotated[int, Meta(ge=1, le=1_000_000)]
CountOrZero = Annotated[int, Meta(ge=0, le=1_000_000)]
Figure = Annotated[float, Meta(ge=0.001, le=1_000_000)]
Name = Annotated[str, Meta(min_length=1, max_length=60)]
Rates = dict[Precision, Figure | Literal["unknown"]]  # a precision that is left out is unsupported


class Spec(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A record in a device file. An unknown field is an error."""


class RailSum(Spec, frozen=True):
    """Rails, by their part in metric names, that add up to the module's power without overlap."""

    rails: Annotated[tuple[Name, ...], Meta(min_length=1)]
    lower_bound: bool = False


class Sourced(Spec, frozen=True, kw_only=True):
    """A record with its sources. `derived` and `unverified` name the figures that no source states."""

    id: Name
    name: Name
    power_total: tuple[RailSum, ...] = ()  # best first
    throttle_c: dict[str, Figure] = {}  # by zone; "default" serves the others
    first_l4t: Annotated[float, Meta(ge=0, le=1000)] = 0  # no older release runs on it
    derived: tuple[str, ...] = ()  # worked out from other figures
    unverified: tuple[str, ...] = ()  # from memory, or assumed
    sources: tuple[str, ...] = ()


class Architecture(Sourced, frozen=True, kw_only=True):
    """A GPU generation. Rates are dense fused multiply-adds per clock, for one SM, tensor core or DLA."""

    cuda: Rates
    tensor: Rates = {}
    dla: Rates = {}
    tensor_cores_per_sm: CountOrZero = 0
    sms_per_cluster: CountOrZero = 0  # the most that one GPC holds
    sparse: tuple[Literal["tensor", "dla"], ...] = ()  # the engines that 2:4 sparsity doubles
    headline: Precision = "fp32"  # the precision that NVIDIA advertises
    capability: Figure = nan
    soc: str = ""
    signs: tuple[str, ...] = ()  # metrics that point to this chip

    def __post_init__(self) -> None:
        if self.cuda.get("fp32", "unknown") == "unknown":
            raise ValueError("`cuda` needs an `fp32` rate, which is the number of CUDA cores in one SM")
        if self.tensor and not self.tensor_cores_per_sm:
            raise ValueError("`tensor` needs `tensor_cores_per_sm`")

    def rates(self, engine: Engine) -> Rates:
        return {"cuda": self.cuda, "tensor": self.tensor, "dla": self.dla}[engine]


class Mode(Spec, frozen=True):
    """The caps of one power mode. A file leaves out those that are the module's own."""

    name: Name
    gpu_mhz: Figure
    sm_count: Count
    emc_mhz: Figure = nan
    dla_mhz: Figure = nan
    cpu_cores: Count | None = None  # online; None for all
    id: CountOrZero | None = None  # nvpmodel's number


class Fingerprint(Spec, frozen=True):
    """How to recognise a module: by its device tree, or else by what its readings show."""

    parts: tuple[Name, ...] = ()  # part numbers
    kits: tuple[Name, ...] = ()  # what older device trees give in their place
    flash: str = ""  # the suffix in the device tree that tells this variant from the plain one
    cpu_cores: CountOrZero = 0  # online or not
    cpu_mhz: Figure = nan  # only where it tells variants apart
    ram_mib: tuple[Count, Count] | None = None  # the least and most that the kernel reports
    never: tuple[str, ...] = ()  # metrics that the module cannot have
    together: dict[str, str] = {}  # a tegrastats log with the first metric also has the second
    rare: bool = False  # guessed last


class Device(Sourced, frozen=True, kw_only=True, eq=False):
    """A Jetson module, or any other GPU. A figure that is not known is NaN, as a missing reading is."""

    architecture: Architecture
    sm_count: Count
    gpu_mhz: Figure
    emc_mhz: Figure = nan
    bus_bits: CountOrZero = 0
    transfers_per_clock: Count = 2  # double data rate
    dla_count: CountOrZero = 0
    dla_mhz: Figure = nan
    advertised: str = ""  # NVIDIA's headline, quoted beside ours and never computed with
    modes: tuple[Mode, ...] = ()
    recognise: Fingerprint = Fingerprint()

    def __post_init__(self) -> None:
        if bool(self.bus_bits) != (self.emc_mhz > 0):
            raise ValueError("`emc_mhz` and `bus_bits` go together; leave out both if they are not known")
        if self.dla_count and not (self.dla_mhz > 0 and self.architecture.dla):
            raise ValueError("`dla_count` needs `dla_mhz`, and an architecture with `dla` rates")
        for mode in self.modes:
            if mode.sm_count > self.sm_count or mode.gpu_mhz > self.gpu_mhz:
                raise ValueError(f"`modes`: {mode.name} is above the module's `sm_count` or `gpu_mhz`")

    @property
    def bytes_per_emc_clock(self) -> float:
        return self.bus_bits / 8 * self.transfers_per_clock or nan
