"""Speed against energy per item, for the HTML report. Places are percentages from the left and the top."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from math import ceil, floor, log10
from typing import NamedTuple

from jettop.analysis.comparison import Comparison, Row
from jettop.analysis.run_means import ENERGY, RATE, Mean
from jettop.model.units import format_energy
from jettop.outputs.axes import Tick, round_levels
from jettop.outputs.runs.columns import rate_text, unit_of

_WIDEST_LINEAR = 20  # the largest value over the smallest
_LETTER, _LINE = 0.75, 5.0  # about the room that a label takes


class Point(NamedTuple):
    """One row, with the range of its repeats as a cross."""

    name: str
    title: str
    colour: int
    best: bool
    x: Mean
    y: Mean
    side: str = ""  # of its label, which it lacks if there is no room


class Plot(NamedTuple):
    """The rows that count the same unit."""

    noun: str
    rates: list[Tick]
    energies: list[Tick]
    points: list[Point]
    legend: list[str]  # each colour's work


def plots(table: Comparison) -> Iterator[Plot]:
    rows = [
        row for row in table.rows if all(k in row.figures and row.figures[k].low > 0 for k in (RATE, ENERGY))
    ]
    for unit in dict.fromkeys(row.task.unit for row in rows if row.task):
        if len(alike := [row for row in rows if row.task and row.task.unit == unit]) > 1:
            yield _plot(table, alike, unit_of(alike))


def _plot(table: Comparison, rows: Sequence[Row], noun: str) -> Plot:
    rates, across = _axis([row.figures[RATE] for row in rows])
    energies, up = _axis([row.figures[ENERGY] for row in rows])
    tasks, points = list(dict.fromkeys(row.task for row in rows)), []
    for row in rows:
        rate, energy = row.figures[RATE], row.figures[ENERGY]
        figures = (
            f"{rate.sign}{rate_text(rate.mean)} {noun}s/s, {energy.sign}{format_energy(energy.mean)} each"
        )
        points.append(
            Point(
                row.name + " (a bound)" * bool(rate.sign or energy.sign),
                f"{row.name}: {figures}",
                tasks.index(row.task),
                table.is_best(row, RATE) or table.is_best(row, ENERGY),
                Mean(across(rate.mean), across(rate.low), across(rate.high)),
                Mean(100 - up(energy.mean), 100 - up(energy.high), 100 - up(energy.low)),
            )
        )
    return Plot(
        noun,
        [Tick(across(level), f"{level:,g}") for level in rates],
        [Tick(100 - up(level), format_energy(level)) for level in energies],
        _labelled(points),
        [task.name for task in tasks if task],
    )


def _axis(figures: Sequence[Mean]) -> tuple[list[float], Callable[[float], float]]:
    """Its levels, and where a value lies. It starts at 0, or is logarithmic where the range is wide."""
    low, high = min(each.low for each in figures), max(each.high for each in figures)
    if high < low * _WIDEST_LINEAR:
        levels = round_levels(0, high * 1.02)
        return levels, lambda value: round(100 * value / levels[-1], 2)
    powers = range(floor(log10(low)), ceil(log10(high)) + 1)
    steps = [factor * 10.0**power for power in powers for factor in ((1, 2, 5) if len(powers) < 6 else (1,))]
    levels = steps[max(0, bisect_right(steps, low) - 1) : bisect_left(steps, high) + 1]
    return levels, lambda value: round(100 * log10(value / levels[0]) / log10(levels[-1] / levels[0]), 2)


def _labelled(points: Sequence[Point]) -> list[Point]:
    """The best choose first. A label covers no other label, and no point unless it is of the best."""
    dots = [(each.x.mean - 0.3, each.x.mean + 0.3, each.y.mean) for each in points]
    labels: list[tuple[float, float, float]] = []
    placed = []
    for point in sorted(points, key=lambda point: not point.best):
        x, y, length = point.x.mean, point.y.mean, _LETTER * len(point.name) + 1
        sides = {"right": (x + 0.8, x + length), "left": (x - length, x - 0.8)}
        free = (
            side
            for taken in ([*labels, *dots], labels)[: 1 + point.best]
            for side, (start, end) in sides.items()
            if start >= 0 and end <= 100
            if not any(a < end and start < b and abs(y - level) < _LINE for a, b, level in taken)
        )
        if side := next(free, ""):
            labels.append((*sides[side], y))
        placed.append(point._replace(side=side))
    return placed[::-1]
