"""Everything that one frame shows: a session at the player's cursor, and the time that its charts cover."""

import math
from functools import cached_property, lru_cache

from jettop.analysis.gauge import Gauge
from jettop.analysis.verdict import Verdict
from jettop.model import facts as fact
from jettop.model import metrics
from jettop.model.units import printable
from jettop.outputs.wording import device_name
from jettop.runtime.session import Session
from jettop.ui.history import ChartWindow, History
from jettop.ui.playback import Player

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

    @cached_property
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
