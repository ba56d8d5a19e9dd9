"""Finds the stretches in which a driven fan has stood still for longer than it takes to spin up."""

from collections.abc import Iterator
from math import inf, nan

from jettop.analysis.columns import view
from jettop.analysis.events.conditions import up_to
from jettop.analysis.setup import FAN_TURNS_RPM
from jettop.analysis.windows import WINDOW_S
from jettop.model.metrics import FAN_STALLED
from jettop.model.timeline import Timeline

Stall = tuple[float, float, float]  # from, to, and the hottest °C


class StallFinder:
    """Follows one timeline as it grows and is trimmed."""

    def __init__(self, has_turned: bool = False) -> None:
        self.has_turned = has_turned  # until a fan has, its tachometer may have no wire
        self._still = -1, inf  # the last row in which a fan stood still, and since when it had

    def find(self, timeline: Timeline, start: int, stop: int, bulk: bool) -> Iterator[Stall]:
        """One for each of those rows by which a fan has stalled: those at which `Window.throughout` holds."""
        speeds = (column[start:stop] for name, column in timeline.columns.items() if name.endswith(".rpm"))
        self.has_turned = self.has_turned or any(rpm >= FAN_TURNS_RPM for each in speeds for rpm in each)
        hottest_c = timeline.columns.get("heat.hottest_c")
        for row in _still_rows(timeline, start, stop, bulk):
            (last, since_s), time_s = self._still, timeline.time_s[row]
            if row + timeline.dropped != last + 1 or row in timeline.breaks:
                since_s = inf
            self._still = row + timeline.dropped, min(since_s, time_s)
            if time_s - since_s >= WINDOW_S:
                yield since_s, time_s, hottest_c[row] if hottest_c else nan

    def describe(self, hottest_c: float) -> str:
        return ("Fan stalled" if self.has_turned else "Fan stalled, absent or unwired") + up_to(hottest_c)


def _still_rows(timeline: Timeline, start: int, stop: int, bulk: bool) -> list[int]:
    if (column := timeline.columns.get(FAN_STALLED)) is None:
        return []
    if bulk:
        return list(((view(column)[start:stop] > 0).nonzero()[0] + start).tolist())
    return [row for row in range(start, stop) if column[row] > 0]
