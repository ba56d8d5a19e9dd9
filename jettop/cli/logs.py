"""The commands that read whole logs: `summary` and `export`.

Whatever loads NumPy is imported inside them, after `jettop` has limited its threads.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from jettop.cli import options
from jettop.cli.progress import note, progress
from jettop.model import facts as fact
from jettop.model.errors import JettopError, MisuseError
from jettop.model.newfile import STANDARD_OUTPUT, reserved
from jettop.outputs.json_text import print_json
from jettop.sources.opening import SourceOptions, logs_in, open_log

if TYPE_CHECKING:
    from jettop.analysis.summary import Summary
    from jettop.runtime.logs import Log
    from jettop.workloads.benchmarks.result import Benchmark

_JSON_LINES = (".jsonl", ".ndjson", ".json")
_OTHER_FORMS = (".xlsx", ".xls", ".ods", ".tsv", ".parquet", ".feather", ".html", ".zip")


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
@click.option(
    "--fail-if",
    "conditions",
    metavar="CONDITION",
    multiple=True,
    help="Exit 1 if this is true, or cannot be checked: 'temp.gpu_c.max>85', 'events.throttling>0'.",
)
@options.benchmark
@options.interval
@options.overrides
@options.as_source
def summary_command(
    files: Sequence[str],
    as_json: bool,
    html: Path | None,
    first: str | None,
    last: str | None,
    conditions: Sequence[str],
    benchmark: Benchmark | None,
    source: SourceOptions,
) -> None:
    """Statistics, energy, verdicts and events of tegrastats logs, recordings or jtop's CSV.

    Several logs stand side by side, with their differences from the first.
    A recorder's numbered files are one log.
    A FILE of - is standard input.
    """
    from jettop.analysis.fail_if import parse_limit
    from jettop.analysis.time_range import parse_moment
    from jettop.runtime.logs import load, summarise_log

    logs = logs_in(files)
    if benchmark and len(logs) > 1:
        raise MisuseError("--workload belongs to one run; give only the log that was taken beside it")
    if as_json and html == STANDARD_OUTPUT:
        raise MisuseError("--json and '--html -' both write to standard output; give --html a file")
    limits = [parse_limit(condition) for condition in conditions]
    start, end = (None if text is None else parse_moment(text) for text in (first, last))
    summaries, charted = [], []
    with reserved(html) if html else nullcontext() as page:
        for paths in logs:
            opened = open_log(replace(source, file=paths))
            with progress(f"Reading {opened.name}") as on_progress:
                log = load(opened, source.overrides, benchmark=benchmark, on_progress=on_progress)
            summary, rows = summarise_log(log, start, end)
            summaries.append(summary)
            if html:
                charted.append((summary, log.analyst.slice(rows.start, rows.stop)))
            del log  # before the next one is loaded
        if page:
            from jettop.outputs.summary.html import report

            page.write(report(charted).encode(errors="replace"))
    failures = [
        f"{each.name}: {why}" for each in summaries for limit in limits if (why := limit.failure(each))
    ]
    try:
        if html != STANDARD_OUTPUT:
            if html:
                note(f"wrote {html}")
            _print(summaries, as_json)
    finally:  # a reader that closes the pipe early must not turn a failure into a pass
        if failures:
            raise JettopError("\n".join(failures))


def _print(summaries: Sequence[Summary], as_json: bool) -> None:
    if as_json:
        from jettop.outputs.summary.document import document

        documents = [document(summary) for summary in summaries]
        print_json(documents if len(documents) > 1 else documents[0])
        return
    from jettop.outputs.console import console
    from jettop.outputs.summary.text import render, render_side_by_side

    console().print(render_side_by_side(summaries) if len(summaries) > 1 else render(summaries[0]))


@options.command_with_examples(
    "jettop export run.log -o run.csv",
    "jettop export run.log --metrics 'gpu,temp.*,power.total_w' | head",
    "jettop export run.log.gz --format jsonl | jq '.[\"gpu.load_pct\"]'",
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=options.LOG_FILE)
@click.option(
    "--format",
    "form",
    type=click.Choice(["csv", "jsonl"], case_sensitive=False),
    help="[default: by the extension of -o, else csv]",
)
@click.option(
    "-o",
    "--output",
    type=options.NEW_FILE,
    default=STANDARD_OUTPUT,
    metavar="FILE",
    help="A new file to write, in place of standard output; .gz and .xz are compressed.",
)
@click.option(
    "--metrics",
    metavar="PATTERN,...",
    multiple=True,
    help="Only these: names, groups such as gpu, or patterns such as 'cpu.*.load_pct'.",
)
@options.interval
@options.overrides
@options.as_source
def export_command(
    files: tuple[str, ...], form: str | None, output: Path, metrics: tuple[str, ...], source: SourceOptions
) -> None:
    """Turn a tegrastats log, a recording or jtop's CSV into CSV or JSON Lines, a row for each sample.

    FILE may be compressed, or - for standard input. A recorder's numbered files are one log.
    """
    from xopen import xopen

    from jettop.outputs.table import as_csv, as_json_lines, pick
    from jettop.runtime.logs import load

    as_text = as_json_lines if (form or _form_of(output)) == "jsonl" else as_csv
    with reserved(output) as destination, xopen(destination, "wb", threads=0) as out:
        opened = open_log(replace(source, file=files))
        with progress(f"Reading {opened.name}") as on_progress:
            log = load(opened, source.overrides, on_progress=on_progress)
        names = pick(
            log.analyst, [part.strip() for given in metrics for part in given.split(",") if part.strip()]
        )
        _note_caveats(log)
        with progress("Writing", show=output != STANDARD_OUTPUT or not sys.stdout.isatty()) as on_progress:
            for piece, share in as_text(log.analyst, names):
                out.write(piece)
                on_progress(share)


def _form_of(output: Path) -> str:
    suffix = Path(re.sub(r"\.(gz|xz|bz2|zst)$", "", output.name.lower())).suffix
    if suffix in _OTHER_FORMS:
        raise MisuseError(
            f"export writes no {suffix} files; end the name in .csv or .jsonl, or give --format"
        )
    return "jsonl" if suffix in _JSON_LINES else "csv"


def _note_caveats(log: Log) -> None:
    """Say what was guessed, skipped, assumed or simulated, since the table has no place for it."""
    from jettop.outputs.wording import CUT_SHORT, device_words, peak_device_words, skipped_words

    if log.setup.device and not log.setup.device_certain:
        peaks = peak_device_words(log.setup)
        note(f"{log.name}: read as {device_words(log.setup)}" + (peaks and f"; peaks are {peaks}"))
    if skipped := log.timeline.skipped_lines:
        note(f"{log.name}: skipped {skipped_words(skipped)}")
    if log.ends_early:
        note(f"{log.name}: its {CUT_SHORT}")
    for sentence in log.notes:
        note(f"{log.name}: {sentence}")
    facts = {name: text for _, changed in log.timeline.fact_changes for name, text in changed.items()}
    if fact.ASSUMED_PERIOD_S in facts:
        period = facts[fact.ASSUMED_PERIOD_S]
        note(f"{log.name}: no timestamps, so {period} s a line is assumed; set it with --interval")
    for text in fact.time_notes(log.timeline.fact_changes):
        note(f"{log.name}: {text}")
    if fact.SIMULATED in facts:
        note(f"{log.name}: this is simulated data")
