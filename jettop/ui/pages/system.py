"""The module, its software and its power modes; and of a live board, its disks and network."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from textual.widget import Widget

from jettop.model import facts as fact
from jettop.model.errors import JettopError
from jettop.model.metrics import OPS_PER_S, describe, in_order
from jettop.model.units import FLAG, counted, format_duration, format_rate, format_si, printable
from jettop.outputs.specs.wording import hardware_parts
from jettop.sources.board.source import LIBRARIES, BoardSource
from jettop.sources.host import Disk, Interface
from jettop.sources.pool import in_background
from jettop.specs.catalogue import mode_named
from jettop.specs.peaks import gpu_peak, operating_point
from jettop.specs.schema import Device, Mode
from jettop.ui import keys
from jettop.ui.draw.chart import meter
from jettop.ui.draw.line import Card, Line, beside, column_width, fit, in_columns, length, spread, wrapped
from jettop.ui.panels.common import pair, sms_at
from jettop.ui.session_screen import SessionWidget
from jettop.ui.view_state import ViewState
from jettop.ui.widgets import Contents, Scroller

_REFRESH_S = 2.0
_REMOTE_REFRESH_S = 10.0  # each look starts processes on the board
_LABEL = 14
_READING_WIDTH, _GUTTER = 36, 4
_WIDTH_FOR_TWO_COLUMNS = 110

_in_order = lru_cache(maxsize=1)(in_order)


@dataclass
class _Extras:
    """What samples do not carry, and so is fetched while the page is on show."""

    libraries: dict[str, str] | None = None
    serial_number: str | None = None
    disks: list[Disk] = field(default_factory=list)
    interfaces: list[Interface] = field(default_factory=list)


class SystemSheet(Scroller, SessionWidget):
    """The System page, as one scrolling card."""

    BINDINGS = keys.bindings(keys.SERIAL_NUMBER)

    def __init__(self) -> None:
        super().__init__()
        self._extras = _Extras()

    @property
    def _board(self) -> BoardSource | None:
        source = self.view.session.source
        return source if isinstance(source, BoardSource) else None

    def on_mount(self) -> None:
        if self._board:
            self.run_worker(self._keep_fetching(self._board))

    def contents(self, width: int) -> Contents:
        lines = _sheet(self.view, self._extras, width)
        card = Card("System", "text", [], note=keys.hint(keys.SERIAL_NUMBER) if self._board else [])
        return card, len(lines), lines.__getitem__

    def action_serial_number(self) -> None:
        if self._board:
            self.run_worker(self._toggle_serial_number(self._board))

    async def _toggle_serial_number(self, board: BoardSource) -> None:
        with suppress(JettopError):  # the link is down, which the footer says
            number = await in_background(board.serial_number)
            self._extras.serial_number = (
                None if self._extras.serial_number else printable(number or "not reported")
            )
        self.redraw()

    async def _keep_fetching(self, board: BoardSource) -> None:
        with suppress(JettopError):
            self._extras.libraries = await in_background(board.inventory)
        self.redraw()
        if not (host := board.host()):
            return
        while True:
            with suppress(OSError):
                fetched = await in_background(lambda: (host.disks(), host.interfaces()))
                self._extras.disks, self._extras.interfaces = fetched
            self.redraw()
            await asyncio.sleep(_REFRESH_S if board.is_this_machine else _REMOTE_REFRESH_S)


def system_page() -> list[Widget]:
    return [SystemSheet()]


def _sheet(view: ViewState, extras: _Extras, width: int) -> list[Line]:
    half = width // 2 - 2 if width >= _WIDTH_FOR_TWO_COLUMNS else width
    left = _sections(
        Board=_rows(_board(view, extras), half),
        Software=_rows(_software(view, extras), half),
        Data=_rows(_data(view), half),
    )
    right = _sections(
        Power_modes=_modes(view, half),
        Disks=[_disk(disk, half) for disk in extras.disks],
        Network=[_interface(interface) for interface in extras.interfaces],
    )
    sheet = beside(left, right, half + 4) if half < width else [*left, *right]
    return [*sheet, *_readings(view, width)]


def _sections(**sections: list[Line]) -> list[Line]:
    sheet: list[Line] = []
    for title, lines in sections.items():
        if lines:
            sheet += [[(title.replace("_", " "), "gpu.title")], *lines, []]
    return sheet


def _rows(texts: dict[str, str | None], width: int) -> list[Line]:
    return [
        pair("" if place else label, line[0][0], _LABEL, "text")
        for label, text in texts.items()
        for place, line in enumerate(wrapped(text or "", "text", width - _LABEL - 1))
    ]


def _board(view: ViewState, extras: _Extras) -> dict[str, str | None]:
    identity, booted, now = view.setup.identity, view.fact(fact.BOOTED), view.sample.timestamp
    sms, cores, dlas = hardware_parts(operating_point(identity.device)) if identity.device else ("", "", "")
    return {
        "Module": view.module_name,
        "Could also be": printable(", ".join(device.name for device in identity.candidates[1:])),
        "Model": view.fact(fact.MODEL),
        "GPU": sms,
        "GPU cores": cores,
        "DLA": dlas,
        "Host name": view.fact(fact.HOSTNAME),
        "Serial number": extras.serial_number,
        "Up for": format_duration(max(0, round(now - int(booted)))) if booted.isdecimal() and now else None,
        "jetson_clocks": {"yes": "on", "no": "off"}.get(view.fact(fact.CLOCKS_LOCKED)),
    }


def _software(view: ViewState, extras: _Extras) -> dict[str, str | None]:
    versions: dict[str, str | None] = {
        "JetPack": view.fact(fact.JETPACK),
        "L4T": view.fact(fact.L4T),
        "Kernel": view.fact(fact.KERNEL),
    }
    if extras.libraries is not None:
        versions |= {name: printable(extras.libraries.get(name, "not found")) for name in LIBRARIES}
    return versions


def _data(view: ViewState) -> dict[str, str | None]:
    timeline, simulated = view.timeline, view.fact(fact.SIMULATED)
    length_s = timeline.time_s[-1] - timeline.time_s[0]
    return {
        "Source": f"a simulation ({simulated})" if simulated else printable(view.session.source.name),
        "Held": f"{counted(len(timeline), 'sample')} over {format_duration(length_s)}",
        "Time": printable(" ".join(f"{note}." for note in fact.time_notes(timeline.fact_changes))),
        "Notes": printable(" ".join(view.session.source.notes)),
    }


def _modes(view: ViewState, width: int) -> list[Line]:
    """The board's own list where it has one, else the module's usual modes."""
    setup, device = view.setup, view.setup.device
    names = fact.mode_names(view.fact(fact.POWER_MODES))
    lines: list[Line] = []
    for name in names or [printable(mode.name) for mode in (device.modes if device else ())]:
        mode, current = device and mode_named(device, name), name == setup.mode_name
        line = [(f"{'●' if current else ' '} {name:<18}", "value" if current else "text")]
        if device and mode:
            line += _mode_peak(view, device, mode, width - length(line))
        lines.append(line)
    return lines


def _mode_peak(view: ViewState, device: Device, mode: Mode, width: int) -> Line:
    precision, sparse = view.setup.precision, view.setup.sparse
    peak, rated = (gpu_peak(operating_point(device, each), precision, sparse) for each in (mode, None))
    limits = sms_at(mode), "dim"
    if not (peak and rated):
        return [limits]
    share, figure = peak.ops_per_s / rated.ops_per_s, format_rate(peak.ops_per_s, precision).rjust(11)
    return [limits, *meter(" ", share, figure, min(50, width - length([limits])), "gpu")]


def _readings(view: ViewState, width: int) -> list[Line]:
    """All that the source has ever given, so that rows keep their places."""
    columns = max(1, (width + _GUTTER) // (_READING_WIDTH + _GUTTER))
    cell_width = column_width(width, columns, _GUTTER)
    cells = [
        spread([(printable(name), "dim")], [(_reading(view, name), "text")], cell_width)
        for name in _in_order(tuple(view.timeline.columns))
    ]
    heading = [("Readings", "gpu.title"), (", by their names in export and --fail-if", "dim")]
    return [heading, *in_columns(cells, columns, cell_width, _GUTTER)] if cells else []


def _reading(view: ViewState, name: str) -> str:
    value = view.get(name)
    if value is not None and describe(name).metric.unit is FLAG:
        return "yes" if value else "no"
    return format_si(value, "ops/s") if value is not None and name == OPS_PER_S else view.text(name)


def _disk(disk: Disk, width: int) -> Line:
    figures = f"{format_si(disk.used_bytes, 'B'):>7} of {format_si(disk.total_bytes, 'B'):>7}"
    share = disk.used_bytes / disk.total_bytes if disk.total_bytes else None
    mount = fit([(printable(disk.mount), "text")], _LABEL)
    return mount + meter("", share, figures, width - _LABEL, "memory")


def _interface(interface: Interface) -> Line:
    received, sent = (
        "–" if rate is None else format_si(rate, "B/s")
        for rate in (interface.received_per_s, interface.sent_per_s)
    )
    name = fit([(printable(interface.name), "text")], _LABEL)
    return [*name, (f" {interface.address:<15} ", "dim"), (f"↓{received:>10} ↑{sent:>10}", "text")]
