"""A copy of what the terminal shows, so that only the cells that change are sent."""

import re
import sys
from collections.abc import Iterable
from functools import cache

from rich.cells import cell_len
from rich.color import ColorSystem
from rich.style import Style

from jettop.ui.draw.line import has_unusual_widths

# A column, a row, the text that stands there, and the pen of each of its characters.
Patch = tuple[int, int, str, str]

_UNKNOWN = "\0"
_STYLES = [Style()]  # by the code point of their pen
_ATTRIBUTES = {"bold": 1, "dim": 2, "italic": 3, "underline": 4, "reverse": 7}
_ENDS = {1: 22, 2: 22, 3: 23, 4: 24, 7: 27}
# A single cell between two that differ costs fewer bytes to send again than to step over.
_stretches = re.compile("[^\0]+(?:\0[^\0]+)*").finditer


@cache
def pen_for(style: Style | None) -> str:
    """A pen is one character that stands for a style, so that a line's styles compare as its text does."""
    _STYLES.append(style or Style())
    return chr(len(_STYLES) - 1)


class Cells:
    """The character and pen of each cell of a terminal. At first, all are unknown."""

    def __init__(self, columns: int, rows: int, colours: ColorSystem | None) -> None:
        self._colours = colours
        self._texts = [" " * columns] * rows
        self._pens = [_UNKNOWN * columns] * rows

    def update(self, patches: Iterable[Patch]) -> str:
        """Takes in the patches, and gives the text and escape codes that bring the terminal in line."""
        patches, codes = list(patches), []
        differences, end_of_patch = self._replace(patches), 0
        held = _UNKNOWN  # another program may have written since the last time
        for left, y, text, pens in patches:
            cursor, offset = None, end_of_patch
            end_of_patch += len(text)
            for stretch in _stretches(differences[offset:end_of_patch]):
                start, stop = stretch.span()
                codes.append(f"\x1b[{start - cursor}C" if cursor else f"\x1b[{y + 1};{left + start + 1}H")
                while start < stop:
                    if (pen := pens[start]) != held:
                        codes.append(_change_pen(held, pen, self._colours))
                    end = stop - len(pens[start:stop].lstrip(pen))
                    codes.append(text[start:end])
                    start, held = end, pen
                cursor = stop
        return "".join(codes)

    def _replace(self, patches: list[Patch]) -> str:
        """Returns a character for each one of the patches' texts, which is NUL where it already shows."""
        compared = [("", "", "", "")]
        for x, y, text, pens in patches:
            shown, shown_pens = self._texts[y], self._pens[y]
            if has_unusual_widths(text):  # terminals disagree on them, so the text is always sent whole
                width = cell_len(text)
                self._pens[y] = shown_pens[:x] + _UNKNOWN * width + shown_pens[x + width :]
                compared.append((pens, pens, _UNKNOWN * len(pens), pens))
            else:
                end = x + len(text)
                self._texts[y] = shown[:x] + text + shown[end:]
                self._pens[y] = shown_pens[:x] + pens + shown_pens[end:]
                compared.append((shown[x:end], text, shown_pens[x:end], pens))
        old_text, new_text, old_pens, new_pens = map("".join, zip(*compared, strict=True))
        differences = _bits(old_text) ^ _bits(new_text) | _bits(old_pens) ^ _bits(new_pens)
        return differences.to_bytes(2 * len(new_text), sys.byteorder).decode("utf-16")


def _bits(text: str) -> int:
    """As one number, a frame is compared in a single step, where a loop would take one for each cell."""
    return int.from_bytes(text.encode("utf-16")[2:], sys.byteorder)  # less its byte order mark


@cache
def _change_pen(held: str, pen: str, colours: ColorSystem | None) -> str:
    """The shortest escape code from one pen to another."""
    old_attributes, *old_colours = _parameters(_STYLES[ord(held)], colours)
    new_attributes, *new_colours = _parameters(_STYLES[ord(pen)], colours)
    ends = {_ENDS[code] for code in old_attributes - new_attributes}
    kept = {code for code in old_attributes if _ENDS[code] not in ends}  # bold and dim end together
    codes: list[object] = [0] if held == _UNKNOWN else []
    codes += [*ends, *new_attributes - kept]
    codes += [new for old, new in zip(old_colours, new_colours, strict=True) if new != old]
    return f"\x1b[{';'.join(map(str, codes))}m" if codes else ""


def _parameters(style: Style, colours: ColorSystem | None) -> tuple[set[int], str, str]:
    """A style as the terminal takes it: its attributes, its foreground and its background."""
    foreground, background = "39", "49"
    if colours and style.color:
        foreground = ";".join(style.color.downgrade(colours).get_ansi_codes())
    if colours and style.bgcolor:
        background = ";".join(style.bgcolor.downgrade(colours).get_ansi_codes(foreground=False))
    return {code for name, code in _ATTRIBUTES.items() if getattr(style, name)}, foreground, background
