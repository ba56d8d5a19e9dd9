"""The table of several boards: its columns, their order, and what fits in its room."""

import re
from collections.abc import Callable, Sequence
from math import inf
from typing import NamedTuple

from jettop.model.metrics import ITEMS_PER_S
from jettop.model.units import format_duration, format_si, printable
from jettop.outputs.wording import noun
from jettop.ui.draw.line import MARGIN, Line, Span, first_fitting, fit, framed, gap, joined, length, wrapped
from jettop.ui.panels import gauge, heat, power, verdict
from jettop.ui.panels.common import spark
from jettop.ui.view_state import ViewState

_HOST_WIDTH = 16  # longer names are shortened before a column is given up
_VERDICT_WIDTH = 26
_SPARK_WIDTH = 20
_WIDTH_FOR_SPARK = 80
_INDENT = 2
_LEAST_CHART_ROWS, _LEAST_CHART_WIDTH = 5, 34  # with the frame
_CHARTS = (gauge.history, power.history, heat.history)


class Board(NamedTuple):
    """One row of the table: a host, and what it shows or why it shows nothing."""

    host: str
    view: ViewState | None  # None until it has answered
    trouble: str

    @property
    def live(self) -> ViewState | None:
        return self.view if self.view and self.view.stale_s is None else None


class Column(NamedTuple):
    """One column of the table, and how to read it from a board."""

    heading: str
    width: int
    text: Callable[[ViewState], str]
    number: Callable[[ViewState], float | None] | None = None  # what it is ordered by, if not its text


def _reading(heading: str, width: int, name: str) -> Column:
    return Column(heading, width, lambda view: view.text(name), lambda view: view.get(name))


def _measured(view: ViewState) -> float | None:
    """Bounds are ordered after every measurement."""
    measured, bound = view.get("flops.measured"), view.get("flops.busy")
    return measured if measured is not None or bound is None else -1 / (1 + bound)


def _achieved(view: ViewState) -> str:
    """Without its brackets, a bound would seem to be compared with the figure to its left."""
    name = view.gauge.headline or "flops.measured"
    return view.text(name) if name == "flops.measured" else f"({view.text(name)})"


def _rate(view: ViewState) -> str:
    per_s, work = view.get(ITEMS_PER_S), view.gauge.work
    if per_s is None:
        return ""
    figure = f"{per_s:.1f}" if per_s < 99.95 else format_si(per_s, "").replace(" ", "")
    return f"{figure}{'+' * bool(work.missed)} {noun(work)}s/s"


def _ram_pct(view: ViewState) -> float | None:
    used, total = view.get("ram.used_mib"), view.get("ram.total_mib")
    return 100 * used / total if used is not None and total else None


HOST = Column("Host", 0, lambda view: "")
_MODULE = Column("Module", 22, lambda view: _shortened(view.module_name, 21))
_MODE = Column("Mode", 12, lambda view: printable(view.setup.mode_name or "–"))
_GPU = _reading("GPU", 5, "gpu.load_pct")
_CPU = _reading("CPU", 5, "cpu.load_pct")
_RAM = Column("RAM", 5, lambda view: "–" if (share := _ram_pct(view)) is None else f"{share:.0f}%", _ram_pct)
_EMC = Column("EMC", 5, lambda view: view.text(view.emc_share), lambda view: view.get(view.emc_share))
_POWER = _reading("Power", 10, "power.total_w")
_TEMP = _reading("Temp", 8, "heat.hottest_c")
_RATE = Column("Rate", 16, _rate, lambda view: view.get(ITEMS_PER_S))
_ACHIEVED = Column("Achieved", 16, _achieved, _measured)
_VERDICT = Column("Verdict", 0, lambda view: view.verdict.title if view.verdict else "")
_BETWEEN = (_MODULE, _MODE, _GPU, _CPU, _RAM, _EMC, _POWER, _TEMP, _RATE, _ACHIEVED)
_FIRST_TO_GO = (_MODULE, _EMC, _MODE, _ACHIEVED, _POWER, _TEMP, _RATE, _RAM, _CPU)
COLUMNS = (HOST, *_BETWEEN, _VERDICT)


def ordered(boards: Sequence[Board], column: Column) -> list[Board]:
    """Numbers from the largest, names as people count (robot2, robot10), and silent boards last."""

    def place(board: Board) -> tuple[bool, float, str]:
        if column is HOST or board.live is None:
            return column is not HOST, 0, ""
        if column.number is None:
            return False, 0, column.text(board.live)
        number = column.number(board.live)
        return False, inf if number is None else -number, ""

    return sorted(
        boards, key=lambda board: (place(board), re.sub(r"\d+", lambda n: n[0].zfill(9), board.host))
    )


