"""Memory bandwidth, RAM and swap."""

from math import isnan

from jettop.model.metrics import BANDWIDTH, describe
from jettop.model.units import MEBIBYTES, format_share, format_value
from jettop.specs.peaks import operating_point
from jettop.ui.draw.chart import meter, round_ceiling
from jettop.ui.draw.line import Card, Line, spread
from jettop.ui.panels.common import LABEL, VALUE, add_history, ceiling, pair, reading
from jettop.ui.view_state import ViewState

_KINDS = ("gpu.memory_mib", "ram.cached_mib", "ram.buffers_mib", "ram.available_mib")
_KIND_LABEL = 14
_GIB = 1024, "GiB"


def overview(view: ViewState, width: int, height: int) -> Card:
    card = Card(
        "Memory",
        "memory",
        [_used_row(view, "RAM", "ram", width), *_emc_rows(view, width)],
        corner=_total(view),
    )
    if len(card.body) > max(2, height):  # the last row's figure moves to the frame
        last = "emc.bandwidth_gb_s" if "emc.bandwidth_gb_s" in view.sample else "emc.clock_mhz"
        card.note = [(view.text(last), "value")]
        del card.body[2:]
    if view.get(swap := view.used("swap")):
        card.corner = [*card.corner, (f" · swap {view.text(swap)}", "dim")]
    if (share := view.emc_share) in view.timeline.columns:
        label = "EMC" if share == "emc.load_pct" else "EMC of cap"
        return add_history(card, view, label, share, 100, width, height)
    return _with_history(card, view, "ram", width, height)


def emc(view: ViewState, width: int, height: int) -> Card:
    """Bandwidth and not load is charted, since the load is a share of a clock that moves."""
    card = Card("Memory controller", "memory", _emc_rows(view, width))
    if "emc.bandwidth_gb_s" in view.sample and "emc.clock_mhz" not in view.sample:
        card.body.append(reading(view, "Clock", "emc.clock_mhz", None, width, "memory"))
    card.body += _model_rows(view, width)
    charted = next(
        (name for name in ("emc.bandwidth_gb_s", BANDWIDTH) if name in view.timeline.columns), None
    )
    if charted is None:
        return add_history(card, view, "EMC", "emc.load_pct", 100, width, height)
    top = _peak_gb_s(view) or ceiling(view, charted)
    return add_history(
        card, view, "model" if charted == BANDWIDTH else "traffic", charted, top, width, height
    )


def ram(view: ViewState, width: int, height: int) -> Card:
    card = Card("RAM", "memory", [_used_row(view, "RAM", "ram", width)], corner=_total(view))
    return _with_history(card, view, "ram", width, height)


def clock(view: ViewState, width: int, height: int) -> Card:
    name, spec = "emc.clock_mhz", view.setup.spec
    top = spec.emc_mhz if spec and not isnan(spec.emc_mhz) else ceiling(view, name)
    card = Card("Memory clock", "memory", [], subtitle=[(view.text(name, ""), "value")])
    return add_history(card, view, "clock", name, top, width, height)


def of_gpu(view: ViewState, width: int, height: int) -> Card:
    """On a scale of its own, where a slow leak shows."""
    name = "gpu.memory_mib"
    card = Card("GPU memory", "memory", [], [(view.text(name, ""), "value")], [("a part of RAM", "dim")])
    top = round_ceiling(view.history.highest(name) / _GIB[0]) * _GIB[0]
    return add_history(card, view, "", name, top, width, height, unit=_GIB)


def kinds(view: ViewState, width: int, height: int) -> Card:
    total = view.get("ram.total_mib")
    body = [_used_row(view, _kind("ram.used_mib"), "ram", width)]
    body += [reading(view, _kind(name), name, total, width, "memory") for name in _KINDS]
    if (size := view.get("ram.lfb_mib")) is not None:
        block = f"{size:.0f} MiB" if size >= 1 else f"{size * 1024:.0f} KiB"
        body.append(pair("Largest free blocks", f"{view.text('ram.lfb_count')} × {block}", _KIND_LABEL))
    if "iram.total_mib" in view.sample and "iram.used_mib" in view.sample:
        used, size = (view.sample[f"iram.{kind}_mib"] * 1024 for kind in ("used", "total"))
        body.append(pair("IRAM", f"{used:.0f} of {size:.0f} KiB", _KIND_LABEL))
    return Card("RAM by kind", "memory", body)


