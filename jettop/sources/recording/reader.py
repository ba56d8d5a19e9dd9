"""Reads a recording, a block of lines at a time."""

from __future__ import annotations

import re
from array import array
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from math import nan
from zlib import crc32

import msgspec

from jettop.model.boots import Edge, downtime_s
from jettop.model.errors import JettopError
from jettop.model.facts import Facts
from jettop.model.sample import Break
from jettop.model.timeline import Timeline, packed
from jettop.model.work import FIGURES, Workload
from jettop.sources.recording import writer_id
from jettop.sources.recording.format import (
    CHANGE,
    CLEAN,
    FULL,
    LONGEST_S,
    SEAL_BYTES,
    TITLE,
    VERSION,
    WORK,
    Statement,
    check,
    work_names,
)
from jettop.sources.source import MAX_COLUMNS
from jettop.workloads.old_recordings import Converter

_FULL_STATEMENT = re.compile(rb"^=\{.*\} [0-9a-f]{8}\r?$", re.MULTILINE)
_STATEMENT = msgspec.json.Decoder(Statement)
# Joined by commas, rows are a JSON array, which msgspec decodes faster than NumPy reads text.
_NUMBERS = msgspec.json.Decoder(list[float], strict=False)  # lax, so that "nan" is a number
_MOST_WORK_AT_ONCE = 2**20  # one for each byte of a block's lines


@dataclass
class RowGroup:
    """Rows with the same columns, gathered so that one call decodes all of their numbers.

    Facts, epochs and breaks are kept by the row that they come before, which may be yet to come.
    """

    fixed: dict[str, float] = field(default_factory=dict)
    vary: list[str] = field(default_factory=list)
    facts: dict[int, Facts] = field(default_factory=lambda: {0: {}})
    epochs: dict[int, float] = field(default_factory=lambda: {0: nan})
    breaks: dict[int, Break] = field(default_factory=dict)
    workloads: list[Workload] = field(default_factory=list)
    rows: list[bytes] = field(default_factory=list)

    @property
    def latest_facts(self) -> Facts:
        return next(reversed(self.facts.values()))

    def mark_break(self, kind: Break) -> None:
        self.breaks.setdefault(len(self.rows), kind)

    def successor(self) -> RowGroup:
        """An empty group in the state that this one ends in."""
        epoch, waiting = next(reversed(self.epochs.values())), self.breaks.get(len(self.rows))
        breaks = {0: waiting} if waiting else {}
        return RowGroup(self.fixed, self.vary, {0: self.latest_facts}, {0: epoch}, breaks, self.workloads)

    def decode(self) -> Timeline:
        """With times as the file has them. Raises ValueError or OverflowError if a row is malformed."""
        count, width = len(self.rows), len(self.vary) + 1
        text = b",".join(self.rows)
        numbers = _NUMBERS.decode(b"[%s]" % (text.replace(b"nan", b'"nan"') if b"n" in text else text))
        times = numbers[::width]
        if len(numbers) != count * width or not (0 <= min(times) <= max(times) <= LONGEST_S):
            raise ValueError("the rows do not fit their statement")
        cells = packed("f", numbers)
        part = Timeline()
        part.time_s = array("d", times if times == sorted(times) else accumulate(times, max))
        for (start, epoch), (stop, _) in pairwise([*self.epochs.items(), (count, nan)]):
            part.timestamp.extend([epoch + time_s for time_s in times[start:stop]])
        part.columns = {name: array("f", [value]) * count for name, value in self.fixed.items()}
        part.columns.update({name: cells[place::width] for place, name in enumerate(self.vary, 1)})
        part.fact_changes = [(row, facts) for row, facts in self.facts.items() if row < count]
        part.breaks = {row: kind for row, kind in self.breaks.items() if row < count}
        self._decode_work(part, numbers)
        return part

    def _decode_work(self, part: Timeline, numbers: list[float]) -> None:
        """Counts are taken from the numbers as they were written, since a column would round them."""
        count, each = len(self.rows), len(self.workloads)
        part.columns = {name: column for name, column in part.columns.items() if not name.startswith(WORK)}
        figures = defaultdict[str, list[float]](lambda: [nan] * (count * each))
        for place in range(each):
            for figure, name in zip(FIGURES, work_names(place), strict=True):
                if name in self.vary:
                    figures[figure][place::each] = numbers[self.vary.index(name) + 1 :: len(self.vary) + 1]
                elif name in self.fixed or figure.endswith("_s"):
                    figures[figure][place::each] = [self.fixed.get(name, nan)] * count
        if each:
            part.work.add_columns(self.workloads * count, sorted([*range(count)] * each), **figures)


def is_recording(head: bytes) -> bool:
    """True also for one that has lost its beginning, as long as a full statement is in sight."""
    return bool(TITLE.match(head) or _FULL_STATEMENT.search(head))


