"""The engines beside the GPU: DLA, PVA, codecs and the rest. Idle ones fold into a line."""

from jettop.ui.draw.chart import meter
from jettop.ui.draw.line import Card, Line, centred, leading_parts, wrapped
from jettop.ui.panels.common import with_span, with_spark
from jettop.ui.view_state import ViewState

_ROW_WIDTH = 34
_WIDTH_FOR_HISTORY = _ROW_WIDTH + 12


def at_work(view: ViewState, width: int) -> Line:
    """Those with a load, as far as they fit."""
    loads = view.parts("engine.{engine}.load_pct")
    parts = [
        [(f"{engine.upper()} {view.text(name)}", "dim")] for engine, name in loads.items() if view.get(name)
    ]
    return leading_parts(width, [], parts)


def table(view: ViewState, width: int, height: int) -> Card:
    kinds = ("load_pct", "clock_mhz", "on")
    names = sorted({engine for kind in kinds for engine in view.parts(f"engine.{{engine}}.{kind}")})
    if not any(f"engine.{name}.{kind}" in view.sample for name in names for kind in kinds):
        return Card("Engines", "gpu", centred(view.why_missing("engine"), width, height))
    running = [name for name in names if _is_running(view, name)]
    running.sort(key=lambda name: f"engine.{name}.load_pct" not in view.sample)
    idle = " ".join(name.upper() for name in names if name not in running)
    folded = wrapped(f"Off: {idle}", "dim", width) if idle else []
    if len(running) + len(folded) > height:
        folded = [[(f"Off: {idle}", "dim")]] if idle and len(running) < height else []
    card = Card("Engines", "gpu", [*(_row(view, name, width) for name in running), *folded])
    card.corner = [(f"{len(running)} of {len(names)} on", "dim")]
    if view.needs_root("engine"):
        card.note = [(f"load {view.why_missing('engine')}", "dim")]
    has_history = width > _WIDTH_FOR_HISTORY and any(f"engine.{n}.load_pct" in view.sample for n in running)
    return with_span(card, view, width, "busy 0–100%") if has_history else card


def _is_running(view: ViewState, engine: str) -> bool:
    active = view.get(f"engine.{engine}.clock_mhz") or view.get(f"engine.{engine}.load_pct")
    return bool(view.get(f"engine.{engine}.on", active))


def _row(view: ViewState, engine: str, width: int) -> Line:
    name = f"engine.{engine}.load_pct"
    load = view.get(name)
    figures = f"{view.text(name, 'on'):>4} {view.text(f'engine.{engine}.clock_mhz', ''):>8}"
    row_width = _ROW_WIDTH if width > _WIDTH_FOR_HISTORY else width
    row = meter(f"{engine.upper():<6}", None if load is None else load / 100, figures, row_width, "gpu")
    return with_spark(row, row_width, view, name, 100, width, "gpu")
