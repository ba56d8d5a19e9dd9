"""Small tables for people, as aligned text or as Markdown. Whatever is in a cell stays text."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from jettop.model.units import printable

_MARKUP = re.compile(r"[\\`*\[\]<>|&~$@#!]|(?<![^\W_])_|_(?![^\W_])|(?<=:)(?=//)|(?<=www)(?=\.)")


class Grid(NamedTuple):
    """Rows of cells. Columns are of figures, and stand to the right, unless they are among the `words`."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: Collection[int] = (0,)

    def filled(self) -> "Grid":
        """Without the columns that no row fills."""
        kept = [place for place in range(len(self.headings)) if any(row[place] for row in self.rows)]
        headings, *rows = ([row[place] for place in kept] for row in (self.headings, *self.rows))
        return Grid(headings, rows, [new for new, old in enumerate(kept) if old in self.words])

    def text(self) -> Iterator[Text]:
        lines = [[printable(cell) for cell in row] for row in (self.headings, *self.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
        for number, line in enumerate(lines):
            cells = []
            for place, (cell, width) in enumerate(zip(line, widths, strict=True)):
                padding = " " * (width - cell_len(cell))
                cells.append(cell + padding if place in self.words else padding + cell)
            yield Text("  ".join(cells).rstrip(), "" if number else "bold")

    def markdown(self) -> str:
        rule = ["---" if place in self.words else "---:" for place in range(len(self.headings))]
        headings, *rows = (map(as_markdown, row) for row in (self.headings, *self.rows))
        return "".join(f"| {' | '.join(row)} |\n" for row in (headings, rule, *rows))


def as_markdown(text: str) -> str:
    """Text that Markdown shows as it is: no emphasis, link, tag or new cell."""
    return _MARKUP.sub(lambda found: f"\\{found[0]}", printable(text))
