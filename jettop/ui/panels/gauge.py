"""The gauge: how much of the GPU is achieved, why not more, and what to do."""

from typing import NamedTuple

from jettop.model import facts as fact
from jettop.model.metrics import ITEMS_PER_S, PROMPT_TOKENS_PER_S
from jettop.model.units import printable, rate_symbol, si_prefix, three_digits
from jettop.outputs.wording import bandwidth_words, noun, pace_words, unit_words
from jettop.ui import keys
from jettop.ui.draw.chart import round_ceiling, tall
from jettop.ui.draw.line import Card, Line, beside, first_fitting, fit, joined, length, spread, wrap, wrapped
from jettop.ui.panels import verdict
from jettop.ui.panels.common import add_history, ceiling, legend
from jettop.ui.panels.ladder import ladder, share_words
from jettop.ui.view_state import ViewState

_ROWS_TO_STACK = 11  # the large figure above the ladder, and not beside it
_FIGURE_WIDTH = 16
_UNIT_WIDTH = 10
_LONGEST_PHASE = 24  # leaves room for the precision
_KEY, _KEY_WIDTH = keys.hint(keys.PRECISION), 16
_LEAST_FRACTION = 0.005  # of the peak's unit, that does not read as 0.00
_ONLY_A_BOUND = "A bound from busy time; real work is less"
_NO_MODULE = "No known module fits, so there is no peak. Press d to pick one, or give --device FILE.yaml."


class _Figure(NamedTuple):
    digits: str
    unit: str


def gauge(view: ViewState, width: int, height: int) -> Card:
    """A caveat ends on the frame, and a long one starts above it."""
    *caveat, note = _caveat(view, width - 2) or [[]]
    advice = wrapped(verdict.advice(view), "gpu", width)
    foot = [*verdict.lines(view, width), *(advice or [[]]), *([(" ", "text"), *line] for line in caveat)]
    rows = max(0, height - len(foot))
    top = (_stacked if height >= _ROWS_TO_STACK else _side_by_side)(view, width, rows)
    title, subtitle = _title(view, width)
    body = [*top, *([] for _ in range(rows))][:rows] + foot
    return Card(title, "gpu", body, subtitle, _KEY, note)


def history(view: ViewState, width: int, height: int) -> Card:
    """The lowest two rungs over time, or the rate of work where its operations say little."""
    columns, work = view.timeline.columns, view.gauge.work
    in_tokens = work.unit == "tokens" if work.name else PROMPT_TOKENS_PER_S in columns
    if ITEMS_PER_S in columns and (in_tokens or "flops.measured" not in columns):
        title, unit = ("Generated", "tokens/s") if in_tokens else ("Finished", f"{noun(work)}s/s")
        top = ceiling(view, ITEMS_PER_S)
        size, unit = _scaled(top, unit)
        card = Card(title, "gpu", [], subtitle=[(unit, "text")])
        return add_history(card, view, "", ITEMS_PER_S, top, width, height, unit=(size, unit))
    rated = view.get("flops.rated")
    if rated is None and "flops.measured" not in columns:
        return add_history(Card("GPU busy", "gpu", []), view, "busy", "gpu.load_pct", 100, width, height)
    highest = max(view.history.highest(name, view.setup) for name in ("flops.busy", "flops.measured"))
    top = view.get("flops.mode") or rated or 0.0
    if not top or highest > top * 1.02:
        top = round_ceiling(highest)
    size, prefix = si_prefix(top)
    symbol = prefix + rate_symbol(view.setup.precision)
    card, behind = Card("Achieved", "gpu", [], subtitle=[(symbol, "text")]), None
    if "flops.measured" in columns and view.setup.measures_work:
        card.note = legend("gpu", "measured", "≤ busy")
        name, behind = "flops.measured", "flops.busy"
    else:
        card.note, name = [("≤ bound, from busy time", "dim")], "flops.busy"
    return add_history(card, view, "", name, top, width, height, behind=behind, unit=(size, symbol))


def _side_by_side(view: ViewState, width: int, height: int) -> list[Line]:
    pace = _pace(view)
    summary = spread(_achieved(view, width - length(pace) - 2), pace, width)
    if figure := _figure(view):
        left = _FIGURE_WIDTH
        large = [*_digits(view, figure), *wrapped(figure.unit, "gpu.title", left - 1)]
        if len(large) < height:
            return [summary, *beside(large, _bars(view, width - left, height - 1), left)]
    return [summary, *_bars(view, width, height - 1)]


def _stacked(view: ViewState, width: int, height: int) -> list[Line]:
    figure = _figure(view)
    left = _FIGURE_WIDTH + _UNIT_WIDTH if figure else 0
    detail = bandwidth_words(view.gauge) or view.text("workload.ops_per_j", "")
    remark = (detail, "text") if detail else (_ONLY_A_BOUND * (view.gauge.headline == "flops.busy"), "dim")
    summary = [line for line in (_achieved(view, width - left), _pace(view), [remark]) if line]
    if figure:
        words = ["", "", *wrap(figure.unit, _UNIT_WIDTH - 1)]
        large = [
            [*row, (f" {word}", "gpu.title")]
            for row, word in zip(_digits(view, figure), words[-3:], strict=True)
        ]
        summary = beside(large, summary, left)
    bars = _bars(view, width, height - len(summary))
    return [*summary, *([[]] if len(summary) + len(bars) < height else []), *bars]


