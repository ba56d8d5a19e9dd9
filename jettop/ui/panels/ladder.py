"""The gauge's bars: each rung, with what the step down to it lost, and the memory's roof."""

from math import inf
from typing import NamedTuple

from jettop.analysis.gauge import counted_sms, mode_limits
from jettop.model import facts as fact
from jettop.model.metrics import BANDWIDTH
from jettop.model.units import format_share
from jettop.ui.draw.line import Line, first_fitting, leading_parts
from jettop.ui.view_state import ViewState

_RUNGS = {  # the style of each bar, and what the step down to it is lost to
    "flops.rated": ("gpu.0", ""),
    "flops.mode": ("gpu.1", "power mode"),
    "flops.clock": ("gpu.3", "clock"),
    "flops.busy": ("gpu.5", "idle"),
    "flops.measured": ("gpu", "kernels"),
}
_LABEL, _VALUE = 9, 14
_NEAR_A_ROOF = 0.1  # further off, something else holds the work back
_NOTE_WIDTHS = ((100, 44), (70, 27), (0, 22))  # by the least width of the row
_LEAST_LOSS = 0.005
# A row is worth what it loses, and so much besides. These keep rows from trading places at every sample.
_WORTH = {"flops.rated": 0.05, "flops.busy": 0.01, "flops.measured": 0.005}


class _Row(NamedTuple):
    line: Line
    worth: float  # the lowest folds away first


class _Columns:
    """Label, bar, value and notes, at widths that hold still."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._notes = next(notes for least, notes in _NOTE_WIDTHS if width >= least or not least)
        self._bar = max(4, width - _LABEL - _VALUE - self._notes)

    def row(self, label: str, share: float, above: float, style: str, value: str, *notes: Line) -> Line:
        """Dots reach from the bar to the share above it. Notes that do not fit go, from the last."""
        filled = min(self._bar, round(max(0, share) * self._bar))
        dots = "·" * (round(above * self._bar) - filled)
        return [
            (label.ljust(_LABEL), "text"),
            ("▆" * filled, style),
            (dots.ljust(self._bar - filled), "dim"),
            (f"{value:>{_VALUE}}  ", "value"),
            *leading_parts(self._notes - 2, [], notes),
        ]

    def absent(self, label: str, *reasons: Line) -> Line:
        return [(label.ljust(_LABEL), "text"), *first_fitting(self._width - _LABEL, *reasons)]


def ladder(view: ViewState, width: int, height: int) -> list[Line]:
    """Where there are too few lines, the rows that say least fold away."""
    columns = _Columns(width)
    rows = [*_rungs(view, columns), *_memory(view, columns)]
    kept = sorted(rows, key=lambda row: -row.worth)[: max(0, height)]
    return [row.line for row in rows if row in kept]


def share_words(share: float, sign: str) -> str:
    """A language model's share of the peak is often a fraction of one percent."""
    if 0.001 <= share < 0.095 and "≤" not in sign:
        return f"{sign}{int(1000 * share) / 10 if sign else 100 * share:.1f}%"
    return format_share(share, sign)


def _rungs(view: ViewState, columns: _Columns) -> list[_Row]:
    gauge = view.gauge
    if "flops.rated" not in gauge.rungs:
        return []
    top, above = max(gauge.rungs.values()), gauge.rungs["flops.rated"]
    rows = []
    for name, (style, _) in _RUNGS.items():
        label = name.partition(".")[2].capitalize()
        if (value := gauge.rungs.get(name)) is None:
            rows.append(_Row(columns.absent(label, *_why_absent(view, name)), _WORTH.get(name, -1)))
            continue
        loss = 1 - value / above if above else 0
        basis = _basis(view, name)
        notes = [_roof(view, name), _lost(view, name, loss), [(basis, "dim")] if basis else []]
        line = columns.row(label, value / top, above / top, style, gauge.format(name), *filter(None, notes))
        rows.append(_Row(line, inf if name == gauge.headline else round(loss, 2) + _WORTH.get(name, 0)))
        above = value
    return rows


def _memory(view: ViewState, columns: _Columns) -> list[_Row]:
    if (bandwidth := view.gauge.bandwidth) is None:
        return []
    notes = _roof(view, BANDWIDTH), [(f"peak of {bandwidth.peak_gb_s:.0f} GB/s", "dim")]
    return [
        _Row(columns.row("Memory", bandwidth.share, 1, "memory", view.gauge.format_bandwidth(), *notes), inf)
    ]


def _roof(view: ViewState, name: str) -> Line:
    """Where there are two roofs, the share of one, and whether it is the one that binds."""
    gauge = view.gauge
    if gauge.bandwidth is None or name not in (BANDWIDTH, "flops.measured"):
        return []
    roof, share = ("memory", gauge.bandwidth.share) if name == BANDWIDTH else ("compute", gauge.share(name))
    words = f"{share_words(share, gauge.sign(name).strip())} of peak"
    binds = roof == gauge.binding_roof and share >= _NEAR_A_ROOF
    return [(f"{words} ← binds", "value")] if binds else [(words, "dim")]


def _lost(view: ViewState, name: str, loss: float) -> Line:
    gauge, cause = view.gauge, _RUNGS[name][1]
    if name == "flops.measured":
        if gauge.binding_roof != "compute" and view.verdict and view.verdict.kind == "memory_bound":
            cause = "memory waits"
        elif gauge.binding_roof == "memory" or (gauge.work.unit == "tokens" and not gauge.binding_roof):
            return []  # it may be the memory, so the kernels are not blamed
    if loss < _LEAST_LOSS:
        return []
    return [(f"{'≤ ' if '≥' in gauge.sign(name) else '−'}{loss:.0%} {cause}", "text")]


def _basis(view: ViewState, name: str) -> str:
    spec = view.setup.spec
    assert spec  # there are no rungs without one
    if name == "flops.rated":
        return _operating(spec.sm_count, spec.gpu_mhz)
    if name == "flops.mode":
        readings = view.sample.readings
        return _operating(counted_sms(readings, view.setup), mode_limits(readings, view.setup)[1])
    if name == "flops.clock":
        return f"at {view.text('gpu.clock_mhz')}"
    return f"{view.text('gpu.load_pct')} of the time" if name == "flops.busy" else ""


def _operating(sms: float, mhz: float) -> str:
    return f"{sms:.0f} SM at {mhz:.0f} MHz"


def _why_absent(view: ViewState, name: str) -> list[Line]:
    """Wordings, from the longest."""
    work = view.gauge.work
    if name == "flops.mode":
        reason = "unknown: m picks it"
    elif name != "flops.measured":
        reason = view.why_missing("gpu.clock_mhz" if name == "flops.clock" else "gpu.load_pct")
    elif not view.setup.measures_work:
        reason = "the work is in another precision" if work.engine == "gpu" else "the work is not on the GPU"
    elif work.name or view.fact(fact.SERVER_NOTE):
        reason = "its operations are not counted"
    elif view.session.live:
        command = ("jettop run --count -- python app.py", "text")
        return [[("to measure it: ", "dim"), command], [command]]
    else:
        reason = "no workload was counted: see ?"
    return [[(reason, "dim")]]
