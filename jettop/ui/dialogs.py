"""The help, notices, pickers and prompts that open over a screen.

Import this where a dialog opens, so that it adds nothing to start-up.
"""

from collections.abc import Mapping, Sequence
from typing import Generic, TypeVar

from textual import events
from textual._styles_cache import StylesCache
from textual.app import ComposeResult
from textual.screen import ModalScreen
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input, OptionList

from jettop.model.units import printable
from jettop.ui import keys
from jettop.ui.app import JettopApp
from jettop.ui.draw.line import MARGIN, Card, Line, beside, fit, highlighted, length, wrapped
from jettop.ui.widgets import Contents, Scroller, scroll_position

Answer = TypeVar("Answer")
_LEAST_WIDTH = 44  # room for the hints and a list's position
_PROSE_WIDTH = 60
_HELP_WIDTH = 74
_WIDTH_FOR_TWO_COLUMNS = 72
_GAUGE = (
    "The gauge",
    "GR3D% is busy time, not an average over the GPU's cores. So peak × GR3D% is only a bound, marked ≤ "
    "here, and real work is often a third of it. To measure it, start your program with jettop run --count, "
    "or use jettop.workload(...). The ladder shows what each step loses. A language model has a second "
    "peak, the memory's bandwidth, and the nearer one binds.",
)


class _Frame(Scroller):
    """A dialog's border and text, drawn like the panels behind it."""

    def __init__(self, heading: str, hints: Line, *fields: Widget) -> None:
        super().__init__(*fields)
        self.can_focus = not fields
        self._heading, self._hints = heading, hints
        self.text: list[Line] = []
        self.position: Line = []  # of a list that lies over it

    def contents(self, width: int) -> Contents:
        card = Card(self._heading, "text", [], note=self._hints, scale=self.position, edge="text")
        return card, len(self.text), self.text.__getitem__


class _Options(OptionList):
    """Textual's list, drawn in our theme."""

    app: JettopApp

    BINDINGS = keys.bindings(keys.CHOOSE)

    def __init__(self, rows: Sequence[Line]) -> None:
        super().__init__(*("".join(text for text, _ in row) for row in rows), markup=False)
        self._rows = rows

    def render_line(self, y: int) -> Strip:
        index, width = self.scroll_offset.y + y, self.size.width
        row = self._rows[index] if index < len(self._rows) else []
        return self.app.ui_theme.strip(
            highlighted(row, "text", width) if index == self.highlighted else row, width
        )

    def on_click(self, event: events.Click) -> None:
        """Only a click on the highlighted row chooses, so the double click that opened this sends nothing."""
        event.prevent_default()
        index = self.scroll_offset.y + event.y
        if index == self.highlighted:
            self.action_select()
        else:
            self.highlighted = index


class _TextField(Input):
    """Textual's line editor, drawn in our theme."""

    app: JettopApp

    BINDINGS = keys.bindings(keys.ACCEPT)

    def on_resize(self) -> None:
        self.mutate_reactive(Input.selection)  # scrolls to the cursor

    def replace(self, text: str, start: int, end: int) -> None:
        super().replace(printable(text), start, end)  # a paste can hold escape codes

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        # The stylesheet reverses the cursor and the selection.
        line = [
            (text, "text.badge" if style and style.reverse else "value")
            for text, style, _ in super().render_line(y).crop(0, width)
        ]
        return self.app.ui_theme.strip(line, width)


