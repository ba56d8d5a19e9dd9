"""What happened, and when. Choosing an event moves the cursor to it."""

import textwrap
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache

from textual.widget import Widget

from jettop.analysis.events import Event
from jettop.model.units import format_duration, format_offset
from jettop.ui import keys
from jettop.ui.draw.line import Card, Line, joined, wrapped
from jettop.ui.panels import gauge, heat, power
from jettop.ui.panels.time_axis import DAY_S
from jettop.ui.session_screen import Panel, SessionWidget
from jettop.ui.widgets import Contents, Scroller

_KINDS = (
    "No events. Reboots, out-of-memory kills, a stalled fan, throttling, over-current, memory nearly "
    "full, changes of power mode, workload phases, gaps, clock jumps and appended runs are listed here."
)
_INDENT = 22  # an offset, a time of day and a mark
_DAY = "%m-%d "  # as wide as what it gives
_HINTS = joined(
    [keys.hint(keys.GO_TO_EVENT), keys.hint(keys.EVENT[:1], "previous"), keys.hint(keys.EVENT[1:], "next")],
    "  ",
)


class EventList(Scroller, SessionWidget):
    """The list of a session's events. Until the user moves it, the highlight keeps up with the cursor."""

    BINDINGS = keys.bindings(keys.GO_TO_EVENT)
    selectable = True
    _was_moved = False
    _rows: Sequence[tuple[Event, int, str]] = ()  # a post-mortem takes several

    def contents(self, width: int) -> Contents:
        events = self.view.session.event_log.events
        card = Card("Events", "text", [] if events else wrapped(_KINDS, "dim", width))
        if events:
            card.note = _HINTS
        timeline = self.view.timeline
        day = _DAY * (timeline.time_s[-1] - timeline.time_s[0] >= DAY_S)
        indent = _INDENT + len(day)
        rows = self._rows = [
            (event, place, text)
            for event in events
            for place, text in enumerate(
                _wrapped(event.text, width - indent) if event.post_mortem else [event.text]
            )
        ]
        if not self._was_moved:
            self.selected = bisect_right(rows, self.view.player.time_s, key=lambda row: row[0].time_s) - 1
        return card, len(rows), lambda index: self._row(*rows[index], day)

    def select(self, index: int) -> None:
        self.selected, self._was_moved = index, True

    def chosen(self, index: int) -> None:
        self.view.player.seek(self._rows[index][0].time_s)
        self.dashboard.redraw()

    def _row(self, event: Event, place: int, text: str, day: str) -> Line:
        if place:
            return [(" " * (_INDENT + len(day)) + text, "alarm")]
        timeline = self.view.timeline
        when = timeline.sample(timeline.row_at(event.time_s)).when
        lasted_s = event.end_s - event.time_s
        return [
            (f"{format_offset(max(0, event.time_s - timeline.time_s[0])):>8}  ", "dim"),
            ("" if when is None else f"{when:{day}%T}  ", "dim"),
            (f"▲ {text}", "alarm") if event.alarm else (f"◆ {text}", "text"),
            (f"  for {format_duration(lasted_s)}" if lasted_s else "", "dim"),
        ]


@lru_cache(maxsize=2048)
def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, max(_INDENT, width), break_on_hyphens=False)


def events_page() -> list[Widget]:
    return [
        Panel(gauge.history, id="achieved"),
        Panel(power.history, id="total"),
        Panel(heat.history, id="hottest"),
        EventList(),
    ]
