"""The summary of each run, whichever files it has."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from jettop.analysis.analyst import Analyst
from jettop.analysis.runs.document import Document, document
from jettop.analysis.summary import Summary, summarise
from jettop.analysis.time_range import Moment
from jettop.model.errors import MisuseError
from jettop.model.sample import Sample
from jettop.model.timeline import Timeline
from jettop.runtime.logs import OnProgress, load, summarise_log, with_items
from jettop.runtime.run_files import RunFiles
from jettop.sources.opening import SourceOptions, open_log
from jettop.specs.overrides import Overrides

if TYPE_CHECKING:
    from jettop.workloads.benchmarks.result import Benchmark

_NO_LOG = "With no log of the same name, there is no power or energy."
MOST_CHARTED = 8  # runs whose samples a report overlays, each in a colour of its own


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
    """One run. One that was stored has only its document."""

    name: str  # of its file
    document: Document
    summary: Summary | None = None
    rows: Analyst | None = None  # kept only for charts


def summarise_run(files: RunFiles, given: Given, on_progress: OnProgress, *, keep_rows: bool) -> Summarised:
    if files.stored:
        return Summarised(files.name, files.stored)
    if given.workload and files.benchmark:
        raise MisuseError(f"{files.benchmark} and --workload both give the work of one run; use one")
    benchmark = marks = None
    if given.marks is not None:
        from jettop.runtime.marks_file import marks_table

        marks = marks_table(given.marks, given.source.mark_lines)
    if output := given.workload or files.benchmark:
        from jettop.workloads.benchmarks.output import read_benchmark

        if given.items:
            raise MisuseError(f"{output} and --items both give the items; use one")
        benchmark = read_benchmark(Path(output), given.ops_per_item)
    elif given.ops_per_item and not given.items:
        raise MisuseError(
            f"an operation count needs --workload or --items, to give the items per second of {files.name}"
        )
    if benchmark and not files.log:
        summary = _without_a_log(files.name, benchmark, given.source.overrides)
        return Summarised(files.name, document(summary), summary)
    opened = open_log(replace(given.source, file=files.log))
    log = load(opened, given.source.overrides, benchmark=benchmark, marks=marks, on_progress=on_progress)
    if given.items:
        log = with_items(log, given.items, given.ops_per_item, given.first, given.last)
    summary, rows = summarise_log(log, given.first, given.last, given.idle_w)
    charted = log.analyst.slice(rows.start, rows.stop) if keep_rows else None
    return Summarised(files.name, document(summary), summary, charted)


def _without_a_log(name: str, benchmark: "Benchmark", overrides: Overrides) -> Summary:
    from jettop.workloads.alignment import attach

    timeline = Timeline([Sample(0.0, {})])  # work needs a row to carry it
    attach(timeline, [replace(result, section=None) for result in benchmark], overrides.precision)
    summary = summarise(Analyst.of(timeline, overrides), name)
    return replace(summary, samples=0, notes=[_NO_LOG, *summary.notes])
