"""What the HTML report of several runs leads with."""

from typing import NamedTuple

from jettop.analysis.comparison import Comparison
from jettop.outputs.grid import Grid
from jettop.outputs.runs import wording
from jettop.outputs.runs.columns import as_grid, columns_of
from jettop.outputs.runs.plot import Plot, plots
from jettop.outputs.summary.wording import Sentence


class Lead(NamedTuple):
    """The parts of `runs.html`."""

    title: str
    outcomes: list[Sentence]
    grid: Grid
    notes: list[Sentence]
    plots: list[Plot]


def lead(table: Comparison) -> Lead:
    return Lead(
        wording.title(table),
        [*wording.simulated(table), *wording.best(table)],
        as_grid(columns_of(table, brief=True)),
        [*wording.key(table), *wording.notes(table)],
        list(plots(table)),
    )
