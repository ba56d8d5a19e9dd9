"""The table of several boards. Enter opens one's dashboard."""

import re
from collections.abc import Callable, Sequence
from math import inf
from typing import NamedTuple

from textual.app import ComposeResult
from textual.screen import Screen

from jettop.model.units import format_duration, printable
from jettop.runtime.fleet import Member
from jettop.ui import keys
from jettop.ui.app import JettopApp
from jettop.ui.dashboard import Dashboard
from jettop.ui.draw.line import Card, Line, Span, fit, gap, length
from jettop.ui.panels import gauge
from jettop.ui.panels.common import spark
from jettop.ui.playback import Player
from jettop.ui.view_state import History, ViewState
from jettop.ui.widgets import Contents, Scroller

_WIDTH_FOR_ALL_COLUMNS = 124
_VERDICT_WIDTH = 24
_SPARK_WIDTH = 20
_WIDTH_FOR_SPARK = 80
_FRAME_S = 1.0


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


def _achieved(view: ViewState) -> str:
    return view.gauge.headline or "flops.busy"


HOST = Column("Host", 0, lambda view: "")
_MODULE = Column("Module", 22, lambda view: _shortened(view.module_name, 21))
_MODE = Column("Mode", 12, lambda view: printable(view.setup.mode_name or "–"))
_FIGURES = (
    _reading("GPU", 5, "gpu.load_pct"),
    Column("Achieved", 14, lambda view: view.text(_achieved(view)), lambda view: view.get(_achieved(view))),
    Column("EMC", 5, lambda view: view.text(view.emc_share), lambda view: view.get(view.emc_share)),
    _reading("Power", 10, "power.total_w"),
    _reading("Temp", 8, "heat.hottest_c"),
)
_VERDICT = Column("Verdict", 0, lambda view: view.verdict.title if view.verdict else "")
COLUMNS = (HOST, _MODULE, _MODE, *_FIGURES, _VERDICT)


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
    """The table laid out for a width. With `two_lines`, what has no column goes under each board."""

    def __init__(self, hosts: Sequence[str], width: int, order: Column, two_lines: bool) -> None:
        self._width, self._order, self._two_lines = width, order, two_lines
        self._columns = (_MODULE, _MODE, *_FIGURES) if width >= _WIDTH_FOR_ALL_COLUMNS else _FIGURES
        verdict_width = 0 if two_lines else _VERDICT_WIDTH + 2
        spare = width - sum(column.width for column in self._columns) - verdict_width
        self._host_width = max(8, spare if two_lines else min(spare, max(map(len, hosts)) + 2))

    def headings(self) -> Line:
        def heading(column: Column) -> Span:
            mark = "▼" if column.number else "▲"
            return (mark + column.heading, "value") if column is self._order else (column.heading, "dim")

        first = [heading(HOST)]
        last = [] if self._two_lines else [gap(2), heading(_VERDICT)]
        if self._order not in (HOST, *self._columns) and (self._two_lines or self._order is not _VERDICT):
            first = [heading(self._order)]
        return [*fit(first, self._host_width), *self._cells(heading), *last]

    def lines(self, board: Board) -> list[Line]:
        host = fit([(_shortened(printable(board.host), self._host_width - 1), "value")], self._host_width)
        view = board.live
        if view is None:
            trouble = _trouble(board)
            if self._two_lines and len(trouble) > self._width - self._host_width:
                return [host, [(f"  {trouble}", "warn")]]
            return [[*host, (trouble, "warn")], []]
        line = host + self._cells(lambda column: (column.text(view), "value" if column.number else "text"))
        if self._two_lines:
            about = (f"  {_MODULE.text(view)} · {_MODE.text(view)}  ", "dim")
            return [line, [about, *gauge.verdict(view, self._width - len(about[0]))]]
        room = self._width - length(line) - 2
        past: Line = []
        if room > _WIDTH_FOR_SPARK:
            past = [gap(1), *spark(view, "gpu.load_pct", 100, _SPARK_WIDTH, "gpu")]
        room -= length(past)
        return [[*line, gap(2), *fit(gauge.verdict(view, room), room), *past]]

    def _cells(self, span: Callable[[Column], Span]) -> Line:
        line: Line = []
        for column in self._columns:
            text, style = span(column)
            if column.number:
                line.append((text.rjust(column.width), style))
            else:
                line += [*fit([(text, style)], column.width - 1), gap(1)]
        return line


