"""What surrounds the pages: the header, the seekbar and the footer, or on a tiny terminal a few lines."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import groupby

from textual import events

from jettop.model import facts as fact
from jettop.model.metrics import PARTIAL, TOTAL, describe
from jettop.model.units import counted, format_duration, format_energy, format_offset, printable
from jettop.ui import keys
from jettop.ui.draw.chart import area, meter, shaded
from jettop.ui.draw.line import Line, first_fitting, joined, leading_parts, length, spread
from jettop.ui.pages import PAGES
from jettop.ui.panels import gauge, time_axis
from jettop.ui.session_screen import SessionWidget
from jettop.ui.view_state import ChartWindow, ViewState

_WIDTH_FOR_DATE = 110
LEAST_COLUMNS, LEAST_ROWS = 76, 20
_OUTLINE = ("gpu.load_pct", "cpu.load_pct")
_RANGE_METRICS = {TOTAL: "", "gpu.load_pct": "GPU ", "flops.measured": "measured ", "flops.busy": "busy "}
_FOOTER_HINTS = [keys.hint(each) for each in (keys.SEEK, keys.ZOOM, keys.QUIT, keys.HELP)]
_SEEKBAR_HINTS = [
    keys.hint(each) for each in (keys.MARK, keys.GO_TO, keys.SPEED, keys.EVENT, keys.ZOOM, keys.SEEK)
]


class Header(SessionWidget):
    """The top line: which board this is, and whether what shows is live."""

    def __init__(self, is_recording: Callable[[], bool]) -> None:
        super().__init__()
        self._is_recording = is_recording

    def draw(self, width: int, height: int) -> list[Line]:
        view = self.view
        recording: Line = [("● REC  ", "alarm")] if self._is_recording() else []
        right = [*recording, *_state(view), (f"{_clock(view, width)} ", "dim")]
        brand: Line = [(" jettop ", "gpu.title"), *_simulated(view), (" ", "text")]
        return [spread(leading_parts(width - length(right) - 1, brand, _identity(view)), right, width)]


class Brief(SessionWidget):
    """The few lines that stand in for everything on a terminal too small for pages."""

    def draw(self, width: int, height: int) -> list[Line]:
        view = self.view
        self.stale = view.stale_s is not None
        return [[*_simulated(view), *_state(view)], *_essentials(view, width)]


def _state(view: ViewState) -> Line:
    session, player = view.session, view.player
    if session.source.kind == "capture":
        return [("■ CAPTURE", "value")]
    if session.live and session.ended:
        ago = "" if view.stale_s is None else f" {format_offset(view.stale_s)} ago"
        return [("■ ENDED", "warn"), (ago, "text")]
    if view.stale_s is not None:
        return [(f" STALE {format_duration(round(view.stale_s))} ", "warn.badge")]
    if player.following:
        label = "DEMO" if session.source.kind == "demo" else "LIVE" if session.live else "FOLLOWING"
        return [(f"● {label}", "gpu.title"), (f" {format_duration(view.period_s)}", "dim")]
    behind = f" -{format_offset(player.last_s - player.time_s)}" if session.live else ""
    if player.playing:
        return [("▶ REPLAY", "memory.title"), (f" {player.speed:g}×{behind}", "text")]
    ended = not session.live and player.time_s >= player.last_s
    return [("■ END" if ended else "‖ PAUSED", "value"), (behind, "text")]


def _clock(view: ViewState, width: int) -> str:
    when = view.sample.when
    if when is None or view.session.source.kind == "capture":
        return ""
    return f"  {when:%F %T}" if width >= _WIDTH_FOR_DATE and not view.session.live else f"  {when:%T}"


def _simulated(view: ViewState) -> Line:
    return [(" SIMULATED ", "warn.badge")] if view.fact(fact.SIMULATED) else []


def _identity(view: ViewState) -> list[Line]:
    """The most important first, since the last are dropped on a narrow terminal."""
    setup, source = view.setup, view.session.source
    assumed = "" if source.kind == "demo" else " (assumed)"
    module: Line = [(view.module_name, "value")]
    if view.session.analyst.overrides.device:
        module.append((assumed, "dim"))
    elif not setup.identity.certain:
        module.append((" (d to choose)", "dim"))
    mode = printable(setup.mode_name or "") + (assumed if setup.mode_chosen else "")
    jetpack, l4t = view.fact(fact.JETPACK), view.fact(fact.L4T)
    release = f"JetPack {jetpack}" if jetpack else f"L4T {l4t}" if l4t else ""
    origin = "" if source.kind in ("board", "demo") else printable(source.name)
    origin = origin.rpartition("/")[2] if source.kind == "file" else origin
    rest = [mode, origin, release] if source.kind != "root" else [mode, release, origin]
    return [module, *([(text, "text")] for text in rest if text)]


def _essentials(view: ViewState, width: int) -> list[Line]:
    def row(*items: tuple[str, str]) -> Line:
        return [
            span for label, text in items for span in ((label and f"{label} ", "dim"), (f"{text} ", "value"))
        ]

    achieved = view.gauge.headline
    return [
        [(view.text(achieved), "gpu.title")] if achieved else [("FLOPS unknown", "dim")],
        row(("GPU", view.text("gpu.load_pct")), ("", view.text("gpu.clock_mhz", ""))),
        row(("EMC", view.text(view.emc_share)), ("CPU", view.text("cpu.load_pct"))),
        row(("", view.text("power.total_w")), ("", view.text("heat.hottest_c"))),
        row(("RAM", view.text(view.used("ram")))),
        gauge.verdict(view, width),
        [(f"pages need {LEAST_COLUMNS}×{LEAST_ROWS}", "dim")],
    ]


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
        hints = [*_SEEKBAR_HINTS, keys.hint(keys.PLAY, "pause" if player.playing else "play")]
        if view.session.live:
            hints.append(keys.hint(keys.END))
        return _with_hints(left, hints, width)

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


class Footer(SessionWidget):
    """The bottom line: the pages' tabs, or for a few seconds a message."""

    page = 1

    def draw(self, width: int, height: int) -> list[Line]:
        session = self.view.session
        trouble = str(session.failure or session.source.trouble or "")
        if message := trouble or self.dashboard.message:
            text = printable(" ".join(message.split()))
            return [[(f" ▲ {text}", "warn") if trouble else (f" {text}", "value")]]
        return [_tabs_and_hints(self.page, width)]


@lru_cache(maxsize=16)
def _tabs_and_hints(current: int, width: int) -> Line:
    def tab(number: int, title: str) -> Line:
        key, padded = str(number), f" {title} " if title else " "
        if number == current:
            return [(f" {key}{padded}", "text.badge")]
        return [keys.clickable(f" {key}", key, "value"), keys.clickable(padded, key, "dim")]

    def tabs(titles: Iterable[str]) -> Line:
        return [span for number, title in enumerate(titles, 1) for span in tab(number, title)]

    wordings = [page.title for page in PAGES], [page.short for page in PAGES], [""] * len(PAGES)
    return _with_hints(first_fitting(width - 6, *map(tabs, wordings)), _FOOTER_HINTS, width)


def _with_hints(line: Line, hints: Sequence[Line], width: int) -> Line:
    """As many of the last hints as fit after the line."""
    wordings = ([*joined(hints[first:], "  "), (" ", "text")] for first in range(len(hints) + 1))
    return spread(line, first_fitting(width - length(line) - 1, *wordings), width)
