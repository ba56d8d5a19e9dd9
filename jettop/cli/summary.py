"""`jettop summary`. Whatever loads NumPy is imported inside it, after `jettop` has limited its threads."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jettop.cli import gate, options
from jettop.cli.gate import show as show_outcome
from jettop.cli.progress import note, progress
from jettop.model.errors import MisuseError
from jettop.model.newfile import STANDARD_OUTPUT, reserved
from jettop.outputs.json_text import print_json
from jettop.sources.opening import SourceOptions
from jettop.specs.overrides import choose

if TYPE_CHECKING:
    from jettop.analysis.gate import Gate
    from jettop.runtime.runs import Given, Summarised


@options.repeatable(
    *("first", "last", "workload", "ops_per_item", "onnx", "shapes"),
    *("interval_s", "device", "mode", "precision"),
)
@options.command_with_examples(
    "jettop summary run.log",
    "jettop summary before.log after.log --html report.html",
    "jettop summary run.log --from 14:02 --to -30s --json",
    "jettop summary soak.log --fail-if 'temp.gpu_c.max>85'",
    "jettop summary run.log --workload trtexec.txt --ops-per-item 8.18G",
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=options.LOG_FILE)
@options.as_json
@click.option("--html", type=options.NEW_FILE, metavar="FILE", help="Also write a report with charts.")
@click.option(
    "--from",
    "first",
    metavar="WHEN",
    help="Start at an offset (90s, +3:02, or -30s from the end) or at a time of day (14:02:31).",
)
@click.option("--to", "last", metavar="WHEN", help="End there.")
@gate.with_options
@options.workload
@options.operation_count
@options.interval
@options.overrides
def summary_command(
    files: Sequence[str], as_json: bool, html: Path | None, gate: Gate, sparse: bool, **repeated: Any
) -> None:
    """Statistics, energy, verdicts and events of tegrastats logs, recordings or jtop's CSV.

    A recorder's numbered files are one log. A FILE of - is standard input.
    An option that describes a run holds for all, or is given once for each in turn.
    """
    from jettop.runtime.runs import runs_in, summarise_run

    if as_json and html == STANDARD_OUTPUT:
        raise MisuseError("--json and '--html -' both write to standard output; give --html a file")
    runs = runs_in(files)
    if len(repeated["workload"]) == 1 and len(runs) > 1:
        raise MisuseError("--workload belongs to one run; give it once for each log, in turn")
    each_given = [_given(sparse=sparse, **words) for words in options.in_turn(repeated, len(runs))]
    results = []
    with reserved(html) if html else nullcontext() as page:
        for run, given in zip(runs, each_given, strict=True):
            with progress(f"Reading {run.name}") as on_progress:
                results.append(summarise_run(run, given, on_progress, keep_rows=bool(html)))
        if page:
            from jettop.outputs.summary.html import report

            charted = [(each.summary, each.rows) for each in results if each.summary and each.rows]
            page.write(report(charted).encode(errors="replace"))
    outcome = gate.check([each.document for each in results])
    try:
        if html != STANDARD_OUTPUT:
            if html:
                note(f"wrote {html}")
            _print(results, as_json)
        show_outcome(outcome, "text", stderr=as_json or html == STANDARD_OUTPUT)
    finally:  # a reader that closes the pipe early must not turn a failure into a pass
        outcome.enforce()


def _given(**words: Any) -> Given:
    from jettop.analysis.time_range import parse_moment
    from jettop.runtime.runs import Given

    named = {name: words[name] for name in ("device", "mode", "precision", "sparse")}
    chosen = choose(**named, usual_precision=options.config().precision)
    first, last = (None if words[name] is None else parse_moment(words[name]) for name in ("first", "last"))
    return Given(
        SourceOptions(interval_s=words["interval_s"], overrides=chosen),
        first,
        last,
        workload=words["workload"],
        ops_per_item=options.count_ops(words["ops_per_item"], words["onnx"], words["shapes"]),
    )


def _print(results: Sequence[Summarised], as_json: bool) -> None:
    if as_json:
        documents = [each.document for each in results]
        print_json(documents if len(documents) > 1 else documents[0])
        return
    from jettop.outputs.console import console
    from jettop.outputs.summary.text import render, render_side_by_side

    summaries = [each.summary for each in results if each.summary]
    console().print(render_side_by_side(summaries) if len(summaries) > 1 else render(summaries[0]))
