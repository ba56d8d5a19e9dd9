"""When things happened: the span of the charts, times of day under them, and marks for events."""

from datetime import timedelta

from jettop.model.units import format_offset
from jettop.ui.draw.line import Line, Span
from jettop.ui.history import ChartWindow
from jettop.ui.view_state import ViewState

DAY_S = 86_400
LONG_S = 600  # from here on, times of day go without their seconds
_SPAN_UNITS = ((DAY_S, "d"), (3600, "h"), (60, "min"))
_ROOM_FOR_A_TIME = 2.5  # times its own width


def span_words(seconds: float) -> str:
    """`2 min`: the same for every chart on the screen."""
    size, unit = next(((size, unit) for size, unit in _SPAN_UNITS if seconds >= 1.65 * size), (1, "s"))
    return f"{seconds / size:.{2 if seconds / size < 99.5 else 3}g} {unit}"


def time_of_day(view: ViewState, time_s: float, span_s: float) -> str | None:
    """As exact as a span of that length calls for. None where the log has no clock."""
    row = view.timeline.row_at(time_s)
    sample = view.timeline.sample(row)
    if sample.when is None:
        return None
    when = sample.when + timedelta(seconds=time_s - sample.time_s)
    return f"{when:{'%T' if span_s < LONG_S else '%H:%M' if span_s < DAY_S else '%m-%d %H:%M'}}"


def axis(view: ViewState, window: ChartWindow) -> Line:
    """Times from one edge of a chart to the other. Each is read from its own row, since clocks can jump."""
    player, width = view.player, len(window.rows) // 2

    def label(share: float) -> str:
        time_s = window.start_s + share * window.span_s
        if not player.first_s - 2 * window.step_s <= time_s <= player.last_s + 2 * window.step_s:
            return ""
        time_s = min(player.last_s, max(player.first_s, time_s))
        return time_of_day(view, time_s, window.span_s) or format_offset(time_s - player.first_s)

    gaps = max(1, int(width / (_ROOM_FOR_A_TIME * max(5, len(label(1))))))
    text = ""
    for share in (place / gaps for place in range(gaps + 1)):
        words = label(share)
        text = text.ljust(round(share * (width - len(words)))) + words
    return [(text if len(text) <= width else "", "dim")]


def event_marks(view: ViewState, window: ChartWindow) -> dict[int, Span]:
    """By cell. An alarm covers any other event in its cell."""
    marks: dict[int, Span] = {}
    for event in view.session.event_log.events:
        cell = window.dot_at(event.time_s) // 2
        if 0 <= cell < len(window.rows) // 2 and (event.alarm or cell not in marks):
            marks[cell] = ("▲", "alarm") if event.alarm else ("◆", "text")
    return marks
