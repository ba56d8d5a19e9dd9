"""The HTML report: one file, with no script and nothing to fetch. Its charts have a fixed size."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import ceil
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from jettop import __version__
from jettop.analysis.analyst import Analyst
from jettop.analysis.columns import steps_s, view
from jettop.analysis.runs.comparison import Comparison
from jettop.analysis.summary import Summary
from jettop.analysis.summary.statistics import Statistics
from jettop.analysis.verdict import FINDINGS
from jettop.model import units
from jettop.model.arithmetic import Values
from jettop.model.metrics import describe, in_order
from jettop.model.timeline import Timeline
from jettop.model.units import format_offset
from jettop.outputs.axes import Tick, round_levels
from jettop.outputs.runs.page import lead
from jettop.outputs.summary import phases, statistics, wording

WIDTH, HEIGHT = 1000, 200  # the view box, which the page stretches
_BUCKETS = 500
_TIME_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400)

# A chart for each group of catalogue entries. With several logs, its first N entries get one each.
_GROUPS = {
    "Compute": (("flops.busy", "flops.measured", "flops.clock"), 2),
    "Load": (("gpu.load_pct", "emc.load_pct", "cpu.load_pct", "cpu.busiest_pct"), 3),
    "Clocks": (("gpu.clock_mhz", "emc.clock_mhz"), 1),
    "Bandwidth": (("emc.bandwidth_gb_s",), 1),
    "Power": (("power.total_w", "rail.{rail}_w"), 1),
    "Temperature": (("heat.hottest_c", "temp.{zone}_c", "drive.{drive}.temp_c"), 1),
    "Memory": (("ram.used_mib", "swap.used_mib", "gpu.memory_mib"), 1),
    "Memory in use": (("ram.used_pct", "swap.used_pct"), 1),
    "Engines": (("engine.{engine}.load_pct",), 0),
}


class Trace(NamedTuple):
    """The SVG paths of one metric."""

    line: str  # through each bucket's mean
    envelope: str  # from its lowest to its highest reading, so that no spike is lost


class Stretch(NamedTuple):
    """A part of the time axis that has one verdict."""

    percent: float
    width: float
    kind: str
    title: str


class Series(NamedTuple):
    """One line of a chart, with its legend."""

    label: str
    colour: int
    mean: str
    highest: str
    trace: Trace


class Chart(NamedTuple):
    """Lines that share a unit and an axis."""

    title: str
    unit: str
    levels: list[Tick]
    series: list[Series]


def covered_s(timeline: Timeline) -> Values:
    """Each row's time with the breaks closed up: a week's gap must not squeeze the data out of sight."""
    return np.cumsum(steps_s(timeline))


class Lane:
    """One timeline's rows, in buckets along an axis `length_s` long."""

    def __init__(self, analyst: Analyst, precision: str, length_s: float) -> None:
        self._analyst = analyst
        self.timeline = timeline = analyst.timeline
        self._in_precision = np.concatenate(
            [np.full(stop - start, setup.precision == precision) for start, stop, setup in analyst.setups()]
        )
        self._covered_s, self._length_s = covered_s(timeline), length_s
        bucket = (self._covered_s * (_BUCKETS / length_s)).astype(int)
        breaks = np.array(sorted(timeline.breaks), int)
        breaks = breaks[np.unique(bucket[breaks], return_index=True)[1]]
        self._firsts = np.union1d(np.flatnonzero(np.diff(bucket, prepend=-1)), breaks)
        self._after_break = np.isin(self._firsts, breaks)
        self._x = self._covered_s[self._firsts] * WIDTH / length_s
        self.breaks = [self.percent_at(timeline.time_s[row]) for row in breaks]

    def percent_at(self, time_s: float) -> float:
        return round(100 * float(self._covered_s[self.timeline.row_at(time_s)]) / self._length_s, 2)

    def highest(self, name: str) -> float:
        values = self._values(name)
        return float(values.max(initial=0, where=np.isfinite(values)))

    def _values(self, name: str) -> Values:
        values = view(self.timeline.columns[name])
        # One axis cannot hold two precisions.
        return np.where(self._in_precision, values, np.nan) if name.startswith("flops.") else values

    def trace(self, name: str, bottom: float, top: float) -> Trace:
        values = self._values(name)
        present = np.isfinite(values)
        counts = np.add.reduceat(present, self._firsts, dtype=int)
        sums = np.add.reduceat(np.where(present, values, 0), self._firsts, dtype=float)
        mean = sums / np.maximum(counts, 1)
        low, high = np.fmin.reduceat(values, self._firsts), np.fmax.reduceat(values, self._firsts)
        piece = np.cumsum(self._after_break | (counts == 0))

        def points(levels: Values, buckets: Values) -> str:
            heights = HEIGHT * (top - levels[buckets].astype(float)) / (top - bottom)
            return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(self._x[buckets], heights, strict=True))

        pieces = [list(buckets) for _, buckets in groupby(np.flatnonzero(counts), key=piece.__getitem__)]
        line = "".join(f"M{points(mean, buckets)}h0" for buckets in pieces)
        envelope = "".join(f"M{points(high, buckets)} {points(low, buckets[::-1])}Z" for buckets in pieces)
        return Trace(line, envelope if counts.max() > 1 else "")

    def verdicts(self) -> Iterator[Stretch]:
        """A bucket shows its commonest verdict, or an alarm if it holds one."""
        places = self._analyst.findings()
        weights = np.array([len(places) if finding and finding.alarm else 1 for finding in FINDINGS])
        buckets = np.split(places, self._firsts[1:])
        winners = [int((np.bincount(rows, minlength=len(FINDINGS)) * weights).argmax()) for rows in buckets]
        edges = np.append(self._x / WIDTH, self._covered_s[-1] / self._length_s or 1) * 100
        for winner, group in groupby(range(len(winners)), key=winners.__getitem__):
            if finding := FINDINGS[winner]:
                run = list(group)
                left, right = float(edges[run[0]]), float(edges[run[-1] + 1])
                yield Stretch(round(left, 2), round(right - left, 2), finding.kind, finding.title)


