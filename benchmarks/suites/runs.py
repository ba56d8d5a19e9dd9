"""A table of 200 runs, against a call for each"""

import shutil
import tempfile
from collections import Counter
from itertools import cycle
from pathlib import Path

from benchmarks.bench import JETTOP
from benchmarks.tables import compared, comparison

NEEDS_BOARD = False
_RUNS, _REPEATS = 200, 4
_FIGURES = {"wall_s": "wall time", "cpu_s": "CPU"}
_FORMS = ("", "--json", "--format csv", "--html report.html")


def run(bench):
    if not (stems := bench.rig.real_runs()):
        return
    with tempfile.TemporaryDirectory() as folder:
        pairs = list(_copies(bench.rig.workloads, stems, Path(folder)))
        files = [path for pair in pairs for path in pair]

        def calls():
            spent = Counter()
            for pair in pairs:
                spent.update(bench.rig.time(*JETTOP, "summary", *pair))
            return spent

        def table(form):
            return lambda: bench.rig.time(*JETTOP, "summary", *files, *form.split())

        results = bench.in_turn(
            {"calls": calls} | {f"summary {form}".strip(): table(form) for form in _FORMS}
        )
    each = results.pop("calls")
    yield comparison(
        f"{_RUNS} runs",
        "Whole processes. Each run is a copy of a real trtexec output and its tegrastats log.",
        f"{_RUNS} calls",
        [
            compared(f"`{name}`: {label}", "s", cost[key], each[key], share=1 / 10)
            for name, cost in results.items()
            for key, label in _FIGURES.items()
        ],
    )


def _copies(real, stems, folder):
    for number, stem in zip(range(_RUNS // _REPEATS), cycle(stems), strict=False):
        for repeat in range(1, _REPEATS + 1):
            yield [
                shutil.copy(real / f"{stem}.{tool}.log", folder / f"{stem}_{number}_run{repeat}.{tool}.log")
                for tool in ("tegrastats", "trtexec")
            ]
