"""The rows and charts that panels are made of."""

from functools import lru_cache
from operator import add

from jettop.model.metrics import describe
from jettop.specs.schema import Device, Mode
from jettop.ui.draw import chart as plot
from jettop.ui.draw.chart import meter
from jettop.ui.draw.line import Card, Line, centred, first_fitting, fit, gap, length
from jettop.ui.history import ChartWindow
from jettop.ui.panels import time_axis
from jettop.ui.view_state import ViewState

LABEL = 6
VALUE = 9
_GUTTER = 5
_ROWS_FOR_AXIS = 5
_ROWS_FOR_TIMES = 7


def reading(view: ViewState, label: str, name: str, top: float | None, width: int, hue: str) -> Line:
    """A meter, or in its place the reason that there is none."""
    value = view.get(name)
    if value is None:
        start, reason = f"{label:<{LABEL}} ", view.why_missing(name)
        has_room = len(start + reason) <= width  # for the remedy too
        return [(start, "text"), (reason if has_room else reason.partition(":")[0], "dim")]
    share = value / top if top and top > 0 else None
    return meter(f"{label:<{LABEL}}", share, f"{view.text(name):>{VALUE}}", width, hue)


def pair(label: str, value: str, label_width: int, style: str = "value") -> Line:
    return [(f"{label:<{label_width}} ", "dim"), (value, style)]


def sms_at(limits: Device | Mode) -> str:
    return f"{limits.sm_count:>2} SM at {limits.gpu_mhz:4.0f} MHz"


def ceiling(view: ViewState, *names: str) -> float:
    """A round number above everything seen, for readings that have no limit of their own."""
    return plot.round_ceiling(max(map(view.history.highest, names)))


def legend(hue: str, front: str, behind: str) -> Line:
    """Names the two areas of a chart that has one behind the other."""
    return [("⣿", hue), (f" {front}  ", "dim"), ("⠭", f"{hue}.3"), (f" {behind}", "dim")]


def spark(view: ViewState, name: str, top: float, width: int, hue: str) -> Line:
    """One row of history."""
    return chart(view, name, top, width, 1, hue)[0] if width > 1 else []


def with_spark(
    row: Line, row_width: int, view: ViewState, name: str, top: float, width: int, hue: str
) -> Line:
    """A row, and its history in what is left of `width`."""
    if row_width >= width:
        return row
    return [*fit(row, row_width + 2), *spark(view, name, top, width - row_width - 2, hue)]


def chart(
    view: ViewState,
    name: str,
    top: float,
    width: int,
    height: int,
    hue: str,
    *,
    bottom: float = 0.0,
    behind: str | None = None,
) -> list[Line]:
    """The history of a reading, before that of another if `behind` names one."""
    if height < 1 or width < 1:
        return []
    window, history, setup = view.window(2 * width), view.history, view.setup
    with_mean = _shows_mean(view, height, behind)
    scale = setup.precision, setup.unit, top, bottom, height

    def rows(metric: str, mean: bool = False) -> list[str]:
        def draw(part: ChartWindow) -> list[str]:
            is_rung = metric.startswith("flops.")
            values = history.rung(metric, part, setup, mean) if is_rung else history.over(metric, part, mean)
            return plot.area(values, top, height, bottom)

        return window.area((metric, mean, scale), draw)

    def drawn() -> list[Line]:
        if behind or with_mean:
            return plot.layered(rows(name, with_mean), rows(behind or name), hue)
        return plot.shaded(rows(name), hue)

    lines = window.once((name, behind, with_mean, scale, hue), drawn)
    if view.player.following:
        return lines
    cursor = window.dot_at(view.player.time_s) // 2
    return [plot.with_cursor(line, cursor) for line in lines]


def add_history(
    card: Card,
    view: ViewState,
    label: str,
    name: str,
    top: float,
    width: int,
    height: int,
    *,
    bottom: float = 0.0,
    behind: str | None = None,
    unit: tuple[float, str] | None = None,
) -> Card:
    """Fill the rows that a card has left with a chart, and say on the frame what it shows.

    `unit` is the size and symbol of the axis's unit, where that is not the metric's own.
    """
    rows = height - len(card.body)
    if rows < 1:
        return card
    if name not in view.timeline.columns:
        card.body += centred("no history" if card.body else view.why_missing(name), width, rows)
        return card
    if len(view.timeline) == 1 and not view.session.live:
        card.body += centred("one sample, so no history", width, rows) if rows > 2 else []
        return card
    size, symbol = unit or (1, describe(name).metric.unit.symbol)
    gutter = _GUTTER if rows >= _ROWS_FOR_AXIS and width > 4 * _GUTTER else 0
    is_annotated = bool(gutter) and not view.player.following
    has_times = is_annotated and rows >= _ROWS_FOR_TIMES
    lines = chart(view, name, top, width - gutter, rows - has_times, card.hue, bottom=bottom, behind=behind)
    window = view.window(2 * (width - gutter))
    if is_annotated:
        lines[0] = plot.marked(lines[0], time_axis.event_marks(view, window))
    card.body += map(add, _ticks(len(lines), top / size, bottom / size), lines) if gutter else lines
    if has_times:
        card.body += window.once("times", lambda: [[gap(_GUTTER), *time_axis.axis(view, window)]])
    scale = "" if gutter else f"{bottom / size:.0f}–{_tick(top / size)}"
    what = f"{label} {scale}{' ' * (bool(scale) and symbol != '%')}{symbol}".strip()
    summed_as = ", mean and peak" if _shows_mean(view, len(lines), behind) else ", peaks" * view.is_crowded
    return with_span(card, view, width, what + summed_as, what, label)


def with_span(card: Card, view: ViewState, width: int, *labels: str) -> Card:
    """End the frame with the first label that fits beside its note, and the time that charts span."""
    room = width - 2 - (length(card.note) + 2 if card.note else 0)
    card.scale = _span_label(view.span_s, room, labels)
    return card


@lru_cache(maxsize=64)
def _span_label(span_s: float, room: int, labels: tuple[str, ...]) -> Line:
    span = time_axis.span_words(span_s)
    wordings = [*(f"{label} · {span}" for label in labels if label), span]
    return first_fitting(room, *([(words, "dim")] for words in wordings))


def _shows_mean(view: ViewState, height: int, behind: str | None) -> bool:
    return height > 1 and not behind and view.is_crowded


@lru_cache(maxsize=64)
def _ticks(rows: int, top: float, bottom: float) -> list[Line]:
    ticks = {0: top, rows - 1: bottom} | ({rows // 2: (top + bottom) / 2} if rows >= 7 else {})
    return [[(f"{_tick(ticks[row]):>4} " if row in ticks else " " * _GUTTER, "dim")] for row in range(rows)]


def _tick(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"
