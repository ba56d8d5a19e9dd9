"""What `jettop.monitor()` gives a program: a board that is sampled in the background."""

from __future__ import annotations

import atexit
import os
import threading
from contextlib import closing
from dataclasses import replace
from math import inf
from time import monotonic
from typing import Any, NoReturn

from jettop.analysis.analyst import BRIEF_HISTORY, Analyst
from jettop.analysis.document import document
from jettop.model.errors import JettopError, MisuseError
from jettop.model.sample import Draft, Sample, silence_limit_s
from jettop.model.work import Rates, Work
from jettop.runtime.spool import Spool, moved, shifted
from jettop.sources.opening import SourceOptions, open_board, open_source
from jettop.workloads.live import LiveWork
from jettop.workloads.reports import LocalReports
from jettop.workloads.servers.machine import ThisMachine
from jettop.workloads.servers.origin import Servers, parse_urls

_FIRST_SAMPLE_S = 15.0
_LAST_READ_S = 2.0  # a driver can block a read for good, and must not hang the exit


class Monitor:
    """Samples a board in a thread, until it is closed. Making one waits for the first sample."""

    def __init__(self, options: SourceOptions) -> None:
        is_local, interval_s = options.host is None and options.demo is None, options.sampling_s()
        if options.root and options.root.is_file():
            raise MisuseError(
                f"{options.root} is a file, and root takes a folder: a capture holds one moment"
            )
        self._overrides, self._pid = options.overrides, os.getpid()
        self._analyst, self._spool = Analyst(options.overrides, history=BRIEF_HISTORY), Spool()
        # This machine's work is read apart from the board, so that a summary has it up to the moment.
        self._servers = Servers(ThisMachine(), parse_urls(options.servers) if is_local else [], interval_s)
        self._work = LiveWork(self._servers, LocalReports(interval_s)) if is_local else None
        self._held: list[Work] = []  # read since the latest sample, and timed on the monotonic clock
        self._origin = inf  # the monotonic time of the first sample
        self._raw: Sample | None = None
        self._shown = (
            Sample(0.0, {}),
            inf,
        )  # the latest, and when it goes stale: one value, so as to need no lock
        self._last_row: Sample | None = None  # once it has ended
        self._failure: Exception | None = None
        self._is_told = False
        self._lock, self._ready = threading.RLock(), threading.Event()
        self._source = open_board(options, work=False) if is_local else open_source(options)
        self._thread = threading.Thread(target=self._sample, name="jettop monitor", daemon=True)
        self._thread.start()
        atexit.register(self._stop)
        try:
            self._ready.wait(_FIRST_SAMPLE_S + self._source.slack_s)
            if self._raw is None:
                raise self._failure or JettopError(
                    f"{self._source.name} gives no samples; see 'jettop doctor'"
                )
        except BaseException:
            self._stop()
            raise

    @property
    def latest(self) -> Sample:
        """The newest sample, at once. While the board is silent, as over a lost link, it has no readings."""
        if self._failure:
            self._raise(self._failure)
        sample, stale_at = self._shown
        return sample if monotonic() < stale_at else replace(sample, readings={}, gpu_processes=(), work=())

    def summary(self) -> dict[str, Any]:
        """The object of `jettop summary --json`, from the first sample until now, or until it was closed."""
        self._tell()
        with self._lock:
            last, size = self._last_row or self._row_for_now(), self._spool.size

        from jettop.analysis.summary import summarise

        timeline = self._spool.read(size)
        if last.time_s >= timeline.time_s[-1]:
            timeline.append(last)
        made = document(summarise(Analyst.of(timeline, self._overrides), self._source.name))
        if self._failure:
            made["notes"].append(f"Sampling stopped early: {self._failure}.")
        return made

    def close(self) -> None:
        """Stops sampling, and raises a failure that has not been raised yet."""
        self._stop()
        self._tell()

    def __enter__(self) -> Monitor:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self._stop()
        if kind is None:  # the program's own error comes first
            self._tell()

    def __repr__(self) -> str:
        return f"<monitor of {self._source.name}{', closed' if self._last_row else ''}>"

    def _tell(self) -> None:
        if self._failure and not self._is_told:
            self._raise(self._failure)

    def _raise(self, failure: Exception) -> NoReturn:
        self._is_told = True
        raise JettopError(f"the monitor of {self._source.name} has stopped: {failure}") from failure

    def _stop(self) -> None:
        if os.getpid() != self._pid:  # a forked child must not end its parent's ssh or tegrastats
            return
        atexit.unregister(self._stop)
        self._servers.finish()
        self._end()
        self._source.stop()
        self._thread.join(_LAST_READ_S)

    def _end(self) -> None:
        with self._lock:
            if self._last_row is None and self._raw is not None:
                self._last_row, self._shown = self._row_for_now(), (self._shown[0], inf)
            if self._work:
                self._work.close()
                self._work = None

    def _sample(self) -> None:
        first_s = None
        try:
            self._servers.wait()
            with closing(iter(self._source)) as items:
                for item in items:
                    if isinstance(item, Sample):  # and not the history that a demo starts with
                        first_s = item.time_s if first_s is None else first_s
                        self._take(replace(item, time_s=item.time_s - first_s))
        except Exception as error:
            if self._last_row is None:
                self._failure = error
                self._end()
        finally:
            self._ready.set()

    def _take(self, raw: Sample) -> None:
        with self._lock:
            if self._last_row is not None:
                return
            self._origin = min(self._origin, monotonic() - raw.time_s)
            sample, self._held = self._with_work(raw), []
            stale_at = monotonic() + silence_limit_s(self._source.interval_s) + self._source.slack_s
            self._shown = self._analyst.add(sample), stale_at
            try:  # the work of a first sample was done before it
                self._spool.write(sample if self._raw else replace(sample, work=()))
            except OSError as error:
                raise JettopError(f"cannot keep the samples in a temporary file: {error.strerror}") from None
            self._raw = raw
        self._ready.set()

    def _row_for_now(self) -> Sample:
        """The latest readings, with the work that has been done since."""
        assert self._raw is not None
        now_s = max(monotonic() - self._origin, self._raw.time_s)
        return self._with_work(moved(self._raw, now_s, self._source.interval_s))

    def _with_work(self, sample: Sample) -> Sample:
        if self._work is None:
            return sample
        self._work.add_to(draft := Draft(dict(sample.readings)))
        earlier = (each._replace(smoothed=Rates()) for each in self._held)  # only the newest rate is live
        self._held = [*earlier, *shifted(draft.work, monotonic())]
        work = shifted(self._held, -self._origin - sample.time_s)
        return replace(sample, facts={**sample.facts, **draft.facts}, work=work)