class Table:
    """The table laid out for a width, with so many rows for each board.

    With one row, the verdict is the last column. More rows take the verdict, the advice, and then charts.
    """

    def __init__(self, hosts: Sequence[str], width: int, rows_each: int, order: Column) -> None:
        self._width, self._rows_each, self._order = width, rows_each, order
        self._columns = list(_BETWEEN)
        longest = max(6, *map(len, hosts)) + 2
        room = width - _VERDICT_WIDTH * (rows_each == 1) - sum(column.width for column in _BETWEEN)
        for column in _FIRST_TO_GO:
            if column is not order and room < min(_HOST_WIDTH, longest):
                self._columns.remove(column)
                room += column.width
        self._host_width = max(7, min(room, longest))
        left = width - self._host_width - sum(column.width for column in self._columns) - _INDENT
        self._has_spark = left > _WIDTH_FOR_SPARK
        self._verdict_width = left - (_SPARK_WIDTH + 1) * self._has_spark

    def headings(self) -> Line:
        def heading(column: Column) -> Span:
            mark = "▼" if column.number else "▲"
            return (mark + column.heading, "value") if column is self._order else (column.heading, "dim")

        line = [*fit([heading(HOST)], self._host_width), *self._cells(heading)]
        if self._rows_each == 1:
            return line + self._ending([heading(_VERDICT)], [("GPU history", "dim")])
        if self._order is _VERDICT:  # it stands under each host
            return [*fit([heading(_VERDICT)], self._host_width), *self._cells(heading)]
        return line

    def lines(self, board: Board) -> list[Line]:
        """Exactly as many as each board has."""
        host = fit([(_shortened(printable(board.host), self._host_width - 1), "value")], self._host_width)
        view, under = board.live, list[Line]()
        if view is None:
            trouble = _trouble(board)
            if self._rows_each == 1 or len(trouble) <= self._width - self._host_width:
                first = [*host, (trouble, "warn")]
            else:
                first, under = host, wrapped(trouble, "warn", self._width - _INDENT)
        else:
            first = host + self._cells(lambda column: _cell(column, view))
            if self._rows_each == 1:
                past = spark(view, "gpu.load_pct", 100, _SPARK_WIDTH * self._has_spark, "gpu")
                first += self._ending(verdict.line(view, self._verdict_width), past)
            else:
                under = self._details(view, self._width - _INDENT, self._rows_each - 1)
        rest = [[gap(_INDENT), *line] for line in under] + [[]] * self._rows_each
        return [first, *rest[: self._rows_each - 1]]

    def _ending(self, said: Line, past: Line) -> Line:
        return [gap(_INDENT), *fit(said, self._verdict_width), *([gap(1), *past] * self._has_spark)]

    def _details(self, view: ViewState, width: int, rows: int) -> list[Line]:
        """The module and the mode if they have no columns, the verdict, the advice, and charts."""
        about = joined([(each.text(view), "dim")] for each in (_MODULE, _MODE) if each not in self._columns)
        if about and rows > 2:
            words = [about, verdict.line(view, width)]
        else:
            start = [*about, gap(2)] if about else []
            words = [start + verdict.line(view, width - length(start))]
        advice = verdict.advice(view)
        if rows == 1:
            return [first_fitting(width, [*words[0], gap(2), (advice, "gpu")], words[0])]
        words += wrapped(advice, "gpu", width) or [[]]
        return words + _charts(view, width, rows - len(words))

    def _cells(self, span: Callable[[Column], Span]) -> Line:
        line: Line = []
        for column in self._columns:
            text, style = span(column)
            if column.number:
                line.append((text.rjust(column.width), style))
            else:
                line += [*fit([(text, style)], column.width - 1), gap(1)]
        return line


def _charts(view: ViewState, width: int, height: int) -> list[Line]:
    """Work, power and heat side by side, as far as they fit."""
    painters = _CHARTS[: width // _LEAST_CHART_WIDTH]
    if height < _LEAST_CHART_ROWS or not painters:
        return []
    each = width // len(painters)
    boxes = (framed(paint(view, each - MARGIN, height - 2), each, height) for paint in painters)
    return [[span for line in row for span in fit(line, each)] for row in zip(*boxes, strict=True)]


def _cell(column: Column, view: ViewState) -> Span:
    if column is _ACHIEVED and view.gauge.headline != "flops.measured":
        return column.text(view), "dim"
    return column.text(view), "value" if column.number else "text"


def _shortened(name: str, width: int) -> str:
    """Hosts of a fleet differ at the end, and a module that is a guess is marked there."""
    return name if len(name) <= width else f"{name[: width // 3]}…{name[width // 3 + 1 - width :]}"


def _trouble(board: Board) -> str:
    trouble = board.trouble
    if board.view:
        age = format_duration(round(board.view.stale_s or 0))
        trouble = f"stale for {age}. {board.view.session.source.trouble or ''}"
    return printable(" ".join(trouble.split()))
