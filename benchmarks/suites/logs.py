"""summary and jettop.read against jetsontools; phases; a million lines out"""

import sys
from functools import partial

from benchmarks import inputs, peers
from benchmarks.bench import JETTOP
from benchmarks.tables import compared, comparison, figure, table

NEEDS_BOARD = False
_LINES = 400_000
_PHASES = 10_000
_FIGURES = {"wall_s": ("wall time", "s"), "cpu_s": ("CPU", "s"), "peak_mib": ("peak memory", "MiB")}
_USUAL_GOALS = {"wall_s": 1 / 3.5, "peak_mib": 1 / 8}
_AWKWARD_GOALS = {"wall_s": 1 / 2}
_COLUMNS_GOALS = {"peak_mib": 1.5}
_PARSE = f"import jetsontools, sys; assert len(jetsontools.parse_tegrastats(sys.argv[1])) == {_LINES}"
_COLUMNS = f"import jettop, sys; assert len(jettop.read(sys.argv[1]).columns['time_s']) == {_LINES}"


def run(bench):
    rig = bench.rig
    usual = {
        "Generated, AGX Orin": inputs.generated(rig, _LINES),
        "AGX Orin without root": inputs.repeated(rig, "agxorin-unknown-9.log", _LINES),
        "Orin Nano at 10 Hz": inputs.repeated(rig, "orinnano-36.4-1.log", _LINES),
    }
    yield _against_peer(bench, "usual", usual, _USUAL_GOALS)
    awkward = {
        "TX1, with short lines": inputs.repeated(rig, "tx1-unknown-2.log", _LINES),
        "A gap every 5 lines": inputs.repeated(rig, "orinnano-36.4-1.log", _LINES, pause_every=5),
        "A step back every 2 lines": inputs.copied(rig, "xaviernx-unknown-3.log", _LINES),
        "An engine switches every 3 lines": inputs.switching(rig, _LINES),
    }
    yield _against_peer(bench, "awkward", awkward, _AWKWARD_GOALS)
    yield _columns(bench, {**usual, "Generated, as a recording": inputs.recorded(rig, _LINES)})
    yield _scaling(bench)
    yield _phases(bench)
    yield _million(bench)


def _against_peer(bench, kind, logs, goals):
    peer = peers.environment() / "bin/python", "-c", _PARSE
    return comparison(
        f"`summary` of {_LINES:,} {kind} lines",
        "Whole processes, with a warm file cache. Real logs are repeated to that length. "
        "`jetsontools.parse_tegrastats` only splits the text into strings.",
        "jetsontools",
        list(_contests(bench, logs, (*JETTOP, "summary"), peer, goals)),
    )


def _columns(bench, logs):
    return comparison(
        "`jettop.read(...).columns`",
        f"Of {_LINES:,} samples, against `summary` of the same file.",
        "`summary`",
        list(_contests(bench, logs, (sys.executable, "-c", _COLUMNS), (*JETTOP, "summary"), _COLUMNS_GOALS)),
    )


def _contests(bench, logs, command, rival, goals):
    for name, log in logs.items():
        if not log:
            continue
        ours, theirs = bench.in_turn(
            {name: partial(bench.rig.time, *command, log), "its rival": partial(bench.rig.time, *rival, log)}
        ).values()
        for key, (label, unit) in _FIGURES.items():
            yield compared(f"{name}: {label}", unit, ours[key], theirs[key], share=goals.get(key))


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
