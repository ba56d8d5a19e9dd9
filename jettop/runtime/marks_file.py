"""Reads `--marks`: rows of name, start and end, as a program wrote them or a spreadsheet saved them."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from math import isclose, isnan
from typing import NamedTuple

import numpy as np

from jettop.analysis.board_clock import DAY_S
from jettop.analysis.columns import view
from jettop.analysis.phases.marks import Marks
from jettop.analysis.time_range import Moment, of_number, parse_moment, span_words, times_of
from jettop.model.errors import JettopError, MisuseError
from jettop.model.saved_files import as_text
from jettop.model.timeline import Timeline
from jettop.model.units import counted
from jettop.sources.logs.jtop import dates, numbers
from jettop.sources.tegrastats.dates import date_of
from jettop.sources.tegrastats.marks import LONGEST_NAME, MAX_PHASES
from jettop.sources.tegrastats.stamps import NO_ZONE

_MAX_MIB = 32
_FIRST_ROWS = 50
_FORM = "rows of name,start,end"
_NAME = re.compile(r"(?i)name|phase|label")
_START = re.compile(r"(?i)(?:\w+[ _])?(?:start|begin|from)")
_END = re.compile(r"(?i)(?:\w+[ _])?(?:end|stop|finish|until|to\b)")
_LENGTH = re.compile(r"(?i)dur|length|elapsed|latency")
_TOTAL = re.compile(r"(?i)(?:grand )?(?:totals?|sum|summe|gesamt)\b")
_UNIT = re.compile(r"[\W_](ms|us|ns|min)\W*$")
_UNITS_S = {"ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0}
_SHORTENED = re.compile(r"\d[.,]?\d{0,8}[eE]\+?(09|1\d)")  # an epoch time, as a narrow column shows it
_TO_THE_MINUTE = re.compile(r"\d+[-/.]\d+[-/.]\d+ +\d\d?:\d\d(?: ?[AP]M)?")
_DAYS = re.compile(r"\d{5}\.\d+")  # a spreadsheet's date, in a cell that has lost its format
_SLACK_S = 1.0  # most stamps are whole seconds

Row = tuple[int, Sequence[str]]  # its line, and its cells


class MarksTable(NamedTuple):
    """Marks as they were written. They are read before their log, so that a bad file is refused at once."""

    source: str
    lines: Sequence[int]
    names: Sequence[str]
    cells: Sequence[str]  # the starts, then the ends
    decimal_mark: str = "."
    unit_s: float = 1.0  # of offsets


def marks_table(
    marks: str | os.PathLike[str] | Iterable[Iterable[object]] | None, mark_lines: str | None
) -> MarksTable | None:
    """From a file, or from a program's rows, whose times are numbers, texts or datetimes."""
    if marks is None:
        return None
    if mark_lines is not None:
        raise MisuseError("--marks and --mark-lines both give the phases; use one")
    if isinstance(marks, str | os.PathLike):
        return _read(marks)
    rows = ([("" if cell is None else str(cell)) for cell in row] or [""] for row in marks)
    return _table("marks", enumerate(rows, 1), ",")


def _read(path: str | os.PathLike[str]) -> MarksTable:
    try:
        with open(path, "rb") as file:
            content = file.read((_MAX_MIB << 20) + 1)
    except OSError as error:
        raise JettopError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > _MAX_MIB << 20:
        raise JettopError(f"{path}: a marks file may be {_MAX_MIB} MiB at most")
    if "\0" in (text := as_text(content)):
        raise JettopError(f"{path}: this is a workbook or another binary file; save it as CSV, with {_FORM}")
    try:
        delimiter = max(";\t,|", key=lambda each: _count_times(_rows(text[: 2**14], each)))
        return _table(str(path), _rows(text, delimiter), delimiter)
    except csv.Error as error:
        raise JettopError(f"{path}: this is not CSV ({error})") from None


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        if any(cells := list(map(str.strip, row))):
            yield reader.line_num, cells


