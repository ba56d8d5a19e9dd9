"""Finds when in a log a benchmark's tests ran, and adds them to it as work."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from math import inf

from jettop.model import facts as fact
from jettop.model.errors import JettopError
from jettop.model.sample import wall_time
from jettop.model.timeline import Timeline
from jettop.model.units import format_duration, known_precision, printable
from jettop.model.work import Work, Workload, WorkLog
from jettop.model.zones import AmbiguousZoneError, find_zone
from jettop.workloads.benchmarks.result import Benchmark, Result, Section

SHORTEST_MEASURABLE_S = 2.0  # the power sensor smooths over about 0.6 s

_BUSY_PCT = 10.0
_MOSTLY = 0.9
_UNSEEN = "Neither the output nor the GPU's load shows when some tests ended, so"
_NOT_PLACED = f"{_UNSEEN} they have no energy per item. 'jettop run' times each test itself."
_PARTLY_PLACED = (
    f"{_UNSEEN} their energy and totals cover only the time in which they were sure to be running."
)


Interval = tuple[float, float]  # on a timeline's own `time_s`


def attach(timeline: Timeline, benchmark: Benchmark, precision: str | None) -> None:
    """Makes the benchmark's tests the timeline's work, in place of any that was reported."""
    replace_work(timeline, as_work(timeline, benchmark, precision))


def replace_work(timeline: Timeline, work: list[Work]) -> None:
    """The records are for its last row."""
    timeline.work = WorkLog()
    for each in work:
        timeline.work.append(len(timeline) - 1, each)
    timeline.fact_changes = [
        (row, {name: text for name, text in facts.items() if not fact.names_the_workload(name)})
        for row, facts in timeline.fact_changes
    ]


def as_work(timeline: Timeline, benchmark: Benchmark, precision: str | None) -> list[Work]:
    """A record for each test, for the timeline's last row. `precision` is for tests that state none."""
    intervals, notes = _locate(timeline, benchmark)
    lead = min(range(len(benchmark)), key=lambda test: (not benchmark[test].headline, not intervals[test]))
    records, last_s = [], timeline.time_s[-1]
    for test, (result, interval) in enumerate(zip(benchmark, intervals, strict=True)):
        stated = known_precision(result.precision or precision)
        workload = Workload(
            printable(result.name),
            stated,
            result.engine,
            result.unit,
            result.sparse,
            result.sm_count,
            rank=0 if test == lead else 1 + test,
            timed=interval is not None,
            weight_bits=result.weight_bits,
            of_images=result.of_images,
            batch=result.batch,
            is_test=True,
            latency_s=result.latency_s,
            notes=(*notes, *_notes(result, interval, stated)),
        )
        start_s, end_s = interval or (last_s - 1, last_s)  # only their distance counts, if it is not timed
        start_s, end_s = round(start_s - last_s, 4), round(end_s - last_s, 4)  # as a recording keeps them
        items = result.items_per_s * (end_s - start_s)
        each = result.ops_per_item, result.prompt_share, result.bytes_per_item and result.bytes_per_item / 1e9
        ops, prompt_tokens, gigabytes = (amount and items * amount for amount in each)
        records.append(Work(workload, start_s, end_s, items, ops, prompt_tokens, gigabytes))
    return records


def _notes(result: Result, interval: Interval | None, precision: str | None) -> list[str]:
    notes = [*result.notes]
    if precision is None and result.engine == "gpu":
        notes.append("The output does not state the precision, so the gauge's is assumed (--precision).")
    if result.ops_per_item is None:
        notes.append(result.why_no_ops)
    if interval and interval[1] - interval[0] < SHORTEST_MEASURABLE_S:
        limit = format_duration(SHORTEST_MEASURABLE_S)
        notes.append(f"A test was timed for under {limit}, too short for the power sensor to settle.")
    return notes


def _locate(timeline: Timeline, benchmark: Benchmark) -> tuple[list[Interval | None], list[str]]:
    """When each test was timed, and why that is not known."""
    nowhere: list[Interval | None] = [None] * len(benchmark)
    sections = [result.section for result in benchmark if result.section]
    if not sections:
        return nowhere, []
    if not (log := _stretches(timeline)):
        return nowhere, ["The log has no timestamps to find the timed section by, so no energy per item."]
    try:
        shift_s, notes = _clock_shift(log, sections)
    except AmbiguousZoneError as error:
        return nowhere, [f"There is no energy per item: {error}."]
    if shift_s is None:
        raise JettopError(
            f"the benchmark's timed section ({_describe_section(sections[0])}) is not in the samples "
            f"({_describe_span(log)}); give the output and the log of one run, in one time zone"
        )
    intervals = []
    for result in benchmark:
        section = result.section
        part = next((part for part in log if section and part.covers(section, shift_s)), None)
        interval, note = _place(result, section, part, shift_s) if section else (None, "")
        intervals.append(interval)
        if note:
            notes.append(note)
    return intervals, list(dict.fromkeys(notes))


