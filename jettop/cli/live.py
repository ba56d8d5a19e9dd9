"""The commands that read a live board without a screen: `snapshot`, `record`, `serve`, `run` and `doctor`."""

import os
import re
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from jettop.analysis.analyst import BRIEF_HISTORY, Analyst
from jettop.cli import formats, gate, options
from jettop.cli.progress import note, say
from jettop.model.errors import SUDO_JETTOP, JettopError, MisuseError
from jettop.model.newfile import STANDARD_OUTPUT, name_of, reserved
from jettop.model.units import counted, format_duration, parse_interval
from jettop.outputs.json_text import indented, print_json
from jettop.runtime.live import SETTLING_INTERVAL_S, settle, with_overrides
from jettop.sources.opening import SourceOptions, open_board

if TYPE_CHECKING:
    from jettop.analysis.gate.checks import Gate, Outcome
    from jettop.outputs.run import RunReport

_REPEAT_S = 0.1  # between repeats of a signal that has not taken effect
_GRACE_S = 0.5  # for the sample that falls due as the time runs out
_LONGEST_ALARM_S = 1e9


@contextmanager
def until_signalled() -> Iterator[None]:
    """The first signal ends the block. Later ones are ignored, so that everything is closed in order.

    Python can lose a signal in two ways. One that comes just before the main thread blocks is not handled
    until the wait ends, and an exception that lands in a `__del__` is dropped. So a thread repeats the
    signal until it has taken effect.
    """
    numbers = {signal.SIGINT, signal.SIGTERM, signal.SIGALRM}
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as under nohup
        numbers.add(signal.SIGHUP)
    ending, main_thread, report_unraisable = False, threading.get_ident(), sys.unraisablehook
    reader, writer = os.pipe()
    os.set_blocking(writer, False)

    def end(*_: object) -> None:
        nonlocal ending
        if not ending:
            ending = True
            raise KeyboardInterrupt

    def on_unraisable(dropped: "sys.UnraisableHookArgs") -> None:
        nonlocal ending
        if dropped.exc_type is KeyboardInterrupt:
            os.write(writer, bytes([signal.SIGTERM]))
            ending = False
        else:
            report_unraisable(dropped)

    def repeat() -> None:
        with open(reader, "rb", buffering=0) as arrivals:
            while arrived := arrivals.read(4096):
                time.sleep(_REPEAT_S)
                if not ending and numbers.intersection(arrived):
                    signal.pthread_kill(main_thread, signal.SIGTERM)

    threading.Thread(target=repeat, name="jettop signals", daemon=True).start()
    sys.unraisablehook, wakeup_before = on_unraisable, signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    with suppress(KeyboardInterrupt):
        try:
            for number in numbers:
                signal.signal(number, end)
            yield
        finally:
            ending, sys.unraisablehook = True, report_unraisable
            signal.set_wakeup_fd(wakeup_before)
            os.close(writer)


@options.command_with_examples(
    "jettop snapshot",
    "jettop snapshot --json | jq '.[\"power.total_w\"]'",
    "jettop snapshot --ssh lab-orin --sudo",
)
@options.as_json
@options.root
@options.ssh
@options.sudo
@options.server
@options.overrides
@options.as_source
def snapshot_command(as_json: bool, source: SourceOptions) -> None:
    """Print one sample of a board. With --json, every reading, as one flat object."""
    from jettop.outputs import snapshot
    from jettop.outputs.console import console

    board = open_board(replace(source, interval_s=SETTLING_INTERVAL_S))
    with closing(iter(board)) as samples:
        settled = settle(board, samples, source.overrides)
    if as_json:
        print_json(snapshot.flat(*settled))
    else:
        console().print(snapshot.render(*settled, board.origin))


def _parse_size(text: str) -> float:
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?", text.strip().lower())
    if not match or not float(match[1]):
        raise MisuseError(f"{text!r} is not a size; write it like 500M, 2G or 64MiB")
    return float(match[1]) * float((1024 if match[3] else 1000) ** " kmgt".index(match[2] or " "))


