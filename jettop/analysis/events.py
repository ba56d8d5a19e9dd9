"""What happened, and when: episodes of trouble, deaths, changes of mode or phase, and breaks in the data."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from math import inf, isnan, nan
from operator import add, attrgetter, itemgetter
from typing import NamedTuple, get_args

from jettop.analysis import post_mortem
from jettop.analysis.columns import slabs, view
from jettop.analysis.derived import ram_full_pct
from jettop.analysis.post_mortem import PostMortem
from jettop.analysis.verdict import ABOVE_THROTTLE_POINT_C, WINDOW_S
from jettop.model import facts as fact
from jettop.model.arithmetic import Values, greater, known
from jettop.model.boots import Edge, Reboot, reboot_between
from jettop.model.metrics import FAN_STALLED, OOM_KILLS
from jettop.model.sample import Break, silence_limit_s
from jettop.model.timeline import Timeline
from jettop.model.units import counted, format_duration, printable

# docs/verdicts.md gives the reasons for these.
RAM_FULL_PCT = 90
EPISODE_LULL_S = 30.0
MAX_EVENTS_OF_A_KIND = 500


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


def _up_to(celsius: float) -> str:
    return f", up to {celsius:.1f}°C" if known(celsius) else ""


CONDITIONS = (
    Condition(
        "throttling",
        ("heat.throttling", "heat.hottest_c"),
        _throttling,
        lambda celsius: f"Thermal throttling{_up_to(celsius)}",
    ),
    Condition(
        "throttling",
        ("heat.headroom_c", "heat.throttling", "heat.hottest_c"),
        _too_hot,
        lambda celsius: f"Likely thermal throttling{_up_to(celsius)}",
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


_DEATHS = ("reboot", "out_of_memory", "unclean_end")
_ALARMS = (*dict.fromkeys(condition.kind for condition in CONDITIONS), "fan_stalled", *_DEATHS)
KINDS = (*_ALARMS, "mode_change", "phase", *get_args(Break))


@dataclass(frozen=True)
class Event:
    """Something that happened, at an instant or over a stretch of time."""

    time_s: float
    end_s: float  # the same as `time_s` for an instant
    kind: str  # one of KINDS
    text: str
    post_mortem: PostMortem | None = None

    @property
    def alarm(self) -> bool:
        return self.kind in _ALARMS


@dataclass
class _Episode:
    time_s: float
    end_s: float
    figure: float
    describe: Callable[[float], str]
    examine: "_Examine | None" = None  # of a death


_Examine = Callable[[], tuple[str, PostMortem]]


class _Track:
    """Events of one sort. Those a lull apart or less are one; the lull grows to keep their number bounded."""

    def __init__(self, lull_s: float = -1.0, combine: Callable[[float, float], float] = add) -> None:
        self.lull_s = lull_s
        self.episodes: list[_Episode] = []
        self._combine = combine

    def add(self, episode: _Episode) -> None:
        self._join(episode)
        while len(self.episodes) > MAX_EVENTS_OF_A_KIND:
            self.lull_s = max(1.0, 2 * self.lull_s)
            crowded, self.episodes = self.episodes, []
            for each in crowded:
                self._join(each)

    def _join(self, episode: _Episode) -> None:
        if self.episodes and episode.time_s - (last := self.episodes[-1]).end_s <= self.lull_s:
            last.end_s, last.figure = episode.end_s, self._combine(last.figure, episode.figure)
        else:
            self.episodes.append(episode)


class EventLog:
    """The events of one analysed timeline, kept up to date as it grows and is trimmed."""

    def __init__(self) -> None:
        self.events: list[Event] = []  # in time order; a new list whenever it changes
        self._trouble = [(c, _Track(EPISODE_LULL_S, add if c.adds_up else greater)) for c in CONDITIONS]
        self._marks: defaultdict[str, _Track] = defaultdict(_Track)
        self._stalls = _Track(EPISODE_LULL_S, greater)
        self._seen = self._dropped = 0
        self._still = -1, inf  # the last row in which a fan stood still, and since when it had
        self._boot = self._ending = 0  # the first row of this boot, and the row of the last ending seen
        self._kills = nan
        self._mode: str | None = None
        self._phase: str | None = None

    def update(self, timeline: Timeline, *, bulk: bool) -> None:
        """Take in the rows added since the last call: with NumPy if `bulk`, and else one by one."""
        start = max(0, self._seen - timeline.dropped)
        changed = timeline.dropped != self._dropped
        self._seen, self._dropped = timeline.dropped + len(timeline), timeline.dropped
        for condition, track in self._trouble:
            for time_s, end_s, figure in _stretches(condition, timeline, start, track.lull_s, bulk):
                track.add(_Episode(time_s, end_s, figure, condition.describe))
                changed = True
        for row, kind, text in (*_breaks(timeline, start), *self._changes(timeline, start)):
            self._marks[kind].add(_Episode(timeline.time_s[row], timeline.time_s[row], 1, _counted(text)))
            changed = True
        for time_s, end_s, celsius in self._stalled(timeline, start, bulk):
            self._stalls.add(_Episode(time_s, end_s, celsius, lambda top: f"Fan stalled{_up_to(top)}"))
            changed = True
        for row, kind, examine in self._deaths(timeline, start, bulk):
            # Only those that are not joined to another are examined, and before any row is dropped.
            time_s, examine = timeline.time_s[row], cache(examine)
            self._marks[kind].add(_Episode(time_s, time_s, 1, partial(_death_counted, examine), examine))
            changed = True
        if changed:
            self.events = sorted(self._collect(since_s=timeline.time_s[0]), key=attrgetter("time_s", "kind"))

    def _collect(self, since_s: float) -> Iterator[Event]:
        trouble = ((condition.kind, track) for condition, track in self._trouble)
        for kind, track in (*self._marks.items(), *trouble, ("fan_stalled", self._stalls)):
            track.episodes = [episode for episode in track.episodes if episode.end_s >= since_s]
            for episode in track.episodes:
                found = episode.examine()[1] if episode.examine else None
                yield Event(episode.time_s, episode.end_s, kind, episode.describe(episode.figure), found)

    def _stalled(self, timeline: Timeline, start: int, bulk: bool) -> Iterator[tuple[float, float, float]]:
        """(from, to, °C) for each row by which a fan has stood still for longer than it takes to spin up."""
        hottest_c = timeline.columns.get("heat.hottest_c")
        for row in _rows_where(timeline, FAN_STALLED, start, bulk):
            (last, since_s), time_s = self._still, timeline.time_s[row]
            if row + timeline.dropped != last + 1 or row in timeline.breaks:
                since_s = inf
            self._still = row + timeline.dropped, min(since_s, time_s)
            if time_s - since_s >= WINDOW_S:
                yield since_s, time_s, hottest_c[row] if hottest_c else nan

    def _deaths(self, timeline: Timeline, start: int, bulk: bool) -> Iterator[tuple[int, str, _Examine]]:
        """A reboot or an end is placed at the last sample before it, which is the one to look at."""
        dropped, kills = timeline.dropped, timeline.columns.get(OOM_KILLS)
        endings = {row for row in timeline.endings if row + dropped > self._ending}
        self._ending = max((row + dropped for row in endings), default=self._ending)
        # A count can also be the same across a break, and yet be of a new boot.
        for row in sorted({*endings, *_break_rows(timeline, start), *_kill_rows(timeline, start, bulk)}):
            since = max(0, self._boot - dropped)
            if how := _reboot_at(timeline, row):
                yield row - 1, "reboot", partial(post_mortem.reboot, timeline, row, since, how)
                self._boot, self._kills, since = row + dropped, 0, row
            elif row in endings and not timeline.endings[row]:
                yield row - 1, "unclean_end", partial(post_mortem.unclean_end, timeline, row, since)
            if kills and row < len(kills) and not isnan(kills[row]):
                if (new := kills[row] - self._kills) > 0:
                    yield row, "out_of_memory", partial(post_mortem.kill, timeline, row, since, new)
                self._kills = kills[row]

    def _changes(self, timeline: Timeline, start: int) -> Iterator[tuple[int, str, str]]:
        changes = timeline.fact_changes
        for row, facts in changes[bisect_left(changes, start, key=itemgetter(0)) :]:
            mode, phase = facts.get(fact.POWER_MODE, self._mode), facts.get(fact.WORKLOAD_PHASE)
            if self._mode and mode != self._mode:
                yield row, "mode_change", printable(f"Power mode {self._mode} → {mode}")
            if phase and phase != self._phase:
                yield row, "phase", printable(f"Phase: {phase}")
            self._mode, self._phase = mode, phase


def _counted(text: str) -> Callable[[float], str]:
    return lambda count: text if count == 1 else f"{text}, and {count - 1:,.0f} more"


def _death_counted(examine: _Examine, count: float) -> str:
    return examine()[0] + ("" if count == 1 else f". Then {count - 1:,.0f} more")


def _reboot_at(timeline: Timeline, row: int) -> Reboot | None:
    """Only within one run is the time between two rows known apart from the board's clock."""
    if not row or (kind := timeline.breaks.get(row)) not in ("gap", "new_run"):
        return None
    passed_s = timeline.time_s[row] - timeline.time_s[row - 1] if kind == "gap" else 0.0
    return reboot_between(Edge.at(timeline, row - 1), Edge.at(timeline, row), passed_s)


