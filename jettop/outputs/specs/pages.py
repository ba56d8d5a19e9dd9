"""The pages of `jettop devices`, `peak` and `formats`, and the parts that they share with `roofline`."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import RenderableType
from rich.constrain import Constrain
from rich.table import Table
from rich.text import Text

from jettop.model.units import PRECISIONS
from jettop.outputs.console import WIDTH, console, table
from jettop.outputs.specs import wording
from jettop.specs import peaks
from jettop.specs.catalogue import shipped
from jettop.specs.formats import FORMATS, Format
from jettop.specs.peaks import OperatingPoint, operating_point
from jettop.specs.schema import ENGINES, Device

ACCENT = "bold green"

_HEADLINE_NOTES = (
    "The headline is counted as NVIDIA counts it, with any DLAs and sparsity.",
    "'jettop peak DEVICE' shows what dense GPU code can reach.",
)

_SIGN, _EXPONENT, _FRACTION = ("±", "yellow"), ("■", "green"), ("□", "cyan")
_TF32_NOTES = (
    "TF32 has FP32's range (8 exponent bits) and FP16's precision (10 fraction bits).",
    'From Orin on, TensorRT, cuDNN and TensorFlow use it for "FP32" by default, as',
    "PyTorch does in convolutions. So an FP32 network can beat the FP32 peak.",
)


def print_blocks(*blocks: RenderableType | None) -> None:
    """Prints those that are not None, with a blank line between them."""
    out = console()
    for place, block in enumerate(filter(None, blocks)):
        if place:
            out.print()
        out.print(block)


def prose(lines: Iterable[str], style: str = "") -> RenderableType | None:
    text = "\n".join(filter(None, lines))
    return Constrain(Text(text, style), WIDTH) if text else None


def fields(*rows: tuple[str, str | Text]) -> RenderableType:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return Constrain(grid, WIDTH)


def _figure(cell: str) -> Text:
    """A rate, with its unit dimmed and any doubt about it marked."""
    text = Text(cell)
    text.highlight_regex(rf" [GT](FL)?OPS| GB/s|{wording.UNSUPPORTED}|{wording.UNKNOWN}", "dim not bold")
    text.highlight_regex(r"\*", "yellow")
    return text


def show_devices(devices: Sequence[Device]) -> None:
    """One row for each module."""
    made = table("Device", "GPU", "SMs", "MHz", " GB/s", "Headline", "", left=2)
    for column in made.columns[-3:]:
        column.justify = "left"
    cells = []
    for device in devices:
        point = operating_point(device)
        row = [
            str(device.sm_count),
            f"{device.gpu_mhz:.0f}",
            wording.padded(wording.bandwidth(point).replace(" GB/s", "")),
            wording.padded(wording.headline_total(point)),
        ]
        cells += row
        kind = Text(wording.kind(peaks.headline(point)[0]), "dim")
        made.add_row(Text(device.id, "bold"), device.architecture.name, *map(_figure, row), kind)
    print_blocks(made, prose([wording.legend(cells), *_HEADLINE_NOTES], "dim"))


def show_peak(point: OperatingPoint, explain: bool) -> None:
    """A module's rates by engine and precision. `explain` adds the arithmetic behind them."""
    blocks = [*_on_module(point), fields(*_totals(point))]
    if explain:
        print_blocks(*blocks, _derivation(point, console().width), prose(_notes(point)), _standing(point))
    else:
        print_blocks(*blocks, prose(["--explain shows each multiplication, and the sources."], "dim"))


def _totals(point: OperatingPoint) -> Iterator[tuple[str, str | Text]]:
    device = point.device
    yield "Memory", _figure(wording.bandwidth(point))
    headline = Text(wording.headline(point))
    headline.stylize(ACCENT, 0, len(wording.headline_total(point)))
    yield "Headline", headline
    if device.advertised:
        yield "", f"NVIDIA advertises {device.advertised}, for the whole module at its top clocks"
    for place, step in enumerate(wording.bridge(point, peaks.default_precision(device))[1:]):
        yield (
            "" if place else "Of that",
            _figure(f"{step.label:<17} {wording.padded(step.rate):<14} {step.reason}"),
        )
    cap_mhz = (point.mode or device).gpu_mhz
    if point.gpu_mhz > cap_mhz:
        whose = "this mode's cap" if point.mode else "the module's top"
        yield "Clock", f"{point.gpu_mhz:g} MHz is above {whose} of {cap_mhz:g} MHz"
    if device.modes:
        yield "Modes", ", ".join(mode.name for mode in device.modes)


