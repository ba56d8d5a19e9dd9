"""Samples as columns."""

from __future__ import annotations

import struct
from array import array
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import filterfalse
from math import isnan, nan
from operator import itemgetter

from jettop.model.facts import Facts
from jettop.model.sample import Break, Sample
from jettop.model.work import WorkLog

# Columns are 32-bit floats, which halves their memory and holds more digits than any sensor gives.
SIGNIFICANT_DIGITS = 7


def round_float32(value: float) -> float:
    """The decimal that a stored reading stands for: 52.562, not 52.56200027."""
    return float(f"{value:.{SIGNIFICANT_DIGITS}g}")


def blank(rows: int) -> array[float]:
    """A column without readings."""
    return array("f", [nan]) * rows


def packed(typecode: str, values: Sequence[float]) -> array[float]:
    """`array(typecode, values)`, in a third of the time."""
    return array(typecode, struct.pack(f"={len(values)}{typecode}", *values))


class Timeline:
    """Rows in time order, with NaN for a missing reading. With a `limit`, the oldest rows are dropped."""

    def __init__(self, samples: Iterable[Sample] = (), *, limit: int | None = None) -> None:
        self.time_s = array("d")
        self.timestamp = array("d")
        self.columns: dict[str, array[float]] = {}
        self.fact_changes: list[tuple[int, Facts]] = []  # each holds from its row to the next one's
        self.breaks: dict[int, Break] = {}  # by the row that follows the break
        self.endings: dict[int, bool] = {}  # whether a recorder ended cleanly, by the row after its last
        self.work = WorkLog()
        self.skipped_lines = 0
        self.dropped = 0
        self._limit = limit
        for sample in samples:
            self.append(sample)

    def __len__(self) -> int:
        return len(self.time_s)

    def __iter__(self) -> Iterator[Sample]:
        return map(self.sample, range(len(self)))

    def append(self, sample: Sample) -> None:
        row, readings = len(self), sample.readings
        self._add_columns(readings)
        for name, column in self.columns.items():
            column.append(readings.get(name, nan))
        self._note_facts(row, sample.facts)
        for work in sample.work:
            self.work.append(row, work)
        if sample.after:
            self.breaks[row] = sample.after
        self.time_s.append(sample.time_s)
        self.timestamp.append(nan if sample.timestamp is None else sample.timestamp)
        self._trim()

    def extend(self, later: Timeline) -> None:
        """Add rows whose times carry on from ours."""
        start = len(self)
        self._add_columns(later.columns)
        missing = blank(len(later))
        for name, column in self.columns.items():
            column.extend(later.columns.get(name, missing))
        for row, facts in later.fact_changes:
            self._note_facts(start + row, facts)
        self.breaks.update({start + row: kind for row, kind in later.breaks.items()})
        self.endings.update({start + row: clean for row, clean in later.endings.items()})
        self.work.extend(later.work, start)
        self.skipped_lines += later.skipped_lines
        self.time_s.extend(later.time_s)
        self.timestamp.extend(later.timestamp)
        self._trim()

    def column(self, name: str) -> array[float]:
        """The column of that name, made blank if there is none."""
        self._add_columns([name])
        return self.columns[name]

    def drop_blank(self, names: Iterable[str]) -> None:
        """Remove those of the columns that hold no reading."""
        for name in names:
            if all(map(isnan, self.columns[name])):
                del self.columns[name]

    def sample(self, row: int) -> Sample:
        readings = {
            name: round_float32(value)
            for name, column in self.columns.items()
            if not isnan(value := column[row])
        }
        timestamp = None if isnan(self.timestamp[row]) else self.timestamp[row]
        facts, after = self.facts_at(row), self.breaks.get(row)
        return Sample(self.time_s[row], readings, timestamp, facts, after, work=self.work.at(row))

    def row_at(self, time_s: float) -> int:
        """The last row at or before a time, or the first row."""
        return max(0, bisect_right(self.time_s, time_s) - 1)

    def facts_at(self, row: int) -> Facts:
        change = bisect_right(self.fact_changes, row, key=itemgetter(0))
        return self.fact_changes[change - 1][1] if change else {}

    def fact_spans(self, first: int = 0) -> Iterator[tuple[int, int, Facts]]:
        """(start, stop, facts) for each run of rows that share their facts, from a row on."""
        later = self.fact_changes[bisect_right(self.fact_changes, first, key=itemgetter(0)) :]
        changes = [(first, self.facts_at(first)), *later] if first < len(self) else []
        stops = [*(row for row, _ in changes[1:]), len(self)]
        return ((start, stop, facts) for (start, facts), stop in zip(changes, stops, strict=False))

    def break_rows(self, start: int, stop: int) -> list[int]:
        """Those of the rows that follow a break, in order."""
        fewer = min(range(start, stop), self.breaks, key=len)
        return sorted([row for row in fewer if start <= row < stop and row in self.breaks])

    def slice(self, start: int, stop: int, only: Collection[str] = ()) -> Timeline:
        """A copy of some rows, with their times unchanged: of every column, or `only` of some."""
        part = Timeline()
        part.time_s, part.timestamp = self.time_s[start:stop], self.timestamp[start:stop]
        part.columns = {
            name: column[start:stop] for name, column in self.columns.items() if name in only or not only
        }
        part.fact_changes, part.breaks, part.work = self._marks(start, stop)
        part.endings = self._endings(start, stop)
        return part

    def _marks(self, start: int, stop: int) -> tuple[list[tuple[int, Facts]], dict[int, Break], WorkLog]:
        first, last = (bisect_right(self.fact_changes, row, key=itemgetter(0)) for row in (start, stop - 1))
        changes = [(row - start, facts) for row, facts in self.fact_changes[first:last]]
        breaks = {row - start: self.breaks[row] for row in self.break_rows(start + 1, stop)}
        work = WorkLog()
        work.extend(self.work, -start, start, stop)
        return [(0, self.facts_at(start)), *changes], breaks, work

    def _endings(self, start: int, stop: int) -> dict[int, bool]:
        return {row - start: clean for row, clean in self.endings.items() if start < row <= stop}

    def _add_columns(self, names: Iterable[str]) -> None:
        for name in filterfalse(self.columns.__contains__, names):
            self.columns[name] = blank(len(self))

    def _note_facts(self, row: int, facts: Facts) -> None:
        latest = self.fact_changes[-1][1] if self.fact_changes else None
        if facts is not latest and facts != latest:
            self.fact_changes.append((row, facts))

    def _trim(self) -> None:
        # Dropping an eighth at a time keeps the cost per row constant.
        if self._limit is None or len(self) <= self._limit + self._limit // 8:
            return
        excess = len(self) - self._limit
        self.fact_changes, self.breaks, self.work = self._marks(excess, len(self))
        self.endings = self._endings(excess, len(self))
        for column in (self.time_s, self.timestamp, *self.columns.values()):
            del column[:excess]
        self.drop_blank(list(self.columns))
        self.dropped += excess
