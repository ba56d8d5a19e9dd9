"""Records a board in the background, for `run`, `bench` and `jettop.monitor()`."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from math import inf
from pathlib import Path

from jettop.analysis.analyst import BRIEF_HISTORY, Analyst
from jettop.analysis.energy import EnergyMeter
from jettop.analysis.setup import Setup
from jettop.model.errors import JettopError
from jettop.model.metrics import TOTAL
from jettop.model.sample import Draft, Sample, silence_limit_s
from jettop.model.timeline import Timeline
from jettop.model.work import Rates, Work
from jettop.runtime.live import with_overrides
from jettop.runtime.spool import Spool
from jettop.sources.recording.recorder import Recorder
from jettop.sources.source import Source
from jettop.specs.overrides import Overrides

_FIRST_SAMPLE_S = 15.0
_NO_SAMPLE = Sample(0.0, {})


class Sampler:
    """Samples in a thread, to a temporary file, so that memory stays flat however long it runs.

    Work is read apart from the board, by `add_work`, so that the last row has all of it.
    After `start`, failures are notes, never exceptions.
    """

    def __init__(
        self,
        source: Source[Sample | Timeline],
        overrides: Overrides,
        add_work: Callable[[Draft], None] = lambda _: None,
        record: Path | None = None,
        on_row: Callable[[Sample], None] = lambda _: None,
        most_bytes: float = inf,
    ) -> None:
        self.notes: list[str] = []
        self.failure: Exception | None = None  # why there are no more samples
        self.thread = threading.Thread(target=self._sample, name="jettop sampler", daemon=True)
        self._source, self._add_work, self._on_row = source, add_work, on_row
        self._analyst, self._idle = Analyst(overrides, history=BRIEF_HISTORY), EnergyMeter()
        self._spool = Spool(most_bytes)
        self._recorder = Recorder(record) if record else None
        self._writers: dict[str, Callable[[Sample], object]] = {"report": self._spool.write}
        if self._recorder:
            source.is_recorded = True
            self._writers["recording"] = self._recorder.write
        self._latest = _NO_SAMPLE
        self._origin = inf  # the monotonic time at which the source's own time is 0
        self._began_s, self._ends_s = inf, inf  # on the source's time
        self._held: list[Work] = []  # in no row yet, and timed likewise
        self._last: Sample | None = None  # the last row, once it is written
        self._ended = False
        self._news = threading.Condition()

    def start(self) -> None:
        """A board that gives no sample, or cannot meet the overrides, fails before anything is run."""
        self.thread.start()
        with self._news:
            patience_s = _FIRST_SAMPLE_S + self._source.slack_s
            self._news.wait_for(lambda: self._latest is not _NO_SAMPLE or self._ended, patience_s)
            if self._latest is _NO_SAMPLE:
                raise self.failure or JettopError("the board gives no samples; see 'jettop doctor'")

    @property
    def setup(self) -> Setup:
        """What the board was before `begin`."""
        with self._news:
            return self._analyst.setup

    def mean_power_w(self, seconds: float) -> float | None:
        """Waits that long, before `begin`."""
        time.sleep(seconds)
        with self._news:
            analyst = self._analyst
            return self._idle.mean_w() or analyst.sample(len(analyst.timeline) - 1).get(TOTAL)

    def begin(self, started: float | None = None) -> None:
        """The first row is the latest sample, or repeats its readings at that monotonic time."""
        with self._news:
            latest = self._latest
            first = (
                self._with_work(latest) if started is None else self._moved(latest, started - self._origin)
            )
            self._began_s = first.time_s
            self._on_row(replace(first, time_s=0.0))
            self._write(replace(first, work=()))  # which was done before it

    def so_far(self) -> Timeline:
        """The rows until now, or until `stop`. Sampling goes on while they are read."""
        with self._news:
            is_open = self._last is None and "report" in self._writers
            now, size = self._row_at(time.monotonic()) if is_open else None, self._spool.size
        timeline = self._spool.read(size)
        if now is not None and (row := self._rebased(now)).time_s >= timeline.time_s[-1]:
            timeline.append(row)
        return timeline

    def await_work(self, ended: float, timeout_s: float) -> bool:
        """For a source whose samples bring their own work: waits for the first after that monotonic time."""
        with self._news:
            self._ends_s = max(ended - self._origin, self._latest.time_s)
            return self._news.wait_for(lambda: self._ended, timeout_s)

    def stop(self, ended: float, settle: Callable[[], None] = lambda: None) -> Sample:
        """Returns the last row, which repeats the latest readings, and has the rest of the work."""
        with self._news:
            self._ended = True
            self._on_row = lambda _: None  # so that its owner, and with it the file, can be freed at once
            settle()
            self._last = self._row_at(ended)
            self._write(self._last, only="report")
        self._source.stop()
        return self._last

    def end(
        self,
        ended: float,
        known_at_end: Callable[[Timeline], list[Work]] = lambda _: [],
        settle: Callable[[], None] = lambda: None,
    ) -> Timeline:
        """Stops, and gives the whole run, with the work that could only be worked out from it."""
        last = self.stop(ended, settle)
        timeline = self.so_far()
        work = known_at_end(timeline)
        for each in work:
            timeline.work.append(len(timeline) - 1, each)
        self._write(replace(last, work=(*last.work, *work)), only="recording")
        return timeline

    def close(self) -> None:
        with self._news:
            self._ended = True
        self._spool.close()
        try:
            if self._recorder:
                self._recorder.close()
        except (JettopError, OSError) as error:
            self.notes.append(f"The recording may be incomplete: {str(error).splitlines()[0]}")

    def _sample(self) -> None:
        try:
            with closing(iter(self._source)) as items:
                for item in items:
                    if isinstance(item, Sample):  # and not the history that a demo starts with
                        self._take(item, time.monotonic())
                    if self._ended:
                        break
        except Exception as error:
            if not self._ended:
                self.notes.append(f"Sampling failed: {error}")
                self.failure = error
        with self._news:
            self._ended = True
            self._news.notify_all()

    def _take(self, sample: Sample, now: float) -> None:
        with self._news:
            if self._ended:
                return
            self._origin = min(self._origin, now - sample.time_s)
            if self._began_s == inf:
                self._idle.add(sample.time_s, self._analyst.add(sample).readings, bool(sample.after))
            elif sample.time_s > self._ends_s:
                self._held += _shifted(sample.work, sample.time_s)
                self._ended, sample = True, self._moved(sample, self._ends_s)
            elif sample.time_s > self._began_s:
                row = self._with_work(sample)
                self._on_row(replace(row, time_s=row.time_s - self._began_s))
                self._write(row)
            self._latest = sample
            self._news.notify_all()

    def _row_at(self, moment: float) -> Sample:
        return self._with_work(self._moved(self._latest, max(moment - self._origin, self._latest.time_s)))

    def _moved(self, sample: Sample, time_s: float) -> Sample:
        """A sample at another time. Readings do not outlast a silence, nor events happen twice."""
        shift_s = time_s - sample.time_s
        readings = {name: value for name, value in sample.items() if name != "overcurrent.new_count"}
        is_fresh = abs(shift_s) <= silence_limit_s(self._source.interval_s)
        timestamp = None if sample.timestamp is None else sample.timestamp + shift_s
        return Sample(time_s, readings if is_fresh else {}, timestamp, sample.facts)

    def _with_work(self, sample: Sample) -> Sample:
        """Adds all of the work since the last row that was written."""
        self._add_work(draft := Draft(dict(sample.readings)))
        earlier = (each._replace(smoothed=Rates()) for each in self._held)  # only the newest rate is live
        self._held = [*earlier, *_shifted(draft.work, time.monotonic() - self._origin)]
        work = (*sample.work, *_shifted(self._held, -sample.time_s))
        return replace(sample, facts={**sample.facts, **draft.facts}, work=work)

    def _rebased(self, sample: Sample) -> Sample:
        return with_overrides(replace(sample, time_s=sample.time_s - self._began_s), self._analyst)

    def _write(self, sample: Sample, only: str | None = None) -> None:
        row, self._held = self._rebased(sample), []
        for name, write in list(self._writers.items()):
            try:
                if only in (None, name):
                    write(row)
            except (JettopError, OSError) as error:
                del self._writers[name]
                self.notes.append(f"The {name} stopped early: {str(error).splitlines()[0]}")


def _shifted(records: Iterable[Work], by_s: float) -> tuple[Work, ...]:
    return tuple(each._replace(start_s=each.start_s + by_s, end_s=each.end_s + by_s) for each in records)
