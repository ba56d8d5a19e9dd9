"""ASCII spellings of the symbols that jettop prints, for terminals and locales without them."""

import codecs

SPELL_IN_ASCII = "jettop-ascii"  # an `errors=` handler for text streams

_WORDS = {"≤": "<=", "≥": ">=", "±": "+-", "°": "", "…": "...", "→": "->"}

# One character each, so that drawings keep their shape.
_DRAWINGS = {
    "─━–·": "-",
    "│┃": "|",
    "┌┐└┘├┤┬┴┼╭╮╰╯±": "+",
    "┊╎": ":",
    "█■": "#",
    "□": "o",
    "●": "@",
    "×": "x",
    "÷": "/",
    "≈": "~",
    "µ": "u",
}
SHAPES = {char: plain for chars, plain in _DRAWINGS.items() for char in chars}


def _braille(char: str) -> str:
    """By the height of its dots, so that a line still slopes."""
    dots = ord(char) - 0x2800
    if not 0 <= dots <= 0xFF:
        return "?"
    top, middle, bottom = dots & 0x09, dots & 0x36, dots & 0xC0
    return ":" if top and bottom else "'" if top else "." if bottom else "-" if middle else " "


def _spell(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    chars = error.object[error.start : error.end]
    if chars == "·" and error.object[error.end : error.end + 1].isalnum():  # a product, as in 2·M·N·K
        return "*", error.end
    return "".join(_WORDS[c] if c in _WORDS else SHAPES.get(c) or _braille(c) for c in chars), error.end


codecs.register_error(SPELL_IN_ASCII, _spell)