def _count_times(rows: Iterable[Row]) -> int:
    """A wrong delimiter leaves cells whole, or cuts them at a decimal comma."""
    cells = (cell for _, row in islice(rows, _FIRST_ROWS) for cell in row[1:])
    return sum(bool(re.search(r"\d", cell) and not re.search(r"[;\t|]", cell)) for cell in cells)


def _table(source: str, every_row: Iterable[Row], delimiter: str) -> MarksTable:
    rows = list(islice(every_row, MAX_PHASES + _FIRST_ROWS + 1))
    above, headings, places = _header(source, [cells for _, cells in rows[:_FIRST_ROWS]])
    rows = [row for row in rows[above:] if row[1] != headings and not _is_comment(row[1])]
    if len(rows) > MAX_PHASES:
        raise JettopError(f"{source}: it has over {MAX_PHASES:,} phases, the most that jettop reads")
    if not rows:
        raise JettopError(f"{source}: it has no phases; write {_FORM}")
    names, starts, ends = ([row[place] if place < len(row) else "" for _, row in rows] for place in places)
    mark = numbers.decimal_mark(starts[:_FIRST_ROWS] + ends[:_FIRST_ROWS], delimiter)
    if len(rows) > 1 and _TOTAL.match(names[-1]) and _ends_in_sums(starts, ends, mark):
        del rows[-1], names[-1], starts[-1], ends[-1]
    if "" in starts:
        raise JettopError(f"{source}, line {rows[starts.index('')][0]}: there is no start; write {_FORM}")
    unit = _UNIT.search(headings[places[1]]) if headings else None
    return MarksTable(
        source,
        [line for line, _ in rows],
        [name[:LONGEST_NAME] or "unnamed" for name in names],
        starts + ends,
        mark,
        _UNITS_S[unit[1]] if unit else 1.0,
    )


def _ends_in_sums(starts: Sequence[str], ends: Sequence[str], mark: str) -> bool:
    """Whether the last row is a spreadsheet's totals: it adds up the times above it, or has none."""
    try:
        columns = [[float(numbers.plain(cell, mark) or 0) for cell in cells] for cells in (starts, ends)]
    except ValueError:
        return not starts[-1]
    return not starts[-1] or all(isclose(sum(above), last, rel_tol=1e-4) for *above, last in columns)


def _is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith("#") and not any(cell[:1].isdigit() for cell in cells[1:])


def _header(source: str, rows: list[Sequence[str]]) -> tuple[int, Sequence[str], Sequence[int]]:
    """The count of rows above the phases, the headings, and the places of the name, the start and the end."""
    for above, cells in enumerate(rows, 1):
        name, start, end = (
            [n for n, cell in enumerate(cells) if it.match(cell)] for it in (_NAME, _START, _END)
        )
        if start and sum(map(bool, cells)) > 1 and not any(cell[:1].isdigit() for cell in cells):
            if not end and any(map(_LENGTH.match, cells)):
                raise JettopError(f"{source}: it gives lengths, and no column is headed 'end'; write {_FORM}")
            times = start[0], end[0] if end else start[0] + 1
            others = [n for n, cell in enumerate(cells) if cell and n not in times]
            return above, cells, (next(iter(name + others), len(cells)), *times)
    # Titles, and headings in other words, have no time beside them.
    has_time = [any(re.search(r"^[-+.]?\d|\d:\d\d:\d", cell) for cell in cells[1:]) for cells in rows]
    return has_time.index(True) if any(has_time) else len(rows), (), (0, 1, 2)


