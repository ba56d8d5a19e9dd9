"""What happened, and when: episodes of trouble, deaths, changes of mode or phase, and breaks in the data."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from operator import add, attrgetter, itemgetter
from typing import get_args

from jettop.analysis.events.breaks import describe_breaks, reboot_at
from jettop.analysis.events.conditions import CONDITIONS, stretches
from jettop.analysis.events.deaths import DEATHS, DeathFinder, Examine
from jettop.analysis.events.post_mortem import PostMortem, reboot
from jettop.analysis.events.stalls import StallFinder
from jettop.model import facts as fact
from jettop.model.arithmetic import greater
from jettop.model.sample import Break
from jettop.model.timeline import Timeline
from jettop.model.units import printable

# docs/reference/verdicts.md gives the reasons for these.
EPISODE_LULL_S = 30.0
MAX_EVENTS_OF_A_KIND = 500

_ALARMS = (*dict.fromkeys(condition.kind for condition in CONDITIONS), "fan_stalled", *DEATHS)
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
    examine: Examine | None = None  # of a death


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

    def __init__(self, *, fan_has_turned: bool = False) -> None:
        """`fan_has_turned` is for a part of a log, which may lack the rows that show it."""
        self.events: list[Event] = []  # in time order; a new list whenever it changes
        self._trouble = [(c, _Track(EPISODE_LULL_S, add if c.adds_up else greater)) for c in CONDITIONS]
        self._marks: defaultdict[str, _Track] = defaultdict(_Track)
        self._stalls = _Track(EPISODE_LULL_S, greater)
        self._seen = self._dropped = 0
        self._stall_finder, self._death_finder = StallFinder(fan_has_turned), DeathFinder()
        self._mode: str | None = None
        self._phase: str | None = None

    def update(self, timeline: Timeline, *, bulk: bool) -> None:
        """Take in the rows added since the last call: with NumPy if `bulk`, and else one by one."""
        start = max(0, self._seen - timeline.dropped)
        changed = timeline.dropped != self._dropped
        self._seen, self._dropped = timeline.dropped + len(timeline), timeline.dropped
        for condition, track in self._trouble:
            for time_s, end_s, figure in stretches(condition, timeline, start, track.lull_s, bulk):
                track.add(_Episode(time_s, end_s, figure, condition.describe))
                changed = True
        for row, kind, text in chain(describe_breaks(timeline, start), self._changes(timeline, start)):
            self._marks[kind].add(_Episode(timeline.time_s[row], timeline.time_s[row], 1, _counted(text)))
            changed = True
        fans, had_turned = self._stall_finder, self._stall_finder.has_turned
        for time_s, end_s, celsius in fans.find(timeline, start, len(timeline), bulk):
            self._stalls.add(_Episode(time_s, end_s, celsius, fans.describe))
            changed = True
        changed |= fans.has_turned != had_turned  # which rewords the stalls before
        for row, kind, examine in self._death_finder.find(timeline, start, bulk):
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

    def _changes(self, timeline: Timeline, start: int) -> Iterator[tuple[int, str, str]]:
        changes = timeline.fact_changes
        for row, facts in changes[bisect_left(changes, start, key=itemgetter(0)) :]:
            mode, phase = facts.get(fact.POWER_MODE, self._mode), facts.get(fact.WORKLOAD_PHASE)
            if self._mode and mode != self._mode:
                yield row, "mode_change", printable(f"Power mode {self._mode} → {mode}")
            if phase and phase != self._phase:
                yield row, "phase", printable(f"Phase: {phase}")
            self._mode, self._phase = mode, phase


def with_closing_reboot(events: list[Event], whole: Timeline, rows: range) -> list[Event]:
    """A reboot is placed at the last row before it, but only the next row tells it from a mere end."""
    if rows.stop >= len(whole) or not (how := reboot_at(whole, rows.stop)):
        return events
    boots = (row for row in whole.break_rows(rows.start + 1, rows.stop) if reboot_at(whole, row))
    time_s = whole.time_s[rows[-1]]
    closing = Event(time_s, time_s, "reboot", *reboot(whole, rows.stop, max(boots, default=rows.start), how))
    return [*(event for event in events if (event.kind, event.time_s) != ("unclean_end", time_s)), closing]


def _counted(text: str) -> Callable[[float], str]:
    return lambda count: text if count == 1 else f"{text}, and {count - 1:,.0f} more"


def _death_counted(examine: Examine, count: float) -> str:
    return examine()[0] + ("" if count == 1 else f". Then {count - 1:,.0f} more")
