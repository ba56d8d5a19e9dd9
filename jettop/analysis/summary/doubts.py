"""What in a log can mislead the reader of its summary."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from jettop.analysis.columns import view
from jettop.analysis.summary.statistics import Statistics
from jettop.model.arithmetic import Values
from jettop.model.metrics import (
    parts,
)
from jettop.model.timeline import Timeline

_FEWEST_STEPS = 20
_UNEVEN_SHARE = 0.15  # of the time: the most that samples may over- or under-represent without a word
_SAME_RAM_RATIO = 1.1  # releases set aside different amounts
_UNEVEN = (
    "The time between samples varies widely. Means, energy and the verdicts are over time; "
    "p50 and p95 are over samples, and so favour the stretches that were sampled faster."
)


def doubts(timeline: Timeline, metrics: Mapping[str, Statistics], steps: Values) -> Iterator[str]:
    if changed := list(_changed_hardware(timeline, metrics)):
        yield (
            f"The {' and the '.join(changed)} {'change' if len(changed) > 1 else 'changes'} along the way: "
            "this may be several boards, all read as one module. Split it with --from and --to."
        )
    steps = steps[steps > 0]
    if len(steps) >= _FEWEST_STEPS and abs(steps / steps.sum() - 1 / len(steps)).sum() / 2 > _UNEVEN_SHARE:
        yield _UNEVEN


def _changed_hardware(timeline: Timeline, metrics: Mapping[str, Statistics]) -> Iterator[str]:
    if (ram := metrics.get("ram.total_mib")) and ram.max > ram.min * _SAME_RAM_RATIO:
        yield "RAM total"
    if cores := list(parts("cpu.{cpu}.on", metrics).values()):
        first, last = (np.isfinite(view(timeline.columns[name])) for name in (cores[0], cores[-1]))
        if (first & ~last).any():
            yield "core count"
