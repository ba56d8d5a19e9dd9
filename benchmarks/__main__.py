"""The command: runs suites, and prints their tables as Markdown."""

import os
import tempfile
import time
from importlib import import_module
from pathlib import Path

import click

from benchmarks import machine, suites
from benchmarks.bench import CACHE, Bench
from benchmarks.rig import BESIDE_CHECKOUT, Rig

SUITES = {name: import_module(f"benchmarks.suites.{name}") for name in suites.NAMES}
_LISTING = "\n".join(f"  {name:<10} {suite.__doc__.splitlines()[0]}" for name, suite in SUITES.items())


@click.command(
    epilog=f"\b\nSuites:\n{_LISTING}\n\nThe peers and over 1 GB of logs are kept in {CACHE}.",
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.argument("names", metavar="[SUITE]...", nargs=-1, type=click.Choice(suites.NAMES))
@click.option("--runs", type=click.IntRange(1), default=5, help="Paired runs of each measurement.")
@click.option("--seconds", type=click.IntRange(1), default=15, help="How long a live program is watched.")
@click.option(
    "--rig",
    metavar="DIR",
    type=click.Path(path_type=Path, resolve_path=True),
    default=BESIDE_CHECKOUT,
    help="The folder with the fake board and terminal meter in tools/, and real logs in logs/.",
)
def main(names, runs, seconds, rig):
    """Measure this interpreter's jettop beside its peers, on Linux. With no SUITE, run them all.

    logs, runs and replay work as any user. The others need root, to mount the fake board privately.
    """
    names = names or suites.NAMES
    bench = Bench(Rig(rig), runs, seconds)
    if on_board := [name for name in names if SUITES[name].NEEDS_BOARD]:
        bench.rig.check_board(on_board)
    with tempfile.TemporaryDirectory() as home:
        _use_defaults(home)
        bench.warm_up()
        click.echo(machine.describe(runs))
        for name in names:
            started = time.monotonic()
            for table in SUITES[name].run(bench):
                click.echo(f"\n{table}")
            click.echo(f"{name} took {time.monotonic() - started:.0f} s", err=True)


def _use_defaults(home):
    """The user's settings, colours and workloads must not change what is measured."""
    for name in ("NO_COLOR", "PYTHONDONTWRITEBYTECODE", "JETTOP_SERVER"):
        os.environ.pop(name, None)
    os.environ.update(COLORTERM="truecolor", XDG_CONFIG_HOME=f"{home}/config", JETTOP_RUN_DIR=f"{home}/run")


if __name__ == "__main__":
    main(prog_name="python -m benchmarks")
