"""The command: runs suites, and prints their tables as Markdown."""

import os
import tempfile
import time
from importlib import import_module
from itertools import islice
from pathlib import Path

import click

from benchmarks import machine, suites
from benchmarks.bench import CACHE, Bench
from benchmarks.rig import Rig

SUITES = {name: import_module(f"benchmarks.suites.{name}") for name in suites.NAMES}
_RUNS, _SECONDS = 5, 15
_QUICK_RUNS, _QUICK_SECONDS = 1, 10
_LISTING = "\n".join(f"  {name:<10} {suite.__doc__.splitlines()[0]}" for name, suite in SUITES.items())


@click.command(
    epilog=f"\b\nSuites:\n{_LISTING}\n\nThe peers and over 1 GB of logs are kept in {CACHE}.",
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.argument("names", metavar="[SUITE]...", nargs=-1, type=click.Choice([*suites.NAMES, "all"]))
@click.option(
    "--runs",
    type=click.IntRange(1),
    show_default=f"{_RUNS}, or {_QUICK_RUNS} in a quick run",
    help="Paired runs of each measurement.",
)
@click.option(
    "--seconds",
    type=click.IntRange(1),
    show_default=f"{_SECONDS}, or {_QUICK_SECONDS} in a quick run",
    help="How long a live program is watched.",
)
@click.option(
    "--real",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path, resolve_path=True),
    help="A folder with real tegrastats logs in logs/, and real TensorRT runs in workloads/. "
    "Without it, the rows that need them are left out.",
)
def main(names, runs, seconds, real):
    """Measure this interpreter's jettop beside its peers, on Linux.

    With no SUITE it makes a quick run, which gives the headline ratios in under ten minutes.
    `all` runs every suite, and takes over an hour.

    logs, runs and replay work as any user. The others need root, to mount the fake board privately.
    """
    is_quick = not names
    names = suites.NAMES if "all" in names else names or suites.HEADLINES
    usual_runs, usual_seconds = (_QUICK_RUNS, _QUICK_SECONDS) if is_quick else (_RUNS, _SECONDS)
    bench = Bench(Rig(real), runs or usual_runs, seconds or usual_seconds)
    if on_board := [name for name in names if SUITES[name].NEEDS_BOARD]:
        bench.rig.check_board(on_board)
    with tempfile.TemporaryDirectory() as home:
        _use_defaults(home)
        bench.warm_up()
        click.echo(machine.describe(bench.runs))
        for name in names:
            started = time.monotonic()
            for table in islice(SUITES[name].run(bench), 1 if is_quick else None):
                click.echo(f"\n{table}")
            click.echo(f"{name} took {time.monotonic() - started:.0f} s", err=True)
    if left_out := dict.fromkeys(bench.rig.left_out):
        click.echo(
            f"\nLeft out: the rows that need these real files from `--real DIR`: {', '.join(left_out)}."
        )


def _use_defaults(home):
    """The user's settings, colours and workloads must not change what is measured."""
    for name in ("NO_COLOR", "PYTHONDONTWRITEBYTECODE", "JETTOP_SERVER"):
        os.environ.pop(name, None)
    os.environ.update(COLORTERM="truecolor", XDG_CONFIG_HOME=f"{home}/config", JETTOP_RUN_DIR=f"{home}/run")


if __name__ == "__main__":
    main(prog_name="python -m benchmarks")
