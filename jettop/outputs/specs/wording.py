"""A module's peaks as plain strings: the table's cells, and the multiplication behind each."""

from dataclasses import dataclass
from fractions import Fraction
from math import isnan

from jettop.model.units import PRECISIONS, counted, rate_symbol
from jettop.specs import peaks
from jettop.specs.peaks import OperatingPoint, Peak
from jettop.specs.schema import ENGINES, Device, Engine

UNSUPPORTED = "–"
UNKNOWN = "unknown"
UNVERIFIED = "*"
ENGINE_NAMES = {"cuda": "CUDA cores", "tensor": "tensor cores", "dla": "DLA"}
FMA_NOTE = "The 2 is the fused multiply-add (FMA): a × b + c counts as two operations."

_SHORT = {"cuda": "CUDA cores", "tensor": "Tensor", "dla": "DLA"}


@dataclass(frozen=True)
class PeakTable:
    """A module's peaks as table cells, padded to be shown left-justified. Each row is one precision."""

    headings: list[str]
    rows: list[list[str]]
    legend: str


@dataclass(frozen=True)
class Step:
    """One change on the way from NVIDIA's headline, and the rate that it leaves."""

    label: str
    ops_per_s: float
    rate: str
    reason: str


def rate(ops_per_s: float, precision: str, *, tera_from: float = 1e12) -> str:
    """In the units and digits that NVIDIA uses: 3.365 TFLOPS, 107.7 TOPS, 2064 TFLOPS."""
    letter, size = ("T", 1e12) if ops_per_s >= tera_from else ("G", 1e9)
    value = ops_per_s / size
    decimals = 3 if value < 10 else 1 if value < 1000 else 0
    return f"{value:.{decimals}f} {letter}{rate_symbol(precision)}"


def mark(verified: bool) -> str:
    return "" if verified else UNVERIFIED


def cell(peak: Peak | None) -> str:
    if peak is None or not peak.known:
        return UNKNOWN if peak else UNSUPPORTED
    return rate(peak.ops_per_s, peak.precision) + mark(peak.verified)


def padded(text: str) -> str:
    """For a left-justified column, in which the digits then end in line whatever follows them."""
    number = text.partition(" ")[0].removesuffix(UNVERIFIED)
    return " " * (5 - len(number)) + text


def legend(cells: list[str]) -> str:
    meanings = {UNSUPPORTED: "unsupported", UNVERIFIED: "unverified: rests on a figure that has no source"}
    return "   ".join(f"{sign} {text}" for sign, text in meanings.items() if any(sign in c for c in cells))


def title(point: OperatingPoint) -> str:
    device = point.device
    name = device.name + ("" if point.certain else "?")
    names = [name, *([point.mode.name] if point.mode else []), device.architecture.name]
    return " · ".join(dict.fromkeys(names))  # a user's file may name neither device nor architecture


def hardware(point: OperatingPoint) -> str:
    """`14 SMs at 939 MHz: 1792 CUDA cores, 56 tensor cores · 2 DLAs at 1408 MHz`"""
    sms, cores, dlas = hardware_parts(point)
    return f"{sms}: {cores}" + (dlas and f" · {dlas}")


def hardware_parts(point: OperatingPoint) -> tuple[str, str, str]:
    """The SMs, their cores, and any DLAs."""
    device = point.device
    share = "" if point.sm_count == device.sm_count else f"{point.sm_count} of "
    sms = share + counted(device.sm_count if share else point.sm_count, "SM")
    tensor_cores = point.sm_count * device.architecture.tensor_cores_per_sm
    return (
        f"{sms} at {point.gpu_mhz:g} MHz",
        f"{point.sm_count * cores_per_sm(device):g} CUDA cores"
        + (f", {tensor_cores} tensor cores" if tensor_cores else ""),
        f"{counted(device.dla_count, 'DLA')} at {point.dla_mhz:g} MHz" if device.dla_count else "",
    )


def cores_per_sm(device: Device) -> float:
    return float(device.architecture.cuda["fp32"])


def peak_table(point: OperatingPoint) -> PeakTable:
    """A column for each engine that the module has, and another where sparsity doubles it."""
    columns = list(dict.fromkeys((peak.engine, peak.sparse) for peak in peaks.all_peaks(point)))
    headings = [
        _SHORT[engine] + (" sparse" if sparse else " dense" if (engine, True) in columns else "")
        for engine, sparse in columns
    ]
    rows = [
        [precision.upper(), *(padded(cell(peaks.peak(point, e, precision, sparse))) for e, sparse in columns)]
        for precision in PRECISIONS
    ]
    return PeakTable(["", *headings], rows, legend([*(c for row in rows for c in row), bandwidth(point)]))


