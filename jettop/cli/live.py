"""The commands that read a live board without a screen: `snapshot`, `record`, `serve` and `doctor`."""

import os
import re
import signal
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click

from jettop.analysis.analyst import BRIEF_HISTORY, Analyst
from jettop.cli import options
from jettop.cli.command import command_with_examples
from jettop.cli.progress import note, say
from jettop.cli.stopping import until_signalled
from jettop.model.errors import SUDO_JETTOP, MisuseError
from jettop.model.newfile import STANDARD_OUTPUT, name_of
from jettop.model.units import counted, format_duration
from jettop.outputs.json_text import print_json
from jettop.runtime.live import SETTLING_INTERVAL_S, settle, with_overrides
from jettop.sources.opening import SourceOptions, open_board

_GRACE_S = 0.5  # for the sample that falls due as the time runs out
_LONGEST_ALARM_S = 1e9


@command_with_examples(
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


@command_with_examples(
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


@command_with_examples(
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


@command_with_examples(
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
