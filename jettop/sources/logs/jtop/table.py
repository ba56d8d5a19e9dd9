"""The lines under one header, as readings, facts and stamps."""

import csv
import re
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import compress
from math import isnan, nan
from typing import NamedTuple

from jettop.model import facts as fact
from jettop.model.facts import Facts
from jettop.model.timeline import Timeline
from jettop.model.units import printable
from jettop.model.work import listed
from jettop.sources.logs.jtop import columns, dates, numbers
from jettop.sources.logs.jtop.header import TIME, Header
from jettop.sources.source import UnreadableLogError, check_columns
from jettop.sources.tegrastats.clock import DEFAULT_PERIOD_S

_LOCKED = {"ON": "yes", "OFF": "no"}
_LONGEST_MODE = 60
_FIRST_ROWS = 100
_CELLS_KEPT = 2048  # cells repeat, so the readings of so many are remembered for each column
_INDEX = re.compile(r"|Unnamed: \d+|index")  # what pandas calls its row numbers

Cells = Mapping[str, Sequence[str]]  # by heading


class Rows(NamedTuple):
    """Rows that are yet to be timed, with their two clocks in seconds. NaN is not known."""

    readings: Timeline
    stamps: list[float]
    uptimes: list[float]


class Table:
    """Settles from its first rows what the columns and the dates mean. It adds to `notes`, by topic."""

    def __init__(self, header: Header, interval_s: float | None, notes: dict[str, str]) -> None:
        check_columns(header.names)
        self.header = header
        self._interval_s, self._notes = interval_s, notes
        self._places = {name: header.names.index(name) for name in header.known}
        self._time = next((name for name in self._places if re.fullmatch(TIME, name)), None)
        self._width = len(header.names)
        self._columns: dict[columns.Column, Callable[[str], float]] = {}  # each with the reader of its cells
        self._parse_time: dates.Parse | None = None
        self._has_uptime = False
        self._mark = "."
        self._facts: Facts = {fact.FORMAT: "jtop"}
        self._last_cell: str | None = None
        if others := [
            name for name in header.names if name not in self._places and not _INDEX.fullmatch(name)
        ]:
            notes["others"] = f"Columns that jtop does not write were left out: {listed(others)}."

    @property
    def is_settled(self) -> bool:
        return bool(self._columns)

    def read(self, lines: list[str], *, may_be_cut: bool) -> Rows:
        """`may_be_cut` says that the last line has no newline."""
        split = list(self._split(lines))
        rows = [row for row in split if len(row) == self._width or self._is_padded(row)]
        if may_be_cut and rows and rows[-1] is split[-1]:
            self._doubt_last_cell(rows)
        found = self._decode(rows)
        found.readings.skipped_lines = len(lines) - len(found.stamps)
        return found

    def _split(self, lines: list[str]) -> Iterator[list[str]]:
        # A line that was cut inside its quotes would swallow those after it.
        whole = (line for line in lines if not line.count('"') % 2)
        rows = csv.reader(whole, delimiter=self.header.delimiter, skipinitialspace=True)
        while True:
            try:
                yield from rows
                return
            except csv.Error:  # a cell of over 128 KiB
                continue

    def _is_padded(self, row: list[str]) -> bool:
        """Its length differs from the header's only by empty cells."""
        if any(row[self._width :]) or any(self.header.names[len(row) :]):
            return False
        row[:] = (row + [""] * self._width)[: self._width]
        return True

    def _doubt_last_cell(self, rows: list[list[str]]) -> None:
        """It may have lost its end, unless the row before has the same."""
        before = rows[-2][-1] if len(rows) > 1 else self._last_cell
        if before not in (None, rows[-1][-1]):
            rows[-1][-1] = ""

    def _decode(self, rows: list[list[str]]) -> Rows:
        block = Timeline()
        if not rows:
            return Rows(block, [], [])
        self._last_cell = rows[-1][-1]
        by_place = list(zip(*rows, strict=True))
        cells: Cells = {name: by_place[place] for name, place in self._places.items()}
        if not self.is_settled:
            self._choose_clock(cells)
        stamps = uptimes = [nan] * len(rows)
        if "uptime" in cells:
            uptimes = list(map(dates.uptime_s, cells["uptime"]))
        if self._time and self._parse_time:
            stamps = list(map(self._parse_time, cells[self._time]))
        if not all(kept := self._are_samples(cells, stamps if self._parse_time else uptimes)):
            stamps, uptimes = list(compress(stamps, kept)), list(compress(uptimes, kept))
            cells = {name: list(compress(column, kept)) for name, column in cells.items()}
        if stamps:
            self._columns = self._columns or {
                each: lru_cache(_CELLS_KEPT)(partial(self._number, each))
                for each in self._choose_columns(cells)
            }
            for column, number in self._columns.items():
                block.columns[column.metric] = array("f", list(map(number, cells[column.heading])))
            block.drop_blank(list(block.columns))
            block.fact_changes = list(self._fact_changes(cells, len(stamps)))
        return Rows(block, stamps, uptimes)

    def _are_samples(self, cells: Cells, times: list[float]) -> list[bool]:
        """A row of units or of averages has no time. In a table without times, a sample has some number."""
        if self._parse_time or self._has_uptime:
            return [not isnan(time) for time in times]
        return [any(cell[:1].isdigit() for cell in row) for row in zip(*cells.values(), strict=True)]

    def _choose_columns(self, cells: Cells) -> list[columns.Column]:
        different = (cell for column in cells.values() for cell in {*column})
        self._mark = numbers.decimal_mark(different, self.header.delimiter)
        first = {
            name: [numbers.plain(cell, self._mark) for cell in column[:_FIRST_ROWS]]
            for name, column in cells.items()
        }
        if not (chosen := columns.columns_of(first)):
            raise UnreadableLogError(f"is a table of jtop's, but {listed(cells)} give no reading")
        if columns.power_is_in_doubt(cells):
            self._notes["power"] = columns.POWER_IN_DOUBT
        return chosen

    def _choose_clock(self, cells: Cells) -> None:
        self._has_uptime = not all(map(isnan, map(dates.uptime_s, cells.get("uptime", ()))))
        try:
            self._parse_time = dates.parser_for(cells[self._time]) if self._time else None
        except dates.UnusableDatesError as error:
            if not (self._has_uptime or self._interval_s):
                raise UnreadableLogError(
                    f"has times that cannot be used: {error}. A spreadsheet may have rewritten them.\n"
                    "Use jtop's own file, save them as yyyy-mm-dd hh:mm:ss, or give --interval."
                ) from None
            clock = "their uptime" if self._has_uptime else "--interval"
            note = f"Rows are timed by {clock}, and have no dates: {error}"
            self._facts = {**self._facts, fact.time_note("dates"): note}
        if not (self._parse_time or self._has_uptime):
            assumed = {} if self._interval_s else {fact.ASSUMED_PERIOD_S: f"{DEFAULT_PERIOD_S:g}"}
            self._facts = {**self._facts, fact.UNSTAMPED: "yes", **assumed}

    def _number(self, column: columns.Column, cell: str) -> float:
        try:
            return column.convert(numbers.plain(cell, self._mark))
        except ValueError:
            if "cells" not in self._notes and not numbers.is_blank(cell):
                example = f"{cell[:40]!r} under {column.heading}"
                self._notes["cells"] = (
                    f"Cells that jtop cannot have written were left out, such as {example}."
                )
            return nan

    def _fact_changes(self, cells: Cells, count: int) -> Iterator[tuple[int, Facts]]:
        """An empty cell changes nothing."""
        blank, latest = [""] * count, None
        for row, said in enumerate(
            zip(cells.get("nvp model", blank), cells.get("jetson_clocks", blank), strict=True)
        ):
            if said != latest:
                mode, locked = latest = said
                news = {
                    fact.POWER_MODE: None
                    if numbers.is_blank(mode)
                    else printable(mode.strip()[:_LONGEST_MODE]),
                    fact.CLOCKS_LOCKED: _LOCKED.get(locked.strip().upper()),
                }
                self._facts = {**self._facts, **{name: text for name, text in news.items() if text}}
                yield row, self._facts