def _place(
    result: Result, section: Section, part: _Stretch | None, shift_s: float
) -> tuple[Interval | None, str]:
    """Where the end is neither shown nor to be guessed, only what the section covers in any case is used."""
    nowhere = f"No sample falls in the timed section of {printable(result.name)}."
    if part is None:
        return None, nowhere
    length_s, doubt_s, note = section.length_s, section.latest_end - section.earliest_end, ""
    end = part.end_of_work(section, shift_s) if doubt_s and result.engine != "cpu" else None
    if end is None and doubt_s and not section.guess:
        end, length_s, note = section.earliest_end + shift_s, length_s - doubt_s, _PARTLY_PLACED
        if length_s < SHORTEST_MEASURABLE_S:
            return None, _NOT_PLACED
    interval = part.interval(end or section.likely_end + shift_s, length_s)
    return interval, note if interval else nowhere


class _Stretch:
    """Rows over which the board's clock ran steadily forwards, and so can be searched."""

    def __init__(self, timeline: Timeline, start: int, stop: int) -> None:
        self._timeline, self._start, self._stop = timeline, start, stop
        self.first, self.last = timeline.timestamp[start], timeline.timestamp[stop - 1]
        self._period_s = (self.last - self.first) / max(1, stop - start - 1)
        self.facts = timeline.facts_at(start)

    def covers(self, section: Section, shift_s: float) -> bool:
        """Whether the middle of the section is here."""
        middle = section.likely_end + shift_s - section.length_s / 2
        return self.first - 0.5 <= middle <= self.last + 0.5

    def interval(self, end: float, length_s: float) -> Interval | None:
        if not (rows := self._between(end - length_s, end)):
            return None
        end_s = self._timeline.time_s[rows[-1]] + end - self._timeline.timestamp[rows[-1]]
        return end_s - length_s, end_s

    def end_of_work(self, section: Section, shift_s: float) -> float | None:
        """When the GPU fell idle after being busy for the whole length, if the stamps allow that moment."""
        loads, stamps = self._timeline.columns.get("gpu.load_pct"), self._timeline.timestamp
        if loads is None:
            return None
        earliest = section.earliest_end + shift_s
        for row, following in pairwise(self._between(earliest - self._period_s, inf)):
            if stamps[row] > section.latest_end + shift_s:
                break
            if loads[row] >= _BUSY_PCT > loads[following]:
                rows = self._between(stamps[row] - section.length_s, stamps[row])
                if sum(load >= _BUSY_PCT for load in loads[rows.start : rows.stop]) >= _MOSTLY * len(rows):
                    return stamps[row]
        return None

    def _between(self, begin: float, end: float) -> range:
        stamps, bounds = self._timeline.timestamp, (self._start, self._stop)
        return range(bisect_left(stamps, begin, *bounds), bisect_right(stamps, end, *bounds))


def _stretches(timeline: Timeline) -> list[_Stretch]:
    """Empty for a log without timestamps."""
    edges = sorted({0, *timeline.breaks, len(timeline)})
    found = (_Stretch(timeline, start, stop) for start, stop in pairwise(edges))
    return [stretch for stretch in found if stretch.first <= stretch.last]


def _clock_shift(log: Sequence[_Stretch], sections: Sequence[Section]) -> tuple[float | None, list[str]]:
    """What to add to the benchmark's stamps to give the log's, or None if nothing does, and notes on it."""

    def fit(shift_s: float) -> int:
        return sum(any(part.covers(section, shift_s) for part in log) for section in sections)

    offsets = [float(part.facts[fact.UTC_OFFSET_S]) for part in log if fact.UTC_OFFSET_S in part.facts]
    if sections[0].in_utc and not offsets:
        return find_zone(fit, sections[0].likely_end)
    shifts = [0.0] if sections[0].in_utc or not offsets else [-offset for offset in offsets]
    return max(filter(fit, shifts), key=fit, default=None), []


def _describe_span(log: Sequence[_Stretch]) -> str:
    first, last = wall_time(log[0].first, log[0].facts), wall_time(log[-1].last, log[-1].facts)
    return f"{first:%Y-%m-%d %H:%M:%S} to {last:%Y-%m-%d %H:%M:%S}"


def _describe_section(section: Section) -> str:
    start = wall_time(section.likely_end - section.length_s, {})
    return f"from {start:%Y-%m-%d %H:%M:%S}" + (" UTC" if section.in_utc else "")
