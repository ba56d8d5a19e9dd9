"""The colour of each named style, and ASCII for terminals that need it.

A subsystem keeps one hue; amber and red are kept for limits.
"""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from rich.cells import cell_len
from rich.color import Color, blend_rgb
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from jettop.outputs.ascii import SHAPES
from jettop.ui.cells import Patch, pen_for
from jettop.ui.draw.chart import SHADES
from jettop.ui.draw.line import Line, fit

HUES = ("gpu", "memory", "cpu", "power", "heat")

# Greys are from the 256-colour table, whose escape codes are half as long as true colour's.
_PAINTED = {
    "dark": {
        "paper": "color(233)", "text": "color(252)", "value": "bold color(231)", "dim": "color(245)",
        "frame": "color(239)", "track": "color(238)", "warn": "bold color(214)", "alarm": "bold color(203)",
        "gpu": "#8fe04a", "memory": "#4db8ff", "cpu": "#b99aff", "power": "#3fe0c5", "heat": "#ff8fc0",
    },
    "light": {
        "paper": "color(231)", "text": "color(236)", "value": "bold color(16)", "dim": "color(242)",
        "frame": "color(249)", "track": "color(251)", "warn": "bold color(130)", "alarm": "bold color(160)",
        "gpu": "#2f7d00", "memory": "#0062c4", "cpu": "#6a3fd0", "power": "#00796b", "heat": "#b8307a",
    },
}  # fmt: skip
_PLAIN = {"text": "", "value": "bold", "dim": "", "frame": "dim", "track": "dim"}
_UNPAINTED = {
    "ansi": {
        **_PLAIN, "warn": "bold yellow", "alarm": "bold red",
        "gpu": "green", "memory": "blue", "cpu": "magenta", "power": "cyan", "heat": "magenta",
    },
    "mono": {**_PLAIN, "warn": "bold", "alarm": "bold", **dict.fromkeys(HUES, "")},
}  # fmt: skip


# What only the dashboard draws, what it has one cell for, and what must stand out from a meter's track.
# The mark of an ordered column is no letter, or ▼GPU would read vGPU.
_OWN = {
    **dict(zip("−▆○▶‖▲▼◆←↑↓Σ✓›", "-#o>|^**<^v+*>", strict=True)),
    **dict(zip("…°→≤≥µ", "~ ><>u", strict=True)),
    **dict(zip("━╸·●", "==.*", strict=True)),
}
_WORDS = {"≤ ": "<=", "≥ ": ">=", "←/→": "L/R", "↑/↓": "U/D"}
_BRAILLE = {0x2800 + dots: " __..::##"[dots.bit_count()] for dots in range(256)}
_TABLE = str.maketrans(SHAPES | _OWN) | _BRAILLE


class Theme:
    """A palette and a character set, which turn lines into Textual's strips or the driver's patches."""

    def __init__(self, name: str, ascii_only: bool) -> None:
        self.name = name
        self.ascii_only = ascii_only
        faintest = 0.6 if ascii_only else 0.3  # a letter has far less ink than a block
        usual = dict(_painted(_PAINTED[name], faintest) if name in _PAINTED else _unpainted(_UNPAINTED[name]))
        stale = {key: usual["frame" if key in ("frame", "track") else "dim"] for key in usual}
        self._styles = usual, stale
        self._pens = [{key: pen_for(style) for key, style in each.items()} for each in self._styles]

    def strip(self, line: Line, width: int, *, stale: bool = False) -> Strip:
        styles = self._styles[stale]
        return Strip([Segment(text, styles[style]) for text, style in self._fitted(line, width)], width)

    def patch(self, x: int, y: int, line: Line, width: int, *, stale: bool = False) -> Patch:
        pen_of, texts, pens = self._pens[stale], "", ""
        for text, style in self._fitted(line, width):
            texts += text
            pens += pen_of[style] * len(text)
        return x, y, texts, pens

    def _fitted(self, line: Line, width: int) -> Line:
        if not self.ascii_only:
            return fit(line, width)
        runs = groupby(fit(line, width), key=itemgetter(1))  # the spans of `←/→` are spelled as one
        return [(_to_ascii("".join(text for text, _ in run)), style) for style, run in runs]


def _to_ascii(text: str) -> str:
    for words, spelling in _WORDS.items():
        text = text.replace(words, spelling)
    plain = text.translate(_TABLE)
    return plain if plain.isascii() else "".join(c if c.isascii() else "?" * cell_len(c) for c in plain)


def _painted(colours: dict[str, str], faintest: float) -> Iterator[tuple[str, Style]]:
    paper = Color.parse(colours["paper"])
    for name, colour in colours.items():
        yield name, Style.parse(f"{colour} on {colours['paper']}")
    for hue in HUES:
        for step in range(SHADES):
            strength = faintest + (1 - faintest) * step / (SHADES - 1)
            mixed = blend_rgb(paper.get_truecolor(), Color.parse(colours[hue]).get_truecolor(), strength)
            yield f"{hue}.{step}", Style(color=Color.from_triplet(mixed), bgcolor=paper)
    yield from _emphases(colours, f" on {colours['paper']}")


def _unpainted(colours: dict[str, str]) -> Iterator[tuple[str, Style]]:
    for name, colour in colours.items():
        yield name, Style.parse(colour)
    for hue in HUES:
        for step in range(SHADES):
            yield f"{hue}.{step}", Style.parse(f"dim {colours[hue]}" if step < 2 else colours[hue])
    yield from _emphases(colours, "")


def _emphases(colours: dict[str, str], paper: str) -> Iterator[tuple[str, Style]]:
    for name in (*HUES, "text", "warn", "alarm"):
        yield f"{name}.title", Style.parse(f"bold {colours[name]}{paper}")
        yield f"{name}.badge", Style.parse(f"bold reverse {colours[name]}{paper}")
