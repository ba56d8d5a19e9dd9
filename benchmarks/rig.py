"""The measuring rig, which is not part of jettop: a fake board, a terminal meter, and logs."""

import json
import os
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import click

from benchmarks import peers
from benchmarks.bench import DRIVERS, output_of

BESIDE_CHECKOUT = Path(__file__).resolve().parents[2] / "shared"
BOARD_FOLDER = "/run/board"  # where a command on the board finds its files
_PARTS = {
    "tools/onboard.sh": "runs a command with a fake AGX Orin mounted over /sys",
    "tools/fakeboard.py": "keeps that board's readings changing",
    "tools/peer-jtop.sh": "starts jtop's service and client there",
    "tools/ptybench.py": "measures a program in a pseudo-terminal",
    "tools/biglog.py": "writes a tegrastats log of any length",
    "logs": "holds real tegrastats logs",
    "workloads": "holds real outputs of trtexec, each with its log",
}


class Rig:
    def __init__(self, folder):
        if missing := [f"  {part:<19} {job}" for part, job in _PARTS.items() if not (folder / part).exists()]:
            problem = f"The rig does not come with jettop; name its folder with --rig. {folder} lacks:"
            raise click.ClickException("\n".join([problem, *missing]))
        if not find_spec("pyte"):
            raise click.ClickException("The benchmarks need the test extra: pip install -e '.[test]'")
        self.tools, self.logs, self.workloads = (folder / name for name in ("tools", "logs", "workloads"))

    def check_board(self, suites):
        if os.geteuid():
            raise click.ClickException(
                f"Root is needed to mount the fake board for {', '.join(suites)}. "
                f"Use sudo {sys.executable} -m benchmarks, or name only the suites logs, runs and replay."
            )
        self.on_board("true")

    def on_board(self, *command, **options):
        return output_of(self.tools / "onboard.sh", *command, **options)

    def watch(self, command, ready, seconds, size="120x40", warm_up_s=2.5):
        """What a program on the board costs, from a little after the pattern `ready` shows on its screen."""
        meter = [sys.executable, self.tools / "ptybench.py", f"--ready={ready}", f"--size={size}"]
        timing = [f"--warmup={warm_up_s}", f"--seconds={seconds}"]
        with tempfile.TemporaryDirectory() as scratch:
            return json.loads(self.on_board(*meter, *timing, "--", *command, cwd=scratch))

    def watch_jtop(self, seconds):
        """Its service and its client together, at 1 Hz."""
        return self.watch([self.tools / "peer-jtop.sh", peers.environment()], r"GPU \[.*\d%", seconds)

    def time(self, *command, on_board=False):
        """What a whole process costs. It runs in an empty folder, and its output is thrown away."""
        run = self.on_board if on_board else output_of
        with tempfile.TemporaryDirectory() as scratch:
            return json.loads(run(sys.executable, "-S", DRIVERS / "timed.py", *command, cwd=scratch))
