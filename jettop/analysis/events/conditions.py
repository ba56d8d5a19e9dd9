"""States that are worth an event while they last, and the stretches of a timeline in which they hold."""

from collections.abc import Callable, Iterator
from math import nan
from typing import NamedTuple

from jettop.analysis.columns import slabs, view
from jettop.analysis.derived import ram_full_pct
from jettop.analysis.verdict import ABOVE_THROTTLE_POINT_C
from jettop.model.arithmetic import Values, known
from jettop.model.timeline import Timeline
from jettop.model.units import counted

RAM_FULL_PCT = 90  # docs/reference/verdicts.md gives the reason


class Condition(NamedTuple):
    """A state that is worth an event while it lasts."""

    kind: str
    inputs: tuple[str, ...]  # it is looked for only if the first of these has a column
    test: Callable[..., tuple[Values, Values]]  # from the inputs: whether it holds, and how badly
    describe: Callable[[float], str]
    adds_up: bool = False  # an episode's figure is the sum of its rows', and not the worst


def _throttling(flag: Values, hottest_c: Values) -> tuple[Values, Values]:
    return flag > 0, hottest_c


def _too_hot(headroom_c: Values, flag: Values, hottest_c: Values) -> tuple[Values, Values]:
    return (-headroom_c >= ABOVE_THROTTLE_POINT_C.enter) & (flag != flag), hottest_c


def _over_current(new_count: Values) -> tuple[Values, Values]:
    return new_count > 0, new_count


def _memory_full(total: Values, available: Values, used: Values) -> tuple[Values, Values]:
    full_pct = ram_full_pct(total, available, used)
    return full_pct >= RAM_FULL_PCT, full_pct


def _nearly_full(pct: float) -> str:
    return f"Memory nearly full, up to {pct:.0f}%"


def up_to(celsius: float) -> str:
    return f", up to {celsius:.1f}°C" if known(celsius) else ""


CONDITIONS = (
    Condition(
        "throttling",
        ("heat.throttling", "heat.hottest_c"),
        _throttling,
        lambda celsius: f"Thermal throttling{up_to(celsius)}",
    ),
    Condition(
        "throttling",
        ("heat.headroom_c", "heat.throttling", "heat.hottest_c"),
        _too_hot,
        lambda celsius: f"Likely thermal throttling{up_to(celsius)}",
    ),
    Condition(
        "over_current",
        ("overcurrent.new_count",),
        _over_current,
        lambda count: f"Over-current, {counted(count, 'new alarm')}",
        adds_up=True,
    ),
    Condition(
        "memory_full",
        ("ram.total_mib", "ram.available_mib", "ram.used_mib"),
        _memory_full,
        _nearly_full,
    ),
    Condition("memory_full", ("ram.used_pct",), lambda pct: (pct >= RAM_FULL_PCT, pct), _nearly_full),
)


def stretches(
    condition: Condition, timeline: Timeline, start: int, lull_s: float, bulk: bool
) -> Iterator[tuple[float, float, float]]:
    """(from, to, figure) where the condition holds, from a row on. Those a lull apart may come joined."""
    columns = [timeline.columns.get(name) for name in condition.inputs]
    if columns[0] is None:
        return
    if bulk:
        for first, stop in slabs(start, len(timeline)):
            holds, figures = condition.test(*(nan if c is None else view(c)[first:stop] for c in columns))
            yield from _joined(view(timeline.time_s)[first:stop], holds, figures, condition.adds_up, lull_s)
        return
    for row in range(start, len(timeline)):
        holds, figure = condition.test(*(nan if column is None else column[row] for column in columns))
        if holds:
            yield timeline.time_s[row], timeline.time_s[row], figure


def _joined(
    times: Values, holds: Values, figures: Values, adds_up: bool, lull_s: float
) -> Iterator[tuple[float, float, float]]:
    import numpy as np

    if not holds.any():
        return
    figures, times = np.broadcast_to(figures, times.shape)[holds], times[holds]
    firsts = np.flatnonzero(np.diff(times, prepend=-np.inf) > lull_s)
    lasts = np.append(firsts[1:], len(times)) - 1
    combined = (np.add if adds_up else np.fmax).reduceat(figures.astype(float), firsts)
    yield from zip(times[firsts].tolist(), times[lasts].tolist(), combined.tolist(), strict=True)
