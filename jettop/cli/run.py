"""The commands that measure a program: `run`, and `probe` for one that something else starts."""

from __future__ import annotations

import os
import signal
import sys
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from jettop.cli import formats, gate, options, work_options
from jettop.cli.command import command_with_examples
from jettop.cli.progress import note
from jettop.model.errors import JettopError
from jettop.model.newfile import reserved
from jettop.model.units import format_duration, parse_interval
from jettop.outputs.json_text import indented
from jettop.sources.opening import SourceOptions

if TYPE_CHECKING:
    from jettop.analysis.gate.checks import Gate, Outcome
    from jettop.outputs.run import RunReport


@command_with_examples(
    "jettop run --count -- python infer.py",
    "jettop run --items 1000 --ops-per-item 8.18G --idle 5s -- ./infer",
    "jettop run --onnx net.onnx -- trtexec --onnx=net.onnx --fp16",
    "jettop run -- ollama run llama3.2 'Why is the sky blue?'",
    "jettop run -- llama-bench -m model.gguf -o json",
    "jettop run --baseline main.json --fail-if 'energy_j>+5%' -- ./infer",
    allow_interspersed_args=False,
)
@click.option("--count", is_flag=True, help="Count the models of the Python programs that it starts.")
@click.option("--items", type=options.COUNT, metavar="N", help="Items that the command works through.")
@work_options.ops_per_item
@click.option(
    "--idle", "idle_s", type=options.DURATION, help="Measure idle power for this long first, such as 5s."
)
@options.idle_w
@click.option("--report", type=options.NEW_FILE, metavar="FILE.json", help="Also write the report as JSON.")
@click.option("--record", type=options.NEW_FILE, metavar="FILE", help="Also keep the samples, for replay.")
@gate.with_options
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown"], case_sensitive=False),
    default="text",
    help="Of the report on standard error.  [default: text]",
)
@options.live_root
@options.server
@click.option(
    "--interval",
    "interval_s",
    type=options.Quantity("time", parse_interval),
    help="Time between samples.  [default: 200ms]",
)
@options.overrides
@click.argument("words", metavar="-- COMMAND [ARGS]...", nargs=-1, required=True, type=click.UNPROCESSED)
@options.as_source
def run_command(
    words: tuple[str, ...],
    count: bool,
    items: float | None,
    ops_per_item: float | None,
    idle_s: float | None,
    idle_w: float | None,
    report: Path | None,
    record: Path | None,
    gate: Gate,
    form: str,
    source: SourceOptions,
    engine_model: Path | None = None,
) -> int:
    """Run a command, and report its energy and FLOPS on standard error.

    The exit status is the command's, or 1 if that is 0 and --fail-if fails. Work is counted
    by --count, from --items, from jettop.workload() inside the command, from the output of
    trtexec or llama-bench, or from a language model's server that the command talks to.
    """
    if count and items:
        raise click.UsageError("--count and --items both give the items; use one")
    if idle_s and idle_w is not None:
        raise click.UsageError("--idle and --idle-w both give the idle power; use one")

    from jettop.runtime.child import CannotRunError
    from jettop.runtime.run import Request, run

    request = Request(words, items, ops_per_item, idle_s, record, count, engine_model, idle_w)
    gate.refuse_early(request.name)
    try:
        with reserved(report) if report else nullcontext() as file:
            if idle_s and os.isatty(2):
                note(f"measuring idle power for {format_duration(idle_s)}")
            made, ending = run(request, source)

            from jettop.outputs.run import to_document

            outcome = gate.check([(request.name, document := to_document(made))])
            if sys.stderr:  # it may be closed, or its reader gone
                with suppress(OSError):
                    _print_report(made, outcome, form)
            if file:
                _save(file, indented(document), ending.status)
    except CannotRunError as error:
        note(str(error))
        return error.status
    if ending.interrupted:  # a shell leaves a loop only if its child dies of the Ctrl-C
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    if not ending.status:
        outcome.enforce()  # not before the report is closed, since a failure would remove it
    return ending.status


def _print_report(made: RunReport, outcome: Outcome, form: str) -> None:
    from jettop.outputs.console import console
    from jettop.outputs.run import to_markdown, to_text

    if form == "markdown":
        formats.write(f"\n{to_markdown(made)}", stderr=True)
    else:
        console(stderr=True).print(to_text(made), soft_wrap=True)
    formats.show_gate(outcome, form, stderr=True)


def _save(file: BinaryIO, content: bytes, status: int) -> None:
    try:
        file.write(content)
        file.flush()
    except OSError as error:
        raise JettopError(
            f"cannot write {file.name}: {error.strerror}; the command's status was {status}"
        ) from None


@command_with_examples(
    'PYTHONPATH="$(jettop probe)" python app.py',
    'docker run --ipc=host -v "$(jettop probe)":/probe:ro -e PYTHONPATH=/probe …',
)
def probe_command() -> None:
    """Print the folder that counts a Python program's models when it is on PYTHONPATH.

    That is what `run --count` does. The program needs Python 3.8 or later, and no jettop.
    """
    from jettop.probe import FOLDER

    click.echo(os.fsencode(FOLDER))
