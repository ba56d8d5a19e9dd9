"""Temperatures against their limits, and what the board does about them."""

from math import ceil, inf, isnan

from jettop.model import facts as fact
from jettop.model.metrics import FAN_STALLED
from jettop.ui.draw.chart import meter
from jettop.ui.draw.line import Card, Line, centred, column_width, in_columns, length, spread, wrapped
from jettop.ui.panels.common import add_history, pair, with_span, with_spark
from jettop.ui.view_state import ViewState

_NEAR_LIMIT_C = 10
_FLOOR_C = 20
_NO_LIMIT_C = 100  # only a scale, and never shown as a limit
_STALLED = "▲ Fan stalled"
_ZONE_WIDTH = 9
_ROW_WIDTH = 26
_SCALE_WIDTH = len(" hottest · 2 min ") + 2
_LABEL_WIDTHS = ((30, 9), (22, 7), (-inf, 4))  # by the least width of the row


def overview(view: ViewState, width: int, height: int) -> Card:
    temps = _hottest_first(view)
    card = Card("Heat", "heat", [], subtitle=_hottest(view), note=_fan_note(view))
    if not temps:
        card.body = centred(f"Temperatures: {view.why_missing('temp')}", width, height)
        return card
    card.body = [_zone(view, *next(iter(temps.items())), width)]
    cell_width = max(_ZONE_WIDTH, *(min(7, len(zone)) + 5 for zone in temps))
    columns = max(1, (width + 1) // (cell_width + 1))
    rows = height - 1 if height < 8 else height // 2 - 1
    shown = sorted(list(temps)[1 : 1 + columns * max(0, rows)])
    cells = [
        [(f"{zone.upper()[:7]:<4} ", "dim"), (f"{view.sample[temps[zone]]:.0f}°", "text")] for zone in shown
    ]
    card.body += in_columns(cells, columns, cell_width, gutter=1)
    if "heat.hottest_c" not in view.timeline.columns:
        return card
    if height > len(card.body) and length(card.note) > width - _SCALE_WIDTH:
        # The frame is left to the chart's label, without which it would pass for a chart of the fan.
        card.body, card.note = [*card.body, card.note], []
    return _with_history(card, view, width, height)


def history(view: ViewState, width: int, height: int) -> Card:
    card = Card("Hottest", "heat", [], subtitle=_hottest(view))
    if (spare_c := view.get("heat.headroom_c")) is not None:
        card.corner = [(f"{spare_c:.0f}°C to spare" if spare_c >= 1 else "at the limit", "dim")]
    return _with_history(card, view, width, height)


def zones(view: ViewState, width: int, height: int) -> Card:
    names = view.parts("temp.{zone}_c") | view.parts("drive.{drive}.temp_c")
    if not names or height < 1:
        return Card("Zones", "heat", centred(view.why_missing("temp"), width, height))
    columns = -(-len(names) // height)
    cell_width = column_width(width, columns)
    row_width = 2 * _ROW_WIDTH - 12 if cell_width > 2 * _ROW_WIDTH else cell_width
    top = _top_c(view)
    cells = [
        with_spark(_zone(view, zone, name, row_width), row_width, view, name, top, cell_width, "heat")
        for zone, name in names.items()
    ]
    card = Card("Zones", "heat", in_columns(cells, columns, cell_width))
    card.corner = [("now / throttles at", "dim")]
    return with_span(card, view, width, f"0–{top:.0f} °C") if row_width < cell_width else card


def cooling(view: ViewState, width: int, height: int) -> Card:
    body = [_fan(view, fan, width) for fan in _fans(view)] or [pair("Fan", view.why_missing("fan"), 5, "dim")]
    if view.get(FAN_STALLED):
        body.append([(_STALLED, "alarm")])
    elif profile := view.fact(fact.FAN_PROFILE):
        body.append([(f"{profile} by default", "dim")])
    if "overcurrent.new_count" in view.timeline.columns:
        count = view.session.overcurrents
        body.append([(f"▲ {count:.0f} over-currents", "warn") if count else ("No over-current", "text")])
    devices = view.parts("cooling.{device}.state")
    active = {device: state for device, name in devices.items() if (state := view.get(name))}
    if view.get("heat.throttling"):
        body.append([("▲ Throttling", "alarm")])
    body += [
        spread([(device, "text")], [(f"step {state:.0f}", "value")], width)
        for device, state in active.items()
    ]
    if resting := [device for device in devices if device not in active]:
        listed = wrapped(f"Inactive: {', '.join(resting)}", "dim", width)
        body += (
            listed if len(body) + len(listed) <= height else [[(f"{len(resting)} devices inactive", "dim")]]
        )
    card = Card("Cooling", "heat", body)
    if "fan.0.duty_pct" in view.timeline.columns and height - len(body) > 2:
        add_history(card, view, "fan", "fan.0.duty_pct", 100, width, height)
    return card


def _with_history(card: Card, view: ViewState, width: int, height: int) -> Card:
    return add_history(card, view, "hottest", "heat.hottest_c", _top_c(view), width, height, bottom=_FLOOR_C)


def _hottest_first(view: ViewState) -> dict[str, str]:
    """On-chip zones before the rest."""
    on_chip, readings = view.setup.throttle_points, view.sample.readings
    zones = view.parts("temp.{zone}_c").items()
    ranked = sorted(
        (name not in on_chip, -readings[name], zone, name) for zone, name in zones if name in readings
    )
    return {zone: name for _, _, zone, name in ranked}


def _top_c(view: ViewState) -> float:
    limits = (limit for limit in view.setup.throttle_points.values() if limit > _FLOOR_C)
    return ceil(max(limits, default=_NO_LIMIT_C) / 10) * 10


def _hottest(view: ViewState) -> Line:
    text = view.text("heat.hottest_c", "")
    if view.get("heat.headroom_c", _NEAR_LIMIT_C) < _NEAR_LIMIT_C:
        return [(f"▲ {text}", "warn")]
    return [(text, "value")] if text else []


def _zone(view: ViewState, zone: str, name: str, width: int) -> Line:
    temp, limit = view.get(name), view.setup.throttle_points.get(name, float("nan"))
    label = zone.upper()[:9].ljust(next(size for least, size in _LABEL_WIDTHS if width >= least))
    if temp is None:
        return [(f"{label} no reading", "dim")]
    near = limit - temp < _NEAR_LIMIT_C
    ending = "     " if isnan(limit) else f"/{limit:.0f}°".ljust(5)
    value = f"{'▲' if near else ''}{temp:.0f}°".rjust(4)
    share = temp / (limit if limit > 0 else _NO_LIMIT_C)
    return [*meter(label, share, value, width - len(ending), "warn" if near else "heat"), (ending, "dim")]


def _fans(view: ViewState) -> list[str]:
    return list(view.parts("fan.{fan}.duty_pct") | view.parts("fan.{fan}.rpm"))


def _fan(view: ViewState, fan: str, width: int) -> Line:
    duty = view.get(f"fan.{fan}.duty_pct")
    figures = f"{view.text(f'fan.{fan}.duty_pct'):>4} {view.text(f'fan.{fan}.rpm', ''):>8}".rstrip()
    return meter(f"Fan {fan}", None if duty is None else duty / 100, figures, width, "heat")


def _fan_note(view: ViewState) -> Line:
    """The border has room for both figures of one fan, or for one of each."""
    if view.get(FAN_STALLED):
        return [(_STALLED, "alarm")]
    fans = [
        list(filter(None, (view.text(f"fan.{fan}.{kind}", "") for kind in ("duty_pct", "rpm"))))
        for fan in _fans(view)
    ]
    if not any(fans):
        return []
    if len(fans) == 1:
        return [(f"fan {' '.join(fans[0])}", "dim")]
    return [(f"fans {', '.join(figures[0] if figures else '?' for figures in fans)}", "dim")]