def time_ticks(lanes: Sequence[Lane], length_s: float) -> list[Tick]:
    """One log is labelled with its own offsets, as its events are; several, with the time covered."""
    step = next((step for step in _TIME_STEPS_S if length_s / step <= 7), 86400 * ceil(length_s / 7 / 86400))
    at_s = offsets_s = np.arange(0, length_s * 0.97, step)
    if len(lanes) == 1:
        offsets_s = np.interp(at_s, covered_s(lanes[0].timeline), view(lanes[0].timeline.time_s))
    pairs = zip(at_s.tolist(), offsets_s.tolist(), strict=True)
    return [Tick(round(100 * at / length_s, 2), f"+{format_offset(offset + 1e-6)}") for at, offset in pairs]


def report(logs: Sequence[tuple[Summary, Analyst]], table: Comparison | None = None) -> str:
    """Of one log, or of a table of runs, over which the logs of up to eight are charted together."""
    summaries = [summary for summary, _ in logs]
    length_s = max((summary.covered_s for summary in summaries), default=0) or 1.0
    lanes = [Lane(analyst, summary.precision, length_s) for summary, analyst in logs]
    several = table is not None or len(logs) > 1
    environment = Environment(
        loader=PackageLoader("jettop.outputs.summary", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = units.printable
    return environment.get_template("report.html").render(
        logs=list(zip(summaries, lanes, strict=True)),
        several=several,
        charts=list(_overlaid(summaries, lanes) if several else _grouped(summaries[0], lanes[0])),
        ticks=time_ticks(lanes, length_s),
        runs=table and lead(table),
        headings=Statistics._fields,
        view_box=f"0 0 {WIDTH} {HEIGHT}",
        phase_table=phases.table,
        bands=[phases.bands(summary, analyst.timeline, length_s) for summary, analyst in logs],
        letter=ascii_uppercase.__getitem__,
        statistics=statistics,
        wording=wording,
        version=__version__,
    )


class _Plotted(NamedTuple):
    label: str
    colour: int
    name: str
    summary: Summary
    lane: Lane


def _grouped(summary: Summary, lane: Lane) -> Iterator[Chart]:
    for title, (entries, _) in _GROUPS.items():
        fitting = [
            n for entry in entries for n in in_order(summary.metrics) if describe(n).metric.name == entry
        ]
        names = [name for name in fitting if summary.metrics[name].max or name == entries[0]]
        if names:
            plotted = [_Plotted(statistics.label_of(n), i, n, summary, lane) for i, n in enumerate(names)]
            yield _chart(title, plotted)


def _overlaid(summaries: Sequence[Summary], lanes: Sequence[Lane]) -> Iterator[Chart]:
    for name in (name for entries, count in _GROUPS.values() for name in entries[:count]):
        plotted = [
            _Plotted(ascii_uppercase[place], place, name, summary, lane)
            for place, (summary, lane) in enumerate(zip(summaries, lanes, strict=True))
            if name in summary.metrics
        ]
        if plotted:
            yield _chart(statistics.label_of(name), plotted)


def _chart(title: str, plotted: list[_Plotted]) -> Chart:
    figures = [each.summary.metrics[each.name] for each in plotted]
    unit = describe(plotted[0].name).metric.unit
    low, high = min(each.min for each in figures), max(each.lane.highest(each.name) for each in plotted)
    size, symbol = 1.0, unit.symbol
    if unit is units.OPS_PER_S:
        size, prefix = units.si_prefix(high)
        symbol = " or ".join(sorted({prefix + units.rate_symbol(each.summary.precision) for each in plotted}))
    elif unit is units.MEBIBYTES:
        size, symbol = 1024, "GiB"
    low = low if unit is units.CELSIUS else min(0, low)
    high = max(100, high) if unit is units.PERCENT else high
    levels = [level * size for level in round_levels(low / size, high / size)]
    bottom, top = levels[0], levels[-1]
    series = [
        Series(
            each.label,
            each.colour,
            each.summary.format(each.name, figure.mean),
            each.summary.format(each.name, figure.max),
            each.lane.trace(each.name, bottom, top),
        )
        for each, figure in zip(plotted, figures, strict=True)
    ]
    ticks = [Tick(round(100 * (top - level) / (top - bottom), 2), f"{level / size:g}") for level in levels]
    return Chart(title, symbol, ticks, series)
