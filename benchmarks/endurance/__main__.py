"""Memory and open files over a million samples, which is 11 days at one a second.

Run it from the checkout, on Linux. Each target gets a process and a terminal of its own, and a simulated
board on a fast clock whose workloads, power modes and sensors keep changing. Language models' servers and
counted programs come and go beside it. It exits 1 if anything grows.
"""

import json
import os
import shlex
import signal
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

import click

from benchmarks.endurance.board import REPORTS
from benchmarks.endurance.neighbours import run_programs, run_servers
from benchmarks.endurance.targets import TARGETS
from benchmarks.rig import CHECKOUT
from benchmarks.screen import TimedTerminal

SETTLED = 1  # the report by which the history is full and every page has been shown
MOST_GROWTH_MIB = 4
MOST_MORE_OPEN = 3  # files or threads: a sync, a scrape or a server's reading may be under way
# Round the pages, the help, the history and the themes.
KEYS = [*"234567891?", "\x1b", "\x1b[D", "-", "+", "\x1b[F", "t"]
KEY_S = 0.25
# In a namespace of its own, jettop finds only our servers, and nothing that we start can outlive us.
ALONE = ("unshare", "--map-root-user", "--pid", "--kill-child", "--mount-proc")


def follow(name, count, folder):
    """Runs a target while pressing keys, and prints its reports as they come. Returns all that it wrote."""
    (path := folder / "reports").touch()
    (home := folder / "home").mkdir()
    command = [sys.executable, "-m", "benchmarks.endurance.targets", name, str(count), str(path)]
    env = {"PYTHONPATH": str(CHECKOUT), "XDG_CONFIG_HOME": str(home), "COLORTERM": "truecolor"}
    keys, lines = cycle(KEYS), []
    with TimedTerminal(f"exec {shlex.join(command)}", cwd=home, **env) as terminal, path.open() as written:
        while len(lines) <= REPORTS:
            terminal.type(next(keys) * (name == "dashboard"))
            output, has_ended = terminal.output_in(KEY_S), terminal.process.poll() is not None
            for line in map(json.loads, written.readlines()):
                lines.append(line)
                if len(lines) <= REPORTS:
                    click.echo("{:>10,} {:>9.1f} {:>10,} {:>6} {:>8} {:>7.0f}".format(*line))
            if has_ended and len(lines) <= REPORTS:
                raise click.ClickException(f"{name} ended early:\n{output.decode(errors='replace')}")
    return lines


def endures(name, count, llama_server):
    click.echo(f"{name}\n   samples   RSS MiB    objects  files  threads   CPU s")
    done = threading.Event()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        folder = Path(scratch)
        os.environ.update(JETTOP_RUN_DIR=f"{folder}/run", JETTOP_SERVER="")
        servers = pool.submit(run_servers, folder, llama_server, done)
        programs = pool.submit(run_programs, folder, done)
        try:
            *reports, (outcome, servers_seen, programs_seen) = follow(name, count, folder)
        finally:
            done.set()
    _, mib, _, files, threads, _ = (b - a for a, b in zip(reports[SETTLED], reports[-1], strict=True))
    click.echo(
        f"{outcome}; work read from {servers_seen} of {servers.result()} servers "
        f"and {programs_seen} of {programs.result()} programs\n"
        f"since report {SETTLED + 1}: {mib:+.1f} MiB, {files:+} files, {threads:+} threads\n"
    )
    return mib <= MOST_GROWTH_MIB and max(files, threads) <= MOST_MORE_OPEN


@click.command(help=__doc__)
@click.argument("targets", nargs=-1, type=click.Choice(list(TARGETS)))
@click.option("--samples", default=1_000_000, type=click.IntRange(100 * REPORTS), show_default=True)
@click.option(
    "--llama-server",
    type=click.Path(exists=True, dir_okay=False),
    help="llama.cpp's program. Without it, the tests' stand-in is the server.",
)
def main(targets, samples, llama_server):
    if os.getpid() != 1:
        os.execvp(ALONE[0], [*ALONE, *sys.orig_argv])
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # process 1 would ignore it
    failed = [name for name in targets or TARGETS if not endures(name, samples, llama_server)]
    sys.exit(bool(failed))


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.endurance")
