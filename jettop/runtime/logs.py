"""Whole logs and recordings: loading one, and summarising all or part of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from jettop.analysis.analyst import Analyst
from jettop.analysis.document import document
from jettop.analysis.setup import Setup
from jettop.analysis.summary import Summary, summarise
from jettop.analysis.time_range import Moment, doubts, rows_between
from jettop.model.errors import JettopError, out_of_memory
from jettop.model.sample import Sample
from jettop.model.timeline import Timeline
from jettop.outputs.wording import CUT_SHORT
from jettop.sources.logs import LogSource
from jettop.specs.overrides import Overrides

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from jettop.workloads.benchmarks.result import Benchmark

OnProgress = Callable[[float | None], None]  # from 0 to 1, or None where the size is unknown


@dataclass(frozen=True, repr=False)
class Log:
    """A whole log, with its derived metrics. Iterating gives its samples."""

    name: str
    analyst: Analyst
    ends_early: bool = False  # it is compressed, and the end of the stream is missing
    notes: tuple[str, ...] = ()  # on what could not be read, or had to be assumed

    @property
    def timeline(self) -> Timeline:
        return self.analyst.timeline

    @property
    def setup(self) -> Setup:
        """The module, mode and precision of the last sample."""
        return self.analyst.setup

    @cached_property
    def columns(self) -> dict[str, NDArray[Any]]:
        """What `jettop export` writes, as NumPy arrays. A missing reading is NaN."""
        from jettop.outputs.table import as_arrays

        return as_arrays(self.analyst)

    def summary(self) -> dict[str, Any]:
        """The object that `jettop summary --json` prints."""
        return document(summarise_log(self)[0])

    def __len__(self) -> int:
        return len(self.timeline)

    def __iter__(self) -> Iterator[Sample]:
        return map(self.analyst.sample, range(len(self)))

    def __repr__(self) -> str:
        return f"<Log {self.name!r}: {len(self)} samples of {len(self.timeline.columns)} metrics>"


def load(
    source: LogSource,
    overrides: Overrides,
    *,
    benchmark: Benchmark | None = None,
    on_progress: OnProgress | None = None,
) -> Log:
    with suppress(MemoryError):  # which frees the rows, before anything more is asked for
        return _load(source, overrides, benchmark, on_progress)
    raise out_of_memory(source.name)


def _load(
    source: LogSource, overrides: Overrides, benchmark: Benchmark | None, on_progress: OnProgress | None
) -> Log:
    timeline = Timeline()
    for block in source:
        timeline.extend(block)
        if on_progress:
            on_progress(source.progress)
    if benchmark:
        from jettop.workloads.alignment import attach

        try:
            attach(timeline, benchmark, overrides.precision)
        except JettopError as error:
            raise JettopError(f"{source.name}: {error}") from None
    return Log(source.name, Analyst.of(timeline, overrides), source.ends_early, tuple(source.notes))


def summarise_log(log: Log, first: Moment | None = None, last: Moment | None = None) -> tuple[Summary, range]:
    """The summary, and the rows that it is of. The module is identified from the whole log."""
    try:
        rows = rows_between(log.timeline, first, last)
    except JettopError as error:
        raise JettopError(f"{log.name}: {error}") from None
    summary = summarise(log.analyst, log.name, rows)
    notes = [*summary.notes, *doubts(log.timeline, first, last), *[f"The {CUT_SHORT}."] * log.ends_early]
    return replace(summary, notes=[*notes, *log.notes]), rows