def _shortened(name: str, width: int) -> str:
    """Hosts of a fleet differ at the end, and a module that is a guess is marked there."""
    return name if len(name) <= width else f"{name[: width // 3]}…{name[width // 3 + 1 - width :]}"


def _trouble(board: Board) -> str:
    trouble = board.trouble
    if board.view:
        age = format_duration(round(board.view.stale_s or 0))
        trouble = f"stale for {age}. {board.view.session.source.trouble or ''}"
    return printable(" ".join(trouble.split()))


class FleetTable(Scroller):
    """The table of boards, a row for each host."""

    BINDINGS = keys.bindings(keys.OPEN_BOARD, keys.ORDER_BOARDS, keys.HELP)
    selectable = True

    def __init__(self, members: Sequence[Member]) -> None:
        super().__init__()
        self._members = {member.host: member for member in members}
        self._hosts = list(self._members)  # as they stand on screen
        self._order = HOST
        self._selected_host: str | None = None

    def contents(self, width: int) -> Contents:
        boards = ordered([_board(member) for member in self._members.values()], self._order)
        self._hosts = [board.host for board in boards]
        if self._selected_host:
            self.selected = self._hosts.index(self._selected_host)
        two_lines = width < _WIDTH_FOR_ALL_COLUMNS and 2 * len(boards) <= self.size.height - 3
        self.lines_each = 2 if two_lines else 1
        table = Table(self._hosts, width, self._order, two_lines)
        live = sum(board.live is not None for board in boards)
        card = Card("jettop", "gpu", [table.headings()])
        card.subtitle = [(f"{live} of {len(boards)} boards live", "text")]
        card.note = keys.hints(keys.OPEN_BOARD, keys.ORDER_BOARDS, keys.QUIT)
        return card, len(boards), lambda at: table.lines(boards[at // self.lines_each])[at % self.lines_each]

    def select(self, index: int) -> None:
        self.selected, self._selected_host = index, self._hosts[index]

    def chosen(self, index: int) -> None:
        self.select(index)
        member = self._members[self._hosts[index]]
        if not self.screen.is_active:  # a second Enter came before the first had opened the board
            return
        if member.session:
            self.app.push_screen(Dashboard(member.session, message="esc goes back to the table"))
        else:
            from jettop.ui.dialogs import notice

            self.app.push_screen(notice("No data", member.explanation))

    def action_order(self, by: int) -> None:
        self._order = COLUMNS[(COLUMNS.index(self._order) + by) % len(COLUMNS)]
        self.redraw()

    def action_help(self) -> None:
        from jettop.ui.dialogs import Help

        self.app.push_screen(Help(keys.FLEET_HELP))


def _board(member: Member) -> Board:
    session = member.session
    if session is None:
        return Board(member.host, None, member.trouble)
    player = Player(session.timeline, following=True)
    return Board(member.host, ViewState(session, player, History(session.analyst)), "")


class Fleet(Screen[None]):
    """The screen that holds the table of boards, and redraws it once a second."""

    app: JettopApp

    def __init__(self, members: Sequence[Member]) -> None:
        super().__init__()
        self._table = FleetTable(members)

    def compose(self) -> ComposeResult:
        yield self._table

    def on_mount(self) -> None:
        self.set_interval(_FRAME_S, self._next_frame)

    def _next_frame(self) -> None:
        if self.is_current:
            self._table.redraw()
