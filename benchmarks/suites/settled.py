"""The live overview once its charts have filled, against jtop"""

import math
from functools import partial

from benchmarks.bench import JETTOP
from benchmarks.suites.dashboard import HAS_DATA, overview_rows, watch_idle
from benchmarks.tables import comparison

NEEDS_BOARD = True
_FILLING_S = 125  # charts at 120 columns hold 2 minutes
_DISCOVERY_S = 60  # jettop looks the whole board over this often, so the window is a multiple of it


def run(bench):
    seconds = math.ceil(bench.seconds / _DISCOVERY_S) * _DISCOVERY_S
    results = bench.in_turn(
        {
            "settled overview": partial(bench.rig.watch, JETTOP, HAS_DATA, seconds, warm_up_s=_FILLING_S),
            "jtop": partial(bench.rig.watch_jtop, bench.seconds),
            "idle": partial(watch_idle, bench),
        }
    )
    yield comparison(
        "Dashboard with full charts",
        f"The overview of the fake board, watched for {seconds} s from {_FILLING_S} s after launch. "
        f"jtop, and wake-ups in a run of their own, are watched for {bench.seconds} s.",
        "jtop",
        overview_rows(*results.values()),
    )