def bandwidth(point: OperatingPoint) -> str:
    if isnan(point.bytes_per_s):
        return UNKNOWN
    return f"{point.bytes_per_s / 1e9:.1f} GB/s{mark(peaks.bandwidth_verified(point.device))}"


def headline_total(point: OperatingPoint) -> str:
    parts = peaks.headline(point)
    total = rate(sum(part.ops_per_s for part in parts), parts[0].precision)
    return total + mark(all(part.verified for part in parts))


def kind(peak: Peak) -> str:
    return f"{'sparse ' if peak.sparse else ''}{peak.precision.upper()}"


def headline(point: OperatingPoint) -> str:
    """`275.3 TOPS sparse INT8 = 170.5 TOPS GPU + 104.9 TOPS DLA`"""
    parts = peaks.headline(point)
    total = f"{headline_total(point)} {kind(parts[0])}"
    if len(parts) == 1:
        return f"{total}, all on {ENGINE_NAMES[parts[0].engine]}"
    gpu, dla = (rate(part.ops_per_s, part.precision) for part in parts)
    return f"{total} = {gpu} GPU + {dla} DLA"


def bridge(point: OperatingPoint, precision: str, sparse: bool = False) -> list[Step]:
    """From the datasheet's figure down to the GPU's peak in a precision."""
    steps = peaks.bridge(point, precision, sparse)
    return [_step(parts, before) for parts, before in zip(steps, [None, *steps], strict=False)]


def _step(parts: list[Peak], before: list[Peak] | None) -> Step:
    gpu, total = parts[0], sum(part.ops_per_s for part in parts)
    if before is None:
        dlas = f" + {counted(parts[1].units, 'DLA')}" if parts[1:] else ""
        label, reason = f"GPU{dlas}, {kind(gpu)}", "as NVIDIA counts it"
    elif before[1:]:
        label, reason = "Without the DLAs", "CUDA cannot use them"
    elif gpu.precision == before[0].precision:
        label, reason = "Dense", "weights not 2:4 sparse"
    else:
        label, reason = kind(gpu), f"on {ENGINE_NAMES[gpu.engine]}"
    return Step(label, total, rate(total, gpu.precision) + mark(all(p.verified for p in parts)), reason)


def derivation(point: OperatingPoint, width: int = 80) -> list[str]:
    """Every peak's factors, under unindented headings. A line too long for `width` is broken in two."""
    lines = []
    for engine in ENGINES:
        dense = [peak for peak in peaks.all_peaks(point) if peak.engine == engine and not peak.sparse]
        if dense:
            lines.append(_units(point, engine))
        for peak in dense:
            line = f"  {peak.precision.upper():<4}  {multiplication(point, peak)}"
            lines += [line] if len(line) <= width else line.replace(" = ", "\n        = ", 1).splitlines()
    if not isnan(point.bytes_per_s):
        device = point.device
        transfers = f"{counted(device.transfers_per_clock, 'transfer')}/clock"
        factors = f"{point.emc_mhz:g} MHz × {transfers} × {device.bus_bits} bits ÷ 8 bits/byte"
        lines += ["Memory", f"  {factors} = {bandwidth(point)}"]
    return lines


def multiplication(point: OperatingPoint, dense: Peak) -> str:
    """`56 tensor cores × 512 FMA/clock × 2 ops/FMA × 939 MHz = 53.8 TOPS dense; × 2 for 2:4 sparsity = …`"""
    if not dense.known:
        return "supported, at a rate that is not known"
    on_cuda = dense.engine == "cuda"
    lanes = cores_per_sm(point.device) if on_cuda else 1
    units = counted(dense.units * lanes, ENGINE_NAMES[dense.engine].removesuffix("s"))
    each = Fraction(dense.fma_per_clock / lanes).limit_denominator(10**9)
    # CUDA cores are commonly rated in GFLOPS.
    result = rate(dense.ops_per_s, dense.precision, tera_from=1e13 if on_cuda else 1e12)
    text = (
        f"{units} × {each} FMA/clock × 2 ops/FMA × {dense.clock_mhz:g} MHz = {result}{mark(dense.verified)}"
    )
    if sparse := peaks.peak(point, dense.engine, dense.precision, sparse=True):
        text += f" dense; × 2 for 2:4 sparsity = {cell(sparse)}"
    return text


def _units(point: OperatingPoint, engine: Engine) -> str:
    if engine == "dla":
        return "Deep-learning accelerators (DLA)"
    each = cores_per_sm(point.device) if engine == "cuda" else point.device.architecture.tensor_cores_per_sm
    name = ENGINE_NAMES[engine]
    return (
        f"{name[0].upper()}{name[1:]}: {counted(point.sm_count, 'SM')} × {each:g} = {point.sm_count * each:g}"
    )
