"""The measuring rig: a fake AGX Orin, a terminal meter, a log generator, and real logs if there are any."""

import json
import os
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import click

from benchmarks import peers
from benchmarks.bench import DRIVERS, output_of

BOARD_FOLDER = "/run/board"  # where a command on the board finds its files
_HERE = Path(__file__).resolve().parent
CHECKOUT = _HERE.parents[1]


class Rig:
    """`real` is a folder of other people's logs: tegrastats' in logs/, and TensorRT runs in workloads/."""

    def __init__(self, real=None):
        if not find_spec("pyte"):
            raise click.ClickException("The benchmarks need the test extra: pip install -e '.[test]'")
        self.logs, self.workloads = (real and real / name for name in ("logs", "workloads"))
        self.left_out = []  # for want of real logs

    def real_lines(self, name):
        """The lines of a real log, or None if it is not at hand."""
        if self.logs and (self.logs / name).is_file():
            return (self.logs / name).read_bytes().splitlines()
        self.left_out.append(f"logs/{name}")
        return None

    def real_runs(self):
        """The stems of the TensorRT runs that are at hand."""
        pattern = "*.trtexec.log"
        paths = sorted(self.workloads.glob(pattern)) if self.workloads else []
        self.left_out += [] if paths else [f"workloads/{pattern}"]
        return [path.name.partition(".")[0] for path in paths]

    def check_board(self, suites):
        if os.geteuid():
            raise click.ClickException(
                f"Root is needed to mount the fake board for {', '.join(suites)}. "
                f"Use sudo {sys.executable} -m benchmarks, or name only the suites logs, runs and replay."
            )
        self.on_board("true")

    def on_board(self, *command, **options):
        return output_of("bash", _HERE / "onboard.sh", sys.executable, *command, **options)

    def watch(self, command, ready, seconds, size="120x40", warm_up_s=2.5):
        """What a program on the board costs, from a little after the pattern `ready` shows on its screen."""
        meter = [sys.executable, "-m", "benchmarks.rig.meter", "--", ready, size, warm_up_s, seconds]
        return json.loads(self.on_board(*meter, *command, cwd=CHECKOUT))

    def watch_jtop(self, seconds):
        """Its service and its client together, at 1 Hz."""
        return self.watch(["bash", _HERE / "jtop.sh", peers.environment()], r"GPU \[.*\d%", seconds)

    def time(self, *command, on_board=False):
        """What a whole process costs. It runs in an empty folder, and its output is thrown away."""
        run = self.on_board if on_board else output_of
        with tempfile.TemporaryDirectory() as scratch:
            return json.loads(run(sys.executable, "-S", DRIVERS / "timed.py", *command, cwd=scratch))
