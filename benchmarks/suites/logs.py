"""summary and jettop.read against jetsontools; phases; a million lines out"""

import sys
from functools import partial

from benchmarks import inputs, peers
from benchmarks.bench import JETTOP
from benchmarks.tables import compared, comparison, figure, table

NEEDS_BOARD = False
_LINES = 400_000
_PHASES = 10_000
_REAL_LOGS = ("agxorin-unknown-9.log", "orinnano-36.4-1.log")
_FIGURES = {"wall_s": ("wall time", "s"), "cpu_s": ("CPU", "s"), "peak_mib": ("peak memory", "MiB")}
_GOALS = {"wall_s": 1 / 2, "peak_mib": 1 / 4}
_PARSE = f"import jetsontools, sys; assert len(jetsontools.parse_tegrastats(sys.argv[1])) == {_LINES}"
_READ = f"import jettop, sys; assert len(jettop.read(sys.argv[1]).timeline) == {_LINES}"


def run(bench):
    yield _against_peer(bench)
    yield _scaling(bench)
    yield _phases(bench)
    yield _million(bench)


def _against_peer(bench):
    rig = bench.rig
    generated = inputs.generated(rig, _LINES)
    summary = partial(rig.time, *JETTOP, "summary")

    def contest(log, contestants):
        peer = partial(rig.time, peers.environment() / "bin/python", "-c", _PARSE, log)
        results = bench.in_turn({"jetsontools": peer, **contestants})
        for name in contestants:
            for key, (label, unit) in _FIGURES.items():
                share = _GOALS.get(key) if name.startswith("`summary` of") else None
                ours, theirs = results[name][key], results["jetsontools"][key]
                yield compared(f"{name}: {label}", unit, ours, theirs, share=share)

    contests = {
        generated: {
            "`summary` of the generated log": partial(summary, generated),
            "`jettop.read` of it": partial(rig.time, sys.executable, "-c", _READ, generated),
            "Its samples as a recording, `summary`": partial(summary, inputs.recorded(rig, _LINES)),
        }
    }
    for name in rig.real_logs(*_REAL_LOGS):
        log = inputs.repeated(rig, name, _LINES)
        contests[log] = {f"`summary` of {name}": partial(summary, log)}
    return comparison(
        f"Reading {_LINES:,} lines",
        "Whole processes, with a warm file cache. Real logs are repeated to that length. "
        "`jetsontools.parse_tegrastats` reads the tegrastats text, and only splits it into strings.",
        "jetsontools",
        [row for log, contestants in contests.items() for row in contest(log, contestants)],
    )


def _scaling(bench):
    long, short = bench.in_turn(
        {
            f"{lines:,} lines": partial(
                bench.rig.time, *JETTOP, "summary", inputs.generated(bench.rig, lines)
            )
            for lines in (_LINES, _LINES // 10)
        }
    ).values()
    return comparison(
        "Ten times the lines",
        f"`summary` of {_LINES:,} generated lines, against a tenth of them.",
        f"{_LINES // 10:,} lines",
        [compared(label, unit, long[key], short[key], share=10) for key, (label, unit) in _FIGURES.items()],
    )


def _phases(bench):
    rows = []
    for lines in (_PHASES, _LINES):
        summary = partial(bench.rig.time, *JETTOP, "summary")
        log, (marks, marked) = inputs.generated(bench.rig, lines), inputs.phased(bench.rig, lines, _PHASES)
        for form in ((), ("--json",)):
            results = bench.in_turn(
                {
                    "plain": partial(summary, log, *form),
                    "--marks": partial(summary, log, "--marks", marks, *form),
                    "--mark-lines": partial(summary, marked, "--mark-lines", "== (.*)", *form),
                }
            )
            plain = results.pop("plain")["cpu_s"]
            rows += [
                compared(
                    f"{lines:,} lines, `{' '.join((option, *form))}`", "s", cost["cpu_s"], plain, share=2
                )
                for option, cost in results.items()
            ]
    method = "CPU of `summary` of the generated log. The marks file holds epoch times."
    return comparison(f"{_PHASES:,} phases", method, "No phases", rows)


def _million(bench):
    log = inputs.generated(bench.rig, 1_000_000)
    commands = ("export --format csv", "export --format jsonl", "summary", "summary --html report.html")
    results = bench.in_turn({line: partial(bench.rig.time, *JETTOP, *line.split(), log) for line in commands})
    return table(
        "A million lines",
        "The generated log. Exports go to /dev/null.",
        ["Command", "Wall time", "CPU", "Peak memory"],
        [
            [f"`{line}`", *(figure(cost[key], unit) for key, (_, unit) in _FIGURES.items())]
            for line, cost in results.items()
        ],
    )
