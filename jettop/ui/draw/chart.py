"""Numbers as pictures: area charts in braille, meters and tall digits."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import groupby

from jettop.ui.draw.line import Line, Span

SHADES = 8  # `gpu.0` is the faintest and `gpu.7` the full hue

# A braille cell holds two values across and four levels up.
_LEFT_DOTS = (0, 0x40, 0x44, 0x46, 0x47)
_RIGHT_DOTS = (0, 0x80, 0xA0, 0xB0, 0xB8)
_STRIPES = 0x2D
# Every other row of dots, and always the top one, so that an area behind another differs without colour.
_THINNED = {
    0x2800 + _LEFT_DOTS[left] + _RIGHT_DOTS[right]: 0x2800
    + (
        (_LEFT_DOTS[left] + _RIGHT_DOTS[right]) & _STRIPES
        | _LEFT_DOTS[left] - _LEFT_DOTS[max(0, left - 1)]
        | _RIGHT_DOTS[right] - _RIGHT_DOTS[max(0, right - 1)]
    )
    for left in range(5)
    for right in range(5)
}

_GLYPHS = {
    "0": ("▄▄▄", "█ █", "█▄█"),
    "1": ("▄▄ ", " █ ", "▄█▄"),
    "2": ("▄▄▄", "▄▄█", "█▄▄"),
    "3": ("▄▄▄", " ▄█", "▄▄█"),
    "4": ("▄ ▄", "█▄█", "  █"),
    "5": ("▄▄▄", "█▄▄", "▄▄█"),
    "6": ("▄▄▄", "█▄▄", "█▄█"),
    "7": ("▄▄▄", "  █", "  █"),
    "8": ("▄▄▄", "█▄█", "█▄█"),
    "9": ("▄▄▄", "█▄█", "▄▄█"),
    ".": (" ", " ", "▄"),
    "%": ("▄  ▄", " ▄▀ ", "█  ▄"),
}
_STROKES = str.maketrans("▄█", "_|")


def area(values: Sequence[float], top: float, height: int, bottom: float = 0.0) -> list[str]:
    """Rows from the top down. Zero draws a baseline, and NaN draws nothing."""
    steps = height * 4
    scale = steps / (top - bottom)
    first = bottom + 1 / scale
    levels = [
        steps if value >= top else round((value - bottom) * scale) if value > first else int(value == value)
        for value in values
    ]
    stacks = map(_stack, levels[::2], levels[1::2], [height] * len(levels))
    return ["".join(row) for row in zip(*stacks, strict=True)]


def shade(hue: str, share: float) -> str:
    return f"{hue}.{round(share * (SHADES - 1))}"


def shaded(rows: Sequence[str], hue: str) -> list[Line]:
    """Brighter towards the top: one style a row, which is the cheapest gradient to send."""
    last = max(1, len(rows) - 1)
    return [[(row, shade(hue, 1 - 0.6 * place / last))] for place, row in enumerate(rows)]


def layered(front: Sequence[str], behind: Sequence[str], hue: str) -> list[Line]:
    """One area in full colour before a faint one."""

    def spans(near: str, far: str) -> Line:
        line: Line = []
        start = 0
        for blank, run in groupby(near, str.isspace):
            stop = start + len(list(run))
            line.append((far[start:stop], f"{hue}.3") if blank else (near[start:stop], hue))
            start = stop
        return line

    return [spans(near, far.translate(_THINNED)) for near, far in zip(front, behind, strict=True)]


def marked(line: Line, marks: Mapping[int, Span]) -> Line:
    """A row of a chart, with some of its cells replaced."""
    drawn: Line = []
    start = 0
    for text, style in line:
        done = 0
        for at in sorted(cell - start for cell in marks if 0 <= cell - start < len(text)):
            drawn += [(text[done:at], style), marks[start + at]]
            done = at + 1
        drawn.append((text[done:], style))
        start += len(text)
    return drawn


def with_cursor(line: Line, cell: int) -> Line:
    """A rule down through a chart, which lights up the dots that it crosses and hides none."""
    dots = "".join([text for text, _ in line])[cell : cell + 1]
    return marked(line, {cell: (dots, "value") if dots.strip() else ("│", "dim")})


def round_ceiling(value: float) -> float:
    """The next round number up, so that a scale seldom moves."""
    if not value > 0:
        return 1.0
    decade = 10.0 ** math.floor(math.log10(value))
    return next(step * decade for step in (1, 1.5, 2, 3, 4, 6, 8, 10, 15) if step * decade >= value)


@lru_cache(maxsize=2048)  # more columns than a screen shows
def _stack(left: int, right: int, height: int) -> str:
    """One column of cells, from the top down."""

    def cell(floor: int) -> str:
        dots = _LEFT_DOTS[min(4, max(0, left - floor))] | _RIGHT_DOTS[min(4, max(0, right - floor))]
        return chr(0x2800 + dots) if dots else " "

    return "".join(cell(4 * row) for row in reversed(range(height)))


def bar(share: float | None, width: int, style: str) -> Line:
    """Filled to half a cell. A missing reading has no track, so that it cannot pass for zero."""
    if share is None or width < 1:
        return [(" " * width, "track")]
    halves = round(min(1.0, max(0.0, share)) * width * 2)
    filled = "━" * (halves // 2) + "╸" * (halves % 2)
    return [(filled, style), ("─" * (width - len(filled)), "track")]


def meter(label: str, share: float | None, value: str, width: int, style: str) -> Line:
    """Callers pad the label and the value, so that numbers hold still and rows line up."""
    room = width - len(label) - len(value) - 2
    if room < 2:
        return [(label.ljust(width - len(value)), "text"), (value, "value")]
    return [(f"{label} ", "text"), *bar(share, room, style), (f" {value}", "value")]


def tall(figure: str, ascii_only: bool = False) -> list[str]:
    """A figure three rows tall, to be read from the back of a room."""

    def glyph(char: str) -> Sequence[str]:
        if char not in _GLYPHS or (ascii_only and not char.isdigit()):  # it stays small
            return " ", " ", char
        return [row.translate(_STROKES) for row in _GLYPHS[char]] if ascii_only else _GLYPHS[char]

    return [" ".join(rows) for rows in zip(*map(glyph, figure), strict=True)]
