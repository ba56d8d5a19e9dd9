"""Lines of styled text, and the titled frame around them. Text is never markup."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import zip_longest

from rich.cells import cell_len, set_cell_size

Span = tuple[str, str]
Line = list[Span]

FILL: Span = ("", "fill")  # stretches when a line is fitted, so that what follows it ends the line

# Anything but Latin, arrows, signs, box drawing and braille, which are all one cell wide.
has_unusual_widths = re.compile("[^ -~°-÷Σ–-›←-≥─-●⠀-⣿]").search

MARGIN = 4  # the border and one space, on each side

wrap = lru_cache(maxsize=64)(textwrap.wrap)  # it is slow, and most texts stay from frame to frame


def length(line: Line) -> int:
    text = ""
    for part, _ in line:  # quicker than a join, for so few parts
        text += part
    return cell_len(text) if has_unusual_widths(text) else len(text)


def gap(width: int) -> Span:
    return " " * width, "text"


def fit(line: Line, width: int) -> Line:
    """Exactly `width` cells: padded, or cut with an ellipsis."""
    spare = width - length(line)
    if FILL in line:
        at = line.index(FILL)
        if spare >= 0:
            return [*line[:at], gap(spare), *line[at + 1 :]]
        return [*fit(line[:at], width - length(line[at + 1 :])), *line[at + 1 :]]
    if spare >= 0:
        return [*line, gap(spare)] if spare else line
    kept: Line = []
    room = width - 1
    for text, style in line:
        if cell_len(text) > room:
            return [*kept, (set_cell_size(text, room) + "…", style)] if width > 0 else []
        kept.append((text, style))
        room -= cell_len(text)
    return kept


def spread(left: Line, right: Line, width: int) -> Line:
    """One part at each end. The left one is cut if both do not fit."""
    return [*fit(left, width - length(right) - 1), gap(1), *right] if right else left


def first_fitting(width: int, *choices: Line) -> Line:
    """The first wording that fits, or else the last."""
    for line in choices[:-1]:
        if length(line) <= width:
            return line
    return choices[-1]


def leading_parts(width: int, start: Line, parts: Sequence[Line]) -> Line:
    """`start`, and as many of the first parts as fit after it, but at least one."""
    line = [*start, *joined(parts)]
    return line if len(parts) < 2 or length(line) <= width else leading_parts(width, start, parts[:-1])


def highlighted(line: Line, hue: str, width: int) -> Line:
    """The selected row of a list."""
    return [(text, f"{hue}.badge") for text, _ in fit(line, width)]


def joined(parts: Iterable[Line], separator: str = " · ", style: str = "dim") -> Line:
    line: Line = []
    for part in filter(None, parts):
        line += [(separator, style), *part] if line else part
    return line


def wrapped(text: str, style: str, width: int) -> list[Line]:
    is_one_row = 0 < len(text) <= width and text.isprintable()  # `wrap` is slow, and figures defeat its cache
    rows = [text] if is_one_row else wrap(text, max(1, width))
    return [[(row, style)] for row in rows]


def centred(text: str, width: int, height: int) -> list[Line]:
    """A note in the middle of a space that has nothing else to show."""
    rows = wrap(text, max(1, width))[: max(0, height)]
    blank: list[Line] = [[] for _ in range((height - len(rows)) // 2)]
    lines = [*blank, *([(row.center(width), "dim")] for row in rows)]
    return [*lines, *([] for _ in range(height - len(lines)))]


def in_columns(cells: Sequence[Line], columns: int, cell_width: int, gutter: int = 2) -> list[Line]:
    """Cells laid down each column in turn."""
    rows = -(-len(cells) // columns)
    fitted = [fit(cell, cell_width) for cell in cells]
    return [joined(fitted[row::rows], " " * gutter) for row in range(rows)]


def beside(left: Sequence[Line], right: Sequence[Line], left_width: int) -> list[Line]:
    return [[*fit(one or [], left_width), *(other or [])] for one, other in zip_longest(left, right)]


def column_width(width: int, columns: int, gutter: int = 2) -> int:
    return (width - gutter * (columns - 1)) // columns


@dataclass
class Card:
    """The contents of one box: a title, lines of text, and notes for its borders."""

    title: str
    hue: str
    body: list[Line]
    subtitle: Line = field(default_factory=list)
    corner: Line = field(default_factory=list)  # top right
    note: Line = field(default_factory=list)  # bottom left
    scale: Line = field(default_factory=list)  # bottom right
    edge: str = "frame"


def framed(card: Card, width: int, height: int) -> list[Line]:
    title: Line = [(card.title, f"{card.hue}.title")]
    if card.subtitle:
        title += [(" ", "text"), *card.subtitle]
    if (hidden := len(card.body) - max(0, height - 2)) > 0:
        card.scale = [(f"+{hidden} more", "dim")]
    body = (card.body + [[]] * height)[: max(0, height - 2)]
    left, right = ("│ ", card.edge), (" │", card.edge)
    return [
        _border("╭╮", tuple(title), tuple(card.corner), width=width, style=card.edge),
        *[[left, *line, FILL, right] for line in body],
        _border("╰╯", tuple(card.note), tuple(card.scale), width=width, style=card.edge),
    ]


@lru_cache(maxsize=64)  # most stay the same from frame to frame
def _border(corners: str, *labels: tuple[Span, ...], width: int, style: str) -> Line:
    room = width - MARGIN
    left, right = map(_spaced, labels)
    spare, wanted = room - length(left), length(right)
    if spare < 0:
        left, spare = _spaced(fit(left[1:], room - 2)), 0
    if wanted > spare:
        right, wanted = [], 0
    rule = "─" * (spare - wanted)
    return [(f"{corners[0]}─", style), *left, (rule, style), *right, (f"─{corners[1]}", style)]


def _spaced(label: Sequence[Span]) -> Line:
    return [(" ", "frame"), *label, (" ", "frame")] if label else []
