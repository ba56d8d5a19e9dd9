"""GPU load, clock, state and users."""

from math import isnan

from jettop.analysis.gauge import mode_limits
from jettop.model import facts as fact
from jettop.model.units import MEBIBYTES, format_value, printable
from jettop.ui.draw.line import Card, Line, centred, joined, spread
from jettop.ui.panels import engines
from jettop.ui.panels.common import LABEL, add_history, ceiling, pair, reading
from jettop.ui.view_state import ViewState

_SCALE_WIDTH = len(" clock · 2 min ") + 2


def overview(view: ViewState, width: int, height: int) -> Card:
    card = Card("GPU", "gpu", [_load(view, width), _clock(view, width)], corner=_limits(view))
    card.note = engines.at_work(view, width - _SCALE_WIDTH * (height > len(card.body)))
    columns = view.timeline.columns
    if "gpu.load_pct" not in columns and "gpu.clock_mhz" in columns:
        return add_history(card, view, "clock", "gpu.clock_mhz", _top_mhz(view), width, height)
    return add_history(card, view, "busy", "gpu.load_pct", 100, width, height)


def load(view: ViewState, width: int, height: int) -> Card:
    card = Card("GPU busy", "gpu", [_load(view, width)], corner=[("share of time", "dim")])
    return add_history(card, view, "busy", "gpu.load_pct", 100, width, height)


def clock(view: ViewState, width: int, height: int) -> Card:
    card = Card("GPU clock", "gpu", [_clock(view, width)], corner=_limits(view))
    return add_history(card, view, "clock", "gpu.clock_mhz", _top_mhz(view), width, height)


def state(view: ViewState, width: int, height: int) -> Card:
    spec = view.setup.spec
    sms, cap_mhz = mode_limits(view.sample.readings, view.setup)
    of_sms, of_mhz = (f" of {spec.sm_count}", f" of {spec.gpu_mhz:.0f}") if spec else ("", "")
    rows = {
        "Active SMs": "" if isnan(sms) else f"{sms:.0f}{of_sms}",
        "Clock cap": "" if isnan(cap_mhz) else f"{cap_mhz:.0f}{of_mhz} MHz",
        "Governor": view.fact(fact.GPU_GOVERNOR),
        "Rail gating": "gated now" if view.get("gpu.on") == 0 else view.fact(fact.GPU_RAIL_GATING),
        "Clocks locked": view.fact(fact.CLOCKS_LOCKED),
    }
    absent = "not reported" if view.session.live else "not in this log"
    body = [pair(label, text or absent, 13, "value" if text else "dim") for label, text in rows.items()]
    return Card("State", "gpu", body)


def users(view: ViewState, width: int, height: int) -> Card:
    """The processes that hold GPU memory, which the driver lists with no scan of the rest."""
    users = sorted(view.sample.gpu_processes, key=lambda process: -(process.memory_mib or 0))
    body = [
        spread(
            [(f"{user.pid:>7} ", "dim"), (printable(user.name), "text")],
            [("–" if user.memory_mib is None else format_value(user.memory_mib, MEBIBYTES), "value")],
            width,
        )
        for user in users[:height]
    ]
    card = Card("GPU users", "gpu", body or centred(why_no_users(view), width, height))
    if len(users) > height:
        card.scale = [(f"{len(users) - height} more on page 6", "dim")]
    return card


def why_no_users(view: ViewState) -> str:
    if view.session.source.kind in ("file", "pipe"):
        return "logs do not list processes"
    if view.needs_root("gpu_processes"):
        return view.why_missing("gpu_processes")
    return "none reported" if view.player.following else "listed only for the present moment"


def _load(view: ViewState, width: int) -> Line:
    return reading(view, "GR3D", "gpu.load_pct", 100, width, "gpu")


def _clock(view: ViewState, width: int) -> Line:
    if view.get("gpu.clock_mhz") == 0 or view.get("gpu.on") == 0:
        return [(f"{'Clock':<{LABEL}} ", "text"), ("off: powered down", "dim")]
    return reading(view, "Clock", "gpu.clock_mhz", _top_mhz(view), width, "gpu")


def _top_mhz(view: ViewState) -> float:
    return view.setup.spec.gpu_mhz if view.setup.spec else ceiling(view, "gpu.clock_mhz")


def _limits(view: ViewState) -> Line:
    sms, cap_mhz = mode_limits(view.sample.readings, view.setup)
    parts: list[Line] = [] if isnan(sms) else [[(f"{sms:.0f} SM", "dim")]]
    return joined(parts if isnan(cap_mhz) else [*parts, [(f"cap {cap_mhz:.0f} MHz", "dim")]])
