"""A summary's phases for people: a table with a row for each name, and bands for the charts."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import isnan, nan
from textwrap import wrap
from typing import NamedTuple

import numpy as np
from rich.cells import cell_len, set_cell_size
from rich.text import Text

from jettop.analysis.columns import steps_s, view
from jettop.analysis.energy import above_idle_j
from jettop.analysis.phases.marks import latest_begun
from jettop.analysis.phases.results import Phases
from jettop.analysis.summary import Summary
from jettop.model.arithmetic import Values
from jettop.model.metrics import TOTAL
from jettop.model.timeline import Timeline
from jettop.model.units import (
    bound_sign,
    counted,
    format_duration,
    format_energy,
    format_rate,
    printable,
    three_digits,
)
from jettop.model.work import WorkloadResult
from jettop.outputs.console import WIDTH
from jettop.outputs.grid import Grid
from jettop.outputs.wording import noun

_MOST_ROWS = 20
_NARROWEST_NAME = 10
_STEPS = 1000  # across a chart


class Band(NamedTuple):
    """A part of a chart's time axis that has one phase."""

    percent: float
    width: float
    name: str
    colour: int


def _folded(phases: Phases) -> tuple[list[str], Values]:
    """The names of the rows, and each phase's row. Many names that differ only in a number count as one."""
    names = {name: name for name in phases.names}
    if len(names) > _MOST_ROWS:
        patterns = {name: re.sub(r"\d+", "#", name) for name in names}
        members = Counter(patterns.values())
        names = {name: pattern if members[pattern] > 1 else name for name, pattern in patterns.items()}
    rows = {name: row for row, name in enumerate(dict.fromkeys(names.values()))}
    return list(rows), np.array([rows[names[name]] for name in phases.names])


def table(summary: Summary) -> tuple[Grid, str]:
    """The table, and what a reader must know about it."""
    assert summary.phases
    names, rows = _folded(summary.phases)
    shown = np.sort(np.argsort(-np.bincount(rows, summary.phases.duration_s), kind="stable")[:_MOST_ROWS])
    cells = [_row(summary, summary.phases, names[row], rows == row) for row in shown]
    grid = Grid(list(cells[0]), [list(row.values()) for row in cells]).filled()
    remarks = ["Time and energy are the mean for one"] * ("Count" in grid.headings)
    if hidden := len(names) - len(shown):
        remarks.append(f"{counted(hidden, 'name')} with less time {'is' if hidden == 1 else 'are'} not shown")
    return grid, f"{'. '.join(remarks)}; --json has each phase." if remarks else ""


def _row(summary: Summary, phases: Phases, name: str, members: Values) -> dict[str, str]:
    def mean(metric: str) -> float:
        if not ((levels := phases.metrics.get(metric)) and (weights := levels.seconds[members]).any()):
            return nan
        return float(np.nansum(levels.mean[members] * weights) / weights.sum())

    count, seconds = int(members.sum()), float(phases.duration_s[members].sum())
    covered_s, watts, load = float(phases.power.seconds[members].sum()), mean(TOTAL), mean("gpu.load_pct")
    items, ops = phases.amounts[:2, members].sum(1).tolist()
    work, idle_w = summary.workload or WorkloadResult(), summary.idle_w
    has_items, has_power = bool(items > 0 and seconds and work.items_per_s), covered_s > 0
    is_bound = summary.partial_power or covered_s < 0.995 * seconds
    sign = "~" if phases.rough[members].mean() >= 0.5 else "≥" * is_bound

    def energy(joules: float) -> str:
        return sign + format_energy(joules / count) if has_power else ""

    each_sign = bound_sign(summary.partial_power, bool(work.missed)).strip()
    rate = format_rate(ops / seconds, work.precision or summary.precision) if ops > 0 and seconds else ""
    return {
        "Phase": name,
        "Count": f"{count:,}" * (count > 1),
        "Time": format_duration(seconds / count),
        "Energy": energy(watts * covered_s),
        "Above idle": "" if idle_w is None else energy(above_idle_j(idle_w, watts, covered_s)),
        "Power": f"{'≥' * summary.partial_power}{three_digits(watts)} W" if has_power else "",
        "GPU": "" if isnan(load) else f"{load:.0f}%",
        f"{noun(work).capitalize()}s/s": "≥" * bool(work.missed) + three_digits(items / seconds)
        if has_items
        else "",
        f"Per {noun(work)}": ("~" if sign == "~" else each_sign) + format_energy(watts * seconds / items)
        if has_items and has_power
        else "",
        "Compute": rate and "≥" * work.at_least + rate,
    }


def text(summary: Summary) -> Iterator[Text]:
    """Names are cut to fit, and where that is not enough, the columns that others imply go."""
    if not summary.phases:
        return
    grid, remark = table(summary)
    for spare in ("GPU", "Power", "Compute", None):
        figures = Grid(grid.headings[1:], [row[1:] for row in grid.rows], ())
        room = WIDTH - 2 - max(line.cell_len for line in figures.text())
        if room >= min(_NARROWEST_NAME, max(cell_len(row[0]) for row in grid.rows)) or spare is None:
            break
        rows = [
            [cell * (head != spare) for head, cell in zip(grid.headings, row, strict=True)]
            for row in grid.rows
        ]
        grid = grid._replace(rows=rows).filled()
    yield from grid._replace(rows=[[_cut(row[0], room), *row[1:]] for row in grid.rows]).text()
    yield from (Text(line, "dim") for line in wrap(remark, WIDTH))


def markdown(summary: Summary) -> str:
    if not summary.phases:
        return ""
    grid, remark = table(summary)
    return grid.markdown() + (remark and f"\n{remark}\n")


def _cut(name: str, room: int) -> str:
    name = printable(name)
    return name if cell_len(name) <= room else set_cell_size(name, room - 1) + "…"


def bands(summary: Summary, timeline: Timeline, length_s: float) -> Sequence[Band]:
    """For an axis `length_s` long, on which breaks take up no width."""
    if not summary.phases:
        return []
    names, rows = _folded(summary.phases)
    edges_s = np.interp(summary.phases.edges_s, view(timeline.time_s), np.cumsum(steps_s(timeline)))
    places = latest_begun((np.arange(_STEPS) + 0.5) * length_s / _STEPS, edges_s)
    found, left = [], 0
    for row, steps in groupby(np.append(rows, -1)[places].tolist()):
        width = len(list(steps))
        if row >= 0:
            found.append(Band(100 * left / _STEPS, 100 * width / _STEPS, printable(names[row]), row))
        left += width
    return found
