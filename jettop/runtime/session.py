"""A source followed into an analysed timeline: what a dashboard shows."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from jettop.analysis.analyst import Analyst
from jettop.analysis.energy import EnergyMeter, is_power
from jettop.analysis.events import EventLog
from jettop.model import facts as fact
from jettop.model.errors import JettopError, is_lack_of_memory, out_of_memory
from jettop.model.facts import Facts
from jettop.model.metrics import PARTIAL
from jettop.model.sample import Sample, silence_limit_s
from jettop.model.timeline import Timeline
from jettop.sources.source import Source
from jettop.specs.overrides import Overrides

if TYPE_CHECKING:
    from jettop.workloads.benchmarks.result import Benchmark

LIVE_HISTORY = 7200  # samples: two hours at the default interval, in about 4 MiB
FOLLOWED_HISTORY = 86_400  # of a log that keeps growing: a day at that interval
_PERIOD_JITTER = 0.1
_LONG_LOG = 2000  # rows


class Session:
    """A source that is being read, with its analysed history, its events and its totals so far.

    `history` is how many samples it keeps. By default that is all of a log's, and LIVE_HISTORY of a board's.
    """

    def __init__(
        self, source: Source[Sample | Timeline], overrides: Overrides, *, history: int | None = None
    ) -> None:
        self.source = source
        self.live = source.kind not in ("file", "capture")
        self.analyst = Analyst(overrides, history=history or (LIVE_HISTORY if self.live else None))
        self.timeline = self.analyst.timeline
        self.event_log = EventLog()
        self._start_totals()
        self.latest: Sample | None = None  # as it arrived, with what a timeline does not keep
        self.period_s = source.interval_s  # the usual time between samples
        self.ended = False
        self.failure: JettopError | None = None
        self.on_sample: Callable[[Sample], None] | None = None
        self.on_change: Callable[[], None] | None = None
        self._items = aiter(source)
        self._arrived = time.monotonic()
        self._precision_yields = False
        self._reported: str | None = None
        self.bulk = False  # NumPy is worth its import only for a long log, or to spread work over its rows

    @property
    def revision(self) -> int:
        """Goes up when charts must be drawn afresh, as when rows that are already there change."""
        return self.analyst.revision + self.analyst.gauge_revision + self.bulk

    async def start(self) -> None:
        """Wait for the first sample. A source that cannot give one raises."""
        while not len(self.timeline):
            item = await anext(self._items, None)
            if item is None:
                raise JettopError(f"{self.source.name} ended without a sample")
            self.add(item)

    async def follow(self) -> None:
        """Take in the rest. What has been read stays on show if the source fails."""
        try:
            async for item in self._items:
                if self.source.kind == "capture":  # one moment, which its source would repeat
                    break
                self.add(item)
                self._changed()
        except JettopError as error:
            self.failure = error
        except OSError as error:
            self.failure = JettopError(f"cannot read {self.source.name}: {error.strerror}")
        except Exception as error:
            if not is_lack_of_memory(error):
                raise
            self.failure = out_of_memory(self.source.name)
        self.ended = True
        self._changed()

    def add(self, item: Sample | Timeline) -> None:
        self._arrived = time.monotonic()
        revision = self.analyst.revision
        if isinstance(item, Sample):
            self._heed_workload(item.facts)
            self.latest = sample = self.analyst.add(item)
            self.energy.add(sample.time_s, sample.readings, bool(sample.after))
            self.overcurrents += sample.readings.get("overcurrent.new_count", 0)
            self.partial_power |= bool(sample.readings.get(PARTIAL))
        else:
            for _, facts in item.fact_changes:
                self._heed_workload(facts)
            self.latest = None
            is_long = len(self.timeline) and len(self.timeline) + len(item) > _LONG_LOG
            self.bulk |= self.source.kind != "demo" and bool(is_long or len(item.work))
            self.analyst.extend(item, bulk=self.bulk)
            self._add_to_totals(max(0, len(self.timeline) - len(item)))
        if self.analyst.revision != revision:
            self._start_over()
        self.event_log.update(self.timeline, bulk=self.bulk and self.latest is None)
        if self.on_sample:
            self._pass_on([item] if isinstance(item, Sample) else item)
        if self.source.kind in ("file", "pipe"):
            self._measure_period()

    async def attach(self, benchmark: Benchmark) -> tuple[float, list[str]]:
        """Load the whole log, with a benchmark as its work. Returns when that began, and its notes."""
        from jettop.workloads.alignment import attach

        await self._load_the_rest()
        attach(self.timeline, benchmark, self.analyst.overrides.precision)
        self.bulk = True
        self.choose(self.analyst.overrides)
        tests = self.timeline.work.at(len(self.timeline) - 1)
        lead = min(tests, key=lambda test: test.workload.rank)
        began_s = self.timeline.time_s[-1] + lead.start_s + self.period_s if lead.workload.timed else 0.0
        return began_s, list(dict.fromkeys(note for test in tests for note in test.workload.notes))

    def choose(self, overrides: Overrides) -> None:
        revision = self.analyst.revision
        self.analyst.override(overrides, bulk=self.bulk)
        if self.analyst.revision != revision:
            self._start_over()
        if self.latest is not None:
            newest = self.analyst.sample(len(self.timeline) - 1)
            self.latest = replace(newest, gpu_processes=self.latest.gpu_processes)

    def prefer(self, precision: str) -> None:
        """Show a precision until a workload starts to report in another."""
        self._precision_yields = True
        self.choose(replace(self.analyst.overrides, precision=precision))

    @property
    def stale_s(self) -> float | None:
        """The age of the newest sample, once a source that should go on has been silent for too long."""
        age_s = time.monotonic() - self._arrived
        is_late = age_s > silence_limit_s(self.period_s) + self.source.slack_s
        return age_s if is_late and (self.live or not self.ended) else None

    async def _load_the_rest(self) -> None:
        async for item in self._items:
            self.add(item)

    def _measure_period(self) -> None:
        """Logs and pipes have only their own spacing to go by. Jitter must not make charts rescale."""
        steps = [later - earlier for earlier, later in pairwise(self.timeline.time_s[-33:])]
        if (
            steps
            and (usual_s := sorted(steps)[len(steps) // 2])
            and abs(usual_s / self.period_s - 1) > _PERIOD_JITTER
        ):
            self.period_s = float(f"{usual_s:.2g}")

    def _pass_on(self, samples: Iterable[Sample]) -> None:
        for sample in samples:
            if self.on_sample:  # it may withdraw midway, as on a full disk
                self.on_sample(sample)

    def _changed(self) -> None:
        if self.on_change:
            self.on_change()

    def _heed_workload(self, facts: Facts) -> None:
        reported = facts.get(fact.WORKLOAD_PRECISION)
        if reported and reported != self._reported and self._precision_yields:
            self._precision_yields = False
            self.choose(replace(self.analyst.overrides, precision=None))
        self._reported = reported

    def _start_over(self) -> None:
        """Every row has been worked out again, as for another module."""
        self.event_log = EventLog()
        self.event_log.update(self.timeline, bulk=self.bulk)
        if not self.timeline.dropped:
            self._start_totals()
            self._add_to_totals(0)

    def _start_totals(self) -> None:
        """They cover the whole run, also once the timeline has dropped its oldest rows."""
        self.energy = EnergyMeter()
        self.overcurrents = 0.0
        self.partial_power = False

    def _add_to_totals(self, first: int) -> None:
        timeline = self.timeline
        rails = {name: column for name, column in timeline.columns.items() if is_power(name)}
        if self.bulk and first < len(timeline):
            self.energy.add_rows(timeline.slice(max(0, first - 1), len(timeline), list(rails)))
        else:
            for row in range(first, len(timeline)):
                watts = {name: column[row] for name, column in rails.items()}
                self.energy.add(timeline.time_s[row], watts, row in timeline.breaks)
        self.overcurrents += sum(
            n for n in timeline.columns.get("overcurrent.new_count", ())[first:] if n > 0
        )
        self.partial_power |= 1 in timeline.columns.get(PARTIAL, ())[first:]
