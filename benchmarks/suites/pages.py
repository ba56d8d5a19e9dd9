"""The other pages, 1,000 processes, 200×50 and 100 ms"""

import subprocess
import sys
from contextlib import ExitStack
from functools import partial

from benchmarks.bench import DRIVERS, JETTOP
from benchmarks.suites.dashboard import CPU, HAS_DATA
from benchmarks.tables import compared, comparison
from jettop.ui.pages import PAGES

NEEDS_BOARD = True
SLEEPERS = 1000
# The measurement starts only once the page's own words show, which proves that the key arrived.
_SIGNS = {
    "GPU": "─ Engines",
    "CPU": "─ Cores",
    "Memory": "─ Swap",
    "Power": "─ Rails",
    "Processes": "PID +User",
    "System": "─ System",
    "Specs": "─ Specs",
    "Events": "─ Events",
}


def run(bench):
    watch = partial(bench.rig.watch, seconds=bench.seconds)
    pages = {
        page.title: partial(watch, [sys.executable, DRIVERS / "press.py", key, *JETTOP], _SIGNS[page.title])
        for key, page in enumerate(PAGES[1:], start=2)
    }
    # Scans of many processes dominate, so the window must hold several.
    longer = partial(pages["Processes"], seconds=3 * bench.seconds)
    pages[f"Processes, with {SLEEPERS:,} more asleep"] = partial(crowded, longer)
    unlike_jtop = {
        "Overview at 200×50": partial(watch, JETTOP, HAS_DATA, size="200x50"),
        "Overview with `--interval 100ms`": partial(watch, [*JETTOP, "--interval", "100ms"], HAS_DATA),
    }
    results = bench.in_turn({**pages, "jtop": partial(bench.rig.watch_jtop, bench.seconds), **unlike_jtop})

    def row(name, **goal):
        return compared(name, "ms/s", results[name][CPU], results["jtop"][CPU], **goal)

    yield comparison(
        "CPU of the other pages",
        f"Each page is opened by its key and watched for {bench.seconds} s, while its charts fill, "
        "or three times as long with the added processes. "
        "jtop stays on its first page, at 1 Hz and 120×40, with no added processes.",
        "jtop",
        [*(row(name, share=1 / 3) for name in pages), *map(row, unlike_jtop)],
    )


def crowded(measure):
    with ExitStack() as sleepers:
        for _ in range(SLEEPERS):
            sleeper = sleepers.enter_context(subprocess.Popen(["sleep", "3600"]))
            sleepers.callback(sleeper.kill)
        return measure()