def _rows_where(timeline: Timeline, flag: str, start: int, bulk: bool) -> list[int]:
    if (column := timeline.columns.get(flag)) is None:
        return []
    if bulk:
        return list(((view(column)[start:] > 0).nonzero()[0] + start).tolist())
    return [row for row in range(start, len(column)) if column[row] > 0]


def _kill_rows(timeline: Timeline, start: int, bulk: bool) -> list[int]:
    """Those whose count of kills may differ from the one before."""
    if (column := timeline.columns.get(OOM_KILLS)) is None or start == len(column):
        return []
    if bulk:
        counts = view(column)[start:]
        return [start, *(((counts[1:] != counts[:-1]) & known(counts[1:])).nonzero()[0] + start + 1).tolist()]
    return [start, *(row for row in range(start + 1, len(column)) if column[row] != column[row - 1])]


def _break_rows(timeline: Timeline, start: int) -> list[int]:
    fewer = min(range(start, len(timeline)), timeline.breaks, key=len)
    return sorted(row for row in fewer if row >= max(start, 1) and row in timeline.breaks)


def _breaks(timeline: Timeline, start: int) -> Iterator[tuple[int, str, str]]:
    for row in _break_rows(timeline, start):
        kind = timeline.breaks[row]
        passed_s = timeline.time_s[row] - timeline.time_s[row - 1]
        stamped_s = timeline.timestamp[row] - timeline.timestamp[row - 1]
        if kind == "gap":
            yield row, kind, f"Gap of {format_duration(passed_s)}"
        elif kind == "new_run" and passed_s > silence_limit_s(_step_before_s(timeline, row)):
            # With no clock to go by, a recording knows only how long the new boot has been up.
            is_least = _reboot_at(timeline, row) and not abs(stamped_s - passed_s) < 1
            yield row, "gap", f"Gap of {'at least ' * bool(is_least)}{format_duration(passed_s)}"
            yield row, kind, "New run"
        elif kind == "new_run":
            yield row, kind, "New run" + (f", {format_duration(stamped_s)} later" if stamped_s >= 2 else "")
        elif isnan(stamped_s):
            yield row, kind, "Clock jump"
        else:
            jump_s = stamped_s - passed_s
            yield row, kind, f"Clock jump, {format_duration(abs(jump_s))} {'back' if jump_s < 0 else 'ahead'}"


def _step_before_s(timeline: Timeline, row: int) -> float:
    """The time between the last two samples before a break, if no other break parts them."""
    return (
        0.0 if row < 2 or row - 1 in timeline.breaks else timeline.time_s[row - 1] - timeline.time_s[row - 2]
    )


def _stretches(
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
