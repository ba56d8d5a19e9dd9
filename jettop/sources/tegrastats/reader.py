"""Turns tegrastats text into blocks of timed rows."""

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import compress
from math import inf, isfinite, isnan, nan
from operator import ne

from jettop.model import facts as fact
from jettop.model.facts import Facts
from jettop.model.timeline import Timeline, packed
from jettop.sources.source import check_columns
from jettop.sources.tegrastats.agreement import StampChooser
from jettop.sources.tegrastats.clock import (
    DEFAULT_PERIOD_S,
    RestartFinder,
    RowClock,
    RowTimes,
    is_constant,
    unstamped_runs,
)
from jettop.sources.tegrastats.dates import date_of
from jettop.sources.tegrastats.grammar import (
    Dialect,
    UntimedRows,
    clean,
    complete,
    may_hold_samples,
    parse_each,
)
from jettop.sources.tegrastats.marks import LineMarks
from jettop.sources.tegrastats.overlaps import Overlaps
from jettop.sources.tegrastats.stamps import EARLIEST_DATED, NO_ZONE

# Rows are timed in windows that are counted in rows, so it does not matter where the text was cut.
_FIRST_WINDOW = 384
_WINDOW = 4096
_LOOKAHEAD = 256  # rows at the end of a window that wait for the next one
_DATE_LOOKAHEAD = 2**14  # rows after a date wait this long for the next, which gives their period
_MOST_ROWS_A_SECOND = 250  # tegrastats manages 140; a stamp that stands for longer has stopped
_MOST_LIVE_ROWS = 32  # more at once are a backlog, whose arrival says nothing about its times
_LEAST_LIVE_PERIOD_S = 0.004
_HEADER_BYTES = 2**14  # of text without samples, the end is searched for a date
_LEAST_BULK_BYTES = 2**15  # less is parsed faster row by row


class TegrastatsReader:
    """Turns lines into timed rows. It holds rows back until it has seen what follows, or until `flush`."""

    def __init__(self, interval_s: float | None = None, marks: LineMarks | None = None) -> None:
        self._interval_s, self._marks, self.needs_interval = interval_s, marks, False
        self._chooser = StampChooser(interval_s)
        self._overlaps = Overlaps()
        self._clock = RowClock(interval_s)
        self._parsed = UntimedRows()  # rows go from here, once each has one stamp,
        self._waiting = UntimedRows()  # to here, until they have times
        self._window = _FIRST_WINDOW
        self._last_line = b""
        self._restarts = RestartFinder()
        self._rows_seen = 0

    @property
    def period_s(self) -> float:
        return self._clock.period_s

    @property
    def holds_rows(self) -> bool:
        return bool(len(self._parsed) or len(self._waiting))

    def read(self, lines: bytes, *, bulk: bool = False) -> Timeline:
        """Takes whole lines; only the last of a log may lack its newline. `bulk` allows the use of NumPy."""
        parsed = _parse(self._whole(clean(lines)), bulk)
        if self._marks:
            self._marks.search(parsed)
        self._rows_seen += len(parsed)
        self._parsed.extend(parsed)
        check_columns(self._parsed.readings.columns)
        block = Timeline()
        while len(self._parsed) >= (seen := self._window + self._lookahead()):
            self._choose_stamps(self._window, seen)
            block = _joined(block, self._settle_windows())
        return block

    def flush(self, waited_s: float | None = None) -> Timeline:
        """The rows held back: at the end, or live, when `waited_s` is the time since those before."""
        count = len(self._parsed)
        if waited_s is None or len(self._waiting) or not self._came_live(count, waited_s):
            self._choose_stamps(count, count)
            block, count = self._settle_windows(), len(self._waiting)
            block = _joined(block, self._release(self._clock.settle(self._stamps(count), count)))
            if waited_s is None:
                self._overlaps = Overlaps()  # frees the rows that it remembers, for the analysis to use
            return block
        self._choose_stamps(count, count, arrival_s=waited_s / count)
        stamps = self._waiting.stamps.tolist()
        return self._release(self._clock.arrive(stamps, waited_s) if stamps else RowTimes(), live=True)

    def _lookahead(self) -> int:
        rows = self._parsed
        dated = self._chooser.follows_a_date or next(iter(rows.dates), inf) < self._window
        return _DATE_LOOKAHEAD if dated and any(map(isnan, rows.stamps[: self._window])) else _LOOKAHEAD

    def _choose_stamps(self, count: int, seen: int, arrival_s: float | None = None) -> None:
        """Move on `count` parsed rows, less any that repeat a time. Dates are known up to row `seen`."""
        parsed, rows = self._parsed, self._parsed.head(count + _LOOKAHEAD)
        rows.dates = {row: date for row, date in parsed.dates.items() if row <= seen}
        self._chooser.choose(rows, count, arrival_s)
        ram = parsed.readings.columns.get("ram.used_mib")
        lacks_rails = is_constant(rows.average_mw) and not any(rows.average_mw[:1])
        marks = ram if lacks_rails else rows.average_mw
        order = self._overlaps.order(rows.stamps, count, len(self._waiting), marks, rows.at_average, ram)
        self._parsed = parsed.split(count)
        parsed.stamps, parsed.zones, parsed.assumed = (
            rows.stamps[:count],
            rows.zones[:count],
            rows.assumed[:count],
        )
        self._waiting.extend(parsed)
        if order is not None:
            self._waiting = self._waiting.take(order)

    def _settle_windows(self) -> Timeline:
        block = Timeline()
        while len(self._waiting) >= self._window:
            stamps = self._stamps(self._window)
            if self._window == _WINDOW or stamps[0] != stamps[-_LOOKAHEAD]:
                block = _joined(block, self._release(self._clock.settle(stamps, _end_of_window(stamps))))
            self._window = _WINDOW
        return block

    def _came_live(self, count: int, waited_s: float) -> bool:
        if count == self._rows_seen:  # nothing came before, so only a lone line can be live
            return count == 1
        return 0 < count <= min(_MOST_LIVE_ROWS, waited_s / _LEAST_LIVE_PERIOD_S)

    def _whole(self, lines: bytes) -> bytes:
        end = lines.rfind(b"\n") + 1
        if latest := lines[max(0, end - 8192) : end].rstrip().rpartition(b"\n")[2]:
            self._last_line = latest
        return lines if end == len(lines) else lines[:end] + complete(lines[end:], self._last_line)

    def _stamps(self, count: int) -> list[float]:
        """The stamps of the first waiting rows, with those that cannot be right repaired or dropped."""
        head = self._waiting.stamps[:count]
        if count > 1 and is_constant(head):
            could_be_real = self._waiting.dialects[0].has_own_stamp and head[0].is_integer()
            if count > _MOST_ROWS_A_SECOND or not could_be_real:
                return [nan] * count
        stamps = head.tolist()
        for start, stop in unstamped_runs(stamps):
            if stop - start == 1 and start > 0 and stop < count:  # one damaged stamp is no break
                stamps[start] = stamps[start - 1]
        return stamps

    def _release(self, times: RowTimes, *, live: bool = False) -> Timeline:
        count, waiting = len(times.time_s), self._waiting
        self._waiting, block = waiting.split(count), waiting.readings
        block.time_s, block.timestamp = packed("d", times.time_s), packed("d", times.timestamp)
        if any(times.timestamp[row] < EARLIEST_DATED for row in times.stretches):
            block.timestamp = packed("d", [nan if at < EARLIEST_DATED else at for at in times.timestamp])
        restarts = self._restarts.find(waiting.average_mw, waiting.at_average)
        for row in sorted({*times.breaks, *restarts}):
            block.breaks[row] = "new_run" if row in restarts else times.breaks[row]
        block.fact_changes = list(self._fact_changes(waiting, times, live))
        if self._marks:
            self._marks.place(block)
        return block

    def _fact_changes(self, waiting: UntimedRows, times: RowTimes, live: bool) -> Iterator[tuple[int, Facts]]:
        latest = None
        notes = tuple((self._chooser.notes | self._overlaps.notes).items())
        columns = waiting.dialects, waiting.zones, waiting.assumed
        stretches = times.stretches if live or isnan(sum(times.timestamp)) else times.stretches[:1]
        rows = {*stretches, *(row for column in columns for row in _changes(column))}
        for row in sorted(rows):
            zone, unstamped = waiting.zones[row], isnan(times.timestamp[row])
            if unstamped:
                zone = NO_ZONE
            elif live and isnan(waiting.stamps[row]):
                zone = time.localtime().tm_gmtoff
            untimed = unstamped or waiting.assumed[row] > 0
            self.needs_interval |= untimed
            assumed = untimed and self._interval_s is None
            facts = _facts(waiting.dialects[row], zone, unstamped, assumed, notes)
            if facts != latest:
                yield row, (latest := facts)


