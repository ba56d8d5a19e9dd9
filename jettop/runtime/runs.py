"""The runs among some files, and the summary of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from jettop.analysis.analyst import Analyst
from jettop.analysis.document import Document, document
from jettop.analysis.summary import Summary
from jettop.analysis.time_range import Moment
from jettop.model.errors import MisuseError
from jettop.runtime.logs import OnProgress, load, summarise_log, with_items
from jettop.runtime.marks_file import marks_table
from jettop.sources.opening import SourceOptions, logs_in, open_log


class RunFiles(NamedTuple):
    """The files of one run."""

    name: str
    log: tuple[str, ...]


@dataclass(frozen=True)
class Given:
    """What the user has said about one run."""

    source: SourceOptions
    first: Moment | None = None
    last: Moment | None = None
    workload: Path | None = None
    ops_per_item: float | None = None
    items: float | None = None
    idle_w: float | None = None
    marks: Path | None = None


class Summarised(NamedTuple):
    """One run. Only one that has a log has more than its document."""

    document: Document
    summary: Summary | None = None
    rows: Analyst | None = None  # kept only for charts


def runs_in(paths: Sequence[str]) -> list[RunFiles]:
    return [RunFiles(log[0], log) for log in logs_in(paths)]


def summarise_run(files: RunFiles, given: Given, on_progress: OnProgress, *, keep_rows: bool) -> Summarised:
    benchmark, marks = None, marks_table(given.marks, given.source.mark_lines)
    if given.workload and given.items:
        raise MisuseError("--workload and --items both give the items; use one")
    if given.workload:
        from jettop.workloads.benchmarks.output import read_benchmark

        benchmark = read_benchmark(given.workload, given.ops_per_item)
    elif given.ops_per_item and not given.items:
        raise MisuseError("an operation count needs --workload or --items, to give the items per second")
    opened = open_log(replace(given.source, file=files.log))
    log = load(opened, given.source.overrides, benchmark=benchmark, marks=marks, on_progress=on_progress)
    if given.items:
        log = with_items(log, given.items, given.ops_per_item, given.first, given.last)
    summary, rows = summarise_log(log, given.first, given.last, given.idle_w)
    charted = log.analyst.slice(rows.start, rows.stop) if keep_rows else None
    return Summarised(document(summary), summary, charted)