@options.command_with_examples(
    "jettop record run.jettop                      until Ctrl-C",
    "jettop record run.jettop --duration 10m --interval 100ms",
    "jettop record robot.jettop --max-size 500M    for weeks",
    "jettop record lab.jettop --ssh lab-orin --sudo",
)
@click.argument("file", type=options.NEW_FILE)
@click.option(
    "--duration", "duration_s", type=options.DURATION, help="Stop after this long, such as 90s or 2h."
)
@click.option(
    "--max-size",
    type=options.Quantity("size", _parse_size),
    help="Write numbered files, and delete the oldest so that all of them stay under this, such as 500M.",
)
@options.interval
@options.live_root
@options.ssh
@options.sudo
@options.server
@options.device
@options.mode
@options.as_source
def record_command(
    file: Path, duration_s: float | None, max_size: float | None, source: SourceOptions
) -> None:
    """Record a board to a new FILE, without a screen.

    Open it with replay, summary or export, also while it grows. Ctrl-C, SIGTERM and SIGHUP end it cleanly.
    """
    from jettop.sources.recording.recorder import Recorder

    board = open_board(source)
    board.is_recorded = True
    analyst, reached_s = Analyst(source.overrides, history=BRIEF_HISTORY), 0.0
    recorder = Recorder(file, None if max_size is None else int(max_size))
    with recorder, until_signalled(), closing(iter(board)) as samples:
        for sample in samples:
            if source.overrides.mode:  # which of its modes that is depends on the module
                analyst.add(sample)
            recorder.write(with_overrides(sample, analyst))
            reached_s = sample.time_s
            if recorder.samples == 1:
                _announce_and_set_alarm(name_of(recorder.path), duration_s)
            if duration_s is not None and reached_s >= duration_s - min(board.interval_s, _GRACE_S) / 2:
                break
    count = counted(recorder.samples, "sample")
    where = f"{'the last in' if max_size else 'in'} {name_of(recorder.path)}"
    done = f"Recorded {count} over {format_duration(reached_s)}, {where}"
    say(done if recorder.samples else "Stopped before the first sample; no file was left")


def _announce_and_set_alarm(name: str, duration_s: float | None) -> None:
    if duration_s is None:
        say(f"Recording to {name}; Ctrl-C stops")
    else:  # a board that has fallen silent must not hold up the end
        signal.setitimer(signal.ITIMER_REAL, min(duration_s + _GRACE_S, _LONGEST_ALARM_S))
        say(f"Recording to {name} for {format_duration(duration_s)}")


@options.command_with_examples(
    "jettop serve                            for a Prometheus on this board",
    "jettop serve --listen 0.0.0.0:9853      for one elsewhere on the network",
    "jettop serve --ssh robot --listen 9854  for a board with nothing installed",
)
@click.option(
    "--listen",
    default="127.0.0.1:9853",
    show_default=True,
    metavar="HOST:PORT",
    help="Where to listen. Write IPv6 as [::1]:9853. Port 0 picks a free port.",
)
@options.live_root
@options.ssh
@options.sudo
@options.server
@options.interval
@options.overrides
@options.as_source
def serve_command(listen: str, source: SourceOptions) -> None:
    """Serve the board's readings as Prometheus metrics, until stopped.

    The endpoint is read-only, and has no password or TLS.
    """
    from jettop.outputs.prometheus import parse_address
    from jettop.runtime.exporter import serve

    address = parse_address(listen)
    with until_signalled():
        board = open_board(source)
        serve(board, address, source.overrides, lambda bound: say(f"Serving http://{bound}/metrics"))


@options.command_with_examples(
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
@options.ops_per_item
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
    gate: "Gate",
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


def _print_report(made: "RunReport", outcome: "Outcome", form: str) -> None:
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


@options.command_with_examples(
    'PYTHONPATH="$(jettop probe)" python app.py',
    'docker run --ipc=host -v "$(jettop probe)":/probe:ro -e PYTHONPATH=/probe …',
)
def probe_command() -> None:
    """Print the folder that counts a Python program's models when it is on PYTHONPATH.

    That is what `run --count` does. The program needs Python 3.8 or later, and no jettop.
    """
    from jettop.probe import FOLDER

    click.echo(os.fsencode(FOLDER))


@options.command_with_examples(
    "jettop doctor",
    f"{SUDO_JETTOP} doctor --capture board.txt  for a bug report",
    "jettop doctor --root board.txt                          read that back",
)
@click.option(
    "--capture",
    type=options.NEW_FILE,
    metavar="FILE",
    help="Also save what was read, without serial numbers, addresses or names, to a new FILE.",
)
@options.root
@options.ssh
@options.sudo
@options.as_source
def doctor_command(capture: Path | None, source: SourceOptions) -> None:
    """Check each kind of reading, and say how to get those that are missing.

    Where tegrastats is installed, also compare the two for about five seconds.
    The exit status is 0 even if readings are missing or differ.
    """
    from jettop.doctor import examine
    from jettop.doctor.report import render
    from jettop.outputs.console import console

    def announce() -> None:
        if os.isatty(2):
            note("comparing with tegrastats for about 5 s")

    diagnoses = examine(source, capture, announce)
    console(stderr=capture == STANDARD_OUTPUT).print(render(diagnoses))
    if capture:
        note(f"wrote {name_of(capture)}; it is plain text, so you can read it before you share it")