class RecordingReader:
    """Reads one recording, or several joined by `cat`. Times start at 0, and carry on from block to block."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._seed = 0
        self._group = RowGroup()
        self._block = Timeline()
        self._columns: set[str] = set()
        self._last_s: float | None = None  # the time of the last row, as its file has it
        self._shift_s = 0.0  # from the file's times to ours
        self._step_s = 1.0
        self._restarted = False
        self._edge = Edge(nan, {})  # the last row
        self._writer: str | None = None  # of the latest full statement
        self._clean: bool | None = None  # how the run ends, if nothing follows its last row
        self._converter = Converter()

    def read(self, lines: bytes) -> Timeline:
        self._block = Timeline()
        rows, seed = self._group.rows, self._seed
        for line in lines.splitlines():
            body = line[:-SEAL_BYTES]
            if line == b"%s %08x" % (body, crc32(body, seed)) and body[:1].isdigit():
                rows.append(body)
            elif line:
                if not self._take_statement(line):
                    self._take_title(line)
                rows, seed = self._group.rows, self._seed
        self._finish_group()
        return self._block

    def finish(self) -> Timeline:
        """At the end of the input: a block without rows, which says how the recorder ended, if it has."""
        block = Timeline()
        grows = self._writer and writer_id.may_be_running(self._writer, self._edge.timestamp, self._step_s)
        if self._clean is not None and not grows:
            block.endings[0] = self._clean
        return block

    def _take_statement(self, line: bytes) -> bool:
        mark, body = line[:1], line[:-SEAL_BYTES]
        checksum = crc32(body, 0 if mark == FULL else self._seed)
        if mark not in (FULL, CHANGE) or line != b"%s %08x" % (body, checksum):
            return False
        try:
            statement = _STATEMENT.decode(body[1:])
            check(statement)
        except (msgspec.MsgspecError, ValueError, RecursionError):
            return False
        if mark == FULL:
            self._start_over(statement)
        self._amend(statement)
        self._seed = checksum
        return True

    def _take_title(self, line: bytes) -> None:
        """Any other line is damage, and whatever it held is lost."""
        title = TITLE.search(line)  # it follows a cut line directly, where files have been joined
        if title and int(title[1]) > VERSION:
            raise JettopError(
                f"{self._name} is a recording in format {int(title[1])}, and this jettop reads up to "
                f"format {VERSION}; upgrade jettop to open it"
            )
        if not title or title.start():
            self._block.skipped_lines += 1
            self._group.mark_break("gap")

    def _start_over(self, statement: Statement) -> None:
        self._finish_group()
        self._group = RowGroup()
        self._restarted |= statement.previous is None
        self._writer = statement.writer
        if statement.end:
            self._clean = statement.end == CLEAN or None
        if statement.previous != self._last_s:
            self._group.mark_break(statement.after or "gap")

    def _amend(self, statement: Statement) -> None:
        if statement.fixed or statement.vary or statement.work is not None:
            self._finish_group()
            self._group.workloads = self._group.workloads if statement.work is None else statement.work
            self._group.fixed = {**self._group.fixed, **statement.fixed}
            self._group.vary = [*self._group.vary, *statement.vary]
            self._columns.update(statement.fixed, statement.vary)
        group, row = self._group, len(self._group.rows)
        if statement.facts:
            merged = {**group.latest_facts, **statement.facts}
            group.facts[row] = {name: text for name, text in merged.items() if text is not None}
        if statement.epoch is not msgspec.UNSET:
            group.epochs[row] = nan if statement.epoch is None else statement.epoch
        if statement.after:
            group.mark_break(statement.after)
        if max(map(len, (self._columns, group.vary, group.latest_facts, group.workloads))) > MAX_COLUMNS:
            raise JettopError(f"{self._name} names more than {MAX_COLUMNS} readings or facts; no board does")

    def _finish_group(self) -> None:
        group, self._group = self._group, self._group.successor()
        if not group.rows:
            return
        if len(self._block.work) + len(group.rows) * len(group.workloads) > _MOST_WORK_AT_ONCE:
            raise JettopError(f"{self._name} has more records of work than its text can hold; is it damaged?")
        try:
            part = group.decode()
        except (msgspec.MsgspecError, ValueError, OverflowError):
            self._block.skipped_lines += len(group.rows)
            self._group.mark_break("gap")
        else:
            self._carry_time_on(part)
            self._converter.convert(part)
            self._block.extend(part)

    def _carry_time_on(self, part: Timeline) -> None:
        times = part.time_s
        if self._last_s is None:
            self._shift_s = -times[0]
            part.breaks.pop(0, None)
        elif self._restarted or times[0] < self._last_s:
            down_s = downtime_s(self._edge, Edge.at(part, 0))
            self._shift_s += self._last_s + (down_s if down_s > 0 else self._step_s) - times[0]
            part.breaks[0] = "new_run"
            part.endings = {} if self._clean is None else {0: self._clean}
        self._edge, self._clean = Edge.at(part, len(part) - 1), False if self._writer else None
        if len(times) > 1 and len(times) - 1 not in part.breaks:
            self._step_s = times[-1] - times[-2]
        self._last_s, self._restarted = times[-1], False
        if self._shift_s:
            part.time_s = array("d", [round(time_s + self._shift_s, 4) for time_s in times])