def _kind(name: str) -> str:
    indent = "  " if name == "gpu.memory_mib" else ""  # it is a part of what is used
    return (indent + describe(name).label).ljust(_KIND_LABEL)


def swap(view: ViewState, width: int, height: int) -> Card:
    total = view.get("swap.total_mib")
    if not total and (total == 0 or view.used("swap") not in view.sample):
        return Card("Swap", "memory", [[("none configured" if total == 0 else "none reported", "dim")]])
    body = [_used_row(view, "Used", "swap", width)]
    if "zram.stored_mib" in view.sample:
        body.append(pair("zram", f"{view.text('zram.stored_mib')} in {view.text('zram.used_mib')}", LABEL))
    card = Card("Swap", "memory", body, corner=[(view.text("swap.total_mib"), "dim")] if total else [])
    return _with_history(card, view, "swap", width, height)


def _with_history(card: Card, view: ViewState, kind: str, width: int, height: int) -> Card:
    label = "RAM" if kind == "ram" else kind
    if view.used(kind).endswith("_pct"):
        return add_history(card, view, label, view.used(kind), 100, width, height)
    top = view.get(f"{kind}.total_mib") or ceiling(view, f"{kind}.used_mib")
    return add_history(card, view, label, f"{kind}.used_mib", top, width, height, unit=_GIB)


def _total(view: ViewState) -> Line:
    total = view.get("ram.total_mib")
    return [] if total is None else [(format_value(total, MEBIBYTES), "dim")]


def _used_row(view: ViewState, label: str, kind: str, width: int) -> Line:
    name = view.used(kind)
    top = 100 if name.endswith("_pct") else view.get(f"{kind}.total_mib")
    return reading(view, label, name, top, width, "memory")


def _peak_gb_s(view: ViewState) -> float | None:
    spec = view.setup.spec
    return None if spec is None or isnan(rate := operating_point(spec).bytes_per_s) else rate / 1e9


def _emc_rows(view: ViewState, width: int) -> list[Line]:
    load = reading(view, "EMC", "emc.load_pct", 100, width, "memory")
    clock, used, peak = view.get("emc.clock_mhz"), view.get("emc.bandwidth_gb_s"), _peak_gb_s(view)
    if used is None or peak is None:
        top_mhz = view.setup.spec.emc_mhz if view.setup.spec else None
        return [load, reading(view, "Clock", "emc.clock_mhz", top_mhz, width, "memory")] if clock else [load]
    if clock is None:
        return _traffic_rows(view, used, peak, width)
    bandwidth: Line = [(f"{used:5.1f}", "value"), (f" of {peak:.0f} GB/s", "text")]
    return [load, spread([(f"  at {clock:.0f} MHz", "dim")], bandwidth, width)]


def _model_rows(view: ViewState, width: int) -> list[Line]:
    """What a language model reads is counted, and so it needs no root."""
    gauge = view.gauge
    if gauge.bandwidth is None:
        return []
    share, peak = gauge.bandwidth.share, gauge.bandwidth.peak_gb_s
    whose = "the mode's " if peak < 0.99 * (_peak_gb_s(view) or 0) else ""
    of_peak: Line = [
        (format_share(share, gauge.sign(BANDWIDTH)), "value"),
        (f" of {whose}{peak:.0f} GB/s", "text"),
    ]
    return [
        meter("Model".ljust(LABEL), share, gauge.format_bandwidth().rjust(VALUE), width, "memory"),
        spread([("  counted", "dim")], of_peak, width),
    ]


def _traffic_rows(view: ViewState, used: float, peak: float, width: int) -> list[Line]:
    """There is no load without the clock, so the meter is the bandwidth against the most that it may be."""
    of_cap = view.get("emc.of_cap_pct")
    share, limit = (used / peak, "the peak") if of_cap is None else (of_cap / 100, "the mode's cap")
    return [
        meter("EMC".ljust(LABEL), share, view.text("emc.bandwidth_gb_s").rjust(VALUE), width, "memory"),
        spread([], [(f"{share:.0%}", "value"), (f" of {limit}", "text")], width),
    ]
