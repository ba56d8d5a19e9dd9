"""Turns jtop's CSV into blocks of timed rows."""

import re
from array import array
from collections.abc import Iterator, Sequence
from math import isnan, nan

from jettop.model.timeline import Timeline
from jettop.sources.logs.jtop.header import Header, header_of
from jettop.sources.logs.jtop.table import Rows, Table
from jettop.sources.logs.limits import MAX_TABLES
from jettop.sources.source import CLOCK_JUMP_S, UnreadableLogError, check_columns, silence_limit_s
from jettop.sources.tegrastats.clock import RowClock
from jettop.sources.tegrastats.grammar import clean

_LOOKAHEAD = 256  # rows that wait, to show the clock what comes after the others
_BLANK = re.compile(r'[\s,;|"]*|"?sep=."?[\s,;]*')


class JtopReader:
    """Reads one table, or several that were appended. Rows are timed as those of tegrastats are."""

    def __init__(self, interval_s: float | None) -> None:
        self._interval_s, self.needs_interval = interval_s, False
        self._clock = RowClock(interval_s)
        self._table: Table | None = None
        self._notes: dict[str, str] = {}
        self._waiting = Timeline()  # its `time_s` holds the stamps less every step of the board's clock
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
            if self._table and run:
                self._add(self._table.read(run, may_be_cut=may_be_cut))
            else:
                self._waiting.skipped_lines += len(run)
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
            elif passed_s <= longest_s and abs(step_s) > CLOCK_JUMP_S:
                block.breaks[row] = "clock_jump"
                self._stepped_s += round(step_s)
            block.time_s.append(uptime if isnan(stamp) else stamp - self._stepped_s)
            self.needs_interval |= isnan(block.time_s[-1])
            self._stamp, self._uptime, self._restarted = stamp, uptime, False
        block.timestamp = array("d", rows.stamps)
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
        times = self._clock.settle(waiting.time_s.tolist(), count)
        block, self._waiting = waiting.slice(0, count), waiting.slice(count, len(waiting))
        block.skipped_lines = waiting.skipped_lines
        refined = zip(block.timestamp, block.time_s, times.timestamp, strict=True)
        block.timestamp = array("d", [stamp - steady + precise for stamp, steady, precise in refined])
        block.time_s = array("d", times.time_s)
        block.breaks = times.breaks | {row: kind for row, kind in waiting.breaks.items() if row < count}
        if count in waiting.breaks:  # a slice has no break before its first row
            self._waiting.breaks[0] = waiting.breaks[count]
        return block
