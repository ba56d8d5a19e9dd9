"""Widgets that draw their own lines, and repaint only those that changed."""

from collections.abc import Callable, Iterable
from typing import Any, cast

from rich.cells import cell_len
from textual import events
from textual.errors import NoWidget
from textual.geometry import Region, Size
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget

from jettop.ui import keys
from jettop.ui.app import JettopApp
from jettop.ui.cells import Patch
from jettop.ui.draw.line import MARGIN, Card, Line, fit, framed, highlighted
from jettop.ui.theme import Theme

# A card, the number of rows under it, and a function that draws the nth line.
Contents = tuple[Card, int, Callable[[int], Line]]


class Canvas(Widget):
    """A widget whose `draw` gives its lines. It skips Textual's style pass, which makes a frame cheap."""

    app: JettopApp

    ALLOW_SELECT = False

    def __init__(self, *children: Widget, id: str | None = None) -> None:
        super().__init__(*children, id=id)
        self.stale = False
        self._has_children = bool(children)
        self._lines: list[Line] = []
        self._drawn_size = Size()  # kept here because Textual works `size` out anew each time
        self._drawn_as: tuple[Theme, bool] | None = None

    def draw(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def redraw(self) -> None:
        if self._drawn_size:
            redraw_together(self.screen, [self])

    def key_at(self, event: events.MouseEvent) -> str | None:
        """The key whose hint or tab is under the mouse."""
        x, y = event.screen_offset - self.region.offset
        if not 0 <= y < len(self._lines):
            return None
        end = 0
        for text, _ in fit(self._lines[y], self._drawn_size.width):
            end += cell_len(text)
            if x < end:
                return text.key if isinstance(text, keys.Clickable) else None
        return None

    def on_click(self, event: events.Click) -> None:
        if key := self.key_at(event):
            # From the app, because Textual stops a key that bubbles up to the widget that sent it.
            self.app.call_later(self.app.simulate_key, key)

    def on_resize(self) -> None:
        """Stop drawing until Textual asks for lines at the new size. It never asks a hidden widget."""
        if self._drawn_size != self.size:
            self._drawn_size = Size()
            self.screen.refresh(self.region)

    on_hide = on_show = on_resize

    def render_lines(self, crop: Region) -> list[Strip]:
        theme = self.app.ui_theme
        same_theme = self._drawn_as and self._drawn_as[0] is theme
        if not (same_theme and self._drawn_size and self._drawn_size.region.contains_region(crop)):
            self._drawn_size, self._drawn_as = self.size, None
            self.update_lines(theme)
        width = self._drawn_size.width
        strips = [theme.strip(line, width, stale=self.stale) for line in self._lines[crop.y : crop.bottom]]
        return strips if crop.width == width else [strip.crop(crop.x, crop.right) for strip in strips]

    def update_lines(self, theme: Theme) -> list[tuple[int, Line]]:
        """Draw afresh, and give the lines that differ, each with its row."""
        if not self._drawn_size:
            return []
        width, height = self._drawn_size
        lines = self.draw(width, height)[:height]
        lines += [[]] * (height - len(lines))
        before, self._lines = self._lines, lines
        if self._drawn_as != (theme, self.stale):
            self._drawn_as = theme, self.stale
            return list(enumerate(lines))
        return [(row, line) for row, line in enumerate(lines) if line != before[row]]

    def open_region(self, screen: Screen[Any]) -> Region | None:
        """Where it is on the screen, if it shows whole and at the size that it has drawn."""
        try:
            region, _, clip, *_ = screen.find_widget(self)
        except NoWidget:
            return None
        is_open = region[2:] == self._drawn_size and clip.contains_region(region) and not self._has_children
        return region if is_open else None


def redraw_together(screen: Screen[Any], canvases: Iterable[Canvas]) -> None:
    """Redraw canvases as one frame. Their changed lines go straight to the driver, unless they are covered.

    Covered ones share one refresh of the screen. Textual then drops any refresh that a widget asked for
    itself, so canvases never ask for one.
    """
    app = cast(JettopApp, screen.app)
    theme, is_in_front = app.ui_theme, screen.is_active
    patches: list[Patch] = []
    for canvas in canvases:
        if not (changed := canvas.update_lines(theme)):
            continue
        if is_in_front and (region := canvas.open_region(screen)):
            x, y, width, _ = region
            patches += [theme.patch(x, y + row, line, width, stale=canvas.stale) for row, line in changed]
        else:
            screen.refresh(canvas.region)
    if patches:
        app.paint(patches)


class Backdrop(Widget):
    """A container that canvases cover, and so need not be rendered behind them on every frame."""

    def render_lines(self, crop: Region) -> list[Strip]:
        return [Strip.blank(crop.width)] * crop.height


class Scroller(Canvas, can_focus=True):
    """A card with more rows than fit, moved by keys and the wheel. The card's own body stays on top."""

    BINDINGS = keys.bindings(keys.SCROLL)
    selectable = False
    selected = 0
    lines_each = 1
    _top = _room = _count = _heading_rows = 0

    def contents(self, width: int) -> Contents:
        """Only the lines on show are drawn."""
        raise NotImplementedError

    def chosen(self, index: int) -> None:
        """Enter was pressed on a row, or the selected row was clicked."""

    def draw(self, width: int, height: int) -> list[Line]:
        card, self._count, row = self.contents(width - MARGIN)
        self._heading_rows = len(card.body)
        self._room = max(1, (height - 2 - self._heading_rows) // self.lines_each)
        self.selected = max(0, min(self.selected, self._count - 1))
        if self.selectable:
            self._top = min(self.selected, max(self._top, self.selected - self._room + 1))
        self._top = max(0, min(self._top, self._count - self._room))
        stop = min(self._count, self._top + self._room)
        for index in range(self._top * self.lines_each, stop * self.lines_each):
            line = row(index)
            if self.selectable and index == self.selected * self.lines_each:
                line = highlighted(line, card.hue, width - MARGIN)
            card.body.append(line)
        card.scale = card.scale or scroll_position(self._top, self._room, self._count)
        return framed(card, width, height)

    def action_move(self, rows: int) -> None:
        if self.selectable:
            self.select(max(0, min(self.selected + rows, self._count - 1)))
        else:
            self._top += rows
        self.redraw()

    def select(self, index: int) -> None:
        self.selected = index

    def action_turn(self, pages: int) -> None:
        self.action_move(pages * self._room)

    def action_choose(self) -> None:
        if self.selectable and self._count:
            self.chosen(self.selected)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-1)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(1)

    def on_click(self, event: events.Click) -> None:
        place = (event.y - 1 - self._heading_rows) // self.lines_each
        if not (self.selectable and 0 <= place < min(self._room, self._count - self._top)):
            return
        if self._top + place == self.selected:
            self.action_choose()
        else:
            self.action_move(self._top + place - self.selected)


def scroll_position(top: int, room: int, count: int) -> Line:
    """Which rows of a list show, unless all do."""
    if count <= room:
        return []
    return [*keys.names(keys.SCROLL), (f" {top + 1}–{min(count, top + room)} of {count}", "dim")]