def _parse(lines: bytes, bulk: bool) -> UntimedRows:
    if not may_hold_samples(lines):
        nothing = UntimedRows()
        nothing.fill({}, skipped_lines=sum(map(bool, map(bytes.strip, lines.strip().split(b"\n")))))
        if date := next(filter(None, map(date_of, reversed(lines[-_HEADER_BYTES:].split(b"\n")))), None):
            nothing.dates[0] = date
        nothing.other_lines = _each_line(lines)
        return nothing
    if not bulk or len(lines) < _LEAST_BULK_BYTES:
        return parse_each(lines)
    from jettop.sources.tegrastats.bulk import parse_all

    return parse_all(lines)


def _each_line(lines: bytes) -> Iterator[tuple[int, bytes]]:
    """A generator, so that text which nobody searches is never split."""
    yield from ((0, line) for line in lines.split(b"\n") if line.strip())


@lru_cache
def _facts(
    dialect: Dialect, zone: float, unstamped: bool, period_assumed: bool, notes: tuple[tuple[str, str], ...]
) -> Facts:
    facts = {fact.FORMAT: "tegrastats", **dict(notes)}
    facts |= {fact.why_missing(name): fact.NEEDS_ROOT for name in dialect.needs_root}
    if isfinite(dialect.before_l4t):
        facts[fact.BEFORE_L4T] = f"{dialect.before_l4t:g}"
    if unstamped:
        facts[fact.UNSTAMPED] = "yes"
    if period_assumed:
        facts[fact.ASSUMED_PERIOD_S] = f"{DEFAULT_PERIOD_S:g}"
    if zone != NO_ZONE:
        facts[fact.UTC_OFFSET_S] = str(int(zone))
    return facts


def _changes(values: Sequence[object]) -> Iterable[int]:
    return () if is_constant(values) else compress(range(1, len(values)), map(ne, values[1:], values))


def _end_of_window(stamps: list[float]) -> int:
    """Just after the first row of a second, where the next window can best take over."""
    last = len(stamps) - _LOOKAHEAD
    first_of_second = stamps.index(stamps[last]) if not isnan(stamps[last]) else last
    return first_of_second + 1 if first_of_second > last // 2 else last


def _joined(block: Timeline, later: Timeline) -> Timeline:
    if not len(block):
        later.skipped_lines += block.skipped_lines
        return later
    block.extend(later)
    return block
