"""What surrounds the pages: the header and the footer, or on a tiny terminal a few lines."""

from collections.abc import Callable, Iterable
from functools import lru_cache

from jettop.model import facts as fact
from jettop.model.units import format_duration, format_offset, printable
from jettop.ui import keys
from jettop.ui.draw.line import Line, first_fitting, joined, leading_parts, length, spread, wrapped
from jettop.ui.pages import PAGES
from jettop.ui.panels import verdict
from jettop.ui.session_screen import SessionWidget
from jettop.ui.view_state import ViewState

_WIDTH_FOR_DATE = 110
LEAST_COLUMNS, LEAST_ROWS = 76, 20
_FOOTER_HINTS = [keys.hint(each) for each in (keys.SEEK, keys.ZOOM, keys.QUIT, keys.HELP)]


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
        return [joined([_simulated(view), _state(view)], " "), *_essentials(view, width)]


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
    date = f"{when.date()} " if width >= _WIDTH_FOR_DATE and not view.session.live else ""
    return f"  {date}{when.hour:02}:{when.minute:02}:{when.second:02}"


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
        *verdict.lines(view, width),
        *wrapped(verdict.advice(view), "gpu", width),
        [(f"pages need {LEAST_COLUMNS}×{LEAST_ROWS}", "dim")],
    ]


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
    return keys.with_hints(first_fitting(width - 6, *map(tabs, wordings)), _FOOTER_HINTS, width)
