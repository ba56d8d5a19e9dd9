"""Follows a live source in constant memory, and answers each scrape from its latest sample."""

import threading
import time
from collections.abc import Callable, Iterator
from math import ceil

from prometheus_client.core import Metric as Family
from prometheus_client.registry import Collector

from jettop.analysis.analyst import Analyst
from jettop.analysis.energy import EnergyMeter
from jettop.analysis.windows import REACH_S
from jettop.model.sample import Sample, silence_limit_s
from jettop.model.work import AMOUNTS
from jettop.outputs.prometheus import Address, BoardState, WorkKind, families, serving
from jettop.sources.source import Source
from jettop.specs.overrides import Overrides

_STARTUP_S = 2.0


class Exporter(Collector):
    """A board as a Prometheus collector. One thread adds samples while others collect."""

    def __init__(
        self,
        interval_s: float,
        overrides: Overrides | None = None,
        clock: Callable[[], float] = time.monotonic,
        slack_s: Callable[[], float] = lambda: 0.0,
    ) -> None:
        self._analyst = Analyst(overrides, history=ceil(2 * REACH_S / interval_s) + 8)
        self._energy = EnergyMeter()
        self._work: dict[str, dict[WorkKind, float]] = {name: {} for name in AMOUNTS}
        self._latest: Sample | None = None
        self._clock = clock
        self._silence_s, self._slack_s = silence_limit_s(interval_s), slack_s
        self._heard_at = clock()
        self._news = threading.Condition()

    def add(self, raw: Sample) -> None:
        if not raw.readings:  # every file has gone, as with a lost mount, which is no better than silence
            return
        with self._news:
            self._latest = sample = self._analyst.add(raw)
            self._energy.add(sample.time_s, sample.readings, bool(sample.after))
            for work in sample.work:
                kind = work.workload.engine, work.workload.precision
                for totals, amount in zip(self._work.values(), work.amounts, strict=True):
                    if amount is not None:
                        totals[kind] = totals.get(kind, 0.0) + amount
            self._heard_at = self._clock()
            self._news.notify_all()

    def collect(self) -> Iterator[Family]:
        with self._news:
            # A scrape just after the start waits for the first sample, and does not call the board down.
            self._news.wait_for(lambda: self._latest is not None, self._heard_at + _STARTUP_S - self._clock())
            return families(self._state())

    def _state(self) -> BoardState | None:
        if self._latest is None or self._clock() - self._heard_at > self._silence_s + self._slack_s():
            return None
        row = len(self._analyst.timeline) - 1
        return BoardState(
            sample=self._latest,
            gauge=self._analyst.gauge_at(row, self._latest),
            verdict=self._analyst.verdict_at(row),
            joules=dict(self._energy.joules),
            metered_s=dict(self._energy.seconds),
            work={name: dict(totals) for name, totals in self._work.items()},
        )


def serve(
    source: Source[Sample], address: Address, overrides: Overrides, on_ready: Callable[[Address], None]
) -> None:
    """Runs until it is interrupted or the source is stopped, and stops the source in any case."""
    exporter = Exporter(source.interval_s, overrides, slack_s=lambda: source.slack_s)
    try:
        with serving(exporter, address) as bound:
            for count, sample in enumerate(source):
                exporter.add(sample)
                if count == 0:  # not sooner, since it takes a sample to find a wrong --mode out
                    on_ready(bound)
    finally:
        source.stop()
