"""What a log could not have shown: readings that cover only part of it, and events that it cannot hold."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from jettop.analysis.columns import steps_s, view, views
from jettop.analysis.events.conditions import CONDITIONS
from jettop.model import facts as fact
from jettop.model.arithmetic import Values
from jettop.model.boots import tells_of_boot
from jettop.model.facts import Facts
from jettop.model.metrics import FAN_STALLED, OOM_KILLS, in_order
from jettop.model.sample import silence_limit_s
from jettop.model.timeline import Timeline
from jettop.model.units import format_duration

# A stretch without a reading is let pass up to the longest of these. docs/reference/summaries.md states them.
_BRIEF_S = 5.0  # a helper that starts late, or a failed read
_BRIEF_SHARE, _BRIEF_AT_MOST_S = 0.01, 60.0
_SLOW_SENSOR_S = 90.0

_COUNTED = ("workload.", "flops.measured")  # work is missing only while none is done
_OF_THE_GPU = re.compile(r"gpu\..*|flops\..*|temp\.gpu_c")
_VISION_ZONE, _VISION_ENGINE_ON = re.compile(r"temp\.cv\d*_c"), re.compile(r"engine\.(nvdla|pva).*\.on")


def blind_spots(timeline: Timeline, gauged: Values) -> dict[str, str]:
    """Why a metric, or `events.KIND`, cannot be vouched for throughout. `gauged` rows have the ladder."""
    rows = _Rows(timeline, gauged)
    partial = {name: why for name in in_order(timeline.columns) if (why := rows.why_partial(name))}
    return partial | {f"events.{kind}": why for kind, why in _unseen_events(rows, partial) if why}


class _Rows:
    """A log's rows, and the time that each stands for."""

    def __init__(self, timeline: Timeline, gauged: Values) -> None:
        self.timeline, self._gauged, self._columns = timeline, gauged, views(timeline)
        self._elapsed_s = np.cumsum(steps_s(timeline))
        covered_s = float(self._elapsed_s[-1])
        usual_s = silence_limit_s(covered_s / max(1, len(timeline) - 1))
        self._brief_s = max(_BRIEF_S, usual_s, min(_BRIEF_SHARE * covered_s, _BRIEF_AT_MOST_S))

    def why_partial(self, name: str) -> str:
        if name.startswith(_COUNTED) or not (missing := np.isnan(self._columns[name])).any():
            return ""
        missing &= ~self._is_off(name)
        if name.startswith("flops."):
            gauged, missing = missing[self._gauged], np.zeros_like(missing)
            missing[self._gauged] = gauged
        return self._why(f"reading for {name}", missing, _SLOW_SENSOR_S if name.startswith("drive.") else 0)

    def why_unstated(self, what: str, is_stated: Callable[[Facts], bool]) -> str:
        missing = np.zeros(len(self.timeline), bool)
        for start, stop, facts in self.timeline.fact_spans():
            missing[start:stop] = not is_stated(facts)
        return f"the log has no {what}" if missing.all() else self._why(what, missing)

    def _is_off(self, name: str) -> Values:
        """The rows in which a part is powered down, and so has nothing to read."""
        columns, unknown = self._columns, np.float32("nan")
        if _OF_THE_GPU.fullmatch(name):
            return (columns.get("gpu.on", unknown) == 0) | (columns.get("gpu.load_pct", unknown) == 0)
        if _VISION_ZONE.fullmatch(name):
            return ~np.any(
                [columns[each] > 0 for each in filter(_VISION_ENGINE_ON.fullmatch, columns)], axis=0
            )
        return columns.get(f"{name.rpartition('.')[0]}.on", unknown) == 0

    def _why(self, what: str, missing: Values, slow_s: float = 0.0) -> str:
        edges = np.flatnonzero(np.diff(missing, prepend=False, append=False))
        lengths_s = self._elapsed_s[edges[1::2] - 1] - self._elapsed_s[np.maximum(edges[::2] - 1, 0)]
        covered_s = float(self._elapsed_s[-1])
        if lengths_s.max(initial=0) <= max(slow_s, min(self._brief_s, covered_s / 2)):
            return ""
        return f"there is no {what} for {format_duration(lengths_s.sum())} of {format_duration(covered_s)}"


def _unseen_events(rows: _Rows, partial: dict[str, str]) -> Iterator[tuple[str, str]]:
    timeline = rows.timeline
    telling = {c.kind: [each.inputs[0] for each in CONDITIONS if each.kind == c.kind] for c in CONDITIONS}
    for kind, names in (telling | {"out_of_memory": [OOM_KILLS]}).items():
        reasons = [partial.get(name, "") for name in names if name in timeline.columns]
        yield kind, min(reasons, default=f"there is no reading for {names[0]}")
    if FAN_STALLED not in timeline.columns or FAN_STALLED in partial:
        yield "fan_stalled", "no tachometer is known to work throughout"
    yield "mode_change", rows.why_unstated("power mode", lambda facts: fact.POWER_MODE in facts)
    yield "reboot", rows.why_unstated("boot time", tells_of_boot)
    if all(fact.FORMAT in facts and fact.WORKLOAD_PHASE not in facts for _, facts in timeline.fact_changes):
        yield "phase", "only a recording holds phases"
    if len(timeline) not in timeline.endings:
        yield "unclean_end", "the log does not say how it ends"
    unstamped = rows.why_unstated("timestamps", lambda facts: fact.UNSTAMPED not in facts)
    yield "clock_jump", unstamped
    yield "gap", unstamped or _why_untimed(timeline)


def _why_untimed(timeline: Timeline) -> str:
    """A break whose length the clock does not confirm may hide an outage. A recorder has its own clock."""
    times, stamps = timeline.time_s, view(timeline.timestamp)
    for row, kind in timeline.breaks.items():
        if row and (kind == "new_run" or (kind == "clock_jump" and fact.FORMAT in timeline.facts_at(row))):
            strays_s = stamps[row] - stamps[row - 1] - (times[row] - times[row - 1])
            if not abs(strays_s) <= silence_limit_s(0):
                return f"the clock does not tell how long a {kind.replace('_', ' ')} took"
    return ""
