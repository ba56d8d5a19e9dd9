"""A screen that draws a session frame by frame, and the widgets that it redraws."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import cast

from textual.screen import Screen

from jettop.model.sample import silence_limit_s
from jettop.runtime.session import Session
from jettop.ui.app import JettopApp
from jettop.ui.draw.line import MARGIN, Card, Line, framed
from jettop.ui.history import History
from jettop.ui.playback import Player
from jettop.ui.view_state import ViewState
from jettop.ui.widgets import Backdrop, Canvas, redraw_together

_FASTEST_FRAME_S = 0.08
_LOADING_FRAME_S = 0.25
_MESSAGE_S = 5.0

Painter = Callable[[ViewState, int, int], Card]


class SessionScreen(Backdrop, Screen[None]):
    """A screen that shows a session at a player's cursor, and decides when the next frame is due."""

    app: JettopApp

    def __init__(self, session: Session, player: Player | None = None, message: str = "") -> None:
        super().__init__()
        self.session = session
        self.player = player or Player(session.timeline, following=session.live)
        self.widgets: list[SessionWidget] = []
        self.message = message
        self._history = session.revision, History(session.analyst, bulk=session.bulk)
        self._view: ViewState | None = None
        self._drawn_at = time.monotonic()
        self._message_until = self._drawn_at + 3 * _MESSAGE_S
        self._next_frame: asyncio.TimerHandle | None = None
        self._show_seekbar()

    @property
    def view(self) -> ViewState:
        columns = self.app.size.width
        if self._view is None or self._view.columns != columns:
            if self._history[0] != self.session.revision:
                self._history = self.session.revision, History(self.session.analyst, bulk=self.session.bulk)
            history, ascii_only = self._history[1], self.app.ui_theme.ascii_only
            self._view = ViewState(self.session, self.player, history, columns=columns, ascii_only=ascii_only)
        return self._view

    @property
    def growing(self) -> bool:
        """Whether more samples may come."""
        return self.session.live or not self.session.ended

    def on_mount(self) -> None:
        self.session.on_change = self._data_arrived
        self._plan_frame(self._wait_s())

    def on_unmount(self) -> None:
        self.session.on_change = None
        if self._next_frame:
            self._next_frame.cancel()

    def redraw(self) -> None:
        self._catch_up()
        self._view = None
        if self._drawn_at > self._message_until:
            self.message = ""
        self._show_seekbar()
        redraw_together(self, self.widgets)
        self._plan_frame(self._wait_s())

    def say(self, message: str) -> None:
        """Show a message in the footer for a few seconds."""
        self.message, self._message_until = message, time.monotonic() + _MESSAGE_S
        self.redraw()

    @contextmanager
    def moving(self) -> Iterator[Player]:
        """The player, brought up to this instant. The screen is redrawn where the block leaves it."""
        self._catch_up()
        self.message = ""
        yield self.player
        self.redraw()

    def _catch_up(self) -> None:
        now = time.monotonic()
        self.player.advance(now - self._drawn_at, growing=self.growing)
        self._drawn_at = now

    def _show_seekbar(self) -> None:
        at_present = self.session.live and self.player.following and self.player.mark_s is None
        wanted = not at_present and self.session.source.kind != "capture"
        if wanted != self.has_class("-seeking"):
            self.set_class(wanted, "-seeking")

    def _data_arrived(self) -> None:
        self._view = None
        least_s = _FASTEST_FRAME_S if self.session.live else _LOADING_FRAME_S
        wait_s = self._drawn_at + least_s - time.monotonic()
        if wait_s > 0:
            self._plan_frame(wait_s)
        else:
            self.redraw()

    def _wait_s(self) -> float:
        """How long this frame holds if no sample or key comes."""
        player, period_s = self.player, self.session.period_s
        if player.playing and not player.following:
            return min(1.0, max(_FASTEST_FRAME_S, period_s / player.speed))
        if self.message or self.session.stale_s is not None:
            return 1.0 + _FASTEST_FRAME_S  # a little late, so that a sample once a second comes first
        return silence_limit_s(period_s) + _FASTEST_FRAME_S

    def _plan_frame(self, wait_s: float) -> None:
        # The loop's own timer costs a fraction of Textual's, which is a task and a message.
        if self._next_frame:
            self._next_frame.cancel()
        self._next_frame = asyncio.get_running_loop().call_later(wait_s, self.call_later, self.redraw)


class SessionWidget(Canvas):
    """A canvas that its `SessionScreen` redraws on every frame."""

    @cached_property
    def dashboard(self) -> SessionScreen:
        return cast(SessionScreen, self.screen)

    @property
    def view(self) -> ViewState:
        return self.dashboard.view

    def on_mount(self) -> None:
        self.dashboard.widgets.append(self)

    def on_unmount(self) -> None:
        self.dashboard.widgets.remove(self)


class Panel(SessionWidget):
    """A widget that frames the card of one function in `panels`."""

    def __init__(self, paint: Painter, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.paint = paint

    def draw(self, width: int, height: int) -> list[Line]:
        view = self.view
        self.stale = view.stale_s is not None
        return framed(self.paint(view, max(1, width - MARGIN), max(0, height - 2)), width, height)
