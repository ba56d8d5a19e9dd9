"""What `jettop.monitor()` gives a program: a board that is sampled in the background."""

from __future__ import annotations

import atexit
import os
from dataclasses import replace
from math import inf
from time import monotonic
from typing import Any, NoReturn

from jettop.analysis.analyst import BRIEF_HISTORY, Analyst
from jettop.analysis.runs.document import document
from jettop.model.errors import JettopError, MisuseError
from jettop.model.sample import Sample, silence_limit_s
from jettop.runtime.sampler import Sampler
from jettop.sources.opening import SourceOptions, open_board, open_source
from jettop.workloads.live import LiveWork
from jettop.workloads.reports import LocalReports
from jettop.workloads.servers.machine import ThisMachine
from jettop.workloads.servers.origin import Servers, parse_urls

_MOST_BYTES = 256 * 2**20  # of samples: ten days at the default interval
_LONGEST_AWAITED_S = 3.0
_LAST_READ_S = 2.0  # a driver can block a read for good, and must not hang the exit


class Monitor:
    """Samples a board in a thread, until it is closed. Making one waits for the first sample."""

    def __init__(self, options: SourceOptions) -> None:
        is_local, interval_s = options.host is None and options.demo is None, options.sampling_s()
        if options.root and options.root.is_file():
            raise MisuseError(
                f"{options.root} is a file, and root takes a folder: a capture holds one moment"
            )
        urls = parse_urls(options.servers) if is_local else []
        self._source = open_board(options, work=False) if is_local else open_source(options)
        self._analyst, self._pid = Analyst(options.overrides, history=BRIEF_HISTORY), os.getpid()
        self._servers = Servers(ThisMachine(), urls, interval_s)
        self._work = LiveWork(self._servers, LocalReports(interval_s)) if is_local else LiveWork()
        self._sampler = Sampler(
            self._source, options.overrides, self._work.add_to, on_row=self._show, most_bytes=_MOST_BYTES
        )
        # The latest sample and when it goes stale are one value, so that reading them needs no lock.
        self._shown = Sample(0.0, {}), inf
        self._work_lags = options.host is not None  # it comes only with the samples
        self._is_closed = self._has_raised = False
        try:
            self._servers.wait()
            self._sampler.start()
            self._sampler.begin()
        except BaseException:
            self._sampler.close()
            self._free()
            raise
        atexit.register(self._stop)

    @property
    def latest(self) -> Sample:
        """The newest sample, at once. While the board is silent, as over a lost link, it has no readings."""
        if self._sampler.failure:
            self._raise()
        sample, stale_at = self._shown
        return sample if monotonic() < stale_at else replace(sample, readings={}, gpu_processes=(), work=())

    def summary(self) -> dict[str, Any]:
        """The object of `jettop summary --json`, from the first sample until now, or until it was closed."""
        if self._sampler.notes and not self._has_raised:
            self._raise()
        timeline = self._sampler.so_far()

        from jettop.analysis.summary import summarise

        made = document(summarise(Analyst.of(timeline, self._analyst.overrides), self._source.name))
        made["notes"] += self._sampler.notes
        if self._work_lags and "workload" in made:
            made["notes"].append("The board's work is counted only up to its latest sample.")
        return made

    def close(self) -> None:
        """Stops sampling, and raises a failure that has not been raised yet."""
        self._stop()
        if self._sampler.failure and not self._has_raised:
            self._raise()

    def __enter__(self) -> Monitor:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self.close()
        else:  # the program's own error comes first
            self._stop()

    def __repr__(self) -> str:
        return f"<monitor of {self._source.name}{', closed' * self._is_closed}>"

    def _show(self, sample: Sample) -> None:
        stale_at = monotonic() + silence_limit_s(self._source.interval_s) + self._source.slack_s
        self._shown = self._analyst.add(sample), stale_at

    def _raise(self) -> NoReturn:
        self._has_raised = True
        raise JettopError(f"{self._source.name}: {self._sampler.notes[-1]}") from self._sampler.failure

    def _stop(self) -> None:
        if self._is_closed or os.getpid() != self._pid:  # a forked child must not end its parent's ssh
            return
        self._is_closed, ended, source = True, monotonic(), self._source
        atexit.unregister(self._stop)
        try:
            if self._work_lags and source.interval_s <= _LONGEST_AWAITED_S and not source.trouble:
                self._work_lags = not self._sampler.await_work(ended, source.interval_s + _LAST_READ_S)
        finally:
            self._sampler.stop(ended, self._servers.finish)
            self._shown = self._shown[0], inf
            self._free()
        self._sampler.thread.join(_LAST_READ_S)

    def _free(self) -> None:
        self._source.stop()
        self._work.close()