class Dialog(ModalScreen[Answer | None], Generic[Answer]):
    """A framed text in the middle of the screen, above any field. Escape answers with None."""

    BINDINGS = keys.bindings(keys.CLOSE)

    def __init__(self, heading: str, text: str) -> None:
        super().__init__()
        self._heading = heading
        self._text = printable(" ".join(text.split()))
        self._width = max([_LEAST_WIDTH, *map(length, self.lines(_PROSE_WIDTH))])
        self._hints = keys.hints(keys.CLOSE)
        self._field: Widget | None = None
        self._field_rows = 0

    def lines(self, width: int) -> list[Line]:
        return wrapped(self._text, "text", width)

    def compose(self) -> ComposeResult:
        self._frame = _Frame(self._heading, self._hints, *([self._field] if self._field else []))
        self.on_resize()
        yield self._frame

    def on_unmount(self) -> None:
        StylesCache.get_inner_outer.cache_clear()  # or Textual keeps a part of each of the last 1,024 dialogs

    def on_resize(self) -> None:
        """As large as its contents, as far as the terminal allows."""
        columns, rows = self.app.size
        width = max(1, min(self._width, columns - MARGIN))
        text = self.lines(width)
        if self._field:
            # The field keeps a row, even at the cost of the text's end.
            text = [*text, []][: max(0, rows - 3)] if text else []
            self._field.styles.margin = len(text) + 1, MARGIN // 2, 1, MARGIN // 2
        self._frame.text = text
        self._frame.styles.width = width + MARGIN
        self._frame.styles.height = min(rows, len(text) + self._field_rows + 2)
        self._frame.redraw()

    def answer(self, answer: Answer | None) -> None:
        if self.is_active:  # keys can come in a burst, and a second answer would close the screen behind
            self.dismiss(answer)

    def action_close(self) -> None:
        self.answer(None)

    def on_click(self, event: events.Click) -> None:
        if not self._frame.region.contains_point(event.screen_offset):
            self.answer(None)


class Picker(Dialog[Answer]):
    """A dialog that answers with one of a list of options, each a row and the answer that it stands for."""

    def __init__(
        self, heading: str, options: Sequence[tuple[Line, Answer]], selected: int = 0, text: str = ""
    ) -> None:
        super().__init__(heading, text)
        rows = [row for row, _ in options]
        self._answers = [answer for _, answer in options]
        self._field = self._options = _Options(rows)
        self._options.highlighted = selected
        self._field_rows = len(rows)
        self._width = max([self._width, *map(length, rows)])
        self._hints = keys.hints(keys.CHOOSE, keys.CLOSE)

    def on_mount(self) -> None:
        self.watch(self._options, "scroll_y", self._show_position)

    def on_resize(self) -> None:
        super().on_resize()
        self.call_after_refresh(self._options.scroll_to_highlight)
        self.call_after_refresh(self._show_position)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.answer(self._answers[event.option_index])

    def _show_position(self) -> None:
        options = self._options
        self._frame.position = scroll_position(options.scroll_offset.y, options.size.height, self._field_rows)
        self._frame.redraw()


class Prompt(Dialog[str]):
    """A dialog that answers with one line of typed text."""

    def __init__(self, heading: str, question: str, typed: str = "") -> None:
        super().__init__(heading, question)
        self._field = self._input = _TextField(typed, select_on_focus=False)
        self._input.cursor_blink = False
        self._field_rows = 1
        self._hints = keys.hints(keys.ACCEPT, keys.CLOSE)

    def on_key(self, event: events.Key) -> None:
        if event.is_printable and event.character:  # typed before the field had the focus
            self._input.insert_text_at_cursor(event.character)
            event.stop()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.answer(event.value)


class Help(Dialog[None]):
    """A dialog that explains a topic, given as a heading and a text, and lists keys under their headings."""

    def __init__(self, sections: Mapping[str, Sequence[keys.Keys]], topic: tuple[str, str] = _GAUGE) -> None:
        self._topic, text = topic
        self._sections = [_key_rows(heading, rows) for heading, rows in sections.items()]
        super().__init__("Help", text)
        self._width = _HELP_WIDTH

    def lines(self, width: int) -> list[Line]:
        *others, last = self._sections
        left = [line for section in others for line in section]
        listed = (
            beside(left, last, width // 2 + 1) if left and width >= _WIDTH_FOR_TWO_COLUMNS else left + last
        )
        return [[(self._topic, "gpu.title")], *super().lines(width), [], *listed]


def _key_rows(heading: str, rows: Sequence[keys.Keys]) -> list[Line]:
    listed = ([*fit(keys.names(row, " "), 9), (keys.meaning(row), "text")] for row in rows)
    return [[(heading, "gpu.title")], *listed]


def notice(heading: str, text: str) -> Dialog[None]:
    return Dialog(heading, text)


def confirmation(heading: str, question: str) -> Picker[bool]:
    """Starts on "No", so that a stray Enter changes nothing."""
    return Picker(heading, [([("No", "text")], False), ([("Yes", "text")], True)], text=question)
