"""Total power and the rails that make it."""

from jettop.analysis.derived import rule_for
from jettop.model.metrics import TOTAL, describe
from jettop.model.units import format_energy
from jettop.ui.draw.chart import meter
from jettop.ui.draw.line import Card, Line, centred, first_fitting, fit, gap, spread
from jettop.ui.panels.common import add_history, ceiling, spark, with_span
from jettop.ui.view_state import ViewState

_NAME = 16
_CELL = 9
_NEAR_LIMIT = 0.1  # of the limit
_WIDTH_FOR_BARS = 32
_WIDTH_FOR_LIMITS = 90
_LEAST_SPARK = 8
_SCALE_WIDTH = len(" 1.5 min ") + 2
_ELECTRICAL = {"volts": "_v", "amps": "_a", "limit A": ".limit_a", "spare A": ".headroom_a"}


def overview(view: ViewState, width: int, height: int) -> Card:
    counted = _counted(view)
    rails = _rails(view, counted)
    card = Card("Power", "power", [], subtitle=[(view.text(TOTAL), "value")] if TOTAL in view.sample else [])
    if not rails:
        card.body = centred(view.why_missing("rail"), width, height)
        return card
    top = ceiling(view, TOTAL, *rails.values())
    for rail, name in rails.items():
        label: Line = [(rail.upper(), "text" if rail in counted else "dim")]
        if width < _WIDTH_FOR_BARS:
            card.body.append(spread(label, [(view.text(name), "value")], width))
        else:
            share = view.sample[name] / top if name in view.sample else None
            card.body.append(
                [*fit(label, 15), *meter("", share, f"{view.text(name):>8}", width - 15, "power")]
            )
    card.corner = [("sum", "dim")] if len(counted) > 1 else []
    return _with_history(card, view, width, height)


def history(view: ViewState, width: int, height: int) -> Card:
    card = Card("Total power", "power", [], subtitle=[(view.text(TOTAL), "value")])
    card.corner = [("not wall power", "dim")]
    if not view.parts("rail.{rail}_w"):
        card.body = centred(view.why_missing("rail"), width, height)
        return card
    return _with_history(card, view, width, height)


def table(view: ViewState, width: int, height: int) -> Card:
    counted = _counted(view)
    rails = _rails(view, counted)
    if not rails:
        return Card("Rails", "power", centred(view.why_missing("rail"), width, height))
    columns = list(_ELECTRICAL) if view.parts("rail.{rail}.limit_a") else ["volts", "amps"]
    columns = [column for column in columns if column != "limit A" or width >= _WIDTH_FOR_LIMITS]
    headings = "".join(heading.rjust(_CELL) for heading in (*columns, "watts", "mean W", "energy"))
    spark_width = width - _NAME - len(headings) - 4
    body: list[Line] = [[(" " * (_NAME + 2) + headings, "dim")]]
    top = ceiling(view, TOTAL, *rails.values())
    rows = [(describe(TOTAL).metric.sign(view.partial_power) or "= ", "Total", TOTAL)] if counted else []
    rows += [("Σ " if rail in counted else "  ", rail.upper(), name) for rail, name in rails.items()]
    for mark, label, name in rows:
        line: Line = [(mark, "power"), *fit([(label, "text")], _NAME), *_figures(view, name, columns)]
        past = spark(view, name, top, spark_width, "power") if spark_width >= _LEAST_SPARK else []
        body.append([*line, gap(2), *past] if past else line)
    period = "since jettop started" if view.session.live else "over the whole log"
    explained = f"Σ in the total · mean and energy {period}"
    note = first_fitting(width - _SCALE_WIDTH, [(explained, "dim")], [("Σ in the total", "dim")])
    corner: Line = [("spare: to the over-current limit", "dim")] if "spare A" in columns else []
    card = Card("Rails", "power", body, corner=corner, note=note)
    return with_span(card, view, width, f"0–{top:g} W") if spark_width >= _LEAST_SPARK else card


def _rails(view: ViewState, counted: tuple[str, ...]) -> dict[str, str]:
    """Those in the total come first."""
    return dict(sorted(view.parts("rail.{rail}_w").items(), key=lambda rail: rail[0] not in counted))


def _counted(view: ViewState) -> tuple[str, ...]:
    return rule.rails if (rule := rule_for(view.sample.readings, view.setup)) else ()


def _with_history(card: Card, view: ViewState, width: int, height: int) -> Card:
    return add_history(card, view, "total", TOTAL, ceiling(view, TOTAL), width, height)


def _cell(value: float | None, sign: str = "") -> str:
    return ("–" if value is None else f"{sign}{value:.2f}").rjust(_CELL)


def _electrical(view: ViewState, rail: str, column: str) -> tuple[str, str]:
    value = view.get(rail + _ELECTRICAL[column])
    if column == "spare A" and value is not None and value < _NEAR_LIMIT * view.get(f"{rail}.limit_a", 0):
        return _cell(value, "▲ "), "warn"
    return _cell(value), "text"


def _figures(view: ViewState, name: str, columns: list[str]) -> Line:
    electrical = [_electrical(view, name.removesuffix("_w"), column) for column in columns]
    mean_w = view.session.energy.mean_w(name)
    sign = describe(name).metric.sign(view.session.partial_power).strip()
    energy = "–" if mean_w is None else sign + format_energy(view.session.energy.joules[name])
    return [
        *([gap(_CELL * len(columns))] if name == TOTAL else electrical),
        (_cell(view.get(name)), "value"),
        (_cell(mean_w, sign) + energy.rjust(_CELL), "text"),
    ]
