"""A copy of what the terminal shows, so that only the cells that change are sent."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import repeat
from operator import ne
from typing import NamedTuple

from rich.cells import cell_len
from rich.color import ColorSystem
from rich.style import Style

from jettop.ui.draw.line import has_unusual_widths

Runs = list[tuple[str, Style | None]]  # the texts of a line, each in one style
Patch = tuple[int, int, Runs]  # a column, a row, and what stands there

_ATTRIBUTES = {"bold": 1, "dim": 2, "italic": 3, "underline": 4, "reverse": 7}
_ENDS = {1: 22, 2: 22, 3: 23, 4: 24, 7: 27}
# Stretches of ones. A single cell between two costs fewer bytes to send again than to step over.
_STRETCHES = re.compile(b"\1+(?:\0\1+)*").finditer


class Pen(NamedTuple):
    """A style as the terminal takes it: the parameters of its escape code."""

    attributes: frozenset[int] = frozenset()
    foreground: str = "39"
    background: str = "49"


class Cells:
    """The character and pen of each cell of a terminal. A cell that has no pen is unknown."""

    def __init__(self, columns: int, rows: int, colours: ColorSystem | None) -> None:
        self._colours = colours
        self._texts = [" " * columns] * rows
        self._pens: list[list[Pen | None]] = [[None] * columns for _ in range(rows)]

    def update(self, patches: Iterable[Patch]) -> str:
        """Takes in the patches, and gives the text and escape codes that bring the terminal in line."""
        codes = []
        # Another program may have written since the last time, so neither of these is known at first.
        cursor_x = cursor_y = -1
        held: Pen | None = None
        for left, y, runs in patches:
            for x, text, pen in self._changes(left, y, runs):
                if y != cursor_y or x < cursor_x:
                    codes.append(f"\x1b[{y + 1};{x + 1}H")
                elif x > cursor_x:
                    codes.append(f"\x1b[{x - cursor_x}C")
                if pen is not held:
                    codes.append(_change_pen(held, pen))
                codes.append(text)
                cursor_x, cursor_y, held = x + len(text), y, pen
                if has_unusual_widths(text):
                    cursor_y = -1
        return "".join(codes)

    def _changes(self, x: int, y: int, runs: Runs) -> list[tuple[int, str, Pen]]:
        shown, pens, colours = self._texts[y], self._pens[y], self._colours
        line, changes = "".join([text for text, _ in runs]), []
        if has_unusual_widths(line):  # terminals disagree on them, so the line is always sent whole
            for text, style in runs:
                changes.append((x, text, _pen(style, colours)))
                width = cell_len(text)
                pens[x : x + width] = repeat(None, width)
                x += width
            return changes
        self._texts[y] = shown[:x] + line + shown[x + len(line) :]
        for text, style in runs:
            pen, end = _pen(style, colours), x + len(text)
            old_text, old_pens, new_pens = shown[x:end], pens[x:end], [pen] * len(text)
            if old_pens != new_pens:
                pens[x:end] = new_pens
                differs = map(ne, zip(old_text, old_pens, strict=False), zip(text, repeat(pen)))
            elif old_text != text:
                differs = map(ne, old_text, text)
            else:
                x = end
                continue
            for stretch in _STRETCHES(bytes(differs)):
                start, stop = stretch.span()
                changes.append((x + start, text[start:stop], pen))
            x = end
        return changes


@lru_cache(maxsize=1024)
def _pen(style: Style | None, colours: ColorSystem | None) -> Pen:
    if style is None:
        return Pen()
    pen = Pen(frozenset(code for name, code in _ATTRIBUTES.items() if getattr(style, name)))
    if colours and style.color:
        pen = pen._replace(foreground=";".join(style.color.downgrade(colours).get_ansi_codes()))
    if colours and style.bgcolor:
        pen = pen._replace(background=";".join(style.bgcolor.downgrade(colours).get_ansi_codes(False)))
    return pen


@lru_cache(maxsize=1024)
def _change_pen(held: Pen | None, pen: Pen) -> str:
    """The shortest escape code from one pen to another."""
    codes: list[object] = [] if held else [0]
    held = held or Pen()
    ends = {_ENDS[code] for code in held.attributes - pen.attributes}
    kept = {code for code in held.attributes if _ENDS[code] not in ends}  # bold and dim end together
    codes += [*ends, *pen.attributes - kept]
    codes += [new for old, new in zip(held[1:], pen[1:], strict=True) if new != old]
    return f"\x1b[{';'.join(map(str, codes))}m" if codes else ""
