"""The live overview once its charts have filled, against jtop"""

from functools import partial

from benchmarks.bench import JETTOP
from benchmarks.suites.dashboard import HAS_DATA, overview_rows, watch_idle
from benchmarks.tables import comparison

NEEDS_BOARD = True
_FILLING_S = 105  # the widest chart at 120 columns holds 102 s


def run(bench):
    results = bench.in_turn(
        {
            "settled overview": partial(
                bench.rig.watch, JETTOP, HAS_DATA, bench.seconds, warm_up_s=_FILLING_S
            ),
            "jtop": partial(bench.rig.watch_jtop, bench.seconds),
            "idle": partial(watch_idle, bench),
        }
    )
    yield comparison(
        "Dashboard with full charts",
        f"The overview of the fake board, watched for {bench.seconds} s from {_FILLING_S} s after launch. "
        "Wake-ups are counted in a shorter run of their own.",
        "jtop",
        overview_rows(*results.values()),
    )
