"""Loading long logs and recordings, and the wait after each key"""

import re
import shlex
from functools import partial

from benchmarks import inputs
from benchmarks.bench import JETTOP
from benchmarks.screen import TimedTerminal
from benchmarks.suites.dashboard import HAS_DATA
from benchmarks.tables import compared, comparison
from jettop.model.units import format_offset
from jettop.ui.playback import SPANS_S

NEEDS_BOARD = False
_SMALL = 1000
_DAY, _RECORDED = 86_400, 400_000
_LARGE = {"a day": _DAY, "a million lines": 1_000_000}
_FIRST_SPAN_S = 100  # what charts cover before any zoom
_RIGHT, _LEFT, _END = "\x1b[C", "\x1b[D", "\x1b[F"
_UNNOTICED_MS = 100
_OF_SUMMARY = 2
_FIRST_FRAME_SHARE = 1.1  # as quick, within the noise of a launch


def run(bench):
    yield from _logs(bench)
    yield _recordings(bench)


def _recordings(bench):
    recordings = {
        "A day of the demo, with its workload": inputs.simulated(_DAY),
        f"{_RECORDED:,} generated samples": inputs.recorded(bench.rig, _RECORDED),
    }
    rows = []
    for name, path in recordings.items():
        replay, summary = bench.in_turn(
            {"replay": partial(_load, path), "summary": partial(bench.rig.time, *JETTOP, "summary", path)}
        ).values()
        rows.append(compared(name, "s", replay["cpu_s"], summary["cpu_s"], share=_OF_SUMMARY))
    return comparison(
        "Loading a recording",
        "CPU of `replay` at 120×40, from launch until it has loaded.",
        "`summary`",
        rows,
    )


def _load(recording):
    with TimedTerminal(f"jettop replay {shlex.quote(str(recording))}") as terminal:
        terminal.seconds_until(lambda text: "Loading" in text)
        terminal.seconds_until(lambda text: "Loading" not in text)
        return {"cpu_s": terminal.cpu_s()}


def _logs(bench):
    results = bench.in_turn(
        {
            name: partial(_replay, inputs.generated(bench.rig, lines), lines)
            for name, lines in {"a small log": _SMALL, **_LARGE}.items()
        }
    )
    small = results["a small log"]
    for name, lines in _LARGE.items():
        ours = results[name]
        goals = {"s": {}, "MiB": {}, "ms": {"limit": _UNNOTICED_MS}}
        rows = [
            compared(label, unit, ours[label, unit], small[label, unit], **goals[unit])
            for label, unit in list(ours)[1:]
        ]
        first = "First frame", "s"
        yield comparison(
            f"Replay of {name}",
            f"{lines:,} generated lines at 120×40. Keys are pressed once it has loaded, while it is paused, "
            "and timed to the last byte of the frame that answers.",
            f"{_SMALL:,} lines",
            [compared(*first, ours[first], small[first], share=_FIRST_FRAME_SHARE), *rows],
        )


def _replay(log, lines):
    length_s = lines - 1
    with (
        TimedTerminal(f"jettop replay {shlex.quote(str(log))}") as terminal,
    ):
        return {
            ("First frame", "s"): terminal.seconds_until(re.compile(HAS_DATA).search),
            ("Loaded", "s"): terminal.seconds_until(
                lambda text: f"/ {format_offset(length_s)}" in text and "Loading" not in text
            ),
            **{(label, "ms"): 1e3 * seconds for label, seconds in _keys(terminal, length_s)},
            ("Peak memory", "MiB"): terminal.peak_mib(),
        }


def _keys(terminal, length_s):
    terminal.press(" ", lambda text: "PAUSED" in text)
    yield "Seek with →", terminal.press(_RIGHT)
    yield "Seek to the end", terminal.press(_END)
    steps = sum(_FIRST_SPAN_S < span_s < length_s for span_s in SPANS_S)
    for _ in range(steps):  # it opens on the whole log
        terminal.press("+")
    yield "Zoom out to the whole log, slowest step", max(terminal.press("-") for _ in range(steps))
    yield "Seek back with ←, zoomed out", terminal.press(_LEFT)
    yield "Next precision with `p`", terminal.press("p", lambda text: "Compute FP16" not in text)
