"""CPU load, as a whole and by core."""

from math import nan

from jettop.model import facts as fact
from jettop.ui.draw.chart import area, meter, shaded
from jettop.ui.draw.line import Card, Line, centred, column_width, fit, in_columns
from jettop.ui.panels.common import add_history, chart, legend, reading, with_span
from jettop.ui.view_state import ViewState

_WIDTH_FOR_FIGURES = 7
_WIDTH_FOR_CLOCK = 22
_WIDTH_FOR_GOVERNOR = 34
_WIDTH_FOR_HISTORY = 56
_DETAIL_WIDTH = 40


def overview(view: ViewState, width: int, height: int) -> Card:
    cores = _cores(view)
    card = Card("CPU", "cpu", [], subtitle=[(view.text("cpu.load_pct", ""), "value")])
    if not cores or height < 1:
        card.body = centred(view.why_missing("cpu"), width, height)
        return card
    columns = max(-(-len(cores) // height), min(width // _WIDTH_FOR_CLOCK, -(-len(cores) // 4)), 1)
    cell_width = column_width(width, columns)
    if cell_width < _WIDTH_FOR_FIGURES:
        loads = (view.get(f"cpu.{core}.load_pct", nan) for core in cores)
        card.body = shaded(area([each for load in loads for each in (load, nan)], 100, height), "cpu")
        card.scale = [("by core", "dim")]
        return card
    card.body = in_columns([_core(view, core, cell_width) for core in cores], columns, cell_width)
    if cell_width < _WIDTH_FOR_CLOCK and (clocks := _clocks(view)):
        card.corner = [(f"{max(clocks):.0f} MHz", "dim")]
    return add_history(card, view, "busiest core", "cpu.busiest_pct", 100, width, height)


def total(view: ViewState, width: int, height: int) -> Card:
    body = [
        reading(view, "Mean   ", "cpu.load_pct", 100, width, "cpu"),
        reading(view, "Busiest", "cpu.busiest_pct", 100, width, "cpu"),
    ]
    cores = _cores(view)
    online = sum(view.get(f"cpu.{core}.on") != 0 for core in cores)
    card = Card("CPU", "cpu", body, subtitle=[(f"{online} of {len(cores)} cores online", "text")])
    card.corner = legend("cpu", "mean", "busiest core")
    return add_history(card, view, "busy", "cpu.load_pct", 100, width, height, behind="cpu.busiest_pct")


def by_core(view: ViewState, width: int, height: int) -> Card:
    cores = _cores(view)
    if not cores or height < 1:
        return Card("Cores", "cpu", centred(view.why_missing("cpu"), width, height))
    columns = max(-(-len(cores) // height), min(2, width // (_DETAIL_WIDTH + 16)))
    cell_width, per_column = column_width(width, columns), -(-len(cores) // columns)
    rows_each = max(1, height // per_column)
    blocks = [line for core in cores for line in _core_block(view, core, cell_width, rows_each)]
    blocks += [[] for _ in range(columns * per_column * rows_each - len(blocks))]
    card = Card("Cores", "cpu", in_columns(blocks, columns, cell_width))
    return with_span(card, view, width, "busy 0–100%") if cell_width >= _WIDTH_FOR_HISTORY else card


def _cores(view: ViewState) -> list[str]:
    return list(view.parts("cpu.{cpu}.on") or view.parts("cpu.{cpu}.load_pct"))


def _clocks(view: ViewState) -> list[float]:
    return [clock for name in view.parts("cpu.{cpu}.clock_mhz").values() if (clock := view.get(name))]


def _core(view: ViewState, core: str, width: int) -> Line:
    load = view.get(f"cpu.{core}.load_pct")
    if load is None:
        return [(f"{core:>2} {'off' if view.get(f'cpu.{core}.on') == 0 else '–'}", "dim")]
    if width < _WIDTH_FOR_CLOCK or f"cpu.{core}.clock_mhz" not in view.timeline.columns:
        return meter(f"{core:>2}", load / 100, f"{load:3.0f}%", width, "cpu")
    clock = view.get(f"cpu.{core}.clock_mhz")
    detail = f" {'–':>8}" if clock is None else f" {clock:4.0f} MHz"
    return [*meter(f"{core:>2}", load / 100, f"{load:3.0f}%", width - len(detail), "cpu"), (detail, "dim")]


def _core_block(view: ViewState, core: str, width: int, height: int) -> list[Line]:
    """A core's figures, with its history beside them if there is room."""
    detail_width = _DETAIL_WIDTH if width >= _WIDTH_FOR_HISTORY else width
    governor = view.fact(fact.cpu_governor(int(core))) if width >= _WIDTH_FOR_GOVERNOR else ""
    suffix = f" {governor:<11.11}" if governor else ""
    detail = [
        *fit(_core(view, core, detail_width - len(suffix)), detail_width - len(suffix)),
        (suffix, "dim"),
    ]
    past = chart(view, f"cpu.{core}.load_pct", 100, width - detail_width - 1, height, "cpu") or [[]] * height
    details: list[Line] = [*([] for _ in range(height - 1)), detail]
    return [
        [*fit(left, detail_width + 1), *right] if right else left
        for left, right in zip(details, past, strict=True)
    ]
