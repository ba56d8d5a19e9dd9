"""The screen of several boards. Enter opens one's dashboard."""

from collections.abc import Sequence
from functools import cache

from textual.app import ComposeResult
from textual.screen import Screen

from jettop.runtime.fleet import Member
from jettop.ui import keys
from jettop.ui.app import JettopApp
from jettop.ui.dashboard import Dashboard
from jettop.ui.draw.line import Card
from jettop.ui.history import History
from jettop.ui.panels.boards import COLUMNS, HOST, Board, Table, ordered
from jettop.ui.playback import Player
from jettop.ui.view_state import ViewState
from jettop.ui.widgets import Contents, Scroller

_FRAME_S = 1.0
_FRAME_AND_HEADINGS = 3  # rows
_HELP = (
    "The table",
    "GPU is the share of time in which the GPU was busy, CPU the mean of the cores, RAM the share in use, "
    "and EMC the load on the memory's bus. Rate is the work that a board finishes, and Achieved its "
    "operations. Where no work is counted, Achieved is only a bound from the busy time, in brackets: start "
    "the program with jettop run --count to measure it. A larger terminal shows more columns and charts.",
)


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
        rows = self.lines_each = max(1, (self.size.height - _FRAME_AND_HEADINGS) // len(boards))
        table = Table(self._hosts, width, rows, self._order)
        block = cache(lambda index: table.lines(boards[index]))
        live = sum(board.live is not None for board in boards)
        card = Card("jettop", "gpu", [table.headings()])
        card.subtitle = [(f"{live} of {len(boards)} boards live", "text")]
        card.note = keys.hints(keys.OPEN_BOARD, keys.ORDER_BOARDS, keys.HELP, keys.QUIT)
        return card, len(boards), lambda at: block(at // rows)[at % rows]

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

        self.app.push_screen(Help(keys.FLEET_HELP, _HELP))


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
