"""The commands that open a dashboard of real data: plain `jettop`, `replay` and `ssh`."""

from __future__ import annotations

import resource
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from jettop.cli import options, work_options
from jettop.cli.command import command_with_examples, config
from jettop.model.errors import NoBoardError
from jettop.sources.opening import SourceOptions, open_board, open_log, open_source
from jettop.ui import startup, terminal
from jettop.ui.launch import Appearance, show, show_fleet

if TYPE_CHECKING:
    from jettop.workloads.benchmarks.result import Benchmark

_NO_JETSON = "This machine is not a Jetson, so the board is simulated. Try jettop ssh HOST"


def watch_here(source: SourceOptions, appearance: Appearance) -> None:
    from jettop.workloads.servers.origin import parse_urls

    terminal.require()
    if not any(url.startswith("https") for url in parse_urls(source.servers) or ()):
        startup.go_without_tls()
    source = replace(source, piped=source.root is None and terminal.input_is_piped())
    try:
        opened, message = open_source(source), ""
    except NoBoardError:
        if source.root is not None or set(source.servers) - {"none"}:
            raise
        opened, message = open_source(replace(source, demo="vision")), _NO_JETSON
    if opened.kind == "capture" and source.interval_s:
        raise click.UsageError(f"--interval needs a live board, and {opened.name} is a capture of one moment")
    # Only now, so that the analysis loads while the board's first sample is taken.
    from jettop.runtime.session import Session

    show(Session(opened, source.overrides), appearance, message=message)


@command_with_examples(
    "jettop replay run.log",
    "jettop replay soak.log.gz --speed 60 --loop",
    "jettop replay run.log --workload trtexec.txt --ops-per-item 8.18G",
)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=options.LOG_FILE)
@click.option("--speed", type=options.COUNT, default="1", help="Times as fast as it was recorded.")
@click.option("--loop", is_flag=True, help="Start again at the end.")
@click.option("--follow", is_flag=True, help="Start at the end, and keep up as the log grows.")
@options.phases
@options.log_interval
@options.overrides
@work_options.benchmark
@options.appearance
@options.as_source
def replay_command(
    files: tuple[str, ...],
    speed: float,
    loop: bool,
    follow: bool,
    marks: Path | None,
    benchmark: Benchmark | None,
    appearance: Appearance,
    source: SourceOptions,
) -> None:
    """Show the dashboard of a tegrastats log, a recording or jtop's CSV.

    FILE may be compressed, or - for standard input. A recorder's numbered files are one log.
    """
    from jettop.runtime.session import FOLLOWED_HISTORY, Session

    marked = "--marks" if marks else "--mark-lines" if source.mark_lines is not None else None
    if follow and (benchmark or marked):
        raise click.UsageError(
            f"{marked or '--workload'} needs a finished log, so it cannot go with --follow"
        )
    if follow and loop:
        raise click.UsageError("--loop starts again at the end, and with --follow a log has none; use one")
    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        # If its OpenBLAS finds no room, it ends the process. That must be before we take the terminal.
        import numpy  # noqa: F401
    log = open_log(replace(source, file=files, follow=follow), live=True)
    if marked:
        from jettop.runtime.marked_session import MarkedSession

        session: Session = MarkedSession(log, source, marks)
    else:
        session = Session(log, source.overrides, history=FOLLOWED_HISTORY if follow else None)
    show(session, appearance, speed=speed, loop=loop, follow=follow, benchmark=benchmark)


@command_with_examples(
    "jettop ssh nvidia@robot",
    "jettop ssh robot --sudo         with EMC load and GPU memory",
    "jettop ssh robot1 robot2 nx     a table; needs keys or an agent",
)
@click.argument("names", metavar="HOST...", nargs=-1, required=True)
@options.sudo
@options.server
@options.interval
@options.overrides
@options.appearance
@options.as_source
def ssh_command(names: tuple[str, ...], appearance: Appearance, source: SourceOptions) -> None:
    """Show the dashboard of a remote board, or a table of several. They need nothing installed.

    A HOST may be the name of a group in config.yaml.
    """
    from jettop.runtime.session import Session

    terminal.require()
    hosts = config().hosts(names)
    if len(hosts) == 1:
        board = open_board(replace(source, host=hosts[0]))
        show(Session(board, source.overrides), appearance)
        return
    from jettop.runtime.fleet import Member

    show_fleet([Member(host, source) for host in hosts], appearance)
