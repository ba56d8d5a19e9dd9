"""Everything that one frame shows: a session at the player's cursor, and its history fitted to charts."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from operator import itemgetter

from jettop.analysis.analyst import Analyst
from jettop.analysis.columns import view
from jettop.analysis.gauge import Gauge
from jettop.analysis.setup import Setup
from jettop.analysis.verdict import Verdict
from jettop.model import facts as fact
from jettop.model import metrics
from jettop.model.units import printable
from jettop.outputs.wording import device_name
from jettop.runtime.session import Session
from jettop.ui.draw.line import Line
from jettop.ui.playback import Player

_WORTH_AN_ARRAY = 16  # rows
_FINEST_REPLAY_PERIOD_S = 0.5  # a log of 100 lines a second would otherwise show a second
_USUAL_SAMPLES = 120  # in a chart; twice as many on a wide screen
_WIDE_SCREEN = 160
_CROWDED_SAMPLES = 500
_LONGEST_WAIT_S = 5  # of a live chart for its next cell
_ROOT_REMEDIES = {
    "remote": "needs root: add --sudo",
    "file": "needs root: log with sudo",
    "pipe": "needs root: sudo tegrastats",
    "capture": "needs root: capture with sudo",
}

_parts = lru_cache(maxsize=64)(metrics.parts)


@dataclass(frozen=True)
class ChartWindow:
    """A stretch of time, and the rows (start, stop) under each of its dots."""

    start_s: float
    step_s: float
    rows: list[tuple[int, int]]
    _charts: dict[Hashable, list[Line]] = field(default_factory=dict)

    def once(self, key: Hashable, draw: Callable[[], list[Line]]) -> list[Line]:
        """A chart is drawn once for as long as its window stands still."""
        if key not in self._charts:
            self._charts[key] = draw()
        return self._charts[key]

    @property
    def span_s(self) -> float:
        return self.step_s * len(self.rows)

    def dot_at(self, time_s: float) -> int:
        return math.floor((time_s - self.start_s) / self.step_s)


class History:
    """A timeline as charts need it. Make a new one when rows that are already there change."""

    def __init__(self, analyst: Analyst, *, bulk: bool = False) -> None:
        """With `bulk`, long stretches are gone through with NumPy."""
        self._analyst, self._timeline, self._bulk = analyst, analyst.timeline, bulk
        self._windows: dict[int, tuple[Hashable, ChartWindow]] = {}
        self._highest: dict[Hashable, tuple[int, float]] = {}  # the rows seen so far, and their highest value

    def window(self, start_s: float, step_s: float, dots: int) -> ChartWindow:
        """The same object as last time, if it covers the same rows."""
        timeline = self._timeline
        key = start_s, step_s, timeline.dropped, bisect_left(timeline.time_s, start_s + dots * step_s)
        if dots not in self._windows or self._windows[dots][0] != key:
            self._windows[dots] = key, ChartWindow(start_s, step_s, self._rows(start_s, step_s, dots))
        return self._windows[dots][1]

    def over(self, name: str, shown: ChartWindow, mean: bool = False) -> list[float]:
        """The highest reading under each dot, or their mean. NaN where there is none."""
        column = self._timeline.columns.get(name)
        if column is None:
            return [math.nan] * len(shown.rows)
        sum_up = self._mean if mean else self._peak
        return [
            column[start] if stop - start == 1 else sum_up(name, start, stop) for start, stop in shown.rows
        ]

    def rung(self, name: str, shown: ChartWindow, like: Setup, mean: bool = False) -> list[float]:
        """Like `over`, for a rung, on the scale of one precision. Measured work does not convert."""
        values, rows = self.over(name, shown, mean), shown.rows
        for start, stop, setup in self._analyst.setups(min(rows[0][0], len(self._timeline) - 1)):
            if (setup.precision, setup.unit) == (like.precision, like.unit):
                continue
            factor = math.nan
            if name != "flops.measured" and like.unit and setup.unit:
                factor = like.unit.ops_per_sm_clock / setup.unit.ops_per_sm_clock
            for dot in range(bisect_right(rows, start, key=itemgetter(1)), bisect_left(rows, (stop, 0))):
                values[dot] *= factor if start <= rows[dot][0] and rows[dot][1] <= stop else math.nan
        return values

    def highest(self, name: str, like: Setup | None = None) -> float:
        """The highest reading so far, or -inf. With `like`, only that of rows in its precision."""
        timeline, key = self._timeline, (name, like and (like.precision, like.unit))
        seen, highest = self._highest.get(key, (0, -math.inf))
        if name in timeline.columns and (first := max(0, seen - timeline.dropped)) < len(timeline):
            for start, stop, setup in self._analyst.setups(first) if like else [(first, len(timeline), None)]:
                if (setup and (setup.precision, setup.unit)) == key[1]:
                    highest = max(highest, self._peak(name, start, stop))
            self._highest[key] = timeline.dropped + len(timeline), highest
        return highest

    def _rows(self, start_s: float, step_s: float, dots: int) -> list[tuple[int, int]]:
        times, breaks = self._timeline.time_s, self._timeline.breaks
        edges = [bisect_left(times, start_s + dot * step_s) for dot in range(dots + 1)]
        # A dot between two samples shows the earlier one, unless a break lies between them.
        return [
            (start - 1, stop)
            if start == stop and 0 < stop < len(times) and stop not in breaks
            else (start, stop)
            for start, stop in pairwise(edges)
        ]

    def _mean(self, name: str, start: int, stop: int) -> float:
        column = self._timeline.columns[name]
        if self._bulk and stop - start > _WORTH_AN_ARRAY:
            part = view(column)[start:stop]
            part = part[part == part]
            return float(part.sum(dtype=float)) / len(part) if len(part) else math.nan
        known = [value for value in column[start:stop] if value == value]
        return sum(known) / len(known) if known else math.nan

    def _peak(self, name: str, start: int, stop: int) -> float:
        if start >= stop:
            return math.nan
        column = self._timeline.columns[name]
        if self._bulk and stop - start > _WORTH_AN_ARRAY:
            import numpy

            return float(numpy.fmax.reduce(view(column)[start:stop]))
        # No NaN is greater than the first value, so `max` passes over missing readings.
        highest = max(-math.inf, *column[start:stop])
        return highest if highest > -math.inf else math.nan


class ViewState:
    """The sample at the cursor, with the session and history that panels draw beside it."""

    def __init__(
        self,
        session: Session,
        player: Player,
        history: History,
        *,
        columns: int = 80,
        ascii_only: bool = False,
    ) -> None:
        self.session = session
        self.player: Player = player
        self.history = history
        self.columns = columns  # of the screen
        self.ascii_only = ascii_only
        self.timeline = session.timeline
        self.row = player.row
        self.period_s = session.period_s
        newest = session.latest if self.row == len(self.timeline) - 1 else None
        self.sample = self.timeline.sample(self.row) if newest is None else newest
        self.setup = session.analyst.setup_at(self.row)
        self.get = self.sample.readings.get
        self.partial_power = bool(self.get(metrics.PARTIAL))
        self.stale_s = session.stale_s if player.following else None
        self._windows: dict[int, ChartWindow] = {}
        self._names = tuple(self.timeline.columns)

    @cached_property
    def verdict(self) -> Verdict | None:
        return self.session.analyst.verdict_at(self.row)

    @cached_property
    def gauge(self) -> Gauge:
        return self.session.analyst.gauge_at(self.row, self.sample)

    @property
    def module_name(self) -> str:
        if self.setup.device is None:
            return self.fact(fact.MODEL) or "Unknown Tegra"
        return printable(device_name(self.setup))

    @property
    def emc_share(self) -> str:
        """The metric for how busy memory is: its load, or without its clock the share of its cap."""
        columns = self.timeline.columns
        return (
            "emc.of_cap_pct"
            if "emc.of_cap_pct" in columns and "emc.load_pct" not in columns
            else "emc.load_pct"
        )

    def fact(self, name: str) -> str:
        return printable(self.sample.facts.get(name, ""))

    def text(self, name: str, missing: str = "–") -> str:
        """A reading with its unit."""
        value = self.get(name)
        if value is None:
            return missing
        partial_ops = (
            fact.WORKLOAD_UNCOUNTED in self.sample.facts or fact.WORKLOAD_MISSED in self.sample.facts
        )
        return metrics.describe(name).metric.format(
            value, self.setup.precision, self.partial_power, partial_ops
        )

    def parts(self, template: str) -> dict[str, str]:
        """The cores, zones, rails or engines ever seen, so that rows keep their places."""
        return _parts(template, self._names)

    def needs_root(self, name: str) -> bool:
        return self.sample.facts.get(fact.why_missing(name)) in (fact.NEEDS_ROOT, fact.NEEDS_DEBUGFS)

    def used(self, memory: str) -> str:
        """The metric for the use of `ram` or `swap`. jtop's logs have only a share."""
        share = f"{memory}.used_pct"
        return share if share in self.timeline.columns else f"{memory}.used_mib"

    def why_missing(self, name: str) -> str:
        kind = self.session.source.kind
        if self.sample.facts.get(fact.why_missing(name)) == fact.NEEDS_DEBUGFS:
            return "needs debugfs: jettop doctor"
        if self.needs_root(name):
            return _ROOT_REMEDIES.get(kind, "needs root: sudo jettop")
        return "not in this log" if kind == "file" and name not in self.timeline.columns else "not reported"

    @cached_property
    def span_s(self) -> float:
        """The time that every chart covers, whatever its width."""
        player, live = self.player, self.session.live
        length_s = player.last_s - player.first_s
        period_s = self.period_s if live else max(self.period_s, _FINEST_REPLAY_PERIOD_S)
        usual_s = period_s * _USUAL_SAMPLES * (2 if self.columns >= _WIDE_SCREEN else 1)
        if not length_s or (live and not player.span_s):
            return usual_s
        return min(player.span_s or usual_s, length_s)

    @property
    def is_crowded(self) -> bool:
        """Whether charts hold so many samples that their peaks alone would make a solid block."""
        return self.span_s > _CROWDED_SAMPLES * self.period_s

    def window(self, dots: int) -> ChartWindow:
        """What a chart of that many dots covers. It ends at the cursor, or as near to it as it can."""
        if dots not in self._windows:
            self._windows[dots] = self.history.window(*self._start_and_step(dots), dots)
        return self._windows[dots]

    def _start_and_step(self, dots: int) -> tuple[float, float]:
        player, live = self.player, self.session.live
        length_s = player.last_s - player.first_s
        if self.span_s == length_s and (player.span_s or not live):
            return player.first_s, length_s / (dots - 0.5)
        step_s = self.span_s / dots
        # Dots stay tied to the same moments, and so charts scroll by whole cells and do not shimmer.
        newest = math.floor(player.time_s / step_s + 0.5)
        if player.following and 2 * step_s <= min(_LONGEST_WAIT_S, length_s):
            # Wait for a cell's last sample, so that a chart is drawn and sent once for each cell.
            newest = math.floor((player.time_s + min(self.period_s, step_s)) / step_s + 0.5) - 2
        first = (newest | 1) + 1 - dots
        if not live:
            first = max(first, math.floor(player.first_s / step_s))
        return (first - 0.5) * step_s, step_s