def _figure(view: ViewState) -> _Figure | None:
    """What was counted in full, or else busy time. A bound is never shown large, since it can be far off."""
    gauge, rate = view.gauge, view.get(ITEMS_PER_S)
    measured = None if gauge.at_least else gauge.rungs.get("flops.measured")
    if measured is not None and (rate is None or gauge.work.unit != "tokens"):
        # In the peak's unit, or 601 GFLOPS would look larger than 7.85 TFLOPS.
        size, prefix = si_prefix(gauge.rungs.get("flops.rated", measured))
        if 0 < measured < _LEAST_FRACTION * size:
            size, prefix = si_prefix(measured)
        return _Figure(three_digits(measured / size), prefix + rate_symbol(gauge.precision))
    if rate is not None and not gauge.work.missed:
        prompt_rate = _prompt_rate(view)
        rate, unit = prompt_rate or rate, f"{'prompt ' * bool(prompt_rate)}{noun(gauge.work)}s/s"
        size, unit = _scaled(rate, unit)
        return _Figure(three_digits(rate / size), unit)
    load = view.get("gpu.load_pct")
    return None if load is None else _Figure(f"{load:.0f}%", "busy")


def _scaled(rate: float, unit: str) -> tuple[float, str]:
    """A divisor that leaves four digits at most, and the unit that goes with it."""
    size, prefix = si_prefix(rate)
    return (size, f"{prefix} {unit}") if rate >= 9999.5 else (1, unit)


def _digits(view: ViewState, figure: _Figure) -> list[Line]:
    return [[(row, "gpu")] for row in tall(figure.digits, view.ascii_only)]


def _prompt_rate(view: ViewState) -> float | None:
    """While a language model reads a prompt, and generates nothing."""
    return None if view.get(ITEMS_PER_S) else view.get(PROMPT_TOKENS_PER_S)


def _pace(view: ViewState) -> Line:
    prompt_rate = _prompt_rate(view)
    if not (rate := prompt_rate or view.get(ITEMS_PER_S)):
        return []
    words = pace_words(view.gauge, {**view.sample.readings, ITEMS_PER_S: rate})
    return [("prompt " * bool(prompt_rate), "dim"), *joined([(each, "value")] for each in words)]


def _achieved(view: ViewState, width: int) -> Line:
    gauge, name = view.gauge, view.gauge.headline
    if name is None:
        why = view.why_missing("gpu.load_pct")
        return [("Achieved ", "text"), ("unknown", "value"), (f"  GPU load {why}", "dim")]
    rate: Line = [("Achieved ", "text"), (gauge.format(name), "gpu.title")]
    if "flops.rated" not in gauge.rungs:
        return rate
    share: Line = [*rate, (", ", "text"), (share_words(gauge.share(name), gauge.sign(name)), "value")]
    peak = gauge.format("flops.rated")
    return first_fitting(width, [*share, (f" of {peak} peak", "text")], [*share, (" of peak", "text")], rate)


def _bars(view: ViewState, width: int, height: int) -> list[Line]:
    setup = view.setup
    if "flops.rated" in view.gauge.rungs:
        return ladder(view, width, height)
    advice = _NO_MODULE
    if setup.spec:
        kind = f"{'sparse ' if setup.sparse else ''}{setup.precision.upper()}"
        advice = f"{printable(setup.spec.name)} has no known {kind} rate. Press p for another."
    return [*wrapped(advice, "text", width), *ladder(view, width, height)]


def _title(view: ViewState, width: int) -> tuple[str, Line]:
    """The work's name, and the precision that the ladder counts in."""
    work, unit = view.gauge.work, unit_words(view.setup)
    owner, phase = view.fact(fact.WORKLOAD_OWNER), view.fact(fact.WORKLOAD_PHASE)
    if not work.name:
        return "Compute", [(phase and f"· {phase[:_LONGEST_PHASE]} · ", "value"), (unit, "text")]
    engine = "" if work.engine == "gpu" else f"on the {printable(work.engine.upper())} "
    least: Line = [(engine, "value"), (f"· {unit}", "text")]
    name = "".join(text for text, _ in fit([(printable(work.name), "")], width - length(least) - 3)).rstrip()
    owned, phased = (owner and f"({owner}) ", "dim"), (phase and f"· {phase} ", "text")
    choices = [least[0], owned, phased, least[1]], [least[0], phased, least[1]], least
    return name, first_fitting(width - _KEY_WIDTH - length([(name, "")]), *choices)


def _caveat(view: ViewState, width: int) -> list[Line]:
    """The most pressing reason to read the gauge with care."""
    if not view.gauge.caveats:
        return []
    text, alarm = view.gauge.caveats[0]
    rows = wrap("▲ " * alarm + text, width, break_on_hyphens=False, max_lines=3, placeholder="…")
    return [[(row, "warn" if alarm else "text" if len(rows) > 1 else "dim")] for row in rows]
