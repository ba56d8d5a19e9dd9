"""Where the phases of a log begin and end, whether its rows, its lines or a file say so."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jettop.analysis.columns import view
from jettop.analysis.work import WorkTable
from jettop.model import facts as fact
from jettop.model.arithmetic import Values
from jettop.model.timeline import Timeline
from jettop.model.units import counted


@dataclass(frozen=True)
class Marks:
    """Named stretches of a timeline's `time_s`, in the order of their starts. They may overlap."""

    names: Sequence[str]
    edges_s: Values  # a row of starts, and a row of ends
    work_edges_s: Values  # where to cut the records of work, whose items need not be evenly spread
    notes: tuple[str, ...] = ()


class _Edge(NamedTuple):
    """A change of phase, just before a row. An empty name means that no phase follows."""

    row: int
    name: str
    start: fact.PhaseStart | None = None


def from_lines(timeline: Timeline, lines: Sequence[tuple[int, str]]) -> Marks:
    """Each line names a phase that begins before a row, and lasts until the next."""
    return _between(timeline, [_Edge(*line) for line in lines])


def named_by_workloads(timeline: Timeline) -> Marks:
    return _between(timeline, list(_changes(timeline)))


def _changes(timeline: Timeline) -> Iterator[_Edge]:
    latest = "", ""
    for row, facts in timeline.fact_changes:
        said = facts.get(fact.WORKLOAD_PHASE, ""), facts.get(fact.WORKLOAD_PHASE_START, "")
        is_timed = said[1] not in ("", latest[1])
        if is_timed or said[0] != latest[0]:
            yield _Edge(row, said[0], fact.phase_start_in(facts) if is_timed else None)
        latest = said


def _between(timeline: Timeline, edges: list[_Edge]) -> Marks:
    """An edge whose time is not known lies halfway between its samples, or on both sides of a break."""
    times = view(timeline.time_s)
    rows = np.array([*(edge.row for edge in edges), len(times)])
    before_s, after_s = times[(rows - 1).clip(0)], times[rows.clip(max=len(times) - 1)]
    is_break = np.isin(rows, list(timeline.breaks))
    sides = np.where(is_break, [after_s, before_s], (before_s + after_s) / 2)  # as a start, and as an end
    work_sides = sides.copy()
    if timed := {place: edge.start for place, edge in enumerate(edges) if edge.start and not is_break[place]}:
        at = list(timed)
        age_s, pause_s, share = np.array(
            [(each.age_s, each.pause_s, each.share) for each in timed.values()]
        ).T
        sides[:, at] = np.maximum(after_s[at] - [age_s, age_s + pause_s], before_s[at])
        cuts_s = _work_cuts_s(timeline, rows[at], share)
        work_sides[:, at] = np.where(np.isnan(cuts_s), sides[:, at], cuts_s)
    named = np.flatnonzero([edge.name != "" for edge in edges])
    edges_s, work_edges_s = (
        np.maximum.accumulate([each[0, named], each[1, named + 1]]) for each in (sides, work_sides)
    )
    notes = []
    if unseen := sum(edge.start.unseen for edge in edges if edge.start):
        notes.append(
            f"{counted(unseen, 'phase')} began and ended between two samples. Such phases are not listed, "
            "and their time counts towards the phase before. Use a shorter --interval, or --marks."
        )
    return Marks([edge.name for edge in edges if edge.name], edges_s, work_edges_s, tuple(notes))


def _work_cuts_s(timeline: Timeline, rows: Values, share: Values) -> Values:
    """The times that leave only that share of each row's work after them. NaN where a row reports none."""
    work, carriers = WorkTable.of(timeline), np.frombuffer(timeline.work.rows, np.int64)
    busy = (work.amounts > 0).any(0)
    latest = carriers[busy].searchsorted(rows, "right")
    start_s, end_s = (np.append(-1e12, each[busy])[latest] for each in (work.start_s, work.end_s))
    return np.where(np.isin(rows, carriers), end_s - share * (end_s - start_s), np.nan)


def latest_begun(times_s: Values, edges_s: Values) -> Values:
    """For each time, the place of the phase that began last among those that hold it, or -1."""
    places = np.full(len(times_s), -1, np.int32)
    firsts, stops = times_s.searchsorted(edges_s[0]), times_s.searchsorted(edges_s[1], "right")
    for place, (first, stop) in enumerate(zip(firsts.tolist(), stops.tolist(), strict=True)):
        places[first:stop] = place
    return places


def state(timeline: Timeline, marks: Marks) -> None:
    """Names the phase in each row's facts, in place of any that was reported."""
    places = latest_begun(view(timeline.time_s), marks.edges_s)
    rows = {*np.flatnonzero(np.diff(places, prepend=-2)).tolist(), *(row for row, _ in timeline.fact_changes)}
    changes = []
    for row in sorted(rows):
        facts = {name: text for name, text in timeline.facts_at(row).items() if name not in fact.OF_THE_PHASE}
        changes.append(
            (row, facts | {fact.WORKLOAD_PHASE: marks.names[places[row]]} if places[row] >= 0 else facts)
        )
    timeline.fact_changes = list(changes)
