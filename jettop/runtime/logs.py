"""Whole logs and recordings: loading one, and summarising all or part of it."""

from __future__ import annotations

import os
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from jettop.analysis.analyst import Analyst
from jettop.analysis.phases.marks import Marks, from_lines
from jettop.analysis.runs.document import document
from jettop.analysis.setup import Setup
from jettop.analysis.summary import Summary, summarise
from jettop.analysis.time_range import Moment, doubts, parse_moment, rows_between
from jettop.model.errors import JettopError, MisuseError, out_of_memory
from jettop.model.metrics import describe
from jettop.model.sample import Sample
from jettop.model.timeline import Timeline, blank
from jettop.model.units import parse_count, parse_watts
from jettop.outputs.wording import CUT_SHORT
from jettop.sources.logs import LogSource
from jettop.specs.overrides import Overrides

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from jettop.runtime.marks_file import MarksTable
    from jettop.sources.tegrastats.marks import LineMarks
    from jettop.workloads.benchmarks.result import Benchmark

OnProgress = Callable[[float | None], None]  # from 0 to 1, or None where the size is unknown


@dataclass(frozen=True, repr=False)
class Log:
    """A whole log, with its derived metrics. Iterating gives its samples."""

    name: str
    analyst: Analyst
    ends_early: bool = False  # it is compressed, and the end of the stream is missing
    notes: tuple[str, ...] = ()  # on what could not be read, or had to be assumed
    marks: Marks | None = None  # from --marks or --mark-lines
    source: LogSource | None = None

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

    def summary(
        self,
        *,
        start: object = None,
        end: object = None,
        marks: str | os.PathLike[str] | Iterable[Iterable[object]] | None = None,
        mark_lines: str | None = None,
        idle_w: float | None = None,
        items: float | None = None,
        ops_per_item: float | str | None = None,
    ) -> dict[str, Any]:
        """The object that `jettop summary --json` prints. The arguments mean what its options do.

        `start` and `end` are `--from` and `--to`. `marks` is a file, or rows of (name, start, end).
        Times are numbers, texts or datetimes. With `mark_lines`, the log's file is read again.
        """
        from jettop.runtime.marks_file import marks_table

        first, last = (None if at is None else parse_moment(str(at)) for at in (start, end))
        count, ops = (None if each is None else parse_count(str(each)) for each in (items, ops_per_item))
        idle_w = None if idle_w is None else parse_watts(str(idle_w))
        if ops and not count:
            raise MisuseError("ops_per_item needs items, to give the items per second")
        log = self
        if table := marks_table(marks, mark_lines):
            log = replace(self, marks=marks_of(self.timeline, None, table, self.name))
        elif mark_lines is not None:
            if self.source is None:
                raise MisuseError("mark_lines needs a log that was read from a file")
            log = replace(load(self.source.again(mark_lines), self.analyst.overrides), name=self.name)
        if count:
            log = with_items(log, count, ops, first, last)
        return document(summarise_log(log, first, last, idle_w)[0])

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
    marks: MarksTable | None = None,
    on_progress: OnProgress | None = None,
) -> Log:
    with suppress(MemoryError):  # which frees the rows, before anything more is asked for
        log = _load(source, overrides, benchmark, on_progress)
        return replace(log, marks=marks_of(log.timeline, source.line_marks, marks, log.name), source=source)
    raise out_of_memory(source.name)


def _load(
    source: LogSource, overrides: Overrides, benchmark: Benchmark | None, on_progress: OnProgress | None
) -> Log:
    timeline = _gather(source, on_progress)
    if benchmark:
        from jettop.workloads.alignment import attach

        with _naming(source.name):
            attach(timeline, benchmark, overrides.precision)
    return Log(source.name, Analyst.of(timeline, overrides), source.ends_early, tuple(source.notes))


def _gather(source: LogSource, on_progress: OnProgress | None) -> Timeline:
    """Joins the blocks. Columns grow in a few large steps, as many small ones leave holes in the heap."""
    timeline, columns, room = Timeline(), dict[str, "array[float]"](), 0
    for block in source:
        start, parts, block.columns = len(timeline), block.columns, {}
        timeline.extend(block)
        if len(timeline) > room:
            room = int(len(timeline) / max(0.5, source.progress or 1.0))
            for column in columns.values():
                column.extend(blank(room - len(column)))
        for name, part in parts.items():
            if name not in columns:
                columns[name] = blank(room)
            columns[name][start : len(timeline)] = part
        if on_progress:
            on_progress(source.progress)
    for column in columns.values():
        del column[len(timeline) :]
    timeline.columns = columns
    return timeline


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except JettopError as error:
        raise JettopError(f"{name}: {error}") from None


def marks_of(
    timeline: Timeline, lines: LineMarks | None, table: MarksTable | None, name: str
) -> Marks | None:
    """The phases that the user gave for a log that has been read to its end."""
    with _naming(name):
        if table:
            from jettop.runtime.marks_file import place_marks

            return place_marks(table, timeline)
        if lines and not any(name for _, name in lines.found):
            raise JettopError(
                f"no line matches --mark-lines {lines.pattern.pattern!r} and gives a name. "
                "It searches the lines between the samples of a tegrastats log."
            )
        return from_lines(timeline, lines.found) if lines else None


def with_items(
    log: Log, items: float, ops_per_item: float | None, first: Moment | None, last: Moment | None
) -> Log:
    """The log with so many items done from `first` to `last`, in place of any work that was reported."""
    from jettop.workloads.alignment import replace_work
    from jettop.workloads.given_items import as_work

    timeline, overrides = copy(log.timeline), log.analyst.overrides
    timeline.columns = {
        name: each for name, each in timeline.columns.items() if not describe(name).metric.derived
    }
    with _naming(log.name):
        rows = rows_between(timeline, first, last)
        replace_work(timeline, as_work(timeline, rows, items, ops_per_item, overrides.precision))
    return replace(log, analyst=Analyst.of(timeline, overrides))


def summarise_log(
    log: Log, first: Moment | None = None, last: Moment | None = None, idle_w: float | None = None
) -> tuple[Summary, range]:
    """The summary, and the rows that it is of. The module is identified from the whole log."""
    with _naming(log.name):
        rows = rows_between(log.timeline, first, last)
    summary = summarise(log.analyst, log.name, rows, marks=log.marks)
    notes = [*summary.notes, *doubts(log.timeline, first, last), *[f"The {CUT_SHORT}."] * log.ends_early]
    return replace(summary, notes=list(dict.fromkeys([*notes, *log.notes])), idle_w=idle_w), rows
