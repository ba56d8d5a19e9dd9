"""`jettop export`. Whatever loads NumPy is imported inside it, after `jettop` has limited its threads."""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from jettop.cli import options
from jettop.cli.command import command_with_examples
from jettop.cli.progress import note, progress
from jettop.model import facts as fact
from jettop.model.errors import MisuseError
from jettop.model.newfile import STANDARD_OUTPUT, reserved
from jettop.model.saved_files import COMPRESSED_ENDING
from jettop.sources.opening import SourceOptions, open_log

if TYPE_CHECKING:
    from jettop.runtime.logs import Log

_JSON_LINES = (".jsonl", ".ndjson", ".json")
_OTHER_FORMS = (".xlsx", ".xls", ".ods", ".tsv", ".parquet", ".feather", ".html", ".zip")


@command_with_examples(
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
@options.phases
@options.log_interval
@options.overrides
@options.as_source
def export_command(
    files: tuple[str, ...],
    form: str | None,
    output: Path,
    metrics: tuple[str, ...],
    marks: Path | None,
    source: SourceOptions,
) -> None:
    """Turn a tegrastats log, a recording or jtop's CSV into CSV or JSON Lines, a row for each sample.

    FILE may be compressed, or - for standard input. A recorder's numbered files are one log.
    """
    from xopen import xopen

    from jettop.analysis.phases.marks import state
    from jettop.outputs.table import as_csv, as_json_lines, pick
    from jettop.runtime.logs import load
    from jettop.runtime.marks_file import marks_table

    table = marks_table(marks, source.mark_lines)
    as_text = as_json_lines if (form or _form_of(output)) == "jsonl" else as_csv
    with reserved(output) as destination, xopen(destination, "wb", threads=0) as out:
        opened = open_log(replace(source, file=files))
        with progress(f"Reading {opened.name}") as on_progress:
            log = load(opened, source.overrides, marks=table, on_progress=on_progress)
        if log.marks:
            state(log.timeline, log.marks)
        names = pick(
            log.analyst, [part.strip() for given in metrics for part in given.split(",") if part.strip()]
        )
        _note_caveats(log)
        with progress("Writing", show=output != STANDARD_OUTPUT or not sys.stdout.isatty()) as on_progress:
            for piece, share in as_text(log.analyst, names):
                out.write(piece)
                on_progress(share)


def _form_of(output: Path) -> str:
    suffix = Path(COMPRESSED_ENDING.sub("", output.name.lower())).suffix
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
    for sentence in (*log.notes, *(log.marks.notes if log.marks else ())):
        note(f"{log.name}: {sentence}")
    facts = {name: text for _, changed in log.timeline.fact_changes for name, text in changed.items()}
    if fact.ASSUMED_PERIOD_S in facts:
        period = facts[fact.ASSUMED_PERIOD_S]
        note(f"{log.name}: no timestamps, so {period} s a line is assumed; set it with --interval")
    for text in fact.time_notes(log.timeline.fact_changes):
        note(f"{log.name}: {text}")
    if fact.SIMULATED in facts:
        note(f"{log.name}: this is simulated data")