def _derivation(point: OperatingPoint, width: int) -> Text:
    text = Text("\n".join(wording.derivation(point, width)))
    text.highlight_regex(r"(?m)^\w[^:\n]*", "bold")
    text.highlight_regex(r"(?<== )[\d.]+ \w+(/s)?", ACCENT)
    text.highlight_regex(r"\*", "yellow")
    return text


def _notes(point: OperatingPoint) -> Iterator[str]:
    yield wording.FMA_NOTE
    if any(peak.sparse for peak in peaks.all_peaks(point)):
        yield "2:4 sparsity needs two zeros in every four weights; dense code gains nothing."
    if point.device.dla_count:
        yield "The DLAs run only networks built for them; CUDA code cannot use them."


def _standing(point: OperatingPoint) -> RenderableType:
    specs = (point.device, point.device.architecture)
    rows = {
        "Derived": ", ".join(name for spec in specs for name in spec.derived),
        "Unverified": ", ".join(name for spec in specs for name in spec.unverified),
        "Sources": "\n".join(dict.fromkeys(source for spec in specs for source in spec.sources)),
    }
    return fields(*((label, text) for label, text in rows.items() if text))


def show_formats(point: OperatingPoint | None) -> None:
    """Each format's bits, range and digits, and its speed on the module or its units on each architecture."""
    speeds = _on_module(point) if point else _on_architectures()
    print_blocks(_layouts(), _ranges(), prose(_TF32_NOTES), *speeds)


def _layouts() -> Text:
    """The fractions start in one column, so that equal fields have equal edges."""
    widest = max(form.exponent_bits for form in FORMATS)
    lines = [Text.assemble(" " * 10, _SIGN, " sign   ", _EXPONENT, " exponent: range   ", _FRACTION)]
    lines[0].append(" fraction or integer: precision\n")
    for form in FORMATS:
        line = Text.assemble((f"{form.name:<10}", "bold"), " " * (widest - form.exponent_bits), _SIGN)
        line.append(_EXPONENT[0] * form.exponent_bits, _EXPONENT[1])
        line.append(_FRACTION[0] * form.fraction_bits, _FRACTION[1])
        lines.append(line)
    return Text("\n").join(lines)


def _ranges() -> Table:
    made = table("", "Bits", "Stored in", "Least (normal)", "Greatest", "Decimal digits")
    for form in FORMATS:
        made.add_row(
            Text(form.name, "bold"),
            _bits(form),
            str(form.storage_bits),
            _number(form.smallest),
            _number(form.largest),
            f"{form.digits:.1f}",
        )
    return made


def _bits(form: Format) -> str:
    if not form.exponent_bits:
        return str(form.bits)
    return f"1+{form.exponent_bits}+{form.fraction_bits} = {form.bits:2}"


def _number(value: float) -> str:
    text = f"{value:g}" if 1 <= abs(value) < 1e5 else f"{value:.3g}"
    return text.replace("e+", "e").replace("e-0", "e-")


def _on_module(point: OperatingPoint) -> list[RenderableType | None]:
    cells = wording.peak_table(point)
    made = table(*cells.headings, left=len(cells.headings))
    for name, *row in cells.rows:
        made.add_row(Text(name, "bold"), *map(_figure, row))
    heading = Text.assemble((wording.title(point), "bold"), "\n", wording.hardware(point))
    return [heading, made, prose([cells.legend], "dim")]


def _on_architectures() -> list[RenderableType | None]:
    architectures = {device.architecture.id: device.architecture for device in shipped()}.values()
    made = table("", *(architecture.name for architecture in architectures), left=len(architectures) + 1)
    for precision in PRECISIONS:
        units = (
            " ".join(engine[0].upper() for engine in ENGINES if precision in architecture.rates(engine))
            for architecture in architectures
        )
        made.add_row(Text(precision.upper(), "bold"), *(_figure(u or wording.UNSUPPORTED) for u in units))
    key = f"C CUDA cores   T tensor cores   D DLA   {wording.UNSUPPORTED} unsupported"
    return [made, prose([key, "'jettop formats DEVICE' shows how fast each runs."], "dim")]
