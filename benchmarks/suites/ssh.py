"""A board watched through a real sshd on loopback, against jtop"""

import sys
from functools import partial

from benchmarks.rig import BOARD_FOLDER, CHECKOUT
from benchmarks.suites.dashboard import BYTES, CPU
from benchmarks.tables import compared, comparison

NEEDS_BOARD = True
_FLEET = 20
_WIRE, _BOARD_CPU = "bytes, with TCP/IP headers", "ms of CPU on the board, with sshd"


def run(bench):
    one, jtop, fleet = bench.in_turn(
        {
            "one board": partial(_watch, bench, 1),
            "jtop": partial(bench.rig.watch_jtop, bench.seconds),
            f"{_FLEET} boards": partial(_watch, bench, _FLEET),
        }
    ).values()
    yield comparison(
        "Over ssh",
        f"The fake board at 1 Hz for {bench.seconds} s, with no screen. "
        "jtop's bytes are those of its screen, before ssh compresses or wraps them.",
        "jtop",
        [
            compared("Bytes on the wire, with TCP/IP headers", "B/s", one[_WIRE], jtop[BYTES], limit=1000),
            compared("CPU on the board, with sshd", "ms/s", one[_BOARD_CPU], jtop[CPU], share=0.15),
            compared("CPU of jettop's reader", "ms/s", one["ms of CPU in jettop"]),
            compared(f"Samples from each of {_FLEET} boards", "a second", fleet["samples"]),
        ],
    )


def _watch(bench, boards):
    command = ["-m", "benchmarks.remote", BOARD_FOLDER, f"--boards={boards}", f"--seconds={bench.seconds}"]
    _, *lines = bench.rig.on_board(sys.executable, *command, cwd=CHECKOUT).splitlines()
    return {name: float(rate) for rate, name in (line.split(maxsplit=1) for line in lines)}