def place_marks(table: MarksTable, timeline: Timeline) -> Marks:
    """An empty end is the next start, or the end of the log."""
    count, (first_s, last_s) = len(table.names), view(timeline.time_s)[[0, -1]]
    filled = np.flatnonzero(list(map(bool, table.cells)))
    moments = _moments(table, filled.tolist(), timeline)
    edges_s = np.full((2, count), np.nan)
    try:
        edges_s.flat[filled], notes = times_of(timeline, moments)
    except JettopError as error:
        raise JettopError(f"cannot place the phases of {table.source}: {error}") from None
    if (backwards := edges_s[1] < edges_s[0]).any():
        place = int(backwards.argmax())
        start, end = table.cells[place], table.cells[count + place]
        raise JettopError(f"{_at(table, place)}: it ends at {end!r}, before its start at {start!r}")
    order = np.lexsort((-edges_s[1], edges_s[0]))  # of two that start together, the shorter is the inner
    starts, ends = edges_s = edges_s[:, order]
    np.copyto(ends, np.append(starts[1:], max(last_s, starts[-1])), where=np.isnan(ends))

    outside = (
        (ends <= first_s) & (starts < first_s) | (starts >= last_s) & (ends > last_s) | (starts > last_s)
    )
    if outside.all():
        raise JettopError(
            f"no phase of {table.source} lies in it. The first starts at {table.cells[order[0]]!r}, "
            f"and the log {span_words(timeline)}"
        )
    cut = ~outside & ((starts < first_s - _SLACK_S) | (ends > last_s + _SLACK_S))
    for which, what in (
        (outside, "Outside the log, and left out"),
        (cut, "Partly outside the log, and cut to it"),
    ):
        if which.any():
            notes.append(f"{what}: {counted(int(which.sum()), 'phase')} of {table.source}.")
    return Marks([table.names[place] for place in order.tolist()], edges_s, edges_s, tuple(notes))


def _at(table: MarksTable, place: int) -> str:
    return f"{table.source}, line {table.lines[place % len(table.lines)]}"


def _moments(table: MarksTable, places: list[int], timeline: Timeline) -> list[Moment]:
    """Where a date can be read in two ways, the days of the log decide."""
    stamps = view(timeline.timestamp)
    earliest, latest = float(np.fmin.reduce(stamps)) - DAY_S, float(np.fmax.reduce(stamps)) + DAY_S
    written = (numbers.plain(table.cells[place], table.decimal_mark) for place in places)
    counts_days = all(
        ":" in cell or (_DAYS.fullmatch(cell) and earliest <= _of_days(float(cell)) <= latest)
        for cell in written
    )
    reader = _CellReader(table, earliest, latest, counts_days)
    moments = []
    for place in places:
        try:
            moments.append(reader.read(table.cells[place]))
        except MisuseError as error:
            raise JettopError(f"{_at(table, place)}: {error}") from None
    return moments


def _of_days(days: float) -> float:
    return (days - dates.DAYS_FROM_1900_TO_1970) * DAY_S


class _CellReader(NamedTuple):
    """Reads what `--from` takes, and the numbers and dates of a spreadsheet."""

    table: MarksTable
    earliest: float
    latest: float
    counts_days: bool

    def read(self, cell: str) -> Moment:
        if _SHORTENED.fullmatch(cell) or _TO_THE_MINUTE.fullmatch(cell):
            raise MisuseError(
                f"{cell!r} has lost its seconds, as when a spreadsheet saves only what a column shows. "
                "Format the column as a plain number, or as yyyy-mm-dd hh:mm:ss.000"
            )
        if ":" not in cell:
            return self._number(cell)
        try:
            return parse_moment(cell)
        except MisuseError:
            return self._date(cell)

    def _number(self, cell: str) -> Moment:
        try:
            number = float(numbers.plain(cell, self.table.decimal_mark))
        except ValueError:
            return parse_moment(cell)
        if self.counts_days:
            return Moment(cell, "date", round(_of_days(number), 3))
        return of_number(cell, number, self.table.unit_s)

    def _date(self, cell: str) -> Moment:
        readings = {date for first in (False, True) if not isnan(date := dates.written(cell, first))}
        if not readings:
            if (date_line := date_of(cell.encode())) and date_line.stamp > 0:  # its month may be a word
                return Moment(cell, "date" if date_line.zone == NO_ZONE else "epoch", date_line.stamp)
            return parse_moment(cell)  # which says what it takes
        in_log = [date for date in readings if self.earliest <= date <= self.latest]
        if len(in_log) > 1:
            raise MisuseError(f"{cell!r} may have the day or the month first; write it as yyyy-mm-dd")
        return Moment(cell, "date", min(in_log or readings, key=lambda date: abs(date - self.earliest)))
