"""The strip under a replay or a rewound dashboard, which shows where in time the cursor is."""

from itertools import groupby

from textual import events

from jettop.model import facts as fact
from jettop.model.metrics import PARTIAL, TOTAL, describe
from jettop.model.units import counted, format_duration, format_energy, format_offset
from jettop.ui import keys
from jettop.ui.draw.chart import area, meter, shaded
from jettop.ui.draw.line import Line, joined, leading_parts
from jettop.ui.history import ChartWindow
from jettop.ui.panels import time_axis
from jettop.ui.session_screen import SessionWidget
from jettop.ui.view_state import ViewState

_OUTLINE = ("gpu.load_pct", "cpu.load_pct")
_RANGE_METRICS = {TOTAL: "", "gpu.load_pct": "GPU ", "flops.measured": "measured ", "flops.busy": "busy "}
_HINTS = [keys.hint(each) for each in (keys.MARK, keys.GO_TO, keys.SPEED, keys.EVENT, keys.ZOOM, keys.SEEK)]


class Seekbar(SessionWidget):
    """The whole timeline in a strip, with its events, the cursor and the marked range."""

    _range: tuple[object, list[Line]] | None = None

    def draw(self, width: int, height: int) -> list[Line]:
        view = self.view
        progress = view.session.source.progress
        if progress is not None and progress < 1 and not view.session.ended:
            loaded = f"{progress:4.0%}  {len(view.timeline):>9,} samples "
            return [meter(" Loading", progress, loaded, width, "memory"), self._caption(view, width)]
        start, end = _ends(view)
        strip = self._strip(view, max(1, width - len(start + end)))
        return [[(start, "dim"), *strip, (end, "dim")], self._caption(view, width)]

    def _strip(self, view: ViewState, width: int) -> Line:
        whole, outline = _outline(view, width)
        player = view.player

        def cell(time_s: float) -> int:
            return min(width - 1, max(0, whole.dot_at(time_s) // 2))

        cursor = cell(player.time_s)
        cells = [(char, "gpu.4" if place < cursor else "frame") for place, char in enumerate(outline)]
        if player.mark_s is not None:
            first, last = sorted((cursor, cell(player.mark_s)))
            cells[first : last + 1] = [(char, "memory.badge") for char in outline[first : last + 1]]
        for place, mark in time_axis.event_marks(view, whole).items():
            cells[place] = mark
        cells[cursor] = ("┃", "value")
        return [
            ("".join(char for char, _ in run), style) for style, run in groupby(cells, lambda cell: cell[1])
        ]

    def _caption(self, view: ViewState, width: int) -> Line:
        player = view.player
        position: Line = [(f" {format_offset(player.time_s - player.first_s)}", "value")]
        position.append((f" / {format_offset(player.last_s - player.first_s)}", "dim"))
        if player.mark_s is not None:
            return leading_parts(width, [(" ", "text")], self._range_parts(view, player.mark_s))
        assumed, skipped = view.fact(fact.ASSUMED_PERIOD_S), view.timeline.skipped_lines
        event_log, linger_s = view.session.event_log, 5 * view.period_s
        passed = [e for e in event_log.events if e.time_s <= player.time_s <= e.end_s + linger_s]
        notes = [
            passed[-1].text if passed else counted(len(event_log.events), "event") * bool(event_log.events),
            "loop" if player.looping else "",
            f"assuming {format_duration(float(assumed))} a line" if assumed else "",
            "time note in System" if fact.time_notes(view.timeline.fact_changes[-1:]) else "",
            f"{counted(skipped, 'line')} skipped" if skipped else "",
        ]
        left = joined([position, *([(note, "text")] for note in notes if note)])
        hints = [*_HINTS, keys.hint(keys.PLAY, "pause" if player.playing else "play")]
        if view.session.live:
            hints.append(keys.hint(keys.END))
        return keys.with_hints(left, hints, width)

    def _range_parts(self, view: ViewState, mark_s: float) -> list[Line]:
        start, last = sorted((view.timeline.row_at(mark_s), view.row))
        key = start, last, view.timeline.dropped, view.session.revision
        if self._range is None or self._range[0] != key:
            self._range = key, _range_figures(view, start, last + 1)
        return self._range[1]

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button:
            self.on_mouse_down(event)

    def on_mouse_down(self, event: events.MouseEvent) -> None:
        if self.key_at(event):
            return
        player = self.view.player
        start, end = _ends(self.view)
        share = (event.x - len(start)) / max(1, self.size.width - len(start + end) - 1)
        player.seek(player.first_s + share * (player.last_s - player.first_s))
        self.dashboard.redraw()


def _ends(view: ViewState) -> tuple[str, str]:
    """What stands on each side of the strip: on a long log, the times of day."""
    first_s, last_s = view.player.first_s, view.player.last_s
    if last_s - first_s < time_axis.LONG_S:
        return " ", " "
    start, end = (time_axis.time_of_day(view, time_s, last_s - first_s) for time_s in (first_s, last_s))
    return f" {start} " if start else " ", f" {end} " if end else " "


def _range_figures(view: ViewState, start: int, stop: int) -> list[Line]:
    """The marked range as `summary --from --to` gives it, with the most wanted figures first."""
    from jettop.analysis.summary import summarise

    summary = summarise(view.session.analyst, rows=range(start, stop), only=(*_RANGE_METRICS, PARTIAL))
    parts: list[Line] = [[("marked ", "dim"), (format_duration(summary.covered_s), "value")]]
    if summary.duration_s - summary.covered_s > 1e-3:
        parts[0].append((" of data", "dim"))
    if summary.energy:
        sign = describe(TOTAL).metric.sign(summary.partial_power)
        parts.append([(sign + format_energy(summary.energy.joules), "value")])
    for name, label in _RANGE_METRICS.items():
        if summary.covered_s and (found := summary.metrics.get(name)):
            mean, peak = (summary.format(name, value) for value in (found.mean, found.max))
            parts.append([(f"{label}mean ", "dim"), (mean, "value"), (" peak ", "dim"), (peak, "value")])
    return parts


def _outline(view: ViewState, width: int) -> tuple[ChartWindow, str]:
    """The whole timeline's load, in one row."""
    player = view.player
    step_s = max(player.last_s - player.first_s, 1e-6) / (2 * width - 0.5)
    whole = view.history.window(player.first_s, step_s, 2 * width)
    name = next((name for name in _OUTLINE if name in view.timeline.columns), _OUTLINE[0])
    (line,) = whole.once(name, lambda: shaded(area(view.history.over(name, whole), 100, 1), "gpu"))
    return whole, line[0][0]
