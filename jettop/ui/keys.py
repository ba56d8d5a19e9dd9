"""Every key. Screens and widgets bind these, and the help and the hints are made from them.

A binding's description is its hint, and its tooltip, if it has one, is the longer wording for the help.
"""

from collections.abc import Sequence
from dataclasses import replace

from textual.binding import Binding, BindingType

from jettop.ui.draw.line import Line, Span, first_fitting, joined, length, spread

Keys = list[Binding]  # one key, or a few that share a hint and a row of the help

# Textual's own `format_key` pages in half a megabyte of Unicode names.
_SYMBOLS = {
    "left": "←", "right": "→", "up": "↑", "down": "↓", "escape": "esc", "question_mark": "?", "slash": "/",
    "comma": ",", "full_stop": ".", "plus": "+", "minus": "-", "less_than_sign": "<",
    "greater_than_sign": ">", "left_square_bracket": "[", "right_square_bracket": "]",
}  # fmt: skip


def bindings(*several: Keys) -> list[BindingType]:
    """As Textual takes them, for the `BINDINGS` of a screen or widget."""
    return [binding for keys in several for binding in keys]


def _group(hint: str, *members: Binding) -> Keys:
    return [replace(binding, group=Binding.Group(hint)) for binding in members]


QUIT = [Binding("q", "quit", "quit")]
THEME = [Binding("t", "next_theme", "next theme")]
APP = [*QUIT, *THEME, Binding("ctrl+c", "quit", priority=True), Binding("ctrl+z", "stop_job")]
HELP = [Binding("question_mark,h,f1", "help", "help")]

PAGE = [Binding(str(number), f"page({number})", "pick a page", key_display="1-9") for number in range(1, 10)]
NEXT_PAGE = [Binding("tab", "turn_page(1)", "or the next"), Binding("shift+tab", "turn_page(-1)")]
PRECISION = [Binding("p", "precision", "precision", tooltip="next precision")]
SPARSE = [Binding("s", "sparse", "sparse or dense peak")]
DEVICE = [Binding("d", "device", "device", tooltip="assume a device")]
MODE = [Binding("m", "mode", "mode", tooltip="assume a power mode")]
CONTROLS = [Binding("c", "controls", "change mode, clocks, fan")]
RECORD = [Binding("r", "record", "record to a file")]

PLAY = [Binding("space", "play", "play", tooltip="pause, play")]
SEEK = [
    Binding("left", "seek(-1)", "seek", tooltip="seek; with shift, further"),
    Binding("right", "seek(1)", "seek", tooltip="seek; with shift, further"),
    Binding("shift+left", "seek(-10)"),
    Binding("shift+right", "seek(10)"),
]
STEP = [Binding("comma", "step(-1)", "step one sample"), Binding("full_stop", "step(1)", "step one sample")]
START = [Binding("home", "start", "to the start")]
END = [Binding("end", "end", "live", tooltip="to the end, or live again")]
GO_TO = [Binding("g", "go_to", "go to", tooltip="go to a time")]
EVENT = _group(
    "event",
    Binding("left_square_bracket", "event(-1)", "previous"),
    Binding("right_square_bracket", "event(1)", "next event"),
)
SPEED = _group(
    "speed",
    Binding("less_than_sign", "speed(-1)", "slower"),
    Binding("greater_than_sign", "speed(1)", "faster"),
)
ZOOM = _group("zoom", Binding("plus,equals_sign", "zoom(-1)", "zoom in"), Binding("minus", "zoom(1)", "out"))
RESET_ZOOM = [Binding("0", "reset_zoom", "reset the zoom")]
MARK = [Binding("v", "mark", "mark", tooltip="mark a range, or clear it")]
LOOP = [Binding("l", "loop", "loop")]

SCROLL = [
    Binding("up", "move(-1)", "scroll a list"),
    Binding("down", "move(1)", "scroll a list"),
    Binding("pageup", "turn(-1)"),
    Binding("pagedown", "turn(1)"),
]
ORDER = [Binding("o", "order", "order")]
FILTER = [Binding("slash", "filter", "filter", tooltip="filter processes")]
SIGNAL = [Binding("k,enter", "choose", "signal", tooltip="signal a process")]
SERIAL_NUMBER = [Binding("n", "serial_number", "serial number", tooltip="show the serial number")]
GO_TO_EVENT = [Binding("enter", "choose", "go to it")]

OPEN_BOARD = [Binding("enter", "choose", "open", tooltip="open a board")]
ORDER_BOARDS = [
    Binding("left", "order(-1)", "order", tooltip="order by another column"),
    Binding("right,o", "order(1)", "order", tooltip="order by another column"),
]
BACK = [Binding("escape", "app.back", "back to the table")]

CLOSE = [Binding("escape,q,question_mark", "close", "close")]
CHOOSE = [Binding("enter", "select", "choose")]
ACCEPT = [Binding("enter", "submit", "accept")]

_TIME = [PLAY, SEEK, STEP, START, END, GO_TO, EVENT, SPEED, ZOOM, RESET_ZOOM, MARK, LOOP]
_OTHERS = [PAGE, NEXT_PAGE, PRECISION, SPARSE, DEVICE, MODE, CONTROLS, RECORD, HELP, BACK]
DASHBOARD = [binding for keys in _TIME + _OTHERS for binding in keys]

DASHBOARD_HELP = {
    "View": [PAGE + NEXT_PAGE, PRECISION, SPARSE, DEVICE, MODE, THEME, SCROLL, SERIAL_NUMBER],
    "Act": [CONTROLS, RECORD, ORDER + FILTER, SIGNAL, QUIT],
    "Move in time": _TIME,
}
FLEET_HELP = {"Boards": [SCROLL, ORDER_BOARDS, OPEN_BOARD, BACK, THEME, QUIT]}


class Clickable(str):
    """Text that presses a key when it is clicked, on any `Canvas`."""

    key: str


def clickable(text: str, key: str, style: str) -> Span:
    marked = Clickable(text)
    marked.key = key
    return marked, style


def names(keys: Keys, separator: str = "") -> Line:
    """The described keys, as printed on a keyboard."""
    shown = {
        each.key_display or _SYMBOLS.get(_key(each), _key(each)): _key(each)
        for each in keys
        if each.description
    }
    if shown.keys() & {"←", "↑"}:
        separator = "/"
    return joined(([clickable(name, key, "value")] for name, key in shown.items()), separator, "value")


def meaning(keys: Keys) -> str:
    """What the help says that they do."""
    return ", ".join(dict.fromkeys(each.tooltip or each.description for each in keys if each.description))


def hint(keys: Keys, word: str = "") -> Line:
    """Such as `q quit`. Where there are two keys, a click on the word presses the second."""
    last = [binding for binding in keys if binding.description][-1]
    word = word or (last.group or last).description
    return [*names(keys), clickable(f" {word}", _key(last), "dim")]


def hints(*several: Keys) -> Line:
    return joined(map(hint, several), "  ")


def with_hints(line: Line, offered: Sequence[Line], width: int) -> Line:
    """As many of the last hints as fit after the line."""
    wordings = ([*joined(offered[first:], "  "), (" ", "text")] for first in range(len(offered) + 1))
    return spread(line, first_fitting(width - length(line) - 1, *wordings), width)


def _key(binding: Binding) -> str:
    return binding.key.partition(",")[0]
