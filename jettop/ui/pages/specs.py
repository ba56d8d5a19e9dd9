"""The way from the datasheet to the gauge, the module's peaks with their working, and other modules'."""

from collections.abc import Sequence
from dataclasses import replace

from textual.widget import Widget

from jettop.analysis.gauge import counted_sms, mode_limits
from jettop.model.units import printable
from jettop.outputs.specs import wording
from jettop.specs.catalogue import all_devices
from jettop.specs.peaks import OperatingPoint, Peak, gpu_peak, operating_point
from jettop.specs.schema import Device
from jettop.ui import keys
from jettop.ui.draw.chart import meter
from jettop.ui.draw.line import Card, Line, beside, column_width, fit, in_columns, wrapped
from jettop.ui.session_screen import SessionWidget
from jettop.ui.view_state import ViewState
from jettop.ui.widgets import Contents, Scroller

_WIDTH_FOR_TWO_COLUMNS = 160
_LEFT_WIDTH = 76
_MODULE_WIDTH = 56


class SpecSheet(Scroller, SessionWidget):
    """The Specs page, as one scrolling card."""

    _drawn: tuple[object, list[Line]] = None, []

    def contents(self, width: int) -> Contents:
        card = Card("Specs", "gpu", [], note=keys.hints(keys.DEVICE, keys.MODE, keys.PRECISION))
        point, setup = _point(self.view), self.view.setup
        if point is None:
            lines = wrapped("No known module fits. Press d to pick one.", "text", width)
            return card, len(lines), lines.__getitem__
        at_clock = self.view.get("gpu.clock_mhz")
        clock = "At the present clock" if at_clock else "At the highest clock"
        key = point.device, point.mode, point.sm_count, point.gpu_mhz, str(point.emc_mhz)
        if self._drawn[0] != (key, chosen := (setup.precision, setup.sparse, clock, width)):
            self._drawn = (key, chosen), _sheet(point, *chosen)
        card.subtitle = [(wording.title(point), "text")]
        return card, len(self._drawn[1]), self._drawn[1].__getitem__


def _point(view: ViewState) -> OperatingPoint | None:
    setup = view.setup
    if setup.spec is None:
        return None
    sms, cap_mhz = counted_sms(view.sample.readings, setup), mode_limits(view.sample.readings, setup)[1]
    clock_mhz = view.get("gpu.clock_mhz") or cap_mhz
    point = operating_point(
        setup.spec, setup.mode, gpu_mhz=clock_mhz, sm_count=sms, emc_mhz=view.get("emc.clock_mhz")
    )
    return replace(point, certain=setup.device_certain)


def _sheet(point: OperatingPoint, precision: str, sparse: bool, clock: str, width: int) -> list[Line]:
    in_two = width >= _WIDTH_FOR_TWO_COLUMNS
    left_width = _LEFT_WIDTH if in_two else width
    left = [
        *_bridge(point.device, precision, sparse, min(left_width, 100)),
        [],
        [(clock, "gpu.title")],
        *_figures(point, left_width),
    ]
    if in_two:
        sheet = beside(left, _working(point, width - left_width - 4), left_width + 4)
    else:
        sheet = [*left, [], *_working(point, width)]
    return [*sheet, [], *_modules(point.device, precision, sparse, width)]


def _bridge(device: Device, precision: str, sparse: bool, width: int) -> list[Line]:
    """Why the gauge's top rung is so much less than the figure on the box."""
    steps = wording.bridge(operating_point(device), precision, sparse)
    top, quoted = max(step.ops_per_s for step in steps), printable(device.advertised)
    start = f"the datasheet's {quoted}" if quoted else "NVIDIA's way of counting"
    lines: list[Line] = [[(f"From {start} to the gauge", "gpu.title"), (", at the top clocks", "dim")]]
    for step in steps:
        is_rated = step is steps[-1] and gpu_peak(operating_point(device), precision, sparse)
        figure = wording.padded(step.rate).ljust(13)
        row = meter(step.label.ljust(25), step.ops_per_s / top, figure, width - 24, "gpu")
        lines.append([*row, ("  ← the gauge's Rated", "value") if is_rated else (f"  {step.reason}", "dim")])
    return lines


def _modules(device: Device, precision: str, sparse: bool, width: int) -> list[Line]:
    """Every module that has the precision, fastest first."""
    rated = {each: gpu_peak(operating_point(each), precision, sparse) for each in (*all_devices(), device)}
    ranked = sorted(((peak, each) for each, peak in rated.items() if peak), key=lambda row: -row[0].ops_per_s)
    if not ranked:
        return []
    columns = max(1, width // _MODULE_WIDTH)
    cell_width = column_width(width, columns, 4)

    def row(peak: Peak, each: Device) -> Line:
        mark, style = ("●", "value") if each is device else (" ", "text")
        share, figure = peak.ops_per_s / ranked[0][0].ops_per_s, wording.padded(wording.cell(peak)).ljust(13)
        name = fit([(f"{mark} {printable(each.name)}", style)], 26)
        return name + meter("", share, figure, cell_width - 26, "gpu" if each is device else "gpu.3")

    heading = f"Every module's rated peak, {'sparse' if sparse else 'dense'} {precision.upper()}"
    return [[(heading, "gpu.title")], *in_columns([row(*each) for each in ranked], columns, cell_width, 4)]


def _figures(point: OperatingPoint, width: int) -> list[Line]:
    table = wording.peak_table(point)
    widths = [max(map(len, column)) for column in zip(table.headings, *table.rows, strict=True)]
    space = " " * max(1, min(3, (width - sum(widths)) // len(widths)))

    def row(cells: Sequence[str], heading: bool = False) -> Line:
        line = [(cells[0].ljust(widths[0]), "dim" if heading else "gpu.title")]
        for cell, size in zip(cells[1:], widths[1:], strict=True):
            style = "value" if cell.lstrip()[:1].isdigit() else "dim"
            line.append((space + (cell.center(size) if heading else cell.ljust(size)), style))
        return line

    def prose(style: str, *texts: str) -> list[Line]:
        return [line for text in texts for line in wrapped(text, style, width)]

    return [
        *prose("text", wording.hardware(point)),
        row(table.headings, heading=True),
        *map(row, table.rows),
        *prose("dim", table.legend),
        *prose("text", f"Memory: {wording.bandwidth(point)}", f"Total: {wording.headline(point)}"),
    ]


def _working(point: OperatingPoint, width: int) -> list[Line]:
    steps = wording.derivation(point, width)
    lines: list[Line] = [[(text, "text" if text.startswith(" ") else "gpu.title")] for text in steps]
    return [*lines, [], *wrapped(wording.FMA_NOTE, "dim", width)]


def specs_page() -> list[Widget]:
    return [SpecSheet()]
