"""Several summaries side by side, each with its difference from the first."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from jettop.analysis.gauge import RUNGS
from jettop.analysis.summary import Summary
from jettop.model import units
from jettop.model.metrics import ITEMS_PER_S, PEAKS, describe, in_order
from jettop.outputs.summary.statistics import is_headline, label_of
from jettop.outputs.summary.wording import energy_figure
from jettop.outputs.wording import noun

Read = Callable[[Summary], float | None]
Write = Callable[[Summary, float], str]


class Cell(NamedTuple):
    """A figure, and how it differs from the first file's."""

    value: str
    difference: str = ""


class ComparedRow(NamedTuple):
    """One figure of every file."""

    label: str
    cells: list[Cell]


def letter(place: int) -> str:
    """A to Z, then AA: a short name for a file."""
    return (letter(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def sections(summaries: Sequence[Summary]) -> dict[str, list[ComparedRow]]:
    moving = in_order(
        {name for each in summaries for name in each.metrics if is_headline(name, each.metrics)}
        | _unequal_constants(summaries)
    )
    titles = dict.fromkeys(verdict.title for each in summaries for verdict in each.verdicts)
    made = {
        "Totals": list(_totals(summaries)),
        "Compute": [_rung(summaries, rung) for rung in RUNGS],
        "Verdicts": [_verdict(summaries, title) for title in titles],
        "Means": [
            _statistic(summaries, name, "mean") for name in moving if name not in (*RUNGS, ITEMS_PER_S)
        ],
        "Highest": [_statistic(summaries, name, "max") for name in PEAKS],
    }
    filled = {title: [row for row in rows if row.cells] for title, rows in made.items()}
    return {title: rows for title, rows in filled.items() if rows}


def _unequal_constants(summaries: Sequence[Summary]) -> set[str]:
    """A clock that is pinned in each log, at different speeds, is often the whole point of comparing."""
    common = set.intersection(*(set(each.metrics) for each in summaries))
    whole = (name for name in common if not (describe(name).part or describe(name).metric.detail))
    return {name for name in whole if len({each.metrics[name].mean for each in summaries}) > 1}


def _totals(summaries: Sequence[Summary]) -> Iterator[ComparedRow]:
    def of_workload(field: str) -> Read:
        return lambda each: getattr(each.workload, field, None)

    counts = noun(*(each.workload for each in summaries if each.workload))
    yield _row(summaries, "Duration", lambda each: each.duration_s, lambda _, s: units.format_duration(s))
    yield _row(summaries, "Energy", lambda each: getattr(each.energy, "joules", None), energy_figure)
    yield _row(
        summaries, f"{counts.capitalize()}s", of_workload("items_per_s"), lambda _, rate: f"{rate:,.1f}/s"
    )
    yield _row(summaries, f"Energy per {counts}", of_workload("energy_per_item_j"), energy_figure)
    yield _row(summaries, "Events", lambda each: len(each.events), lambda _, n: f"{n:,.0f}", units.COUNT)


def _rung(summaries: Sequence[Summary], name: str) -> ComparedRow:
    return _row(summaries, label_of(name), lambda each: each.gauge.rungs.get(name), _writer(name))


def _verdict(summaries: Sequence[Summary], title: str) -> ComparedRow:
    def percent(each: Summary) -> float | None:
        return 100 * sum(v.share for v in each.verdicts if v.title == title) if each.verdicts else None

    return _row(summaries, title, percent, lambda _, value: f"{value:.0f}%", units.PERCENT)


def _statistic(summaries: Sequence[Summary], name: str, statistic: str) -> ComparedRow:
    def read(each: Summary) -> float | None:
        return getattr(each.metrics.get(name), statistic, None)

    return _row(summaries, label_of(name), read, _writer(name), describe(name).metric.unit)


def _writer(name: str) -> Write:
    return lambda each, value: each.format(name, value)


def _row(
    summaries: Sequence[Summary], label: str, read: Read, write: Write, unit: units.Unit | None = None
) -> ComparedRow:
    """Has no cells if no summary has the figure."""
    values = [read(each) for each in summaries]
    if all(value is None for value in values):
        return ComparedRow(label, [])
    cells = [
        Cell("–") if value is None else Cell(write(each, value), _difference(value, values[0], unit))
        for each, value in zip(summaries, values, strict=True)
    ]
    return ComparedRow(label, cells)


def _difference(value: float, base: float | None, unit: units.Unit | None) -> str:
    """A ratio means nothing for a temperature, and misleads for a percentage: those are subtracted."""
    if base is None:
        return ""
    if unit is units.PERCENT or unit is units.CELSIUS or unit is units.COUNT:
        change = round(value - base, unit.decimals)
        return f"{change:+.{unit.decimals}f}{unit.symbol.replace('%', ' pt')}" if change else ""
    if base <= 0 or round(100 * value / base) == 100:
        return ""
    if 0 < value <= base / 10:
        return f"÷{base / value:.0f}"
    return f"×{value / base:.0f}" if value >= 10 * base else f"{value / base - 1:+.0%}"
