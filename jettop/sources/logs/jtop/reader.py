"""Turns jtop's CSV into blocks of timed rows."""

import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import isnan, nan

from jettop.model.sample import silence_limit_s
from jettop.model.timeline import Timeline
from jettop.sources.logs.jtop.header import Header, header_of
from jettop.sources.logs.jtop.table import Rows, Table
from jettop.sources.logs.limits import MAX_TABLES
from jettop.sources.source import CLOCK_JUMP_S, UnreadableLogError, check_columns
from jettop.sources.tegrastats.clock import RowClock
from jettop.sources.tegrastats.grammar import clean
from jettop.sources.tegrastats.overlaps import Overlaps

_LOOKAHEAD = 256  # rows that wait, to show the clock what comes after the others
_BATCH = 256  # lines; their cells fit the processor's cache, and so are read far faster than a whole chunk's
_BLANK = re.compile(r'[\s,;|"]*|"?sep=."?[\s,;]*')


class JtopReader:
    """Reads one table, or several that were appended. Rows are timed as those of tegrastats are."""

    def __init__(self, interval_s: float | None) -> None:
        self._interval_s, self.needs_interval = interval_s, False
        self._clock = RowClock(interval_s)
        self._overlaps = Overlaps()
        self._table: Table | None = None
        self._notes: dict[str, str] = {}
        self._waiting = Timeline()  # its `time_s` holds the stamps less every step of the board's clock
        self._marks = array("d")  # the uptime of each waiting row, which tells a copy of it
        self._first_stamp: float | None = None
        self._stamp = self._uptime = nan  # of the latest row
        self._stepped_s = 0.0
        self._restarted = False
        self._tables = self._rows_under_header = 0

    @property
    def period_s(self) -> float:
        return self._clock.period_s

    @property
    def holds_rows(self) -> bool:
        return bool(len(self._waiting))

    @property
    def notes(self) -> Sequence[str]:
        return list(self._notes.values())

    def read(self, lines: bytes, *, bulk: bool = False) -> Timeline:
        text = clean(lines).decode(errors="replace").replace("\ufeff", "")  # joined files have more marks
        split = text.split("\n")
        for run in self._runs(split):
            may_be_cut = run[-1:] == split[-1:] and not text.endswith('"')
            if not self._table:
                self._waiting.skipped_lines += len(run)
                continue
            size = _BATCH if self._table.is_settled else max(1, len(run))
            for start in range(0, len(run), size):
                is_last = start + size >= len(run)
                self._add(self._table.read(run[start : start + size], may_be_cut=may_be_cut and is_last))
        return self._release(len(self._waiting) - _LOOKAHEAD)

    def flush(self, waited_s: float | None = None) -> Timeline:
        return self._release(len(self._waiting))

    def why_empty(self, where: str) -> str:
        return f"has jtop's header, but no rows that fit it{where}"

    def _runs(self, lines: list[str]) -> Iterator[list[str]]:
        """The lines between headers, each run while `_table` is that of its header."""
        run: list[str] = []
        for line in lines:
            if line[:1].isdigit():
                run.append(line)
            elif not line or _BLANK.fullmatch(line):
                continue
            elif header := header_of(line):
                yield run
                run = []
                self._begin(header)
            else:
                run.append(line)
        yield run

    def _begin(self, header: Header) -> None:
        self._restarted |= self._rows_under_header > 1  # some scripts write a header for every row
        self._rows_under_header = 0
        if not self._table or header != self._table.header:
            self._table = Table(header, self._interval_s, self._notes)
            self._tables += 1
            if self._tables > MAX_TABLES:
                raise UnreadableLogError(f"changes its header over {MAX_TABLES:,} times; is it damaged?")

    def _add(self, rows: Rows) -> None:
        """The uptime shows a reboot, and tells a step of the board's clock from a pause."""
        block, longest_s = rows.readings, silence_limit_s(self.period_s)
        for row, (stamp, uptime) in enumerate(zip(rows.stamps, rows.uptimes, strict=True)):
            passed_s = uptime - self._uptime
            step_s = stamp - self._stamp - passed_s
            if passed_s < 0 or self._restarted:
                block.breaks[row] = "new_run"
                if stamp == self._first_stamp:  # a copy, whose clock has yet to take those steps
                    self._stepped_s = 0.0
            elif passed_s <= longest_s and abs(step_s) > CLOCK_JUMP_S:
                block.breaks[row] = "clock_jump"
                self._stepped_s += round(step_s)
            block.time_s.append(uptime if isnan(stamp) else stamp - self._stepped_s)
            self.needs_interval |= isnan(block.time_s[-1])
            self._stamp, self._uptime, self._restarted = stamp, uptime, False
        if self._first_stamp is None and rows.stamps:
            self._first_stamp = rows.stamps[0]
        block.timestamp = array("d", rows.stamps)
        self._marks.extend([0.0 if isnan(uptime) else uptime for uptime in rows.uptimes])
        self._rows_under_header += len(block)
        check_columns(self._waiting.columns.keys() | block.columns.keys())
        self._waiting.extend(block)

    def _release(self, count: int) -> Timeline:
        waiting = self._waiting
        if count <= 0 and len(waiting):
            return Timeline()
        if not len(waiting):
            self._waiting = Timeline()
            return waiting
        kept = self._without_repeats(count)
        block, self._waiting = _taken(waiting, kept), waiting.slice(count, len(waiting))
        del self._marks[:count]
        if count in waiting.breaks:  # a slice has no break before its first row
            self._waiting.breaks[0] = waiting.breaks[count]
        block.skipped_lines = waiting.skipped_lines
        times = self._clock.settle([*block.time_s, *self._waiting.time_s], len(block))
        refined = zip(block.timestamp, block.time_s, times.timestamp, strict=True)
        block.timestamp = array("d", [stamp - steady + precise for stamp, steady, precise in refined])
        block.time_s = array("d", times.time_s)
        block.breaks = times.breaks | block.breaks
        block.fact_changes = [(row, {**facts, **self._overlaps.notes}) for row, facts in block.fact_changes]
        return block

    def _without_repeats(self, count: int) -> list[int]:
        """Of the first waiting rows, those to keep. An uptime alone starts again with each boot."""
        waiting, order = self._waiting, None
        if not all(map(isnan, waiting.timestamp)):
            fresh = bytearray(len(waiting))
            for row, kind in waiting.breaks.items():
                fresh[row] = kind == "new_run"
            ram = waiting.columns.get("ram.used_mib") or waiting.columns.get("ram.used_pct")
            order = self._overlaps.order(waiting.time_s, count, 0, self._marks, fresh, ram)
        return list(range(count)) if order is None else order


def _taken(rows: Timeline, kept: list[int]) -> Timeline:
    """Those rows, in that order."""
    part = Timeline()
    for _, places in groupby(enumerate(kept), lambda pair: pair[1] - pair[0]):
        stretch = [row for _, row in places]
        if stretch[0] in rows.breaks:  # a slice has no break before its first row
            part.breaks[len(part)] = rows.breaks[stretch[0]]
        part.extend(rows.slice(stretch[0], stretch[-1] + 1))
    return part
